package cli

import (
	"cmp"

	"github.com/spf13/cobra"

	"github.com/proctor-qa/proctor/internal/app"
	"github.com/proctor-qa/proctor/internal/runner"
	"github.com/proctor-qa/proctor/internal/text"
	"github.com/proctor-qa/proctor/store"
)

type pinFlags struct {
	run, approve    string
	steps           []string
	yes             bool
	noSandbox, json bool
}

func flowPinCommand() *cobra.Command {
	var flags pinFlags
	cmd := &cobra.Command{
		Use: "pin PROJECT", Short: "Turn a run's evidence into checks that need no model", Args: needs("PROJECT"), ValidArgsFunction: completeProject,
		Long: `Turn the commands and quotes behind a run's verdicts into pinned checks.
They are shown first, since a command may change the system under test. Once
approved they are tried, and those that hold are kept.`,
		Example: "  proctor flow pin shop\n  proctor flow pin shop --step cart --approve 3f2a9c41d07e",
		RunE:    withProject(func(cmd *cobra.Command, a *app.App, p store.Project, _ []string) error { return flags.pin(cmd, a, p) }),
	}
	cmd.Flags().StringVar(&flags.run, "run", "", "take the evidence from `RUN` (default the project's last)")
	cmd.Flags().StringSliceVar(&flags.steps, "step", nil, "pin only this `STEP`, an id or a number; may be repeated")
	cmd.Flags().StringVar(&flags.approve, "approve", "", "approve the checks that were shown with this `HASH`")
	cmd.Flags().BoolVarP(&flags.yes, "yes", "y", false, "approve the checks unseen")
	noSandboxFlag(cmd, &flags.noSandbox)
	jsonFlag(cmd, &flags.json)
	return cmd
}

func (f *pinFlags) pin(cmd *cobra.Command, a *app.App, p store.Project) error {
	pins, err := runner.ProposePins(a, p, f.run, f.steps)
	switch {
	case err != nil:
		return err
	case f.approve != "" && f.approve != pins.Hash():
		return app.BadInputf("the checks are no longer the ones that %s approved; review them again without --approve", f.approve)
	case len(pins.Steps) == 0:
		warn("Every criterion is pinned already.")
		return f.print(pins, false)
	case pins.Count() == 0:
		warn("Nothing in run %s can be pinned.", pins.RunID)
		return cmp.Or(f.print(pins, false), error(exitIncomplete))
	}
	if !f.yes && f.approve == "" {
		if err := f.print(pins, false); err != nil {
			return err
		}
		warn("Pinning runs these commands now and at every rerun; the trial also starts the flow's services and runs its earlier checks.")
		if f.json || !onTerminal() || !confirm(cmd.Context(), "Try them, and keep those that hold?") {
			warn("Nothing was run. To go on, add --approve %s", pins.Hash())
			return exitIncomplete
		}
	}
	kept, err := runner.TryPins(cmd.Context(), a, p, pins, f.noSandbox, progress)
	if err != nil {
		return err
	}
	defer warn("Kept %d of %s.", kept.Count(), text.Count(pins.Count(), "check"))
	if kept.Count() == 0 {
		return cmp.Or(f.print(kept, true), error(exitIncomplete))
	}
	return f.print(kept, true)
}

func (f *pinFlags) print(pins runner.Pins, tried bool) error {
	if f.json {
		return printJSON(struct {
			runner.Pins
			Hash  string `json:"hash"`
			Tried bool   `json:"tried"`
		}{pins, pins.Hash(), tried})
	}
	for _, line := range pins.Review() {
		say("%s", line)
	}
	return nil
}
