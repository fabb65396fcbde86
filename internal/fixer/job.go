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

// job is one task in its worker.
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
	tree     worktree
	place    coder.Place
	// parent is the commit that the fix builds on, and prepared its tree after setup.
	parent, prepared string
	edits            []edit
	candidate        string
}

// stage is a step of a fix. do returns a remark for a step that passed.
type stage struct {
	id, title string
	do        func(*job, context.Context) (remark string, err error)
}

var stages = []stage{
	{"queue", "Wait for its turn", (*job).takeTurn},
	{"worktree", "Make a worktree", (*job).makeWorktree},
	{"setup", "Set it up", (*job).setUp},
	{"edit", "Make the change", (*job).edit},
	{"paths", "Check the change", (*job).checkChange},
	{"gate", "Pass the gate", (*job).gate},
	{"commit", "Commit", (*job).commit},
	{"publish", "Publish", (*job).publish},
}

// errNoCommand skips a stage.
var errNoCommand = errors.New("the project has no command for this")

// withdrawal ends a task that is no longer wanted when its turn comes.
type withdrawal struct{ error }

// equip reads the project as it is now, and refuses what would stop any fix.
func (j *job) equip(ctx context.Context) (err error) {
	if j.project, err = j.app.Store.Project(j.task.ProjectID); err != nil {
		return err
	}
	j.settings = Settings(j.project)
	if err := cmp.Or(Ready(j.project), app.CheckSecrets(j.project)); err != nil {
		return err
	}
	if r, _ := repository(j.project, j.settings); r.URL == "" {
		if _, err := openLocal(ctx, r, j.settings); err != nil {
			return err
		}
	}
	if j.level, err = app.SandboxLevel(j.task.NoSandbox); err != nil || j.coder != nil {
		return err
	}
	name, err := j.app.CoderName(j.task.Coder, j.project)
	if err == nil {
		j.coder, err = j.app.Coder(ctx, name)
	}
	if err == nil {
		j.coderStatus, err = j.app.CoderStatus(ctx, j.coder, j.project)
	}
	return err
}

func (j *job) plan() worker.Plan {
	plan := worker.Plan{
		Project: j.project, Execute: j.execute,
		Run: store.Run{ID: j.task.ID, Kind: store.KindFix, Title: "Fix: " + j.task.Title, Coder: j.coder.Name(), Sandbox: string(j.level)},
	}
	for _, each := range stages {
		plan.Steps = append(plan.Steps, store.Step{ID: each.id, Title: each.title})
	}
	return plan
}

func (j *job) execute(ctx context.Context, s *worker.Session) worker.Ending {
	j.session = s
	defer resume(j.app, j.task.ProjectID)
	if j.level == sandbox.None {
		s.Notice("No sandbox: the coder, the setup and the gate could change any file that you can.")
	}
	err := j.runStages(ctx)
	if err := j.settle(ctx, err); err != nil {
		return worker.Ending{Status: store.Incomplete, Reason: err.Error()}
	}
	switch {
	case err == nil:
		return worker.Ending{Status: store.Passed, Reason: fmt.Sprintf("committed %.10s to %s; the next run confirms the fix or reopens the finding", j.task.Commit, j.task.Branch)}
	case errors.As(err, new(withdrawal)):
		return worker.Ending{Status: store.Cancelled, Reason: err.Error()}
	case errors.As(err, new(rejection)):
		return worker.Ending{Status: store.Failed, Reason: j.task.Reason}
	}
	return worker.Ending{Status: store.Incomplete, Reason: j.task.Reason}
}

func (j *job) runStages(ctx context.Context) error {
	for i, each := range stages {
		if ctx.Err() != nil {
			return context.Cause(ctx)
		}
		j.step, j.calls = j.session.StartStep(j.session.Step(i+1)), 0
		remark, err := each.do(j, ctx)
		switch {
		case err == nil:
			j.step.Status = store.Passed
		case errors.Is(err, errNoCommand):
			j.step.Status, remark, err = store.Skipped, err.Error(), nil
		case ctx.Err() != nil:
			j.step.Status, err = store.Cancelled, context.Cause(ctx)
		case errors.As(err, new(withdrawal)):
			j.step.Status = store.Cancelled
		case errors.As(err, new(rejection)):
			j.step.Status = store.Failed
		default:
			j.step.Status = store.Blocked
		}
		if j.step.Reason = remark; err != nil {
			j.step.Reason = err.Error()
		}
		if j.session.EndStep(j.step); err != nil {
			return err
		}
	}
	return nil
}

// settle logs how the task ended.
func (j *job) settle(ctx context.Context, outcome error) error {
	was := j.task.State
	j.task.Ended = time.Now()
	if outcome != nil {
		j.task.Reason = text.Line(j.session.Safe(outcome.Error()))
	}
	switch {
	case j.task.Commit != "":
		j.task.State = store.FixCommitted
		if outcome != nil {
			j.task.Reason = fmt.Sprintf("committed %.10s to %s, but not published: %s", j.task.Commit, j.task.Branch, j.task.Reason)
		}
	case errors.As(outcome, new(withdrawal)) || errors.Is(context.Cause(ctx), worker.ErrCancelled):
		j.task.State = store.FixCancelled
	default:
		j.task.State = store.FixFailed
	}
	if err := j.app.Store.UpdateFix(j.task, was); !errors.Is(err, store.ErrConflict) {
		return err
	}
	return nil // It was cancelled while it waited.
}

// takeTurn waits, and then looks again at all that may have changed meanwhile.
func (j *job) takeTurn(ctx context.Context) (string, error) {
	if err := j.awaitTurn(ctx); err != nil {
		return "", err
	}
	if err := j.equip(ctx); err != nil {
		return "", err
	}
	tasks, err := j.app.Store.Fixes(j.project.ID)
	if err != nil {
		return "", err
	}
	if j.task.Auto && (j.settings.AutoOff || paused(tasks, j.settings)) {
		reason := "auto-fix was switched off"
		if !j.settings.AutoOff {
			reason = "auto-fix has stopped, as " + pauseReason(j.project)
		}
		return "", cmp.Or[error](dropUnstarted(j.app, j.project.ID, reason), withdrawal{errors.New(reason)})
	}
	if j.findings, err = j.app.Store.FixFindings(j.task); err != nil {
		return "", err
	}
	if len(j.findings) == 0 {
		return "", withdrawal{errors.New("the finding was fixed or ignored in the meantime")}
	}
	running := j.task
	running.State, running.Started = store.FixRunning, time.Now()
	if err := j.app.Store.UpdateFix(running, store.FixWaiting); errors.Is(err, store.ErrConflict) {
		return "", withdrawal{err}
	} else if err != nil {
		return "", err
	}
	j.task = running
	return "", nil
}

func (j *job) emit(event store.Event) store.Event {
	event.Step, event.Visit = j.step.Number, j.step.Visit
	return j.session.Emit(event)
}
