package operation

import (
	"time"

	"github.com/proctor-qa/proctor/internal/app"
	"github.com/proctor-qa/proctor/internal/runner"
	"github.com/proctor-qa/proctor/store"
)

// Pruned says what a prune removed.
type Pruned struct {
	Runs, Findings int
	// Freed is the bytes by which the database shrank.
	Freed int64
	// NotCompacted says why it could not be rewritten, as on a full disk. Later runs use its free space all the same.
	NotCompacted error
}

// RunsToPrune picks the runs that started before a time and are not among the newest keep of their
// project and kind. Those whose teardown is pending must stay, and are returned apart.
func RunsToPrune(a *app.App, runs []store.Run, keep int, before time.Time) (old, pending []store.Run) {
	for _, run := range store.Surplus(runs, keep, before) {
		if hasPendingTeardown(a, run) {
			pending = append(pending, run)
		} else {
			old = append(old, run)
		}
	}
	return old, pending
}

func hasPendingTeardown(a *app.App, run store.Run) bool {
	if run.Kind != store.KindFlow && run.Kind != store.KindSuite || run.Status == store.Passed {
		return false
	}
	ids, _ := runner.RunsWithPendingTeardown(a, run.ID) // A run that cannot be read cannot be torn down either.
	return len(ids) > 0
}

// Prune deletes the runs, forgets the project's fixed findings that no run shows any more,
// and gives the space back. An empty projectID means every project.
func Prune(a *app.App, projectID string, runs []store.Run) (p Pruned, err error) {
	if err := a.Store.DeleteRuns(runs); err != nil {
		return p, err
	}
	p.Runs = len(runs)
	p.Findings, err = a.Store.PruneFindings(projectID)
	if err != nil {
		return p, err
	}
	p.Freed, p.NotCompacted = a.Store.Compact()
	return p, nil
}
