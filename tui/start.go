package tui

import (
	"context"
	"fmt"
	"strings"

	tea "charm.land/bubbletea/v2"

	"github.com/proctor-qa/proctor/internal/app"
	"github.com/proctor-qa/proctor/internal/runner"
	"github.com/proctor-qa/proctor/internal/text"
	"github.com/proctor-qa/proctor/store"
)

func (ui *shell) withProject(id string, then func(store.Project) tea.Cmd) tea.Cmd {
	return fetch(ui, func() (store.Project, error) { return ui.app.Store.Project(id) }, then)
}

// withSandbox goes on at once where there is a sandbox, and otherwise only on the user's word.
func (ui *shell) withSandbox(then func(noSandbox bool) tea.Cmd) tea.Cmd {
	return fetch(ui, func() (bool, error) {
		_, err := app.SandboxLevel(false)
		return err == nil, nil
	}, func(available bool) tea.Cmd {
		if available {
			return then(false)
		}
		ui.typedAhead = nil
		return ui.confirm("Go on without a sandbox?", "No sandbox is available here, so steps could change any file that you can. `proctor doctor` says why.",
			"go on", func() tea.Cmd { return then(true) })
	})
}

// launch starts a run of any kind and shows it, in place of the run that is in front.
func (ui *shell) launch(start func(ctx context.Context, progress func(string)) (store.Run, error)) tea.Cmd {
	return perform(ui, "Starting the run", func(ctx context.Context, progress func(string)) (store.Run, error) {
		run, err := start(ctx, progress)
		if err == nil && ctx.Err() != nil && ui.ctx.Err() == nil {
			err = ui.app.Store.Cancel(run.ID)
		}
		return run, err
	}, func(run store.Run) tea.Cmd {
		if _, onRun := ui.front().(*runScreen); onRun {
			return ui.replace(screenFor(ui, run))
		}
		return ui.open(screenFor(ui, run))
	})
}

func (ui *shell) runFlow(o runner.Options) tea.Cmd {
	return ui.withSandbox(func(noSandbox bool) tea.Cmd {
		o.NoSandbox = noSandbox
		return ui.launch(func(context.Context, func(string)) (store.Run, error) { return runner.Start(o) })
	})
}

func (ui *shell) rerun(earlier store.Run, steps []string) tea.Cmd {
	return ui.withProject(earlier.ProjectID, func(p store.Project) tea.Cmd {
		return ui.runFlow(runner.Options{Project: p, Steps: steps}.Like(earlier))
	})
}

func (ui *shell) resume(earlier store.Run) tea.Cmd {
	return ui.withSandbox(func(noSandbox bool) tea.Cmd {
		return ui.launch(func(context.Context, func(string)) (store.Run, error) {
			return runner.Resume(ui.app, earlier.ID, runner.Options{NoSandbox: noSandbox})
		})
	})
}

// pin shows the checks that a run's evidence gives, and tries them once they are approved.
func (ui *shell) pin(p store.Project, runID string, steps []string) tea.Cmd {
	return fetch(ui, func() (runner.Pins, error) { return runner.ProposePins(ui.app, p, runID, steps) }, func(pins runner.Pins) tea.Cmd {
		if len(pins.Steps) == 0 {
			ui.say("Every criterion there is pinned already")
			return nil
		}
		ui.typedAhead = nil
		return ui.open(pinReview(ui, p, pins))
	})
}

func pinReview(ui *shell, p store.Project, pins runner.Pins) *document {
	intro := "These commands are run now, after the flow's services and earlier checks, and at every rerun. " +
		"Read them first: a command may change the system under test. Only those that hold are kept."
	if pins.Count() == 0 {
		intro = "Nothing in this run can be pinned."
	}
	d := pinList(ui, p, fmt.Sprintf("Pin %s from run %s?", text.Count(pins.Count(), "check"), shortID(pins.RunID)), intro, pins)
	try := func(noSandbox bool) tea.Cmd {
		return perform(ui, "Trying the checks", func(ctx context.Context, progress func(string)) (runner.Pins, error) {
			return runner.TryPins(ctx, ui.app, p, pins, noSandbox, progress)
		}, func(kept runner.Pins) tea.Cmd {
			return ui.replace(pinList(ui, p, fmt.Sprintf("Kept %d of %s", kept.Count(), text.Count(pins.Count(), "check")),
				"A criterion that checks cover needs no model from now on.", kept))
		})
	}
	d.actions = []binding{
		key("y", "Try the checks, and keep those that hold", func() tea.Cmd { return ui.withSandbox(try) }).hint("try and keep").
			unless(pins.Count() == 0, "There is no check to try"),
		key("esc n", "Pin nothing", ui.back).hint("cancel"),
	}
	return d
}

func pinList(ui *shell, p store.Project, title, intro string, pins runner.Pins) *document {
	return &document{ui: ui, trail: []string{p.Name, "pin"}, title: title, write: func(s *sheet) {
		s.text(plain, intro)
		for _, step := range pins.Steps {
			s.heading(step.Title)
			for _, check := range step.Checks {
				writeCheck(s, check)
			}
			for _, note := range step.Notes {
				s.item(caution.of("! "), plain, sentence(strings.TrimSpace(note)))
			}
		}
	}}
}
