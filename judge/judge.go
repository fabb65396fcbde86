// Package judge turns a step's tool calls into a verdict. A model rules on each
// criterion and cites the calls; code refuses what the citations do not bear out.
package judge

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/proctor-qa/proctor/flow"
	"github.com/proctor-qa/proctor/internal/cost"
	"github.com/proctor-qa/proctor/internal/llm"
	"github.com/proctor-qa/proctor/store"
)

// maxShrinks is how often the parts are halved for a server that finds them too long.
const maxShrinks = 2

// These bound the lists and texts of one reply from a local model.
const (
	maxQuotes    = 4
	maxOtherBugs = 2
	maxFacts     = 12
	maxSentence  = 200
	maxPassage   = 400
)

// Call is one tool call of a step, with its output.
type Call struct {
	Number                int
	Tool, Command, Output string
	Exit                  *int
	// Finished means that the result arrived, Cut that the end of the output was
	// dropped, and Pinned that the user wrote the command, not the agent.
	Finished, Cut, Pinned bool
}

// Case is all that the judge is given. It holds none of the agent's claims of success.
type Case struct {
	Goal string
	Step flow.Step
	// Criteria are those to rule on. With none, the judge only looks for bugs, facts and a branch.
	Criteria []string
	Notes    []flow.Note
	// Facts come from earlier steps, and Leads are the problems that the agent says it saw.
	Facts, Leads, FailedChecks []string
	Calls                      []Call
	// Known lists earlier findings that a bug may be another sighting of.
	Known []store.Finding
	// Notify, if set, is told of retries and of evidence read in parts.
	Notify func(string)
}

// Verdict is what the evidence supports.
type Verdict struct {
	// Criteria has one entry for each of the case's, in order.
	Criteria []store.Criterion
	// Unchecked is what each criterion's result would be if no quote were checked.
	// It serves to measure the check, never to decide a step.
	Unchecked []store.Ruling
	// Blocked says how the environment stopped the step, if it did.
	Blocked string
	// Bugs have an ID only when they are among the known findings.
	Bugs   []store.Finding
	Facts  []string
	Branch *store.Branch
	// UnprovenBranch is the target of a branch that the judge wanted without evidence.
	UnprovenBranch string
	Usage          cost.Usage
}

// Decide asks m for a verdict and checks its evidence. With an error, only Usage is set.
func Decide(ctx context.Context, m llm.Model, c Case) (Verdict, error) {
	if !slices.ContainsFunc(c.Calls, func(call Call) bool { return call.Finished || call.Output != "" }) {
		return nothingShown(c), nil
	}
	var spent cost.Usage
	room := min(llm.Room(m, maxReply)-promptOverhead(), maxPartSize)
	for shrinks := 0; ; shrinks++ {
		verdict, err := read(ctx, m, c, room>>shrinks)
		spent = spent.Plus(verdict.Usage)
		verdict.Usage = spent
		if !errors.Is(err, llm.ErrTooLong) || shrinks == maxShrinks {
			return verdict, err
		}
		c.notify("the evidence was too long for the model; reading it in smaller parts")
	}
}

func read(ctx context.Context, m llm.Model, c Case, room int) (Verdict, error) {
	file, err := newDossier(c, room)
	if err != nil {
		return Verdict{}, err
	}
	var spent cost.Usage
	t := newTally(c)
	for i := range file.parts {
		if len(file.parts) > 1 {
			c.notify(fmt.Sprintf("judging part %d of %d of the evidence", i+1, len(file.parts)))
		}
		r, usage, err := llm.Ask[reply](ctx, m, c.request(file.prompt(i, t.undecidedEvidence())), nil)
		if spent = spent.Plus(usage); err != nil {
			return Verdict{Usage: spent}, err
		}
		t.add(r)
	}
	verdict := t.verdict()
	verdict.Usage = spent
	return verdict, nil
}

func (c Case) request(prompt string) llm.Request {
	r := llm.Request{Name: "verdict", System: systemPrompt, User: prompt, MaxOutput: maxReply, Notify: c.Notify, Lengths: map[string]llm.Length{
		"criteria": {Least: len(c.Criteria), Most: len(c.Criteria)},
		"evidence": {Most: maxQuotes}, "bugs": {Most: len(c.Criteria) + len(c.FailedChecks) + maxOtherBugs}, "facts": {Most: maxFacts},
		"title": {Most: maxSentence}, "reason": {Most: maxSentence}, "blocked_reason": {Most: maxSentence}, "known_id": {Most: maxSentence},
		"quote": {Most: maxSentence}, "expected": {Most: maxPassage}, "actual": {Most: maxPassage}, "reproduce": {Most: maxPassage},
	}}
	if len(c.Step.Branches) == 0 {
		r.Omit = []string{"branch"}
	}
	return r
}

func nothingShown(c Case) Verdict {
	var v Verdict
	for _, criterion := range c.Criteria {
		v.Criteria = append(v.Criteria, store.Criterion{Text: criterion, Result: store.NotShown, Reason: "no call finished"})
		v.Unchecked = append(v.Unchecked, store.NotShown)
	}
	return v
}

func (c Case) notify(notice string) {
	if c.Notify != nil {
		c.Notify(notice)
	}
}
