package suite

import (
	"fmt"
	"slices"
	"time"

	"github.com/proctor-qa/proctor/store"
)

// knownNotices says which known findings are past their date, and which did not occur.
func (r *run) knownNotices(attempts [][]store.Result) (notices []string) {
	seen, passed := map[string]bool{}, map[string]bool{}
	for i, tries := range attempts {
		for _, attempt := range tries {
			for _, f := range attempt.Findings {
				seen[f.ID] = true
			}
			passed[r.flows[i].Name] = attempt.Status == store.Passed && !attempt.Partial
		}
	}
	allPassed := r.whole && !slices.ContainsFunc(r.flows, func(f Loaded) bool { return !passed[f.Name] })
	for _, known := range r.suite.Known {
		if problem, err := r.app.Store.Problem(known.Finding); known.Flow == "" && err == nil {
			known.Flow = problem[0].Flow
		}
		name := fmt.Sprintf("The known finding %s (%s)", known.Finding, known.Reason)
		switch {
		case !seen[known.Finding] && (passed[known.Flow] || allPassed):
			notices = append(notices, fmt.Sprintf("%s no longer fails here. If it is fixed in every environment, take it out with `proctor finding reopen %s`.", name, known.Finding))
		case known.Expired(time.Now()):
			notices = append(notices, fmt.Sprintf("%s expired: it was set aside until %s, and counts again.", name, known.Until))
		}
	}
	return notices
}
