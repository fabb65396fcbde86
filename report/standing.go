package report

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/proctor-qa/proctor/internal/text"
	"github.com/proctor-qa/proctor/store"
)

// Standing is how a flow is counted in a suite. Unlike a status, it sets a clean pass apart from the others.
type Standing string

// The standings. Unfinished is only for a run that goes on.
const (
	Failed     Standing = "failed"
	Incomplete Standing = "incomplete"
	Flaky      Standing = "flaky"
	Known      Standing = "known"
	Unfinished Standing = "unfinished"
	Passed     Standing = "passed"
)

// worstFirst is the order in which reports list flows.
var worstFirst = []Standing{Failed, Incomplete, Flaky, Known, Unfinished, Passed}

// StandingOf says how a run is counted.
func StandingOf(r store.Run) Standing {
	switch {
	case r.Status == store.Failed:
		return Failed
	case r.Status == store.Running || r.Status == store.Pending:
		return Unfinished
	case r.Status != store.Passed:
		return Incomplete
	case r.Flaky:
		return Flaky
	case r.KnownFailures > 0:
		return Known
	}
	return Passed
}

// Flows returns the runs of a suite's flows, the worst first. A run of another kind is its own only flow.
func Flows(s store.SuiteResult) []store.FlowResult {
	if s.Kind != store.KindSuite && len(s.Runs) == 0 {
		return []store.FlowResult{{Result: s.Result}}
	}
	flows := slices.Clone(s.Runs)
	slices.SortStableFunc(flows, func(a, b store.FlowResult) int {
		return slices.Index(worstFirst, StandingOf(a.Run)) - slices.Index(worstFirst, StandingOf(b.Run))
	})
	return flows
}

// Counts gives a line such as "8 passed, 1 failed, 0 flaky, 1 known, 0 incomplete". Each flow is counted once.
func Counts(s store.SuiteResult) string {
	n := map[Standing]int{}
	for _, f := range s.Runs {
		n[StandingOf(f.Run)]++
	}
	return fmt.Sprintf("%d passed, %d failed, %d flaky, %d known, %d incomplete",
		n[Passed], n[Failed], n[Flaky], n[Known], n[Incomplete]) +
		when(n[Unfinished] > 0, fmt.Sprintf(", %d unfinished", n[Unfinished]))
}

// Caveat says what keeps a pass from being clean, such as "flaky" or "with 2 known failures". Otherwise it is empty.
func Caveat(s store.SuiteResult) string {
	flaky, known := s.Flaky, 0
	for _, f := range s.Runs {
		flaky = flaky || f.Flaky
		known += f.KnownFailures
	}
	known = max(known, s.KnownFailures)
	return when(s.Status == store.Passed,
		join(", ", when(flaky, "flaky"), when(known > 0, "with "+text.Count(known, "known failure"))))
}

// Fact is a labelled line of plain text.
type Fact struct{ Label, Value string }

// Tested names what a run was run on: its environment, variables and commits, and its shard.
func Tested(r store.Result) []Fact {
	facts := []Fact{
		{"Environment", when(r.Environment != "", r.Where())},
		{"Variables", strings.Join(text.FirstFew(r.Tested, maxItems), ", ")},
	}
	for _, c := range r.Commits {
		facts = append(facts,
			Fact{"Commit", when(c.Hash != "", c.Repo+" at "+c.Hash+when(c.Dirty, ", with uncommitted changes"))})
	}
	if s := r.Selection; s != nil && s.Shards > 0 {
		facts = append(facts, Fact{
			"Shard", fmt.Sprintf("%d of %d, with %d of %s", s.Shard, s.Shards, len(r.Steps), text.Count(len(s.Flows), "flow")),
		})
	}
	return shownFacts(facts)
}

// shownFacts leaves out the empty facts, and makes each of the others one line.
func shownFacts(facts []Fact) (shown []Fact) {
	for _, f := range facts {
		if value := text.Head(text.Line(f.Value), maxBlock); value != "" {
			shown = append(shown, Fact{f.Label, value})
		}
	}
	return shown
}

// Name is what a run is called: its flow's or suite's name, or else its project's.
func Name(r store.Run) string { return text.Line(cmp.Or(r.Name, r.ProjectName, "proctor")) }
