package yamlfile

import (
	"strings"

	"go.yaml.in/yaml/v3"
)

// bracketEntry is the position of an entry of a collection in [ ] or { }, with the text that belongs to it on each
// side.
type bracketEntry struct {
	start, end int
	// lead is the line break, comments and indentation before it; trail is the rest of its line, without the comma.
	lead, trail string
}

// splitGap splits the text between two entries into the first one's trail and the second one's lead.
func (r *rewriter) splitGap(from, to int) (trail, lead string, comma bool) {
	gap := r.text[from:to]
	if at := r.skip(from, ""); at < to && r.text[at] == ',' {
		gap = r.text[from:at] + r.text[at+1:to]
		comma = true
	}
	at := max(0, strings.IndexAny(gap, "\r\n"))
	return gap[:at], gap[at:], comma
}

// editBrackets applies a change to a collection in brackets, which YAML calls flow style, and returns its new text.
func (r *rewriter) editBrackets(c change) string {
	node := c.written
	opened, _ := r.contentStart(node)
	opened++
	closed := r.end(node) - 1
	// The opening bracket counts as the first entry, since it can have a comment after it too.
	all := []bracketEntry{{end: opened}}
	for i, inner := range node.Content {
		item := bracketEntry{start: r.start(inner), end: r.end(inner)}
		if node.Kind == yaml.MappingNode && i%2 == 0 {
			continue
		} else if node.Kind == yaml.MappingNode {
			item.start = r.start(node.Content[i-1])
		}
		previous := &all[len(all)-1]
		previous.trail, item.lead, _ = r.splitGap(previous.end, item.start)
		all = append(all, item)
	}
	last := &all[len(all)-1]
	trail, closing, lastComma := r.splitGap(last.end, closed)
	last.trail = trail

	// usual is the lead for an entry that has none of its own.
	usual := " "
	indent := indentOf(r.line(last.start))
	ownLines := strings.Contains(last.lead, "\n")
	if ownLines {
		usual = r.newline + indent
	}
	var out strings.Builder
	out.WriteString(r.text[r.start(node):opened] + all[0].trail)
	trail = all[0].trail
	lead := func(space string) {
		if isComment(trail) && !strings.Contains(space, "\n") {
			space = r.newline + indent + " "
		}
		out.WriteString(space)
	}
	entries := r.entries(c)
	for i, e := range entries {
		item := bracketEntry{lead: usual}
		if e.from >= 0 {
			item = all[e.from+1]
		}
		switch {
		case strings.Contains(item.lead, "#") || i == e.from:
		case i == 0 && !strings.Contains(all[1].lead, "#"):
			item.lead = all[1].lead
		case e.from == 0:
			item.lead = usual
		}
		lead(item.lead)
		spread := ""
		if ownLines {
			spread = usual
		}
		out.WriteString(r.editBracketEntry(e, item, spread))
		if i < len(entries)-1 || lastComma {
			out.WriteString(",")
		}
		trail = item.trail
		out.WriteString(trail)
	}
	lead(closing)
	return out.String() + r.text[closed:closed+1]
}

func (r *rewriter) editBracketEntry(e entry, item bracketEntry, spread string) string {
	switch {
	case e.from >= 0 && r.same(e.was, e.now):
		return r.text[item.start:item.end]
	case e.from >= 0 && r.canEditInPlace(e.change):
		return r.text[item.start:r.start(e.written)] + r.editBrackets(e.change)
	case e.from >= 0 && r.start(e.written) < item.end:
		return r.text[item.start:r.start(e.written)] + r.formatInline(withQuotesOf(e.written, e.now), spread)
	case e.key != nil:
		return r.formatInline(e.key, "") + ": " + r.formatInline(e.now, spread)
	}
	return r.formatInline(e.now, spread)
}
