package suite

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"

	"golang.org/x/sync/errgroup"

	"github.com/proctor-qa/proctor/internal/app"
	"github.com/proctor-qa/proctor/internal/project"
	"github.com/proctor-qa/proctor/internal/runner"
	"github.com/proctor-qa/proctor/internal/text"
	"github.com/proctor-qa/proctor/internal/worker"
	"github.com/proctor-qa/proctor/store"
)

// Options says which flows to run, where, and how.
type Options struct {
	// Paths are files and folders of one suite. If there are none, the suite that Find returns is run.
	Paths []string
	// Dir, if set, is the folder of that suite, and Paths are resolved already.
	Dir         string
	Environment string
	Tags        []string
	// Shard counts from 1. Shards is zero if the suite is not split.
	Shard, Shards int
	Failed        bool
	Retries       int
	// Flow holds the options that each flow is run with. Its Project has only what the command line adds.
	Flow runner.Options
}

// Start begins a suite's run in a process of its own.
func Start(o Options) (store.Run, error) { return worker.Launch(store.KindSuite, o) }

// suiteRun is a suite's run in progress.
type suiteRun struct {
	Options
	app     *app.App
	suite   *Suite
	project store.Project
	flows   []LoadedFlow
	notices []string
	// allFlows is set if every flow of the suite is run.
	allFlows bool

	session *worker.Session
	shared  *runner.SuiteEnv
	// servicesMu is held by a flow that starts its own services, since two such flows would need the same ports.
	servicesMu sync.Mutex
}

// Prepare selects the flows and returns the run for the worker to carry out.
func Prepare(_ context.Context, a *app.App, o Options) (worker.PreparedRun, error) {
	r := &suiteRun{Options: o, app: a}
	selection, err := r.selectFlows()
	if err != nil {
		return worker.PreparedRun{}, err
	}
	_, sandboxErr := app.SandboxLevel(o.Flow.NoSandbox)
	_, coderErr := a.CoderName(o.Flow.Coder, r.project)
	if err := cmp.Or(app.CheckSecrets(r.project), sandboxErr, coderErr); err != nil {
		return worker.PreparedRun{}, err
	}
	var steps []store.Step
	for _, f := range r.flows {
		steps = append(steps, store.Step{ID: f.Name, Title: f.Name, File: r.suite.Relative(f.File())})
	}
	return worker.PreparedRun{
		Project: r.project, Steps: steps, Detail: store.Detail{Selection: &selection},
		Timeout: o.Flow.Timeout, MaxCost: o.Flow.MaxCost, Execute: r.execute,
		Run: store.Run{
			Kind: store.KindSuite, Name: r.suite.Name, Title: r.suite.Name,
			File: r.suite.Relative(r.suite.Dir), Partial: !r.allFlows, FailOn: o.Flow.FailOn,
			Environment: r.project.File.Environment, Overrides: r.project.File.Overrides,
			Tested: runner.TestedVariables(r.project),
			Asked: store.Asked{
				Coder: o.Flow.Coder, Jobs: o.Flow.Jobs, Retries: o.Retries,
				MaxCost: o.Flow.MaxCost, TimeoutSeconds: o.Flow.Timeout.Seconds(),
			},
		},
	}, nil
}

func (r *suiteRun) selectFlows() (selection store.Selection, err error) {
	paths := r.Paths
	if r.Dir != "" {
		r.suite, err = Load(r.Dir)
	} else {
		r.suite, paths, err = locate(paths)
	}
	if err != nil {
		return selection, err
	}
	entries, notices, err := r.suite.entriesAt(paths)
	r.notices = notices
	if err == nil {
		r.flows, err = r.suite.readAll(entries)
	}
	if err == nil {
		r.flows, err = withTags(r.flows, r.Tags)
	}
	if err == nil {
		r.project, err = r.suite.Project(r.app, r.Environment, r.Flow.Project)
	}
	if err == nil && r.Failed {
		r.flows, err = notPassed(r.app, r.project, r.flows)
	}
	if err != nil {
		return selection, err
	}
	selection = store.Selection{Flows: namesOf(r.flows), Shard: r.Shard, Shards: r.Shards}
	selection.Whole = slices.Contains(paths, r.suite.Dir) && len(r.flows) == len(entries) && len(r.Flow.Steps) == 0
	if r.Shards > 0 {
		selection.Digest = r.digest()
	}
	r.flows, err = inShard(r.flows, r.Shard, r.Shards)
	if err != nil {
		return selection, err
	}
	r.allFlows = selection.Whole && len(r.flows) == len(entries)
	if len(r.Flow.Steps) > 0 && len(r.flows) > 1 {
		return selection, app.BadInputf("--step is for one flow, and %d are selected; name its file", len(r.flows))
	}
	if len(r.Flow.Steps) > 0 && r.flows[0].Saved {
		_, err = runner.FindSteps(project.WithSuiteSteps(r.project, r.flows[0].Flow), r.Flow.Steps)
	}
	return selection, err
}

// digest returns a hash of the selected flows and the known findings. The layout of their files does not affect it.
func (r *suiteRun) digest() string {
	parts := []string{fmt.Sprint(r.suite.Known)}
	for _, f := range r.flows {
		parts = append(parts, project.WithSuiteSteps(r.project, f.Flow).YAML())
	}
	return store.Digest("flows", parts...)
}

func (r *suiteRun) execute(ctx context.Context, s *worker.Session) worker.Ending {
	r.session = s
	for _, f := range r.flows {
		if f.PlanChanged {
			plan := r.suite.Relative(f.Plan)
			r.notices = append(
				r.notices,
				fmt.Sprintf(
					"%s has changed since its flow was saved, and the saved flow is what runs; `proctor flow generate %s` makes it anew.",
					plan,
					text.ShellWord(plan),
				),
			)
		}
	}
	for _, notice := range r.notices {
		s.Notice(notice)
	}
	var gaps []string
	shared, err := runner.OpenSuiteEnv(ctx, r.app, s, r.project, r.project.File.Services, r.Flow.NoSandbox)
	r.shared = shared
	attempts := make([][]store.Result, len(r.flows))
	if err != nil {
		gaps = append(gaps, err.Error())
	} else {
		var group errgroup.Group
		group.SetLimit(cmp.Or(r.Flow.Jobs, runner.DefaultJobs))
		for i := range r.flows {
			group.Go(func() error {
				attempts[i] = r.runFlow(ctx, i)
				return nil
			})
		}
		_ = group.Wait()
	}
	gaps = append(gaps, shared.Close(ctx)...)
	for _, notice := range r.knownNotices(attempts) {
		s.Notice(notice)
	}
	return r.conclude(attempts, gaps)
}

// runFlow runs one flow until it stops failing or has no retries left, and returns the result of each run.
func (r *suiteRun) runFlow(ctx context.Context, index int) (attempts []store.Result) {
	f := r.flows[index]
	if ctx.Err() != nil {
		return nil
	}
	// A run's id is stored before the run starts, so that a kill cannot leave a run that nothing lists.
	step := r.session.Step(index + 1)
	step.Runs = []string{store.NewID()}
	step = r.session.StartStep(step)
	o, err := r.optionsFor(ctx, f)
	if len(o.Flow.Services) > 0 {
		r.servicesMu.Lock()
		defer r.servicesMu.Unlock()
	}
	for err == nil && len(attempts) <= r.Retries && ctx.Err() == nil {
		if len(attempts) > 0 {
			step.Runs = append(slices.Clone(step.Runs), store.NewID())
			step.Reason = fmt.Sprintf("attempt %d", len(attempts)+1)
			r.session.SaveSteps(step)
		}
		var result store.Result
		result, err = r.shared.Run(ctx, step.Runs[len(step.Runs)-1], o, attempts)
		if err != nil {
			break
		}
		attempts = append(attempts, result)
		if result.Status != store.Failed || len(result.TeardownOwed()) > 0 {
			break
		}
	}
	if err != nil && len(attempts) == 0 && ctx.Err() == nil {
		attempts = r.recordFailedStart(ctx, step, o, err)
	}
	step.Status = store.Unverified
	step.Reason = fmt.Sprint(cmp.Or(err, context.Cause(ctx)))
	if len(attempts) > 0 {
		last := attempts[len(attempts)-1]
		// A retry that ends incomplete does not hide the first failure.
		if last.Status != store.Passed && last.Status != store.Failed && attempts[0].Status == store.Failed {
			last = attempts[0]
		}
		step.Status = last.Status
		step.Reason = last.Reason
		step.Flaky = last.Flaky
		step.Known = last.KnownFailures > 0
		step.Pinned = last.Usage.ModelCalls == 0
		if last.Status == store.Incomplete {
			step.Status = store.Unverified
		}
	}
	r.session.EndStep(step)
	return attempts
}

// recordFailedStart stores an incomplete run of the flow, so that an older pass does not remain its last result.
func (r *suiteRun) recordFailedStart(ctx context.Context, step store.Step, o runner.Options, why error) []store.Result {
	if _, err := r.app.Store.Run(step.Runs[0]); !errors.Is(err, store.ErrNotFound) {
		return nil
	}
	result, err := worker.Run(ctx, r.app, worker.PreparedRun{
		Project: o.Project, Parent: r.session,
		Run: store.Run{
			ID: step.Runs[0], Kind: store.KindFlow, Name: step.ID, File: step.File, SuiteRun: r.session.ID(), Attempt: 1,
			Environment: r.project.File.Environment, Overrides: r.project.File.Overrides,
			Tested: runner.TestedVariables(r.project),
			Usage:  o.Spent, SupervisorUsage: o.Spent,
		},
		Execute: func(context.Context, *worker.Session) worker.Ending {
			return worker.Ending{Status: store.Incomplete, Reason: why.Error()}
		},
	}, nil)
	if err != nil {
		return nil
	}
	return []store.Result{result}
}

// optionsFor returns the options for one flow's run. For a plan with no saved flow, it has a model make one.
func (r *suiteRun) optionsFor(ctx context.Context, f LoadedFlow) (o runner.Options, err error) {
	o = r.Flow
	o.Project = r.suite.ProjectOf(r.project, f.Entry)
	o.Lines = f.lines
	// The suite's own timeout limits all its flows together.
	o.Timeout = 0
	switch {
	case !f.Saved:
		f.Flow, o.Spent, err = project.PlanFlow(ctx, r.app, o.Project, r.session.Progress)
		r.session.SpendSupervisor(o.Spent)
		for _, step := range f.Flow.AllSteps() {
			o.Lines[step.ID] = runner.StepLines{File: r.suite.Relative(f.Plan)}
		}
		if err != nil {
			err = fmt.Errorf("no flow could be made from the plan: %w", err)
		}
	case f.Plan != "":
		_, _, err = project.ReadPlan(r.app, o.Project)
	}
	o.Flow = new(project.WithSuiteSteps(o.Project, f.Flow))
	return o, err
}

// conclude derives the suite's status and reason from the results of its flows.
func (r *suiteRun) conclude(attempts [][]store.Result, gaps []string) worker.Ending {
	names := map[store.Status][]string{}
	var flaky, teardownPending []string
	known, problems := 0, 0
	for i, step := range r.session.Steps() {
		names[step.Status] = append(names[step.Status], step.ID)
		if step.Flaky {
			flaky = append(flaky, step.ID)
		}
		if len(attempts[i]) == 0 {
			continue
		}
		last := attempts[i][len(attempts[i])-1]
		known += last.KnownFailures
		problems += last.OpenProblems
		if len(last.TeardownOwed()) > 0 {
			teardownPending = append(teardownPending, step.ID)
		}
	}
	r.session.Update(func(run *store.Run, _ *store.Detail) {
		run.Flaky = len(flaky) > 0
		run.KnownFailures = known
		run.OpenProblems = problems
	})

	listed := func(flows []string, what string) []string {
		if len(flows) == 0 {
			return nil
		}
		return []string{
			fmt.Sprintf("%s %s: %s", text.Count(len(flows), "flow"), what, strings.Join(text.FirstFew(flows, 5), ", ")),
		}
	}
	unfinished := slices.Concat(names[store.Unverified], names[store.Cancelled])
	if len(gaps) == 0 {
		unfinished = append(unfinished, names[store.Pending]...)
	}
	reasons := slices.Concat(listed(names[store.Failed], "failed"), listed(unfinished, "incomplete"), gaps)
	ending := worker.Ending{Status: store.Passed}
	if len(names[store.Failed]) > 0 {
		ending.Status = store.Failed
	} else if len(reasons) > 0 {
		ending.Status = store.Incomplete
	}
	reasons = append(reasons, listed(flaky, "flaky")...)
	// A pass shows this count in its caveat.
	if known > 0 && ending.Status != store.Passed {
		reasons = append(reasons, text.Count(known, "known finding")+" set aside")
	}
	ending.Reason = strings.Join(reasons, "; ")
	if len(teardownPending) > 0 {
		ending.Leftovers = fmt.Sprintf("%s; `proctor run teardown %s` tries again",
			listed(teardownPending, "did not clean up")[0], r.session.ID())
	}
	return ending
}
