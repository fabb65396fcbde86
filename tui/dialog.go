package tui

import (
	"slices"
	"strings"

	tea "charm.land/bubbletea/v2"
)

// dialog is a question or a message over the screen. It gets every key.
type dialog struct {
	ui      *shell
	title   string
	isError bool
	content func(*sheet)
	// answer, if set, is text to type.
	answer  *input
	choices []binding
	text    pager
}

// ask shows a dialog. Each choice closes it before it acts, and esc always does.
func (ui *shell) ask(title, message string, choices ...binding) *dialog {
	d := &dialog{ui: ui, title: title, content: func(s *sheet) { s.text(plain, message) }}
	for _, choice := range append(choices, key("esc", "Close", act(func() {})).hint("cancel")) {
		do := choice.do
		choice.do = func() tea.Cmd {
			ui.dialog = nil
			return do()
		}
		d.choices = append(d.choices, choice)
	}
	ui.dialog = d
	return d
}

// confirm asks before yes; verb says what yes does.
func (ui *shell) confirm(question, consequence, verb string, yes func() tea.Cmd) tea.Cmd {
	ui.ask(question, consequence, key("y", "Yes", yes).hint(verb), key("n q", "No", act(func() {})))
	return nil
}

// fail shows an error over the screen, which keeps whatever was typed in it.
func (ui *shell) fail(err error) tea.Cmd {
	ui.typedAhead = nil
	ui.ask("That did not work", sentence(err.Error()), key("esc enter q", "Dismiss", act(func() {})).hint("close")).isError = true
	return nil
}

// prompt asks for a line of text.
func (ui *shell) prompt(title, message, initial, verb string, then func(string) tea.Cmd) tea.Cmd {
	answer := newInput(ui, initial, false)
	ui.ask(title, message, key("enter", "Accept", func() tea.Cmd { return then(strings.TrimSpace(answer.value())) }).hint(verb)).answer = answer
	return nil
}

func (d *dialog) typing() bool { return d.answer != nil }

func (d *dialog) typed(msg tea.Msg) tea.Cmd { return d.answer.typed(msg) }

func (d *dialog) keys() []binding {
	return slices.Concat(d.choices, only(!d.typing(), movementKeys(d.text.scroll, d.text.scroll, d.ui.pageSize())))
}

func (d *dialog) draw(width, height int) []line {
	width = min(width-2, 72)
	s := sheet{width: inside(width)}
	d.content(&s)
	var foot []line
	if d.answer != nil {
		foot = d.answer.drawAfter(accent.of("› "), s.width, 2, true)
	}
	foot = append(foot, nil, joinWith("  ", hints(d.choices)...))
	if d.answer != nil {
		s.gap()
	}
	rows := slices.Concat(d.text.window(s.rows, min(len(s.rows), max(height-2-len(foot), 1))), foot)
	title := plain.of(d.title)
	if d.isError {
		title = alarm.of("✗ " + d.title)
	}
	return box{title: title, note: d.text.position(), focused: true}.draw(indented(rows), width, len(rows)+2)
}

// askAgain repeats a prompt with the reason why its answer was refused.
func (ui *shell) askAgain(refusal error, prompt func() tea.Cmd) tea.Cmd {
	ui.typedAhead = nil
	cmd := prompt()
	question := ui.dialog.content
	ui.dialog.content = func(s *sheet) {
		s.item(bad.of("✗ "), bad, sentence(refusal.Error()))
		s.gap()
		question(s)
	}
	return cmd
}
