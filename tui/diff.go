package tui

import (
	"strings"

	"github.com/proctor-qa/proctor/flow"
)

func writeDiff(s *textBuilder, diff []flow.DiffLine) {
	for _, row := range diff {
		switch {
		case row.Op == flow.Gap:
			s.add(dim.of("  ··· " + row.Text))
		case row.Op == flow.Added && row.Command:
			s.item(join(good.of("+"), highlighted.of("$")), caution, row.Text)
		case row.Op == flow.Added:
			s.add(diffRows(good, "+ ", row.Text, s.width)...)
		case row.Op == flow.Removed:
			s.add(diffRows(bad, "- ", row.Text, s.width)...)
		default:
			s.add(diffRows(dim, "  ", row.Text, s.width)...)
		}
	}
}

// diffRows wraps one line of a diff. Unlike wrapAfter, it keeps a blank line.
func diffRows(t style, mark, content string, width int) []line {
	if rows := t.wrapAfter(t.of(mark), content, width); len(rows) > 0 {
		return rows
	}
	return []line{t.of(mark)}
}

// writePatch colours git's unified diff, with one plain line for each file's header.
func writePatch(s *textBuilder, patch string) {
	inHeader := false
	for row := range strings.SplitSeq(patch, "\n") {
		switch names, isFile := strings.CutPrefix(row, "diff --git a/"); {
		case isFile:
			if half := len(names) / 2; half > 0 && strings.HasSuffix(names, " b/"+names[:half-1]) {
				names = names[:half-1]
			}
			inHeader = true
			s.blankLine()
			s.text(strong, names)
		case strings.HasPrefix(row, "@@"):
			inHeader = false
			s.text(dim, row)
		case inHeader &&
			(strings.HasPrefix(row, "index ") || strings.HasPrefix(row, "--- ") || strings.HasPrefix(row, "+++ ")):
		case strings.HasPrefix(row, "+"):
			s.add(diffRows(good, "+ ", row[1:], s.width)...)
		case strings.HasPrefix(row, "-"):
			s.add(diffRows(bad, "- ", row[1:], s.width)...)
		default:
			s.add(diffRows(dim, "  ", strings.TrimPrefix(row, " "), s.width)...)
		}
	}
}
