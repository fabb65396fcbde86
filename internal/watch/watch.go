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
	// Kept is how many scheduled runs of each kind a project keeps.
	Kept = 50
	// rescan is how soon a change to a project is noticed.
	rescan = 5 * time.Second
	// atOnce is how many projects are worked on together.
	atOnce = 4
)

// Options says what to watch, and how.
type Options struct {
	// Projects holds ids; with none, every project is watched.
	Projects []string
	// Interval, if not zero, replaces that of each project whose own is not off.
	Interval time.Duration
	// Flows runs the flow of every project that has one, asked for or not.
	Flows bool
	// Once gives each project one beat and returns.
	Once      bool
	NoSandbox bool

	// Log gets a line for each thing that happens. Calls do not overlap.
	Log func(line string)
}

// Tally counts how the runs came out; Other includes those that could not start.
type Tally struct{ Passed, Failed, Other int }

type watcher struct {
	Options
	app   *app.App
	slots chan struct{}
	// ended wakes the schedule when a beat is over.
	ended chan struct{}
	beats sync.WaitGroup

	mu    sync.Mutex
	busy  map[string]bool
	tally Tally
}

// Run beats until ctx ends. Runs that are under way then go on by themselves.
func Run(ctx context.Context, a *app.App, o Options) (Tally, error) {
	if err := os.MkdirAll(a.Store.PrivateDir(), 0o700); err != nil {
		return Tally{}, err
	}
	lock := flock.New(filepath.Join(a.Store.PrivateDir(), "watch.lock"))
	held, err := lock.TryLock()
	if err != nil {
		return Tally{}, err
	}
	if !held {
		return Tally{}, app.BadInputf("another `proctor watch` is running on %s; stop that one first", a.Settings.DataDir)
	}
	defer func() { _ = lock.Unlock() }()

	w := &watcher{Options: o, app: a, slots: make(chan struct{}, atOnce), ended: make(chan struct{}, 1), busy: map[string]bool{}}
	if o.Once {
		err = w.once(ctx)
	} else {
		w.forever(ctx)
	}
	w.beats.Wait()
	return w.tally, err
}

// duty is what one project asks of the heartbeat.
type duty struct {
	project    store.Project
	interval   time.Duration
	site, flow bool
}

func (d duty) String() string {
	what := "site"
	if d.flow && d.site {
		what = "site and flow"
	} else if d.flow {
		what = "flow"
	}
	return fmt.Sprintf("%s: watching its %s every %s", d.project.Name, what, d.interval)
}

func (w *watcher) duties() ([]duty, error) {
	projects, err := w.app.Store.Projects()
	if err != nil {
		return nil, err
	}
	var duties []duty
	for _, p := range projects {
		named := slices.Contains(w.Projects, p.ID)
		// What a one-shot command made was never meant to run again by itself.
		if !named && (len(w.Projects) > 0 || site.IsOneShot(p) || p.Origin != "" && p.Site == nil) {
			continue
		}
		settings := cmp.Or(p.Site, &store.SiteSettings{})
		d := duty{project: p, interval: site.Interval(settings), site: settings.URL != "", flow: settings.WatchFlow}
		if w.Flows && !d.flow {
			revision, err := w.app.Store.Flow(p.ID)
			if err != nil {
				return nil, err
			}
			d.flow = revision.Number > 0
		}
		if d.interval > 0 && (d.site || d.flow) {
			d.interval = cmp.Or(w.Interval, d.interval)
			duties = append(duties, d)
		}
	}
	return duties, nil
}

const idle = "no project has anything to watch: each has no site, or has interval_minutes 0; see `proctor site set --help`"

func (w *watcher) once(ctx context.Context) error {
	duties, err := w.duties()
	if err == nil && len(duties) == 0 {
		return app.BadInput(errors.New(idle))
	}
	for _, d := range duties {
		w.begin(ctx, d)
	}
	return err
}

func (w *watcher) forever(ctx context.Context) {
	began := map[string]time.Time{}
	var announced []string
	for ctx.Err() == nil {
		duties, err := w.duties()
		announced = w.announce(announced, duties, err)
		wait := rescan
		for _, d := range duties {
			if left := time.Until(began[d.project.ID].Add(d.interval)); left > 0 {
				wait = min(wait, left)
			} else if w.begin(ctx, d) {
				began[d.project.ID] = time.Now()
			}
		}
		select {
		case <-ctx.Done():
		case <-w.ended:
		case <-time.After(wait):
		}
	}
}

// announce logs the schedule whenever it differs from the one logged before.
func (w *watcher) announce(before []string, duties []duty, err error) []string {
	var lines []string
	for _, d := range duties {
		lines = append(lines, d.String())
	}
	if err != nil {
		lines = []string{"cannot read the projects, and will try again: " + err.Error()}
	} else if len(lines) == 0 {
		lines = []string{idle}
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

// begin starts a beat, unless the project's last one is still going.
func (w *watcher) begin(ctx context.Context, d duty) bool {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.busy[d.project.ID] {
		return false
	}
	w.busy[d.project.ID] = true
	w.beats.Go(func() {
		w.slots <- struct{}{}
		w.beat(ctx, d)
		<-w.slots
		w.mu.Lock()
		delete(w.busy, d.project.ID)
		w.mu.Unlock()
		select {
		case w.ended <- struct{}{}:
		default:
		}
	})
	return true
}

func (w *watcher) beat(ctx context.Context, d duty) {
	if d.site {
		w.attend(ctx, d.project, store.KindSite, func() (store.Run, error) {
			return site.Start(site.Options{Project: d.project, Scheduled: true, NoSandbox: w.NoSandbox})
		})
	}
	if d.flow {
		w.attend(ctx, d.project, store.KindFlow, func() (store.Run, error) {
			return runner.Start(runner.Options{Project: d.project, Scheduled: true, NoSandbox: w.NoSandbox})
		})
	}
}

// attend sees one run through, and logs and counts how it ended.
func (w *watcher) attend(ctx context.Context, p store.Project, kind store.Kind, start func() (store.Run, error)) {
	result, err := w.carryOut(ctx, p, kind, start)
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
		w.log("%s", strings.TrimSuffix(fmt.Sprintf("%s: %s run %s %s: %s", p.Name, kind, result.ID, result.Status, result.Reason), ": "))
	}
	if err := prune(w.app, p.ID); err != nil {
		w.log("%s: cannot remove old runs: %v", p.Name, err)
	}
}

// carryOut first waits for any run of that kind which someone else started.
func (w *watcher) carryOut(ctx context.Context, p store.Project, kind store.Kind, start func() (store.Run, error)) (store.Result, error) {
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
		if _, err := worker.Follow(ctx, w.app, runs[i].ID, nil); err != nil {
			return store.Result{}, err
		}
	}
	run, err := start()
	if err != nil {
		return store.Result{}, err
	}
	return worker.Follow(ctx, w.app, run.ID, nil)
}

// prune never touches a run that a person started.
func prune(a *app.App, projectID string) error {
	runs, err := a.Store.Runs(store.RunFilter{ProjectID: projectID})
	if err != nil {
		return err
	}
	scheduled := slices.DeleteFunc(runs, func(run store.Run) bool { return !run.Scheduled })
	old, _ := operation.RunsToPrune(a, scheduled, Kept, time.Now())
	pruned, err := operation.Prune(a, projectID, old)
	return cmp.Or(err, pruned.NotCompacted)
}
