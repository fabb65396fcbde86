package store

import (
	"cmp"
	"time"
)

// historyLength is how many earlier runs of a flow a suite's result lists.
const historyLength = 10

// Known is a finding that a suite's file has set aside.
type Known struct {
	Finding string `json:"finding" yaml:"finding" mask:"-"`
	Reason  string `json:"reason" yaml:"reason"`
	// Until is the last day on which it is set aside, such as 2027-02-01; empty means no end.
	Until string `json:"until,omitempty" yaml:"until,omitempty"`
	// Flow and Title let a clone with no history tell what the id stands for.
	Flow  string `json:"flow,omitempty" yaml:"flow,omitempty"`
	Title string `json:"title,omitempty" yaml:"title,omitempty"`
}

// Describe gives the reason, and the last day if there is one.
func (k Known) Describe() string {
	reason := cmp.Or(k.Reason, "no reason was given")
	if k.Until == "" {
		return reason
	}
	return reason + ", until " + k.Until
}

// Expired reports whether its last day is before now's.
func (k Known) Expired(now time.Time) bool {
	return k.Until != "" && k.Until < now.Format(time.DateOnly)
}

// Selection says which flows a suite's run was about.
type Selection struct {
	// Flows names, in order, all that were selected, before they were split into shards.
	Flows []string `json:"flows"`
	// Whole means that they are all of the suite's flows, each with all its steps.
	Whole bool `json:"whole,omitempty"`
	// Digest tells the shards of different versions of those flows apart.
	Digest string `json:"digest,omitempty"`
	// Shard counts from 1. Both are zero for a run that was not split.
	Shard  int `json:"shard,omitempty"`
	Shards int `json:"shards,omitempty"`
}

// SuiteResult is a whole run of a suite. Each of its Steps stands for one flow.
// The reports take a run of any other kind in this form too, with no Runs.
type SuiteResult struct {
	Result
	// Runs has an entry for each step, in order. One that never started has only its name, file, status and reason.
	Runs []FlowResult `json:"runs"`
}

// FlowResult is the last attempt at one flow of a suite. An incomplete retry does not replace a failed attempt.
type FlowResult struct {
	Result
	// Earlier holds the other attempts; the oldest is first.
	Earlier []Result `json:"earlier_attempts,omitempty"`
	// History holds the flow's runs in the same environment before this suite's run, newest first.
	History []Past `json:"history,omitempty"`
}

// Past is an earlier run of a flow, in brief.
type Past struct {
	ID      string    `json:"id"`
	Status  Status    `json:"status"`
	Flaky   bool      `json:"flaky,omitempty"`
	Known   bool      `json:"known,omitempty"`
	Started time.Time `json:"started"`
	Ended   time.Time `json:"ended,omitzero"`
}

// Series is the runs and findings that are compared with one another: those of one flow in one environment.
// Flow and Environment are empty for a project's own flow with its own variables.
type Series struct{ ProjectID, Flow, Environment string }

// Series says what the run is compared with.
func (r Run) Series() Series {
	if r.Kind == KindSuite {
		return Series{ProjectID: r.ProjectID, Environment: r.Where()}
	}
	return Series{r.ProjectID, r.Name, r.Where()}
}

// Where names the run's environment, with the variables that the command line changed.
func (r Run) Where() string {
	if r.Environment != "" && r.Overrides != "" {
		return r.Environment + " with " + r.Overrides
	}
	return r.Environment + r.Overrides
}

// key identifies the series within the store's keys.
func (s Series) key() string { return "~" + FindingID(s.ProjectID, s.Flow, s.Environment) }

// History returns the series' flow runs, newest first.
func (s *Store) History(series Series, limit int) ([]Run, error) {
	return viewValue(s, func(t txn) ([]Run, error) { return s.history(t, series, limit, time.Time{}) })
}

func (s *Store) history(t txn, series Series, limit int, before time.Time) (runs []Run, err error) {
	// A run with no flow name and no environment has no series list, and is found through its project.
	scope := series.key()
	if series.Flow+series.Environment == "" {
		scope = t.shortestTimeline(series.ProjectID, KindFlow)
	}
	err = eachNewestFirst(t, timelineBucket, scope+"/", func(id string) (bool, error) {
		var run Run
		_, err := t.get(runBucket, id, &run)
		if run.Kind == KindFlow && run.Series() == series && !run.Trial &&
			run.TeardownOf == "" && (before.IsZero() || run.Started.Before(before)) {
			runs = append(runs, s.withLiveness(run))
		}
		return len(runs) < limit, err
	})
	return runs, err
}

// LastRuns maps each of a suite's flows that has been run in the environment to its newest run.
func (s *Store) LastRuns(projectID, environment string, flows []string) (map[string]Run, error) {
	return viewValue(s, func(t txn) (map[string]Run, error) {
		last := map[string]Run{}
		for _, name := range flows {
			runs, err := s.history(t, Series{projectID, name, environment}, 1, time.Time{})
			if err != nil {
				return nil, err
			}
			if len(runs) > 0 {
				last[name] = runs[0]
			}
		}
		return last, nil
	})
}

// SeriesFindings returns the present state of the series' findings.
func (s *Store) SeriesFindings(series Series) ([]Finding, error) {
	return s.FindingsOf(FindingFilter{ProjectID: series.ProjectID, Series: &series})
}

// Suite returns a suite's run with the runs of its flows; ref is as for Run.
func (s *Store) Suite(ref string) (SuiteResult, error) {
	return viewValue(s, func(t txn) (suite SuiteResult, err error) {
		run, err := s.run(t, ref)
		if err == nil {
			suite.Result, err = s.result(t, run)
		}
		suite.Runs = []FlowResult{}
		for _, step := range suite.Steps {
			if err != nil || run.Kind != KindSuite {
				break
			}
			var flowResult FlowResult
			flowResult, err = s.flowResult(t, run, step)
			suite.Runs = append(suite.Runs, flowResult)
		}
		return suite, err
	})
}

func (s *Store) flowResult(t txn, suite Run, step Step) (FlowResult, error) {
	var attempts []Result
	for _, id := range step.Runs {
		var run Run
		if found, err := t.get(runBucket, id, &run); err != nil {
			return FlowResult{}, err
		} else if !found {
			continue
		}
		attempt, err := s.result(t, s.withLiveness(run))
		if err != nil {
			return FlowResult{}, err
		}
		attempts = append(attempts, attempt)
	}
	if len(attempts) == 0 {
		unstarted := Run{
			Kind: KindFlow, ProjectID: suite.ProjectID, ProjectName: suite.ProjectName,
			Name: step.ID, File: step.File, Environment: suite.Environment,
		}
		unstarted.Status = Incomplete
		unstarted.Reason = "it was not run"
		if suite.Status == Running {
			unstarted.Status = Pending
			unstarted.Reason = ""
		} else if step.Reason != "" {
			unstarted.Reason = step.Reason
		}
		attempts = []Result{{Run: unstarted, Steps: []Step{}, Findings: []Finding{}}}
	}
	last := len(attempts) - 1
	if last > 0 && step.Status == Failed && attempts[last].Status != Failed {
		attempts[last-1], attempts[last] = attempts[last], attempts[last-1]
	}
	result := FlowResult{Result: attempts[last], Earlier: attempts[:last]}
	var err error
	result.History, err = s.past(t, Series{suite.ProjectID, step.ID, suite.Where()}, suite.Started)
	return result, err
}

// Past returns the runs of a flow before this one, newest first.
func (s *Store) Past(run Run) ([]Past, error) {
	return viewValue(s, func(t txn) ([]Past, error) { return s.past(t, run.Series(), run.Started) })
}

func (s *Store) past(t txn, series Series, before time.Time) (past []Past, err error) {
	earlier, err := s.history(t, series, historyLength, before)
	for _, run := range earlier {
		past = append(past, Past{run.ID, run.Status, run.Flaky, run.KnownFailures > 0, run.Started, run.Ended})
	}
	return past, err
}
