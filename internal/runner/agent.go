package runner

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"

	"github.com/proctor-qa/proctor/coder"
	"github.com/proctor-qa/proctor/internal/cost"
	"github.com/proctor-qa/proctor/internal/text"
	"github.com/proctor-qa/proctor/judge"
	"github.com/proctor-qa/proctor/store"
)

// maxStepOutput bounds what an agent may put in one step's transcript.
const maxStepOutput = 64 << 20

// runAgentAndJudge sends the agent and then the judge. If evidence is missing, it sends both once more. An error
// means that the step cannot pass, though the judge may still have found that it failed.
func (a *attempt) runAgentAndJudge(ctx context.Context) error {
	a.session.Update(func(run *store.Run, _ *store.Detail) { a.models.describe(run) })
	a.models.showPayersOnce.Do(a.showPayers)
	problems, facts, agentErr := a.runAgent(ctx, nil)
	if a.models.recordQuotaError(agentErr) || a.browserErr() != nil {
		return agentErr
	}
	if !slices.ContainsFunc(a.calls, func(c judge.Call) bool { return c.Finished && !c.Pinned }) {
		agentErr = cmp.Or(agentErr, errors.New("the agent ran no tool, so there is no evidence"))
		if a.firstCheckWith(store.Failed) == nil {
			return agentErr
		}
	}
	a.record.Facts = facts
	err := a.askJudge(problems, false)
	if err == nil && a.verdict.LookedAgain {
		a.say("Second look: the judge was told why its evidence was refused. " + strings.Join(a.verdict.Mistakes, " "))
	}
	if missing := a.missingEvidence(); err == nil && agentErr == nil && ctx.Err() == nil && len(missing) > 0 {
		a.say("Second look: the agent is told what is missing. " + strings.Join(missing, " "))
		var more, moreFacts []string
		more, moreFacts, agentErr = a.runAgent(ctx, missing)
		facts = mergeFacts(moreFacts, facts)
		if !a.models.recordQuotaError(agentErr) && a.browserErr() == nil {
			err = a.askJudge(append(problems, more...), true)
		}
	}
	if a.verdict != nil {
		a.applyVerdict(facts)
	}
	if err != nil {
		a.models.recordQuotaError(err)
		err = fmt.Errorf("the judge gave no verdict: %w", err)
		a.say(err.Error())
	}
	return cmp.Or(agentErr, err)
}

// showPayers says who is charged. In a suite it also tells the suite's run, whose reader does not see the steps.
func (a *attempt) showPayers() {
	for _, line := range a.models.payers {
		a.say(line)
		if a.suiteEnv == nil {
			continue
		}
		if _, shown := a.suiteEnv.shownPayers.LoadOrStore(line, true); !shown {
			a.suiteEnv.say(line)
		}
	}
}

// missingEvidence lists the criteria that the judge found not shown. It returns nil if a second look could not
// make the step pass, or if the step has had one.
func (a *attempt) missingEvidence() (missing []string) {
	if a.verdict == nil || a.verdict.LookedAgain || a.verdict.Blocked != "" || a.firstCheckWith(store.Failed) != nil {
		return nil
	}
	for _, criterion := range a.verdict.Criteria {
		if criterion.Result == store.NotMet {
			return nil
		}
		if criterion.Result == store.NotShown {
			missing = append(missing, fmt.Sprintf("%s: %s", criterion.Text, criterion.Reason))
		}
	}
	return missing
}

// runAgent sends the agent, and returns the problems and the facts that its final message lists.
func (a *attempt) runAgent(ctx context.Context, missing []string) (problems, facts []string, err error) {
	finalMessage, err := a.runCoder(ctx, a.prompt(missing))
	if err != nil {
		err = fmt.Errorf("the agent did not finish: %w", err)
		a.say(err.Error())
	}
	problems, facts = parseFinalMessage(a.session.Safe(finalMessage))
	return problems, facts, err
}

// runCoder runs the coder on a prompt, and records its events and its cost. The agent's calls are numbered after
// the step's checks and earlier calls.
func (a *attempt) runCoder(ctx context.Context, prompt string) (finalMessage string, err error) {
	timeouts := a.app.Settings.Timeouts
	if a.spec.Timeout == 0 {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeoutCause(ctx, timeouts.Step,
			fmt.Errorf("the step took longer than %s (timeouts.step)", timeouts.Step))
		defer cancel()
	}
	ctx, stop := context.WithCancelCause(ctx)
	defer stop(nil)

	var mu sync.Mutex
	printed := 0
	earlierCalls := len(a.spec.Checks)
	for _, call := range a.calls {
		earlierCalls = max(earlierCalls, call.Number)
	}
	return a.models.coder.Run(ctx, coder.Task{
		Prompt: a.session.Safe(prompt), Place: a.checker.WithCaptures(a.place),
		Silence: timeouts.Silence, Mask: a.session.Safe,
		Emit: func(event store.Event) {
			mu.Lock()
			defer mu.Unlock()
			printed += len(event.Text)
			if printed > maxStepOutput {
				stop(fmt.Errorf("it printed more than %s in one step", text.Size(maxStepOutput)))
				return
			}
			if event.Call > 0 {
				event.Call += earlierCalls
			}
			a.calls = judge.WithEvent(a.calls, a.emit(event))
		},
		Spend: func(usage cost.Usage) {
			mu.Lock()
			defer mu.Unlock()
			a.record.CoderUsage = a.record.CoderUsage.Plus(usage)
			a.session.SpendCoder(usage)
		},
	})
}
