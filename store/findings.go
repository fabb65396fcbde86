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
	return Digest(projectID, identity...)
}

// Digest is a short hash of some texts, for telling whether they have changed or for naming a file after them.
func Digest(first string, rest ...string) string {
	sum := sha256.Sum256([]byte(first + "\x00" + strings.Join(rest, "\x00")))
	return hex.EncodeToString(sum[:6])
}

// sortFindings puts the most severe first. Findings of one severity follow the order of their steps, if stepNumbers
// has it.
func sortFindings(findings []Finding, stepNumbers map[string]int) {
	slices.SortFunc(findings, func(a, b Finding) int {
		return cmp.Or(severityRank[b.Severity]-severityRank[a.Severity],
			stepNumbers[a.Step]-stepNumbers[b.Step], cmp.Compare(a.Step, b.Step),
			cmp.Compare(a.Target, b.Target), cmp.Compare(a.Page, b.Page), cmp.Compare(a.Title, b.Title),
			cmp.Compare(a.ProjectID, b.ProjectID), cmp.Compare(a.Environment, b.Environment), cmp.Compare(a.ID, b.ID))
	})
}

// FindingFilter chooses findings; a zero field matches all. The store is indexed by these fields, in this order, so
// findings that do not match are mostly not read.
type FindingFilter struct {
	ProjectID string
	Statuses  []FindingStatus
	Kind      Kind
	Series    *Series
	Steps     []string
}

// prefixes returns the key prefixes in listBucket of the blocks that may hold matching findings.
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
	return (ff.ProjectID == "" || f.ProjectID == ff.ProjectID) &&
		(len(ff.Statuses) == 0 || slices.Contains(ff.Statuses, f.Status)) &&
		(ff.Kind == "" || f.Kind == ff.Kind) && (ff.Series == nil || f.series() == *ff.Series) &&
		(len(ff.Steps) == 0 || slices.Contains(ff.Steps, f.Step))
}

// blockNumbers returns the numbers of the blocks that are listed under the prefixes, in order.
func (t txn) blockNumbers(prefixes ...string) (numbers []uint64, err error) {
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
	numbers, err := t.blockNumbers(filter.prefixes()...)
	reader := findingReader{t: t}
	for _, number := range numbers {
		var block blockStates
		if err := t.getRequired(stateBucket, blockKey(number), &block); err != nil {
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
	return viewValue(s, func(t txn) ([]Finding, error) { return t.findingsWhere(filter, nil) })
}

// Findings returns the present state of a project's findings, the most severe
// first. An empty projectID means every project.
func (s *Store) Findings(projectID string) ([]Finding, error) {
	return s.FindingsOf(FindingFilter{ProjectID: projectID})
}

// Problem returns the finding whose id starts with ref, followed by the others
// with the same cause.
func (s *Store) Problem(ref string) ([]Finding, error) {
	return viewValue(s, func(t txn) ([]Finding, error) { return t.problem(ref) })
}

// findingsByIDPrefix returns the findings whose id starts with prefix.
func (t txn) findingsByIDPrefix(prefix string) (findings []Finding, err error) {
	choose := func(f Finding) {
		if strings.HasPrefix(f.ID, prefix) {
			findings = append(findings, f)
		}
	}
	if err := t.eachOldFinding("", choose); err != nil {
		return nil, err
	}
	entries, err := list[indexEntry](t, indexBucket, prefix)
	reader := findingReader{t: t}
	read := map[uint64]bool{}
	for _, entry := range entries {
		if read[entry.Block] {
			continue
		}
		read[entry.Block] = true
		var block blockStates
		if err := t.getRequired(stateBucket, blockKey(entry.Block), &block); err != nil {
			return nil, err
		}
		if err := reader.each(block.Present, choose); err != nil {
			return nil, err
		}
	}
	return findings, err
}

// Finding returns the finding whose id starts with ref, with an entry for each environment. An entry that is not fixed
// comes first, if there is one.
func (s *Store) Finding(ref string) ([]Finding, error) {
	return viewValue(s, func(t txn) ([]Finding, error) { return t.finding(ref) })
}

func (t txn) finding(ref string) (matches []Finding, err error) {
	if ref != "" {
		matches, err = t.findingsByIDPrefix(strings.ToLower(ref))
		if err != nil {
			return nil, err
		}
	}
	if len(matches) == 0 {
		return nil, userErrorf(ErrNotFound, "there is no finding %q; `proctor finding list` shows them", ref)
	}
	ids := map[string]bool{}
	for _, f := range matches {
		ids[f.ID] = true
	}
	if len(ids) > 1 {
		return nil, userErrorf(ErrAmbiguous, "%d findings start with %q; give more of the id", len(ids), ref)
	}
	i := max(0, slices.IndexFunc(matches, func(f Finding) bool { return f.Status != FindingFixed }))
	matches[0], matches[i] = matches[i], matches[0]
	return slices.DeleteFunc(matches, func(f Finding) bool { return f.ProjectID != matches[0].ProjectID }), nil
}

func (t txn) problem(ref string) ([]Finding, error) {
	matches, err := t.finding(ref)
	if err != nil {
		return nil, err
	}
	first := matches[0]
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

// putFindings stores findings as they are, and remembers the problems of those that are ignored.
func (t txn) putFindings(findings []Finding) error {
	return t.writeFindings(func(w *findingWriter) error {
		for _, f := range findings {
			if err := errors.Join(w.put(f), t.rememberIgnored(&f)); err != nil {
				return err
			}
		}
		return nil
	})
}
