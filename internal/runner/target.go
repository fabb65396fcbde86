package runner

import (
	"cmp"
	"maps"
	"slices"

	"github.com/proctor-qa/proctor/flow"
	"github.com/proctor-qa/proctor/internal/app"
	"github.com/proctor-qa/proctor/internal/project"
	"github.com/proctor-qa/proctor/store"
)

// StepLines is a step's position in its file.
type StepLines struct {
	File string
	flow.Lines
}

// setSourceLine sets the record's position to the step's first check that did not pass, or else to the step
// itself.
func (a *attempt) setSourceLine() {
	place := a.Lines[a.spec.ID]
	a.record.File = place.File
	a.record.Line = place.Step
	for _, i := range a.checksKnownLast() {
		if i < min(len(a.checks), len(place.Checks)) && a.checks[i].Status != store.Passed {
			a.record.Line = place.Checks[i]
			return
		}
	}
}

// describeTarget records what the run tests, and in which environment.
func (r *run) describeTarget(record *store.Run) {
	record.Tested = TestedVariables(r.Project)
	setSeriesFields(r.app, r.Project, record)
	if steps := r.flow.Steps; len(steps) > 0 {
		record.File = r.Lines[steps[0].ID].File
	}
	r.series = record.Series()
}

// setSeriesFields sets the fields that decide the series of a run of p: the project, the flow's name and the
// environment.
func setSeriesFields(a *app.App, p store.Project, record *store.Run) {
	record.ProjectID = p.ID
	if p.File != nil {
		record.Name = p.File.Name
		record.Environment = p.File.Environment
		record.Overrides = p.File.Overrides
	}
	if p.FirstVariables != "" && p.FirstVariables != project.VariablesDigest(p.Env) {
		record.Overrides = cmp.Or(project.OverridesLabel(a, p, p.Env), "no variables")
	}
}

// SeriesOf is the series that a run of p's flow joins.
func SeriesOf(a *app.App, p store.Project) store.Series {
	var record store.Run
	setSeriesFields(a, p, &record)
	return record.Series()
}

// TestedVariables lists a project's variables for a run's record, which masks them.
func TestedVariables(p store.Project) (pairs []string) {
	const longest = 200
	for _, name := range slices.Sorted(maps.Keys(p.Env)) {
		if value := p.Env[name]; len(value) <= longest {
			pairs = append(pairs, name+"="+value)
		}
	}
	return pairs
}
