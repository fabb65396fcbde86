package report

import (
	"fmt"
	"slices"
	"strings"

	"github.com/proctor-qa/proctor/internal/cost"
	"github.com/proctor-qa/proctor/internal/text"
	"github.com/proctor-qa/proctor/store"
)

const (
	maxQuotes    = 5
	maxCriteria  = 50
	maxRowTitle  = 200
	maxQuoteSize = 1000
)

var statusOrder = []store.Status{
	store.Passed, store.Failed, store.Blocked, store.Unverified, store.Cancelled, store.Running, store.Skipped, store.Pending,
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
	return words(status)
}

// stepName tells the visits of a step apart.
func stepName(s store.Step) string {
	return fmt.Sprintf("%d. %s", s.Number, inline(text.Head(s.Title, maxRowTitle))) + when(s.Visit > 1, fmt.Sprintf(" (visit %d)", s.Visit))
}

func stepResult(s store.Step) string {
	return join(", ", stepStatus(s.Status), when(s.Flaky, "flaky"), when(s.CarriedFrom != "", "carried over"))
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
		rows = append(rows, []string{stepName(s), stepResult(s), elapsed(s.Started, s.Ended)})
	}
	d.table([]string{"Step", "Result", "Time"}, rows)
	if hidden := len(steps) - len(shown); hidden > 0 {
		d.block("Not shown here: %s. Those that went wrong come first.", text.Count(hidden, "more step"))
	}
}

func (d *document) stepDetails(steps []store.Step) {
	steps = slices.DeleteFunc(attentionFirst(steps), func(s store.Step) bool {
		return s.Reason == "" && len(s.Criteria) == 0 && s.Branch == nil && stepNotes(s) == nil
	})
	if len(steps) > 0 {
		d.block("## Evidence by step")
		each(d, steps, "step", d.step)
	}
}

func (d *document) step(s store.Step) {
	d.block("### %s: %s", stepName(s), stepResult(s))
	d.prose(s.Reason)
	start := d.Len()
	for i, c := range s.Criteria {
		if i == maxCriteria || d.Len()-start > maxSection/4 {
			d.block("Not shown here: %d more of its criteria.", len(s.Criteria)-i)
			break
		}
		d.block("**%s:** %s", capital(words(c.Result)), inline(c.Text))
		d.prose(c.Reason)
		d.evidence(c.Evidence)
	}
	if b := s.Branch; b != nil {
		d.block("**Branch taken** to %s, when %s", code(b.To), inline(b.When))
		d.prose(b.Reason)
		d.evidence(b.Evidence)
	}
	d.list(stepNotes(s), maxItems)
}

func stepNotes(s store.Step) []string {
	var notes []string
	add := func(condition bool, note string) {
		if condition {
			notes = append(notes, note)
		}
	}
	add(s.Flaky, "Flaky: it had the opposite result on the same commits.")
	add(s.CarriedFrom != "", "Carried over from run "+code(s.CarriedFrom)+", not run again.")
	add(s.CoderUsage != cost.Usage{}, "Coder: "+usage(s.CoderUsage))
	add(s.SupervisorUsage != cost.Usage{}, "Supervisor: "+usage(s.SupervisorUsage))
	add(s.Pinned && len(s.Criteria) > 0, "Decided by pinned checks.")
	for _, fact := range s.Facts {
		notes = append(notes, "Handed on: "+inline(fact))
	}
	return notes
}

func usage(u cost.Usage) string {
	return fmt.Sprintf("%s, %d tokens in, %d out, %s", text.Count(u.ModelCalls, "call"), u.InputTokens, u.OutputTokens, u.Money())
}

func (d *document) evidence(evidence []store.Evidence) {
	if len(evidence) > 0 {
		d.fenced(transcript(evidence))
	}
}

// transcript gives quotes as plain text, each under the call that printed it.
func transcript(evidence []store.Evidence) string {
	var lines []string
	previous := ""
	for _, e := range evidence[:min(len(evidence), maxQuotes)] {
		command := when(e.Command != "", "$ "+text.Head(strings.TrimSpace(e.Command), maxQuoteSize))
		source := join(" ", when(e.Call > 0, fmt.Sprintf("[call %d]", e.Call)), command)
		lines = append(lines, when(source != previous, source), text.Head(strings.Trim(e.Quote, "\n"), maxQuoteSize))
		previous = source
	}
	return join("\n", lines...)
}
