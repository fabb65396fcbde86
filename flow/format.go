package flow

import (
	"cmp"
	"fmt"
	"reflect"
	"slices"
	"strings"
	"unicode"

	"go.yaml.in/yaml/v3"
)

// How many bytes a list or a mapping in a check may take and still go on one line.
const (
	shortList    = 64
	shortMapping = 100
)

// YAML returns the form of f that people review and keep in git. Parse reads it back.
func (f Flow) YAML() string { return spaceOut(encode(f)) }

// YAML returns the check as it stands in a flow file, without the dash.
func (c Check) YAML() string { return encode(c) }

// String gives the expectation on one line, as a flow file would.
func (e Expectation) String() string {
	node := nodeOf(reflect.ValueOf(e))
	node.Style = yaml.FlowStyle
	return strings.TrimSuffix(strings.TrimPrefix(encodeNode(node), "{"), "}\n")
}

func encode(value any) string { return encodeNode(nodeOf(reflect.ValueOf(value))) }

func encodeNode(node *yaml.Node) string {
	var out strings.Builder
	encoder := yaml.NewEncoder(&out)
	encoder.SetIndent(2)
	if err := encoder.Encode(node); err != nil {
		panic(err) // The nodes are valid UTF-8 and the writer cannot fail.
	}
	return escapeDirectionMarks(out.String())
}

// escapeDirectionMarks spells out the marks that would reorder a command on a
// reviewer's screen. textNode has put every text that holds one in double quotes.
func escapeDirectionMarks(source string) string {
	var out strings.Builder
	for _, r := range source {
		if r > unicode.MaxASCII && unicode.Is(unicode.Bidi_Control, r) {
			fmt.Fprintf(&out, `\u%04X`, r)
		} else {
			out.WriteRune(r)
		}
	}
	return out.String()
}

// spaceOut puts an empty line before each top-level list and between steps.
func spaceOut(source string) string {
	var out strings.Builder
	inSteps, first := false, false
	for line := range strings.Lines(source) {
		listsSteps := line == "setup:\n" || line == "steps:\n" || line == "teardown:\n"
		opensList := listsSteps || line == "notes:\n" || line == "services:\n"
		if opensList && out.Len() > 0 || inSteps && !first && strings.HasPrefix(line, "  - ") {
			out.WriteByte('\n')
		}
		out.WriteString(line)
		inSteps, first = inSteps || listsSteps, listsSteps
	}
	return out.String()
}

// nodeOf gives a value's fields in their order, and leaves out what is empty.
// The library's own encoder would lose white space at the edges of a text.
func nodeOf(v reflect.Value) *yaml.Node {
	switch value := v.Interface().(type) {
	case Body:
		return value.node()
	case Statuses:
		return nodeOf(reflect.ValueOf(value.written()))
	case Duration:
		return textNode(value.String())
	}
	node := &yaml.Node{Kind: yaml.MappingNode}
	switch v.Kind() {
	case reflect.Pointer:
		return nodeOf(v.Elem())
	case reflect.String:
		return textNode(v.String())
	case reflect.Slice:
		node.Kind = yaml.SequenceNode
		for i := range v.Len() {
			node.Content = append(node.Content, nodeOf(v.Index(i)))
		}
	case reflect.Map:
		for _, key := range slices.SortedFunc(slices.Values(v.MapKeys()), func(a, b reflect.Value) int { return cmp.Compare(a.String(), b.String()) }) {
			node.Content = append(node.Content, textNode(key.String()), nodeOf(v.MapIndex(key)))
		}
	case reflect.Struct:
		for i := range v.NumField() {
			field := v.Field(i)
			if field.IsZero() || (field.Kind() == reflect.Slice || field.Kind() == reflect.Map) && field.Len() == 0 {
				continue
			}
			name, _, _ := strings.Cut(v.Type().Field(i).Tag.Get("yaml"), ",")
			value := nodeOf(field)
			if v.Type() == reflect.TypeFor[Check]() || name == "tags" {
				shorten(value)
			}
			node.Content = append(node.Content, textNode(name), value)
		}
	default:
		return &yaml.Node{Kind: yaml.ScalarNode, Value: fmt.Sprint(v)}
	}
	return node
}

// shorten puts each short list and mapping under node on one line, and returns how long node is that way.
func shorten(node *yaml.Node) (length int) {
	if node.Kind == yaml.ScalarNode {
		if strings.Contains(node.Value, "\n") {
			return shortMapping
		}
		return len(node.Value) + len(", ")
	}
	for _, inner := range node.Content {
		length += shorten(inner)
	}
	// Several expectations read better one to a line.
	several := node.Kind == yaml.SequenceNode && len(node.Content) > 1 && node.Content[0].Kind == yaml.MappingNode
	if length <= shortList && !several || node.Kind == yaml.MappingNode && length < shortMapping {
		node.Style = yaml.FlowStyle
	}
	return length
}

func textNode(s string) *yaml.Node {
	node := &yaml.Node{Kind: yaml.ScalarNode, Tag: "!!str", Value: strings.ToValidUTF8(s, "\uFFFD")}
	// A block of lines does not keep white space at its edges, or unusual line ends.
	body := strings.TrimSuffix(s, "\n")
	raggedBlock := strings.Contains(s, "\n") && (body == "" || strings.TrimSpace(body) != body)
	if raggedBlock || s == "<<" || strings.ContainsFunc(s, func(r rune) bool { return r != '\n' && r != '\t' && !unicode.IsGraphic(r) }) {
		node.Style = yaml.DoubleQuotedStyle
	}
	return node
}
