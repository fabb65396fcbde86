package tui

import (
	"context"
	"slices"
	"time"

	tea "charm.land/bubbletea/v2"

	"github.com/proctor-qa/proctor/internal/service"
	"github.com/proctor-qa/proctor/internal/triage"
	"github.com/proctor-qa/proctor/store"
)

// diffBesideListWidth is the narrowest terminal on which a diff is readable beside the list.
const diffBesideListWidth = 110

// Triage is a preview to open the app on.
type Triage struct {
	Stage *triage.Stage
	// Options are offered again for the next report, and their caps hold for repairs.
	Options triage.DiagnoseOptions
	// Started is told of each stage that is run from there, on any goroutine.
	Started func(store.Run)
}

// triageScreen carries a project's triage from stage to stage. The list's first
// item is the preview or else the last run, and item i is groups[i-1].
type triageScreen struct {
	browser
	ui *shell
	triageRecord
	// preview, if set, waits for an answer.
	preview *triage.Stage
	groups  []triage.GroupStanding
	// options and writable are kept for the next stage that needs them.
	options  triage.DiagnoseOptions
	writable string
	stopping bool
	// started is told of each run, from the goroutine that starts it.
	started func(store.Run)
}

// triageRecord is what the screen reads from the store.
type triageRecord struct {
	root     string
	last     store.Result
	standing triage.Standing
}

func newTriageRun(ui *shell, run store.Run) *triageScreen {
	return &triageScreen{ui: ui, triageRecord: triageRecord{last: store.Result{Run: run}}, started: func(store.Run) {}}
}

func newTriagePreview(ui *shell, stage *triage.Stage, o triage.DiagnoseOptions, started func(store.Run)) *triageScreen {
	return &triageScreen{ui: ui, triageRecord: triageRecord{root: stage.Triage.Root}, preview: stage, options: o, started: started}
}

// panesFor gives a diff the full width where it needs it.
func (ui *shell) panesFor(preview *triage.Stage) panes {
	full := preview != nil && preview.Payload == nil && ui.width < diffBesideListWidth
	return panes{onDetail: full, zoomed: full}
}

func (t *triageScreen) reader(run store.Run) func() (triageRecord, error) {
	a, r := t.ui.app, triageRecord{root: t.root, last: store.Result{Run: run}}
	return func() (_ triageRecord, err error) {
		if r.last.ID != "" {
			if r.last, err = a.Store.Result(r.last.ID); err != nil {
				return r, err
			}
			if r.last.Status == store.Interrupted {
				_ = service.Recover(a)
			}
			p, err := a.Store.Project(r.last.ProjectID)
			if err != nil {
				return r, err
			}
			r.root = p.Origin
		}
		r.standing, err = triage.Stand(a, r.root)
		return r, err
	}
}

func (t *triageScreen) load() tea.Cmd { return fetch(t.ui, t.reader(t.last.Run), t.apply) }

func (t *triageScreen) watch() tea.Cmd {
	return poll(t.ui, t.reader(t.last.Run), func(r triageRecord) tea.Cmd {
		if r.last.ID != t.last.ID {
			return nil
		}
		return t.apply(r)
	})
}

func (t *triageScreen) running() bool { return t.last.Status == store.Running }

func (t *triageScreen) interval() time.Duration {
	if t.running() || t.standing.Validation != "" {
		return calmInterval / 2
	}
	return 0
}

// current means that the groups on show are those that a repair would be about.
func (t *triageScreen) current() bool { return t.preview == nil && t.standing.Holds(t.last.Groups) }

func (t *triageScreen) apply(r triageRecord) tea.Cmd {
	t.triageRecord, t.groups = r, r.standing.Groups
	if !t.current() {
		own := t.last.Groups
		if t.preview != nil {
			own = t.preview.Groups
		}
		t.groups = nil
		for _, g := range own {
			t.groups = append(t.groups, triage.GroupStanding{Group: g})
		}
	}
	t.items.setCount(1 + len(t.groups))
	return nil
}

// show puts a run, or a preview that follows it, at the head of the list.
func (t *triageScreen) show(run store.Run, preview *triage.Stage) tea.Cmd {
	return fetch(t.ui, t.reader(run), func(r triageRecord) tea.Cmd {
		t.preview, t.browser, t.stopping = preview, browser{panes: t.ui.panesFor(preview)}, false
		return t.apply(r)
	})
}

// target is the selected group. From the head of the list it is the one that is furthest along.
func (t *triageScreen) target() triage.GroupStanding {
	if t.items.cursor > 0 {
		return t.groups[t.items.cursor-1]
	}
	for _, fits := range []func(g triage.GroupStanding) bool{
		func(g triage.GroupStanding) bool { return g.Repair != nil },
		func(g triage.GroupStanding) bool {
			return len(t.last.Groups) == 1 && g.Number == t.last.Groups[0].Number && g.State != triage.StateRepaired
		},
		func(g triage.GroupStanding) bool { return g.Refusal == "" },
	} {
		if i := slices.IndexFunc(t.groups, fits); i >= 0 {
			return t.groups[i]
		}
	}
	return triage.GroupStanding{}
}

// offer shows a stage's preview. A stage that has none is run, which stores why.
func (t *triageScreen) offer(stage *triage.Stage) tea.Cmd {
	if stage.Triage.Approve == "" {
		return t.run("Working", stage, triage.Answer{})
	}
	return t.show(t.last.Run, stage)
}

func (t *triageScreen) run(title string, stage *triage.Stage, answer triage.Answer) tea.Cmd {
	return perform(t.ui, title, func(ctx context.Context, _ func(string)) (store.Result, error) {
		return stage.Run(ctx, answer, t.started)
	}, func(result store.Result) tea.Cmd {
		if result.Outcome != triage.Proposed {
			return t.show(result.Run, nil)
		}
		return fetch(t.ui, t.reader(result.Run), func(r triageRecord) tea.Cmd {
			t.preview, t.browser = nil, browser{}
			return tea.Batch(t.apply(r), t.fix(result.Groups[0].Number, false))
		})
	})
}

func (t *triageScreen) fix(group int, retry bool) tea.Cmd {
	o := triage.FixOptions{Root: t.root, Group: group, Retry: retry, Caps: t.options.Caps}
	return perform(t.ui, "Preparing the preview", func(ctx context.Context, _ func(string)) (*triage.Stage, error) {
		stage, err := triage.Fix(ctx, t.ui.app, o)
		if ctx.Err() != nil {
			return nil, ctx.Err()
		}
		return stage, err
	}, t.offer)
}

func (t *triageScreen) validate(writable []string) tea.Cmd {
	return t.ui.withSandbox(func(noSandbox bool) tea.Cmd {
		o := triage.ValidateOptions{Root: t.root, NoSandbox: noSandbox, Writable: writable}
		return perform(t.ui, "Starting the validation", func(context.Context, func(string)) (store.Run, error) {
			run, err := triage.StartValidation(o)
			if err == nil {
				t.started(run)
			}
			return run, err
		}, func(run store.Run) tea.Cmd { return t.show(run, nil) })
	})
}

func (t *triageScreen) rollBack(forget bool) tea.Cmd {
	o := triage.RollbackOptions{Root: t.root, Forget: forget}
	return fetch(t.ui, func() (*triage.Stage, error) { return triage.Rollback(t.ui.app, o) }, t.offer)
}
