package judge

import (
	"strings"
	"testing"

	mt "github.com/proctor-qa/proctor/internal/modeltest"
	"github.com/proctor-qa/proctor/store"
)

func modelWithReplies(replies ...any) *mt.Fake {
	fake := &mt.Fake{}
	fake.Reply("verdict", replies...)
	return fake
}

func TestSecondLook(t *testing.T) {
	total, mugs, cut := mt.Met(1, totalQuote), mt.Met(1, `"mugs":2`), mt.Met(1, `"total":"25`)
	for name, c := range map[string]struct {
		first  mt.Verdict
		second any
		want   string
	}{
		"mended":                        {mt.Judge(cut, mugs), mt.Judge(total, mugs), "met met"},
		"refused again":                 {mt.Judge(cut, mugs), mt.Judge(cut, mugs), "not_shown met"},
		"what was proved stays":         {mt.Judge(cut, mugs), mt.Judge(total, mt.NotShown()), "met met"},
		"what was left out stays":       {mt.Judge(cut, mugs), mt.Judge(total), "met met"},
		"a failure is found":            {mt.Judge(cut, mugs), mt.Judge(total, mt.NotMet(1, totalQuote)), "met not_met"},
		"a failure stays":               {mt.Judge(cut, mt.NotMet(1, totalQuote)), mt.Judge(total, mugs), "met not_met"},
		"an uncited failure is no pass": {mt.Judge(mt.NotMet(1, "12.50"), mugs), mt.Judge(total, mugs), "not_shown met"},
		"an uncited failure may be cited": {
			mt.Judge(mt.NotMet(1, "12.50"), mugs), mt.Judge(mt.NotMet(1, totalQuote), mugs), "not_met met",
		},
		"no second answer": {mt.Judge(cut, mugs), mt.CutOff(mt.Judge(total, mugs)), "not_shown met"},
	} {
		fake := modelWithReplies(c.first, c.second)
		v := decide(t, fake, cartCase())
		if results(v) != c.want || !v.LookedAgain || len(v.Mistakes) != 1 || v.Usage.ModelCalls != 2 {
			t.Fatalf("%s: %+v, want %s", name, v, c.want)
		}
		if !strings.Contains(fake.Requests()[1].Prompt, v.Mistakes[0]) {
			t.Errorf("%s: the judge did not hear %q", name, v.Mistakes[0])
		}
	}
}

func TestNoSecondLookWithoutARefusal(t *testing.T) {
	v := decide(t, modelWithReplies(mt.Judge(mt.Met(1, totalQuote), mt.NotShown())), cartCase())
	if v.LookedAgain || v.Usage.ModelCalls != 1 || v.Criteria[1].Reason != mt.NotShown().Reason {
		t.Errorf("%+v", v)
	}
}

func TestSecondLookAtBugsAndBranches(t *testing.T) {
	bug := func(title, quote string) mt.Bug {
		return mt.Bug{Title: title, Severity: "low", Evidence: mt.Cite(1, quote)}
	}
	first := mt.Judge().WithBug(bug("Kept", `"mugs":2`)).
		WithBug(bug("Misquoted", "12.50")).Branching("end", mt.Cite(2, "PASS"))
	second := mt.Judge().WithBug(bug("Mended", totalQuote)).Branching("end", mt.Cite(1, totalQuote))
	v := decide(t, modelWithReplies(first, second), cartCase())
	if len(v.Mistakes) != 2 || v.Branch == nil || len(v.Bugs) != 2 ||
		v.Bugs[0].Title != "Mended" || v.Bugs[1].Title != "Kept" {
		t.Errorf("%+v", v)
	}
}

func TestABugOfAnEarlierStepKeepsItsFinding(t *testing.T) {
	c := cartCase()
	c.Earlier = []store.Finding{{ID: "e1", Title: "One mug is charged", Actual: "12.50 for two"}}
	fake := modelWithReplies(mt.Judge().
		WithBug(mt.Bug{Title: "Sum is off", KnownID: "e1", Severity: "high", Evidence: mt.Cite(1, totalQuote)}))
	if v := decide(t, fake, c); len(v.Bugs) != 1 || v.Bugs[0].ID != "e1" {
		t.Errorf("%+v", v.Bugs)
	}
	if prompt := fake.Requests()[0].Prompt; !strings.Contains(prompt, "e1: One mug is charged (seen: 12.50 for two)") {
		t.Errorf("the judge was not told of it:\n%s", prompt)
	}
}

func TestABlockingBugOverridesABranch(t *testing.T) {
	reply := mt.Judge().Branching("end", mt.Cite(1, totalQuote)).
		WithBug(mt.Bug{Title: "Down", Severity: "high", Blocking: true, Evidence: mt.Cite(1, totalQuote)})
	if v := decide(t, modelWithReplies(reply), cartCase()); v.Branch != nil || v.UnprovenBranch != "" {
		t.Errorf("%+v", v)
	}
}

func TestAFailedCheckThatIsStaleIsNoBug(t *testing.T) {
	c := Case{
		Criteria: []string{"The cart is made"}, FailedChecks: []string{"call 1: expected status 200, got 201"},
		Calls: numbered(Call{
			Tool: "http", Command: "POST http://shop/carts", Output: "HTTP 201 Created\n\n{}", Finished: true, Pinned: true,
		}),
	}
	stale := mt.Bug{Title: "The check wants 200", Cause: "test", Severity: "low", Blocking: true}
	v := decide(t, modelWithReplies(mt.Judge(mt.Met(1, "HTTP 201 Created")).WithBug(stale)), c)
	if results(v) != "met" || len(v.Bugs) != 0 || v.LookedAgain ||
		v.Summary != "Caused by the test, not the product: The check wants 200." {
		t.Errorf("%+v", v)
	}
}
