package tui

import (
	"cmp"
	"fmt"
	"strings"

	tea "charm.land/bubbletea/v2"

	"github.com/proctor-qa/proctor/internal/project"
	"github.com/proctor-qa/proctor/internal/text"
	"github.com/proctor-qa/proctor/store"
)

// chatRows is the height of the chat line under a run, which grows while a long instruction is typed.
func (r *runScreen) chatRows() int { return len(r.drawChat(r.ui.width)) }

// changeChat applies change, and lays the pane out again if the chat's height is then different.
func (r *runScreen) changeChat(change func()) tea.Cmd {
	before := r.chatRows()
	change()
	if r.chatRows() == before {
		return nil
	}
	return r.render(nil)
}

func (r *runScreen) chatInput() *chatInput {
	p := store.Project{ID: r.ProjectID}
	if r.Name != "" {
		p.File = &store.FlowFile{Name: r.Name}
	}
	return r.ui.chatInput(project.Key(p), r.ProjectName)
}

func (r *runScreen) isTyping() bool { return r.chatting || r.search.isTyping() }

func (r *runScreen) handleInput(msg tea.Msg) tea.Cmd {
	if r.chatting {
		return r.changeChat(func() { r.chatInput().handleInput(msg) })
	}
	return r.search.handleInput(msg)
}

// startChat stops the selection from following the run, so that "this" stays the step that was meant.
func (r *runScreen) startChat() tea.Cmd {
	return r.changeChat(func() { r.chatting, r.autoSelect = true, false })
}

func (r *runScreen) chatKeys() []binding {
	send := func() tea.Cmd {
		r.chatting = false
		return r.openDesigner(true)
	}
	return []binding{
		key("enter", "Send the instruction, and see the change before it is made", send).hint("send").
			disabledIf(strings.TrimSpace(r.chatInput().value()) == "", "Say what to change first"),
		key("up", "Select the step above", moveFunc(r.selectStep).by(-1)),
		key("down", "Select the step below", moveFunc(r.selectStep).by(1)),
		key("esc tab", "Leave the chat; what you typed stays", func() tea.Cmd {
			return r.changeChat(func() { r.chatting = false })
		}).hint("leave the chat"),
	}
}

func (r *runScreen) drawChat(width int) []line {
	if r.Kind != store.KindFlow {
		return nil
	}
	message := r.chatInput()
	if !r.chatting {
		return []line{
			dim.of(" › " + cmp.Or(text.Line(text.Head(message.value(), 4*width)), "c to ask for a change to the flow")).
				clip(width - 1),
		}
	}
	message.placeholder = "say what to change"
	return message.drawAfter(heading.of(" › "), width-1, shortInputRows, true)
}

func (r *runScreen) chatSubject() line {
	if step := r.selectedStep(); step != nil {
		return dim.of(fmt.Sprintf("“this” is step %d; ↑ and ↓ select another", step.Number))
	}
	return dim.of("No step is selected; ↓ selects one")
}
