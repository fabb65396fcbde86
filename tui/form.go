package tui

import (
	"errors"
	"slices"
	"strings"

	tea "charm.land/bubbletea/v2"
)

// field is a labelled text, or a choice if it has options.
type field struct {
	label, advice string
	*input
	// rows is the most that the field grows to; zero is all the room that is left.
	rows    int
	options []string
	initial string
	// problem is shown under the field until the form is submitted again.
	problem string
}

// fieldError says what is wrong with what was typed in one field.
type fieldError struct {
	field *field
	error
}

func (ui *shell) textField(label, advice, value string) *field {
	return &field{label: label, advice: advice, input: newInput(ui, value, false), rows: 2, initial: value}
}

func (ui *shell) linesField(label, advice, value string, rows int) *field {
	return &field{label: label, advice: advice, input: newInput(ui, value, true), rows: rows, initial: value}
}

func (ui *shell) choiceField(label, advice, value string, options ...string) *field {
	f := ui.textField(label, advice, value)
	f.options = options
	return f
}

func (f *field) example(placeholder string) *field {
	f.placeholder = placeholder
	return f
}

func (f *field) changed() bool { return f.value() != f.initial }

// lines gives the rows that are not blank.
func (f *field) lines() (lines []string) {
	for row := range strings.Lines(f.value()) {
		if row = strings.TrimSpace(row); row != "" {
			lines = append(lines, row)
		}
	}
	return lines
}

// form is a screen of fields. It stays open, as it was typed, until submit leaves it.
type form struct {
	ui     *shell
	trail  []string
	title  string
	fields []*field
	focus  int
	submit binding
	extra  []binding
	// context, if set, is drawn where a list would be.
	context func(width, height int) []line
	text    pager
}

func (f *form) load() tea.Cmd { return nil }
func (f *form) typing() bool  { return true }
func (f *form) unsaved() bool { return slices.ContainsFunc(f.fields, (*field).changed) }

func (f *form) typed(msg tea.Msg) tea.Cmd {
	if focused := f.fields[f.focus]; focused.options == nil {
		return focused.typed(msg)
	}
	return nil
}

func (f *form) keys() []binding {
	focused := f.fields[f.focus]
	next := func(by int) func() tea.Cmd {
		return act(func() { f.focus = (f.focus + by + len(f.fields)) % len(f.fields) })
	}
	choose := func(by int) func() tea.Cmd {
		return act(func() {
			n := len(focused.options)
			focused.set(focused.options[(slices.Index(focused.options, focused.value())+by+n)%n])
		})
	}
	row := focused.area.LineInfo()
	atTop := focused.area.Line() == 0 && row.RowOffset == 0
	atBottom := focused.area.Line() == focused.area.LineCount()-1 && row.RowOffset >= row.Height-1
	submit := f.submit
	submit.do = func() tea.Cmd {
		for _, field := range f.fields {
			field.problem = ""
		}
		return f.submit.do()
	}
	return slices.Concat([]binding{
		submit,
		key("tab", "Go to the next field", next(1)).hint("next"),
		key("shift+tab", "Go to the field before", next(-1)),
		key("enter", "Go to the next field, from one that holds a single line", next(1)).only(!focused.multiline),
		key("down", "Go to the next field", next(1)).only(atBottom && f.focus < len(f.fields)-1),
		key("up", "Go to the field before", next(-1)).only(atTop && f.focus > 0),
		key("right space", "Take the next choice", choose(1)).hint("choose").only(focused.options != nil),
		key("left", "Take the choice before", choose(-1)).only(focused.options != nil),
	}, f.extra, []binding{key("esc", "Leave the form; it asks first if anything was typed", f.leave).hint("cancel")})
}

// refuse shows an error under its field, and puts the caret there; any other goes in a dialog.
func (f *form) refuse(err error) tea.Cmd {
	wrong, inField := errors.AsType[fieldError](err)
	if !inField {
		return f.ui.fail(err)
	}
	f.ui.typedAhead = nil
	f.focus, wrong.field.problem = slices.Index(f.fields, wrong.field), sentence(err.Error())
	return nil
}

func (f *form) leave() tea.Cmd {
	if !f.unsaved() {
		return f.ui.back()
	}
	return f.ui.confirm("Discard what you typed?", "It has not been saved; ctrl+s saves it.", "discard", f.ui.back)
}

func (f *form) draw(width, height int) view {
	v := view{trail: f.trail, status: dim.of(f.fields[f.focus].advice)}
	if f.context != nil && width >= 100 {
		v.body = panes{}.draw(width,
			func(width int) []line { return f.context(width, height) },
			func(width int) []line { return f.drawFields(width, height) })
	} else {
		v.body = f.drawFields(width, height)
	}
	return v
}

func (f *form) drawFields(width, height int) []line {
	labelWidth := 0
	for _, field := range f.fields {
		labelWidth = max(labelWidth, textWidth(field.label)+1)
	}
	room := height - 2
	spaced := room >= 3*len(f.fields)
	var rows []line
	var focusStart, focusEnd int
	for i, field := range f.fields {
		if spaced && i > 0 {
			rows = append(rows, nil)
		}
		focused, limit := i == f.focus, min(field.rows, room)
		if limit == 0 {
			limit = clamp(room-len(rows), min(5, room), room)
		}
		label, bar := dim.of(field.label), dim.of("│ ")
		if focused {
			label, bar, focusStart = heading.of(field.label), accent.of("▌ "), len(rows)
		}
		label = label.fit(labelWidth)
		for _, row := range field.draw(inside(width)-labelWidth-2, limit, focused) {
			rows, label = append(rows, join(label, bar, row)), spaces(labelWidth)
		}
		rows = append(rows, atMost(bad.hang(join(spaces(labelWidth), bad.of("✗ ")), field.problem, inside(width)), max(room/3, 1))...)
		if focused {
			focusEnd = len(rows)
		}
	}
	f.text.top = clamp(f.text.top, focusEnd-room, focusStart)
	return f.text.draw(box{title: plain.of(f.title), focused: true}, rows, width, height)
}

func (f *field) draw(width, maxRows int, focused bool) []line {
	if f.options == nil {
		return f.drawAfter(nil, width, maxRows, focused)
	}
	var all []line
	for _, option := range f.options {
		if option == f.value() {
			all = append(all, strong.of("● "+option))
		} else {
			all = append(all, dim.of("○ "+option))
		}
	}
	if row := joinWith("  ", all...); row.width() <= width {
		return []line{row}
	}
	return []line{join(dim.of("‹ "), strong.of(f.value()), dim.of(" ›"))}
}
