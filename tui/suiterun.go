package tui

import (
	"cmp"
	"slices"
	"time"

	tea "charm.land/bubbletea/v2"

	"github.com/proctor-qa/proctor/internal/text"
	"github.com/proctor-qa/proctor/store"
)

// suiteRun shows a suite's run, live or finished. The list's first item is the run itself, and item i is shown[i-1].
type suiteRun struct {
	panes
	search
	ui *shell
	suiteSight
	// shown has a step for each flow, the worst first.
	shown []store.Step
	flows list
	// tracking keeps the selection on a flow that is running.
	tracking, stopping bool

	// Only one read at a time uses the feeds. Another that is asked for meanwhile follows it, with the scrolling since.
	whole, part            *feed
	reading, again, closed bool
	scrolled               int
}

// suiteSight is what one read saw.
type suiteSight struct {
	store.Result
	progress string
	// complete means that nothing more will be written.
	complete bool
	// of names the flow that attempt and window are about; it is empty for the overview.
	of      string
	attempt record
	// item is the attempt's step that window shows, from 1.
	item   int
	window window
}

func newSuiteRun(ui *shell, run store.Run) *suiteRun {
	return &suiteRun{ui: ui, suiteSight: suiteSight{Result: store.Result{Run: run}}, tracking: true, whole: &feed{}, part: &feed{}}
}

func (s *suiteRun) running() bool { return s.Status == store.Running }

func (s *suiteRun) close() {
	if s.closed = true; !s.reading {
		s.whole.close()
		s.part.close()
	}
}

func (s *suiteRun) load() tea.Cmd {
	if s.reading || len(s.Steps) > 0 {
		return s.refresh()
	}
	read := s.reader()
	return fetch(s.ui, func() (outcome, error) { return read(), nil }, func(apply outcome) tea.Cmd { return apply() })
}

func (s *suiteRun) watch() tea.Cmd   { return s.refresh() }
func (s *suiteRun) resized() tea.Cmd { return s.refresh() }

func (s *suiteRun) interval() time.Duration {
	if s.complete {
		return 0
	}
	return 2 * beatLength
}

// refresh does not hold up the keys.
func (s *suiteRun) refresh() tea.Cmd {
	if s.reading {
		s.again = true
		return nil
	}
	read := s.reader()
	return func() tea.Msg { return read() }
}

func (s *suiteRun) reader() func() outcome {
	a, id, whole, part, name, by := s.ui.app, s.ID, s.whole, s.part, s.selected().ID, s.scrolled
	width, height := s.detailWidth(s.ui.width), s.ui.bodyHeight()
	s.reading, s.again, s.scrolled = true, false, 0
	see := func() (sight suiteSight, err error) {
		if err := whole.update(a, id); err != nil {
			return sight, err
		}
		sight = suiteSight{Result: whole.Result, progress: whole.progress, complete: whole.ended, of: name}
		at := slices.IndexFunc(whole.Steps, func(step store.Step) bool { return step.ID == name })
		if at < 0 {
			head := sheet{width: width}
			writeSuiteOverview(&head, whole.Result)
			sight.window = whole.look(page{head: &block{head: head.rows}, fromTop: true, width: width, height: max(height-2, 1)}, by)
			return sight, nil
		}
		// An attempt is listed before it begins, and some never do.
		if attempt := lastAttempt(whole.Steps[at]); attempt != "" && part.update(a, attempt) == nil {
			sight.attempt, sight.item = part.record, telling(part.Steps)
			sight.window = part.look(part.page(sight.item, width, max(height-stepsHeight(len(part.Steps), height)-2, 1)), by)
		}
		return sight, nil
	}
	return func() outcome {
		sight, err := see()
		return func() tea.Cmd { return s.apply(sight, err) }
	}
}

func lastAttempt(step store.Step) string {
	if len(step.Runs) == 0 {
		return ""
	}
	return step.Runs[len(step.Runs)-1]
}

// telling is the step, from 1, that says the most of a flow: the one that is running, the first that went wrong, or the last that ran.
func telling(steps []store.Step) int {
	item := cmp.Or(1+slices.IndexFunc(steps, func(s store.Step) bool { return s.Status == store.Running }),
		1+slices.IndexFunc(steps, func(s store.Step) bool { return wentWrong(s) || s.Flaky }))
	for i := len(steps) - 1; item == 0 && i >= 0; i-- {
		if !steps[i].Started.IsZero() {
			item = i + 1
		}
	}
	return item
}

func (s *suiteRun) apply(sight suiteSight, err error) tea.Cmd {
	switch s.reading = false; {
	case s.closed:
		s.close()
		return nil
	case err != nil:
		s.ui.warn(err.Error())
		return nil
	}
	s.suiteSight = sight
	if s.arrange(); s.again || s.of != s.selected().ID {
		return s.refresh()
	}
	return nil
}

// arrange sorts the flows, and keeps the selection on its flow as that moves.
func (s *suiteRun) arrange() {
	selected := s.selected().ID
	s.shown = slices.DeleteFunc(slices.Clone(s.Steps), func(step store.Step) bool { return !s.admits(step.ID, string(flowStatus(step)), step.Reason) })
	slices.SortStableFunc(s.shown, func(a, b store.Step) int {
		return slices.Index(worstFirst, flowStatus(a)) - slices.Index(worstFirst, flowStatus(b))
	})
	s.flows.setCount(1 + len(s.shown))
	s.flows.cursor = 1 + slices.IndexFunc(s.shown, func(step store.Step) bool { return step.ID == selected })
	// Following flows that end at once would only flicker, so the overview is shown until one lasts.
	lasting := func(step store.Step) bool {
		return step.Status == store.Running && time.Since(step.Started) >= time.Second
	}
	switch {
	case !s.tracking:
	case len(s.Steps) == 1 && len(s.Steps[0].Runs) > 0:
		s.flows.cursor = len(s.shown)
	case !lasting(s.selected()):
		s.flows.cursor = 1 + slices.IndexFunc(s.shown, lasting)
	}
}

// selected is zero while the run itself is.
func (s *suiteRun) selected() store.Step {
	if s.flows.cursor == 0 {
		return store.Step{}
	}
	return s.shown[s.flows.cursor-1]
}

func (s *suiteRun) filter() tea.Cmd {
	s.arrange()
	return s.refresh()
}

func (s *suiteRun) typed(msg tea.Msg) tea.Cmd { return tea.Batch(s.search.typed(msg), s.filter()) }

func (s *suiteRun) keys() []binding {
	if s.typing() {
		return s.entryKeys(s.filter)
	}
	const stillGoing, ended, noFlow = "The run is still going; s stops it", "The run has ended", "Select a flow first"
	ui, step := s.ui, s.selected()
	var unpassed []string
	for _, step := range s.Steps {
		if step.Status != store.Passed {
			unpassed = append(unpassed, step.File)
		}
	}
	panes := s.panes.keys()
	for i, b := range panes {
		panes[i].do = func() tea.Cmd { return tea.Batch(b.do(), s.refresh()) }
	}
	page := mover(s.move)
	if step.ID == "" && s.window.moreBelow {
		page = s.scroll
	}
	return slices.Concat([]binding{
		key("enter", "Open the selected flow's run", func() tea.Cmd { return s.open(lastAttempt(step)) }).hint("open").
			unless(step.ID == "", noFlow).unless(len(step.Runs) == 0 || s.of == step.ID && s.attempt.ID == "", "The flow has not been started"),
		key("1", "Open the first attempt at a flow that was tried again", func() tea.Cmd { return s.open(step.Runs[0]) }).hint("first attempt").
			unless(step.ID == "", noFlow).unless(len(step.Runs) < 2, "The flow was not tried again"),
		key("F", "Follow the running flows again", func() tea.Cmd { s.tracking = true; return s.filter() }).
			hint(when(!s.tracking, plain.of("follow")).String()).unless(!s.running(), ended),
		key("s", "Stop the run, after asking; teardown still runs, unless you stop it again", s.stop).hint("stop").unless(!s.running(), ended),
		key("T", "Run the teardown that the selected flow did not get through, after asking", func() tea.Cmd { return ui.askToTearDown(s.attempt.Result) }).
			hint("teardown").unless(step.ID == "", noFlow).unless(s.of != step.ID || len(s.attempt.TeardownOwed()) == 0, "The flow has no teardown left to do"),
		key("R", "Show the report", func() tea.Cmd { return ui.open(newReport(ui, s.Run)) }).hint("report").unless(s.running(), stillGoing),
		key("r", "Run the same flows again", func() tea.Cmd { return ui.rerunFlows(s.Run, nil, nil) }).hint("rerun").unless(s.running(), stillGoing),
		key("u", "Run again the flows that did not pass", func() tea.Cmd { return ui.rerunFlows(s.Run, unpassed, nil) }).hint("rerun failed").
			unless(s.running(), stillGoing).unless(len(unpassed) == 0, "No flow failed"),
		key("t", "Run only the selected flow again", func() tea.Cmd { return ui.rerunFlows(s.Run, []string{step.File}, nil) }).
			unless(s.running(), stillGoing).unless(step.ID == "", noFlow),
		key("f", "Show the findings", func() tea.Cmd { return ui.open(newFindings(ui, s.ProjectID, s.ProjectName, s.Run)) }).hint("findings"),
		key("h", "Show the suite's history", func() tea.Cmd { return ui.open(newHistory(ui, s.ProjectID, s.ProjectName)) }),
	}, s.filterKeys(ui, s.filter), panes, movementKeys(s.move, page, max(ui.pageSize()/2, 1)))
}

func (s *suiteRun) move(by int) tea.Cmd {
	if s.onDetail {
		return s.scroll(by)
	}
	s.flows.move(by)
	s.tracking, s.scrolled = false, 0
	return s.refresh()
}

func (s *suiteRun) scroll(by int) tea.Cmd {
	s.scrolled, s.tracking = s.scrolled+by, false
	return s.refresh()
}

func (s *suiteRun) open(id string) tea.Cmd {
	s.tracking = false
	return fetch(s.ui, func() (store.Run, error) { return s.ui.app.Store.Run(id) }, func(run store.Run) tea.Cmd { return s.ui.open(screenFor(s.ui, run)) })
}

func (s *suiteRun) stop() tea.Cmd {
	counts := flowCounts(s.Steps)
	question, consequence := "Stop the run?", "The flows that are running are stopped, and their teardown still runs."
	if waiting := counts[waitingFlow]; waiting > 0 {
		consequence += " That leaves " + text.Count(waiting, "flow") + " not run."
	}
	if s.stopping {
		question, consequence = "Stop at once?", "This skips teardown, so what the flows made may be left; T runs it later."
	}
	return s.ui.askToStop(s.ID, question, consequence, &s.stopping)
}
