package tui

import (
	"cmp"
	"fmt"
	"image/color"
	"strings"
	"unicode/utf8"

	tea "charm.land/bubbletea/v2"
	"github.com/charmbracelet/x/ansi"
)

// tone is a style, named by what it means.
type tone uint8

const (
	plain tone = iota
	dim
	strong
	accent
	heading
	code
	good
	bad
	caution
	alarm
	found
)

// Tones use the terminal's own 16 colours, so they suit its scheme, light or dark.
var toneStyles = [...]string{
	dim: "2", strong: "1", accent: "35", heading: "1;35", code: "36",
	good: "32", bad: "31", caution: "33", alarm: "1;31", found: "7;33",
}

// theme turns lines into what this terminal can show.
type theme struct {
	// ascii draws our own symbols in ASCII; asciiText does not let others' text out of it either.
	ascii, asciiText bool
	// rich means at least 256 colours; colourless means none.
	rich, colourless bool
	// clusters means that the terminal draws a letter and its marks as one, in fewer cells than we count.
	clusters bool
	// background is nil until the terminal has named it, which some never do.
	background color.Color
}

func newTheme(getenv func(string) string) theme {
	locale := strings.ToLower(cmp.Or(getenv("LC_ALL"), getenv("LC_CTYPE"), getenv("LANG")))
	ascii := !strings.Contains(strings.ReplaceAll(locale, "-", ""), "utf8")
	// No locale at all is usual over SSH, and says nothing of the terminal; text that became "?" would surely be lost.
	return theme{ascii: ascii, asciiText: ascii && locale != ""}
}

func (t theme) light() bool {
	return t.background != nil && !tea.BackgroundColorMsg{Color: t.background}.IsDark()
}

func (t theme) style(s span) string {
	style := cmp.Or(s.sgr, toneStyles[s.tone])
	if !t.rich || t.background == nil {
		return style
	}
	light := t.light()
	if light && s.tone == caution {
		style = "38;5;130" // Yellow cannot be read on white.
	}
	if s.selected {
		shade := 236
		if light {
			shade = 254
		}
		style = strings.TrimPrefix(fmt.Sprintf("%s;48;5;%d", style, shade), ";")
	}
	return style
}

// paint returns the frame, and the caret's place if a line has one.
func (t theme) paint(rows []line) (frame string, caret *tea.Cursor) {
	var out strings.Builder
	for y, row := range rows {
		if y > 0 {
			out.WriteByte('\n')
		}
		x := 0
		for _, s := range row {
			if s.caret {
				caret = tea.NewCursor(x, y)
			}
			if x += s.width; t.ascii {
				s.text = t.toASCII(s.text)
			}
			if t.clusters && len(s.text) > s.width {
				s.text += strings.Repeat(" ", max(s.width-ansi.StringWidth(s.text), 0))
			}
			if style := t.style(s); style == "" || s.text == "" {
				out.WriteString(s.text)
			} else {
				out.WriteString("\x1b[" + style + "m" + s.text + "\x1b[m")
			}
		}
	}
	return out.String(), caret
}

// standIns gives each of our symbols an ASCII one of the same width.
var standIns = func() map[rune]byte {
	pairs := map[rune]byte{}
	for symbols, standIn := range map[string]byte{
		"╭╮╰╯├┤┼✓": '+', "─–—": '-', "│┃⠋⠼": '|', "▌›▸→↳❯": '>', "▏": ':', "←‹": '<', "↑↺": '^', "↓▾": 'v', "✗×": 'x',
		"·": '.', "━": '=', "…": '~', "■": '#', "•●": '*', "“”": '"', "‘’": '\'', "⠙⠴┌": '/', "⠹⠦": '-', "⠸⠧└": '\\', "○": 'o', "\u00a0": ' ',
	} {
		for _, symbol := range symbols {
			pairs[symbol] = standIn
		}
	}
	return pairs
}()

func (t theme) toASCII(s string) string {
	var out strings.Builder
	for _, r := range s {
		if standIn, known := standIns[r]; known {
			out.WriteByte(standIn)
		} else if r < utf8.RuneSelf || !t.asciiText {
			out.WriteRune(r)
		} else {
			out.WriteString(strings.Repeat("?", runeWidth(r)))
		}
	}
	return out.String()
}
