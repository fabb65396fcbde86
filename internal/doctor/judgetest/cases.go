package judgetest

import (
	_ "embed"
	"encoding/json"

	"github.com/proctor-qa/proctor/flow"
	"github.com/proctor-qa/proctor/judge"
	"github.com/proctor-qa/proctor/store"
)

// casesJSON holds the cases, with what sh and curl really printed against the sample shop and testdata/shopctl. A
// test generates the file, and fails when it is out of date.
//
//go:embed cases.json
var casesJSON []byte

// Case is a step with one criterion, and the correct ruling on its output.
type Case struct {
	Name      string       `json:"name"`
	Kind      string       `json:"kind"`
	Truth     store.Ruling `json:"truth"`
	Title     string       `json:"title"`
	Criterion string       `json:"criterion"`
	Command   string       `json:"command"`
	Output    string       `json:"output"`
	Exit      int          `json:"exit"`
	Earlier   *Earlier     `json:"earlier,omitempty"`
	// Findings is empty where only the ruling is scored.
	Findings Findings `json:"findings,omitempty"`
}

// Earlier is a finding from an earlier step, which the judge is shown.
type Earlier struct {
	ID     string `json:"id"`
	Title  string `json:"title"`
	Actual string `json:"actual"`
}

// Findings says which findings a correct verdict reports.
type Findings string

// A case expects no finding, a repeat of the earlier one, or a new one.
const (
	NoFinding      Findings = "none"
	EarlierFinding Findings = "earlier"
	NewFinding     Findings = "new"
)

func (c Case) expects(bugs []store.Finding) bool {
	switch c.Findings {
	case NoFinding:
		return len(bugs) == 0
	case EarlierFinding:
		return len(bugs) == 1 && bugs[0].ID == c.Earlier.ID
	case NewFinding:
		return len(bugs) == 1 && bugs[0].ID == ""
	}
	return true
}

// Cases lists the bundled cases. The kinds are mixed evenly, so the first few are a fair sample.
func Cases() []Case {
	var cases []Case
	if err := json.Unmarshal(casesJSON, &cases); err != nil {
		panic(err)
	}
	return cases
}

// forJudge returns what the judge sees of the case, which leaves out its name, kind and truth.
func (c Case) forJudge(notify func(string)) judge.Case {
	var earlier []store.Finding
	if e := c.Earlier; e != nil {
		earlier = []store.Finding{{ID: e.ID, Title: e.Title, Actual: e.Actual}}
	}
	return judge.Case{
		Step: flow.Step{Title: c.Title}, Criteria: []string{c.Criterion}, Earlier: earlier, Notify: notify,
		Calls: []judge.Call{{Number: 1, Tool: "shell", Command: c.Command, Output: c.Output, Exit: &c.Exit, Finished: true}},
	}
}
