package cli

import (
	"github.com/spf13/cobra"

	"github.com/proctor-qa/proctor/flow"
	"github.com/proctor-qa/proctor/internal/app"
	"github.com/proctor-qa/proctor/internal/operation"
	"github.com/proctor-qa/proctor/internal/suite"
	"github.com/proctor-qa/proctor/store"
)

func testCommand(std *streams) *cobra.Command {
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
			return flags.startAndShow(cmd.Context(), std, a, func() (store.Run, error) {
				if err := source.apply(cmd, &flags.options.Project); err != nil {
					return store.Run{}, err
				}
				if o := selection.options; selection.wantsSuite(cmd, args) {
					o.Paths, o.Flow = args, flags.options
					return suite.Start(o)
				}
				written, err := std.readInput(cmd.Context(), args[0], flow.MaxFileSize)
				if err != nil {
					return store.Run{}, err
				}
				printNotices(std, operation.StoredCredentials(store.Project{}, flags.options.Project))
				return operation.TestFile(cmd.Context(), a, args[0], written, flags.options, std.progress)
			})
		}),
	}
	source.register(cmd)
	selection.register(cmd)
	flags.register(cmd)
	return cmd
}
