package flow

import (
	"encoding/json"
	"fmt"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/proctor-qa/proctor/internal/lazy"
)

// Body is what a request sends. At most one field is set.
type Body struct {
	// Text is sent as it is.
	Text string
	// JSON is an object or an array. Keys keep their order, and numbers keep the digits that were written.
	JSON string
}

var jsonString = lazy.Regexp(`"(?:[^"\\]|\\.)*"`)

// MapJSON returns the body's JSON with each string, key or value, replaced by the JSON that change returns for it.
func (b Body) MapJSON(change func(text string, isKey bool) string) string {
	var out strings.Builder
	done := 0
	for _, at := range jsonString().FindAllStringIndex(b.JSON, -1) {
		var text string
		_ = json.Unmarshal([]byte(b.JSON[at[0]:at[1]]), &text) // The pattern matches only strings.
		out.WriteString(b.JSON[done:at[0]] + change(text, strings.HasPrefix(b.JSON[at[1]:], ":")))
		done = at[1]
	}
	return out.String() + b.JSON[done:]
}

// compactJSON encodes value on one line, without escaping <, > and &.
func compactJSON(value any) string {
	var out strings.Builder
	encoder := json.NewEncoder(&out)
	encoder.SetEscapeHTML(false)
	if err := encoder.Encode(value); err != nil {
		panic(err) // Only texts and parts of flows are encoded.
	}
	return strings.TrimSuffix(out.String(), "\n")
}

// MarshalJSON implements json.Marshaler.
func (b Body) MarshalJSON() ([]byte, error) {
	if b.JSON != "" {
		return []byte(b.JSON), nil
	}
	return json.Marshal(b.Text)
}

// UnmarshalJSON implements json.Unmarshaler.
func (b *Body) UnmarshalJSON(data []byte) error {
	*b = Body{}
	if data[0] != '{' && data[0] != '[' {
		return json.Unmarshal(data, &b.Text)
	}
	b.JSON = compactJSON(json.RawMessage(data))
	b.JSON = b.MapJSON(func(text string, _ bool) string { return compactJSON(text) })
	return nil
}

// UnmarshalYAML implements yaml.Unmarshaler.
func (b *Body) UnmarshalYAML(node *yaml.Node) (err error) {
	*b = Body{}
	if node.Kind == yaml.ScalarNode {
		b.Text = node.Value
		return nil
	}
	b.JSON, err = yamlToJSON(node)
	return err
}

func yamlToJSON(node *yaml.Node) (string, error) {
	if node.Kind == yaml.AliasNode {
		return yamlToJSON(node.Alias)
	}
	if node.Kind == yaml.ScalarNode {
		switch tag := node.ShortTag(); {
		case tag == "!!null":
			return "null", nil
		case tag == "!!bool":
			return strings.ToLower(node.Value), nil
		// A number that is not valid JSON, such as the postcode 01234, becomes a string.
		case (tag == "!!int" || tag == "!!float") && json.Valid([]byte(node.Value)):
			return node.Value, nil
		}
		return compactJSON(node.Value), nil
	}
	var items []string
	seen := map[string]bool{}
	for i, inner := range node.Content {
		item, err := yamlToJSON(inner)
		switch {
		case err != nil:
			return "", err
		case node.Kind == yaml.SequenceNode:
			items = append(items, item)
		case i%2 == 1:
			items[len(items)-1] += ":" + item
		case inner.Tag == "!!merge":
			return "", fmt.Errorf(`the "<<" on line %d cannot merge into a body; write the keys out`, inner.Line)
		case inner.Kind != yaml.ScalarNode || seen[inner.Value]:
			return "", fmt.Errorf("the key on line %d is repeated, or is not plain text; write each key out once", inner.Line)
		default:
			items = append(items, compactJSON(inner.Value))
			seen[inner.Value] = true
		}
	}
	if node.Kind == yaml.SequenceNode {
		return "[" + strings.Join(items, ",") + "]", nil
	}
	return "{" + strings.Join(items, ",") + "}", nil
}

func (b Body) yamlNode() *yaml.Node {
	if b.JSON == "" {
		return textNode(b.Text)
	}
	decoder := json.NewDecoder(strings.NewReader(b.JSON))
	decoder.UseNumber()
	return nextJSONNode(decoder)
}

func nextJSONNode(decoder *json.Decoder) *yaml.Node {
	token, _ := decoder.Token() // Validate refuses a body that is not JSON.
	switch token := token.(type) {
	case string:
		return textNode(token)
	case json.Delim:
		node := &yaml.Node{Kind: yaml.SequenceNode}
		if token == '{' {
			node.Kind = yaml.MappingNode
		}
		for before := int64(-1); decoder.More() && decoder.InputOffset() > before; {
			before = decoder.InputOffset()
			node.Content = append(node.Content, nextJSONNode(decoder))
		}
		_, _ = decoder.Token()
		return node
	case nil:
		return &yaml.Node{Kind: yaml.ScalarNode, Value: "null"}
	}
	return &yaml.Node{Kind: yaml.ScalarNode, Value: fmt.Sprint(token)}
}
