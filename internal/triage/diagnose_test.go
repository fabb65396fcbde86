package triage

import (
	"bytes"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/proctor-qa/proctor/internal/config"
	"github.com/proctor-qa/proctor/internal/cost"
	"github.com/proctor-qa/proctor/internal/modeltest"
	"github.com/proctor-qa/proctor/store"
)

func TestARunThatCannotBeDiagnosedSendsNothing(t *testing.T) {
	d := newFixture(t)
	for run, want := range map[string]endingCode{
		"all-passed": noFailures, "flaky-only": noFailures,
		"interrupted": runInterrupted, "interrupted-no-failure": runInterrupted,
		"syntax-error": reportErrors, "max-failures": reportErrors, "list-only": nothingRan, "absent": unreadableReport,
	} {
		d.approve(d.diagnosis(DiagnoseOptions{Reports: []string{"testdata/runs/" + run + "/report.json"}}), want)
	}
	if n := len(d.model.Requests()); n > 0 {
		t.Errorf("%d requests", n)
	}
}

func TestOnlyTheApprovedBytesAreSentAndOnlyOnce(t *testing.T) {
	d := newFixture(t)
	first := d.diagnosis(DiagnoseOptions{})
	d.answer(first, Answer{DryRun: true}, dryRun)
	d.answer(d.diagnosis(DiagnoseOptions{}), Answer{}, approvalNeeded)
	d.answer(d.diagnosis(DiagnoseOptions{}), Answer{Declined: true}, declined)
	approval := Answer{Hash: digest(first.Payload)}
	d.answer(d.diagnosis(DiagnoseOptions{Include: []string{"console"}}), approval, approvalMismatch)

	t.Setenv("SOME_API_KEY", "set-after-the-dry-run")
	for i, want := range []endingCode{modelFailed, modelFailed, invalidReply} {
		d.model.Next([]modeltest.Answer{
			modeltest.Status(503, "busy"), modeltest.CutOff("{}"), modeltest.Say("I think so."),
		}[i])
		d.answer(d.diagnosis(DiagnoseOptions{}), approval, want)
		if requests := d.model.Requests(); len(requests) != i+1 || !bytes.Equal(requests[i].Body, first.Payload) {
			t.Fatalf("%d requests after %d approvals, or other bytes", len(requests), i+1)
		}
	}
}

func TestTheCapsHoldBeforeAnythingIsSent(t *testing.T) {
	d := newFixture(t)
	d.approve(d.diagnosis(DiagnoseOptions{Caps: Caps{MaxCost: 5}}), priceUnknown)
	d.app.Settings.Prices = map[string]cost.Price{modeltest.Model: {Input: 10, Output: 1000}}
	d.approve(d.diagnosis(DiagnoseOptions{}), overCostCap)
	if s := d.diagnosis(DiagnoseOptions{Caps: Caps{MaxOutput: 500}}); s.NeedsApproval() == "" ||
		!bytes.Contains(s.Payload, []byte(`tokens":500`)) {
		t.Errorf("%+v", s.Triage.Request)
	}
	d.app.Settings.ContextTokens = 2048
	d.approve(d.diagnosis(DiagnoseOptions{Groups: []int{1}}), contextTooSmall)
	d.app.Settings.ContextTokens, d.app.Settings.Provider = 0, "codex"
	d.app.Settings.Coders = map[string]config.Coder{"codex": {CLI: filepath.Join(t.TempDir(), "absent")}}
	d.approve(d.diagnosis(DiagnoseOptions{}), noModel)
	if n := len(d.model.Requests()); n > 0 {
		t.Errorf("%d requests", n)
	}
}

func TestEvidenceGivesTheGradeAndTheRightToRepair(t *testing.T) {
	d := newFixture(t)
	for _, c := range []struct {
		test, owner, want string
		quotes            []string
	}{
		{"adds a mug", testSupport, "strong test-support true", []string{"source:add-to-cart", "page:add-to-basket"}},
		{
			"opens the teapot page", testSupport, "strong test-support true",
			[]string{"source:name: 'Teapot'", "error:resolved to 2"},
		},
		{"saves the address", testSupport, "strong test-support true", []string{"source:notice", "page:Address saved"}},
		{
			"lists every product", testSupport, "strong test-support true",
			[]string{"source:shop.productNames()", "error:Promise"},
		},
		{"adds a mug", testSupport, "weak test-support false", []string{"source:add-to-cart", "error:Timeout"}},
		{
			"adds a mug", testSupport, "weak test-support false",
			[]string{"source:add-to-cart", "page:add-to-basket", "page:made up"},
		},
		{"adds a mug", testSupport, "insufficient undetermined false", []string{"page:made up"}},
		{"adds a mug", testSupport, "insufficient undetermined false", []string{"page:a"}},
		{"adds a mug", testSupport, "insufficient undetermined false", nil},
		{"saves the password", testSupport, "weak test-support false", []string{"source:notice", "page:Save password"}},
		{"applies a coupon", testSupport, "weak test-support false", []string{"source:coupon-result", "page:Apply coupon"}},
		{
			"charges for quantity (2 x $12.50)", testSupport, "weak test-support false",
			[]string{"source:$25.00", "page:$12.50", "error:Received"},
		},
		{"saves the password", application, "strong application false", []string{"request:answered 404", "error:not found"}},
		{"applies a coupon", application, "moderate application false", []string{"exception:TypeError"}},
		{"reads stock levels", environment, "moderate environment false", []string{"error:ECONNREFUSED"}},
	} {
		s := d.diagnosis(DiagnoseOptions{})
		d.model.Reply("diagnosis", diagnosisReply{[]claim{claimOf(groupOf(s.Groups, c.test), c.owner, c.quotes...)}})
		result := must(s.Run(t.Context(), Answer{Hash: s.NeedsApproval()}, nil))
		got := groupOf(result.Groups, c.test).Diagnosis
		if fmt.Sprint(got.Grade, " ", got.Owner, " ", got.Repairable) != c.want {
			t.Errorf("%s %q: %+v, want %s", c.test, c.quotes, got, c.want)
		}
		if (len(result.Findings) == 1) != (c.owner == application) ||
			(result.Outcome == Inconclusive) != (got.Grade == insufficient) {
			t.Errorf("%s %q: %s with %v", c.test, c.quotes, result.Outcome, result.Findings)
		}
	}
}

// Without traces, nothing shows the 404 behind one of the two missing notices.
func TestAMissingTextIsNotTheTestsFault(t *testing.T) {
	d, results := newFixture(t), t.TempDir()
	d.check(os.CopyFS(results, os.DirFS("testdata/runs/main")))
	for _, trace := range must(filepath.Glob(results + "/test-results/*/trace.zip")) {
		d.check(os.Remove(trace))
	}
	for test, repairable := range map[string]bool{"saves the address": true, "saves the password": false} {
		s := d.diagnosis(DiagnoseOptions{Reports: []string{results + "/report.json"}})
		d.model.Reply("diagnosis",
			diagnosisReply{[]claim{claimOf(groupOf(s.Groups, test), testSupport, "source:notice", "page:Save password")}})
		if got := groupOf(d.approve(s, causesFound).Groups, test).Diagnosis; got.Repairable != repairable {
			t.Errorf("%s: %+v", test, got)
		}
	}
}

func TestAQuoteFromAnotherGroupCountsForNothing(t *testing.T) {
	d := newFixture(t)
	s := d.diagnosis(DiagnoseOptions{})
	borrowed := claimOf(groupOf(s.Groups, "adds a mug"), testSupport, "source:add-to-cart", "page:add-to-basket")
	borrowed.Group = groupOf(s.Groups, "places an order").Number
	d.model.Reply("diagnosis", diagnosisReply{[]claim{borrowed}})
	d.approve(s, insufficientEvidence)
}

func TestTheDocsListEveryCode(t *testing.T) {
	exits := map[store.Status]int{store.Passed: 0, store.Failed: 1, store.Incomplete: 3}
	var want, got []string
	for _, c := range allEndingCodes {
		exit := exits[c.status]
		if c.outcome == InvalidInput {
			exit = 2
		}
		want = append(want, fmt.Sprintf("| `%s` | `%s` | %d |", c.outcome, c.reason, exit))
	}
	got = regexp.MustCompile("(?m)^\\| `[a-z-]+` \\| `[a-z-]+` \\| \\d \\|").
		FindAllString(string(must(os.ReadFile("../../docs/triage.md"))), -1)
	if !slices.Equal(got, want) {
		t.Errorf("docs/triage.md should list:\n%s", strings.Join(want, "\n"))
	}
}

func TestGroupsWithOneDefectGiveOneFinding(t *testing.T) {
	d := newFixture(t)
	for title, want := range map[string]int{"A bug": 1, "Another bug": 2} {
		s := d.diagnosis(DiagnoseOptions{})
		first := claimOf(groupOf(s.Groups, "adds a mug"), application, "page:add-to-basket")
		second := claimOf(groupOf(s.Groups, "charges for quantity (2 x $12.50)"), application, "page:2 x Mug")
		second.Title = title
		d.model.Reply("diagnosis", diagnosisReply{[]claim{first, second}})
		findings := d.approve(s, causesFound).Findings
		if len(findings) != want || want == 1 && !strings.Contains(findings[0].Reproduce, "charges for quantity") {
			t.Errorf("want %d of %+v", want, findings)
		}
	}
}
