package tui

import (
	"context"
	"fmt"
	"slices"
	"strings"

	tea "charm.land/bubbletea/v2"

	"github.com/proctor-qa/proctor/flow"
	"github.com/proctor-qa/proctor/internal/project"
	"github.com/proctor-qa/proctor/internal/text"
)

// chatInput is the instruction that is being typed in a flow's chat. appModel holds it, so it outlasts the screen.
type chatInput struct {
	*input
	projectName string
	// lastSent is the last text that went into the chat's history.
	lastSent string
}

func (ui *appModel) chatInput(projectID, projectName string) *chatInput {
	if ui.chatInputs[projectID] == nil {
		ui.chatInputs[projectID] = &chatInput{input: newInput(ui, "", true), projectName: projectName}
	}
	return ui.chatInputs[projectID]
}

func (i *chatInput) hasUnsentText() bool {
	return strings.TrimSpace(i.value()) != "" && i.value() != i.lastSent
}

func (d *designer) isTyping() bool                  { return d.chatting }
func (d *designer) handleInput(msg tea.Msg) tea.Cmd { return d.chatInput.handleInput(msg) }

func (d *designer) chatKeys() []binding {
	oneRow := d.chatInput.area.Height() == 1
	choose := moveFunc(func(by int) tea.Cmd {
		d.detail.top = 0
		return d.items.move(by)
	})
	return []binding{
		key("enter", "Send the instruction", d.propose).hint("send").
			disabledIf(strings.TrimSpace(d.chatInput.value()) == "", "Say what to change first"),
		key("ctrl+j shift+enter", "Start a new line", func() tea.Cmd {
			return d.chatInput.handleInput(tea.PasteMsg{Content: "\n"})
		}).hint("new line"),
		key("up", "Select the step above", choose.by(-1)).activeIf(oneRow),
		key("down", "Select the step below", choose.by(1)).activeIf(oneRow),
		key("pgup", "Scroll the chat back", moveFunc(d.chatPager.scroll).by(-3)).
			hint("earlier").activeIf(d.chatPager.top > 0),
		key("pgdown", "Scroll the chat forward", moveFunc(d.chatPager.scroll).by(3)),
		key("esc tab", "Leave the chat; what you typed stays", noCmd(func() { d.chatting = false })).hint("leave the chat"),
	}
}

func (d *designer) drawChat(width, height int) []line {
	if d.revision.Number == 0 {
		return nil
	}
	var about line
	d.chatInput.placeholder = "c to ask for a change, such as “add a step for an expired voucher”"
	if i, isStep := d.stepIndex(); d.chatting && isStep {
		about = dim.of(fmt.Sprintf("“this” is step %d", i+1))
		d.chatInput.placeholder = "say what to change, such as “split this one”"
	} else if d.chatting {
		d.chatInput.placeholder = "say what to change"
	}
	entry := d.chatInput.drawAfter(accent.of("› "), innerWidth(width), max(height/5, 1), d.chatting)
	room := height / 12 * 2
	if d.chatting {
		room = height/2 - 2 - len(entry)
	}
	if room != d.chatPager.height {
		d.chatPager.top = allRows
	}
	s := textBuilder{width: innerWidth(width)}
	for _, exchange := range d.chat {
		s.item(dim.of("› "), plain, exchange.Instruction)
		if exchange.Accepted {
			s.item(good.of("  ✓ "), dim, exchange.Summary)
		} else {
			s.item(dim.of("  ✗ "), dim, "rejected: "+exchange.Summary)
		}
	}
	rows := slices.Concat(d.chatPager.visibleRows(s.rows, room), entry)
	return box{title: plain.of("Chat"), note: about, focused: d.chatting}.draw(indented(rows), width, len(rows)+2)
}

func (d *designer) propose() tea.Cmd {
	ui := d.ui
	p := d.project
	instruction := d.chatInput.value()
	selected := d.selectedID()
	return runTask(ui, "Asking for the change",
		func(ctx context.Context, progress func(string)) (project.Proposal, error) {
			return project.Propose(ctx, ui.app, p, instruction, selected, progress)
		}, func(proposal project.Proposal) tea.Cmd {
			ui.queuedInput = nil // A key typed ahead must not accept the change.
			return ui.open(d.reviewScreen(proposal))
		})
}

func (d *designer) reviewScreen(proposal project.Proposal) *document {
	diff := proposal.Change.Diff()
	commands := flow.NewCommands(proposal.Base.Flow, proposal.Flow)
	return &document{
		ui: d.ui, breadcrumbs: d.breadcrumbs("proposed change"),
		title: "Accept this change?", status: dim.of(formatUsage(proposal.Usage)),
		actions: []binding{
			key("y", "Accept the change", func() tea.Cmd { return d.answerProposal(proposal, true) }).
				hint("accept").disabledIf(diff == nil, "The model changed nothing"),
			key("n esc", "Reject the change; the instruction stays, to be reworded", func() tea.Cmd {
				return d.answerProposal(proposal, false)
			}).hint("reject"),
		},
		write: func(s *textBuilder) {
			s.add(limitRows(dim.wrapAfter(dim.of("› "), proposal.Instruction, s.width), 3)...)
			s.text(strong, proposal.Summary)
			if len(commands) > 0 {
				s.blankLine()
				writeNewCommands(s, commands)
			}
			s.blankLine()
			if diff == nil {
				s.text(dim, "The flow is as it was.")
			}
			writeDiff(s, diff)
		},
	}
}

func writeNewCommands(s *textBuilder, commands []string) {
	s.item(caution.of("! "), caution, "Runs will execute "+text.Count(len(commands), "new command")+":")
	for _, command := range commands {
		s.item(caution.of("  $ "), strong, command)
	}
}

func (d *designer) answerProposal(proposal project.Proposal, accept bool) tea.Cmd {
	p := d.project
	return fetch(d.ui, func() (bool, error) {
		return true, project.ResolveProposal(d.ui.app, p, proposal, accept)
	}, func(bool) tea.Cmd {
		d.chatInput.lastSent = d.chatInput.value()
		if accept {
			d.chatInput.set("")
			d.undone, d.chatting = nil, false
			if p.File != nil {
				d.ui.showSuccess("Wrote " + strings.Join(proposal.Change.Files(), " and "))
			} else {
				d.ui.showSuccess("Accepted; u takes it back")
			}
		}
		return d.ui.back()
	})
}
