package tui

import (
	"slices"
	"strings"

	tea "charm.land/bubbletea/v2"
)

// commonKeys work the same on every screen.
func (ui *appModel) commonKeys() []binding {
	return slices.Concat(movementKeys(nil, nil, 0), new(panes).keys()[:2], ui.globalKeys())
}

// screenSpecificKeys drops the common keys, and the bindings that repeat another's help text.
func (ui *appModel) screenSpecificKeys(bindings []binding) (own []binding) {
	listed := map[string]bool{}
	for _, b := range ui.commonKeys() {
		listed[b.help] = true
	}
	for _, b := range bindings {
		if !listed[b.help] {
			listed[b.help] = true
			own = append(own, b)
		}
	}
	return own
}

func (ui *appModel) showHelp() tea.Cmd {
	own := ui.screenSpecificKeys(slices.DeleteFunc(ui.front().keys(), func(b binding) bool { return b.inactive }))
	common := ui.commonKeys()
	table := func(s *textBuilder, title string, bindings []binding) {
		const keyWidth = 15
		s.heading(title)
		for _, b := range bindings {
			names := strings.Join(b.names(), " ")
			if b.disabledReason == "" {
				s.item(code.of(names).fit(keyWidth), plain, b.help)
			} else {
				s.item(dim.of(names).fit(keyWidth), dim,
					b.help+". Not now: "+strings.ToLower(b.disabledReason[:1])+b.disabledReason[1:])
			}
		}
	}
	return ui.open(&document{
		ui: ui, breadcrumbs: []string{"help"}, title: "Keys",
		actions: []binding{key("? f1 q", "Close the help", ui.back)},
		write: func(s *textBuilder) {
			table(s, "On this screen", own)
			table(s, "Everywhere", common)
		},
	})
}
