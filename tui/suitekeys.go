package tui

import (
	"cmp"
	"fmt"
	"path/filepath"
	"slices"

	tea "charm.land/bubbletea/v2"

	"github.com/proctor-qa/proctor/internal/suite"
	"github.com/proctor-qa/proctor/internal/text"
	"github.com/proctor-qa/proctor/store"
)

func (s *suiteScreen) keys() []binding {
	if s.isTyping() {
		return s.entryKeys(s.filter)
	}
	const noFlow, isBroken, noRuns = "There is no flow here", "Its file is broken; e opens it in your editor", "The suite has not been run yet"
	ui, f := s.ui, s.selected()
	notRun := "The flow has not been run" + s.environmentSuffix()
	marked := flowsWhere(s.flows, func(f suiteFlow) bool { return s.marked[f.Name] })
	failed := flowsWhere(s.shown, func(f suiteFlow) bool {
		return f.last.ID != "" && f.last.Status != store.Passed && f.last.Status != store.Running
	})
	chosen := marked
	run := fmt.Sprintf("run %d marked", len(marked))
	runAll := "run all"
	if len(marked) == 0 {
		chosen, run = []suiteFlow{f}, "run"
	}
	if s.query != "" {
		runAll = fmt.Sprintf("run these %d", len(s.shown))
	}
	onFlows := []binding{
		key("a", "Run all the flows, or those that the filter shows", func() tea.Cmd {
			return s.run(s.shown)
		}).hint(runAll).disabledIf(f.Name == "", noFlow),
		key("r", "Run the marked flows, or else the selected one", func() tea.Cmd {
			return s.run(chosen)
		}).hint(run).disabledIf(chosen[0].Name == "", noFlow),
		key("u", "Run the flows that did not pass when they were last run", func() tea.Cmd {
			return s.run(failed)
		}).hint("run failed").
			disabledIf(len(failed) == 0, "No flow here has failed"+s.environmentSuffix()),
		key("o right ]", "Take the next environment", moveFunc(s.switchEnvironment).by(1)).hint("env").
			disabledIf(len(s.environments()) < 2, "The suite has no other environment; S edits its file"),
		key("left [", "Take the environment before", moveFunc(s.switchEnvironment).by(-1)).
			disabledIf(len(s.environments()) < 2, "The suite has no other environment; S edits its file"),
		key("enter", "Open the flow in the designer", func() tea.Cmd {
			return s.withFlow(f, func(p store.Project) tea.Cmd { return ui.open(newDesigner(ui, p)) })
		}).hint("design").disabledIf(f.Name == "", noFlow).disabledIf(f.loadErr != nil, isBroken),
		key("l", "Open the flow's last run", func() tea.Cmd { return ui.open(screenFor(ui, f.last)) }).
			hint("last run").disabledIf(f.Name == "", noFlow).disabledIf(f.last.ID == "", notRun),
		key("space", "Mark the flow, or take its mark off", func() tea.Cmd {
			s.marked[f.Name] = !s.marked[f.Name]
			return tea.Batch(s.items.move(1), s.readHistory())
		}).hint("mark").disabledIf(f.Name == "", noFlow),
		key("n", "Go to the next flow that is broken, or that did not pass cleanly", s.selectNextProblem).
			hint("next problem").lowPriority().
			disabledIf(!slices.ContainsFunc(s.shown, suiteFlow.needsAttention), "No flow here has a problem"),
		key("p", "Pin the evidence of the flow's last run as checks, in its file", func() tea.Cmd {
			return s.withFlow(f, func(p store.Project) tea.Cmd { return ui.pin(p, f.last.ID, nil) })
		}).hint(showIf(!f.isFullyPinned(), plain.of("pin")).String()).lowPriority().disabledIf(f.Name == "", noFlow).
			disabledIf(f.loadErr != nil, isBroken).disabledIf(f.last.ID == "", notRun),
		key("e", "Edit the flow's file, or its plan, in $EDITOR", func() tea.Cmd { return ui.editFile(f.File(), s.load) }).
			hint(showIf(f.loadErr != nil, plain.of("edit")).String()).disabledIf(f.Name == "", noFlow),
	}
	for i := range onFlows {
		if s.loadErr != nil {
			onFlows[i].disabledReason = "The suite cannot be read; S edits its file"
		}
	}
	browse := s.listDetail.keys(ui)
	for i, b := range browse {
		browse[i].do = func() tea.Cmd { return tea.Batch(b.do(), s.readHistory()) }
	}
	return slices.Concat(onFlows, s.filterKeys(ui, s.filter), []binding{
		key("L", "Open the suite's run that is going, or else its last", func() tea.Cmd {
			return ui.open(screenFor(ui, s.latest))
		}).
			disabledIf(s.latest.ID == "", "The suite has not been run"+s.environmentSuffix()),
		key("f", "Show the suite's findings", func() tea.Cmd {
			return ui.open(newFindingsScreen(ui, s.project.ID, s.name(), store.Run{}))
		}).
			hint("findings").lowPriority().disabledIf(s.project.ID == "", noRuns),
		key("h", "Show the suite's history", func() tea.Cmd { return ui.open(newHistoryScreen(ui, s.project.ID, s.name())) }).
			hint("history").lowPriority().disabledIf(s.project.ID == "", noRuns),
		key("S", "Edit the suite's file in $EDITOR", func() tea.Cmd {
			return ui.editFile(suite.FileIn(s.dir), s.load)
		}).hint(showIf(s.loadErr != nil, plain.of("edit the suite's file")).String()),
		key("!", "Show what is ready on this machine, and how to mend what is not", ui.showDoctor),
		key("t", "Try the set-up with a few small model calls", func() tea.Cmd { return ui.offerLiveCheck(nil) }),
		key("esc", "Take every mark off", noCmd(func() { clear(s.marked) })).
			activeIf(len(marked) > 0 && s.query == "" && !s.onDetail),
	}, browse)
}

func (s *suiteScreen) name() string {
	if s.suite == nil {
		return cmp.Or(s.project.Name, filepath.Base(s.dir))
	}
	return s.suite.Name
}

func (s *suiteScreen) environments() []string {
	if s.suite == nil {
		return nil
	}
	return s.suite.Environments
}

// environmentSuffix names the environment at the end of a sentence, if the suite has environments.
func (s *suiteScreen) environmentSuffix() string { return onEnvironment(s.environment) }

func onEnvironment(name string) string {
	if name == "" {
		return ""
	}
	return " on " + name
}

func (s *suiteScreen) selectNextProblem() tea.Cmd {
	after := s.items.cursor + 1
	ahead := slices.IndexFunc(slices.Concat(s.shown[after:], s.shown[:after]), suiteFlow.needsAttention)
	s.items.cursor = (after + ahead) % len(s.shown)
	s.detail.top = 0
	return s.readHistory()
}

func (s *suiteScreen) switchEnvironment(by int) tea.Cmd {
	all := s.environments()
	s.wantedEnvironment = all[(slices.Index(all, s.environment)+by+len(all))%len(all)]
	return s.load()
}

func (s *suiteScreen) withFlow(f suiteFlow, then func(store.Project) tea.Cmd) tea.Cmd {
	a := s.ui.app
	all := s.suite
	environment := s.environment
	return fetch(s.ui, func() (store.Project, error) { return all.Project(a, environment, store.Project{}) },
		func(p store.Project) tea.Cmd { return then(all.ProjectOf(p, f.Entry)) })
}

// run runs these flows. It asks first if two or more of them would call a model.
func (s *suiteScreen) run(flows []suiteFlow) tea.Cmd {
	o := suite.Options{Dir: s.dir, Environment: s.environment, Paths: []string{s.dir}}
	if len(flows) < len(s.flows) {
		o.Paths = nil
		for _, f := range flows {
			o.Paths = append(o.Paths, f.File())
		}
	}
	start := func() tea.Cmd { return s.ui.runSuite(o) }
	paid := len(flowsWhere(flows, func(f suiteFlow) bool { return !f.isFullyPinned() }))
	if paid < 2 || slices.ContainsFunc(flows, func(f suiteFlow) bool { return f.loadErr != nil }) {
		return start()
	}
	return s.ui.confirm(
		"Run "+text.Count(len(flows), "flow")+s.environmentSuffix()+"?",
		fmt.Sprintf(
			"%d of them are not wholly pinned, so they call a model, with no cap on the cost. `proctor test --max-cost` sets one.",
			paid,
		),
		"run",
		start,
	)
}
