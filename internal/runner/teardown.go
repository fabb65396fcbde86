package runner

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/proctor-qa/proctor/flow"
	"github.com/proctor-qa/proctor/internal/app"
	"github.com/proctor-qa/proctor/internal/check"
	"github.com/proctor-qa/proctor/internal/text"
	"github.com/proctor-qa/proctor/store"
)

// partlyUndoneSuffix ends the reason of a skipped teardown step whose other checks did undo something.
const partlyUndoneSuffix = "; the checks that did not need it held"

// TeardownFailed starts the last part of a run's reason, which says what may be left and how to remove it.
const TeardownFailed = "teardown did not pass"

// runSetup stops at the first step that does not pass, and says why.
func (r *run) runSetup(ctx context.Context) error {
	for i := range r.flow.Setup {
		if ctx.Err() != nil {
			return nil
		}
		result := r.runBatch(ctx, []flow.Visit{{Index: i, Count: 1}})[0].step
		if result.Status != store.Passed {
			return fmt.Errorf("setup did not pass, so nothing was tested: step %d (%s) %s: %s",
				i+1, r.flow.Setup[i].Title, result.Status, result.Reason)
		}
		r.facts = r.facts.with(result)
	}
	return nil
}

// runTeardown carries out every teardown step, even after one fails. It returns a message about what may be left
// to clean up, or "" if nothing is.
func (r *run) runTeardown() string {
	if len(r.flow.Teardown) == 0 {
		return ""
	}
	ctx, done := r.session.StartCleanup()
	defer done()
	progress := store.Result{Run: store.Run{TeardownOf: r.TeardownOf, ResumedFrom: r.ResumeFrom}, Steps: r.session.Steps()}
	began := len(progress.TeardownOwed()) > 0 && (r.earlier != nil || r.startedWork.Load())
	for i := range r.flow.Teardown {
		index := len(r.flow.Setup) + len(r.flow.Steps) + i
		switch {
		case !r.isChosen(index):
		case !began:
			r.skip([]int{index}, store.NothingToUndo+": no step did anything")
		case ctx.Err() != nil:
			r.skip([]int{index}, "skipped by a second cancel")
		default:
			result := r.runStep(ctx, ctx, flow.Visit{Index: index, Count: 1}, false)
			r.facts = r.facts.with(result.step)
		}
	}
	progress.Steps = r.session.Steps()
	pending := progress.TeardownOwed()
	if len(pending) == 0 {
		return r.markEarlierTornDown()
	}
	var titles []string
	for _, step := range pending {
		titles = append(titles, step.Title)
	}
	return fmt.Sprintf(TeardownFailed+
		" (step %d: %s), so this may be left to do: %s; `proctor run teardown %s` tries again",
		pending[0].Number, pending[0].Reason, strings.Join(text.FirstFew(titles, 5), ", "), r.session.ID())
}

// markEarlierTornDown records that the run which this one continues is cleaned up. It returns the text of any
// error.
func (r *run) markEarlierTornDown() string {
	if r.earlier == nil || r.earlier.tornDown {
		return ""
	}
	if err := r.app.Store.SettleTeardown(r.earlier.ID, r.session.ID()); err != nil {
		return err.Error()
	}
	resumeLog(r.app, r.earlier.ID).Remove()
	return ""
}

// hasNothingToUndo reports whether a check of teardown was left out because what it removes was never made.
func (a *attempt) hasNothingToUndo(c check.Result) bool {
	return a.record.Phase == flow.PhaseTeardown && c.NeverCaptured != ""
}

// warnOfUncaptured warns that teardown cannot remove something, because the step that may have made it did not
// capture its id.
func (a *attempt) warnOfUncaptured() {
	i := slices.IndexFunc(a.checks, a.hasNothingToUndo)
	if i < 0 {
		return
	}
	name := a.checks[i].NeverCaptured
	spec, _ := a.flow.StepAt(a.capturePositions[name].step - 1)
	steps := a.session.Steps()
	if a.earlier != nil {
		steps = append(steps, a.earlier.Steps...)
	}
	if slices.ContainsFunc(steps, func(s store.Step) bool { return s.ID == spec.ID && mayHaveActed(s) }) {
		a.session.Notice(
			fmt.Sprintf("The step %q ran but did not capture $%s, so teardown cannot remove what it may have made.",
				spec.Title, name),
		)
	}
}

// warnOfRepeatedCaptures warns that a resumed run's teardown cannot remove something from the earlier run, because
// the step that made it is run again and captures a new id.
func (r *run) warnOfRepeatedCaptures() {
	const warning = "The step %q ran but is run again for a new $%s, " +
		"so teardown cannot remove what it may have made in run %s."
	for _, name := range (flow.Flow{Teardown: r.flow.Teardown}).Variables() {
		place, captured := r.capturePositions[name]
		if !captured || !r.isChosen(place.step-1) {
			continue
		}
		spec, _ := r.flow.StepAt(place.step - 1)
		repeated := slices.ContainsFunc(r.earlier.Steps, func(s store.Step) bool {
			_, carried := r.earlier.passed[flow.Visit{Index: place.step - 1, Count: s.Visit}]
			return s.ID == spec.ID && !carried && mayHaveActed(s)
		})
		if repeated {
			r.session.Notice(fmt.Sprintf(warning, spec.Title, name, r.earlier.ID))
		}
	}
}

func mayHaveActed(s store.Step) bool {
	return s.CarriedFrom != "" || !s.Started.IsZero() && s.Status != store.Blocked
}

// nothingToUndoReason returns the reason to call a teardown step skipped, or "" if there is none.
func (a *attempt) nothingToUndoReason() string {
	if i := slices.IndexFunc(a.checks, a.hasNothingToUndo); i >= 0 {
		reason := fmt.Sprintf("%s: $%s was never captured", store.NothingToUndo, a.checks[i].NeverCaptured)
		if slices.ContainsFunc(a.checks, func(c check.Result) bool { return c.Status == store.Passed }) {
			reason += partlyUndoneSuffix
		}
		return reason
	}
	if a.record.Phase == flow.PhaseTeardown && a.missingVar != nil && a.missingVar.isCapture {
		return store.NothingToUndo + ": " + a.missingVar.reason
	}
	return ""
}

// RunsWithPendingTeardown returns the ids of the runs whose teardown is unfinished: the run that is named or,
// for a suite, its flows' runs.
func RunsWithPendingTeardown(a *app.App, runRef string) (ids []string, err error) {
	suite, err := a.Store.Suite(runRef)
	results := []store.Result{suite.Result}
	for _, flowRun := range suite.Runs {
		results = append(results, flowRun.Result)
	}
	for _, result := range results {
		if len(result.TeardownOwed()) > 0 {
			ids = append(ids, result.ID)
		}
	}
	return ids, err
}

// Teardown starts a run of an earlier run's unfinished teardown steps, with that run's captures, cookies,
// variables and scratch folder. o.Flow, if set, is used in place of that run's flow, provided that it still has
// those steps.
func Teardown(a *app.App, runRef string, o Options) (store.Run, error) {
	earlier, err := a.Store.Result(runRef)
	switch {
	case err != nil:
		return store.Run{}, err
	case earlier.Status == store.Running:
		return store.Run{},
			app.BadInputf("run %s is still going, and will run its own teardown; stop it with `proctor run cancel %[1]s`",
				earlier.ID)
	case earlier.Kind == store.KindSuite:
		return store.Run{}, app.BadInputf("no flow of run %s has anything left to tear down", earlier.ID)
	case earlier.Flow == nil || len(earlier.Flow.Teardown) == 0:
		return store.Run{}, app.BadInputf("run %s had no teardown steps", earlier.ID)
	case len(earlier.TeardownOwed()) == 0 && earlier.TornDownBy != "":
		return store.Run{}, app.BadInputf("run %s has nothing left to tear down; run %s did it",
			earlier.ID, earlier.TornDownBy)
	case len(earlier.TeardownOwed()) == 0:
		return store.Run{}, app.BadInputf("run %s has nothing left to tear down", earlier.ID)
	}
	o.Project, err = a.Store.Project(earlier.ProjectID)
	if err != nil {
		return store.Run{}, err
	}
	if earlier.Name != "" {
		o.Project.File = &store.FlowFile{Name: earlier.Name, Environment: earlier.Environment, Overrides: earlier.Overrides}
	}
	o.TeardownOf = earlier.ID
	o.Coder = cmp.Or(o.Coder, earlier.Asked.Coder)
	for _, pending := range earlier.TeardownOwed() {
		if o.Flow == nil || !slices.ContainsFunc(o.Flow.Teardown, func(s flow.Step) bool { return s.ID == pending.ID }) {
			o.Flow = earlier.Flow
		}
	}
	return Start(o)
}

// useEarlierVariables makes sure that an earlier run's teardown acts on the same system as its steps did. The
// project may since have been pointed at another system, where the same ids mean other things. A teardown gets the
// earlier variables back, and a resume is refused if one that teardown needs has changed.
func (r *run) useEarlierVariables() error {
	if len(r.earlierLog) == 0 {
		return nil
	}
	earlier := r.earlierLog[0].Env
	if r.TeardownOf != "" {
		env := map[string]string{}
		maps.Copy(env, r.Project.Env)
		maps.Copy(env, earlier)
		r.Project.Env = env
		return nil
	}
	for _, name := range (flow.Flow{Teardown: r.flow.Teardown}).Variables() {
		if was, set := earlier[name]; set && was != r.Project.Env[name] {
			return app.BadInputf(
				"$%s has changed since run %s, whose teardown needs it; clean up first with `proctor run teardown %[2]s`",
				name,
				r.earlier.ID,
			)
		}
	}
	return nil
}

// choosePendingTeardown limits the run to the earlier run's unfinished teardown steps.
func (r *run) choosePendingTeardown() error {
	earlier, err := r.app.Store.Result(r.TeardownOf)
	if err != nil {
		return err
	}
	r.earlier = &earlierRun{Result: earlier}
	r.chosen = map[int]bool{}
	for i, step := range r.flow.AllSteps() {
		r.chosen[i] = slices.ContainsFunc(earlier.TeardownOwed(), func(pending store.Step) bool {
			return pending.ID == step.ID
		})
	}
	return nil
}
