package yamlfile

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"
	"golang.org/x/text/encoding/unicode"
)

// Rewrite applies the difference between the documents before and after to source, which is a file as a person wrote
// it. before must have the same values as source, in any format, but may leave out top-level keys. Comments, the
// encoding and every line that the difference does not touch stay as they are. Callers should parse the result, to
// confirm that it holds what they meant.
func Rewrite(source, before, after string) (string, error) {
	for mark, order := range map[string]unicode.Endianness{
		"\xff\xfe": unicode.LittleEndian, "\xfe\xff": unicode.BigEndian,
	} {
		if !strings.HasPrefix(source, mark) {
			continue
		}
		utf16 := unicode.UTF16(order, unicode.ExpectBOM)
		decoded, err := utf16.NewDecoder().String(source)
		if err == nil {
			decoded, err = Rewrite(decoded, before, after)
		}
		if err != nil {
			return "", err
		}
		return utf16.NewEncoder().String(decoded)
	}
	body := strings.TrimPrefix(source, "\uFEFF")
	rewritten, err := rewrite(body, before, after)
	if err != nil {
		return "", err
	}
	return strings.TrimSuffix(source, body) + rewritten, nil
}

// rewriter walks the file, before and after side by side.
type rewriter struct {
	*document
	layout
	digests
	err error
}

// change holds one value's node in the file, in before and in after. Any of them may be nil.
type change struct{ written, was, now *yaml.Node }

// entry is a key with its value, or an item of a list.
type entry struct {
	change
	// from is its position in the file's collection, or -1 if it is new.
	from int
	// key is nil in a list.
	key *yaml.Node
}

func rewrite(source, before, after string) (string, error) {
	file, errFile := newDocument(source)
	was, errWas := newDocument(before)
	now, errNow := newDocument(after)
	if err := errors.Join(errFile, errWas, errNow); err != nil {
		return "", err
	}
	r := &rewriter{document: file, layout: file.detectLayout(), digests: digests{}}
	if r.same(was.root, now.root) {
		return source, nil
	}
	if slices.ContainsFunc([]*document{file, was, now}, func(d *document) bool {
		return d.root.Kind != yaml.MappingNode
	}) {
		return "", errors.New(`the file must be "key: value" pairs`)
	}
	lacksFinalNewline := source != "" && !strings.HasSuffix(source, "\n")
	if lacksFinalNewline {
		var err error
		r.document, err = newDocument(file.withFinalNewline(r.newline))
		if err != nil {
			return "", err
		}
	}
	result := r.editRoot(change{r.root, was.root, now.root})
	if r.err != nil {
		return "", r.err
	}
	edited, err := r.checkResult(result)
	if err != nil {
		return "", err
	}
	if lacksFinalNewline {
		trimmed := strings.TrimSuffix(result, r.newline)
		if d, err := newDocument(trimmed); err == nil && r.same(d.root, edited.root) {
			return trimmed, nil
		}
	}
	return result, nil
}

func (r *rewriter) editRoot(c change) string {
	switch {
	case r.root.Line == 0:
		return r.text + r.formatBlock(c.now, 0)
	case len(r.root.Content) == 0:
		return r.text[:r.start(r.root)] + r.formatInline(c.now, "") + r.text[r.end(r.root):]
	case r.root.Style&yaml.FlowStyle != 0:
		return r.text[:r.start(r.root)] + r.editBrackets(c) + r.text[r.end(r.root):]
	}
	return r.editBlock(c, 0, len(r.text))
}

func (r *rewriter) fail(node *yaml.Node, format string, args ...any) {
	if r.err == nil {
		r.err = Problems{{node.Line, fmt.Sprintf(format, args...)}}
	}
}

// checkResult parses the edited text, and refuses it if the value of an alias has changed.
func (r *rewriter) checkResult(result string) (*document, error) {
	anchors := map[string][]*yaml.Node{}
	walkNodes(r.root, func(node *yaml.Node) {
		if node.Anchor != "" {
			anchors[node.Anchor] = append(anchors[node.Anchor], node)
		}
	})
	failForAnchor := func(name string) {
		r.fail(
			anchors[name][0],
			"this edit would change or displace &%s, which *%[1]s repeats elsewhere; write the value out in place of *%[1]s, or make the edit by hand",
			name,
		)
	}
	edited, err := newDocument(result)
	if err != nil {
		for name := range anchors {
			if strings.Contains(err.Error(), "unknown anchor '"+name+"'") {
				failForAnchor(name)
				return nil, r.err
			}
		}
		return nil, fmt.Errorf("the file's layout does not allow this edit; make it by hand (%w)", err)
	}
	walkNodes(edited.root, func(node *yaml.Node) {
		if node.Kind == yaml.AliasNode &&
			!slices.ContainsFunc(anchors[node.Value], func(was *yaml.Node) bool { return r.same(was, node) }) {
			failForAnchor(node.Value)
		}
	})
	return edited, r.err
}

func walkNodes(node *yaml.Node, visit func(*yaml.Node)) {
	visit(node)
	for _, inner := range node.Content {
		walkNodes(inner, visit)
	}
}

// canEditInPlace reports whether the change can be made entry by entry, without rewriting the whole value.
func (r *rewriter) canEditInPlace(c change) bool {
	if c.was == nil || c.written.Kind != c.now.Kind || c.was.Kind != c.now.Kind ||
		len(c.written.Content) == 0 || len(c.now.Content) == 0 {
		return false
	}
	if c.now.Kind == yaml.SequenceNode {
		return len(c.written.Content) == len(c.was.Content)
	}
	// The order of keys matters in a request's body.
	return !r.isBarePair(c.written) && slices.Equal(sharedKeys(c.was, c.now), sharedKeys(c.now, c.was))
}

// entries returns the entries that a collection has after the change, in order.
func (r *rewriter) entries(c change) []entry {
	var entries []entry
	if c.now.Kind == yaml.SequenceNode {
		for i, from := range r.matchItems(c.was.Content, c.now.Content) {
			e := entry{change: change{now: c.now.Content[i]}, from: from}
			if from >= 0 {
				e.written = c.written.Content[from]
				e.was = c.was.Content[from]
			}
			entries = append(entries, e)
		}
		return entries
	}
	was := valuesByKey(c.was)
	now := valuesByKey(c.now)
	for name := range was {
		if now[name] == nil && inherits(c.written, name) {
			r.fail(
				c.written,
				`this edit removes %s, which "<<" brings in from elsewhere; write the keys out in place of "<<", or make the edit by hand`,
				quote(name),
			)
		}
	}
	for i := 0; i < len(c.written.Content); i += 2 {
		if key := c.written.Content[i]; was[key.Value] == nil || now[key.Value] != nil {
			entries = append(entries, entry{change{c.written.Content[i+1], was[key.Value], now[key.Value]}, i / 2, key})
		}
	}
	written := valuesByKey(c.written)
	for i := 0; i < len(c.now.Content); i += 2 {
		if key := c.now.Content[i]; written[key.Value] == nil && !r.same(was[key.Value], now[key.Value]) {
			entries = slices.Insert(entries, insertIndex(entries, c.now, i), entry{change{now: now[key.Value]}, -1, key})
		}
	}
	return entries
}

// insertIndex returns where a new key goes: after the key that precedes it in mapping, or else before the one that
// follows it, or else last.
func insertIndex(entries []entry, mapping *yaml.Node, index int) int {
	find := func(i int) int {
		return slices.IndexFunc(entries, func(e entry) bool { return e.key.Value == mapping.Content[i].Value })
	}
	for i := index - 2; i >= 0; i -= 2 {
		if at := find(i); at >= 0 {
			return at + 1
		}
	}
	for i := index + 2; i < len(mapping.Content); i += 2 {
		if at := find(i); at >= 0 {
			return at
		}
	}
	return len(entries)
}

// inherits reports whether a merge key gives mapping the key name.
func inherits(mapping *yaml.Node, name string) bool {
	merged := resolveAlias(valuesByKey(mapping)["<<"])
	if merged == nil {
		return false
	}
	sources := []*yaml.Node{merged}
	if merged.Kind == yaml.SequenceNode {
		sources = merged.Content
	}
	return slices.ContainsFunc(sources, func(source *yaml.Node) bool {
		return valuesByKey(resolveAlias(source))[name] != nil || inherits(resolveAlias(source), name)
	})
}
