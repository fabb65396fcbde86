// Package tui is proctor's terminal app.
//
// There is one Bubble Tea model, appModel, which holds a stack of screens. A screen is a plain struct that lists
// its keys and draws lines. It does all I/O through fetch, poll and runTask, which do the work in a command and
// then apply its result in Update.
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
	// Run, if set, is shown first, with the home screen behind it.
	Run *store.Run
	// Triage, if set, is shown first instead.
	Triage *Triage
	// Suite, if set, is the folder of a suite to show in front of the home screen, and behind Run.
	Suite string
}

// Run shows the app until the user quits or a signal ends it. Runs that are under way continue.
func Run(ctx context.Context, a *app.App, o Options) error {
	// Bubble Tea answers SIGINT and SIGTERM itself, and knows to leave ctrl+c to an editor.
	ctx, stop := signal.NotifyContext(context.WithoutCancel(ctx), syscall.SIGHUP, syscall.SIGQUIT)
	defer stop()
	// The app is often left open on small machines, so it trades processor time for memory.
	defer debug.SetGCPercent(debug.SetGCPercent(30))
	ui := newAppModel(ctx, a, newTheme(os.Getenv))
	home := newHomeScreen(ui)
	home.localSuiteDir, ui.stack = o.Suite, []screen{home}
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
func screenFor(ui *appModel, run store.Run) screen {
	switch run.Kind {
	case store.KindTriage:
		return newTriageRun(ui, run)
	case store.KindSuite:
		return newSuiteRunScreen(ui, run)
	default:
		return newRunScreen(ui, run)
	}
}
