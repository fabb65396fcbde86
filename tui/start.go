package tui

import (
	"context"

	tea "charm.land/bubbletea/v2"

	"github.com/proctor-qa/proctor/internal/app"
	"github.com/proctor-qa/proctor/internal/demo"
	"github.com/proctor-qa/proctor/internal/operation"
	"github.com/proctor-qa/proctor/internal/runner"
	"github.com/proctor-qa/proctor/internal/suite"
	"github.com/proctor-qa/proctor/store"
)

func (ui *appModel) withProject(id string, then func(store.Project) tea.Cmd) tea.Cmd {
	return fetch(ui, func() (store.Project, error) { return ui.app.Store.Project(id) }, then)
}

// withFlowOf is like withProject, but for the flow that a run used, which in a suite is a file.
func (ui *appModel) withFlowOf(run store.Run, then func(store.Project) tea.Cmd) tea.Cmd {
	return fetch(ui, func() (store.Project, error) { return operation.ProjectOf(ui.app, run) }, then)
}

// withSandbox calls then at once if there is a sandbox, and otherwise only if the user agrees to go without.
func (ui *appModel) withSandbox(then func(noSandbox bool) tea.Cmd) tea.Cmd {
	return fetch(ui, func() (bool, error) {
		_, err := app.SandboxLevel(false)
		return err == nil, nil
	}, func(available bool) tea.Cmd {
		if available {
			return then(false)
		}
		ui.queuedInput = nil
		return ui.confirm("Go on without a sandbox?",
			"No sandbox is available here, so steps could change any file that you can. `proctor doctor` says why.",
			"go on", func() tea.Cmd { return then(true) })
	})
}

// launch starts a run of any kind and shows it. If a run's screen is in front, the new one replaces it.
func (ui *appModel) launch(start func(ctx context.Context, progress func(string)) (store.Run, error)) tea.Cmd {
	return runTask(ui, "Starting the run", func(ctx context.Context, progress func(string)) (store.Run, error) {
		run, err := start(ctx, progress)
		if err == nil && ctx.Err() != nil && ui.ctx.Err() == nil {
			err = ui.app.Store.Cancel(run.ID)
		}
		return run, err
	}, func(run store.Run) tea.Cmd {
		_, onRun := ui.front().(*runScreen)
		if _, onSuiteRun := ui.front().(*suiteRunScreen); onRun || onSuiteRun && run.Kind == store.KindSuite {
			return ui.replace(screenFor(ui, run))
		}
		return ui.open(screenFor(ui, run))
	})
}

// runFlow runs a suite's flow as a run of that suite, which gives it its environment's services.
func (ui *appModel) runFlow(o runner.Options) tea.Cmd {
	if p := o.Project; p.Suite && p.File != nil {
		file := p.File.Path
		if p.File.Plan != "" {
			file = p.File.Plan // The plan's path also selects the saved flow, if there is one.
		}
		o.Project = store.Project{}
		return ui.runSuite(suite.Options{Dir: p.Origin, Paths: []string{file}, Environment: p.File.Environment, Flow: o})
	}
	return ui.withSandbox(func(noSandbox bool) tea.Cmd {
		o.NoSandbox = noSandbox
		return ui.launch(func(ctx context.Context, progress func(string)) (store.Run, error) {
			return operation.Start(ctx, ui.app, o, progress)
		})
	})
}

func (ui *appModel) runSuite(o suite.Options) tea.Cmd {
	return ui.withSandbox(func(noSandbox bool) tea.Cmd {
		o.Flow.NoSandbox = noSandbox
		return ui.launch(func(context.Context, func(string)) (store.Run, error) { return suite.Start(o) })
	})
}

// rerunFlows repeats a suite's run, or the run of one of its flows. files and steps, if given, limit what is run.
func (ui *appModel) rerunFlows(earlier store.Run, files, steps []string) tea.Cmd {
	return fetch(ui, func() (suite.Options, error) {
		return suite.RerunOptions(ui.app, earlier, files)
	}, func(o suite.Options) tea.Cmd {
		o.Flow.Steps = steps
		return ui.runSuite(o)
	})
}

func (ui *appModel) rerun(earlier store.Run, steps []string) tea.Cmd {
	if earlier.Name != "" {
		return ui.rerunFlows(earlier, nil, steps)
	}
	return ui.withProject(earlier.ProjectID, func(p store.Project) tea.Cmd {
		return ui.runFlow(runner.Options{Project: p, Steps: steps}.WithDefaultsFrom(earlier))
	})
}

func (ui *appModel) resume(earlier store.Run) tea.Cmd {
	return ui.withSandbox(func(noSandbox bool) tea.Cmd {
		return ui.launch(func(ctx context.Context, progress func(string)) (store.Run, error) {
			return operation.Resume(ctx, ui.app, earlier.ID, runner.Options{NoSandbox: noSandbox}, progress)
		})
	})
}

func (ui *appModel) tearDown(earlier store.Run) tea.Cmd {
	return ui.withSandbox(func(noSandbox bool) tea.Cmd {
		return ui.launch(func(context.Context, func(string)) (store.Run, error) {
			return operation.Teardown(ui.app, earlier.ID, runner.Options{NoSandbox: noSandbox})
		})
	})
}

func (ui *appModel) runDemo() tea.Cmd {
	return ui.launch(func(ctx context.Context, progress func(string)) (store.Run, error) {
		return demo.Start(ctx, ui.app, runner.Options{}, progress)
	})
}
