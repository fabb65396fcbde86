// Package flow holds the test flow: its types, its file format, what comes
// next in a run, and generating and editing it with a model.
package flow

import "slices"

// End is the branch target that finishes the flow.
const End = "end"

// Flow is a test: steps to carry out, and what they need.
type Flow struct {
	Goal     string `yaml:"goal,omitempty" json:"goal,omitempty"`
	Expected string `yaml:"expected,omitempty" json:"expected,omitempty"`
	// Tags let a suite's run select the flow.
	Tags []string `yaml:"tags,omitempty" json:"tags,omitempty" mask:"-"`
	// FromPlan is a digest of the plan that a saved flow was made from.
	FromPlan string    `yaml:"from_plan,omitempty" json:"from_plan,omitempty" mask:"-"`
	Notes    []Note    `yaml:"notes,omitempty" json:"notes,omitempty"`
	Services []Service `yaml:"services,omitempty" json:"services,omitempty"`
	// Setup must pass before any of Steps starts. Teardown runs last, whatever the outcome.
	Setup    []Step `yaml:"setup,omitempty" json:"setup,omitempty"`
	Steps    []Step `yaml:"steps" json:"steps"`
	Teardown []Step `yaml:"teardown,omitempty" json:"teardown,omitempty"`
}

// Phase says which of a flow's lists a step is in.
type Phase string

// The phases of a flow, in the order in which they run.
const (
	PhaseSetup    Phase = "setup"
	PhaseTest     Phase = ""
	PhaseTeardown Phase = "teardown"
)

// AllSteps returns Setup, Steps and Teardown as one list. A run numbers its steps in this order.
func (f Flow) AllSteps() []Step { return slices.Concat(f.Setup, f.Steps, f.Teardown) }

// StepAt returns the step at an index of AllSteps, to be read or changed in place, and its phase.
func (f Flow) StepAt(index int) (*Step, Phase) {
	switch afterSetup := index - len(f.Setup); {
	case afterSetup < 0:
		return &f.Setup[index], PhaseSetup
	case afterSetup < len(f.Steps):
		return &f.Steps[afterSetup], PhaseTest
	default:
		return &f.Teardown[afterSetup-len(f.Steps)], PhaseTeardown
	}
}

// withSteps returns a copy of f with its steps replaced. steps is in the order of AllSteps.
func (f Flow) withSteps(steps []Step) Flow {
	f = f.Clone()
	for i, step := range steps {
		place, _ := f.StepAt(i)
		*place = step
	}
	return f
}

// Note is background information that every step is given. Kind is "note" or "config".
type Note struct {
	Kind  string `yaml:"kind,omitempty" json:"kind,omitempty" mask:"-"`
	Title string `yaml:"title,omitempty" json:"title,omitempty"`
	Text  string `yaml:"text" json:"text"`
}

// Service is a program under test. It runs for the whole run, in a disposable writable copy of a repository.
type Service struct {
	// Repo names the repository to copy; the default is the project's first.
	Repo  string `yaml:"repo,omitempty" json:"repo,omitempty" mask:"-"`
	Setup string `yaml:"setup,omitempty" json:"setup,omitempty"`
	Run   string `yaml:"run" json:"run"`
	Ready string `yaml:"ready,omitempty" json:"ready,omitempty"`
}

// Step is one task of a flow, with the criteria that it must meet.
type Step struct {
	ID       string `yaml:"id,omitempty" json:"id" mask:"-"`
	Title    string `yaml:"title" json:"title"`
	Parallel bool   `yaml:"parallel,omitempty" json:"parallel,omitempty"`
	// Writable gives the step a copy of the first repository to work in. The copy is removed when the step ends.
	Writable bool `yaml:"writable,omitempty" json:"writable,omitempty"`
	// Timeout limits the whole step. It replaces the limits that the settings give for an agent and for each check.
	Timeout   Duration `yaml:"timeout,omitempty" json:"timeout,omitempty"`
	Do        string   `yaml:"do,omitempty" json:"do,omitempty"`
	Points    []string `yaml:"points,omitempty" json:"points,omitempty"`
	Criteria  []string `yaml:"criteria,omitempty" json:"criteria,omitempty"`
	Branches  []Branch `yaml:"branches,omitempty" json:"branches,omitempty"`
	MaxVisits int      `yaml:"max_visits,omitempty" json:"max_visits,omitempty"`
	Checks    []Check  `yaml:"checks,omitempty" json:"checks,omitempty" blanks:"refused"`
}

// Branch leads to another step, or to End, when its condition is shown to hold.
type Branch struct {
	When string `yaml:"when" json:"when"`
	To   string `yaml:"to" json:"to" mask:"-"`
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
		if !slices.ContainsFunc(s.Checks, func(c Check) bool { return slices.Contains(c.Covered(), i+1) }) {
			numbers = append(numbers, i+1)
		}
	}
	return numbers
}
