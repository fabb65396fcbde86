package report

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/proctor-qa/proctor/internal/text"
	"github.com/proctor-qa/proctor/store"
)

// Failure is a step that did not pass, or in which something was found that fails the run. Its text is not yet escaped.
type Failure struct {
	// Step is zero for a finding that belongs to no step.
	Step store.Step
	// Title is the step's, or else the finding's.
	Title string
	// Place is the flow's file and line, where they are known.
	Place  string
	Misses []Miss
	// Findings has one finding for each of the step's problems.
	Findings []store.Finding
	// Known means that the suite has set all of it aside.
	Known bool
}

// Miss is a claim that did not hold. Where Expected and Actual are empty, Reason says why.
type Miss struct{ Text, Reason, Expected, Actual string }

// Failures lists what went wrong in a run, in the order of its steps.
func Failures(r store.Result) (failures []Failure) {
	byStep := map[string][]store.Finding{}
	var counted []store.Finding
	for _, problem := range store.Problems(r.Findings) {
		if f := problem[0]; f.Known != nil ||
			f.Status != store.FindingIgnored && f.Status != store.FindingFixed && failsRun(r.Run, f) {
			byStep[f.Step] = append(byStep[f.Step], f)
			counted = append(counted, f)
		}
	}
	failedSteps := map[string]bool{}
	for _, s := range r.Steps {
		failedSteps[s.ID] = failedSteps[s.ID] || s.WentWrong()
	}
	for _, s := range r.Steps {
		// In a loop, a step's findings go with its first visit that went wrong.
		if found := byStep[s.ID]; s.WentWrong() || len(found) > 0 && !failedSteps[s.ID] {
			failures = append(failures, newFailure(r.Run, s, found))
			delete(byStep, s.ID)
		}
	}
	for _, f := range counted {
		if _, left := byStep[f.Step]; left {
			failures = append(failures, newFailure(r.Run, store.Step{}, []store.Finding{f}))
		}
	}
	return failures
}

// isKnownFailure reports whether a step went wrong only because of a known failure: its own, or one in a step that it
// depends on.
func isKnownFailure(r store.Run, s store.Step) bool {
	return s.WentWrong() && (s.Known || r.Status == store.Passed && r.KnownFailures > 0)
}

func newFailure(r store.Run, s store.Step, found []store.Finding) Failure {
	failure := Failure{Step: s, Title: phasePrefix(s) + s.Title, Place: fileAndLine(r, s), Findings: found}
	failure.Known = isKnownFailure(r, s) ||
		!s.WentWrong() && !slices.ContainsFunc(found, func(f store.Finding) bool { return f.Known == nil })
	if s.Title == "" && len(found) > 0 {
		failure.Title = found[0].Title
	}
	for _, c := range s.Criteria {
		if c.Result == store.NotMet || c.Expected != "" {
			failure.Misses = append(failure.Misses, Miss{c.Text, when(c.Expected == "", c.Reason), c.Expected, c.Actual})
		}
	}
	// A failed check's finding says again what its criteria say.
	if !slices.ContainsFunc(failure.Misses, func(m Miss) bool { return m.Expected != "" }) {
		for _, f := range found {
			if f.Expected+f.Actual != "" {
				failure.Misses = append(failure.Misses, Miss{Text: f.Title, Expected: f.Expected, Actual: f.Actual})
			}
		}
	}
	return failure
}

func fileAndLine(r store.Run, s store.Step) string {
	file := text.Line(cmp.Or(s.File, r.File))
	return file + when(file != "" && s.Line > 0, fmt.Sprint(":", s.Line))
}

// FlowFailures gives a flow's failures, or for a flaky pass those of its last failed attempt.
func FlowFailures(f store.FlowResult) []Failure {
	earlier := slices.DeleteFunc(Failures(failedAttempt(f)), func(f Failure) bool { return f.Known })
	return append(earlier, Failures(f.Result)...)
}

// FindingList is a heading, and one finding for each problem under it.
type FindingList struct {
	Heading  string
	Findings []store.Finding
}

// OtherFindings gives what a suite's failures leave out: the findings that fail no flow, and those that were fixed.
func OtherFindings(s store.SuiteResult) []FindingList {
	minor := FindingList{Heading: "Also found, failing no flow"}
	fixed := FindingList{Heading: "Fixed since an earlier run"}
	for _, f := range s.Runs {
		p := classifyProblems(f.Result)
		for _, problem := range p.open {
			if !failsRun(f.Run, problem[0]) {
				minor.Findings = append(minor.Findings, problem[0])
			}
		}
		for _, problem := range p.fixed {
			fixed.Findings = append(fixed.Findings, problem[0])
		}
	}
	return slices.DeleteFunc([]FindingList{minor, fixed}, func(list FindingList) bool { return len(list.Findings) == 0 })
}

// Remarks gives a finding's severity, and says whether it is new, known or still there.
func Remarks(f store.Finding) string {
	age := cmp.Or(KnownReason(f), when(f.New, "new"), when(f.Status != store.FindingFixed, "still there"))
	return join(", ", humanize(f.Severity), when(f.Unconfirmed, "unconfirmed"), age)
}

// Why says in one line why a flow did not pass cleanly. It is empty for one that did, unless its run gave a reason.
func Why(f store.FlowResult) string {
	if f.Status != store.Passed || !f.Flaky && f.KnownFailures == 0 {
		return text.Line(f.Reason)
	}
	return join("; ",
		when(f.Flaky, fmt.Sprintf("passed on attempt %d, having failed", max(2, f.Attempt, len(f.Earlier)+1))),
		when(f.KnownFailures > 0, text.Count(f.KnownFailures, "known failure")))
}

// KnownReason says why a finding is set aside, and until when. It is empty for one that is not.
func KnownReason(f store.Finding) string {
	if f.Known == nil {
		return ""
	}
	return text.Line("known: " + f.Known.Describe())
}

// Lines gives a failure as plain text, without its title and place.
func (f Failure) Lines() string {
	lines := []string{when(len(f.Misses) == 0, f.Step.Reason)}
	for _, m := range f.Misses[:min(len(f.Misses), maxItems)] {
		lines = append(lines, m.Text, m.Reason, labelled("Expected", m.Expected), labelled("Actual", m.Actual))
	}
	for _, found := range f.Findings[:min(len(f.Findings), maxItems)] {
		lines = append(lines, join("; ", fmt.Sprintf("Finding %s: %s", found.ID, found.Title), KnownReason(found)))
	}
	return strings.TrimSpace(text.Clean(join("\n", lines...)))
}
