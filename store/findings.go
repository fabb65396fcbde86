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

// sortFindings puts the most severe first, and then follows the place of each step, where known.
func sortFindings(findings []Finding, place map[string]int) {
	slices.SortFunc(findings, func(a, b Finding) int {
		return cmp.Or(severityRank[b.Severity]-severityRank[a.Severity], place[a.Step]-place[b.Step], cmp.Compare(a.Step, b.Step),
			cmp.Compare(a.Target, b.Target), cmp.Compare(a.Page, b.Page), cmp.Compare(a.Title, b.Title),
			cmp.Compare(a.ProjectID, b.ProjectID), cmp.Compare(a.Environment, b.Environment), cmp.Compare(a.ID, b.ID))
	})
}

// FindingFilter chooses findings; a zero field matches all. The store goes straight to those of a
// project, its statuses, a kind, a series and its steps, so others cost nothing.
type FindingFilter struct {
	ProjectID string
	Statuses  []FindingStatus
	Kind      Kind
	Series    *Series
	Steps     []string
}

// prefixes are the parts of listBucket that hold what the filter chooses.
func (ff FindingFilter) prefixes() (prefixes []string) {
	if ff.ProjectID == "" {
		return []string{""}
	}
	scopes := []string{""}
	switch {
	case ff.Kind == "":
	case ff.Series == nil:
		scopes = []string{string(ff.Kind) + "/"}
	default:
		series := string(ff.Kind) + "/" + ff.Series.key() + "/"
		scopes = nil
		for _, step := range ff.Steps {
			scopes = append(scopes, series+stepKey(step)+"/")
		}
		if scopes == nil {
			scopes = []string{series}
		}
	}
	statuses := ff.Statuses
	if len(statuses) == 0 {
		statuses = []FindingStatus{FindingOpen, FindingFixQueued, FindingFixed, FindingIgnored}
	}
	for _, status := range statuses {
		for _, scope := range scopes {
			prefixes = append(prefixes, ff.ProjectID+"/"+string(status)+"/"+scope)
		}
	}
	return prefixes
}

func (ff FindingFilter) matches(f *Finding) bool {
	return (ff.ProjectID == "" || f.ProjectID == ff.ProjectID) && (len(ff.Statuses) == 0 || slices.Contains(ff.Statuses, f.Status)) &&
		(ff.Kind == "" || f.Kind == ff.Kind) && (ff.Series == nil || f.series() == *ff.Series) &&
		(len(ff.Steps) == 0 || slices.Contains(ff.Steps, f.Step))
}

// blocks returns the numbers of the blocks that are listed under the prefixes, in order.
func (t txn) blocks(prefixes ...string) (numbers []uint64, err error) {
	for _, prefix := range prefixes {
		listed, err := list[uint64](t, listBucket, prefix)
		if err != nil {
			return nil, err
		}
		numbers = append(numbers, listed...)
	}
	slices.Sort(numbers)
	return slices.Compact(numbers), nil
}

// EachFinding visits the present state of the findings that filter chooses, without holding them
// all in memory. visit must not use the store.
func (s *Store) EachFinding(filter FindingFilter, visit func(Finding)) error {
	return s.view(func(t txn) error { return t.eachFinding(filter, visit) })
}

func (t txn) eachFinding(filter FindingFilter, visit func(Finding)) error {
	choose := func(f Finding) {
		if filter.matches(&f) {
			visit(f)
		}
	}
	if err := t.eachOldFinding(filter.ProjectID, choose); err != nil {
		return err
	}
	numbers, err := t.blocks(filter.prefixes()...)
	reader := findingReader{t: t}
	for _, number := range numbers {
		var block blockStates
		if err := t.need(stateBucket, blockKey(number), &block); err != nil {
			return err
		}
		if err := reader.each(block.Present, choose); err != nil {
			return err
		}
	}
	return err
}

// findingsWhere returns those that filter chooses and keep accepts; a nil keep accepts all.
func (t txn) findingsWhere(filter FindingFilter, keep func(*Finding) bool) ([]Finding, error) {
	findings := []Finding{}
	err := t.eachFinding(filter, func(f Finding) {
		if keep == nil || keep(&f) {
			findings = append(findings, f)
		}
	})
	sortFindings(findings, nil)
	return findings, err
}

// FindingsOf returns the present state of the findings that filter chooses, the most severe first.
func (s *Store) FindingsOf(filter FindingFilter) ([]Finding, error) {
	return fetch(s, func(t txn) ([]Finding, error) { return t.findingsWhere(filter, nil) })
}

// Findings returns the present state of a project's findings, the most severe
// first. An empty projectID means every project.
func (s *Store) Findings(projectID string) ([]Finding, error) {
	return s.FindingsOf(FindingFilter{ProjectID: projectID})
}

// Problem returns the finding whose id starts with ref, followed by the others
// with the same cause.
func (s *Store) Problem(ref string) ([]Finding, error) {
	return fetch(s, func(t txn) ([]Finding, error) { return t.problem(ref) })
}

// withID returns the findings whose id starts with prefix.
func (t txn) withID(prefix string) (findings []Finding, err error) {
	choose := func(f Finding) {
		if strings.HasPrefix(f.ID, prefix) {
			findings = append(findings, f)
		}
	}
	if err := t.eachOldFinding("", choose); err != nil {
		return nil, err
	}
	entries, err := list[indexEntry](t, indexBucket, prefix)
	reader, read := findingReader{t: t}, map[uint64]bool{}
	for _, entry := range entries {
		if read[entry.Block] {
			continue
		}
		read[entry.Block] = true
		var block blockStates
		if err := t.need(stateBucket, blockKey(entry.Block), &block); err != nil {
			return nil, err
		}
		if err := reader.each(block.Present, choose); err != nil {
			return nil, err
		}
	}
	return findings, err
}

// Finding returns the finding whose id starts with ref, as it stands in each environment.
// One where it is still there says the most, and comes first.
func (s *Store) Finding(ref string) ([]Finding, error) {
	return fetch(s, func(t txn) ([]Finding, error) { return t.finding(ref) })
}

func (t txn) finding(ref string) (named []Finding, err error) {
	if ref != "" {
		if named, err = t.withID(strings.ToLower(ref)); err != nil {
			return nil, err
		}
	}
	if len(named) == 0 {
		return nil, refuse(ErrNotFound, "there is no finding %q; `proctor finding list` shows them", ref)
	}
	ids := map[string]bool{}
	for _, f := range named {
		ids[f.ID] = true
	}
	if len(ids) > 1 {
		return nil, refuse(ErrAmbiguous, "%d findings start with %q; give more of the id", len(ids), ref)
	}
	i := max(0, slices.IndexFunc(named, func(f Finding) bool { return f.Status != FindingFixed }))
	named[0], named[i] = named[i], named[0]
	return slices.DeleteFunc(named, func(f Finding) bool { return f.ProjectID != named[0].ProjectID }), nil
}

func (t txn) problem(ref string) ([]Finding, error) {
	named, err := t.finding(ref)
	if err != nil {
		return nil, err
	}
	first := named[0]
	others, err := t.findingsWhere(FindingFilter{ProjectID: first.ProjectID, Kind: first.Kind}, func(f *Finding) bool {
		return f.problemKey() == first.problemKey() && indexKey(f) != indexKey(&first)
	})
	return append([]Finding{first}, others...), err
}

// SetFindingStatus changes a finding, and those with the same cause that are not fixed.
func (s *Store) SetFindingStatus(ref string, status FindingStatus) (changed []Finding, err error) {
	err = s.update(func(t txn) error {
		problem, err := t.problem(ref)
		if err != nil {
			return err
		}
		for i, f := range problem {
			if i == 0 || f.Status != FindingFixed {
				f.Status = status
				changed = append(changed, f)
			}
		}
		if status != FindingIgnored {
			err = t.stopIgnoring(&problem[0])
		}
		return errors.Join(err, t.putFindings(changed))
	})
	return changed, err
}

// putFindings stores findings as they are, and that those which are ignored stay so.
func (t txn) putFindings(findings []Finding) error {
	return t.writeFindings(func(w *findingWriter) error {
		for _, f := range findings {
			if err := errors.Join(w.put(f), t.noteIgnored(&f)); err != nil {
				return err
			}
		}
		return nil
	})
}
