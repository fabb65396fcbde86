package runner

import (
	"context"
	"slices"

	"github.com/proctor-qa/proctor/flow"
	"github.com/proctor-qa/proctor/internal/app"
	"github.com/proctor-qa/proctor/internal/worker"
	"github.com/proctor-qa/proctor/store"
)

// Shared is what the flows of a suite's run have in common: the repositories, and the environment's services.
type Shared struct {
	stage   *stage
	session *worker.Session
}

// OpenShared opens them for the suite's run s. The caller must Close it, even with an error.
func OpenShared(ctx context.Context, a *app.App, s *worker.Session, p store.Project, services []flow.Service, noSandbox bool) (*Shared, error) {
	shared := &Shared{&stage{app: a, project: p, id: s.ID(), say: s.Say, notice: s.Notice, safe: s.Safe}, s}
	level, err := app.SandboxLevel(noSandbox)
	if err == nil {
		err = shared.stage.open(ctx, level)
	}
	if err != nil {
		return shared, err
	}
	s.Update(func(run *store.Run, _ *store.Detail) {
		run.Commits, run.Sandbox = shared.stage.commits(), string(level)
	})
	return shared, shared.stage.startServices(ctx, services)
}

// Close stops the services, and says what keeps the suite from passing: one that died, or a repository that changed.
func (sh *Shared) Close(ctx context.Context) (gaps []string) {
	gaps = sh.stage.close()
	sh.stage.app.Dispose(sh.stage.id)
	return append(gaps, sh.stage.changes(context.WithoutCancel(ctx))...)
}

// Run carries out one attempt at a flow in this process, as the run with this id. earlier are the attempts that failed.
func (sh *Shared) Run(ctx context.Context, id string, o Options, earlier []store.Result) (store.Result, error) {
	r := &run{app: sh.stage.app, Options: o, shared: sh.stage}
	for _, attempt := range earlier {
		// An attempt may have failed by a finding alone, with no step to name.
		r.failedBefore = append(r.failedBefore, "")
		for _, step := range attempt.Steps {
			if step.Status != store.Passed && step.Status != store.Skipped && !slices.Contains(r.failedBefore, step.ID) {
				r.failedBefore = append(r.failedBefore, step.ID)
			}
		}
	}
	plan, err := r.plan(ctx)
	if err != nil {
		return store.Result{}, err
	}
	plan.Parent, plan.Run.ID, plan.Run.SuiteRun, plan.Run.Attempt, plan.Run.Commits = sh.session, id, sh.session.ID(), len(earlier)+1, sh.stage.commits()
	return worker.Run(ctx, r.app, plan, nil)
}
