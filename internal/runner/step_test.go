package runner

import (
	"context"
	"errors"
	"strings"
	"testing"

	"github.com/proctor-qa/proctor/flow"
	"github.com/proctor-qa/proctor/internal/browser"
	"github.com/proctor-qa/proctor/internal/check"
	"github.com/proctor-qa/proctor/judge"
	"github.com/proctor-qa/proctor/store"
)

func TestStepStatus(t *testing.T) {
	var (
		passed     = check.Result{Status: store.Passed}
		failed     = check.Result{Status: store.Failed, Reason: "got 500"}
		blocked    = check.Result{Status: store.Blocked, Reason: "no curl"}
		unfinished = check.Result{Status: store.Unverified, Reason: "too slow"}
		uncaptured = check.Result{Status: store.Blocked, Reason: "no $ID", NeverCaptured: "ID"}

		met     = store.Criterion{Text: "it loads", Result: store.Met}
		unmet   = store.Criterion{Text: "it saves", Result: store.NotMet}
		stale   = store.Criterion{Text: "it saves", Result: store.NotMet, Stale: true}
		unshown = store.Criterion{Text: "it mails", Result: store.NotShown, Reason: "no output"}

		judged         = &judge.Verdict{}
		judgedBlocked  = &judge.Verdict{Blocked: "the VPN is down"}
		agentErr       = errors.New("the agent crashed")
		missingCapture = &missingVariable{reason: "it needs $ID", isCapture: true}
		missingSetting = &missingVariable{reason: "it needs $URL"}
	)
	type checks = []check.Result
	type criteria = []store.Criterion
	for _, c := range []struct {
		name     string
		phase    flow.Phase
		checks   checks
		criteria criteria
		// notRun counts the step's checks that have no result.
		notRun                        int
		agentNeeded, cancelled, trial bool
		verdict                       *judge.Verdict
		modelErr                      error
		missing                       *missingVariable

		want store.Status
		// reason is how the reason starts. A pass has none.
		reason string
	}{
		{name: "checks hold", checks: checks{passed}, criteria: criteria{met}, want: store.Passed},
		{name: "judged met", agentNeeded: true, verdict: judged, criteria: criteria{met}, want: store.Passed},

		{
			name: "a check fails", checks: checks{passed, failed},
			criteria: criteria{unmet}, want: store.Failed, reason: "check 2: got 500",
		},
		{
			name: "a stale check still fails", checks: checks{failed}, criteria: criteria{stale},
			verdict: judged, want: store.Failed, reason: "its check is stale",
		},
		{
			name: "stale beside a real failure", checks: checks{failed}, criteria: criteria{stale, unmet},
			verdict: judged, want: store.Failed, reason: "check 1: got 500",
		},
		{
			name: "a failure outranks a blocked check", checks: checks{blocked, failed},
			want: store.Failed, reason: "check 2: got 500",
		},
		{
			name: "judged not met", agentNeeded: true, verdict: judged,
			criteria: criteria{unshown, unmet}, want: store.Failed, reason: "not met: it saves",
		},
		{
			name: "not met outranks an agent's error", agentNeeded: true, verdict: judged,
			modelErr: agentErr, criteria: criteria{unmet}, want: store.Failed, reason: "not met",
		},

		{
			name: "a failure outranks a cancel", cancelled: true,
			checks: checks{failed}, notRun: 1, want: store.Failed, reason: "check 1",
		},
		{
			name: "cancelled between checks", cancelled: true, checks: checks{blocked},
			notRun: 1, want: store.Cancelled, reason: "stopped by the user",
		},
		{
			name: "cancelled in a check", cancelled: true, checks: checks{unfinished},
			want: store.Cancelled, reason: "stopped by the user",
		},
		{
			name: "cancelled before the agent", cancelled: true, agentNeeded: true,
			criteria: criteria{unshown}, want: store.Cancelled, reason: "stopped by the user",
		},
		{
			name: "cancelled in the agent", cancelled: true, agentNeeded: true, verdict: judged,
			modelErr: agentErr, criteria: criteria{met}, want: store.Cancelled, reason: "stopped by the user",
		},
		{
			name: "cancelled after all the work", cancelled: true, agentNeeded: true,
			verdict: judged, checks: checks{passed}, criteria: criteria{met}, want: store.Passed,
		},

		{name: "a check is blocked", checks: checks{unfinished, blocked}, want: store.Blocked, reason: "check 2: no curl"},
		{name: "a check lacks a capture", checks: checks{uncaptured}, want: store.Blocked, reason: "check 1: no $ID"},
		{
			name: "the agent lacks a capture", agentNeeded: true, missing: missingCapture,
			criteria: criteria{unshown}, want: store.Blocked, reason: "it needs $ID",
		},
		{
			name: "judged blocked", agentNeeded: true, verdict: judgedBlocked,
			criteria: criteria{unshown}, want: store.Blocked, reason: "the VPN is down",
		},
		{
			name: "judged blocked, but all was shown", agentNeeded: true,
			verdict: judgedBlocked, criteria: criteria{met}, want: store.Passed,
		},

		{name: "a check does not finish", checks: checks{unfinished}, want: store.Unverified, reason: "check 1: too slow"},
		{
			name: "an agent's error spoils met criteria", agentNeeded: true, verdict: judged,
			modelErr: agentErr, criteria: criteria{met}, want: store.Unverified, reason: "the agent crashed",
		},
		{
			name: "the timeout ends the checks", checks: checks{passed},
			notRun: 1, want: store.Unverified, reason: "the step's timeout",
		},
		{
			name: "judged not shown", agentNeeded: true, verdict: judged, criteria: criteria{met, unshown},
			want: store.Unverified, reason: "not shown: it mails (no output)",
		},
		{
			name: "checks leave a criterion unshown", checks: checks{passed},
			criteria: criteria{unshown}, want: store.Unverified, reason: "not shown",
		},
		{
			name: "a branch has no evidence", agentNeeded: true, verdict: &judge.Verdict{UnprovenBranch: "pay"},
			criteria: criteria{met}, want: store.Unverified, reason: "the judge chose a branch",
		},

		{
			name: "a trial tests only the checks", trial: true,
			checks: checks{passed}, criteria: criteria{unshown}, want: store.Passed,
		},
		{
			name: "a trial's agent must show its criteria", trial: true, agentNeeded: true,
			verdict: judged, criteria: criteria{unshown}, want: store.Unverified, reason: "not shown",
		},

		{
			name: "teardown's check has nothing to undo", phase: flow.PhaseTeardown,
			checks: checks{uncaptured}, want: store.Skipped, reason: store.NothingToUndo,
		},
		{
			name: "teardown's agent has nothing to undo", phase: flow.PhaseTeardown, agentNeeded: true,
			missing: missingCapture, want: store.Skipped, reason: store.NothingToUndo,
		},
		{
			name: "teardown lacks a setting", phase: flow.PhaseTeardown, agentNeeded: true,
			missing: missingSetting, want: store.Blocked, reason: "it needs $URL",
		},
		{
			name: "teardown fails beside nothing to undo", phase: flow.PhaseTeardown,
			checks: checks{uncaptured, failed}, want: store.Failed, reason: "check 2",
		},
	} {
		t.Run(c.name, func(t *testing.T) {
			a := &attempt{
				run:        &run{},
				spec:       flow.Step{Checks: make([]flow.Check, len(c.checks)+c.notRun)},
				record:     store.Step{Phase: c.phase, Criteria: c.criteria},
				browser:    &browser.Step{},
				checks:     c.checks,
				verdict:    c.verdict,
				modelErr:   c.modelErr,
				missingVar: c.missing,
			}
			if c.trial {
				a.onTrialStep = func(store.Step, []check.Result) {}
			}
			ctx, cancel := context.WithCancelCause(t.Context())
			defer cancel(nil)
			if c.cancelled {
				cancel(errors.New("stopped by the user"))
			}
			status, reason := a.decide(ctx, c.agentNeeded)
			if status != c.want || !strings.HasPrefix(reason, c.reason) || c.reason == "" && reason != "" {
				t.Errorf("got %s (%q), want %s (%q)", status, reason, c.want, c.reason)
			}
		})
	}
}
