package tui

import (
	"fmt"
	"regexp"
	"strings"

	tea "charm.land/bubbletea/v2"

	"github.com/proctor-qa/proctor/internal/text"
)

func clamp(n, low, high int) int { return max(min(n, high), low) }

// list is a cursor and a scroll position in a list whose items may each take several rows.
type list struct {
	cursor, top, count int
	// heading, if set, may give a row to go above an item. The cursor never rests on it.
	heading func(i int) line
}

func (l *list) headingRows(i int) []line {
	if l.heading == nil || l.heading(i) == nil {
		return nil
	}
	return []line{l.heading(i)}
}

func (l *list) setCount(count int) {
	l.count, l.cursor = count, clamp(l.cursor, 0, count-1)
}

func (l *list) move(by int) tea.Cmd {
	l.cursor = clamp(l.cursor+by, 0, l.count-1)
	return nil
}

// visibleRows scrolls so that the cursor is visible, and draws only the items that then are.
func (l *list) visibleRows(width, height int, focused bool, item func(i int) []line) (rows []line) {
	if l.count == 0 {
		return nil
	}
	// firstFitting returns the first item from which everything down to last still fits.
	firstFitting := func(last int) int {
		used := len(l.headingRows(last)) + len(item(last))
		for ; last > 0; last-- {
			used += len(l.headingRows(last-1)) + len(item(last-1))
			if used > height {
				break
			}
		}
		return last
	}
	l.top = clamp(min(l.top, firstFitting(l.count-1)), firstFitting(l.cursor), l.cursor)
	for i := l.top; i < l.count && len(rows) < height; i++ {
		for _, row := range l.headingRows(i) {
			rows = append(rows, join(spaces(1), withRule(row, width)))
		}
		for _, row := range item(i) {
			row = row.clip(width)
			if i == l.cursor {
				rows = append(rows, withCursor(row, width, focused))
			} else {
				rows = append(rows, join(spaces(1), row))
			}
		}
	}
	return rows
}

// height counts the rows of all the items, but stops once it has passed limit.
func (l *list) height(limit int, item func(i int) []line) (rows int) {
	for i := 0; i < l.count && rows <= limit; i++ {
		rows += len(l.headingRows(i)) + len(item(i))
	}
	return rows
}

// withRule fills the width after a title with a thin line.
func withRule(title line, width int) line {
	return join(title, dim.of(" "+strings.Repeat("─", max(width-title.width()-1, 0)))).clip(width)
}

// titleRows draws a title after lead, with tags at the right edge. If the title does not fit and wrap is set, it
// continues on a second row after secondLead. Without wrap, optionalTag is dropped to make room.
func titleRows(lead, secondLead line, t style, title string, tags, optionalTag line, width int, wrap bool) []line {
	right := joinWith(" ", tags, optionalTag).clip(width * 2 / 3)
	room := width - lead.width() - min(right.width(), 1) - right.width()
	if whole := t.of(title); whole.width() <= room {
		return []line{justify(join(lead, whole), right, width)}
	} else if !wrap {
		return []line{justify(join(lead, whole), tags, width)}
	}
	w := wrapText(text.Line(title), room)
	if w.count() == 0 {
		return []line{justify(lead, right, width)}
	}
	_, rest := w.bounds(0)
	return []line{
		justify(join(lead, t.of(w.row(0))), right, width),
		join(spaces(lead.width()-secondLead.width()), secondLead, t.of(w.text[rest:])),
	}
}

func (l *list) position() line {
	if l.count == 0 {
		return nil
	}
	return dim.of(fmt.Sprintf("%d of %d", l.cursor+1, l.count))
}

// pager is a scroll position in a text that is held whole in memory.
type pager struct {
	top, count, height int
}

func (p *pager) scroll(by int) tea.Cmd {
	p.top = clamp(p.top+by, 0, p.count-p.height)
	return nil
}

func (p *pager) visibleRows(rows []line, height int) []line {
	p.count = len(rows)
	p.height = max(height, 0)
	p.scroll(0)
	return rows[p.top:min(p.top+p.height, p.count)]
}

// position describes the scroll position. It is empty if the whole text is visible.
func (p *pager) position() line {
	switch {
	case p.count <= p.height:
		return nil
	case p.top == 0:
		return dim.of("↓ more")
	}
	return dim.of(fmt.Sprintf("%d%%", 100*(p.top+p.height)/p.count))
}

// draw shows rows in a box.
func (p *pager) draw(b box, rows []line, width, height int) []line {
	rows = p.visibleRows(rows, height-2)
	b.note = joinWith(" · ", b.note, p.position())
	return b.draw(indented(rows), width, height)
}

// nextMatch returns the next matching row after from, wrapping around at the ends, or -1 if none matches.
func nextMatch(rows []line, pattern *regexp.Regexp, from, direction int) int {
	for i := range rows {
		row := ((from+direction*(i+1))%len(rows) + len(rows)) % len(rows)
		if pattern.MatchString(rows[row].String()) {
			return row
		}
	}
	return -1
}

// listDetail is a list beside a text about the selected item. Most screens embed one.
type listDetail struct {
	panes
	items  list
	detail pager
}

func (b *listDetail) move(by int) tea.Cmd {
	if b.onDetail {
		return b.detail.scroll(by)
	}
	b.detail.top = 0
	return b.items.move(by)
}

func (b *listDetail) keys(ui *appModel) []binding {
	page := b.detail.scroll
	if b.detail.count <= b.detail.height && !b.onDetail {
		page = b.move
	}
	return append(b.panes.keys(), movementKeys(b.move, page, max(ui.pageSize()/2, 1))...)
}

// drawList draws the items in a box, or the text empty if there are none.
func (b *listDetail) drawList(title line, empty string, width, height int, item func(i, width int) []line) []line {
	rows := b.items.visibleRows(innerWidth(width), height-2, !b.onDetail, func(i int) []line {
		return item(i, innerWidth(width))
	})
	if b.items.count == 0 {
		rows = indented(dim.wrap(empty, innerWidth(width)))
	}
	return box{title: title, note: b.items.position(), focused: !b.onDetail}.draw(rows, width, height)
}

// drawDetail draws in a box what write says about the selected item, if there is one.
func (b *listDetail) drawDetail(title string, width, height int, write func(*textBuilder)) []line {
	s := textBuilder{width: innerWidth(width)}
	if b.items.count > 0 {
		write(&s)
	}
	return b.detail.draw(box{title: plain.of(title), focused: b.onDetail}, s.rows, width, height)
}
