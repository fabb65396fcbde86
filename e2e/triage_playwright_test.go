//go:build e2e

package e2e

import (
	"fmt"
	"net"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/proctor-qa/proctor/internal/modeltest"
	"github.com/proctor-qa/proctor/internal/proctortest"
	"github.com/proctor-qa/proctor/store"
)

const triagedFile = "tests/shop.ts"

// triagedShop is a user whose suite has really failed: once for a renamed test id, once for a broken API.
type triagedShop struct {
	*proctortest.User
	t               *testing.T
	model           *modeltest.Server
	renamed, broken store.Group
	// runner is the command that starts the project's Playwright.
	runner []string
}

func newTriagedShop(t *testing.T) *triagedShop {
	t.Helper()
	s := newShopSuite(t)
	s.Setenv(s.model.Env()...)
	s.playwright("test").Want(1)
	return s
}

// newShopSuite has the suite committed and not yet run, and no model set up.
func newShopSuite(t *testing.T) *triagedShop {
	t.Helper()
	s := &triagedShop{User: proctortest.New(t), t: t, model: modeltest.New(t)}
	listener, err := new(net.ListenConfig).Listen(t.Context(), "tcp", "127.0.0.1:0")
	s.check(err)
	s.check(listener.Close())
	s.Install("node", "npx")
	s.runner = []string{"npx", "--no-install", "playwright"}
	s.Setenv(fmt.Sprint("SHOP_PORT=", listener.Addr().(*net.TCPAddr).Port),
		"TMPDIR="+s.Home, "npm_config_update_notifier=false")
	s.check(os.CopyFS(s.Dir, os.DirFS("testdata/triage")))
	s.check(os.Symlink(filepath.Join(proctortest.Tools(), "playwright/node_modules"), s.Path("node_modules")))
	s.Write("package.json", "{}")
	s.Write(".gitignore", "node_modules\ntest-results\nreport.json\n.cache\nblob*\n")
	s.Commit()
	return s
}

func (s *triagedShop) playwright(args ...string) proctortest.Output {
	return s.Finish(s.Program(filepath.Join(s.Bin, s.runner[0]), slices.Concat(s.runner[1:], args)...))
}

func (s *triagedShop) check(err error) {
	s.t.Helper()
	if err != nil {
		s.t.Fatal(err)
	}
}

// triage runs a command, and wants this exit code and "outcome/reason".
func (s *triagedShop) triage(exit int, ending string, args ...string) store.Result {
	s.t.Helper()
	out := s.Run(slices.Concat([]string{"triage"}, args, []string{"--json"})...).Want(exit)
	result := out.Result()
	if result.Outcome+"/"+result.ReasonCode != ending {
		s.t.Fatalf("want %s; %s", ending, out)
	}
	return result
}

func (s *triagedShop) cite(g store.Group, quotes ...string) (citations []store.Citation) {
	for _, quote := range quotes {
		for _, item := range g.Evidence {
			if strings.Contains(item.Text, quote) {
				citations = append(citations, store.Citation{Item: item.Number, Quote: quote})
			}
		}
	}
	return citations
}

func (s *triagedShop) diagnose() {
	s.t.Helper()
	preview := s.triage(3, "not-approved/approval-needed", "diagnose", "report.json")
	s.scriptDiagnosis(preview)
	s.triage(0, "diagnosed/causes-found", "diagnose", "report.json", "--approve", preview.Triage.Approve)
}

func (s *triagedShop) scriptDiagnosis(preview store.Result) {
	for _, g := range preview.Groups {
		if g.Tests[0].Title[0] == "cart" {
			s.renamed = g
		} else {
			s.broken = g
		}
	}
	cause := func(g store.Group, owner string, quotes ...string) map[string]any {
		return map[string]any{
			"group": g.Number, "owner": owner, "evidence": s.cite(g, quotes...), "cause": "A cause.",
			"advice": "", "title": "Orders answer 500", "severity": "high", "expected": "", "actual": "",
		}
	}
	s.model.Reply("diagnosis", map[string]any{"causes": []any{
		cause(s.renamed, "test-support", "add-to-cart", "add-to-basket"), cause(s.broken, "application", "no such column"),
	}})
}

func (s *triagedShop) scriptRepair(testID string) {
	s.model.Reply("repair",
		map[string]any{"intent": "Add a mug.", "preserves": "The count is checked.", "declined": "", "edits": []any{
			map[string]any{
				"file": triagedFile, "old": "add-to-cart", "new": testID,
				"reason": "Renamed.", "evidence": s.cite(s.renamed, "add-to-basket"),
			},
		}})
}

// patch has the model propose this test id, and gives both approvals.
func (s *triagedShop) patch(testID string, flags ...string) {
	s.t.Helper()
	s.scriptRepair(testID)
	fix := append([]string{"fix"}, flags...)
	preview := s.triage(0, "previewed/dry-run", append(fix, "--dry-run")...)
	proposal := s.triage(0, "proposed/keeps-rules", append(fix, "--approve", preview.Triage.Approve)...)
	s.wantChanged("")
	s.triage(0, "applied/awaiting-validation", "fix", "--approve", proposal.Triage.Approve)
	s.wantChanged("M " + triagedFile)
}

func (s *triagedShop) applyAgain() {
	s.t.Helper()
	s.triage(0, "applied/awaiting-validation", "fix", "--approve", s.triage(0, "previewed/dry-run", "fix", "--dry-run").
		Triage.Approve)
}

func (s *triagedShop) wantChanged(want string) {
	s.t.Helper()
	if got := s.Git("status", "--porcelain"); got != want {
		s.t.Fatalf("git status is %q, want %q", got, want)
	}
}

func TestTriageWithRealPlaywright(t *testing.T) {
	s := newTriagedShop(t)
	report, traces := s.Read("report.json"), func() []string {
		found, _ := filepath.Glob(s.Path("test-results/*/trace.zip"))
		return found
	}
	originals := fmt.Sprint(traces())
	scenario := func(name string, play func()) {
		t.Log(name)
		s.Git("checkout", "--", ".")
		s.diagnose()
		play()
	}

	scenario("an application fault is a finding, and is not repaired", func() {
		s.triage(1, "refused/application-fault", "fix", "--group", fmt.Sprint(s.broken.Number))
		s.Run("finding", "list").Want(0, "Orders answer 500")
	})

	scenario("a wrong patch is rolled back, and so is the one retry", func() {
		s.patch("add-to-bag")
		s.triage(1, "rolled-back/target-failed", "validate")
		s.wantChanged("")
		s.triage(2, "invalid-input/retry-needed", "fix")
		s.patch("add-to-box", "--retry")
		if prompt := s.model.Named("repair")[1].Prompt; !strings.Contains(prompt, "waiting for getByTestId('add-to-bag')") {
			t.Errorf("the retry lacks the evidence of the validation:\n%s", prompt)
		}
		s.triage(1, "rolled-back/retry-exhausted", "validate")
		s.wantChanged("")
		s.triage(1, "refused/retry-exhausted", "fix", "--retry")
	})

	scenario("a later edit is not overwritten", func() {
		s.patch("add-to-basket")
		mine := s.Read(triagedFile) + "// mine\n"
		s.Write(triagedFile, mine)
		s.triage(3, "rollback-conflicted/later-edits", "validate")
		if s.Read(triagedFile) != mine {
			t.Error("the edit is gone")
		}
		s.Git("checkout", "--", ".")
		s.triage(0, "rolled-back/requested", "rollback")
	})

	scenario("a killed validation is recovered from, and the same patch then repairs the test", func() {
		s.patch("add-to-basket")
		s.Run("triage", "validate", "--no-follow").Want(0)
		s.AwaitProcess("node server.mjs")
		s.check(syscall.Kill(s.AwaitWorker().PID, syscall.SIGKILL))
		s.triage(1, "rolled-back/recovered", "fix")
		s.wantChanged("")
		s.AwaitNoProcess()

		s.applyAgain()
		s.triage(1, "rolled-back/check-interrupted", "validate", "--timeout", "1ms")
		s.wantChanged("")

		s.applyAgain()
		s.Setenv("SHOP_STAMP=.cache/stamp")
		result := s.triage(0, "repaired/checks-passed", "validate", "--writable", ".cache")
		if stamp := s.Read(".cache/stamp"); stamp != "read-only" {
			t.Errorf("the project was %s during the validation", stamp)
		}
		if apart := fmt.Sprint(result.Triage.Apart); apart != "[cart.spec.ts › lists orders]" {
			t.Errorf("reported apart: %s", apart)
		}
		s.wantChanged("M " + triagedFile)
		s.Run("run", "report", result.ID).
			Want(0, "test-support (evidence: strong)", "+  const button = page.getByTestId('add-to-basket');")
		s.AwaitNoProcess()
	})

	if s.Read("report.json") != report || fmt.Sprint(traces()) != originals || len(traces()) != 2 {
		t.Error("the original evidence changed")
	}
	for _, request := range s.model.Requests() {
		if strings.Contains(string(request.Body), "plum-and-pear") {
			t.Errorf("the password was sent: %s", request.Body)
		}
	}
	if files := s.FilesHolding("plum-and-pear"); files != nil {
		t.Errorf("the password is stored in %q", files)
	}
}
