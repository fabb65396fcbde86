package report

import (
	"bytes"
	"encoding/base64"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"golang.org/x/net/html"

	"github.com/proctor-qa/proctor/store"
)

// elements lists a page's elements, and the names of their attributes.
func elements(t *testing.T, s store.SuiteResult) string {
	t.Helper()
	root, err := html.Parse(strings.NewReader(formatted(t, HTML, s)))
	if err != nil {
		t.Fatal(err)
	}
	var found []string
	for node := range root.Descendants() {
		if node.Type == html.ElementNode {
			found = append(found, fmt.Sprint(node.Data, mapped(node.Attr, func(a html.Attribute) string { return a.Key })))
		}
	}
	return strings.Join(found, " ")
}

func TestOthersTextStaysTextInHTML(t *testing.T) {
	for _, sample := range []func(func(string) string) store.SuiteResult{
		func(others func(string) string) store.SuiteResult { return sampleSuite(others, everyStanding...) },
		func(others func(string) string) store.SuiteResult {
			return store.SuiteResult{Result: sampleRun(others)}
		},
	} {
		awkward := sample(func(s string) string { return s + "\"'></pre></title><img src=x onload=y><!-- \x1b[1m\u202e" })
		if got, want := elements(t, awkward), elements(t, sample(asWritten)); got != want {
			t.Errorf("got\n%s, want\n%s", got, want)
		}
		if strings.ContainsAny(formatted(t, HTML, awkward), "\x1b\u202e") {
			t.Error("a control character is in the page")
		}
	}
}

func TestHTMLOfOneRun(t *testing.T) {
	wantAll(t, formatted(t, HTML, store.SuiteResult{Result: sampleRun(asWritten)}),
		"Test run failed (partial)", "Total ignores quantity", "Label is clipped",
		"Old logo", "Search fails", "The cart undercharges.", "The button was renamed", "skips a test", "$0.12")
	if got := formatted(t, HTML, store.SuiteResult{Result: hugeRun()}); len(got) > 16<<20 ||
		!strings.Contains(got, "The last one") {
		t.Errorf("a huge run has %d bytes", len(got))
	}
}

func TestScreenshotsOfFailuresGetRoomFirst(t *testing.T) {
	dir := t.TempDir()
	keep := func(name, content string, size int) store.Artifact {
		data := append([]byte("\x89PNG\r\n\x1a\n"+content), make([]byte, size)...)
		if err := os.WriteFile(filepath.Join(dir, name), data, 0o600); err != nil {
			t.Fatal(err)
		}
		return store.Artifact{Name: name, Path: filepath.Join(dir, name), Size: len(data)}
	}
	s := sampleSuite(asWritten, Passed, Flaky, Failed)
	s.Runs[0].Steps[0].Artifacts = []store.Artifact{
		keep("passed.png", "P", 9<<20), {Name: "svg.png", Data: []byte("<svg onload=x>")},
	}
	s.Runs[1].Earlier[0].Steps[0].Artifacts = []store.Artifact{
		keep("flaky.png", "L", 0), {Name: "pruned.png", Path: filepath.Join(dir, "gone")},
	}
	s.Runs[2].Steps[0].Artifacts = []store.Artifact{keep("failed.png", "F", 9<<20)}

	got := formatted(t, HTML, WithScreenshots(s))
	for content, want := range map[string]int{"F": 1, "L": 1, "P": 0} {
		if n := strings.Count(got,
			`src="data:image/png;base64,`+base64.StdEncoding.EncodeToString([]byte("\x89PNG\r\n\x1a\n"+content))); n != want {
			t.Errorf("picture %s is there %d times, want %d", content, n, want)
		}
	}
	if strings.Count(got, "<img") != 2 || strings.Count(got, "a report holds 16 MiB") != 1 ||
		strings.Count(got, "not on the machine") != 2 {
		t.Error("the page does not say why three pictures are absent")
	}
	if bytes.Contains([]byte(formatted(t, HTML, s)), []byte("<img")) {
		t.Error("HTML read a file by itself")
	}
}

func BenchmarkHTMLOf500Flows(b *testing.B) {
	s := sampleSuite(asWritten, slices.Repeat(everyStanding, 100)...)
	for b.Loop() {
		if _, err := HTML(s); err != nil {
			b.Fatal(err)
		}
	}
}
