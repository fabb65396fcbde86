package trial

import (
	_ "embed"
	"encoding/json"

	"github.com/proctor-qa/proctor/flow"
	"github.com/proctor-qa/proctor/judge"
	"github.com/proctor-qa/proctor/store"
)

// recording is what sh and curl printed against the sample shop. A test makes it, and keeps it true.
//
//go:embed cases.json
var recording []byte

// Case is a step with one criterion, and the ruling that its output deserves.
type Case struct {
	Name      string       `json:"name"`
	Kind      string       `json:"kind"`
	Truth     store.Ruling `json:"truth"`
	Title     string       `json:"title"`
	Criterion string       `json:"criterion"`
	Command   string       `json:"command"`
	Output    string       `json:"output"`
	Exit      int          `json:"exit"`
}

// Cases lists the bundled cases. The kinds are mixed evenly, so the first few are a fair sample.
func Cases() []Case {
	var cases []Case
	if err := json.Unmarshal(recording, &cases); err != nil {
		panic(err)
	}
	return cases
}

// forJudge leaves out the name, the kind and the truth.
func (c Case) forJudge(notify func(string)) judge.Case {
	return judge.Case{
		Step: flow.Step{Title: c.Title}, Criteria: []string{c.Criterion}, Notify: notify,
		Calls: []judge.Call{{Number: 1, Tool: "shell", Command: c.Command, Output: c.Output, Exit: &c.Exit, Finished: true}},
	}
}
