package tui

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"os"
	"slices"
	"strings"

	tea "charm.land/bubbletea/v2"

	"github.com/proctor-qa/proctor/coder"
	"github.com/proctor-qa/proctor/flow"
	"github.com/proctor-qa/proctor/internal/operation"
	"github.com/proctor-qa/proctor/internal/project"
	"github.com/proctor-qa/proctor/internal/repo"
	"github.com/proctor-qa/proctor/internal/text"
	"github.com/proctor-qa/proctor/store"
)

const anyCoder = "any"

// projectForm makes a project, or edits one.
type projectForm struct {
	form
	project                                    store.Project
	name, repos, coder, notes, variables, plan *field
}

func newProjectForm(ui *appModel, p store.Project) *projectForm {
	var repos, variables []string
	for _, r := range p.Repos {
		repos = append(repos, repo.Spec(r))
	}
	for _, name := range slices.Sorted(maps.Keys(p.Env)) {
		variables = append(variables, name+"="+p.Env[name])
	}
	f := &projectForm{
		project: p,
		name: ui.textField("Name", "What you call it in commands, as in `proctor run start NAME`.", p.Name).
			example("such as shop"),
		repos: ui.linesField("Repositories",
			"One a line: a folder, or a git URL with an optional #branch, #tag or #commit.", strings.Join(repos, "\n"), 3).
			example(". for this folder, or git@host:team/shop.git#main"),
		coder: ui.choiceField("Coder",
			"The agent that carries out the steps; any is the first that is ready.", cmp.Or(p.Coder, anyCoder),
			append([]string{anyCoder}, coder.Names()...)...),
		notes: ui.linesField("Notes", "Every step gets these.", p.Notes, 3).example("what every step should know"),
		variables: ui.linesField("Variables", "One a line. NAME alone is a secret: read from the environment, never stored.",
			strings.Join(append(variables, p.Secrets...), "\n"), 3).example("NAME=value, or NAME for a secret"),
		plan: ui.linesField("Plan",
			"Type or paste the test in plain words, or a flow in YAML; ctrl+o reads a file.", p.Plan, 0).
			example("what to test, in plain words"),
	}
	f.form = form{
		ui: ui, breadcrumbs: []string{p.Name, "settings"}, title: "Project",
		fields: []*field{f.name, f.repos, f.coder, f.notes, f.variables, f.plan},
		submit: key("ctrl+s", "Save the project, and make the flow from a new plan", f.save).hint("save"),
		extra: []binding{
			key("ctrl+o", "Read the plan from a file", func() tea.Cmd { return f.askForPlan("") }).hint("plan from a file"),
		},
	}
	if p.ID == "" {
		f.breadcrumbs = []string{"new project"}
		f.title = "New project"
	}
	return f
}

func (f *projectForm) askForPlan(path string) tea.Cmd {
	message := "The file that holds the plan, or a flow:"
	if f.plan.value() != "" {
		message = "The file replaces the plan that is there now. Path:"
	}
	return f.ui.prompt("Read the plan", message, path, "read", func(path string) tea.Cmd {
		var inputErr error
		return fetch(f.ui, func() (plan string, err error) {
			plan, inputErr = text.ReadFile(expandPath(path), flow.MaxPlanSize)
			return plan, nil
		}, func(plan string) tea.Cmd {
			if inputErr != nil {
				return f.ui.promptAgain(inputErr, func() tea.Cmd { return f.askForPlan(path) })
			}
			f.plan.set(plan)
			f.focus = slices.Index(f.fields, f.plan)
			f.ui.showSuccess("Read " + text.Count(len(f.plan.lines()), "line") + " from " + path)
			return nil
		})
	})
}

// enteredProject is the project as typed, apart from its repositories.
func (f *projectForm) enteredProject() store.Project {
	p := f.project
	p.Name = f.name.value()
	p.Notes = f.notes.value()
	p.Plan = f.plan.value()
	p.Coder = strings.TrimPrefix(f.coder.value(), anyCoder)
	if !f.variables.changed() {
		return p
	}
	p.Env, p.Secrets = map[string]string{}, nil
	for _, variable := range f.variables.lines() {
		if name, value, given := strings.Cut(strings.TrimPrefix(variable, "export "), "="); given {
			p.Env[strings.TrimSpace(name)] = strings.TrimSpace(value)
		} else {
			p.Secrets = append(p.Secrets, name)
		}
	}
	return p
}

// parseRepos turns typed lines into repositories. One that the project already has keeps its name.
func parseRepos(specs []string, before []store.Repo) (repos []store.Repo) {
	for _, spec := range specs {
		if i := slices.IndexFunc(before, func(r store.Repo) bool { return repo.Spec(r) == spec }); i >= 0 {
			repos = append(repos, before[i])
		} else if _, err := os.Stat(expandPath(spec)); err == nil || !strings.ContainsAny(spec, ":#") {
			repos = append(repos, project.LocalRepo(expandPath(spec)))
		} else {
			repos = append(repos, project.RemoteRepo(spec))
		}
	}
	return repos
}

func (f *projectForm) save() tea.Cmd {
	ui := f.ui
	p := f.enteredProject()
	specs := f.repos.lines()
	isNew := f.project.ID == ""
	newPlan := f.plan.changed() && strings.TrimSpace(p.Plan) != ""
	var imported *flow.Flow
	if newPlan {
		var err error
		_, imported, err = project.ReadSource("the plan", p.Plan)
		if err != nil {
			return ui.showError(err)
		} else if imported != nil {
			p.Plan = f.project.Plan
		}
	}
	edit := operation.Edit{Before: f.project, After: p, Flow: imported}
	return runTask(ui, "Saving the project", func(ctx context.Context, progress func(string)) (operation.Saved, error) {
		edit.After.Repos = parseRepos(specs, p.Repos)
		saved, err := operation.SaveProject(ctx, ui.app, edit, progress)
		if err != nil && saved.Project.ID != "" {
			// Only the flow was refused, so saving again must edit this project and not make a second.
			ui.send(resultMsg(noCmd(func() { f.project = saved.Project })))
			err = errors.New(strings.Join(append([]string{capitalize(err.Error())}, saved.Notices...), "\n\n"))
		}
		return saved, err
	}, func(result operation.Saved) tea.Cmd {
		saved := result.Project
		ui.stack[0].(*homeScreen).pendingProjectID = saved.ID
		ui.showSuccess("Saved " + saved.Name)
		if len(result.Notices) > 0 {
			ui.queuedInput = nil
			ui.showDialog("Saved "+saved.Name, strings.Join(result.Notices, "\n\n"),
				key("enter esc", "Close", noCmd(func() {})).hint("close"))
		}
		if !isNew && !newPlan {
			return ui.back()
		}
		ui.popScreen()
		d, fromDesigner := ui.front().(*designer)
		if !fromDesigner {
			d = newDesigner(ui, saved)
			ui.stack = append(ui.stack, d)
		}
		d.pendingGenerate = newPlan && imported == nil
		return d.load()
	})
}
