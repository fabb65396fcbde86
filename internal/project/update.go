package project

import (
	"context"
	"maps"
	"slices"
	"time"

	"github.com/proctor-qa/proctor/internal/app"
	"github.com/proctor-qa/proctor/internal/disk"
	"github.com/proctor-qa/proctor/store"
)

// Save checks an edit of a project, fetches the repositories that are new to it, and stores it; with an
// empty before, the project is added. Only what differs from before is written, so whatever else has
// changed since before was read stays. Nothing is stored if any of that fails.
func Save(ctx context.Context, a *app.App, before, p store.Project, progress func(string)) (store.Project, error) {
	for _, name := range p.Secrets {
		if err := CheckSecretName(name); err != nil && !slices.Contains(before.Secrets, name) {
			return before, err
		}
	}
	p, err := tidy(a, p)
	if err != nil {
		return p, app.BadInput(err)
	}
	if namesake, err := a.Store.Project(p.Name); err == nil && namesake.ID != before.ID && p.Name != before.Name {
		return p, app.BadInputf("a project named %q exists; choose another name", namesake.Name)
	}
	isNew := before.ID == ""
	if p.ID = before.ID; isNew {
		p.ID, p.Created = store.NewID(), time.Now()
	}
	added := p
	added.Repos = slices.DeleteFunc(slices.Clone(p.Repos), func(r store.Repo) bool { return slices.Contains(before.Repos, r) })
	if _, err = Checkouts(ctx, a, added, progress); err != nil && ctx.Err() == nil {
		err = app.BadInput(err)
	}
	if err == nil && p.Plan != before.Plan {
		p.Plan, err = TakePlan(a, p, p.Plan, nil)
	}
	if err == nil && !isNew {
		return a.Store.UpdateProject(p.ID, func(present *store.Project) (err error) {
			applyEdit(present, before, p)
			*present, err = tidy(a, *present)
			present.Plan = a.Safe(*present)(present.Plan)
			return app.BadInput(err)
		})
	}
	if err == nil {
		p.Plan = a.Safe(p)(p.Plan)
		err = a.Store.SaveProject(p)
	}
	if err != nil && isNew {
		_ = disk.RemoveTree(a.Store.ProjectDir(p.ID))
		_ = disk.RemoveTree(a.Store.ProjectWorkDir(p.ID))
		p.ID = ""
	}
	return p, err
}

// applyEdit makes in present the changes that lead from before to after.
func applyEdit(present *store.Project, before, after store.Project) {
	apply := func(field *string, was, now string) {
		if was != now {
			*field = now
		}
	}
	apply(&present.Name, before.Name, after.Name)
	apply(&present.Coder, before.Coder, after.Coder)
	apply(&present.Plan, before.Plan, after.Plan)
	apply(&present.Notes, before.Notes, after.Notes)
	if !slices.Equal(before.Repos, after.Repos) {
		present.Repos = after.Repos
	}
	if present.Env == nil {
		present.Env = map[string]string{}
	}
	maps.DeleteFunc(present.Env, func(name, _ string) bool {
		_, had := before.Env[name]
		_, has := after.Env[name]
		return had && !has
	})
	for name, value := range after.Env {
		if was, had := before.Env[name]; !had || was != value {
			present.Env[name] = value
		}
	}
	present.Secrets = slices.DeleteFunc(present.Secrets, func(name string) bool {
		return slices.Contains(before.Secrets, name) && !slices.Contains(after.Secrets, name)
	})
	for _, name := range after.Secrets {
		if !slices.Contains(before.Secrets, name) {
			present.Secrets = append(present.Secrets, name)
		}
	}
}

// Clone copies a project's settings, its plan's credentials and its present flow under a new name, without its history.
func Clone(ctx context.Context, a *app.App, source store.Project, name string, progress func(string)) (store.Project, error) {
	if source.Suite {
		return store.Project{}, OnlyHistory(source)
	}
	revision, err := a.Store.Flow(source.ID)
	if err != nil {
		return store.Project{}, err
	}
	p := source
	p.Name, p.Origin, p.FirstVariables = name, "", ""
	if p, err = Save(ctx, a, store.Project{}, p, progress); err != nil {
		return p, err
	}
	secrets := map[string]string{}
	maps.Copy(secrets, a.PlanSecrets(p))
	maps.Copy(secrets, a.PlanSecrets(source))
	if err := a.KeepPlanSecrets(p, secrets); err != nil || revision.Number == 0 {
		return p, err
	}
	_, err = a.Store.SaveFlow(p.ID, 0, revision.Flow, "cloned from "+source.Name)
	return p, err
}
