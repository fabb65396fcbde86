package tui

import (
	"testing"

	tea "charm.land/bubbletea/v2"
)

func TestLineBreaksPastedAsKeySequencesAreKept(t *testing.T) {
	pasted := func(between string, multiline bool) string {
		in := newInput(&appModel{}, "", multiline)
		in.handleInput(tea.PasteMsg{Content: "one" + between + "two"})
		return in.value()
	}
	for sequence, plain := range map[string]string{
		"\x1b[27;5;106~": "\n", "\x1b[27;5;109~": "\n", "\x1b[27;1;13~": "\n", "\x1b[27;2;13~": "\n", "\x1b[27;6;74~": "\n",
		"\x1b[106;5u": "\n", "\x1b[109;5u": "\n", "\x1b[13u": "\n",
		"\x1b[10;1u": "\n", "\x1b[13;1:1u": "\n", "\x1b[13;;13u": "\n",
		"\x1b[106::106;133u": "\n", "\x1b[57414u": "\n",
		"\x1b[109;5u\x1b[106;5u": "\n", "\r\x1b[27;5;106~": "\n", "\x1b[106;5u\x1b[106;5u": "\n\n",
		"\x1b[105;5u": "\t", "\x1b[9u": "\t", "\x1b[27;5;105~": "\t",
		"\x1b[99;5u": "", "\x1b[27u": "", "\x1b[99999999999u": "",
	} {
		for _, multiline := range []bool{true, false} {
			if got, want := pasted(sequence, multiline), pasted(plain, multiline); got != want {
				t.Errorf("%q gave %q, want %q", sequence, got, want)
			}
		}
	}
	if got := pasted("\x1b[106;5u", true); got != "one\ntwo" {
		t.Errorf("got %q", got)
	}
}
