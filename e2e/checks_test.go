package e2e

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"slices"
	"strconv"
	"strings"
	"testing"

	mt "github.com/proctor-qa/proctor/internal/modeltest"
	"github.com/proctor-qa/proctor/store"
)

func TestOneHostThatIsDownIsOneFinding(t *testing.T) {
	t.Parallel()
	u, model := newJudgedTester(t)
	api := newCartAPI(t)
	api.Close()
	withFlow(u, `steps:
  - {id: a, title: A, criteria: [It answers], checks: [{http: GET $API/a, covers: [1]}]}
  - {id: b, title: B, checks: [{run: curl -sS $API/b}, {http: GET $API/c}]}`, "--env", "API="+api.URL)
	result := runShop(u, 1)
	wantSteps(t, result, "a=failed b=failed")
	if len(result.Findings) != 1 || !strings.HasSuffix(result.Findings[0].Title, "cannot be reached") ||
		result.Steps[0].Criteria[0].Result != store.NotShown || len(model.Requests()) > 0 {
		t.Errorf("the findings are %+v, after %d model calls", result.Findings, len(model.Requests()))
	}
}

func TestWhatTheEnvironmentBreaksIsBlockedAndNoFinding(t *testing.T) {
	t.Parallel()
	u := newTester(t)
	withFlow(u, `steps:
  - {id: write, title: W, checks: [{run: mkdir target}]}
  - {id: program, title: P, checks: [{run: 'no-such-tool | wc -l', contains: ['0']}]}
  - {id: variable, title: V, checks: [{run: 'grep -q "$EXPECTED" cart.json'}]}
  - {id: unseen, title: U, checks: [{run: 'cat cart.json > out.json; ! grep -q total out.json'}]}`)
	result := runShop(u, 3)
	wantSteps(t, result, "write=blocked program=blocked variable=blocked unseen=blocked")
	for i, remedy := range []string{"PROCTOR_SCRATCH", "install it", "--env EXPECTED=value", "PROCTOR_SCRATCH"} {
		wantIn(t, result.Steps[i].Reason, remedy)
	}
	if len(result.Findings) > 0 {
		t.Errorf("the findings are %+v", result.Findings)
	}
}

func TestAStepsTimeoutReplacesTheSettings(t *testing.T) {
	t.Parallel()
	u := newTester(t)
	u.Configure("timeouts: {check: 100ms}")
	withFlow(u, `steps:
  - {id: slow, title: Slow, timeout: 5m, checks: [{run: sleep 0.4}]}
  - {id: stuck, title: Stuck, timeout: 300ms, checks: [{run: sleep 641}, {run: 'true'}]}`)
	result := runShop(u, 3)
	wantSteps(t, result, "slow=passed stuck=unverified")
	wantIn(t, result.Steps[1].Reason, "its timeout of 300ms")
}

func TestTUIShowsAChecksOutputAsItIsPrinted(t *testing.T) {
	t.Parallel()
	u := newTester(t)
	u.Setenv("SHOP_PASS=tangerine-walrus-4417")
	withFlow(u, `steps: [{title: Slow, checks: [{run: 'echo "$((6*7)) with $SHOP_PASS"; sleep 642'}]}]`,
		"--secret", "SHOP_PASS")
	openTUI(t, u, "run", "start", "shop").See("42 with [masked:SHOP_PASS]")
	u.Run("run", "cancel", "last").Want(0)
}

func TestTheAgentHearsWhatIsMissingOnce(t *testing.T) {
	t.Parallel()
	u, model := newJudgedTester(t)
	withFlow(u, cartFlow)
	model.Agent(mt.Shell("ls"))
	model.When("What is still missing").Agent(mt.Shell("cat cart.json"))
	model.Reply("verdict", mt.Judge(mt.NotShown()), mt.Judge(mt.Met(2, cartTotal)), mt.Judge(mt.NotShown()))
	u.Run("run", "start", "shop").Want(0, "Second look")
	wantSteps(t, runShop(u, 3), "cart=unverified")
	if judged := len(model.Named("verdict")); judged != 4 {
		t.Errorf("two runs asked the judge %d times", judged)
	}
}

func TestOneBugSeenInTwoStepsIsOneFinding(t *testing.T) {
	t.Parallel()
	u, model := newJudgedTester(t)
	withFlow(u,
		"steps: [{id: a, title: A, criteria: [The total is 30.00]}, {id: b, title: B, criteria: [The sum is 30.00]}]")
	unmet := mt.Judge(mt.NotMet(1, cartTotal))
	model.Reply("verdict", unmet.WithBug(totalBug("No shipping")), func(r mt.Request) any {
		again := totalBug("Shipping is left out")
		if findings, _ := u.Store().Result("last"); strings.Contains(r.Prompt, findings.Findings[0].ID) {
			again.KnownID = findings.Findings[0].ID
		}
		return unmet.WithBug(again)
	})
	result := runShop(u, 1)
	wantSteps(t, result, "a=failed b=failed")
	if len(result.Findings) != 1 {
		t.Errorf("the findings are %+v", result.Findings)
	}
}

func TestAPasswordInAPlanWorksAndIsMasked(t *testing.T) {
	t.Parallel()
	u, model := newJudgedTester(t)
	const inProse, inField = "Tr0ub4dor-horse", "c0rrect-staple"
	plan := u.Write(u.Home+"/plan.txt", "Sign in as bo with "+inProse+", and as al with password: "+inField+"\n")
	model.Reply("flow", `{"goal":"Sign in","variables":[{"name":"BO_PASSWORD","replaces":"`+inProse+`"}],
		"steps":[{"title":"Sign in","do":"Use $BO_PASSWORD and $PLAN_PASSWORD","criteria":["It works"]}]}`)
	model.Agent(mt.Shell(`cat cart.json; echo "$BO_PASSWORD $PLAN_PASSWORD"; echo "${#BO_PASSWORD} ${#PLAN_PASSWORD}"`))
	for range 2 {
		u.Run("test", plan).Want(0)
		agents := model.Named("")
		wantIn(t, agents[len(agents)-1].Results[0], "[masked:BO_PASSWORD] [masked:PLAN_PASSWORD]\n15 14")
	}
	if flows := model.Named("flow"); len(flows) != 1 || strings.Contains(flows[0].Prompt, inField) {
		t.Errorf("the flow was made %d times, first from %s", len(flows), flows[0].Prompt)
	}
	for _, password := range []string{inProse, inField} {
		if files := u.FilesHolding(password); len(files) > 1 || len(files) == 1 && files[0] != plan {
			t.Errorf("%s is in %v", password, files)
		}
	}
}

func TestStepsThatNeedAnUnsetVariableAreNotAllTried(t *testing.T) {
	t.Parallel()
	u, model := newJudgedTester(t)
	withFlow(u,
		"steps: [{id: a, title: A, do: Sign in with $SHOP_PASSWORD}, {id: b, title: B, do: Change $SHOP_PASSWORD}]")
	verdict := mt.Judge(mt.NotShown())
	verdict.Blocked, verdict.BlockedReason = true, "SHOP_PASSWORD is not set"
	model.Reply("verdict", verdict)
	wantSteps(t, runShop(u, 3), "a=blocked b=blocked")
	if len(model.Named("verdict")) != 1 {
		t.Errorf("the judge was asked %d times", len(model.Named("verdict")))
	}
}

func TestChecksAreRecordedInOrderAndEachHasItsOwnTime(t *testing.T) {
	t.Parallel()
	u := newTester(t)
	u.Configure("timeouts: {check: 3s}")
	api := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		number, _ := strconv.Atoi(r.URL.Path[1:])
		_, _ = fmt.Fprintf(w, `{"next":%d}`, number+1)
	}))
	defer api.Close()
	withFlow(u, `steps:
  - id: chain
    title: Chain
    criteria: [It ends, It counts, It miscounts]
    checks:
      - {http: GET $API/0, expect: [{json: 'until(false; .)', covers: [1]}], capture: {N: {json: .next}}}
      - {http: GET $API/$N, expect: [{json: .next == 2, covers: [2]}], capture: {N: {json: .next}}}
      - {http: GET $API/$N, expect: [{json: .next == 9, covers: [3]}], capture: {N: {json: .next}}}
      - {run: 'echo "$N"', expect: [{equals: '3', covers: [2]}]}
      - {http: GET $API/$N, expect: [{json: .next == 4, covers: [2]}]}`, "--env", "API="+api.URL)
	result := runShop(u, 1)
	var rulings []store.Ruling
	for _, criterion := range result.Steps[0].Criteria {
		rulings = append(rulings, criterion.Result)
	}
	if !slices.Equal(rulings, []store.Ruling{store.NotShown, store.Met, store.NotMet}) {
		t.Errorf("the criteria are %+v", result.Steps[0].Criteria)
	}
	transcript, err := u.Store().Transcript(result.ID)
	if err != nil {
		t.Fatal(err)
	}
	defer transcript.Close()
	var order string
	err = transcript.Drain(func(event store.Event) {
		if event.Kind == store.EventCall || event.Kind == store.EventResult {
			order += fmt.Sprintf("%.1s%d ", event.Kind, event.Call)
		}
	})
	if err != nil || order != "c1 r1 c2 r2 c3 r3 c4 r4 c5 r5 " {
		t.Errorf("the transcript has %s (%v)", order, err)
	}
}

func TestATestThatNeverStartsLeavesNoWorker(t *testing.T) {
	t.Parallel()
	u := newTester(t)
	u.Run("test", "--help").Want(0)
	u.Run("test", "missing.flow.yaml").Want(2, "missing.flow.yaml")
	u.AwaitNoProcess()
}
