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

// Save validates an edit of a project, fetches the repositories that are new to it, and stores it. If before is
// empty, the project is added. Only the fields that differ from before are written, so changes that others have made
// since are kept. Nothing is stored if any part fails.
func Save(ctx context.Context, a *app.App, before, p store.Project, progress func(string)) (store.Project, error) {
	for _, name := range p.Secrets {
		if err := CheckSecretName(name); err != nil && !slices.Contains(before.Secrets, name) {
			return before, err
		}
	}
	p, err := normalize(a, p)
	if err != nil {
		return p, app.BadInput(err)
	}
	if sameName, err := a.Store.Project(p.Name); err == nil && sameName.ID != before.ID && p.Name != before.Name {
		return p, app.BadInputf("a project named %q exists; choose another name", sameName.Name)
	}
	isNew := before.ID == ""
	p.ID = before.ID
	if isNew {
		p.ID = store.NewID()
		p.Created = time.Now()
	}
	added := p
	added.Repos = slices.DeleteFunc(slices.Clone(p.Repos), func(r store.Repo) bool {
		return slices.Contains(before.Repos, r)
	})
	if _, err = Checkouts(ctx, a, added, progress); err != nil && ctx.Err() == nil {
		err = app.BadInput(err)
	}
	if err == nil && p.Plan != before.Plan {
		p.Plan, err = ExtractPlanSecrets(a, p, p.Plan, nil)
	}
	if err == nil && !isNew {
		return a.Store.UpdateProject(p.ID, func(current *store.Project) (err error) {
			applyEdit(current, before, p)
			*current, err = normalize(a, *current)
			current.Plan = a.Safe(*current)(current.Plan)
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

// applyEdit applies to current the differences between before and after.
func applyEdit(current *store.Project, before, after store.Project) {
	apply := func(field *string, was, now string) {
		if was != now {
			*field = now
		}
	}
	apply(&current.Name, before.Name, after.Name)
	apply(&current.Coder, before.Coder, after.Coder)
	apply(&current.Plan, before.Plan, after.Plan)
	apply(&current.Notes, before.Notes, after.Notes)
	if !slices.Equal(before.Repos, after.Repos) {
		current.Repos = after.Repos
	}
	if current.Env == nil {
		current.Env = map[string]string{}
	}
	maps.DeleteFunc(current.Env, func(name, _ string) bool {
		_, had := before.Env[name]
		_, has := after.Env[name]
		return had && !has
	})
	for name, value := range after.Env {
		if was, had := before.Env[name]; !had || was != value {
			current.Env[name] = value
		}
	}
	current.Secrets = slices.DeleteFunc(current.Secrets, func(name string) bool {
		return slices.Contains(before.Secrets, name) && !slices.Contains(after.Secrets, name)
	})
	for _, name := range after.Secrets {
		if !slices.Contains(before.Secrets, name) {
			current.Secrets = append(current.Secrets, name)
		}
	}
}

// Clone copies a project's settings, its plan's credentials and its current flow under a new name. The history is not
// copied.
func Clone(
	ctx context.Context, a *app.App, source store.Project, name string, progress func(string),
) (store.Project, error) {
	if source.Suite {
		return store.Project{}, SuiteProjectError(source)
	}
	revision, err := a.Store.Flow(source.ID)
	if err != nil {
		return store.Project{}, err
	}
	p := source
	p.Name = name
	p.Origin = ""
	p.FirstVariables = ""
	p, err = Save(ctx, a, store.Project{}, p, progress)
	if err != nil {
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
