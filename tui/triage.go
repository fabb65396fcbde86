package tui

import (
	"context"
	"slices"
	"time"

	tea "charm.land/bubbletea/v2"

	"github.com/proctor-qa/proctor/internal/operation"
	"github.com/proctor-qa/proctor/internal/triage"
	"github.com/proctor-qa/proctor/store"
)

// diffBesideListWidth is the narrowest terminal on which a diff is readable beside the list.
const diffBesideListWidth = 110

// Triage is a preview to open the app on.
type Triage struct {
	Stage *triage.Stage
	// Options fill in the form for the next report, and their caps also apply to repairs.
	Options triage.DiagnoseOptions
	// Started is called with each run that the screen starts, from any goroutine.
	Started func(store.Run)
}

// triageScreen carries a project's triage from stage to stage. The list's first
// item is the preview or else the last run, and item i is groups[i-1].
type triageScreen struct {
	listDetail
	ui *appModel
	triageRecord
	// preview, if set, is a stage that waits to be approved or declined.
	preview *triage.Stage
	groups  []triage.GroupProgress
	// options and writable are kept for the next stage that needs them.
	options  triage.DiagnoseOptions
	writable string
	stopping bool
	// onStarted is called with each run, from the goroutine that starts it.
	onStarted func(store.Run)
}

// triageRecord is what the screen reads from the store.
type triageRecord struct {
	root  string
	last  store.Result
	state triage.Progress
}

func newTriageRun(ui *appModel, run store.Run) *triageScreen {
	return &triageScreen{ui: ui, triageRecord: triageRecord{last: store.Result{Run: run}}, onStarted: func(store.Run) {}}
}

func newTriagePreview(
	ui *appModel, stage *triage.Stage, o triage.DiagnoseOptions, started func(store.Run),
) *triageScreen {
	return &triageScreen{
		ui: ui, triageRecord: triageRecord{root: stage.Triage.Root}, preview: stage, options: o, onStarted: started,
	}
}

// panesFor gives a diff the full width where it needs it.
func (ui *appModel) panesFor(preview *triage.Stage) panes {
	full := preview != nil && preview.Payload == nil && ui.width < diffBesideListWidth
	return panes{onDetail: full, zoomed: full}
}

func (t *triageScreen) loader(run store.Run) func() (triageRecord, error) {
	a := t.ui.app
	r := triageRecord{root: t.root, last: store.Result{Run: run}}
	return func() (_ triageRecord, err error) {
		if r.last.ID != "" {
			r.last, err = a.Store.Result(r.last.ID)
			if err != nil {
				return r, err
			}
			if r.last.Status == store.Interrupted {
				_ = operation.Recover(a)
			}
			p, err := a.Store.Project(r.last.ProjectID)
			if err != nil {
				return r, err
			}
			r.root = p.Origin
		}
		r.state, err = triage.ReadProgress(a, r.root)
		return r, err
	}
}

func (t *triageScreen) load() tea.Cmd { return fetch(t.ui, t.loader(t.last.Run), t.apply) }

func (t *triageScreen) poll() tea.Cmd {
	return poll(t.ui, t.loader(t.last.Run), func(r triageRecord) tea.Cmd {
		if r.last.ID != t.last.ID {
			return nil
		}
		return t.apply(r)
	})
}

func (t *triageScreen) running() bool { return t.last.Status == store.Running }

func (t *triageScreen) pollInterval() time.Duration {
	if t.running() || t.state.Validation != "" {
		return listPollInterval / 2
	}
	return 0
}

// showsLastDiagnosis reports whether the groups on the screen are those that a repair would be about.
func (t *triageScreen) showsLastDiagnosis() bool {
	return t.preview == nil && t.state.HasGroups(t.last.Groups)
}

func (t *triageScreen) apply(r triageRecord) tea.Cmd {
	t.triageRecord, t.groups = r, r.state.Groups
	if !t.showsLastDiagnosis() {
		own := t.last.Groups
		if t.preview != nil {
			own = t.preview.Groups
		}
		t.groups = nil
		for _, g := range own {
			t.groups = append(t.groups, triage.GroupProgress{Group: g})
		}
	}
	t.items.setCount(1 + len(t.groups))
	return nil
}

// show puts a run, or a preview that follows it, at the head of the list.
func (t *triageScreen) show(run store.Run, preview *triage.Stage) tea.Cmd {
	return fetch(t.ui, t.loader(run), func(r triageRecord) tea.Cmd {
		t.preview = preview
		t.listDetail = listDetail{panes: t.ui.panesFor(preview)}
		t.stopping = false
		return t.apply(r)
	})
}

// targetGroup is the group that the keys act on: the selected one or, from the head of the list, the one that is
// furthest along.
func (t *triageScreen) targetGroup() triage.GroupProgress {
	if t.items.cursor > 0 {
		return t.groups[t.items.cursor-1]
	}
	for _, fits := range []func(g triage.GroupProgress) bool{
		func(g triage.GroupProgress) bool { return g.Repair != nil },
		func(g triage.GroupProgress) bool {
			return len(t.last.Groups) == 1 && g.Number == t.last.Groups[0].Number && g.State != triage.StateRepaired
		},
		func(g triage.GroupProgress) bool { return g.Refusal == "" },
	} {
		if i := slices.IndexFunc(t.groups, fits); i >= 0 {
			return t.groups[i]
		}
	}
	return triage.GroupProgress{}
}

// showPreview shows a stage's preview. A stage that has nothing to approve is run at once, so that the reason is
// stored.
func (t *triageScreen) showPreview(stage *triage.Stage) tea.Cmd {
	if stage.Triage.Approve == "" {
		return t.run("Working", stage, triage.Answer{})
	}
	return t.show(t.last.Run, stage)
}

func (t *triageScreen) run(title string, stage *triage.Stage, answer triage.Answer) tea.Cmd {
	return runTask(t.ui, title, func(ctx context.Context, _ func(string)) (store.Result, error) {
		return stage.Run(ctx, answer, t.onStarted)
	}, func(result store.Result) tea.Cmd {
		if result.Outcome != triage.Proposed {
			return t.show(result.Run, nil)
		}
		return fetch(t.ui, t.loader(result.Run), func(r triageRecord) tea.Cmd {
			t.preview, t.listDetail = nil, listDetail{}
			return tea.Batch(t.apply(r), t.fix(result.Groups[0].Number, false))
		})
	})
}

func (t *triageScreen) fix(group int, retry bool) tea.Cmd {
	o := triage.FixOptions{Root: t.root, Group: group, Retry: retry, Caps: t.options.Caps}
	return runTask(t.ui, "Preparing the preview", func(ctx context.Context, _ func(string)) (*triage.Stage, error) {
		stage, err := triage.Fix(ctx, t.ui.app, o)
		if ctx.Err() != nil {
			return nil, ctx.Err()
		}
		return stage, err
	}, t.showPreview)
}

func (t *triageScreen) validate(writable []string) tea.Cmd {
	return t.ui.withSandbox(func(noSandbox bool) tea.Cmd {
		o := triage.ValidateOptions{Root: t.root, NoSandbox: noSandbox, Writable: writable}
		return runTask(t.ui, "Starting the validation", func(context.Context, func(string)) (store.Run, error) {
			run, err := triage.StartValidation(o)
			if err == nil {
				t.onStarted(run)
			}
			return run, err
		}, func(run store.Run) tea.Cmd { return t.show(run, nil) })
	})
}

func (t *triageScreen) rollBack(forget bool) tea.Cmd {
	o := triage.RollbackOptions{Root: t.root, Forget: forget}
	return fetch(t.ui, func() (*triage.Stage, error) { return triage.Rollback(t.ui.app, o) }, t.showPreview)
}
