package suite

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"

	"github.com/proctor-qa/proctor/internal/project"
	"github.com/proctor-qa/proctor/store"
)

const aFlow = "steps: [{id: a, title: A, checks: [{run: 'true'}]}]\n"

// inRepository makes the current folder a repository with these files, given as pairs of a path and its text.
func inRepository(t *testing.T, pairs ...string) {
	t.Helper()
	t.Chdir(t.TempDir())
	for pair := range slices.Chunk(append(pairs, ".git/HEAD", ""), 2) {
		must(t, os.MkdirAll(filepath.Dir(pair[0]), 0o755))
		must(t, os.WriteFile(pair[0], []byte(pair[1]), 0o644))
	}
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func load(t *testing.T) *Suite {
	t.Helper()
	s, err := Load("qa")
	must(t, err)
	return s
}

func wantError(t *testing.T, err error, want string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), want) {
		t.Errorf("the error is %v, want %q", err, want)
	}
}

func TestWhatASuitesFileMayNotSay(t *testing.T) {
	for source, want := range map[string]string{
		"provider: openai":                                           `"provider"`,
		"coder: codex":                                               `"coder"`,
		"environments: {a: {sandbox: }}":                             `"sandbox"`,
		"secrets: [ANTHROPIC_API_KEY]":                               "steers proctor",
		"secrets: [GEMINI_API_KEY]":                                  "steers proctor",
		"environments: {a: {secrets: [OPENROUTER_API_KEY]}}":         "steers proctor",
		"environments: {a: {env: {PATH: bin}}}":                      "steers proctor",
		"environments: {a: {env: {https_proxy: x}}}":                 "steers proctor",
		"environments: {a: {env: {LD_PRELOAD: x}}}":                  "steers proctor",
		"environments: {a: {env: {a-b: x}}}":                         "not a variable's name",
		"secrets: [T]\nenvironments: {a: {env: {T: x}}}":             "line 2: T is both",
		"environments: {a: {services: [{ready: 'true'}]}}":           `no "run"`,
		"known: [{finding: 3f2a, reason: x}]":                        "whole id",
		"known: [{finding: 3f2a9c41d07e}]":                           `needs a "reason"`,
		"known: [{finding: 3f2a9c41d07e, reason: x, until: 1.2.27}]": "not a date",
		"setup: [{title: A, checks: [{}]}]":                          "line 1",
	} {
		wantError(t, new(Suite).parse(source), want)
	}
	if err := new(Suite).parse("secrets: [TOKEN=hunter2]"); err == nil || strings.Contains(err.Error(), "hunter2") {
		t.Errorf("a secret with a value gave %v", err)
	}
}

func TestASuitesFileIsReadAndEditedAsPeopleSaveIt(t *testing.T) {
	const clean = "# Ours\nname: shop\nenvironments:\n  staging: {env: {PORT: 80}}\n  local:\n"
	wide, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(clean)
	for name, source := range map[string]string{
		"proctor.yaml": "\ufeff" + clean, "Proctor.YAML": strings.ReplaceAll(clean, "\n", "\r\n"), "proctor.yml": wide,
	} {
		inRepository(t, "qa/"+name, source)
		s := load(t)
		if first, _ := s.Environment(""); s.Name != "shop" || first != "staging" ||
			s.EnvironmentsMap[first].Env["PORT"] != "80" || len(s.Environments) != 2 {
			t.Errorf("%s gave %+v", name, s)
		}
		if found := Find(); found != s.Dir {
			t.Errorf("with %s, Find gave %q", name, found)
		}
		// YAML would take this id for a number.
		finding := []store.Finding{{ID: "123456789e12"}}
		must(t, (&ProblemInSuite{s, finding}).Ignore(nil, "a: b # c", "2999-01-01"))
		if known := load(t).
			Known; !slices.Equal(known, []store.Known{{Finding: "123456789e12", Reason: "a: b # c", Until: "2999-01-01"}}) {
			t.Errorf("%s knows %+v", name, known)
		}
		must(t, (&ProblemInSuite{load(t), finding}).Reopen(nil))
		if after, _ := os.ReadFile("qa/" + name); string(after) != source {
			t.Errorf("%s became %q", name, after)
		}
	}
}

func TestFindLooksTwoFoldersDownAndNotInOthersCode(t *testing.T) {
	inRepository(t, "node_modules/a/proctor.yaml", "", ".cache/proctor.yaml",
		"", "a/b/c/proctor.yaml", "", "tests/e2e/proctor.yml", "")
	if found := Find(); !strings.HasSuffix(found, "/tests/e2e") {
		t.Errorf("Find gave %q", found)
	}
}

func TestEntries(t *testing.T) {
	inRepository(t, "qa/proctor.yaml", "", "qa/b.flow.yaml", aFlow,
		"qa/b.plan.txt", "B", "qa/a/c.PLAN.md", "C", "qa/d.flow.yml", aFlow,
		"qa/stray.yaml", aFlow, "qa/data.yaml", "mugs: 2",
		"qa/.hidden.flow.yaml", aFlow, "qa/node_modules/e.flow.yaml", aFlow,
		"qa/inner/proctor.yaml", "", "qa/inner/f.flow.yaml", aFlow)
	entries, strays, err := load(t).Entries()
	must(t, err)
	var got []string
	for _, e := range entries {
		got = append(got, fmt.Sprint(e.Name, " ", e.Saved, " ", e.Plan != ""))
	}
	if want := []string{"a/c false true", "b true true", "d true false"}; !slices.Equal(got, want) ||
		!slices.Equal(strays, []string{"qa/stray.yaml"}) {
		t.Errorf("the entries are %q and the strays %q", got, strays)
	}
	_, _, err = locate([]string{"qa/b.flow.yaml", "qa/inner"})
	wantError(t, err, "one suite")
	must(t, os.WriteFile("qa/d.flow.yaml", nil, 0o644))
	_, _, err = load(t).Entries()
	wantError(t, err, `both the flow "d"`)
}

func TestReadSaysWhenThePlanHasChanged(t *testing.T) {
	for plan, changed := range map[string]bool{
		"One.\nTwo.\n": false, "\ufeffOne.\r\nTwo.": false, "One.\nThree.\n": true,
	} {
		inRepository(t, "qa/a.plan.txt", plan, "qa/a.flow.yaml",
			"from_plan: '"+project.PlanDigest("One.\nTwo.\n")+"'\n"+aFlow)
		s := load(t)
		entries, _, _ := s.Entries()
		if loaded, err := s.Read(entries[0]); err != nil || loaded.PlanChanged != changed {
			t.Errorf("with %q, changed is %v (%v)", plan, loaded.PlanChanged, err)
		}
	}
}

func TestShardsAreEvenAndHoldEachFlowOnce(t *testing.T) {
	var flows []LoadedFlow
	for count := 1; count <= 12; count++ {
		flows = append(flows, LoadedFlow{Entry: Entry{Name: fmt.Sprintf("%02d", count)}})
		for shards := 1; shards <= count; shards++ {
			var all []string
			for shard := 1; shard <= shards; shard++ {
				own, err := inShard(flows, shard, shards)
				if extra := len(own) - count/shards; err != nil || extra < 0 || extra > 1 {
					t.Errorf("shard %d/%d has %d of %d flows (%v)", shard, shards, len(own), count, err)
				}
				all = append(all, namesOf(own)...)
			}
			slices.Sort(all)
			if !slices.Equal(all, namesOf(flows)) {
				t.Errorf("%d shards of %d flows hold %v", shards, count, all)
			}
		}
		_, err := inShard(flows, count+1, count+1)
		wantError(t, err, "selects nothing")
	}
}
