package llm

import (
	"encoding/json"
	"errors"
	"reflect"
	"slices"
	"strings"

	"github.com/proctor-qa/proctor/internal/lazy"
)

const (
	objectStart    = `\{\s*["}]`
	reasoningTag   = `(?:think|thinking|thought|reasoning|seed:think)`
	reasoningStart = `<` + reasoningTag + `>|\[THINK\]|◁think▷|<\|channel\|>analysis`
	reasoningEnd   = `</` + reasoningTag + `>|\[/THINK\]|◁/think▷|<\|channel\|>final<\|message\|>`
)

var (
	nextObject       = lazy.Regexp(objectStart)
	nextObjectOrMark = lazy.Regexp(`(?i)(` + reasoningStart + `)|(` + reasoningEnd + `)|` + objectStart)
)

// WithoutReasoning removes what a model marked as its reasoning. An end mark
// alone covers all before it, since a chat template may have written the start.
// A mark inside a JSON object is quoted text.
func WithoutReasoning(reply string) string {
	var kept strings.Builder
	reasoning := false
	for reply != "" {
		at := nextObjectOrMark().FindStringSubmatchIndex(reply)
		if at == nil {
			at = []int{len(reply), len(reply), -1, -1, -1, -1}
		}
		starts, ends := at[2] >= 0, at[4] >= 0
		passed, next := at[0], at[1]
		if !starts && !ends {
			length, _ := objectLength(reply[at[0]:])
			passed, next = at[0]+length, at[0]+length
		}
		if !reasoning {
			kept.WriteString(reply[:passed])
		}
		if ends && !reasoning {
			kept.Reset()
		}
		reasoning = starts || reasoning && !ends
		reply = reply[next:]
	}
	return strings.TrimSpace(kept.String())
}

// objectLength measures the JSON object that s starts with; with an error, as far as it is sound.
func objectLength(s string) (int, error) {
	var object json.RawMessage
	err := json.NewDecoder(strings.NewReader(s)).Decode(&object)
	if broken, ok := errors.AsType[*json.SyntaxError](err); ok {
		return max(int(broken.Offset)-1, 1), err
	}
	if err != nil {
		return len(s), err
	}
	return len(object), nil
}

// objectsIn lists the JSON objects outside a reply's reasoning. A broken one is
// an error, since it may be the answer that was meant.
func objectsIn(reply string) (objects []string, err error) {
	for rest := WithoutReasoning(reply); ; {
		at := nextObject().FindStringIndex(rest)
		if at == nil {
			break
		}
		rest = rest[at[0]:]
		length, err := objectLength(rest)
		if err != nil {
			return nil, err
		}
		objects = append(objects, rest[:length])
		rest = rest[length:]
	}
	if len(objects) == 0 {
		return nil, errors.New("it holds none")
	}
	return objects, nil
}

// findAnswer picks the object that has any of the schema's fields. Others are things that the prose quotes.
func findAnswer(reply string, fields []string) ([]byte, error) {
	objects, err := objectsIn(reply)
	if err != nil {
		return nil, err
	}
	answer := objects[0]
	var chosen map[string]any
	for _, object := range objects {
		var values map[string]any
		if err := json.Unmarshal([]byte(object), &values); err != nil {
			return nil, err
		}
		if !slices.ContainsFunc(fields, func(field string) bool {
			_, has := values[field]
			return has
		}) {
			continue
		}
		if chosen != nil && !reflect.DeepEqual(chosen, values) {
			return nil, errors.New("it holds two different answers")
		}
		answer, chosen = object, values
	}
	return []byte(answer), nil
}
