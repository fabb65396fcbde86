package cli

import (
	"cmp"
	"errors"
	"fmt"
	"time"

	"github.com/spf13/cobra"

	"github.com/proctor-qa/proctor/internal/app"
	"github.com/proctor-qa/proctor/internal/operation"
	"github.com/proctor-qa/proctor/internal/runner"
	"github.com/proctor-qa/proctor/internal/text"
	"github.com/proctor-qa/proctor/report"
	"github.com/proctor-qa/proctor/store"
)

// flowFlags belong to every command that starts a flow run.
type flowFlags struct {
	viewFlags
	options runner.Options
}

func (f *flowFlags) register(cmd *cobra.Command) {
	f.viewFlags.register(cmd)
	flags, o := cmd.Flags(), &f.options
	coderFlag(cmd, &o.Coder)
	flags.IntVar(&o.Jobs, "jobs", runner.DefaultJobs, "run up to `N` flows, and parallel steps of each, at once")
	flags.StringSliceVar(&o.Steps, "step", nil, "run only this `STEP`, an id or a number; may be repeated")
	flags.BoolVar(&o.Explore, "explore", false, "send the agent to fully pinned steps too")
	flags.Float64Var(&o.MaxCost, "max-cost", 0, "stop the run once it has cost `DOLLARS`")
	timeoutFlag(cmd, &o.Timeout)
	flags.Var((*severityFlag)(&o.FailOn), "fail-on", "fail on an open finding this severe or worse (default high)")
	noSandboxFlag(cmd, &o.NoSandbox)
	cmd.PreRunE = func(*cobra.Command, []string) error {
		if o.Jobs < 1 {
			return errors.New("--jobs must be at least 1")
		}
		if err := cmp.Or(checkMaxCost(cmd, o.MaxCost), checkTimeout(o.Timeout)); err != nil {
			return err
		}
		if flags.Changed("step") && len(o.Steps) == 0 {
			return errors.New("--step is empty; give a step's id or number")
		}
		return nil
	}
}

func runCommand(std *streams) *cobra.Command {
	return parentCommand("run", "Start, watch and read runs", "  proctor run start shop\n  proctor run report last",
		runStartCommand(std), runResumeCommand(std), runTeardownCommand(std), runListCommand(std), runShowCommand(std),
		runFollowCommand(std), runCancelCommand(std), runReportCommand(std), runMergeCommand(std), runPruneCommand(std))
}

func runStartCommand(std *streams) *cobra.Command {
	var flags flowFlags
	cmd := &cobra.Command{
		Use: "start PROJECT", Short: "Run a project's flow", Args: exactArgs("PROJECT"), ValidArgsFunction: completeProject,
		Example: "  proctor run start shop\n  proctor run start shop --step cart --max-cost 2 --junit report.xml",
		RunE: withProject(func(cmd *cobra.Command, a *app.App, p store.Project, _ []string) error {
			flags.options.Project = p
			return flags.startAndShow(cmd.Context(), std, a, func() (store.Run, error) {
				return operation.Start(cmd.Context(), a, flags.options, std.progress)
			})
		}),
	}
	flags.register(cmd)
	return cmd
}

func runResumeCommand(std *streams) *cobra.Command {
	var flags flowFlags
	cmd := &cobra.Command{
		Use: "resume RUN", Short: "Start a linked run from the first step that did not pass", Args: exactArgs("RUN"),
		Example: "  proctor run resume last",
		RunE: withApp(func(cmd *cobra.Command, a *app.App, args []string) error {
			if !cmd.Flags().Changed("jobs") {
				flags.options.Jobs = 0
			}
			return flags.startAndShow(cmd.Context(), std, a, func() (store.Run, error) {
				return operation.Resume(cmd.Context(), a, args[0], flags.options, std.progress)
			})
		}),
	}
	flags.register(cmd)
	return cmd
}

func runTeardownCommand(std *streams) *cobra.Command {
	var view viewFlags
	var options runner.Options
	cmd := &cobra.Command{
		Use: "teardown RUN", Short: "Run the teardown that a run did not get through", Args: exactArgs("RUN"),
		Long:    "Run the teardown steps that a run skipped or failed, with that run's captures, cookies and variables.",
		Example: "  proctor run teardown last",
		RunE: withApp(func(cmd *cobra.Command, a *app.App, args []string) error {
			refs, err := runner.RunsWithPendingTeardown(a, args[0])
			if len(refs) == 0 && err == nil {
				refs = args
			}
			for _, ref := range refs {
				err = cmp.Or(err, view.startAndShow(cmd.Context(), std, a, func() (store.Run, error) {
					return operation.Teardown(a, ref, options)
				}))
			}
			return err
		}),
	}
	view.register(cmd)
	coderFlag(cmd, &options.Coder)
	noSandboxFlag(cmd, &options.NoSandbox)
	return cmd
}

func runListCommand(std *streams) *cobra.Command {
	var asJSON bool
	var filter store.RunFilter
	cmd := &cobra.Command{
		Use: "list [PROJECT]", Short: "List runs, newest first",
		Args: cobra.MaximumNArgs(1), ValidArgsFunction: completeProject,
		Example: "  proctor run list shop --limit 5",
		RunE: withApp(func(_ *cobra.Command, a *app.App, args []string) (err error) {
			filter.ProjectID, err = optionalProject(a, args)
			if err != nil {
				return err
			}
			runs, err := a.Store.Runs(filter)
			if err != nil {
				return err
			}
			if asJSON {
				return std.printJSON(map[string][]store.Run{"runs": runs})
			}
			var rows [][]string
			for _, run := range runs {
				name := run.ProjectName
				if run.Environment != "" {
					name += " on " + run.Environment
				}
				rows = append(rows,
					[]string{
						run.ID, name, string(run.Kind), listedStatus(run),
						formatTime(run.Started), fmt.Sprint(run.OpenProblems), run.Usage.Money(),
					})
			}
			return std.printTable("No runs yet. Try `proctor demo`.",
				[]string{"RUN", "PROJECT", "KIND", "STATUS", "STARTED", "OPEN", "COST"}, rows)
		}),
	}
	cmd.Flags().IntVar(&filter.Limit, "limit", 0, "list only the newest `N`")
	jsonFlag(cmd, &asJSON)
	return cmd
}

func runShowCommand(std *streams) *cobra.Command {
	var asJSON bool
	cmd := &cobra.Command{
		Use: "show RUN", Short: "Show a run as it stands", Args: exactArgs("RUN"),
		Long:    "Show a run as it stands. The exit code is 0 whatever the run's result; `run follow` exits with that.",
		Example: "  proctor run show last --json",
		RunE: withApp(func(_ *cobra.Command, a *app.App, args []string) error {
			result, err := readRun(a, args[0])
			if err != nil {
				return err
			}
			if asJSON {
				return printRunJSON(std, result)
			}
			std.printLine("%s", headline(result.Run))
			printStepStatuses(std, result)
			printRunSummary(std, result)
			return nil
		}),
	}
	jsonFlag(cmd, &asJSON)
	return cmd
}

func runFollowCommand(std *streams) *cobra.Command {
	flags := viewFlags{watchOnly: true}
	cmd := &cobra.Command{
		Use: "follow RUN", Short: "Watch a run to its end, and exit with its result", Args: exactArgs("RUN"),
		Long:    "Watch a run to its end, and exit with its result. ctrl+c stops watching; the run goes on.",
		Example: "  proctor run follow last --plain",
		RunE: withApp(func(cmd *cobra.Command, a *app.App, args []string) error {
			return flags.startAndShow(cmd.Context(), std, a, func() (store.Run, error) { return a.Store.Run(args[0]) })
		}),
	}
	flags.registerOutput(cmd)
	return cmd
}

func runCancelCommand(std *streams) *cobra.Command {
	var asJSON bool
	cmd := &cobra.Command{
		Use:     "cancel RUN",
		Short:   "Stop a run, and wait for it to end",
		Args:    exactArgs("RUN"),
		Long:    "Stop a run, and wait for it to end. The judge still reads what there is, and teardown runs; cancel a second time to skip both.",
		Example: "  proctor run cancel last",
		RunE: withApp(func(cmd *cobra.Command, a *app.App, args []string) error {
			run, err := operation.CancelRun(cmd.Context(), a, args[0])
			if err != nil {
				return err
			}
			result, err := readRun(a, run.ID)
			if err != nil {
				return err
			}
			if asJSON {
				return printRunJSON(std, result)
			}
			std.printLine("Run %s has ended: %s.", run.ID, result.Status)
			if run.Kind == store.KindSuite {
				std.printLine("Flows: %s", report.Counts(result))
			}
			return nil
		}),
	}
	jsonFlag(cmd, &asJSON)
	return cmd
}

func runReportCommand(std *streams) *cobra.Command {
	var flags viewFlags
	var output string
	cmd := &cobra.Command{
		Use: "report RUN", Short: "Print a run's report", Args: exactArgs("RUN"),
		Example: "  proctor run report last\n  proctor run report last --output report.md --html report.html",
		RunE: withApp(func(_ *cobra.Command, a *app.App, args []string) error {
			run, err := a.Store.Result(args[0])
			if err != nil {
				return err
			}
			result, err := flags.loadForReports(a, run)
			if err == nil {
				err = app.BadInput(flags.writeReports(result))
			}
			switch {
			case err != nil:
				return err
			case output != "":
				return app.BadInput(writeReport("--output", output, result, markdownFile))
			case flags.json:
				return printRunJSON(std, result)
			}
			return std.printMarkdown(report.SuiteMarkdown(result), flags.plain)
		}),
	}
	flags.registerOutput(cmd)
	cmd.Flags().StringVarP(&output, "output", "o", "", "write the Markdown to `FILE`")
	cmd.MarkFlagsMutuallyExclusive("output", "json")
	return cmd
}

func runPruneCommand(std *streams) *cobra.Command {
	var keep, days uint
	var dryRun bool
	cmd := &cobra.Command{
		Use:               "prune [PROJECT]",
		Short:             "Delete old runs and their transcripts",
		Args:              cobra.MaximumNArgs(1),
		ValidArgsFunction: completeProject,
		Long:              "Delete old runs, their transcripts and the fixed findings that only they show, and shrink the database. Flows and open or ignored findings stay, and so do runs that are still going or owe their teardown.",
		Example:           "  proctor run prune --keep 20\n  proctor run prune shop --older-than 30 --dry-run",
		RunE: withApp(func(_ *cobra.Command, a *app.App, args []string) error {
			projectID, err := optionalProject(a, args)
			if err != nil {
				return err
			}
			runs, err := a.Store.Runs(store.RunFilter{ProjectID: projectID})
			if err != nil {
				return err
			}
			old, pending := operation.RunsToPrune(a, runs, int(keep), time.Now().AddDate(0, 0, -int(days)))
			for _, run := range pending {
				std.warn("Run %s stays, since it owes its teardown; run that with `proctor run teardown %[1]s`.", run.ID)
			}
			if dryRun {
				std.printLine("Would delete %s.", text.Count(len(old), "run"))
				return nil
			}
			pruned, err := operation.Prune(a, projectID, old)
			if err != nil {
				return err
			}
			printPruned(std, pruned)
			return nil
		}),
	}
	cmd.Flags().UintVar(&keep, "keep", 50, "keep the newest `N` of each project and kind")
	cmd.Flags().UintVar(&days, "older-than", 0, "delete only runs older than `DAYS`")
	cmd.Flags().BoolVar(&dryRun, "dry-run", false, "count them, and delete nothing")
	return cmd
}

func printPruned(std *streams, pruned operation.Pruned) {
	std.printLine("Deleted %s.", text.Count(pruned.Runs, "run"))
	if pruned.Findings > 0 {
		std.printLine("Forgot %s that no run shows any more.", text.Count(pruned.Findings, "fixed finding"))
	}
	if pruned.Freed > 0 {
		std.printLine("The database is %s smaller.", text.Size(pruned.Freed))
	}
	if pruned.NotCompacted != nil {
		std.warn("The database keeps its size, and later runs will use the free space in it: %v", pruned.NotCompacted)
	}
}

// listedStatus keeps a run that was partial, flaky or excused from looking like a clean pass.
func listedStatus(run store.Run) string {
	status := string(run.Status)
	if caveat := report.Caveat(store.SuiteResult{Result: store.Result{Run: run}}); caveat != "" {
		status += " (" + caveat + ")"
	}
	if run.Partial {
		status += " (partial)"
	}
	return status
}
