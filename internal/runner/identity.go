package runner

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/proctor-qa/proctor/flow"
	"github.com/proctor-qa/proctor/internal/app"
	"github.com/proctor-qa/proctor/internal/check"
	"github.com/proctor-qa/proctor/internal/project"
	"github.com/proctor-qa/proctor/internal/text"
	"github.com/proctor-qa/proctor/internal/worker"
	"github.com/proctor-qa/proctor/store"
)

// A suite's file sets findings aside by their ids. So there an id must be the same
// in every clone, whatever words a model chose, and must change when more goes wrong.

func (r *run) inSuite() bool { return r.Project.File != nil && r.Project.File.Scope != "" }

// scope is what the ids of the run's findings are derived from.
func (r *run) scope() string {
	if r.inSuite() {
		return r.Project.File.Scope
	}
	return r.Project.ID
}

func (a *attempt) checkID(c flow.Check) string {
	if c.HTTP == "" && len(c.Expect) == 0 {
		// Stored findings were given this id, so it cannot change.
		return store.FindingID(a.scope(), pinnedCheck, a.spec.ID, c.Run, fmt.Sprint(c.Exit, c.Contains))
	}
	return store.FindingID(a.scope(), pinnedCheck, a.spec.ID, c.Key())
}

// failureID tells apart the ways in which one check can fail, by its status and by which of its
// expectations do. The value that one found plays no part, since it may hold ids and times.
func failureID(checkID string, result check.Result) string {
	rulings := []string{result.Ending()}
	for _, outcome := range result.Outcomes {
		rulings = append(rulings, string(outcome.Ruling))
	}
	return store.FindingID(checkID, rulings...)
}

// nameByCriteria gives the judge's first bug the id of the criteria that it found unmet.
func (a *attempt) nameByCriteria() {
	identity := []string{a.spec.ID}
	for i, criterion := range a.record.Criteria {
		if criterion.Result == store.NotMet && slices.Contains(a.spec.Uncovered(), i+1) {
			identity = append(identity, criterion.Text)
		}
	}
	if !a.inSuite() || len(identity) == 1 {
		return
	}
	id := store.FindingID(a.scope(), identity...)
	a.criteriaID = id
	i := slices.IndexFunc(a.findings, func(f store.Finding) bool { return f.ID == id })
	if i < 0 {
		i = slices.IndexFunc(a.findings, func(f store.Finding) bool { return !f.Unconfirmed && f.Check != pinnedCheck && f.Check != hostCheck })
	}
	if i < 0 {
		a.findings = append(a.findings, store.Finding{ID: id, Title: "Not met: " + identity[1], Severity: store.Medium, Check: "criterion", Expected: identity[1]})
		return
	}
	f := a.findings[i]
	f.ID = id
	if slices.ContainsFunc(a.found, func(earlier store.Finding) bool { return earlier.ID == a.findings[i].ID }) {
		f = a.asRepeat(f, a.findings[i].ID)
	}
	a.findings[i] = f
}

// asRepeat makes f another sighting of a finding of an earlier step. In a suite it
// keeps its own id and shares the problem, so that a judge's opinion sets nothing aside.
func (a *attempt) asRepeat(f store.Finding, earlierID string) store.Finding {
	i := slices.IndexFunc(a.found, func(earlier store.Finding) bool { return earlier.ID == earlierID })
	if a.inSuite() && i >= 0 {
		f.Problem = cmp.Or(a.found[i].Problem, earlierID)
	} else {
		f.ID = earlierID
	}
	return f
}

// knownToJudge adds to the findings in the store those that only the suite's file tells of.
func (a *attempt) knownToJudge() []store.Finding {
	findings := a.memory.known(a.spec.ID)
	if !a.inSuite() {
		return findings
	}
	for _, known := range a.Project.File.Known {
		stored := slices.ContainsFunc(findings, func(f store.Finding) bool { return f.ID == known.Finding })
		if known.Flow == a.Project.File.Name && known.Title != "" && !stored {
			findings = append(findings, store.Finding{ID: known.Finding, Title: known.Title, Status: store.FindingIgnored})
		}
	}
	return findings
}

// knownEntry returns what sets the finding aside today, if anything.
func (r *run) knownEntry(f store.Finding) *store.Known {
	if !r.inSuite() {
		return nil
	}
	for _, known := range r.Project.File.Known {
		if known.Finding == f.ID && !known.Expired(time.Now()) {
			return &known
		}
	}
	return nil
}

// setAsideKnown marks the findings that the suite knows of, and the step if it failed by those alone.
func (a *attempt) setAsideKnown() {
	if !a.inSuite() {
		return
	}
	// Whatever else kept the step from passing is not excused.
	excused := a.record.Status == store.Failed && len(a.findings) > 0 && a.checkWith(store.Blocked) == nil && a.checkWith(store.Unverified) == nil &&
		!slices.ContainsFunc(a.record.Criteria, func(c store.Criterion) bool { return c.Stale })
	for _, number := range a.spec.Uncovered() {
		excused = excused && a.record.Criteria[number-1].Result != store.NotShown
	}
	for i, f := range a.findings {
		a.findings[i].Known = a.knownEntry(f)
		// A bug that the judge noticed on the way is not why the step failed; it counts by its severity.
		incidental := f.Check != pinnedCheck && f.Check != hostCheck && f.ID != a.criteriaID
		excused = excused && (a.findings[i].Known != nil || incidental)
	}
	a.record.Known = excused && slices.ContainsFunc(a.findings, func(f store.Finding) bool { return f.Known != nil })
}

// noteKnown keeps a run that passed only by what is known, or only on a retry, from looking clean.
func (r *run) noteKnown(ending worker.Ending) worker.Ending {
	if ending.Status != store.Passed {
		return ending
	}
	known := map[string]bool{}
	for _, f := range r.found {
		if f.Known != nil {
			known[f.ID] = true
		}
	}
	switch {
	case len(r.failedBefore) > 0:
		ending.Reason = "it failed, and passed when tried again"
	case len(known) > 0:
		ending.Reason = "it failed only by " + text.Count(len(known), "known finding")
	default:
		return ending
	}
	r.session.Update(func(run *store.Run, _ *store.Detail) {
		run.Flaky, run.KnownFailures = len(r.failedBefore) > 0, len(known)
	})
	return ending
}

// StepLines is where a step is written.
type StepLines struct {
	File string
	flow.Lines
}

// locate points the record at the step's line, or at its first check that did not hold.
func (a *attempt) locate() {
	place := a.Lines[a.spec.ID]
	a.record.File, a.record.Line = place.File, place.Step
	if i := slices.IndexFunc(a.checks, func(c check.Result) bool { return c.Status != store.Passed }); i >= 0 && i < len(place.Checks) {
		a.record.Line = place.Checks[i]
	}
}

// describe says in the record what is tested, and where.
func (r *run) describe(record *store.Run) {
	record.Tested = Tested(r.Project)
	place(r.app, r.Project, record)
	if steps := r.flow.Steps; len(steps) > 0 {
		record.File = r.Lines[steps[0].ID].File
	}
	r.series = record.Series()
}

// place sets the project, the flow's name and the environment of a run of p.
func place(a *app.App, p store.Project, record *store.Run) {
	if record.ProjectID = p.ID; p.File != nil {
		record.Name, record.Environment, record.Overrides = p.File.Name, p.File.Environment, p.File.Overrides
	}
	if p.FirstVariables != "" && p.FirstVariables != project.VariablesDigest(p.Env) {
		record.Overrides = cmp.Or(project.Overrides(a, p, p.Env), "no variables")
	}
}

// SeriesOf is the series that a run of p's flow joins.
func SeriesOf(a *app.App, p store.Project) store.Series {
	var record store.Run
	place(a, p, &record)
	return record.Series()
}

// Tested lists a project's variables for a run's record, which masks them.
func Tested(p store.Project) (pairs []string) {
	const longest = 200
	for _, name := range slices.Sorted(maps.Keys(p.Env)) {
		if value := p.Env[name]; len(value) <= longest {
			pairs = append(pairs, name+"="+value)
		}
	}
	return pairs
}
