//go:build e2e

package e2e

import (
	"fmt"
	"strings"
	"testing"

	"github.com/proctor-qa/proctor/internal/modeltest"
	"github.com/proctor-qa/proctor/internal/proctortest"
	"github.com/proctor-qa/proctor/internal/termtest"
)

func TestTUIFirstStartSaysWhatIsNotReady(t *testing.T) {
	t.Parallel()
	term := termtest.Start(t, newTester(t).Command(), termtest.Options{Width: 80, Height: 24, Silent: true})
	term.See("New project", "Try the demo", "Before your own plans can run", "✗ model")
	term.Press("?").See("On this screen", "Make a new project").Press("esc", "enter").See("╭ New project")
	term.Type("quit?").Press("esc").See("Discard what you typed?").Press("n").See("quit?")
	term.Press("ctrl+c").See("Quit and lose what you typed?").Press("y")
	wantExit(t, term, 0)
}

// planToReport goes through the whole job by keys, with whichever coder the user has.
func planToReport(t *testing.T, u *proctortest.User, model *modeltest.Server) {
	model.Reply("flow", cartFlowReply)
	model.Reply("edit", cartEditReply)
	model.Agent(modeltest.Shell("cat cart.json").Saying("I will read the cart."), modeltest.Say("The total looks low."))
	verdict := modeltest.Judge(modeltest.NotMet(1, cartTotal))
	verdict.Bugs = []modeltest.Bug{totalBug("The total is five short")}
	model.Reply("verdict", verdict)
	model.Reply("report", `{"summary":"One bug in the total.","recommendations":["Mend the total."]}`)
	var plan strings.Builder
	for i := range 400 {
		fmt.Fprintf(&plan, "Point %d of the plan.\r\n", i+1)
	}

	term := openTUI(t, u).See("New project").Press("enter").Type("shop").
		Press("tab").Type(".").Press("tab", "tab", "tab", "tab")
	term.Paste(plan.String()).See("Point 400 of").Press("ctrl+s").See("1 Read the cart", "Made 1 step")
	wantIn(t, model.Named("flow")[0].Prompt, "Point 1 of the plan.\nPoint 2 of", "Point 400 of")

	term.Press("j", "c").See("“this” is step 1").Type("raise this one to 30").Press("enter")
	term.See("Raised the total and added a count", "1 new command", "$ grep -o items.:2 cart.json",
		"-       - The total is 25.00", "+       - The total is 30.00")
	wantTitles(t, u, "Read the cart")
	term.Press("y").See("2 Count the items", "› raise this one to 30", "✓ Raised the total")

	term.Press("r").See("✗ failed", runEnded, "The total is five short", "One bug in the total.")
	term.Press("j").See("I will read the cart.", "#1 cat cart.json", "✗ The total is 30.00", "“"+cartTotal+"”")
	term.Press("R").See("╭ Report", "The total is five short").Press("/").
		Type("recommend").Press("enter").See("Mend the total.").Press("q")
	wantExit(t, term, 0)
}

func TestTUIGoesFromPlanToReport(t *testing.T) {
	t.Parallel()
	u, model := newJudgedTester(t)
	planToReport(t, u, model)
}

func TestTUIProjectFormKeepsTextThroughErrors(t *testing.T) {
	t.Parallel()
	u, model := newJudgedTester(t)
	model.Reply("flow", modeltest.Stall(), cartFlowReply)
	u.Write("plan.txt", "\ufeffRead the cart.\r\n")
	term := openTUI(t, u).See("Welcome").Press("n").Type("shop").Press("enter").Type("nowhere")
	term.Press("tab", "left", "tab").Type("Be gentle").Press("tab").Type("URL=http://127.0.0.1\rTOKEN")
	term.Press("ctrl+o").Type("plan.tx").Press("enter").
		See("✗", "› plan.tx").Type("t").Press("enter").See("Read the cart.")
	term.Press("ctrl+s").See("That did not work", "nowhere").Press("enter").See("Be gentle", "TOKEN", "Read the cart.")
	term.Press("shift+tab", "shift+tab", "up", "up", "ctrl+e", "ctrl+u").Type(".").Press("ctrl+s")
	term.See("Making the flow", "asking scripted")
	proctortest.Eventually(t, "the request", func() bool { return len(model.Named("flow")) == 1 })
	term.Press("esc").See("Cancelled", "There is no flow yet")
	term.Press("m").See("1 Read the cart")

	p, err := u.Store().Project("shop")
	if got := fmt.Sprint(p.Coder, " ", p.Notes, " ", p.Env, p.Secrets, p.Repos[0].Path == u.Dir,
		err); got != "builtin Be gentle map[URL:http://127.0.0.1] [TOKEN] true <nil>" {
		t.Fatalf("the project is %s", got)
	}
}

func TestTUIEditsClonesAndDeletesAProject(t *testing.T) {
	t.Parallel()
	u := newTester(t)
	withFlow(u, pinnedShop)
	term := openTUI(t, u).See("not run yet").Press("l").See("has not been run yet")
	term.Press("C", "ctrl+u").Type("SHOP").Press("enter").See("exists", "› SHOP").Type(" two").Press("enter").See("2 of 2")
	term.Press("e").Type(" edited").Press("ctrl+s").See("╭ SHOP two edited", "2 steps")
	term.Press("k", "d").See("Delete shop?").Press("y").See("1 of 1")
	u.Run("project", "show", "shop").Want(2)
	u.Run("flow", "show", "shop two edited").Want(0, "Check the total")
}

func TestTUIDesignerEditsByHand(t *testing.T) {
	t.Parallel()
	u := newTester(t)
	withFlow(u, `steps:
  - {id: a, title: Alpha, do: a, parallel: true}
  - {id: b, title: Beta, do: b, parallel: true}
  - {id: c, title: Gamma, do: c, branches: [{when: it is slow, to: a}, {when: it is done, to: end}]}
`)
	term := openTUI(t, u).See("Projects").Press("enter").
		See("1 ┌ Alpha", "2 └ Beta", "↺ 1 if it is slow", "↳ end if it is done")
	term.Press("u").See("nothing to undo").Press("j", "d").
		See("That did not work").Press("enter").Lose("That did not work")

	term.Press("G", "a").Type("Delta").Press("ctrl+s").See("it tests nothing").Press("enter")
	term.Press("tab", "tab", "tab").Type("It holds").Press("tab").Type("it broke -> 3").
		Press("tab", "tab", "tab").Type("- {run: 'true', covers: [1]}")
	term.Press("ctrl+s").See("4 Delta", "pinned", "↺ 3 if it broke", "- run: \"true\"")
	term.Press("K", "K", "K").See("1 Delta", "revision 5")
	wantTitles(t, u, "Delta, Alpha, Beta, Gamma")
	term.Press("u", "u", "U").See("Redid")
	wantTitles(t, u, "Alpha, Delta, Beta, Gamma")

	term.Press("enter", "tab", "tab", "tab").Type(" firmly").
		Press("ctrl+s").See("1 It holds firmly", "1 check", "reworded")
	term.Press("d").See("Deleted step")
	wantTitles(t, u, "Alpha, Beta, Gamma")
	term.Press("A").Type("Staging").Press("tab", "right", "tab").
		Type("It is slow on Mondays").Press("ctrl+s").See("config Staging", "slow on Mondays")
	term.Press("g", "enter").Type("All is well").Press("ctrl+s").See("Edited the overview")
	if f := storedFlow(t, u).Flow; f.Goal != "All is well" || len(f.Notes) != 1 {
		t.Fatalf("the stored flow is\n%s", f.YAML())
	}
}

func TestTUIDesignerKeepsPhasesApartAndShowsWholeChecks(t *testing.T) {
	t.Parallel()
	u := newTester(t)
	withFlow(u, `setup:
  - title: Sign in
    timeout: 2m
    checks:
      - {http: POST http://127.0.0.1/tokens, within: 30s, expect: [{status: 201}], capture: {TOKEN: {json: .token, secret: true}}}
steps:
  - {id: a, title: Alpha, do: a}
  - {id: b, title: Beta, do: b}
`)
	term := openTUI(t, u).See("Projects").Press("enter").See("setup ──", "1 Sign in", "test ──", "2 Alpha")
	term.Press("j").See("stopped after 2m", "- http: POST http://127.0.0.1/tokens",
		"within: 30s", "status: 201", "secret: true")
	term.Press("J").See("last setup step")
	term.Press("j", "enter", "shift+tab", "shift+tab", "right", "shift+tab").
		Type("soon").Press("ctrl+s").See(`The timeout is "soon"`)
	term.Press("ctrl+u").Type("5s").Press("ctrl+s").See("teardown ──", "2 Beta", "3 Alpha", "stopped after 5s")
	term.Press("k", "d").See("at least one step that tests").Press("k", "d").See("Deleted step 1")
	if f := storedFlow(t, u).
		Flow; len(f.Setup) != 0 || len(f.Steps) != 1 || len(f.Teardown) != 1 || f.Teardown[0].ID != "a" {
		t.Fatalf("the stored flow is\n%s", f.YAML())
	}
}

func TestTUIChatKeepsTheInstructionAndItsHistory(t *testing.T) {
	t.Parallel()
	u, model := newJudgedTester(t)
	withFlow(u, cartFlow)
	model.Reply("edit", modeltest.Raw(401, `{"error":{"message":"bad key"}}`), cartEditReply)
	term := openTUI(t, u).See("Projects").Press("enter", "c").
		Type("add a quick count").Press("enter").See("That did not work")
	term.Press("enter").Lose("That did not work").See("› add a quick count").Press("enter").See("Accept this change?")
	term.Press("n").See("rejected: Raised the total").Press("esc", "q")
	wantExit(t, term, 0)
	wantTitles(t, u, "Read the cart")
	openTUI(t, u).See("Projects").Press("enter").See("› add a quick count", "rejected")
}

func TestTUIEditorKeepsTextThatIsRefused(t *testing.T) {
	t.Parallel()
	u := newTester(t)
	withFlow(u, cartFlow)
	// The first call renames the step and misspells a key; the second mends only the key.
	u.Setenv("EDITOR=sh " + u.Write(u.Home+"/editor", `if grep -q critria "$1"; then script=s/critria/criteria/
else script='s/criteria/critria/; s/Read the/Study the/'; fi
sed "$script" "$1" > "$1.new" && mv "$1.new" "$1"`))
	term := openTUI(t, u).See("Projects").Press("enter", "e").See("The flow was not stored", "Line 4", "critria")
	wantTitles(t, u, "Read the cart")
	term.Press("esc", "e").See("Go on with your draft?").Press("enter").See("1 Study the cart")
	wantTitles(t, u, "Study the cart")
	seeStraightBorders(term)
}

func TestTUIChatsFromTheRun(t *testing.T) {
	t.Parallel()
	u, model := newJudgedTester(t)
	withFlow(u, cartFlow)
	model.Reply("edit", cartEditReply)
	term := termtest.Start(t, u.Command("run", "start", "shop"), termtest.Options{Width: 80, Height: 24}).
		See(runEnded, "› c to ask for a change")
	term.Press("c", "down").Type("raise this, quickly").See("› raise this, quickly", "“this” is step 1", "Verdict")
	term.Type(strings.Repeat(" and so on", 9)+" to the end").See("› raise this, quickly", "to the end", "✓ passed")
	term.Press("esc", "esc", "q").See("Quit and lose what you typed?", "The chat of shop").
		Press("n", "l").See("› raise this, quickly")
	term.Press("j", "c", "enter").See("Accept this change?", "› raise this, quickly", "1 new command")
	wantTitles(t, u, "Read the cart")
	term.Press("y").See("2 Count the items").Press("esc").See("› c to ask for a change to the flow").Press("q")
	wantExit(t, term, 0)
	wantTitles(t, u, "Read the cart, Count the items")
}
