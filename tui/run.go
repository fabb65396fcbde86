package tui

import (
	"slices"
	"time"

	tea "charm.land/bubbletea/v2"

	"github.com/proctor-qa/proctor/flow"
	"github.com/proctor-qa/proctor/internal/service"
	"github.com/proctor-qa/proctor/store"
)

// runScreen shows a run of any kind, live or finished. The list's first item is
// the run itself, and item i is Steps[i-1].
type runScreen struct {
	panes
	search
	ui *shell
	record

	steps list
	// tracking keeps the selection on the step that is running.
	tracking bool
	chatting bool
	reader   *reader
	window   window
	pages    int
	progress string
	// complete means that the run has ended and all of its transcript is indexed.
	complete, stopping bool
	// cited counts the presses of the evidence key on this step.
	cited int
	// wanted is a finding whose evidence is to be shown once the transcript is in.
	wanted *store.Finding
}

// record is a run as it was last read. It is replaced, never changed, so commands may read it.
type record struct {
	store.Result
	// specs is the flow's AllSteps.
	specs    []flow.Step
	problems [][]store.Finding
	byStep   map[string][][]store.Finding
	fixed    [][]store.Finding
}

func newRecord(result store.Result) record {
	r := record{Result: result, problems: store.Problems(result.Findings), fixed: result.FixedProblems(), byStep: map[string][][]store.Finding{}}
	if result.Flow != nil {
		r.specs = result.Flow.AllSteps()
	}
	number := map[string]int{}
	for _, step := range result.Steps {
		number[step.ID] = step.Number
	}
	// Within a severity, problems come in the order of their steps.
	slices.SortStableFunc(r.problems, func(a, b []store.Finding) int {
		switch x, y := a[0].Severity, b[0].Severity; {
		case !y.Reaches(x):
			return -1
		case !x.Reaches(y):
			return 1
		}
		return number[a[0].Step] - number[b[0].Step]
	})
	for _, problem := range r.problems {
		r.byStep[problem[0].Step] = append(r.byStep[problem[0].Step], problem)
	}
	return r
}

func newRunScreen(ui *shell, run store.Run) *runScreen {
	return &runScreen{ui: ui, record: newRecord(store.Result{Run: run}), tracking: true, window: window{following: true}}
}

func (r *runScreen) running() bool { return r.Status == store.Running }

func (r *runScreen) close() {
	if r.reader != nil {
		r.reader.file.Close()
	}
}

func (r *runScreen) load() tea.Cmd {
	if r.reader != nil {
		return r.look(nil)
	}
	id := r.ID
	return fetch(r.ui, func() (*transcript, error) { return openTranscript(r.ui.app.Store, id) }, func(t *transcript) tea.Cmd {
		r.reader = &reader{transcript: t}
		return fetch(r.ui, r.read(true), r.apply)
	})
}

// interval bounds what a busy transcript costs on a slow link.
func (r *runScreen) interval() time.Duration {
	if r.complete || r.reader == nil {
		return 0
	}
	return 2 * beatLength
}

func (r *runScreen) watch() tea.Cmd { return poll(r.ui, r.read(false), r.apply) }

type runUpdate struct {
	news
	ended bool
	// record is nil if it has not changed.
	record *record
}

func (r *runScreen) read(first bool) func() (runUpdate, error) {
	a, id, t, running := r.ui.app, r.ID, r.reader.transcript, r.running()
	return func() (u runUpdate, err error) {
		// Asked first, so that what an ended run wrote is all there to be read.
		u.ended = !a.Store.Alive(id)
		if u.news, err = t.catchUp(); err != nil || !first && (!running || !u.ended && !u.recordsChanged) {
			return u, err
		}
		result, err := a.Store.Result(id)
		if result.Status == store.Interrupted {
			_ = service.Recover(a)
		}
		u.record = new(newRecord(result))
		return u, err
	}
}

func (r *runScreen) apply(u runUpdate) tea.Cmd {
	if u.progress != nil {
		r.progress = *u.progress
	}
	if u.record != nil {
		r.replaceRecord(*u.record)
	}
	if r.ui.front() != screen(r) {
		return nil
	}
	r.complete = u.ended && !u.behind
	var more, look tea.Cmd
	if u.behind {
		more = r.watch()
	}
	switch {
	case r.wanted != nil && !u.behind:
		look, r.wanted = r.showFinding(*r.wanted), nil
	case u.grew || u.record != nil:
		look = r.refresh()
	}
	return tea.Batch(look, more)
}

// replaceRecord keeps the selection on its step, though a loop may have added visits above it.
func (r *runScreen) replaceRecord(next record) {
	selected := r.visitAt(r.steps.cursor)
	r.record = next
	r.steps.setCount(1 + len(r.Steps))
	r.selectVisit(selected)
	if !r.tracking || !r.window.following {
		return
	}
	if step := r.step(); !r.running() {
		r.steps.cursor = 0
	} else if step == nil || step.Status != store.Running {
		if i := slices.IndexFunc(r.Steps, func(s store.Step) bool { return s.Status == store.Running }); i >= 0 {
			r.steps.cursor = i + 1
		}
	}
}

func (r *record) visitAt(item int) visit {
	if item == 0 {
		return visit{}
	}
	return visit{r.Steps[item-1].Number, r.Steps[item-1].Visit}
}

func (r *runScreen) selectVisit(v visit) {
	r.steps.cursor = 1 + slices.IndexFunc(r.Steps, func(s store.Step) bool { return v == visit{s.Number, s.Visit} })
}

// step is nil while the run itself is selected.
func (r *runScreen) step() *store.Step {
	if r.steps.cursor == 0 {
		return nil
	}
	return &r.Steps[r.steps.cursor-1]
}

func (r *runScreen) selectedPage() page {
	r.pages++
	p := r.page(r.steps.cursor, r.detailWidth(r.ui.width), max(r.ui.bodyHeight()-r.chatRows()-2, 1))
	p.serial = r.pages
	return p
}

func (r *runScreen) show(w window) tea.Cmd {
	if w.serial > r.window.serial {
		r.window = w
	}
	return nil
}

// look moves in the selected step's page, for a key.
func (r *runScreen) look(move func(*reader)) tea.Cmd {
	if r.reader == nil {
		return nil
	}
	p, reader := r.selectedPage(), r.reader
	return fetch(r.ui, func() (window, error) { return reader.look(p, move), nil }, r.show)
}

// refresh is look for news, which keys need not wait for.
func (r *runScreen) refresh() tea.Cmd {
	p, reader := r.selectedPage(), r.reader
	return func() tea.Msg {
		w := reader.look(p, nil)
		return outcome(func() tea.Cmd { return r.show(w) })
	}
}

func (r *runScreen) resized() tea.Cmd { return r.look(nil) }
