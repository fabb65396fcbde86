package report

import (
	"fmt"
	"slices"
	"strings"

	"github.com/proctor-qa/proctor/flow"
	"github.com/proctor-qa/proctor/internal/cost"
	"github.com/proctor-qa/proctor/internal/text"
	"github.com/proctor-qa/proctor/store"
)

const (
	maxCriteria = 50
	maxRowTitle = 200
)

var statusOrder = []store.Status{
	store.Passed, store.Failed, store.Blocked, store.Unverified,
	store.Cancelled, store.Running, store.Skipped, store.Pending,
}

var phaseNames = map[flow.Phase]string{
	flow.PhaseSetup: "Setup", flow.PhaseTest: "Steps", flow.PhaseTeardown: "Teardown",
}

// phaseCounts gives a line for each phase that has steps.
func phaseCounts(steps []store.Step) (lines []string) {
	for _, phase := range []flow.Phase{flow.PhaseSetup, flow.PhaseTest, flow.PhaseTeardown} {
		own := slices.DeleteFunc(slices.Clone(steps), func(s store.Step) bool { return s.Phase != phase })
		if len(own) > 0 {
			lines = append(lines, fmt.Sprintf("**%s:** %s", phaseNames[phase], stepCounts(own)))
		}
	}
	return lines
}

func stepCounts(steps []store.Step) string {
	counts := map[store.Status]int{}
	for _, s := range steps {
		counts[s.Status]++
	}
	return join(", ", mapped(statusOrder, func(status store.Status) string {
		return when(counts[status] > 0, fmt.Sprintf("%d %s", counts[status], stepStatus(status)))
	})...)
}

func stepStatus(status store.Status) string {
	if status == store.Pending {
		return "not run"
	}
	return humanize(status)
}

// stepName tells the visits of a step apart.
func stepName(s store.Step) string {
	visit := when(s.Visit > 1, fmt.Sprintf(" (visit %d)", s.Visit))
	return fmt.Sprintf("%d. %s%s%s", s.Number, phasePrefix(s), inline(text.Head(s.Title, maxRowTitle)), visit)
}

// phasePrefix sets setup and teardown apart from the steps that test.
func phasePrefix(s store.Step) string {
	return when(s.Phase != flow.PhaseTest, phaseNames[s.Phase]+": ")
}

func stepResult(s store.Step) string {
	return join(", ", stepStatus(s.Status), when(s.Known, "known"),
		when(s.Flaky, "flaky"), when(s.CarriedFrom != "", "carried over"))
}

func needsAttention(s store.Step) bool {
	return s.Flaky || s.Status != store.Passed && s.Status != store.Skipped && s.Status != store.Pending
}

// attentionFirst puts what went wrong ahead, so that a limit never hides it behind what passed.
func attentionFirst(steps []store.Step) []store.Step {
	var first, rest []store.Step
	for _, s := range steps {
		if needsAttention(s) {
			first = append(first, s)
		} else {
			rest = append(rest, s)
		}
	}
	return append(first, rest...)
}

func (d *document) stepTable(steps []store.Step) {
	if len(steps) == 0 {
		return
	}
	d.block("## Steps")
	shown := steps
	if len(steps) > maxRows {
		shown = attentionFirst(steps)[:maxRows]
	}
	var rows [][]string
	for _, s := range shown {
		rows = append(rows, []string{stepName(s), stepResult(s), text.Elapsed(s.Started, s.Ended)})
	}
	d.table([]string{"Step", "Result", "Time"}, rows)
	if hidden := len(steps) - len(shown); hidden > 0 {
		d.block("Not shown here: %s. Those that went wrong come first.", text.Count(hidden, "more step"))
	}
}

func (d *document) pendingTeardown(r store.Result) {
	pendingTeardown := r.TeardownOwed()
	if len(pendingTeardown) == 0 {
		return
	}
	d.block("## What may be left")
	d.block("Teardown did not get through these, so what they remove may still be there. %s runs them.",
		code("proctor run teardown "+r.ID))
	d.list(mapped(pendingTeardown, func(s store.Step) string {
		return "Step " + stepName(s) + " (" + join(": ", stepStatus(s.Status), inline(s.Reason)) + ")"
	}), maxItems)
}

func (d *document) stepDetails(steps []store.Step) {
	steps = slices.DeleteFunc(attentionFirst(steps), func(s store.Step) bool {
		return s.Reason == "" && len(s.Criteria) == 0 && s.Branch == nil && len(s.Artifacts)+len(stepNotes(s)) == 0
	})
	if len(steps) > 0 {
		d.block("## Evidence by step")
		writeEach(d, steps, "step", d.step)
	}
}

// step lists the criteria that were met briefly, and the others in full.
func (d *document) step(s store.Step) {
	d.block("### %s: %s", stepName(s), stepResult(s))
	met, others := splitCriteria(s.Criteria)
	d.prose(s.Reason)
	if s.Line > 0 && s.WentWrong() {
		d.block("**At:** %s", code(fileAndLine(store.Run{}, s)))
	}
	start := d.Len()
	for i, c := range others {
		if i == maxCriteria || d.Len()-start > maxSection/4 {
			d.block("Not shown here: %d more of its criteria.", len(others)-i)
			break
		}
		d.criterion(c, s.ID)
	}
	if b := s.Branch; b != nil {
		d.block("**Branch taken** to %s, when %s", code(b.To), inline(b.When))
		d.prose(b.Reason)
		d.evidence(b.Evidence, s.ID)
	}
	lines := slices.Concat(text.FirstFew(mapped(met, metLine), maxCriteria),
		text.FirstFew(d.commandLines(met, s.ID), maxItems), artifactLines(s), stepNotes(s))
	d.list(lines, len(lines))
}

func splitCriteria(criteria []store.Criterion) (met, others []store.Criterion) {
	for _, c := range criteria {
		if c.Result == store.Met && !c.Stale {
			met = append(met, c)
		} else {
			others = append(others, c)
		}
	}
	return met, others
}

const flakyStep = "Flaky: it has both failed and passed."

const staleCheck = "the check failed, but the evidence shows that the criterion holds. `proctor flow pin` offers a new check."

func (d *document) criterion(c store.Criterion, stepID string) {
	d.block("**%s:** %s", capitalize(humanize(c.Result)), inline(c.Text))
	if c.Expected == "" {
		d.prose(c.Reason)
	}
	if c.Seen != "" {
		d.block("This was seen in %s, not quoted.", code(c.Seen))
	}
	d.field("Expected", c.Expected)
	d.field("Actual", c.Actual)
	if c.Stale {
		d.block("**Stale:** %s", staleCheck)
	}
	// A failed check's reply is under its finding already.
	if c.Expected != "" && len(c.Evidence) > 0 && d.stepOf[strings.TrimSpace(c.Evidence[0].Command)] == stepID {
		c.Evidence = c.Evidence[1:]
	}
	d.evidence(c.Evidence, stepID)
}

func staleCount(steps []store.Step) (count int) {
	for _, s := range steps {
		for _, c := range s.Criteria {
			if c.Stale {
				count++
			}
		}
	}
	return count
}

func stepNotes(s store.Step) []string {
	notes := []string{
		when(s.Flaky, flakyStep),
		when(s.CarriedFrom != "", "Carried over from run "+code(s.CarriedFrom)+", not run again."),
		when(len(s.Facts) > 0, "Handed on: "+inline(strings.Join(s.Facts, "; "))),
		join(". ", when(s.CoderUsage != cost.Usage{}, "Coder: "+usage(s.CoderUsage)),
			when(s.SupervisorUsage != cost.Usage{}, "Supervisor: "+usage(s.SupervisorUsage))),
		when(s.Pinned && len(s.Criteria) > 0, "Decided by pinned checks."),
	}
	return slices.DeleteFunc(notes, func(note string) bool { return note == "" })
}

func usage(u cost.Usage) string {
	return fmt.Sprintf("%s, %d tokens in, %d out, %s",
		text.Count(u.ModelCalls, "call"), u.InputTokens, u.OutputTokens, u.Money())
}
