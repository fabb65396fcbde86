package cli

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/proctor-qa/proctor/internal/app"
	"github.com/proctor-qa/proctor/internal/suite"
	"github.com/proctor-qa/proctor/store"
	"github.com/proctor-qa/proctor/tui"
)

func openHome(cmd *cobra.Command, a *app.App, _ []string) error {
	if !onTerminal() {
		return cmd.Help()
	}
	defer mentionLiveRuns(a)
	return tui.Run(cmd.Context(), a, tui.Options{Suite: suite.Find()})
}

// showOnScreen opens the app on a run.
func (v *viewFlags) showOnScreen(ctx context.Context, a *app.App, run store.Run) error {
	defer mentionLiveRuns(a)
	o := tui.Options{Run: &run}
	if p, err := a.Store.Project(run.ProjectID); err == nil && p.Suite {
		o.Suite = p.Origin
	}
	if err := tui.Run(ctx, a, o); err != nil {
		return err
	}
	return v.afterScreen(a, run.ID)
}

// afterScreen ends a command once the app has closed. Leaving before the run ends is not a pass.
func (v *viewFlags) afterScreen(a *app.App, runID string) error {
	result, err := a.Store.Result(runID)
	switch {
	case err != nil:
		return err
	case result.Status == store.Running:
		return exitIncomplete
	}
	return v.concludeStored(a, result)
}

func mentionLiveRuns(a *app.App) {
	const lookedAt = 50
	runs, _ := a.Store.Runs(store.RunFilter{Limit: lookedAt})
	for _, run := range runs {
		if run.Status == store.Running {
			warn("Run %s of %s goes on. Open it with `proctor run follow %[1]s`, or stop it with `proctor run cancel %[1]s`.", run.ID, run.ProjectName)
		}
	}
}
