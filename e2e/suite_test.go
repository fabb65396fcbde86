//go:build e2e

package e2e

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	mt "github.com/proctor-qa/proctor/internal/modeltest"
	"github.com/proctor-qa/proctor/internal/proctortest"
	"github.com/proctor-qa/proctor/report"
	"github.com/proctor-qa/proctor/store"
)

// runSuite runs `proctor test`, and compares its flows with a list such as "cart=passed pay=known".
func runSuite(t testing.TB, u *proctortest.User, exit int, want string, args ...string) (result store.SuiteResult) {
	t.Helper()
	u.Run(append([]string{"test", "--json"}, args...)...).Want(exit).Decode(&result)
	wantFlows(t, result, want)
	return result
}

func wantFlows(t testing.TB, result store.SuiteResult, want string) {
	t.Helper()
	var got, reasons []string
	for _, run := range result.Runs {
		got, reasons = append(got, fmt.Sprintf("%s=%s", run.Name, report.StandingOf(run.Run))), append(reasons, run.Reason)
	}
	if result.Kind != store.KindSuite || strings.Join(got, " ") != want {
		t.Fatalf("the flows of this %s run are %v, want %s\nrun: %s\nreasons: %q",
			result.Kind, got, want, result.Reason, reasons)
	}
}

// wantStatuses compares the stored findings with a sorted list such as "local=fixed, staging=open".
func wantStatuses(t testing.TB, u *proctortest.User, want string) {
	t.Helper()
	var listed struct{ Findings []store.Finding }
	u.Run("finding", "list", "--json").Want(0).Decode(&listed)
	var got []string
	for _, f := range listed.Findings {
		got = append(got, fmt.Sprintf("%s=%s", f.Environment, f.Status))
	}
	slices.Sort(got)
	if strings.Join(got, ", ") != want {
		t.Fatalf("the findings are %q, want %s", got, want)
	}
}

// cloneOf is a colleague with a clone of u's repository, and no history.
func cloneOf(t testing.TB, u *proctortest.User) *proctortest.User {
	t.Helper()
	colleague := proctortest.New(t)
	colleague.Git("clone", "--quiet", u.Dir, "another-name")
	colleague.Dir += "/another-name"
	return colleague
}

// boxFlow reads the total from the user's file $BOX, so a test can change a system without changing the repository.
const boxFlow = `tags: [smoke]
steps:
  - id: total
    title: Check the total
    criteria: [The total is 25.00, The tax is 19]
    checks:
      - run: cat "$HOME/$BOX"
        expect: [{contains: total 25.00, covers: [1]}, {contains: tax 19, covers: [2]}]
`

const rightBox, wrongTotal = "total 25.00 tax 19", "total 30.00 tax 19"

// boxSuite has the flows cart and home, and two environments of which staging has a wrong total.
func boxSuite(t *testing.T) *proctortest.User {
	t.Helper()
	u := proctortest.New(t)
	u.Write("qa/proctor.yaml",
		"# Ours.\nname: shop\nenvironments:\n  local: {env: {BOX: one}}\n  staging: {env: {BOX: two}}\n")
	u.Write("qa/cart.flow.yaml", boxFlow)
	u.Write("qa/home.flow.yaml", "tags: [web]\nsteps: [{title: Home, checks: [{run: 'true'}]}]\n")
	u.Write(u.Home+"/one", rightBox)
	u.Write(u.Home+"/two", wrongTotal)
	u.Commit()
	return u
}

func TestASuitesFindingIsFixedOnlyWhereItPasses(t *testing.T) {
	t.Parallel()
	u := boxSuite(t)
	staging := runSuite(t, u, 1, "cart=failed home=passed", "--on", "staging")
	runSuite(t, u, 0, "cart=passed home=passed")
	runSuite(t, u, 0, "cart=passed home=passed", "--on", "staging", "--env", "BOX=one")
	wantStatuses(t, u, "staging=open")
	u.Write(u.Home+"/one", wrongTotal)
	if here := runSuite(t, u, 1, "cart=failed", "qa/cart.flow.yaml").
		Runs[0].Findings[0]; here.ID != staging.Runs[0].Findings[0].ID || !here.New {
		t.Errorf("on local the finding is %+v, want a new one with staging's id", here)
	}
	// The commit is the same, but the server was mended: that is a fix, and not flaky.
	u.Write(u.Home+"/two", rightBox)
	runSuite(t, u, 0, "cart=passed home=passed", "--on", "STAGING", "--retries", "1")
	wantStatuses(t, u, "local=open, staging=fixed")
	u.Run("run", "report", "last").Want(0, "## Fixed since an earlier run", staging.Runs[0].Findings[0].ID)
}

func TestALoneFilesFindingIsKeptForEachSetOfVariables(t *testing.T) {
	t.Parallel()
	u := newTester(t)
	u.Write("cart.yaml", boxFlow)
	u.Write(u.Home+"/one", rightBox)
	u.Write(u.Home+"/two", wrongTotal)
	u.Run("test", "cart.yaml", "--env", "BOX=two").Want(1)
	if result := u.Run("test", "cart.yaml", "--env", "BOX=one", "--json").Want(0).Result(); len(result.Fixed)+
		len(result.Findings) > 0 || result.Flaky {
		t.Fatalf("a pass on another box fixed %v, and is flaky: %v", result.Fixed, result.Flaky)
	}
	u.Run("run", "report", "last").Want(0, "BOX=one")
	u.Write(u.Home+"/two", rightBox)
	if result := u.Run("test", "cart.yaml", "--env", "BOX=two", "--json").Want(0).Result(); len(result.Fixed) != 1 ||
		result.Flaky {
		t.Fatalf("a pass on the same box fixed %v, and is flaky: %v", result.Fixed, result.Flaky)
	}
}

func TestAKnownFindingIsSetAsideAndNothingElse(t *testing.T) {
	t.Parallel()
	u := boxSuite(t)
	settings, junit := u.Read("qa/proctor.yaml"), u.Home+"/junit.xml"
	id := runSuite(t, u, 1, "cart=failed home=passed", "--on", "staging").Runs[0].Findings[0].ID
	u.Run("finding", "ignore", id).Want(2, "--reason")
	u.Run("finding", "ignore", id, "--reason", "x", "--until", "soon").Want(2, "not a date")
	u.Run("finding", "ignore", id, "--reason", "x", "--until", "2020-01-01").Want(2, "has passed")
	u.Run("finding", "ignore", id[:6], "--reason", "Ticket #412: <tax>", "--until", "2999-01-01").
		Want(0, "qa/proctor.yaml")
	u.Run("test", "--on", "staging", "--junit", junit, "--retries", "1").Want(0, "KNOWN", "Ticket #412", id)
	wantIn(t, u.Read(junit), "<skipped", "Ticket #412: &lt;tax&gt;")
	if strings.Contains(u.Read(junit), "<failure") {
		t.Errorf("JUnit has a failure:\n%s", u.Read(junit))
	}

	u.Commit()
	colleague := cloneOf(t, u)
	colleague.Write(colleague.Home+"/two", wrongTotal)
	if f := runSuite(t, colleague, 0, "cart=known home=passed", "--on", "staging").Runs[0].Findings[0]; f.ID != id ||
		f.New {
		t.Errorf("a clone sees the finding as %s, new: %v", f.ID, f.New)
	}

	if local := u.Run("test").Want(0); strings.Contains(local.Stdout, "no longer fails") {
		t.Errorf("a finding that only staging has is called fixed:\n%s", local.Stdout)
	}
	must(t, os.Remove(u.Home+"/two"))
	runSuite(t, u, 1, "cart=failed home=passed", "--on", "staging")
	u.Write(u.Home+"/two", "total 30.00 tax 7")
	runSuite(t, u, 1, "cart=failed home=passed", "--on", "staging")
	u.Write(u.Home+"/two", rightBox)
	u.Run("test", "--on", "staging").Want(0, id, "no longer fails")

	u.Write(u.Home+"/two", wrongTotal)
	u.Write("qa/proctor.yaml", strings.Replace(u.Read("qa/proctor.yaml"), "2999-01-01", "2020-01-01", 1))
	u.Run("test", "--on", "staging").Want(1, id, "expired")
	u.Run("finding", "reopen", id).Want(0)
	wantFile(t, u, "qa/proctor.yaml", settings)
	runSuite(t, u, 1, "cart=failed home=passed", "--on", "staging")
}

func TestAKnownStatusDoesNotExcuseAnother(t *testing.T) {
	t.Parallel()
	u := proctortest.New(t)
	u.Write("qa/proctor.yaml", "name: shop\n")
	u.Write("qa/gone.flow.yaml", `steps: [{title: Gone, checks: [{run: '. "$HOME/ending"', exit: 4}]}]`)
	u.Write(u.Home+"/ending", "exit 0")
	id := runSuite(t, u, 1, "gone=failed").Runs[0].Findings[0].ID
	u.Run("finding", "ignore", id, "--reason", "Ticket 7").Want(0)
	u.Write(u.Home+"/ending", "exit 5")
	runSuite(t, u, 1, "gone=failed")
	u.Write(u.Home+"/ending", "exit 0")
	runSuite(t, u, 0, "gone=known")
	u.Run("test", "--failed").Want(2, "selects nothing")
	u.Run("finding", "reopen", id).Want(0)
	runSuite(t, u, 1, "gone=failed", "--failed")
}

func TestEachFailedExpectationOfACriterionIsShown(t *testing.T) {
	t.Parallel()
	u := boxSuite(t)
	u.Write("qa/cart.flow.yaml", strings.Replace(boxFlow, "covers: [2]", "covers: [1, 2]", 1))
	u.Write(u.Home+"/one", "nothing")
	if got := runSuite(t, u, 1, "cart=failed home=passed").Runs[0].Steps[0].Criteria[0]; !strings.Contains(got.Expected,
		"total 25.00") || !strings.Contains(got.Expected, "tax 19") {
		t.Errorf("the criterion is %+v", got)
	}
}

func TestWhatASuiteLeavesOutIsNamed(t *testing.T) {
	t.Parallel()
	u := boxSuite(t)
	u.Write("shared/more.flow.yaml", boxFlow)
	u.Write("qa/typo.flow.yaml.txt", boxFlow)
	must(t, os.Symlink("../shared", u.Dir+"/qa/linked"))
	u.Run("test").Want(0, "Not run: qa/linked, qa/typo.flow.yaml.txt.")
}

func TestShardsOfOtherFilesAreNotMerged(t *testing.T) {
	t.Parallel()
	u := boxSuite(t)
	first := u.Write(u.Home+"/1.json", u.Run("test", "--shard", "1/2", "--json").Want(0).Stdout)
	u.Write("qa/cart.flow.yaml", strings.Replace(boxFlow, "contains: tax 19", "contains: tax", 1))
	second := u.Write(u.Home+"/2.json", u.Run("test", "--shard", "2/2", "--json").Want(0).Stdout)
	u.Run("run", "merge", first, second).Want(2, "another version of the suite's files")
}

func TestAPassOnARetryIsFlakyAndAFailureStands(t *testing.T) {
	t.Parallel()
	u := proctortest.New(t)
	var visits atomic.Int32
	shop := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path == "/tax" || visits.Add(1) < 3 {
			_, _ = fmt.Fprint(w, "not ")
		}
		_, _ = fmt.Fprint(w, "ok")
	}))
	defer shop.Close()
	u.Write("qa/search.flow.yaml", replyFlow("search", "ok"))
	u.Write("qa/tax.flow.yaml", replyFlow("tax", "ok"))
	u.Write("qa/unready.flow.yaml", "setup: [{title: A, checks: [{run: 'false'}]}]\n"+replyFlow("tax", "ok"))
	result := runSuite(t, u, 1, "search=flaky tax=failed unready=incomplete",
		"qa", "--retries", "3", "--env", "SHOP_URL="+shop.URL)
	for i, want := range []int{2, 3, 0} {
		if got := len(result.Runs[i].Earlier); got != want {
			t.Errorf("%s has %d earlier attempts, want %d", result.Runs[i].Name, got, want)
		}
	}
	if !result.Runs[1].Findings[0].New || result.OpenProblems != 1 {
		t.Errorf("after the retries tax's finding is new: %v, and %d problems are open",
			result.Runs[1].Findings[0].New, result.OpenProblems)
	}
	if runSuite(t, u, 1, "tax=failed", "qa", "--shard", "2/3", "--retries", "1", "--env", "SHOP_URL="+shop.URL).
		Runs[0].Findings[0].New {
		t.Error("in the next run the finding is still new")
	}
	visits.Store(1)
	u.Run("test", "qa/search.flow.yaml", "--retries", "1", "--env", "SHOP_URL="+shop.URL).Want(0, "FLAKY", "1 flaky")
	u.Run("run", "list").Want(0, "passed (flaky)")
	u.Run("project", "list").Want(0, "passed (flaky)")
}

func TestChoosingFlows(t *testing.T) {
	t.Parallel()
	u := boxSuite(t)
	u.Run("test", "--failed").Want(2, "have not been run")
	runSuite(t, u, 0, "home=passed", "--tag", "web")
	runSuite(t, u, 0, "cart=passed home=passed", "--tag", "WEB,smoke")
	runSuite(t, u, 0, "home=passed", "qa", "--shard", "2/2")
	runSuite(t, u, 1, "cart=failed home=passed", ".", "--on", "staging")
	u.Run("test", "--failed").Want(2, "each of these flows passed")
	runSuite(t, u, 1, "cart=failed", "--failed", "--on", "staging")
	u.Write("qa/empty/readme.txt", "")
	for args, want := range map[string]string{
		"--tag smoke --tag smok":    `no flow has the tag "smok"`,
		"--tag=":                    "cannot be empty",
		"--shard 3/3":               "selects nothing",
		"--tag smoke --shard 2/2":   "selects nothing",
		"--shard 0/2":               "is not I/N",
		"--on prod":                 "local, staging",
		"--retries -1":              "--retries",
		"--step total":              "is for one flow",
		"qa/empty":                  "has no flows",
		"qa/cart.flow.yaml qa/none": "qa/none",
	} {
		u.Run(append([]string{"test"}, strings.Fields(args)...)...).Want(2, want)
	}
}

func TestASuiteThatCannotBeReadRunsNothing(t *testing.T) {
	t.Parallel()
	u := boxSuite(t)
	u.Write("qa/bad.flow.yaml", "steps:\n  - title: A\n    chekcs: []\n")
	u.Run("test").Want(2, "qa/bad.flow.yaml", "line 3", "chekcs")
	u.Write("qa/proctor.yaml", "environments:\n  local:\n    env: {PROCTOR_BASE_URL: 'http://127.0.0.1:1'}\n")
	u.Run("test", "qa/home.flow.yaml").Want(2, "qa/proctor.yaml", "line 3", "PROCTOR_BASE_URL")
	u.Write("qa/proctor.yaml", "secrets: [SHOP_TOKEN]\n")
	u.Run("test", "qa/home.flow.yaml").Want(2, "SHOP_TOKEN")
	u.Run("run", "list").Want(0, "No runs")
}

func TestFlowsRunSideBySideAndShareNothing(t *testing.T) {
	t.Parallel()
	u := proctortest.New(t)
	var lock sync.Mutex
	var both sync.WaitGroup
	both.Add(2)
	visits := map[string]string{}
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path == "/meet" {
			both.Done()
			both.Wait()
		}
		lock.Lock()
		defer lock.Unlock()
		visits[r.FormValue("run")] += r.URL.Path
		_, _ = fmt.Fprint(w, r.FormValue("run"))
	}))
	defer server.Close()
	visit := func(path string) string {
		return fmt.Sprintf(
			"[{title: %s, checks: [{http: 'GET %s/%[1]s?run=$PROCTOR_UNIQUE', capture: {%[3]s: {match: '(.+)'}}}]}]\n",
			path,
			server.URL,
			strings.ToUpper(path),
		)
	}
	u.Write("qa/proctor.yaml", "setup: "+visit("in")+"teardown: "+visit("out"))
	for _, name := range []string{"a", "b"} {
		u.Write("qa/"+name+".flow.yaml", "setup: "+visit("meet")+"teardown: "+visit("part")+
			`steps: [{title: Alone, checks: [{run: 'mkdir "$PROCTOR_SCRATCH/mine" && test "$IN" = "$PROCTOR_UNIQUE"'}]}]`)
	}
	runSuite(t, u, 0, "a=passed b=passed", "--jobs", "2")
	for run, order := range visits {
		if order != "/in/meet/part/out" || len(visits) != 2 {
			t.Errorf("%s, one of %d, visited %s", run, len(visits), order)
		}
	}
}

func TestAKilledSuiteOwesItsTeardownAndTheFlowsItDidNotReach(t *testing.T) {
	t.Parallel()
	u := boxSuite(t)
	u.Write("qa/gate.flow.yaml", waitingFlow+"teardown: [{title: Undo, checks: [{run: 'echo undone-on-$BOX'}]}]\n")
	u.Write(u.Home+"/gate", "")
	runSuite(t, u, 0, "cart=passed gate=passed home=passed")
	if err := os.Remove(u.Home + "/gate"); err != nil {
		t.Fatal(err)
	}
	wait := u.Begin(u.Command("test", "--jobs", "1", "--junit", u.Home+"/junit.xml"))
	u.AwaitProcess("sleep 0.05")
	killProcess(t, u.AwaitWorker().PID)
	wait().Want(3, "1 passed", "2 incomplete", "run teardown")
	wantIn(t, u.Read(u.Home+"/junit.xml"), "<error")
	killed := u.Run("run", "show", "last", "--json").Result().ID
	u.Write(u.Home+"/gate", "")
	wantIn(t, strings.Join(runSuite(t, u, 0, "gate=passed home=passed", "--failed").Runs[0].Notices, "\n"),
		"did not finish its teardown")
	u.Run("test", "qa/gate.flow.yaml").Want(0, "Notice: gate: Run ")
	u.Run("run", "teardown", killed).Want(0, "PASSED Undo")
	u.Run("test", "--failed").Want(2, "each of these flows passed")
}

func TestAnEnvironmentsServiceStartsOnceForAllFlows(t *testing.T) {
	t.Parallel()
	u := boxSuite(t)
	var starts atomic.Int32
	server := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { starts.Add(1) }))
	defer server.Close()
	u.Write("qa/proctor.yaml", fmt.Sprintf(`environments:
  local: {env: {BOX: one}, services: [{run: 'curl -s %s && touch up && sleep 600', ready: test -e up}]}
  broken: {services: [{run: 'echo no database; exit 1', ready: 'false'}]}
`, server.URL))
	runSuite(t, u, 0, "cart=passed home=passed")
	if starts.Load() != 1 {
		t.Errorf("the service started %d times", starts.Load())
	}
	u.AwaitNoProcess()
	wantIn(t, runSuite(t, u, 3, "cart=incomplete home=incomplete", "--on", "broken").Reason, "no database")
}

func TestAJudgedFindingIsKnownInACloneHoweverItIsWorded(t *testing.T) {
	t.Parallel()
	u, model := newJudgedTester(t)
	failing := func(title string) mt.Verdict { return mt.Judge(mt.NotMet(1, cartTotal)).WithBug(totalBug(title)) }
	model.Reply("verdict", failing("The total is wrong"), failing("The cart does not add up"))
	u.Write("qa/cart.flow.yaml", cartFlow)
	id := runSuite(t, u, 1, "cart=failed", "qa").Runs[0].Findings[0].ID
	u.Run("finding", "ignore", id, "--reason", "Ticket 412").Want(0)
	u.Commit()
	colleague := cloneOf(t, u)
	colleague.Setenv(append(model.Env(), "PROCTOR_CODER=builtin")...)
	runSuite(t, colleague, 0, "cart=known")
}

func TestASuiteShowsABugThatFailsNoFlow(t *testing.T) {
	t.Parallel()
	u, model := newJudgedTester(t)
	bug := totalBug("The total has no currency")
	bug.Severity = "low"
	model.Reply("verdict", honestPass.WithBug(bug))
	u.Write("qa/cart.flow.yaml", cartFlow)
	u.Run("test", "qa", "--html", u.Home+"/report.html").
		Want(0, "Also found", "cart: The total has no currency (low, new)")
	u.Run("run", "report", "last").Want(0, "The total has no currency (low, new)")
	wantIn(t, u.Read(u.Home+"/report.html"), "The total has no currency")
	runSuite(t, u, 1, "cart=failed", "qa", "--fail-on", "low")
}
