//go:build e2e

package e2e

import (
	"net/http"
	"net/http/httptest"
	"os"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"

	"github.com/proctor-qa/proctor/internal/proctortest"
	"github.com/proctor-qa/proctor/store"
)

func TestProjectLifecycle(t *testing.T) {
	t.Parallel()
	u := newTester(t)
	withFlow(u, cartFlow, "--env", "A=1=2", "--secret", "TOKEN")
	u.Run("project", "new", "--name", "SHOP").Want(2, "exists")
	u.Run("project", "edit", "Shop", "--unset", "TOKEN", "--coder", "Codex").Want(0, "A=1=2", "codex")
	u.Run("project", "clone", "shop", "--name", "copy").Want(0, "1 step")

	u.Run("flow", "import", "copy",
		u.Write(u.Home+"/bad.yaml", "steps:\n  - title: A\n    do: x\n    branches: [{when: w, to: nowhere}]\n")).
		Want(2, "line 4", "nowhere")
	u.Run("flow", "import", "copy", u.Write(u.Home+"/good.yaml", "steps: [{title: Other, do: x}]")).Want(0)
	u.Run("flow", "undo", "copy").Want(0)
	if got, want := u.Run("flow", "export", "copy").Stdout, u.Run("flow", "show", "shop").Stdout; got != want {
		t.Errorf("undo gave\n%s\nwant\n%s", got, want)
	}
	u.Run("flow", "undo", "copy").Want(2, "nothing to undo")

	u.Run("project", "rm", "shop").Want(0)
	if listed := u.Run("project", "list").Want(0, "copy").Stdout; strings.Contains(listed, "shop") {
		t.Errorf("the project is still listed:\n%s", listed)
	}
	wantIn(t, u.Read("cart.json"), cartTotal)
}

func TestRepositoriesAreFetchedByRef(t *testing.T) {
	t.Parallel()
	u := proctortest.New(t)
	commit := func(version string) string {
		u.Write("version", version)
		return u.Commit()
	}
	first, second := commit("one"), commit("two")
	u.Git("tag", "--annotate", "--message", "Two", "v2")
	commit("three")
	url := "file://" + u.Dir
	flow := u.Write(u.Home+"/flow.yaml", "steps: [{title: Version, checks: [{run: cat version, contains: [four]}]}]")
	u.Run("project", "new", "--name", "shop", "--flow-file", flow,
		"--repo", url+"#main", "--repo", url+"#v2", "--repo", url+"#"+first, "--repo", url+"#"+first[:8], "--path", ".").
		Want(0, "project-5")

	fourth := commit("four")
	for i, got := range runShop(u, 0).Commits {
		if want := []string{fourth, second, first, first, fourth}[i]; got.Hash != want {
			t.Errorf("repository %d was tested at %s, want %s", i+1, got.Hash, want)
		}
	}
}

func TestBadRepositoryFailsWithGitsReason(t *testing.T) {
	t.Parallel()
	u := newTester(t)
	locked := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("WWW-Authenticate", `Basic realm="git"`)
		w.WriteHeader(http.StatusUnauthorized)
	}))
	defer locked.Close()
	for url, reason := range map[string]string{
		locked.URL + "/shop.git":                                  "could not read Username",
		"file://" + u.Dir + "#nope":                               "couldn't find remote ref",
		u.Home + "/missing":                                       "does not appear to be a git repository",
		strings.Replace(locked.URL, "//", "//ann:hunter2222@", 1): "holds a credential",
	} {
		if out := u.Run("project", "new", "--name", "shop", "--repo", url).
			Want(2, reason); strings.Contains(out.Stderr, "hunter2222") {
			t.Error("the password was shown")
		}
	}
	u.Run("project", "list").Want(0, "No projects")
}

func TestWrongUsageExitsWithTwo(t *testing.T) {
	t.Parallel()
	u := newTester(t)
	withFlow(u, cartFlow)
	for line, message := range map[string]string{
		"frobnicate":                        "unknown command",
		"run frobnicate":                    "unknown command",
		"run start":                         "missing PROJECT",
		"run start nope":                    "no project",
		"run start shop --coder gpt":        "no coder",
		"run start shop --jobs 0":           "--jobs",
		"run start shop --max-cost NaN":     "--max-cost",
		"run start shop --fail-on terrible": "not a severity",
		"run show last":                     "no run",
		"finding show 00":                   "no finding",
		"flow generate shop --flow-file ../home/flow.yaml": "flow import",
		"flow edit shop --instruction x --step nope":       "no step",
		"test missing.yaml":                                "missing.yaml",
		"project new --name x --path nope":                 "not a folder",
		"project new --name x --secret A=b":                "name alone",
	} {
		u.Run(strings.Fields(line)...).Want(2, message)
	}
	u.Configure("modell: x")
	u.Run("project", "list").Want(2, "modell", "config.yaml")
}

func TestFlowFilesAsPeopleSaveThem(t *testing.T) {
	t.Parallel()
	u := newTester(t)
	const clean = "steps:\n  - id: grüße\n    title: 価格\n    checks:\n      - run: |\n          test -f cart.json\n          cat cart.json\n        contains: [25.00]\n"
	crlf := strings.ReplaceAll(clean, "\n", "\r\n")
	utf16, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(crlf)
	for name, content := range map[string]string{
		"clean.yaml": clean, "with space.YML": "\ufeff" + crlf, "powershell.yaml": utf16, "flow.txt": clean,
	} {
		wantSteps(t, u.Run("test", u.Write(u.Home+"/my tests/"+name, content), "--json").Want(0).Result(), "grüße=passed")
	}
	u.Run("test", u.Write(u.Home+"/latin1.yaml", "goal: caf\xe9\n"+clean)).Want(2, "UTF-8")
	u.Run("test", u.Write(u.Home+"/empty.txt", " \n")).Want(2, "empty")
}

func TestPlanWithADeadModelIsIncomplete(t *testing.T) {
	t.Parallel()
	u, model := newJudgedTester(t)
	model.Reply("flow", "I would rather not.")
	wantEnding(t, u.Run("test", u.Write("plan.txt", "Check the cart."), "--json").Want(3).Result(),
		store.Incomplete, "no flow could be made")
}

func TestPruneKeepsTheNewest(t *testing.T) {
	t.Parallel()
	u := newTester(t)
	withFlow(u, "steps: [{title: A, checks: [{run: 'false'}]}]")
	old, newest := runShop(u, 1), runShop(u, 1)
	u.Run("run", "prune", "--keep", "0", "--older-than", "1").Want(0, "0 runs")
	u.Run("run", "prune", "--keep", "1").Want(0, "1 run")
	u.Run("run", "show", old.ID).Want(2)
	u.Run("run", "list").Want(0, newest.ID)
	u.Run("finding", "list").Want(0, old.Findings[0].ID)
	if _, err := os.Stat(u.Store().RunDir(old.ID)); err == nil {
		t.Error("the pruned run's transcript is still there")
	}
}

func TestDoctorSaysWhatToMend(t *testing.T) {
	t.Parallel()
	newTester(t).Run("doctor").Want(3, "ok  git", "no  model", "no  claude-code", "sudo")
	u, model := newJudgedTester(t)
	u.Run("doctor").Want(0, "ok  builtin")
	if len(model.Requests()) > 0 {
		t.Error("doctor called the model")
	}
}
