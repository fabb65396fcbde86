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
	// MaxAttempts is how many failures in a row make auto-fix give up on a problem.
	MaxAttempts = 3
	// MaxFailures is how many failed tasks in a row stop auto-fix for the project, since its gate or coder is probably
	// broken.
	MaxFailures = 5
	// MaxAutoQueue is the longest queue that auto-fix makes, which bounds what one site check can spend.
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
		ProjectID: p.ID, Statuses: []store.FindingStatus{store.FindingOpen},
		Kind: store.KindSite, Steps: []string{audit.A11y, audit.Link},
	})
	if err != nil {
		return []string{"Auto-fix queued nothing: " + err.Error()}
	}
	problems := store.Problems(slices.DeleteFunc(findings, func(f store.Finding) bool { return f.LastRun != runID }))
	defer tryResume(a, p.ID)
	if len(problems) == 0 {
		return nil
	}
	probe := &job{app: a, task: store.FixTask{ProjectID: p.ID}}
	if err := probe.loadSettings(ctx); err != nil {
		return []string{"Auto-fix queued nothing: " + err.Error()}
	}
	if _, err := a.Store.QueueFixes(p.ID, func(earlier []store.FixTask) (tasks []store.FixTask, _ error) {
		tasks, notices = chooseTasks(p, problems, earlier, time.Now())
		return tasks, nil
	}); err != nil {
		return []string{"Auto-fix queued nothing: " + err.Error()}
	}
	return notices
}

// skipReason is the reason why auto-fix does not queue a problem.
type skipReason int

const (
	notSkipped skipReason = iota
	inQueue
	exhausted
	unpublished
	coolingDown
	queueFull
)

// chooseTasks returns the tasks to queue for the problems, and notices about what was queued and skipped.
func chooseTasks(
	p store.Project, problems [][]store.Finding, earlier []store.FixTask, now time.Time,
) (tasks []store.FixTask, notices []string) {
	settings := Settings(p)
	if isPaused(earlier, settings) {
		return nil, []string{"Auto-fix has stopped, as " + pauseReason(p)}
	}
	history := map[string][]store.FixTask{}
	room := MaxAutoQueue
	for _, task := range earlier {
		history[task.Problem] = append(history[task.Problem], task)
		if task.State.Active() {
			room--
		}
	}
	skipped := map[skipReason][]string{}
	for _, problem := range problems {
		task := store.NewFixTask(problem[0])
		task.Auto = true
		why := skipReasonFor(history[task.Problem], settings, now)
		if why == notSkipped && len(tasks) >= room {
			why = queueFull
		}
		skipped[why] = append(skipped[why], task.Finding)
		if why == notSkipped {
			tasks = append(tasks, task)
		}
	}
	for why, format := range []string{
		notSkipped: "Auto-fix queued %[1]s. See `proctor fix list %[3]s`.",
		exhausted: fmt.Sprintf("Auto-fix has stopped trying %%[1]s after %d failed fixes each: %%[2]s. Use `proctor finding fix` with --instructions.",
			MaxAttempts),
		unpublished: "Auto-fix left %[1]s whose fix is committed but not published: %[2]s.",
		coolingDown: fmt.Sprintf("Auto-fix left %%[1]s that it tried within the last %g hours.", Cooldown.Hours()),
		queueFull:   fmt.Sprintf("Auto-fix left %%[1]s for a later check: the queue holds %d.", MaxAutoQueue),
	} {
		if ids := skipped[skipReason(why)]; len(ids) > 0 && format != "" {
			notices = append(notices,
				fmt.Sprintf(format, text.Count(len(ids), "problem"), joinFirstFew(ids), text.ShellWord(p.Name)))
		}
	}
	return tasks, notices
}

// skipReasonFor decides from a problem's earlier tasks, oldest first, whether to skip the problem.
func skipReasonFor(history []store.FixTask, settings store.FixSettings, now time.Time) skipReason {
	if len(history) == 0 {
		return notSkipped
	}
	last := history[len(history)-1]
	switch {
	case last.State.Active() || last.State == store.FixCommitted:
		return inQueue
	case last.State == store.FixReopened && !last.Published:
		return unpublished
	case countStreak(history, settings, store.FixFailed, store.FixInterrupted, store.FixReopened) >= MaxAttempts:
		return exhausted
	case now.Sub(last.Queued) < Cooldown:
		return coolingDown
	}
	return notSkipped
}

// countStreak counts the newest tasks that ended in one of the given states, back to
// the last success or to when the settings were saved.
func countStreak(tasks []store.FixTask, settings store.FixSettings, states ...store.FixState) (n int) {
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

func isPaused(tasks []store.FixTask, settings store.FixSettings) bool {
	return countStreak(tasks, settings, store.FixFailed) >= MaxFailures
}

func pauseReason(p store.Project) string {
	return fmt.Sprintf(
		"%d fixes in a row failed. `proctor fix list %s` says why; `proctor fix set %[2]s --auto on` starts it again.",
		MaxFailures,
		text.ShellWord(p.Name),
	)
}
