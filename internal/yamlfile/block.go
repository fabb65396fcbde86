package yamlfile

import (
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"
)

// blockLines holds the offsets of one entry of an indented collection, in the order in which they occur.
type blockLines struct {
	// gap is the start of the empty lines and detached comments above the entry.
	gap int
	// comments is the start of the comments directly above the entry.
	comments int
	// start and end enclose the entry and everything that is indented under it.
	start, end int
}

// entryLines returns the offsets of each entry of a collection. Text before the offset earliest belongs to none of
// them.
func (r *rewriter) entryLines(node *yaml.Node, earliest int) []blockLines {
	var all []blockLines
	at, _ := r.contentStart(node)
	for i, inner := range node.Content {
		var lines blockLines
		switch {
		case node.Kind == yaml.SequenceNode:
			lines.start = r.skip(at, "")
		case i%2 == 1:
			lines.start = r.start(node.Content[i-1])
		default:
			continue
		}
		at = r.end(inner)
		lines.end = r.nextLine(at)
		for next := lines.end; next < len(r.text); next = r.nextLine(next) {
			line := r.line(next)
			if isComment(line) && len(indentOf(line)) > r.column(lines.start) {
				lines.end = r.nextLine(next)
			} else if strings.TrimSpace(line) != "" {
				break
			}
		}
		lines.comments = r.lineStart(lines.start)
		if strings.TrimSpace(r.text[lines.comments:lines.start]) != "" {
			lines.comments = lines.start
		}
		for lines.comments > earliest && lines.comments == r.lineStart(lines.comments) &&
			isComment(r.line(lines.comments-1)) {
			lines.comments = r.lineStart(lines.comments - 1)
		}
		lines.gap = lines.comments
		if len(all) > 0 {
			lines.gap = earliest
		}
		all = append(all, lines)
		earliest = lines.end
	}
	return all
}

func isComment(line string) bool { return strings.HasPrefix(strings.TrimSpace(line), "#") }

// editBlock applies a change to the indented collection between two offsets, and returns the new text of that range.
func (r *rewriter) editBlock(c change, from, to int) string {
	earliest := from
	if c.written == r.root {
		// The comments at the top belong to the file, not to the first key.
		earliest = r.start(r.root.Content[0])
	}
	all := r.entryLines(c.written, earliest)
	entries := r.entries(c)
	for i := 0; c.written.Kind == yaml.MappingNode && i < len(all); i++ {
		if key := c.written.Content[2*i]; !strings.HasPrefix(strings.TrimLeft(r.text[r.end(key):], " \t"), ":") {
			r.fail(key, `proctor cannot edit around a key that is written with "?"; write "key: value"`)
			return ""
		}
	}
	first := all[0]
	column := r.column(first.start)
	indent := strings.Repeat(" ", column)
	orphans, kept := r.orphanedComments(all, entries)
	var out strings.Builder
	for i, e := range entries {
		gap := ""
		if e.from > 0 {
			gap = orphans[e.from] + r.text[all[e.from].gap:all[e.from].comments]
		} else if i > 0 && r.wantsGap(all, e) {
			gap = r.newline
		}
		if i == 0 && e.from != 0 {
			gap = strings.TrimLeft(gap, "\r\n")
		}
		out.WriteString(gap)
		if e.from < 0 {
			out.WriteString(r.formatBlockEntry(e.key, e.now, column))
			continue
		}
		lines := all[e.from]
		out.WriteString(r.text[lines.comments:max(lines.comments, r.lineStart(lines.start))] +
			indent + r.editBlockEntry(e, lines))
	}
	edited := out.String() + kept
	if first.comments != r.lineStart(first.comments) {
		// The first entry shares its line with a dash.
		edited = strings.TrimLeft(edited, " ")
	}
	return r.text[from:first.comments] + edited + r.text[all[len(all)-1].end:to]
}

// orphanedComments returns the detached comments above removed entries, which are kept. They are keyed by the index
// of the next entry that stays. last holds those that no such entry follows.
func (r *rewriter) orphanedComments(all []blockLines, entries []entry) (orphans map[int]string, last string) {
	stays := make([]bool, len(all))
	for _, e := range entries {
		if e.from >= 0 {
			stays[e.from] = true
		}
	}
	orphans = map[int]string{}
	for i, lines := range all {
		if gap := r.text[lines.gap:lines.comments]; stays[i] {
			orphans[i] = last
			last = ""
		} else if strings.TrimSpace(gap) != "" {
			last += strings.TrimRight(gap, whiteSpace) + r.newline
		}
	}
	return orphans, last
}

// wantsGap reports whether an entry that is new, or no longer first, gets an empty line above it.
func (r *rewriter) wantsGap(all []blockLines, e entry) bool {
	spaced := slices.ContainsFunc(all, func(lines blockLines) bool { return lines.gap < lines.comments })
	if e.key != nil {
		return spaced && e.from < 0 && isBlockCollection(e.now) && r.column(all[0].start) == 0
	}
	return spaced
}

// editBlockEntry returns the new text of an entry, from its key or dash to the end of its last line.
func (r *rewriter) editBlockEntry(e entry, lines blockLines) string {
	if r.same(e.was, e.now) {
		return r.text[lines.start:lines.end]
	}
	start := r.start(e.written)
	end := r.end(e.written)
	switch editable := r.canEditInPlace(e.change); {
	case editable && isBlockCollection(e.written):
		return r.editBlock(e.change, lines.start, lines.end)
	case editable:
		return r.text[lines.start:start] + r.editBrackets(e.change) + r.text[end:lines.end]
	}
	opened := lines.start + len("-")
	if e.key != nil {
		opened = r.skip(r.end(e.key), "") + len(":")
	}
	// The comment on the value's line, or on its key's line, is kept.
	comment := r.text[end:r.lineEnd(end)]
	if at, _ := r.contentStart(e.written); isBlockScalar(e.written) {
		comment = r.text[r.headerEnd(at):r.lineEnd(at)]
	}
	if rest := r.text[opened:r.lineEnd(opened)]; isComment(rest) {
		comment = rest
	}
	below := r.text[r.nextLine(end):lines.end]
	now := withQuotesOf(e.written, e.now)
	if below != "" {
		// A block scalar would absorb the comments that are indented under it.
		now = withoutBlockScalars(now)
	}
	value := r.formatBlockValue(now, r.column(lines.start), e.key == nil)
	firstLine, rest, _ := strings.Cut(value, r.newline)
	return r.text[lines.start:opened] + firstLine + comment + r.text[r.lineEnd(end):r.nextLine(end)] + rest + below
}
