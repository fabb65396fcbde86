package tui

import (
	"slices"
	"strings"

	tea "charm.land/bubbletea/v2"
)

// document is a screen that is one long text, with scroll and search: the
// help, a diff to review, the report.
type document struct {
	search
	ui     *shell
	trail  []string
	title  string
	status line
	// write is called again when the width changes.
	write   func(*sheet)
	actions []binding

	written sheet
	text    pager
	match   int
}

func (d *document) load() tea.Cmd { return nil }

func (d *document) keys() []binding {
	if d.typing() {
		return d.entryKeys(func() tea.Cmd {
			d.match = d.text.top - 1
			return d.find(1)
		})
	}
	return slices.Concat(d.findKeys(d.ui, "the text", d.find), d.actions, movementKeys(d.text.scroll, d.text.scroll, d.ui.pageSize()))
}

func (d *document) find(direction int) tea.Cmd {
	if d.query == "" {
		return nil
	}
	if d.match = nextMatch(d.written.rows, searchPattern(d.query), d.match, direction); d.match < 0 {
		d.ui.warn("No match for " + d.query)
		return nil
	}
	d.text.top = max(d.match-2, 0)
	return nil
}

func (d *document) draw(width, height int) view {
	if d.write != nil && d.written.width != inside(width) {
		d.written = sheet{width: inside(width)}
		d.write(&d.written)
	}
	rows, pattern := indented(d.text.window(d.written.rows, height-2)), searchPattern(d.current())
	for i := range rows {
		rows[i] = rows[i].highlight(pattern)
	}
	body := box{title: plain.of(d.title), note: d.text.position(), focused: true}.draw(rows, width, height)
	return view{trail: d.trail, body: body, status: d.search.status(width, d.status)}
}

// commonKeys work the same on every screen.
func (ui *shell) commonKeys() []binding {
	return slices.Concat(movementKeys(nil, nil, 0), new(panes).keys()[:2], ui.globalKeys())
}

// particular leaves out the common keys, and says each of the others once.
func (ui *shell) particular(bindings []binding) (own []binding) {
	said := map[string]bool{}
	for _, b := range ui.commonKeys() {
		said[b.help] = true
	}
	for _, b := range bindings {
		if !said[b.help] {
			said[b.help], own = true, append(own, b)
		}
	}
	return own
}

func (ui *shell) showHelp() tea.Cmd {
	own := ui.particular(slices.DeleteFunc(ui.front().keys(), func(b binding) bool { return b.dormant }))
	common := ui.commonKeys()
	table := func(s *sheet, title string, bindings []binding) {
		const keyWidth = 15
		s.heading(title)
		for _, b := range bindings {
			names := strings.Join(b.names(), " ")
			if b.why == "" {
				s.item(code.of(names).fit(keyWidth), plain, b.help)
			} else {
				s.item(dim.of(names).fit(keyWidth), dim, b.help+". Not now: "+strings.ToLower(b.why[:1])+b.why[1:])
			}
		}
	}
	return ui.open(&document{
		ui: ui, trail: []string{"help"}, title: "Keys",
		actions: []binding{key("? f1 q", "Close the help", ui.back)},
		write: func(s *sheet) {
			table(s, "On this screen", own)
			table(s, "Everywhere", common)
		},
	})
}
