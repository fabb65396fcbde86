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

// recentRuns is the length of a project's strip.
const recentRuns = 10

// home lists the projects, or welcomes someone who has none.
type home struct {
	browser
	search
	ui         *shell
	loaded     bool
	all, shown []projectCard
	// wanted is the id of a project to select at the next load.
	wanted string
	// suiteHere is the folder of the current repository's suite, if it has one.
	suiteHere string
	welcome   welcome
}

type projectCard struct {
	store.Project
	// runs are the newest first.
	runs  []store.Run
	goal  string
	steps int
}

// current is the run that is going, or else the last; it is zero if there is none.
func (c projectCard) current() store.Run {
	if len(c.runs) == 0 {
		return store.Run{}
	}
	return c.runs[max(slices.IndexFunc(c.runs, func(r store.Run) bool { return r.Status == store.Running }), 0)]
}

func newHome(ui *shell) *home { return &home{ui: ui, welcome: welcome{ui: ui}} }

func (h *home) read() ([]projectCard, error) {
	s := h.ui.app.Store
	projects, err := s.Projects()
	cards := make([]projectCard, len(projects))
	for i, p := range projects {
		runs, runsErr := s.Runs(store.RunFilter{ProjectID: p.ID, Limit: recentRuns, WithoutFixes: true})
		revision, flowErr := s.Flow(p.ID)
		if err := cmp.Or(runsErr, flowErr); err != nil {
			return nil, err
		}
		cards[i] = projectCard{p, runs, revision.Flow.Goal, len(revision.Flow.AllSteps())}
	}
	return cards, err
}

func (h *home) load() tea.Cmd           { return fetch(h.ui, h.read, h.apply) }
func (h *home) watch() tea.Cmd          { return poll(h.ui, h.read, h.apply) }
func (h *home) interval() time.Duration { return calmInterval }

func (h *home) apply(cards []projectCard) tea.Cmd {
	if !h.loaded {
		// Someone who comes back most likely wants the run that is going, or else the latest.
		var latest store.Run
		for _, card := range cards {
			if run := card.current(); (run.Status == store.Running) != (latest.Status == store.Running) {
				if run.Status == store.Running {
					latest = run
				}
			} else if run.Started.After(latest.Started) {
				latest = run
			}
		}
		h.wanted = cmp.Or(h.wanted, latest.ProjectID)
	}
	h.all, h.loaded = cards, true
	if h.filter(); len(cards) == 0 {
		return h.welcome.examine()
	}
	return nil
}

func (h *home) filter() tea.Cmd {
	selected := cmp.Or(h.wanted, h.selected().ID)
	h.shown = slices.DeleteFunc(slices.Clone(h.all), func(c projectCard) bool { return !h.admits(c.Name, c.goal) })
	if i := slices.IndexFunc(h.shown, func(c projectCard) bool { return c.ID == selected }); i >= 0 {
		h.items.cursor, h.wanted = i, ""
	}
	h.items.setCount(len(h.shown))
	return nil
}

func (h *home) typed(msg tea.Msg) tea.Cmd {
	return tea.Batch(h.search.typed(msg), h.filter())
}

func (h *home) selected() projectCard {
	if len(h.shown) == 0 {
		return projectCard{}
	}
	return h.shown[h.items.cursor]
}

func (h *home) keys() []binding {
	if h.typing() {
		return h.entryKeys(h.filter)
	}
	ui, card := h.ui, h.selected()
	p, run := card.Project, card.current()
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
			unless(p.Suite, inFiles).unless(p.ID != "" && card.steps == 0, "The project has no flow yet; enter opens the designer"),
		key("l", "Open the last run", opens(func() screen { return screenFor(ui, run) })).hint("last run").unless(run.ID == "", noRun),
		key("f", "Show the project's findings", opens(func() screen { return newFindings(ui, p.ID, p.Name, store.Run{}) })).hint("findings").late(),
		key("h", "Show the project's history", opens(func() screen { return newHistory(ui, p.ID, p.Name) })).hint("history").late(),
		key("R", "Show the last run's report", opens(func() screen { return newReport(ui, run) })).unless(run.ID == "", noRun),
		key("e", "Edit the project's settings and plan", opens(func() screen { return newProjectForm(ui, p) })).hint("edit").late().unless(p.Suite, inFiles),
		key("C", "Clone the project, with its flow", func() tea.Cmd { return h.askToClone(p, p.Name+" copy") }).unless(p.Suite, inFiles),
		key("d", "Delete the project, after asking", func() tea.Cmd { return h.delete(p) }),
	}
	for i, b := range ui.siteKeys(p) {
		onProject = slices.Insert(onProject, 2+i, b.unless(p.Suite, inFiles))
	}
	if p.ID == "" {
		for i := range onProject {
			onProject[i].why = "There is no project here; n makes one"
		}
	}
	general := []binding{
		key("o", "Open the suite of this repository", opens(func() screen { return newSuiteScreen(ui, h.suiteHere, "") })).hint("this suite").
			unless(h.suiteHere == "", "There is no suite here; `proctor init` starts one"),
		key("n", "Make a new project", opens(func() screen { return newProjectForm(ui, store.Project{}) })).hint("new"),
		key("w", "Check any web address, with no project", func() tea.Cmd { return ui.askForSite("") }).hint("check a URL").late(),
		ui.triageKey(card),
		key("D", "Run the demo", ui.runDemo),
		key("H", "Show the history of every project", opens(func() screen { return newHistory(ui, "", "") })),
		key("!", "Show what is ready on this machine, and how to mend what is not", ui.showDoctor),
	}
	if h.loaded && len(h.all) == 0 {
		return slices.Concat(h.welcome.keys(), general)
	}
	return slices.Concat(onProject, general, h.filterKeys(ui, h.filter), h.browser.keys(ui))
}

func (h *home) askToClone(p store.Project, name string) tea.Cmd {
	ui := h.ui
	return ui.prompt("Clone "+p.Name, "The copy gets its settings and flow, without its history. Name:", name, "clone", func(name string) tea.Cmd {
		var refusal error
		return perform(ui, "Cloning "+p.Name, func(ctx context.Context, progress func(string)) (clone store.Project, err error) {
			clone, refusal = project.Clone(ctx, ui.app, p, name, progress)
			return clone, ctx.Err()
		}, func(clone store.Project) tea.Cmd {
			if refusal != nil {
				return ui.askAgain(refusal, func() tea.Cmd { return h.askToClone(p, name) })
			}
			h.wanted = clone.ID
			return h.load()
		})
	})
}

func (h *home) delete(p store.Project) tea.Cmd {
	consequence := "Its flow, runs and findings go for good. Folders that it tests are not touched."
	if p.Suite {
		consequence = "Its runs and findings go for good. The suite's files are not touched."
	}
	return h.ui.confirm("Delete "+p.Name+"?", consequence, "delete", func() tea.Cmd {
		return fetch(h.ui, func() (bool, error) { return true, h.ui.app.Store.DeleteProject(p.ID) }, func(bool) tea.Cmd {
			h.ui.say("Deleted " + p.Name)
			return h.load()
		})
	})
}

func (h *home) draw(width, height int) view {
	switch {
	case !h.loaded:
		return view{}
	case len(h.all) == 0:
		return view{body: h.welcome.draw(width, height)}
	}
	going := 0
	for _, card := range h.all {
		if card.current().Status == store.Running {
			going++
		}
	}
	return view{
		badge: when(going > 0, code.of("● "+text.Count(going, "run")+" going")), status: h.status(width, nil),
		body: h.panes.draw(width,
			func(width int) []line {
				return h.drawList(plain.of("Projects"), "No project matches.", width, height, h.projectRows)
			},
			func(width int) []line { return h.drawDetail(h.selected().Name, width, height, h.selected().write) }),
	}
}

func (h *home) projectRows(i, width int) []line {
	card := h.shown[i]
	result := dim.of("not run yet")
	run := card.current()
	if run.ID != "" {
		result = joinWith(" · ", statusWord(runStatus(run)), when(card.Suite && run.Partial, caution.of("partial")), dim.of(run.Environment), openProblems(run), dim.of(moment(run.Started)))
	}
	return []line{spread(join(strong.of(card.Name), when(card.Suite, dim.of(" suite"))), runStrip(card.runs), width), result}
}

func openProblems(run store.Run) line {
	return when(run.OpenProblems > 0, plain.of(text.Count(run.OpenProblems, problemNoun(run.Kind))))
}

func (c projectCard) write(s *sheet) {
	s.text(strong, c.goal)
	s.gap()
	switch {
	case c.Suite:
		s.fact("suite", c.Origin)
	case c.steps > 0:
		s.fact("flow", text.Count(c.steps, "step"))
	default:
		s.fact("flow", "none yet")
	}
	for _, r := range c.Repos {
		s.fact("tests", repo.Spec(r))
	}
	if len(c.Repos) == 0 {
		s.fact("from", c.Origin)
	}
	if c.Site != nil && c.Site.URL != c.Origin {
		s.fact("site", c.Site.URL)
	}
	s.fact("coder", c.Coder)
	s.fact("env", strings.Join(slices.Concat(slices.Sorted(maps.Keys(c.Env)), c.Secrets), " "))
	if len(c.runs) > 0 {
		s.heading("Recent runs")
	}
	for _, run := range c.runs {
		s.add(runRow(run, s.width))
	}
	if run := c.current(); run.Reason != "" {
		s.section("Last result", plain, sentence(run.Reason))
	}
}
