package tui

import (
	"slices"

	tea "charm.land/bubbletea/v2"
)

// document is a screen that is one long text, with scroll and search: the
// help, a diff to review, the report.
type document struct {
	search
	ui          *appModel
	breadcrumbs []string
	title       string
	status      line
	// write builds the text. It is called again when the width changes.
	write   func(*textBuilder)
	actions []binding

	content textBuilder
	text    pager
	match   int
}

func (d *document) load() tea.Cmd { return nil }

func (d *document) keys() []binding {
	if d.isTyping() {
		return d.entryKeys(func() tea.Cmd {
			d.match = d.text.top - 1
			return d.find(1)
		})
	}
	return slices.Concat(d.findKeys(d.ui, "the text", d.find), d.actions,
		movementKeys(d.text.scroll, d.text.scroll, d.ui.pageSize()))
}

func (d *document) find(direction int) tea.Cmd {
	if d.query == "" {
		return nil
	}
	d.match = nextMatch(d.content.rows, searchPattern(d.query), d.match, direction)
	if d.match < 0 {
		d.ui.showWarning("No match for " + d.query)
		return nil
	}
	d.text.top = max(d.match-2, 0)
	return nil
}

func (d *document) draw(width, height int) view {
	if d.write != nil && d.content.width != innerWidth(width) {
		d.content = textBuilder{width: innerWidth(width)}
		d.write(&d.content)
	}
	rows := indented(d.text.visibleRows(d.content.rows, height-2))
	pattern := searchPattern(d.currentQuery())
	for i := range rows {
		rows[i] = rows[i].highlight(pattern)
	}
	body := box{title: plain.of(d.title), note: d.text.position(), focused: true}.draw(rows, width, height)
	return view{breadcrumbs: d.breadcrumbs, body: body, status: d.statusRow(width, d.status)}
}
