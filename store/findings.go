package store

import (
	"cmp"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"slices"
	"strings"
)

// FindingID derives a finding's id, or its Problem, from what identifies it within a project.
func FindingID(projectID string, identity ...string) string {
	sum := sha256.Sum256([]byte(projectID + "\x00" + strings.Join(identity, "\x00")))
	return hex.EncodeToString(sum[:6])
}

func findingKey(f Finding) string {
	if f.Flow+f.Environment == "" {
		return f.ProjectID + "/" + f.ID
	}
	return f.ProjectID + "/" + Series{f.ProjectID, f.Flow, f.Environment}.key() + "/" + f.ID
}

// sortFindings puts the most severe first, and then follows the place of each step, where known.
func sortFindings(findings []Finding, place map[string]int) {
	slices.SortFunc(findings, func(a, b Finding) int {
		return cmp.Or(severityRank[b.Severity]-severityRank[a.Severity], place[a.Step]-place[b.Step], cmp.Compare(a.Step, b.Step),
			cmp.Compare(a.Target, b.Target), cmp.Compare(a.Page, b.Page), cmp.Compare(a.Title, b.Title))
	})
}

// Findings returns the present state of a project's findings, the most severe
// first. An empty projectID means every project.
func (s *Store) Findings(projectID string) ([]Finding, error) {
	findings, err := fetch(s, func(t txn) ([]Finding, error) { return list[Finding](t, findingBucket, projectID) })
	sortFindings(findings, nil)
	return findings, err
}

// Problem returns the finding whose id starts with ref, followed by the others
// with the same cause.
func (s *Store) Problem(ref string) ([]Finding, error) {
	return fetch(s, func(t txn) ([]Finding, error) { return t.problem(ref) })
}

func (t txn) problem(ref string) ([]Finding, error) {
	all, err := list[Finding](t, findingBucket, "")
	if err != nil {
		return nil, err
	}
	var problem []Finding
	for _, f := range all {
		if ref != "" && strings.HasPrefix(f.ID, strings.ToLower(ref)) {
			problem = append(problem, f)
		}
	}
	if len(problem) == 0 {
		return nil, refuse(ErrNotFound, "there is no finding %q; `proctor finding list` shows them", ref)
	}
	ids := map[string]bool{}
	for _, f := range problem {
		ids[f.ID] = true
	}
	if len(ids) > 1 {
		return nil, refuse(ErrAmbiguous, "%d findings start with %q; give more of the id", len(ids), ref)
	}
	// One id may stand in several environments; one where it is still there says the most.
	first := problem[max(0, slices.IndexFunc(problem, func(f Finding) bool { return f.Status != FindingFixed }))]
	problem = []Finding{first}
	for _, f := range all {
		if f.ProjectID == first.ProjectID && f.problemKey() == first.problemKey() && findingKey(f) != findingKey(first) {
			problem = append(problem, f)
		}
	}
	return problem, nil
}

// SetFindingStatus changes a finding, and those with the same cause that are not fixed.
func (s *Store) SetFindingStatus(ref string, status FindingStatus) (changed []Finding, err error) {
	err = s.update(func(t txn) (err error) {
		changed, err = t.setFindingStatus(ref, status)
		return err
	})
	return changed, err
}

func (t txn) setFindingStatus(ref string, status FindingStatus) (changed []Finding, err error) {
	problem, err := t.problem(ref)
	for i, f := range problem {
		if i == 0 || f.Status != FindingFixed {
			f.Status = status
			changed = append(changed, f)
			err = errors.Join(err, t.put(findingBucket, findingKey(f), f))
		}
	}
	return changed, err
}

// observe records that run saw the findings.
func (t txn) observe(run Run, findings []Finding) ([]Finding, error) {
	if err := t.reopenFixes(run, findings); err != nil {
		return nil, err
	}
	ignored, err := t.ignoredProblems(run, findings)
	if err != nil {
		return nil, err
	}
	known := slices.Clone(findings)
	// bbolt splits pages only at commit, so puts out of key order cost quadratic time.
	slices.SortStableFunc(known, func(a, b Finding) int { return cmp.Compare(a.ID, b.ID) })
	for i := range known {
		f := &known[i]
		f.ProjectID, f.Kind, f.LastRun, f.Flow, f.Environment = run.ProjectID, run.Kind, run.ID, run.Name, run.Where()
		var before, inRun Finding
		if _, err := t.get(findingBucket, findingKey(*f), &before); err != nil {
			return nil, err
		}
		f.FirstRun, f.New, f.Status = cmp.Or(before.FirstRun, run.ID), false, before.Status
		if before.ID == "" || before.Status == FindingFixed {
			f.New, f.Status = f.Known == nil, FindingOpen
		} else if run.Attempt > 1 {
			// What an earlier attempt has only just found is still new.
			var last Run
			if _, err := t.get(runBucket, before.LastRun, &last); err != nil {
				return nil, err
			}
			f.New = before.New && last.SuiteRun == run.SuiteRun
		}
		// What a suite sets aside is written in its file, and the store only follows that.
		if f.Flow != "" && f.Status == FindingIgnored {
			f.Status = FindingOpen
		}
		if f.Known != nil || ignored[f.Problem] {
			f.Status = FindingIgnored
		}
		seen, err := t.get(runFindingsBucket, run.ID+"/"+f.ID, &inRun)
		if err != nil {
			return nil, err
		}
		if seen {
			f.New = inRun.New
			if !f.Outweighs(inRun) {
				continue
			}
		}
		if err := errors.Join(t.put(findingBucket, findingKey(*f), f), t.put(runFindingsBucket, run.ID+"/"+f.ID, f)); err != nil {
			return nil, err
		}
	}
	return known, nil
}

// Outweighs reports whether f should replace an earlier sighting of it in the same run.
func (f *Finding) Outweighs(earlier Finding) bool {
	if f.Unconfirmed != earlier.Unconfirmed {
		return earlier.Unconfirmed
	}
	return !earlier.Severity.Reaches(f.Severity) || f.Blocking && f.Severity.Reaches(earlier.Severity)
}

// ignoredProblems lets an ignored problem stay ignored when it turns up on another page. A suite's flow has none.
func (t txn) ignoredProblems(run Run, incoming []Finding) (map[string]bool, error) {
	if run.Name != "" || !slices.ContainsFunc(incoming, func(f Finding) bool { return f.Problem != "" }) {
		return nil, nil
	}
	type standing struct {
		Problem string        `json:"problem"`
		Status  FindingStatus `json:"status"`
	}
	all, err := list[standing](t, findingBucket, run.ProjectID+"/")
	ignored := map[string]bool{}
	for _, f := range all {
		if f.Status == FindingIgnored && f.Problem != "" {
			ignored[f.Problem] = true
		}
	}
	return ignored, err
}

func (t txn) markFixed(fixed []Finding) error {
	for _, f := range fixed {
		var present Finding
		if _, err := t.get(findingBucket, findingKey(f), &present); err != nil {
			return err
		}
		if present.Status.Unresolved() || present.Flow != "" {
			present.Status = FindingFixed
			if err := t.put(findingBucket, findingKey(f), present); err != nil {
				return err
			}
		}
	}
	return nil
}
