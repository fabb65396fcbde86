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

// previewSize is how much of a diff stands beside the list, which is drawn afresh for each frame.
const previewSize = 16 << 10

var fixLooks = map[store.FixState]look{
	store.FixWaiting: {"·", dim}, store.FixRunning: {"●", code}, store.FixCommitted: {"→", accent}, store.FixConfirmed: {"✓", good},
	store.FixReopened: {"↺", caution}, store.FixFailed: {"✗", bad}, store.FixCancelled: {"■", caution}, store.FixInterrupted: {"!", caution},
}

// fixQueue lists a project's fixes, the newest first.
type fixQueue struct {
	browser
	search
	fixLog
	ui    *shell
	shown []store.FixTask
	// wanted is the id of a task to select at the next load.
	wanted string
	// diff belongs to diffOf, as that task stood when it was read.
	diff   string
	diffOf store.FixTask
}

// fixLog is what the queue reads from the store.
type fixLog struct {
	project store.Project
	tasks   []store.FixTask
	auto    string
	// stalled is set while tasks wait with no process to start them.
	stalled bool
}

func newFixQueue(ui *shell, projectID, projectName, wanted string) *fixQueue {
	return &fixQueue{ui: ui, fixLog: fixLog{project: store.Project{ID: projectID, Name: projectName}}, wanted: wanted}
}

func (q *fixQueue) reader() func() (fixLog, error) {
	a, id := q.ui.app, q.project.ID
	return func() (log fixLog, err error) {
		log.stalled = len(fixer.Tend(a, id)) > 0
		var listErr, autoErr error
		log.project, err = a.Store.Project(id)
		log.tasks, listErr = fixer.List(a, id)
		log.auto, autoErr = fixer.AutoStatus(a, log.project)
		return log, cmp.Or(err, listErr, autoErr)
	}
}

func (q *fixQueue) load() tea.Cmd           { return fetch(q.ui, q.reader(), q.apply) }
func (q *fixQueue) watch() tea.Cmd          { return poll(q.ui, q.reader(), q.apply) }
func (q *fixQueue) interval() time.Duration { return calmInterval }

func (q *fixQueue) apply(log fixLog) tea.Cmd {
	q.fixLog = log
	return q.filter()
}

func (q *fixQueue) filter() tea.Cmd {
	selected := cmp.Or(q.wanted, q.selected().ID)
	q.shown = slices.DeleteFunc(slices.Clone(q.tasks), func(t store.FixTask) bool {
		return !q.admits(t.Title, t.ID, t.Finding, t.Commit, string(t.State), t.Reason)
	})
	if i := slices.IndexFunc(q.shown, func(t store.FixTask) bool { return t.ID == selected }); i >= 0 {
		q.items.cursor = i
	}
	q.wanted = ""
	q.items.setCount(len(q.shown))
	return q.readDiff()
}

func (q *fixQueue) readDiff() tea.Cmd {
	task := q.selected()
	if task.ID == "" || task.ID == q.diffOf.ID && task.State == q.diffOf.State && (q.diff != "" || task.State != store.FixRunning) {
		return nil
	}
	return fetch(q.ui, func() (string, error) { return q.ui.app.Store.FixDiff(task) }, func(diff string) tea.Cmd {
		q.diff, q.diffOf = diff, task
		return nil
	})
}

func (q *fixQueue) typed(msg tea.Msg) tea.Cmd {
	q.search.typed(msg)
	return q.filter()
}

func (q *fixQueue) selected() store.FixTask {
	if len(q.shown) == 0 {
		return store.FixTask{}
	}
	return q.shown[q.items.cursor]
}

func (q *fixQueue) selectedDiff() string {
	if q.diffOf.ID != q.selected().ID {
		return ""
	}
	return q.diff
}

func (q *fixQueue) keys() []binding {
	if q.typing() {
		return q.entryKeys(q.filter)
	}
	const nothing = "There is no fix here"
	ui, p, task := q.ui, q.project, q.selected()
	none := task.ID == ""
	moves := q.browser.keys(ui)
	for i, b := range moves {
		moves[i].do = func() tea.Cmd { return tea.Batch(b.do(), q.readDiff()) }
	}
	return slices.Concat([]binding{
		key("enter", "Open the fix's run, with its transcript", func() tea.Cmd {
			return fetch(ui, func() (store.Run, error) { return ui.app.Store.Run(task.ID) }, func(run store.Run) tea.Cmd { return ui.open(screenFor(ui, run)) })
		}).hint("run").unless(none, nothing).unless(task.Started.IsZero() && task.Auto, "It has not been started"),
		key("d", "Read the whole diff", func() tea.Cmd { return ui.open(q.diffDocument(task)) }).hint("diff").
			unless(none, nothing).unless(q.selectedDiff() == "", "It has no change to show"),
		key("y", "Copy the commands that revert the commit", func() tea.Cmd { return ui.copy("the revert commands", fixer.Revert(task)) }).hint("copy revert").
			unless(none, nothing).unless(task.Commit == "", "It made no commit, so there is nothing to revert"),
		key("s", "Stop the fix or take it out of the queue, after asking", func() tea.Cmd { return q.cancel(task) }).hint("stop").
			unless(none, nothing).unless(!task.State.Active(), "It has ended"),
		key("x", "Queue the finding again", func() tea.Cmd { return ui.askToFix(p.ID, task.Finding, task.Title, task.Instructions) }).hint("fix again").late().
			unless(none, nothing).unless(task.State.Active(), "It is in the queue"),
		key("R", "Go on with a queue whose process was killed", func() tea.Cmd {
			return fetch(ui, func() ([]store.FixTask, error) { return fixer.Resume(ui.app, p.ID) }, func([]store.FixTask) tea.Cmd { return q.load() })
		}).hint("resume the queue").unless(!q.stalled, "The queue is not standing still"),
		key("r", "Check the site now, which confirms or reopens committed fixes", func() tea.Cmd { return ui.checkSite(p) }).hint("check site").late().
			unless(p.Site == nil, "The project has no site; a run of its flow confirms fixes too"),
		key("S", "Edit the fix settings", func() tea.Cmd { return ui.open(newFixForm(ui, p, ui.back)) }).hint("settings"),
	}, q.filterKeys(ui, q.filter), moves)
}

func (q *fixQueue) cancel(task store.FixTask) tea.Cmd {
	return q.ui.confirm("Stop fix "+shortID(task.ID)+"?", "A change that is not yet committed is thrown away, and the finding is open again.", "stop", func() tea.Cmd {
		return perform(q.ui, "Stopping the fix", func(ctx context.Context, _ func(string)) (store.FixTask, error) {
			return fixer.Cancel(ctx, q.ui.app, task.ID)
		}, func(store.FixTask) tea.Cmd { return q.load() })
	})
}

func (q *fixQueue) diffDocument(task store.FixTask) *document {
	diff := q.selectedDiff()
	return &document{
		ui: q.ui, trail: []string{q.project.Name, "fixes", shortID(task.ID)}, title: task.Title,
		actions: []binding{key("y", "Copy the diff", func() tea.Cmd { return q.ui.copy("the diff", diff+"\n") }).hint("copy")},
		write:   func(s *sheet) { writePatch(s, diff) },
	}
}

func (q *fixQueue) draw(width, height int) view {
	empty := "There is no fix yet. x on a finding queues one."
	switch {
	case q.current() != "":
		empty = "No fix matches."
	case q.auto == "":
		empty = ""
	case fixer.Ready(q.project) != nil:
		empty = "Fixes are not set up. S sets the paths that they may change and the gate that they must pass."
	}
	task, active := q.selected(), 0
	for _, each := range q.tasks {
		if each.State.Active() {
			active++
		}
	}
	title := when(task.ID != "", plain.of("Fix "+shortID(task.ID))).String()
	return view{
		trail: []string{q.project.Name, "fixes"}, badge: when(active > 0, code.of("● "+text.Count(active, "task")+" in the queue")),
		status: q.status(width, when(q.auto != "", dim.of("Auto-fix is "+q.auto))),
		body: q.panes.draw(width,
			func(width int) []line { return q.drawList(plain.of("Fixes"), empty, width, height, q.taskRows) },
			func(width int) []line { return q.drawDetail(title, width, height, q.writeTask) }),
	}
}

func (q *fixQueue) taskRows(i, width int) []line {
	task := q.shown[i]
	l := fixLooks[task.State]
	facts := joinWith(" · ", l.tone.of(string(task.State)), when(task.Auto, dim.of("auto")))
	return []line{join(l.tone.of(l.symbol+" "), plain.of(task.Title)), spread(join(spaces(2), facts), dim.of(moment(task.Queued)), width)}
}

func (q *fixQueue) writeTask(s *sheet) {
	task := q.selected()
	l := fixLooks[task.State]
	s.text(strong, task.Title)
	s.item(l.tone.of(l.symbol+" "), l.tone, strings.TrimSuffix(string(task.State)+": "+fixer.Outcome(task), ": "))
	s.gap()
	s.fact("finding", task.Finding)
	s.fact("asked", task.Instructions)
	if task.Commit != "" {
		s.fact("commit", task.Commit[:10]+" on "+task.Branch)
		s.fact("revert", "y copies the commands, which stand below")
	}
	writeChange(s, task, q.selectedDiff())
	if task.Commit != "" {
		s.heading("To revert it, then publish again")
		for command := range strings.SplitSeq(fixer.Revert(task), "\n") {
			s.item(dim.of("$ "), code, command)
		}
	}
}

func writeChange(s *sheet, task store.FixTask, diff string) {
	if diff == "" {
		return
	}
	if task.Commit == "" && !task.State.Active() {
		s.heading("The change, which was not committed")
	} else {
		s.heading("The change")
	}
	if writePatch(s, text.Head(diff, previewSize)); len(diff) > previewSize {
		s.text(dim, "d shows the rest.")
	}
}
