package cli

import (
	"cmp"
	"errors"
	"fmt"
	"time"

	"github.com/spf13/cobra"

	"github.com/proctor-qa/proctor/internal/app"
	"github.com/proctor-qa/proctor/internal/runner"
	"github.com/proctor-qa/proctor/internal/service"
	"github.com/proctor-qa/proctor/internal/text"
	"github.com/proctor-qa/proctor/internal/worker"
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

func runCommand() *cobra.Command {
	return group("run", "Start, watch and read runs", "  proctor run start shop\n  proctor run report last",
		runStartCommand(), runResumeCommand(), runTeardownCommand(), runListCommand(), runShowCommand(),
		runFollowCommand(), runCancelCommand(), runReportCommand(), runMergeCommand(), runPruneCommand())
}

func runStartCommand() *cobra.Command {
	var flags flowFlags
	cmd := &cobra.Command{
		Use: "start PROJECT", Short: "Run a project's flow", Args: needs("PROJECT"), ValidArgsFunction: completeProject,
		Example: "  proctor run start shop\n  proctor run start shop --step cart --max-cost 2 --junit report.xml",
		RunE: withProject(func(cmd *cobra.Command, a *app.App, p store.Project, _ []string) error {
			flags.options.Project = p
			return flags.show(cmd.Context(), a, func() (store.Run, error) { return runner.Start(flags.options) })
		}),
	}
	flags.register(cmd)
	return cmd
}

func runResumeCommand() *cobra.Command {
	var flags flowFlags
	cmd := &cobra.Command{
		Use: "resume RUN", Short: "Start a linked run from the first step that did not pass", Args: needs("RUN"),
		Example: "  proctor run resume last",
		RunE: withApp(func(cmd *cobra.Command, a *app.App, args []string) error {
			if !cmd.Flags().Changed("jobs") {
				flags.options.Jobs = 0
			}
			return flags.show(cmd.Context(), a, func() (store.Run, error) { return runner.Resume(a, args[0], flags.options) })
		}),
	}
	flags.register(cmd)
	return cmd
}

func runTeardownCommand() *cobra.Command {
	var view viewFlags
	var options runner.Options
	cmd := &cobra.Command{
		Use: "teardown RUN", Short: "Run the teardown that a run did not get through", Args: needs("RUN"),
		Long:    "Run the teardown steps that a run skipped or failed, with that run's captures, cookies and variables.",
		Example: "  proctor run teardown last",
		RunE: withApp(func(cmd *cobra.Command, a *app.App, args []string) error {
			refs, err := runner.Owing(a, args[0])
			if len(refs) == 0 && err == nil {
				refs = args
			}
			for _, ref := range refs {
				err = cmp.Or(err, view.show(cmd.Context(), a, func() (store.Run, error) { return service.Teardown(a, ref, options) }))
			}
			return err
		}),
	}
	view.register(cmd)
	coderFlag(cmd, &options.Coder)
	noSandboxFlag(cmd, &options.NoSandbox)
	return cmd
}

func runListCommand() *cobra.Command {
	var asJSON bool
	var filter store.RunFilter
	cmd := &cobra.Command{
		Use: "list [PROJECT]", Short: "List runs, newest first", Args: cobra.MaximumNArgs(1), ValidArgsFunction: completeProject,
		Example: "  proctor run list shop --limit 5",
		RunE: withApp(func(_ *cobra.Command, a *app.App, args []string) (err error) {
			if filter.ProjectID, err = optionalProject(a, args); err != nil {
				return err
			}
			runs, err := a.Store.Runs(filter)
			if err != nil {
				return err
			}
			if asJSON {
				return printJSON(map[string][]store.Run{"runs": runs})
			}
			var rows [][]string
			for _, run := range runs {
				name := run.ProjectName
				if run.Environment != "" {
					name += " on " + run.Environment
				}
				rows = append(rows, []string{run.ID, name, string(run.Kind), listedStatus(run), clock(run.Started), fmt.Sprint(run.OpenProblems), run.Usage.Money()})
			}
			return printTable("No runs yet. Try `proctor demo`.", []string{"RUN", "PROJECT", "KIND", "STATUS", "STARTED", "OPEN", "COST"}, rows)
		}),
	}
	cmd.Flags().IntVar(&filter.Limit, "limit", 0, "list only the newest `N`")
	jsonFlag(cmd, &asJSON)
	return cmd
}

func runShowCommand() *cobra.Command {
	var asJSON bool
	cmd := &cobra.Command{
		Use: "show RUN", Short: "Show a run as it stands", Args: needs("RUN"),
		Long:    "Show a run as it stands. The exit code is 0 whatever the run's result; `run follow` exits with that.",
		Example: "  proctor run show last --json",
		RunE: withApp(func(_ *cobra.Command, a *app.App, args []string) error {
			result, err := readRun(a, args[0])
			if err != nil {
				return err
			}
			if asJSON {
				return printRunJSON(result)
			}
			say("%s", headline(result.Run))
			printProgress(result)
			printRunEnding(result)
			return nil
		}),
	}
	jsonFlag(cmd, &asJSON)
	return cmd
}

func runFollowCommand() *cobra.Command {
	flags := viewFlags{onlooker: true}
	cmd := &cobra.Command{
		Use: "follow RUN", Short: "Watch a run to its end, and exit with its result", Args: needs("RUN"),
		Long:    "Watch a run to its end, and exit with its result. ctrl+c stops watching; the run goes on.",
		Example: "  proctor run follow last --plain",
		RunE: withApp(func(cmd *cobra.Command, a *app.App, args []string) error {
			return flags.show(cmd.Context(), a, func() (store.Run, error) { return a.Store.Run(args[0]) })
		}),
	}
	flags.registerOutput(cmd)
	return cmd
}

func runCancelCommand() *cobra.Command {
	var asJSON bool
	cmd := &cobra.Command{
		Use: "cancel RUN", Short: "Stop a run, and wait for it to end", Args: needs("RUN"),
		Long:    "Stop a run, and wait for it to end. The judge still reads what there is, and teardown runs; cancel a second time to skip both.",
		Example: "  proctor run cancel last",
		RunE: withApp(func(cmd *cobra.Command, a *app.App, args []string) error {
			run, err := a.Store.Run(args[0])
			if err != nil {
				return err
			}
			if run.Status == store.Running {
				if err := a.Store.Cancel(run.ID); err != nil {
					return err
				}
			}
			if _, err := worker.Follow(cmd.Context(), a, run.ID, nil); err != nil {
				return err
			}
			result, err := readRun(a, run.ID)
			if err != nil {
				return err
			}
			if asJSON {
				return printRunJSON(result)
			}
			say("Run %s has ended: %s.", run.ID, result.Status)
			if run.Kind == store.KindSuite {
				say("Flows: %s", report.Counts(result))
			}
			return nil
		}),
	}
	jsonFlag(cmd, &asJSON)
	return cmd
}

func runReportCommand() *cobra.Command {
	var flags viewFlags
	var output string
	cmd := &cobra.Command{
		Use: "report RUN", Short: "Print a run's report", Args: needs("RUN"),
		Example: "  proctor run report last\n  proctor run report last --output report.md --html report.html",
		RunE: withApp(func(_ *cobra.Command, a *app.App, args []string) error {
			run, err := a.Store.Result(args[0])
			if err != nil {
				return err
			}
			result, err := flags.gather(a, run)
			if err == nil {
				err = app.BadInput(flags.writeReports(result))
			}
			switch {
			case err != nil:
				return err
			case output != "":
				return app.BadInput(writeReport("--output", output, result, markdownFile))
			case flags.json:
				return printRunJSON(result)
			}
			return printMarkdown(report.SuiteMarkdown(result), flags.plain)
		}),
	}
	flags.registerOutput(cmd)
	cmd.Flags().StringVarP(&output, "output", "o", "", "write the Markdown to `FILE`")
	cmd.MarkFlagsMutuallyExclusive("output", "json")
	return cmd
}

func runPruneCommand() *cobra.Command {
	var keep, days uint
	var dryRun bool
	cmd := &cobra.Command{
		Use: "prune [PROJECT]", Short: "Delete old runs and their transcripts", Args: cobra.MaximumNArgs(1), ValidArgsFunction: completeProject,
		Long:    "Delete old runs, their transcripts and the fixed findings that only they show, and shrink the database. Flows and open or ignored findings stay, and so do runs that are still going or owe their teardown.",
		Example: "  proctor run prune --keep 20\n  proctor run prune shop --older-than 30 --dry-run",
		RunE: withApp(func(_ *cobra.Command, a *app.App, args []string) error {
			projectID, err := optionalProject(a, args)
			if err != nil {
				return err
			}
			runs, err := a.Store.Runs(store.RunFilter{ProjectID: projectID})
			if err != nil {
				return err
			}
			old, owing := service.SetAsideOwing(a, store.Surplus(runs, int(keep), time.Now().AddDate(0, 0, -int(days))))
			for _, run := range owing {
				warn("Run %s stays, since it owes its teardown; run that with `proctor run teardown %[1]s`.", run.ID)
			}
			if dryRun {
				say("Would delete %s.", text.Count(len(old), "run"))
				return nil
			}
			pruned, err := service.Prune(a, projectID, old)
			if err != nil {
				return err
			}
			say("Deleted %s.", text.Count(pruned.Runs, "run"))
			if pruned.Findings > 0 {
				say("Forgot %s that no run shows any more.", text.Count(pruned.Findings, "fixed finding"))
			}
			if pruned.Freed > 0 {
				say("The database is %s smaller.", text.Size(pruned.Freed))
			}
			if pruned.NotCompacted != nil {
				warn("The database keeps its size, and later runs will use the free space in it: %v", pruned.NotCompacted)
			}
			return nil
		}),
	}
	cmd.Flags().UintVar(&keep, "keep", 50, "keep the newest `N` of each project and kind")
	cmd.Flags().UintVar(&days, "older-than", 0, "delete only runs older than `DAYS`")
	cmd.Flags().BoolVar(&dryRun, "dry-run", false, "count them, and delete nothing")
	return cmd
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
