package tui

import (
	"cmp"
	"slices"
	"strings"
	"unicode"

	tea "charm.land/bubbletea/v2"
)

// binding is a key with all that is said about it. Dispatch, the hint bar, the
// help and docs/keys.md are all made from bindings.
type binding struct {
	keys []string
	help string
	do   func() tea.Cmd
	// label, if set, puts the key in the hint bar; a late one is the first to be left out.
	label  string
	isLate bool
	// why says why the key does nothing now.
	why string
	// dormant leaves the key to a later binding, or to the text being typed.
	dormant bool
}

// key binds the space-separated keys.
func key(keys, help string, do func() tea.Cmd) binding {
	return binding{keys: strings.Fields(keys), help: help, do: do}
}

// act adapts an action that needs no command.
func act(do func()) func() tea.Cmd {
	return func() tea.Cmd { do(); return nil }
}

func (b binding) hint(label string) binding { b.label = label; return b }

func (b binding) late() binding { b.isLate = true; return b }

// unless makes the key say why instead of acting. The first reason that holds is given.
func (b binding) unless(unavailable bool, why string) binding {
	if unavailable && b.why == "" {
		b.why = why
	}
	return b
}

func (b binding) only(applies bool) binding { b.dormant = b.dormant || !applies; return b }

func only(applies bool, bindings []binding) []binding {
	for i := range bindings {
		bindings[i] = bindings[i].only(applies)
	}
	return bindings
}

func lookUp(bindings []binding, pressed string) (binding, bool) {
	for _, b := range bindings {
		if !b.dormant && slices.Contains(b.keys, pressed) {
			return b, true
		}
	}
	return binding{}, false
}

func withoutAlt(pressed tea.KeyPressMsg) tea.KeyPressMsg {
	if pressed.Mod &^= tea.ModAlt; pressed.Mod&^tea.ModShift == 0 && unicode.IsGraphic(pressed.Code) {
		if pressed.Mod == tea.ModShift {
			pressed.ShiftedCode = cmp.Or(pressed.ShiftedCode, unicode.ToUpper(pressed.Code))
		}
		pressed.Text = string(cmp.Or(pressed.ShiftedCode, pressed.Code))
	}
	return pressed
}

var arrows = map[string]string{"up": "↑", "down": "↓", "left": "←", "right": "→"}

func (b binding) names() []string {
	names := slices.Clone(b.keys)
	for i, name := range names {
		if arrow, isArrow := arrows[name]; isArrow {
			names[i] = arrow
		}
	}
	return names
}

// hints lists the labelled keys that work now.
func hints(bindings []binding) []line {
	var early, late []line
	for _, b := range bindings {
		if winner, _ := lookUp(bindings, b.keys[0]); b.label == "" || b.why != "" || b.dormant || winner.help != b.help {
			continue
		}
		hint := join(accent.of(b.names()[0]), dim.of(" "+b.label))
		if b.isLate {
			late = append(late, hint)
		} else {
			early = append(early, hint)
		}
	}
	return append(early, late...)
}

// hintBar shows as many of the screen's hints as fit beside the fixed ones.
func hintBar(own, fixed []line, width int) line {
	right := joinWith("  ", fixed...)
	var left line
	for _, hint := range own {
		if longer := joinWith("  ", left, hint); longer.width()+right.width()+2 <= width {
			left = longer
		}
	}
	return join(left.fit(width-right.width()), right)
}

// mover is anything that the movement keys move through.
type mover func(rows int) tea.Cmd

// everything is further than any list is long.
const everything = 1 << 40

func (move mover) by(rows int) func() tea.Cmd { return func() tea.Cmd { return move(rows) } }

// Movement is the same everywhere, so the help lists it once.
func movementKeys(move, page mover, pageSize int) []binding {
	return []binding{
		key("up k", "Move up", move.by(-1)),
		key("down j", "Move down", move.by(1)),
		key("g home", "Go to the top", move.by(-everything)),
		key("G end", "Go to the bottom; in a transcript, follow it", move.by(everything)),
		key("pgup ctrl+u", "Page up; beside a list, this pages the detail", page.by(-pageSize)),
		key("pgdown ctrl+d", "Page down", page.by(pageSize)),
	}
}
