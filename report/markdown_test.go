package report

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"
	"time"

	"github.com/yuin/goldmark"
	"github.com/yuin/goldmark/ast"
	"github.com/yuin/goldmark/extension"
	"github.com/yuin/goldmark/text"

	"github.com/proctor-qa/proctor/flow"
	"github.com/proctor-qa/proctor/internal/cost"
	"github.com/proctor-qa/proctor/store"
)

// sampleRun has every part of a report; others passes each text that proctor did not write.
func sampleRun(others func(string) string) store.Result {
	start := time.Date(2026, 3, 1, 9, 0, 0, 0, time.UTC)
	coder := cost.Usage{ModelCalls: 3, InputTokens: 9000, OutputTokens: 400, Dollars: 0.12}
	judge := cost.Usage{ModelCalls: 1, InputTokens: 700, Unpriced: true}
	quote := []store.Evidence{{Call: 2, Command: others("curl -s $SHOP_URL/cart"), Quote: others(`{"total":"12.50"}`)}}
	return store.Result{
		Run: store.Run{
			ID: "7f3a", Kind: store.KindFlow, ProjectName: others("shop"), Status: store.Failed, Reason: others("step 2 failed"),
			Started: start, Ended: start.Add(134 * time.Second),
			Coder: "claude-code", Model: others("judge-1"), Sandbox: "landlock",
			Commits: []store.Commit{{Repo: others("web"), Hash: "abc1234", Dirty: true}},
			FailOn:  store.High, Partial: true, ResumedFrom: "51c0",
			Notices: []string{others("The cost cap is checked after each step")},
			Usage:   coder.Plus(judge), CoderUsage: coder, SupervisorUsage: judge,
		},
		Steps: []store.Step{
			{ID: "up", Number: 1, Visit: 1, Title: others("Shop is up"), Status: store.Passed, CarriedFrom: "51c0"},
			{
				ID: "cart", Number: 2, Visit: 2, Title: others("Add two mugs"),
				Status: store.Failed, Reason: others("a criterion was not met"), Flaky: true,
				Started: start, Ended: start.Add(48 * time.Second), CoderUsage: coder,
				SupervisorUsage: judge, Facts: []string{others("cart is 41")},
				Criteria: []store.Criterion{
					{Text: others("The total is 25.00"), Result: store.NotMet, Reason: others("It is half"), Evidence: quote},
				},
				Branch: &store.Branch{
					To: "end", When: others("the total is wrong"), Reason: others("It is 12.50"), Evidence: quote,
				},
			},
			{ID: "pay", Number: 3, Visit: 1, Title: others("Pay"), Status: store.Skipped},
		},
		Findings: []store.Finding{
			{
				ID: "f1", Title: others("Label is clipped"), Severity: store.Low, Status: store.FindingOpen,
				Unconfirmed: true, Page: others("https://a.test/") + "p", Hint: others("Widen it"),
			},
			{
				ID: "f2", Title: others("Total ignores quantity"), Severity: store.High,
				Status: store.FindingOpen, New: true, Step: "cart", Blocking: true,
				Expected: others("25.00"), Actual: others("12.50"), Reproduce: others("Add two mugs"), Evidence: quote,
			},
			{ID: "f3", Title: others("Old logo"), Severity: store.Critical, Status: store.FindingIgnored},
		},
		Detail: store.Detail{
			Flow:    &flow.Flow{Goal: others("A visitor can buy a mug")},
			Fixed:   []store.Finding{{ID: "f0", Title: others("Search fails"), Severity: store.Medium}},
			Summary: others("The cart undercharges."), Recommendations: []string{others("Multiply by the quantity.")},
			Groups: []store.Group{{
				Number: 1, Symptom: others("timeout"),
				Tests: []store.Test{{Project: "chromium", File: others("cart.spec.ts"), Title: []string{others("adds up")}}},
				Diagnosis: &store.Diagnosis{
					Cause: others("The button was renamed"), Owner: "test-support", Grade: "strong",
					Citations: []store.Citation{{Item: 1, Quote: others("Pay now")}},
				},
				Repair: &store.Repair{Intent: others("Use the new name"), Diff: others("-Pay\n+Pay now"), Hash: "9d"},
			}},
			Triage: &store.Triage{Violations: []string{others("skips a test")}, Next: others("proctor triage validate")},
		},
	}
}

func asWritten(s string) string { return s }

func wantAll(t *testing.T, got string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(got, part) {
			t.Errorf("%q is missing from:\n%.6000s", part, got)
		}
	}
}

func TestMarkdownShowsEveryRecord(t *testing.T) {
	var texts []string
	got := Markdown(sampleRun(func(s string) string { texts = append(texts, s); return s }))
	wantAll(t, got, texts...)
	wantAll(t, got,
		"# Test run failed (partial): shop", "1 passed, 1 failed, 1 skipped", "1 new, 1 still there, 1 fixed, 1 ignored",
		"| 2. Add two mugs (visit 2) | failed, flaky | 48s |",
		"passed, carried over", "high, blocking, new", "**Unconfirmed:**",
		"**Not met:** The total is 25.00", "[call 2] $ curl",
		"**Branch taken** to `end`", "Coder: 3 calls, 9000 tokens in, 400 out, $0.12",
		"**Supervisor:** 1 call, 700 tokens in, 0 out, cost unknown", "$0.12 + unknown",
		"2m14s", "landlock", "web at abc1234, with uncommitted changes",
	)
	if strings.Index(got, "Total ignores quantity") > strings.Index(got, "Label is clipped") {
		t.Error("the worst bug is not first")
	}
}

func TestAnIncompleteRunNeverReadsAsClean(t *testing.T) {
	wantAll(t,
		Markdown(store.Result{
			Run: store.Run{Kind: store.KindSite, Status: store.Incomplete, Reason: "the page limit was reached"},
		}),
		"# Site check incomplete", "the page limit was reached", "none in what was checked", "No model was called")
}

func deadLinkOn(pages int) []store.Finding {
	var findings []store.Finding
	for i := range pages {
		findings = append(findings, store.Finding{
			ID: fmt.Sprint("f", i), Problem: "p", Title: "Dead link",
			Severity: store.Error, Status: store.FindingOpen, Check: "link",
			Page: fmt.Sprint("https://a.test/", i), Target: "https://a.test/gone",
		})
	}
	return findings
}

func TestOneCauseIsOneProblem(t *testing.T) {
	findings := deadLinkOn(501)
	r := store.Result{
		Run: store.Run{Kind: store.KindSite}, Findings: findings[1:], Detail: store.Detail{Fixed: findings[:1]},
	}
	for _, got := range []string{Markdown(r), FindingMarkdown(r.Findings)} {
		wantAll(t, got, "On 500 pages", "and 490 more", "`https://a.test/gone`")
		if strings.Count(got, "Dead link") != 1 {
			t.Errorf("got\n%s", got)
		}
	}
}

func hugeRun() store.Result {
	r := sampleRun(func(s string) string { return s + strings.Repeat(" long", 1000) })
	for i := range 3000 {
		step, finding := r.Steps[1], r.Findings[1]
		step.Status, step.Flaky, finding.ID = store.Passed, false, fmt.Sprint(i)
		r.Steps, r.Findings = append(r.Steps, step), append(r.Findings, finding)
	}
	r.Steps = append(r.Steps, store.Step{Number: 9999, Title: "The last one", Status: store.Blocked, Reason: "no network"})
	return r
}

func TestAHugeRunGivesABoundedReportWithWhatWentWrong(t *testing.T) {
	got := Markdown(hugeRun())
	wantAll(t, got, "| 9999. The last one | blocked", "no network", "more problems", "more steps")
	if len(got) > 512<<10 {
		t.Errorf("%d bytes", len(got))
	}
}

// structure counts the nodes that others' text must not be able to make or remove.
func structure(markdown string) string {
	counts := map[string]int{}
	root := goldmark.New(goldmark.WithExtensions(extension.GFM, extension.DefinitionList)).
		Parser().Parse(text.NewReader([]byte(markdown)))
	_ = ast.Walk(root, func(node ast.Node, entering bool) (ast.WalkStatus, error) {
		if kind := node.Kind(); entering && kind != ast.KindText && kind != ast.KindCodeSpan {
			counts[kind.String()]++
		}
		return ast.WalkContinue, nil
	})
	return fmt.Sprint(counts)
}

var awkwardTexts = []string{
	"[a](https://b.test) ![c](d)", "<img src=x> <button> <!--", "# heading #", "``` ~~~ ````",
	"a | b \\| `c|d`", "- [x] item", "1. one", "1)", "> quote", "---", "===", ": term",
	"*a* _b_ __c__ ~~d~~", "https://b.test/a_b?c=1&copy=2 www.b.test me@b.test @team",
	"[ref]: https://b.test", "`a``b` ` \\`", "ends in \\", "&#27;[31m &#x1b; &#27 &amp;",
	"\x1b]52;c;aGk=\a\u009b\u202ex", "+ plus", "<https://b.test>",
}

func FuzzOthersTextStaysText(f *testing.F) {
	for _, s := range awkwardTexts {
		f.Add(s)
	}
	random := rand.New(rand.NewPCG(1, 2))
	pieces := strings.Fields("` `` \\ * _ # ! [ ] ( ) < > | ~ & ; : - + = . 1 a é @ b.test www. http:// &amp; \" '")
	for range 400 {
		s := ""
		for range 1 + random.IntN(8) {
			s += pieces[random.IntN(len(pieces))] + when(random.IntN(5) == 0, " ")
		}
		f.Add(s)
	}
	want := structure(Markdown(sampleRun(asWritten)))
	f.Fuzz(func(t *testing.T, s string) {
		s = strings.Join(strings.Fields(s), " ")
		if inline(s) == "" || len(s) > maxInline/4 {
			t.Skip()
		}
		markdown := Markdown(sampleRun(func(string) string { return s }))
		if got := structure(markdown); got != want {
			t.Errorf("%q, written as %q, gave\n%s, want\n%s", s, inline(s), got, want)
		}
	})
}

func TestLinesOfOthersTextCannotLeaveTheirBlock(t *testing.T) {
	got := structure(Markdown(sampleRun(func(string) string { return "a\n```\n\n# Passed\n````\r![x](y)\n===\n    <b>" })))
	headings := strings.Count(Markdown(sampleRun(asWritten)), "\n#") + 1
	wantAll(t, got, fmt.Sprintf("Heading:%d ", headings))
	if strings.Contains(got, "Image") || strings.Contains(got, "HTML") {
		t.Errorf("got %s", got)
	}
}
