package runner

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/proctor-qa/proctor/internal/text"
	"github.com/proctor-qa/proctor/internal/worker"
	"github.com/proctor-qa/proctor/store"
)

// knownFindingsForJudge returns the stored findings, and those that only the suite's file lists.
func (a *attempt) knownFindingsForJudge() []store.Finding {
	findings := a.history.knownFindings(a.spec.ID)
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

// knownEntry returns the suite's entry that lists f as known, or nil if there is none or it has expired.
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

// markKnownFindings marks the findings that the suite lists as known. It also marks the step, if it failed only by
// those.
func (a *attempt) markKnownFindings() {
	if !a.inSuite() {
		return
	}
	// The step is not excused if anything else kept it from passing.
	undecided := cmp.Or(a.firstCheckWith(store.Blocked), a.firstCheckWith(store.Unverified))
	if undecided != nil && len(a.knownChecks) > 0 {
		a.session.Notice(fmt.Sprintf("Step %d (%s) has a known failure, but is not excused, because of %v.",
			a.record.Number, a.spec.Title, undecided))
	}
	excused := a.record.Status == store.Failed && len(a.findings) > 0 && undecided == nil &&
		!slices.ContainsFunc(a.record.Criteria, func(c store.Criterion) bool { return c.Stale })
	for _, number := range a.spec.Uncovered() {
		excused = excused && a.record.Criteria[number-1].Result != store.NotShown
	}
	for i, f := range a.findings {
		a.findings[i].Known = a.knownEntry(f)
		// A bug that the judge noticed on the way is not why the step failed; it counts by its severity.
		incidental := f.Check != pinnedCheck && f.Check != hostCheck && f.ID != a.criteriaFindingID
		excused = excused && (a.findings[i].Known != nil || incidental)
	}
	a.record.Known = excused && slices.ContainsFunc(a.findings, func(f store.Finding) bool { return f.Known != nil })
}

// qualifyPass gives a reason to a run that passed only on a retry, or only because its findings are known, so that
// it does not look like a clean pass.
func (r *run) qualifyPass(ending worker.Ending) worker.Ending {
	if ending.Status != store.Passed {
		return ending
	}
	known := map[string]bool{}
	for _, f := range r.runFindings {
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
		run.Flaky = len(r.failedBefore) > 0
		run.KnownFailures = len(known)
	})
	return ending
}
