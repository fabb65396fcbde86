// Package watch is the heartbeat: it checks each project's site, and runs its
// flow if asked, at an interval.
package watch

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/gofrs/flock"

	"github.com/proctor-qa/proctor/internal/app"
	"github.com/proctor-qa/proctor/internal/operation"
	"github.com/proctor-qa/proctor/internal/runner"
	"github.com/proctor-qa/proctor/internal/site"
	"github.com/proctor-qa/proctor/internal/worker"
	"github.com/proctor-qa/proctor/store"
)

const (
	// KeptRuns is how many scheduled runs of each kind a project keeps.
	KeptRuns = 50
	// rescanInterval is how soon a change to a project is noticed.
	rescanInterval = 5 * time.Second
	// maxParallel is how many projects are worked on together.
	maxParallel = 4
)

// Options says what to watch, and how.
type Options struct {
	// Projects holds ids; with none, every project is watched.
	Projects []string
	// Interval, if not zero, replaces that of each project whose own is not off.
	Interval time.Duration
	// Flows runs the flow of every project that has one, asked for or not.
	Flows bool
	// Once runs one round for each project and returns.
	Once      bool
	NoSandbox bool

	// Log gets a line for each thing that happens. Calls do not overlap.
	Log func(line string)
}

// Counts counts how the runs came out; Other includes those that could not start.
type Counts struct{ Passed, Failed, Other int }

type watcher struct {
	Options
	app   *app.App
	slots chan struct{}
	// roundEnded wakes runForever when a round is over.
	roundEnded chan struct{}
	rounds     sync.WaitGroup

	mu    sync.Mutex
	busy  map[string]bool
	tally Counts
}

// Run starts a round for each project at its interval, until ctx ends. A round is the project's site check, its flow,
// or both. Runs that are under way when ctx ends go on by themselves.
func Run(ctx context.Context, a *app.App, o Options) (Counts, error) {
	if err := os.MkdirAll(a.Store.PrivateDir(), 0o700); err != nil {
		return Counts{}, err
	}
	lock := flock.New(filepath.Join(a.Store.PrivateDir(), "watch.lock"))
	locked, err := lock.TryLock()
	if err != nil {
		return Counts{}, err
	}
	if !locked {
		return Counts{}, app.BadInputf("another `proctor watch` is running on %s; stop that one first", a.Settings.DataDir)
	}
	defer func() { _ = lock.Unlock() }()

	w := &watcher{
		Options: o, app: a, slots: make(chan struct{}, maxParallel),
		roundEnded: make(chan struct{}, 1), busy: map[string]bool{},
	}
	if o.Once {
		err = w.runOnce(ctx)
	} else {
		w.runForever(ctx)
	}
	w.rounds.Wait()
	return w.tally, err
}

// schedule says what the heartbeat runs for one project, and how often.
type schedule struct {
	project    store.Project
	interval   time.Duration
	site, flow bool
}

func (s schedule) String() string {
	what := "site"
	if s.flow && s.site {
		what = "site and flow"
	} else if s.flow {
		what = "flow"
	}
	return fmt.Sprintf("%s: watching its %s every %s", s.project.Name, what, s.interval)
}

func (w *watcher) schedules() ([]schedule, error) {
	projects, err := w.app.Store.Projects()
	if err != nil {
		return nil, err
	}
	var schedules []schedule
	for _, p := range projects {
		named := slices.Contains(w.Projects, p.ID)
		// What a one-shot command made was never meant to run again by itself.
		if !named && (len(w.Projects) > 0 || site.IsOneShot(p) || p.Origin != "" && p.Site == nil) {
			continue
		}
		settings := cmp.Or(p.Site, &store.SiteSettings{})
		s := schedule{project: p, interval: site.Interval(settings), site: settings.URL != "", flow: settings.WatchFlow}
		if w.Flows && !s.flow {
			revision, err := w.app.Store.Flow(p.ID)
			if err != nil {
				return nil, err
			}
			s.flow = revision.Number > 0
		}
		if s.interval > 0 && (s.site || s.flow) {
			s.interval = cmp.Or(w.Interval, s.interval)
			schedules = append(schedules, s)
		}
	}
	return schedules, nil
}

const nothingToWatch = "no project has anything to watch: each has no site, or has interval_minutes 0; see `proctor site set --help`"

func (w *watcher) runOnce(ctx context.Context) error {
	schedules, err := w.schedules()
	if err == nil && len(schedules) == 0 {
		return app.BadInput(errors.New(nothingToWatch))
	}
	for _, s := range schedules {
		w.startRound(ctx, s)
	}
	return err
}

func (w *watcher) runForever(ctx context.Context) {
	lastStart := map[string]time.Time{}
	var logged []string
	for ctx.Err() == nil {
		schedules, err := w.schedules()
		logged = w.logIfChanged(logged, schedules, err)
		wait := rescanInterval
		for _, s := range schedules {
			if left := time.Until(lastStart[s.project.ID].Add(s.interval)); left > 0 {
				wait = min(wait, left)
			} else if w.startRound(ctx, s) {
				lastStart[s.project.ID] = time.Now()
			}
		}
		select {
		case <-ctx.Done():
		case <-w.roundEnded:
		case <-time.After(wait):
		}
	}
}

// logIfChanged logs the schedules if their lines differ from before, and returns the lines.
func (w *watcher) logIfChanged(before []string, schedules []schedule, err error) []string {
	var lines []string
	for _, s := range schedules {
		lines = append(lines, s.String())
	}
	if err != nil {
		lines = []string{"cannot read the projects, and will try again: " + err.Error()}
	} else if len(lines) == 0 {
		lines = []string{nothingToWatch}
	}
	if !slices.Equal(lines, before) {
		for _, line := range lines {
			w.log("%s", line)
		}
	}
	return lines
}

func (w *watcher) log(format string, arguments ...any) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.Log(fmt.Sprintf(format, arguments...))
}

// startRound starts a round and returns true, unless the project's last round is still going.
func (w *watcher) startRound(ctx context.Context, s schedule) bool {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.busy[s.project.ID] {
		return false
	}
	w.busy[s.project.ID] = true
	w.rounds.Go(func() {
		w.slots <- struct{}{}
		w.runRound(ctx, s)
		<-w.slots
		w.mu.Lock()
		delete(w.busy, s.project.ID)
		w.mu.Unlock()
		select {
		case w.roundEnded <- struct{}{}:
		default:
		}
	})
	return true
}

func (w *watcher) runRound(ctx context.Context, s schedule) {
	if s.site {
		w.runAndLog(ctx, s.project, store.KindSite, func() (store.Run, error) {
			return site.Start(site.Options{Project: s.project, Scheduled: true, NoSandbox: w.NoSandbox})
		})
	}
	if s.flow {
		w.runAndLog(ctx, s.project, store.KindFlow, func() (store.Run, error) {
			options := runner.Options{Project: s.project, Scheduled: true, NoSandbox: w.NoSandbox}
			return operation.Start(ctx, w.app, options, func(string) {})
		})
	}
}

// runAndLog makes one run, logs and counts how it ended, and prunes the project's old runs.
func (w *watcher) runAndLog(ctx context.Context, p store.Project, kind store.Kind, start func() (store.Run, error)) {
	result, err := w.runWhenIdle(ctx, p, kind, start)
	w.mu.Lock()
	switch result.Status {
	case store.Passed:
		w.tally.Passed++
	case store.Failed:
		w.tally.Failed++
	default:
		w.tally.Other++
	}
	w.mu.Unlock()
	switch {
	case ctx.Err() != nil:
		return
	case err != nil:
		w.log("%s: no %s run: %v", p.Name, kind, err)
	default:
		w.log("%s",
			strings.TrimSuffix(fmt.Sprintf("%s: %s run %s %s: %s", p.Name, kind, result.ID, result.Status, result.Reason), ": "))
	}
	if err := prune(w.app, p.ID); err != nil {
		w.log("%s: cannot remove old runs: %v", p.Name, err)
	}
}

// runWhenIdle waits until the project has no running run of that kind, then starts one and waits for its end.
func (w *watcher) runWhenIdle(
	ctx context.Context, p store.Project, kind store.Kind, start func() (store.Run, error),
) (store.Result, error) {
	for {
		runs, err := w.app.Store.Runs(store.RunFilter{ProjectID: p.ID, Kind: kind})
		if err = cmp.Or(err, ctx.Err()); err != nil {
			return store.Result{}, err
		}
		i := slices.IndexFunc(runs, func(run store.Run) bool { return run.Status == store.Running })
		if i < 0 {
			break
		}
		w.log("%s: waiting for %s run %s to end", p.Name, kind, runs[i].ID)
		if _, err := worker.Wait(ctx, w.app, runs[i].ID); err != nil {
			return store.Result{}, err
		}
	}
	run, err := start()
	if err != nil {
		return store.Result{}, err
	}
	return worker.Wait(ctx, w.app, run.ID)
}

// prune deletes the project's scheduled runs beyond the newest Kept. It never deletes a run that a person started.
func prune(a *app.App, projectID string) error {
	runs, err := a.Store.Runs(store.RunFilter{ProjectID: projectID})
	if err != nil {
		return err
	}
	scheduled := slices.DeleteFunc(runs, func(run store.Run) bool { return !run.Scheduled })
	old, _ := operation.RunsToPrune(a, scheduled, KeptRuns, time.Now())
	pruned, err := operation.Prune(a, projectID, old)
	return cmp.Or(err, pruned.NotCompacted)
}
