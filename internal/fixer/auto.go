package fixer

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/proctor-qa/proctor/internal/app"
	"github.com/proctor-qa/proctor/internal/site/audit"
	"github.com/proctor-qa/proctor/internal/text"
	"github.com/proctor-qa/proctor/store"
)

// The bounds of auto-fix.
const (
	// Cooldown is the least time between two tasks for one problem.
	Cooldown = 6 * time.Hour
	// MaxAttempts failures in a row leave a problem to a person.
	MaxAttempts = 3
	// MaxFailures tasks that fail in a row stop auto-fix for the project: its gate or coder is broken.
	MaxFailures = 5
	// MaxAutoQueue bounds what one check can set out to spend.
	MaxAutoQueue = 50
)

// Auto queues a task for each problem that a site check saw and that is safe
// to fix unasked, and starts the queue. It returns what the report should say.
func Auto(ctx context.Context, a *app.App, projectID, runID string) (notices []string) {
	p, err := a.Store.Project(projectID)
	if err != nil || Settings(p).AutoOff || Ready(p) != nil {
		return nil
	}
	findings, err := a.Store.FindingsOf(store.FindingFilter{
		ProjectID: p.ID, Statuses: []store.FindingStatus{store.FindingOpen}, Kind: store.KindSite, Steps: []string{audit.A11y, audit.Link},
	})
	if err != nil {
		return []string{"Auto-fix queued nothing: " + err.Error()}
	}
	problems := store.Problems(slices.DeleteFunc(findings, func(f store.Finding) bool { return f.LastRun != runID }))
	defer resume(a, p.ID)
	if len(problems) == 0 {
		return nil
	}
	trial := &job{app: a, task: store.FixTask{ProjectID: p.ID}}
	if err := trial.equip(ctx); err != nil {
		return []string{"Auto-fix queued nothing: " + err.Error()}
	}
	if _, err := a.Store.QueueFixes(p.ID, func(earlier []store.FixTask) (tasks []store.FixTask, _ error) {
		tasks, notices = choose(p, problems, earlier, time.Now())
		return tasks, nil
	}); err != nil {
		return []string{"Auto-fix queued nothing: " + err.Error()}
	}
	return notices
}

// hold is why auto-fix leaves a problem alone.
type hold int

const (
	notHeld hold = iota
	inQueue
	exhausted
	unpublished
	coolingDown
	overflow
)

func choose(p store.Project, problems [][]store.Finding, earlier []store.FixTask, now time.Time) (tasks []store.FixTask, notices []string) {
	settings := Settings(p)
	if paused(earlier, settings) {
		return nil, []string{"Auto-fix has stopped, as " + pauseReason(p)}
	}
	history, room := map[string][]store.FixTask{}, MaxAutoQueue
	for _, task := range earlier {
		history[task.Problem] = append(history[task.Problem], task)
		if task.State.Active() {
			room--
		}
	}
	held := map[hold][]string{}
	for _, problem := range problems {
		task := store.NewFixTask(problem[0])
		task.Auto = true
		why := holdFor(history[task.Problem], settings, now)
		if why == notHeld && len(tasks) >= room {
			why = overflow
		}
		if held[why] = append(held[why], task.Finding); why == notHeld {
			tasks = append(tasks, task)
		}
	}
	for why, format := range []string{
		notHeld:     "Auto-fix queued %[1]s. See `proctor fix list %[3]s`.",
		exhausted:   fmt.Sprintf("Auto-fix has stopped trying %%[1]s after %d failed fixes each: %%[2]s. Use `proctor finding fix` with --instructions.", MaxAttempts),
		unpublished: "Auto-fix left %[1]s whose fix is committed but not published: %[2]s.",
		coolingDown: fmt.Sprintf("Auto-fix left %%[1]s that it tried within the last %g hours.", Cooldown.Hours()),
		overflow:    fmt.Sprintf("Auto-fix left %%[1]s for a later check: the queue holds %d.", MaxAutoQueue),
	} {
		if ids := held[hold(why)]; len(ids) > 0 && format != "" {
			notices = append(notices, fmt.Sprintf(format, text.Count(len(ids), "problem"), listed(ids), text.ShellWord(p.Name)))
		}
	}
	return tasks, notices
}

// holdFor looks at one problem's tasks, which are oldest first.
func holdFor(history []store.FixTask, settings store.FixSettings, now time.Time) hold {
	if len(history) == 0 {
		return notHeld
	}
	last := history[len(history)-1]
	switch {
	case last.State.Active() || last.State == store.FixCommitted:
		return inQueue
	case last.State == store.FixReopened && !last.Published:
		return unpublished
	case streak(history, settings, store.FixFailed, store.FixInterrupted, store.FixReopened) >= MaxAttempts:
		return exhausted
	case now.Sub(last.Queued) < Cooldown:
		return coolingDown
	}
	return notHeld
}

// streak counts the newest tasks that ended in one of the given states, back to
// the last success or to when the settings were saved.
func streak(tasks []store.FixTask, settings store.FixSettings, states ...store.FixState) (n int) {
	for _, task := range slices.Backward(tasks) {
		switch {
		case task.State.Active() || task.State == store.FixCancelled:
		case task.Ended.Before(settings.Saved):
			return n
		case slices.Contains(states, task.State):
			n++
		case task.Commit != "":
			return n
		}
	}
	return n
}

func paused(tasks []store.FixTask, settings store.FixSettings) bool {
	return streak(tasks, settings, store.FixFailed) >= MaxFailures
}

func pauseReason(p store.Project) string {
	return fmt.Sprintf("%d fixes in a row failed. `proctor fix list %s` says why; `proctor fix set %[2]s --auto on` starts it again.", MaxFailures, text.ShellWord(p.Name))
}
