package pin

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/proctor-qa/proctor/internal/redact"
)

// Each request is masked whole, so an instruction that reads like a credential would be garbled.
func TestMaskingLeavesThePromptsAlone(t *testing.T) {
	own, _ := filepath.Glob("*.txt")
	shared, _ := filepath.Glob("../../flow/*.txt")
	if len(own) == 0 || len(shared) == 0 {
		t.Fatal("no prompt was found")
	}
	for _, path := range append(own, shared...) {
		prompt, err := os.ReadFile(path)
		if guesses := redact.New(nil).Guesses(string(prompt)); err != nil || len(guesses) > 0 {
			t.Errorf("%s would lose %v: %v", path, guesses, err)
		}
	}
}
