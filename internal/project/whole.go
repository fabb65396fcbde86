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

// Whole returns f as it is run: inside the setup and teardown of p's suite, if it has one.
func Whole(p store.Project, f flow.Flow) flow.Flow {
	if p.File != nil {
		f.Setup, f.Teardown = slices.Concat(p.File.Setup, f.Setup), slices.Concat(f.Teardown, p.File.Teardown)
	}
	return f
}

// PlanDigest names a plan's words, however they are spaced. It is short, since a plan may hold a password.
func PlanDigest(plan string) string { return store.FindingID("plan", text.Line(plan))[:6] }

// ReadPlan reads the plan of p's file, and keeps its credentials for p's runs.
// It returns the plan with variables in their place, and the digest of the file.
func ReadPlan(a *app.App, p store.Project) (plan, digest string, err error) {
	written, err := text.ReadFile(p.File.Plan, flow.MaxPlanSize)
	if err != nil {
		return "", "", app.BadInput(err)
	}
	plan, err = TakePlan(a, p, written, nil)
	return plan, PlanDigest(written), err
}

func planCache(a *app.App, p store.Project) string {
	return filepath.Join(a.Store.ProjectDir(p.ID), "plan-"+store.FindingID(p.ID, p.File.Plan)+".yaml")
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
	f, err := flow.ReadFile(planCache(a, p))
	return f, err == nil && f.FromPlan == digest
}

// PlanFlow returns the flow for a plan that has none saved beside it. A model makes
// it once for each wording of the plan. The usage counts even with an error.
func PlanFlow(ctx context.Context, a *app.App, p store.Project, progress func(string)) (flow.Flow, cost.Usage, error) {
	plan, digest, err := ReadPlan(a, p)
	if err != nil {
		return flow.Flow{}, cost.Usage{}, err
	}
	cache := planCache(a, p)
	if f, made := cachedFlow(a, p, plan, digest); made {
		return f, cost.Usage{}, nil
	}
	model, background, err := consult(ctx, a, p, progress)
	if err != nil {
		return flow.Flow{}, cost.Usage{}, err
	}
	progress("asking " + model.Info().Name + " for the flow of " + filepath.Base(p.File.Plan))
	draft, err := flow.Generate(ctx, model, plan, background)
	if err == nil {
		_, err = TakePlan(a, p, plan, draft.Credentials)
	}
	if err == nil {
		err = os.MkdirAll(filepath.Dir(cache), 0o700)
	}
	if draft.Flow.FromPlan = digest; err == nil {
		err = os.WriteFile(cache, []byte(draft.Flow.YAML()), 0o600)
	}
	return draft.Flow, draft.Usage, err
}
