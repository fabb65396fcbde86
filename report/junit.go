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
	Suite junitSuite `xml:"testsuite"`
}

type junitTotals struct {
	Name     string `xml:"name,attr"`
	Tests    int    `xml:"tests,attr"`
	Failures int    `xml:"failures,attr"`
	Errors   int    `xml:"errors,attr"`
	Skipped  int    `xml:"skipped,attr"`
	Time     string `xml:"time,attr"`
}

type junitSuite struct {
	junitTotals
	Timestamp  string          `xml:"timestamp,attr,omitempty"`
	Properties []junitProperty `xml:"properties>property"`
	Cases      []junitCase     `xml:"testcase"`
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
	Output    string        `xml:"system-out,omitempty"`
}

type junitOutcome struct {
	Message string `xml:"message,attr"`
	Type    string `xml:"type,attr,omitempty"`
	Text    string `xml:",chardata"`
}

// JUnit returns the run as JUnit XML, with a test case for each visit to a
// step. Whatever was not shown to pass or fail is an error, as is a failure in
// setup or teardown. Only a run that passed gives a file with neither failures nor errors.
func JUnit(r store.Result) ([]byte, error) {
	suite := junitSuite{junitTotals: junitTotals{Name: text.Line(cmp.Or(r.ProjectName, "proctor")), Time: seconds(r.Started, r.Ended)}}
	if !r.Started.IsZero() {
		suite.Timestamp = r.Started.UTC().Format("2006-01-02T15:04:05")
	}
	suite.Properties = []junitProperty{
		{"run", r.ID}, {"status", string(r.Status)}, {"reason", text.Line(r.Reason)}, {"partial", strconv.FormatBool(r.Partial)},
	}
	open := sortProblems(r).open
	byStep := map[string][][]store.Finding{}
	for _, problem := range open {
		byStep[problem[0].Step] = append(byStep[problem[0].Step], problem)
	}
	failedSteps := map[string]bool{}
	owed := r.TeardownOwed()
	for _, step := range r.Steps {
		c := stepCase(step, byStep[step.ID])
		if slices.ContainsFunc(owed, func(s store.Step) bool { return s.Number == step.Number }) {
			c.markOwed(step, r.ID)
		}
		suite.add(c)
		failedSteps[step.ID] = failedSteps[step.ID] || step.Status == store.Failed
	}
	for _, problem := range open {
		if f := problem[0]; failsRun(r.Run, f) && !failedSteps[f.Step] {
			name := fmt.Sprintf("%s (%s)", text.Head(text.Line(f.Title), maxRowTitle), f.ID)
			suite.add(junitCase{Name: name, Failure: outcome(string(f.Severity), f.Title, new(commands).problemText(problem))})
		}
	}
	// The run itself is a case when its steps and findings do not show how it ended.
	ending := outcome(string(r.Status), cmp.Or(r.Reason, "the run is "+string(r.Status)), r.Reason)
	switch {
	case r.Status == store.Passed && suite.Tests == 0:
		suite.add(junitCase{Name: "run"})
	case r.Status == store.Failed && suite.Failures == 0:
		suite.add(junitCase{Name: "run", Failure: ending})
	case r.Status != store.Passed && r.Status != store.Failed && suite.Errors == 0:
		suite.add(junitCase{Name: "run", Error: ending})
	}
	body, err := xml.MarshalIndent(junitFile{junitTotals: suite.junitTotals, Suite: suite}, "", "  ")
	if err != nil {
		return nil, err
	}
	return slices.Concat([]byte(xml.Header), body, []byte("\n")), nil
}

func (s *junitSuite) add(c junitCase) {
	c.ClassName, c.Time = s.Name, cmp.Or(c.Time, "0.000")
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

func failsRun(r store.Run, f store.Finding) bool {
	return r.Status != store.Passed && !f.Unconfirmed && (f.Blocking || f.Severity.Reaches(cmp.Or(r.FailOn, store.High)))
}

func stepCase(s store.Step, problems [][]store.Finding) junitCase {
	// CI servers follow a test by its name, so the name holds no number that an edit would shift.
	name := fmt.Sprintf("%s (%s%s)", text.Head(text.Line(s.Title), maxRowTitle), text.Line(s.ID), when(s.Visit > 1, fmt.Sprint(", visit ", s.Visit)))
	c := junitCase{Name: phasePrefix(s) + name, Time: seconds(s.Started, s.Ended)}
	// A CI server shows each case by itself.
	var shown commands
	met, others := splitCriteria(s.Criteria)
	details := mapped(append(others, met...), func(c store.Criterion) string {
		return join("\n", words(c.Result)+": "+c.Text, when(c.Expected == "", c.Reason), labelled("Expected", c.Expected), labelled("Actual", c.Actual),
			when(c.Stale, "Stale: "+staleCheck), shown.transcript(c.Evidence, s.ID))
	})
	details = append(details, when(s.Flaky, "flaky"), when(s.CarriedFrom != "", "carried over from run "+s.CarriedFrom))
	details = append(details, mapped(problems, shown.problemText)...)
	result := outcome(string(s.Status), cmp.Or(s.Reason, stepStatus(s.Status)), join("\n\n", details...))
	switch {
	case s.Status == store.Passed:
		c.Output = result.Text
	case s.Status == store.Failed && s.Phase == flow.PhaseTest:
		c.Failure = result
	case s.Status == store.Skipped:
		c.Skipped = &junitOutcome{Message: result.Message}
	default:
		c.Error = result
	}
	return c
}

// markOwed makes an error of a teardown step that is still to be done, though it was only skipped.
func (c *junitCase) markOwed(s store.Step, runID string) {
	if c.Error == nil {
		c.Error, c.Skipped = outcome(string(s.Status), cmp.Or(s.Reason, stepStatus(s.Status)), ""), nil
	}
	c.Error.Text = join("\n\n", "What this step removes may be left. `proctor run teardown "+runID+"` runs it.", c.Error.Text)
}

func labelled(label, value string) string {
	return when(value != "", label+": "+text.Head(value, maxBlock))
}

func outcome(kind, message, details string) *junitOutcome {
	return &junitOutcome{Type: kind, Message: text.Head(text.Line(message), maxInline), Text: text.Head(text.Clean(details), maxCaseText)}
}

func (c *commands) problemText(problem []store.Finding) string {
	f, pages := problem[0], pagesOf(problem)
	return join("\n",
		fmt.Sprintf("[%s%s] %s", f.Severity, when(f.Unconfirmed, ", unconfirmed"), f.Title),
		labelled("Target", f.Target),
		labelled("On "+text.Count(len(pages), "page"), strings.Join(pages[:min(len(pages), maxPages)], " ")),
		labelled("Expected", f.Expected), labelled("Actual", f.Actual), labelled("To reproduce", c.reproduce(f)), labelled("How to fix", f.Hint),
	)
}

func seconds(start, end time.Time) string {
	if start.IsZero() || end.Before(start) {
		end = start
	}
	return fmt.Sprintf("%.3f", end.Sub(start).Seconds())
}
