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

// WithEvent adds a call to calls, or completes one with its result.
func WithEvent(calls []Call, event store.Event) []Call {
	if event.Kind == store.EventCall {
		return append(calls, Call{Number: event.Call, Tool: event.Tool, Command: event.Text, Pinned: event.Pinned})
	}
	if i := slices.IndexFunc(calls, func(c Call) bool { return c.Number == event.Call }); i >= 0 && event.Kind == store.EventResult {
		calls[i].Output, calls[i].Exit, calls[i].Cut, calls[i].Finished = event.Text, event.Exit, event.Cut, true
	}
	return calls
}

// Case is all that the judge is given. It holds none of the agent's claims of success.
type Case struct {
	Goal string
	Step flow.Step
	// Criteria are those to rule on. With none, the judge only looks for bugs, facts and a branch.
	Criteria []string
	Notes    []flow.Note
	// Facts come from earlier steps, as "name: value". Leads are the problems that the agent says it saw.
	Facts, Leads, FailedChecks []string
	Calls                      []Call
	// Known lists the findings of past runs, and Earlier those of this run's earlier steps.
	// A bug may be another sighting of either.
	Known, Earlier []store.Finding
	// NoSecondLook keeps the judge from being asked again when a quote is refused.
	NoSecondLook bool
	// Notify, if set, is told of retries and of evidence read in parts.
	Notify func(string)
}

// Verdict is what the evidence supports.
type Verdict struct {
	// Criteria has one entry for each of the case's, in order.
	Criteria []store.Criterion
	// Unchecked is what each criterion's result would be if the first answer's quotes were not checked.
	// It serves to measure the check, never to decide a step.
	Unchecked []store.Ruling
	// Blocked says how the environment stopped the step, if it did.
	Blocked string
	// Bugs are the product's. One has an ID only when it is among the known or earlier findings.
	Bugs []store.Finding
	// Summary tells of the problems that the test or the environment caused, which are no findings.
	Summary string
	// Facts are "name: value".
	Facts []string
	// Branch is nil when a bug is blocking.
	Branch *store.Branch
	// UnprovenBranch is the target of a branch that the judge wanted without evidence.
	UnprovenBranch string
	// LookedAgain means that the judge was told its Mistakes, the reasons why quotes were refused, and asked once more.
	LookedAgain bool
	Mistakes    []string
	Usage       cost.Usage
}

// Decide asks m for a verdict and checks its evidence. With an error, only Usage is set.
func Decide(ctx context.Context, m llm.Model, c Case) (Verdict, error) {
	if !slices.ContainsFunc(c.Calls, func(call Call) bool { return call.Finished || call.Output != "" }) {
		return nothingShown(c), nil
	}
	var spent cost.Usage
	for shrinks := 0; ; shrinks++ {
		// A refusal may have told the model's real context size.
		room := min(llm.PromptBudget(m, maxReply)-promptOverhead(m), maxPartSize)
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
	t.inParts = len(file.parts) > 1
	for i := range file.parts {
		if t.inParts {
			c.notify(fmt.Sprintf("judging part %d of %d of the evidence", i+1, len(file.parts)))
		}
		prompt := file.prompt(i, t.undecidedEvidence())
		answer, usage, err := llm.Ask[reply](ctx, m, c.request(m, prompt), nil)
		spent = spent.Plus(usage)
		if err != nil {
			return Verdict{Usage: spent}, err
		}
		t.addUnchecked(answer)
		if mistakes := t.mistakes(answer); len(mistakes) > 0 && !c.NoSecondLook {
			t.result.LookedAgain = true
			t.result.Mistakes = append(t.result.Mistakes, mistakes...)
			second, usage, err := llm.Ask[reply](ctx, m, c.request(m, prompt+file.secondLook(mistakes)), nil)
			spent = spent.Plus(usage)
			if err != nil {
				c.notify("the judge gave no second answer, so its first stands: " + err.Error())
			} else {
				answer = t.revise(answer, second)
			}
		}
		t.add(answer)
	}
	verdict := t.verdict()
	verdict.Usage = spent
	return verdict, nil
}

func (c Case) request(m llm.Model, prompt string) llm.Request {
	r := llm.Request{Name: "verdict", System: systemPrompt(m), User: prompt, MaxOutput: maxReply, Notify: c.Notify, Lengths: map[string]llm.Length{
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
