package report

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/proctor-qa/proctor/flow"
	"github.com/proctor-qa/proctor/store"
)

// scriptedStep has six criteria that quote one long script, as agents write them.
func scriptedStep(number int, status store.Status, ruling store.Ruling) store.Step {
	s := store.Step{ID: fmt.Sprint("s", number), Number: number, Visit: 1, Title: "Buy", Status: status}
	script := fmt.Sprintf("script-%d\n%s", number, strings.Repeat("curl -s $URL/cart\n", 30))
	for i := range 6 {
		s.Criteria = append(s.Criteria, store.Criterion{
			Text: fmt.Sprint("criterion ", i), Result: ruling, Reason: "it says so",
			Evidence: []store.Evidence{{Call: 1, Command: script, Quote: fmt.Sprint("quote ", i)}},
		})
	}
	return s
}

func junitText(t *testing.T, r store.Result) string {
	t.Helper()
	file, err := JUnit(r)
	if err != nil {
		t.Fatal(err)
	}
	return string(file)
}

func TestAGreenStepTakesALineForEachCriterionAndCall(t *testing.T) {
	var d document
	d.step(scriptedStep(1, store.Passed, store.Met))
	wantAll(t, d.String(), "- **Met:** criterion 5: `quote 5` (call 1)\n- Call 1: `script-1 curl")
	if lines := strings.Count(d.String(), "\n"); lines != 10 {
		t.Errorf("%d lines:\n%s", lines, d.String())
	}
}

func TestEachCommandIsShownOnce(t *testing.T) {
	failed := scriptedStep(2, store.Failed, store.NotMet)
	failed.Criteria[0].Result = store.Met
	evidence := failed.Criteria[1].Evidence
	bug := store.Finding{
		ID: "a", Status: store.FindingOpen, Step: failed.ID, Reproduce: evidence[0].Command, Evidence: evidence,
	}
	other := bug
	other.ID = "b"
	r := store.Result{
		Steps: []store.Step{scriptedStep(1, store.Passed, store.Met), failed}, Findings: []store.Finding{bug, other},
	}
	for _, got := range []string{Markdown(r), junitText(t, r)} {
		if strings.Count(got, "script-1") != 1 || strings.Count(got, "script-2") != 1 {
			t.Errorf("got\n%s", got)
		}
		wantAll(t, got, "[call 1, as above]")
	}
}

func TestAFailedExpectationShowsBothValuesAndWhetherItIsStale(t *testing.T) {
	r := store.Result{Run: store.Run{Status: store.Failed},
		Steps: []store.Step{{Status: store.Failed, Criteria: []store.Criterion{
			{Text: "The total is right", Result: store.NotMet, Expected: "25.00", Actual: "12.50", Stale: true},
		}}}}
	wantAll(t, Markdown(r), "**Expected:** 25.00\n\n**Actual:** 12.50", "**Stale checks:** 1.", "`proctor flow pin`")
	wantAll(t, junitText(t, r), "Expected: 25.00&#xA;Actual: 12.50", "`proctor flow pin`")
}

func TestSetupAndTeardownStandApart(t *testing.T) {
	r := store.Result{Run: store.Run{Status: store.Incomplete}, Steps: []store.Step{
		{Number: 1, ID: "in", Title: "Sign in", Phase: flow.PhaseSetup, Status: store.Failed},
		{Number: 2, ID: "buy", Title: "Buy", Status: store.Skipped},
		{Number: 3, ID: "out", Title: "Sign out", Phase: flow.PhaseTeardown, Status: store.Passed},
	}}
	wantAll(t, Markdown(r), "- **Setup:** 1 failed\n- **Steps:** 1 skipped\n- **Teardown:** 1 passed",
		"| 1. Setup: Sign in |", "| 2. Buy |")
	wantAll(t, junitText(t, r), `name="Teardown: Sign out (out)"`)
	if got, want := junitCounts(t, r), "3 tests, 0 failures, 1 errors, 1 skipped"; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}

func TestAMissedTeardownSaysWhatMayBeLeft(t *testing.T) {
	r := store.Result{Run: store.Run{ID: "7f3a", Status: store.Cancelled}, Steps: []store.Step{
		{Number: 1, Title: "Buy", Status: store.Passed, Started: time.Unix(1, 0)},
		{Number: 2, Title: "Delete the cart", Phase: flow.PhaseTeardown, Status: store.Skipped, Reason: "a second cancel"},
		{Number: 3, Title: "Delete the order", Phase: flow.PhaseTeardown, Status: store.Skipped, Reason: store.NothingToUndo},
	}}
	wantAll(t, Markdown(r),
		"`proctor run teardown 7f3a` runs them.\n\n- Step 2. Teardown: Delete the cart (skipped: a second cancel)\n\n")
	wantAll(t, junitText(t, r), "may be left. `proctor run teardown 7f3a`")
	if got, want := junitCounts(t, r), "3 tests, 0 failures, 1 errors, 1 skipped"; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
	r.TornDownBy = "51c0"
	if got := Markdown(r); strings.Contains(got, "may be left") || !strings.Contains(got, "by run `51c0`") {
		t.Errorf("after the teardown was done:\n%s", got)
	}
}
