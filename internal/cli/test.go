package cli

import (
	"path/filepath"

	"github.com/spf13/cobra"

	"github.com/proctor-qa/proctor/internal/app"
	"github.com/proctor-qa/proctor/internal/project"
	"github.com/proctor-qa/proctor/internal/runner"
	"github.com/proctor-qa/proctor/internal/service"
	"github.com/proctor-qa/proctor/internal/suite"
	"github.com/proctor-qa/proctor/store"
)

func testCommand() *cobra.Command {
	var flags flowFlags
	var source sourceFlags
	var selection suiteFlags
	cmd := &cobra.Command{
		Use: "test [DIR | FILE...]", Short: "Run a suite, a flow file, or a plan in plain text",
		Long: `Run a suite's folder, or some of its flows and plans; with no argument, the suite
of this repository. One file outside any suite is run on the current folder, and
- reads standard input. Each flow is compared with its last run in the same
environment.`,
		Example: `  proctor test
  proctor test qa --on staging --tag smoke --retries 1 --html report.html
  proctor test qa --shard 2/4 --json > shard-2.json
  proctor test plan.txt
  proctor test flow.yaml --env SHOP_URL=http://localhost:3000 --secret SHOP_TOKEN
  proctor test flow.yaml --path ../api --path ../web --junit report.xml`,
		Args: func(cmd *cobra.Command, _ []string) error { return selection.check(cmd) },
		RunE: withApp(func(cmd *cobra.Command, a *app.App, args []string) error {
			return flags.show(cmd.Context(), a, func() (store.Run, error) {
				if o := selection.options; selection.asked(cmd, args) {
					o.Paths, o.Flow = args, flags.options
					if err := source.apply(cmd, &o.Flow.Project); err != nil {
						return store.Run{}, err
					}
					return suite.Start(o)
				}
				plan, parsed, err := readPlanOrFlow(cmd.Context(), args[0])
				if err != nil {
					return store.Run{}, err
				}
				given := store.Project{Repos: []store.Repo{project.LocalRepo(".")}}
				if err := source.apply(cmd, &given); err != nil {
					return store.Run{}, err
				}
				warnOf(service.StoredCredentials(store.Project{}, given))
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
	selection.register(cmd)
	flags.register(cmd)
	return cmd
}
