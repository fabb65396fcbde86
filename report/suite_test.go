package report

import (
	"encoding/json"
	"encoding/xml"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/proctor-qa/proctor/store"
)

var suiteStart = time.Date(2026, 3, 1, 9, 0, 0, 0, time.UTC)

// sampleFlow is a flow of the given standing; others passes each text that proctor did not write.
func sampleFlow(name string, standing Standing, others func(string) string) store.FlowResult {
	file := others("qa/" + name + ".flow.yaml")
	run := store.Run{
		ID: "r-" + name, Kind: store.KindFlow, Name: name, File: file,
		Status: store.Passed, Started: suiteStart, Ended: suiteStart.Add(time.Second),
	}
	quote := []store.Evidence{{Call: 1, Command: others("GET http://shop/cart"), Quote: others(`{"total":"12.50"}`)}}
	good := store.Step{
		ID: "cart", Number: 1, Visit: 1, Title: others("Add two mugs"), Status: store.Passed, File: file, Line: 7,
	}
	bad := good
	bad.Status, bad.Reason, bad.Line = store.Failed, others("a check failed"), 12
	bad.Criteria = []store.Criterion{
		{
			Text: others("The total is 25.00"), Result: store.NotMet,
			Expected: others("25.00"), Actual: others("12.50"), Evidence: quote,
		},
	}
	failed := store.Result{
		Run: run, Steps: []store.Step{
			bad, {ID: "pay", Number: 2, Visit: 1, Title: others("Pay"), Status: store.Blocked, Reason: others("it needs CART")},
		},
		Findings: []store.Finding{
			{ID: "id-" + name, Title: others("Wrong total"), Severity: store.High, Status: store.FindingOpen, Step: "cart"},
		},
	}
	failed.Status, failed.Reason = store.Failed, others("step 1 failed")
	f := store.FlowResult{
		Result:  store.Result{Run: run, Steps: []store.Step{good}},
		History: []store.Past{{Status: store.Failed, Started: suiteStart.Add(-time.Hour)}},
	}
	switch standing {
	case Failed:
		f.Result = failed
	case Known:
		f.Result = failed
		f.Status, f.KnownFailures, f.Steps[0].Known = store.Passed, 1, true
		f.Findings[0].Status, f.Findings[0].Known = store.FindingIgnored, &store.Known{
			Reason: others("Ticket 412"), Until: "2027-02-01",
		}
	case Flaky:
		f.Flaky, f.Attempt, f.Steps[0].Flaky, f.Earlier = true, 2, true, []store.Result{failed}
	case Incomplete:
		f.Result = store.Result{
			Run: store.Run{
				Kind: store.KindFlow, Name: name, File: file, Status: store.Incomplete, Reason: others("it was not run"),
			},
		}
	default:
	}
	return f
}

// sampleSuite has a flow for each standing, named f0, f1 and so on.
func sampleSuite(others func(string) string, standings ...Standing) (s store.SuiteResult) {
	s.Run = store.Run{
		ID: "5u17e", Kind: store.KindSuite, Name: others("shop"),
		Status: store.Passed, Environment: others("staging"), Started: suiteStart,
		Ended: suiteStart.Add(time.Minute), Tested: []string{others("SHOP_URL=shop.test")},
		Commits: []store.Commit{{Repo: others("web"), Hash: "abc1234"}},
		Notices: []string{others("The plan has changed")},
	}
	s.Selection = &store.Selection{}
	for i, standing := range standings {
		f := sampleFlow(fmt.Sprint("f", i), standing, others)
		s.Runs, s.Selection.Flows = append(s.Runs, f), append(s.Selection.Flows, f.Name)
		s.Steps = append(s.Steps, store.Step{ID: f.Name, Number: i + 1, Title: f.Name})
		if f.Status != store.Passed && s.Status != store.Failed {
			s.Status = f.Status
		}
	}
	return s
}

var everyStanding = []Standing{Passed, Known, Flaky, Incomplete, Failed}

func formatted(t *testing.T, format func(store.SuiteResult) ([]byte, error), s store.SuiteResult) string {
	t.Helper()
	out, err := format(s)
	if err != nil {
		t.Fatal(err)
	}
	return string(out)
}

func TestEveryReportNamesWhatItTested(t *testing.T) {
	suite := sampleSuite(asWritten, everyStanding...)
	suite.Overrides = "SHOP_URL"
	single := store.SuiteResult{Result: suite.Result}
	single.Kind = store.KindFlow
	for _, s := range []store.SuiteResult{suite, single} {
		for _, got := range []string{SuiteMarkdown(s), formatted(t, SuiteJUnit, s), formatted(t, HTML, s)} {
			wantAll(t, got, "staging with SHOP_URL", "SHOP_URL=shop.test", "web at abc1234")
		}
	}
}

func TestSuiteMarkdown(t *testing.T) {
	got := SuiteMarkdown(sampleSuite(asWritten, everyStanding...))
	wantAll(
		t,
		got,
		"# Suite failed: shop",
		"1 passed, 1 failed, 1 flaky, 1 known, 1 incomplete",
		"**Notice:** The plan has changed",
		"#### Add two mugs, at `qa/f4.flow.yaml:12`\n\n**Not met:** The total is 25.00\n\n**Expected:** 25.00\n\n**Actual:** 12.50\n\n- Finding `id-f4`",
		"known: Ticket 412, until 2027-02-01",
		"| f2 | flaky: passed on attempt 2",
		"| f3 | incomplete: it was not run",
		"`qa/f2.flow.yaml:12`",
	)
	if strings.Index(got, "| f4 |") > strings.Index(got, "| f0 |") {
		t.Error("the failed flow is not first")
	}
	wantAll(t, SuiteMarkdown(sampleSuite(asWritten, Flaky, Known)), "# Suite passed (flaky, with 1 known failure)")
	wantAll(t, Markdown(sampleFlow("f", Known, asWritten).Result),
		"passed (with 1 known failure)", "failed, known", "known: Ticket 412")
}

func TestOthersTextStaysTextInASuitesMarkdown(t *testing.T) {
	want := structure(SuiteMarkdown(sampleSuite(asWritten, everyStanding...)))
	for _, s := range awkwardTexts {
		if got := structure(SuiteMarkdown(sampleSuite(func(string) string { return s }, everyStanding...))); got != want {
			t.Errorf("%q gave\n%s, want\n%s", s, got, want)
		}
	}
}

func TestSuiteJSON(t *testing.T) {
	got := formatted(t, SuiteJSON, sampleSuite(func(s string) string { return s + ` \##[x]` }, everyStanding...))
	var back store.SuiteResult
	if err := json.Unmarshal([]byte(got), &back); err != nil || back.Kind != "suite" ||
		back.Environment != `staging \##[x]` || back.Runs[4].Name != "f4" {
		t.Fatalf("%v in %s", err, got)
	}
	if strings.Contains(got, "null") || strings.Contains(got, "##[") {
		t.Errorf("got %s", got)
	}
}

// junitAttributes lists, for each element that is written, the attributes that Jenkins' schema allows; it
// requires those with a mark.
var junitAttributes = map[string]string{
	"testsuites": "name time tests failures errors",
	"testsuite":  "name! tests! failures! errors! time skipped timestamp file",
	"properties": "", "property": "name! value!", "testcase": "name! time classname", "system-out": "",
	"failure": "type message", "error": "type message", "skipped": "type message", "flakyFailure": "type! message",
}

func suiteJUnit(t *testing.T, s store.SuiteResult) (parsed junitFile) {
	t.Helper()
	file := formatted(t, SuiteJUnit, s)
	if err := xml.Unmarshal([]byte(file), &parsed); err != nil {
		t.Fatal(err)
	}
	decoder := xml.NewDecoder(strings.NewReader(file))
	for token, err := decoder.Token(); err == nil; token, err = decoder.Token() {
		element, ok := token.(xml.StartElement)
		if !ok {
			continue
		}
		allowed, known := junitAttributes[element.Name.Local]
		left := strings.Fields(allowed)
		for _, attribute := range element.Attr {
			at := slices.IndexFunc(left, func(name string) bool { return strings.TrimSuffix(name, "!") == attribute.Name.Local })
			known = known && at >= 0
			if known {
				left = slices.Delete(left, at, at+1)
			}
		}
		if !known || strings.Contains(fmt.Sprint(left), "!") {
			t.Errorf("the schema does not allow %v", element)
		}
	}
	return parsed
}

func TestSuiteJUnit(t *testing.T) {
	file := suiteJUnit(t, sampleSuite(asWritten, everyStanding...))
	got := mapped(file.Suites, func(s junitSuite) string {
		return fmt.Sprint(s.Name, ":", s.Tests, s.Failures, s.Errors, s.Skipped)
	})
	if want := []string{"f0:1 0 0 0", "f1:2 0 0 2", "f2:1 0 0 0", "f3:1 0 1 0", "f4:2 1 1 0"}; !slices.Equal(got, want) ||
		file.Tests != 7 || file.Errors != 2 {
		t.Fatalf("got %q and %+v, want %q", got, file.junitTotals, want)
	}
	wantAll(t, file.Suites[1].Cases[0].Skipped.Message, "Ticket 412")
	wantAll(t, file.Suites[2].Cases[0].Flaky.Text, "Actual: 12.50")
	wantAll(t, file.Suites[4].Cases[0].Failure.Text, "qa/f4.flow.yaml:12", "Expected: 25.00", "id-f4")
	wantAll(t, file.Suites[4].Cases[0].ClassName, "shop.f4")
}

func TestJUnitOfASuiteThatDidNotPassIsNeverGreen(t *testing.T) {
	for _, status := range []store.Status{
		store.Passed, store.Failed, store.Incomplete, store.Cancelled, store.Interrupted, store.Running,
	} {
		for _, standings := range [][]Standing{nil, {Passed, Known, Flaky}} {
			s := sampleSuite(asWritten, standings...)
			s.Status = status
			if file := suiteJUnit(t, s); (file.Failures+file.Errors == 0) != (status == store.Passed) {
				t.Errorf("a %s suite of %v has %+v", status, standings, file.junitTotals)
			}
		}
	}
}

func TestAKnownOrFlakyFindingInAStepThatPassedStillShows(t *testing.T) {
	s := sampleSuite(asWritten, Known, Flaky)
	s.Runs[0].Steps, s.Runs[1].Steps[0].Flaky = sampleFlow("f0", Passed, asWritten).Steps, false
	file := suiteJUnit(t, s)
	if file.Suites[0].Skipped != 1 || file.Suites[1].Cases[1].Flaky == nil || file.Failures+file.Errors > 0 {
		t.Errorf("got %+v", file)
	}
	wantAll(t, Annotations(s), "::warning file=qa/f0.flow.yaml,line=7,title=f0%3A Add two mugs (known)")
}

func TestAnnotations(t *testing.T) {
	const miss = "The total is 25.00%0AExpected: 25.00%0AActual: 12.50%0AFinding id-"
	want := "::error file=qa/f4.flow.yaml,line=12,title=f4%3A Add two mugs::" + miss + "f4: Wrong total\n" +
		"::error file=qa/f3.flow.yaml,title=f3%3A incomplete::it was not run\n" +
		"::warning file=qa/f2.flow.yaml,line=12,title=f2%3A Add two mugs (flaky)::passed on attempt 2, having failed%0A" +
		miss + "f2: Wrong total\n" +
		"::warning file=qa/f1.flow.yaml,line=12,title=f1%3A Add two mugs (known)::" +
		miss + "f1: Wrong total; known: Ticket 412, until 2027-02-01\n"
	if got := Annotations(sampleSuite(asWritten, everyStanding...)); got != want {
		t.Errorf("got\n%swant\n%s", got, want)
	}
	if got := Annotations(sampleSuite(asWritten, Passed)); got != "" {
		t.Errorf("a clean pass has %q", got)
	}
	got := Annotations(sampleSuite(func(string) string { return "a,line=1::b%0A\r::error::c\n##[error]d" }, Failed))
	if !regexp.MustCompile(`^::error file=[^:,]+,line=12,title=[^:,]+::.*b%250A.*\n$`).MatchString(got) ||
		strings.Contains(got, "##[") {
		t.Errorf("got %q", got)
	}
}

func TestStepSummaryKeepsWithinItsRoom(t *testing.T) {
	s := sampleSuite(func(s string) string {
		return s + strings.Repeat(" é*", 2000)
	}, slices.Repeat([]Standing{Failed}, 1200)...)
	if got := StepSummary(s, MaxStepSummary); len(got) > MaxStepSummary || !strings.Contains(got, "200 more flows") {
		t.Errorf("got %d bytes, ending in %s", len(got), got[len(got)-500:])
	}
	s.Runs = s.Runs[:20]
	for _, room := range []int{-1, 0, 50, 5000, 50_000} {
		if got := StepSummary(s, room); len(got) > max(0, room) || room > 1000 && !strings.Contains(got, "is cut here") {
			t.Errorf("with room for %d, got %d bytes", room, len(got))
		}
	}
}
