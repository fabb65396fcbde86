package cli

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/proctor-qa/proctor/internal/app"
	"github.com/proctor-qa/proctor/internal/operation"
	"github.com/proctor-qa/proctor/internal/project"
	"github.com/proctor-qa/proctor/internal/repo"
	"github.com/proctor-qa/proctor/internal/text"
	"github.com/proctor-qa/proctor/store"
)

func projectCommand(std *streams) *cobra.Command {
	return parentCommand("project", "Create and manage projects",
		"  proctor project new --name shop --path . --flow-file plan.txt\n  proctor project list",
		projectNewCommand(std), projectListCommand(std), projectSettingsCommand(std),
		projectSetCommand(std), projectCloneCommand(std), projectRemoveCommand(std))
}

// projectFlags are shared by new and set.
type projectFlags struct {
	sourceFlags
	plan        planFlags
	name, coder string
	unset       []string
	json        bool
}

func (f *projectFlags) register(cmd *cobra.Command) {
	cmd.Flags().StringVar(&f.name, "name", "", "the project's `NAME`")
	f.sourceFlags.register(cmd)
	f.plan.register(cmd)
	coderFlag(cmd, &f.coder)
	jsonFlag(cmd, &f.json)
}

func (f *projectFlags) save(std *streams, cmd *cobra.Command, a *app.App, before store.Project) error {
	plan, parsed, err := f.plan.read(cmd.Context(), std)
	if err != nil {
		return err
	}
	p := project.Without(before, f.unset)
	if err := f.apply(cmd, &p); err != nil {
		return err
	}
	p.Name = cmp.Or(f.name, p.Name)
	p.Plan = cmp.Or(plan, p.Plan)
	if cmd.Flags().Changed("coder") {
		p.Coder = f.coder
	}
	saved, err := operation.SaveProject(cmd.Context(), a,
		operation.Edit{Before: before, After: p, Unset: f.unset, Flow: parsed, FlowFrom: f.plan.file}, std.progress)
	printNotices(std, saved.Notices)
	p = saved.Project
	if p.ID == "" {
		return err
	}
	if err == nil && plan != "" {
		_, err = project.Generate(cmd.Context(), a, p, std.progress)
	}
	if err != nil {
		return fmt.Errorf("%w\nThe project is saved. Make its flow with `proctor flow generate %s` or `proctor flow import`",
			err, text.ShellWord(p.Name))
	}
	return printProject(std, a, p, f.json)
}

func printNotices(std *streams, notices []string) {
	for _, notice := range notices {
		std.warn("%s", notice)
	}
}

func projectNewCommand(std *streams) *cobra.Command {
	var flags projectFlags
	cmd := &cobra.Command{
		Use: "new --name NAME", Short: "Create a project, and its flow if a plan is given", Args: exactArgs(),
		Example: `  proctor project new --name shop --path . --flow-file plan.txt
  proctor project new --name api --repo https://example.com/api.git#v2 \
    --env API_URL=https://staging.example.com --secret API_TOKEN`,
		RunE: withApp(func(cmd *cobra.Command, a *app.App, _ []string) error {
			return flags.save(std, cmd, a, store.Project{})
		}),
	}
	flags.register(cmd)
	_ = cmd.MarkFlagRequired("name")
	return cmd
}

func projectSetCommand(std *streams) *cobra.Command {
	var flags projectFlags
	cmd := &cobra.Command{
		Use:               "set PROJECT",
		Aliases:           []string{"edit"},
		Short:             "Change a project's settings",
		Args:              exactArgs("PROJECT"),
		ValidArgsFunction: completeProject,
		Long:              "Change a project's settings. Those not named stay. --repo and --path replace its repositories; --env and --secret add to its variables.",
		Example:           "  proctor project set shop --coder codex --env SHOP_URL=http://localhost:3000",
		RunE: withProject(func(cmd *cobra.Command, a *app.App, p store.Project, _ []string) error {
			return flags.save(std, cmd, a, p)
		}),
	}
	flags.register(cmd)
	cmd.Flags().StringArrayVar(&flags.unset, "unset", nil, "remove the variable or secret `NAME`")
	return cmd
}

func projectListCommand(std *streams) *cobra.Command {
	var asJSON bool
	cmd := &cobra.Command{
		Use: "list", Short: "List projects", Args: exactArgs(), Example: "  proctor project list --json",
		RunE: withApp(func(_ *cobra.Command, a *app.App, _ []string) error {
			projects, err := a.Store.Projects()
			if err != nil {
				return err
			}
			if asJSON {
				for i, p := range projects {
					projects[i] = project.Masked(a, p)
				}
				return std.printJSON(map[string][]store.Project{"projects": projects})
			}
			return printProjects(std, a, projects)
		}),
	}
	jsonFlag(cmd, &asJSON)
	return cmd
}

func printProjects(std *streams, a *app.App, projects []store.Project) error {
	var rows [][]string
	for _, p := range projects {
		runs, err := a.Store.Runs(store.RunFilter{ProjectID: p.ID, Limit: 1, WithoutFixes: true})
		if err != nil {
			return err
		}
		last := "never run"
		if len(runs) > 0 {
			last = fmt.Sprintf("%s, %s", listedStatus(runs[0]), formatTime(runs[0].Started))
		}
		rows = append(rows, []string{p.ID, p.Name, last})
	}
	return std.printTable("No projects yet. Make one with `proctor project new`.",
		[]string{"ID", "NAME", "LAST RUN"}, rows)
}

func projectSettingsCommand(std *streams) *cobra.Command {
	var asJSON bool
	cmd := &cobra.Command{
		Use: "settings PROJECT", Aliases: []string{"show"}, Short: "Show a project's settings",
		Args: exactArgs("PROJECT"), ValidArgsFunction: completeProject,
		Example: "  proctor project settings shop",
		RunE: withProject(func(_ *cobra.Command, a *app.App, p store.Project, _ []string) error {
			return printProject(std, a, p, asJSON)
		}),
	}
	jsonFlag(cmd, &asJSON)
	return cmd
}

func printProject(std *streams, a *app.App, p store.Project, asJSON bool) error {
	revision, err := a.Store.Flow(p.ID)
	if err != nil {
		return err
	}
	defer warnOfUnsetVariables(std, a, p, revision.Flow)
	p = project.Masked(a, p)
	if asJSON {
		return std.printJSON(p)
	}
	field := func(name, value string) {
		if value != "" {
			std.printLine("%-11s %s", name, text.Head(text.Line(value), 300))
		}
	}
	field("Project", fmt.Sprintf("%s (%s)", p.Name, p.ID))
	for _, r := range p.Repos {
		field("Repository", r.Name+": "+repo.Spec(r))
	}
	field("Coder", cmp.Or(p.Coder, "the default"))
	for _, name := range slices.Sorted(maps.Keys(p.Env)) {
		field("Variable", name+"="+p.Env[name])
	}
	field("Secrets", strings.Join(p.Secrets, ", "))
	field("Notes", p.Notes)
	field("Plan", p.Plan)
	if p.Site != nil {
		field("Site", p.Site.URL)
	}
	if revision.Number > 0 {
		field("Flow", fmt.Sprintf("%s, revision %d: %s",
			text.Count(len(revision.Flow.AllSteps()), "step"), revision.Number, revision.Summary))
	}
	return nil
}

func projectCloneCommand(std *streams) *cobra.Command {
	var name string
	var asJSON bool
	cmd := &cobra.Command{
		Use: "clone PROJECT [NAME]", Short: "Copy a project's settings and flow",
		Args: cobra.RangeArgs(1, 2), ValidArgsFunction: completeProject,
		Example: "  proctor project clone shop --name shop-eu",
		RunE: withProject(func(cmd *cobra.Command, a *app.App, p store.Project, rest []string) error {
			clone, err := project.Clone(cmd.Context(), a, p, cmp.Or(name, strings.Join(rest, ""), p.Name+"-copy"), std.progress)
			if err != nil {
				return err
			}
			return printProject(std, a, clone, asJSON)
		}),
	}
	cmd.Flags().StringVar(&name, "name", "", "the copy's `NAME`")
	jsonFlag(cmd, &asJSON)
	return cmd
}

func projectRemoveCommand(std *streams) *cobra.Command {
	var yes bool
	cmd := &cobra.Command{
		Use:               "rm PROJECT",
		Short:             "Delete a project with its runs and findings",
		Args:              exactArgs("PROJECT"),
		ValidArgsFunction: completeProject,
		Long:              "Delete a project with its flow, runs, findings and clones. Local folders are not touched. On a terminal it asks first.",
		Example:           "  proctor project rm shop --yes",
		RunE: withProject(func(cmd *cobra.Command, a *app.App, p store.Project, _ []string) error {
			if !yes {
				if err := operation.CheckNoTeardownPending(a, p); err != nil {
					return err
				}
			}
			if !yes && std.onTerminal() &&
				!std.confirm(cmd.Context(), fmt.Sprintf("Delete project %q with its runs and findings?", p.Name)) {
				return exitIncomplete
			}
			if err := a.Store.DeleteProject(p.ID); err != nil {
				return err
			}
			std.printLine("Deleted project %s.", p.Name)
			return nil
		}),
	}
	cmd.Flags().BoolVarP(&yes, "yes", "y", false, "do not ask")
	return cmd
}
