package e2e

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	mt "github.com/proctor-qa/proctor/internal/modeltest"
	"github.com/proctor-qa/proctor/internal/proctortest"
	"github.com/proctor-qa/proctor/store"
)

const soundCheck = `- run: cat cart.json
  expect: [{json: '.total == "25.00"', covers: [1]}]`

// written is the pin writer's reply, from pairs of a step's id and its checks.
func written(pairs ...string) string {
	var steps []map[string]string
	for i := 0; i < len(pairs); i += 2 {
		steps = append(steps, map[string]string{"id": pairs[i], "checks": pairs[i+1]})
	}
	reply, _ := json.Marshal(map[string]any{"steps": steps})
	return string(reply)
}

func altered(find, replace string) string {
	return fmt.Sprintf(
		`{"altered":[{"criterion":1,"what":"it became %s","edits":[{"call":1,"find":%q,"replace":%q,"ending":0}]}]}`,
		strings.ReplaceAll(replace, `"`, ""),
		find,
		replace,
	)
}

// explored is a user whose one-step flow an agent has passed.
func explored(t *testing.T) (*proctortest.User, *mt.Server) {
	t.Helper()
	u, model := newJudgedTester(t)
	withFlow(u, cartFlow)
	runShop(u, 0)
	model.Reply("alteration", altered("25.00", "125.00"))
	return u, model
}

func hashIn(out proctortest.Output) string {
	_, hash, _ := strings.Cut(out.Stderr, "--approve ")
	return strings.TrimSpace(hash)
}

func TestPinnedFlowRerunsWithNoModel(t *testing.T) {
	t.Parallel()
	u, model := explored(t)
	model.Reply("pin", written("cart", soundCheck))
	review := u.Run("flow", "pin", "shop").Want(3, "run: cat cart.json", "They were not run")
	u.Run("flow", "pin", "shop", "--approve", "0000").Want(2)
	u.Run("flow", "pin", "shop", "--approve", hashIn(review)).Want(0, "first replay", "second replay", "Kept 1 check")
	if runs, _ := u.Store().Runs(store.RunFilter{}); len(runs) != 1 || len(model.Named("pin")) != 1 {
		t.Errorf("%d runs are listed, and the checks were written %d times", len(runs), len(model.Named("pin")))
	}
	wantIn(t, model.Named("pin")[0].Prompt, "cat cart.json", cartTotal)
	u.Run("flow", "pin", "shop").Want(0, "pinned already")

	calls := len(model.Requests())
	if result := runShop(u, 0); !result.Steps[0].Pinned || result.Usage.ModelCalls != 0 || len(model.Requests()) != calls {
		t.Errorf("a pinned flow called a model: %+v", result.Usage)
	}
	model.Reply("verdict", mt.Judge())
	runShop(u, 0, "--explore")
	if len(model.Requests()) == calls {
		t.Error("--explore did not send the agent")
	}
}

func TestPinsThatFallShortStayWithTheAgent(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct{ checks, why string }{
		"passes on nothing": {
			"- run: cat cart.json\n  expect: [{not_contains: '12.50', covers: [1]}]", "hold on empty output",
		},
		"passes when false": {
			"- run: cat cart.json\n  expect: [{contains: '25.00', covers: [1]}]", "hold though it is false: it became 125.00",
		},
		"does not hold": {
			"- run: cat cart.json\n  expect: [{json: .total == 25, covers: [1]}]",
			`first replay, check 1 failed: expected .total == 25, but .total is "25.00"`,
		},
		"holds only once": {
			"- run: mkdir $ONCE/made && cat cart.json\n  expect: [{json: '.total == \"25.00\"', covers: [1]}]", "second replay",
		},
		"prints its own answer": {"- run: echo '" + cartTotal + "'\n  expect: [{contains: '" +
			cartTotal + "', covers: [1]}]", "a fresh reading of the replay found it not shown"},
		"needs jq": {
			"- run: jq .total cart.json\n  expect: [{contains: '25', covers: [1]}]", "a check calls jq",
		},
		"uses a shared folder": {"- run: cat /tmp/cart.json\n  covers: [1]", "PROCTOR_SCRATCH"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			u, model := explored(t)
			once := t.TempDir()
			u.Configure("sandbox: {writable: [" + once + "]}")
			u.Run("project", "edit", "shop", "--env", "ONCE="+once).Want(0)
			model.Reply("pin", written("cart", c.checks))
			model.When("125.00").Reply("verdict", mt.Judge(mt.NotMet(1, `"total":"125.00"`)))
			u.Run("flow", "pin", "shop", "--yes").Want(3, c.why)
			if revision := storedFlow(t, u); revision.Number != 1 {
				t.Errorf("it stored\n%s", revision.Flow.YAML())
			}
		})
	}
}

func TestARewriteWithANewCommandIsApprovedAgain(t *testing.T) {
	t.Parallel()
	u, model := explored(t)
	witness := t.TempDir()
	u.Configure("sandbox: {writable: [" + witness + "]}")
	u.Run("project", "edit", "shop", "--env", "WITNESS="+witness).Want(0)
	model.Reply("pin", written("cart", "- run: cat cart.json\n  expect: [{contains: total, covers: [1]}]"),
		written("cart", "- run: cat cart.json\n  expect: [{contains: '25.00', covers: [1]}]"),
		written("cart", soundCheck+"\n- run: touch $WITNESS/ran"))
	model.When("125.00").Reply("verdict", mt.Judge(mt.NotMet(1, `"total":"125.00"`)))

	again := u.Run("flow", "pin", "shop", "--approve", hashIn(u.Run("flow", "pin", "shop").Want(3))).
		Want(3, "touch $WITNESS/ran", "new commands")
	wantIn(t, model.Named("pin")[2].Prompt, "what_fell_short", "it became 125.00")
	if ran := u.Finish(u.Program("ls", witness)).Stdout; ran != "" {
		t.Fatal("the new command ran before it was approved")
	}
	u.Run("flow", "pin", "shop", "--approve", hashIn(again)).Want(0, "Kept 2 checks")
}

func TestAnUnmetCriterionIsPinnedAsACheckThatFails(t *testing.T) {
	t.Parallel()
	u, model := newJudgedTester(t)
	withFlow(u, "steps: [{id: cart, title: Cart, criteria: [There are two items, The total is 30.00]}]")
	model.Reply("verdict", mt.Judge(mt.Met(1, `"items":2`), mt.NotMet(1, cartTotal)))
	runShop(u, 1)
	model.Reply("pin", written("cart",
		"- run: cat cart.json\n  expect: [{json: .items == 2, covers: [1]}, {json: '.total == \"30.00\"', covers: [2]}]"))
	model.Reply("alteration", altered(`"items":2`, `"items":20`))
	u.Run("flow", "pin", "shop", "--yes").Want(0, "2 of the flow's 2 criteria")

	u.Write("cart.json", `{"items":2,"total":"30.00"}`)
	wantSteps(t, runShop(u, 0), "cart=passed")
}

func TestTheTrialRunsTeardownAndCleansUpAfterNewChecks(t *testing.T) {
	t.Parallel()
	u, model := newJudgedTester(t)
	api := newCartAPI(t)
	withFlow(u, cartFlow, "--env", "API="+api.URL, "--env", "PASS="+cartToken)
	runShop(u, 0)
	model.Reply("pin", map[string]any{
		"steps": []map[string]string{{"id": "cart", "checks": `- http: POST $API/carts
  headers: {Authorization: Bearer $PASS}
  body: {mugs: 2}
  expect: [{json: '.total == "25.00"', covers: [1]}]
  capture: {CART: {json: .id}}`}},
		"extra_teardown": "- http: DELETE $API/carts/$CART",
	})
	model.Reply("alteration", altered("25.00", "125.00"))
	u.Run("flow", "pin", "shop", "--yes").Want(0, "teardown:", "Kept 2 checks")
	if made, left := api.counts(); made != 2 || left != 0 {
		t.Errorf("the trials made %d carts, and left %d", made, left)
	}
}

func TestAStaleCheckStaysRedUntilItIsPinnedAgain(t *testing.T) {
	t.Parallel()
	u, model := newJudgedTester(t)
	withFlow(u, `steps:
  - id: cart
    title: Cart
    criteria: [The total is 25.00, There are two items]
    checks:
      - {run: cat cart.json, expect: [{json: '.sum == "25.00"', covers: [1]}]}
      - {run: grep -o items.:2 cart.json, contains: [items], covers: [2]}`)
	// The evidence may be the failed check's own output, or the agent's.
	for _, call := range []int{1, 3} {
		model.Reply("verdict", mt.Judge(mt.Met(call, cartTotal)))
		result := runShop(u, 1)
		if step := result.Steps[0]; !step.Criteria[0].Stale || step.Criteria[0].Result != store.NotMet ||
			!strings.Contains(step.Reason, "stale") || len(result.Findings) > 0 {
			t.Fatalf("the step is %+v, with the findings %+v", step, result.Findings)
		}
	}
	wantIn(t, model.Named("")[0].Prompt, ".sum is null", `{"items":2`)

	model.Reply("pin", written("cart", soundCheck),
		written("cart", soundCheck+"\n- {run: grep -o items.:2 cart.json, contains: [items], covers: [2]}"))
	model.Reply("verdict", honestPass)
	model.Reply("alteration", altered("25.00", "125.00"))
	review := u.Run("flow", "pin", "shop").Want(3, "- ", ".sum ==", "+ ", ".total ==")
	wantIn(t, model.Named("pin")[1].Prompt, "check 2 is not stale")
	u.Run("flow", "pin", "shop", "--approve", hashIn(review)).Want(0)
	wantSteps(t, runShop(u, 0), "cart=passed")
}
