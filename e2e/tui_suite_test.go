//go:build e2e

package e2e

import (
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/proctor-qa/proctor/internal/proctortest"
	"github.com/proctor-qa/proctor/internal/termtest"
	"github.com/proctor-qa/proctor/store"
)

const screenCheckout = `# The money path
goal: The cart adds up
tags: [smoke]
steps:
  - id: total
    title: Check the total   # as the shop prints it
    criteria: [The total is 25.00]
    checks:
      - run: echo "total $TOTAL"
        expect: [{contains: "25.00", covers: [1]}]
`

// screenSuite has a flow that fails on staging alone, and one that always passes.
func screenSuite(t *testing.T) *proctortest.User {
	u := proctortest.New(t)
	u.Write("qa/proctor.yaml",
		"name: shop\nenvironments:\n  local: {env: {TOTAL: '25.00'}}\n  staging: {env: {TOTAL: '30.00'}}\n")
	u.Write("qa/checkout.flow.yaml", screenCheckout)
	u.Write("qa/login.flow.yaml", "steps: [{id: in, title: Sign in, checks: [{run: echo welcome}]}]\n")
	u.Commit()
	return u
}

// wantLastSuiteRun says where the newest run was, and of which flows.
func wantLastSuiteRun(t *testing.T, u *proctortest.User, want string) store.Result {
	t.Helper()
	result, err := u.Store().Result("last")
	if err != nil {
		t.Fatal(err)
	}
	got := string(result.Kind) + " on " + result.Environment + ":"
	for _, step := range result.Steps {
		got += " " + step.ID
	}
	if got != want {
		t.Fatalf("the last run is %q, want %q", got, want)
	}
	return result
}

func TestTUIOpensOnTheSuiteAndOnlyReads(t *testing.T) {
	t.Parallel()
	u := screenSuite(t)
	u.Write("qa/bad.flow.yaml", "steps: [{title: A, chekcs: []}]\n")
	u.Write("qa/search.plan.txt", "Search for mugs.\n")
	u.Write("qa/old.plan.txt", "A plan that has changed.\n")
	u.Write("qa/old.flow.yaml",
		"from_plan: abcdef\nsteps: [{title: Look, do: Look, criteria: [One, Two], checks: [{run: 'true', covers: [1]}]}]\n")
	u.Commit()
	term := openTUI(t, u).See("shop › suite", "[local]", "broken", `"chekcs"`,
		"plan only", "plan changed", "#smoke", "1 broken file", "5 never run")
	seeStraightBorders(term)
	term.Press("enter").See("Its file is broken")
	term.Press("n").See("1 of 2 criteria")
	term.Press("/").Type("#smoke").Press("enter").See("1 of 1", "The cart adds up")
	term.Press("esc").See("2 of 5")
	u.Write("qa/bad.flow.yaml", "steps: [{title: A, checks: [{run: 'true'}]}]\n")
	term.Lose("broken")
	u.Git("checkout", "qa/bad.flow.yaml")
	term.Press("esc").See("Welcome")
	term.Press("o").See("shop › suite")
	wantExit(t, term.Press("q"), 0)
	projects, _ := u.Store().Projects()
	if runs, _ := u.Store().Runs(store.RunFilter{}); len(projects)+len(runs) > 0 ||
		u.Git("status", "--porcelain", "--ignored") != "" {
		t.Errorf("looking made %d projects and %d runs, and left %q",
			len(projects), len(runs), u.Git("status", "--porcelain", "--ignored"))
	}
}

func TestTUIBrokenSuiteFileIsShownAndCanBeMended(t *testing.T) {
	t.Parallel()
	u := screenSuite(t)
	u.Write("qa/proctor.yaml", "name: shop\nenvronments: {}\n")
	u.Setenv("EDITOR=sed -i s/envronments/environments/")
	term := openTUI(t, u).See("The suite cannot be read", "qa/proctor.yaml", "envronments")
	term.Press("a").See("S edits its file")
	term.Press("esc").See("Welcome")
	term.Press("o").See("The suite cannot be read")
	term.Press("S").See("checkout", "2 never run")
}

func TestTUIRunsAllTheFailedAndTheMarkedInEachEnvironment(t *testing.T) {
	t.Parallel()
	u := screenSuite(t)
	term := openTUI(t, u).See("2 never run")
	term.Press("o", "a").See("staging › suite run", "1 failed, 1 passed", runEnded)
	wantLastSuiteRun(t, u, "suite on staging: checkout login")
	term.Press("down").See("1 Check the total", "total 30.00")
	term.Press("R").See("1 passed, 1 failed, 0 flaky")
	term.Press("esc").See(runEnded).Press("u").See("1/1", runEnded)
	wantLastSuiteRun(t, u, "suite on staging: checkout")
	term.Press("enter").See("staging › checkout › run", "qa/checkout.flow.yaml")
	term.Press("u").See("starts afresh")
	before := wantLastSuiteRun(t, u, "suite on staging: checkout")
	term.Press("r").See("staging › suite run", runEnded)
	if again := wantLastSuiteRun(t, u, "suite on staging: checkout"); again.ID == before.ID {
		t.Fatal("r in the flow's own run started nothing")
	}
	term.Press("esc").See(before.ID[:6]).Press("esc").See("shop › suite", "Last failure", "total 30.00", "✗✗✗")
	term.Press("o").See("[local]", "2 never run").Lose("Last failure")
	term.Press("down", "space", "up").See("run 1 marked").Press("r").See("local › suite run", runEnded)
	wantLastSuiteRun(t, u, "suite on local: login")
	term.Press("esc").See("1 passed, 1 never run")
	wantExit(t, term.Press("q"), 0)

	// Away from the repository, Home leads to the suite.
	away := u.Command()
	away.Dir = t.TempDir()
	termtest.Start(t, away, termtest.Options{}).See("Projects", "shop suite").
		Press("enter").See("shop › suite", "1 passed, 1 never run").
		Press("r").See("local › suite run", runEnded)
	wantLastSuiteRun(t, u, "suite on local: checkout")
}

func TestTUIShowsASuiteLiveAndStopsIt(t *testing.T) {
	t.Parallel()
	u := screenSuite(t)
	u.Write(
		"qa/hold.flow.yaml",
		"steps: [{title: Hold on, checks: [{run: 'echo so-$((6*7)); sleep 600'}]}]\nteardown: [{title: Clear up, checks: [{run: 'true'}]}]\n",
	)
	term := termtest.Start(t, u.Command("test", "--on", "staging", "--jobs", "1"), termtest.Options{Width: 80, Height: 24})
	term.See("1 failed, 1 running, 1 waiting", "1 Hold on", "so-42", "1/3")
	seeStraightBorders(term)
	term.Press("s").See("leaves 1 flow not run").Press("y").See("1 cancelled", "1 not run", runEnded)
	term.Press("down", "down").See("✓ 2 Clear up")
	wantExit(t, term.Press("q"), 3)
}

func TestTUIFlakyNeverLooksClean(t *testing.T) {
	t.Parallel()
	u := screenSuite(t)
	var requests atomic.Int32
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		if requests.Add(1) == 1 {
			w.WriteHeader(http.StatusTeapot)
		}
	}))
	defer server.Close()
	u.Write("qa/login.flow.yaml", "steps: [{id: in, title: Sign in, checks: [{http: GET "+server.URL+"}]}]\n")
	term := openTUI(t, u, "test", "--retries", "1").See("~ Overview", "~ flaky · 1 flaky, 1 passed", "×2")
	term.Press("down", "1").See("as attempt 1", "✗ Overview")
	term.Press("esc").See("Flows").Press("enter").See("as attempt 2", "~ Overview", "~ 1 Sign in")
	term.Press("esc").See("Flows").Press("esc").See("shop › suite", "~ login", "1 flaky, 1 passed")
	term.Press("down").See("Last failure", "418", "✗~")
	term.Press("h").See("~ suite run").Press("enter").See("~ Overview")
	term.Press("esc").See("history").Press("esc").See("shop › suite").Press("esc").See("Projects", "~ flaky")
	wantExit(t, term.Press("q"), 0)
}

func TestTUIIgnoresASuitesFindingInItsFile(t *testing.T) {
	t.Parallel()
	u := screenSuite(t)
	u.Run("test", "--on", "staging").Want(1)
	original := u.Read("qa/proctor.yaml")
	term := openTUI(t, u).See("[local]").Press("o", "f").See("checkout · staging")
	term.Press("i").See("qa/proctor.yaml").Press("enter").See("Give a reason")
	term.Type("Ticket 412").Press("enter").See("Until when?").Type("soon").Press("enter").See("is not a date")
	if u.Read("qa/proctor.yaml") != original {
		t.Fatal("the file was written before the last answer")
	}
	term.Press("ctrl+u").Type("2999-01-01").Press("enter").See("Listed as known in qa/proctor.yaml")
	if got := u.Read("qa/proctor.yaml"); !strings.HasPrefix(got, original) ||
		!strings.Contains(got, "Ticket 412") || !strings.Contains(got, "2999-01-01") {
		t.Fatalf("the suite's file is\n%s", got)
	}
	term.Press("esc").See("shop › suite").Press("a").See("○ known · 1 known, 1 passed")
	term.Press("esc").See("○ checkout", "known: Ticket 412, until 2999-01-01")
	term.Press("h").See("○ suite run").Press("esc").See("shop › suite")
	term.Press("f", "right").See("[ignored 1]").Press("o").
		See("Reopen this finding?", "qa/proctor.yaml").Press("y").See("Taken out of")
	if got := u.Read("qa/proctor.yaml"); strings.Contains(got, "Ticket 412") {
		t.Fatalf("the suite's file is still\n%s", got)
	}
}

func TestTUIDesignerEditsASuitesFileAfterApproval(t *testing.T) {
	t.Parallel()
	u := screenSuite(t)
	term := openTUI(t, u).See("2 never run").Press("o", "enter").See("shop › staging › checkout")
	term.Press("down", "enter").See("Edit step 1").Press("shift+tab", "shift+tab", "shift+tab", "shift+tab", "enter").
		Type("  captur: {T: {match: 'total (.*)'}}").Press("ctrl+s")
	term.See(`Line 3: unknown key "captur"`, "Edit step 1")
	term.Press("ctrl+u").Type("  capture: {T: {match: 'total (.*)'}}").
		Press("ctrl+s").See("Write qa/checkout.flow.yaml?", "capture")
	term.Press("n").Lose("Write qa/").Lose("unknown key")
	if u.Read("qa/checkout.flow.yaml") != screenCheckout {
		t.Fatal("the file was written without approval")
	}
	term.Press("ctrl+s").See("Write qa/").Press("y").See("Edited step 1")
	term.Press("up", "enter").See("Edit the overview").Press("tab", "tab").
		Type(", money").Press("ctrl+s").See("Write qa/").Press("y").See("smoke, money")
	if got := u.Read("qa/checkout.flow.yaml"); !strings.Contains(got, "# The money path") ||
		!strings.Contains(got, "   # as the shop prints it") || !strings.Contains(got, "total (.*)") {
		t.Fatalf("the file is\n%s", got)
	}
	term.Press("r").See("staging › suite run", runEnded)
	wantLastSuiteRun(t, u, "suite on staging: checkout")
}

func TestTUIRerunOfASuiteKeepsItsLimitsAndRefusesOtherVariables(t *testing.T) {
	t.Parallel()
	u := screenSuite(t)
	term := openTUI(t, u, "test", "qa", "--tag", "smoke", "--on", "staging", "--retries", "2", "--timeout", "9m").
		See("×3", runEnded)
	first := wantLastSuiteRun(t, u, "suite on staging: checkout")
	term.Press("r").Lose(first.ID[:6]).See("×3", runEnded)
	if again := wantLastSuiteRun(t, u, "suite on staging: checkout"); again.Asked != first.Asked {
		t.Errorf("the rerun was asked for %+v, want %+v", again.Asked, first.Asked)
	}
	wantExit(t, term.Press("q"), 1)
	openTUI(t, u, "test", "qa", "--env", "TOTAL=1").See(runEnded).Press("r").See("variables of its own (TOTAL=1)")
}

func TestTUIFlowThatCannotStartIsNotLeftAsPassed(t *testing.T) {
	t.Parallel()
	u := screenSuite(t)
	u.Run("test").Want(0)
	u.Git("rm", "qa/login.flow.yaml")
	u.Write("qa/login.plan.txt", "Sign in.\n")
	u.Run("test").Want(3)
	openTUI(t, u).See("1 incomplete, 1 passed").Press("n").See("No flow could be made")
}
