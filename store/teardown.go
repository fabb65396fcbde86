package store

import (
	"slices"
	"strings"

	"github.com/proctor-qa/proctor/flow"
)

// NothingToUndo opens the reason of a teardown step that was skipped because what it removes was never made.
const NothingToUndo = "nothing to undo"

// TeardownOwed returns the teardown steps that a finished run did not complete, and that no later run has done for it.
func (r Result) TeardownOwed() (owed []Step) {
	began := r.TeardownOf != "" || r.ResumedFrom != "" ||
		slices.ContainsFunc(r.Steps, func(s Step) bool { return !s.Started.IsZero() })
	if r.Status == Running || r.TornDownBy != "" || !began {
		return nil
	}
	for _, step := range r.Steps {
		if step.Phase == flow.PhaseTeardown && step.Status != Passed &&
			(step.Status != Skipped || !strings.HasPrefix(step.Reason, NothingToUndo)) {
			owed = append(owed, step)
		}
	}
	return owed
}

// SettleTeardown records that the run with the id by has done the teardown of the run with runID, and of the runs that
// this one continued.
func (s *Store) SettleTeardown(runID, by string) error {
	return s.update(func(t txn) error {
		for runID != "" {
			var run Run
			if found, err := t.get(runBucket, runID, &run); !found || run.TornDownBy != "" {
				return err
			}
			run.TornDownBy = by
			if err := t.put(runBucket, runID, run); err != nil {
				return err
			}
			runID = run.TeardownOf + run.ResumedFrom
		}
		return nil
	})
}
