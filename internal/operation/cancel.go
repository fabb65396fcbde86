package operation

import (
	"context"

	"github.com/proctor-qa/proctor/internal/app"
	"github.com/proctor-qa/proctor/internal/worker"
	"github.com/proctor-qa/proctor/store"
)

// CancelRun asks a run to stop, if it is still going, and waits until it has ended.
func CancelRun(ctx context.Context, a *app.App, runRef string) (store.Result, error) {
	run, err := a.Store.Run(runRef)
	if err != nil {
		return store.Result{}, err
	}
	if run.Status == store.Running {
		if err := a.Store.Cancel(run.ID); err != nil {
			return store.Result{}, err
		}
	}
	return worker.Wait(ctx, a, run.ID)
}
