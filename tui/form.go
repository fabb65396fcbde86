package tui

import (
	"errors"
	"slices"
	"strings"

	tea "charm.land/bubbletea/v2"
)

// field is a labelled text, or a choice if it has options.
type field struct {
	label, help string
	*input
	// maxRows is the most that the field grows to. Zero means all the room that is left.
	maxRows int
	options []string
	initial string
	// errorText is shown under the field until the form is submitted again.
	errorText string
}

// fieldError says what is wrong with what was typed in one field.
type fieldError struct {
	field *field
	error
}

func (ui *appModel) textField(label, advice, value string) *field {
	return &field{label: label, help: advice, input: newInput(ui, value, false), maxRows: 2, initial: value}
}

func (ui *appModel) linesField(label, advice, value string, rows int) *field {
	return &field{label: label, help: advice, input: newInput(ui, value, true), maxRows: rows, initial: value}
}

func (ui *appModel) choiceField(label, advice, value string, options ...string) *field {
	f := ui.textField(label, advice, value)
	f.options = options
	return f
}

func (f *field) example(placeholder string) *field {
	f.placeholder = placeholder
	return f
}

func (f *field) changed() bool { return f.value() != f.initial }

// lines returns the field's lines that are not blank, trimmed.
func (f *field) lines() (lines []string) {
	for row := range strings.Lines(f.value()) {
		row = strings.TrimSpace(row)
		if row != "" {
			lines = append(lines, row)
		}
	}
	return lines
}

// form is a screen of fields. It stays open, with what was typed, until submit closes it.
type form struct {
	ui          *appModel
	breadcrumbs []string
	title       string
	fields      []*field
	focus       int
	submit      binding
	extra       []binding
	// sidePane, if set, is drawn to the left of the fields on a wide terminal.
	sidePane func(width, height int) []line
	text     pager
}

func (f *form) load() tea.Cmd         { return nil }
func (f *form) isTyping() bool        { return true }
func (f *form) hasUnsavedInput() bool { return slices.ContainsFunc(f.fields, (*field).changed) }

func (f *form) handleInput(msg tea.Msg) tea.Cmd {
	if focused := f.fields[f.focus]; focused.options == nil {
		return focused.handleInput(msg)
	}
	return nil
}

func (f *form) keys() []binding {
	focused := f.fields[f.focus]
	next := func(by int) func() tea.Cmd {
		return noCmd(func() { f.focus = (f.focus + by + len(f.fields)) % len(f.fields) })
	}
	choose := func(by int) func() tea.Cmd {
		return noCmd(func() {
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
			field.errorText = ""
		}
		return f.submit.do()
	}
	return slices.Concat([]binding{
		submit,
		key("tab", "Go to the next field", next(1)).hint("next"),
		key("shift+tab", "Go to the field before", next(-1)),
		key("enter", "Go to the next field, from one that holds a single line", next(1)).activeIf(!focused.multiline),
		key("down", "Go to the next field", next(1)).activeIf(atBottom && f.focus < len(f.fields)-1),
		key("up", "Go to the field before", next(-1)).activeIf(atTop && f.focus > 0),
		key("right space", "Take the next choice", choose(1)).hint("choose").activeIf(focused.options != nil),
		key("left", "Take the choice before", choose(-1)).activeIf(focused.options != nil),
	}, f.extra, []binding{key("esc", "Leave the form; it asks first if anything was typed", f.leave).hint("cancel")})
}

// showError shows a fieldError under its field, and moves the caret there. Any other error goes in a dialog.
func (f *form) showError(err error) tea.Cmd {
	wrong, inField := errors.AsType[fieldError](err)
	if !inField {
		return f.ui.showError(err)
	}
	f.ui.queuedInput = nil
	f.focus = slices.Index(f.fields, wrong.field)
	wrong.field.errorText = capitalize(err.Error())
	return nil
}

func (f *form) leave() tea.Cmd {
	if !f.hasUnsavedInput() {
		return f.ui.back()
	}
	return f.ui.confirm("Discard what you typed?", "It has not been saved; ctrl+s saves it.", "discard", f.ui.back)
}

func (f *form) draw(width, height int) view {
	v := view{breadcrumbs: f.breadcrumbs, status: dim.of(f.fields[f.focus].help)}
	if f.sidePane != nil && width >= 100 {
		v.body = panes{}.draw(width,
			func(width int) []line { return f.sidePane(width, height) },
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
		focused := i == f.focus
		limit := min(field.maxRows, room)
		if limit == 0 {
			limit = clamp(room-len(rows), min(5, room), room)
		}
		label := dim.of(field.label)
		bar := dim.of("│ ")
		if focused {
			label = heading.of(field.label)
			bar = accent.of("▌ ")
			focusStart = len(rows)
		}
		label = label.fit(labelWidth)
		for _, row := range field.draw(innerWidth(width)-labelWidth-2, limit, focused) {
			rows = append(rows, join(label, bar, row))
			label = spaces(labelWidth)
		}
		rows = append(rows,
			limitRows(bad.wrapAfter(join(spaces(labelWidth), bad.of("✗ ")), field.errorText, innerWidth(width)),
				max(room/3, 1))...)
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
