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

// style is a text style, named for what it means rather than for how it looks.
type style uint8

const (
	plain style = iota
	dim
	strong
	accent
	heading
	code
	good
	bad
	caution
	alarm
	highlighted
)

// styleCodes use the terminal's own 16 colours, so that they suit its scheme, light or dark.
var styleCodes = [...]string{
	dim: "2", strong: "1", accent: "35", heading: "1;35", code: "36",
	good: "32", bad: "31", caution: "33", alarm: "1;31", highlighted: "7;33",
}

// theme turns lines into what this terminal can show.
type theme struct {
	// ascii replaces the app's own symbols with ASCII ones.
	ascii bool
	// asciiText also replaces every other character outside ASCII, with "?".
	asciiText                 bool
	has256Colours, colourless bool
	// graphemeClusters means that the terminal draws a letter and its marks as one, in fewer cells than runeWidth
	// counts.
	graphemeClusters bool
	// background is nil until the terminal has reported it, which some never do.
	background color.Color
}

func newTheme(getenv func(string) string) theme {
	locale := strings.ToLower(cmp.Or(getenv("LC_ALL"), getenv("LC_CTYPE"), getenv("LANG")))
	ascii := !strings.Contains(strings.ReplaceAll(locale, "-", ""), "utf8")
	// Having no locale is usual over SSH, and says nothing about the terminal. Other characters are then passed
	// on, since as "?" they would certainly be lost.
	return theme{ascii: ascii, asciiText: ascii && locale != ""}
}

func (t theme) isLight() bool {
	return t.background != nil && !tea.BackgroundColorMsg{Color: t.background}.IsDark()
}

func (t theme) sgrFor(s span) string {
	sgr := cmp.Or(s.sgr, styleCodes[s.style])
	if !t.has256Colours || t.background == nil {
		return sgr
	}
	light := t.isLight()
	if light && s.style == caution {
		sgr = "38;5;130" // Yellow cannot be read on white.
	}
	if s.selected {
		shade := 236
		if light {
			shade = 254
		}
		sgr = strings.TrimPrefix(fmt.Sprintf("%s;48;5;%d", sgr, shade), ";")
	}
	return sgr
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
			x += s.width
			if t.ascii {
				s.text = t.toASCII(s.text)
			}
			if t.graphemeClusters && len(s.text) > s.width {
				s.text += strings.Repeat(" ", max(s.width-ansi.StringWidth(s.text), 0))
			}
			if sgr := t.sgrFor(s); sgr == "" || s.text == "" {
				out.WriteString(s.text)
			} else {
				out.WriteString("\x1b[" + sgr + "m" + s.text + "\x1b[m")
			}
		}
	}
	return out.String(), caret
}

// asciiSymbols maps each of the app's symbols to an ASCII one of the same width.
var asciiSymbols = func() map[rune]byte {
	pairs := map[rune]byte{}
	for symbols, standIn := range map[string]byte{
		"╭╮╰╯├┤┼✓": '+', "─–—": '-', "│┃⠋⠼": '|', "▌›▸→↳❯": '>', "▏": ':', "←‹": '<', "↑↺": '^', "↓▾": 'v', "✗×": 'x',
		"·": '.', "━": '=', "…": '~', "■": '#', "•●": '*', "“”": '"',
		"‘’": '\'', "⠙⠴┌": '/', "⠹⠦": '-', "⠸⠧└": '\\', "○": 'o', "\u00a0": ' ',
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
		if standIn, known := asciiSymbols[r]; known {
			out.WriteByte(standIn)
		} else if r < utf8.RuneSelf || !t.asciiText {
			out.WriteRune(r)
		} else {
			out.WriteString(strings.Repeat("?", runeWidth(r)))
		}
	}
	return out.String()
}
