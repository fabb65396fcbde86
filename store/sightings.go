package store

import (
	"cmp"
	"errors"
	"fmt"
	"iter"
	"maps"
	"slices"
)

// These follow a run's id in sightingBucket.
const (
	seenKey  = "/seen/"
	fixedKey = "/fixed"
)

// sighting is the part of a finding that a recorder keeps in memory until its run ends.
type sighting struct {
	problem string
	// title is kept only if it blocks the run.
	title                        string
	severity                     Severity
	status                       FindingStatus
	isNew, blocking, unconfirmed bool
}

func sightingOf(f *Finding) sighting {
	s := sighting{
		problem: f.Problem, severity: f.Severity, status: f.Status,
		isNew: f.New, blocking: f.Blocking, unconfirmed: f.Unconfirmed,
	}
	if f.Blocking {
		s.title = f.Title
	}
	return s
}

func (s sighting) finding(id string) Finding {
	return Finding{
		ID: id, Problem: s.problem, Title: s.title, Severity: s.severity,
		Status: s.status, New: s.isNew, Blocking: s.blocking, Unconfirmed: s.unconfirmed,
	}
}

// Saw reports whether the run has saved a finding with this id.
func (r *Recorder) Saw(findingID string) bool {
	_, seen := r.seen[findingID]
	return seen
}

// Unresolved yields the run's open findings in the order of their ids. They have only the fields that decide the run's
// status.
func (r *Recorder) Unresolved() iter.Seq[Finding] {
	return func(yield func(Finding) bool) {
		for _, id := range slices.Sorted(maps.Keys(r.seen)) {
			if s := r.seen[id]; s.status.Unresolved() && !yield(s.finding(id)) {
				return
			}
		}
	}
}

// saveSightings records that run saw the findings, and sets the state of each. It returns their sightings by id.
func (r *Recorder) saveSightings(t txn, run Run, findings []Finding) (map[string]sighting, error) {
	if len(findings) == 0 {
		return nil, nil
	}
	if err := t.reopenFixes(run, findings); err != nil {
		return nil, err
	}
	seen := map[string]sighting{}
	places := map[string]position{}
	states := map[position]findingState{}
	err := t.writeFindings(func(w *findingWriter) error {
		for i := range findings {
			f := &findings[i]
			f.ProjectID = run.ProjectID
			f.Kind = run.Kind
			f.Flow = run.Name
			f.Environment = run.Where()
			before, err := w.find(f)
			if err := cmp.Or(err, t.advanceState(run, f, before.findingState)); err != nil {
				return err
			}
			if earlier := cmp.Or(seen[f.ID], r.seen[f.ID]); earlier != (sighting{}) {
				f.New = earlier.isNew
				if !f.Outweighs(earlier.finding(f.ID)) {
					continue
				}
			}
			at, err := w.replace(before, *f)
			if err != nil {
				return err
			}
			delete(states, places[f.ID])
			seen[f.ID] = sightingOf(f)
			places[f.ID] = at
			states[at] = f.state()
		}
		return nil
	})
	if err != nil {
		return nil, err
	}
	r.saveCount++
	return seen, t.putCompressed(sightingBucket, fmt.Sprintf("%s%s%06d", r.id, seenKey, r.saveCount), groupByState(states))
}

// advanceState sets the state of f, which run has just seen, from its previous state. That is zero for a new finding.
func (t txn) advanceState(run Run, f *Finding, before findingState) error {
	f.setState(findingState{Status: before.Status, FirstRun: cmp.Or(before.FirstRun, run.ID), LastRun: run.ID})
	ignored := f.Known != nil || t.isIgnored(f)
	switch {
	case before.Status == "" || before.Status == FindingFixed:
		f.New = f.Known == nil
		f.Status = FindingOpen
	case before.Status == FindingIgnored && f.Kind == KindSite && f.ignoredByProblem():
		f.New, f.Status = !ignored, FindingOpen
	case run.Attempt > 1:
		// A finding that was new in an earlier attempt of the same suite run is still new.
		var last Run
		if _, err := t.get(runBucket, before.LastRun, &last); err != nil {
			return err
		}
		f.New = before.New && last.SuiteRun == run.SuiteRun
	}
	// For a suite, the known findings in its file decide what is ignored, and not the stored status.
	if f.Flow != "" && f.Status == FindingIgnored {
		f.Status = FindingOpen
	}
	if ignored {
		f.Status = FindingIgnored
	}
	return nil
}

// Outweighs reports whether f should replace an earlier sighting of it in the same run.
func (f *Finding) Outweighs(earlier Finding) bool {
	if f.Unconfirmed != earlier.Unconfirmed {
		return earlier.Unconfirmed
	}
	return !earlier.Severity.Reaches(f.Severity) || f.Blocking && f.Severity.Reaches(earlier.Severity)
}

// markFixed records that the run with runID looked for the findings again, and did not see them.
func (t txn) markFixed(runID string, fixed []Finding) error {
	if len(fixed) == 0 {
		return nil
	}
	states := map[position]findingState{}
	err := t.writeFindings(func(w *findingWriter) error {
		for _, f := range fixed {
			present, err := w.find(&f)
			if err != nil {
				return err
			}
			if present.block != nil && (present.Status.Unresolved() || f.Flow != "") {
				present.Status = FindingFixed
				present.block.states[present.position] = present.findingState
			}
			entry, err := w.storeText(f, present)
			if err != nil {
				return err
			}
			states[entry.position] = f.state()
		}
		return nil
	})
	return errors.Join(err, t.putCompressed(sightingBucket, runID+fixedKey, groupByState(states)))
}

// appendSightings appends the findings stored under prefix, as their run saw them. A later sighting of a finding
// replaces an earlier one.
func (t txn) appendSightings(findings []Finding, prefix string) ([]Finding, error) {
	saves, err := list[[]stateGroup](t, sightingBucket, prefix)
	if err != nil || len(saves) == 0 {
		return findings, err
	}
	all := slices.Concat(saves...)
	count := 0
	for _, m := range all {
		count += len(m.Indexes)
	}
	findings = slices.Grow(findings, count)
	at := make(map[string]int, count)
	reader := findingReader{t: t}
	err = reader.each(all, func(f Finding) {
		if i, again := at[f.ID]; again {
			findings[i] = f
			return
		}
		at[f.ID] = len(findings)
		findings = append(findings, f)
	})
	return findings, err
}
