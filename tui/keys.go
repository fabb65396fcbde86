package tui

import (
	"cmp"
	"slices"
	"strings"
	"unicode"

	tea "charm.land/bubbletea/v2"
)

// binding is a key with its action and its descriptions. Key handling, the hint bar, the help screen and
// docs/keys.md are all made from bindings.
type binding struct {
	keys []string
	help string
	do   func() tea.Cmd
	// label, if set, puts the key in the hint bar.
	label string
	// isLowPriority makes the hint one of the first to be left out when the bar is full.
	isLowPriority bool
	// disabledReason, if set, is shown when the key is pressed, and the action is not run.
	disabledReason string
	// inactive makes the binding ignore the key, which then goes to a later binding or to the text being typed.
	inactive bool
}

// key binds the space-separated keys.
func key(keys, help string, do func() tea.Cmd) binding {
	return binding{keys: strings.Fields(keys), help: help, do: do}
}

// noCmd adapts an action that returns no command.
func noCmd(do func()) func() tea.Cmd {
	return func() tea.Cmd {
		do()
		return nil
	}
}

func (b binding) hint(label string) binding {
	b.label = label
	return b
}

func (b binding) lowPriority() binding {
	b.isLowPriority = true
	return b
}

// disabledIf disables the key if the condition holds. Of several reasons, the first that holds is shown.
func (b binding) disabledIf(unavailable bool, why string) binding {
	if unavailable && b.disabledReason == "" {
		b.disabledReason = why
	}
	return b
}

// activeIf makes the binding inactive unless the condition holds.
func (b binding) activeIf(applies bool) binding {
	b.inactive = b.inactive || !applies
	return b
}

func allActiveIf(applies bool, bindings []binding) []binding {
	for i := range bindings {
		bindings[i] = bindings[i].activeIf(applies)
	}
	return bindings
}

func findBinding(bindings []binding, pressed string) (binding, bool) {
	for _, b := range bindings {
		if !b.inactive && slices.Contains(b.keys, pressed) {
			return b, true
		}
	}
	return binding{}, false
}

func withoutAlt(pressed tea.KeyPressMsg) tea.KeyPressMsg {
	pressed.Mod &^= tea.ModAlt
	if pressed.Mod&^tea.ModShift == 0 && unicode.IsGraphic(pressed.Code) {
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
		if winner, _ := findBinding(bindings, b.keys[0]); b.label == "" ||
			b.disabledReason != "" || b.inactive || winner.help != b.help {
			continue
		}
		hint := join(accent.of(b.names()[0]), dim.of(" "+b.label))
		if b.isLowPriority {
			late = append(late, hint)
		} else {
			early = append(early, hint)
		}
	}
	return append(early, late...)
}

// hintBar shows as many of the screen's hints as fit beside the fixed ones on the right.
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

// moveFunc moves a cursor or scrolls a text by a number of rows.
type moveFunc func(rows int) tea.Cmd

// allRows is a distance greater than the length of any list.
const allRows = 1 << 40

func (move moveFunc) by(rows int) func() tea.Cmd { return func() tea.Cmd { return move(rows) } }

// movementKeys are the same on every screen, so the help lists them once.
func movementKeys(move, page moveFunc, pageSize int) []binding {
	return []binding{
		key("up k", "Move up", move.by(-1)),
		key("down j", "Move down", move.by(1)),
		key("g home", "Go to the top", move.by(-allRows)),
		key("G end", "Go to the bottom; in a transcript, follow it", move.by(allRows)),
		key("pgup ctrl+u", "Page up; beside a list, this pages the detail", page.by(-pageSize)),
		key("pgdown ctrl+d", "Page down", page.by(pageSize)),
	}
}
