package cli

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/proctor-qa/proctor/flow"
	"github.com/proctor-qa/proctor/internal/browser"
	"github.com/proctor-qa/proctor/internal/check"
	"github.com/proctor-qa/proctor/internal/runner"
	"github.com/proctor-qa/proctor/internal/text"
	"github.com/proctor-qa/proctor/report"
	"github.com/proctor-qa/proctor/store"
)

const (
	shownOutputLines = 4
	shownLineLength  = 200
	shownProblems    = 50
	// minProgressInterval keeps status lines from flooding a CI log.
	minProgressInterval = 2 * time.Second
)

func headline(run store.Run) string {
	parts := []string{fmt.Sprintf("Run %s of %s", run.ID, cmp.Or(run.ProjectName, string(run.Kind))), run.Coder}
	if run.Sandbox != "" {
		parts = append(parts, "sandbox: "+run.Sandbox)
	}
	return strings.Join(slices.DeleteFunc(parts, func(p string) bool { return p == "" }), ", ")
}

// eventPrinter writes a run's events as plain lines. Each line starts with
// proctor's own mark, so that a tool's output cannot pass for a verdict or for
// a CI runner's command.
type eventPrinter struct {
	std          *streams
	lastProgress time.Time
	// phases is by step number.
	phases map[int]flow.Phase
}

func newEventPrinter(std *streams) *eventPrinter {
	return &eventPrinter{std: std, phases: map[int]flow.Phase{}}
}

func (p *eventPrinter) print(event store.Event) {
	if event.Phase != flow.PhaseTest {
		p.phases[event.Step] = event.Phase
	}
	tag := "[-]"
	if event.Step > 0 {
		tag = "[" + stepLabel(event.Step, event.Visit, p.phases[event.Step]) + "]"
	}
	switch event.Kind {
	case store.EventStep:
		if event.Status == store.Running {
			p.std.printLine("%s %s", tag, text.Line(event.Text))
		} else {
			p.std.printLine("%s %s", tag,
				statusLine(event.Status, event.Text+stepSuffix(event.Flaky, event.Known), event.Reason))
		}
	case store.EventText:
		printExcerpt(p.std, tag+"   > ", event.Text)
	case store.EventCall:
		tool := "$"
		if event.Tool != store.ShellTool {
			tool = event.Tool
		}
		printExcerpt(p.std, fmt.Sprintf("%s   #%d %s ", tag, event.Call, tool), event.Text)
	case store.EventResult:
		if event.Exit == nil || *event.Exit == 0 {
			printExcerpt(p.std, tag+"   | ", check.WithoutHeaders(event.Tool, event.Text))
			return
		}
		printTail(p.std, tag+"   | ", event.Text)
		p.std.printLine("%s   | (exit status %d)", tag, *event.Exit)
	case store.EventNotice:
		p.std.printLine("%s %s", tag, text.Line(event.Text))
	case store.EventProgress:
		if event.Time.Sub(p.lastProgress) >= minProgressInterval {
			p.lastProgress = event.Time
			p.std.printLine("%s %s", tag, text.Line(event.Text))
		}
	case store.EventRun, store.EventOutput:
	}
}

func stepLabel(number, visit int, phase flow.Phase) string {
	label := fmt.Sprint(number)
	if phase != flow.PhaseTest {
		label += ", " + string(phase)
	}
	if visit > 1 {
		label += fmt.Sprint(", visit ", visit)
	}
	return label
}

func statusLine(status store.Status, title, reason string) string {
	line := strings.ToUpper(string(status)) + " " + text.Line(title)
	if reason != "" {
		line += " (" + text.Line(reason) + ")"
	}
	return line
}

func printExcerpt(std *streams, prefix, body string) {
	body = strings.TrimSpace(body)
	shown := 0
	for line := range strings.Lines(body) {
		if shown == shownOutputLines {
			std.printLine("%s… %s", prefix, text.Count(strings.Count(body, "\n")+1-shown, "more line"))
			return
		}
		std.printLine("%s%s", prefix, text.Head(strings.TrimRight(line, "\n"), shownLineLength))
		shown++
	}
}

// printTail gives the last lines of a command that failed, where its error is.
func printTail(std *streams, prefix, output string) {
	lines := slices.Collect(strings.Lines(strings.TrimSpace(output)))
	if earlier := len(lines) - 2*shownOutputLines; earlier > 0 {
		std.printLine("%s… %s", prefix, text.Count(earlier, "earlier line"))
		lines = lines[earlier:]
	}
	for _, line := range lines {
		printExcerpt(std, prefix, line)
	}
}

// printStepStatuses gives the lines that following the run would have given, in brief.
func printStepStatuses(std *streams, result store.SuiteResult) {
	if result.Kind == store.KindSuite {
		for _, f := range result.Runs {
			printFlowLine(std, report.StandingOf(f.Run), f.Name, report.Why(f), f.Started, f.Ended)
		}
		return
	}
	for _, notice := range result.Notices {
		std.printLine("[-] %s", text.Line(notice))
	}
	for _, step := range result.Steps {
		std.printLine("[%s] %s", stepLabel(step.Number, step.Visit, step.Phase),
			statusLine(step.Status, step.Title+stepSuffix(step.Flaky, step.Known), step.Reason))
	}
}

func stepSuffix(flaky, known bool) string {
	switch {
	case flaky:
		return " [flaky]"
	case known:
		return " [known]"
	}
	return ""
}

// printFailedChecks gives what each failed check expected beside what it found.
func printFailedChecks(std *streams, result store.Result) {
	count := 0
	for _, step := range result.Steps {
		for _, c := range step.Criteria {
			if c.Expected == "" && !c.Stale {
				continue
			}
			count++
			if count == 1 {
				std.printLine("\nFailed checks:")
			}
			if count <= shownProblems {
				printFailedCheck(std, step, c)
			}
		}
	}
	if count > shownProblems {
		std.printLine("  and %d more", count-shownProblems)
	}
}

// printLastPages says where the picture of each failed browser step is.
func printLastPages(std *streams, result store.Result) {
	for _, step := range result.Steps {
		for _, artifact := range step.Artifacts {
			if artifact.Name == browser.LastPageName && artifact.ScreenshotOf != "" {
				std.printLine("Screenshot of step %d: %s", step.Number, text.Line(artifact.Path))
			}
		}
	}
}

func printFailedCheck(std *streams, step store.Step, c store.Criterion) {
	std.printLine("  [%s] %s", stepLabel(step.Number, step.Visit, step.Phase), text.Line(c.Text))
	if step.File != "" && step.Line > 0 {
		std.printLine("    at       | %s:%d", text.Line(step.File), step.Line)
	}
	printExcerpt(std, "    expected | ", c.Expected)
	printExcerpt(std, "    actual   | ", c.Actual)
	if c.Stale {
		std.printLine(
			"    The check is stale: the evidence shows that this still holds. `proctor flow pin` offers a new check.",
		)
	}
}

// printPendingTeardown lists the teardown that a kill left to do. A run that got to its end has that in its reason.
func printPendingTeardown(std *streams, result store.Result) {
	pending := result.TeardownOwed()
	if len(pending) == 0 || strings.Contains(result.Reason, runner.TeardownFailed) {
		return
	}
	std.printLine("\nTeardown still to do, with `proctor run teardown %s`:", result.ID)
	for _, step := range pending {
		std.printLine("  [%d] %s", step.Number, statusLine(step.Status, step.Title, step.Reason))
	}
}

// printRunSummary gives what went wrong in a run, what it tested, and its result.
func printRunSummary(std *streams, result store.SuiteResult) {
	if result.Kind == store.KindSuite {
		printSuiteFailures(std, result)
	} else {
		printProblems(std, result.Result)
	}
	if result.Summary != "" {
		std.printLine("\nSummary: %s", text.Line(result.Summary))
	}
	std.printLine("")
	for _, fact := range report.Tested(result.Result) {
		std.printLine("%s: %s", fact.Label, fact.Value)
	}
	if result.Kind == store.KindSuite {
		std.printLine("Flows: %s", report.Counts(result))
	}
	printOutcome(std, result)
}

func printProblems(std *streams, result store.Result) {
	if result.Triage != nil {
		printTriage(std, result)
	}
	printFailedChecks(std, result)
	printLastPages(std, result)
	problems := store.Problems(result.Findings)
	if len(problems) > 0 {
		std.printLine("\nFindings:")
	}
	for i, problem := range problems {
		if i == shownProblems {
			std.printLine("  and %d more", len(problems)-i)
			break
		}
		f := problem[0]
		std.printLine("  %s  %-8s %s (%s)", f.ID, f.Severity, text.Line(f.Title), strings.Join(findingLabels(problem), ", "))
	}
	if fixed := len(result.FixedProblems()); fixed > 0 {
		std.printLine("\nFixed since an earlier run: %s", text.Count(fixed, "problem"))
	}
	printPendingTeardown(std, result)
}

func printOutcome(std *streams, result store.SuiteResult) {
	outcome := strings.ToUpper(string(result.Status))
	if caveat := report.Caveat(result); caveat != "" {
		outcome += " (" + caveat + ")"
	}
	if result.Outcome != "" {
		outcome = fmt.Sprintf("%s (%s)", strings.ToUpper(result.Outcome), result.ReasonCode)
	}
	if result.Reason != "" {
		outcome += ": " + text.Line(result.Reason)
	}
	std.printWrapped("", 0, outcome)
	if result.Status != store.Running {
		line := fmt.Sprintf("%s, %s, %s.", text.Duration(result.Ended.Sub(result.Started)),
			text.Count(result.Usage.ModelCalls, "model call"), result.Usage.Money())
		// Merged shards are in no store.
		if result.ID != "" {
			line += " Report: proctor run report " + result.ID
		}
		std.printLine("%s", line)
	}
	if result.Triage != nil && result.Triage.Next != "" {
		std.printLine("Next: %s", result.Triage.Next)
	}
}

func findingLabels(problem []store.Finding) []string {
	f := problem[0]
	list := []string{"still there"}
	switch {
	case f.Known != nil:
		list = []string{report.KnownReason(f)}
	case f.Status == store.FindingIgnored:
		list = []string{"ignored"}
	case store.IsNew(problem):
		list = []string{"new"}
	}
	if f.Blocking {
		list = append(list, "blocking")
	}
	if f.Unconfirmed {
		list = append(list, "unconfirmed")
	}
	if place := problemLocation(problem); f.Page != "" {
		list = append(list, "on "+place)
	}
	return list
}

// problemLocation names the step or the pages that a problem was seen on.
func problemLocation(problem []store.Finding) string {
	if len(problem) > 1 {
		return text.Count(len(problem), "page")
	}
	return cmp.Or(problem[0].Page, problem[0].Step)
}
