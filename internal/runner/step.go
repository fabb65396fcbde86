package runner

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/proctor-qa/proctor/coder"
	"github.com/proctor-qa/proctor/flow"
	"github.com/proctor-qa/proctor/internal/artifact"
	"github.com/proctor-qa/proctor/internal/browser"
	"github.com/proctor-qa/proctor/internal/check"
	"github.com/proctor-qa/proctor/judge"
	"github.com/proctor-qa/proctor/store"
)

// attempt is one visit to a step while it is being carried out.
type attempt struct {
	*run
	spec   flow.Step
	record store.Step
	// judging outlasts a first request to cancel, so that the judge can read what there is.
	judging context.Context

	parallel bool
	place    coder.Place
	// browser is unused, and artifacts is nil, until the step starts a process.
	browser   *browser.Step
	artifacts *artifact.Step

	calls    []judge.Call
	checks   []check.Result
	findings []store.Finding
	// verdict is nil unless a judge ruled; broken says why the agent or the judge gave no whole answer.
	verdict *judge.Verdict
	broken  error
	// criteriaID is the id of the finding that stands for the unmet criteria, in a suite.
	criteriaID string
	// lacking says which variable kept the agent from being sent.
	lacking *lack
}

func (r *run) visit(ctx, judging context.Context, v flow.Visit, parallel bool) visited {
	spec, phase := r.flow.StepAt(v.Index)
	a := &attempt{run: r, spec: *spec, judging: judging, parallel: parallel, place: r.stage.place, browser: &browser.Step{}}
	a.record = r.session.StartStep(store.Step{ID: spec.ID, Number: v.Index + 1, Visit: v.Count, Title: spec.Title, Phase: phase})
	for _, criterion := range spec.AllCriteria() {
		a.record.Criteria = append(a.record.Criteria, store.Criterion{Text: criterion, Result: store.NotShown})
	}
	work := ctx
	if spec.Timeout > 0 {
		var cancel context.CancelFunc
		work, cancel = context.WithTimeoutCause(ctx, time.Duration(spec.Timeout), fmt.Errorf("the step took longer than its timeout of %s", spec.Timeout))
		defer cancel()
	}
	if slices.ContainsFunc(spec.Checks, func(c flow.Check) bool { return c.Run != "" }) {
		if err := a.enter(work); err != nil {
			a.record.Status, a.record.Reason = store.Blocked, err.Error()
			if ctx.Err() != nil {
				a.record.Status = store.Cancelled
			}
			a.leave()
			return visited{a.record, r.session.EndStep(a.record)}
		}
	}

	a.runChecks(work)
	needed := r.needsAgentAt(v.Index)
	if ctx.Err() == nil && (needed && !a.prepareFailed() || a.wantsFollowUp()) {
		a.consult(work)
	}
	if needed {
		a.stopIfQuotaIsSpent()
	}
	a.record.Status, a.record.Reason = a.decide(ctx, needed)
	a.doubtServices()
	a.leave()
	a.warnOfUncaptured()
	a.record.Pinned = len(a.checks) > 0 && !needed
	a.record.Flaky = a.record.Status == store.Passed && slices.Contains(r.failedBefore, spec.ID)
	a.locate()
	a.addUnmetFinding()
	a.nameByCriteria()
	if r.trial != nil {
		r.trial(a.record, a.checks)
	}
	if phase != flow.PhaseTest || r.trial != nil {
		// What goes wrong here is the test's or the environment's, until a test step shows otherwise.
		a.findings = nil
	}
	a.setAsideKnown()
	a.noteRechecked()
	return visited{a.record, r.session.EndStep(a.record, a.findings...)}
}

// prepareFailed reports whether the checks leave an agent nothing to work on.
func (a *attempt) prepareFailed() bool {
	return slices.ContainsFunc(a.checks, func(c check.Result) bool {
		return c.NeverCaptured != "" || c.DownHost != "" || a.record.Phase == flow.PhaseSetup && c.Status != store.Passed
	})
}

// wantsFollowUp reports whether an agent should find out why a check failed.
func (a *attempt) wantsFollowUp() bool {
	return a.record.Phase == flow.PhaseTest && !a.Project.NoFollowUp && a.trial == nil &&
		slices.ContainsFunc(a.findings, func(f store.Finding) bool { return f.Check == pinnedCheck && a.knownEntry(f) == nil })
}

// consult sends the agent and the judge, unless the step lacks what they would need.
func (a *attempt) consult(ctx context.Context) {
	if a.lacking = a.lacks(); a.lacking != nil && !a.wantsFollowUp() {
		return
	}
	if a.broken = context.Cause(ctx); a.broken != nil || a.browserTrouble() != nil {
		return
	}
	if a.broken = cmp.Or(a.crew.ready(), a.enter(ctx)); a.broken == nil {
		a.acted.Store(true)
		a.broken = a.investigate(ctx)
		a.crew.note(a.broken)
	}
}

// stopIfQuotaIsSpent ends the run, since every later step that needs an agent would break too.
func (a *attempt) stopIfQuotaIsSpent() {
	spent := a.crew.spentQuota()
	if spent == nil || a.broken == nil {
		return
	}
	again := "proctor run resume " + a.session.ID()
	if a.shared != nil {
		again = "proctor test --failed"
	}
	a.session.Halt(fmt.Errorf("%w; then go on with `%s`", spent, again))
}

// emit adds to the step's transcript, and returns the event as it was stored.
func (a *attempt) emit(event store.Event) store.Event {
	event.Step, event.Visit = a.record.Number, a.record.Visit
	return a.session.Emit(event)
}

func (a *attempt) say(line string) { a.emit(store.Event{Kind: store.EventNotice, Text: line}) }

func (a *attempt) criterionWith(ruling store.Ruling) *store.Criterion {
	if i := slices.IndexFunc(a.record.Criteria, func(c store.Criterion) bool { return c.Result == ruling }); i >= 0 {
		return &a.record.Criteria[i]
	}
	return nil
}

// decide gives the step's status. Each case before the last is a reason why it is not a pass.
func (a *attempt) decide(ctx context.Context, agentNeeded bool) (store.Status, string) {
	failed, blocked, unfinished := a.checkWith(store.Failed), a.checkWith(store.Blocked), a.checkWith(store.Unverified)
	unmet, unshown := a.criterionWith(store.NotMet), a.criterionWith(store.NotShown)
	unreached := len(a.checks) < len(a.spec.Checks)
	// A stop that came after all the work was done takes nothing from the step.
	cutShort := unreached || unfinished != nil || a.broken != nil || agentNeeded && a.verdict == nil
	switch {
	case failed != nil && a.onlyStale():
		return store.Failed, fmt.Sprintf("its check is stale: the judge found that the criteria hold (%s); `proctor flow pin` offers a new one", failed)
	case failed != nil:
		return store.Failed, failed.Error()
	case unmet != nil:
		return store.Failed, "not met: " + unmet.Text
	case ctx.Err() != nil && cutShort:
		return store.Cancelled, context.Cause(ctx).Error()
	case blocked != nil:
		return store.Blocked, blocked.Error()
	case a.browserTrouble() != nil:
		return browserStatus(a.browserTrouble()), a.browserTrouble().Error()
	case unfinished != nil || a.broken != nil:
		return store.Unverified, errors.Join(unfinished, a.broken).Error()
	case unreached:
		return store.Unverified, fmt.Sprintf("the step's timeout of %s ran out before check %d", a.spec.Timeout, len(a.checks)+1)
	case a.nothingToUndo() != "":
		return store.Skipped, a.nothingToUndo()
	case a.lacking != nil:
		return store.Blocked, a.lacking.reason
	case unshown != nil && a.verdict != nil && a.verdict.Blocked != "":
		return store.Blocked, a.verdict.Blocked
	case unshown != nil && (agentNeeded || a.trial == nil):
		return store.Unverified, fmt.Sprintf("not shown: %s (%s)", unshown.Text, unshown.Reason)
	case a.verdict != nil && a.verdict.UnprovenBranch != "":
		return store.Unverified, "the judge chose a branch without evidence, so it was not taken: " + a.verdict.UnprovenBranch
	}
	return store.Passed, ""
}

// doubtServices takes back a step's result if something other than a service may have given it.
// A failure stands when a service died, since the step may have found a crash.
func (a *attempt) doubtServices() {
	if a.record.Phase == flow.PhaseTeardown {
		return
	}
	for _, svc := range a.stage.allServices() {
		trouble := svc.trouble(&a.stage.used)
		_, stranger := errors.AsType[portTaken](trouble)
		if trouble != nil && a.record.Status == store.Passed || stranger && a.record.Status == store.Failed {
			a.record.Status, a.record.Reason = store.Unverified, svc.gap(trouble)
			for i, criterion := range a.record.Criteria {
				a.record.Criteria[i] = store.Criterion{Text: criterion.Text, Result: store.NotShown, Reason: a.record.Reason}
			}
			a.findings = nil
		}
	}
}

// noteRechecked marks the step's earlier findings that this visit would have seen again.
// Pinned checks alone say nothing of a bug that an agent found.
func (a *attempt) noteRechecked() {
	judged := a.verdict != nil && a.broken == nil && a.criterionWith(store.NotShown) == nil
	// A failure with no bug named may well be an old bug that the judge did not repeat.
	explained := a.record.Status == store.Passed || judged && len(a.verdict.Bugs) > 0
	a.mu.Lock()
	defer a.mu.Unlock()
	for _, f := range a.memory.findings {
		if f.Step != a.spec.ID {
			continue
		}
		held := func(c check.Result) bool {
			return c.Status == store.Passed && slices.Contains([]string{f.ID, f.Problem}, a.checkID(c.Check))
		}
		if judged && explained && f.Check != pinnedCheck || a.record.Status == store.Passed && f.Check != "" || slices.ContainsFunc(a.checks, held) {
			a.rechecked[f.ID] = true
		}
	}
}

// addUnmetFinding makes sure that a failed step has a finding, though the judge named no bug.
// A failure that the judge put down to the test or the environment gets none.
func (a *attempt) addUnmetFinding() {
	i := slices.IndexFunc(a.record.Criteria, func(c store.Criterion) bool { return c.Result == store.NotMet && !c.Stale })
	if i < 0 || len(a.findings) > 0 || a.verdict != nil && a.verdict.Summary != "" {
		return
	}
	unmet := a.record.Criteria[i]
	f := store.Finding{
		ID: store.FindingID(a.scope(), a.spec.ID, unmet.Text), Title: "Not met: " + unmet.Text, Severity: store.Medium,
		Check: "criterion", Expected: unmet.Text, Actual: unmet.Reason, Evidence: unmet.Evidence,
	}
	if len(unmet.Evidence) > 0 {
		f.Reproduce = unmet.Evidence[0].Command
	}
	a.findings = append(a.findings, f)
}
