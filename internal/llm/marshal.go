package llm

import (
	"bytes"
	"encoding/json"
)

// Marshal leaves <, > and & as they are, so that a payload can be read.
func Marshal(v any) ([]byte, error) {
	var out bytes.Buffer
	encoder := json.NewEncoder(&out)
	encoder.SetEscapeHTML(false)
	err := encoder.Encode(v)
	return bytes.TrimSpace(out.Bytes()), err
}

// MustMarshal is for values of our own types, which always encode.
func MustMarshal(v any) json.RawMessage {
	encoded, err := Marshal(v)
	if err != nil {
		panic(err)
	}
	return encoded
}
