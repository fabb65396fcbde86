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

// approvalDelay is how long the approval dialog is shown before it accepts a yes, so that a key typed ahead cannot
// approve.
const approvalDelay = 500 * time.Millisecond

func (t *triageScreen) keys() []binding {
	ui := t.ui
	run := t.last.Run
	g := t.targetGroup()
	patch := t.state.Patch
	previewing, obstacle := t.preview != nil, ""
	if previewing {
		_, obstacle = t.preview.ForcedOutcome()
	}
	const noPreview, noRun = "No preview waits for an answer", "No stage has run here yet"
	answered := func(b binding) binding {
		return b.disabledIf(previewing, "Answer the preview first: a approves, n declines")
	}
	idle := func(b binding) binding {
		return answered(b).disabledIf(t.running(), "The run is still going; s stops it").
			disabledIf(t.state.Validation != "", "A validation is going; l shows it")
	}
	onCurrent := func(b binding) binding {
		return idle(b).disabledIf(len(t.state.Groups) == 0, "Nothing has been diagnosed here; t reads a report").
			disabledIf(!t.showsLastDiagnosis(), "These groups are not the project's last diagnosis; l shows that")
	}
	onGroup := func(b binding) binding {
		return onCurrent(b).disabledIf(patch == triage.StateApplied,
			"A patch is in the files; v validates it, u rolls it back").
			disabledIf(patch != "", "A patch is in the files; u rolls it back").
			disabledIf(g.Number == 0, "No group may be repaired; each one says why").
			disabledIf(g.Refusal != "", capitalize(g.Refusal))
	}
	onPatch := func(b binding) binding {
		return onCurrent(b).disabledIf(patch == "", "No patch is in the files").
			disabledIf(patch != triage.StateApplied, "The patch can only be rolled back, with u")
	}
	repair := fmt.Sprint("repair group ", g.Number)
	undo := "roll back"
	if g.State == triage.StateProposed {
		repair = "review the diff"
	}
	if patch == "" {
		undo = "discard"
	}
	proposed := slices.ContainsFunc(t.groups, func(g triage.GroupProgress) bool { return g.State == triage.StateProposed })
	return slices.Concat([]binding{
		key("a", "Approve the preview: it shows the hash, and y confirms", t.approve).hint("approve").
			disabledIf(!previewing, noPreview).disabledIf(obstacle != "", capitalize(obstacle)),
		key("n", "Decline the preview", func() tea.Cmd {
			return t.run("Declining", t.preview, triage.Answer{Declined: true})
		}).hint("decline").disabledIf(!previewing, noPreview),
		key("esc", "Put the preview of a repair away", func() tea.Cmd { return t.show(run, nil) }).
			activeIf(previewing && !t.onDetail && previewsRepair(t.preview)),
		onGroup(key("f", "Preview the request for a repair of the group, or the diff that was proposed", func() tea.Cmd {
			return t.fix(g.Number, false)
		})).hint(repair).
			disabledIf(g.State == triage.StateFailed, "A repair of this group failed its validation; r asks for the one retry"),
		onGroup(key("r", "Preview the one retry, after a failed validation", func() tea.Cmd {
			return t.fix(g.Number, true)
		})).hint("retry").
			disabledIf(g.State != triage.StateFailed, "A retry is for a group whose repair has just failed its validation"),
		onPatch(key("v", "Validate the patch with the approved commands; the run outlives the terminal", func() tea.Cmd {
			return t.validate(nil)
		})).hint("validate"),
		onPatch(key("V", "Validate, and let the suite write to folders that you name", t.askForWritable)),
		onCurrent(key("u", "Roll the patch back or discard the proposal, after asking", t.askToRollBack)).hint(undo).
			disabledIf(patch == "" && !proposed, "No patch or proposal waits; a validated repair is undone with git"),
		onCurrent(key("U", "Forget a patch that cannot be rolled back, after asking", t.askToForget)).hint("keep the files").
			disabledIf(patch != triage.StateConflicted, "No rollback has stopped at later edits"),
		key("s", "Stop the run, after asking", t.stop).hint("stop").disabledIf(!t.running(), "No run is going"),
		answered(key("l", "Show the project's last diagnosis, or the validation that is going", func() tea.Cmd {
			return t.show(store.Run{ID: t.state.Validation}, nil)
		})).
			hint("latest").disabledIf(len(t.state.Groups) == 0, "Nothing has been diagnosed here; t reads a report").
			disabledIf(t.showsLastDiagnosis() && (t.running() || t.state.Validation == ""), "It is on the screen"),
		key("enter", "Read the selected item", noCmd(func() { t.onDetail = true })).hint("read").activeIf(!t.onDetail),
		idle(key("t", "Triage a report", func() tea.Cmd {
			o := t.options
			o.Root = t.root
			return ui.open(newTriageForm(ui, o))
		})).hint("new report").lowPriority(),
		key("F", "Show the project's findings", func() tea.Cmd {
			return ui.open(newFindingsScreen(ui, run.ProjectID, run.ProjectName, store.Run{}))
		}).
			hint("findings").lowPriority().disabledIf(run.ProjectID == "", noRun),
		key("R", "Show the run's report", func() tea.Cmd { return ui.open(newReportScreen(ui, run)) }).
			disabledIf(run.ID == "", noRun).disabledIf(t.running(), "The run is still going"),
		key("h", "Show the project's history", func() tea.Cmd {
			return ui.open(newHistoryScreen(ui, run.ProjectID, run.ProjectName))
		}).disabledIf(run.ProjectID == "", noRun),
	}, t.listDetail.keys(ui))
}

// previewsRepair tells a repair's preview from a diagnosis's, whose groups have no Diagnosis yet.
func previewsRepair(stage *triage.Stage) bool {
	return len(stage.Groups) == 1 && stage.Groups[0].Diagnosis != nil
}

// approve asks the user to approve the preview. It fixes the stage and the hash first, so that the answer is about
// those, whatever changes behind the dialog.
func (t *triageScreen) approve() tea.Cmd {
	ui, stage := t.ui, t.preview
	hash := stage.NeedsApproval()
	verb := "send"
	doing := "Waiting for the model"
	if stage.Payload == nil {
		verb, doing = "apply", "Applying the patch"
	}
	d := ui.showDialog(stage.Question(), "", key("y", "Yes", func() tea.Cmd {
		return t.run(doing, stage, triage.Answer{Hash: hash})
	}).hint(verb), key("n q", "No", noCmd(func() {})))
	shown := false
	d.content = func(s *textBuilder) {
		shown = true
		s.text(code, hash)
		s.blankLine()
		if stage.Payload != nil {
			writeRequest(s, stage.Triage.Request)
		} else {
			writeRepairDiff(s, stage.Groups[0].Repair)
		}
	}
	d.choices[0].disabledReason = "That came before the question could be read; press y again"
	return tea.Tick(approvalDelay, func(time.Time) tea.Msg {
		return resultMsg(noCmd(func() {
			d.choices[0].disabledReason = ""
			if !shown {
				d.choices[0].disabledReason = "The window was too small to show the hash; press esc, then a"
			}
		}))
	})
}

func (t *triageScreen) askForWritable() tea.Cmd {
	return t.ui.prompt(
		"Validate",
		"The project is read-only to the suite. Folders that it must write to, such as playwright/.auth, with commas between them:",
		t.writable,
		"validate",
		func(folders string) tea.Cmd {
			t.writable = folders
			return t.validate(splitCommas(folders))
		},
	)
}

func splitCommas(list string) (items []string) {
	for item := range strings.SplitSeq(list, ",") {
		item = strings.TrimSpace(item)
		if item != "" {
			items = append(items, item)
		}
	}
	return items
}

func (t *triageScreen) askToRollBack() tea.Cmd {
	yes := func() tea.Cmd { return t.rollBack(false) }
	if t.state.Patch == "" {
		return t.ui.confirm("Discard the proposal?",
			"No file has been changed. Another repair needs another request.", "discard", yes)
	}
	return t.ui.confirm("Roll the patch back?",
		"The bytes that it changed are restored, unless a patched file has been edited since.", "roll back", yes)
}

func (t *triageScreen) askToForget() tea.Cmd {
	return t.ui.confirm("Keep the files as they are?",
		"The patch stays without a validation, and proctor can no longer undo it.", "keep them", func() tea.Cmd {
			return t.rollBack(true)
		})
}

func (t *triageScreen) stop() tea.Cmd {
	id := t.last.ID
	return t.ui.confirm("Stop "+cmp.Or(t.last.Title, "the run")+"?",
		"A patch whose validation is stopped is rolled back, and can be applied again.", "stop", func() tea.Cmd {
			return fetch(t.ui, func() (bool, error) { return true, t.ui.app.Store.Cancel(id) }, func(bool) tea.Cmd {
				t.stopping = true
				return nil
			})
		})
}
