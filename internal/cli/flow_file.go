package cli

import (
	"strings"

	"github.com/spf13/cobra"

	"github.com/proctor-qa/proctor/internal/app"
	"github.com/proctor-qa/proctor/internal/operation"
	"github.com/proctor-qa/proctor/internal/project"
	"github.com/proctor-qa/proctor/store"
)

// targetFlags say how a file that is named in place of a project is run.
type targetFlags struct {
	sourceFlags
	environment string
}

func (f *targetFlags) register(cmd *cobra.Command) {
	cmd.Flags().StringVar(&f.environment, "on", "", "for a suite's file, the environment `ENV` (default the first)")
	f.sourceFlags.register(cmd)
}

// withTarget is withProject for a command whose first argument may also name a flow's or a plan's file.
func (f *targetFlags) withTarget(
	body func(cmd *cobra.Command, a *app.App, p store.Project) error,
) func(*cobra.Command, []string) error {
	return withApp(func(cmd *cobra.Command, a *app.App, args []string) error {
		target := operation.Target{Ref: args[0], Environment: f.environment}
		if err := f.apply(cmd, &target.Given); err != nil {
			return err
		}
		p, err := operation.Open(a, target)
		if err != nil {
			return err
		}
		return body(cmd, a, p)
	})
}

func completeProjectOrFile(cmd *cobra.Command, args []string, typed string) ([]string, cobra.ShellCompDirective) {
	names, _ := completeProject(cmd, args, typed)
	return names, cobra.ShellCompDirectiveDefault
}

// approvalFlags decide whether a change is written to the user's files.
type approvalFlags struct{ yes, json bool }

func (f *approvalFlags) register(cmd *cobra.Command) {
	cmd.Flags().BoolVarP(&f.yes, "yes", "y", false, "write the file without asking")
	jsonFlag(cmd, &f.json)
}

// approve asks about a change that has been shown, if it writes a file.
func (f *approvalFlags) approve(std *streams, cmd *cobra.Command, change project.Change) bool {
	files := strings.Join(change.Files(), " and ")
	if files == "" || f.yes {
		return true
	}
	if f.json || !std.onTerminal() {
		std.warn("%s was not changed. To write it without being asked, add --yes.", files)
		return false
	}
	return std.confirm(cmd.Context(), "Write "+files+"?")
}

func printFilesWritten(std *streams, change project.Change) {
	if files := change.Files(); len(files) > 0 {
		std.warn("Wrote %s.", strings.Join(files, " and "))
	}
}
