// Package yamlfile decodes YAML files that people write, and edits them in place. Every error gives its line and uses
// the file's own terms. Nothing that was written is dropped silently, and an edit keeps comments and layout.
package yamlfile

import (
	"fmt"
	"reflect"
	"strings"

	"go.yaml.in/yaml/v3"
)

// maxListed is how many problems one error lists.
const maxListed = 10

// Problem is one fault in a file. Line is zero where no line is known.
type Problem struct {
	Line    int
	Message string
}

// Problems is the error for a file with one or more faults.
type Problems []Problem

func (ps Problems) Error() string {
	var lines []string
	for _, p := range ps[:min(len(ps), maxListed)] {
		if p.Line > 0 {
			p.Message = fmt.Sprintf("line %d: %s", p.Line, p.Message)
		}
		lines = append(lines, p.Message)
	}
	if more := len(ps) - maxListed; more > 0 {
		lines = append(lines, fmt.Sprintf("and %d more", more))
	}
	return strings.Join(lines, "\n")
}

// Decode decodes source into the value that into points to. An empty document leaves that unchanged, and
// an error may leave it half filled.
func Decode(source string, into any) error {
	_, err := DecodeLines(source, into)
	return err
}

// DecodeFilled is like Decode, but refuses any key with no value. Decode does so only under a field tagged
// blanks:"refused".
func DecodeFilled(source string, into any) error {
	_, err := decode(source, into, decoder{requireValues: true})
	return err
}

// DecodeKnown is like Decode, but ignores the top-level keys that into has no field for.
func DecodeKnown(source string, into any) error {
	_, err := decode(source, into, decoder{partial: reflect.TypeOf(into).Elem()})
	return err
}

// DecodeLines is like Decode, and also returns the values' line numbers, for callers that validate the result.
func DecodeLines(source string, into any) (Lines, error) {
	return decode(source, into, decoder{})
}

func decode(source string, into any, d decoder) (Lines, error) {
	source = strings.TrimPrefix(source, "\uFEFF")
	root, err := parse(source)
	if err != nil || root == nil {
		return Lines{}, err
	}
	if err := checkAliases(root, len(source)); err != nil {
		return Lines{}, err
	}
	d.source = splitLines(source)
	d.fields = map[reflect.Type]*fieldSet{}
	d.decode(root, reflect.ValueOf(into).Elem(), "the file")
	if len(d.problems) > 0 {
		return Lines{}, d.problems
	}
	return Lines{root}, nil
}

// Lines finds the line of a decoded value in its file.
type Lines struct{ root *yaml.Node }

// Of returns the line of the value at path, which holds keys (strings) and
// list indexes (ints). For a missing value it returns the line of its parent.
func (l Lines) Of(path ...any) int {
	if l.root == nil {
		return 0
	}
	node, line := l.root, l.root.Line
	for _, part := range path {
		label, value := child(node, part)
		if value == nil {
			break
		}
		node, line = value, label.Line
	}
	return line
}

func child(node *yaml.Node, part any) (label, value *yaml.Node) {
	if i, ok := part.(int); ok && node.Kind == yaml.SequenceNode && i < len(node.Content) {
		return node.Content[i], node.Content[i]
	}
	for i := 0; node.Kind == yaml.MappingNode && i < len(node.Content); i += 2 {
		if node.Content[i].Value == part {
			return node.Content[i], node.Content[i+1]
		}
	}
	return nil, nil
}
