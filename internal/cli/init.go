package cli

import (
	"cmp"
	"strings"

	"github.com/spf13/cobra"

	"github.com/proctor-qa/proctor/internal/app"
	"github.com/proctor-qa/proctor/internal/suite"
	"github.com/proctor-qa/proctor/internal/text"
)

func initCommand(std *streams) *cobra.Command {
	var options suite.InitOptions
	var from string
	cmd := &cobra.Command{
		Use:     "init [DIR]",
		Short:   "Start a suite of flows in this repository, with a CI file",
		Args:    cobra.MaximumNArgs(1),
		Long:    "Start a suite in DIR, by default qa: its settings, a first flow that needs no model, and a CI file. No file is overwritten.",
		Example: "  proctor init\n  proctor init --from shop --ci gitlab",
		RunE: withApp(func(_ *cobra.Command, a *app.App, args []string) error {
			if from != "" {
				p, err := a.Store.Project(from)
				if err != nil {
					return err
				}
				options.From = &p
			}
			options.Dir = cmp.Or(strings.Join(args, ""), "qa")
			made, err := suite.Init(a, options)
			for _, file := range made.Files {
				std.printLine("Wrote %s", file)
			}
			if err != nil {
				return err
			}
			for _, notice := range made.Notices {
				std.warn("%s", notice)
			}
			std.printLine("Run it with `proctor test %s`.", text.ShellWord(options.Dir))
			return nil
		}),
	}
	cmd.Flags().StringVar(&from, "from", "", "take the flow, plan and variables of the stored `PROJECT`")
	cmd.Flags().StringVar(&options.CI, "ci", "",
		"write a CI file for `KIND`: github, gitlab or none (default github, unless there is a .gitlab-ci.yml)")
	return cmd
}
