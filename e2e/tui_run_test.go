//go:build e2e

package e2e

import (
	"encoding/base64"
	"regexp"
	"strings"
	"testing"

	"github.com/proctor-qa/proctor/internal/modeltest"
	"github.com/proctor-qa/proctor/internal/termtest"
	"github.com/proctor-qa/proctor/store"
)

func TestTUIShowsARunWithItsEvidence(t *testing.T) {
	t.Parallel()
	u := newTester(t)
	withFlow(u, pinnedShop)
	term := openTUI(t, u, "run", "start", "shop")
	term.See("✗ failed", runEnded, "✓ 1 Count to a hundred", "✗ 2 Check the total",
		"1 bug", "config Staging", "2/2", "high · new", "no model call")
	term.Press("s").See("The run has ended")

	term.Press("j").See("▸ #1 seq -f row-%g 100", "+98 lines", "✓ It reaches 57", "“row-57”", "by pinned checks")
	term.Press("v").See("▾ #1", "▌  │ row-57", "row-60")
	term.Press("enter").See("▸ #1", "+98 lines")
	term.Press("z").Lose("Steps").Press("z").See("Steps")

	term.Press("/").Type("ROW-9").Press("enter").See("▌  │ row-9 ")
	term.Press("n", "n").See("▌  │ row-91").Press("N").See("▌  │ row-90")
	term.Press("/").Type("items").Press("enter").See("╭ 2 Check the total", `▌  │ {"items":2`)
	term.Press("/").Type("nowhere").Press("enter").See("No match for nowhere")

	term.Press("q")
	wantExit(t, term, 1)
	term.See("FAILED")
}

func TestTUILeavesARunGoingAndFindsItAgain(t *testing.T) {
	t.Parallel()
	u := newTester(t)
	withFlow(u, waitingFlow)
	term := openTUI(t, u, "run", "start", "shop").See("╭ 2 Wait at the gate", "following", "1/2", "the run goes on")
	term.Press("tab", "k").See("paused").Press("G").See("following")
	term.Press("R").See("The run is still going")
	term.Press("s").See("Stop the run?").Press("n").Lose("Stop the run?").Press("q")
	wantExit(t, term, 3)
	term.See("goes on")

	term = openTUI(t, u).See("1 run going").Press("enter").See("╭ 2 Wait at the gate", "following")
	u.Write(u.Home+"/gate", "")
	term.See("✓ passed", runEnded, "2/2", "╭ Overview").Press("esc").See("Projects", "✓ passed").Press("q")
	wantExit(t, term, 0)
}

func TestTUIStopsResumesAndRunsOneStep(t *testing.T) {
	t.Parallel()
	u := newTester(t)
	withFlow(u, waitingFlow)
	term := openTUI(t, u, "run", "start", "shop").See("╭ 2 Wait at the gate", "following")
	term.Press("s", "y").See("■ cancelled", runEnded)
	u.Write(u.Home+"/gate", "")
	term.Press("u").See("✓ passed", runEnded, "carried", "resumes")
	term.Press("t").See("Select a step first").Press("j", "t").See("partial", "1 skipped")
}

func TestTUIShowsLiveOutputAndRunsASkippedTeardown(t *testing.T) {
	t.Parallel()
	u := newTester(t)
	withFlow(u, `steps:
  - {title: Count, criteria: [It is three], checks: [{run: 'echo [2]', expect: [{json: '.[0] == 3', covers: [1]}]}]}
  - {title: Wait, checks: [{run: 'echo so-$((1+1))-far; sleep 600'}]}
teardown:
  - {title: Tidy up, checks: [{run: 'echo tidy-$((1+1)); until test -e "$HOME/gate"; do sleep 0.05; done'}]}
`)
	term := openTUI(t, u, "run", "start", "shop").See("teardown ──", "│ so-2-far")
	term.Press("s").See("Teardown still runs").Press("y").See("│ tidy-2", "Stopping; teardown still runs")
	term.Press("s").See("skips teardown").Press("y").See(runEnded, "What may be left", "T teardown")
	term.Press("j").See("expected ", ".[0] == 3", "actual   ")
	u.Write(u.Home+"/gate", "")
	term.Press("T").See("Run the teardown?").Press("y").See("only the teardown of run", "✓ 3 Tidy up")
}

func TestTUIShowsAKilledRunAsInterrupted(t *testing.T) {
	t.Parallel()
	u := newTester(t)
	withFlow(u, waitingFlow)
	term := openTUI(t, u, "run", "start", "shop").See("╭ 2 Wait at the gate")
	killProcess(t, u.AwaitWorker().PID)
	term.See("! interrupted", "u resume").Press("q")
	wantExit(t, term, 3)
}

func TestTUIShowsBranchesCostAndFlakiness(t *testing.T) {
	t.Parallel()
	u, model := newJudgedTester(t)
	u.Configure("prices:\n  scripted: {input: 10, output: 10}\n")
	withFlow(u, `steps:
  - {id: cart, title: Read the cart, criteria: [The total is 25.00], branches: [{when: it has items, to: end}]}
  - {id: fill, title: Fill it, do: Add an item}
`)
	model.Reply("verdict", modeltest.Judge(modeltest.NotMet(1, cartTotal)))
	runShop(u, 1)
	verdict := honestPass
	verdict.Branch = modeltest.Branch{To: "end", Reason: "two items are listed", Evidence: modeltest.Cite(1, `"items":2`)}
	model.Reply("verdict", verdict)
	term := openTUI(t, u, "run", "start", "shop").
		See("✓ passed", runEnded, "↳ end if it has items", "– 2 Fill it", "Fixed since an earlier run")
	term.Press("j").See("Went to the end, as it has items",
		"two items are listed", "coder    $", "judge    $", "tokens in")
}

func TestTUIPinsAfterReview(t *testing.T) {
	t.Parallel()
	u, model := newJudgedTester(t)
	withFlow(u, cartFlow)
	model.Reply("pin", written("cart", soundCheck),
		written("cart", "- run: cat no-such-file\n  covers: [1]"), written("cart", soundCheck))
	model.Reply("alteration", altered("25.00", "25.001"))
	term := openTUI(t, u, "run", "start", "shop").See("✓ passed", runEnded)
	term.Press("p").See("Pin 1 check", "run: cat cart.json").Press("n").See("Steps")
	if checks := storedFlow(t, u).Flow.Steps[0].Checks; len(checks) != 0 {
		t.Fatalf("a review that was refused stored %v", checks)
	}
	term.Press("p").See("Pin 1 check", "no-such-file").Press("y").See("Try the rewritten checks?", "run: cat cart.json")
	term.Press("y").See("Kept 1 check", "1 of the flow's 1 criteria")
	term.Press("esc", "r").See("✓ passed", runEnded, "no model call")
}

var clipboardSequence = regexp.MustCompile(`\x1b]52;c;([^\x07\x1b]*)`)

func seeCopied(term *termtest.Terminal, want string) {
	term.Until("a copy of "+want, func(string) bool {
		for _, match := range clipboardSequence.FindAllStringSubmatch(term.Output(), -1) {
			if copied, _ := base64.StdEncoding.DecodeString(match[1]); strings.Contains(string(copied), want) {
				return true
			}
		}
		return false
	})
}

func TestTUIReport(t *testing.T) {
	t.Parallel()
	u := newTester(t)
	withFlow(u, pinnedShop)
	u.Write("taken.md", "mine")
	term := termtest.Start(t, u.Command("run", "start", "shop"), termtest.Options{Width: 80, Height: 24}).
		See("✗ failed", runEnded)
	term.Press("R").See("╭ Report", "↓ more").Press("/").Type("reproduce").Press("enter").See("cat cart.json")
	term.Press("g", "/").Type("<button>").Press("enter").See("The <button> shows 30.00")
	term.Press("y")
	seeCopied(term, "Check the total")

	term.Press("w", "ctrl+u").Type("no/such/report.md").Press("enter").See("✗ Open", "› no/such/report.md")
	term.Press("ctrl+u").Type("taken.md").Press("enter").See("Replace the file?").Press("n").Lose("Replace the file?")
	if got := u.Read("taken.md"); got != "mine" {
		t.Fatalf("the file was overwritten with %q", got)
	}
	term.Press("w", "ctrl+u").Type("report.md").Press("enter").See("Saved")
	wantIn(t, u.Read("report.md"), "Check the total", "cat cart.json")
}

func TestTUIFindingsAndHistory(t *testing.T) {
	t.Parallel()
	u := newTester(t)
	withFlow(u, pinnedShop)
	first, second := runShop(u, 1), runShop(u, 1)
	term := openTUI(t, u).See("✗✗", "✗ failed · 1 bug")
	term.Press("f").See("[open 1]", "high · still there", "The <button> shows 30.00", "Expected", "$ cat cart.json")
	term.Press("y")
	seeCopied(term, "cat cart.json")
	term.Press("/").Type("critical").See("No finding matches").Press("esc").See("still there")
	term.Press("enter").See("run "+second.ID[:6], `▌  │ {"items":2`).Press("esc", "esc")
	term.Press("i").See("[open 0]", "ignored 1")
	u.Run("finding", "show", first.Findings[0].ID).Want(0, "gnored")
	term.Press("right", "i").See("It is ignored already").Press("o").See("open 1", "[ignored 0]")

	term.Press("esc", "h").See("1 of 2", second.ID).Press("j").See("2 of 2", first.ID)
	term.Press("enter").See("shop › run "+first.ID[:6], "high · new")
	term.Press("esc", "d").See("Delete run").Press("y").See("1 of 1")
	u.Run("run", "show", first.ID).Want(2)
}

func TestTUIRerunsKeepTheLimits(t *testing.T) {
	t.Parallel()
	u := newTester(t)
	withFlow(u, pinnedShop)
	first := runShop(u, 1, "--max-cost", "1.5", "--timeout", "20m",
		"--jobs", "2", "--coder", "builtin", "--fail-on", "low")
	want := store.Asked{Coder: "builtin", Jobs: 2, MaxCost: 1.5, TimeoutSeconds: 1200}
	term, last := openTUI(t, u).See("Projects").Press("l").See("limits   $1.5 · 20m0s · 2 steps at once"), first
	for _, keys := range []string{"r", "u", "j t", "e r"} {
		term.Press(strings.Fields(keys)...).Lose(last.ID[:6]).See(runEnded, "limits")
		last = u.Run("run", "show", "last", "--json").Result()
		if last.Asked != want || last.FailOn != store.Low {
			t.Fatalf("%q started a run with %+v, failing on %s", keys, last.Asked, last.FailOn)
		}
	}
	want.MaxCost = 3
	if got := u.Run("run", "resume", first.ID, "--max-cost", "3", "--json").Want(1).Result().Asked; got != want {
		t.Fatalf("the resumed run has %+v, want %+v", got, want)
	}
}

func TestTUIShowsTheDemoWholeOnASmallTerminal(t *testing.T) {
	t.Parallel()
	term := termtest.Start(t, newTester(t).Command("demo"), termtest.Options{Width: 80, Height: 24})
	term.See(runEnded, "No model is used here", "claude-code", "Findings", "every mug", "The total for two mugs")
	term.Resize(120, 70).See("Good to know", "Starting:")
	if screen := term.Screen(); strings.Count(screen, "No model is used") != 1 {
		t.Fatalf("the notice is repeated:\n%s", screen)
	}
}

func TestTUIDrawsTheWayAheadOfARun(t *testing.T) {
	t.Parallel()
	u, _ := newJudgedTester(t)
	withFlow(u, waitingFlow+`  - {id: a, title: Read the catalogue and all its prices, do: a, parallel: true}
  - {id: b, title: Search, do: b, parallel: true}
  - {id: c, title: Pay, do: c, branches: [{when: it is slow, to: a}]}
`)
	term := termtest.Start(t, u.Command("run", "start", "shop"), termtest.Options{Width: 80, Height: 24})
	term.See("· 3 ┌ Read the catalogue and", "    │ all its prices", "· 4 └ Search", "↺ 3 if it is slow")
}
