package tui

import (
	"fmt"
	"math"
	"strings"

	"charm.land/bubbles/v2/textarea"
	tea "charm.land/bubbletea/v2"

	"github.com/proctor-qa/proctor/internal/text"
)

// maxInputLines is below the size at which the text area silently drops lines.
const maxInputLines = 9000

// shortInputRows is how many lines the smallest field shows.
const shortInputRows = 3

// input is an editable text. Fields, prompts, searches and the chat all use it.
type input struct {
	ui          *appModel
	area        textarea.Model
	multiline   bool
	placeholder string
	// original is the text as it was set, and normalized is what the text area made of it. Unless the text is
	// edited, value returns original, with its tabs and all its lines.
	original, normalized string
	width                int
}

func newInput(ui *appModel, initial string, multiline bool) *input {
	area := textarea.New()
	area.Prompt = ""
	area.ShowLineNumbers = false
	area.DynamicHeight = true
	area.MaxWidth = 0
	area.MaxContentHeight = math.MaxInt32
	area.SetVirtualCursor(false)
	area.SetStyles(textarea.Styles{})
	area.Focus()
	// Over SSH these keys would reach the server's clipboard, and not the user's.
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
	// The caret stays at the end of a short text, which is usually added to. A long text is shown from its start.
	if in.area.LineCount() > shortInputRows {
		in.area.MoveToBegin()
	}
	in.original, in.normalized = value, in.area.Value()
}

func (in *input) value() string {
	if now := in.area.Value(); now != in.normalized {
		return now
	}
	return in.original
}

func (in *input) handleInput(msg tea.Msg) tea.Cmd {
	lines := in.area.LineCount()
	if paste, isPaste := msg.(tea.PasteMsg); isPaste {
		paste.Content = text.Clean(decodeKeys(paste.Content))
		if !in.multiline {
			paste.Content = text.Line(paste.Content)
		}
		msg = paste
		lines += strings.Count(paste.Content, "\n")
	}
	if lines > maxInputLines {
		in.ui.showWarning(fmt.Sprintf("More than %d lines cannot be edited here; read them from a file", maxInputLines))
		return nil
	}
	in.area, _ = in.area.Update(msg)
	in.area.ClearSelection() // It is not drawn, so typing must not replace it.
	return nil
}

// drawAfter draws as many rows as the text needs, up to maxRows, with lead before the first.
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

func (s *search) isTyping() bool { return s.entry != nil }

func (s *search) handleInput(msg tea.Msg) tea.Cmd { return s.entry.handleInput(msg) }

// currentQuery is the query that is being typed, or else the last one.
func (s *search) currentQuery() string {
	if s.isTyping() {
		return s.entry.value()
	}
	return s.query
}

func (s *search) start(ui *appModel) func() tea.Cmd {
	return noCmd(func() { s.entry = newInput(ui, "", false) })
}

// entryKeys are the screen's only keys while the query is being typed.
func (s *search) entryKeys(changed func() tea.Cmd) []binding {
	finish := func(query string) tea.Cmd {
		s.query, s.entry = query, nil
		return changed()
	}
	return []binding{
		key("enter", "Search", func() tea.Cmd { return finish(s.entry.value()) }).hint("search"),
		key("esc", "Cancel the search", func() tea.Cmd { return finish("") }).hint("cancel"),
	}
}

// findKeys are the keys for searching a text. find moves to the next match in a direction.
func (s *search) findKeys(ui *appModel, what string, find func(direction int) tea.Cmd) []binding {
	return []binding{
		key("/", "Search "+what, s.start(ui)).hint("search").lowPriority(),
		key("n", "Go to the next match", func() tea.Cmd { return find(1) }).hint("next").activeIf(s.query != ""),
		key("N", "Go to the match before", func() tea.Cmd { return find(-1) }).activeIf(s.query != ""),
		key("esc", "Clear the search", noCmd(func() { s.query = "" })).activeIf(s.query != ""),
	}
}

// filterKeys are the keys for filtering a list.
func (s *search) filterKeys(ui *appModel, changed func() tea.Cmd) []binding {
	return []binding{
		key("/", "Filter the list by words", s.start(ui)).hint("filter").lowPriority(),
		key("esc", "Clear the filter", func() tea.Cmd {
			s.query = ""
			return changed()
		}).activeIf(s.query != ""),
	}
}

// matchesQuery reports whether each word of the query is somewhere in the texts.
func (s *search) matchesQuery(texts ...string) bool {
	all := strings.ToLower(strings.Join(texts, " "))
	for word := range strings.FieldsSeq(strings.ToLower(s.currentQuery())) {
		if !strings.Contains(all, word) {
			return false
		}
	}
	return true
}

// statusRow returns the search's row, or fallback if there is no search.
func (s *search) statusRow(width int, fallback line) line {
	switch {
	case s.isTyping():
		return s.entry.drawAfter(accent.of("/"), width-2, 1, true)[0]
	case s.query != "":
		return join(accent.of("/"), plain.of(s.query), dim.of("  esc clears"))
	}
	return fallback
}
