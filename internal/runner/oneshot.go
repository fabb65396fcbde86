package runner

import (
	"cmp"
	"context"
	"errors"
	"time"

	"github.com/proctor-qa/proctor/flow"
	"github.com/proctor-qa/proctor/internal/app"
	"github.com/proctor-qa/proctor/internal/project"
	"github.com/proctor-qa/proctor/internal/text"
	"github.com/proctor-qa/proctor/internal/worker"
	"github.com/proctor-qa/proctor/store"
)

// FromFileSummary marks a revision that is a copy of a flow file.
const FromFileSummary = "read from its file"

// saveFileFlow stores a flow that was read from a file as the project's flow.
func saveFileFlow(a *app.App, p store.Project, f flow.Flow) error {
	// The file may have held a plan before, and that plan must not be taken for this flow's.
	if p.Plan != "" {
		if _, err := a.Store.UpdateProject(p.ID, func(p *store.Project) error {
			p.Plan = ""
			return nil
		}); err != nil {
			return err
		}
	}
	base, same, err := a.Store.CompareFlow(p.ID, f)
	if err == nil && !same {
		_, err = a.Store.SaveFlow(p.ID, base, f, FromFileSummary)
	}
	// A conflict means that another run of the same file has just stored the flow.
	if errors.Is(err, store.ErrConflict) {
		return nil
	}
	return err
}

// StartFromPlan runs a plan in plain words. The project's flow is used again if
// it came from the same plan, so that reruns keep their steps and pinned checks.
// If no flow can be made, the run that is returned has ended as incomplete.
func StartFromPlan(ctx context.Context, a *app.App, o Options, plan string, progress func(string)) (store.Run, error) {
	o.Began = time.Now()
	if err := checkBeforeGenerating(ctx, a, o); err != nil {
		return store.Run{}, err
	}
	revision, err := a.Store.Flow(o.Project.ID)
	if err != nil {
		return store.Run{}, err
	}
	// Earlier releases stored a plan with masks in place of its credentials.
	previous := text.Line(o.Project.Plan)
	masked := a.Safe(o.Project)(plan)
	if text.Line(masked) != previous {
		o.Project.Plan, err = project.ExtractPlanSecrets(a, o.Project, plan, nil)
		if err != nil {
			return store.Run{}, err
		}
	}
	if text.Line(o.Project.Plan) == previous && revision.Number > 0 {
		progress("the plan is unchanged, so its flow is used again")
		o.Flow = &revision.Flow
		return Start(o)
	}
	draft, err := generate(ctx, a, o, progress)
	o.Flow, o.Spent = &draft.Flow, draft.Usage
	if app.IsBadInput(err) {
		return store.Run{}, err
	}
	if err != nil {
		result, err := recordUnstarted(ctx, a, o, err)
		return result.Run, err
	}
	return Start(o)
}

// checkBeforeGenerating returns the errors that would refuse the run anyway, before a model is paid to make its
// flow.
func checkBeforeGenerating(ctx context.Context, a *app.App, o Options) error {
	_, noSandbox := app.SandboxLevel(o.NoSandbox)
	runModels, coderErr := newModels(ctx, a, o)
	if err := cmp.Or(app.CheckSecrets(o.Project), noSandbox, coderErr); err != nil {
		return err
	}
	if o.MaxCost > 0 && app.IsBadInput(runModels.load()) {
		return runModels.load()
	}
	return nil
}

func generate(ctx context.Context, a *app.App, o Options, progress func(string)) (flow.Draft, error) {
	if o.Timeout > 0 {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeoutCause(ctx, o.Timeout, worker.TimedOut(o.Timeout))
		defer cancel()
	}
	draft, err := project.Generate(ctx, a, o.Project, progress)
	if err != nil {
		err = cmp.Or(context.Cause(ctx), err)
	}
	return draft, err
}

// recordUnstarted stores an incomplete run for a test whose flow could not be
// made, so that --json, --junit and the history all say what happened.
func recordUnstarted(ctx context.Context, a *app.App, o Options, cause error) (store.Result, error) {
	return worker.Run(ctx, a, worker.PreparedRun{
		Project: o.Project,
		Run:     store.Run{Kind: store.KindFlow, Usage: o.Spent, SupervisorUsage: o.Spent},
		Execute: func(_ context.Context, s *worker.Session) worker.Ending {
			return s.Conclude("no flow could be made from the plan: " + cause.Error())
		},
	}, nil)
}
