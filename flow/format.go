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
	maxInlineList    = 64
	maxInlineMapping = 100
)

// YAML returns the form of f that people review and keep in git. Parse reads it back.
func (f Flow) YAML() string { return addBlankLines(encode(f)) }

// YAML returns the check as it is written in a flow file, without the leading dash.
func (c Check) YAML() string { return encode(c) }

// String returns the expectation on one line, in a flow file's syntax.
func (e Expectation) String() string {
	node := yamlNodeOf(reflect.ValueOf(e))
	node.Style = yaml.FlowStyle
	return strings.TrimSuffix(strings.TrimPrefix(encodeNode(node), "{"), "}\n")
}

func encode(value any) string { return encodeNode(yamlNodeOf(reflect.ValueOf(value))) }

func encodeNode(node *yaml.Node) string {
	var out strings.Builder
	encoder := yaml.NewEncoder(&out)
	encoder.SetIndent(2)
	if err := encoder.Encode(node); err != nil {
		panic(err) // The nodes are valid UTF-8 and the writer cannot fail.
	}
	return escapeDirectionMarks(out.String())
}

// escapeDirectionMarks escapes the Unicode bidirectional controls, which could reorder a command on a reviewer's
// screen. The escapes are valid YAML because textNode double-quotes any string that holds such a mark.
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

// addBlankLines puts an empty line before each top-level list and between steps.
func addBlankLines(source string) string {
	var out strings.Builder
	inSteps, first := false, false
	for line := range strings.Lines(source) {
		listsSteps := line == "setup:\n" || line == "steps:\n" || line == "teardown:\n"
		opensList := listsSteps || line == "notes:\n" || line == "services:\n"
		opensLaterStep := inSteps && !first && strings.HasPrefix(line, "  - ")
		if opensList && out.Len() > 0 || opensLaterStep {
			out.WriteByte('\n')
		}
		out.WriteString(line)
		inSteps = inSteps || listsSteps
		first = listsSteps
	}
	return out.String()
}

// yamlNodeOf converts a value to a YAML node, with its fields in order and the empty ones left out. The library's own
// encoder would lose white space at the start and end of a string.
func yamlNodeOf(v reflect.Value) *yaml.Node {
	switch value := v.Interface().(type) {
	case Body:
		return value.yamlNode()
	case Statuses:
		return yamlNodeOf(reflect.ValueOf(value.fileValue()))
	case Duration:
		return textNode(value.String())
	}
	node := &yaml.Node{Kind: yaml.MappingNode}
	switch v.Kind() {
	case reflect.Pointer:
		return yamlNodeOf(v.Elem())
	case reflect.String:
		return textNode(v.String())
	case reflect.Slice:
		node.Kind = yaml.SequenceNode
		for i := range v.Len() {
			node.Content = append(node.Content, yamlNodeOf(v.Index(i)))
		}
	case reflect.Map:
		keys := v.MapKeys()
		slices.SortFunc(keys, func(a, b reflect.Value) int { return cmp.Compare(a.String(), b.String()) })
		for _, key := range keys {
			node.Content = append(node.Content, textNode(key.String()), yamlNodeOf(v.MapIndex(key)))
		}
	case reflect.Struct:
		for i := range v.NumField() {
			field := v.Field(i)
			if field.IsZero() || (field.Kind() == reflect.Slice || field.Kind() == reflect.Map) && field.Len() == 0 {
				continue
			}
			name, _, _ := strings.Cut(v.Type().Field(i).Tag.Get("yaml"), ",")
			value := yamlNodeOf(field)
			if v.Type() == reflect.TypeFor[Check]() || name == "tags" {
				inlineShortNodes(value)
			}
			node.Content = append(node.Content, textNode(name), value)
		}
	default:
		return &yaml.Node{Kind: yaml.ScalarNode, Value: fmt.Sprint(v)}
	}
	return node
}

// inlineShortNodes puts each short list and mapping under node on one line. It returns node's length on one line.
func inlineShortNodes(node *yaml.Node) (length int) {
	if node.Kind == yaml.ScalarNode {
		if strings.Contains(node.Value, "\n") {
			return maxInlineMapping
		}
		return len(node.Value) + len(", ")
	}
	for _, inner := range node.Content {
		length += inlineShortNodes(inner)
	}
	// Several expectations read better one to a line.
	several := node.Kind == yaml.SequenceNode && len(node.Content) > 1 && node.Content[0].Kind == yaml.MappingNode
	if length <= maxInlineList && !several || node.Kind == yaml.MappingNode && length < maxInlineMapping {
		node.Style = yaml.FlowStyle
	}
	return length
}

func textNode(s string) *yaml.Node {
	node := &yaml.Node{Kind: yaml.ScalarNode, Tag: "!!str", Value: strings.ToValidUTF8(s, "\uFFFD")}
	// A YAML block scalar does not preserve leading or trailing white space, or unusual line ends.
	body := strings.TrimSuffix(s, "\n")
	needsQuotes := strings.Contains(s, "\n") && (body == "" || strings.TrimSpace(body) != body)
	hasUnprintable := strings.ContainsFunc(s, func(r rune) bool { return r != '\n' && r != '\t' && !unicode.IsGraphic(r) })
	if needsQuotes || s == "<<" || hasUnprintable {
		node.Style = yaml.DoubleQuotedStyle
	}
	return node
}
