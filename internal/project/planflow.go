package project

import (
	"context"
	"os"
	"path/filepath"
	"slices"

	"github.com/proctor-qa/proctor/flow"
	"github.com/proctor-qa/proctor/internal/app"
	"github.com/proctor-qa/proctor/internal/cost"
	"github.com/proctor-qa/proctor/internal/text"
	"github.com/proctor-qa/proctor/store"
)

// WithSuiteSteps returns f as it is run: inside the setup and teardown of p's suite, if it has one.
func WithSuiteSteps(p store.Project, f flow.Flow) flow.Flow {
	if p.File != nil {
		f.Setup = slices.Concat(p.File.Setup, f.Setup)
		f.Teardown = slices.Concat(f.Teardown, p.File.Teardown)
	}
	return f
}

// PlanDigest returns a hash of a plan that ignores its spacing. It is short, so that a password in the plan cannot be
// recovered from it.
func PlanDigest(plan string) string { return store.Digest("plan", text.Line(plan))[:6] }

// ReadPlan reads the plan of p's file, and stores its credentials for p's runs. It returns the plan with variables in
// their place, and the digest of the file.
func ReadPlan(a *app.App, p store.Project) (plan, digest string, err error) {
	written, err := text.ReadFile(p.File.Plan, flow.MaxPlanSize)
	if err != nil {
		return "", "", app.BadInput(err)
	}
	plan, err = ExtractPlanSecrets(a, p, written, nil)
	return plan, PlanDigest(written), err
}

func planCachePath(a *app.App, p store.Project) string {
	return filepath.Join(a.Store.ProjectDir(p.ID), "plan-"+store.Digest(p.ID, p.File.Plan)+".yaml")
}

// madeFromPlan returns the flow that a model has already made from p's plan as it is worded now.
func madeFromPlan(a *app.App, p store.Project) (f flow.Flow, made bool, err error) {
	plan, digest, err := ReadPlan(a, p)
	if err == nil {
		f, made = cachedFlow(a, p, plan, digest)
	}
	return f, made, err
}

func cachedFlow(a *app.App, p store.Project, plan, digest string) (flow.Flow, bool) {
	// A plan that is run outside a suite has its flow in its own project.
	if !p.Suite && text.Line(p.Plan) == text.Line(plan) {
		if stored, _ := a.Store.Flow(p.ID); stored.Number > 0 {
			stored.Flow.FromPlan = digest
			return stored.Flow, true
		}
	}
	f, err := flow.ReadFile(planCachePath(a, p))
	return f, err == nil && f.FromPlan == digest
}

// PlanFlow returns the flow for a plan that has none saved beside it. A model makes the flow once for each wording of
// the plan, and it is cached. The usage is set even when an error is returned.
func PlanFlow(ctx context.Context, a *app.App, p store.Project, progress func(string)) (flow.Flow, cost.Usage, error) {
	plan, digest, err := ReadPlan(a, p)
	if err != nil {
		return flow.Flow{}, cost.Usage{}, err
	}
	cache := planCachePath(a, p)
	if f, made := cachedFlow(a, p, plan, digest); made {
		return f, cost.Usage{}, nil
	}
	model, background, err := modelAndContext(ctx, a, p, progress)
	if err != nil {
		return flow.Flow{}, cost.Usage{}, err
	}
	progress("asking " + model.Info().Name + " for the flow of " + filepath.Base(p.File.Plan))
	draft, err := flow.Generate(ctx, model, plan, background)
	if err == nil {
		_, err = ExtractPlanSecrets(a, p, plan, draft.Credentials)
	}
	if err == nil {
		err = os.MkdirAll(filepath.Dir(cache), 0o700)
	}
	draft.Flow.FromPlan = digest
	if err == nil {
		err = os.WriteFile(cache, []byte(draft.Flow.YAML()), 0o600)
	}
	return draft.Flow, draft.Usage, err
}
