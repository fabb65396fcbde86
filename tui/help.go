package tui

import (
	"slices"
	"strings"

	tea "charm.land/bubbletea/v2"
)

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
