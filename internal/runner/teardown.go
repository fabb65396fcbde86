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

// othersHeld ends the reason of a skipped teardown step that did undo something.
const othersHeld = "; the checks that did not need it held"

// TeardownFailed opens the last part of a run's reason, which says what may be left and how to remove it.
const TeardownFailed = "teardown did not pass"

// runSetup stops at the first step that does not pass, and says why.
func (r *run) runSetup(ctx context.Context) error {
	for i := range r.flow.Setup {
		if ctx.Err() != nil {
			return nil
		}
		result := r.runBatch(ctx, []flow.Visit{{Index: i, Count: 1}})[0].step
		if result.Status != store.Passed {
			return fmt.Errorf("setup did not pass, so nothing was tested: step %d (%s) %s: %s", i+1, r.flow.Setup[i].Title, result.Status, result.Reason)
		}
		r.facts = r.facts.with(result)
	}
	return nil
}

// runTeardown carries out every teardown step, whatever became of the others. It
// returns what may be left, or "".
func (r *run) runTeardown() string {
	if len(r.flow.Teardown) == 0 {
		return ""
	}
	ctx, done := r.session.CleanUp()
	defer done()
	sofar := store.Result{Run: store.Run{TeardownOf: r.TeardownOf, ResumedFrom: r.ResumeFrom}, Steps: r.session.Steps()}
	began := len(sofar.TeardownOwed()) > 0 && (r.earlier != nil || r.acted.Load())
	for i := range r.flow.Teardown {
		index := len(r.flow.Setup) + len(r.flow.Steps) + i
		switch {
		case !r.wanted(index):
		case !began:
			r.skip([]int{index}, store.NothingToUndo+": no step did anything")
		case ctx.Err() != nil:
			r.skip([]int{index}, "skipped by a second cancel")
		default:
			r.facts = r.facts.with(r.visit(ctx, ctx, flow.Visit{Index: index, Count: 1}, false).step)
		}
	}
	sofar.Steps = r.session.Steps()
	owed := sofar.TeardownOwed()
	if len(owed) == 0 {
		return r.settleEarlier()
	}
	var titles []string
	for _, step := range owed {
		titles = append(titles, step.Title)
	}
	return fmt.Sprintf(TeardownFailed+" (step %d: %s), so this may be left to do: %s; `proctor run teardown %s` tries again",
		owed[0].Number, owed[0].Reason, strings.Join(text.Few(titles, 5), ", "), r.session.ID())
}

// settleEarlier marks the run that this one took over from as cleaned up.
func (r *run) settleEarlier() string {
	if r.earlier == nil || r.earlier.undone {
		return ""
	}
	if err := r.app.Store.SettleTeardown(r.earlier.ID, r.session.ID()); err != nil {
		return err.Error()
	}
	keptBy(r.app, r.earlier.ID).Remove()
	return ""
}

// hasNothingToUndo reports whether a check of teardown was left out because what it removes was never made.
func (a *attempt) hasNothingToUndo(c check.Result) bool {
	return a.record.Phase == flow.PhaseTeardown && c.NeverCaptured != ""
}

// warnOfUncaptured tells of a thing that teardown must leave, since the step that may have made it lost its id.
func (a *attempt) warnOfUncaptured() {
	i := slices.IndexFunc(a.checks, a.hasNothingToUndo)
	if i < 0 {
		return
	}
	name := a.checks[i].NeverCaptured
	spec, _ := a.flow.StepAt(a.captures[name].step - 1)
	steps := a.session.Steps()
	if a.earlier != nil {
		steps = append(steps, a.earlier.Steps...)
	}
	if slices.ContainsFunc(steps, func(s store.Step) bool { return s.ID == spec.ID && mayHaveActed(s) }) {
		a.session.Notice(fmt.Sprintf("The step %q ran but did not capture $%s, so teardown cannot remove what it may have made.", spec.Title, name))
	}
}

// warnOfRepeats tells of what a resumed run's teardown must leave, since a step that is run again captures a new id.
func (r *run) warnOfRepeats() {
	const warning = "The step %q ran but is run again for a new $%s, " +
		"so teardown cannot remove what it may have made in run %s."
	for _, name := range (flow.Flow{Teardown: r.flow.Teardown}).Variables() {
		place, captured := r.captures[name]
		if !captured || !r.wanted(place.step-1) {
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

// nothingToUndo is the reason to call a teardown step skipped, or "".
func (a *attempt) nothingToUndo() string {
	if i := slices.IndexFunc(a.checks, a.hasNothingToUndo); i >= 0 {
		reason := fmt.Sprintf("%s: $%s was never captured", store.NothingToUndo, a.checks[i].NeverCaptured)
		if slices.ContainsFunc(a.checks, func(c check.Result) bool { return c.Status == store.Passed }) {
			reason += othersHeld
		}
		return reason
	}
	if a.record.Phase == flow.PhaseTeardown && a.lacking != nil && a.lacking.capture {
		return store.NothingToUndo + ": " + a.lacking.reason
	}
	return ""
}

// Owing returns the ids of the runs that owe their teardown: the one that is named, or those of a suite's flows.
func Owing(a *app.App, runRef string) (ids []string, err error) {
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

// Teardown starts a run of the teardown steps that an earlier run still owes,
// with that run's captures, cookies, variables and scratch folder.
// o.Flow, if set, is used in place of that run's flow, provided that it still has those steps.
func Teardown(a *app.App, runRef string, o Options) (store.Run, error) {
	earlier, err := a.Store.Result(runRef)
	switch {
	case err != nil:
		return store.Run{}, err
	case earlier.Status == store.Running:
		return store.Run{}, app.BadInputf("run %s is still going, and will run its own teardown; stop it with `proctor run cancel %[1]s`", earlier.ID)
	case earlier.Kind == store.KindSuite:
		return store.Run{}, app.BadInputf("no flow of run %s has anything left to tear down", earlier.ID)
	case earlier.Flow == nil || len(earlier.Flow.Teardown) == 0:
		return store.Run{}, app.BadInputf("run %s had no teardown steps", earlier.ID)
	case len(earlier.TeardownOwed()) == 0:
		return store.Run{}, app.BadInputf("run %s has nothing left to tear down; run %s did it", earlier.ID, cmp.Or(earlier.TornDownBy, earlier.ID))
	}
	if o.Project, err = a.Store.Project(earlier.ProjectID); err != nil {
		return store.Run{}, err
	}
	if earlier.Name != "" {
		o.Project.File = &store.FlowFile{Name: earlier.Name, Environment: earlier.Environment, Overrides: earlier.Overrides}
	}
	o.TeardownOf, o.Coder = earlier.ID, cmp.Or(o.Coder, earlier.Asked.Coder)
	for _, owed := range earlier.TeardownOwed() {
		if o.Flow == nil || !slices.ContainsFunc(o.Flow.Teardown, func(s flow.Step) bool { return s.ID == owed.ID }) {
			o.Flow = earlier.Flow
		}
	}
	return Start(o)
}

// keepToEarlierSystem makes sure that an earlier run's teardown goes where its steps went.
// The project may since have been pointed at another system, where the same ids mean other things.
func (r *run) keepToEarlierSystem() error {
	if len(r.inherited) == 0 {
		return nil
	}
	earlier := r.inherited[0].Env
	if r.TeardownOf != "" {
		env := map[string]string{}
		maps.Copy(env, r.Project.Env)
		maps.Copy(env, earlier)
		r.Project.Env = env
		return nil
	}
	for _, name := range (flow.Flow{Teardown: r.flow.Teardown}).Variables() {
		if was, set := earlier[name]; set && was != r.Project.Env[name] {
			return app.BadInputf("$%s has changed since run %s, whose teardown needs it; clean up first with `proctor run teardown %[2]s`", name, r.earlier.ID)
		}
	}
	return nil
}

// chooseOwed plans a run of nothing but the teardown that is owed.
func (r *run) chooseOwed() error {
	earlier, err := r.app.Store.Result(r.TeardownOf)
	if err != nil {
		return err
	}
	r.earlier, r.chosen = &resumption{Result: earlier}, map[int]bool{}
	for i, step := range r.flow.AllSteps() {
		r.chosen[i] = slices.ContainsFunc(earlier.TeardownOwed(), func(owed store.Step) bool { return owed.ID == step.ID })
	}
	return nil
}
