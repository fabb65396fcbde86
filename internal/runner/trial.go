package runner

import (
	"context"
	"fmt"
	"sync"

	"github.com/proctor-qa/proctor/internal/app"
	"github.com/proctor-qa/proctor/internal/check"
	"github.com/proctor-qa/proctor/internal/worker"
	"github.com/proctor-qa/proctor/store"
)

// Trial is the result of replaying a flow to prove its new checks.
type Trial struct {
	store.Result
	// Checks maps a step's id to the results of its checks, on its first visit.
	Checks map[string][]check.Result
}

// RunTrial runs o.Flow in this process, from setup to teardown. It makes no findings, and its run is deleted afterwards
// unless its teardown is unfinished.
func RunTrial(ctx context.Context, a *app.App, o Options, progress func(string)) (Trial, error) {
	trial := Trial{Checks: map[string][]check.Result{}}
	var mu sync.Mutex
	r := &run{app: a, Options: o, onTrialStep: func(step store.Step, results []check.Result) {
		mu.Lock()
		defer mu.Unlock()
		if step.Visit == 1 {
			trial.Checks[step.ID] = results
		}
		progress(fmt.Sprintf("step %d, %s: %s", step.Number, step.Title, step.Status))
	}}
	plan, err := r.prepare(ctx)
	if err != nil {
		return trial, err
	}
	plan.Run.Title = "Trial of new checks"
	plan.Run.Trial = true
	trial.Result, err = worker.Run(ctx, a, plan, nil)
	if err != nil || len(trial.TeardownOwed()) > 0 {
		return trial, err
	}
	return trial, a.Store.DeleteRuns([]store.Run{trial.Run})
}
