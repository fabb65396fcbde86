package tui

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	tea "charm.land/bubbletea/v2"

	"github.com/proctor-qa/proctor/flow"
	"github.com/proctor-qa/proctor/internal/operation"
	"github.com/proctor-qa/proctor/internal/project"
	"github.com/proctor-qa/proctor/internal/runner"
	"github.com/proctor-qa/proctor/internal/suite"
	"github.com/proctor-qa/proctor/internal/text"
	"github.com/proctor-qa/proctor/store"
)

// designer edits a project's flow. The list's first item is the flow itself; then come its steps, then its notes.
type designer struct {
	listDetail
	ui *appModel
	designData
	// undone holds what undo took back, the latest last.
	undone []store.Revision
	// redoBase is the number of the revision that the last undo made. Redo works only while that is still the
	// current one.
	redoBase int
	// sourceRun is the run that the designer was opened from, if any. Runs started here keep its limits.
	sourceRun store.Run

	chatting  bool
	chatInput *chatInput
	chatPager pager

	// These take effect after the next load. pendingStepID is selected, and then the flow is generated, or the
	// chat's instruction is sent.
	pendingStepID                string
	pendingGenerate, pendingSend bool
}

// designData is what the designer reads from the store.
type designData struct {
	project  store.Project
	revision store.Revision
	// steps holds the revision's steps, as AllSteps gives them.
	steps            []flow.Step
	chat             []store.ChatEntry
	missingVariables string
	// plan is the project's plan, or the text of the plan file beside the flow's file.
	plan string
}

func newDesigner(ui *appModel, p store.Project) *designer {
	return &designer{
		ui: ui, designData: designData{project: p},
		chatInput: ui.chatInput(project.Key(p), p.Name), chatPager: pager{top: allRows},
	}
}

func (d *designer) flow() flow.Flow { return d.revision.Flow }

func (d *designer) load() tea.Cmd {
	a, p := d.ui.app, d.project
	return fetch(d.ui, func() (read designData, err error) {
		var flowErr, chatErr error
		read.project, err = operation.Reopen(a, p)
		if err != nil {
			return read, err
		}
		read.revision, flowErr = project.CurrentFlow(a, read.project)
		read.steps = read.revision.Flow.AllSteps()
		read.chat, chatErr = project.Chat(a, p)
		read.missingVariables = project.MissingVariables(a, read.project, read.revision.Flow)
		read.plan = read.project.Plan
		if read.project.File != nil && read.project.File.Plan != "" {
			// Any error is reported when the flow is made.
			read.plan, _ = text.ReadFile(read.project.File.Plan, flow.MaxPlanSize)
		}
		return read, cmp.Or(flowErr, chatErr)
	}, func(read designData) tea.Cmd {
		if i, isStep := d.stepIndex(); isStep {
			d.pendingStepID = cmp.Or(d.pendingStepID, d.steps[i].ID)
		}
		d.designData = read
		d.chatPager.top = allRows
		if i := slices.IndexFunc(d.steps, func(s flow.Step) bool { return s.ID == d.pendingStepID }); i >= 0 {
			d.items.cursor = 1 + i
		}
		d.items.setCount(1 + len(d.steps) + len(d.flow().Notes))
		generate := d.pendingGenerate
		send := d.pendingSend
		d.pendingStepID = ""
		d.pendingGenerate = false
		d.pendingSend = false
		switch {
		case generate:
			return d.askToGenerate()
		case send:
			return d.propose()
		}
		return nil
	})
}

func (d *designer) stepIndex() (int, bool) {
	i := d.items.cursor - 1
	return i, i >= 0 && i < len(d.steps)
}

func (d *designer) noteIndex() (int, bool) {
	i := d.items.cursor - 1 - len(d.steps)
	return i, i >= 0 && i < len(d.flow().Notes)
}

func (d *designer) selectedID() string {
	if i, isStep := d.stepIndex(); isStep {
		return d.steps[i].ID
	}
	return ""
}

func (d *designer) keys() []binding {
	if d.chatting {
		return d.chatKeys()
	}
	const noFlow, noStep = "There is no flow yet; Overview says how to get one", "Select a step first"
	ui := d.ui
	p := d.project
	empty := d.revision.Number == 0
	step, isStep := d.stepIndex()
	f := d.flow()
	phase := phaseAt(f, step)
	peers, start := phaseList(&f, phase)
	edge := "It is the %s " + strings.TrimSpace(string(phase)+" step") + "; enter edits its phase"
	return slices.Concat([]binding{
		key("r", "Run the flow", func() tea.Cmd {
			return ui.runFlow(runner.Options{Project: p}.WithDefaultsFrom(d.sourceRun))
		}).hint("run").
			disabledIf(empty && p.File == nil, noFlow),
		key("t", "Run only the selected step", func() tea.Cmd {
			return ui.runFlow(runner.Options{Project: p, Steps: []string{d.selectedID()}}.WithDefaultsFrom(d.sourceRun))
		}).disabledIf(!isStep, noStep),
		key("c", "Change the flow by chat", noCmd(func() { d.chatting = true })).hint("chat").disabledIf(empty, noFlow),
		key("enter", "Edit what is selected", d.edit).hint("edit").disabledIf(empty, noFlow),
		key("a", "Add a step after the selected one", d.addStep).hint("add"),
		key("A", "Add a note or a config", func() tea.Cmd {
			return ui.open(d.noteForm(len(d.flow().Notes)))
		}).disabledIf(empty, noFlow),
		key("d", "Delete the selected step or note", d.delete).hint("delete").
			disabledIf(d.items.cursor == 0, "Select a step or a note first").
			disabledIf(isStep && phase == flow.PhaseTest && len(f.Steps) == 1, "A flow needs at least one step that tests"),
		key("K shift+up", "Move the step up", func() tea.Cmd { return d.reorder(-1) }).
			disabledIf(!isStep, noStep).disabledIf(step == start, fmt.Sprintf(edge, "first")),
		key("J shift+down", "Move the step down", func() tea.Cmd { return d.reorder(1) }).
			disabledIf(!isStep, noStep).disabledIf(step == start+len(*peers)-1, fmt.Sprintf(edge, "last")),
		key("u", "Undo the last change", d.undo).hint("undo").
			disabledIf(p.File != nil, "The flow is a file; git takes an edit back").
			disabledIf(d.revision.Number < 2, "There is nothing to undo"),
		key("U ctrl+r", "Redo", d.redo).hint("redo").lowPriority().disabledIf(!d.canRedo(), "There is nothing to redo"),
		key("e", "Edit the whole flow in $EDITOR", d.openEditor).hint("$EDITOR").lowPriority(),
		key("m", "Make the flow from the project's plan", d.askToGenerate).
			hint(showIf(empty, plain.of("make from the plan")).String()).
			disabledIf(p.File != nil && p.File.Plan == "", "There is no plan beside the file").
			disabledIf(p.File == nil && strings.TrimSpace(p.Plan) == "", "The project has no plan; S sets it"),
		key("p", "Pin the last run's evidence as checks, for the selected step or for all", func() tea.Cmd {
			return ui.pin(p, "", strings.Fields(d.selectedID()))
		}).hint("pin").lowPriority().disabledIf(empty, noFlow),
		key("S", "Edit the project's settings and plan, or the suite's file in $EDITOR", func() tea.Cmd {
			if p.File != nil {
				return ui.editFile(suite.FileIn(p.Origin), d.load)
			}
			return ui.open(newProjectForm(ui, p))
		}).hint("settings").lowPriority(),
		key("f", "Show the project's findings", func() tea.Cmd {
			return ui.open(newFindingsScreen(ui, p.ID, p.Name, store.Run{}))
		}).hint("findings").lowPriority(),
		key("h", "Show the project's history", func() tea.Cmd {
			return ui.open(newHistoryScreen(ui, p.ID, p.Name))
		}).hint("history").lowPriority(),
	}, d.listDetail.keys(ui))
}

func (d *designer) reload(store.Revision) tea.Cmd { return d.load() }

func (d *designer) delete() tea.Cmd {
	next := d.flow().Clone()
	if i, isStep := d.stepIndex(); isStep {
		summary := fmt.Sprintf("deleted step %d (%s)", i+1, d.steps[i].Title)
		removeStep(&next, i)
		return d.save(next, summary, d.reload)
	}
	i, _ := d.noteIndex()
	next.Notes = slices.Delete(next.Notes, i, i+1)
	return d.save(next, "deleted a note", d.reload)
}

// removeStep takes out the step at an index of AllSteps.
func removeStep(f *flow.Flow, index int) {
	steps, start := phaseList(f, phaseAt(*f, index))
	*steps = slices.Delete(*steps, index-start, index-start+1)
}

func (d *designer) reorder(by int) tea.Cmd {
	next := d.flow().Clone()
	i, _ := d.stepIndex()
	moved, _ := next.StepAt(i)
	other, _ := next.StepAt(i + by)
	*moved, *other = *other, *moved
	return d.save(next, fmt.Sprintf("moved step %d to %d", i+1, i+by+1), d.reload)
}

func (d *designer) undo() tea.Cmd {
	p := d.project
	var present store.Revision
	return fetch(d.ui, func() (undone store.Revision, err error) {
		undone, present, err = project.Undo(d.ui.app, p)
		return undone, err
	}, func(undone store.Revision) tea.Cmd {
		d.undone = append(d.undone, undone)
		d.redoBase = present.Number
		d.ui.showSuccess("Undid: " + undone.Summary)
		return d.load()
	})
}

func (d *designer) canRedo() bool {
	return len(d.undone) > 0 && d.redoBase == d.revision.Number
}

func (d *designer) redo() tea.Cmd {
	rest := d.undone[:len(d.undone)-1]
	last := d.undone[len(d.undone)-1]
	return d.save(last.Flow, last.Summary, func(saved store.Revision) tea.Cmd {
		d.undone, d.redoBase = rest, saved.Number
		d.ui.showSuccess("Redid: " + last.Summary)
		return d.load()
	})
}

func (d *designer) askToGenerate() tea.Cmd {
	if ui, p := d.ui, d.project; p.File != nil {
		return runTask(ui, "Making the flow from the plan",
			func(ctx context.Context, progress func(string)) (project.Proposal, error) {
				return project.ProposeFromPlan(ctx, ui.app, p, progress)
			}, func(proposal project.Proposal) tea.Cmd { return d.confirmAndCommit(proposal.Change, d.reload) })
	}
	if d.revision.Number == 0 {
		return d.generate()
	}
	return d.ui.confirm("Make a new flow from the plan?",
		"It replaces the present flow, which u brings back.", "make it", d.generate)
}

func (d *designer) generate() tea.Cmd {
	ui, p := d.ui, d.project
	return runTask(ui, "Making the flow from the plan",
		func(ctx context.Context, progress func(string)) (flow.Draft, error) {
			return project.Generate(ctx, ui.app, p, progress)
		}, func(draft flow.Draft) tea.Cmd {
			made := fmt.Sprintf("Made %s (%s)", text.Count(len(draft.Flow.AllSteps()), "step"), draft.Usage.Money())
			d.undone, d.items.cursor = nil, 0
			ui.showSuccess(made + "; look them over, then r runs them")
			if commands := flow.NewCommands(d.flow(), draft.Flow); len(commands) > 0 {
				ui.queuedInput = nil
				notice := ui.showDialog("The model added commands", "", key("enter esc", "Close", noCmd(func() {})).hint("close"))
				notice.content = func(s *textBuilder) { writeNewCommands(s, commands) }
			}
			return d.load()
		})
}
