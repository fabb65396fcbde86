package yamlfile

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"
	"golang.org/x/text/encoding/unicode"
)

// Rewrite applies the difference between two documents to source, the bytes of a file as a person
// wrote it. before says what source says, in any spelling, and may leave out top-level keys.
// Comments, the encoding and every line that the difference does not touch stay as they are.
// Callers parse the result to see that it says what they meant.
func Rewrite(source, before, after string) (string, error) {
	for mark, order := range map[string]unicode.Endianness{"\xff\xfe": unicode.LittleEndian, "\xfe\xff": unicode.BigEndian} {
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

// change is a value as the file spells it, as it was, and as it is to be. Any of them may be nil.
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
	r := &rewriter{document: file, layout: file.layout(), digests: digests{}}
	if r.same(was.root, now.root) {
		return source, nil
	}
	if slices.ContainsFunc([]*document{file, was, now}, func(d *document) bool { return d.root.Kind != yaml.MappingNode }) {
		return "", errors.New(`the file must be "key: value" pairs`)
	}
	open := source != "" && !strings.HasSuffix(source, "\n")
	if open {
		var err error
		if r.document, err = newDocument(file.withLastLineClosed(r.newline)); err != nil {
			return "", err
		}
	}
	result := r.file(change{r.root, was.root, now.root})
	if r.err != nil {
		return "", r.err
	}
	edited, err := r.checkResult(result)
	if err != nil {
		return "", err
	}
	if trimmed := strings.TrimSuffix(result, r.newline); open {
		if d, err := newDocument(trimmed); err == nil && r.same(d.root, edited.root) {
			return trimmed, nil
		}
	}
	return result, nil
}

func (r *rewriter) file(c change) string {
	switch {
	case r.root.Line == 0:
		return r.text + r.blockOf(c.now, 0)
	case len(r.root.Content) == 0:
		return r.text[:r.start(r.root)] + r.flowOf(c.now, "") + r.text[r.end(r.root):]
	case r.root.Style&yaml.FlowStyle != 0:
		return r.text[:r.start(r.root)] + r.editFlow(c) + r.text[r.end(r.root):]
	}
	return r.editBlock(c, 0, len(r.text))
}

func (r *rewriter) refuse(node *yaml.Node, format string, args ...any) {
	if r.err == nil {
		r.err = Problems{{node.Line, fmt.Sprintf(format, args...)}}
	}
}

// checkResult refuses a result in which an alias no longer stands for what it did.
func (r *rewriter) checkResult(result string) (*document, error) {
	anchors := map[string][]*yaml.Node{}
	visit(r.root, func(node *yaml.Node) {
		if node.Anchor != "" {
			anchors[node.Anchor] = append(anchors[node.Anchor], node)
		}
	})
	refuseFor := func(name string) {
		r.refuse(anchors[name][0], "this edit would change or displace &%s, which *%[1]s repeats elsewhere; write the value out in place of *%[1]s, or make the edit by hand", name)
	}
	edited, err := newDocument(result)
	if err != nil {
		for name := range anchors {
			if strings.Contains(err.Error(), "unknown anchor '"+name+"'") {
				refuseFor(name)
				return nil, r.err
			}
		}
		return nil, fmt.Errorf("the file's layout does not allow this edit; make it by hand (%w)", err)
	}
	visit(edited.root, func(node *yaml.Node) {
		if node.Kind == yaml.AliasNode && !slices.ContainsFunc(anchors[node.Value], func(was *yaml.Node) bool { return r.same(was, node) }) {
			refuseFor(node.Value)
		}
	})
	return edited, r.err
}

func visit(node *yaml.Node, see func(*yaml.Node)) {
	see(node)
	for _, inner := range node.Content {
		visit(inner, see)
	}
}

// editable reports whether the change can be made entry by entry, and not by writing the value anew.
func (r *rewriter) editable(c change) bool {
	if c.was == nil || c.written.Kind != c.now.Kind || c.was.Kind != c.now.Kind || len(c.written.Content) == 0 || len(c.now.Content) == 0 {
		return false
	}
	if c.now.Kind == yaml.SequenceNode {
		return len(c.written.Content) == len(c.was.Content)
	}
	// The order of keys matters in a request's body.
	return !r.isBarePair(c.written) && slices.Equal(sharedKeys(c.was, c.now), sharedKeys(c.now, c.was))
}

// entries returns what a collection is to hold, in order.
func (r *rewriter) entries(c change) []entry {
	var entries []entry
	if c.now.Kind == yaml.SequenceNode {
		for i, from := range r.matchItems(c.was.Content, c.now.Content) {
			e := entry{change: change{now: c.now.Content[i]}, from: from}
			if from >= 0 {
				e.written, e.was = c.written.Content[from], c.was.Content[from]
			}
			entries = append(entries, e)
		}
		return entries
	}
	was, now := pairs(c.was), pairs(c.now)
	for name := range was {
		if now[name] == nil && inherits(c.written, name) {
			r.refuse(c.written, `this edit removes %s, which "<<" brings in from elsewhere; write the keys out in place of "<<", or make the edit by hand`, quote(name))
		}
	}
	for i := 0; i < len(c.written.Content); i += 2 {
		if key := c.written.Content[i]; was[key.Value] == nil || now[key.Value] != nil {
			entries = append(entries, entry{change{c.written.Content[i+1], was[key.Value], now[key.Value]}, i / 2, key})
		}
	}
	written := pairs(c.written)
	for i := 0; i < len(c.now.Content); i += 2 {
		if key := c.now.Content[i]; written[key.Value] == nil && !r.same(was[key.Value], now[key.Value]) {
			entries = slices.Insert(entries, placeFor(entries, c.now, i), entry{change{now: now[key.Value]}, -1, key})
		}
	}
	return entries
}

// placeFor puts a new key after the one that precedes it in mapping, or else before the one that follows, or else last.
func placeFor(entries []entry, mapping *yaml.Node, index int) int {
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
	merged := resolved(pairs(mapping)["<<"])
	if merged == nil {
		return false
	}
	sources := []*yaml.Node{merged}
	if merged.Kind == yaml.SequenceNode {
		sources = merged.Content
	}
	return slices.ContainsFunc(sources, func(source *yaml.Node) bool {
		return pairs(resolved(source))[name] != nil || inherits(resolved(source), name)
	})
}
