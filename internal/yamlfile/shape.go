package yamlfile

import (
	"cmp"
	"encoding"
	"fmt"
	"reflect"
	"regexp"
	"strings"
	"time"

	"go.yaml.in/yaml/v3"

	"github.com/proctor-qa/proctor/internal/text"
)

// shapeChecker validates a document against the Go type that it will be decoded into.
type shapeChecker struct {
	source   [][]rune
	fields   map[reflect.Type]fieldSet
	problems Problems
	// requireValues makes a key with no value an error. It is set where such a key would silently drop a test.
	requireValues bool
	// partial is a struct type for which unknown keys are allowed.
	partial reflect.Type
}

type fieldSet struct {
	names []string
	types map[string]reflect.Type
	// requireValues holds the fields tagged blanks:"refused".
	requireValues map[string]bool
}

func (c *shapeChecker) fail(node *yaml.Node, format string, args ...any) {
	c.problems = append(c.problems, Problem{node.Line, fmt.Sprintf(format, args...)})
}

// check records each way in which node does not fit t. name is what messages call the value.
func (c *shapeChecker) check(node *yaml.Node, t reflect.Type, name string) {
	for t.Kind() == reflect.Pointer {
		t = t.Elem()
	}
	if node.Kind == yaml.AliasNode {
		node = node.Alias
	}
	switch {
	case isNull(node) && c.requireValues && node.Value != "" && t.Kind() == reflect.String:
		node.Tag = "!!str"
	case isNull(node) && c.requireValues:
		c.fail(node, `%s has no value; give it one or remove it, and put text that starts with "#" in quotes`, name)
	case isNull(node) || t.Kind() == reflect.Interface:
	case decodesItself(t):
		c.checkFreeForm(node, name)
		if err := node.Decode(reflect.New(t).Interface()); err != nil {
			c.fail(node, "%s: %s", name, text.Line(libraryPrefix.ReplaceAllString(err.Error(), "")))
		}
	case t.Kind() == reflect.Struct || t.Kind() == reflect.Map:
		c.checkMapping(node, t, name)
	case t.Kind() == reflect.Slice:
		c.checkList(node, t.Elem(), name)
	case t.Kind() == reflect.String:
		c.checkText(node, name)
	default:
		c.checkScalar(node, t, name)
	}
}

// checkFreeForm looks for text that YAML would drop, in a value that may have any shape.
func (c *shapeChecker) checkFreeForm(node *yaml.Node, name string) {
	for i, inner := range node.Content {
		if node.Kind == yaml.MappingNode && i%2 == 1 {
			name = quote(node.Content[i-1].Value)
		}
		c.checkFreeForm(inner, name)
	}
	if c.requireValues && node.Kind == yaml.ScalarNode &&
		(node.Tag == "!!str" || node.Value == "" || node.Style&yaml.TaggedStyle != 0) {
		c.check(node, reflect.TypeFor[string](), name)
	}
}

func decodesItself(t reflect.Type) bool {
	pointer := reflect.PointerTo(t)
	return pointer.Implements(reflect.TypeFor[yaml.Unmarshaler]()) ||
		pointer.Implements(reflect.TypeFor[encoding.TextUnmarshaler]())
}

func (c *shapeChecker) checkMapping(node *yaml.Node, t reflect.Type, name string) {
	known := c.fieldsOf(t)
	if node.Kind != yaml.MappingNode {
		c.fail(node, `%s must be "key: value" pairs, not %s%s`, name, describe(node), known.listing())
		return
	}
	seen := map[string]int{}
	for i := 0; i < len(node.Content); i += 2 {
		key := node.Content[i]
		value := node.Content[i+1]
		switch first := seen[key.Value]; {
		case key.Kind != yaml.ScalarNode:
			c.fail(key, "a key must be a plain word, not %s", describe(key))
		case first > 0:
			c.fail(key, "%s is already set on line %d; remove one, or start a new list item with a dash",
				quote(key.Value), first)
		case key.Tag == "!!merge" && value.Kind == yaml.SequenceNode:
			c.checkList(value, t, name)
		case key.Tag == "!!merge":
			c.check(value, t, name)
		case t.Kind() == reflect.Map:
			c.check(key, t.Key(), "a key of "+name)
			c.check(value, t.Elem(), quote(key.Value))
		case known.types[key.Value] != nil:
			outside := c.requireValues
			c.requireValues = outside || known.requireValues[key.Value] && !isNull(value)
			c.check(value, known.types[key.Value], `"`+key.Value+`"`)
			c.requireValues = outside
		case t == c.partial:
		case node.Style == yaml.FlowStyle && isNull(value) && Closest(key.Value, known.names) == "":
			c.fail(key, "unknown key %s; inside { }, put text that holds a comma in quotes", quote(key.Value))
		default:
			c.fail(key, "unknown key %s%s", quote(key.Value), known.suggest(key.Value))
		}
		seen[key.Value] = key.Line
	}
}

func (c *shapeChecker) fieldsOf(t reflect.Type) fieldSet {
	set, cached := c.fields[t]
	if cached || t.Kind() != reflect.Struct {
		return set
	}
	set.types = map[string]reflect.Type{}
	set.requireValues = map[string]bool{}
	for field := range t.Fields() {
		name, options, _ := strings.Cut(field.Tag.Get("yaml"), ",")
		switch {
		case strings.Contains(options, "inline"):
			inner := c.fieldsOf(field.Type)
			for _, name := range inner.names {
				set.add(name, inner.types[name])
			}
		case field.IsExported() && name != "-":
			set.add(cmp.Or(name, strings.ToLower(field.Name)), field.Type)
			set.requireValues[name] = field.Tag.Get("blanks") == "refused"
		}
	}
	c.fields[t] = set
	return set
}

func (s *fieldSet) add(name string, t reflect.Type) {
	s.names = append(s.names, name)
	s.types[name] = t
}

func (s *fieldSet) suggest(key string) string {
	if likely := Closest(key, s.names); likely != "" {
		return fmt.Sprintf("; did you mean %q?", likely)
	}
	return s.listing()
}

func (s *fieldSet) listing() string {
	if len(s.names) == 0 {
		return ""
	}
	return "; the keys here are " + strings.Join(s.names, ", ")
}

func (c *shapeChecker) checkList(node *yaml.Node, item reflect.Type, name string) {
	if node.Kind != yaml.SequenceNode {
		c.fail(node, `%s must be a list, not %s; start each item on a new line with "- "`, name, describe(node))
		return
	}
	for _, entry := range node.Content {
		if entry.Kind == yaml.AliasNode {
			entry = entry.Alias
		}
		// The library would silently leave a null out of the list.
		if isNull(entry) {
			if item.Kind() != reflect.String || entry.Value == "" {
				c.fail(entry, "an item of %s is empty; fill it in or remove it", name)
				continue
			}
			entry.Tag = "!!str"
		}
		c.check(entry, item, "an item of "+name)
	}
}

var (
	// textAsComment matches what follows the value in "Open order #41" or "Click #pay twice".
	textAsComment = regexp.MustCompile(`^ #(\d|[^\s#])`)
	// splitNumber matches what follows the 1 in "[1,000]".
	splitNumber = regexp.MustCompile(`^,\d`)
)

// checkText refuses a string that is written in such a way that YAML would keep only part of it.
func (c *shapeChecker) checkText(node *yaml.Node, name string) {
	if node.Kind == yaml.MappingNode {
		c.fail(node, `%s must be text; put text that holds ": " or starts with { in quotes`, name)
		return
	}
	if node.Kind != yaml.ScalarNode {
		c.fail(node, "%s must be text, not a list; put text that starts with [ in quotes", name)
		return
	}
	if start := c.sourceAt(node, 0, len("!!str")); strings.HasPrefix(start, "!") && start != "!!str" {
		c.fail(node, `%s starts with "!", which YAML would drop; put the text in quotes`, name)
		return
	}
	if node.Style != 0 || node.Anchor != "" || node.Value == "" {
		return
	}
	const enough = 80
	after := c.sourceAt(node, len([]rune(node.Value)), enough)
	prose := strings.Contains(node.Value+strings.TrimSpace(after), " ")
	switch comment := textAsComment.FindStringSubmatch(after); {
	case comment != nil && (prose || c.requireValues || endsInDigit(comment[1])):
		c.fail(node, `YAML would drop %s from %s as a comment; put the text in quotes, or a space after "#"`,
			quote(after), name)
	case endsInDigit(node.Value) && splitNumber.MatchString(after):
		c.fail(node, "YAML would split %s at the comma; put the text in quotes, or a space after the comma",
			quote(node.Value+after))
	}
}

func endsInDigit(s string) bool { return strings.TrimRight(s, "0123456789") != s }

// sourceAt returns up to length characters of the source, from offset characters after node's start.
func (c *shapeChecker) sourceAt(node *yaml.Node, offset, length int) string {
	line := c.source[min(node.Line, len(c.source))-1]
	start := min(node.Column-1+offset, len(line))
	return string(line[start:min(start+length, len(line))])
}

func (c *shapeChecker) checkScalar(node *yaml.Node, t reflect.Type, name string) {
	value := reflect.New(t)
	fits := node.Kind == yaml.ScalarNode && node.Decode(value.Interface()) == nil
	want := "a number"
	switch {
	case t == reflect.TypeFor[time.Duration]():
		want = "a time with its unit, such as 90s or 10m"
	case t.Kind() == reflect.Bool:
		want = "true or false"
	case value.Elem().CanInt() || value.Elem().CanUint():
		want = "a whole number"
		fits = fits && node.Tag == "!!int"
	}
	if !fits {
		c.fail(node, "%s must be %s, not %s", name, want, describe(node))
	}
}

func describe(node *yaml.Node) string {
	switch node.Kind {
	case yaml.SequenceNode:
		return "a list"
	case yaml.MappingNode:
		return `"key: value" pairs`
	default:
		return "the text " + quote(node.Value)
	}
}

func quote(s string) string {
	const limit = 60
	return fmt.Sprintf("%q", text.Head(strings.TrimSpace(s), limit))
}
