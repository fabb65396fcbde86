package store

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
)

// Severity ranks a finding.
type Severity string

// Bugs are Critical to Low; site findings are Error or Warning.
const (
	Critical Severity = "critical"
	High     Severity = "high"
	Medium   Severity = "medium"
	Low      Severity = "low"
	Error    Severity = "error"
	Warning  Severity = "warning"
)

var severityRank = map[Severity]int{Critical: 4, High: 3, Error: 3, Medium: 2, Warning: 2, Low: 1}

// Reaches reports whether s is at least as severe as threshold.
func (s Severity) Reaches(threshold Severity) bool { return severityRank[s] >= severityRank[threshold] }

// ParseSeverity reads a severity in any letter case.
func ParseSeverity(name string) (Severity, error) {
	s := Severity(strings.ToLower(name))
	if severityRank[s] == 0 {
		return "", fmt.Errorf("%q is not a severity; use critical, high, medium, low, error or warning", name)
	}
	return s, nil
}

// FindingStatus says whether a finding is open, fixed or ignored.
type FindingStatus string

// The states of a finding.
const (
	FindingOpen      FindingStatus = "open"
	FindingFixQueued FindingStatus = "fix_queued"
	FindingFixed     FindingStatus = "fixed"
	FindingIgnored   FindingStatus = "ignored"
)

// Unresolved reports whether the problem is still there and still matters.
func (s FindingStatus) Unresolved() bool { return s == FindingOpen || s == FindingFixQueued }

// Finding is one defect at one place. A project has each finding's present state, and a run shows it as it was then.
type Finding struct {
	// ID stays the same from run to run.
	ID        string        `json:"id" mask:"-"`
	ProjectID string        `json:"project_id" mask:"-"`
	Kind      Kind          `json:"kind"`
	Title     string        `json:"title"`
	Severity  Severity      `json:"severity"`
	Status    FindingStatus `json:"status"`
	// Problem is shared by findings with one cause, such as a dead link on many pages.
	Problem string `json:"problem,omitempty" mask:"-"`
	// New means that the finding was not open before the run that last saw it.
	New      bool   `json:"new"`
	FirstRun string `json:"first_run" mask:"-"`
	LastRun  string `json:"last_run" mask:"-"`

	// Flow and Environment are those of the runs that see it. It has a status of its own in each.
	Flow        string `json:"flow,omitempty" mask:"-"`
	Environment string `json:"environment,omitempty" mask:"-"`
	// Known is set while its suite has set it aside.
	Known *Known `json:"known,omitempty"`

	// Step is the id of the step that found it.
	Step     string `json:"step,omitempty" mask:"-"`
	Blocking bool   `json:"blocking,omitempty"`
	// Unconfirmed means that the cited evidence did not hold.
	Unconfirmed bool       `json:"unconfirmed,omitempty"`
	Expected    string     `json:"expected,omitempty"`
	Actual      string     `json:"actual,omitempty"`
	Reproduce   string     `json:"reproduce,omitempty"`
	Evidence    []Evidence `json:"evidence,omitempty"`
	Hint        string     `json:"hint,omitempty"`

	Check  string `json:"check" mask:"-"`
	Page   string `json:"page"`
	Target string `json:"target"`
	// Symptom is the answer that was wrong, such as "404", where a request failed. Ignoring covers that answer alone.
	Symptom string `json:"symptom,omitempty" mask:"-"`
	// SignedIn means that the site was checked with credentials. Barrier means that the page asked for a password or
	// announced maintenance. Only a check that sees the page in the same way can mark the finding as fixed.
	SignedIn bool `json:"signed_in,omitempty"`
	Barrier  bool `json:"barrier,omitempty"`
	// PageEnded means that the page ended properly, with its closing tag.
	PageEnded bool `json:"page_ended,omitempty"`
}

func (f *Finding) problemKey() string { return cmp.Or(f.Problem, f.ID) }

// Problems groups findings that have one cause, the most severe first.
// No group is empty. A group may share its memory with findings.
func Problems(findings []Finding) [][]Finding {
	var groups [][]Finding
	groupIndex := map[string]int{}
	// A large site's findings are too many to copy. Those of one problem are mostly adjacent, so a group can be a
	// subslice.
	for rest := findings; len(rest) > 0; {
		key := rest[0].problemKey()
		n := 1
		for n < len(rest) && rest[n].problemKey() == key {
			n++
		}
		if i, seen := groupIndex[key]; seen {
			groups[i] = append(groups[i], rest[:n]...)
		} else {
			groupIndex[key] = len(groups)
			groups = append(groups, rest[:n:n])
		}
		rest = rest[n:]
	}
	slices.SortStableFunc(groups, func(a, b []Finding) int {
		return severityRank[b[0].Severity] - severityRank[a[0].Severity]
	})
	return groups
}

// FixedProblems groups the problems that the run showed to be gone. It leaves out a problem that was fixed on some
// pages, but is still on another page or was not checked there.
func (r Result) FixedProblems() [][]Finding {
	if len(r.Fixed) == 0 {
		return nil
	}
	remains := map[string]bool{}
	for _, problem := range r.PartlyFixed {
		remains[problem] = true
	}
	// Runs of formats 1 and 2 have no PartlyFixed.
	for i := range r.Findings {
		remains[r.Findings[i].problemKey()] = true
	}
	return slices.DeleteFunc(Problems(r.Fixed), func(problem []Finding) bool { return remains[problem[0].problemKey()] })
}

// IsNew reports whether all of a problem's findings are new. An old problem on one more page is not.
func IsNew(problem []Finding) bool {
	return !slices.ContainsFunc(problem, func(f Finding) bool { return !f.New })
}
