package tui

import (
	"context"
	"time"

	tea "charm.land/bubbletea/v2"

	"github.com/proctor-qa/proctor/store"
)

// outcome carries a command's result back to Update, which calls it.
type outcome func() tea.Cmd

// fetch does brief work, such as a store transaction, and then applies its
// result. Keys wait for it, and an error is shown in a dialog.
func fetch[T any](ui *shell, work func() (T, error), then func(T) tea.Cmd) tea.Cmd {
	ui.fetches++
	return func() tea.Msg {
		result, err := work()
		return outcome(func() tea.Cmd {
			if ui.fetches--; err != nil {
				return ui.fail(err)
			}
			return then(result)
		})
	}
}

// poll is fetch for a watcher: keys do not wait, and an error does not interrupt.
func poll[T any](ui *shell, work func() (T, error), then func(T) tea.Cmd) tea.Cmd {
	ui.polling = true
	asker := ui.front()
	return func() tea.Msg {
		result, err := work()
		return outcome(func() tea.Cmd {
			if ui.polling = false; err == nil {
				return then(result)
			}
			if ui.front() == asker {
				ui.warn(err.Error())
			}
			return nil
		})
	}
}

// task is slow work that is under way.
type task struct {
	title   string
	started time.Time
	said    []string
	cancel  context.CancelFunc
	// shown is false at first, so that quick work does not flash a dialog.
	shown, cancelled bool
}

// perform does slow work behind a dialog that shows its progress and can cancel it.
func perform[T any](ui *shell, title string, work func(ctx context.Context, progress func(string)) (T, error), then func(T) tea.Cmd) tea.Cmd {
	ctx, cancel := context.WithCancel(ui.ctx)
	t := &task{title: title, started: time.Now(), cancel: cancel}
	ui.task = t
	progress := func(news string) { ui.send(outcome(act(func() { t.said = append(t.said, news) }))) }
	return func() tea.Msg {
		ui.working.RLock()
		defer ui.working.RUnlock()
		defer cancel()
		result, err := work(ctx, progress)
		return outcome(func() tea.Cmd {
			if ui.task = nil; t.shown {
				ui.dialog = nil
			}
			switch {
			case err == nil:
				return then(result)
			case t.cancelled:
				ui.warn("Cancelled")
				return nil
			}
			return ui.fail(err)
		})
	}
}

func (ui *shell) showTask() {
	const keptLines = 5
	t := ui.task
	t.shown = true
	ui.dialog = &dialog{
		ui: ui, title: t.title,
		content: func(s *sheet) {
			said := t.said[max(len(t.said)-keptLines, 0):]
			now := "working"
			if len(said) > 0 {
				said, now = said[:len(said)-1], said[len(said)-1]
			}
			if t.cancelled {
				now = "cancelling"
			}
			for _, news := range said {
				s.add(dim.of("· " + news).clip(s.width))
			}
			s.item(join(ui.spinner(), dim.of(" "+clock(time.Since(t.started))+" ")), plain, now)
		},
		choices: []binding{key("esc", "Cancel", act(func() {
			t.cancelled = true
			t.cancel()
		})).hint("cancel")},
	}
}

func (ui *shell) busy() bool { return ui.fetches > 0 || ui.task != nil && !ui.task.shown }

const (
	beatLength = 125 * time.Millisecond
	// calmInterval is how often a list looks for what other processes have stored.
	calmInterval = time.Second
)

// keepTime runs the one clock, for as long as something is animated or watched.
func (ui *shell) keepTime() tea.Cmd {
	if w, watching := ui.front().(watcher); ui.ticking || ui.task == nil && (!watching || w.interval() == 0) {
		return nil
	}
	ui.ticking = true
	return tea.Tick(beatLength, func(time.Time) tea.Msg { return outcome(ui.tick) })
}

func (ui *shell) tick() tea.Cmd {
	ui.ticking, ui.beat, ui.sinceWatch = false, ui.beat+1, ui.sinceWatch+beatLength
	if ui.task != nil && !ui.task.shown && time.Since(ui.task.started) > beatLength {
		ui.showTask()
	}
	if w, watching := ui.front().(watcher); watching && !ui.polling && w.interval() > 0 && ui.sinceWatch >= w.interval() {
		ui.sinceWatch = 0
		return w.watch()
	}
	return nil
}

var spinnerFrames = []rune("⠋⠙⠹⠸⠼⠴⠦⠧")

func (ui *shell) spinner() line { return code.of(string(spinnerFrames[ui.beat%len(spinnerFrames)])) }

// symbol is statusSymbol, with the spinner for what is running.
func (ui *shell) symbol(status store.Status) line {
	if status == store.Running {
		return ui.spinner()
	}
	return statusSymbol(status)
}
