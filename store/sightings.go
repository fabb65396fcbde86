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

// sighting is as much of a finding as its run must remember until it ends.
type sighting struct {
	problem string
	// title is kept only if it blocks the run.
	title                        string
	severity                     Severity
	status                       FindingStatus
	isNew, blocking, unconfirmed bool
}

func sightingOf(f *Finding) sighting {
	s := sighting{problem: f.Problem, severity: f.Severity, status: f.Status, isNew: f.New, blocking: f.Blocking, unconfirmed: f.Unconfirmed}
	if f.Blocking {
		s.title = f.Title
	}
	return s
}

func (s sighting) finding(id string) Finding {
	return Finding{ID: id, Problem: s.problem, Title: s.title, Severity: s.severity, Status: s.status, New: s.isNew, Blocking: s.blocking, Unconfirmed: s.unconfirmed}
}

// Saw reports whether the run has saved a finding with this id.
func (r *Recorder) Saw(findingID string) bool {
	_, seen := r.seen[findingID]
	return seen
}

// Unresolved gives the run's open findings by id, with only what decides how the run ends.
func (r *Recorder) Unresolved() iter.Seq[Finding] {
	return func(yield func(Finding) bool) {
		for _, id := range slices.Sorted(maps.Keys(r.seen)) {
			if s := r.seen[id]; s.status.Unresolved() && !yield(s.finding(id)) {
				return
			}
		}
	}
}

// observe records that run saw the findings, and gives each its state. It returns what the recorder must remember of them.
func (r *Recorder) observe(t txn, run Run, findings []Finding) (map[string]sighting, error) {
	if len(findings) == 0 {
		return nil, nil
	}
	if err := t.reopenFixes(run, findings); err != nil {
		return nil, err
	}
	seen, places, states := map[string]sighting{}, map[string]place{}, map[place]state{}
	err := t.writeFindings(func(w *findingWriter) error {
		for i := range findings {
			f := &findings[i]
			f.ProjectID, f.Kind, f.Flow, f.Environment = run.ProjectID, run.Kind, run.Name, run.Where()
			before, err := w.find(f)
			if err := cmp.Or(err, t.compare(run, f, before.state)); err != nil {
				return err
			}
			if earlier := cmp.Or(seen[f.ID], r.seen[f.ID]); earlier != (sighting{}) {
				if f.New = earlier.isNew; !f.Outweighs(earlier.finding(f.ID)) {
					continue
				}
			}
			at, err := w.replace(before, *f)
			if err != nil {
				return err
			}
			delete(states, places[f.ID])
			seen[f.ID], places[f.ID], states[at] = sightingOf(f), at, f.state()
		}
		return nil
	})
	if err != nil {
		return nil, err
	}
	r.saves++
	return seen, t.putPacked(sightingBucket, fmt.Sprintf("%s%s%06d", r.id, seenKey, r.saves), gather(states))
}

// compare gives f, which run has seen, the state that follows from the one before; that is zero for a first sighting.
func (t txn) compare(run Run, f *Finding, before state) error {
	f.setState(state{Status: before.Status, FirstRun: cmp.Or(before.FirstRun, run.ID), LastRun: run.ID})
	ignored := f.Known != nil || t.ignores(f)
	switch {
	case before.Status == "" || before.Status == FindingFixed:
		f.New, f.Status = f.Known == nil, FindingOpen
	case before.Status == FindingIgnored && f.Kind == KindSite && f.ignoredByProblem():
		f.New, f.Status = !ignored, FindingOpen
	case run.Attempt > 1:
		// What an earlier attempt has only just found is still new.
		var last Run
		if _, err := t.get(runBucket, before.LastRun, &last); err != nil {
			return err
		}
		f.New = before.New && last.SuiteRun == run.SuiteRun
	}
	// What a suite sets aside is written in its file, and the store only follows that.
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
	states := map[place]state{}
	err := t.writeFindings(func(w *findingWriter) error {
		for _, f := range fixed {
			present, err := w.find(&f)
			if err != nil {
				return err
			}
			if present.block != nil && (present.Status.Unresolved() || f.Flow != "") {
				present.Status = FindingFixed
				present.block.states[present.place] = present.state
			}
			entry, err := w.describe(f, present)
			if err != nil {
				return err
			}
			states[entry.place] = f.state()
		}
		return nil
	})
	return errors.Join(err, t.putPacked(sightingBucket, runID+fixedKey, gather(states)))
}

// sightings adds to findings those under prefix, as their run saw them. A later sighting of a finding replaces an earlier one.
func (t txn) sightings(findings []Finding, prefix string) ([]Finding, error) {
	saves, err := list[[]members](t, sightingBucket, prefix)
	if err != nil || len(saves) == 0 {
		return findings, err
	}
	all, count := slices.Concat(saves...), 0
	for _, m := range all {
		count += len(m.Indexes)
	}
	findings = slices.Grow(findings, count)
	at, reader := make(map[string]int, count), findingReader{t: t}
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
