package rules

import (
	"cmp"
	"slices"
	"strings"

	"github.com/aymanbagabas/go-udiff/lcs"
	"github.com/tdewolff/parse/v2/js"
)

// position finds the changed file and the line that a person should look at.
func position(d *difference) (file string, line int) {
	if d.is(testMoved) {
		return d.tests.now.file, 0
	}
	candidates := []*source{d.condition.at, originOf(d.next)}
	if d.step() != nil {
		candidates = append(append(candidates, d.site()), d.step().sites...)
	}
	candidates = append(candidates, originOf(d.old))
	if d.tests != nil {
		candidates = append(candidates, cmp.Or(d.tests.now, d.tests.was).at)
	}
	// All the uses of a variable are one piece of code, which has no line.
	candidates = filter(candidates, func(n *source) bool { return n != nil && !isA[*js.Var](n) })
	if len(candidates) == 0 {
		return d.change.Path, changedLine(d.change.Change, d.key)
	}
	n := cmp.Or(find(candidates, func(n *source) bool { return d.after.isChanged(n.file.path) }), candidates[0])
	return n.file.path, d.lineOf(n)
}

func (r *review) findLine(n *source) int {
	file := n.file.path
	if r.after.isChanged(file) && n.file != r.after.parsed[file] {
		return lineAfter(lines(r.before.source(file)), lines(r.after.source(file)), n.line())
	}
	return n.line()
}

// changedLine is the first changed line that has the key, or 0.
func changedLine(c Change, key string) int {
	was := lines(string(c.Before))
	now := lines(string(c.After))
	for _, gap := range lcs.DiffLines(was, now) {
		hasKey := func(line string) bool { return strings.Contains(line, key) && !strings.Contains(line, "\x00") }
		i := slices.IndexFunc(now[gap.ReplStart:gap.ReplEnd], hasKey)
		if i >= 0 || slices.ContainsFunc(was[gap.Start:gap.End], hasKey) {
			return min(gap.ReplStart+max(i, 0)+1, len(now))
		}
	}
	return 0
}

// lineAfter finds where a line of the earlier version would now be.
func lineAfter(was, now []string, line int) int {
	moved := line
	for _, gap := range lcs.DiffLines(was, now) {
		if gap.Start < line {
			moved = gap.ReplEnd + max(line-gap.End, 0)
		}
		if gap.Start < line && line <= gap.End {
			moved = gap.ReplStart + 1
		}
	}
	return min(moved, len(now))
}

func lines(content string) []string {
	return mapped(slices.Collect(strings.Lines(strings.TrimPrefix(content, byteOrderMark))), strings.TrimSpace)
}
