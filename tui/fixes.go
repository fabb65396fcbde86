package tui

import (
	"cmp"
	"context"
	"slices"
	"strings"
	"time"

	tea "charm.land/bubbletea/v2"

	"github.com/proctor-qa/proctor/internal/fixer"
	"github.com/proctor-qa/proctor/internal/text"
	"github.com/proctor-qa/proctor/store"
)

// previewSize is how much of a diff is shown beside the list. It is limited because the preview is redrawn for
// each frame.
const previewSize = 16 << 10

var fixIndicators = map[store.FixState]indicator{
	store.FixWaiting: {"·", dim}, store.FixRunning: {"●", code},
	store.FixCommitted: {"→", accent}, store.FixConfirmed: {"✓", good},
	store.FixReopened: {"↺", caution}, store.FixFailed: {"✗", bad},
	store.FixCancelled: {"■", caution}, store.FixInterrupted: {"!", caution},
}

// fixesScreen lists a project's fixes, the newest first.
type fixesScreen struct {
	listDetail
	search
	fixesData
	ui    *appModel
	shown []store.FixTask
	// pendingTaskID is the id of a task to select at the next load.
	pendingTaskID string
	// diff is the diff of the task diffOf, which is kept in the state that it had when the diff was read.
	diff   string
	diffOf store.FixTask
}

// fixesData is what the queue reads from the store.
type fixesData struct {
	project       store.Project
	tasks         []store.FixTask
	autoFixStatus string
	// stalled is set while tasks are waiting and no process is there to start them.
	stalled bool
}

func newFixesScreen(ui *appModel, projectID, projectName, wanted string) *fixesScreen {
	return &fixesScreen{
		ui: ui, fixesData: fixesData{project: store.Project{ID: projectID, Name: projectName}}, pendingTaskID: wanted,
	}
}

func (q *fixesScreen) loader() func() (fixesData, error) {
	a, id := q.ui.app, q.project.ID
	return func() (data fixesData, err error) {
		data.stalled = len(fixer.CloseOrphanedTasks(a, id)) > 0
		var listErr, autoErr error
		data.project, err = a.Store.Project(id)
		data.tasks, listErr = fixer.List(a, id)
		data.autoFixStatus, autoErr = fixer.AutoStatus(a, data.project)
		return data, cmp.Or(err, listErr, autoErr)
	}
}

func (q *fixesScreen) load() tea.Cmd               { return fetch(q.ui, q.loader(), q.apply) }
func (q *fixesScreen) poll() tea.Cmd               { return poll(q.ui, q.loader(), q.apply) }
func (q *fixesScreen) pollInterval() time.Duration { return listPollInterval }

func (q *fixesScreen) apply(data fixesData) tea.Cmd {
	q.fixesData = data
	return q.filter()
}

func (q *fixesScreen) filter() tea.Cmd {
	selected := cmp.Or(q.pendingTaskID, q.selected().ID)
	q.shown = slices.DeleteFunc(slices.Clone(q.tasks), func(t store.FixTask) bool {
		return !q.matchesQuery(t.Title, t.ID, t.Finding, t.Commit, string(t.State), t.Reason)
	})
	if i := slices.IndexFunc(q.shown, func(t store.FixTask) bool { return t.ID == selected }); i >= 0 {
		q.items.cursor = i
	}
	q.pendingTaskID = ""
	q.items.setCount(len(q.shown))
	return q.readDiff()
}

func (q *fixesScreen) readDiff() tea.Cmd {
	task := q.selected()
	if task.ID == "" || task.ID == q.diffOf.ID && task.State == q.diffOf.State &&
		(q.diff != "" || task.State != store.FixRunning) {
		return nil
	}
	return fetch(q.ui, func() (string, error) { return q.ui.app.Store.FixDiff(task) }, func(diff string) tea.Cmd {
		q.diff, q.diffOf = diff, task
		return nil
	})
}

func (q *fixesScreen) handleInput(msg tea.Msg) tea.Cmd {
	q.search.handleInput(msg)
	return q.filter()
}

func (q *fixesScreen) selected() store.FixTask {
	if len(q.shown) == 0 {
		return store.FixTask{}
	}
	return q.shown[q.items.cursor]
}

func (q *fixesScreen) selectedDiff() string {
	if q.diffOf.ID != q.selected().ID {
		return ""
	}
	return q.diff
}

func (q *fixesScreen) keys() []binding {
	if q.isTyping() {
		return q.entryKeys(q.filter)
	}
	const nothing = "There is no fix here"
	ui := q.ui
	p := q.project
	task := q.selected()
	none := task.ID == ""
	moves := q.listDetail.keys(ui)
	for i, b := range moves {
		moves[i].do = func() tea.Cmd { return tea.Batch(b.do(), q.readDiff()) }
	}
	return slices.Concat([]binding{
		key("enter", "Open the fix's run, with its transcript", func() tea.Cmd {
			return fetch(ui, func() (store.Run, error) {
				return ui.app.Store.Run(task.ID)
			}, func(run store.Run) tea.Cmd { return ui.open(screenFor(ui, run)) })
		}).hint("run").disabledIf(none, nothing).disabledIf(task.Started.IsZero() && task.Auto, "It has not been started"),
		key("d", "Read the whole diff", func() tea.Cmd { return ui.open(q.diffDocument(task)) }).hint("diff").
			disabledIf(none, nothing).disabledIf(q.selectedDiff() == "", "It has no change to show"),
		key("y", "Copy the commands that revert the commit", func() tea.Cmd {
			return ui.copyToClipboard("the revert commands", fixer.Revert(task))
		}).hint("copy revert").
			disabledIf(none, nothing).disabledIf(task.Commit == "", "It made no commit, so there is nothing to revert"),
		key("s", "Stop the fix or take it out of the queue, after asking", func() tea.Cmd {
			return q.cancel(task)
		}).hint("stop").
			disabledIf(none, nothing).disabledIf(!task.State.Active(), "It has ended"),
		key("x", "Queue the finding again", func() tea.Cmd {
			return ui.askToFix(p.ID, task.Finding, task.Title, task.Instructions)
		}).hint("fix again").lowPriority().
			disabledIf(none, nothing).disabledIf(task.State.Active(), "It is in the queue"),
		key("R", "Go on with a queue whose process was killed", func() tea.Cmd {
			return fetch(ui, func() ([]store.FixTask, error) {
				return fixer.Resume(ui.app, p.ID)
			}, func([]store.FixTask) tea.Cmd { return q.load() })
		}).hint("resume the queue").disabledIf(!q.stalled, "The queue is not standing still"),
		key("r", "Check the site now, which confirms or reopens committed fixes", func() tea.Cmd {
			return ui.checkSite(p)
		}).hint("check site").lowPriority().
			disabledIf(p.Site == nil, "The project has no site; a run of its flow confirms fixes too"),
		key("S", "Edit the fix settings", func() tea.Cmd { return ui.open(newFixForm(ui, p, ui.back)) }).hint("settings"),
	}, q.filterKeys(ui, q.filter), moves)
}

func (q *fixesScreen) cancel(task store.FixTask) tea.Cmd {
	return q.ui.confirm("Stop fix "+shortID(task.ID)+"?",
		"A change that is not yet committed is thrown away, and the finding is open again.", "stop", func() tea.Cmd {
			return runTask(q.ui, "Stopping the fix", func(ctx context.Context, _ func(string)) (store.FixTask, error) {
				return fixer.Cancel(ctx, q.ui.app, task.ID)
			}, func(store.FixTask) tea.Cmd { return q.load() })
		})
}

func (q *fixesScreen) diffDocument(task store.FixTask) *document {
	diff := q.selectedDiff()
	return &document{
		ui: q.ui, breadcrumbs: []string{q.project.Name, "fixes", shortID(task.ID)}, title: task.Title,
		actions: []binding{key("y", "Copy the diff", func() tea.Cmd {
			return q.ui.copyToClipboard("the diff", diff+"\n")
		}).hint("copy")},
		write: func(s *textBuilder) { writePatch(s, diff) },
	}
}

func (q *fixesScreen) draw(width, height int) view {
	empty := "There is no fix yet. x on a finding queues one."
	switch {
	case q.currentQuery() != "":
		empty = "No fix matches."
	case q.autoFixStatus == "":
		empty = ""
	case fixer.Ready(q.project) != nil:
		empty = "Fixes are not set up. S sets the paths that they may change and the gate that they must pass."
	}
	task := q.selected()
	active := 0
	for _, each := range q.tasks {
		if each.State.Active() {
			active++
		}
	}
	title := showIf(task.ID != "", plain.of("Fix "+shortID(task.ID))).String()
	return view{
		breadcrumbs: []string{q.project.Name, "fixes"},
		badge:       showIf(active > 0, code.of("● "+text.Count(active, "task")+" in the queue")),
		status:      q.statusRow(width, showIf(q.autoFixStatus != "", dim.of("Auto-fix is "+q.autoFixStatus))),
		body: q.panes.draw(width,
			func(width int) []line { return q.drawList(plain.of("Fixes"), empty, width, height, q.taskRows) },
			func(width int) []line { return q.drawDetail(title, width, height, q.writeTask) }),
	}
}

func (q *fixesScreen) taskRows(i, width int) []line {
	task := q.shown[i]
	mark := fixIndicators[task.State]
	facts := joinWith(" · ", mark.style.of(string(task.State)), showIf(task.Auto, dim.of("auto")))
	return []line{
		join(mark.style.of(mark.symbol+" "), plain.of(task.Title)),
		justify(join(spaces(2), facts), dim.of(formatTime(task.Queued)), width),
	}
}

func (q *fixesScreen) writeTask(s *textBuilder) {
	task := q.selected()
	mark := fixIndicators[task.State]
	s.text(strong, task.Title)
	s.item(mark.style.of(mark.symbol+" "), mark.style,
		strings.TrimSuffix(string(task.State)+": "+fixer.Outcome(task), ": "))
	s.blankLine()
	s.keyValue("finding", task.Finding)
	s.keyValue("asked", task.Instructions)
	if task.Commit != "" {
		s.keyValue("commit", task.Commit[:10]+" on "+task.Branch)
		s.keyValue("revert", "y copies the commands, which stand below")
	}
	writeChange(s, task, q.selectedDiff())
	if task.Commit != "" {
		s.heading("To revert it, then publish again")
		for command := range strings.SplitSeq(fixer.Revert(task), "\n") {
			s.item(dim.of("$ "), code, command)
		}
	}
}

func writeChange(s *textBuilder, task store.FixTask, diff string) {
	if diff == "" {
		return
	}
	if task.Commit == "" && !task.State.Active() {
		s.heading("The change, which was not committed")
	} else {
		s.heading("The change")
	}
	writePatch(s, text.Head(diff, previewSize))
	if len(diff) > previewSize {
		s.text(dim, "d shows the rest.")
	}
}
