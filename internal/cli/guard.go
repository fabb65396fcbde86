package cli

import (
	"fmt"

	"github.com/spf13/cobra"

	"github.com/proctor-qa/proctor/internal/app"
	"github.com/proctor-qa/proctor/internal/text"
	"github.com/proctor-qa/proctor/internal/triage"
	"github.com/proctor-qa/proctor/store"
)

func guardCommand(std *streams) *cobra.Command {
	var flags viewFlags
	var o triage.GuardOptions
	var failOn string
	cmd := &cobra.Command{
		Use:   "guard",
		Short: "Check that the working tree's changes weaken no Playwright test",
		Args:  exactArgs(),
		Long: `Compares the working tree with a git revision, and holds the changes to existing
tests, their support files and the Playwright config against the repair rules.
It needs no model, and changes nothing.

A change that breaks a rule either weakens a test, or cannot be judged. Both
fail, unless --fail-on weakened lets the second kind pass, as suits CI.

Exit codes: 0 the rules are kept, 1 a rule is broken, 2 wrong usage, 3 it cannot tell.`,
		Example: "  proctor triage guard\n  proctor triage guard --fail-on weakened --base \"$(git merge-base origin/main HEAD)\"\n  proctor triage guard --strict --json",
		RunE: withApp(func(cmd *cobra.Command, a *app.App, _ []string) error {
			if o.Base == "" {
				// An unset variable in CI must not turn into a comparison of HEAD with itself.
				return app.BadInputf("--base is empty; give a commit, branch or tag")
			}
			if failOn != "any" && failOn != store.Weakened {
				return app.BadInputf("--fail-on %q is not known; give any or weakened", failOn)
			}
			o.OnlyWeakened = failOn == store.Weakened
			result, err := triage.Guard(cmd.Context(), a, o)
			if err != nil {
				return err
			}
			return flags.finishPlainRun(std, result)
		}),
	}
	flags.registerOutput(cmd)
	rootFlag(cmd, &o.Root)
	cmd.Flags().StringVar(&o.Base, "base", "HEAD", "compare with this git `REV`")
	cmd.Flags().BoolVar(&o.Strict, "strict", false,
		"also reject new tests and a change to any other file, as for a repair")
	cmd.Flags().StringVar(&failOn, "fail-on", "any", "fail on this `KIND` of change: any, or weakened")
	return cmd
}

// printGuardedChanges lists what weakens a test apart from what cannot be judged.
func printGuardedChanges(std *streams, changes []store.GuardedChange) {
	headings := map[string]string{store.Weakened: "Weakens a test", store.Unjudged: "Cannot be judged"}
	for _, kind := range []string{store.Weakened, store.Unjudged} {
		heading := headings[kind]
		for _, c := range changes {
			if c.Kind != kind {
				continue
			}
			if heading != "" {
				std.printLine("\n%s:", heading)
				heading = ""
			}
			place := ""
			if c.Line > 0 {
				place = fmt.Sprintf(" (line %d)", c.Line)
			}
			std.printWrapped("  - ", len("  - "), text.Line(c.File+": "+c.Rule+": "+c.Message+place))
		}
	}
}
