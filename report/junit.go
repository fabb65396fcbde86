package report

import (
	"cmp"
	"encoding/xml"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/proctor-qa/proctor/flow"
	"github.com/proctor-qa/proctor/internal/text"
	"github.com/proctor-qa/proctor/store"
)

// maxCaseText bounds the text of one test case.
const maxCaseText = 32 << 10

type junitFile struct {
	XMLName xml.Name `xml:"testsuites"`
	junitTotals
	Suites []junitSuite `xml:"testsuite"`
}

type junitTotals struct {
	Name     string `xml:"name,attr"`
	Tests    int    `xml:"tests,attr"`
	Failures int    `xml:"failures,attr"`
	Errors   int    `xml:"errors,attr"`
	Time     string `xml:"time,attr"`
}

type junitSuite struct {
	junitTotals
	// The schema allows Skipped here, and not on the file's root.
	Skipped    int             `xml:"skipped,attr"`
	File       string          `xml:"file,attr,omitempty"`
	Timestamp  string          `xml:"timestamp,attr,omitempty"`
	Properties []junitProperty `xml:"properties>property"`
	Cases      []junitCase     `xml:"testcase"`
	Output     string          `xml:"system-out,omitempty"`
}

type junitProperty struct {
	Name  string `xml:"name,attr"`
	Value string `xml:"value,attr"`
}

type junitCase struct {
	Name      string        `xml:"name,attr"`
	ClassName string        `xml:"classname,attr"`
	Time      string        `xml:"time,attr"`
	Failure   *junitOutcome `xml:"failure"`
	Error     *junitOutcome `xml:"error"`
	Skipped   *junitOutcome `xml:"skipped"`
	// Flaky is the mark that Maven's Surefire gives a test that passed on a rerun.
	Flaky  *junitOutcome `xml:"flakyFailure"`
	Output string        `xml:"system-out,omitempty"`
}

type junitOutcome struct {
	Message string `xml:"message,attr"`
	Type    string `xml:"type,attr,omitempty"`
	Text    string `xml:",chardata"`
}

// JUnit returns the run as JUnit XML, with a test case for each visit to a
// step. Whatever was not shown to pass or fail is an error, as is a failure in
// setup or teardown. Only a run that passed gives a file with neither failures nor errors.
func JUnit(r store.Result) ([]byte, error) { return SuiteJUnit(store.SuiteResult{Result: r}) }

// SuiteJUnit is like JUnit, with a testsuite for each of a suite's flows. It follows the schema of Jenkins' xunit
// plugin.
func SuiteJUnit(s store.SuiteResult) ([]byte, error) {
	file := junitFile{junitTotals: junitTotals{Name: Name(s.Run), Time: seconds(s.Started, s.Ended)}}
	if s.Kind != store.KindSuite {
		file.add(flowSuite(store.FlowResult{Result: s.Result}, Tested(s.Result)), "")
	} else {
		for _, f := range s.Runs {
			// A flow that never started knows nothing of what was tested.
			tested := s.Result
			if len(f.Tested) > 0 {
				tested.Tested = f.Tested
			}
			file.add(flowSuite(f, Tested(tested)), file.Name)
		}
		own := newJUnitSuite(s.Run, Tested(s.Result))
		own.Time = seconds(s.Started, s.Started) // Servers add up the times of all testsuites.
		own.addEnding(s.Run, file.junitTotals)
		if own.Tests > 0 {
			file.add(own, "")
		}
	}
	body, err := xml.MarshalIndent(file, "", "  ")
	if err != nil {
		return nil, err
	}
	return slices.Concat([]byte(xml.Header), body, []byte("\n")), nil
}

func (f *junitFile) add(suite junitSuite, parent string) {
	for i := range suite.Cases {
		suite.Cases[i].ClassName = join(".", parent, suite.Name)
	}
	f.Suites = append(f.Suites, suite)
	f.Tests += suite.Tests
	f.Failures += suite.Failures
	f.Errors += suite.Errors
}

func newJUnitSuite(r store.Run, tested []Fact) junitSuite {
	suite := junitSuite{
		junitTotals: junitTotals{Name: Name(r), Time: seconds(r.Started, r.Ended)}, File: text.Line(r.File),
	}
	if !r.Started.IsZero() {
		suite.Timestamp = r.Started.UTC().Format("2006-01-02T15:04:05")
	}
	suite.Properties = []junitProperty{
		{"run", r.ID}, {"status", string(r.Status)},
		{"reason", text.Line(r.Reason)}, {"partial", strconv.FormatBool(r.Partial)},
	}
	if r.Flaky {
		suite.Properties = append(suite.Properties, junitProperty{"flaky", "true"})
	}
	suite.Output = noticesText(r)
	for _, fact := range tested {
		suite.Properties = append(suite.Properties, junitProperty{strings.ToLower(fact.Label), fact.Value})
	}
	return suite
}

func noticesText(r store.Run) string {
	return text.Head(strings.Join(mapped(r.Notices, text.Line), "\n"), maxCaseText)
}

func flowSuite(r store.FlowResult, tested []Fact) junitSuite {
	suite := newJUnitSuite(r.Run, tested)
	p := classifyProblems(r.Result)
	byStep := map[string][][]store.Finding{}
	for _, problem := range slices.Concat(p.open, p.known) {
		byStep[problem[0].Step] = append(byStep[problem[0].Step], problem)
	}
	failedSteps := map[string]bool{}
	knownSteps := map[string]bool{}
	pendingTeardown := r.TeardownOwed()
	earlier := Failures(failedAttempt(r))
	for _, step := range r.Steps {
		c := stepCase(r.Run, step, byStep[step.ID])
		if slices.ContainsFunc(pendingTeardown, func(s store.Step) bool { return s.Number == step.Number }) {
			c.markTeardownPending(step, r.ID)
		}
		if step.Flaky && step.Status == store.Passed {
			c.Flaky = flakyOutcome(slices.DeleteFunc(slices.Clone(earlier), func(f Failure) bool {
				return f.Step.ID != step.ID
			}))
		}
		suite.add(c)
		failedSteps[step.ID] = failedSteps[step.ID] || step.Status == store.Failed && !isKnownFailure(r.Run, step)
		knownSteps[step.ID] = knownSteps[step.ID] || isKnownFailure(r.Run, step)
	}
	for _, problem := range slices.Concat(p.open, p.known) {
		f := problem[0]
		name := fmt.Sprintf("%s (%s)", text.Head(text.Line(f.Title), maxRowTitle), f.ID)
		if f.Known != nil && !knownSteps[f.Step] {
			suite.add(junitCase{
				Name: name, Skipped: newOutcome("known", KnownReason(f), new(shownCommands).problemText(problem)),
			})
		} else if f.Known == nil && failsRun(r.Run, f) && !failedSteps[f.Step] {
			suite.add(junitCase{
				Name: name, Failure: newOutcome(string(f.Severity), f.Title, new(shownCommands).problemText(problem)),
			})
		}
	}
	if r.Flaky && r.Status == store.Passed &&
		!slices.ContainsFunc(suite.Cases, func(c junitCase) bool { return c.Flaky != nil }) {
		suite.add(junitCase{Name: "run", Flaky: flakyOutcome(earlier), Output: flakyStep})
	}
	suite.addEnding(r.Run, suite.junitTotals)
	return suite
}

func flakyOutcome(earlier []Failure) *junitOutcome {
	details := mapped(earlier, func(f Failure) string { return join("\n", labelled("At", f.Place), f.Lines()) })
	return newOutcome("flaky", flakyStep, strings.Join(details, "\n\n"))
}

// addEnding adds a test case for the run itself, if the cases counted in shown do not reflect its status.
func (s *junitSuite) addEnding(r store.Run, shown junitTotals) {
	ending := newOutcome(string(r.Status), cmp.Or(r.Reason, "the run is "+string(r.Status)), r.Reason)
	switch {
	case r.Status == store.Passed && shown.Tests == 0:
		s.add(junitCase{Name: "run"})
	case r.Status == store.Failed && shown.Failures == 0:
		s.add(junitCase{Name: "run", Failure: ending})
	case r.Status != store.Passed && r.Status != store.Failed && shown.Errors == 0:
		s.add(junitCase{Name: "run", Error: ending})
	}
}

func (s *junitSuite) add(c junitCase) {
	c.Time = cmp.Or(c.Time, "0.000")
	s.Cases = append(s.Cases, c)
	s.Tests++
	switch {
	case c.Failure != nil:
		s.Failures++
	case c.Error != nil:
		s.Errors++
	case c.Skipped != nil:
		s.Skipped++
	}
}

// failsRun reports whether f is among the reasons why r did not pass.
func failsRun(r store.Run, f store.Finding) bool {
	return r.Status != store.Passed && !f.Unconfirmed && (f.Blocking || f.Severity.Reaches(cmp.Or(r.FailOn, store.High)))
}

func stepCase(r store.Run, s store.Step, problems [][]store.Finding) junitCase {
	// CI servers follow a test by its name, so the name holds no number that an edit would shift.
	name := fmt.Sprintf("%s (%s%s)", text.Head(text.Line(s.Title), maxRowTitle),
		text.Line(s.ID), when(s.Visit > 1, fmt.Sprint(", visit ", s.Visit)))
	c := junitCase{Name: phasePrefix(s) + name, Time: seconds(s.Started, s.Ended)}
	// A CI server shows each case by itself.
	var shown shownCommands
	met, others := splitCriteria(s.Criteria)
	details := mapped(append(others, met...), func(c store.Criterion) string {
		return join("\n", humanize(c.Result)+": "+c.Text, when(c.Expected == "", c.Reason),
			labelled("Expected", c.Expected), labelled("Actual", c.Actual),
			when(c.Stale, "Stale: "+staleCheck), labelled("Seen, not quoted, in", c.Seen), shown.transcript(c.Evidence, s.ID))
	})
	details = append(details, when(s.WentWrong(), labelled("At", fileAndLine(r, s))),
		when(s.Flaky, flakyStep), when(s.CarriedFrom != "", "carried over from run "+s.CarriedFrom))
	if s.CarriedFrom != "" {
		// The notices say what has changed since, and few servers show a testsuite's output.
		details = append(details, noticesText(r))
	}
	details = append(details, mapped(s.Artifacts, func(a store.Artifact) string { return "Kept: " + a.Path })...)
	details = append(details, mapped(problems, shown.problemText)...)
	result := newOutcome(string(s.Status), cmp.Or(s.Reason, stepStatus(s.Status)), join("\n\n", details...))
	switch {
	case s.Status == store.Passed:
		c.Output = result.Text
	case isKnownFailure(r, s):
		reasons := mapped(problems, func(problem []store.Finding) string { return KnownReason(problem[0]) })
		c.Skipped = newOutcome("known",
			cmp.Or(join("; ", slices.Compact(reasons)...), join(": ", "after a known failure", s.Reason)), result.Text)
	case s.Status == store.Failed && s.Phase == flow.PhaseTest:
		c.Failure = result
	case s.Status == store.Skipped:
		c.Skipped = &junitOutcome{Message: result.Message}
	default:
		c.Error = result
	}
	return c
}

// markTeardownPending turns the case of a teardown step that is still to be done into an error, even if it was only
// skipped.
func (c *junitCase) markTeardownPending(s store.Step, runID string) {
	if c.Error == nil {
		c.Error = newOutcome(string(s.Status), cmp.Or(s.Reason, stepStatus(s.Status)), "")
		c.Skipped = nil
	}
	c.Error.Text = join("\n\n",
		"What this step removes may be left. `proctor run teardown "+runID+"` runs it.", c.Error.Text)
}

func labelled(label, value string) string {
	return when(value != "", label+": "+text.Head(value, maxBlock))
}

func newOutcome(kind, message, details string) *junitOutcome {
	return &junitOutcome{
		Type: kind, Message: text.Head(text.Line(message), maxInline), Text: text.Head(text.Clean(details), maxCaseText),
	}
}

func (c *shownCommands) problemText(problem []store.Finding) string {
	f := problem[0]
	pages := pagesOf(problem)
	return join("\n",
		fmt.Sprintf("[%s%s] %s", f.Severity, when(f.Unconfirmed, ", unconfirmed"), f.Title),
		labelled("Finding", join("; ", f.ID, KnownReason(f))),
		labelled("Target", f.Target),
		labelled("On "+text.Count(len(pages), "page"), strings.Join(pages[:min(len(pages), maxPages)], " ")),
		labelled("Expected", f.Expected), labelled("Actual", f.Actual),
		labelled("To reproduce", c.reproduce(f)), labelled("How to fix", f.Hint),
	)
}

func seconds(start, end time.Time) string {
	if start.IsZero() || end.Before(start) {
		end = start
	}
	return fmt.Sprintf("%.3f", end.Sub(start).Seconds())
}
