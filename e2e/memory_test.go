package e2e

import (
	"strings"
	"testing"

	"github.com/proctor-qa/proctor/store"
)

func TestFindingKeepsItsIdentity(t *testing.T) {
	t.Parallel()
	u, model := newJudgedTester(t)
	withFlow(u, cartFlow+"  - {id: other, title: Other, checks: [{run: 'true'}]}\n")
	model.Reply("verdict", honestPass.WithBug(totalBug("Shipping is missing")))
	first := runShop(u, 1).Findings[0]

	reworded := totalBug("The total leaves out delivery")
	reworded.KnownID = first.ID
	model.Reply("verdict", honestPass.WithBug(reworded))
	if again := runShop(u, 1).Findings[0]; !first.New || again.New || again.ID != first.ID {
		t.Errorf("one bug became %+v and %+v", first, again)
	}
	wantIn(t, model.Named("verdict")[1].Prompt, first.ID)
	wantIn(t, model.Named("")[2].Prompt, "Shipping is missing")

	u.Run("finding", "ignore", first.ID[:6]).Want(0)
	if ignored := runShop(u, 0).Findings[0]; ignored.Status != store.FindingIgnored {
		t.Errorf("an ignored finding came back as %s", ignored.Status)
	}
	if frozen := u.Run("run", "show", first.LastRun, "--json").Result().Findings[0]; frozen.Status != store.FindingOpen ||
		frozen.Title != first.Title {
		t.Errorf("a finished run changed: %+v", frozen)
	}
	u.Run("finding", "reopen", first.ID).Want(0)

	if partial := runShop(u, 0, "--step", "other"); len(partial.Fixed) != 0 {
		t.Error("a finding counted as fixed though its step did not run")
	}
	model.Reply("verdict", honestPass)
	if mended := runShop(u, 0); len(mended.Fixed) != 1 {
		t.Errorf("want the finding fixed, got %+v", mended.Fixed)
	}
	u.Run("finding", "list", "shop", "--status", "fixed").Want(0, first.ID)
	u.Run("finding", "show", first.ID).Want(0, "delivery", "cat cart.json")
}

func TestAChangedSystemIsNotCalledFlaky(t *testing.T) {
	t.Parallel()
	u := newTester(t)
	withFlow(u, `steps: [{title: Up, checks: [{run: 'grep up "$HOME/state"'}]}]`)
	for i, state := range []string{"up", "down", "up"} {
		u.Write(u.Home+"/state", state)
		if runShop(u, i%2).Steps[0].Flaky {
			t.Errorf("run %d is marked flaky", i+1)
		}
	}
}

func TestOtherVariablesAreAnotherTarget(t *testing.T) {
	t.Parallel()
	u := newTester(t)
	withFlow(u, `steps: [{title: Up, checks: [{run: 'true'}]}, {title: Box, checks: [{run: 'test $BOX = new'}]}]`,
		"--env", "BOX=old")
	runShop(u, 1)
	u.Run("project", "edit", "shop", "--env", "BOX=new").Want(0)
	resumed := u.Run("run", "resume", "last", "--json").Want(0, "variables have changed").Result()
	if resumed.Steps[1].Flaky {
		t.Error("a step that passed on another system is marked flaky")
	}
}

func TestAnAgentIsToldWhichEarlierStepsDidNotPass(t *testing.T) {
	t.Parallel()
	u, model := newJudgedTester(t)
	withFlow(u, strings.Replace(cartFlow, "steps:\n", `steps:
  - {title: Fetch it, checks: [{run: 'true'}]}
  - {title: Build it, checks: [{run: no-such-compiler}]}
`, 1))
	runShop(u, 3)
	prompt := model.Named("")[0].Prompt
	if !strings.Contains(prompt, "- Build it (blocked)") || strings.Contains(prompt, "Fetch it") {
		t.Errorf("the agent was told:\n%s", prompt)
	}
}
