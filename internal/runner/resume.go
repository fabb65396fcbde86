package runner

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"reflect"
	"slices"
	"strings"

	"github.com/proctor-qa/proctor/flow"
	"github.com/proctor-qa/proctor/internal/app"
	"github.com/proctor-qa/proctor/internal/check"
	"github.com/proctor-qa/proctor/internal/repo"
	"github.com/proctor-qa/proctor/internal/text"
	"github.com/proctor-qa/proctor/store"
)

// earlierRun is the run that a resume or a later teardown continues.
type earlierRun struct {
	store.Result
	// passed holds the visits to carry over: those before the first that did not pass or whose step has changed.
	passed map[flow.Visit]store.Step
	// tornDown means that teardown has removed what those steps made, so nothing is carried over.
	tornDown bool
}

// ResumeOptions completes o for a run that continues an earlier one. A partial run keeps its choice of steps,
// unless o chooses steps itself.
func ResumeOptions(a *app.App, runRef string, o Options) (Options, error) {
	earlier, err := a.Store.Result(runRef)
	if err != nil {
		return o, err
	}
	if earlier.Kind == store.KindSuite || earlier.Name != "" {
		return o,
			app.BadInputf(
				"run %s belongs to a suite, whose flows start afresh; run those that did not pass with `proctor test --failed`",
				earlier.ID,
			)
	}
	o.Project, err = a.Store.Project(earlier.ProjectID)
	if err != nil {
		return o, err
	}
	if earlier.Partial && len(o.Steps) == 0 {
		for _, step := range earlier.Steps {
			if step.Reason != notChosenReason && step.Phase == flow.PhaseTest {
				o.Steps = append(o.Steps, step.ID)
			}
		}
	}
	o.ResumeFrom = earlier.ID
	return o.WithDefaultsFrom(earlier.Run), nil
}

// loadResumable loads an earlier run, and works out which of its steps can be carried over to flow f.
func loadResumable(a *app.App, runID string, f flow.Flow, wanted func(index int) bool) (*earlierRun, error) {
	earlier, err := a.Store.Result(runID)
	switch {
	case err != nil:
		return nil, err
	case earlier.Kind != store.KindFlow || earlier.Flow == nil:
		return nil, app.BadInputf("run %s did not walk a flow, so there is nothing to resume; start it again", runID)
	case earlier.TeardownOf != "":
		return nil,
			app.BadInputf(
				"run %s only did the teardown of run %s; resume that one, or try the rest with `proctor run teardown %[1]s`",
				runID,
				earlier.TeardownOf,
			)
	case earlier.Status == store.Running:
		return nil, app.BadInputf("run %s is still going; watch it with `proctor run follow %[1]s`", runID)
	}
	r := &earlierRun{Result: earlier, passed: map[flow.Visit]store.Step{}}
	// Steps that passed against some other server than the service are not carried over.
	allPassed := !strings.Contains(earlier.Reason, wrongServerReason)
	for i, spec := range f.Setup {
		step, found := findUnchangedVisit(earlier, spec, 1)
		// Services start empty, so they are set up again.
		allPassed = allPassed && found && step.Status == store.Passed
		if allPassed && len(f.Services) == 0 {
			r.passed[flow.Visit{Index: i, Count: 1}] = step
		}
	}
	for walk := f.Walk(); allPassed; {
		batch, _ := walk.Next()
		if len(batch) == 0 && len(earlier.TeardownOwed()) > 0 {
			return nil, app.BadInputf("run %s passed every test step; run what is left with `proctor run teardown %[1]s`", runID)
		}
		if len(batch) == 0 {
			return nil,
				app.BadInputf("run %s passed every step that would be run, so there is nothing to resume; start a new run", runID)
		}
		for _, visit := range batch {
			if !wanted(visit.Index) {
				continue
			}
			spec, _ := f.StepAt(visit.Index)
			step, found := findUnchangedVisit(earlier, *spec, visit.Count)
			blocked := slices.ContainsFunc(earlier.Findings, func(f store.Finding) bool {
				return f.Step == step.ID && f.Blocking
			})
			if !found || step.Status != store.Passed || blocked {
				allPassed = false
				continue
			}
			r.passed[visit] = step
			if step.Branch != nil {
				walk.Jump(step.Branch.To)
			}
		}
	}
	r.tornDown = earlier.TornDownBy != "" || slices.ContainsFunc(earlier.Steps, func(s store.Step) bool {
		return s.Phase == flow.PhaseTeardown && !s.Started.IsZero() &&
			(s.Status != store.Skipped || strings.HasSuffix(s.Reason, partlyUndoneSuffix))
	})
	if r.tornDown {
		clear(r.passed)
	}
	return r, nil
}

// findUnchangedVisit finds a visit in an earlier run, provided that the step has not changed since.
func findUnchangedVisit(earlier store.Result, step flow.Step, count int) (store.Step, bool) {
	i := slices.IndexFunc(earlier.Steps, func(s store.Step) bool { return s.ID == step.ID && s.Visit == count })
	if i < 0 || earlier.Flow == nil || !reflect.DeepEqual(earlier.Flow.AllSteps()[earlier.Steps[i].Number-1], step) {
		return store.Step{}, false
	}
	return earlier.Steps[i], true
}

// restoreEarlierState copies the earlier run's scratch folder, captures and cookies, and says what is carried
// over.
func (r *run) restoreEarlierState(ctx context.Context) error {
	if r.earlier.tornDown {
		r.session.Notice(
			fmt.Sprintf(
				"Run %s went on to its teardown, which undid what its steps had made, so this run starts from the beginning.",
				r.earlier.ID,
			),
		)
		return nil
	}
	err := repo.CopyTree(ctx, r.app.ScratchDir(r.earlier.ID), r.app.ScratchDir(r.session.ID()))
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return fmt.Errorf("cannot copy the scratch folder of run %s: %w", r.earlier.ID, err)
	}
	var saved []check.SavedState
	for _, entry := range r.earlierLog {
		saved = append(saved, entry.SavedState)
	}
	r.checker.Restore(saved)
	r.saveCaptures()
	if r.TeardownOf != "" {
		for _, step := range r.earlier.Steps {
			r.facts = r.facts.with(r.withMovedFacts(step))
		}
		return nil
	}
	notice := fmt.Sprintf("Resumed from run %s: carried over %s, their facts and captures, and the scratch folder.",
		r.earlier.ID, text.Count(len(r.earlier.passed), "passed step"))
	if len(r.flow.Services) > 0 {
		notice += " Services are restarted, so what they held in that run is gone."
	}
	if r.earlier.needsWarning(reposChanged, !slices.EqualFunc(r.earlier.Commits, r.env.commits(), sameCode)) {
		notice += " " + reposChanged
	}
	if r.earlier.needsWarning(variablesChanged, r.earlier.Variables != projectEnvDigest(r.Project)) {
		notice += " " + variablesChanged
	}
	r.session.Notice(notice)
	r.warnOfRepeatedCaptures()
	return nil
}

const (
	reposChanged     = "The repositories have changed since, and the carried steps were not tried on them."
	variablesChanged = "The project's variables have changed since, and the carried steps were not tried with them."
)

// needsWarning reports whether a warning about carried steps applies. It does if something changed since the
// earlier run, or if that run gave the same warning about steps that are now carried over again.
func (r *earlierRun) needsWarning(warning string, changed bool) bool {
	warned := slices.ContainsFunc(r.Notices, func(notice string) bool { return strings.Contains(notice, warning) })
	for _, step := range r.passed {
		if changed || warned && step.CarriedFrom != "" {
			return true
		}
	}
	return false
}

func sameCode(earlier, now store.Commit) bool {
	// Old runs have no digest. If such a run was of a clean commit, the commit alone is compared.
	if earlier.Digest == "" && earlier.Hash != "" && !earlier.Dirty {
		now.Digest = ""
	}
	return earlier == now
}

// carryOver stores the visits of batch that the earlier run passed, with their findings, and returns them.
func (r *run) carryOver(batch []flow.Visit) map[flow.Visit]stepResult {
	if r.earlier == nil {
		return nil
	}
	carried := map[flow.Visit]stepResult{}
	for _, visit := range batch {
		old, found := r.earlier.passed[visit]
		if !found {
			continue
		}
		from := cmp.Or(old.CarriedFrom, r.earlier.ID)
		step := store.Step{
			ID: old.ID, Number: visit.Index + 1, Visit: visit.Count, Title: old.Title,
			Status: store.Passed, Reason: "carried over from run " + from,
			Criteria: old.Criteria, Branch: old.Branch, Pinned: old.Pinned,
			CarriedFrom: from, Phase: old.Phase, Facts: r.withMovedFacts(old).Facts,
		}
		findings := slices.DeleteFunc(slices.Clone(r.earlier.Findings), func(f store.Finding) bool {
			return f.Step != old.ID
		})
		carried[visit] = stepResult{step, r.session.EndStep(step, findings...)}
	}
	return carried
}

// withMovedFacts points an earlier step's facts at this run's copy of the scratch folder, since the old one
// cannot be written.
func (r *run) withMovedFacts(step store.Step) store.Step {
	step.Facts = slices.Clone(step.Facts)
	for i, fact := range step.Facts {
		step.Facts[i] = strings.ReplaceAll(fact, r.app.ScratchDir(r.earlier.ID), r.app.ScratchDir(r.session.ID()))
	}
	return step
}
