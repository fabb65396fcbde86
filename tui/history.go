package tui

import (
	"cmp"
	"slices"
	"time"

	tea "charm.land/bubbletea/v2"

	"github.com/proctor-qa/proctor/internal/text"
	"github.com/proctor-qa/proctor/store"
)

// history lists the runs of a project, or of every project, the newest first.
type history struct {
	browser
	search
	ui                     *shell
	projectID, projectName string
	all, shown             []store.Run
}

func newHistory(ui *shell, projectID, projectName string) *history {
	return &history{ui: ui, projectID: projectID, projectName: projectName}
}

func (h *history) read() ([]store.Run, error) {
	return h.ui.app.Store.Runs(store.RunFilter{ProjectID: h.projectID})
}

func (h *history) load() tea.Cmd           { return fetch(h.ui, h.read, h.apply) }
func (h *history) watch() tea.Cmd          { return poll(h.ui, h.read, h.apply) }
func (h *history) interval() time.Duration { return 2 * calmInterval }

func (h *history) apply(runs []store.Run) tea.Cmd {
	h.all = runs
	return h.filter()
}

func (h *history) filter() tea.Cmd {
	selected := h.selected().ID
	h.shown = slices.DeleteFunc(slices.Clone(h.all), func(r store.Run) bool {
		return !h.admits(runName(r), r.ID, string(runStatus(r)), r.Where(), r.ProjectName, r.Reason, moment(r.Started))
	})
	if i := slices.IndexFunc(h.shown, func(r store.Run) bool { return r.ID == selected }); i >= 0 {
		h.items.cursor = i
	}
	h.items.setCount(len(h.shown))
	return nil
}

func (h *history) typed(msg tea.Msg) tea.Cmd {
	return tea.Batch(h.search.typed(msg), h.filter())
}

func (h *history) selected() store.Run {
	if len(h.shown) == 0 {
		return store.Run{}
	}
	return h.shown[h.items.cursor]
}

func (h *history) keys() []binding {
	if h.typing() {
		return h.entryKeys(h.filter)
	}
	const nothing, stillGoing = "There is no run here", "The run is still going"
	ui, run := h.ui, h.selected()
	none, running := run.ID == "", run.Status == store.Running
	return slices.Concat([]binding{
		key("enter", "Open the run", func() tea.Cmd { return ui.open(screenFor(ui, run)) }).hint("open").unless(none, nothing),
		key("R", "Show the run's report", func() tea.Cmd { return ui.open(newReport(ui, run)) }).hint("report").unless(none, nothing).unless(running, stillGoing),
		key("f", "Show the run's findings", func() tea.Cmd { return ui.open(newFindings(ui, run.ProjectID, run.ProjectName, run)) }).
			hint("findings").unless(none, nothing),
		key("d", "Delete the run, after asking", func() tea.Cmd { return h.delete(run) }).unless(none, nothing).unless(running, stillGoing),
	}, h.filterKeys(ui, h.filter), h.browser.keys(ui))
}

func (h *history) delete(run store.Run) tea.Cmd {
	return h.ui.confirm("Delete "+runName(run)+"?", "Its transcript and report go for good. Its findings stay with the project.", "delete", func() tea.Cmd {
		return fetch(h.ui, func() (bool, error) { return true, h.ui.app.Store.DeleteRuns([]store.Run{run}) }, func(bool) tea.Cmd {
			h.ui.say("Deleted " + runName(run))
			return h.load()
		})
	})
}

func (h *history) draw(width, height int) view {
	run, title, empty := h.selected(), "", "There is no run yet."
	if run.ID != "" {
		title = sentence(runName(run))
	}
	if h.current() != "" {
		empty = "No run matches."
	}
	return view{
		trail: []string{cmp.Or(h.projectName, "all projects"), "history"}, status: h.status(width, nil),
		body: h.panes.draw(width,
			func(width int) []line { return h.drawList(plain.of("Runs"), empty, width, height, h.runRows) },
			func(width int) []line { return h.drawDetail(title, width, height, func(s *sheet) { writeRun(s, run) }) }),
	}
}

func (h *history) runRows(i, width int) []line {
	run := h.shown[i]
	if h.projectID != "" {
		return []line{runRow(run, width)}
	}
	return []line{spread(join(statusSymbol(runStatus(run)), plain.of(" "+run.ProjectName), dim.of(" "+runName(run))), dim.of(moment(run.Started)), width)}
}

func runRow(run store.Run, width int) line {
	status := runStatus(run)
	return spread(joinWith(" ", statusSymbol(status), plain.of(runName(run)), dim.of(run.Environment), when(width > 40, statusLooks[status].tone.of(string(status))),
		when(run.OpenProblems > 0, dim.of(text.Count(run.OpenProblems, problemNoun(run.Kind))))), dim.of(moment(run.Started)), width)
}

func writeRun(s *sheet, run store.Run) {
	s.text(strong, run.Title)
	s.gap()
	s.chips(statusWord(runStatus(run)), openProblems(run), when(run.Status != store.Running, dim.of(elapsed(run.Status, run.Started, run.Ended))))
	s.item(spaces(2), plain, run.Reason)
	s.heading("Details")
	s.fact("id", run.ID)
	writeRunFacts(s, run)
	s.bullets("Good to know", run.Notices)
}
