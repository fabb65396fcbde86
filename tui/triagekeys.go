package tui

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	tea "charm.land/bubbletea/v2"

	"github.com/proctor-qa/proctor/internal/triage"
	"github.com/proctor-qa/proctor/store"
)

// armingDelay is how long an approval's question stands before it takes a yes, so that none can be typed ahead of it.
const armingDelay = 500 * time.Millisecond

func (t *triageScreen) keys() []binding {
	ui, run, g, patch := t.ui, t.last.Run, t.target(), t.standing.Patch
	previewing, obstacle := t.preview != nil, ""
	if previewing {
		_, obstacle = t.preview.Obstacle()
	}
	const noPreview, noRun = "No preview waits for an answer", "No stage has run here yet"
	answered := func(b binding) binding {
		return b.unless(previewing, "Answer the preview first: a approves, n declines")
	}
	idle := func(b binding) binding {
		return answered(b).unless(t.running(), "The run is still going; s stops it").unless(t.standing.Validation != "", "A validation is going; l shows it")
	}
	onCurrent := func(b binding) binding {
		return idle(b).unless(len(t.standing.Groups) == 0, "Nothing has been diagnosed here; t reads a report").
			unless(!t.current(), "These groups are not the project's last diagnosis; l shows that")
	}
	onGroup := func(b binding) binding {
		return onCurrent(b).unless(patch == triage.StateApplied, "A patch is in the files; v validates it, u rolls it back").
			unless(patch != "", "A patch is in the files; u rolls it back").
			unless(g.Number == 0, "No group may be repaired; each one says why").unless(g.Refusal != "", sentence(g.Refusal))
	}
	onPatch := func(b binding) binding {
		return onCurrent(b).unless(patch == "", "No patch is in the files").unless(patch != triage.StateApplied, "The patch can only be rolled back, with u")
	}
	repair, undo := fmt.Sprint("repair group ", g.Number), "roll back"
	if g.State == triage.StateProposed {
		repair = "review the diff"
	}
	if patch == "" {
		undo = "discard"
	}
	proposed := slices.ContainsFunc(t.groups, func(g triage.GroupStanding) bool { return g.State == triage.StateProposed })
	return slices.Concat([]binding{
		key("a", "Approve the preview: it shows the hash, and y confirms", t.approve).hint("approve").unless(!previewing, noPreview).unless(obstacle != "", sentence(obstacle)),
		key("n", "Decline the preview", func() tea.Cmd { return t.run("Declining", t.preview, triage.Answer{Declined: true}) }).hint("decline").unless(!previewing, noPreview),
		key("esc", "Put the preview of a repair away", func() tea.Cmd { return t.show(run, nil) }).only(previewing && !t.onDetail && previewsRepair(t.preview)),
		onGroup(key("f", "Preview the request for a repair of the group, or the diff that was proposed", func() tea.Cmd { return t.fix(g.Number, false) })).hint(repair).
			unless(g.State == triage.StateFailed, "A repair of this group failed its validation; r asks for the one retry"),
		onGroup(key("r", "Preview the one retry, after a failed validation", func() tea.Cmd { return t.fix(g.Number, true) })).hint("retry").
			unless(g.State != triage.StateFailed, "A retry is for a group whose repair has just failed its validation"),
		onPatch(key("v", "Validate the patch with the approved commands; the run outlives the terminal", func() tea.Cmd { return t.validate(nil) })).hint("validate"),
		onPatch(key("V", "Validate, and let the suite write to folders that you name", t.askForWritable)),
		onCurrent(key("u", "Roll the patch back or discard the proposal, after asking", t.askToRollBack)).hint(undo).
			unless(patch == "" && !proposed, "No patch or proposal waits; a validated repair is undone with git"),
		onCurrent(key("U", "Forget a patch that cannot be rolled back, after asking", t.askToForget)).hint("keep the files").
			unless(patch != triage.StateConflicted, "No rollback has stopped at later edits"),
		key("s", "Stop the run, after asking", t.stop).hint("stop").unless(!t.running(), "No run is going"),
		answered(key("l", "Show the project's last diagnosis, or the validation that is going", func() tea.Cmd { return t.show(store.Run{ID: t.standing.Validation}, nil) })).
			hint("latest").unless(len(t.standing.Groups) == 0, "Nothing has been diagnosed here; t reads a report").
			unless(t.current() && (t.running() || t.standing.Validation == ""), "It is on the screen"),
		key("enter", "Read the selected item", act(func() { t.onDetail = true })).hint("read").only(!t.onDetail),
		idle(key("t", "Triage a report", func() tea.Cmd {
			o := t.options
			o.Root = t.root
			return ui.open(newTriageForm(ui, o))
		})).hint("new report").late(),
		key("F", "Show the project's findings", func() tea.Cmd { return ui.open(newFindings(ui, run.ProjectID, run.ProjectName, store.Run{})) }).
			hint("findings").late().unless(run.ProjectID == "", noRun),
		key("R", "Show the run's report", func() tea.Cmd { return ui.open(newReport(ui, run)) }).unless(run.ID == "", noRun).unless(t.running(), "The run is still going"),
		key("h", "Show the project's history", func() tea.Cmd { return ui.open(newHistory(ui, run.ProjectID, run.ProjectName)) }).unless(run.ProjectID == "", noRun),
	}, t.browser.keys(ui))
}

// previewsRepair is false for a diagnosis, whose groups have none yet.
func previewsRepair(stage *triage.Stage) bool {
	return len(stage.Groups) == 1 && stage.Groups[0].Diagnosis != nil
}

// approve asks about one stage and one hash, and answers with those whatever happens behind the question.
func (t *triageScreen) approve() tea.Cmd {
	ui, stage := t.ui, t.preview
	hash := stage.NeedsApproval()
	verb, doing := "send", "Waiting for the model"
	if stage.Payload == nil {
		verb, doing = "apply", "Applying the patch"
	}
	d := ui.ask(stage.Question(), "", key("y", "Yes", func() tea.Cmd { return t.run(doing, stage, triage.Answer{Hash: hash}) }).hint(verb), key("n q", "No", act(func() {})))
	shown := false
	d.content = func(s *sheet) {
		shown = true
		s.text(code, hash)
		if s.gap(); stage.Payload != nil {
			writeRequest(s, stage.Triage.Request)
		} else {
			writeRepairDiff(s, stage.Groups[0].Repair)
		}
	}
	d.choices[0].why = "That came before the question could be read; press y again"
	return tea.Tick(armingDelay, func(time.Time) tea.Msg {
		return outcome(act(func() {
			if d.choices[0].why = ""; !shown {
				d.choices[0].why = "The window was too small to show the hash; press esc, then a"
			}
		}))
	})
}

func (t *triageScreen) askForWritable() tea.Cmd {
	return t.ui.prompt("Validate", "The project is read-only to the suite. Folders that it must write to, such as playwright/.auth, with commas between them:",
		t.writable, "validate", func(folders string) tea.Cmd {
			t.writable = folders
			return t.validate(commaList(folders))
		})
}

func commaList(list string) (items []string) {
	for item := range strings.SplitSeq(list, ",") {
		if item = strings.TrimSpace(item); item != "" {
			items = append(items, item)
		}
	}
	return items
}

func (t *triageScreen) askToRollBack() tea.Cmd {
	yes := func() tea.Cmd { return t.rollBack(false) }
	if t.standing.Patch == "" {
		return t.ui.confirm("Discard the proposal?", "No file has been changed. Another repair needs another request.", "discard", yes)
	}
	return t.ui.confirm("Roll the patch back?", "The bytes that it changed are restored, unless a patched file has been edited since.", "roll back", yes)
}

func (t *triageScreen) askToForget() tea.Cmd {
	return t.ui.confirm("Keep the files as they are?", "The patch stays without a validation, and proctor can no longer undo it.", "keep them", func() tea.Cmd { return t.rollBack(true) })
}

func (t *triageScreen) stop() tea.Cmd {
	id := t.last.ID
	return t.ui.confirm("Stop "+cmp.Or(t.last.Title, "the run")+"?", "A patch whose validation is stopped is rolled back, and can be applied again.", "stop", func() tea.Cmd {
		return fetch(t.ui, func() (bool, error) { return true, t.ui.app.Store.Cancel(id) }, func(bool) tea.Cmd {
			t.stopping = true
			return nil
		})
	})
}
