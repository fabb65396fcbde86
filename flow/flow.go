// Package flow holds the test flow: its types, its file format, what comes
// next in a run, and generating and editing it with a model.
package flow

import "slices"

// End is the branch target that finishes the flow.
const End = "end"

// Flow is a test: steps to carry out, and what they need.
type Flow struct {
	Goal     string    `yaml:"goal,omitempty" json:"goal,omitempty"`
	Expected string    `yaml:"expected,omitempty" json:"expected,omitempty"`
	Notes    []Note    `yaml:"notes,omitempty" json:"notes,omitempty"`
	Services []Service `yaml:"services,omitempty" json:"services,omitempty"`
	Steps    []Step    `yaml:"steps" json:"steps"`
}

// Note is off-flow knowledge that every step gets. Kind is "note" or "config".
type Note struct {
	Kind  string `yaml:"kind,omitempty" json:"kind,omitempty"`
	Title string `yaml:"title,omitempty" json:"title,omitempty"`
	Text  string `yaml:"text" json:"text"`
}

// Service lives for the run, in a disposable writable copy of a repository.
type Service struct {
	// Repo names the repository to copy; the default is the project's first.
	Repo  string `yaml:"repo,omitempty" json:"repo,omitempty"`
	Setup string `yaml:"setup,omitempty" json:"setup,omitempty"`
	Run   string `yaml:"run" json:"run"`
	Ready string `yaml:"ready,omitempty" json:"ready,omitempty"`
}

// Step is one thing to do and judge.
type Step struct {
	ID        string   `yaml:"id,omitempty" json:"id"`
	Title     string   `yaml:"title" json:"title"`
	Do        string   `yaml:"do,omitempty" json:"do,omitempty"`
	Points    []string `yaml:"points,omitempty" json:"points,omitempty"`
	Criteria  []string `yaml:"criteria,omitempty" json:"criteria,omitempty"`
	Branches  []Branch `yaml:"branches,omitempty" json:"branches,omitempty"`
	MaxVisits int      `yaml:"max_visits,omitempty" json:"max_visits,omitempty"`
	Parallel  bool     `yaml:"parallel,omitempty" json:"parallel,omitempty"`
	Checks    []Check  `yaml:"checks,omitempty" json:"checks,omitempty"`
}

// Branch leads to another step, or to End, when its condition is shown to hold.
type Branch struct {
	When string `yaml:"when" json:"when"`
	To   string `yaml:"to" json:"to"`
}

// Check is a pinned command with its expected result; it needs no model.
type Check struct {
	Run      string   `yaml:"run" json:"run"`
	Exit     int      `yaml:"exit,omitempty" json:"exit,omitempty"`
	Contains []string `yaml:"contains,omitempty" json:"contains,omitempty"`
	// Covers lists the criteria that the check proves, numbered from 1.
	Covers []int `yaml:"covers,omitempty" json:"covers,omitempty"`
}

// AllCriteria returns what the step is judged by. With neither criteria nor
// checks, Do is the one criterion.
func (s Step) AllCriteria() []string {
	if len(s.Criteria) == 0 && len(s.Checks) == 0 {
		return []string{s.Do}
	}
	return s.Criteria
}

// Uncovered returns the numbers, from 1, of the criteria that no check covers.
func (s Step) Uncovered() []int {
	var numbers []int
	for i := range s.AllCriteria() {
		if !slices.ContainsFunc(s.Checks, func(c Check) bool { return slices.Contains(c.Covers, i+1) }) {
			numbers = append(numbers, i+1)
		}
	}
	return numbers
}

// Clone returns a copy that shares no memory with f.
func (f Flow) Clone() Flow {
	f.Notes, f.Services, f.Steps = slices.Clone(f.Notes), slices.Clone(f.Services), slices.Clone(f.Steps)
	for i := range f.Steps {
		s := &f.Steps[i]
		s.Points, s.Criteria = slices.Clone(s.Points), slices.Clone(s.Criteria)
		s.Branches, s.Checks = slices.Clone(s.Branches), slices.Clone(s.Checks)
		for j := range s.Checks {
			c := &s.Checks[j]
			c.Contains, c.Covers = slices.Clone(c.Contains), slices.Clone(c.Covers)
		}
	}
	return f
}

// Masked returns a copy with every text, but no id, passed through mask.
func (f Flow) Masked(mask func(string) string) Flow {
	f = f.Clone()
	f.rewrite(mask)
	return f
}
