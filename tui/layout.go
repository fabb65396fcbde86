package tui

import (
	"slices"
	"strings"
)

// sideBySideWidth is the narrowest terminal that shows two panes at once.
const sideBySideWidth = 80

// box is a pane's border. Its content starts with a one-column gutter for the cursor.
type box struct {
	title, note line
	focused     bool
}

// innerWidth is the width left for text in a box of this width.
func innerWidth(width int) int { return max(width-4, 1) }

func (b box) draw(rows []line, width, height int) []line {
	if width < 6 || height < 2 {
		return make([]line, max(height, 0))
	}
	edge, title := dim, b.title
	if b.focused {
		edge = accent
		title = title.restyled(func(s *span) {
			if s.style == plain {
				s.style = heading
			}
		})
	}
	rule := func(n int) line { return edge.of(strings.Repeat("─", max(n, 0))) }
	label := func(l line, room int) line {
		l = l.clip(room - 2)
		if l.width() == 0 {
			return nil
		}
		return join(spaces(1), l, spaces(1))
	}
	note := label(b.note, (width-2)/2)
	title = label(title, width-2-note.width())
	out := make([]line, 0, height)
	out = append(out, join(edge.of("╭"), title, rule(width-2-title.width()-note.width()), note, edge.of("╮")))
	side := edge.of("│")
	for y := range height - 2 {
		var row line
		if y < len(rows) {
			row = rows[y]
		}
		out = append(out, join(side, row.fit(width-2), side))
	}
	return append(out, join(edge.of("╰"), rule(width-2), edge.of("╯")))
}

// indented shifts rows right by the width of a box's gutter.
func indented(rows []line) []line {
	out := make([]line, len(rows))
	for i, row := range rows {
		out[i] = join(spaces(1), row)
	}
	return out
}

// withCursor draws the cursor on a row. Its shape shows the focus even without colour.
func withCursor(row line, width int, focused bool) line {
	if !focused {
		return join(dim.of("▏"), row)
	}
	return join(accent.of("▌"), row.fit(width), spaces(1)).restyled(func(s *span) { s.selected = true })
}

// panes lays out a list beside its detail, and knows which of the two has the focus.
type panes struct {
	onDetail, zoomed bool
	// wideList gives more of the width to the list, for one that has columns.
	wideList bool
}

// widths divides the width between the panes. A hidden pane gets zero.
func (p panes) widths(total int) (list, detail int) {
	switch {
	case total >= sideBySideWidth && !p.zoomed:
		list = min(total*2/5+2, 60)
		if p.wideList {
			list = min(total*3/5-2, 100)
		}
		return list, total - list
	case p.onDetail:
		return 0, total
	}
	return total, 0
}

// detailWidth is the width of the detail's text when it is shown.
func (p panes) detailWidth(total int) int {
	p.onDetail = true
	_, detail := p.widths(total)
	return innerWidth(detail)
}

func (p panes) draw(total int, list, detail func(width int) []line) []line {
	switch left, right := p.widths(total); {
	case left == 0:
		return detail(right)
	case right == 0:
		return list(left)
	default:
		return sideBySide(list(left), detail(right))
	}
}

func (p *panes) keys() []binding {
	return []binding{
		key("tab shift+tab", "Move between the list and the detail", noCmd(func() {
			p.onDetail, p.zoomed = !p.onDetail, false
		})).hint(paneHint).lowPriority(),
		key("z", "Give the detail the full width, or take it back", noCmd(func() {
			p.zoomed = !p.zoomed
			p.onDetail = p.zoomed
		})),
		key("esc", "Go back to the list", noCmd(func() { p.onDetail, p.zoomed = false, false })).activeIf(p.onDetail),
	}
}

const paneHint = "pane"

// withPaneKeyFirst moves the hint for switching panes to the front. On a narrow terminal, only that hint shows
// that there is another pane.
func withPaneKeyFirst(bindings []binding) []binding {
	i := slices.IndexFunc(bindings, func(b binding) bool { return b.label == paneHint })
	if i < 0 {
		return bindings
	}
	bindings[i].isLowPriority = false
	return slices.Concat(bindings[i:i+1], bindings[:i], bindings[i+1:])
}

func sideBySide(left, right []line) []line {
	rows := make([]line, min(len(left), len(right)))
	for y := range rows {
		rows[y] = join(left[y], right[y])
	}
	return rows
}

// overlay centres a dialog on a dimmed screen.
func overlay(under, over []line, width int) []line {
	rows := slices.Clone(under)
	top := max((len(under)-len(over))/2, 0)
	for y := range rows {
		rows[y] = rows[y].fit(width).restyled(func(s *span) {
			s.style = dim
			s.sgr = ""
			s.selected = false
			s.caret = false
		})
		if y >= top && y-top < len(over) {
			row := join(spaces(1), over[y-top], spaces(1))
			left := (width - row.width()) / 2
			rows[y] = join(rows[y].cut(0, left), row, rows[y].cut(left+row.width(), width))
		}
	}
	return rows
}
