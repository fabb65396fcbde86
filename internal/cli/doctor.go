package cli

import (
	"github.com/spf13/cobra"

	"github.com/proctor-qa/proctor/internal/app"
	"github.com/proctor-qa/proctor/internal/doctor"
)

func doctorCommand() *cobra.Command {
	var asJSON bool
	cmd := &cobra.Command{
		Use: "doctor", Short: "Say what is ready, and how to mend what is not", Args: needs(),
		Long:    "Look at git, the store, the sandbox, the model and the coders. The exit code is 0 if a plan in plain words can be run, and 3 if not.",
		Example: "  proctor doctor",
		RunE: withApp(func(cmd *cobra.Command, a *app.App, _ []string) error {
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
