package tui

import (
	"fmt"
	"math"
	"strings"

	"charm.land/bubbles/v2/textarea"
	tea "charm.land/bubbletea/v2"

	"github.com/proctor-qa/proctor/internal/text"
)

// maxInputLines stays below the point where the text area drops lines without a word.
const maxInputLines = 9000

// shortText is how many lines the smallest field shows.
const shortText = 3

// input is text that is being typed.
type input struct {
	ui          *shell
	area        textarea.Model
	multiline   bool
	placeholder string
	// given is the text as it was set, and shown is what the area made of it. Unless
	// it is edited, it goes back with its tabs and all its lines.
	given, shown string
	width        int
}

func newInput(ui *shell, initial string, multiline bool) *input {
	area := textarea.New()
	area.Prompt, area.ShowLineNumbers = "", false
	area.DynamicHeight, area.MaxWidth, area.MaxContentHeight = true, 0, math.MaxInt32
	area.SetVirtualCursor(false)
	area.SetStyles(textarea.Styles{})
	area.Focus()
	// The clipboard that these would reach is the server's.
	area.KeyMap.Paste.Unbind()
	area.KeyMap.CopySelection.Unbind()
	area.KeyMap.InsertNewline.SetKeys("enter", "ctrl+j", "shift+enter", "alt+enter")
	area.KeyMap.InsertNewline.SetEnabled(multiline)
	in := &input{ui: ui, area: area, multiline: multiline}
	in.set(initial)
	return in
}

func (in *input) set(value string) {
	in.area.SetValue(text.Clean(value))
	// A short text is there to be added to; a long one is read from its start.
	if in.area.LineCount() > shortText {
		in.area.MoveToBegin()
	}
	in.given, in.shown = value, in.area.Value()
}

func (in *input) value() string {
	if now := in.area.Value(); now != in.shown {
		return now
	}
	return in.given
}

func (in *input) typed(msg tea.Msg) tea.Cmd {
	lines := in.area.LineCount()
	if paste, isPaste := msg.(tea.PasteMsg); isPaste {
		if paste.Content = text.Clean(decodeKeys(paste.Content)); !in.multiline {
			paste.Content = text.Line(paste.Content)
		}
		msg, lines = paste, lines+strings.Count(paste.Content, "\n")
	}
	if lines > maxInputLines {
		in.ui.warn(fmt.Sprintf("More than %d lines cannot be edited here; read them from a file", maxInputLines))
		return nil
	}
	in.area, _ = in.area.Update(msg)
	in.area.ClearSelection() // It is not drawn, so typing must not replace it.
	return nil
}

// drawAfter gives as many rows as the text needs, up to maxRows, with lead before the first.
func (in *input) drawAfter(lead line, width, maxRows int, focused bool) []line {
	width = max(width-lead.width(), 4)
	if in.width != width || in.area.MaxHeight != maxRows {
		in.width, in.area.MaxHeight = width, maxRows
		in.area.SetWidth(width)
		in.area, _ = in.area.Update(nil) // scrolls to the caret
	}
	var rows []line
	for row := range strings.SplitSeq(in.area.View(), "\n") {
		rows = append(rows, plain.of(row).cut(0, width))
	}
	if in.area.Length() == 0 {
		rows[0] = dim.of(in.placeholder).fit(width)
	}
	if caret := in.area.Cursor(); focused && caret != nil && caret.Y >= 0 && caret.Y < len(rows) {
		rows[caret.Y] = rows[caret.Y].fit(width).withCaret(caret.X)
	}
	for i := range rows {
		rows[i] = join(lead, rows[i])
		lead = spaces(lead.width())
	}
	return rows
}

// search is the text after "/", typed in the status row.
type search struct {
	query string
	entry *input
}

func (s *search) typing() bool { return s.entry != nil }

func (s *search) typed(msg tea.Msg) tea.Cmd { return s.entry.typed(msg) }

// current is the query, or what has been typed of the next one.
func (s *search) current() string {
	if s.typing() {
		return s.entry.value()
	}
	return s.query
}

func (s *search) start(ui *shell) func() tea.Cmd {
	return act(func() { s.entry = newInput(ui, "", false) })
}

// entryKeys are all the keys there are while the query is typed.
func (s *search) entryKeys(changed func() tea.Cmd) []binding {
	settle := func(query string) tea.Cmd {
		s.query, s.entry = query, nil
		return changed()
	}
	return []binding{
		key("enter", "Search", func() tea.Cmd { return settle(s.entry.value()) }).hint("search"),
		key("esc", "Cancel the search", func() tea.Cmd { return settle("") }).hint("cancel"),
	}
}

// findKeys search a text; find moves to the next match in a direction.
func (s *search) findKeys(ui *shell, what string, find func(direction int) tea.Cmd) []binding {
	return []binding{
		key("/", "Search "+what, s.start(ui)).hint("search").late(),
		key("n", "Go to the next match", func() tea.Cmd { return find(1) }).hint("next").only(s.query != ""),
		key("N", "Go to the match before", func() tea.Cmd { return find(-1) }).only(s.query != ""),
		key("esc", "Clear the search", act(func() { s.query = "" })).only(s.query != ""),
	}
}

// filterKeys narrow a list.
func (s *search) filterKeys(ui *shell, changed func() tea.Cmd) []binding {
	return []binding{
		key("/", "Filter the list by words", s.start(ui)).hint("filter").late(),
		key("esc", "Clear the filter", func() tea.Cmd { s.query = ""; return changed() }).only(s.query != ""),
	}
}

// admits reports whether each word of the query is somewhere in the texts.
func (s *search) admits(texts ...string) bool {
	all := strings.ToLower(strings.Join(texts, " "))
	for word := range strings.FieldsSeq(strings.ToLower(s.current())) {
		if !strings.Contains(all, word) {
			return false
		}
	}
	return true
}

// status is the search's row, or otherwise if there is no search.
func (s *search) status(width int, otherwise line) line {
	switch {
	case s.typing():
		return s.entry.drawAfter(accent.of("/"), width-2, 1, true)[0]
	case s.query != "":
		return join(accent.of("/"), plain.of(s.query), dim.of("  esc clears"))
	}
	return otherwise
}
