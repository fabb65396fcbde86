package yamlfile

import (
	"fmt"
	"strings"
	"unicode"

	"go.yaml.in/yaml/v3"
)

// layout is a file's formatting style. New lines are written in it, so that they look like the old ones.
type layout struct {
	newline string
	// indent is how far keys are indented from their parent, and listIndent is the same for dashes. afterDash is how
	// far an item is from its dash.
	indent, listIndent, afterDash int
	json                          bool
}

func (d *document) detectLayout() layout {
	l := layout{newline: "\n", indent: 2, listIndent: 2, afterDash: 2}
	if 2*strings.Count(d.text, "\r\n") > strings.Count(d.text, "\n") {
		l.newline = "\r\n"
	}
	if root := d.root; root.Style&yaml.FlowStyle != 0 {
		l.json = len(root.Content) == 0 || root.Content[0].Style == yaml.DoubleQuotedStyle
		if len(root.Content) > 0 && root.Content[0].Line > root.Line {
			l.indent = max(1, root.Content[0].Column-1)
		}
	}
	var sawMapping, sawList bool
	walkNodes(d.root, func(node *yaml.Node) {
		for i := 1; node.Kind == yaml.MappingNode && i < len(node.Content); i += 2 {
			key := node.Content[i-1]
			value := node.Content[i]
			switch {
			case !isBlockCollection(value):
			case value.Kind == yaml.MappingNode && !sawMapping:
				l.indent = max(1, value.Content[0].Column-key.Column)
				sawMapping = true
			case value.Kind == yaml.SequenceNode && !sawList:
				dash, _ := d.contentStart(value)
				l.listIndent = max(0, d.column(dash)-(key.Column-1))
				sawList = true
				if item := d.start(value.Content[0]); item < d.lineEnd(dash) {
					l.afterDash = max(2, item-dash)
				}
			}
		}
	})
	if sawList && !sawMapping {
		l.indent = max(2, l.listIndent)
	}
	return l
}

// formatBlock formats a collection as whole lines at a column.
func (l layout) formatBlock(node *yaml.Node, column int) string {
	var out strings.Builder
	for i, inner := range node.Content {
		if node.Kind == yaml.SequenceNode {
			out.WriteString(l.formatBlockEntry(nil, inner, column))
		} else if i%2 == 1 {
			out.WriteString(l.formatBlockEntry(node.Content[i-1], inner, column))
		}
	}
	return out.String()
}

// formatBlockEntry formats a key and its value, or a list item if key is nil.
func (l layout) formatBlockEntry(key, value *yaml.Node, column int) string {
	opening := "-"
	if key != nil {
		opening = l.formatInline(key, "") + ":"
	}
	return strings.Repeat(" ", column) + opening + l.formatBlockValue(value, column, key == nil)
}

// formatBlockValue formats what follows the colon or dash of an entry at a column.
func (l layout) formatBlockValue(node *yaml.Node, column int, isItem bool) string {
	space := " "
	if isItem {
		space = strings.Repeat(" ", l.afterDash-1)
	}
	body, endsInBreak := strings.CutSuffix(node.Value, "\n")
	switch {
	case isBlockCollection(node) && isItem:
		return space + strings.TrimLeft(l.formatBlock(node, column+l.afterDash), " ")
	case isBlockCollection(node) && node.Kind == yaml.SequenceNode:
		return l.newline + l.formatBlock(node, column+l.listIndent)
	case isBlockCollection(node):
		return l.newline + l.formatBlock(node, column+l.indent)
	case node.Kind != yaml.ScalarNode:
		return space + l.formatInline(node, "") + l.newline
	case !isBlockScalar(node) || body == "" || body != strings.TrimSpace(body):
		return space + formatScalar(node, false) + l.newline
	}
	var out strings.Builder
	out.WriteString(space + "|")
	if !endsInBreak {
		out.WriteString("-")
	}
	for line := range strings.SplitSeq(body, "\n") {
		out.WriteString(l.newline)
		if line != "" {
			out.WriteString(strings.Repeat(" ", column+l.indent) + line)
		}
	}
	return out.String() + l.newline
}

// formatInline formats a value in YAML's bracketed style. If spread is set, it is the line break and indentation of
// the value's line, and a large collection is written on several lines.
func (l layout) formatInline(node *yaml.Node, spread string) string {
	node = resolveAlias(node)
	if node.Kind == yaml.ScalarNode {
		isString := node.Tag != "!!int" && node.Tag != "!!float" && node.Tag != "!!bool" && !isNull(node)
		if l.json && isString {
			return doubleQuoted(node.Value)
		}
		return formatScalar(node, true)
	}
	inner := spread + strings.Repeat(" ", l.indent)
	separator := ","
	if strings.HasSuffix(spread, "\t") {
		inner = spread + "\t"
	}
	if spread == "" || !isBlockCollection(node) {
		spread = ""
		inner = ""
		separator = ", "
	}
	var entries []string
	for i, value := range node.Content {
		if node.Kind == yaml.SequenceNode {
			entries = append(entries, inner+l.formatInline(value, inner))
		} else if i%2 == 1 {
			entries = append(entries, inner+l.formatInline(node.Content[i-1], "")+": "+l.formatInline(value, inner))
		}
	}
	if node.Kind == yaml.SequenceNode {
		return "[" + strings.Join(entries, separator) + spread + "]"
	}
	return "{" + strings.Join(entries, separator) + spread + "}"
}

// formatScalar formats a scalar on one line. It is encoded as a list item, so that the library decides on quotes.
func formatScalar(node *yaml.Node, inBrackets bool) string {
	if node.Style&yaml.DoubleQuotedStyle != 0 ||
		strings.ContainsFunc(node.Value, func(r rune) bool { return !unicode.IsGraphic(r) }) {
		return doubleQuoted(node.Value)
	}
	list := &yaml.Node{Kind: yaml.SequenceNode}
	list.Content = []*yaml.Node{
		{Kind: yaml.ScalarNode, Tag: node.Tag, Value: node.Value, Style: node.Style & yaml.SingleQuotedStyle},
	}
	opening, closing := "- ", "\n"
	if inBrackets {
		list.Style = yaml.FlowStyle
		opening = "["
		closing = "]\n"
	}
	encoded, err := yaml.Marshal(list)
	if err != nil {
		return doubleQuoted(node.Value)
	}
	return strings.TrimSuffix(strings.TrimPrefix(string(encoded), opening), closing)
}

// doubleQuoted uses only the escapes that JSON and YAML share.
func doubleQuoted(s string) string {
	var out strings.Builder
	for _, r := range s {
		switch short := strings.IndexRune("\"\\\n\t\r", r); {
		case short >= 0:
			out.WriteString(`\` + `"\ntr`[short:short+1])
		case unicode.IsGraphic(r) || r > 0xFFFF:
			out.WriteRune(r)
		default:
			fmt.Fprintf(&out, `\u%04X`, r)
		}
	}
	return `"` + out.String() + `"`
}

// withQuotesOf returns a changed string in the quoting style that the file used for the old one.
func withQuotesOf(written, now *yaml.Node) *yaml.Node {
	quotes := written.Style & (yaml.SingleQuotedStyle | yaml.DoubleQuotedStyle)
	if quotes == 0 || now.Tag != "!!str" || isBlockScalar(now) {
		return now
	}
	return &yaml.Node{Kind: yaml.ScalarNode, Tag: now.Tag, Value: now.Value, Style: quotes}
}

func withoutBlockScalars(node *yaml.Node) *yaml.Node {
	copied := &yaml.Node{
		Kind: node.Kind, Tag: node.Tag, Value: node.Value,
		Style: node.Style &^ (yaml.LiteralStyle | yaml.FoldedStyle), Alias: node.Alias,
	}
	for _, inner := range node.Content {
		copied.Content = append(copied.Content, withoutBlockScalars(inner))
	}
	return copied
}
