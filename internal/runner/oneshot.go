package runner

import (
	"context"
	"errors"

	"github.com/proctor-qa/proctor/flow"
	"github.com/proctor-qa/proctor/internal/app"
	"github.com/proctor-qa/proctor/internal/project"
	"github.com/proctor-qa/proctor/internal/worker"
	"github.com/proctor-qa/proctor/store"
)

// StartFromFile runs a flow exactly as its file has it, and keeps it as the project's flow.
func StartFromFile(a *app.App, o Options, f flow.Flow) (store.Run, error) {
	if err := project.CheckFlow(o.Project, f); err != nil {
		return store.Run{}, err
	}
	base, err := a.Store.Flow(o.Project.ID)
	if err == nil && base.Flow.YAML() != f.YAML() {
		_, err = a.Store.SaveFlow(o.Project.ID, base.Number, f, "read from its file")
	}
	// A conflict is another run of the same file, which has stored it first.
	if err != nil && !errors.Is(err, store.ErrConflict) {
		return store.Run{}, err
	}
	o.Flow = &f
	return Start(o)
}

// StartFromPlan runs a plan in plain words. The project's flow is used again if
// it came from the same plan, so that reruns keep their steps and pinned checks.
// If no flow can be made, the run that is returned has ended as incomplete.
func StartFromPlan(ctx context.Context, a *app.App, o Options, plan string, progress func(string)) (store.Run, error) {
	if err := app.CheckSecrets(o.Project); err != nil {
		return store.Run{}, err
	}
	if _, err := app.SandboxLevel(o.NoSandbox); err != nil {
		return store.Run{}, err
	}
	revision, err := a.Store.Flow(o.Project.ID)
	if err != nil {
		return store.Run{}, err
	}
	previous := o.Project.Plan
	if o.Project.Plan = project.SafeText(a, o.Project, plan); o.Project.Plan == previous && revision.Number > 0 {
		progress("the plan is unchanged, so its flow is used again")
		return Start(o)
	}
	draft, err := project.Generate(ctx, a, o.Project, progress)
	o.Spent = draft.Usage
	if app.IsBadInput(err) {
		return store.Run{}, err
	}
	if err != nil {
		result, err := recordUnstarted(ctx, a, o, err)
		return result.Run, err
	}
	// Stored only now, so that a plan whose flow failed is never taken as done.
	if err := a.Store.SaveProject(o.Project); err != nil {
		return store.Run{}, err
	}
	return Start(o)
}

// recordUnstarted stores an incomplete run for a test whose flow could not be
// made, so that --json, --junit and the history all say what happened.
func recordUnstarted(ctx context.Context, a *app.App, o Options, cause error) (store.Result, error) {
	return worker.Run(ctx, a, worker.Plan{
		Project: o.Project,
		Run:     store.Run{Kind: store.KindFlow, Usage: o.Spent, SupervisorUsage: o.Spent},
		Execute: func(_ context.Context, s *worker.Session) worker.Ending {
			return s.Conclude("no flow could be made from the plan: " + cause.Error())
		},
	}, nil)
}
