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

// ErrNeedsApproval means that a rewrite has a command that the user has not seen. Call Prove again once they have.
var ErrNeedsApproval = errors.New("a rewritten check has a new command")

// flaw is something wrong with a draft.
type flaw struct {
	step string
	// criterion is 0 if the flaw is in the step's checks as a whole.
	criterion int
	// reason is for the user and the model, and detail for the model alone.
	reason, detail string
	// advisory marks a flaw that is worth a rewrite, but is no reason to refuse the check.
	advisory bool
}

func (f flaw) String() string {
	if f.criterion == 0 {
		return f.reason
	}
	return fmt.Sprintf("criterion %d: %s", f.criterion, f.reason)
}

// Prove treats the current draft as approved, runs its trials, and saves the checks that are proved. The model is
// asked to rewrite flawed checks. Criteria whose checks are still flawed after that stay with the agent.
func (p *Pinning) Prove(ctx context.Context, noSandbox bool, progress func(string)) error {
	p.Approved = p.Draft.Clone()
	if p.model != nil {
		for _, line := range app.ModelsPaidBy(p.model, p.judge) {
			progress(line)
		}
	}
	for p.Count() > 0 {
		flaws, err := p.findFlaws(ctx, noSandbox, progress)
		if err != nil {
			return err
		}
		if len(flaws) > 0 && p.Drafts < maxDrafts {
			changed, err := p.redraft(ctx, flaws, progress)
			if err != nil {
				return err
			}
			if changed {
				continue
			}
		}
		if !p.dropFlawedChecks(flaws) {
			break
		}
	}
	err := p.prepareChange()
	if err == nil && p.Count() > 0 {
		_, err = p.change.Save(p.app)
	}
	// A draft that could not be saved is kept. It can be approved again if only a comment in the flow's file changed.
	if err == nil {
		_ = os.Remove(draftFile(p.app, p.project))
	}
	return err
}

func (p *Pinning) redraft(ctx context.Context, flaws []flaw, progress func(string)) (changed bool, err error) {
	for _, f := range flaws {
		progress(fmt.Sprintf("%s: %s", f.step, text.Line(f.String())))
	}
	progress(fmt.Sprintf("asking for a rewrite (%d of %d)", p.Drafts, maxDrafts-1))
	before := p.Hash()
	if err := p.writeDraft(ctx, flaws, progress); err != nil {
		return false, err
	}
	if len(flow.NewCommands(p.Approved, p.Draft)) > 0 || !sameCaptures(p.Approved, p.Draft) {
		return true, ErrNeedsApproval
	}
	return p.Hash() != before, nil
}

// sameCaptures reports whether every capture in b is also in a. A new capture needs approval, since it decides what a
// later command acts on.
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

// findFlaws runs two trials of the draft. If both go as expected, it verifies the checks against their criteria.
func (p *Pinning) findFlaws(ctx context.Context, noSandbox bool, progress func(string)) ([]flaw, error) {
	source, err := p.app.Store.Result(p.RunID)
	if err != nil {
		return nil, err
	}
	var trial runner.Trial
	for _, ordinal := range []string{"first", "second"} {
		say := func(line string) { progress(ordinal + " replay: " + p.app.Safe(p.project)(line)) }
		trial, err = runner.RunTrial(ctx, p.app,
			runner.Options{Project: p.project, Flow: &p.Draft, NoSandbox: noSandbox}.WithDefaultsFrom(source.Run), say)
		p.Usage = p.Usage.Plus(trial.Usage)
		teardownNotice := ""
		if len(trial.TeardownOwed()) > 0 {
			teardownNotice = fmt.Sprintf("a replay did not get through its teardown; `proctor run teardown %s` tries again",
				trial.ID)
			p.Notices = append(p.Notices, teardownNotice)
		}
		switch {
		case err != nil:
			return nil, err
		case trial.Status == store.Cancelled:
			return nil, errors.New(strings.TrimSuffix("cancelled, and nothing was pinned; "+teardownNotice, "; "))
		case !slices.ContainsFunc(trial.Steps, func(s store.Step) bool { return !s.Started.IsZero() }):
			return nil, fmt.Errorf("the checks could not be tried: %s", trial.Reason)
		}
		if flaws := p.trialFlaws(trial, source, ordinal); len(flaws) > 0 {
			return flaws, nil
		}
	}
	progress("checking that each criterion is shown, and can fail")
	return p.verifyChecks(ctx, trial, progress)
}

// trialFlaws finds the steps whose result in the trial differs from that in the run being pinned.
func (p *Pinning) trialFlaws(trial runner.Trial, source store.Result, ordinal string) (flaws []flaw) {
	lastNew := ""
	for _, step := range p.Draft.AllSteps() {
		visit := firstVisit(trial.Result, step.ID)
		if len(p.newChecks(step)) == 0 {
			// A step with no new checks may have been broken by the new checks of an earlier step.
			broke := visit.Status != store.Passed && visit.Status != store.Skipped
			shouldPass := firstVisit(source, step.ID).Status == store.Passed || visit.Phase == flow.PhaseSetup
			if broke && shouldPass {
				flaws = append(flaws,
					flaw{
						step:   cmp.Or(lastNew, step.ID),
						reason: fmt.Sprintf("in the %s replay, step %s was %s: %s", ordinal, step.ID, visit.Status, visit.Reason),
					})
			}
			continue
		}
		lastNew = step.ID
		if visit.Started.IsZero() {
			if len(flaws) == 0 {
				flaws = append(flaws,
					flaw{step: step.ID, reason: fmt.Sprintf("the %s replay did not reach it: %s", ordinal, trial.Reason)})
			}
			continue
		}
		flaws = append(flaws, p.stepFlaws(step, visit, trial.Checks[step.ID], ordinal)...)
	}
	return flaws
}

func (p *Pinning) stepFlaws(step flow.Step, visit store.Step, results []check.Result, ordinal string) (flaws []flaw) {
	wanted := p.wantedRulings(step)
	for i, result := range results {
		unexpected := len(result.Outcomes) == 0 || slices.ContainsFunc(result.Outcomes, func(o check.Outcome) bool {
			// An expectation may fail for a criterion that is known to be unmet, and for no other.
			return o.Ruling == store.NotMet &&
				(len(o.Covers) == 0 || slices.ContainsFunc(o.Covers, func(n int) bool { return wanted[n] != store.NotMet }))
		})
		isNew := slices.ContainsFunc(p.newChecks(step), func(c flow.Check) bool { return c.Key() == result.Check.Key() })
		wentWrong := result.Status != store.Passed && (unexpected || result.Status != store.Failed)
		affectsNew := isNew || len(wanted) > 0 && len(result.Check.Covered()) == 0
		if wentWrong && affectsNew {
			var calls []string
			for j, earlier := range results[:i+1] {
				// The further back a call is, the less of it is shown.
				limit := maxCallSize / (1 + 3*min(i-j, 3))
				calls = append(calls, runner.FormatCall(runner.CallOf(earlier, j+1), limit))
			}
			slices.Reverse(calls)
			return []flaw{
				{
					step: step.ID, reason: fmt.Sprintf("in the %s replay, check %d %s: %s",
						ordinal, i+1, result.Status, result.Reason), detail: strings.Join(calls, "\n"),
				},
			}
		}
	}
	for _, number := range slices.Sorted(maps.Keys(wanted)) {
		switch got := visit.Criteria[number-1]; {
		case got.Result == wanted[number]:
		case wanted[number] == store.NotMet && got.Result == store.Met:
			flaws = append(flaws,
				flaw{
					step: step.ID, criterion: number,
					reason: "the run found it unmet, but its expectations hold; if the bug has been fixed since, run the flow again",
				})
		default:
			flaws = append(flaws,
				flaw{
					step: step.ID, criterion: number,
					reason: fmt.Sprintf("in the %s replay it was %s: %s", ordinal, got.Result, got.Reason),
				})
		}
	}
	return flaws
}

// wantedRulings maps each criterion that a step's new checks cover to the ruling that they must give today.
func (p *Pinning) wantedRulings(step flow.Step) map[int]store.Ruling {
	wanted := map[int]store.Ruling{}
	for _, c := range p.newChecks(step) {
		for _, number := range c.Covered() {
			wanted[number] = store.Met
			if p.targetByID(step.ID) != nil {
				wanted[number] = cmp.Or(p.targetByID(step.ID).Wanted[number], store.Met)
			}
		}
	}
	return wanted
}

// dropFlawedChecks leaves the flawed criteria to the agent, and reports whether the rest needs new trials.
func (p *Pinning) dropFlawedChecks(flaws []flaw) (retry bool) {
	p.Drafts = maxDrafts
	flaws = slices.DeleteFunc(flaws, func(f flaw) bool { return f.advisory })
	for _, f := range flaws {
		t := p.targetByID(f.step)
		if t == nil || !t.pinnable() {
			// The flaw is in a step that the checks depend on, such as their setup or teardown, so none is safe to
			// keep.
			p.Notices = append(p.Notices, fmt.Sprintf("no check was kept, because of step %s: %s", f.step, f))
			p.Draft = p.base.Clone()
			return false
		}
		step := stepByID(p.Draft, f.step)
		old := stepByID(p.base, f.step)
		if f.criterion > 0 {
			t.Notes = append(t.Notes, fmt.Sprintf("criterion %d stays with the agent: %s", f.criterion, f.reason))
			for i, c := range step.Checks {
				step.Checks[i] = c.Without([]int{f.criterion})
			}
		} else {
			t.Notes = append(t.Notes, "the step stays with the agent: "+f.reason)
		}
		// A criterion that was already pinned must not lose its checks, so the whole step is restored.
		lostPin := f.criterion > 0 && !slices.Contains(old.Uncovered(), f.criterion)
		if f.criterion == 0 || lostPin || len(p.wantedRulings(*step)) == 0 {
			*step = flow.Flow{Steps: []flow.Step{*old}}.Clone().Steps[0]
		}
		// Later steps may have failed only because this one did.
		if f.criterion == 0 {
			break
		}
	}
	if !slices.ContainsFunc(p.Targets, func(t target) bool { return len(p.newChecks(*stepByID(p.Draft, t.ID))) > 0 }) {
		p.Draft = p.base.Clone()
	}
	return len(flaws) > 0
}
