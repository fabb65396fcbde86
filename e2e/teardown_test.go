//go:build e2e

package e2e

import (
	"strings"
	"syscall"
	"testing"

	mt "github.com/proctor-qa/proctor/internal/modeltest"
	"github.com/proctor-qa/proctor/internal/proctortest"
	"github.com/proctor-qa/proctor/store"
)

const (
	signInSetup = `setup:
  - id: in
    title: Sign in
    checks:
      - {http: POST $API/tokens, form: {user: $WHO}, expect: [{status: 201}], capture: {PASS: {json: .value, secret: true}}}
`
	cartSteps = `steps:
  - id: cart
    title: Add two mugs
    criteria: [The cart is made, Its total is 25.00]
    checks:
      - http: POST $API/carts
        headers: {Authorization: Bearer $PASS}
        body: {name: cart-$PROCTOR_UNIQUE, mugs: 2}
        expect:
          - {status: 201, covers: [1]}
          - {json: '.name == "cart-$PROCTOR_UNIQUE"', covers: [1]}
          - {json: '.total == "25.00"', covers: [2]}
        capture: {CART: {json: .id}}
  - {id: then, title: Go on, checks: [{run: 'echo "$PASS $CART $PROCTOR_UNIQUE"; $THEN'}]}
`
	cartTeardown = `teardown:
  - {id: out, title: Delete the cart, checks: [{http: DELETE $API/carts/$CART}]}
`
)

func newCartUser(t *testing.T, yaml, then string) (*proctortest.User, *cartAPI) {
	t.Helper()
	u, api := newTester(t), newCartAPI(t)
	withFlow(u, yaml, "--env", "API="+api.URL, "--env", "WHO=qa", "--env", "THEN="+then)
	return u, api
}

func TestCapturesFlowFromSetupToTeardown(t *testing.T) {
	t.Parallel()
	u, api := newCartUser(t, signInSetup+cartSteps+cartTeardown, "true")
	first, second := runShop(u, 0), runShop(u, 0, "--step", "cart")
	wantSteps(t, first, "in=passed cart=passed then=passed out=passed")
	wantSteps(t, second, "in=passed cart=passed then=skipped out=passed")
	api.wantLeft(t, 0)
	if first.Unique == second.Unique || first.Steps[0].Phase != "setup" || first.Steps[3].Phase != "teardown" {
		t.Errorf("the runs are %+v and %+v", first, second)
	}
	u.Run("run", "follow", first.ID).Want(0, "[masked:PASS] 1 "+first.Unique)
	u.Run("run", "start", "shop", "--step", "in").Want(2, "only setup or teardown")
	u.Run("run", "teardown", first.ID).Want(2, "nothing left")

	api.change(func() { api.price = 6.25 })
	failed := runShop(u, 1, "--junit", u.Home+"/junit.xml")
	wantSteps(t, failed, "in=passed cart=failed then=passed out=passed")
	made, total := failed.Steps[1].Criteria[0], failed.Steps[1].Criteria[1]
	if made.Result != store.Met || total.Result != store.NotMet || total.Actual != `.total is "12.50"` ||
		len(failed.Findings) != 1 || failed.Findings[0].Title != "Not met: Its total is 25.00" {
		t.Errorf("the criteria are %+v, and the findings %+v", failed.Steps[1].Criteria, failed.Findings)
	}
	wantIn(t, u.Read(u.Home+"/junit.xml"), "25.00", "12.50")
	api.wantLeft(t, 0)
	if files := u.FilesHolding(cartToken); len(files) > 0 {
		t.Errorf("the captured secret is in %v", files)
	}
}

func TestSetupThatFailsTestsNothingAndUndoesNothing(t *testing.T) {
	t.Parallel()
	u, _ := newCartUser(t, signInSetup+cartSteps+cartTeardown, "true")
	u.Run("project", "edit", "shop", "--env", "WHO=nobody").Want(0)
	result := runShop(u, 3)
	wantSteps(t, result, "in=failed cart=skipped then=skipped out=skipped")
	wantEnding(t, result, store.Incomplete, "setup did not pass")
	if len(result.Findings)+len(result.TeardownOwed()) > 0 {
		t.Errorf("it left %+v and owes %+v", result.Findings, result.TeardownOwed())
	}
}

func TestACaptureThatWasNeverMadeHasNoStandIn(t *testing.T) {
	t.Parallel()
	u, api := newCartUser(t, cartSteps+cartTeardown, "true")
	api.change(func() { api.carts["7"] = "a customer's" })
	u.Run("project", "edit", "shop", "--env", "PASS=wrong", "--env", "CART=7").Want(0)
	result := runShop(u, 1)
	wantSteps(t, result, "cart=failed then=blocked out=skipped")
	if got := result.Steps[0].Criteria; got[0].Result != store.NotMet || got[1].Result != store.NotShown {
		t.Errorf("the criteria are %+v", got)
	}
	api.wantLeft(t, 1)
	wantIn(t, strings.Join(result.Notices, "\n"), `"Add two mugs" ran but did not capture $CART`)
}

func TestARunThatDidNothingOwesNoTeardown(t *testing.T) {
	t.Parallel()
	u := newTester(t)
	withFlow(
		u,
		"steps: [{id: in, title: In, checks: [{http: POST $API/a}]}]\nteardown: [{id: out, title: Out, checks: [{http: DELETE $API/a}]}]",
	)
	result := runShop(u, 3)
	wantSteps(t, result, "in=blocked out=skipped")
	if len(result.TeardownOwed()) > 0 {
		t.Errorf("it owes %+v", result.TeardownOwed())
	}
}

func TestASignalThatComesTwiceIsOneCancel(t *testing.T) {
	t.Parallel()
	u, api := newCartUser(t, signInSetup+cartSteps+cartTeardown, "sleep 635")
	command := u.Command("run", "start", "shop")
	must(t, command.Start())
	u.AwaitProcess("sleep 635")
	for range 20 {
		_ = command.Process.Signal(syscall.SIGTERM)
	}
	_ = command.Wait()
	wantSteps(t, u.Run("run", "show", "last", "--json").Result(), "in=passed cart=passed then=cancelled out=passed")
	api.wantLeft(t, 0)
}

func TestATeardownIsMendedInItsFile(t *testing.T) {
	t.Parallel()
	for _, file := range []string{"cart.yaml", "qa/cart.flow.yaml"} {
		u, api := newTester(t), newCartAPI(t)
		u.Write("qa/proctor.yaml", "name: shop\n")
		u.Write(file, signInSetup+cartSteps+strings.Replace(cartTeardown, "$CART", "$KART", 1))
		u.Run("test", file, "--env", "API="+api.URL, "--env", "WHO=qa", "--env", "THEN=true").Want(3, "run teardown")
		u.Write(file, signInSetup+cartSteps+cartTeardown)
		u.Run("run", "teardown", "last").Want(0)
		api.wantLeft(t, 0)
	}
}

func TestTeardownRunsAfterATimeoutAndACancel(t *testing.T) {
	t.Parallel()
	u, api := newCartUser(t, signInSetup+cartSteps+cartTeardown, "sleep 631")
	u.Run("run", "start", "shop", "--no-follow").Want(0)
	u.AwaitProcess("sleep 631")
	cancelled := u.Run("run", "cancel", "last", "--json").Want(0).Result()
	wantSteps(t, cancelled, "in=passed cart=passed then=cancelled out=passed")
	api.wantLeft(t, 0)

	timedOut := u.Run("run", "resume", "last", "--timeout", "5s", "--json").Want(3, "starts from the beginning").Result()
	wantEnding(t, timedOut, store.Incomplete, "--timeout")
	if len(timedOut.TeardownOwed()) > 0 || timedOut.Unique == cancelled.Unique {
		t.Errorf("the run is %+v", timedOut)
	}
	api.wantLeft(t, 0)
}

func TestASecondCancelSkipsTeardown(t *testing.T) {
	t.Parallel()
	u, api := newCartUser(t, signInSetup+cartSteps+"teardown:\n  - {id: slow, title: Wait, checks: [{run: $THEN}]}\n"+
		strings.TrimPrefix(cartTeardown, "teardown:\n"), "sleep 632")
	id := strings.TrimSpace(u.Run("run", "start", "shop", "--no-follow", "--json").Want(0).Result().ID)
	u.AwaitProcess("sleep 632")
	_ = u.Store().Cancel(id)
	proctortest.Eventually(t, "teardown to start", func() bool {
		result, _ := u.Store().Result(id)
		return result.Steps[3].Status == store.Running
	})
	result := u.Run("run", "cancel", id, "--json").Want(0).Result()
	wantSteps(t, result, "in=passed cart=passed then=cancelled slow=cancelled out=skipped")
	wantEnding(t, result, store.Cancelled, "Wait, Delete the cart; `proctor run teardown "+id)
	api.wantLeft(t, 1)
}

func TestTeardownThatFailedIsRunLater(t *testing.T) {
	t.Parallel()
	u, api := newCartUser(t, signInSetup+cartSteps+cartTeardown, "true")
	api.change(func() { api.locked = true })
	result := runShop(u, 3)
	wantEnding(t, result, store.Incomplete, "may be left to do: Delete the cart")
	u.Run("run", "resume", result.ID).Want(2, "run teardown")
	u.Run("run", "teardown", result.ID).Want(3)
	u.Run("run", "prune", "--keep", "0").Want(0, "owes its teardown", "Deleted 0")

	// The cart's id means something else on another system.
	other := newCartAPI(t)
	other.change(func() { other.carts["1"] = "a customer's" })
	u.Run("project", "edit", "shop", "--env", "API="+other.URL).Want(0)
	api.change(func() { api.locked = false })
	wantSteps(t, u.Run("run", "teardown", "last", "--json").Want(0).Result(),
		"in=skipped cart=skipped then=skipped out=passed")
	api.wantLeft(t, 0)
	other.wantLeft(t, 1)
	u.Run("run", "teardown", result.ID).Want(2, "nothing left")
}

func TestAKilledRunIsTornDownOrResumedWithItsCaptures(t *testing.T) {
	t.Parallel()
	for _, verb := range []string{"teardown", "resume"} {
		u, api := newCartUser(t, signInSetup+cartSteps+cartTeardown, "sleep 633")
		u.Run("run", "start", "shop", "--no-follow").Want(0)
		u.AwaitProcess("sleep 633")
		_ = syscall.Kill(u.AwaitWorker().PID, syscall.SIGKILL)
		killed := u.Run("run", "follow", "last", "--json").Result()
		u.Run("run", "show", killed.ID).Want(0, "proctor run teardown")
		api.wantLeft(t, 1)

		u.Run("project", "rm", "shop").Want(2, "owes its teardown")
		u.Run("project", "edit", "shop", "--env", "API=http://127.0.0.1:1").Want(0)
		u.Run("run", "resume", killed.ID).Want(2, "$API has changed")
		u.Run("run", "start", "shop").Want(3, "Run "+killed.ID+" did not finish its teardown")

		u.Run("project", "edit", "shop", "--env", "THEN=true", "--env", "API="+api.URL).Want(0)
		later := u.Run("run", verb, killed.ID, "--json").Want(0).Result()
		if made, left := api.counts(); made != 1 || left != 0 ||
			later.Unique != killed.Unique || len(u.FilesHolding(cartToken)) > 0 {
			t.Errorf("after %s, %d carts were made and %d left; the secret is in %v",
				verb, made, left, u.FilesHolding(cartToken))
		}
		if notices := strings.Join(later.Notices, " "); strings.Contains(notices, "cannot remove") {
			t.Errorf("nothing is left after %s, yet it says: %s", verb, notices)
		}
		u.Run("run", "teardown", killed.ID).Want(2, "nothing left")
	}
}

func TestAFailedTeardownIsSummedUpOnce(t *testing.T) {
	t.Parallel()
	u := newTester(t)
	const flow = "steps: [{title: Add, checks: [{run: $STEP}]}]\nteardown: [{title: Remove, checks: [{run: exit 7}]}]\n"
	u.Write("qa/proctor.yaml", "name: shop")
	u.Write("qa/cart.flow.yaml", flow)
	for _, target := range []string{u.Write(u.Home+"/flow.yaml", flow), "qa"} {
		for step, exit := range map[string]int{"true": 3, "false": 1} {
			out := u.Run("test", target, "--env", "STEP="+step).Want(exit)
			said := strings.Join(strings.Fields(out.Stdout), " ")
			if strings.Count(said, "teardown did not pass")+strings.Count(said, "Teardown still to do") != 1 {
				t.Errorf("it should say once what is left to do: %s", out)
			}
			wantIn(t, said, "Remove", "`proctor run teardown ")
		}
	}
}

func TestAResumeSaysWhatARepeatedStepMayHaveLeft(t *testing.T) {
	t.Parallel()
	cartStep, _, _ := strings.Cut(cartSteps, "  - {id: then")
	u, api := newCartUser(t, signInSetup+cartStep+"      - run: $THEN\n"+cartTeardown, "sleep 636")
	u.Run("run", "start", "shop", "--no-follow").Want(0)
	u.AwaitProcess("sleep 636")
	killProcess(t, u.AwaitWorker().PID)
	u.Run("run", "follow", "last").Want(3)
	u.Run("project", "edit", "shop", "--env", "THEN=true").Want(0)
	u.Run("run", "resume", "last").Want(0, `"Add two mugs" ran but is run again for a new $CART`)
	api.wantLeft(t, 1)
}

func TestAgentsTakeSetupAndTeardownAndGetCaptures(t *testing.T) {
	t.Parallel()
	u, model := newJudgedTester(t)
	withFlow(u, `services: [{run: sleep 634}]
setup:
  - {id: id, title: Find it, checks: [{run: cat cart.json, capture: {ITEMS: {json: .items}}}]}
  - {id: prepare, title: Prepare, criteria: [It is ready]}
steps:
  - {id: cart, title: Read the cart, criteria: [The total is 30.00]}
  - {id: pay, title: Pay, criteria: [It is paid]}
teardown:
  - {id: clean, title: Clean up, criteria: [It is gone]}`)
	model.Agent(mt.Shell(`cat cart.json; echo "items=$ITEMS"`), mt.Say("FACTS:\n- cart id: c-77"))
	bug := totalBug("The total is wrong")
	bug.Blocking = true
	model.When("The total is 30.00").Reply("verdict", mt.Judge(mt.NotMet(1, cartTotal)).WithBug(bug))
	wantSteps(t, runShop(u, 1), "id=passed prepare=passed cart=failed pay=skipped clean=passed")
	agents := model.Named("")
	last := agents[len(agents)-1]
	wantIn(t, last.Prompt, "cleans up", "$ITEMS", "cart id: c-77 (from step 2, Prepare)")
	if !strings.Contains(last.Results[0], "items=2") {
		t.Errorf("the agent's shell printed %q", last.Results)
	}
}
