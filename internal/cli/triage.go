package cli

import (
	"context"
	"errors"
	"os"

	"github.com/spf13/cobra"

	"github.com/proctor-qa/proctor/internal/app"
	"github.com/proctor-qa/proctor/internal/triage"
	"github.com/proctor-qa/proctor/store"
)

func triageCommand(std *streams) *cobra.Command {
	return parentCommand("triage", "Diagnose failing Playwright tests and repair them",
		"  proctor triage diagnose report.json\n  proctor triage fix\n  proctor triage validate",
		diagnoseCommand(std), repairCommand(std), validateCommand(std), rollbackCommand(std), guardCommand(std))
}

// stageFlags belong to the stages that wait for approval.
type stageFlags struct {
	viewFlags
	answer   triage.Answer
	payload  string
	evidence bool
}

func (f *stageFlags) register(cmd *cobra.Command, caps *triage.Caps) {
	f.registerOutput(cmd)
	flags := cmd.Flags()
	flags.BoolVar(&f.noFollow, "no-follow", false,
		"ask nothing on the terminal: stop at the preview, unless --approve is given")
	flags.BoolVar(&f.answer.DryRun, "dry-run", false, "stop at the preview; needs no key")
	flags.StringVar(&f.answer.Hash, "approve", "", "approve the preview that has this `HASH`")
	flags.StringVar(&f.payload, "payload", "", "write the exact bytes to `FILE`, a line for each request")
	flags.BoolVar(&f.evidence, "evidence", false, "print every item of evidence in full")
	flags.Float64Var(&caps.MaxCost, "max-cost", 0, "send nothing that could cost more than `DOLLARS` in all (default 1)")
	flags.IntVar(&caps.MaxOutput, "max-output", 0, "cap each reply at this many `TOKENS`")
	cmd.MarkFlagsMutuallyExclusive("dry-run", "approve")
	cmd.PreRunE = func(*cobra.Command, []string) error {
		if err := checkMaxCost(cmd, caps.MaxCost); err != nil {
			return err
		}
		if flags.Changed("max-output") && caps.MaxOutput < 1 {
			return errors.New("--max-output must be at least 1")
		}
		return nil
	}
}

func (f *stageFlags) interactive(std *streams) bool {
	return std.onTerminal() && !f.json && !f.noFollow && f.answer == triage.Answer{}
}

func (f *stageFlags) writePayload(stage *triage.Stage) error {
	if f.payload == "" || stage.Payload == nil {
		return nil
	}
	if err := os.WriteFile(f.payload, stage.Payload, 0o600); err != nil {
		return app.BadInputf("cannot write the --payload file: %w", err)
	}
	return nil
}

// run shows a stage's preview, gets the answer to it and runs it.
func (f *stageFlags) run(ctx context.Context, std *streams, stage *triage.Stage) (store.Result, error) {
	if err := f.writePayload(stage); err != nil {
		return store.Result{}, err
	}
	if !f.json && (f.answer.Hash == "" || f.answer.Hash != stage.NeedsApproval()) {
		printPreview(std, stage, f.evidence)
	}
	answer := f.answer
	if hash := stage.NeedsApproval(); hash != "" && f.interactive(std) {
		answer.Declined = !std.confirm(ctx, "\n"+stage.Question())
		if !answer.Declined {
			answer.Hash = hash
		}
	}
	return stage.Run(ctx, answer, func(store.Run) {
		if answer.Hash != "" && stage.Payload != nil && !f.json {
			std.progress("waiting for the model")
		}
	})
}

func diagnoseCommand(std *streams) *cobra.Command {
	var flags stageFlags
	var o triage.DiagnoseOptions
	cmd := &cobra.Command{
		Use:   "diagnose REPORT...",
		Short: "Group the failures in Playwright JSON reports, and ask a model why they fail",
		Args: func(cmd *cobra.Command, args []string) error {
			return exactArgs("REPORT")(cmd, args[:min(len(args), 1)])
		},
		Example: "  proctor triage diagnose report.json\n  proctor triage diagnose shard-*/report.json\n  proctor triage diagnose ci/report.json --root . --dry-run --payload request.json",
		RunE: withApp(func(cmd *cobra.Command, a *app.App, args []string) error {
			o.Reports = args
			stage, err := triage.Diagnosis(cmd.Context(), a, o)
			if err != nil {
				return err
			}
			if flags.onScreen(std, stage) {
				return flags.previewOnScreen(cmd.Context(), std, a, stage, o)
			}
			result, err := flags.run(cmd.Context(), std, stage)
			if err != nil {
				return err
			}
			return flags.finishPlainRun(std, result)
		}),
	}
	flags.register(cmd, &o.Caps)
	rootFlag(cmd, &o.Root)
	cmd.Flags().IntSliceVar(&o.Groups, "group", nil, "ask only about group `N`; may be repeated")
	cmd.Flags().StringSliceVar(&o.Include, "include", nil,
		"send this `TEXT` too, masked: console, output, comments or text")
	return cmd
}

func repairCommand(std *streams) *cobra.Command {
	var flags stageFlags
	var o triage.FixOptions
	cmd := &cobra.Command{
		Use: "fix", Short: "Ask for a repair of one group, then apply it; each needs its own approval", Args: exactArgs(),
		Example: "  proctor triage fix --group 2\n  proctor triage fix --retry",
		RunE: withApp(func(cmd *cobra.Command, a *app.App, _ []string) error {
			for {
				stage, err := triage.Fix(cmd.Context(), a, o)
				if err != nil {
					return err
				}
				if flags.onScreen(std, stage) {
					return flags.previewOnScreen(cmd.Context(), std, a, stage, triage.DiagnoseOptions{Caps: o.Caps})
				}
				result, err := flags.run(cmd.Context(), std, stage)
				if err != nil {
					return err
				}
				if result.Outcome != triage.Proposed || !flags.interactive(std) {
					return flags.finishPlainRun(std, result)
				}
			}
		}),
	}
	flags.register(cmd, &o.Caps)
	rootFlag(cmd, &o.Root)
	cmd.Flags().IntVar(&o.Group, "group", 0, "repair group `N` (default: the first that may be)")
	cmd.Flags().BoolVar(&o.Retry, "retry", false, "ask for the one revised patch, after a failed validation")
	return cmd
}

func validateCommand(std *streams) *cobra.Command {
	var flags viewFlags
	var o triage.ValidateOptions
	cmd := &cobra.Command{
		Use: "validate", Short: "Run the approved commands, then keep the patch or roll it back", Args: exactArgs(),
		Example: "  proctor triage validate\n  proctor triage validate --writable playwright/.auth",
		RunE: withApp(func(cmd *cobra.Command, a *app.App, _ []string) error {
			if o.Timeout <= 0 {
				return app.BadInputf("--timeout must be above zero")
			}
			return flags.startAndShow(cmd.Context(), std, a, func() (store.Run, error) { return triage.StartValidation(o) })
		}),
	}
	flags.register(cmd)
	rootFlag(cmd, &o.Root)
	noSandboxFlag(cmd, &o.NoSandbox)
	cmd.Flags().StringArrayVar(&o.Writable, "writable", nil,
		"let the suite write to this `DIR` of the project; may be repeated")
	cmd.Flags().DurationVar(&o.Timeout, "timeout", triage.DefaultTimeout, "stop and roll back after this long")
	return cmd
}

func rollbackCommand(std *streams) *cobra.Command {
	var flags viewFlags
	var o triage.RollbackOptions
	cmd := &cobra.Command{
		Use: "rollback", Short: "Undo the patch that is not yet validated, or discard a proposal", Args: exactArgs(),
		Example: "  proctor triage rollback",
		RunE: withApp(func(cmd *cobra.Command, a *app.App, _ []string) error {
			stage, err := triage.Rollback(a, o)
			if err != nil {
				return err
			}
			result, err := stage.Run(cmd.Context(), triage.Answer{}, nil)
			if err != nil {
				return err
			}
			return flags.finishPlainRun(std, result)
		}),
	}
	flags.registerOutput(cmd)
	rootFlag(cmd, &o.Root)
	cmd.Flags().BoolVar(&o.Forget, "forget", false, "drop the journal and leave the files as they are")
	return cmd
}
