package report

import (
	"encoding/json"
	"encoding/xml"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/proctor-qa/proctor/internal/llm"
	"github.com/proctor-qa/proctor/internal/modeltest"
	"github.com/proctor-qa/proctor/store"
)

// junitCounts reads the file as a CI server would, and holds its totals to its cases.
func junitCounts(t *testing.T, r store.Result) string {
	t.Helper()
	file, err := JUnit(r)
	if err != nil {
		t.Fatal(err)
	}
	var parsed junitFile
	if err := xml.Unmarshal(file, &parsed); err != nil {
		t.Fatalf("%v in\n%s", err, file)
	}
	const form = "%d tests, %d failures, %d errors, %d skipped"
	count := func(element string) int { return strings.Count(string(file), "<"+element+" ") }
	counts := fmt.Sprintf(form, count("testcase"), count("failure"), count("error"), count("skipped"))
	if totals := fmt.Sprintf(form, parsed.Tests, parsed.Failures,
		parsed.Errors, parsed.Suites[0].Skipped); totals != counts {
		t.Errorf("the totals say %s, the cases %s", totals, counts)
	}
	return counts
}

func TestJUnitIsGreenOnlyForAPassedRun(t *testing.T) {
	for _, run := range []store.Status{
		store.Passed, store.Failed, store.Incomplete, store.Cancelled, store.Interrupted, store.Running, "",
	} {
		for _, step := range statusOrder {
			counts := junitCounts(t, store.Result{Run: store.Run{Status: run}, Steps: []store.Step{{Status: step}}})
			stepIsFine, runEnded := step == store.Passed || step == store.Skipped, run == store.Passed || run == store.Failed
			if green := strings.Contains(counts, "0 failures, 0 errors"); green != (run == store.Passed && stepIsFine) {
				t.Errorf("a %s run with a %s step has %s", run, step, counts)
			}
			if decided := runEnded && (stepIsFine || step == store.Failed); decided != strings.Contains(counts, "0 errors") {
				t.Errorf("a %s run with a %s step has %s", run, step, counts)
			}
		}
	}
}

func TestJUnitCases(t *testing.T) {
	garbled := sampleRun(func(s string) string { return s + "\x00\x1b[1m]]></failure><error \"&\xff\uFFFE" })
	for want, r := range map[string]store.Result{
		"3 tests, 1 failures, 0 errors, 1 skipped": garbled,
		"1 tests, 1 failures, 0 errors, 0 skipped": {
			Run: store.Run{Status: store.Failed, FailOn: store.Error}, Findings: deadLinkOn(500),
		},
		"2 tests, 1 failures, 1 errors, 0 skipped": {Run: store.Run{Status: store.Incomplete}, Findings: deadLinkOn(2)},
		"1 tests, 0 failures, 0 errors, 0 skipped": {Run: store.Run{Status: store.Passed}},
	} {
		if got := junitCounts(t, r); got != want {
			t.Errorf("got %s, want %s", got, want)
		}
	}
}

func TestJSONOfManyFindingsIsWhatOneEncodingGives(t *testing.T) {
	// The titles imitate the places at which the findings are put into the rest.
	findings := []store.Finding{
		{ID: "a", Title: "\n  ]"}, {ID: "b", Title: "\n  \"fixed\": ["}, {ID: "c", Evidence: []store.Evidence{{Quote: "q"}}},
	}
	for found := range len(findings) + 1 {
		for fixed := range len(findings) + 1 {
			r := store.Result{Findings: findings[:found], Detail: store.Detail{Fixed: findings[:fixed]}}
			want, _ := json.MarshalIndent(withLists(r), "", "  ")
			if got, err := JSON(r); err != nil || string(got) != string(want)+"\n" {
				t.Errorf("with %d found and %d fixed, got %v\n%s\nwant\n%s", found, fixed, err, got, want)
			}
		}
	}
}

func TestJSON(t *testing.T) {
	const reason = "<b>\x1b\u009b\u202e"
	out, err := JSON(store.Result{Run: store.Run{Reason: reason}})
	var back store.Result
	if err != nil || json.Unmarshal(out, &back) != nil || back.Reason != reason {
		t.Fatalf("got %s, %v", out, err)
	}
	wantAll(t, string(out), `"steps": []`, `"findings": []`, `"groups": []`, `"model_calls": 0`, `<b>\u001b\u009b\u202e`)
}

func TestNarrateFitsTheContextAndCleansTheReply(t *testing.T) {
	m := modeltest.Replying("report", summaryReply{Summary: " "},
		summaryReply{"It \x1b[1mfailed.", []string{"", "Mend\nit.", "Mend it."}})
	m.ContextTokens = 4096
	retries := 0
	summary, recommendations, spent, err := Narrate(t.Context(), m, hugeRun(), func(string) { retries++ })
	if err != nil || summary != "It failed." ||
		!slices.Equal(recommendations, []string{"Mend it."}) || spent.ModelCalls != 2 || retries != 1 {
		t.Fatalf("got %q, %q, %+v, %v", summary, recommendations, spent, err)
	}
	prompt := m.Requests()[1].Prompt
	wantAll(t, prompt, "Status: failed", "3001 passed, 1 failed", cutNotice)
	if len(prompt) > llm.PromptBudget(m, 0) {
		t.Errorf("sent %d bytes", len(prompt))
	}
}

func TestJUnitSaysWhatACarriedStepWasNotTriedOn(t *testing.T) {
	const notice = "The repositories have changed since."
	xml, err := JUnit(store.Result{
		Run:   store.Run{Kind: store.KindFlow, Status: store.Passed, Notices: []string{notice}},
		Steps: []store.Step{{ID: "a", Status: store.Passed, CarriedFrom: "earlier"}, {ID: "b", Status: store.Passed}},
	})
	if count := strings.Count(string(xml), notice); err != nil || count != 2 {
		t.Errorf("want the notice on the carried case and on the testsuite, got %v\n%s", err, xml)
	}
}
