package cli

import (
	"context"
	"time"

	"github.com/spf13/cobra"

	"github.com/proctor-qa/proctor/internal/app"
	"github.com/proctor-qa/proctor/internal/doctor"
	"github.com/proctor-qa/proctor/store"
)

func doctorCommand(std *streams) *cobra.Command {
	var (
		asJSON, tryJudge, live bool
		coderName              string
		limit                  time.Duration
		cases                  int
	)
	cmd := &cobra.Command{
		Use:   "doctor",
		Short: "Say what is ready, and how to mend what is not",
		Args:  exactArgs(),
		Long: `Look at git, the store, the sandbox, the model and the coders, and say who would
pay. This calls no model. The exit code is 0 if nothing was found to keep a
plan in plain words from running, and 3 otherwise.

With --live, also prove the set-up with a few small calls, which are paid for:
one structured reply, and one step in the sandbox that the model then judges.
It prints the cost, or the cause and the remedy.

With --judge, score the model as a judge instead, on bundled cases whose truth
is known. Each case is one model call, and ctrl+c gives the score so far. The
exit code is 1 if a false pass got through the quote check, else 3 if a case
got no verdict, else 0.`,
		Example: "  proctor doctor\n  proctor doctor --live --coder codex\n  proctor doctor --judge\n  proctor doctor --judge --cases 10 --json",
		RunE: withApp(func(cmd *cobra.Command, a *app.App, _ []string) error {
			switch limited := cmd.Flags().Changed("cases"); {
			case limited && !tryJudge:
				return app.BadInputf("--cases needs --judge")
			case limited && cases < 1:
				return app.BadInputf("--cases is %d; give 1 or more", cases)
			case tryJudge && (live || coderName != ""):
				return app.BadInputf("--judge scores the model alone; leave out --live and --coder")
			case cmd.Flags().Changed("timeout") && !live:
				return app.BadInputf("--timeout needs --live")
			case limit <= 0:
				return app.BadInputf("--timeout is %s; give a time such as 2m", limit)
			case tryJudge:
				return scoreJudge(cmd.Context(), std, a, cases, asJSON)
			}
			if _, err := a.CoderName(coderName, store.Project{}); err != nil && coderName != "" {
				return err
			}
			report := doctor.Examine(cmd.Context(), a, coderName)
			if live {
				report.AddLive(checkLive(cmd.Context(), std, a, coderName, limit))
			}
			if !asJSON {
				printDoctor(std, report)
			} else if err := std.printJSON(report); err != nil {
				return err
			}
			if !report.Ready {
				return exitIncomplete
			}
			return nil
		}),
	}
	jsonFlag(cmd, &asJSON)
	cmd.Flags().BoolVar(&live, "live", false, "prove the set-up with a few small, paid model calls")
	cmd.Flags().StringVar(&coderName, "coder", "",
		"the coder that has to work, by `NAME` (default the one that a run would use)")
	cmd.Flags().DurationVar(&limit, "timeout", doctor.LiveLimit, "with --live, give up on the calls after this long")
	cmd.Flags().BoolVar(&tryJudge, "judge", false, "score the model as a judge")
	cmd.Flags().IntVar(&cases, "cases", 0, "with --judge, take only the first `N` cases (default all)")
	return cmd
}

func checkLive(ctx context.Context, std *streams, a *app.App, coderName string, limit time.Duration) doctor.Live {
	check := doctor.PrepareLive(ctx, a, coderName)
	for _, payer := range check.Payers() {
		std.progress(payer)
	}
	return check.Run(ctx, limit, std.progress)
}

func printDoctor(std *streams, report doctor.Report) {
	printDoctorItems(std, report.Items)
	std.printLine("")
	for _, note := range report.Notes {
		std.printWrapped("", 0, note)
	}
	switch {
	case report.Live != nil:
		std.printLine("")
		printDoctorItems(std, report.Live.Checks)
		std.printLine("")
		std.printWrapped("", 0, report.Live.Cost())
	case report.Ready:
		std.printLine("")
		std.printWrapped(
			"",
			0,
			"No model was called, so a key or sign-in may still be refused. `proctor doctor --live` tries them with a few small calls.",
		)
	}
}

func printDoctorItems(std *streams, items []doctor.Item) {
	for _, item := range items {
		mark := "ok"
		if !item.Ready {
			mark = "no"
		}
		std.printWrapped(mark+"  "+item.Name, 17, item.Detail)
	}
}
