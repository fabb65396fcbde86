package pin

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"slices"
	"strings"

	"github.com/proctor-qa/proctor/flow"
	"github.com/proctor-qa/proctor/internal/app"
	"github.com/proctor-qa/proctor/internal/check"
	"github.com/proctor-qa/proctor/internal/runner"
	"github.com/proctor-qa/proctor/internal/text"
	"github.com/proctor-qa/proctor/store"
)

// ErrNeedsApproval means that a rewrite has a command that the user has not seen. Prove goes on once they have.
var ErrNeedsApproval = errors.New("a rewritten check has a new command")

// fault is a way in which a draft fell short.
type fault struct {
	step string
	// criterion is 0 if the step's checks as a whole do not run.
	criterion int
	// reason is for the user and the model, and detail for the model alone.
	reason, detail string
	// advice is worth a rewrite, but no ground to refuse the check.
	advice bool
}

func (f fault) String() string {
	if f.criterion == 0 {
		return f.reason
	}
	return fmt.Sprintf("criterion %d: %s", f.criterion, f.reason)
}

// Prove takes the present draft as approved, and tries it. What falls short goes
// back to the model, and in the end to the agent. What is proved is saved.
func (p *Pinning) Prove(ctx context.Context, noSandbox bool, progress func(string)) error {
	p.Approved = p.Draft.Clone()
	if p.model != nil {
		for _, line := range app.ModelsPaidBy(p.model, p.judge) {
			progress(line)
		}
	}
	for p.Count() > 0 {
		faults, err := p.examine(ctx, noSandbox, progress)
		if err != nil {
			return err
		}
		if len(faults) > 0 && p.Drafts < maxDrafts {
			changed, err := p.rewrite(ctx, faults, progress)
			if err != nil {
				return err
			}
			if changed {
				continue
			}
		}
		if !p.giveUp(faults) {
			break
		}
	}
	err := p.prepare()
	if err == nil && p.Count() > 0 {
		_, err = p.change.Save(p.app)
	}
	// A draft that could not be saved can be approved again, if only a comment in its file was changed.
	if err == nil {
		_ = os.Remove(draftFile(p.app, p.project))
	}
	return err
}

func (p *Pinning) rewrite(ctx context.Context, faults []fault, progress func(string)) (changed bool, err error) {
	for _, f := range faults {
		progress(fmt.Sprintf("%s: %s", f.step, text.Line(f.String())))
	}
	progress(fmt.Sprintf("asking for a rewrite (%d of %d)", p.Drafts, maxDrafts-1))
	before := p.Hash()
	if err := p.write(ctx, faults, progress); err != nil {
		return false, err
	}
	if len(flow.NewCommands(p.Approved, p.Draft)) > 0 || !sameCaptures(p.Approved, p.Draft) {
		return true, ErrNeedsApproval
	}
	return p.Hash() != before, nil
}

// sameCaptures matters to approval, since a capture decides what a later command is aimed at.
func sameCaptures(a, b flow.Flow) bool {
	captures := func(f flow.Flow) (all []map[string]flow.Capture) {
		for _, step := range f.AllSteps() {
			for _, c := range step.Checks {
				if len(c.Capture) > 0 {
					all = append(all, c.Capture)
				}
			}
		}
		return all
	}
	approved := captures(a)
	return !slices.ContainsFunc(captures(b), func(c map[string]flow.Capture) bool {
		return !slices.ContainsFunc(approved, func(seen map[string]flow.Capture) bool { return maps.Equal(seen, c) })
	})
}

// examine runs the draft twice, and then questions the checks that held.
func (p *Pinning) examine(ctx context.Context, noSandbox bool, progress func(string)) ([]fault, error) {
	source, err := p.app.Store.Result(p.RunID)
	if err != nil {
		return nil, err
	}
	var trial runner.Trial
	for _, attempt := range []string{"first", "second"} {
		say := func(line string) { progress(attempt + " replay: " + p.app.Safe(p.project)(line)) }
		trial, err = runner.Try(ctx, p.app, runner.Options{Project: p.project, Flow: &p.Draft, NoSandbox: noSandbox}.Like(source.Run), say)
		p.Usage = p.Usage.Plus(trial.Usage)
		left := ""
		if len(trial.TeardownOwed()) > 0 {
			left = fmt.Sprintf("a replay did not get through its teardown; `proctor run teardown %s` tries again", trial.ID)
			p.Notices = append(p.Notices, left)
		}
		switch {
		case err != nil:
			return nil, err
		case trial.Status == store.Cancelled:
			return nil, errors.New(strings.TrimSuffix("cancelled, and nothing was pinned; "+left, "; "))
		case !slices.ContainsFunc(trial.Steps, func(s store.Step) bool { return !s.Started.IsZero() }):
			return nil, fmt.Errorf("the checks could not be tried: %s", trial.Reason)
		}
		if faults := p.replayFaults(trial, source, attempt); len(faults) > 0 {
			return faults, nil
		}
	}
	progress("checking that each criterion is shown, and can fail")
	return p.question(ctx, trial, progress)
}

// replayFaults finds the steps that did not come out as the run that is being pinned says they should.
func (p *Pinning) replayFaults(trial runner.Trial, source store.Result, attempt string) (faults []fault) {
	lastNew := ""
	for _, step := range p.Draft.AllSteps() {
		visit := firstVisit(trial.Result, step.ID)
		if len(p.newChecks(step)) == 0 {
			// A step that was sound may have been broken by what the new checks did before it.
			if broke := visit.Status != store.Passed && visit.Status != store.Skipped; broke && (firstVisit(source, step.ID).Status == store.Passed || visit.Phase == flow.PhaseSetup) {
				faults = append(faults, fault{step: cmp.Or(lastNew, step.ID), reason: fmt.Sprintf("in the %s replay, step %s was %s: %s", attempt, step.ID, visit.Status, visit.Reason)})
			}
			continue
		}
		lastNew = step.ID
		if visit.Started.IsZero() {
			if len(faults) == 0 {
				faults = append(faults, fault{step: step.ID, reason: fmt.Sprintf("the %s replay did not reach it: %s", attempt, trial.Reason)})
			}
			continue
		}
		faults = append(faults, p.stepFaults(step, visit, trial.Checks[step.ID], attempt)...)
	}
	return faults
}

func (p *Pinning) stepFaults(step flow.Step, visit store.Step, results []check.Result, attempt string) (faults []fault) {
	wanted := p.wanted(step)
	for i, result := range results {
		unexpected := len(result.Outcomes) == 0 || slices.ContainsFunc(result.Outcomes, func(o check.Outcome) bool {
			// An expectation may fail for a criterion that is known to be unmet, and for no other.
			return o.Ruling == store.NotMet && (len(o.Covers) == 0 || slices.ContainsFunc(o.Covers, func(n int) bool { return wanted[n] != store.NotMet }))
		})
		isNew := slices.ContainsFunc(p.newChecks(step), func(c flow.Check) bool { return c.Key() == result.Check.Key() })
		if result.Status != store.Passed && (unexpected || result.Status != store.Failed) && (isNew || len(wanted) > 0 && len(result.Check.Covered()) == 0) {
			var calls []string
			for j, earlier := range results[:i+1] {
				calls = append(calls, runner.ShowCall(runner.CallOf(earlier, j+1), mostOfCall/(1+3*min(i-j, 3))))
			}
			slices.Reverse(calls)
			return []fault{{step: step.ID, reason: fmt.Sprintf("in the %s replay, check %d %s: %s", attempt, i+1, result.Status, result.Reason), detail: strings.Join(calls, "\n")}}
		}
	}
	for _, number := range slices.Sorted(maps.Keys(wanted)) {
		switch got := visit.Criteria[number-1]; {
		case got.Result == wanted[number]:
		case wanted[number] == store.NotMet && got.Result == store.Met:
			faults = append(faults, fault{step: step.ID, criterion: number, reason: "the run found it unmet, but its expectations hold; if the bug has been fixed since, run the flow again"})
		default:
			faults = append(faults, fault{step: step.ID, criterion: number, reason: fmt.Sprintf("in the %s replay it was %s: %s", attempt, got.Result, got.Reason)})
		}
	}
	return faults
}

// wanted maps the criteria that a step's new checks cover to what they must say today.
func (p *Pinning) wanted(step flow.Step) map[int]store.Ruling {
	wanted := map[int]store.Ruling{}
	for _, c := range p.newChecks(step) {
		for _, number := range c.Covered() {
			if wanted[number] = store.Met; p.target(step.ID) != nil {
				wanted[number] = cmp.Or(p.target(step.ID).Wanted[number], store.Met)
			}
		}
	}
	return wanted
}

// giveUp hands what fell short back to the agent, and reports whether what is left must be tried again.
func (p *Pinning) giveUp(faults []fault) (retry bool) {
	p.Drafts = maxDrafts
	faults = slices.DeleteFunc(faults, func(f fault) bool { return f.advice })
	for _, f := range faults {
		t := p.target(f.step)
		if t == nil || !t.pinnable() {
			// Without their preparation or their clean-up, no checks are safe to keep.
			p.Notices, p.Draft = append(p.Notices, fmt.Sprintf("no check was kept, because of step %s: %s", f.step, f)), p.base.Clone()
			return false
		}
		step, old := stepByID(p.Draft, f.step), stepByID(p.base, f.step)
		if f.criterion > 0 {
			t.Notes = append(t.Notes, fmt.Sprintf("criterion %d stays with the agent: %s", f.criterion, f.reason))
			for i, c := range step.Checks {
				step.Checks[i] = c.Without([]int{f.criterion})
			}
		} else {
			t.Notes = append(t.Notes, "the step stays with the agent: "+f.reason)
		}
		// A criterion that was pinned must not be left with less than it had.
		if lostPin := f.criterion > 0 && !slices.Contains(old.Uncovered(), f.criterion); f.criterion == 0 || lostPin || len(p.wanted(*step)) == 0 {
			*step = flow.Flow{Steps: []flow.Step{*old}}.Clone().Steps[0]
		}
		// Later steps may only have failed for want of this one.
		if f.criterion == 0 {
			break
		}
	}
	if !slices.ContainsFunc(p.Targets, func(t target) bool { return len(p.newChecks(*stepByID(p.Draft, t.ID))) > 0 }) {
		p.Draft = p.base.Clone()
	}
	return len(faults) > 0
}
