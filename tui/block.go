package tui

import (
	"fmt"
	"regexp"
	"slices"
	"sort"
	"strings"

	"github.com/proctor-qa/proctor/internal/check"
	"github.com/proctor-qa/proctor/internal/text"
	"github.com/proctor-qa/proctor/store"
)

const (
	// foldedRows is how much of its output a folded call shows.
	foldedRows = 2
	// runningRows is how much of its output a call shows until its result arrives.
	runningRows = 8
)

// block is one item in the run screen's detail pane: an event, or a part of a verdict.
type block struct {
	head []line
	// label names an open call in one row.
	label line
	// body's rows are drawn only when they are visible.
	body   wrappedText
	style  style
	indent line
	foot   []line

	// call is the call's number, if the block shows a call.
	call int
	// evidence is what the block cites, if it is a part of a verdict.
	evidence *store.Evidence
}

func (b *block) rowCount() int { return max(len(b.head)+b.body.count()+len(b.foot), 1) }

// row draws a row, with the body's bytes from marked[0] up to marked[1] highlighted.
func (b *block) row(row int, marked [2]int) line {
	if row < len(b.head) {
		return b.head[row]
	}
	row -= len(b.head)
	if row < b.body.count() {
		content := b.body.row(row)
		start, _ := b.body.bounds(row)
		drawn := b.style.of(content)
		if from, to := max(marked[0]-start, 0), min(marked[1]-start, len(content)); from < to {
			drawn = drawn.mark(textWidth(content[:from]), textWidth(content[:to]))
		}
		return join(b.indent, drawn)
	}
	row -= b.body.count()
	if row < len(b.foot) {
		return b.foot[row]
	}
	return nil
}

// rowAt is the row that holds a byte of the body.
func (b *block) rowAt(offset int) int {
	return len(b.head) + sort.Search(b.body.count(), func(i int) bool { return int(b.body.starts[i]) > offset }) - 1
}

// matchAt reports whether a match starts on the row, and which bytes of the body it is.
func (b *block) matchAt(row int, pattern *regexp.Regexp) (marked [2]int, matches bool) {
	inBody := row - len(b.head)
	if inBody < 0 || inBody >= b.body.count() {
		return marked, pattern.MatchString(b.row(row, marked).String())
	}
	// The match may go on in the next row.
	start, end := b.body.bounds(inBody)
	match := pattern.FindStringIndex(b.body.text[start:min(end+len(pattern.String()), len(b.body.text))])
	if match == nil || start+match[0] >= end {
		return marked, false
	}
	return [2]int{start + match[0], start + match[1]}, true
}

func eventBlock(event store.Event, width int) *block {
	switch event.Kind {
	case store.EventText:
		return &block{body: wrapText(event.Text, width)}
	case store.EventNotice:
		return &block{head: dim.wrapAfter(dim.of("• "), event.Text, width)}
	default:
		return &block{body: wrapText(event.Text, width-2), style: dim, indent: spaces(2)}
	}
}

// callBlock shows a call with its result, which is nil until it comes.
func callBlock(call store.Event, result *store.Event, state callState, width int) *block {
	b := &block{call: call.Call, style: dim, indent: dim.of("  │ ")}
	command := call.Text
	if call.Tool != store.ShellTool && call.Tool != check.HTTPTool {
		command = call.Tool + " " + command
	}
	output := strings.Trim(state.partialOutput, "\n")
	var failure line
	if result != nil {
		output = strings.Trim(result.Text, "\n")
		if result.Exit != nil && *result.Exit != 0 {
			failure = bad.of(fmt.Sprintf("exit %d", *result.Exit))
		}
	}
	tags := joinWith(" ", showIf(call.Pinned, dim.of("check")), failure)
	// Cutting first keeps a folded call cheap, however much it holds.
	label := func(arrow string) line {
		return justify(join(dim.of(fmt.Sprintf("%s #%d ", arrow, call.Call)),
			code.of(text.Line(text.Head(command, 4*width)))), tags, width)
	}
	if state.open {
		b.label = label("▾")
		b.head = code.wrapAfter(dim.of(fmt.Sprintf("▾ #%d ", call.Call)), command, width)
		b.body = wrapText(output, width-b.indent.width())
		b.style = plain
		b.foot = []line{join(dim.of("  ╰ "), callEnding(result))}
		return b
	}
	b.head = []line{label("▸")}
	// The row is cloned, so that it does not keep the whole output in memory.
	outputRow := func(row string) line {
		return join(b.indent, dim.of(strings.Clone(text.Head(strings.TrimRight(row, "\n"), 4*width)))).clip(width)
	}
	if result == nil {
		rows := slices.Collect(strings.Lines(output))
		for _, row := range rows[max(0, len(rows)-runningRows):] {
			b.head = append(b.head, outputRow(row))
		}
		return b
	}
	for row := range strings.Lines(check.WithoutHeaders(call.Tool, output)) {
		if len(b.head) > foldedRows {
			break
		}
		b.head = append(b.head, outputRow(row))
	}
	if last := len(b.head) - 1; last > 0 && strings.Count(output, "\n") >= last {
		b.head[last] = justify(b.head[last], dim.of("+"+text.Count(strings.Count(output, "\n")+1-last, "line")), width)
	}
	return b
}

func callEnding(result *store.Event) line {
	switch {
	case result == nil:
		return dim.of("no result")
	case result.Cut:
		return caution.of("the output passed the limit, and its end was dropped")
	case result.Exit == nil:
		return dim.of("end")
	case *result.Exit != 0:
		return bad.of(fmt.Sprintf("exit status %d", *result.Exit))
	}
	return dim.of("exit status 0")
}
