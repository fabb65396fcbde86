package tui

import (
	"fmt"
	"strings"

	tea "charm.land/bubbletea/v2"

	"github.com/proctor-qa/proctor/store"
)

// chatRows is the height of the chat line under a run.
func (r *runScreen) chatRows() int {
	if r.Kind != store.KindFlow {
		return 0
	}
	return 1
}

func (r *runScreen) message() *instruction { return r.ui.instruction(r.ProjectID, r.ProjectName) }

func (r *runScreen) typing() bool { return r.chatting || r.search.typing() }

func (r *runScreen) typed(msg tea.Msg) tea.Cmd {
	if r.chatting {
		return r.message().typed(msg)
	}
	return r.search.typed(msg)
}

// startChat stops the selection from following the run, so that "this" stays the step that was meant.
func (r *runScreen) startChat() { r.chatting, r.tracking = true, false }

func (r *runScreen) chatKeys() []binding {
	send := func() tea.Cmd {
		r.chatting = false
		return r.design(true)
	}
	return []binding{
		key("enter", "Send the instruction, and see the change before it is made", send).hint("send").
			unless(strings.TrimSpace(r.message().value()) == "", "Say what to change first"),
		key("up", "Select the step above", mover(r.selectStep).by(-1)),
		key("down", "Select the step below", mover(r.selectStep).by(1)),
		key("esc tab", "Leave the chat; what you typed stays", act(func() { r.chatting = false })).hint("leave the chat"),
	}
}

func (r *runScreen) drawChat(width int) []line {
	if r.chatRows() == 0 {
		return nil
	}
	message, lead := r.message(), dim.of(" › ")
	message.placeholder = "c to ask for a change to the flow"
	var about line
	if r.chatting {
		message.placeholder, lead = "say what to change", heading.of(" › ")
		if step := r.step(); step != nil {
			about = dim.of(fmt.Sprintf("  “this” is step %d ", step.Number))
		}
	}
	room := width - max(about.width(), 1)
	return []line{join(message.drawAfter(lead, room, 1, r.chatting)[0].fit(room), about)}
}
