package tui

import (
	"context"
	"time"

	tea "charm.land/bubbletea/v2"

	"github.com/proctor-qa/proctor/store"
)

// resultMsg carries a command's result back to Update, as a function for Update to call.
type resultMsg func() tea.Cmd

// fetch does brief work, such as a store transaction, and then applies its
// result. Keys wait for it, and an error is shown in a dialog.
func fetch[T any](ui *appModel, work func() (T, error), then func(T) tea.Cmd) tea.Cmd {
	ui.pendingFetches++
	return func() tea.Msg {
		result, err := work()
		return resultMsg(func() tea.Cmd {
			ui.pendingFetches--
			if err != nil {
				return ui.showError(err)
			}
			return then(result)
		})
	}
}

// poll is like fetch, but for a poller: keys do not wait for it, and an error is shown in the status row.
func poll[T any](ui *appModel, work func() (T, error), then func(T) tea.Cmd) tea.Cmd {
	ui.polling = true
	polled := ui.front()
	return func() tea.Msg {
		result, err := work()
		return resultMsg(func() tea.Cmd {
			ui.polling = false
			if err == nil {
				return then(result)
			}
			if ui.front() == polled {
				ui.showWarning(err.Error())
			}
			return nil
		})
	}
}

// task is slow work that is under way.
type task struct {
	title    string
	started  time.Time
	messages []string
	cancel   context.CancelFunc
	// shown is false at first, so that quick work does not make a dialog flash.
	shown, cancelled bool
}

// runTask does slow work behind a dialog that shows its progress and can cancel it.
func runTask[T any](
	ui *appModel, title string, work func(ctx context.Context, progress func(string)) (T, error), then func(T) tea.Cmd,
) tea.Cmd {
	ctx, cancel := context.WithCancel(ui.ctx)
	t := &task{title: title, started: time.Now(), cancel: cancel}
	ui.task = t
	progress := func(message string) { ui.send(resultMsg(noCmd(func() { t.messages = append(t.messages, message) }))) }
	return func() tea.Msg {
		ui.runningTasks.RLock()
		defer ui.runningTasks.RUnlock()
		defer cancel()
		result, err := work(ctx, progress)
		return resultMsg(func() tea.Cmd {
			ui.task = nil
			if t.shown {
				ui.dialog = nil
			}
			switch {
			case err == nil:
				return then(result)
			case t.cancelled:
				ui.showWarning("Cancelled")
				return nil
			}
			return ui.showError(err)
		})
	}
}

func (ui *appModel) showTask() {
	const keptLines = 5
	t := ui.task
	t.shown = true
	ui.dialog = &dialog{
		ui: ui, title: t.title,
		content: func(s *textBuilder) {
			messages := t.messages[max(len(t.messages)-keptLines, 0):]
			now := "working"
			if len(messages) > 0 {
				now = messages[len(messages)-1]
				messages = messages[:len(messages)-1]
			}
			if t.cancelled {
				now = "cancelling"
			}
			for _, message := range messages {
				s.add(dim.of("· " + message).clip(s.width))
			}
			s.item(join(ui.spinner(), dim.of(" "+formatClock(time.Since(t.started))+" ")), plain, now)
		},
		choices: []binding{key("esc", "Cancel", noCmd(func() {
			t.cancelled = true
			t.cancel()
		})).hint("cancel")},
	}
}

// isBusy reports whether keys must wait. They need not once a task's dialog is up to take them.
func (ui *appModel) isBusy() bool { return ui.pendingFetches > 0 || ui.task != nil && !ui.task.shown }

const (
	tickInterval = 125 * time.Millisecond
	// listPollInterval is how often a list looks for what other processes have stored.
	listPollInterval = time.Second
)

// scheduleTick keeps the app's one timer running while something is animated or polled.
func (ui *appModel) scheduleTick() tea.Cmd {
	w, isPoller := ui.front().(poller)
	wantsTicks := ui.task != nil || isPoller && w.pollInterval() != 0
	if ui.ticking || !wantsTicks {
		return nil
	}
	ui.ticking = true
	return tea.Tick(tickInterval, func(time.Time) tea.Msg { return resultMsg(ui.tick) })
}

func (ui *appModel) tick() tea.Cmd {
	ui.ticking = false
	ui.tickCount++
	ui.sinceLastPoll += tickInterval
	if ui.task != nil && !ui.task.shown && time.Since(ui.task.started) > tickInterval {
		ui.showTask()
	}
	if w, isPoller := ui.front().(poller); isPoller && !ui.polling &&
		w.pollInterval() > 0 && ui.sinceLastPoll >= w.pollInterval() {
		ui.sinceLastPoll = 0
		return w.poll()
	}
	return nil
}

var spinnerFrames = []rune("⠋⠙⠹⠸⠼⠴⠦⠧")

func (ui *appModel) spinner() line {
	return code.of(string(spinnerFrames[ui.tickCount%len(spinnerFrames)]))
}

// animatedSymbol is like statusSymbol, but gives the spinner for something that is running.
func (ui *appModel) animatedSymbol(status store.Status) line {
	if status == store.Running {
		return ui.spinner()
	}
	return statusSymbol(status)
}
