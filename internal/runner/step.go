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
	"github.com/proctor-qa/proctor/internal/project"
	"github.com/proctor-qa/proctor/judge"
	"github.com/proctor-qa/proctor/store"
)

// attempt is one step being carried out. A step in a loop has an attempt for each visit.
type attempt struct {
	*run
	spec   flow.Step
	record store.Step
	// judgeCtx outlasts a first request to cancel, so that the judge can still rule on the evidence so far.
	judgeCtx context.Context

	parallel bool
	place    coder.Place
	// browser is unused, and artifacts is nil, until the step starts a process.
	browser   *browser.Step
	artifacts *artifact.Step

	calls    []judge.Call
	checks   []check.Result
	findings []store.Finding
	// knownChecks holds the indexes of the checks that failed in a way that the suite lists as known.
	knownChecks []int
	// verdict is nil unless the judge gave one.
	verdict *judge.Verdict
	// modelErr says why the agent or the judge did not finish.
	modelErr error
	// criteriaFindingID is the id of the finding that stands for the unmet criteria. It is set only in a suite.
	criteriaFindingID string
	// missingVar is the variable whose absence kept the agent from being sent, if there is one.
	missingVar *missingVariable
}

// runStep carries out one step and stores its result: the checks first, and then the agent and the judge if
// needed.
func (r *run) runStep(ctx, judgeCtx context.Context, v flow.Visit, parallel bool) stepResult {
	spec, phase := r.flow.StepAt(v.Index)
	a := &attempt{
		run: r, spec: *spec, judgeCtx: judgeCtx, parallel: parallel, place: r.env.place, browser: &browser.Step{},
	}
	a.record = r.session.StartStep(store.Step{
		ID: spec.ID, Number: v.Index + 1, Visit: v.Count, Title: spec.Title, Phase: phase,
	})
	for _, criterion := range spec.AllCriteria() {
		a.record.Criteria = append(a.record.Criteria, store.Criterion{Text: criterion, Result: store.NotShown})
	}
	stepCtx := ctx
	if spec.Timeout > 0 {
		var cancel context.CancelFunc
		stepCtx, cancel = context.WithTimeoutCause(ctx, time.Duration(spec.Timeout),
			fmt.Errorf("the step took longer than its timeout of %s", spec.Timeout))
		defer cancel()
	}
	if slices.ContainsFunc(spec.Checks, func(c flow.Check) bool { return c.Run != "" }) {
		if err := a.openWorkspace(stepCtx); err != nil {
			a.record.Status, a.record.Reason = store.Blocked, err.Error()
			if ctx.Err() != nil {
				a.record.Status = store.Cancelled
			}
			a.closeWorkspace()
			return stepResult{a.record, r.session.EndStep(a.record)}
		}
	}

	a.runChecks(stepCtx)
	agentNeeded := r.needsAgentAt(v.Index)
	wantsAgent := agentNeeded && !a.hasFailedPrecondition() || a.wantsFollowUp()
	if wantsAgent && ctx.Err() == nil {
		a.runAgentIfPossible(stepCtx)
	}
	if agentNeeded {
		a.stopIfQuotaIsSpent()
	}
	a.record.Status, a.record.Reason = a.decide(ctx, agentNeeded)
	a.invalidateIfServiceLost()
	a.closeWorkspace()
	a.warnOfUncaptured()
	a.record.Pinned = len(a.checks) > 0 && !agentNeeded
	a.record.Flaky = a.record.Status == store.Passed && slices.Contains(r.failedBefore, spec.ID)
	a.setSourceLine()
	a.addUnmetFinding()
	a.assignCriteriaID()
	if r.onTrialStep != nil {
		r.onTrialStep(a.record, a.checks)
	}
	if phase != flow.PhaseTest || r.onTrialStep != nil {
		// A failure in setup, teardown or a trial is put down to the test or the environment, so it makes no
		// finding.
		a.findings = nil
	}
	a.markKnownFindings()
	a.markRechecked()
	return stepResult{a.record, r.session.EndStep(a.record, a.findings...)}
}

// hasFailedPrecondition reports whether the checks left an agent nothing to work on: a capture is missing, a host
// is down, or a setup check did not pass.
func (a *attempt) hasFailedPrecondition() bool {
	return slices.ContainsFunc(a.checks, func(c check.Result) bool {
		return c.NeverCaptured != "" || c.DownHost != "" || a.record.Phase == flow.PhaseSetup && c.Status != store.Passed
	})
}

// wantsFollowUp reports whether an agent should find out why a check failed. The demo promises that
// it calls no model.
func (a *attempt) wantsFollowUp() bool {
	return a.record.Phase == flow.PhaseTest && a.Project.Origin != project.DemoOrigin && a.onTrialStep == nil &&
		slices.ContainsFunc(a.findings, func(f store.Finding) bool {
			return f.Check == pinnedCheck && a.knownEntry(f) == nil
		})
}

// runAgentIfPossible runs the agent and the judge, unless a variable is missing, the step is stopped or the
// browser is unusable.
func (a *attempt) runAgentIfPossible(ctx context.Context) {
	a.missingVar = a.findMissingVariable()
	if a.missingVar != nil && !a.wantsFollowUp() {
		return
	}
	a.modelErr = context.Cause(ctx)
	if a.modelErr != nil || a.browserErr() != nil {
		return
	}
	a.modelErr = cmp.Or(a.models.ready(), a.openWorkspace(ctx))
	if a.modelErr == nil {
		a.startedWork.Store(true)
		a.modelErr = a.runAgentAndJudge(ctx)
		a.models.recordOutcome(a.modelErr)
	}
}

// stopIfQuotaIsSpent ends the run, since every later step that needs an agent would break too.
func (a *attempt) stopIfQuotaIsSpent() {
	quotaErr := a.models.quotaError()
	if quotaErr == nil || a.modelErr == nil {
		return
	}
	again := "proctor run resume " + a.session.ID()
	if a.suiteEnv != nil {
		again = "proctor test --failed"
	}
	a.session.Halt(fmt.Errorf("%w; then go on with `%s`", quotaErr, again))
}

// emit adds to the step's transcript, and returns the event as it was stored.
func (a *attempt) emit(event store.Event) store.Event {
	event.Step = a.record.Number
	event.Visit = a.record.Visit
	return a.session.Emit(event)
}

func (a *attempt) say(line string) { a.emit(store.Event{Kind: store.EventNotice, Text: line}) }

func (a *attempt) firstCriterionWith(ruling store.Ruling) *store.Criterion {
	if i := slices.IndexFunc(a.record.Criteria, func(c store.Criterion) bool { return c.Result == ruling }); i >= 0 {
		return &a.record.Criteria[i]
	}
	return nil
}

// decide is the rule for a step's status, and also gives the reason. The first case that applies wins, and the
// step passes only if none does. So a shown failure outranks a cancel, and a cancel outranks a step that was
// blocked.
func (a *attempt) decide(ctx context.Context, agentNeeded bool) (store.Status, string) {
	failed := a.firstCheckWith(store.Failed)
	blocked := a.firstCheckWith(store.Blocked)
	unfinished := a.firstCheckWith(store.Unverified)
	unmet := a.firstCriterionWith(store.NotMet)
	unshown := a.firstCriterionWith(store.NotShown)
	unreached := len(a.checks) < len(a.spec.Checks)
	// A cancel that came after all the work was done does not change the status.
	cutShort := unreached || unfinished != nil || a.modelErr != nil || agentNeeded && a.verdict == nil
	switch {
	case failed != nil && a.failedOnlyByStaleChecks():
		return store.Failed,
			fmt.Sprintf("its check is stale: the judge found that the criteria hold (%s); `proctor flow pin` offers a new one",
				failed)
	case failed != nil:
		return store.Failed, failed.Error()
	case unmet != nil:
		return store.Failed, "not met: " + unmet.Text
	case ctx.Err() != nil && cutShort:
		return store.Cancelled, context.Cause(ctx).Error()
	case blocked != nil:
		return store.Blocked, blocked.Error()
	case a.browserErr() != nil:
		return browserStatus(a.browserErr()), a.browserErr().Error()
	case unfinished != nil || a.modelErr != nil:
		return store.Unverified, errors.Join(unfinished, a.modelErr).Error()
	case unreached:
		return store.Unverified, fmt.Sprintf("the step's timeout of %s ran out before check %d",
			a.spec.Timeout, len(a.checks)+1)
	case a.nothingToUndoReason() != "":
		return store.Skipped, a.nothingToUndoReason()
	case a.missingVar != nil:
		return store.Blocked, a.missingVar.reason
	case unshown != nil && a.verdict != nil && a.verdict.Blocked != "":
		return store.Blocked, a.verdict.Blocked
	case unshown != nil && (agentNeeded || a.onTrialStep == nil):
		return store.Unverified, fmt.Sprintf("not shown: %s (%s)", unshown.Text, unshown.Reason)
	case a.verdict != nil && a.verdict.UnprovenBranch != "":
		return store.Unverified, "the judge chose a branch without evidence, so it was not taken: " + a.verdict.UnprovenBranch
	}
	return store.Passed, ""
}

// invalidateIfServiceLost makes the step unverified if its result may have come from something other than the
// flow's services. A failure is kept if a service died, since the step may have found a crash.
func (a *attempt) invalidateIfServiceLost() {
	if a.record.Phase == flow.PhaseTeardown {
		return
	}
	for _, svc := range a.env.allServices() {
		err := svc.quickCheck(&a.env.usedPorts)
		_, otherServer := errors.AsType[portConflictError](err)
		if err != nil && a.record.Status == store.Passed || otherServer && a.record.Status == store.Failed {
			a.record.Status, a.record.Reason = store.Unverified, svc.gap(err)
			for i, criterion := range a.record.Criteria {
				a.record.Criteria[i] = store.Criterion{Text: criterion.Text, Result: store.NotShown, Reason: a.record.Reason}
			}
			a.findings = nil
		}
	}
}

// markRechecked records which of the step's earlier findings this attempt would have seen again. Pinned checks
// alone show nothing about a bug that an agent found.
func (a *attempt) markRechecked() {
	judged := a.verdict != nil && a.modelErr == nil && a.firstCriterionWith(store.NotShown) == nil
	// A failure with no bug named may well be an old bug that the judge did not repeat.
	explained := a.record.Status == store.Passed || judged && len(a.verdict.Bugs) > 0
	a.mu.Lock()
	defer a.mu.Unlock()
	for _, f := range a.history.findings {
		if f.Step != a.spec.ID {
			continue
		}
		isItsCheckAndPassed := func(c check.Result) bool {
			return c.Status == store.Passed && slices.Contains([]string{f.ID, f.Problem}, a.checkID(c.Check))
		}
		byJudge := judged && explained && f.Check != pinnedCheck
		byPassedStep := a.record.Status == store.Passed && f.Check != ""
		if byJudge || byPassedStep || slices.ContainsFunc(a.checks, isItsCheckAndPassed) {
			a.rechecked[f.ID] = true
		}
	}
}

// addUnmetFinding gives a failed step a finding if the judge named no bug. A failure that the judge put down to
// the test or the environment gets none.
func (a *attempt) addUnmetFinding() {
	i := slices.IndexFunc(a.record.Criteria, func(c store.Criterion) bool { return c.Result == store.NotMet && !c.Stale })
	if i < 0 || len(a.findings) > 0 || a.verdict != nil && a.verdict.Summary != "" {
		return
	}
	unmet := a.record.Criteria[i]
	f := store.Finding{
		ID: store.FindingID(a.findingScope(), a.spec.ID, unmet.Text), Title: "Not met: " + unmet.Text, Severity: store.Medium,
		Check: "criterion", Expected: unmet.Text, Actual: unmet.Reason, Evidence: unmet.Evidence,
	}
	if len(unmet.Evidence) > 0 {
		f.Reproduce = unmet.Evidence[0].Command
	}
	a.findings = append(a.findings, f)
}
