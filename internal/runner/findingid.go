package runner

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/proctor-qa/proctor/flow"
	"github.com/proctor-qa/proctor/internal/check"
	"github.com/proctor-qa/proctor/store"
)

// A suite's file lists known findings by their ids. So in a suite an id must be the same in every clone, whatever
// words a model chose, and must change when more goes wrong.

func (r *run) inSuite() bool { return r.Project.File != nil && r.Project.File.Scope != "" }

// findingScope is the text from which the ids of the run's findings are derived.
func (r *run) findingScope() string {
	if r.inSuite() {
		return r.Project.File.Scope
	}
	return r.Project.ID
}

func (a *attempt) checkID(c flow.Check) string {
	if c.HTTP == "" && len(c.Expect) == 0 {
		// Stored findings were given this id, so it cannot change.
		return store.FindingID(a.findingScope(), pinnedCheck, a.spec.ID, c.Run, fmt.Sprint(c.Exit, c.Contains))
	}
	return store.FindingID(a.findingScope(), pinnedCheck, a.spec.ID, c.Key())
}

// failureID gives a different id to each way in which one check can fail: by its exit or HTTP status, by which
// expectations failed and in what manner, and by the browser command at which it stopped. The actual values are left
// out, since they may hold ids and times.
func (a *attempt) failureID(checkID string, result check.Result, browserCommand int) string {
	rulings := []string{result.StatusText()}
	var details []string
	for _, outcome := range result.Outcomes {
		rulings = append(rulings, string(outcome.Ruling))
		if outcome.Manner != "" {
			details = append(details, outcome.Manner)
		}
	}
	if browserCommand > 0 || result.UsesBrowser() {
		details = append(details, fmt.Sprint("browser command ", browserCommand))
	}
	id := store.FindingID(checkID, rulings...)
	// Suites and stores hold ids that were made without the details, and those must keep matching.
	inUse := slices.ContainsFunc(a.Project.File.Known, func(known store.Known) bool { return known.Finding == id }) ||
		slices.ContainsFunc(a.history.findings, func(f store.Finding) bool { return f.ID == id })
	if inUse || len(details) == 0 {
		return id
	}
	return store.FindingID(id, details...)
}

// assignCriteriaID gives the judge's first bug an id that is derived from the unmet criteria, and so does not
// depend on the model's words. It applies only in a suite.
func (a *attempt) assignCriteriaID() {
	identity := []string{a.spec.ID}
	for i, criterion := range a.record.Criteria {
		if criterion.Result == store.NotMet && slices.Contains(a.spec.Uncovered(), i+1) {
			identity = append(identity, criterion.Text)
		}
	}
	if !a.inSuite() || len(identity) == 1 {
		return
	}
	id := store.FindingID(a.findingScope(), identity...)
	a.criteriaFindingID = id
	i := slices.IndexFunc(a.findings, func(f store.Finding) bool { return f.ID == id })
	if i < 0 {
		i = slices.IndexFunc(a.findings, func(f store.Finding) bool {
			return !f.Unconfirmed && f.Check != pinnedCheck && f.Check != hostCheck
		})
	}
	if i < 0 {
		a.findings = append(a.findings,
			store.Finding{
				ID: id, Title: "Not met: " + identity[1], Severity: store.Medium, Check: "criterion", Expected: identity[1],
			})
		return
	}
	f := a.findings[i]
	f.ID = id
	if slices.ContainsFunc(a.runFindings, func(earlier store.Finding) bool { return earlier.ID == a.findings[i].ID }) {
		f = a.asRepeat(f, a.findings[i].ID)
	}
	a.findings[i] = f
}

// asRepeat marks f as the same bug as a finding of an earlier step. In a suite f keeps its own id and shares only
// the problem, so that the judge's opinion cannot turn it into a known finding.
func (a *attempt) asRepeat(f store.Finding, earlierID string) store.Finding {
	i := slices.IndexFunc(a.runFindings, func(earlier store.Finding) bool { return earlier.ID == earlierID })
	if a.inSuite() && i >= 0 {
		f.Problem = cmp.Or(a.runFindings[i].Problem, earlierID)
	} else {
		f.ID = earlierID
	}
	return f
}
