package cli

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/spf13/cobra"

	"github.com/proctor-qa/proctor/internal/app"
	"github.com/proctor-qa/proctor/internal/fixer"
	"github.com/proctor-qa/proctor/internal/text"
	"github.com/proctor-qa/proctor/store"
)

func findingFixCommand(std *streams) *cobra.Command {
	var flags viewFlags
	var request fixer.Request
	cmd := &cobra.Command{
		Use: "fix FINDING", Short: "Have a coder fix a finding, as one commit on the fix branch", Args: exactArgs("FINDING"),
		Long: `Queue a fix for a finding and all that share its cause. A coder works in a
worktree of its own. A change that keeps to the allowed paths and passes the
gate is committed to the fix branch; set these with ` + "`proctor fix set`.",
		Example: "  proctor finding fix 3f2a\n  proctor finding fix 3f2a --instructions 'link to /docs/ instead'",
		RunE: withApp(func(cmd *cobra.Command, a *app.App, args []string) error {
			request.Finding = args[0]
			return flags.startAndShow(cmd.Context(), std, a, func() (store.Run, error) { return fixer.Start(request) })
		}),
	}
	flags.register(cmd)
	cmd.Flags().StringVar(&request.Instructions, "instructions", "",
		"`TEXT` that says how to fix it, in place of the finding's hint")
	coderFlag(cmd, &request.Coder)
	noSandboxFlag(cmd, &request.NoSandbox)
	return cmd
}

func fixCommand(std *streams) *cobra.Command {
	return parentCommand("fix", "Set up fixes, and read the queue and its log",
		"  proctor fix set shop --allow content --gate 'npm run build'\n  proctor finding fix 3f2a\n  proctor fix show last",
		fixSetCommand(std), fixSettingsCommand(std), fixListCommand(std),
		fixShowCommand(std), fixCancelCommand(std), fixResumeCommand(std))
}

func fixSetCommand(std *streams) *cobra.Command {
	var given fixSettingFlags
	var asJSON bool
	cmd := &cobra.Command{
		Use: "set PROJECT", Short: "Change a project's fix settings",
		Args: exactArgs("PROJECT"), ValidArgsFunction: completeProject,
		Long: `Change a project's fix settings. Those not named stay; an empty value clears one.
Once there are a gate and allowed paths, each site check queues fixes for its
a11y and internal link findings, unless --auto is off.`,
		Example: `  proctor fix set shop --allow content --allow 'layouts/**/*.html' \
    --setup 'npm ci' --gate 'npm run build'
  proctor fix set shop --publish 'git push origin HEAD' --auto off`,
	}
	given.register(cmd)
	jsonFlag(cmd, &asJSON)
	cmd.RunE = withProject(func(cmd *cobra.Command, a *app.App, p store.Project, _ []string) error {
		settings, err := given.apply(cmd, fixer.Settings(p))
		if err != nil {
			return err
		}
		p, err = fixer.SaveSettings(cmd.Context(), a, p.ID, settings)
		if err != nil {
			return err
		}
		return printFixSettings(std, a, p, asJSON)
	})
	return cmd
}

func fixSettingsCommand(std *streams) *cobra.Command {
	var asJSON bool
	cmd := &cobra.Command{
		Use: "settings PROJECT", Short: "Show a project's fix settings",
		Args: exactArgs("PROJECT"), ValidArgsFunction: completeProject,
		Example: "  proctor fix settings shop",
		RunE: withProject(func(_ *cobra.Command, a *app.App, p store.Project, _ []string) error {
			return printFixSettings(std, a, p, asJSON)
		}),
	}
	jsonFlag(cmd, &asJSON)
	return cmd
}

func printFields(std *streams, fields []fixer.Field) {
	for _, field := range fields {
		std.printWrapped(field.Name, 14, field.Value)
	}
}

func printFixSettings(std *streams, a *app.App, p store.Project, asJSON bool) error {
	if asJSON {
		return std.printJSON(fixer.Settings(p))
	}
	fields, err := fixer.DescribeSettings(a, p)
	if err != nil {
		return err
	}
	printFields(std, fields)
	if err := fixer.Ready(p); err != nil {
		std.warn("\nNo fix can run yet: %v", err)
	}
	return nil
}

func fixListCommand(std *streams) *cobra.Command {
	var asJSON bool
	cmd := &cobra.Command{
		Use: "list [PROJECT]", Short: "List the queue and the log, newest first",
		Args: cobra.MaximumNArgs(1), ValidArgsFunction: completeProject,
		Example: "  proctor fix list shop",
		RunE: withApp(func(_ *cobra.Command, a *app.App, args []string) error {
			projectID, err := optionalProject(a, args)
			if err != nil {
				return err
			}
			tasks, err := fixer.List(a, projectID)
			if err != nil {
				return err
			}
			if len(fixer.CloseOrphanedTasks(a, projectID)) > 0 {
				defer std.warn("Fixes are waiting, and nothing is working on them; `proctor fix resume` goes on.")
			}
			if asJSON {
				return std.printJSON(map[string][]store.FixTask{"fixes": tasks})
			}
			var rows [][]string
			for _, task := range tasks {
				rows = append(rows,
					[]string{
						task.ID, string(task.State), formatTime(task.Queued), fmt.Sprintf("%.7s", cmp.Or(task.Commit, "-")),
						text.Head(task.Title, 50), text.Head(fixer.Outcome(task), 100),
					})
			}
			return std.printTable("No fixes yet. Queue one with `proctor finding fix FINDING`.",
				[]string{"FIX", "STATE", "QUEUED", "COMMIT", "PROBLEM", "OUTCOME"}, rows)
		}),
	}
	jsonFlag(cmd, &asJSON)
	return cmd
}

func fixShowCommand(std *streams) *cobra.Command {
	var asJSON bool
	cmd := &cobra.Command{
		Use:     "show FIX",
		Short:   "Show a fix with its diff, and how to revert it",
		Args:    exactArgs("FIX"),
		Long:    "Show a fix with its diff, and how to revert it. Its id is also its run's: `proctor run follow` prints the transcript.",
		Example: "  proctor fix show last",
		RunE: withApp(func(_ *cobra.Command, a *app.App, args []string) error {
			task, err := a.Store.Fix(args[0])
			if err != nil {
				return err
			}
			diff, err := a.Store.FixDiff(task)
			if err != nil {
				return err
			}
			revert := fixer.Revert(task)
			if asJSON {
				return std.printJSON(struct {
					store.FixTask
					Diff   string `json:"diff"`
					Revert string `json:"revert"`
				}{task, diff, revert})
			}
			printFields(std, slices.Insert(fixer.Describe(task), 0, fixer.Field{Name: "Fix", Value: task.ID}))
			if diff != "" {
				std.printLine("\n%s", diff)
			}
			if revert != "" {
				std.printLine("\n%s\n\n%s", fixer.RevertAdvice, revert)
			}
			return nil
		}),
	}
	jsonFlag(cmd, &asJSON)
	return cmd
}

func fixResumeCommand(std *streams) *cobra.Command {
	return &cobra.Command{
		Use: "resume [PROJECT]", Short: "Go on with a queue whose process was killed",
		Args: cobra.MaximumNArgs(1), ValidArgsFunction: completeProject,
		Example: "  proctor fix resume shop",
		RunE: withApp(func(_ *cobra.Command, a *app.App, args []string) error {
			projectID, err := optionalProject(a, args)
			if err != nil {
				return err
			}
			started, err := fixer.Resume(a, projectID)
			for _, task := range started {
				std.printLine("Started fix %s: %s", task.ID, text.Line(task.Title))
			}
			if err == nil && len(started) == 0 {
				std.printLine("No queue is standing still.")
			}
			return err
		}),
	}
}

func fixCancelCommand(std *streams) *cobra.Command {
	return &cobra.Command{
		Use: "cancel FIX...", Short: "Take a fix out of the queue, or stop it", Args: cobra.MinimumNArgs(1),
		Example: "  proctor fix cancel 9c1e",
		RunE: withApp(func(cmd *cobra.Command, a *app.App, args []string) error {
			for _, ref := range args {
				task, err := fixer.Cancel(cmd.Context(), a, ref)
				if err != nil {
					return err
				}
				std.printLine("Fix %s has ended: %s.", task.ID, task.State)
			}
			return nil
		}),
	}
}
