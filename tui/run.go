package tui

import (
	"slices"
	"time"

	tea "charm.land/bubbletea/v2"

	"github.com/proctor-qa/proctor/flow"
	"github.com/proctor-qa/proctor/internal/operation"
	"github.com/proctor-qa/proctor/store"
)

// runScreen shows a run of any kind, live or finished. The list's first item is
// the run itself, and item i is Steps[i-1].
type runScreen struct {
	panes
	search
	ui *appModel
	runRecord

	steps list
	// autoSelect keeps the selection on the step that is running.
	autoSelect   bool
	chatting     bool
	view         *transcriptView
	viewport     viewport
	pageSequence int
	progress     string
	// complete means that the run has ended and all of its transcript is indexed.
	complete bool
	// stopping means that the user has asked the run to stop.
	stopping bool
	// evidencePresses counts the presses of the evidence key on this step.
	evidencePresses int
	// pendingFinding is a finding whose evidence is to be shown once the transcript has been read.
	pendingFinding *store.Finding
}

// runRecord is a run as it was last read. It is replaced, never changed, so commands may read it.
type runRecord struct {
	store.Result
	// specs holds the flow's steps, as AllSteps gives them.
	specs    []flow.Step
	problems [][]store.Finding
	byStep   map[string][][]store.Finding
	fixed    [][]store.Finding
}

func newRunRecord(result store.Result) runRecord {
	r := runRecord{
		Result: result, problems: store.Problems(result.Findings),
		fixed: result.FixedProblems(), byStep: map[string][][]store.Finding{},
	}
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

func newRunScreen(ui *appModel, run store.Run) *runScreen {
	return &runScreen{
		ui: ui, runRecord: newRunRecord(store.Result{Run: run}), autoSelect: true, viewport: viewport{following: true},
	}
}

func (r *runScreen) running() bool { return r.Status == store.Running }

func (r *runScreen) close() {
	if r.view != nil {
		r.view.file.Close()
	}
}

func (r *runScreen) load() tea.Cmd {
	if r.view != nil {
		return r.render(nil)
	}
	id := r.ID
	return fetch(r.ui, func() (*transcript, error) {
		return openTranscript(r.ui.app.Store, id)
	}, func(t *transcript) tea.Cmd {
		r.view = &transcriptView{transcript: t}
		return fetch(r.ui, r.loader(true), r.apply)
	})
}

// pollInterval limits how often a busy transcript is redrawn, which matters on a slow link.
func (r *runScreen) pollInterval() time.Duration {
	if r.complete || r.view == nil {
		return 0
	}
	return 2 * tickInterval
}

func (r *runScreen) poll() tea.Cmd { return poll(r.ui, r.loader(false), r.apply) }

type runUpdate struct {
	transcriptChanges
	ended bool
	// record is nil if it has not changed.
	record *runRecord
}

func (r *runScreen) loader(first bool) func() (runUpdate, error) {
	a := r.ui.app
	id := r.ID
	t := r.view.transcript
	running := r.running()
	return func() (u runUpdate, err error) {
		// This is checked before reading, so that everything an ended run wrote is then read.
		u.ended = !a.Store.Alive(id)
		u.transcriptChanges, err = t.readNew()
		needsRecord := first || running && (u.ended || u.recordsChanged)
		if err != nil || !needsRecord {
			return u, err
		}
		result, err := a.Store.Result(id)
		if result.Status == store.Interrupted {
			_ = operation.Recover(a)
		}
		u.record = new(newRunRecord(result))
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
	r.complete = u.ended && !u.hasMore
	var more, redraw tea.Cmd
	if u.hasMore {
		more = r.poll()
	}
	switch {
	case r.pendingFinding != nil && !u.hasMore:
		redraw = r.showFinding(*r.pendingFinding)
		r.pendingFinding = nil
	case u.hasNewEvents || u.record != nil:
		redraw = r.refresh()
	}
	return tea.Batch(redraw, more)
}

// replaceRecord keeps the selection on its step, though a loop may have added visits above it.
func (r *runScreen) replaceRecord(next runRecord) {
	selected := r.visitAt(r.steps.cursor)
	r.runRecord = next
	r.steps.setCount(1 + len(r.Steps))
	r.selectVisit(selected)
	if !r.autoSelect || !r.viewport.following {
		return
	}
	if step := r.selectedStep(); !r.running() {
		r.steps.cursor = 0
	} else if step == nil || step.Status != store.Running {
		if i := slices.IndexFunc(r.Steps, func(s store.Step) bool { return s.Status == store.Running }); i >= 0 {
			r.steps.cursor = i + 1
		}
	}
}

func (r *runRecord) visitAt(item int) visit {
	if item == 0 {
		return visit{}
	}
	return visit{r.Steps[item-1].Number, r.Steps[item-1].Visit}
}

func (r *runScreen) selectVisit(v visit) {
	r.steps.cursor = 1 + slices.IndexFunc(r.Steps, func(s store.Step) bool { return v == visit{s.Number, s.Visit} })
}

// selectedStep is nil while the run itself is selected.
func (r *runScreen) selectedStep() *store.Step {
	if r.steps.cursor == 0 {
		return nil
	}
	return &r.Steps[r.steps.cursor-1]
}

func (r *runScreen) selectedPage() page {
	r.pageSequence++
	p := r.buildPage(r.steps.cursor, r.detailWidth(r.ui.width), max(r.ui.bodyHeight()-r.chatRows()-2, 1))
	p.sequence = r.pageSequence
	return p
}

func (r *runScreen) setViewport(w viewport) tea.Cmd {
	if w.sequence > r.viewport.sequence {
		r.viewport = w
	}
	return nil
}

// render draws the selected step's page after applying move, which may be nil. Keys wait for it.
func (r *runScreen) render(move func(*transcriptView)) tea.Cmd {
	if r.view == nil {
		return nil
	}
	p, reader := r.selectedPage(), r.view
	return fetch(r.ui, func() (viewport, error) { return reader.render(p, move), nil }, r.setViewport)
}

// refresh is like render, but for new events, so keys do not wait for it.
func (r *runScreen) refresh() tea.Cmd {
	p, reader := r.selectedPage(), r.view
	return func() tea.Msg {
		w := reader.render(p, nil)
		return resultMsg(func() tea.Cmd { return r.setViewport(w) })
	}
}

func (r *runScreen) onResize() tea.Cmd { return r.render(nil) }
