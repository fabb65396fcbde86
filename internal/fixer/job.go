package fixer

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/gofrs/flock"

	"github.com/proctor-qa/proctor/coder"
	"github.com/proctor-qa/proctor/coder/sandbox"
	"github.com/proctor-qa/proctor/internal/app"
	"github.com/proctor-qa/proctor/internal/text"
	"github.com/proctor-qa/proctor/internal/worker"
	"github.com/proctor-qa/proctor/store"
)

// job is the state of one fix task inside its worker.
type job struct {
	app  *app.App
	task store.FixTask
	lock *flock.Flock

	project     store.Project
	settings    store.FixSettings
	level       sandbox.Level
	coder       coder.Coder
	coderStatus coder.Status

	session *worker.Session
	step    store.Step
	calls   int

	findings []store.Finding
	worktree worktree
	place    coder.Place
	// parent is the commit that the fix builds on, and prepared is its tree after the setup command.
	parent, treeAfterSetup string
	edits                  []edit
	// candidate is the commit that goes on the fix branch if it passes the gate.
	candidate string
}

// fixStep is one step of a fix's run. Its run function returns a remark to show if the step passes.
type fixStep struct {
	id, title string
	run       func(*job, context.Context) (remark string, err error)
}

var fixSteps = []fixStep{
	{"queue", "Wait for its turn", (*job).startWhenFirst},
	{"worktree", "Make a worktree", (*job).makeWorktree},
	{"setup", "Set it up", (*job).runSetup},
	{"edit", "Make the change", (*job).runCoder},
	{"paths", "Check the change", (*job).checkChange},
	{"gate", "Pass the gate", (*job).runGate},
	{"commit", "Commit", (*job).commit},
	{"publish", "Publish", (*job).publish},
}

// errNoCommand makes a step count as skipped.
var errNoCommand = errors.New("the project has no command for this")

// cancellation is the error of a task that is no longer wanted when its turn comes. The task counts as cancelled.
type cancellation struct{ error }

// loadSettings loads the project's current settings, sandbox level and coder. It fails on anything that would
// stop every fix.
func (j *job) loadSettings(ctx context.Context) (err error) {
	j.project, err = j.app.Store.Project(j.task.ProjectID)
	if err != nil {
		return err
	}
	j.settings = Settings(j.project)
	if err := cmp.Or(Ready(j.project), app.CheckSecrets(j.project)); err != nil {
		return err
	}
	if r, _ := chooseRepo(j.project, j.settings); r.URL == "" {
		if _, err := openLocal(ctx, r, j.settings); err != nil {
			return err
		}
	}
	j.level, err = app.SandboxLevel(j.task.NoSandbox)
	if err != nil {
		return err
	}
	if j.coder != nil {
		return nil
	}
	name, err := j.app.CoderName(j.task.Coder, j.project)
	if err != nil {
		return err
	}
	j.coder, err = j.app.Coder(ctx, name)
	if err != nil {
		return err
	}
	j.coderStatus, err = j.app.CoderStatus(ctx, j.coder, j.project)
	return err
}

func (j *job) prepareRun() worker.PreparedRun {
	prepared := worker.PreparedRun{
		Project: j.project, Execute: j.execute,
		Run: store.Run{
			ID: j.task.ID, Kind: store.KindFix, Title: "Fix: " + j.task.Title, Coder: j.coder.Name(), Sandbox: string(j.level),
		},
	}
	for _, each := range fixSteps {
		prepared.Steps = append(prepared.Steps, store.Step{ID: each.id, Title: each.title})
	}
	return prepared
}

func (j *job) execute(ctx context.Context, s *worker.Session) worker.Ending {
	j.session = s
	defer tryResume(j.app, j.task.ProjectID)
	if j.level == sandbox.None {
		s.Notice("No sandbox: the coder, the setup and the gate could change any file that you can.")
	}
	err := j.runSteps(ctx)
	if err := j.saveOutcome(ctx, err); err != nil {
		return worker.Ending{Status: store.Incomplete, Reason: err.Error()}
	}
	switch {
	case err == nil:
		return worker.Ending{
			Status: store.Passed,
			Reason: fmt.Sprintf("committed %.10s to %s; the next run confirms the fix or reopens the finding",
				j.task.Commit, j.task.Branch),
		}
	case errors.As(err, new(cancellation)):
		return worker.Ending{Status: store.Cancelled, Reason: err.Error()}
	case errors.As(err, new(rejection)):
		return worker.Ending{Status: store.Failed, Reason: j.task.Reason}
	}
	return worker.Ending{Status: store.Incomplete, Reason: j.task.Reason}
}

func (j *job) runSteps(ctx context.Context) error {
	for i, each := range fixSteps {
		if ctx.Err() != nil {
			return context.Cause(ctx)
		}
		j.step = j.session.StartStep(j.session.Step(i + 1))
		j.calls = 0
		remark, err := each.run(j, ctx)
		switch {
		case err == nil:
			j.step.Status = store.Passed
		case errors.Is(err, errNoCommand):
			j.step.Status = store.Skipped
			remark = err.Error()
			err = nil
		case ctx.Err() != nil:
			j.step.Status = store.Cancelled
			err = context.Cause(ctx)
		case errors.As(err, new(cancellation)):
			j.step.Status = store.Cancelled
		case errors.As(err, new(rejection)):
			j.step.Status = store.Failed
		default:
			j.step.Status = store.Blocked
		}
		j.step.Reason = remark
		if err != nil {
			j.step.Reason = err.Error()
		}
		j.session.EndStep(j.step)
		if err != nil {
			return err
		}
	}
	return nil
}

// saveOutcome stores how the task ended.
func (j *job) saveOutcome(ctx context.Context, outcome error) error {
	previousState := j.task.State
	j.task.Ended = time.Now()
	if outcome != nil {
		j.task.Reason = text.Line(j.session.Safe(outcome.Error()))
	}
	switch {
	case j.task.Commit != "":
		j.task.State = store.FixCommitted
		if outcome != nil {
			j.task.Reason = fmt.Sprintf("committed %.10s to %s, but not published: %s",
				j.task.Commit, j.task.Branch, j.task.Reason)
		}
	case errors.As(outcome, new(cancellation)) || errors.Is(context.Cause(ctx), worker.ErrCancelled):
		j.task.State = store.FixCancelled
	default:
		j.task.State = store.FixFailed
	}
	if err := j.app.Store.UpdateFix(j.task, previousState); !errors.Is(err, store.ErrConflict) {
		return err
	}
	return nil // A conflict means that the task was cancelled while it waited.
}

// startWhenFirst waits for the earlier tasks to end, and marks this one as running. It reloads the settings and the
// findings, which may have changed during the wait.
func (j *job) startWhenFirst(ctx context.Context) (string, error) {
	if err := j.awaitTurn(ctx); err != nil {
		return "", err
	}
	if err := j.loadSettings(ctx); err != nil {
		return "", err
	}
	tasks, err := j.app.Store.Fixes(j.project.ID)
	if err != nil {
		return "", err
	}
	if j.task.Auto && (j.settings.AutoOff || isPaused(tasks, j.settings)) {
		reason := "auto-fix was switched off"
		if !j.settings.AutoOff {
			reason = "auto-fix has stopped, as " + pauseReason(j.project)
		}
		return "", cmp.Or[error](cancelUnstarted(j.app, j.project.ID, reason), cancellation{errors.New(reason)})
	}
	j.findings, err = j.app.Store.FixFindings(j.task)
	if err != nil {
		return "", err
	}
	if len(j.findings) == 0 {
		return "", cancellation{errors.New("the finding was fixed or ignored in the meantime")}
	}
	running := j.task
	running.State = store.FixRunning
	running.Started = time.Now()
	if err := j.app.Store.UpdateFix(running, store.FixWaiting); errors.Is(err, store.ErrConflict) {
		return "", cancellation{err}
	} else if err != nil {
		return "", err
	}
	j.task = running
	return "", nil
}

func (j *job) emit(event store.Event) store.Event {
	event.Step = j.step.Number
	event.Visit = j.step.Visit
	return j.session.Emit(event)
}
