package operation

import (
	"context"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/proctor-qa/proctor/flow"
	"github.com/proctor-qa/proctor/internal/app"
	"github.com/proctor-qa/proctor/internal/project"
	"github.com/proctor-qa/proctor/internal/redact"
	"github.com/proctor-qa/proctor/store"
)

// Edit is a change to a project, as a command or a form gathers it.
type Edit struct {
	// Before is the project as it was read, or empty for a new one.
	Before, After store.Project
	// Unset names variables, secrets and credentials of the plan to remove.
	Unset []string
	// Flow, if set, replaces the project's flow. FlowFrom names the file that it was read from, if any.
	Flow     *flow.Flow
	FlowFrom string
}

// Saved is what came of an Edit.
type Saved struct {
	// Project has an ID if it was stored, which it may be even though its flow was refused.
	Project store.Project
	// Notices are sentences that the user must see.
	Notices []string
}

// SaveProject stores an edit of a project, and the flow that came with it.
func SaveProject(ctx context.Context, a *app.App, edit Edit, progress func(string)) (saved Saved, err error) {
	for _, name := range edit.Unset {
		if !slices.Contains(project.Variables(a, edit.Before), name) {
			if project.CheckSecretName(name) != nil {
				name = "of that name" // It may be the secret's value.
			}
			return saved, app.BadInputf("project %q has no variable or secret %s", edit.Before.Name, name)
		}
	}
	if edit.Before.Suite {
		return saved, project.SuiteProjectError(edit.Before)
	}
	p, err := project.Save(ctx, a, edit.Before, edit.After, progress)
	if err != nil {
		return saved, err
	}
	saved = Saved{Project: p, Notices: StoredCredentials(edit.Before, edit.After)}
	if given := a.PlanSecrets(p); slices.ContainsFunc(edit.Unset, func(name string) bool { return given[name] != "" }) {
		maps.DeleteFunc(given, func(name, _ string) bool { return slices.Contains(edit.Unset, name) })
		err = a.KeepPlanSecrets(p, given)
	}
	if err != nil || edit.Flow == nil {
		return saved, err
	}
	notices, err := Import(a, p, *edit.Flow, edit.FlowFrom)
	saved.Notices = append(saved.Notices, notices...)
	return saved, err
}

// StoredCredentials warns of each new variable whose value looks like a credential.
func StoredCredentials(before, after store.Project) (notices []string) {
	for _, name := range slices.Sorted(maps.Keys(after.Env)) {
		if value := after.Env[name]; value != before.Env[name] &&
			(redact.SecretVariable(name, value) || redact.New(nil).Mask(value) != value) {
			notices = append(
				notices,
				fmt.Sprintf(
					"%s looks like a credential, and a variable's value is stored. To keep it out of the store, export it and give its name alone, as --secret %[1]s does.",
					name,
				),
			)
		}
	}
	return notices
}

// Import replaces a project's flow. The notices name the criteria that lost their checks.
func Import(a *app.App, p store.Project, f flow.Flow, from string) (notices []string, err error) {
	base, err := project.CurrentFlow(a, p)
	if err != nil {
		return nil, err
	}
	summary := "imported"
	if strings.TrimSpace(from) != "" {
		summary += " from " + filepath.Base(from)
	}
	_, notices, err = project.SaveFlow(a, p, base, f, summary)
	return notices, err
}

// Export writes a project's flow to a file, as YAML.
func Export(a *app.App, p store.Project, path string) error {
	revision, err := project.Flow(a, p)
	if err != nil {
		return err
	}
	return app.BadInput(os.WriteFile(path, []byte(revision.Flow.YAML()), 0o666))
}

// GenerateFlow makes a stored project's flow from its plan. A new plan, if one is given, is saved first.
func GenerateFlow(
	ctx context.Context, a *app.App, p store.Project, newPlan string, progress func(string),
) (_ store.Project, err error) {
	if newPlan != "" {
		edited := p
		edited.Plan = newPlan
		p, err = project.Save(ctx, a, p, edited, progress)
		if err != nil {
			return p, err
		}
	}
	_, err = project.Generate(ctx, a, p, progress)
	return p, err
}
