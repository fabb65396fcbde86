package artifact

import (
	"fmt"
	"math/rand/v2"
	"os"
	"os/exec"
	"strings"
	"testing"

	"github.com/proctor-qa/proctor/internal/redact"
	"github.com/proctor-qa/proctor/internal/text"
)

func safe(s string) string {
	return redact.New(map[string]string{"KEY": "hunter2"}).Mask(text.Clean(s))
}

// collect runs a script as a step that also took a screenshot, and returns what was kept, by name.
func collect(t *testing.T, script string) (files map[string]string, skipped string) {
	t.Helper()
	run, err := New(t.TempDir(), t.TempDir(), safe)
	if err != nil {
		t.Fatal(err)
	}
	defer run.Close()
	step, err := run.Step(1, 1)
	if err != nil {
		t.Fatal(err)
	}
	shell := exec.Command("/bin/sh", "-ec", `cd "$PROCTOR_ARTIFACTS"; `+script)
	shell.Env = []string{"PATH=/usr/bin:/bin", step.Variable(), "OUTSIDE=" + t.TempDir()}
	if output, err := shell.CombinedOutput(); err != nil {
		t.Fatalf("%v: %s", err, output)
	}
	step.AddScreenshot("shot.png", "http://shop/", []byte("real"))
	kept, skipped := step.Collect()
	files = map[string]string{}
	for _, each := range kept {
		content, err := os.ReadFile(each.Path)
		if err != nil || len(content) != each.Size {
			t.Errorf("%s has %d bytes, and its record says %d: %v", each.Name, len(content), each.Size, err)
		}
		files[each.Name] = string(content)
	}
	return files, skipped
}

func TestTextIsMaskedAndAllElseKeptAsItIs(t *testing.T) {
	files, skipped := collect(t,
		`mkdir logs; echo key hunter2 >logs/hunter2.txt; printf 'a,b\r\n' >rows.csv; printf '\377\0' >raw`)
	want := map[string]string{
		"shot.png": "real", "logs/[masked:KEY].txt": "key [masked:KEY]\n", "rows.csv": "a,b\r\n", "raw": "\xff\x00",
	}
	if fmt.Sprint(files) != fmt.Sprint(want) || skipped != "" {
		t.Errorf("kept %q and left %q, want %q", files, skipped, want)
	}
}

func TestWhatIsNotKeptIsNamed(t *testing.T) {
	files, skipped := collect(t,
		`echo private >"$OUTSIDE/f"; ln -s "$OUTSIDE/f" link; mkfifo pipe; truncate -s 26M huge; echo fake >shot.png`)
	if len(files) != 1 || files["shot.png"] != "real" {
		t.Errorf("kept %q", files)
	}
	for _, want := range []string{
		"link (not a plain file)", "pipe (not a plain file)", "huge (a file may have 25", "shot.png (its name",
	} {
		if !strings.Contains(skipped, want) {
			t.Errorf("%q lacks %q", skipped, want)
		}
	}
	files, skipped = collect(t, `touch $(seq 150)`)
	if len(files) != maxStepFiles || !strings.Contains(skipped, "a step keeps 100 files") {
		t.Errorf("kept %d files, and said %q", len(files), skipped)
	}
}

func TestFileThatCannotBeMaskedIsNotKept(t *testing.T) {
	files, skipped := collect(t,
		`printf 'caf\351 password=hunter2' >latin1.log; printf '\377\376h\0u\0n\0t\0e\0r\0\062\0' >utf16.log`)
	if len(files) != 1 || strings.Count(skipped, "it holds a secret") != 2 {
		t.Errorf("kept %q, and said %q", files, skipped)
	}
}

func TestCompressedDataLooksLikeNoSecret(t *testing.T) {
	noise := make([]byte, 8<<20)
	_, _ = rand.NewChaCha8([32]byte{}).Read(noise)
	if holdsSecret(string(noise), safe) {
		t.Error("a secret was found in random bytes")
	}
}
