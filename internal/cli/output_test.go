package cli

import (
	"encoding/json"
	"os"
	"path/filepath"
	"testing"

	"github.com/proctor-qa/proctor/flow"
	"github.com/proctor-qa/proctor/internal/text"
)

func TestJSONHoldsNoControlThatATerminalObeys(t *testing.T) {
	const goal = "pay\u009b2J \u202eredro <é>"
	file, err := os.Create(filepath.Join(t.TempDir(), "stdout"))
	if err != nil {
		t.Fatal(err)
	}
	defer func(stdout *os.File) { os.Stdout = stdout; _ = file.Close() }(os.Stdout)
	os.Stdout = file
	if err := printJSON(flow.Flow{Goal: goal}); err != nil {
		t.Fatal(err)
	}

	printed, err := os.ReadFile(file.Name())
	if err != nil {
		t.Fatal(err)
	}
	if text.Clean(string(printed)) != string(printed) {
		t.Errorf("printed a control character: %q", printed)
	}
	var read flow.Flow
	if err := json.Unmarshal(printed, &read); err != nil || read.Goal != goal {
		t.Errorf("read back %q, %v; want %q", read.Goal, err, goal)
	}
}
