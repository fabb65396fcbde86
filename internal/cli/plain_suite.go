package cli

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/proctor-qa/proctor/internal/runner"
	"github.com/proctor-qa/proctor/internal/text"
	"github.com/proctor-qa/proctor/report"
	"github.com/proctor-qa/proctor/store"
)

// flowPrinter writes a line for each of a suite's flows as it ends.
type flowPrinter struct {
	std *streams
	// started and printed are by the flow's step number.
	started map[int]time.Time
	printed map[int]bool
}

func newFlowPrinter(std *streams) *flowPrinter {
	return &flowPrinter{std: std, started: map[int]time.Time{}, printed: map[int]bool{}}
}

func (p *flowPrinter) print(event store.Event) {
	switch {
	// The notices that are kept come at the end, where they are read.
	case event.Kind == store.EventNotice && !event.Kept:
		p.std.printLine("[-] %s", text.Line(event.Text))
	case event.Kind != store.EventStep || event.Status == store.Pending:
	case event.Status == store.Running:
		if p.started[event.Step].IsZero() {
			p.started[event.Step] = event.Time
		}
	case !p.printed[event.Step]:
		p.printed[event.Step] = true
		run := store.Run{Status: event.Status, Flaky: event.Flaky}
		if event.Known {
			run.KnownFailures = 1
		}
		printFlowLine(p.std, report.StandingOf(run), event.Text, event.Reason, p.started[event.Step], event.Time)
	}
}

func printFlowLine(std *streams, standing report.Standing, name, reason string, start, end time.Time) {
	line := fmt.Sprintf("%-10s %s", strings.ToUpper(string(standing)), text.Line(name))
	if !start.IsZero() && !end.IsZero() {
		line += fmt.Sprintf(" (%s)", text.Duration(end.Sub(start)))
	}
	if reason != "" {
		line += ": " + text.Head(text.Line(reason), shownLineLength)
	}
	std.printLine("%s", line)
}

// printSuiteFailures gives each flow that did not pass cleanly, the worst first, and then the suite's notices.
func printSuiteFailures(std *streams, result store.SuiteResult) {
	shown, hidden := 0, 0
	for _, f := range report.Flows(result) {
		standing := report.StandingOf(f.Run)
		failures := report.FlowFailures(f)
		if standing != report.Unfinished && len(failures) > 0 && shown < shownProblems {
			// The flow's own line has told of its teardown.
			why, _, _ := strings.Cut(report.Why(f), runner.TeardownFailed)
			heading := fmt.Sprintf("%s %s: %s", strings.ToUpper(string(standing)), text.Line(f.Name), why)
			std.printLine("\n%s", strings.TrimRight(heading, ";: "))
			for _, failure := range failures {
				shown++
				if shown <= shownProblems {
					printFailure(std, failure)
				} else {
					hidden++
				}
			}
			if f.ID != "" && result.ID != "" {
				std.printLine("  More: proctor run report %s", f.ID)
			}
		} else if standing != report.Unfinished {
			hidden += len(failures)
		}
		printPendingTeardown(std, f.Result)
	}
	if hidden > 0 {
		std.printLine("\nNot shown here: %s. --html and --json have them all.", text.Count(hidden, "more failure"))
	}
	for _, list := range report.OtherFindings(result) {
		std.printLine("\n%s:", list.Heading)
		var lines []string
		for _, f := range list.Findings {
			lines = append(lines, text.Line(fmt.Sprintf("%s %s: %s (%s)", f.ID, f.Flow, f.Title, report.Remarks(f))))
		}
		for _, line := range text.FirstFew(lines, shownProblems) {
			std.printLine("  %s", line)
		}
	}
	notices := slices.Concat(result.Notices, text.FirstFew(flowNotices(result), shownProblems))
	if len(notices) > 0 {
		std.printLine("")
	}
	for _, notice := range notices {
		std.printLine("Notice: %s", text.Line(notice))
	}
}

// flowNotices gives each notice of a suite's flows once, after the name of the first flow that has it.
func flowNotices(result store.SuiteResult) (notices []string) {
	seen := map[string]bool{}
	for _, f := range result.Runs {
		for _, notice := range f.Notices {
			if !seen[notice] && !slices.Contains(result.Notices, notice) {
				notices = append(notices, f.Name+": "+notice)
			}
			seen[notice] = true
		}
	}
	return notices
}

func printFailure(std *streams, f report.Failure) {
	title := text.Line(f.Title)
	if f.Place != "" {
		title = f.Place + ": " + title
	}
	if len(f.Misses) == 0 && f.Step.Reason != "" {
		title += fmt.Sprintf(" (%s: %s)", f.Step.Status, text.Head(text.Line(f.Step.Reason), shownLineLength))
	}
	std.printLine("  %s", title)
	for _, miss := range f.Misses {
		printExcerpt(std, "    not met  | ", text.Line(miss.Text))
		printExcerpt(std, "    because  | ", miss.Reason)
		printExcerpt(std, "    expected | ", miss.Expected)
		printExcerpt(std, "    actual   | ", miss.Actual)
	}
	for _, found := range f.Findings {
		std.printLine("    finding  | %s (%s, %s)", found.ID, found.Severity,
			strings.Join(findingLabels([]store.Finding{found}), ", "))
	}
}
