package pin

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/proctor-qa/proctor/flow"
	"github.com/proctor-qa/proctor/internal/app"
	"github.com/proctor-qa/proctor/internal/project"
	"github.com/proctor-qa/proctor/internal/runner"
	"github.com/proctor-qa/proctor/judge"
	"github.com/proctor-qa/proctor/store"
)

// runToPin returns the run that ref names. Without ref, it returns the last run of p's flow in its environment.
func runToPin(a *app.App, p store.Project, ref string) (store.Result, error) {
	series := runner.SeriesOf(a, p)
	what := fmt.Sprintf("project %q", p.Name)
	if p.File != nil {
		what = project.ShortPath(cmp.Or(p.File.Plan, p.File.Path))
	}
	if series.Environment != "" {
		what += " on " + series.Environment
	}
	if ref == "" {
		runs, err := a.Store.History(series, 1)
		if err != nil || len(runs) == 0 {
			return store.Result{}, cmp.Or(err, app.BadInputf("%s has no run to pin from; run its flow first", what))
		}
		ref = runs[0].ID
	}
	whole, err := a.Store.Suite(ref)
	result := whole.Result
	// Given a suite's run, use this flow's run within it.
	if i := slices.IndexFunc(whole.Runs, func(r store.FlowResult) bool { return r.Name == series.Flow }); i >= 0 &&
		whole.Kind == store.KindSuite {
		result = whole.Runs[i].Result
	}
	switch {
	case err != nil:
	case result.Flow == nil || result.ProjectID != p.ID || p.Suite && result.Series() != series:
		err = app.BadInputf("run %s is not a run of the flow of %s", whole.ID, what)
	case result.Status == store.Running:
		err = app.BadInputf("run %s is still going; pin it when it has ended", result.ID)
	}
	return result, err
}

func firstVisit(result store.Result, stepID string) store.Step {
	if i := slices.IndexFunc(result.Steps, func(s store.Step) bool { return s.ID == stepID }); i >= 0 {
		return result.Steps[i]
	}
	return store.Step{}
}

// chooseTargets finds the criteria that need a check, and the run's ruling on each.
func (p *Pinning) chooseTargets(result store.Result, refs []string) error {
	chosen, err := runner.FindSteps(p.base, refs)
	if err != nil {
		return err
	}
	masked := p.base.Masked(p.app.Masker(p.project).Mask).AllSteps()
	for i, step := range p.base.AllSteps() {
		visit := firstVisit(result, step.ID)
		ran := stepByID(*result.Flow, step.ID)
		unchanged := ran != nil && ran.Do == masked[i].Do && slices.Equal(ran.AllCriteria(), masked[i].AllCriteria())
		stale := unchanged && slices.ContainsFunc(visit.Criteria, func(c store.Criterion) bool { return c.Stale }) &&
			slices.EqualFunc(ran.Checks, masked[i].Checks, func(a, b flow.Check) bool { return a.Key() == b.Key() })
		if len(chosen) > 0 && !chosen[i] || len(step.Uncovered()) == 0 && !stale {
			continue
		}
		t := target{ID: step.ID, Title: step.Title}
		switch {
		case !unchanged:
			t.Notes = []string{"the step has changed since that run; run it again first"}
		case len(step.Branches) > 0:
			t.Notes = []string{"it branches, and only the judge can choose a branch"}
		case slices.ContainsFunc(result.Steps, func(s store.Step) bool { return s.ID == step.ID && s.Visit > 1 }):
			t.Notes = []string{"it is in a loop, where each visit may show something else"}
		case !slices.ContainsFunc(visit.Criteria, func(c store.Criterion) bool {
			return c.Result != store.NotShown || c.Stale
		}):
			t.Notes = []string{fmt.Sprintf("the run showed none of its criteria: it was %s", visit.Status)}
		default:
			t.setWanted(step, visit, stale)
		}
		p.Targets = append(p.Targets, t)
	}
	return nil
}

func (t *target) setWanted(step flow.Step, visit store.Step, stale bool) {
	t.Wanted = map[int]store.Ruling{}
	for i, criterion := range visit.Criteria {
		switch uncovered := slices.Contains(step.Uncovered(), i+1); {
		case uncovered && criterion.Seen != "":
			t.Seen = append(t.Seen, i+1)
			t.Notes = append(t.Notes, fmt.Sprintf("criterion %d stays with the agent: it was seen in a screenshot", i+1))
		case stale && criterion.Stale, uncovered && criterion.Result != store.NotMet:
			t.Wanted[i+1] = store.Met
		case uncovered:
			t.Wanted[i+1] = store.NotMet
		}
	}
	for i, c := range step.Checks {
		coversStale := slices.ContainsFunc(c.Covered(), func(n int) bool { return t.Wanted[n] != "" })
		if stale && (coversStale || len(c.Covered()) == 0) {
			t.Failed = append(t.Failed, i)
		}
	}
}

// sourceRun is the run that the checks are written from.
type sourceRun struct {
	store.Result
	// calls maps a step's id to what was run in it.
	calls map[string][]judge.Call
	// perRun holds pairs, as strings.NewReplacer takes them: a value specific to that run, and the variable for it.
	perRun []string
}

func (p *Pinning) loadSourceRun() (sourceRun, error) {
	result, err := p.app.Store.Result(p.RunID)
	s := sourceRun{Result: result, calls: map[string][]judge.Call{}}
	if err != nil {
		return s, err
	}
	runs := map[string]bool{result.ID: true}
	for _, step := range result.Steps {
		runs[cmp.Or(step.CarriedFrom, result.ID)] = true
	}
	for id := range runs {
		// A run that steps were carried over from may have been pruned.
		ran, err := p.app.Store.Result(id)
		if err != nil {
			continue
		}
		calls, err := runner.Calls(p.app, id)
		if err != nil {
			return s, err
		}
		for _, step := range ran.Steps {
			if cmp.Or(firstVisit(result, step.ID).CarriedFrom, result.ID) == id {
				s.calls[step.ID] = calls[step.Number]
			}
		}
		s.perRun = append(s.perRun, p.app.ScratchDir(id), "$PROCTOR_SCRATCH", app.TempDir(id), "$TMPDIR")
		for _, step := range result.Steps {
			if len(result.Commits) > 0 {
				s.perRun = append(s.perRun, p.app.StepCopyDir(id, step.Number, result.Commits[0].Repo), "$PWD")
			}
		}
	}
	if result.Unique != "" {
		s.perRun = append(s.perRun, result.Unique, "$PROCTOR_UNIQUE")
	}
	return s, nil
}

// describe writes for the model what happened in each step, with each command and output cut to limit.
func (s sourceRun) describe(p *Pinning, limit int) string {
	var out strings.Builder
	for _, step := range p.base.AllSteps() {
		visit := firstVisit(s.Result, step.ID)
		t := p.targetByID(step.ID)
		if t == nil || !t.pinnable() {
			fmt.Fprintf(&out, "<step id=%q write=\"no\">\n", step.ID)
		} else {
			fmt.Fprintf(&out, "<step id=%q write=\"yes\">\n", step.ID)
			t.describe(&out, visit)
			for _, call := range s.calls[step.ID] {
				out.WriteString(runner.FormatCall(call, limit) + "\n")
			}
		}
		for _, fact := range visit.Facts {
			out.WriteString("Handed on: " + fact + "\n")
		}
		out.WriteString("</step>\n")
	}
	return strings.NewReplacer(s.perRun...).Replace(out.String())
}

func (t target) describe(out *strings.Builder, visit store.Step) {
	for i, criterion := range visit.Criteria {
		state := "met"
		switch {
		case criterion.Seen != "":
			state = "seen in a screenshot; cover it with nothing"
		case t.Wanted[i+1] == "":
			state = "pinned already"
		case criterion.Stale:
			state = "it holds, but its check is stale; replace that"
		case criterion.Result == store.NotMet:
			state = "NOT MET; its expectation must fail today, and hold once the bug is fixed"
		case criterion.Result == store.NotShown:
			state = "the agent did not show it; you may try"
		}
		fmt.Fprintf(out, "Criterion %d (%s): %s\n", i+1, state, criterion.Text)
		if criterion.Result == store.NotMet {
			fmt.Fprintf(out, "  Why: %s\n", criterion.Reason)
		}
	}
	if len(t.Failed) > 0 {
		fmt.Fprintf(out, "The step ended: %s\n", visit.Reason)
	}
}
