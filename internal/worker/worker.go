// Package worker holds what every kind of run shares: starting it in a detached process, recording it with secrets
// masked, following and cancelling it, and the rule for its status.
package worker

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"runtime/debug"
	"time"

	"github.com/proctor-qa/proctor/coder"
	"github.com/proctor-qa/proctor/internal/app"
	"github.com/proctor-qa/proctor/internal/llm"
	"github.com/proctor-qa/proctor/report"
	"github.com/proctor-qa/proctor/store"
)

// ErrCancelled is the cause of a run's context when the user stopped it.
var ErrCancelled = errors.New("cancelled by the user")

// TimedOut is the cause of a run's context when it has used up its time.
func TimedOut(limit time.Duration) error {
	return fmt.Errorf("the run reached its --timeout of %s", limit)
}

const pollInterval = 25 * time.Millisecond

// PreparedRun is a run that is ready to start.
type PreparedRun struct {
	Project store.Project
	// Run needs its Kind; the id, project, status and times are filled in.
	Run store.Run
	// Steps need ID and Title; they are numbered and start as pending.
	Steps  []store.Step
	Detail store.Detail
	// Timeout and MaxCost stop the run; zero is no limit.
	Timeout time.Duration
	MaxCost float64
	// Began, if set, is an earlier moment from which Timeout counts.
	Began time.Time
	// Parent, if set, is the run that this one is part of. Costs are added to it, and stopping it stops this run.
	Parent *Session
	// Execute does the work. context.Cause(ctx) says why it should stop.
	Execute func(ctx context.Context, s *Session) Ending
}

// Ending is how a run came out; Session.Conclude applies the usual rule.
type Ending struct {
	Status store.Status
	Reason string
	// Leftovers says what teardown did not undo. It is added to the reason however the run was stopped.
	Leftovers string
	// Narrator, if set, writes the report's summary and recommendations.
	SummaryModel llm.Model
}

// Run carries out plan in this process; cancelling ctx cancels the run.
// started, if set, is called once the run is stored.
func Run(ctx context.Context, a *app.App, plan PreparedRun, started func(store.Run)) (store.Result, error) {
	id, err := runToEnd(ctx, a, plan, started)
	if err != nil {
		return store.Result{}, err
	}
	return a.Store.Result(id)
}

func runToEnd(ctx context.Context, a *app.App, plan PreparedRun, started func(store.Run)) (runID string, err error) {
	s, err := beginSession(a, plan)
	if err != nil {
		return "", err
	}
	defer s.recorder.Close()
	s.buffer = startWriteBuffer(s.recorder, s.StopIfUnwritten)
	defer s.buffer.close()
	if started != nil {
		started(s.run)
	}
	work, release := s.watchLimits(ctx, plan)
	defer release()

	ending := execute(work, s, plan)
	ending = ending.withStop(context.Cause(work)).withLeft(ending.Leftovers)
	s.closeSteps(ending)
	a.Dispose(s.ID())
	if err := s.finish(work, ending); err != nil {
		s.recorder.Abandon(cmp.Or(s.storeErr, err))
		return "", err
	}
	return s.ID(), nil
}

// execute calls plan.Execute, and turns a panic into an incomplete run.
func execute(ctx context.Context, s *Session, plan PreparedRun) (ending Ending) {
	defer func() {
		if p := recover(); p != nil {
			log := crashLog(s.app, s.ID())
			_ = os.WriteFile(log, debug.Stack(), 0o600)
			ending = Ending{
				Status: store.Incomplete, Reason: fmt.Sprintf("proctor crashed: %v; please report it with %s", p, log),
			}
		}
	}()
	return plan.Execute(ctx, s)
}

func crashLog(a *app.App, runID string) string {
	return filepath.Join(a.Store.RunDir(runID), "crash.log")
}

// watchLimits returns the context that the work runs under, and ends it on a timeout or a request to cancel. A second
// request also ends the contexts of Session.GraceContext and Session.StartCleanup.
func (s *Session) watchLimits(parent context.Context, plan PreparedRun) (work context.Context, release func()) {
	cleanup, endCleanup := context.WithCancelCause(context.WithoutCancel(parent))
	grace, endGrace := context.WithCancelCause(cleanup)
	work, s.cancelWork = context.WithCancelCause(grace)
	s.cleanupCtx = cleanup
	s.graceCtx = grace
	s.cancelGrace = endGrace
	var unhook func() bool
	if suite := plan.Parent; suite == nil {
		unhook = context.AfterFunc(parent, func() { s.cancelWork(ErrCancelled) })
	} else {
		unhookWork := context.AfterFunc(parent, func() { s.cancelWork(context.Cause(parent)) })
		unhookGrace := context.AfterFunc(suite.graceCtx, func() { s.cancelGrace(context.Cause(suite.graceCtx)) })
		unhookCleanup := context.AfterFunc(suite.cleanupCtx, func() { endCleanup(ErrCancelled) })
		unhook = func() bool {
			unhookWork()
			unhookGrace()
			return unhookCleanup()
		}
	}
	var deadline <-chan time.Time
	if plan.Timeout > 0 {
		deadline = time.After(plan.Timeout - time.Since(cmp.Or(plan.Began, s.run.Started)))
	}
	s.enforceMaxCost(s.run.Usage)
	go func() {
		ticker := time.NewTicker(4 * pollInterval)
		defer ticker.Stop()
		for {
			select {
			case <-cleanup.Done():
				return
			case <-deadline:
				if !s.cleaningUp.Load() {
					s.cancelGrace(TimedOut(plan.Timeout))
				}
			case <-ticker.C:
				if requests := s.recorder.Cancels(); requests > 1 {
					endCleanup(ErrCancelled)
				} else if requests == 1 {
					s.cancelWork(ErrCancelled)
				}
			}
		}
	}()
	return work, func() {
		unhook()
		endCleanup(nil)
	}
}

// closeSteps gives a final status to the steps that are still pending or running.
func (s *Session) closeSteps(ending Ending) {
	var open []store.Step
	for _, step := range s.Steps() {
		switch step.Status {
		case store.Pending:
			step.Status = store.Skipped
			step.Reason = "not reached"
		case store.Running:
			step.Status = store.Cancelled
			step.Reason = ending.Reason
			step.Ended = time.Now()
		default:
			continue
		}
		open = append(open, step)
	}
	s.SaveSteps(open...)
}

func (s *Session) finish(ctx context.Context, ending Ending) error {
	s.updateInMemory(func(run *store.Run, _ *store.Detail) {
		run.Ended = time.Now()
		// A suite has already counted those of its flows.
		run.OpenProblems += s.countOpenProblems()
	})
	if ending.SummaryModel != nil {
		s.writeSummary(ctx, ending)
	}
	s.Emit(store.Event{Kind: store.EventRun})
	s.buffer.flush()
	s.updateInMemory(func(run *store.Run, _ *store.Detail) {
		run.Status = ending.Status
		run.Reason = ending.Reason
		run.Ended = time.Now()
		if s.storeErr != nil && run.Status == store.Passed {
			run.Status = store.Incomplete
			run.Reason = s.storeErr.Error()
		}
	})
	return s.recorder.Finish(s.run, s.detail)
}

func (s *Session) writeSummary(ctx context.Context, ending Ending) {
	s.Progress("writing the report")
	result := s.Result()
	result.Status = ending.Status
	result.Reason = ending.Reason
	summary, recommendations, usage, err := report.Narrate(ctx, ending.SummaryModel, result, s.Say)
	s.SpendSupervisor(usage)
	if err != nil {
		s.Notice("The report has no summary from the model: " + err.Error())
		return
	}
	s.updateInMemory(func(_ *store.Run, detail *store.Detail) {
		detail.Summary = summary
		detail.Recommendations = recommendations
	})
}

// Recover cleans up after runs whose process died: it ends what they left running, and removes their disposable files.
// It returns only an error of reading the store; if the store cannot be written, a later call tries again.
func Recover(a *app.App) error {
	dead, err := a.Store.Abandoned()
	for _, run := range dead {
		coder.Sweep(run.ID)
		a.Dispose(run.ID)
		_ = a.Store.CloseAbandoned(run)
	}
	return err
}
