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
	closing, agentErr := a.sendAgent(ctx)
	if agentErr != nil {
		agentErr = fmt.Errorf("the agent did not finish: %w", agentErr)
		a.say(agentErr.Error())
	}
	if !slices.ContainsFunc(a.calls[len(a.checks):], func(c judge.Call) bool { return c.Finished }) {
		agentErr = cmp.Or(agentErr, errors.New("the agent ran no tool, so there is no evidence"))
		if a.checkWith(store.Failed) == nil {
			return agentErr
		}
	}
	problems, facts := readClosing(a.session.Safe(closing))
	a.record.Facts = facts
	if err := a.askJudge(problems); err != nil {
		err = fmt.Errorf("the judge gave no verdict: %w", err)
		a.say(err.Error())
		return cmp.Or(agentErr, err)
	}
	return agentErr
}

func (a *attempt) sendAgent(ctx context.Context) (closing string, err error) {
	timeouts := a.app.Settings.Timeouts
	ctx, cancel := context.WithTimeoutCause(ctx, timeouts.Step, fmt.Errorf("the step took longer than %s (timeouts.step)", timeouts.Step))
	defer cancel()
	ctx, stop := context.WithCancelCause(ctx)
	defer stop(nil)

	var mu sync.Mutex
	printed := 0
	return a.crew.coder.Run(ctx, coder.Task{
		Prompt: a.session.Safe(a.prompt()), Place: a.stage.place, Silence: timeouts.Silence, Mask: a.session.Safe,
		Emit: func(event store.Event) {
			mu.Lock()
			defer mu.Unlock()
			if printed += len(event.Text); printed > maxStepOutput {
				stop(fmt.Errorf("it printed more than %s in one step", text.Size(maxStepOutput)))
				return
			}
			if event.Call > 0 {
				event.Call += len(a.checks)
			}
			a.calls = withEvent(a.calls, a.emit(event))
		},
		Spend: func(usage cost.Usage) {
			mu.Lock()
			defer mu.Unlock()
			a.record.CoderUsage = a.record.CoderUsage.Plus(usage)
			a.session.SpendCoder(usage)
		},
	})
}

// withEvent adds a call to calls, or completes one with its result.
func withEvent(calls []judge.Call, event store.Event) []judge.Call {
	if event.Kind == store.EventCall {
		return append(calls, judge.Call{Number: event.Call, Tool: event.Tool, Command: event.Text, Pinned: event.Pinned})
	}
	if i := slices.IndexFunc(calls, func(c judge.Call) bool { return c.Number == event.Call }); i >= 0 && event.Kind == store.EventResult {
		calls[i].Output, calls[i].Exit, calls[i].Cut, calls[i].Finished = event.Text, event.Exit, event.Cut, true
	}
	return calls
}

func (a *attempt) askJudge(leads []string) error {
	uncovered := a.spec.Uncovered()
	c := judge.Case{
		Goal: a.flow.Goal, Step: a.spec, Notes: a.notes(), Facts: a.recentFacts(), Leads: leads,
		FailedChecks: a.failedChecks(), Calls: a.calls, Known: a.memory.known(a.spec.ID), Notify: a.say,
	}
	for _, number := range uncovered {
		c.Criteria = append(c.Criteria, a.record.Criteria[number-1].Text)
	}
	a.emit(store.Event{Kind: store.EventProgress, Text: "judging the evidence"})
	verdict, err := judge.Decide(a.session.Grace(), a.crew.model, c)
	a.record.SupervisorUsage = verdict.Usage
	a.session.SpendSupervisor(verdict.Usage)
	if err != nil {
		return err
	}
	a.verdict = &verdict
	for i, number := range uncovered {
		a.record.Criteria[number-1] = verdict.Criteria[i]
	}
	a.record.Branch = verdict.Branch
	a.record.Facts = slices.Compact(append(a.record.Facts, verdict.Facts...))
	a.addBugs(verdict.Bugs)
	return nil
}

// addBugs lets the judge's bugs complete the findings of failed checks, and adds the rest.
func (a *attempt) addBugs(bugs []store.Finding) {
	fromChecks, completed := len(a.findings), map[int]bool{}
	for _, bug := range bugs {
		i := slices.IndexFunc(a.findings[:fromChecks], func(f store.Finding) bool { return f.ID == bug.ID || citesSameCall(f, bug) })
		if i < 0 && bug.ID == "" && fromChecks == 1 && !completed[0] {
			i = 0
		}
		if i >= 0 && !completed[i] && !bug.Unconfirmed {
			a.findings[i], completed[i] = complete(a.findings[i], bug), true
			continue
		}
		bug.ID = cmp.Or(bug.ID, store.FindingID(a.Project.ID, a.spec.ID, strings.ToLower(text.Line(bug.Title))))
		a.findings = append(a.findings, bug)
	}
}

func citesSameCall(fromCheck, bug store.Finding) bool {
	return slices.ContainsFunc(bug.Evidence, func(e store.Evidence) bool { return e.Call == fromCheck.Evidence[0].Call })
}

// complete adds the judge's account to a failed check's own command, expected and actual.
func complete(f, bug store.Finding) store.Finding {
	f.Title, f.Severity, f.Blocking = bug.Title, bug.Severity, bug.Blocking
	f.Expected = bug.Expected + "\nThe pinned check wants " + f.Expected
	f.Actual = bug.Actual + "\nThe pinned check got " + f.Actual
	f.Reproduce = bug.Reproduce + "\nThe pinned check: " + f.Reproduce
	f.Evidence = append(f.Evidence, bug.Evidence...)
	return f
}
