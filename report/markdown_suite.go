package report

import (
	"fmt"
	"slices"
	"strings"

	"github.com/proctor-qa/proctor/internal/text"
	"github.com/proctor-qa/proctor/store"
)

const (
	maxFlowRows = 1000
	// maxFlowText bounds what one flow's failures take of a suite's report.
	maxFlowText = 16 << 10
)

// SuiteMarkdown returns the report of a suite's run. For a run of another kind it returns the same as Markdown.
func SuiteMarkdown(s store.SuiteResult) string {
	if s.Kind != store.KindSuite {
		return Markdown(s.Result)
	}
	var d document
	d.block("# %s: %s", heading(s), inline(Name(s.Run)))
	facts := []string{
		when(s.Reason != "", fmt.Sprintf("**%s:** %s", capitalize(humanize(s.Status)), inline(s.Reason))),
		"**Flows:** " + Counts(s),
	}
	facts = append(facts, mapped(Tested(s.Result), markdownFact)...)
	facts = append(facts,
		text.FirstFew(mapped(s.Notices, func(notice string) string { return "**Notice:** " + inline(notice) }),
			maxCriteria)...)
	d.list(slices.DeleteFunc(facts, func(fact string) bool { return fact == "" }), maxRows)
	d.prose(s.Summary)
	flows := Flows(s)
	withFailures := slices.DeleteFunc(slices.Clone(flows), func(f store.FlowResult) bool {
		return StandingOf(f.Run) == Unfinished || len(FlowFailures(f))+len(f.TeardownOwed()) == 0
	})
	if len(withFailures) > 0 {
		d.block("## Failures")
		writeEach(&d, withFailures, "flow", d.flowFailures)
	}
	for _, list := range OtherFindings(s) {
		d.block("## %s", list.Heading)
		d.list(mapped(list.Findings, func(f store.Finding) string { return inline(f.Flow) + ": " + findingItem(f) }), maxRows)
	}
	d.flowTable(flows)
	d.cost(s.Result)
	d.block("## Run")
	d.list(mapped(runFacts(s.Run), markdownFact), maxRows)
	return strings.TrimSuffix(d.String(), "\n")
}

// heading gives a run's kind and result, such as "Suite passed (flaky)".
func heading(s store.SuiteResult) string {
	kind, known := kindNames[s.Kind]
	remarks := join(", ", when(s.Partial, "partial"), Caveat(s))
	return join(" ", kind, when(!known, "Run"), humanize(s.Status), when(remarks != "", "("+remarks+")"))
}

func markdownFact(f Fact) string { return fmt.Sprintf("**%s:** %s", f.Label, inline(f.Value)) }

func (d *document) flowFailures(f store.FlowResult) {
	d.block("### %s: %s", inline(Name(f.Run)), StandingOf(f.Run))
	d.prose(Why(f))
	start := d.Len()
	failures := FlowFailures(f)
	for i, failure := range failures {
		if d.Len()-start > maxFlowText {
			d.block("Not shown here: %s.", text.Count(len(failures)-i, "more failure"))
			break
		}
		d.failure(failure)
	}
	if len(f.TeardownOwed()) > 0 {
		d.block("**Something may be left:** teardown did not get through. %s runs it.", code("proctor run teardown "+f.ID))
	}
}

func (d *document) failure(f Failure) {
	d.block("#### %s",
		join(", at ", inline(text.Head(f.Title, maxRowTitle))+when(f.Known, " (known)"), optional(f.Place, code)))
	if len(f.Misses) == 0 {
		d.prose(f.Step.Reason)
	}
	for _, m := range f.Misses[:min(len(f.Misses), maxQuotes)] {
		d.block("**Not met:** %s", inline(m.Text))
		d.prose(m.Reason)
		d.field("Expected", m.Expected)
		d.field("Actual", m.Actual)
	}
	if hidden := len(f.Misses) - maxQuotes; hidden > 0 {
		d.block("Not shown here: %d more of its criteria.", hidden)
	}
	d.list(mapped(f.Findings, findingItem), maxItems)
}

func findingItem(f store.Finding) string {
	return fmt.Sprintf("Finding %s: %s (%s)", code(f.ID), inline(f.Title), inline(Remarks(f)))
}

func (d *document) flowTable(flows []store.FlowResult) {
	if len(flows) == 0 {
		return
	}
	d.block("## Flows")
	var rows [][]string
	for _, f := range flows[:min(len(flows), maxFlowRows)] {
		result := join(": ", string(StandingOf(f.Run)), inline(text.Head(Why(f), maxRowTitle)))
		rows = append(rows,
			[]string{inline(text.Head(Name(f.Run), maxRowTitle)), result, text.Elapsed(f.Started, f.Ended), inline(f.ID)})
	}
	d.table([]string{"Flow", "Result", "Time", "Run"}, rows)
	if hidden := len(flows) - len(rows); hidden > 0 {
		d.block("Not shown here: %s. Those that went wrong come first.", text.Count(hidden, "more flow"))
	}
}
