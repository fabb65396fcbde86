package runner

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"sync"
	"sync/atomic"

	"golang.org/x/sync/errgroup"

	"github.com/proctor-qa/proctor/coder/sandbox"
	"github.com/proctor-qa/proctor/flow"
	"github.com/proctor-qa/proctor/internal/app"
	"github.com/proctor-qa/proctor/internal/check"
	"github.com/proctor-qa/proctor/internal/disk"
	"github.com/proctor-qa/proctor/internal/sealed"
	"github.com/proctor-qa/proctor/internal/worker"
	"github.com/proctor-qa/proctor/store"
)

const notChosenReason = "not chosen with --step"

// run is one flow run in progress.
type run struct {
	Options
	app  *app.App
	flow flow.Flow
	// maskedFlow is flow with its credentials masked, which is how a run stores it.
	maskedFlow   flow.Flow
	sandboxLevel sandbox.Level
	// chosen holds the indexes of the steps to run. Nil means every step.
	chosen map[int]bool
	models *models
	// earlier is the run that this one resumes or tears down, and inherited is that run's resume log.
	earlier    *earlierRun
	earlierLog []resumeEntry
	// onTrialStep is set only in a trial, and gets each step's outcome. A trial proves new checks, and makes no
	// findings.
	onTrialStep func(store.Step, []check.Result)

	// suiteEnv is set if the run is part of a suite's run.
	suiteEnv *stepEnv
	// failedBefore holds the ids of the steps that failed when the suite ran this flow before.
	failedBefore []string
	series       store.Series

	// unique is the value of $PROCTOR_UNIQUE.
	unique           string
	capturePositions map[string]checkPosition
	// unsetVariables names the variables that the flow refers to and that nobody set.
	unsetVariables []string

	session *worker.Session
	env     *stepEnv
	checker *check.Runner
	history history
	log     sealed.Log[resumeEntry]

	// facts and findings come from the steps so far. They change only between batches of steps, so they need no
	// lock.
	facts       facts
	runFindings []store.Finding

	// startedWork is set once a check or an agent has been started.
	startedWork atomic.Bool

	mu sync.Mutex
	// rechecked holds the ids of earlier findings that this run would have seen again, had they still been there.
	rechecked map[string]bool
	// blockedStepByVariable maps an unset variable to the number of a step that was blocked for lack of it.
	blockedStepByVariable map[string]int
	// unsaved holds the captures and cookies that are not in the log yet.
	unsaved []resumeEntry
}

// stepResult is a finished step and its findings, as they were stored.
type stepResult struct {
	step     store.Step
	findings []store.Finding
}

// execute carries out the run: the services, setup, the test steps and teardown.
func (r *run) execute(ctx context.Context, s *worker.Session) worker.Ending {
	r.session = s
	r.rechecked = map[string]bool{}
	r.blockedStepByVariable = map[string]int{}
	for _, notice := range r.openingNotices() {
		s.Notice(notice)
	}
	r.skipUnchosen()
	r.log = resumeLog(r.app, s.ID())
	r.checker = check.New(s.Safe, r.app.Learned.Add, r.keepCapture)
	defer r.checker.Close()
	r.env = &stepEnv{
		app: r.app, project: r.Project, runID: s.ID(), say: s.Say, notice: s.Notice, mask: s.Safe, suiteEnv: r.suiteEnv,
	}
	defer r.env.close()
	if err := r.open(ctx); err != nil {
		return s.Conclude(err.Error())
	}

	var gaps []string
	if err := r.runSetupAndTests(ctx); err != nil {
		gaps = append(gaps, err.Error())
	}
	// This comes before teardown, which may well stop a service.
	serviceGaps := r.env.verifyServices(ctx)
	if len(serviceGaps) > 0 {
		// The steps may have reached some other server, so they do not show that any finding is fixed.
		clear(r.rechecked)
	}
	left := r.runTeardown()
	gaps = slices.Concat(gaps, serviceGaps, r.env.close())
	r.app.Dispose(s.ID())
	gaps = append(gaps, r.env.repoChanges(context.WithoutCancel(ctx))...)
	ending := r.conclude(gaps)
	ending.Leftovers = left
	if ending.Status == store.Passed && ctx.Err() == nil && left == "" {
		// Only a resume or a later teardown needs these, and they may hold credentials.
		_ = disk.RemoveTree(r.app.ScratchDir(s.ID()))
		r.log.Remove()
	}
	return ending
}

// conclude gives the run's status and reason, and marks the earlier findings that it showed to be fixed.
func (r *run) conclude(gaps []string) worker.Ending {
	if r.TeardownOf != "" && len(gaps) == 0 {
		return worker.Ending{Status: store.Passed, Reason: "only the teardown of run " + r.TeardownOf}
	}
	if r.onTrialStep != nil {
		return r.session.Conclude(gaps...)
	}
	// A flow that passes only on a retry is flaky, so its findings are not marked as fixed.
	if len(r.failedBefore) == 0 {
		r.session.MarkFixed(r.rechecked)
	}
	ending := r.qualifyPass(r.session.Conclude(gaps...))
	ending.SummaryModel = r.models.reportWriter()
	if ending.Status == store.Passed && r.chosen != nil && ending.Reason == "" {
		ending.Reason = fmt.Sprintf("partial: %d of %d steps", r.chosenTestCount(), len(r.flow.Steps))
	}
	return ending
}

// open prepares all that the first step needs.
func (r *run) open(ctx context.Context) error {
	if len(r.flow.Teardown) > 0 {
		if err := r.log.Add(resumeEntry{Env: r.Project.Env}); err != nil {
			return err
		}
	}
	// Opening the repositories waits for git, and the history is read meanwhile.
	var opening errgroup.Group
	opening.Go(func() (err error) {
		r.history, err = loadHistory(r.app.Store, r.series, r.session.ID(), r.flow.AllSteps())
		return err
	})
	if err := cmp.Or(r.env.open(ctx, r.sandboxLevel), opening.Wait()); err != nil {
		return err
	}
	r.env.place.Env = append(r.env.place.Env, uniqueVariable+"="+r.unique)
	if r.suiteEnv == nil {
		r.session.Update(func(run *store.Run, _ *store.Detail) { run.Commits = r.env.commits() })
	}
	if r.earlier == nil && len(r.history.pendingTeardowns) > 0 {
		r.session.Notice(
			fmt.Sprintf(
				"Run %s did not finish its teardown, so what it made may still be there; `proctor run teardown %[1]s` cleans up.",
				r.history.pendingTeardowns[0],
			),
		)
	}
	if r.earlier != nil {
		if err := r.restoreEarlierState(ctx); err != nil {
			return err
		}
	}
	if len(r.flow.Services) > 0 || len(r.env.allServices()) > 0 {
		r.env.usedPorts.addFlow(r.flow, r.Project)
	}
	return r.env.startServices(ctx, r.flow.Services)
}

// runSetupAndTests carries out setup and the test steps.
func (r *run) runSetupAndTests(ctx context.Context) error {
	if r.TeardownOf != "" {
		return nil
	}
	if err := r.runSetup(ctx); err != nil {
		return err
	}
	return r.runTestSteps(ctx)
}

func (r *run) skipUnchosen() {
	var unchosen []int
	for i := range r.flow.AllSteps() {
		if !r.isChosen(i) {
			unchosen = append(unchosen, i)
		}
	}
	if r.TeardownOf != "" {
		r.skip(unchosen, store.NothingToUndo+" here: see run "+r.TeardownOf)
	} else {
		r.skip(unchosen, notChosenReason)
	}
}

func (r *run) skip(indexes []int, reason string) {
	steps := make([]store.Step, len(indexes))
	for i, index := range indexes {
		steps[i] = r.session.Step(index + 1)
		steps[i].Status = store.Skipped
		steps[i].Reason = reason
	}
	r.session.SaveSteps(steps...)
}

// runTestSteps follows the flow until it ends, a blocking bug is found or the run is stopped. It returns an error
// if a loop reaches its limit.
func (r *run) runTestSteps(ctx context.Context) error {
	walk := r.flow.Walk()
	for ctx.Err() == nil {
		batch, err := walk.Next()
		if len(batch) == 0 {
			return err
		}
		batch = slices.DeleteFunc(batch, func(v flow.Visit) bool { return !r.isChosen(v.Index) })
		results := r.runBatch(ctx, batch)
		if slices.ContainsFunc(results, stepResult.hasBlockingBug) {
			return nil
		}
		for _, result := range results {
			r.facts = r.facts.with(result.step)
			for _, f := range result.findings {
				if !slices.ContainsFunc(r.runFindings, func(known store.Finding) bool { return known.ID == f.ID }) {
					r.runFindings = append(r.runFindings, f)
				}
			}
			if branch := result.step.Branch; branch != nil {
				r.session.Emit(store.Event{Kind: store.EventNotice, Step: result.step.Number, Visit: result.step.Visit,
					Text: fmt.Sprintf("Branch to %s, as %s. %s", branch.To, branch.When, branch.Reason)})
				over := slices.DeleteFunc(walk.Jump(branch.To), func(index int) bool { return !r.isChosen(index) })
				r.skip(over, fmt.Sprintf("jumped over by the branch at step %d", result.step.Number))
			}
		}
	}
	return nil
}

func (v stepResult) hasBlockingBug() bool {
	return slices.ContainsFunc(v.findings, func(f store.Finding) bool {
		return f.Blocking && !f.Unconfirmed && f.Status.Unresolved()
	})
}

// runBatch runs steps that may run in parallel, and returns their results in the batch's order.
func (r *run) runBatch(ctx context.Context, batch []flow.Visit) []stepResult {
	results := make([]stepResult, len(batch))
	carried := r.carryOver(batch)
	// After a blocking bug, the steps that are running finish, but no more are started.
	starting, stopStarting := context.WithCancel(ctx)
	defer stopStarting()
	var group errgroup.Group
	group.SetLimit(cmp.Or(r.Jobs, DefaultJobs))
	for i, visit := range batch {
		if result, found := carried[visit]; found {
			results[i] = result
			continue
		}
		group.Go(func() error {
			if starting.Err() != nil {
				return nil
			}
			results[i] = r.runStep(ctx, r.session.GraceContext(), visit, len(batch) > 1)
			if results[i].hasBlockingBug() {
				stopStarting()
			}
			return nil
		})
	}
	_ = group.Wait()
	r.env.browser.EndParallelGroup()
	return results
}
