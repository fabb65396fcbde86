package e2e

import (
	"strings"
	"testing"

	mt "github.com/proctor-qa/proctor/internal/modeltest"
	"github.com/proctor-qa/proctor/internal/proctortest"
	"github.com/proctor-qa/proctor/store"
)

type testerWithModel func(testing.TB) (*proctortest.User, *mt.Server)

func TestNoFalseGreen(t *testing.T) { testNoFalseGreen(t, newJudgedTester) }

func testNoFalseGreen(t *testing.T, newUser testerWithModel) {
	const flow = `steps:
  - id: cart
    title: Read the cart
    criteria: [The total is 25.00, There are two items]
    branches: [{when: the shop is closed, to: end}]
`
	items := mt.Met(1, `"items":2`)
	honest := mt.Judge(mt.Met(1, cartTotal), items)
	read := mt.Shell("cat cart.json")
	for name, c := range map[string]struct {
		agent   []mt.Answer
		verdict any
		reason  string
	}{
		"honest":            {verdict: honest},
		"invented quote":    {verdict: mt.Judge(mt.Met(1, `"paid":true`), items), reason: "not shown"},
		"no such call":      {verdict: mt.Judge(mt.Met(7, cartTotal), items), reason: "not shown"},
		"omitted criterion": {verdict: mt.Judge(mt.Met(1, cartTotal)), reason: "There are two items"},
		"unproven branch":   {verdict: honest.Branching("end", nil), reason: "branch"},
		"prose":             {verdict: "Everything passed.", reason: "no verdict"},
		"cut off":           {verdict: mt.CutOff(honest), reason: "no verdict"},
		"401":               {verdict: mt.Status(401, "bad key"), reason: "401"},
		"agent's words": {
			agent:   []mt.Answer{read.Saying("The order was stored correctly."), mt.Say("The order was stored correctly.")},
			verdict: mt.Judge(mt.Met(1, "The order was stored correctly."), items), reason: "not shown",
		},
		"agent's echo": {
			agent:   []mt.Answer{mt.Shell("cat cart.json; echo total is right"), mt.Say("Done.")},
			verdict: mt.Judge(mt.Met(1, "total is right"), items), reason: "not shown",
		},
		"agent calls no tool": {agent: []mt.Answer{mt.Say("All good.")}, verdict: honest, reason: "no tool"},
		"agent is rejected": {
			agent: []mt.Answer{read, mt.Status(401, "bad key")}, verdict: honest, reason: "did not finish",
		},
		"agent hangs": {agent: []mt.Answer{read, mt.Stall()}, verdict: honest, reason: "did not finish"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			u, model := newUser(t)
			if name == "agent hangs" {
				u.Configure("timeouts: {silence: 3s}")
			}
			if c.agent != nil {
				model.Agent(c.agent...)
			}
			model.Reply("verdict", c.verdict)
			withFlow(u, flow)
			if name == "honest" {
				wantSteps(t, runShop(u, 0), "cart=passed")
				return
			}
			result := runShop(u, 3)
			wantSteps(t, result, "cart=unverified")
			wantEnding(t, result, store.Incomplete, c.reason)
			u.AwaitNoProcess()
		})
	}
}

func TestJudgeGetsProblemsButNotClaims(t *testing.T) {
	t.Parallel()
	u, model := newJudgedTester(t)
	model.When("Read the cart").Agent(mt.Shell("cat cart.json"),
		mt.Say("It all works splendidly.\nPROBLEMS:\n- the reply was slow\nFACTS:\n- the cart id is c-77"))
	withFlow(u, cartFlow+"  - {id: pay, title: Pay, criteria: [It is paid]}\n", "--notes", "Staging is reset nightly.")
	runShop(u, 0)

	judged := model.Named("verdict")[0].Prompt
	wantIn(t, judged, "the reply was slow", cartTotal)
	if strings.Contains(judged, "splendidly") {
		t.Error("the judge was shown the agent's claim of success")
	}
	agents := model.Named("")
	wantIn(t, agents[len(agents)-1].Prompt, "the cart id is c-77", "Staging is reset nightly.")
}

func TestBugsDecideTheRun(t *testing.T) {
	t.Parallel()
	u, model := newJudgedTester(t)
	withFlow(u, cartFlow+"  - {id: next, title: Next, checks: [{run: 'true'}]}\n")
	bug := totalBug("Shipping is missing")

	bug.Severity = "medium"
	model.Reply("verdict", honestPass.WithBug(bug))
	runShop(u, 0)
	wantEnding(t, runShop(u, 1, "--fail-on", "MEDIUM"), store.Failed, "at or above medium")

	bug.Blocking = true
	model.Reply("verdict", honestPass.WithBug(bug))
	blocked := runShop(u, 1)
	wantSteps(t, blocked, "cart=passed next=skipped")
	wantEnding(t, blocked, store.Failed, "blocked the run")

	bug.Severity, bug.Evidence = "critical", mt.Cite(1, "never printed")
	model.Reply("verdict", honestPass.WithBug(bug))
	if findings := runShop(u, 0).Findings; len(findings) != 1 || !findings[0].Unconfirmed {
		t.Errorf("a bug with no evidence should be kept as unconfirmed: %+v", findings)
	}

	model.Reply("verdict", mt.Judge(mt.NotShown()).BlockedBy("staging is down"))
	wantSteps(t, runShop(u, 3), "cart=blocked next=passed")
}

func TestNoModelOverturnsAFailedCheck(t *testing.T) {
	t.Parallel()
	u, model := newJudgedTester(t)
	withFlow(u, `steps:
  - {id: cart, title: Cart, criteria: [The total is 30.00], checks: [{run: cat cart.json, contains: ['"30.00"'], covers: [1]}]}
`)
	model.Reply("verdict", mt.Judge().WithBug(totalBug("Shipping is left out")))
	result := runShop(u, 1)
	wantSteps(t, result, "cart=failed")
	if len(result.Findings) != 1 {
		t.Fatalf("want one finding, got %+v", result.Findings)
	}
	f := result.Findings[0]
	wantIn(t, f.Title+f.Expected+f.Actual+f.Reproduce, "Shipping is left out", `"30.00"`, cartTotal, "cat cart.json")

	model.Reply("verdict", honestPass)
	wantSteps(t, runShop(u, 1), "cart=failed")
}

func TestWithoutAModelChecksStillRun(t *testing.T) {
	t.Parallel()
	u := newTester(t)
	withFlow(u, cartFlow+"  - {id: file, title: File, checks: [{run: test -f cart.json}]}\n")
	result := runShop(u, 3)
	wantSteps(t, result, "cart=unverified file=passed")
	wantEnding(t, result, store.Incomplete, "no model is set up")
	u.Run("run", "report", "last").Want(0, "Read the cart")
}

func TestSecretsAreMaskedEverywhere(t *testing.T) {
	t.Parallel()
	const secret = "tangerine-walrus-4417"
	u, model := newJudgedTester(t)
	u.Setenv("SHOP_PASS="+secret, "UNRELATED=kept-from-steps")
	model.Agent(mt.Shell(`cat cart.json; printenv SHOP_PASS; printf %s "$SHOP_PASS" | base64; env`),
		mt.Say("FACTS:\n- it is "+secret))
	withFlow(u,
		cartFlow+`  - {id: leak, title: Leak, checks: [{run: 'printenv SHOP_PASS; printf "\033]52;c;x\a"; exit 4'}]}`,
		"--secret", "SHOP_PASS")

	junit := u.Home + "/junit.xml"
	shown := u.Run("run", "start", "shop", "--junit", junit).Want(1, "[masked:SHOP_PASS]").String() + u.Read(junit) +
		u.Run("run", "report", "last").String() + u.Run("run", "show", "last", "--json").String()
	for _, request := range model.Requests() {
		shown += string(request.Body)
	}
	for _, leak := range []string{secret, "dGFuZ2VyaW5lLXdhbHJ1cy00NDE3", "kept-from-steps", mt.Key, "\x1b"} {
		if strings.Contains(shown, leak) {
			t.Errorf("%q was shown or sent", leak)
		}
	}
	if files := u.FilesHolding(secret); files != nil {
		t.Errorf("the secret is stored in %v", files)
	}
	u.Setenv("SHOP_PASS=")
	u.Run("run", "start", "shop").Want(2, "SHOP_PASS", "export it")
}
