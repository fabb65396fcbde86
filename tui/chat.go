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

// instruction is what is being typed in a project's chat. The shell holds it, so it outlasts the screen.
type instruction struct {
	*input
	projectName string
	// stored is the last text that went into the chat's history.
	stored string
}

func (ui *shell) instruction(projectID, projectName string) *instruction {
	if ui.instructions[projectID] == nil {
		ui.instructions[projectID] = &instruction{input: newInput(ui, "", true), projectName: projectName}
	}
	return ui.instructions[projectID]
}

func (i *instruction) unsent() bool {
	return strings.TrimSpace(i.value()) != "" && i.value() != i.stored
}

func (d *designer) typing() bool              { return d.chatting }
func (d *designer) typed(msg tea.Msg) tea.Cmd { return d.message.typed(msg) }

func (d *designer) chatKeys() []binding {
	oneRow := d.message.area.Height() == 1
	choose := mover(func(by int) tea.Cmd { d.detail.top = 0; return d.items.move(by) })
	return []binding{
		key("enter", "Send the instruction", d.propose).hint("send").unless(strings.TrimSpace(d.message.value()) == "", "Say what to change first"),
		key("ctrl+j shift+enter", "Start a new line", func() tea.Cmd { return d.message.typed(tea.PasteMsg{Content: "\n"}) }).hint("new line"),
		key("up", "Select the step above", choose.by(-1)).only(oneRow),
		key("down", "Select the step below", choose.by(1)).only(oneRow),
		key("pgup", "Scroll the chat back", mover(d.history.scroll).by(-3)).hint("earlier").only(d.history.top > 0),
		key("pgdown", "Scroll the chat forward", mover(d.history.scroll).by(3)),
		key("esc tab", "Leave the chat; what you typed stays", act(func() { d.chatting = false })).hint("leave the chat"),
	}
}

func (d *designer) drawChat(width, height int) []line {
	if d.revision.Number == 0 {
		return nil
	}
	var about line
	d.message.placeholder = "c to ask for a change, such as “add a step for an expired voucher”"
	if i, isStep := d.stepIndex(); d.chatting && isStep {
		about, d.message.placeholder = dim.of(fmt.Sprintf("“this” is step %d", i+1)), "say what to change, such as “split this one”"
	} else if d.chatting {
		d.message.placeholder = "say what to change"
	}
	entry := d.message.drawAfter(accent.of("› "), inside(width), max(height/5, 1), d.chatting)
	room := height / 12 * 2
	if d.chatting {
		room = height/2 - 2 - len(entry)
	}
	if room != d.history.height {
		d.history.top = everything
	}
	s := sheet{width: inside(width)}
	for _, exchange := range d.chat {
		s.item(dim.of("› "), plain, exchange.Instruction)
		if exchange.Accepted {
			s.item(good.of("  ✓ "), dim, exchange.Summary)
		} else {
			s.item(dim.of("  ✗ "), dim, "rejected: "+exchange.Summary)
		}
	}
	rows := slices.Concat(d.history.window(s.rows, room), entry)
	return box{title: plain.of("Chat"), note: about, focused: d.chatting}.draw(indented(rows), width, len(rows)+2)
}

func (d *designer) propose() tea.Cmd {
	ui, p, instruction, selected := d.ui, d.project, d.message.value(), d.selectedID()
	return perform(ui, "Asking for the change", func(ctx context.Context, progress func(string)) (project.Proposal, error) {
		return project.Propose(ctx, ui.app, p, instruction, selected, progress)
	}, func(proposal project.Proposal) tea.Cmd {
		ui.typedAhead = nil // A change is never accepted unseen.
		return ui.open(d.review(proposal))
	})
}

func (d *designer) review(proposal project.Proposal) *document {
	diff, commands := proposal.Change.Diff(), flow.NewCommands(proposal.Base.Flow, proposal.Flow)
	return &document{
		ui: d.ui, trail: d.trail("proposed change"), title: "Accept this change?", status: dim.of(spending(proposal.Usage)),
		actions: []binding{
			key("y", "Accept the change", func() tea.Cmd { return d.settle(proposal, true) }).hint("accept").unless(diff == nil, "The model changed nothing"),
			key("n esc", "Reject the change; the instruction stays, to be reworded", func() tea.Cmd { return d.settle(proposal, false) }).hint("reject"),
		},
		write: func(s *sheet) {
			s.add(atMost(dim.hang(dim.of("› "), proposal.Instruction, s.width), 3)...)
			s.text(strong, proposal.Summary)
			if len(commands) > 0 {
				s.gap()
				writeNewCommands(s, commands)
			}
			if s.gap(); diff == nil {
				s.text(dim, "The flow is as it was.")
			}
			writeDiff(s, diff)
		},
	}
}

func writeNewCommands(s *sheet, commands []string) {
	s.item(caution.of("! "), caution, "Runs will execute "+text.Count(len(commands), "new command")+":")
	for _, command := range commands {
		s.item(caution.of("  $ "), strong, command)
	}
}

func (d *designer) settle(proposal project.Proposal, accept bool) tea.Cmd {
	p := d.project
	return fetch(d.ui, func() (bool, error) { return true, project.Settle(d.ui.app, p, proposal, accept) }, func(bool) tea.Cmd {
		if d.message.stored = d.message.value(); accept {
			d.message.set("")
			d.undone, d.chatting = nil, false
			if d.ui.say("Accepted; u takes it back"); p.File != nil {
				d.ui.say("Wrote " + strings.Join(proposal.Change.Files(), " and "))
			}
		}
		return d.ui.back()
	})
}
