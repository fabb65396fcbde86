package suite

import (
	"fmt"
	"slices"
	"time"

	"github.com/proctor-qa/proctor/internal/app"
	"github.com/proctor-qa/proctor/store"
)

// stillKnown reports whether every finding that was known in a run is still listed as known, and has not expired.
func stillKnown(a *app.App, run store.Run, known []store.Known) bool {
	if run.KnownFailures == 0 {
		return true
	}
	result, err := a.Store.Result(run.ID)
	return err == nil && !slices.ContainsFunc(result.Findings, func(f store.Finding) bool {
		return f.Known != nil && !slices.ContainsFunc(known, func(k store.Known) bool {
			return k.Finding == f.ID && !k.Expired(time.Now())
		})
	})
}

// knownNotices returns a notice for each known finding that has expired or that no longer occurs.
func (r *suiteRun) knownNotices(attempts [][]store.Result) (notices []string) {
	seen := map[string]bool{}
	passed := map[string]bool{}
	for i, tries := range attempts {
		for _, attempt := range tries {
			for _, f := range attempt.Findings {
				seen[f.ID] = true
			}
			passed[r.flows[i].Name] = attempt.Status == store.Passed && !attempt.Partial
		}
	}
	allPassed := r.allFlows && !slices.ContainsFunc(r.flows, func(f LoadedFlow) bool { return !passed[f.Name] })
	where := environmentOf(r.project)
	for _, known := range r.suite.Known {
		problem, err := r.app.Store.Finding(known.Finding)
		if known.Flow == "" && err == nil {
			known.Flow = problem[0].Flow
		}
		// A finding that was seen only in other environments has not been fixed just because this one passes.
		onlyElsewhere := err == nil && problem[0].Status != store.FindingFixed &&
			!slices.ContainsFunc(problem, func(f store.Finding) bool { return f.ID == known.Finding && f.Environment == where })
		name := fmt.Sprintf("The known finding %s (%s)", known.Finding, known.Reason)
		switch {
		case !seen[known.Finding] && (passed[known.Flow] || allPassed) && !onlyElsewhere:
			notices = append(
				notices,
				fmt.Sprintf(
					"%s no longer fails here. If it is fixed in every environment, take it out with `proctor finding reopen %s`.",
					name,
					known.Finding,
				),
			)
		case known.Expired(time.Now()):
			notices = append(notices, fmt.Sprintf("%s expired: it was set aside until %s, and counts again.", name, known.Until))
		}
	}
	return notices
}
