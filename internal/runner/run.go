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

const notChosen = "not chosen with --step"

// run is one flow run in progress.
type run struct {
	Options
	app *app.App
	// recorded is flow with its credentials masked, as runs keep it.
	flow, recorded flow.Flow
	level          sandbox.Level
	chosen         map[int]bool
	crew           *crew
	earlier        *resumption
	inherited      []kept
	// trial, if set, is given each step's outcome. Such a run tries new checks, and makes no findings.
	trial func(store.Step, []check.Result)

	// shared is the stage of the suite that the run is part of, and failedBefore names the steps that failed in its earlier attempts.
	shared       *stage
	failedBefore []string
	series       store.Series

	unique   string
	captures map[string]checkPlace
	// unset names the variables that the flow refers to and that nobody set.
	unset []string

	session *worker.Session
	stage   *stage
	checker *check.Runner
	memory  memory

	// facts and found change only between batches of steps.
	facts facts
	found []store.Finding

	// acted is set once a check or an agent has been started.
	acted atomic.Bool

	mu        sync.Mutex
	rechecked map[string]bool
	// stoppedBy maps an unset variable to the number of a step that it blocked.
	stoppedBy map[string]int
}

// visited is a step's stored result.
type visited struct {
	step     store.Step
	findings []store.Finding
}

func (r *run) execute(ctx context.Context, s *worker.Session) worker.Ending {
	r.session, r.rechecked, r.stoppedBy = s, map[string]bool{}, map[string]int{}
	for _, notice := range r.openingNotices() {
		s.Notice(notice)
	}
	r.skipUnchosen()
	log := keptBy(r.app, s.ID())
	r.checker = check.New(s.Safe, r.app.Learned.Add, func(saved check.Saved) {
		s.WriteSoon(func() error { return log.Add(kept{Saved: saved}) })
		// After a kill, teardown can undo only what it finds here.
		if len(r.flow.Teardown) > 0 {
			s.Flush()
		}
	})
	defer r.checker.Close()
	r.stage = &stage{app: r.app, project: r.Project, id: s.ID(), say: s.Say, notice: s.Notice, safe: s.Safe, shared: r.shared}
	defer r.stage.close()
	if err := r.open(ctx, log); err != nil {
		return s.Conclude(err.Error())
	}

	var gaps []string
	if err := r.test(ctx); err != nil {
		gaps = append(gaps, err.Error())
	}
	// This comes before teardown, which may well stop a service.
	broken := r.stage.reviewServices(ctx)
	if len(broken) > 0 {
		// The steps may have tested something else, so they show nothing to be fixed.
		clear(r.rechecked)
	}
	left := r.runTeardown()
	gaps = slices.Concat(gaps, broken, r.stage.close())
	r.app.Dispose(s.ID())
	gaps = append(gaps, r.stage.changes(context.WithoutCancel(ctx))...)
	ending := r.conclude(gaps)
	if ending.Left = left; ending.Status == store.Passed && ctx.Err() == nil && left == "" {
		// Only a resume or a later teardown needs these, and they may hold credentials.
		_ = disk.RemoveTree(r.app.ScratchDir(s.ID()))
		log.Remove()
	}
	return ending
}

func (r *run) conclude(gaps []string) worker.Ending {
	if r.TeardownOf != "" && len(gaps) == 0 {
		return worker.Ending{Status: store.Passed, Reason: "only the teardown of run " + r.TeardownOf}
	}
	if r.trial != nil {
		return r.session.Conclude(gaps...)
	}
	// What comes and goes is not fixed.
	if len(r.failedBefore) == 0 {
		r.session.MarkFixed(r.rechecked)
	}
	ending := r.noteKnown(r.session.Conclude(gaps...))
	if ending.Narrator = r.crew.narrator(); ending.Status == store.Passed && r.chosen != nil && ending.Reason == "" {
		ending.Reason = fmt.Sprintf("partial: %d of %d steps", r.chosenTests(), len(r.flow.Steps))
	}
	return ending
}

// open prepares all that the first step needs.
func (r *run) open(ctx context.Context, log sealed.Log[kept]) (err error) {
	if len(r.flow.Teardown) > 0 {
		if err := log.Add(kept{Env: r.Project.Env}); err != nil {
			return err
		}
	}
	if err := r.stage.open(ctx, r.level); err != nil {
		return err
	}
	r.stage.place.Env = append(r.stage.place.Env, uniqueVariable+"="+r.unique)
	if r.shared == nil {
		r.session.Update(func(run *store.Run, _ *store.Detail) { run.Commits = r.stage.commits() })
	}
	if r.memory, err = recall(r.app.Store, r.series, r.session.ID(), r.flow.AllSteps()); err != nil {
		return err
	}
	if r.earlier == nil && len(r.memory.owing) > 0 {
		r.session.Notice(fmt.Sprintf("Run %s did not finish its teardown, so what it made may still be there; `proctor run teardown %[1]s` cleans up.", r.memory.owing[0]))
	}
	if r.earlier != nil {
		if err := r.takeOver(ctx); err != nil {
			return err
		}
	}
	if len(r.flow.Services) > 0 || len(r.stage.allServices()) > 0 {
		r.stage.used.name(r.flow.YAML()+"\n"+r.Project.Notes, r.Project.Env)
	}
	return r.stage.startServices(ctx, r.flow.Services)
}

// test carries out setup and the test steps.
func (r *run) test(ctx context.Context) error {
	if r.TeardownOf != "" {
		return nil
	}
	if err := r.runSetup(ctx); err != nil {
		return err
	}
	return r.walk(ctx)
}

func (r *run) skipUnchosen() {
	var unchosen []int
	for i := range r.flow.AllSteps() {
		if !r.wanted(i) {
			unchosen = append(unchosen, i)
		}
	}
	if r.TeardownOf != "" {
		r.skip(unchosen, store.NothingToUndo+" here: see run "+r.TeardownOf)
	} else {
		r.skip(unchosen, notChosen)
	}
}

func (r *run) skip(indexes []int, reason string) {
	steps := make([]store.Step, len(indexes))
	for i, index := range indexes {
		steps[i] = r.session.Step(index + 1)
		steps[i].Status, steps[i].Reason = store.Skipped, reason
	}
	r.session.SaveSteps(steps...)
}

// walk follows the flow until its end, a blocking bug or a stop. It fails when a loop runs out.
func (r *run) walk(ctx context.Context) error {
	walk := r.flow.Walk()
	for ctx.Err() == nil {
		batch, err := walk.Next()
		if len(batch) == 0 {
			return err
		}
		batch = slices.DeleteFunc(batch, func(v flow.Visit) bool { return !r.wanted(v.Index) })
		results := r.runBatch(ctx, batch)
		if slices.ContainsFunc(results, visited.blocks) {
			return nil
		}
		for _, result := range results {
			r.facts = r.facts.with(result.step)
			for _, f := range result.findings {
				if !slices.ContainsFunc(r.found, func(known store.Finding) bool { return known.ID == f.ID }) {
					r.found = append(r.found, f)
				}
			}
			if branch := result.step.Branch; branch != nil {
				r.session.Emit(store.Event{Kind: store.EventNotice, Step: result.step.Number, Visit: result.step.Visit,
					Text: fmt.Sprintf("Branch to %s, as %s. %s", branch.To, branch.When, branch.Reason)})
				over := slices.DeleteFunc(walk.Jump(branch.To), func(index int) bool { return !r.wanted(index) })
				r.skip(over, fmt.Sprintf("jumped over by the branch at step %d", result.step.Number))
			}
		}
	}
	return nil
}

func (v visited) blocks() bool {
	return slices.ContainsFunc(v.findings, func(f store.Finding) bool { return f.Blocking && !f.Unconfirmed && f.Status.Unresolved() })
}

func (r *run) runBatch(ctx context.Context, batch []flow.Visit) []visited {
	results := make([]visited, len(batch))
	carried := r.carryOver(batch)
	// A blocking bug lets running neighbours finish, but starts no more of them.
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
			if results[i] = r.visit(ctx, r.session.Grace(), visit, len(batch) > 1); results[i].blocks() {
				stopStarting()
			}
			return nil
		})
	}
	_ = group.Wait()
	r.stage.browser.Gather()
	return results
}
