package cli

import (
	"os"
	"strings"
	"testing"

	"github.com/spf13/cobra"

	"github.com/proctor-qa/proctor/store"
)

// resultOf writes content to the file "out", hands a command line to invalidateOldResults, and returns what is left.
func resultOf(t *testing.T, content, line string) (string, error) {
	t.Helper()
	if err := os.WriteFile("out", []byte(content), 0o600); err != nil {
		t.Fatal(err)
	}
	args := strings.Fields(line)
	cmd, _, _ := newRoot(discarded).Find(args)
	err := invalidateOldResults(cmd, args)
	left, _ := os.ReadFile("out")
	return string(left), err
}

func greenFile(t *testing.T, flag resultFlag, kind store.Kind) string {
	t.Helper()
	if flag.format == nil {
		return `{"max_tokens":9,"messages":[{"role":"user"}]}`
	}
	content, err := flag.format(store.SuiteResult{
		Result: store.Result{Run: store.Run{Kind: kind, Status: store.Passed, ProjectName: "shop"}},
	})
	if err != nil {
		t.Fatal(err)
	}
	return string(content)
}

func TestEveryCommandRetiresTheResultsThatItNames(t *testing.T) {
	t.Chdir(t.TempDir())
	var visit func(*cobra.Command)
	visit = func(cmd *cobra.Command) {
		for _, flag := range resultFlags {
			if cmd.Flags().Lookup(flag.name) == nil {
				continue
			}
			for _, kind := range []store.Kind{store.KindFlow, store.KindSuite, store.KindSite, store.KindTriage, store.KindFix} {
				line := strings.TrimPrefix(cmd.CommandPath(), "proctor") + " --no-such-flag --" + flag.name + " out"
				left, err := resultOf(t, greenFile(t, flag, kind), line)
				if err != nil || (flag.format == nil) != (left == "") ||
					left != "" && !strings.Contains(left, "the run did not finish") {
					t.Errorf("%s, over a green %s: %v, and it left %.200s", line, kind, err, left)
				}
			}
		}
		for _, child := range cmd.Commands() {
			visit(child)
		}
	}
	visit(newRoot(discarded))
}

func TestNoSpellingOfAMistakeLeavesAGreenFile(t *testing.T) {
	t.Chdir(t.TempDir())
	junit, markdown := greenFile(t, resultFlags[0], store.KindFlow), greenFile(t, resultFlags[2], store.KindFlow)
	for line, green := range map[string]string{
		"test --timeout 20 --junit=out": junit, "tset --junit out": junit,
		"site chek x --junit ./out": junit, "--junit out test": junit,
		"test --timeout --junit out": junit, "test --html --junit out": junit, "test --junit out --junit other": junit,
		"test --junti out": junit, "test -junit out": junit, "test --junit-xml=out": junit, "test --JUnit out": junit,
		"test --junit out --help": junit, "run list --junit out": junit, "test --html out": junit,
		"test --junit out":      "\ufeff<?xml version=\"1.0\"?>\r\n<!-- by another tool -->\r\n<testsuite failures=\"0\"/>",
		"run report x -o out":   markdown,
		"run report x -oout":    markdown,
		"run report -o=out -zz": markdown,
	} {
		if left, _ := resultOf(t, green, line); !strings.Contains(left, "the run did not finish") {
			t.Errorf("%s left %.200s", line, left)
		}
	}
}

func TestAFileThatIsNoResultOrIsAnInputIsLeftAlone(t *testing.T) {
	t.Chdir(t.TempDir())
	if err := os.Symlink("out", "link"); err != nil {
		t.Fatal(err)
	}
	junit := greenFile(t, resultFlags[0], store.KindFlow)
	for _, c := range []struct {
		line, content string
		refused       bool
	}{
		{"test --junit out", "steps: []", true},
		{"test --junit out", `<?xml version="1.0"?><project/>`, true},
		{"test --html out", "<!doctype html><title>Our shop</title>", true},
		{"run report last -o out", "# Test run checklist\n", true},
		{"triage diagnose r.json --payload out", `{"config":{},"suites":[]}`, true},
		{"triage diagnose out --junit link", junit, true},
		{"site check x --config=link --junit out", junit, true},
		{"test --junti out", "steps: []", false},
		{"triage diagnose --report out", junit, false},
		{"test --json out", junit, false},
		{"test -- --junit out", junit, false},
	} {
		if left, err := resultOf(t, c.content, c.line); left != c.content || (err != nil) != c.refused {
			t.Errorf("%s: %v, and it left %.200s", c.line, err, left)
		}
	}
}

func TestCompletingALineChangesNoFile(t *testing.T) {
	t.Chdir(t.TempDir())
	junit := greenFile(t, resultFlags[0], store.KindFlow)
	_, _ = resultOf(t, junit, "test")
	root := newRoot(discarded)
	_, err := execute(t.Context(), root, []string{cobra.ShellCompRequestCmd, "test", "--junit", "out", "--ti"})
	if left, _ := os.ReadFile("out"); err != nil || string(left) != junit {
		t.Errorf("%v, and it left %s", err, left)
	}
}
