package tui

import (
	"slices"
	"strings"

	tea "charm.land/bubbletea/v2"
)

// dialog is a question or a message over the screen. It gets every key.
type dialog struct {
	ui      *appModel
	title   string
	isError bool
	content func(*textBuilder)
	// answer, if set, is a field in which the user types a reply.
	answer  *input
	choices []binding
	text    pager
}

// showDialog shows a dialog with choices. Each choice closes it before it acts, and esc always closes it.
func (ui *appModel) showDialog(title, message string, choices ...binding) *dialog {
	d := &dialog{ui: ui, title: title, content: func(s *textBuilder) { s.text(plain, message) }}
	for _, choice := range append(choices, key("esc", "Close", noCmd(func() {})).hint("cancel")) {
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

// confirm asks a question, and calls yes if the user agrees. verb labels the y key.
func (ui *appModel) confirm(question, consequence, verb string, yes func() tea.Cmd) tea.Cmd {
	ui.showDialog(question, consequence, key("y", "Yes", yes).hint(verb), key("n q", "No", noCmd(func() {})))
	return nil
}

// showError shows an error in a dialog. The screen under it keeps whatever was typed there.
func (ui *appModel) showError(err error) tea.Cmd {
	ui.queuedInput = nil
	d := ui.showDialog("That did not work", capitalize(err.Error()),
		key("esc enter q", "Dismiss", noCmd(func() {})).hint("close"))
	d.isError = true
	return nil
}

// prompt asks for a line of text.
func (ui *appModel) prompt(title, message, initial, verb string, then func(string) tea.Cmd) tea.Cmd {
	answer := newInput(ui, initial, false)
	accept := func() tea.Cmd { return then(strings.TrimSpace(answer.value())) }
	d := ui.showDialog(title, message, key("enter", "Accept", accept).hint(verb))
	d.answer = answer
	return nil
}

func (d *dialog) isTyping() bool { return d.answer != nil }

func (d *dialog) handleInput(msg tea.Msg) tea.Cmd { return d.answer.handleInput(msg) }

func (d *dialog) keys() []binding {
	return slices.Concat(d.choices,
		allActiveIf(!d.isTyping(), movementKeys(d.text.scroll, d.text.scroll, d.ui.pageSize())))
}

func (d *dialog) draw(width, height int) []line {
	width = min(width-2, 72)
	s := textBuilder{width: innerWidth(width)}
	d.content(&s)
	var foot []line
	if d.answer != nil {
		foot = d.answer.drawAfter(accent.of("› "), s.width, 2, true)
	}
	foot = append(foot, nil, joinWith("  ", hints(d.choices)...))
	if d.answer != nil {
		s.blankLine()
	}
	rows := slices.Concat(d.text.visibleRows(s.rows, min(len(s.rows), max(height-2-len(foot), 1))), foot)
	title := plain.of(d.title)
	if d.isError {
		title = alarm.of("✗ " + d.title)
	}
	return box{title: title, note: d.text.position(), focused: true}.draw(indented(rows), width, len(rows)+2)
}

// promptAgain repeats a prompt with the reason why its answer was refused.
func (ui *appModel) promptAgain(inputErr error, prompt func() tea.Cmd) tea.Cmd {
	ui.queuedInput = nil
	cmd := prompt()
	question := ui.dialog.content
	ui.dialog.content = func(s *textBuilder) {
		s.item(bad.of("✗ "), bad, capitalize(inputErr.Error()))
		s.blankLine()
		question(s)
	}
	return cmd
}
