package report

import (
	"fmt"
	"strings"

	"github.com/proctor-qa/proctor/internal/lazy"
	"github.com/proctor-qa/proctor/internal/text"
)

// Limits that keep a report readable, whatever the size of the run. The JSON form has everything.
const (
	maxInline  = 1000
	maxBlock   = 4000
	maxItems   = 20
	maxRows    = 200
	maxSection = 128 << 10
)

// document builds Markdown. Untrusted text enters it only through inline, code and fenced.
type document struct {
	strings.Builder
	shownCommands
}

func (d *document) block(format string, args ...any) {
	fmt.Fprintf(&d.Builder, format, args...)
	d.WriteString("\n\n")
}

// list writes items, which are Markdown already, and counts those beyond limit.
func (d *document) list(items []string, limit int) {
	if len(items) > 0 {
		d.block("- %s", strings.Join(text.FirstFew(items, limit), "\n- "))
	}
}

// table writes rows of Markdown under a header.
func (d *document) table(header []string, rows [][]string) {
	fmt.Fprintf(&d.Builder, "| %s |\n|%s\n", strings.Join(header, " | "), strings.Repeat("---|", len(header)))
	for _, row := range rows {
		for _, cell := range row {
			fmt.Fprintf(&d.Builder, "| %s ", strings.ReplaceAll(cell, "|", `\|`))
		}
		d.WriteString("|\n")
	}
	d.WriteByte('\n')
}

// fenced writes s as a code block that nothing in s can close.
func (d *document) fenced(s string) { d.fencedAs("", s, maxBlock) }

func (d *document) fencedAs(language, s string, limit int) {
	s = strings.Trim(text.Head(text.Clean(s), limit), "\n")
	fence := strings.Repeat("`", max(3, longestBacktickRun(s)+1))
	d.block("%s%s\n%s\n%s", fence, language, s, fence)
}

// field writes a labelled value, as a code block if its lines matter.
func (d *document) field(label, value string) {
	value = strings.TrimSpace(text.Clean(value))
	switch {
	case value == "":
	case strings.Contains(value, "\n") || len(value) > maxInline:
		d.block("**%s:**", label)
		d.fenced(value)
	default:
		d.block("**%s:** %s", label, inline(value))
	}
}

// prose writes each line of s as a paragraph.
func (d *document) prose(s string) {
	for line := range strings.Lines(text.Head(text.Clean(s), maxBlock)) {
		line = text.Line(line)
		if line != "" {
			d.block("%s", escape(line))
		}
	}
}

// writeEach writes items until the section is full, then says how many are left out.
func writeEach[T any](d *document, items []T, noun string, write func(T)) {
	start := d.Len()
	for i, item := range items {
		if i == maxRows || d.Len()-start > maxSection {
			d.block("Not shown here: %s. The run's JSON (`--json`) has them all.", text.Count(len(items)-i, "more "+noun))
			return
		}
		write(item)
	}
}

// mapped applies show to each item.
func mapped[T any](items []T, show func(T) string) []string {
	shown := make([]string, len(items))
	for i, item := range items {
		shown[i] = show(item)
	}
	return shown
}

var (
	// codeSpanText matches what goes in a code span: what its author put in one, and
	// what a viewer would turn into a link or a mention.
	codeSpanText = lazy.Regexp("`[^`]+`" + `|(?i:(?:https?://|ftp://|www\.)(?:[^\s"'<>` +
		"`" + `]*[^\s"'<>.,;:!?)` + "`" + `])?)|[\w.+-]*@[\w.-]*\w`)
	markup     = lazy.Regexp("[\\\\`*\\[\\]<~]|&#?\\w+;|\\b_+|_+\\b")
	blockStart = lazy.Regexp(`^(?:[#>+=:-]|\d+[.)](?: |$))`)
)

// inline makes s one line of Markdown that shows as written and has no effect.
func inline(s string) string { return escape(text.Head(text.Line(s), maxInline)) }

func escape(line string) string {
	var out strings.Builder
	done := 0
	for _, at := range codeSpanText().FindAllStringIndex(line, -1) {
		if at[0] == done && done > 0 {
			out.WriteByte(' ') // Two code spans that touch would read as one.
		}
		out.WriteString(escapeMarkup(line[done:at[0]]) + code(strings.Trim(line[at[0]:at[1]], "`")))
		done = at[1]
	}
	out.WriteString(escapeMarkup(line[done:]))
	escaped := blockStart().ReplaceAllStringFunc(out.String(), func(marker string) string {
		digits := len(marker) - len(strings.TrimLeft(marker, "0123456789"))
		return marker[:digits] + `\` + marker[digits:]
	})
	// At the end of a heading, " #" is dropped.
	if strings.HasSuffix(escaped, "#") && line != "#" {
		escaped = strings.TrimSuffix(escaped, "#") + `\#`
	}
	return escaped
}

func escapeMarkup(s string) string {
	return markup().ReplaceAllStringFunc(s, func(found string) string {
		if found[0] == '_' {
			return strings.Repeat(`\_`, len(found))
		}
		return `\` + found
	})
}

// code makes s a code span on one line.
func code(s string) string {
	s = text.Head(text.Line(s), maxInline)
	if s == "" {
		return "(empty)"
	}
	ticks := strings.Repeat("`", longestBacktickRun(s)+1)
	if len(ticks) > 1 {
		s = " " + s + " "
	}
	return ticks + s + ticks
}

func longestBacktickRun(s string) int {
	longest := 0
	for run := range strings.FieldsFuncSeq(s, func(r rune) bool { return r != '`' }) {
		longest = max(longest, len(run))
	}
	return longest
}
