package sealed

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

func TestEntriesComeBackAndAreNotReadableInTheFile(t *testing.T) {
	dir := t.TempDir()
	path := filepath.Join(dir, "log")
	for _, entry := range []string{"hunter2-hunter2", "second"} {
		if err := Open[string](path, dir).Add(entry); err != nil {
			t.Fatal(err)
		}
	}
	content, _ := os.ReadFile(path)
	if strings.Contains(string(content), "hunter2") {
		t.Error("the secret is in the file")
	}
	_ = os.WriteFile(path, append(content, "cut sho"...), 0o600)
	if got, err := Open[string](path, dir).Entries(); err != nil ||
		!slices.Equal(got, []string{"hunter2-hunter2", "second"}) {
		t.Errorf("got %v, %v", got, err)
	}
	if _, err := Open[string](path, t.TempDir()).Entries(); err == nil {
		t.Error("another key opened it")
	}
}
