package cli

import (
	"github.com/spf13/cobra"

	"github.com/proctor-qa/proctor/internal/app"
	"github.com/proctor-qa/proctor/internal/doctor"
)

func doctorCommand() *cobra.Command {
	var (
		asJSON, tryJudge bool
		cases            int
	)
	cmd := &cobra.Command{
		Use: "doctor", Short: "Say what is ready, and how to mend what is not", Args: needs(),
		Long: `Look at git, the store, the sandbox, the model and the coders. The exit code is
0 if a plan in plain words can be run, and 3 if not.

With --judge, score the model as a judge instead, on bundled cases whose truth
is known. Each case is one model call, and ctrl+c gives the score so far. The
exit code is 1 if a false pass got through the quote check, else 3 if a case
got no verdict, else 0.`,
		Example: "  proctor doctor\n  proctor doctor --judge\n  proctor doctor --judge --cases 10 --json",
		RunE: withApp(func(cmd *cobra.Command, a *app.App, _ []string) error {
			switch limited := cmd.Flags().Changed("cases"); {
			case limited && !tryJudge:
				return app.BadInputf("--cases needs --judge")
			case limited && cases < 1:
				return app.BadInputf("--cases is %d; give 1 or more", cases)
			case tryJudge:
				return scoreJudge(cmd.Context(), a, cases, asJSON)
			}
			report := doctor.Examine(cmd.Context(), a)
			if !asJSON {
				printDoctor(report)
			} else if err := printJSON(report); err != nil {
				return err
			}
			if !report.Ready {
				return exitIncomplete
			}
			return nil
		}),
	}
	jsonFlag(cmd, &asJSON)
	cmd.Flags().BoolVar(&tryJudge, "judge", false, "score the model as a judge")
	cmd.Flags().IntVar(&cases, "cases", 0, "with --judge, take only the first `N` cases (default all)")
	return cmd
}

func printDoctor(report doctor.Report) {
	for _, item := range report.Items {
		mark := "ok"
		if !item.Ready {
			mark = "no"
		}
		sayWrapped(mark+"  "+item.Name, 17, item.Detail)
	}
	say("")
	for _, note := range report.Notes {
		sayWrapped("", 0, note)
	}
}
