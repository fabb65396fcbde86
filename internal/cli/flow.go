package cli

import (
	"fmt"

	"github.com/spf13/cobra"

	"github.com/proctor-qa/proctor/flow"
	"github.com/proctor-qa/proctor/internal/app"
	"github.com/proctor-qa/proctor/internal/operation"
	"github.com/proctor-qa/proctor/internal/project"
	"github.com/proctor-qa/proctor/internal/text"
	"github.com/proctor-qa/proctor/store"
)

func flowCommand(std *streams) *cobra.Command {
	return parentCommand("flow", "Generate, review and change a flow",
		"  proctor flow show shop\n  proctor flow edit shop --instruction \"split step 2\"",
		flowGenerateCommand(std), flowShowCommand(std), flowEditCommand(std),
		flowUndoCommand(std), flowImportCommand(std), flowExportCommand(std), flowPinCommand(std))
}

func warnOfUnsetVariables(std *streams, a *app.App, p store.Project, f flow.Flow) {
	if advice := project.VariableAdvice(a, p, f); advice != "" {
		std.warn("%s", advice)
	}
}

func printFlow(std *streams, a *app.App, p store.Project, asJSON bool) error {
	revision, err := project.Flow(a, p)
	if err != nil {
		return err
	}
	defer warnOfUnsetVariables(std, a, p, revision.Flow)
	if asJSON {
		return std.printJSON(revision.Flow)
	}
	_, err = fmt.Fprint(std.out, text.Clean(revision.Flow.YAML()))
	return err
}

func flowGenerateCommand(std *streams) *cobra.Command {
	var source planFlags
	var target targetFlags
	var approval approvalFlags
	cmd := &cobra.Command{
		Use: "generate PROJECT|PLANFILE", Short: "Make the flow from a plan in plain words",
		Args: exactArgs("PROJECT|PLANFILE"), ValidArgsFunction: completeProjectOrFile,
		Long: `Make a project's flow from its plan, or from a new one; ` + "`flow undo`" + ` brings back
the one that it replaces. A plan's file gets its flow beside it: search.flow.yaml
for search.plan.txt. If that exists, the change is shown and asked about first.`,
		Example: "  proctor flow generate shop --flow-file plan.txt\n  proctor flow generate qa/search.plan.txt",
		RunE: target.withTarget(func(cmd *cobra.Command, a *app.App, p store.Project) error {
			if p.File != nil && source != (planFlags{}) {
				return app.BadInputf("the plan is the file that you named; leave out --flow and --flow-file")
			}
			if p.File != nil {
				return generateFile(std, cmd, a, p, approval)
			}
			plan, parsed, err := source.read(cmd.Context(), std)
			if parsed != nil {
				return app.BadInputf("%s is a flow already, and a model would drop its checks; use `proctor flow import`",
					source.file)
			}
			if err != nil {
				return err
			}
			p, err = operation.GenerateFlow(cmd.Context(), a, p, plan, std.progress)
			if err != nil {
				return err
			}
			return printFlow(std, a, p, approval.json)
		}),
	}
	source.register(cmd)
	cmd.Flags().Lookup("flow-file").Usage = "a `FILE` with the plan; - is standard input"
	target.register(cmd)
	approval.register(cmd)
	return cmd
}

func generateFile(std *streams, cmd *cobra.Command, a *app.App, p store.Project, approval approvalFlags) error {
	proposal, err := project.ProposeFromPlan(cmd.Context(), a, p, std.progress)
	if err != nil {
		return err
	}
	// The command asks for a new file in so many words. One that exists may hold someone's work.
	replaces := proposal.Base.Source != "" && len(proposal.Change.Files()) > 0
	if replaces && !approval.json {
		printDiff(std, proposal.Change.Diff())
	}
	if replaces && !approval.approve(std, cmd, proposal.Change) {
		return exitIncomplete
	}
	if _, err := proposal.Change.Save(a); err != nil {
		return err
	}
	defer printFilesWritten(std, proposal.Change)
	if replaces && !approval.json {
		return nil
	}
	return printFlow(std, a, p, approval.json)
}

func flowShowCommand(std *streams) *cobra.Command {
	var target targetFlags
	var asJSON bool
	cmd := &cobra.Command{
		Use: "show PROJECT|FILE", Short: "Print the flow as YAML",
		Args: exactArgs("PROJECT|FILE"), ValidArgsFunction: completeProjectOrFile,
		Example: "  proctor flow show shop\n  proctor flow show qa/search.plan.txt",
		RunE: target.withTarget(func(_ *cobra.Command, a *app.App, p store.Project) error {
			return printFlow(std, a, p, asJSON)
		}),
	}
	target.register(cmd)
	jsonFlag(cmd, &asJSON)
	return cmd
}

func flowEditCommand(std *streams) *cobra.Command {
	var instruction, step string
	var target targetFlags
	var approval approvalFlags
	cmd := &cobra.Command{
		Use:               "edit PROJECT|FILE --instruction TEXT",
		Short:             "Have the model change the flow",
		Args:              exactArgs("PROJECT|FILE"),
		ValidArgsFunction: completeProjectOrFile,
		Long:              "Have the model change the flow. A file is edited in place, keeping its comments, once you have approved the change.",
		Example: `  proctor flow edit shop --instruction "add a step for an expired voucher"
  proctor flow edit qa/checkout.flow.yaml --instruction "split step 2"`,
		RunE: target.withTarget(func(cmd *cobra.Command, a *app.App, p store.Project) error {
			proposal, err := project.Propose(cmd.Context(), a, p, instruction, step, std.progress)
			if err != nil {
				return err
			}
			return reviewAndSaveEdit(std, cmd, a, p, proposal, approval)
		}),
	}
	cmd.Flags().StringVar(&instruction, "instruction", "", "what to change, as `TEXT` in plain words")
	cmd.Flags().StringVar(&step, "step", "", "the `ID` of the step that \"this step\" means")
	_ = cmd.MarkFlagRequired("instruction")
	target.register(cmd)
	approval.register(cmd)
	return cmd
}

func reviewAndSaveEdit(
	std *streams, cmd *cobra.Command, a *app.App, p store.Project, proposal project.Proposal, approval approvalFlags,
) error {
	if !approval.json {
		std.printLine("%s\n", text.Line(proposal.Summary))
		printDiff(std, proposal.Change.Diff())
	}
	for _, command := range flow.NewCommands(proposal.Base.Flow, proposal.Flow) {
		std.warn("The model added a command that runs will execute: %s", command)
	}
	printNotices(std, proposal.Change.Notices)
	warnOfUnsetVariables(std, a, p, proposal.Flow)
	approved := approval.approve(std, cmd, proposal.Change)
	err := project.ResolveProposal(a, p, proposal, approved)
	if err == nil && approval.json {
		err = std.printJSON(struct {
			Summary string    `json:"summary"`
			Flow    flow.Flow `json:"flow"`
			Saved   bool      `json:"saved"`
		}{proposal.Summary, proposal.Flow, approved})
	}
	switch {
	case err != nil:
	case !approved:
		return exitIncomplete
	case p.File != nil:
		printFilesWritten(std, proposal.Change)
	case !approval.json:
		std.warn("Take it back with `proctor flow undo %s`.", text.ShellWord(p.Name))
	}
	return err
}

func flowUndoCommand(std *streams) *cobra.Command {
	return &cobra.Command{
		Use: "undo PROJECT", Short: "Take back the last change to the flow",
		Args: exactArgs("PROJECT"), ValidArgsFunction: completeProject,
		Example: "  proctor flow undo shop",
		RunE: new(targetFlags).withTarget(func(_ *cobra.Command, a *app.App, p store.Project) error {
			undone, present, err := project.Undo(a, p)
			if err == nil {
				std.printLine("Took back: %s\nNow at revision %d: %s", undone.Summary, present.Number, present.Summary)
			}
			return err
		}),
	}
}

func flowImportCommand(std *streams) *cobra.Command {
	return &cobra.Command{
		Use: "import PROJECT [FILE]", Short: "Replace the flow with a YAML file, or standard input",
		Args: cobra.RangeArgs(1, 2), ValidArgsFunction: completeProject,
		Example: "  proctor flow import shop flow.yaml",
		RunE: withProject(func(cmd *cobra.Command, a *app.App, p store.Project, rest []string) error {
			if len(rest) == 0 && std.onTerminal() {
				return app.BadInputf("name the flow file, or pipe it in")
			}
			path := append(rest, "-")[0]
			source, err := std.readInput(cmd.Context(), path, flow.MaxFileSize)
			if err != nil {
				return err
			}
			f, err := flow.Parse(source)
			if err != nil {
				return app.BadInputf("%s: %w", path, err)
			}
			notices, err := operation.Import(a, p, f, path)
			printNotices(std, notices)
			if err != nil {
				return err
			}
			std.printLine("Imported %s.", text.Count(len(f.AllSteps()), "step"))
			warnOfUnsetVariables(std, a, p, f)
			return nil
		}),
	}
}

func flowExportCommand(std *streams) *cobra.Command {
	return &cobra.Command{
		Use: "export PROJECT [FILE]", Short: "Write the flow as YAML to a file, or standard output",
		Args: cobra.RangeArgs(1, 2), ValidArgsFunction: completeProject,
		Example: "  proctor flow export shop flow.yaml",
		RunE: withProject(func(_ *cobra.Command, a *app.App, p store.Project, rest []string) error {
			if len(rest) == 0 || rest[0] == "-" {
				return printFlow(std, a, p, false)
			}
			return operation.Export(a, p, rest[0])
		}),
	}
}

func printDiff(std *streams, diff []flow.DiffLine) {
	for _, line := range diff {
		std.printLine("%s %s", line.Op, line.Text)
	}
}
