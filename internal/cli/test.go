package cli

import (
	"path/filepath"

	"github.com/spf13/cobra"

	"github.com/proctor-qa/proctor/internal/app"
	"github.com/proctor-qa/proctor/internal/project"
	"github.com/proctor-qa/proctor/internal/runner"
	"github.com/proctor-qa/proctor/store"
)

func testCommand() *cobra.Command {
	var flags flowFlags
	var source sourceFlags
	cmd := &cobra.Command{
		Use: "test FILE", Short: "Run a flow file, or a plan in plain text, on this folder", Args: needs("FILE"),
		Long: `Run a flow file, or a plan in plain text, on the current folder; - reads standard
input. Runs of one file share a project, so each is compared with the last.`,
		Example: `  proctor test plan.txt
  proctor test flow.yaml --env SHOP_URL=http://localhost:3000 --secret SHOP_TOKEN
  proctor test flow.yaml --path ../api --path ../web --junit report.xml`,
		RunE: withApp(func(cmd *cobra.Command, a *app.App, args []string) error {
			return flags.show(cmd.Context(), a, func() (store.Run, error) {
				plan, parsed, err := readPlanOrFlow(cmd.Context(), args[0])
				if err != nil {
					return store.Run{}, err
				}
				given := store.Project{Repos: []store.Repo{project.LocalRepo(".")}}
				if err := source.apply(cmd, &given); err != nil {
					return store.Run{}, err
				}
				file, err := filepath.Abs(args[0])
				if err != nil {
					return store.Run{}, err
				}
				if flags.options.Project, err = project.ForFile(a, file, given); err != nil {
					return store.Run{}, err
				}
				if parsed != nil {
					return runner.StartFromFile(a, flags.options, *parsed)
				}
				return runner.StartFromPlan(cmd.Context(), a, flags.options, plan, progress)
			})
		}),
	}
	source.register(cmd)
	flags.register(cmd)
	return cmd
}
