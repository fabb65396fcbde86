package llm

import (
	"encoding/json"
	"fmt"
	"reflect"
	"slices"
	"strings"

	"github.com/google/jsonschema-go/jsonschema"
)

// SchemaFor is the JSON schema of the struct T in the plain form that every
// provider takes: all fields required, none null, no references. The tag
// `jsonschema:"..."` describes a field and `enum:"a,b"` lists its values.
func SchemaFor[T any]() json.RawMessage {
	return MustMarshal(schemaOf[T](true))
}

// Decode reads the one JSON object of T's schema in a reply, which may have
// reasoning, prose or a code fence around it. A field tagged omitempty may be absent.
func Decode[T any](reply string) (T, error) {
	var (
		result   T
		instance any
	)
	schema := schemaOf[T](false)
	source, err := findAnswer(reply, schema.PropertyOrder)
	if err != nil {
		return result, fmt.Errorf("it is not one JSON object: %w", err)
	}
	if err := json.Unmarshal(source, &instance); err != nil {
		return result, fmt.Errorf("it is not one JSON object: %w", err)
	}
	resolved, err := schema.Resolve(nil)
	if err != nil {
		return result, err
	}
	if err := resolved.Validate(instance); err != nil {
		return result, fmt.Errorf("it does not match the schema: %s", innermostError(err.Error()))
	}
	if err := json.Unmarshal(source, &result); err != nil {
		return result, fmt.Errorf("it does not match the schema: %w", err)
	}
	return result, nil
}

// innermostError drops the validator's account of each enclosing schema.
func innermostError(message string) string {
	const step = "validating "
	if i := strings.LastIndex(message, step); i >= 0 {
		message = message[i+len(step):]
	}
	return strings.NewReplacer("/properties/", ".", "/items", "[]").Replace(message)
}

func schemaOf[T any](strict bool) *jsonschema.Schema {
	schema, err := jsonschema.For[T](nil)
	if err != nil {
		panic(err)
	}
	applyTags(schema, reflect.TypeFor[T](), strict)
	return schema
}

func applyTags(schema *jsonschema.Schema, t reflect.Type, strict bool) {
	if types := slices.DeleteFunc(slices.Clone(schema.Types), func(name string) bool { return name == "null" }); strict &&
		len(types) == 1 {
		schema.Type, schema.Types = types[0], nil
	}
	if t.Kind() == reflect.Pointer {
		t = t.Elem()
	}
	if schema.Items != nil {
		applyTags(schema.Items, t.Elem(), strict)
	}
	if t.Kind() != reflect.Struct {
		return
	}
	if strict {
		schema.Required = schema.PropertyOrder
	}
	for _, field := range reflect.VisibleFields(t) {
		name, _, _ := strings.Cut(field.Tag.Get("json"), ",")
		if name == "" {
			name = field.Name
		}
		property := schema.Properties[name]
		if property == nil {
			continue
		}
		applyTags(property, field.Type, strict)
		if values, ok := field.Tag.Lookup("enum"); ok {
			if property.Items != nil {
				property = property.Items
			}
			for value := range strings.SplitSeq(values, ",") {
				property.Enum = append(property.Enum, value)
			}
		}
	}
}

func omit(schema *jsonschema.Schema, fields []string) {
	for _, name := range fields {
		delete(schema.Properties, name)
	}
	schema.PropertyOrder = slices.DeleteFunc(schema.PropertyOrder, func(name string) bool {
		return slices.Contains(fields, name)
	})
	schema.Required = schema.PropertyOrder
}
