package e2e

import (
	"strings"
	"testing"

	mt "github.com/proctor-qa/proctor/internal/modeltest"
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
	if frozen := u.Run("run", "show", first.LastRun, "--json").Result().Findings[0]; frozen.Status != store.FindingOpen || frozen.Title != first.Title {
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

func TestFlakyNeedsTheSameCommit(t *testing.T) {
	t.Parallel()
	u := newTester(t)
	withFlow(u, `steps: [{id: up, title: Up, checks: [{run: 'grep up "$STATE"'}]}]`, "--env", "STATE="+u.Write(u.Home+"/state", "down"))
	runShop(u, 1)
	u.Write(u.Home+"/state", "up")
	if !runShop(u, 0).Steps[0].Flaky {
		t.Error("a step that flipped on one commit is not marked flaky")
	}
	u.Commit()
	u.Write(u.Home+"/state", "down")
	if runShop(u, 1).Steps[0].Flaky {
		t.Error("a step that broke with a new commit is marked flaky")
	}
}

func TestPinnedFlowRerunsWithNoModel(t *testing.T) {
	t.Parallel()
	u, model := newJudgedTester(t)
	withFlow(u, "steps: [{id: cart, title: Cart, do: See that the total is 25.00}]")
	model.Reply("verdict", mt.Judge(mt.Met(1, `"total": "25.00"`)))
	runShop(u, 0)

	review := u.Run("flow", "pin", "shop").Want(3, "$ cat cart.json", "Nothing was run")
	u.Run("flow", "pin", "shop", "--approve", "0000").Want(2)
	_, hash, _ := strings.Cut(review.Stderr, "--approve ")
	u.Run("flow", "pin", "shop", "--approve", strings.TrimSpace(hash)).Want(0, "Kept 1 of 1")

	calls := len(model.Requests())
	if result := runShop(u, 0); !result.Steps[0].Pinned || result.Usage.ModelCalls != 0 || len(model.Requests()) != calls {
		t.Errorf("a pinned flow called a model: %+v", result.Usage)
	}
	model.Agent(mt.Shell("cat cart.json"))
	model.Reply("verdict", mt.Judge())
	if runShop(u, 0, "--explore"); len(model.Requests()) == calls {
		t.Error("--explore did not send the agent")
	}
	u.Write("cart.json", `{"total":"12.50"}`)
	wantSteps(t, runShop(u, 1), "cart=failed")
}

func TestPinningExplainsWhatCannotBeReplayed(t *testing.T) {
	t.Parallel()
	u, model := newJudgedTester(t)
	u.Setenv("SHOP_PASS=tangerine-walrus-4417")
	u.Write("order-41.txt", "state: paid\n")
	u.Write("login.txt", "signed in with tangerine-walrus-4417")
	u.Write("create", `echo '{"id":41}'`)
	withFlow(u, "steps: [{id: s, title: S, criteria: [By id, By secret, By the clock, Unshown, By bash]}]", "--secret", "SHOP_PASS")
	model.Agent(mt.Shell("sh create"), mt.Shell("grep -h paid order-*.txt # order 41"), mt.Shell("cat login.txt"),
		mt.Shell("date +%s%N"), mt.Shell("cat cart.json # [[ bash ]]"))
	model.Reply("verdict", func(mt.Request) any {
		agents := model.Named("")
		now := strings.Fields(agents[len(agents)-1].Results[3])
		stamp := ""
		for _, word := range now {
			if len(word) > len(stamp) {
				stamp = word
			}
		}
		return mt.Judge(mt.Met(2, "state: paid"), mt.Met(3, "signed in with [masked:SHOP_PASS]"), mt.Met(4, stamp), mt.NotShown(), mt.Met(5, cartTotal))
	})
	runShop(u, 3)
	u.Run("flow", "pin", "shop", "--yes").Want(0, "one-time id", "masked secret", "did not hold a second time", "did not show", "bash -c", "Kept 1 of 2")
}

func TestOtherVariablesAreAnotherTarget(t *testing.T) {
	t.Parallel()
	u := newTester(t)
	withFlow(u, `steps: [{title: Up, checks: [{run: 'true'}]}, {title: Box, checks: [{run: 'test $BOX = new'}]}]`, "--env", "BOX=old")
	runShop(u, 1)
	u.Run("project", "edit", "shop", "--env", "BOX=new").Want(0)
	resumed := u.Run("run", "resume", "last", "--json").Want(0, "variables have changed").Result()
	if resumed.Steps[1].Flaky {
		t.Error("a step that passed on another system is marked flaky")
	}
}
