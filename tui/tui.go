// Package tui is proctor's terminal app.
//
// One Bubble Tea model, the shell, holds a stack of screens. A screen is a plain
// struct that lists its keys and draws lines; it reads and writes through fetch,
// poll and task, whose work runs in commands and whose results are applied in Update.
package tui

import (
	"cmp"
	"context"
	"errors"
	"os"
	"os/signal"
	"runtime/debug"
	"syscall"

	tea "charm.land/bubbletea/v2"

	"github.com/proctor-qa/proctor/internal/app"
	"github.com/proctor-qa/proctor/store"
)

// Options says where the app opens.
type Options struct {
	// Run, if set, is shown first, with Home behind it.
	Run *store.Run
	// Triage, if set, is shown first instead.
	Triage *Triage
	// Suite, if set, is the folder of a suite to show in front of Home, and behind Run.
	Suite string
}

// Run shows the app until the user leaves it or a signal ends it. Runs go on.
func Run(ctx context.Context, a *app.App, o Options) error {
	// Bubble Tea answers SIGINT and SIGTERM itself, and knows to leave ctrl+c to an editor.
	ctx, stop := signal.NotifyContext(context.WithoutCancel(ctx), syscall.SIGHUP, syscall.SIGQUIT)
	defer stop()
	// The app is left open on small machines, and has more time to spare than memory.
	defer debug.SetGCPercent(debug.SetGCPercent(30))
	ui := newShell(ctx, a, newTheme(os.Getenv))
	home := newHome(ui)
	home.suiteHere, ui.stack = o.Suite, []screen{home}
	if o.Suite != "" {
		ui.stack = append(ui.stack, newSuiteScreen(ui, o.Suite, cmp.Or(o.Run, &store.Run{}).Environment))
	}
	if o.Triage != nil {
		ui.stack = append(ui.stack, newTriagePreview(ui, o.Triage.Stage, o.Triage.Options, o.Triage.Started))
	} else if o.Run != nil {
		ui.stack = append(ui.stack, screenFor(ui, *o.Run))
	}
	program := tea.NewProgram(ui, tea.WithContext(ctx), tea.WithFPS(120))
	ui.send = program.Send
	_, err := program.Run()
	signalled := ctx.Err() != nil
	stop()
	ui.close()
	if signalled || errors.Is(err, tea.ErrInterrupted) {
		return nil
	}
	return err
}

// screenFor returns the screen that shows a run.
func screenFor(ui *shell, run store.Run) screen {
	switch run.Kind {
	case store.KindTriage:
		return newTriageRun(ui, run)
	case store.KindSuite:
		return newSuiteRun(ui, run)
	default:
		return newRunScreen(ui, run)
	}
}
