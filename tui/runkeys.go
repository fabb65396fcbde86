package tui

import (
	"context"
	"slices"
	"strings"

	tea "charm.land/bubbletea/v2"

	"github.com/proctor-qa/proctor/internal/text"
	"github.com/proctor-qa/proctor/store"
)

func (r *runScreen) keys() []binding {
	if r.chatting {
		return r.chatKeys()
	}
	if r.isTyping() {
		return r.entryKeys(func() tea.Cmd { return r.find(1) })
	}
	const notFlow, stillGoing = "This is not a run of a flow", "The run is still going; s stops it"
	step := r.selectedStep()
	isFlow := r.Kind == store.KindFlow
	cursorBlock := r.viewport.cursorBlock
	panes := r.panes.keys()
	for i, b := range panes {
		panes[i].do = func() tea.Cmd { return tea.Batch(b.do(), r.render(nil)) }
	}
	enter := "open"
	if cursorBlock.call == 0 {
		enter = "evidence"
	}
	return slices.Concat(r.siteKeys(), []binding{
		key("enter", "Read the selected step", noCmd(func() { r.onDetail = true })).hint("read").activeIf(!r.onDetail),
		key("enter space", "Open or fold the call under the cursor; on a criterion or a bug, go to its evidence",
			r.enter).hint(enter).
			activeIf(r.onDetail).disabledIf(cursorBlock.call == 0 && cursorBlock.evidence == nil,
			"Put the cursor on a call or on a criterion first"),
		key("v", "Go to the output that the verdict quotes; again for the next quote", r.nextEvidence).hint("evidence").
			disabledIf(len(r.evidence()) == 0, "Select a step whose verdict quotes some output"),
		key("o", "Open or fold every call", func() tea.Cmd { return r.render((*transcriptView).toggleAll) }),
		key("F", "Follow the running step again", r.follow).
			hint(showIf(!r.autoSelect || !r.viewport.following, plain.of("follow")).String()).
			disabledIf(!r.running(), "The run has ended"),
		key("s", "Stop the run, after asking; teardown still runs, unless you stop it again", r.stop).
			hint("stop").disabledIf(!r.running(), "The run has ended"),
		key("T", "Run the teardown that the run did not get through, after asking", func() tea.Cmd {
			return r.ui.askToTearDown(r.Result)
		}).hint("teardown").
			disabledIf(r.running(), stillGoing).disabledIf(len(r.TeardownOwed()) == 0, "The run has no teardown left to do"),
		key("f", "Show the findings", func() tea.Cmd {
			return r.ui.open(newFindingsScreen(r.ui, r.ProjectID, r.ProjectName, r.Run))
		}).hint("findings"),
		key("R", "Show the report", func() tea.Cmd {
			return r.ui.open(newReportScreen(r.ui, r.Run))
		}).hint("report").disabledIf(r.running(), stillGoing),
		key("r", "Run the flow again", func() tea.Cmd { return r.ui.rerun(r.Run, nil) }).hint("rerun").
			disabledIf(r.running(), stillGoing).disabledIf(!isFlow, notFlow),
		key("t", "Run only the selected step", func() tea.Cmd { return r.ui.rerun(r.Run, []string{step.ID}) }).
			disabledIf(r.running(), stillGoing).disabledIf(!isFlow, notFlow).disabledIf(step == nil, "Select a step first"),
		key("u", "Resume from the first step that did not pass", func() tea.Cmd {
			return r.ui.resume(r.Run)
		}).hint("resume").lowPriority().
			disabledIf(r.running(), stillGoing).disabledIf(!isFlow, notFlow).
			disabledIf(r.Status == store.Passed, "The run passed, so there is nothing to resume").
			disabledIf(r.Name != "", "A suite's flow starts afresh; r runs it again"),
		key("p", "Pin the selected step's evidence as checks, or every step's from the overview", r.pin).
			hint("pin").lowPriority().
			disabledIf(r.running(), stillGoing).disabledIf(!isFlow, notFlow),
		key("c", "Change the flow by chat", r.startChat).hint("chat").lowPriority().disabledIf(!isFlow, notFlow),
		key("e", "Open the flow in the designer", func() tea.Cmd {
			return r.openDesigner(false)
		}).disabledIf(!isFlow, notFlow),
		key("h", "Show the project's history", func() tea.Cmd {
			return r.ui.open(newHistoryScreen(r.ui, r.ProjectID, r.ProjectName))
		}),
	}, r.findKeys(r.ui, "every step's transcript, folded output too", r.find),
		panes, movementKeys(r.move, r.scroll, max(r.ui.pageSize()/2, 1)))
}

func (r *runScreen) move(by int) tea.Cmd {
	if r.onDetail {
		return r.render(func(v *transcriptView) { v.move(by) })
	}
	return r.selectStep(by)
}

func (r *runScreen) selectStep(by int) tea.Cmd {
	r.steps.move(by)
	r.autoSelect, r.evidencePresses = false, 0
	return r.render(nil)
}

func (r *runScreen) scroll(by int) tea.Cmd {
	return r.render(func(v *transcriptView) { v.scroll(by) })
}

func (r *runScreen) follow() tea.Cmd {
	r.autoSelect = true
	r.viewport.following = true
	r.replaceRecord(r.runRecord)
	return r.render(func(v *transcriptView) { v.move(allRows) })
}

func (r *runScreen) enter() tea.Cmd {
	if cites := r.viewport.cursorBlock.evidence; cites != nil {
		return r.showEvidence(*cites)
	}
	return r.render((*transcriptView).toggle)
}

// evidence lists what the selected step's verdict quotes, with what went wrong first.
func (r *runScreen) evidence() []store.Evidence {
	step := r.selectedStep()
	if step == nil {
		return nil
	}
	var against, rest []store.Evidence
	for _, criterion := range step.Criteria {
		if criterion.Result == store.Met {
			rest = append(rest, criterion.Evidence...)
		} else {
			against = append(against, criterion.Evidence...)
		}
	}
	if step.Branch != nil {
		rest = append(rest, step.Branch.Evidence...)
	}
	return slices.DeleteFunc(append(against, rest...), func(e store.Evidence) bool { return e.Call == 0 })
}

func (r *runScreen) nextEvidence() tea.Cmd {
	evidence := r.evidence()
	r.evidencePresses++
	return r.showEvidence(evidence[(r.evidencePresses-1)%len(evidence)])
}

func (r *runScreen) showEvidence(evidence store.Evidence) tea.Cmd {
	if step := r.selectedStep(); step != nil && step.CarriedFrom != "" {
		r.ui.showWarning("The step was carried over; its output is in run " + shortID(step.CarriedFrom))
		return nil
	}
	r.onDetail, r.autoSelect = true, false
	return r.render(func(v *transcriptView) { v.showEvidence(evidence) })
}

// showFinding selects the last visit of the finding's step, at its evidence.
func (r *runScreen) showFinding(f store.Finding) tea.Cmd {
	r.autoSelect = false
	for i, step := range r.Steps {
		if step.ID == f.Step {
			r.steps.cursor = i + 1
		}
	}
	if len(f.Evidence) == 0 || f.Evidence[0].Call == 0 {
		return r.render(nil)
	}
	return tea.Batch(r.render(nil), r.showEvidence(f.Evidence[0]))
}

func (r *runScreen) find(direction int) tea.Cmd {
	if r.query == "" || r.view == nil {
		return nil
	}
	type hit struct {
		window viewport
		visit  visit
		found  bool
	}
	selected := r.selectedPage()
	record := r.runRecord
	transcript := r.view
	pattern := searchPattern(r.query)
	r.autoSelect = false
	return runTask(r.ui, "Searching", func(ctx context.Context, _ func(string)) (h hit, err error) {
		pages := make([]page, 1+len(record.Steps))
		for i := range pages {
			pages[i] = record.buildPage(i, selected.width, selected.height)
		}
		h.window = transcript.render(selected, func(v *transcriptView) {
			h.found = v.find(ctx, pattern, direction, pages)
			h.visit = v.page.visit
		})
		return h, ctx.Err()
	}, func(h hit) tea.Cmd {
		if !h.found {
			r.ui.showWarning("No match for " + r.query)
			return nil
		}
		r.onDetail = true
		r.selectVisit(h.visit)
		return r.setViewport(h.window)
	})
}

func (r *runScreen) stop() tea.Cmd {
	question := "Stop the run?"
	consequence := "The agent is stopped, the judge reads what there is, and the run still gets its report."
	if r.stopping {
		question = "Stop at once?"
		consequence = "The run is stopping already. This also stops the judge, so the step gets no verdict."
	}
	switch {
	case r.hasTeardown() && r.stopping:
		consequence = "This skips teardown, so what the run made may be left; T runs it later. It also stops the judge."
	case r.hasTeardown():
		consequence = "Teardown still runs. " + consequence
	}
	if r.SuiteRun != "" {
		consequence += " The suite's other flows go on."
	}
	return r.ui.askToStop(r.ID, question, consequence, &r.stopping)
}

func (ui *appModel) askToStop(runID, question, consequence string, stopping *bool) tea.Cmd {
	return ui.confirm(question, consequence, "stop", func() tea.Cmd {
		return fetch(ui, func() (bool, error) { return true, ui.app.Store.Cancel(runID) }, func(bool) tea.Cmd {
			*stopping = true
			return nil
		})
	})
}

func (r *runRecord) hasTeardown() bool { return r.Flow != nil && len(r.Flow.Teardown) > 0 }

func (ui *appModel) askToTearDown(r store.Result) tea.Cmd {
	var titles []string
	for _, step := range r.TeardownOwed() {
		titles = append(titles, step.Title)
	}
	consequence := strings.Join(text.FirstFew(titles, 5), "; ") + ". It is a new run, which gets what this one captured."
	return ui.confirm("Run the teardown?", consequence, "run it", func() tea.Cmd { return ui.tearDown(r.Run) })
}

func (r *runScreen) selectedIDs() []string {
	if step := r.selectedStep(); step != nil {
		return []string{step.ID}
	}
	return nil
}

func (r *runScreen) pin() tea.Cmd {
	id := r.ID
	steps := r.selectedIDs()
	return r.ui.withFlowOf(r.Run, func(p store.Project) tea.Cmd { return r.ui.pin(p, id, steps) })
}

// openDesigner opens the designer on the selected step. With send, it also sends the chat's instruction.
func (r *runScreen) openDesigner(send bool) tea.Cmd {
	return r.ui.withFlowOf(r.Run, func(p store.Project) tea.Cmd {
		d := newDesigner(r.ui, p)
		d.sourceRun = r.Run
		d.chatting = send
		d.pendingSend = send
		if r.selectedStep() != nil {
			d.pendingStepID = r.selectedStep().ID
		}
		return r.ui.open(d)
	})
}
