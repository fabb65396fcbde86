package tui

import (
	"regexp"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/charmbracelet/x/ansi"

	"github.com/proctor-qa/proctor/internal/lazy"
	"github.com/proctor-qa/proctor/internal/text"
)

// span is text in one style. Spans are made only in this file, and always from
// cleaned text, so no screen can pass a control sequence on to the terminal.
type span struct {
	text  string
	width int
	style style
	// sgr holds the ANSI style parameters of text from a rendered report. If set, it replaces style.
	sgr      string
	selected bool
	// caret is an empty span that says where the terminal's cursor goes.
	caret bool
}

// line is one row of the screen, or a part of one.
type line []span

// of makes a line of s in this style. Line ends become spaces.
func (t style) of(s string) line {
	s = strings.ReplaceAll(displayable(s), "\n", " ")
	return line{{text: s, width: textWidth(s), style: t}}
}

func spaces(n int) line { return plain.of(strings.Repeat(" ", max(n, 0))) }

func join(parts ...line) line { return slices.Concat(parts...) }

// joinWith puts separator between the parts that are not empty.
func joinWith(separator string, parts ...line) (joined line) {
	for _, part := range parts {
		if part.width() == 0 {
			continue
		}
		if joined != nil {
			joined = append(joined, dim.of(separator)...)
		}
		joined = append(joined, part...)
	}
	return joined
}

// displayable cleans s, and takes apart the emoji sequences whose width terminals disagree on.
func displayable(s string) string {
	return strings.Map(func(r rune) rune {
		const regionalA, regionalZ, lightestSkin, darkestSkin = 0x1F1E6, 0x1F1FF, 0x1F3FB, 0x1F3FF
		switch {
		case r == '\u200d', r == '\ufe0f', r == '\u20e3', r >= lightestSkin && r <= darkestSkin:
			return -1
		case r >= regionalA && r <= regionalZ:
			return 'A' + r - regionalA
		}
		return r
	}, strings.ReplaceAll(text.Clean(s), "\t", "    "))
}

func runeWidth(r rune) int {
	const firstBoxRune, lastBlockRune = 0x2500, 0x259F
	if r < utf8.RuneSelf || r >= firstBoxRune && r <= lastBlockRune {
		return 1
	}
	return ansi.StringWidthWc(string(r))
}

func textWidth(s string) (width int) {
	for _, r := range s {
		width += runeWidth(r)
	}
	return width
}

func (l line) width() (width int) {
	for _, s := range l {
		width += s.width
	}
	return width
}

func (l line) String() string {
	var all strings.Builder
	for _, s := range l {
		all.WriteString(s.text)
	}
	return all.String()
}

// cut keeps the columns in the range [from, to).
func (l line) cut(from, to int) (kept line) {
	x := 0
	for _, s := range l {
		start, end := x, x+s.width
		x = end
		if start >= to || end <= from && (!s.caret || start < from) {
			continue
		}
		if start < from || end > to {
			low := max(from-start, 0)
			high := min(to, end) - start
			s.text = cutColumns(s.text, low, high)
			s.width = high - low
		}
		kept = append(kept, s)
	}
	return kept
}

// cutColumns cuts s by column; half of a wide character becomes a space.
func cutColumns(s string, from, to int) string {
	var kept strings.Builder
	x := 0
	for _, r := range s {
		end := x + runeWidth(r)
		if x >= from && end <= to {
			kept.WriteRune(r)
		} else if x < to && end > from {
			kept.WriteByte(' ')
		}
		x = end
		if x > to {
			break
		}
	}
	return kept.String()
}

// clip shortens l to width, and ends it with an ellipsis if it was longer.
func (l line) clip(width int) line {
	switch {
	case l.width() <= width:
		return l
	case width <= 0:
		return nil
	}
	return join(l.cut(0, width-1), dim.of("…"))
}

// clipStart is like clip, but keeps the end, which is the part of a path that matters most.
func (l line) clipStart(width int) line {
	if l.width() <= width || width <= 0 {
		return l.clip(width)
	}
	return join(dim.of("…"), l.cut(l.width()-width+1, l.width()))
}

// fit makes l exactly width wide.
func (l line) fit(width int) line {
	l = l.clip(width)
	return join(l, spaces(width-l.width()))
}

// justify puts left and right at the two edges of a row. If they do not both fit, left is shortened.
func justify(left, right line, width int) line {
	right = right.clip(width * 2 / 3)
	if right.width() == 0 {
		return left.fit(width)
	}
	return join(left.fit(width-right.width()-1), spaces(1), right)
}

func (l line) restyled(change func(*span)) line {
	l = slices.Clone(l)
	for i := range l {
		change(&l[i])
	}
	return l
}

// mark highlights the columns in the range [from, to).
func (l line) mark(from, to int) line {
	marked := l.cut(from, to).restyled(func(s *span) { s.style, s.sgr = highlighted, "" })
	return join(l.cut(0, from), marked, l.cut(to, l.width()))
}

// highlight marks each match of pattern, which may be nil.
func (l line) highlight(pattern *regexp.Regexp) line {
	if pattern == nil {
		return l
	}
	all := l.String()
	for _, match := range pattern.FindAllStringIndex(all, -1) {
		l = l.mark(textWidth(all[:match[0]]), textWidth(all[:match[1]]))
	}
	return l
}

// searchPattern matches query in any letter case; it is nil for an empty query.
func searchPattern(query string) *regexp.Regexp {
	if query == "" {
		return nil
	}
	return regexp.MustCompile("(?i)" + regexp.QuoteMeta(displayable(query)))
}

func (l line) withCaret(x int) line {
	return join(l.cut(0, x), line{{caret: true}}, l.cut(x, l.width()))
}

var sgrSequence = lazy.Regexp(`\x1b\[([0-9;:]*)m`)

// parseStyledLine parses a row of a rendered report. It keeps the colour sequences, and drops all others.
func parseStyledLine(row string) (l line) {
	sgr, next := "", 0
	add := func(piece string) {
		s := plain.of(piece)[0]
		if last := len(l) - 1; last >= 0 && l[last].sgr == sgr {
			l[last].text += s.text
			l[last].width += s.width
		} else if s.text != "" {
			s.sgr = sgr
			l = append(l, s)
		}
	}
	for _, match := range sgrSequence().FindAllStringSubmatchIndex(row, -1) {
		add(row[next:match[0]])
		if parameters := row[match[2]:match[3]]; parameters == "" || parameters == "0" {
			sgr = ""
		} else {
			sgr = strings.TrimPrefix(sgr+";"+parameters, ";")
		}
		next = match[1]
	}
	add(row[next:])
	return l.cut(0, textWidth(strings.TrimRight(l.String(), " ")))
}
