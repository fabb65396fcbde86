package cli

import (
	"fmt"
	"os"

	"github.com/spf13/cobra"

	"github.com/proctor-qa/proctor/flow"
	"github.com/proctor-qa/proctor/internal/app"
	"github.com/proctor-qa/proctor/internal/project"
	"github.com/proctor-qa/proctor/internal/service"
	"github.com/proctor-qa/proctor/internal/text"
	"github.com/proctor-qa/proctor/store"
)

func flowCommand() *cobra.Command {
	return group("flow", "Generate, review and change a project's flow", "  proctor flow show shop\n  proctor flow edit shop --instruction \"split step 2\"",
		flowGenerateCommand(), flowShowCommand(), flowEditCommand(), flowUndoCommand(), flowImportCommand(), flowExportCommand(), flowPinCommand())
}

func adviseOnVariables(a *app.App, p store.Project, f flow.Flow) {
	if advice := project.VariableAdvice(a, p, f); advice != "" {
		warn("%s", advice)
	}
}

func printFlow(a *app.App, p store.Project, asJSON bool) error {
	revision, err := project.Flow(a, p)
	if err != nil {
		return err
	}
	defer adviseOnVariables(a, p, revision.Flow)
	if asJSON {
		return printJSON(revision.Flow)
	}
	_, err = fmt.Print(text.Clean(revision.Flow.YAML()))
	return err
}

func flowGenerateCommand() *cobra.Command {
	var source planFlags
	var asJSON bool
	cmd := &cobra.Command{
		Use: "generate PROJECT", Short: "Make the flow from a plan in plain words", Args: needs("PROJECT"), ValidArgsFunction: completeProject,
		Long:    "Make the flow from the project's plan, or from a new one. The flow that it replaces comes back with `flow undo`.",
		Example: "  proctor flow generate shop --flow-file plan.txt",
		RunE: withProject(func(cmd *cobra.Command, a *app.App, p store.Project, _ []string) error {
			plan, parsed, err := source.read(cmd.Context())
			if parsed != nil {
				return app.BadInputf("%s is a flow already, and a model would drop its checks; use `proctor flow import`", source.file)
			}
			if before := p; err == nil && plan != "" {
				p.Plan = plan
				p, err = project.Save(cmd.Context(), a, before, p, progress)
			}
			if err == nil {
				_, err = project.Generate(cmd.Context(), a, p, progress)
			}
			if err != nil {
				return err
			}
			return printFlow(a, p, asJSON)
		}),
	}
	source.register(cmd)
	cmd.Flags().Lookup("flow-file").Usage = "a `FILE` with the plan; - is standard input"
	jsonFlag(cmd, &asJSON)
	return cmd
}

func flowShowCommand() *cobra.Command {
	var asJSON bool
	cmd := &cobra.Command{
		Use: "show PROJECT", Short: "Print the flow as YAML", Args: needs("PROJECT"), ValidArgsFunction: completeProject,
		Example: "  proctor flow show shop",
		RunE: withProject(func(_ *cobra.Command, a *app.App, p store.Project, _ []string) error {
			return printFlow(a, p, asJSON)
		}),
	}
	jsonFlag(cmd, &asJSON)
	return cmd
}

func flowEditCommand() *cobra.Command {
	var instruction, step string
	var asJSON bool
	cmd := &cobra.Command{
		Use: "edit PROJECT --instruction TEXT", Short: "Have the model change the flow", Args: needs("PROJECT"), ValidArgsFunction: completeProject,
		Example: `  proctor flow edit shop --instruction "add a step for an expired voucher"`,
		RunE: withProject(func(cmd *cobra.Command, a *app.App, p store.Project, _ []string) error {
			proposal, err := project.Propose(cmd.Context(), a, p, instruction, step, progress)
			if err == nil {
				err = project.Settle(a, p, proposal, true)
			}
			if err != nil {
				return err
			}
			defer adviseOnVariables(a, p, proposal.Flow)
			for _, command := range flow.NewCommands(proposal.Base.Flow, proposal.Flow) {
				warn("The model added a command that runs will execute: %s", command)
			}
			if asJSON {
				return printJSON(struct {
					Summary string    `json:"summary"`
					Flow    flow.Flow `json:"flow"`
				}{proposal.Summary, proposal.Flow})
			}
			say("%s\n", text.Line(proposal.Summary))
			printDiff(flow.Diff(proposal.Base.Flow, proposal.Flow))
			warn("Take it back with `proctor flow undo %s`.", text.ShellWord(p.Name))
			return nil
		}),
	}
	cmd.Flags().StringVar(&instruction, "instruction", "", "what to change, as `TEXT` in plain words")
	cmd.Flags().StringVar(&step, "step", "", "the `ID` of the step that \"this step\" means")
	_ = cmd.MarkFlagRequired("instruction")
	jsonFlag(cmd, &asJSON)
	return cmd
}

func flowUndoCommand() *cobra.Command {
	return &cobra.Command{
		Use: "undo PROJECT", Short: "Take back the last change to the flow", Args: needs("PROJECT"), ValidArgsFunction: completeProject,
		Example: "  proctor flow undo shop",
		RunE: withProject(func(_ *cobra.Command, a *app.App, p store.Project, _ []string) error {
			undone, present, err := a.Store.UndoFlow(p.ID)
			if err == nil {
				say("Took back: %s\nNow at revision %d: %s", undone.Summary, present.Number, present.Summary)
			}
			return err
		}),
	}
}

func flowImportCommand() *cobra.Command {
	return &cobra.Command{
		Use: "import PROJECT [FILE]", Short: "Replace the flow with a YAML file, or standard input", Args: cobra.RangeArgs(1, 2), ValidArgsFunction: completeProject,
		Example: "  proctor flow import shop flow.yaml",
		RunE: withProject(func(cmd *cobra.Command, a *app.App, p store.Project, rest []string) error {
			if len(rest) == 0 && onTerminal() {
				return app.BadInputf("name the flow file, or pipe it in")
			}
			path := append(rest, "-")[0]
			source, err := readInput(cmd.Context(), path, flow.MaxFileSize)
			if err != nil {
				return err
			}
			f, err := flow.Parse(source)
			if err != nil {
				return app.BadInputf("%s: %w", path, err)
			}
			notices, err := service.Import(a, p, f, path)
			if warnOf(notices); err != nil {
				return err
			}
			say("Imported %s.", text.Count(len(f.AllSteps()), "step"))
			adviseOnVariables(a, p, f)
			return nil
		}),
	}
}

func flowExportCommand() *cobra.Command {
	return &cobra.Command{
		Use: "export PROJECT [FILE]", Short: "Write the flow as YAML to a file, or standard output", Args: cobra.RangeArgs(1, 2), ValidArgsFunction: completeProject,
		Example: "  proctor flow export shop flow.yaml",
		RunE: withProject(func(_ *cobra.Command, a *app.App, p store.Project, rest []string) error {
			if len(rest) == 0 || rest[0] == "-" {
				return printFlow(a, p, false)
			}
			revision, err := project.Flow(a, p)
			if err != nil {
				return err
			}
			return app.BadInput(os.WriteFile(rest[0], []byte(revision.Flow.YAML()), 0o666))
		}),
	}
}

func printDiff(diff []flow.DiffLine) {
	for _, line := range diff {
		say("%s %s", line.Op, line.Text)
	}
}
