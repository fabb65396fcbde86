package worker

import (
	"errors"
	"fmt"
	"slices"
	"testing"

	"github.com/proctor-qa/proctor/flow"
	"github.com/proctor-qa/proctor/store"
)

// testSteps gives a test step for each status, titled A, B and so on.
func testSteps(statuses ...store.Status) (steps []store.Step) {
	for i, status := range statuses {
		steps = append(steps, store.Step{Number: i + 1, Title: string(rune('A' + i)), Status: status})
	}
	return steps
}

func describeEnding(e Ending) string { return fmt.Sprintf("%s: %s", e.Status, e.Reason) }

func TestStepsAndGapsDecideARunsStatus(t *testing.T) {
	passed := store.Step{Status: store.Passed}
	for name, c := range map[string]struct {
		steps []store.Step
		gaps  []string
		want  string
	}{
		"all passed":           {steps: testSteps(store.Passed, store.Passed), want: "passed: "},
		"one was off the path": {steps: testSteps(store.Passed, store.Skipped), want: "passed: "},
		"one failed":           {steps: testSteps(store.Passed, store.Failed), want: "failed: step 2 (B) failed"},
		"two failed": {
			steps: testSteps(store.Failed, store.Failed), want: "failed: 2 steps failed, the first being step 1 (A)",
		},
		"failed and unverified": {steps: testSteps(store.Unverified, store.Failed), want: "failed: step 2 (B) failed"},
		"failed with a gap": {
			steps: testSteps(store.Failed), gaps: []string{"a gap"}, want: "failed: step 1 (A) failed; a gap",
		},
		"passed with a gap": {
			steps: testSteps(store.Passed), gaps: []string{"a gap", "a gap"}, want: "incomplete: a gap",
		},
		"blocked":       {steps: testSteps(store.Passed, store.Blocked), want: "incomplete: step 2 (B) blocked"},
		"cancelled":     {steps: testSteps(store.Passed, store.Cancelled), want: "incomplete: step 2 (B) cancelled"},
		"still running": {steps: testSteps(store.Passed, store.Running), want: "incomplete: step 2 (B) running"},
		"not reached":   {steps: testSteps(store.Passed, store.Pending), want: "incomplete: step 2 (B) pending"},
		"not reached, for a gap": {
			steps: testSteps(store.Passed, store.Pending), gaps: []string{"a gap"}, want: "incomplete: a gap",
		},
		"no steps":    {want: "incomplete: no step was carried out"},
		"all skipped": {steps: testSteps(store.Skipped), want: "incomplete: no step was carried out"},
		"unverified": {
			steps: []store.Step{passed, {Number: 2, Title: "B", Status: store.Unverified, Reason: "no quote held"}},
			want:  "incomplete: step 2 (B) unverified: no quote held",
		},
		"a known failure": {steps: []store.Step{{Status: store.Failed, Known: true}}, want: "passed: "},
		"only setup passed": {
			steps: []store.Step{{Status: store.Passed, Phase: flow.PhaseSetup}}, want: "incomplete: no step was carried out",
		},
		"setup failed": {
			steps: []store.Step{{Status: store.Failed, Phase: flow.PhaseSetup}, {Status: store.Pending}},
			gaps:  []string{"setup failed"},
			want:  "incomplete: setup failed",
		},
	} {
		if got := describeEnding(conclude(c.steps, slices.Values([]store.Finding{}), store.High, c.gaps)); got != c.want {
			t.Errorf("%s: got %q, want %q", name, got, c.want)
		}
	}
}

func TestOpenFindingsDecideARunsStatus(t *testing.T) {
	high := store.Finding{ID: "a", Severity: store.High}
	blocking := store.Finding{ID: "b", Title: "No cart", Severity: store.Low, Blocking: true}
	for name, c := range map[string]struct {
		step     store.Status
		findings []store.Finding
		failOn   store.Severity
		want     string
	}{
		"at the threshold": {
			store.Passed, []store.Finding{high}, store.High, "failed: 1 open problem at or above high",
		},
		"below the threshold": {store.Passed, []store.Finding{high}, store.Critical, "passed: "},
		"no threshold":        {store.Passed, []store.Finding{high}, "", "passed: "},
		"with an unverified step": {
			store.Unverified, []store.Finding{high}, store.Low, "failed: 1 open problem at or above low",
		},
		"with a failed step": {store.Failed, []store.Finding{high}, store.High, "failed: step 1 (A) failed"},
		"blocking": {
			store.Passed, []store.Finding{high, blocking}, store.High, "failed: a bug blocked the run: No cart",
		},
		"blocking a failed step": {
			store.Failed, []store.Finding{blocking}, "", "failed: step 1 (A) failed; a bug blocked the run: No cart",
		},
		"unconfirmed": {
			store.Passed, []store.Finding{{ID: "a", Severity: store.Critical, Blocking: true, Unconfirmed: true}},
			store.Low, "passed: ",
		},
		"two with one cause": {
			store.Passed,
			[]store.Finding{
				high, {ID: "b", Problem: "p", Severity: store.Error}, {ID: "c", Problem: "p", Severity: store.Error},
			},
			store.Error, "failed: 2 open problems at or above error",
		},
	} {
		if got := describeEnding(conclude(testSteps(c.step), slices.Values(c.findings), c.failOn, nil)); got != c.want {
			t.Errorf("%s: got %q, want %q", name, got, c.want)
		}
	}
}

func TestARunThatWasStoppedOrLeftSomethingNeverPasses(t *testing.T) {
	passed := Ending{Status: store.Passed}
	failed := Ending{Status: store.Failed, Reason: "A failed"}
	timedOut := errors.New("time ran out")
	for _, c := range []struct {
		ending     Ending
		stop       error
		left, want string
	}{
		{passed, nil, "", "passed: "},
		{passed, timedOut, "", "incomplete: time ran out"},
		{passed, ErrCancelled, "", "cancelled: cancelled by the user"},
		{passed, nil, "a box is left", "incomplete: a box is left"},
		{passed, ErrCancelled, "a box is left", "cancelled: cancelled by the user; a box is left"},
		{failed, timedOut, "", "failed: A failed; then time ran out"},
		{failed, ErrCancelled, "", "cancelled: cancelled by the user"},
		{failed, nil, "a box is left", "failed: A failed; a box is left"},
	} {
		if got := describeEnding(c.ending.withStop(c.stop).withLeft(c.left)); got != c.want {
			t.Errorf("got %q, want %q", got, c.want)
		}
	}
}
