package cli

import (
	"cmp"
	"errors"
	"strings"

	"github.com/spf13/cobra"

	"github.com/proctor-qa/proctor/flow"
	"github.com/proctor-qa/proctor/internal/app"
	"github.com/proctor-qa/proctor/internal/cost"
	"github.com/proctor-qa/proctor/internal/pin"
	"github.com/proctor-qa/proctor/internal/text"
	"github.com/proctor-qa/proctor/store"
)

type pinFlags struct {
	targetFlags
	run, approve    string
	steps           []string
	yes             bool
	noSandbox, json bool
}

func flowPinCommand(std *streams) *cobra.Command {
	var flags pinFlags
	cmd := &cobra.Command{
		Use: "pin PROJECT|FILE", Short: "Turn what a run showed into checks that need no model",
		Args: exactArgs("PROJECT|FILE"), ValidArgsFunction: completeProjectOrFile,
		Long: `Have the model write checks from what the agent did in a run, or replace stale ones.
They are shown first, since a command may change the system under test. Once
approved, the whole flow is run twice. A check is kept only if it holds both
times, shows its criterion, and fails on output that makes the criterion false.
A file gets them in place, and a plan gets its flow saved beside it.`,
		Example: "  proctor flow pin qa/checkout.flow.yaml --on staging\n  proctor flow pin shop --approve 3f2a9c41d07e",
		RunE: flags.withTarget(func(cmd *cobra.Command, a *app.App, p store.Project) error {
			return flags.pin(std, cmd, a, p)
		}),
	}
	cmd.Flags().StringVar(&flags.run, "run", "", "take the evidence from `RUN` (default the flow's last)")
	cmd.Flags().StringSliceVar(&flags.steps, "step", nil, "pin only this `STEP`, an id or a number; may be repeated")
	cmd.Flags().StringVar(&flags.approve, "approve", "", "approve the checks that were shown with this `HASH`")
	cmd.Flags().BoolVarP(&flags.yes, "yes", "y", false, "approve the checks, and their rewrites, unseen")
	flags.register(cmd)
	noSandboxFlag(cmd, &flags.noSandbox)
	jsonFlag(cmd, &flags.json)
	return cmd
}

func (f *pinFlags) pin(std *streams, cmd *cobra.Command, a *app.App, p store.Project) (err error) {
	var pinning *pin.Pinning
	if f.approve != "" {
		pinning, err = pin.LoadDraft(cmd.Context(), a, p, f.approve)
	} else {
		pinning, err = pin.Propose(cmd.Context(), a, p, f.run, f.steps, std.progress)
	}
	switch {
	case err != nil:
		return err
	case len(pinning.Steps()) == 0:
		std.warn("Every criterion is pinned already.")
		return f.printChecks(std, pinning, nil, false)
	case pinning.Count() == 0:
		defer std.warn("Nothing in run %s can be pinned.", pinning.RunID)
		return cmp.Or(f.printChecks(std, pinning, nil, false), error(exitIncomplete))
	}
	for approved := f.approve != ""; ; approved = false {
		if !approved && !f.yes {
			if err := f.review(std, cmd, pinning); err != nil {
				return err
			}
		}
		if err = pinning.Prove(cmd.Context(), f.noSandbox, std.progress); !errors.Is(err, pin.ErrNeedsApproval) {
			break
		}
	}
	if err != nil {
		for _, notice := range pinning.Notices {
			std.warn("Note: %s", notice)
		}
		return err
	}
	pinned, all := pinning.Coverage()
	defer printFilesWritten(std, pinning.Change())
	defer std.warn("Kept %s; %d of the flow's %d criteria now need no agent (%s).",
		text.Count(pinning.Count(), "check"), pinned, all, pinning.Usage.Money())
	if pinning.Count() == 0 {
		return cmp.Or(f.printChecks(std, pinning, nil, true), error(exitIncomplete))
	}
	return f.printChecks(std, pinning, pinning.Diff(), true)
}

// review shows the draft, and returns nil only if the user approves it.
func (f *pinFlags) review(std *streams, cmd *cobra.Command, pinning *pin.Pinning) error {
	diff := pinning.Diff()
	warning := "Pinning runs the whole flow twice, setup to teardown, with these commands; so will every rerun."
	if rewrite := pinning.DiffSinceApproval(); rewrite != nil {
		diff = rewrite
		warning = "The checks fell short, and the rewrite has new commands."
	}
	if err := cmp.Or(pinning.SaveDraft(), f.printChecks(std, pinning, diff, false)); err != nil {
		return err
	}
	std.warn("%s", warning)
	if files := pinning.Change().Files(); len(files) > 0 {
		std.warn("The checks that are proved will be written to %s.", strings.Join(files, " and "))
	}
	if f.json || !std.onTerminal() || !std.confirm(cmd.Context(), "Try them, and keep those that are proved?") {
		std.warn("They were not run. To go on, add --approve %s", pinning.Hash())
		return exitIncomplete
	}
	return nil
}

func (f *pinFlags) printChecks(std *streams, pinning *pin.Pinning, diff []flow.DiffLine, tried bool) error {
	if f.json {
		return std.printJSON(struct {
			Run     string     `json:"run"`
			Steps   []pin.Step `json:"steps"`
			Hash    string     `json:"hash"`
			Tried   bool       `json:"tried"`
			Files   []string   `json:"files,omitempty"`
			Notices []string   `json:"notices,omitempty"`
			Usage   cost.Usage `json:"usage"`
		}{pinning.RunID, pinning.Steps(), pinning.Hash(), tried, pinning.Change().Files(), pinning.Notices, pinning.Usage})
	}
	printDiff(std, diff)
	for _, step := range pinning.Steps() {
		for _, note := range step.Notes {
			std.printLine("Note on %s: %s", step.Title, note)
		}
	}
	for _, notice := range pinning.Notices {
		std.printLine("Note: %s", notice)
	}
	return nil
}
