package cli

import (
	"github.com/spf13/cobra"

	"github.com/proctor-qa/proctor/internal/app"
	"github.com/proctor-qa/proctor/internal/triage"
)

func guardCommand() *cobra.Command {
	var flags viewFlags
	var o triage.GuardOptions
	cmd := &cobra.Command{
		Use: "guard", Short: "Check that the working tree's changes weaken no Playwright test", Args: needs(),
		Long: `Compares the working tree with a git revision, and holds the changes to existing
tests, their support files and the Playwright config against the repair rules.
It needs no model, and changes nothing.

Exit codes: 0 the rules are kept, 1 a rule is broken, 2 wrong usage, 3 it cannot tell.`,
		Example: "  proctor triage guard\n  proctor triage guard --base \"$(git merge-base origin/main HEAD)\"\n  proctor triage guard --strict --json",
		RunE: withApp(func(cmd *cobra.Command, a *app.App, _ []string) error {
			if o.Base == "" {
				// An unset variable in CI must not turn into a comparison of HEAD with itself.
				return app.BadInputf("--base is empty; give a commit, branch or tag")
			}
			result, err := triage.Guard(cmd.Context(), a, o)
			if err != nil {
				return err
			}
			return flags.conclude(result)
		}),
	}
	flags.registerOutput(cmd)
	rootFlag(cmd, &o.Root)
	cmd.Flags().StringVar(&o.Base, "base", "HEAD", "compare with this git `REV`")
	cmd.Flags().BoolVar(&o.Strict, "strict", false, "also reject new tests and a change to any other file, as for a repair")
	return cmd
}
