package store

import (
	"cmp"
	"errors"
	"fmt"
	"strings"
)

// RunFilter chooses runs; a zero field matches all.
type RunFilter struct {
	ProjectID string
	Kind      Kind
	Limit     int
	// WithoutFixes leaves out the runs of fixes, since a fix that passed says nothing about the project's tests.
	WithoutFixes bool
}

const allProjects = "all"

func kindScope(projectID string, kind Kind) string { return projectID + ":" + string(kind) }

// shortestTimeline names the shortest list that has all of a project's runs of a kind; either may be empty.
func (t txn) shortestTimeline(projectID string, kind Kind) string {
	if projectID != "" && kind != "" && t.isCurrentFormat() {
		return kindScope(projectID, kind)
	}
	return cmp.Or(projectID, allProjects)
}

// timelineKeys returns the run's keys in the lists of runs. A flow of a suite's run is listed only under its own
// series.
func timelineKeys(run Run) (keys []string) {
	var scopes []string
	if run.SuiteRun == "" {
		scopes = append(scopes, allProjects, run.ProjectID, kindScope(run.ProjectID, run.Kind))
	}
	if run.Kind == KindFlow && run.Name+run.Where() != "" {
		scopes = append(scopes, run.Series().key())
	}
	for _, scope := range scopes {
		keys = append(keys, fmt.Sprintf("%s/%020d/%s", scope, run.Started.UnixNano(), run.ID))
	}
	return keys
}

// Runs returns summaries, newest first, without the runs that are part of a suite's.
func (s *Store) Runs(filter RunFilter) ([]Run, error) {
	return viewValue(s, func(t txn) ([]Run, error) { return s.runs(t, filter) })
}

func (s *Store) runs(t txn, filter RunFilter) ([]Run, error) {
	runs := []Run{}
	err := eachNewestFirst(t, timelineBucket,
		t.shortestTimeline(filter.ProjectID, filter.Kind)+"/", func(id string) (bool, error) {
			var run Run
			if _, err := t.get(runBucket, id, &run); err != nil {
				return false, err
			}
			if (filter.Kind == "" || run.Kind == filter.Kind) && (!filter.WithoutFixes || run.Kind != KindFix) {
				runs = append(runs, s.withLiveness(run))
			}
			return filter.Limit == 0 || len(runs) < filter.Limit, nil
		})
	return runs, err
}

// Run finds a run by a prefix of its id, or by "last".
func (s *Store) Run(ref string) (Run, error) {
	return viewValue(s, func(t txn) (Run, error) { return s.run(t, ref) })
}

func (s *Store) run(t txn, ref string) (Run, error) {
	var matches []Run
	var err error
	if prefix := strings.ToLower(ref); prefix == "last" {
		matches, err = s.runs(t, RunFilter{Limit: 1})
	} else if prefix != "" {
		matches, err = list[Run](t, runBucket, prefix)
	}
	switch {
	case err != nil:
		return Run{}, err
	case len(matches) == 0:
		return Run{}, userErrorf(ErrNotFound, "there is no run %q; `proctor run list` shows them", ref)
	case len(matches) > 1:
		return Run{}, userErrorf(ErrAmbiguous, "%d runs start with %q; give more of the id", len(matches), ref)
	}
	return s.withLiveness(matches[0]), nil
}

// Result returns a whole run; ref is as for Run.
func (s *Store) Result(ref string) (Result, error) { return s.viewResult(ref, s.result) }

// ResultWithoutFlow is like Result, but may leave out Detail.Flow, which is most of a long flow's result.
func (s *Store) ResultWithoutFlow(ref string) (Result, error) {
	return s.viewResult(ref, s.resultWithoutFlow)
}

func (s *Store) viewResult(ref string, read func(txn, Run) (Result, error)) (Result, error) {
	return viewValue(s, func(t txn) (Result, error) {
		run, err := s.run(t, ref)
		if err != nil {
			return Result{}, err
		}
		return read(t, run)
	})
}

// Steps returns a run's steps, without the cost of reading the rest of its Result.
func (s *Store) Steps(run Run) ([]Step, error) {
	return viewValue(s, func(t txn) ([]Step, error) { return s.steps(t, run) })
}

func (s *Store) steps(t txn, run Run) ([]Step, error) {
	steps, err := list[Step](t, stepBucket, run.ID+"/")
	if err == nil && (run.Status == Running || run.Status == Interrupted) {
		steps, err = s.withJournal(run.ID, steps)
	}
	for i, step := range steps {
		if run.Status == Interrupted && step.Status == Running {
			steps[i].Status = Cancelled
			steps[i].Reason = "the run was interrupted"
		}
	}
	return steps, err
}

func (s *Store) result(t txn, run Run) (Result, error) {
	result, err := s.resultWithoutFlow(t, run)
	if err == nil {
		_, err = t.get(detailBucket, run.ID+flowKey, &result.Flow)
	}
	return result, err
}

func (s *Store) resultWithoutFlow(t txn, run Run) (result Result, err error) {
	result.Run = run
	result.Steps, err = s.steps(t, run)
	if err != nil {
		return result, err
	}
	result.Findings, err = list[Finding](t, oldRunFindingsBucket, run.ID+"/")
	if err != nil {
		return result, err
	}
	result.Findings, err = t.appendSightings(result.Findings, run.ID+seenKey)
	if err != nil {
		return result, err
	}
	stepNumbers := map[string]int{}
	for _, step := range result.Steps {
		stepNumbers[step.ID] = step.Number
	}
	sortFindings(result.Findings, stepNumbers)
	if _, err = t.get(detailBucket, run.ID, &result.Detail); err != nil {
		return result, err
	}
	result.Fixed, err = t.appendSightings(result.Fixed, run.ID+fixedKey)
	if err != nil {
		return result, err
	}
	sortFindings(result.Fixed, nil)
	return result, nil
}

// Abandoned returns the runs whose process died and that CloseAbandoned has not yet seen.
func (s *Store) Abandoned() ([]Run, error) {
	return viewValue(s, func(t txn) (dead []Run, err error) {
		ids, err := list[string](t, liveBucket, "")
		for _, id := range ids {
			run, err := s.run(t, id)
			if err != nil {
				return nil, err
			}
			if run.Status == Interrupted {
				dead = append(dead, run)
			}
		}
		return dead, err
	})
}

// CloseAbandoned stores a run from Abandoned as interrupted. Call it once the run's processes and files are gone.
func (s *Store) CloseAbandoned(run Run) error {
	return s.update(func(t txn) error {
		if found, err := t.get(liveBucket, run.ID, new(string)); !found {
			return err
		}
		steps, err := s.steps(t, run)
		return errors.Join(err, t.putSteps(run.ID, steps), t.put(runBucket, run.ID, run), t.deletePrefix(liveBucket, run.ID))
	})
}
