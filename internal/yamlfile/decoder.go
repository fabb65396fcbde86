package yamlfile

import (
	"cmp"
	"encoding"
	"fmt"
	"maps"
	"reflect"
	"strconv"
	"strings"
	"time"

	"go.yaml.in/yaml/v3"

	"github.com/proctor-qa/proctor/internal/text"
)

// decoder puts a document into a Go value, and records each way in which it does not fit.
type decoder struct {
	source   sourceText
	fields   map[reflect.Type]*fieldSet
	problems Problems
	// requireValues makes a key with no value an error. It is set where such a key would silently drop a test.
	requireValues bool
	// partial is a struct type for which unknown keys are allowed.
	partial reflect.Type
}

func (d *decoder) fail(node *yaml.Node, format string, args ...any) {
	d.problems = append(d.problems, Problem{node.Line, fmt.Sprintf(format, args...)})
}

func followAlias(node *yaml.Node) *yaml.Node { return cmp.Or(node.Alias, node) }

// decode sets into from node. name is what messages call the value. A null empties a list, a map or a pointer, and
// leaves any other value as it is.
func (d *decoder) decode(node *yaml.Node, into reflect.Value, name string) {
	node = followAlias(node)
	if isNull(node) && !d.requireValues {
		_ = node.Decode(into.Addr().Interface())
		return
	}
	for into.Kind() == reflect.Pointer {
		if into.IsNil() {
			into.Set(reflect.New(into.Type().Elem()))
		}
		into = into.Elem()
	}
	switch kind := into.Kind(); {
	case isNull(node) && node.Value != "" && kind == reflect.String:
		node.Tag = "!!str"
		into.SetString(node.Value)
	case isNull(node):
		d.fail(node, `%s has no value; give it one or remove it, and put text that starts with "#" in quotes`, name)
	case kind == reflect.Interface || decodesItself(into):
		d.checkFreeForm(node, name)
		if err := node.Decode(into.Addr().Interface()); err != nil {
			d.fail(node, "%s: %s", name, text.Line(libraryPrefix().ReplaceAllString(err.Error(), "")))
		}
	case kind == reflect.Struct || kind == reflect.Map:
		d.decodeMapping(node, into, name, nil)
	case kind == reflect.Slice:
		d.decodeList(node, into, name)
	case kind == reflect.String:
		d.checkText(node, name)
		into.SetString(node.Value)
	default:
		d.decodeScalar(node, into, name)
	}
}

// checkFreeForm looks for text that YAML would drop, in a value that may have any shape.
func (d *decoder) checkFreeForm(node *yaml.Node, name string) {
	for i, inner := range node.Content {
		if node.Kind == yaml.MappingNode && i%2 == 1 {
			name = quote(node.Content[i-1].Value)
		}
		d.checkFreeForm(inner, name)
	}
	if d.requireValues && node.Kind == yaml.ScalarNode &&
		(node.Tag == "!!str" || node.Value == "" || node.Style&yaml.TaggedStyle != 0) {
		d.decode(node, reflect.ValueOf(new(string)).Elem(), name)
	}
}

func decodesItself(value reflect.Value) bool {
	switch value.Addr().Interface().(type) {
	case yaml.Unmarshaler, encoding.TextUnmarshaler:
		return true
	}
	return false
}

// decodeMapping fills a struct or a map. For a mapping that "<<" merges in, taken holds the keys that are already set.
func (d *decoder) decodeMapping(node *yaml.Node, into reflect.Value, name string, taken map[string]int) {
	if node.Kind != yaml.MappingNode {
		d.fail(node, `%s must be "key: value" pairs, not %s%s`, name, describe(node), d.fieldsOf(into.Type()).listing())
		return
	}
	if into.Kind() == reflect.Map && into.IsNil() {
		into.Set(reflect.MakeMap(into.Type()))
	}
	seen := map[string]int{}
	var merged []*yaml.Node
	for i := 0; i < len(node.Content); i += 2 {
		key := node.Content[i]
		value := node.Content[i+1]
		switch first := seen[key.Value]; {
		case key.Kind != yaml.ScalarNode:
			d.fail(key, "a key must be a plain word, not %s", describe(key))
		case first > 0:
			d.fail(key, "%s is already set on line %d; remove one, or start a new list item with a dash",
				quote(key.Value), first)
		case key.Tag == "!!merge" && value.Kind == yaml.SequenceNode:
			merged = value.Content
		case key.Tag == "!!merge":
			merged = []*yaml.Node{value}
		case taken[key.Value] > 0:
		case into.Kind() == reflect.Map:
			d.decodeEntry(key, value, into, name)
		default:
			d.decodeField(node, key, value, into)
		}
		seen[key.Value] = key.Line
	}
	if taken == nil && merged == nil {
		return
	}
	if taken == nil {
		taken = map[string]int{}
	}
	maps.Copy(taken, seen)
	for _, other := range merged {
		d.decodeMapping(followAlias(other), into, name, taken)
	}
}

func (d *decoder) decodeEntry(key, value *yaml.Node, into reflect.Value, name string) {
	decodedKey := reflect.New(into.Type().Key()).Elem()
	decodedValue := reflect.New(into.Type().Elem()).Elem()
	d.decode(key, decodedKey, "a key of "+name)
	d.decode(value, decodedValue, quote(key.Value))
	if !isNull(key) {
		into.SetMapIndex(decodedKey, decodedValue)
	}
}

func (d *decoder) decodeField(mapping, key, value *yaml.Node, into reflect.Value) {
	known := d.fieldsOf(into.Type())
	switch field := known.byName[key.Value]; {
	case field != nil:
		outside := d.requireValues
		d.requireValues = outside || field.requireValues && !isNull(value)
		d.decode(value, into.FieldByIndex(field.index), field.quotedName)
		d.requireValues = outside
	case into.Type() == d.partial:
	case mapping.Style == yaml.FlowStyle && isNull(value) && Closest(key.Value, known.names) == "":
		d.fail(key, "unknown key %s; inside { }, put text that holds a comma in quotes", quote(key.Value))
	default:
		d.fail(key, "unknown key %s%s", quote(key.Value), known.suggest(key.Value))
	}
}

func (d *decoder) fieldsOf(t reflect.Type) *fieldSet {
	if d.fields[t] == nil {
		d.fields[t] = newFieldSet(t)
	}
	return d.fields[t]
}

func (d *decoder) decodeList(node *yaml.Node, into reflect.Value, name string) {
	if node.Kind != yaml.SequenceNode {
		d.fail(node, `%s must be a list, not %s; start each item on a new line with "- "`, name, describe(node))
		return
	}
	into.Set(reflect.MakeSlice(into.Type(), len(node.Content), len(node.Content)))
	itemName := "an item of " + name
	for i, entry := range node.Content {
		entry = followAlias(entry)
		if isNull(entry) {
			if into.Index(i).Kind() != reflect.String || entry.Value == "" {
				d.fail(entry, "%s is empty; fill it in or remove it", itemName)
				continue
			}
			entry.Tag = "!!str"
		}
		d.decode(entry, into.Index(i), itemName)
	}
}

func (d *decoder) decodeScalar(node *yaml.Node, into reflect.Value, name string) {
	fits := node.Kind == yaml.ScalarNode && node.Decode(into.Addr().Interface()) == nil
	want := "a number"
	switch {
	case into.Type() == reflect.TypeFor[time.Duration]():
		want = "a time with its unit, such as 90s or 10m"
	case into.Kind() == reflect.Bool:
		want = "true or false"
	case into.CanInt() || into.CanUint():
		want = "a whole number"
		fits = fits && node.Tag == "!!int"
	}
	if !fits {
		d.fail(node, "%s must be %s, not %s", name, want, describe(node))
	}
}

func describe(node *yaml.Node) string {
	switch {
	case node.Kind == yaml.SequenceNode:
		return "a list"
	case node.Kind == yaml.MappingNode:
		return `"key: value" pairs`
	case isNull(node):
		return "an empty value"
	}
	return "the text " + quote(node.Value)
}

func quote(s string) string {
	const limit = 60
	return strconv.Quote(text.Head(strings.TrimSpace(s), limit))
}
