package yamlfile

import (
	"strings"
	"unicode/utf8"

	"go.yaml.in/yaml/v3"
)

const (
	lineBreaks = "\r\n\u0085\u2028\u2029"
	whiteSpace = " \t" + lineBreaks
)

// document is a parsed file that can find the byte range of each node. The YAML library gives only the line and
// column where a node starts.
type document struct {
	text string
	// If the text holds no value, root is an empty mapping whose Line is 0.
	root *yaml.Node
	// characters holds the byte offset of each character. lines holds the index of each line's first character.
	characters, lines []int
}

func newDocument(source string) (*document, error) {
	root, err := parse(source)
	if err != nil {
		return nil, err
	}
	if root == nil {
		root = &yaml.Node{Kind: yaml.MappingNode}
	}
	d := &document{text: source, root: root, lines: []int{0}}
	for at, r := range source {
		d.characters = append(d.characters, at)
		if strings.ContainsRune(lineBreaks, r) && !strings.HasPrefix(source[at:], "\r\n") {
			d.lines = append(d.lines, len(d.characters))
		}
	}
	d.characters = append(d.characters, len(source))
	return d, checkAliases(root, len(source))
}

// start returns the offset at which the node's anchor, tag or content begins.
func (d *document) start(node *yaml.Node) int {
	line := min(node.Line, len(d.lines))
	character := d.lines[line-1] + node.Column - 1
	return d.characters[min(character, len(d.characters)-1)]
}

// contentStart returns the offset at which the node begins after its anchor and tag, and the one at which those end.
func (d *document) contentStart(node *yaml.Node) (content, properties int) {
	content = d.start(node)
	properties = content
	for range 2 {
		rest := d.text[content:]
		isAnchor := node.Anchor != "" && strings.HasPrefix(rest, "&"+node.Anchor)
		if !isAnchor && (node.Style&yaml.TaggedStyle == 0 || !strings.HasPrefix(rest, "!")) {
			break
		}
		properties = content + strings.IndexAny(rest+" ", whiteSpace+",]}")
		content = d.skip(properties, "")
	}
	return content, properties
}

// skip returns the first offset from at that is not in white space, a comment or one of the characters in also.
func (d *document) skip(at int, also string) int {
	for {
		at = len(d.text) - len(strings.TrimLeft(d.text[at:], whiteSpace+also))
		if !strings.HasPrefix(d.text[at:], "#") {
			return at
		}
		at = d.lineEnd(at)
	}
}

// end returns the offset just past the node's last character.
func (d *document) end(node *yaml.Node) int {
	at, properties := d.contentStart(node)
	switch {
	case node.Kind == yaml.AliasNode:
		return at + len("*") + len(node.Value)
	case node.Kind == yaml.ScalarNode && node.Value == "" && node.Style&^yaml.TaggedStyle == 0:
		return properties
	case node.Kind == yaml.ScalarNode:
		return d.scalarEnd(node, at)
	case len(node.Content) == 0:
		return d.skip(at+1, "") + 1
	}
	last := d.end(node.Content[len(node.Content)-1])
	if node.Style&yaml.FlowStyle == 0 || d.isBarePair(node) {
		return last
	}
	return min(d.skip(last, ",:")+1, len(d.text))
}

// isBarePair reports whether node is the mapping in [key: value], which has no braces.
func (d *document) isBarePair(node *yaml.Node) bool {
	at, _ := d.contentStart(node)
	return node.Kind == yaml.MappingNode && node.Style&yaml.FlowStyle != 0 && !strings.HasPrefix(d.text[at:], "{")
}

func isBlockScalar(node *yaml.Node) bool { return node.Style&(yaml.LiteralStyle|yaml.FoldedStyle) != 0 }

func isBlockCollection(node *yaml.Node) bool {
	return len(node.Content) > 0 && node.Style&yaml.FlowStyle == 0
}

func (d *document) scalarEnd(node *yaml.Node, at int) int {
	if node.Style&(yaml.SingleQuotedStyle|yaml.DoubleQuotedStyle) != 0 {
		mark := d.text[at]
		for at++; at < len(d.text); at++ {
			if mark == '"' && d.text[at] == '\\' || mark == '\'' && strings.HasPrefix(d.text[at:], "''") {
				at++
			} else if d.text[at] == mark {
				break
			}
		}
		return min(at+1, len(d.text))
	}
	keepsEmptyLines := false
	if isBlockScalar(node) {
		keepsEmptyLines = strings.Contains(d.text[at:d.headerEnd(at)], "+")
		at = d.lineEnd(at)
	}
	// An unquoted scalar has no escapes, so its source differs from its value only in white space.
	for _, r := range node.Value {
		if !strings.ContainsRune(whiteSpace, r) {
			at += max(0, strings.IndexRune(d.text[at:], r)) + utf8.RuneLen(r)
		}
	}
	if isBlockScalar(node) {
		at = d.lineEnd(at)
	}
	for keepsEmptyLines && d.nextLine(at) < len(d.text) && strings.TrimSpace(d.line(d.nextLine(at))) == "" {
		at = d.lineEnd(d.nextLine(at))
	}
	return at
}

// headerEnd returns the end of the block scalar header, such as "|-" or ">", that starts at an offset.
func (d *document) headerEnd(at int) int {
	return len(d.text) - len(strings.TrimLeft(d.text[at:], "|>+-123456789"))
}

func (d *document) lineStart(at int) int { return strings.LastIndexByte(d.text[:at], '\n') + 1 }

func (d *document) lineEnd(at int) int {
	if length := strings.IndexAny(d.text[at:], "\r\n"); length >= 0 {
		return at + length
	}
	return len(d.text)
}

func (d *document) nextLine(at int) int {
	if length := strings.IndexByte(d.text[at:], '\n'); length >= 0 {
		return at + length + 1
	}
	return len(d.text)
}

// line returns the whole line that contains an offset.
func (d *document) line(at int) string { return d.text[d.lineStart(at):d.nextLine(at)] }

func (d *document) column(at int) int { return at - d.lineStart(at) }

func indentOf(line string) string { return line[:len(line)-len(strings.TrimLeft(line, " \t"))] }

// withFinalNewline returns the text with a line break added. If the text ends in a block scalar, its header is
// changed so that the break does not become part of the value.
func (d *document) withFinalNewline(newline string) string {
	last := d.root
	for len(last.Content) > 0 {
		last = last.Content[len(last.Content)-1]
	}
	if isBlockScalar(last) && !strings.HasSuffix(last.Value, "\n") {
		at, _ := d.contentStart(last)
		end := d.headerEnd(at)
		return d.text[:at] + strings.NewReplacer("+", "", "-", "").Replace(d.text[at:end]) + "-" + d.text[end:] + newline
	}
	return d.text + newline
}
