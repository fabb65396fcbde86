package runner

import (
	"context"
	"slices"

	"github.com/proctor-qa/proctor/flow"
	"github.com/proctor-qa/proctor/internal/app"
	"github.com/proctor-qa/proctor/internal/worker"
	"github.com/proctor-qa/proctor/store"
)

// SuiteEnv is what the flows of a suite's run have in common: the repositories, and the environment's services.
type SuiteEnv struct {
	env     *stepEnv
	session *worker.Session
}

// OpenSuiteEnv opens the repositories and starts the services for the suite's run s. The caller must Close the
// result, even if there is an error.
func OpenSuiteEnv(
	ctx context.Context, a *app.App, s *worker.Session, p store.Project, services []flow.Service, noSandbox bool,
) (*SuiteEnv, error) {
	env := &stepEnv{app: a, project: p, runID: s.ID(), say: s.Say, notice: s.Notice, mask: s.Safe}
	shared := &SuiteEnv{env: env, session: s}
	level, err := app.SandboxLevel(noSandbox)
	if err == nil {
		err = shared.env.open(ctx, level)
	}
	if err != nil {
		return shared, err
	}
	s.Update(func(run *store.Run, _ *store.Detail) {
		run.Commits = shared.env.commits()
		run.Sandbox = string(level)
	})
	return shared, shared.env.startServices(ctx, services)
}

// Close stops the services, and says what keeps the suite from passing: one that died, or a repository that changed.
func (sh *SuiteEnv) Close(ctx context.Context) (gaps []string) {
	gaps = sh.env.close()
	sh.env.app.Dispose(sh.env.runID)
	return append(gaps, sh.env.repoChanges(context.WithoutCancel(ctx))...)
}

// Run carries out a flow in this process, as the run with this id. On a retry, earlier holds the runs that failed.
func (sh *SuiteEnv) Run(ctx context.Context, id string, o Options, earlier []store.Result) (store.Result, error) {
	r := &run{app: sh.env.app, Options: o, suiteEnv: sh.env}
	for _, attempt := range earlier {
		// A run may have failed by a finding alone, with no failed step. The empty id still marks this one as a
		// retry.
		r.failedBefore = append(r.failedBefore, "")
		for _, step := range attempt.Steps {
			if step.Status != store.Passed && step.Status != store.Skipped && !slices.Contains(r.failedBefore, step.ID) {
				r.failedBefore = append(r.failedBefore, step.ID)
			}
		}
	}
	plan, err := r.prepare(ctx)
	if err != nil {
		return store.Result{}, err
	}
	plan.Parent = sh.session
	plan.Run.ID = id
	plan.Run.SuiteRun = sh.session.ID()
	plan.Run.Attempt = len(earlier) + 1
	plan.Run.Commits = sh.env.commits()
	return worker.Run(ctx, r.app, plan, nil)
}
