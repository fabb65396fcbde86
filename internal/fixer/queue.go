package fixer

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/gofrs/flock"

	"github.com/proctor-qa/proctor/internal/app"
	"github.com/proctor-qa/proctor/internal/text"
	"github.com/proctor-qa/proctor/internal/worker"
	"github.com/proctor-qa/proctor/store"
)

// MaxInstructions bounds what a user may tell the coder.
const MaxInstructions = 64 << 10

const queuePollInterval = 250 * time.Millisecond

// Request asks for one finding to be fixed, with all that share its cause.
type Request struct {
	Finding string
	// Instructions take the place of the finding's hint.
	Instructions string
	Coder        string
	NoSandbox    bool
}

// Spec is what a worker is launched with: a new request, or a task that is waiting.
type Spec struct {
	Request
	Task string
}

// Start queues a fix. Its run begins at once, in a process of its own, and waits there for its turn.
func Start(r Request) (store.Run, error) { return worker.Launch(store.KindFix, Spec{Request: r}) }

// Prepare prepares a task's run; it is the worker's job for fixes.
func Prepare(ctx context.Context, a *app.App, spec Spec) (worker.PreparedRun, error) {
	j := &job{app: a}
	var err error
	if spec.Task == "" {
		err = j.enqueue(ctx, spec.Request)
	} else {
		err = j.adopt(ctx, spec.Task)
	}
	if err != nil {
		return worker.PreparedRun{}, err
	}
	return j.prepareRun(), nil
}

func (j *job) enqueue(ctx context.Context, r Request) error {
	if len(r.Instructions) > MaxInstructions {
		return app.BadInputf("the instructions are longer than %s; shorten them", text.Size(MaxInstructions))
	}
	problem, err := j.app.Store.Problem(r.Finding)
	if err != nil {
		return err
	}
	f := problem[0]
	if !slices.ContainsFunc(problem, func(f store.Finding) bool { return f.Status.Unresolved() }) {
		return app.BadInputf("finding %s is %s; to fix it all the same, first run `proctor finding reopen %[1]s`",
			f.ID, f.Status)
	}
	j.task = store.NewFixTask(f)
	j.task.Coder = r.Coder
	j.task.NoSandbox = r.NoSandbox
	if err := j.loadSettings(ctx); err != nil {
		return err
	}
	j.task.Instructions = j.app.Safe(j.project)(r.Instructions)
	if err := j.claim(); err != nil {
		return err
	}
	queued, err := j.app.Store.QueueFixes(f.ProjectID, func(earlier []store.FixTask) ([]store.FixTask, error) {
		for _, other := range earlier {
			if other.Problem == j.task.Problem && other.State.Active() {
				return nil,
					app.BadInputf(
						"fix %s for this problem is already %s; see it with `proctor fix show %[1]s`, or drop it with `proctor fix cancel %[1]s`",
						other.ID,
						other.State,
					)
			}
		}
		return []store.FixTask{j.task}, nil
	})
	if err != nil {
		_ = os.RemoveAll(j.app.Store.RunDir(j.task.ID))
		return err
	}
	j.task = queued[0]
	return nil
}

// adopt makes this process the worker of a task that was queued without one.
func (j *job) adopt(ctx context.Context, id string) (err error) {
	j.task.ID = id
	if err := j.claim(); err != nil {
		return err
	}
	j.task, err = j.app.Store.Fix(id)
	if err != nil {
		return err
	}
	if _, err := j.app.Store.Run(id); !errors.Is(err, store.ErrNotFound) || j.task.State != store.FixWaiting {
		return fmt.Errorf("fix %s has been taken", id)
	}
	if err := j.loadSettings(ctx); err != nil {
		// The other waiting tasks would fail in the same way. A later site check queues them again.
		return errors.Join(err, cancelUnstarted(j.app, j.task.ProjectID, "it could not start: "+err.Error()))
	}
	return nil
}

// claim makes this process the task's only worker, for as long as it lives.
func (j *job) claim() error {
	dir := j.app.Store.RunDir(j.task.ID)
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return err
	}
	j.lock = flock.New(filepath.Join(dir, "claim"))
	if locked, err := j.lock.TryLock(); !locked {
		return errors.Join(fmt.Errorf("fix %s has been taken", j.task.ID), err)
	}
	return nil
}

// awaitTurn returns when every earlier task of the project has ended.
func (j *job) awaitTurn(ctx context.Context) error {
	for shown := 0; ; {
		queue, err := j.app.Store.FixQueue(j.task.ProjectID)
		if err != nil {
			return err
		}
		ahead := slices.IndexFunc(queue, func(task store.FixTask) bool { return task.ID == j.task.ID })
		if ahead <= 0 {
			return nil
		}
		if ahead != shown {
			shown = ahead
			j.emit(store.Event{Kind: store.EventNotice, Text: text.Count(ahead, "task") + " ahead in the queue"})
		}
		if !j.app.Store.Alive(queue[0].ID) {
			tryResume(j.app, j.task.ProjectID)
		}
		select {
		case <-ctx.Done():
			return context.Cause(ctx)
		case <-time.After(queuePollInterval):
		}
	}
}

// Resume starts the next task of each queue that has no live worker, and returns those tasks. An empty projectID
// means every project.
func Resume(a *app.App, projectID string) (started []store.FixTask, err error) {
	for _, task := range CloseOrphanedTasks(a, projectID) {
		// Whichever worker claims the task records what becomes of it.
		if _, launchErr := worker.Launch(store.KindFix, Spec{Task: task.ID}); launchErr != nil {
			err = errors.Join(err, launchErr)
		} else {
			started = append(started, task)
		}
	}
	return started, err
}

func tryResume(a *app.App, projectID string) { _, _ = Resume(a, projectID) }

// CloseOrphanedTasks closes the tasks whose worker died, and returns the tasks that are first in their queue
// and have no worker. It starts nothing. If the store cannot be written, a later call tries again.
func CloseOrphanedTasks(a *app.App, projectID string) (next []store.FixTask) {
	queue, _ := a.Store.FixQueue(projectID)
	queueIsBusy := map[string]bool{}
	for _, task := range queue {
		if a.Store.Alive(task.ID) {
			queueIsBusy[task.ProjectID] = true
			continue
		}
		if task.State == store.FixWaiting && queueIsBusy[task.ProjectID] && task.Auto {
			continue
		}
		switch run, err := a.Store.Run(task.ID); {
		case errors.Is(err, store.ErrNotFound) && task.State == store.FixWaiting:
			if !queueIsBusy[task.ProjectID] {
				next = append(next, task)
			}
		case run.Status == store.Running:
		case err == nil || errors.Is(err, store.ErrNotFound):
			if closeOrphaned(a, task.ID, run.Reason) == nil {
				continue
			}
		}
		queueIsBusy[task.ProjectID] = true
	}
	return next
}

// closeOrphaned ends a task whose worker is gone. A task that had stored its commit has passed the gate, so the branch
// is moved to that commit if it is not there yet.
func closeOrphaned(a *app.App, id, reason string) error {
	_ = worker.Recover(a)
	task, err := a.Store.Fix(id)
	if err != nil || !task.State.Active() {
		return err
	}
	previousState := task.State
	task.State = store.FixInterrupted
	task.Reason = reason
	task.Ended = time.Now()
	if task.Commit != "" {
		target := targetRepo{dir: task.Repo, branch: task.Branch}
		if err := target.moveBranch(context.Background(), task.Tip, task.Commit); err != nil {
			task.Commit = ""
		} else {
			task.State = store.FixCommitted
			task.Reason = "interrupted after the commit, so it may not have been published"
		}
	}
	return a.Store.UpdateFix(task, previousState)
}

// Cancel takes a task out of the queue, and waits until it has stopped.
func Cancel(ctx context.Context, a *app.App, ref string) (store.FixTask, error) {
	task, err := a.Store.Fix(ref)
	if err != nil {
		return task, err
	}
	if !task.State.Active() {
		return task, app.BadInputf("fix %s has ended already: %s", task.ID, task.State)
	}
	if !a.Store.Alive(task.ID) {
		// A conflict means that a worker has just taken it.
		if err := cancelWaiting(a, task, worker.ErrCancelled.Error()); err != nil && !errors.Is(err, store.ErrConflict) {
			return task, err
		}
	}
	if a.Store.Alive(task.ID) {
		if err := a.Store.Cancel(task.ID); err != nil {
			return task, err
		}
		if _, err := worker.Wait(ctx, a, task.ID); err != nil {
			return task, err
		}
	}
	tryResume(a, task.ProjectID)
	return a.Store.Fix(task.ID)
}

func cancelWaiting(a *app.App, task store.FixTask, reason string) error {
	task.State = store.FixCancelled
	task.Reason = text.Line(reason)
	task.Ended = time.Now()
	return a.Store.UpdateFix(task, store.FixWaiting)
}

// cancelUnstarted cancels the waiting tasks that have no worker.
func cancelUnstarted(a *app.App, projectID, reason string) error {
	queue, err := a.Store.FixQueue(projectID)
	for _, task := range queue {
		if task.State == store.FixWaiting && !a.Store.Alive(task.ID) {
			err = errors.Join(err, cancelWaiting(a, task, reason))
		}
	}
	return err
}
