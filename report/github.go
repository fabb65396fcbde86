package report

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/proctor-qa/proctor/internal/text"
	"github.com/proctor-qa/proctor/store"
)

const (
	// MaxStepSummary is the size past which GitHub drops a step's whole summary.
	MaxStepSummary = 1 << 20
	// maxAnnotations keeps the log short. GitHub shows a step's first ten errors and ten warnings.
	maxAnnotations = 50
)

// StepSummary returns Markdown to append to a GitHub step's summary, in at most room bytes.
func StepSummary(s store.SuiteResult, room int) string {
	const cut = "\n\nThe report is cut here, at GitHub's limit. `--html` and `--json` have the rest.\n"
	// An empty line separates it from whatever the step wrote before.
	markdown := "\n" + SuiteMarkdown(s)
	if len(markdown) <= room {
		return markdown
	}
	end := strings.LastIndexByte(markdown[:max(0, room-len(cut))], '\n')
	return when(end > 0, markdown[:max(0, end)]+cut)
}

// Annotations returns GitHub workflow commands, one to a line, that mark each failure at its line of the flow's file.
// What does not fail the run, being known or flaky, is a warning.
func Annotations(s store.SuiteResult) string {
	var errors, warnings []string
	for _, f := range Flows(s) {
		if f.Triage != nil && len(f.Triage.Changes) > 0 {
			errors, warnings = guardAnnotations(f.Triage.Changes)
			continue
		}
		standing := StandingOf(f.Run)
		failures := FlowFailures(f)
		before := len(errors)
		// Steps that were blocked by a failure would crowd out the failures of other flows.
		if slices.ContainsFunc(failures, func(f Failure) bool {
			return f.Step.Status == store.Failed && f.Known == (standing == Known)
		}) {
			failures = slices.DeleteFunc(failures, func(f Failure) bool {
				return f.Step.Status == store.Blocked && len(f.Findings) == 0
			})
		}
		for _, failure := range failures {
			title := Name(f.Run) + ": " + failure.Title
			file := cmp.Or(failure.Step.File, f.File)
			switch {
			case failure.Known:
				warnings = append(warnings, annotation("warning", file, failure.Step.Line, title+" (known)", failure.Lines()))
			case f.Status == store.Passed:
				warnings = append(warnings,
					annotation("warning", file, failure.Step.Line, title+" (flaky)", join("\n", Why(f), failure.Lines())))
			default:
				errors = append(errors, annotation("error", file, failure.Step.Line, title, failure.Lines()))
			}
		}
		if standing == Flaky && len(failures) == 0 {
			warnings = append(warnings, annotation("warning", f.File, 0, Name(f.Run)+" (flaky)", Why(f)))
		}
		if f.Status != store.Passed && len(errors) == before {
			errors = append(errors, annotation("error", f.File, 0, Name(f.Run)+": "+string(f.Status), f.Reason))
		}
	}
	if s.Status != store.Passed && len(errors) == 0 {
		errors = append(errors, annotation("error", s.File, 0, Name(s.Run)+": "+string(s.Status), s.Reason))
	}
	return strings.Join(append(errors[:min(len(errors), maxAnnotations)],
		warnings[:min(len(warnings), maxAnnotations)]...), "")
}

// guardAnnotations marks each change at its line. Those that weaken a test come first, since GitHub shows only a few.
func guardAnnotations(changes []store.GuardedChange) (errors, warnings []string) {
	var unjudged []string
	for _, c := range changes {
		switch {
		case c.Kind == store.Weakened:
			errors = append(errors, annotation("error", c.Path, c.Line, "Weakens a test: "+c.Rule, c.Message))
		case c.Tolerated:
			warnings = append(warnings, annotation("warning", c.Path, c.Line, "Cannot be judged: "+c.Rule, c.Message))
		default:
			unjudged = append(unjudged, annotation("error", c.Path, c.Line, "Cannot be judged: "+c.Rule, c.Message))
		}
	}
	return append(errors, unjudged...), warnings
}

func annotation(level, file string, line int, title, message string) string {
	property := strings.NewReplacer("%", "%25", ":", "%3A", ",", "%2C")
	properties := join(",", when(file != "", "file="+property.Replace(text.InertLog(text.Line(file)))),
		when(file != "" && line > 0, fmt.Sprint("line=", line)),
		"title="+property.Replace(text.InertLog(text.Head(text.Line(title), maxRowTitle))))
	message = text.InertLog(text.Head(text.Clean(cmp.Or(message, title)), maxBlock))
	return fmt.Sprintf("::%s %s::%s\n", level, properties, strings.NewReplacer("%", "%25", "\n", "%0A").Replace(message))
}
