package tui

import (
	"cmp"
	"slices"
	"time"

	tea "charm.land/bubbletea/v2"

	"github.com/proctor-qa/proctor/internal/text"
	"github.com/proctor-qa/proctor/store"
)

// suiteRunScreen shows a suite's run, live or finished. The list's first item is the run itself, and item i is
// shown[i-1].
type suiteRunScreen struct {
	panes
	search
	ui *appModel
	suiteRunSnapshot
	// shown has a step for each flow, the worst first.
	shown []store.Step
	flows list
	// autoSelect keeps the selection on a flow that is running.
	autoSelect, stopping bool

	// suiteFeed follows the suite's run, and flowFeed the run of the selected flow.
	suiteFeed, flowFeed *runFeed
	// Only one read at a time may use the feeds. If another is asked for meanwhile, rereadWanted makes it follow.
	reading, rereadWanted bool
	closed                bool
	// pendingScroll is the scrolling that the next read will apply.
	pendingScroll int
}

// suiteRunSnapshot is the result of one read of a suite's run.
type suiteRunSnapshot struct {
	store.Result
	progress string
	// complete means that nothing more will be written.
	complete bool
	// flowName names the flow that flowRun and viewport belong to. It is empty for the overview.
	flowName string
	flowRun  runRecord
	// stepItem is the step of flowRun that viewport shows, counted from 1.
	stepItem int
	viewport viewport
}

func newSuiteRunScreen(ui *appModel, run store.Run) *suiteRunScreen {
	return &suiteRunScreen{
		ui: ui, suiteRunSnapshot: suiteRunSnapshot{Result: store.Result{Run: run}},
		autoSelect: true, suiteFeed: &runFeed{}, flowFeed: &runFeed{},
	}
}

func (s *suiteRunScreen) running() bool { return s.Status == store.Running }

func (s *suiteRunScreen) close() {
	s.closed = true
	if !s.reading {
		s.suiteFeed.close()
		s.flowFeed.close()
	}
}

func (s *suiteRunScreen) load() tea.Cmd {
	if s.reading || len(s.Steps) > 0 {
		return s.refresh()
	}
	read := s.loader()
	return fetch(s.ui, func() (resultMsg, error) { return read(), nil }, func(apply resultMsg) tea.Cmd { return apply() })
}

func (s *suiteRunScreen) poll() tea.Cmd     { return s.refresh() }
func (s *suiteRunScreen) onResize() tea.Cmd { return s.refresh() }

func (s *suiteRunScreen) pollInterval() time.Duration {
	if s.complete {
		return 0
	}
	return 2 * tickInterval
}

// refresh reads the run again. Keys do not wait for it.
func (s *suiteRunScreen) refresh() tea.Cmd {
	if s.reading {
		s.rereadWanted = true
		return nil
	}
	read := s.loader()
	return func() tea.Msg { return read() }
}

func (s *suiteRunScreen) loader() func() resultMsg {
	a := s.ui.app
	id := s.ID
	suiteFeed := s.suiteFeed
	flowFeed := s.flowFeed
	name := s.selected().ID
	by := s.pendingScroll
	width := s.detailWidth(s.ui.width)
	height := s.ui.bodyHeight()
	s.reading = true
	s.rereadWanted = false
	s.pendingScroll = 0
	readSnapshot := func() (snapshot suiteRunSnapshot, err error) {
		if err := suiteFeed.update(a, id); err != nil {
			return snapshot, err
		}
		snapshot = suiteRunSnapshot{
			Result: suiteFeed.Result, progress: suiteFeed.progress, complete: suiteFeed.ended, flowName: name,
		}
		at := slices.IndexFunc(suiteFeed.Steps, func(step store.Step) bool { return step.ID == name })
		if at < 0 {
			head := textBuilder{width: width}
			writeSuiteOverview(&head, suiteFeed.Result)
			snapshot.viewport = suiteFeed.render(page{
				head: &block{head: head.rows}, fromTop: true, width: width, height: max(height-2, 1),
			}, by)
			return snapshot, nil
		}
		// A flow's run is listed before it begins, and some never do.
		if attempt := lastRunID(suiteFeed.Steps[at]); attempt != "" && flowFeed.update(a, attempt) == nil {
			snapshot.flowRun = flowFeed.runRecord
			snapshot.stepItem = mostRelevantStep(flowFeed.Steps)
			snapshot.viewport = flowFeed.render(flowFeed.buildPage(snapshot.stepItem,
				width, max(height-stepsHeight(len(flowFeed.Steps), height)-2, 1)), by)
		}
		return snapshot, nil
	}
	return func() resultMsg {
		snapshot, err := readSnapshot()
		return func() tea.Cmd { return s.apply(snapshot, err) }
	}
}

func lastRunID(step store.Step) string {
	if len(step.Runs) == 0 {
		return ""
	}
	return step.Runs[len(step.Runs)-1]
}

// mostRelevantStep returns the step, counted from 1, to show for a flow: the one that is running, or else the
// first that went wrong, or else the last that ran.
func mostRelevantStep(steps []store.Step) int {
	item := cmp.Or(1+slices.IndexFunc(steps, func(s store.Step) bool { return s.Status == store.Running }),
		1+slices.IndexFunc(steps, func(s store.Step) bool { return s.WentWrong() || s.Flaky }))
	for i := len(steps) - 1; item == 0 && i >= 0; i-- {
		if !steps[i].Started.IsZero() {
			item = i + 1
		}
	}
	return item
}

func (s *suiteRunScreen) apply(snapshot suiteRunSnapshot, err error) tea.Cmd {
	s.reading = false
	switch {
	case s.closed:
		s.close()
		return nil
	case err != nil:
		s.ui.showWarning(err.Error())
		return nil
	}
	s.suiteRunSnapshot = snapshot
	s.sortFlows()
	if s.rereadWanted || s.flowName != s.selected().ID {
		return s.refresh()
	}
	return nil
}

// sortFlows filters and sorts the flows, and keeps the selection on its flow when that moves.
func (s *suiteRunScreen) sortFlows() {
	selected := s.selected().ID
	s.shown = slices.DeleteFunc(slices.Clone(s.Steps), func(step store.Step) bool {
		return !s.matchesQuery(step.ID, string(flowStatus(step)), step.Reason)
	})
	slices.SortStableFunc(s.shown, func(a, b store.Step) int {
		return slices.Index(worstFirst, flowStatus(a)) - slices.Index(worstFirst, flowStatus(b))
	})
	s.flows.setCount(1 + len(s.shown))
	s.flows.cursor = 1 + slices.IndexFunc(s.shown, func(step store.Step) bool { return step.ID == selected })
	// Selecting flows that end at once would only flicker, so the overview is shown until one has run for a
	// second.
	isLongRunning := func(step store.Step) bool {
		return step.Status == store.Running && time.Since(step.Started) >= time.Second
	}
	switch {
	case !s.autoSelect:
	case len(s.Steps) == 1 && len(s.Steps[0].Runs) > 0:
		s.flows.cursor = len(s.shown)
	case !isLongRunning(s.selected()):
		s.flows.cursor = 1 + slices.IndexFunc(s.shown, isLongRunning)
	}
}

// selected returns the selected flow's step. It is zero while the overview is selected.
func (s *suiteRunScreen) selected() store.Step {
	if s.flows.cursor == 0 {
		return store.Step{}
	}
	return s.shown[s.flows.cursor-1]
}

func (s *suiteRunScreen) filter() tea.Cmd {
	s.sortFlows()
	return s.refresh()
}

func (s *suiteRunScreen) handleInput(msg tea.Msg) tea.Cmd {
	return tea.Batch(s.search.handleInput(msg), s.filter())
}

func (s *suiteRunScreen) keys() []binding {
	if s.isTyping() {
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
	page := moveFunc(s.move)
	if step.ID == "" && s.viewport.moreBelow {
		page = s.scroll
	}
	return slices.Concat([]binding{
		key("enter", "Open the selected flow's run", func() tea.Cmd { return s.open(lastRunID(step)) }).hint("open").
			disabledIf(step.ID == "", noFlow).
			disabledIf(len(step.Runs) == 0 || s.flowName == step.ID && s.flowRun.ID == "", "The flow has not been started"),
		key("1", "Open the first attempt at a flow that was tried again", func() tea.Cmd {
			return s.open(step.Runs[0])
		}).hint("first attempt").
			disabledIf(step.ID == "", noFlow).disabledIf(len(step.Runs) < 2, "The flow was not tried again"),
		key("F", "Follow the running flows again", func() tea.Cmd {
			s.autoSelect = true
			return s.filter()
		}).
			hint(showIf(!s.autoSelect, plain.of("follow")).String()).disabledIf(!s.running(), ended),
		key("s", "Stop the run, after asking; teardown still runs, unless you stop it again", s.stop).
			hint("stop").disabledIf(!s.running(), ended),
		key("T", "Run the teardown that the selected flow did not get through, after asking", func() tea.Cmd {
			return ui.askToTearDown(s.flowRun.Result)
		}).
			hint("teardown").disabledIf(step.ID == "", noFlow).
			disabledIf(s.flowName != step.ID || len(s.flowRun.TeardownOwed()) == 0, "The flow has no teardown left to do"),
		key("R", "Show the report", func() tea.Cmd {
			return ui.open(newReportScreen(ui, s.Run))
		}).hint("report").disabledIf(s.running(), stillGoing),
		key("r", "Run the same flows again", func() tea.Cmd {
			return ui.rerunFlows(s.Run, nil, nil)
		}).hint("rerun").disabledIf(s.running(), stillGoing),
		key("u", "Run again the flows that did not pass", func() tea.Cmd {
			return ui.rerunFlows(s.Run, unpassed, nil)
		}).hint("rerun failed").
			disabledIf(s.running(), stillGoing).disabledIf(len(unpassed) == 0, "No flow failed"),
		key("t", "Run only the selected flow again", func() tea.Cmd {
			return ui.rerunFlows(s.Run, []string{step.File}, nil)
		}).
			disabledIf(s.running(), stillGoing).disabledIf(step.ID == "", noFlow),
		key("f", "Show the findings", func() tea.Cmd {
			return ui.open(newFindingsScreen(ui, s.ProjectID, s.ProjectName, s.Run))
		}).hint("findings"),
		key("h", "Show the suite's history", func() tea.Cmd {
			return ui.open(newHistoryScreen(ui, s.ProjectID, s.ProjectName))
		}),
	}, s.filterKeys(ui, s.filter), panes, movementKeys(s.move, page, max(ui.pageSize()/2, 1)))
}

func (s *suiteRunScreen) move(by int) tea.Cmd {
	if s.onDetail {
		return s.scroll(by)
	}
	s.flows.move(by)
	s.autoSelect, s.pendingScroll = false, 0
	return s.refresh()
}

func (s *suiteRunScreen) scroll(by int) tea.Cmd {
	s.pendingScroll += by
	s.autoSelect = false
	return s.refresh()
}

func (s *suiteRunScreen) open(id string) tea.Cmd {
	s.autoSelect = false
	return fetch(s.ui, func() (store.Run, error) {
		return s.ui.app.Store.Run(id)
	}, func(run store.Run) tea.Cmd { return s.ui.open(screenFor(s.ui, run)) })
}

func (s *suiteRunScreen) stop() tea.Cmd {
	counts := flowCounts(s.Steps)
	question := "Stop the run?"
	consequence := "The flows that are running are stopped, and their teardown still runs."
	if waiting := counts[statusWaiting]; waiting > 0 {
		consequence += " That leaves " + text.Count(waiting, "flow") + " not run."
	}
	if s.stopping {
		question = "Stop at once?"
		consequence = "This skips teardown, so what the flows made may be left; T runs it later."
	}
	return s.ui.askToStop(s.ID, question, consequence, &s.stopping)
}
