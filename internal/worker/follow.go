package worker

import (
	"context"
	"time"

	"github.com/proctor-qa/proctor/internal/app"
	"github.com/proctor-qa/proctor/store"
)

// Wait returns a run's result once it has ended.
func Wait(ctx context.Context, a *app.App, runID string) (store.Result, error) {
	if err := Follow(ctx, a, runID, func() error { return nil }); err != nil {
		return store.Result{}, err
	}
	return a.Store.Result(runID)
}

// Follow calls poll at short intervals while a run goes on, and once more when it has ended.
func Follow(ctx context.Context, a *app.App, runID string, poll func() error) error {
	ended := make(chan struct{}, 1)
	go func() {
		a.Store.AwaitEnd(runID)
		ended <- struct{}{}
	}()
	for {
		alive := a.Store.Alive(runID)
		if err := poll(); err != nil {
			return err
		}
		if !alive {
			_ = Recover(a)
			return nil
		}
		select {
		case <-ctx.Done():
			return context.Cause(ctx)
		case <-ended:
		case <-time.After(pollInterval):
		}
	}
}
