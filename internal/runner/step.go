package runner

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/proctor-qa/proctor/flow"
	"github.com/proctor-qa/proctor/judge"
	"github.com/proctor-qa/proctor/store"
)

// attempt is one visit to a step while it is being carried out.
type attempt struct {
	*run
	spec   flow.Step
	record store.Step

	calls    []judge.Call
	checks   []checkResult
	findings []store.Finding
	// verdict is nil unless a judge ruled; broken says why the agent or the judge gave no whole answer.
	verdict *judge.Verdict
	broken  error
}

func (r *run) visit(ctx context.Context, v flow.Visit) visited {
	spec := r.flow.Steps[v.Index]
	a := &attempt{run: r, spec: spec}
	a.record = r.session.StartStep(store.Step{ID: spec.ID, Number: v.Index + 1, Visit: v.Count, Title: spec.Title})
	for _, criterion := range spec.AllCriteria() {
		a.record.Criteria = append(a.record.Criteria, store.Criterion{Text: criterion, Result: store.NotShown})
	}

	a.runChecks(ctx)
	needed := r.Explore || len(spec.Uncovered()) > 0
	if followUp := a.checkWith(store.Failed) != nil && !r.Project.NoFollowUp; ctx.Err() == nil && (needed || followUp) {
		if a.broken = r.crew.ready(); a.broken == nil {
			a.broken = a.investigate(ctx)
			r.crew.note(a.broken)
		}
	}
	a.record.Status, a.record.Reason = a.decide(ctx, needed)
	a.record.Pinned = len(a.checks) > 0 && !needed
	a.record.Flaky = v.Count == 1 && r.memory.flaky(r.recorded.Steps[v.Index], a.record.Status)
	a.noteRechecked()
	a.addUnmetFinding()
	return visited{a.record, r.session.EndStep(a.record, a.findings...)}
}

// emit adds to the step's transcript, and returns the event as it was stored.
func (a *attempt) emit(event store.Event) store.Event {
	event.Step, event.Visit = a.record.Number, a.record.Visit
	return a.session.Emit(event)
}

func (a *attempt) say(line string) { a.emit(store.Event{Kind: store.EventNotice, Text: line}) }

func (a *attempt) runChecks(ctx context.Context) {
	for i, check := range a.spec.Checks {
		if ctx.Err() != nil {
			break
		}
		call := i + 1
		command := a.emit(store.Event{Kind: store.EventCall, Call: call, Tool: store.ShellTool, Pinned: true, Text: check.Run}).Text
		result := a.stage.runCheck(ctx, check)
		a.emit(store.Event{Kind: store.EventResult, Call: call, Pinned: true, Text: result.output, Exit: result.exit, Cut: result.cut})
		a.checks = append(a.checks, result)
		a.calls = append(a.calls, judge.Call{
			Number: call, Tool: store.ShellTool, Command: command, Output: result.output,
			Exit: result.exit, Finished: result.exit != nil, Cut: result.cut, Pinned: true,
		})
		if result.status == store.Failed {
			a.findings = append(a.findings, result.finding(a.Project.ID, a.spec, call))
		}
	}
	for i := range a.record.Criteria {
		a.ruleByChecks(i)
	}
}

// ruleByChecks settles a covered criterion: it is met only if every check that covers it held.
func (a *attempt) ruleByChecks(index int) {
	criterion := &a.record.Criteria[index]
	var held []store.Evidence
	whole := true
	for i, check := range a.spec.Checks {
		switch {
		case !slices.Contains(check.Covers, index+1):
		case i >= len(a.checks):
			whole = false
		case a.checks[i].status == store.Failed:
			criterion.Result, criterion.Reason, criterion.Evidence = store.NotMet, a.checks[i].reason, a.checks[i].evidence(i+1)
			return
		case a.checks[i].status == store.Passed:
			held = append(held, a.checks[i].evidence(i+1)...)
		default:
			whole, criterion.Reason = false, a.checks[i].reason
		}
	}
	if whole && len(held) > 0 {
		criterion.Result, criterion.Evidence = store.Met, held
	}
}

// checkWith describes the first check that ended with status; nil if none did.
func (a *attempt) checkWith(status store.Status) error {
	if i := slices.IndexFunc(a.checks, func(c checkResult) bool { return c.status == status }); i >= 0 {
		return fmt.Errorf("check %d: %s", i+1, a.checks[i].reason)
	}
	return nil
}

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
	// A stop that came after all the work was done takes nothing from the step.
	cutShort := len(a.checks) < len(a.spec.Checks) || unfinished != nil || a.broken != nil || agentNeeded && a.verdict == nil
	switch {
	case failed != nil:
		return store.Failed, failed.Error()
	case unmet != nil:
		return store.Failed, "not met: " + unmet.Text
	case ctx.Err() != nil && cutShort:
		return store.Cancelled, context.Cause(ctx).Error()
	case blocked != nil:
		return store.Blocked, blocked.Error()
	case unfinished != nil || a.broken != nil:
		return store.Unverified, errors.Join(unfinished, a.broken).Error()
	case unshown != nil && a.verdict != nil && a.verdict.Blocked != "":
		return store.Blocked, a.verdict.Blocked
	case unshown != nil:
		return store.Unverified, fmt.Sprintf("not shown: %s (%s)", unshown.Text, unshown.Reason)
	case a.verdict != nil && a.verdict.UnprovenBranch != "":
		return store.Unverified, "the judge chose a branch without evidence, so it was not taken: " + a.verdict.UnprovenBranch
	}
	return store.Passed, ""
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
		if f.Step == a.spec.ID && (judged && explained && f.Check != pinnedCheck || a.record.Status == store.Passed && f.Check != "") {
			a.rechecked[f.ID] = true
		}
	}
	for _, check := range a.checks {
		if check.status == store.Passed {
			a.rechecked[checkFindingID(a.Project.ID, a.spec.ID, check.Check)] = true
		}
	}
}

// addUnmetFinding makes sure that a failed step has a finding, though the judge named no bug.
func (a *attempt) addUnmetFinding() {
	unmet := a.criterionWith(store.NotMet)
	if unmet == nil || len(a.findings) > 0 {
		return
	}
	f := store.Finding{
		ID: store.FindingID(a.Project.ID, a.spec.ID, unmet.Text), Title: "Not met: " + unmet.Text, Severity: store.Medium,
		Check: "criterion", Expected: unmet.Text, Actual: unmet.Reason, Evidence: unmet.Evidence,
	}
	if len(unmet.Evidence) > 0 {
		f.Reproduce = unmet.Evidence[0].Command
	}
	a.findings = append(a.findings, f)
}
