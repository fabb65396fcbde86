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

// investigate sends the agent and then the judge. An error means that the step
// cannot pass, though the judge may still have found it to fail.
func (a *attempt) investigate(ctx context.Context) error {
	a.session.Update(func(run *store.Run, _ *store.Detail) { a.crew.describe(run) })
	a.crew.tell.Do(a.sayWhoPays)
	problems, facts, agentErr := a.explore(ctx, nil)
	if a.crew.noteQuota(agentErr) || a.browserTrouble() != nil {
		return agentErr
	}
	if !slices.ContainsFunc(a.calls, func(c judge.Call) bool { return c.Finished && !c.Pinned }) {
		agentErr = cmp.Or(agentErr, errors.New("the agent ran no tool, so there is no evidence"))
		if a.checkWith(store.Failed) == nil {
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
		more, moreFacts, agentErr = a.explore(ctx, missing)
		if facts = mergeFacts(moreFacts, facts); !a.crew.noteQuota(agentErr) && a.browserTrouble() == nil {
			err = a.askJudge(append(problems, more...), true)
		}
	}
	if a.verdict != nil {
		a.applyVerdict(facts)
	}
	if err != nil {
		a.crew.noteQuota(err)
		err = fmt.Errorf("the judge gave no verdict: %w", err)
		a.say(err.Error())
	}
	return cmp.Or(agentErr, err)
}

// sayWhoPays also tells a suite's reader, who does not see the steps.
func (a *attempt) sayWhoPays() {
	for _, line := range a.crew.payers {
		a.say(line)
		if a.shared == nil {
			continue
		}
		if _, told := a.shared.toldPayers.LoadOrStore(line, true); !told {
			a.shared.say(line)
		}
	}
}

// missingEvidence says what the judge did not see, if that alone would leave the step unverified
// and it has not had its second look.
func (a *attempt) missingEvidence() (missing []string) {
	if a.verdict == nil || a.verdict.LookedAgain || a.verdict.Blocked != "" || a.checkWith(store.Failed) != nil {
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

// explore sends the agent, and returns the two lists that it ends with.
func (a *attempt) explore(ctx context.Context, missing []string) (problems, facts []string, err error) {
	closing, err := a.sendAgent(ctx, a.prompt(missing))
	if err != nil {
		err = fmt.Errorf("the agent did not finish: %w", err)
		a.say(err.Error())
	}
	problems, facts = readClosing(a.session.Safe(closing))
	return problems, facts, err
}

func (a *attempt) sendAgent(ctx context.Context, prompt string) (closing string, err error) {
	timeouts := a.app.Settings.Timeouts
	if a.spec.Timeout == 0 {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeoutCause(ctx, timeouts.Step, fmt.Errorf("the step took longer than %s (timeouts.step)", timeouts.Step))
		defer cancel()
	}
	ctx, stop := context.WithCancelCause(ctx)
	defer stop(nil)

	var mu sync.Mutex
	printed, earlierCalls := 0, len(a.spec.Checks)
	for _, call := range a.calls {
		earlierCalls = max(earlierCalls, call.Number)
	}
	return a.crew.coder.Run(ctx, coder.Task{
		Prompt: a.session.Safe(prompt), Place: a.checker.WithCaptures(a.place), Silence: timeouts.Silence, Mask: a.session.Safe,
		Emit: func(event store.Event) {
			mu.Lock()
			defer mu.Unlock()
			if printed += len(event.Text); printed > maxStepOutput {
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
