package runner

import (
	"cmp"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"slices"

	"github.com/proctor-qa/proctor/coder"
	"github.com/proctor-qa/proctor/flow"
	"github.com/proctor-qa/proctor/internal/app"
	"github.com/proctor-qa/proctor/internal/disk"
	"github.com/proctor-qa/proctor/internal/project"
	"github.com/proctor-qa/proctor/internal/text"
	"github.com/proctor-qa/proctor/store"
)

// Pins are checks made from a run's verdicts, waiting for review.
type Pins struct {
	RunID string     `json:"run"`
	Steps []StepPins `json:"steps"`
	base  store.Revision
}

// StepPins are one step's new checks, and what could not become one.
type StepPins struct {
	ID     string       `json:"id"`
	Title  string       `json:"title"`
	Checks []flow.Check `json:"checks"`
	Notes  []string     `json:"notes"`
	index  int
}

// Count is the number of new checks.
func (p Pins) Count() (n int) {
	for _, step := range p.Steps {
		n += len(step.Checks)
	}
	return n
}

// Hash names exactly what the trial would run, for approval without a terminal.
func (p Pins) Hash() string {
	return fmt.Sprintf("%.6x", sha256.Sum256(fmt.Appendf(nil, "%#v\n%s", p.Steps, p.base.Flow.YAML())))
}

// Review lists the pins for a person to read.
func (p Pins) Review() (lines []string) {
	for _, step := range p.Steps {
		lines = append(lines, fmt.Sprintf("Step %d: %s", step.index+1, step.Title))
		for _, check := range step.Checks {
			lines = append(lines, "  $ "+check.Run, "    wants "+checkResult{Check: check}.expected()+fmt.Sprintf("; covers criteria %v", check.Covers))
		}
		for _, note := range step.Notes {
			lines = append(lines, "  note: "+note)
		}
	}
	return lines
}

// ProposePins reads the commands and quotes behind a run's verdicts. runRef
// defaults to the project's last flow run, and steps to all. Nothing is run.
func ProposePins(a *app.App, p store.Project, runRef string, steps []string) (Pins, error) {
	base, err := project.Flow(a, p)
	if err != nil {
		return Pins{}, err
	}
	chosen, err := chooseSteps(base.Flow, steps)
	if err != nil {
		return Pins{}, err
	}
	result, err := runToPin(a, p, runRef)
	if err != nil {
		return Pins{}, err
	}
	pins := Pins{RunID: result.ID, base: base, Steps: []StepPins{}}
	source := pinSource{app: a, project: p, flow: base.Flow, result: result}
	for i, step := range base.Flow.Steps {
		if (chosen == nil || chosen[i]) && len(step.Uncovered()) > 0 {
			stepPins := StepPins{ID: step.ID, Title: step.Title, index: i}
			if err := source.fill(&stepPins, step); err != nil {
				return Pins{}, err
			}
			pins.Steps = append(pins.Steps, stepPins)
		}
	}
	return pins, nil
}

func runToPin(a *app.App, p store.Project, ref string) (store.Result, error) {
	if ref == "" {
		runs, err := a.Store.Runs(store.RunFilter{ProjectID: p.ID, Kind: store.KindFlow, Limit: 1})
		if err != nil || len(runs) == 0 {
			return store.Result{}, cmp.Or(err, app.BadInputf("project %q has no run to pin from; run its flow first", p.Name))
		}
		ref = runs[0].ID
	}
	result, err := a.Store.Result(ref)
	if err == nil && (result.ProjectID != p.ID || result.Flow == nil) {
		err = app.BadInputf("run %s is not a run of the flow of project %q", result.ID, p.Name)
	}
	return result, err
}

// TryPins runs the reviewed checks once, in the flow's order and after the
// checks that were already there, and stores those that hold as a new revision.
// It returns the pins that were kept, with a note on each that was not.
func TryPins(ctx context.Context, a *app.App, p store.Project, pins Pins, noSandbox bool, progress func(string)) (Pins, error) {
	level, err := app.SandboxLevel(noSandbox)
	if err := cmp.Or(err, app.CheckSecrets(p)); err != nil || pins.Count() == 0 {
		return pins, err
	}
	safe := a.Safe(p)
	trial := &stage{app: a, project: p, id: "pin-" + store.NewID(), safe: safe, say: func(line string) { progress(safe(line)) }}
	defer func() {
		trial.stopServices()
		coder.Sweep(trial.id)
		a.Dispose(trial.id)
		_ = disk.RemoveTree(a.Store.RunWorkDir(trial.id))
	}()
	if err := trial.open(ctx, level); err != nil {
		return pins, err
	}
	if err := trial.startServices(ctx, pins.base.Flow.Services); err != nil {
		return pins, errors.New(safe(err.Error()))
	}

	next, kept, replayed := pins.base.Flow.Clone(), pins, 0
	kept.Steps = slices.Clone(pins.Steps)
	for i, proposed := range kept.Steps {
		if len(proposed.Checks) == 0 {
			continue
		}
		for ; replayed <= proposed.index; replayed++ {
			for _, check := range pins.base.Flow.Steps[replayed].Checks {
				trial.runCheck(ctx, check)
			}
		}
		kept.Steps[i] = trial.try(ctx, proposed)
		if step := &next.Steps[proposed.index]; len(kept.Steps[i].Checks) > 0 {
			step.Criteria, step.Checks = step.AllCriteria(), append(step.Checks, kept.Steps[i].Checks...)
		}
	}
	if ctx.Err() != nil || kept.Count() == 0 {
		return kept, context.Cause(ctx)
	}
	_, err = a.Store.SaveFlow(p.ID, pins.base.Number, next, fmt.Sprintf("pinned %s from run %s", text.Count(kept.Count(), "check"), pins.RunID))
	return kept, err
}

func (s *stage) try(ctx context.Context, proposed StepPins) StepPins {
	kept := proposed
	kept.Checks, kept.Notes = nil, slices.Clone(proposed.Notes)
	var lost []int
	for _, check := range proposed.Checks {
		s.say("trying " + check.Run)
		if result := s.runCheck(ctx, check); result.status != store.Passed {
			kept.Notes = append(kept.Notes, s.safe(fmt.Sprintf("`%s` was not kept, as it did not hold a second time: %s", check.Run, result.reason)))
			lost = append(lost, check.Covers...)
		}
	}
	// A criterion that rested on several commands is pinned by all of them or by none.
	for _, check := range proposed.Checks {
		check.Covers = slices.DeleteFunc(slices.Clone(check.Covers), func(n int) bool { return slices.Contains(lost, n) })
		if len(check.Covers) > 0 {
			kept.Checks = append(kept.Checks, check)
		}
	}
	return kept
}
