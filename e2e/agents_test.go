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

// useCoder makes a real agent program the user's coder, on the scripted model.
func useCoder(u *proctortest.User, model *mt.Server, name string) {
	u.Install(strings.TrimSuffix(name, "-code"))
	u.Setenv("PROCTOR_CODER=" + name)
	switch name {
	case "claude-code":
		u.Setenv(model.ClaudeEnv()...)
	case "codex":
		u.Setenv(model.CodexEnv(u.Home)...)
	default:
		u.Setenv(model.KimiEnv()...)
	}
}

func newClaudeTester(t testing.TB) (*proctortest.User, *mt.Server) {
	u, model := newJudgedTester(t)
	useCoder(u, model, "claude-code")
	return u, model
}

const (
	generatedFlow = `{"goal":"The cart adds up","expected":"","variables":[],"notes":[],"services":[],"setup":[],"teardown":[],"steps":[
		{"id":"cart","title":"Read the cart","do":"","points":[],"criteria":["The total is 25.00"],"branches":[],"max_visits":0,"parallel":false,"writable":false}]}`
	editedFlow = `{"summary":"Added a step for shipping","goal":"The cart adds up","steps":[
		{"id":"cart","title":"Read the cart","criteria":["The total is 25.00"]},
		{"id":"ship","title":"Look at shipping","criteria":["Shipping is charged"]}]}`
)

func TestClaudeGoesFromPlanToReport(t *testing.T) {
	t.Parallel()
	u, model := newClaudeTester(t)
	model.Reply("flow", generatedFlow)
	model.Reply("edit", editedFlow)
	model.When("Shipping is charged").
		Reply("verdict", mt.Judge(mt.NotMet(1, cartTotal)).WithBug(totalBug("No <b>shipping</b> is charged")))

	u.Run("project", "new", "--name", "shop", "--path", ".", "--flow", "See that two mugs come to 25.00.").
		Want(0, "1 step")
	wantIn(t, model.Named("flow")[0].Prompt, "two mugs", "cart.json")
	u.Run("flow", "edit", "shop", "--instruction", "check shipping too").Want(0, "Added a step for shipping", "+ ")
	u.Run("run", "start", "shop").
		Want(1, "claude-code", "#1 $ cat cart.json", "PASSED Read the cart", "FAILED Look at shipping")
	u.Run("run", "report", "last").Want(0, "The cart was tested.", "Keep testing it.",
		"shipping", "cat cart.json", u.Git("rev-parse", "--short", "HEAD"))
	if usage := u.Run("run", "show", "last", "--json").Result().CoderUsage; usage.Dollars == 0 || usage.InputTokens == 0 {
		t.Errorf("the agent's usage is %+v", usage)
	}
	u.AwaitNoProcess()
}

func TestClaudeGivesNoFalseGreen(t *testing.T) { testNoFalseGreen(t, newClaudeTester) }

func TestCrashedClaudeIsNoPass(t *testing.T) {
	t.Parallel()
	u, model := newClaudeTester(t)
	withFlow(u, cartFlow)
	model.Agent(mt.Shell("cat cart.json"), mt.Shell("setsid sleep 613"))
	wait := u.Begin(u.Command("run", "start", "shop", "--json"))
	u.AwaitProcess("sleep 613")
	_ = syscall.Kill(u.AwaitProcess(proctortest.Tools()+"/agents").PID, syscall.SIGKILL)
	wantEnding(t, wait().Want(3).Result(), store.Incomplete, "the agent did not finish")
	u.AwaitNoProcess()
}

func TestEveryCoderRunsAFlowAndDiesWithIt(t *testing.T) {
	for _, name := range []string{"claude-code", "codex", "kimi"} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			u, model := newJudgedTester(t)
			useCoder(u, model, name)
			withFlow(u, cartFlow)
			model.Agent(mt.Shell("truncate -s0 cart.json; cat cart.json"), mt.Say("Done."))
			if result := runShop(u, 0); result.Coder != name {
				t.Errorf("the coder was %s", result.Coder)
			}
			model.Reply("pin", written("cart", soundCheck))
			u.Run("flow", "pin", "shop").Want(3, "--approve")
			wantIn(t, model.Named("pin")[0].Prompt, "\ntruncate -s0 cart.json; cat cart.json\n")

			model.Agent(mt.Shell("sleep 614"))
			u.Run("run", "start", "shop", "--no-follow").Want(0)
			u.AwaitProcess("sleep 614")
			_ = syscall.Kill(u.AwaitWorker().PID, syscall.SIGKILL)
			u.AwaitNoProcess()
		})
	}
}

func TestSignedInCoderNeedsNoKeyOfOurs(t *testing.T) {
	for _, name := range []string{"claude-code", "codex"} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			u, model := newTester(t), mt.New(t)
			useCoder(u, model, name)
			if name == "claude-code" {
				// Its dummy key would otherwise choose the provider anthropic.
				u.Setenv("PROCTOR_PROVIDER=" + name)
			}
			model.Agent(mt.Shell("cat cart.json"), mt.Say("Done."))
			model.Reply("flow", generatedFlow)
			// Claude Code holds a reply to the schema, in which every field is required.
			model.Reply("verdict",
				`{"criteria":[{"number":1,"evidence":[{"call":1,"quote":"25.00","occurrence":0}],"reason":"","result":"met"}],
				"blocked":false,"blocked_reason":"","bugs":[],"facts":[]}`)
			model.Reply("report", `{"summary":"All is well.","recommendations":[]}`)
			plan := u.Write(u.Home+"/plan.txt", "See that two mugs come to 25.00.")
			u.Run("test", plan).Want(0, "PASSED Read the cart", "All is well.")
			u.Run("test", plan).Want(0, "the plan is unchanged")
			if len(model.Named("flow")) != 1 {
				t.Error("an unchanged plan was sent again")
			}
		})
	}
}

func TestDemoFromItsPlan(t *testing.T) {
	t.Parallel()
	u, model := newClaudeTester(t)
	model.Reply(
		"flow",
		`{"goal":"Shop","services":[{"run":"\"$SHOP_PROGRAM\" demo serve \"$SHOP_ADDRESS\"","ready":"curl -fs $SHOP_URL/health"}],
		"steps":[{"id":"two","title":"Add two mugs","criteria":["The total is 25.00"]}]}`,
	)
	model.Agent(mt.Shell(`curl -s -X PUT "$SHOP_URL/carts/a/items/mug" -d quantity=2`), mt.Say("Done."))
	model.Reply("verdict", mt.Judge(mt.NotMet(1, `"total":"12.50"`)))
	wantSteps(t, u.Run("demo", "--coder", "claude-code", "--json").Want(1).Result(), "two=failed")
}

func TestLiveCheckThroughEveryCoder(t *testing.T) {
	for _, name := range []string{"claude-code", "codex", "kimi"} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			u, model := newLiveTester(t)
			useCoder(u, model, name)
			u.Setenv("PROCTOR_PROVIDER="+name, "PROCTOR_MODEL=")
			u.Run("doctor", "--live", "--timeout", "2m").
				Want(0, "The coder, "+name+", is paid by", name+" ran a command", "ok  verdict")
		})
	}
}

func TestAnAgentsUsageLimitStopsTheRunUntilItIsResumed(t *testing.T) {
	t.Parallel()
	u, model := newClaudeTester(t)
	withFlow(
		u,
		"steps:\n  - {id: one, title: One, criteria: [The total is 25.00]}\n  - {id: two, title: Two, criteria: [The total is 25.00]}\n",
	)
	model.Agent(mt.Status(400,
		"You have reached your specified API usage limits. You will regain access on 2031-01-02 at 12:00 UTC."))
	u.Setenv("TZ=UTC")
	u.Run("run", "start", "shop").
		Want(3, "is paid by the API key in ANTHROPIC_API_KEY", "resets at 12:00 UTC on 2 January", "run resume")
	for _, request := range model.Requests() {
		if request.Name != "" || strings.Contains(request.Prompt, "Two") {
			t.Errorf("the run went on, to ask for %q", request.Name)
		}
	}
	model.Agent(mt.Shell("cat cart.json"), mt.Say("Done."))
	u.Run("run", "resume", "last").Want(0)
}
