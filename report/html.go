package report

import (
	"bytes"
	"cmp"
	"crypto/sha256"
	_ "embed"
	"encoding/base64"
	"fmt"
	"html/template"
	"slices"
	"strings"

	"github.com/proctor-qa/proctor/internal/text"
	"github.com/proctor-qa/proctor/store"
)

// maxOpenFlows is how many of the flows that went wrong are unfolded at first.
const maxOpenFlows = 10

var (
	//go:embed page.html
	pageSource string
	//go:embed page.css
	pageStyle string
)

type page struct {
	Name, Heading, Reason, Summary string
	Standing                       Standing
	Suite                          bool
	Tested, Run                    []Fact
	Notices                        []string
	Tallies                        []tally
	Sections                       []section
	Style                          template.CSS
	StyleHash                      string
}

// tally counts the flows of one standing. Start is where its part of the bar begins, and Total the bar's length.
type tally struct {
	Standing            Standing
	Count, Start, Total int
}

type section struct {
	Standing Standing
	Title    string
	Flows    []flowView
}

type flowView struct {
	Name, Goal, Why, Time, Summary string
	Standing                       Standing
	Open                           bool
	Facts                          []Fact
	Notices, Recommendations       []string
	History                        []pastView
	Failures                       []failureView
	// Problems are the findings that are under no failure, and Groups a triage's failed tests.
	Problems, Groups []card
	Fixed            []string
	Steps            []stepView
	HiddenSteps      int
}

type pastView struct {
	Standing   Standing
	When, Time string
}

var sectionTitles = map[Standing]string{
	Failed: "Failed", Incomplete: "Incomplete", Flaky: "Flaky",
	Known: "Known failures", Unfinished: "Not finished", Passed: "Passed",
}

// HTML returns the report of a run of any kind as one page, with no script, that loads nothing.
// It shows the pictures that have Data; see WithScreenshots.
func HTML(s store.SuiteResult) ([]byte, error) {
	layout, err := template.New("page").Funcs(template.FuncMap{
		"line":  func(s string) string { return text.Head(text.Line(s), maxInline) },
		"lines": func(s string) string { return strings.Trim(text.Head(text.Clean(s), maxDiff), "\n") },
	}).Parse(pageSource)
	if err != nil {
		return nil, err
	}
	var out bytes.Buffer
	err = layout.Execute(&out, newPage(s))
	return out.Bytes(), err
}

func newPage(s store.SuiteResult) page {
	hash := sha256.Sum256([]byte(pageStyle))
	p := page{
		Name: Name(s.Run), Heading: heading(s), Reason: s.Reason,
		Standing: StandingOf(s.Run), Suite: s.Kind == store.KindSuite,
		Tested:  Tested(s.Result),
		Run:     append(runFacts(s.Run), Fact{"Cost", s.Usage.Money() + ", " + text.Count(s.Usage.ModelCalls, "model call")}),
		Notices: text.FirstFew(s.Notices, maxRows), Summary: s.Summary,
		Style: template.CSS(pageStyle), StyleHash: base64.StdEncoding.EncodeToString(hash[:]),
	}
	if s.Kind == store.KindSite {
		p.Tested = append(shownFacts([]Fact{{"Site", s.Title}}), p.Tested...)
	}
	flows := Flows(s)
	images := newImageSet(s)
	start := 0
	for _, standing := range worstFirst {
		own := section{Standing: standing, Title: sectionTitles[standing]}
		for _, f := range flows {
			if StandingOf(f.Run) == standing {
				view := newFlowView(f, images, p.Suite)
				view.Open = !p.Suite || standing != Passed && len(view.Failures) > 0 && start+len(own.Flows) < maxOpenFlows
				own.Flows = append(own.Flows, view)
			}
		}
		if len(own.Flows) > 0 {
			p.Sections = append(p.Sections, own)
		}
		if standing != Unfinished || len(own.Flows) > 0 {
			p.Tallies = append(p.Tallies, tally{standing, len(own.Flows), start, len(flows)})
		}
		start += len(own.Flows)
	}
	return p
}

func newFlowView(f store.FlowResult, images imageSet, inSuite bool) flowView {
	view := flowView{
		Name: Name(f.Run), Why: Why(f), Time: text.Elapsed(f.Started, f.Ended),
		Standing: StandingOf(f.Run), Recommendations: f.Recommendations,
	}
	if f.Flow != nil {
		view.Goal = f.Flow.Goal
	}
	// For a single run, the top of the page has these.
	if inSuite {
		view.Summary = f.Summary
		view.Notices = slices.Clone(text.FirstFew(f.Notices, maxItems))
		view.Facts = shownFacts([]Fact{
			{"File", f.File}, {"Run", f.ID}, {"Attempts", when(len(f.Earlier) > 0, fmt.Sprint(len(f.Earlier)+1))},
			{"Cost", when(f.Usage.ModelCalls > 0, f.Usage.Money())},
		})
	}
	if len(f.TeardownOwed()) > 0 {
		view.Notices = append(view.Notices,
			"Teardown did not get through, so what it removes may be left. `proctor run teardown "+f.ID+"` runs it.")
	}
	for _, past := range slices.Backward(f.History) {
		run := store.Run{Status: past.Status, Flaky: past.Flaky}
		if past.Known {
			run.KnownFailures = 1
		}
		view.History = append(view.History,
			pastView{StandingOf(run), timestamp(past.Started), text.Elapsed(past.Started, past.Ended)})
	}
	view.addFailures(f, images)
	steps := f.Steps
	if len(steps) > maxRows {
		steps, view.HiddenSteps = attentionFirst(steps)[:maxRows], len(steps)-maxRows
	}
	for _, s := range steps {
		view.Steps = append(view.Steps, newStepView(f.Run, s, images))
	}
	for _, g := range f.Groups[:min(len(f.Groups), maxRows)] {
		view.Groups = append(view.Groups, groupCard(g))
	}
	if f.Triage != nil {
		view.Notices = append(view.Notices, text.FirstFew(f.Triage.Violations, maxItems)...)
	}
	return view
}

func (view *flowView) addFailures(f store.FlowResult, images imageSet) {
	p := classifyProblems(f.Result)
	all := slices.Concat(p.open, p.known, p.ignored)
	problems := map[string][]store.Finding{}
	for _, problem := range all {
		problems[problem[0].ID] = problem
	}
	failures := FlowFailures(f)
	for _, failure := range failures[:min(len(failures), maxRows)] {
		shown := newFailureView(failure, view.Standing, images)
		for _, found := range failure.Findings[:min(len(failure.Findings), maxRows)] {
			problem, present := problems[found.ID]
			if !present {
				problem = []store.Finding{found}
			}
			shown.Problems = append(shown.Problems, problemCard(problem, failure.Misses))
			delete(problems, found.ID)
		}
		view.Failures = append(view.Failures, shown)
	}
	for _, problem := range all {
		if _, left := problems[problem[0].ID]; !left {
			continue
		}
		if len(view.Problems) == maxRows {
			view.Notices = append(view.Notices,
				"There are more findings than are shown here. The run's JSON (--json) has them all.")
			break
		}
		view.Problems = append(view.Problems, problemCard(problem, nil))
	}
	view.Fixed = text.FirstFew(mapped(p.fixed, func(problem []store.Finding) string {
		return cmp.Or(problem[0].Title, problem[0].ID)
	}), maxItems)
}
