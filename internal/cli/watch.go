package cli

import (
	"errors"
	"time"

	"github.com/spf13/cobra"

	"github.com/proctor-qa/proctor/internal/app"
	"github.com/proctor-qa/proctor/internal/text"
	"github.com/proctor-qa/proctor/internal/watch"
)

func watchCommand(std *streams) *cobra.Command {
	options := watch.Options{Log: func(line string) {
		std.printLine("%s %s", time.Now().Format(time.DateTime), text.Line(line))
	}}
	cmd := &cobra.Command{
		Use: "watch [PROJECT]...", Short: "Check each project's site now and at an interval",
		ValidArgsFunction: completeProject,
		Long: `Check each project's site now, and then every interval_minutes of its site
settings (default 60; 0 is off). With watch_flow: true its flow runs too. Changes
to projects are picked up as it goes. The newest 50 scheduled runs of each kind
are kept.`,
		Example: "  proctor watch\n  proctor watch shop --interval 15m --flow\n  proctor watch --once",
		PreRunE: func(cmd *cobra.Command, _ []string) error {
			if cmd.Flags().Changed("interval") && options.Interval < time.Second {
				return errors.New("--interval must be a second or more; to switch a project off, set its interval_minutes to 0")
			}
			return nil
		},
		RunE: withApp(func(cmd *cobra.Command, a *app.App, args []string) error {
			for _, name := range args {
				p, err := a.Store.Project(name)
				if err != nil {
					return err
				}
				options.Projects = append(options.Projects, p.ID)
			}
			tally, err := watch.Run(cmd.Context(), a, options)
			switch {
			case err != nil || !options.Once:
				return err
			case tally.Failed > 0:
				return exitFailed
			case tally.Other > 0:
				return exitIncomplete
			}
			return nil
		}),
	}
	flags := cmd.Flags()
	flags.BoolVar(&options.Once, "once", false, "run each project once, and exit as a run would")
	flags.DurationVar(&options.Interval, "interval", 0,
		"use this interval, such as 15m, for every project that is not off")
	flags.BoolVar(&options.Flows, "flow", false, "run every project's flow as well")
	noSandboxFlag(cmd, &options.NoSandbox)
	return cmd
}
