package cli

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/proctor-qa/proctor/internal/app"
	"github.com/proctor-qa/proctor/internal/fixer"
	"github.com/proctor-qa/proctor/internal/text"
	"github.com/proctor-qa/proctor/store"
)

func findingFixCommand() *cobra.Command {
	var flags viewFlags
	var request fixer.Request
	cmd := &cobra.Command{
		Use: "fix FINDING", Short: "Have a coder fix a finding, as one commit on the fix branch", Args: needs("FINDING"),
		Long: `Queue a fix for a finding and all that share its cause. A coder works in a
worktree of its own. A change that keeps to the allowed paths and passes the
gate is committed to the fix branch; set these with ` + "`proctor fix set`.",
		Example: "  proctor finding fix 3f2a\n  proctor finding fix 3f2a --instructions 'link to /docs/ instead'",
		RunE: withApp(func(cmd *cobra.Command, a *app.App, args []string) error {
			request.Finding = args[0]
			return flags.show(cmd.Context(), a, func() (store.Run, error) { return fixer.Start(request) })
		}),
	}
	flags.register(cmd)
	cmd.Flags().StringVar(&request.Instructions, "instructions", "", "`TEXT` that says how to fix it, in place of the finding's hint")
	coderFlag(cmd, &request.Coder)
	noSandboxFlag(cmd, &request.NoSandbox)
	return cmd
}

func fixCommand() *cobra.Command {
	return group("fix", "Set up fixes, and read the queue and its log",
		"  proctor fix set shop --allow content --gate 'npm run build'\n  proctor finding fix 3f2a\n  proctor fix show last",
		fixSetCommand(), fixSettingsCommand(), fixListCommand(), fixShowCommand(), fixCancelCommand(), fixResumeCommand())
}

func fixSetCommand() *cobra.Command {
	var given store.FixSettings
	var auto string
	var asJSON bool
	cmd := &cobra.Command{
		Use: "set PROJECT", Short: "Change a project's fix settings", Args: needs("PROJECT"), ValidArgsFunction: completeProject,
		Long: `Change a project's fix settings. Those not named stay; an empty value clears one.
Once there are a gate and allowed paths, each site check queues fixes for its
a11y and internal link findings, unless --auto is off.`,
		Example: `  proctor fix set shop --allow content --allow 'layouts/**/*.html' \
    --setup 'npm ci' --gate 'npm run build'
  proctor fix set shop --publish 'git push origin HEAD' --auto off`,
	}
	flags := cmd.Flags()
	flags.StringVar(&given.Repo, "repo", "", "the `NAME` of the repository to fix (default: the first)")
	flags.StringArrayVar(&given.Allow, "allow", nil, "a folder, file or `GLOB` that a fix may change; repeat it to give the whole list")
	flags.StringVar(&given.Setup, "setup", "", "the `COMMAND` that prepares a fresh worktree")
	flags.StringVar(&given.Gate, "gate", "", "the `COMMAND` that a change must pass")
	flags.StringVar(&given.Branch, "branch", "", "the `BRANCH` that takes the commits (default "+fixer.DefaultBranch+")")
	flags.StringVar(&given.Base, "base", "", "the `BRANCH` that it follows (default: the one checked out now)")
	flags.StringVar(&given.Publish, "publish", "", "a `COMMAND` to run after each commit, outside the sandbox")
	flags.StringVar(&auto, "auto", "", "switch auto-fix `on|off`")
	cmd.MarkFlagsOneRequired("repo", "allow", "setup", "gate", "branch", "base", "publish", "auto")
	jsonFlag(cmd, &asJSON)
	cmd.RunE = withProject(func(cmd *cobra.Command, a *app.App, p store.Project, _ []string) error {
		s := fixer.Settings(p)
		if flags.Changed("repo") && given.Repo != s.Repo {
			s.Base = ""
		}
		for name, field := range map[string]*string{"repo": &s.Repo, "setup": &s.Setup, "gate": &s.Gate, "branch": &s.Branch, "base": &s.Base, "publish": &s.Publish} {
			if flags.Changed(name) {
				*field = flags.Lookup(name).Value.String()
			}
		}
		if flags.Changed("allow") {
			s.Allow = given.Allow
		}
		if flags.Changed("auto") {
			if s.AutoOff = strings.EqualFold(auto, "off"); !s.AutoOff && !strings.EqualFold(auto, "on") {
				return app.BadInputf("--auto is on or off, not %q", auto)
			}
		}
		p, err := fixer.SaveSettings(cmd.Context(), a, p.ID, s)
		if err != nil {
			return err
		}
		return printFixSettings(a, p, asJSON)
	})
	return cmd
}

func fixSettingsCommand() *cobra.Command {
	var asJSON bool
	cmd := &cobra.Command{
		Use: "settings PROJECT", Short: "Show a project's fix settings", Args: needs("PROJECT"), ValidArgsFunction: completeProject,
		Example: "  proctor fix settings shop",
		RunE: withProject(func(_ *cobra.Command, a *app.App, p store.Project, _ []string) error {
			return printFixSettings(a, p, asJSON)
		}),
	}
	jsonFlag(cmd, &asJSON)
	return cmd
}

func printFields(fields []fixer.Field) {
	for _, field := range fields {
		sayWrapped(field.Name, 14, field.Value)
	}
}

func printFixSettings(a *app.App, p store.Project, asJSON bool) error {
	if asJSON {
		return printJSON(fixer.Settings(p))
	}
	fields, err := fixer.DescribeSettings(a, p)
	if err != nil {
		return err
	}
	printFields(fields)
	if err := fixer.Ready(p); err != nil {
		warn("\nNo fix can run yet: %v", err)
	}
	return nil
}

func fixListCommand() *cobra.Command {
	var asJSON bool
	cmd := &cobra.Command{
		Use: "list [PROJECT]", Short: "List the queue and the log, newest first", Args: cobra.MaximumNArgs(1), ValidArgsFunction: completeProject,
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
			if len(fixer.Tend(a, projectID)) > 0 {
				defer warn("Fixes are waiting, and nothing is working on them; `proctor fix resume` goes on.")
			}
			if asJSON {
				return printJSON(map[string][]store.FixTask{"fixes": tasks})
			}
			var rows [][]string
			for _, task := range tasks {
				rows = append(rows, []string{task.ID, string(task.State), clock(task.Queued), fmt.Sprintf("%.7s", cmp.Or(task.Commit, "-")), text.Head(task.Title, 50), text.Head(fixer.Outcome(task), 100)})
			}
			return printTable("No fixes yet. Queue one with `proctor finding fix FINDING`.", []string{"FIX", "STATE", "QUEUED", "COMMIT", "PROBLEM", "OUTCOME"}, rows)
		}),
	}
	jsonFlag(cmd, &asJSON)
	return cmd
}

func fixShowCommand() *cobra.Command {
	var asJSON bool
	cmd := &cobra.Command{
		Use: "show FIX", Short: "Show a fix with its diff, and how to revert it", Args: needs("FIX"),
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
				return printJSON(struct {
					store.FixTask
					Diff   string `json:"diff"`
					Revert string `json:"revert"`
				}{task, diff, revert})
			}
			printFields(slices.Insert(fixer.Describe(task), 0, fixer.Field{Name: "Fix", Value: task.ID}))
			if diff != "" {
				say("\n%s", diff)
			}
			if revert != "" {
				say("\n%s\n\n%s", fixer.RevertAdvice, revert)
			}
			return nil
		}),
	}
	jsonFlag(cmd, &asJSON)
	return cmd
}

func fixResumeCommand() *cobra.Command {
	return &cobra.Command{
		Use: "resume [PROJECT]", Short: "Go on with a queue whose process was killed", Args: cobra.MaximumNArgs(1), ValidArgsFunction: completeProject,
		Example: "  proctor fix resume shop",
		RunE: withApp(func(_ *cobra.Command, a *app.App, args []string) error {
			projectID, err := optionalProject(a, args)
			if err != nil {
				return err
			}
			started, err := fixer.Resume(a, projectID)
			for _, task := range started {
				say("Started fix %s: %s", task.ID, text.Line(task.Title))
			}
			if err == nil && len(started) == 0 {
				say("No queue is standing still.")
			}
			return err
		}),
	}
}

func fixCancelCommand() *cobra.Command {
	return &cobra.Command{
		Use: "cancel FIX...", Short: "Take a fix out of the queue, or stop it", Args: cobra.MinimumNArgs(1),
		Example: "  proctor fix cancel 9c1e",
		RunE: withApp(func(cmd *cobra.Command, a *app.App, args []string) error {
			for _, ref := range args {
				task, err := fixer.Cancel(cmd.Context(), a, ref)
				if err != nil {
					return err
				}
				say("Fix %s has ended: %s.", task.ID, task.State)
			}
			return nil
		}),
	}
}
