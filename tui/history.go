package tui

import (
	"cmp"
	"slices"
	"time"

	tea "charm.land/bubbletea/v2"

	"github.com/proctor-qa/proctor/internal/text"
	"github.com/proctor-qa/proctor/store"
)

// historyScreen lists the runs of a project, or of every project, the newest first.
type historyScreen struct {
	listDetail
	search
	ui                     *appModel
	projectID, projectName string
	all, shown             []store.Run
}

func newHistoryScreen(ui *appModel, projectID, projectName string) *historyScreen {
	return &historyScreen{ui: ui, projectID: projectID, projectName: projectName}
}

func (h *historyScreen) read() ([]store.Run, error) {
	return h.ui.app.Store.Runs(store.RunFilter{ProjectID: h.projectID})
}

func (h *historyScreen) load() tea.Cmd               { return fetch(h.ui, h.read, h.apply) }
func (h *historyScreen) poll() tea.Cmd               { return poll(h.ui, h.read, h.apply) }
func (h *historyScreen) pollInterval() time.Duration { return 2 * listPollInterval }

func (h *historyScreen) apply(runs []store.Run) tea.Cmd {
	h.all = runs
	return h.filter()
}

func (h *historyScreen) filter() tea.Cmd {
	selected := h.selected().ID
	h.shown = slices.DeleteFunc(slices.Clone(h.all), func(r store.Run) bool {
		return !h.matchesQuery(runName(r), r.ID, string(runStatus(r)),
			r.Where(), r.ProjectName, r.Reason, formatTime(r.Started))
	})
	if i := slices.IndexFunc(h.shown, func(r store.Run) bool { return r.ID == selected }); i >= 0 {
		h.items.cursor = i
	}
	h.items.setCount(len(h.shown))
	return nil
}

func (h *historyScreen) handleInput(msg tea.Msg) tea.Cmd {
	return tea.Batch(h.search.handleInput(msg), h.filter())
}

func (h *historyScreen) selected() store.Run {
	if len(h.shown) == 0 {
		return store.Run{}
	}
	return h.shown[h.items.cursor]
}

func (h *historyScreen) keys() []binding {
	if h.isTyping() {
		return h.entryKeys(h.filter)
	}
	const nothing, stillGoing = "There is no run here", "The run is still going"
	ui, run := h.ui, h.selected()
	none := run.ID == ""
	running := run.Status == store.Running
	return slices.Concat([]binding{
		key("enter", "Open the run", func() tea.Cmd {
			return ui.open(screenFor(ui, run))
		}).hint("open").disabledIf(none, nothing),
		key("R", "Show the run's report", func() tea.Cmd { return ui.open(newReportScreen(ui, run)) }).
			hint("report").disabledIf(none, nothing).disabledIf(running, stillGoing),
		key("f", "Show the run's findings", func() tea.Cmd {
			return ui.open(newFindingsScreen(ui, run.ProjectID, run.ProjectName, run))
		}).
			hint("findings").disabledIf(none, nothing),
		key("d", "Delete the run, after asking", func() tea.Cmd { return h.delete(run) }).
			disabledIf(none, nothing).disabledIf(running, stillGoing),
	}, h.filterKeys(ui, h.filter), h.listDetail.keys(ui))
}

func (h *historyScreen) delete(run store.Run) tea.Cmd {
	return h.ui.confirm("Delete "+runName(run)+"?",
		"Its transcript and report go for good. Its findings stay with the project.", "delete", func() tea.Cmd {
			return fetch(h.ui, func() (bool, error) {
				return true, h.ui.app.Store.DeleteRuns([]store.Run{run})
			}, func(bool) tea.Cmd {
				h.ui.showSuccess("Deleted " + runName(run))
				return h.load()
			})
		})
}

func (h *historyScreen) draw(width, height int) view {
	run := h.selected()
	title := ""
	empty := "There is no run yet."
	if run.ID != "" {
		title = capitalize(runName(run))
	}
	if h.currentQuery() != "" {
		empty = "No run matches."
	}
	return view{
		breadcrumbs: []string{cmp.Or(h.projectName, "all projects"), "history"}, status: h.statusRow(width, nil),
		body: h.panes.draw(width,
			func(width int) []line { return h.drawList(plain.of("Runs"), empty, width, height, h.runRows) },
			func(width int) []line {
				return h.drawDetail(title, width, height, func(s *textBuilder) { writeRun(s, run) })
			}),
	}
}

func (h *historyScreen) runRows(i, width int) []line {
	run := h.shown[i]
	if h.projectID != "" {
		return []line{runRow(run, width)}
	}
	return []line{
		justify(join(statusSymbol(runStatus(run)), plain.of(" "+run.ProjectName), dim.of(" "+runName(run))),
			dim.of(formatTime(run.Started)), width),
	}
}

func runRow(run store.Run, width int) line {
	status := runStatus(run)
	return justify(joinWith(" ", statusSymbol(status), plain.of(runName(run)),
		dim.of(run.Environment), showIf(width > 40, statusIndicators[status].style.of(string(status))),
		showIf(run.OpenProblems > 0, dim.of(text.Count(run.OpenProblems, problemNoun(run.Kind))))),
		dim.of(formatTime(run.Started)), width)
}

func writeRun(s *textBuilder, run store.Run) {
	s.text(strong, run.Title)
	s.blankLine()
	s.inline(statusLabel(runStatus(run)), openProblems(run),
		showIf(run.Status != store.Running, dim.of(formatElapsed(run.Status, run.Started, run.Ended))))
	s.item(spaces(2), plain, run.Reason)
	s.heading("Details")
	s.keyValue("id", run.ID)
	writeRunDetails(s, run)
	s.bullets("Good to know", run.Notices)
}
