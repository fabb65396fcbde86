package cli

import (
	"context"
	"sync/atomic"

	"github.com/proctor-qa/proctor/internal/app"
	"github.com/proctor-qa/proctor/internal/triage"
	"github.com/proctor-qa/proctor/store"
	"github.com/proctor-qa/proctor/tui"
)

// onScreen is false for a stage with no preview, whose few lines are better printed.
func (f *stageFlags) onScreen(std *streams, stage *triage.Stage) bool {
	return f.interactive(std) && !f.plain && stage.Triage.Approve != ""
}

// previewOnScreen opens the app on a preview, and ends as the last stage run there did. Leaving without an
// answer declines.
func (f *stageFlags) previewOnScreen(
	ctx context.Context, std *streams, a *app.App, stage *triage.Stage, o triage.DiagnoseOptions,
) error {
	if err := f.writePayload(stage); err != nil {
		return err
	}
	defer warnOfLiveRuns(std, a)
	var last atomic.Pointer[store.Run]
	started := func(run store.Run) { last.Store(&run) }
	if err := tui.Run(ctx, a, tui.Options{Triage: &tui.Triage{Stage: stage, Options: o, Started: started}}); err != nil {
		return err
	}
	if last.Load() == nil {
		if _, err := stage.Run(context.WithoutCancel(ctx), triage.Answer{Declined: true}, started); err != nil {
			return err
		}
	}
	return f.afterScreen(std, a, last.Load().ID)
}
