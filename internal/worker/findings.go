package worker

import (
	"cmp"
	"maps"
	"slices"

	"github.com/proctor-qa/proctor/store"
)

// SaveFindings stores findings ahead of their steps, for a run that has too many for one transaction.
// They need an ID and a Step. It returns them as EndStep does.
func (s *Session) SaveFindings(findings []store.Finding) []store.Finding {
	return s.save(nil, findings)
}

// MarkFixed marks as fixed each unresolved finding of this kind and series that the run checked again and did not see.
// rechecked has the ids of the findings that were checked again.
func (s *Session) MarkFixed(rechecked map[string]bool) {
	if len(rechecked) == 0 {
		return
	}
	s.updateInMemory(func(run *store.Run, detail *store.Detail) {
		series := run.Series()
		earlier := store.FindingFilter{
			ProjectID: run.ProjectID, Kind: run.Kind, Series: &series,
			Statuses: []store.FindingStatus{store.FindingOpen, store.FindingFixQueued, store.FindingIgnored},
		}
		detail.Fixed = slices.Grow(detail.Fixed, len(rechecked))
		remaining := map[string]bool{}
		s.stopOnError(s.app.Store.EachFinding(earlier, func(f store.Finding) {
			// What a suite has set aside may be fixed too.
			counts := f.Status.Unresolved() || f.Flow != ""
			if seen := s.recorder.Saw(f.ID); counts && !seen && rechecked[f.ID] {
				f.Status, f.New = store.FindingFixed, false
				detail.Fixed = append(detail.Fixed, f)
			} else if counts || seen {
				remaining[problemID(f)] = true
			}
		}))
		partly := map[string]bool{}
		for _, f := range detail.Fixed {
			if problem := problemID(f); remaining[problem] {
				partly[problem] = true
			}
		}
		detail.PartlyFixed = slices.Sorted(maps.Keys(partly))
	})
}

// countOpenProblems counts the problems among the run's unresolved findings. The caller holds mu.
func (s *Session) countOpenProblems() int {
	problems := map[string]bool{}
	for f := range s.recorder.Unresolved() {
		problems[problemID(f)] = true
	}
	return len(problems)
}

// problemID identifies f's problem. A finding that shares its cause with no other is a problem of its own.
func problemID(f store.Finding) string { return cmp.Or(f.Problem, f.ID) }
