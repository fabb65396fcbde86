package tui

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"strings"
	"time"

	tea "charm.land/bubbletea/v2"

	"github.com/proctor-qa/proctor/internal/project"
	"github.com/proctor-qa/proctor/internal/repo"
	"github.com/proctor-qa/proctor/internal/runner"
	"github.com/proctor-qa/proctor/internal/text"
	"github.com/proctor-qa/proctor/store"
)

// recentRuns is how many runs are shown for each project.
const recentRuns = 10

// homeScreen lists the projects, or welcomes someone who has none.
type homeScreen struct {
	listDetail
	search
	ui         *appModel
	loaded     bool
	all, shown []projectSummary
	// pendingProjectID is the id of a project to select at the next load.
	pendingProjectID string
	// localSuiteDir is the folder of the current repository's suite, if it has one.
	localSuiteDir string
	welcome       welcome
}

type projectSummary struct {
	store.Project
	// runs holds the recent runs, newest first.
	runs  []store.Run
	goal  string
	steps int
}

// currentRun is the run that is going, or else the last one. It is zero if there is none.
func (c projectSummary) currentRun() store.Run {
	if len(c.runs) == 0 {
		return store.Run{}
	}
	return c.runs[max(slices.IndexFunc(c.runs, func(r store.Run) bool { return r.Status == store.Running }), 0)]
}

func newHomeScreen(ui *appModel) *homeScreen { return &homeScreen{ui: ui, welcome: welcome{ui: ui}} }

func (h *homeScreen) read() ([]projectSummary, error) {
	s := h.ui.app.Store
	projects, err := s.Projects()
	cards := make([]projectSummary, len(projects))
	for i, p := range projects {
		runs, runsErr := s.Runs(store.RunFilter{ProjectID: p.ID, Limit: recentRuns, WithoutFixes: true})
		revision, flowErr := s.Flow(p.ID)
		if err := cmp.Or(runsErr, flowErr); err != nil {
			return nil, err
		}
		cards[i] = projectSummary{p, runs, revision.Flow.Goal, len(revision.Flow.AllSteps())}
	}
	return cards, err
}

func (h *homeScreen) load() tea.Cmd               { return fetch(h.ui, h.read, h.apply) }
func (h *homeScreen) poll() tea.Cmd               { return poll(h.ui, h.read, h.apply) }
func (h *homeScreen) pollInterval() time.Duration { return listPollInterval }

func (h *homeScreen) apply(cards []projectSummary) tea.Cmd {
	if !h.loaded {
		// Someone who comes back most likely wants the run that is going, or else the latest.
		var latest store.Run
		for _, card := range cards {
			run := card.currentRun()
			running := run.Status == store.Running
			latestRunning := latest.Status == store.Running
			if running && !latestRunning || running == latestRunning && run.Started.After(latest.Started) {
				latest = run
			}
		}
		h.pendingProjectID = cmp.Or(h.pendingProjectID, latest.ProjectID)
	}
	h.all, h.loaded = cards, true
	h.filter()
	if len(cards) == 0 {
		return h.welcome.checkReadiness()
	}
	return nil
}

func (h *homeScreen) filter() tea.Cmd {
	selected := cmp.Or(h.pendingProjectID, h.selected().ID)
	h.shown = slices.DeleteFunc(slices.Clone(h.all), func(c projectSummary) bool {
		return !h.matchesQuery(c.Name, c.goal)
	})
	if i := slices.IndexFunc(h.shown, func(c projectSummary) bool { return c.ID == selected }); i >= 0 {
		h.items.cursor, h.pendingProjectID = i, ""
	}
	h.items.setCount(len(h.shown))
	return nil
}

func (h *homeScreen) handleInput(msg tea.Msg) tea.Cmd {
	return tea.Batch(h.search.handleInput(msg), h.filter())
}

func (h *homeScreen) selected() projectSummary {
	if len(h.shown) == 0 {
		return projectSummary{}
	}
	return h.shown[h.items.cursor]
}

func (h *homeScreen) keys() []binding {
	if h.isTyping() {
		return h.entryKeys(h.filter)
	}
	ui, card := h.ui, h.selected()
	p := card.Project
	run := card.currentRun()
	opens := func(s func() screen) func() tea.Cmd { return func() tea.Cmd { return ui.open(s()) } }
	const noRun, inFiles = "The project has not been run yet", "A suite is kept in its files; enter opens it"
	live := run.Status == store.Running || card.steps == 0 && run.ID != ""
	onProject := []binding{
		key("enter", "Open the project: its suite, the run that is going, or else its flow", opens(func() screen {
			if p.Suite {
				return newSuiteScreen(ui, p.Origin, run.Environment)
			}
			if live {
				return screenFor(ui, run)
			}
			return newDesigner(ui, p)
		})).hint("open"),
		key("r", "Run the project's flow", func() tea.Cmd { return ui.runFlow(runner.Options{Project: p}) }).hint("run").
			disabledIf(p.Suite, inFiles).
			disabledIf(p.ID != "" && card.steps == 0, "The project has no flow yet; enter opens the designer"),
		key("l", "Open the last run", opens(func() screen { return screenFor(ui, run) })).
			hint("last run").disabledIf(run.ID == "", noRun),
		key("f", "Show the project's findings", opens(func() screen {
			return newFindingsScreen(ui, p.ID, p.Name, store.Run{})
		})).hint("findings").lowPriority(),
		key("h", "Show the project's history", opens(func() screen { return newHistoryScreen(ui, p.ID, p.Name) })).
			hint("history").lowPriority(),
		key("R", "Show the last run's report", opens(func() screen { return newReportScreen(ui, run) })).
			disabledIf(run.ID == "", noRun),
		key("e", "Edit the project's settings and plan", opens(func() screen { return newProjectForm(ui, p) })).
			hint("edit").lowPriority().disabledIf(p.Suite, inFiles),
		key("C", "Clone the project, with its flow", func() tea.Cmd {
			return h.askToClone(p, p.Name+" copy")
		}).disabledIf(p.Suite, inFiles),
		key("d", "Delete the project, after asking", func() tea.Cmd { return h.delete(p) }),
	}
	for i, b := range ui.siteKeys(p) {
		onProject = slices.Insert(onProject, 2+i, b.disabledIf(p.Suite, inFiles))
	}
	if p.ID == "" {
		for i := range onProject {
			onProject[i].disabledReason = "There is no project here; n makes one"
		}
	}
	general := []binding{
		key("o", "Open the suite of this repository", opens(func() screen {
			return newSuiteScreen(ui, h.localSuiteDir, "")
		})).hint("this suite").
			disabledIf(h.localSuiteDir == "", "There is no suite here; `proctor init` starts one"),
		key("n", "Make a new project", opens(func() screen { return newProjectForm(ui, store.Project{}) })).hint("new"),
		key("w", "Check any web address, with no project", func() tea.Cmd {
			return ui.askForSite("")
		}).hint("check a URL").lowPriority(),
		ui.triageKey(card),
		key("D", "Run the demo", ui.runDemo),
		key("H", "Show the history of every project", opens(func() screen { return newHistoryScreen(ui, "", "") })),
		key("!", "Show what is ready on this machine, and how to mend what is not", ui.showDoctor),
	}
	if h.loaded && len(h.all) == 0 {
		return slices.Concat(h.welcome.keys(), general)
	}
	return slices.Concat(onProject, general, h.filterKeys(ui, h.filter), h.listDetail.keys(ui))
}

func (h *homeScreen) askToClone(p store.Project, name string) tea.Cmd {
	ui := h.ui
	return ui.prompt("Clone "+p.Name, "The copy gets its settings and flow, without its history. Name:",
		name, "clone", func(name string) tea.Cmd {
			var inputErr error
			return runTask(ui, "Cloning "+p.Name,
				func(ctx context.Context, progress func(string)) (clone store.Project, err error) {
					clone, inputErr = project.Clone(ctx, ui.app, p, name, progress)
					return clone, ctx.Err()
				}, func(clone store.Project) tea.Cmd {
					if inputErr != nil {
						return ui.promptAgain(inputErr, func() tea.Cmd { return h.askToClone(p, name) })
					}
					h.pendingProjectID = clone.ID
					return h.load()
				})
		})
}

func (h *homeScreen) delete(p store.Project) tea.Cmd {
	consequence := "Its flow, runs and findings go for good. Folders that it tests are not touched."
	if p.Suite {
		consequence = "Its runs and findings go for good. The suite's files are not touched."
	}
	return h.ui.confirm("Delete "+p.Name+"?", consequence, "delete", func() tea.Cmd {
		return fetch(h.ui, func() (bool, error) { return true, h.ui.app.Store.DeleteProject(p.ID) }, func(bool) tea.Cmd {
			h.ui.showSuccess("Deleted " + p.Name)
			return h.load()
		})
	})
}

func (h *homeScreen) draw(width, height int) view {
	switch {
	case !h.loaded:
		return view{}
	case len(h.all) == 0:
		return view{body: h.welcome.draw(width, height)}
	}
	going := 0
	for _, card := range h.all {
		if card.currentRun().Status == store.Running {
			going++
		}
	}
	return view{
		badge: showIf(going > 0, code.of("● "+text.Count(going, "run")+" going")), status: h.statusRow(width, nil),
		body: h.panes.draw(width,
			func(width int) []line {
				return h.drawList(plain.of("Projects"), "No project matches.", width, height, h.projectRows)
			},
			func(width int) []line { return h.drawDetail(h.selected().Name, width, height, h.selected().write) }),
	}
}

func (h *homeScreen) projectRows(i, width int) []line {
	card := h.shown[i]
	result := dim.of("not run yet")
	run := card.currentRun()
	if run.ID != "" {
		result = joinWith(" · ", statusLabel(runStatus(run)), showIf(card.Suite && run.Partial, caution.of("partial")),
			dim.of(run.Environment), openProblems(run), dim.of(formatTime(run.Started)))
	}
	return []line{
		justify(join(strong.of(card.Name), showIf(card.Suite, dim.of(" suite"))), runSymbols(card.runs), width), result,
	}
}

func openProblems(run store.Run) line {
	return showIf(run.OpenProblems > 0, plain.of(text.Count(run.OpenProblems, problemNoun(run.Kind))))
}

func (c projectSummary) write(s *textBuilder) {
	s.text(strong, c.goal)
	s.blankLine()
	switch {
	case c.Suite:
		s.keyValue("suite", c.Origin)
	case c.steps > 0:
		s.keyValue("flow", text.Count(c.steps, "step"))
	default:
		s.keyValue("flow", "none yet")
	}
	for _, r := range c.Repos {
		s.keyValue("tests", repo.Spec(r))
	}
	if len(c.Repos) == 0 {
		s.keyValue("from", c.Origin)
	}
	if c.Site != nil && c.Site.URL != c.Origin {
		s.keyValue("site", c.Site.URL)
	}
	s.keyValue("coder", c.Coder)
	s.keyValue("env", strings.Join(slices.Concat(slices.Sorted(maps.Keys(c.Env)), c.Secrets), " "))
	if len(c.runs) > 0 {
		s.heading("Recent runs")
	}
	for _, run := range c.runs {
		s.add(runRow(run, s.width))
	}
	if run := c.currentRun(); run.Reason != "" {
		s.section("Last result", plain, capitalize(run.Reason))
	}
}
