// Package judge turns a step's tool calls into a verdict. A model rules on each criterion and quotes the calls'
// output. Code then looks for each quote in that output, and refuses a ruling that its quotes do not support.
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

// maxShrinks is how many times the size of a part is halved when the server says that a request is too long.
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
	// Finished means that the call's result arrived.
	Finished bool
	// Cut means that the end of the output was dropped.
	Cut bool
	// Pinned means that the command is one of the flow's checks, and was not written by the agent.
	Pinned bool
}

// WithEvent adds a call to calls, or completes one with its result.
func WithEvent(calls []Call, event store.Event) []Call {
	if event.Kind == store.EventCall {
		return append(calls, Call{Number: event.Call, Tool: event.Tool, Command: event.Text, Pinned: event.Pinned})
	}
	if i := slices.IndexFunc(calls, func(c Call) bool { return c.Number == event.Call }); i >= 0 &&
		event.Kind == store.EventResult {
		call := &calls[i]
		call.Output = event.Text
		call.Exit = event.Exit
		call.Cut = event.Cut
		call.Finished = true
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
	// Facts come from earlier steps, as "name: value".
	Facts []string
	// Leads are the problems that the agent says it saw. They are not evidence.
	Leads []string
	// FailedChecks describes each of the step's checks that failed.
	FailedChecks []string
	Calls        []Call
	// Known lists the findings of past runs, and Earlier those of this run's earlier steps. The judge may
	// recognise a bug as one of either.
	Known, Earlier []store.Finding
	// NoSecondLook keeps the judge from being asked again when a quote is refused.
	NoSecondLook bool
	// Notify, if set, gets a message for each retry, and when the evidence is read in parts.
	Notify func(string)
}

// Verdict is the judge's answer on a step, less whatever its evidence does not support.
type Verdict struct {
	// Criteria has one entry for each of the case's, in order.
	Criteria []store.Criterion
	// Unchecked is what each criterion's result would be if the first answer's quotes were not checked.
	// It serves to measure the check, never to decide a step.
	Unchecked []store.Ruling
	// Blocked says how the environment stopped the step, if it did.
	Blocked string
	// Bugs are defects of the product. A bug has an ID only if it matches a known or earlier finding.
	Bugs []store.Finding
	// Summary describes the faults of the test or the environment. They do not become findings.
	Summary string
	// Facts are "name: value".
	Facts []string
	// Branch is the branch to take, if any. It is always nil when a bug is blocking.
	Branch *store.Branch
	// UnprovenBranch is the target of a branch that the judge wanted without evidence.
	UnprovenBranch string
	// LookedAgain means that some quotes were refused and the judge was asked once more. Mistakes holds the
	// reasons that it was given.
	LookedAgain bool
	Mistakes    []string
	Usage       cost.Usage
}

// Decide asks m for a verdict and checks its evidence. With an error, only Usage is set.
func Decide(ctx context.Context, m llm.Model, c Case) (Verdict, error) {
	if !slices.ContainsFunc(c.Calls, func(call Call) bool { return call.Finished || call.Output != "" }) {
		return notShownVerdict(c), nil
	}
	var spent cost.Usage
	for shrinks := 0; ; shrinks++ {
		// This is worked out each time, since a refusal may have revealed the model's real context size.
		room := min(llm.PromptBudget(m, maxReply)-promptOverhead(m), maxPartSize)
		verdict, err := judgeInParts(ctx, m, c, room>>shrinks)
		spent = spent.Plus(verdict.Usage)
		verdict.Usage = spent
		if !errors.Is(err, llm.ErrTooLong) || shrinks == maxShrinks {
			return verdict, err
		}
		c.notify("the evidence was too long for the model; reading it in smaller parts")
	}
}

// judgeInParts asks the model about each part of the evidence, in prompts of about room bytes, and merges the
// replies.
func judgeInParts(ctx context.Context, m llm.Model, c Case, room int) (Verdict, error) {
	prompts, err := newPromptBuilder(c, room)
	if err != nil {
		return Verdict{}, err
	}
	var spent cost.Usage
	b := newVerdictBuilder(c)
	b.inParts = len(prompts.parts) > 1
	for i := range prompts.parts {
		if b.inParts {
			c.notify(fmt.Sprintf("judging part %d of %d of the evidence", i+1, len(prompts.parts)))
		}
		prompt := prompts.prompt(i, b.undecidedEvidence())
		answer, usage, err := llm.Ask[reply](ctx, m, c.request(m, prompt), nil)
		spent = spent.Plus(usage)
		if err != nil {
			return Verdict{Usage: spent}, err
		}
		b.addUnchecked(answer)
		if mistakes := b.mistakes(answer); len(mistakes) > 0 && !c.NoSecondLook {
			b.result.LookedAgain = true
			b.result.Mistakes = append(b.result.Mistakes, mistakes...)
			second, usage, err := llm.Ask[reply](ctx, m, c.request(m, prompt+prompts.secondLook(mistakes)), nil)
			spent = spent.Plus(usage)
			if err != nil {
				c.notify("the judge gave no second answer, so its first stands: " + err.Error())
			} else {
				answer = b.revise(answer, second)
			}
		}
		b.add(answer)
	}
	verdict := b.build()
	verdict.Usage = spent
	return verdict, nil
}

func (c Case) request(m llm.Model, prompt string) llm.Request {
	r := llm.Request{Name: "verdict", System: systemPrompt(m), User: prompt,
		MaxOutput: maxReply, Notify: c.Notify, Lengths: map[string]llm.Length{
			"criteria": {Least: len(c.Criteria), Most: len(c.Criteria)},
			"evidence": {Most: maxQuotes},
			"bugs":     {Most: len(c.Criteria) + len(c.FailedChecks) + maxOtherBugs}, "facts": {Most: maxFacts},
			"title": {Most: maxSentence}, "reason": {Most: maxSentence},
			"blocked_reason": {Most: maxSentence}, "known_id": {Most: maxSentence},
			"quote": {Most: maxSentence}, "expected": {Most: maxPassage},
			"actual": {Most: maxPassage}, "reproduce": {Most: maxPassage},
		}}
	if len(c.Step.Branches) == 0 {
		r.Omit = []string{"branch"}
	}
	return r
}

// notShownVerdict is the verdict in which no criterion is shown.
func notShownVerdict(c Case) Verdict {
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
