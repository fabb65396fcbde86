package provider

import (
	"bytes"
	"encoding/json"
	"fmt"

	"github.com/proctor-qa/proctor/internal/llm"
)

// withLengths adds lengths to a schema from llm.SchemaFor. It edits the text, since decoding would lose the
// fields' order.
func withLengths(schema json.RawMessage, lengths map[string]llm.Length) json.RawMessage {
	for name, length := range lengths {
		for kind, unit := range map[string]string{"array": "Items", "string": "Length"} {
			field := fmt.Sprintf(`%q:{"type":%q`, name, kind)
			schema = bytes.ReplaceAll(schema, []byte(field),
				fmt.Appendf(nil, `%s,"min%s":%d,"max%[2]s":%[4]d`, field, unit, length.Least, length.Most))
		}
	}
	return schema
}

// schemaParam gives a schema as the SDKs take it. Its values stay raw, which keeps the order of the fields.
func schemaParam(schema json.RawMessage) map[string]any {
	var keywords map[string]json.RawMessage
	_ = json.Unmarshal(schema, &keywords) // Schemas come from llm.SchemaFor.
	param := map[string]any{}
	for keyword, value := range keywords {
		param[keyword] = value
	}
	return param
}
