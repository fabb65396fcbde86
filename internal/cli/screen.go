package cli

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/proctor-qa/proctor/internal/app"
	"github.com/proctor-qa/proctor/internal/suite"
	"github.com/proctor-qa/proctor/store"
	"github.com/proctor-qa/proctor/tui"
)

func openHome(std *streams, cmd *cobra.Command, a *app.App) error {
	if !std.onTerminal() {
		return cmd.Help()
	}
	defer warnOfLiveRuns(std, a)
	return tui.Run(cmd.Context(), a, tui.Options{Suite: suite.Find()})
}

// showOnScreen opens the app on a run.
func (v *viewFlags) showOnScreen(ctx context.Context, std *streams, a *app.App, run store.Run) error {
	defer warnOfLiveRuns(std, a)
	o := tui.Options{Run: &run}
	if p, err := a.Store.Project(run.ProjectID); err == nil && p.Suite {
		o.Suite = p.Origin
	}
	if err := tui.Run(ctx, a, o); err != nil {
		return err
	}
	return v.afterScreen(std, a, run.ID)
}

// afterScreen ends a command once the app has closed. Leaving before the run ends is not a pass.
func (v *viewFlags) afterScreen(std *streams, a *app.App, runID string) error {
	result, err := a.Store.Result(runID)
	switch {
	case err != nil:
		return err
	case result.Status == store.Running:
		return exitIncomplete
	}
	return v.finishStoredRun(std, a, result)
}

func warnOfLiveRuns(std *streams, a *app.App) {
	const newest = 50
	runs, _ := a.Store.Runs(store.RunFilter{Limit: newest})
	for _, run := range runs {
		if run.Status == store.Running {
			std.warn(
				"Run %s of %s goes on. Open it with `proctor run follow %[1]s`, or stop it with `proctor run cancel %[1]s`.",
				run.ID,
				run.ProjectName,
			)
		}
	}
}
