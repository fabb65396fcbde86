package cli

import (
	"github.com/spf13/cobra"

	"github.com/proctor-qa/proctor/internal/app"
	"github.com/proctor-qa/proctor/internal/demo"
	"github.com/proctor-qa/proctor/store"
)

func demoCommand(std *streams) *cobra.Command {
	var flags flowFlags
	cmd := &cobra.Command{
		Use: "demo", Short: "Test a sample shop that has planted bugs", Args: exactArgs(),
		Long: `Start a sample shop that has planted bugs, and test it with pinned checks. It
needs no key and no network, and exits with 1 because it finds the bugs. With
--coder it starts from a plan in plain words, and uses your model.`,
		Example: "  proctor demo\n  proctor demo --coder claude-code",
		RunE: withApp(func(cmd *cobra.Command, a *app.App, _ []string) error {
			return flags.startAndShow(cmd.Context(), std, a, func() (store.Run, error) {
				return demo.Start(cmd.Context(), a, flags.options, std.progress)
			})
		}),
	}
	flags.register(cmd)
	cmd.AddCommand(&cobra.Command{
		Use: "serve ADDRESS", Hidden: true, Args: exactArgs("ADDRESS"),
		RunE: func(cmd *cobra.Command, args []string) error {
			if err := demo.Serve(cmd.Context(), args[0]); err != nil {
				return commandError{err}
			}
			return nil
		},
	})
	return cmd
}
