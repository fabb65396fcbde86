package playwright

import (
	"archive/zip"
	"bytes"
	"encoding/json"
	"io"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"unicode/utf16"

	"github.com/proctor-qa/proctor/store"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func TestEveryRecordedRunEndsAsItDid(t *testing.T) {
	var truth struct {
		Runs map[string]struct {
			Report, Outcome string
			Failures        []store.Test
		}
	}
	check(t, json.Unmarshal(must(os.ReadFile("../testdata/truth.json")), &truth))
	endings := map[string]Ending{
		"failures": HadFailures, "no-failures": NoFailures, "interrupted": Interrupted,
		"report-errors": HadErrors, "nothing-ran": NothingRan,
		"rerun-passed": NoFailures, "rerun-skipped": NothingRan, "rerun-failed": HadFailures,
	}
	if len(truth.Runs) != 20 {
		t.Fatalf("%d runs", len(truth.Runs))
	}
	for name, run := range truth.Runs {
		report := must(ReadReport(filepath.Join("../testdata/runs", name, run.Report)))
		want, known := endings[run.Outcome]
		if !known {
			want = endings[name]
		}
		var got, wanted []string
		for _, test := range report.Tests {
			if test.State() == Failed {
				got = append(got, store.Test{Project: test.Project, File: test.File, Title: test.Title}.String())
			}
		}
		for _, test := range run.Failures {
			wanted = append(wanted, test.String())
		}
		if report.Ending() != want || !slices.Equal(sortedUnique(got), sortedUnique(wanted)) {
			t.Errorf("%s: ending %d, want %d; failures %q, want %q", name, report.Ending(), want, got, wanted)
		}
	}
}

func TestAReportAsPeopleSaveIt(t *testing.T) {
	source := string(must(os.ReadFile("../testdata/runs/shard/report.json")))
	wide := []byte{0xff, 0xfe}
	for _, unit := range utf16.Encode([]rune(source)) {
		wide = append(wide, byte(unit), byte(unit>>8))
	}
	for content, problem := range map[string]string{
		"\ufeff" + strings.ReplaceAll(source, "\n", "\r\n"): "",
		string(wide):                       "",
		`{"config": 1}` + "\n" + source:    "",
		source[:len(source)/2]:             "cut short",
		`<testsuites></testsuites>`:        "not a Playwright JSON report",
		"":                                 "not a Playwright JSON report",
		strings.Repeat(`{"config":`, 9999): "cut short",
	} {
		file := filepath.Join(t.TempDir(), "report.json")
		check(t, os.WriteFile(file, []byte(content), 0o600))
		report, err := ReadReport(file)
		if problem == "" && (err != nil || report.Shard != "2/2") ||
			problem != "" && (err == nil || !strings.Contains(err.Error(), problem)) {
			t.Errorf("%.30q: %v, want %q", content, err, problem)
		}
	}
}

func TestNoPathLeavesTheProjectOrItsResults(t *testing.T) {
	base := t.TempDir()
	project := filepath.Join(base, "project")
	check(t, os.MkdirAll(project+"/test-results", 0o700))
	for _, name := range []string{"outside.ts", "project/test-results/inside", "project/.env"} {
		check(t, os.WriteFile(filepath.Join(base, name), []byte("x"), 0o600))
	}
	check(t, os.Symlink(base+"/outside.ts", project+"/test-results/link"))
	check(t, os.Symlink(base+"/outside.ts", project+"/link.ts"))
	files := must(OpenFiles(&Report{
		ConfigFile: "C:/ci/playwright.config.ts", ProjectDir: "C:/ci", OutputDirs: []string{"C:/ci/test-results"},
	}, project, project))
	defer func() { _ = files.Close() }()
	for name, reachable := range map[string]bool{
		`C:\ci\test-results\inside`: true, "C:/ci/test-results/link": false, "C:/ci/test-results/../../outside.ts": false,
		"C:/ci/test-results/../.env": false, base + "/outside.ts": false,
	} {
		if file, _, err := files.Attachment(name); (err == nil) != reachable {
			t.Errorf("%s: %v", name, err)
		} else if err == nil {
			check(t, file.Close())
		}
	}
	for _, name := range []string{"link.ts", "../outside.ts", base + "/outside.ts", ".env"} {
		if _, err := files.Source(name); err == nil {
			t.Errorf("read %s", name)
		}
	}
}

func archive(events string) []byte {
	var out bytes.Buffer
	w := zip.NewWriter(&out)
	must(io.WriteString(must(w.Create("0-trace.trace")), events))
	_ = w.Close()
	return out.Bytes()
}

func snapshot(html string) string {
	return `{"type":"frame-snapshot","snapshot":{"isMainFrame":true,"html":` + html + "}}\n"
}

func TestBadArchivesAreRefused(t *testing.T) {
	var bomb bytes.Buffer
	w := zip.NewWriter(&bomb)
	must(w.CreateRaw(&zip.FileHeader{Name: "test.trace", Method: zip.Deflate, UncompressedSize64: maxEventBytes + 1}))
	check(t, w.Close())
	doubling := snapshot(`["P",{},"x"]`) + snapshot(`["P",{},[[1,1]],[[1,1]]]`) +
		strings.Repeat(snapshot(`["P",{},[[1,0]],[[1,0]]]`), 40)
	for problem, contents := range map[string][][]byte{
		"limit of 256 MiB": {bomb.Bytes()},
		"damaged":          {archive("{}")[:40], archive("{half"), archive(snapshot("[[3,0]]")), archive(doubling)},
	} {
		for i, content := range contents {
			if _, err := readTrace(bytes.NewReader(content), int64(len(content))); err == nil ||
				!strings.Contains(err.Error(), problem) {
				t.Errorf("%s %d: %v", problem, i, err)
			}
		}
	}
}

func TestRerunPicksExactlyTheNamedTests(t *testing.T) {
	command := Suite{}.Rerun("target",
		[]store.Test{{File: "cart.spec.ts", Title: []string{"cart", "charges (2 x $12.50) for [masked:secret-1]"}}})
	grep := regexp.MustCompile(regexp.MustCompile(`'--grep=(.*?)'`).FindStringSubmatch(command)[1])
	for title, picked := range map[string]bool{
		" cart.spec.ts cart @slow charges (2 x $12.50) for x @smoke": true,
		" cart.spec.ts cart charges (2 x $12x50) for x":              false,
	} {
		if grep.MatchString(title) != picked {
			t.Errorf("%s on %q", grep, title)
		}
	}
	if strings.Contains(command, "--project") {
		t.Errorf("a project without a name is named: %s", command)
	}
}

func FuzzReport(f *testing.F) {
	f.Add(
		`{"config":{},"suites":[{"specs":[{"tests":[{"results":[{"errors":[{"message":"x\n> 1 | a\n    at b:1:2"}]}]}]}]}],"stats":{}}`,
	)
	f.Fuzz(func(t *testing.T, source string) {
		if report, err := parseReport(source); err == nil && report.Ending() == HadFailures && len(report.Tests) == 0 {
			t.Error("failures without tests")
		}
	})
}

func FuzzTrace(f *testing.F) {
	f.Add(snapshot(`["P",{"id":"a"},"x"]`) + snapshot("[[1,1]]"))
	f.Add(`{"type":"resource-snapshot","snapshot":{"response":{"status":500}}}`)
	f.Fuzz(func(t *testing.T, events string) {
		content := archive(events)
		if trace, err := readTrace(bytes.NewReader(content), int64(len(content))); (trace == nil) == (err == nil) {
			t.Errorf("%v with %v", trace, err)
		}
	})
}

func TestCommandsFitTheInstalledPlaywright(t *testing.T) {
	const manifest = "node_modules/@playwright/test/package.json"
	for _, c := range []struct {
		recorded, file, content, program string
		onlyChanged                      bool
	}{
		{"1.65.2", manifest, `{"version":"1.45.3"}`, "npx", false},
		{"1.40.1", manifest, `{"version":"1.46.0"}`, "npx", true},
		{"1.40.1", ".pnp.cjs", "", "yarn", false},
		{"", ".pnp.cjs", "", "yarn", true},
	} {
		workspace := t.TempDir()
		check(t, os.MkdirAll(filepath.Dir(workspace+"/"+c.file), 0o700))
		check(t, os.WriteFile(workspace+"/"+c.file, []byte(c.content), 0o600))
		command := Suite{Version: c.recorded}.InstalledAt(workspace+"/packages/shop").Affected("affected", "abc")
		if !strings.Contains(command, `_NAME="$PROCTOR_ARTIFACTS/affected/report.json" `+c.program) ||
			strings.Contains(command, "--only-changed") != c.onlyChanged {
			t.Errorf("%+v: %s", c, command)
		}
	}
}
