package cli

import (
	"bytes"
	"encoding/json"
	"testing"

	"github.com/proctor-qa/proctor/flow"
	"github.com/proctor-qa/proctor/internal/text"
)

func TestJSONHoldsNoControlThatATerminalObeys(t *testing.T) {
	const goal = "pay\u009b2J \u202eredro <é>"
	var out bytes.Buffer
	std := &streams{out: &out}
	if err := std.printJSON(flow.Flow{Goal: goal}); err != nil {
		t.Fatal(err)
	}
	printed := out.Bytes()
	if text.Clean(string(printed)) != string(printed) {
		t.Errorf("printed a control character: %q", printed)
	}
	var read flow.Flow
	if err := json.Unmarshal(printed, &read); err != nil || read.Goal != goal {
		t.Errorf("read back %q, %v; want %q", read.Goal, err, goal)
	}
}
