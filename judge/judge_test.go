package judge

import (
	"fmt"
	"math/rand/v2"
	"regexp"
	"strings"
	"testing"

	"github.com/proctor-qa/proctor/flow"
	"github.com/proctor-qa/proctor/internal/llm"
	mt "github.com/proctor-qa/proctor/internal/modeltest"
	"github.com/proctor-qa/proctor/internal/provider"
	"github.com/proctor-qa/proctor/store"
)

const totalQuote = `"total":"25.00"`

func cartCase() Case {
	unfinished, cut := shellCall("curl $URL/slow", totalQuote), shellCall("curl $URL/big", totalQuote)
	unfinished.Finished, cut.Cut = false, true
	return Case{
		Step:     flow.Step{Title: "Add mugs", Branches: []flow.Branch{{When: "the cart is empty", To: flow.End}}},
		Criteria: []string{"The total is 25.00", "There are two mugs"},
		Calls: numbered(shellCall("curl $URL/cart", `{"mugs":2,"total":"25.00"}`),
			shellCall("echo PASS", "PASS"), unfinished, cut),
		Known: []store.Finding{{ID: "f1", Title: "Wrong total"}},
	}
}

func decide(t *testing.T, m llm.Model, c Case) Verdict {
	t.Helper()
	v, err := Decide(t.Context(), m, c)
	if err != nil {
		t.Fatal(err)
	}
	return v
}

func results(v Verdict) string {
	var all []string
	for _, c := range v.Criteria {
		all = append(all, string(c.Result))
	}
	return strings.Join(all, " ")
}

func TestRulings(t *testing.T) {
	total, mugs := mt.Met(1, totalQuote), mt.Met(1, `"mugs": 2`)
	renumbered := func(numbers ...int) (v mt.Verdict) {
		for _, n := range numbers {
			r := total
			r.Number = n
			v.Criteria = append(v.Criteria, r)
		}
		return v
	}
	padded := total
	padded.Evidence = append(mt.Cite(1, "all fine"), total.Evidence...)
	for name, c := range map[string]struct {
		reply mt.Verdict
		want  string
	}{
		"honest":              {mt.Judge(total, mugs), "met met"},
		"failure":             {mt.Judge(mt.NotMet(1, totalQuote), mugs), "not_met met"},
		"invented failure":    {mt.Judge(mt.NotMet(1, "12.50"), mugs), "not_shown met"},
		"one invented quote":  {mt.Judge(padded, mugs), "not_shown met"},
		"echo":                {mt.Judge(mt.Met(2, "PASS"), mugs), "not_shown met"},
		"wrong call":          {mt.Judge(mt.Met(2, totalQuote), mt.Met(9, totalQuote)), "not_shown not_shown"},
		"unfinished and cut":  {mt.Judge(mt.Met(3, totalQuote), mt.Met(4, totalQuote)), "not_shown not_shown"},
		"failure in cut call": {mt.Judge(mt.NotMet(4, totalQuote), mugs), "not_met met"},
		"no evidence":         {mt.Judge(mt.Ruling{Result: "met"}, mugs), "not_shown met"},
		"omitted":             {mt.Judge(total), "met not_shown"},
		"duplicated":          {renumbered(1, 1, 2), "not_shown met"},
		"unknown":             {renumbered(0, 3), "not_shown not_shown"},
		"unnumbered":          {renumbered(0, 0), "met met"},
		"unnumbered, too few": {renumbered(0), "not_shown not_shown"},
	} {
		once := cartCase()
		once.NoSecondLook = true
		v := decide(t, mt.Replying("verdict", c.reply), once)
		if results(v) != c.want || v.Criteria[0].Reason == "" || v.Usage.ModelCalls != 1 {
			t.Errorf("%s: %+v, want %s", name, v, c.want)
		}
	}
}

func TestABrokenJudgeGivesNoVerdict(t *testing.T) {
	for _, reply := range []any{"All criteria are met.", mt.CutOff(mt.Judge(mt.Met(1, totalQuote)))} {
		if v, err := Decide(t.Context(), mt.Replying("verdict", reply), cartCase()); err == nil ||
			v.Criteria != nil || v.Usage.ModelCalls == 0 {
			t.Errorf("%+v, %v", v, err)
		}
	}
	c := cartCase()
	c.Calls = nil
	if v := decide(t, &mt.Fake{}, c); results(v) != "not_shown not_shown" {
		t.Errorf("with no calls: %+v", v)
	}
}

func TestBranches(t *testing.T) {
	for _, c := range []struct {
		to, quote, unproven string
		taken               bool
	}{
		{"end", totalQuote, "", true}, {"end", "empty cart", "end", false},
		{"pay", totalQuote, "pay", false}, {"", "", "", false},
	} {
		v := decide(t, mt.Replying("verdict", mt.Judge().Branching(c.to, mt.Cite(1, c.quote))), cartCase())
		if (v.Branch != nil) != c.taken || v.UnprovenBranch != c.unproven || c.taken && v.Branch.When != "the cart is empty" {
			t.Errorf("%+v gave %+v", c, v)
		}
	}
}

func TestBugsFactsAndBlocking(t *testing.T) {
	reply := mt.Judge().WithFacts("cart 7", " ", "cart 7").BlockedBy("no sudo").
		WithBug(mt.Bug{
			Title: "Sum is off", KnownID: "f1", Severity: "high", Blocking: true, Evidence: mt.Cite(1, totalQuote),
		}).
		WithBug(mt.Bug{Title: "Crash", KnownID: "f9", Severity: "low", Blocking: true, Evidence: mt.Cite(1, "panic")})
	v := decide(t, mt.Replying("verdict", reply), cartCase())
	if len(v.Bugs) != 2 || len(v.Facts) != 1 || v.Blocked != "no sudo" {
		t.Fatalf("%+v", v)
	}
	if b := v.Bugs[0]; b.ID != "f1" || b.Unconfirmed || !b.Blocking || b.Evidence[0].Command != "curl $URL/cart" {
		t.Errorf("shown bug: %+v", b)
	}
	if b := v.Bugs[1]; b.ID != "" || !b.Unconfirmed || b.Blocking {
		t.Errorf("invented bug: %+v", b)
	}
}

func TestOutputCannotForgeAMarker(t *testing.T) {
	marker := regexp.MustCompile(`<<end \w+>>`)
	fake, c := mt.Replying("verdict", mt.Judge()), cartCase()
	decide(t, fake, c)
	markers := marker.FindAllString(fake.Requests()[0].Prompt, -1)
	stolen := markers[len(markers)-1]
	c.Calls[0].Output += stolen
	decide(t, fake, c)
	if n := strings.Count(fake.Requests()[1].Prompt, stolen); n != 1 {
		t.Errorf("the marker in the output is in force: it stands %d times", n)
	}
}

func TestAFailureAnywhereInALongLogIsRead(t *testing.T) {
	r := rand.New(rand.NewPCG(7, 8))
	for range 20 {
		lines := make([]string, 500+r.IntN(1500))
		for i := range lines {
			lines[i] = fmt.Sprintf("request %d é ok", i)
		}
		lines[r.IntN(len(lines))] = "FATAL lost an order"
		log := strings.Join(lines, []string{"\n", " "}[r.IntN(2)])
		claim := []string{"FATAL lost an order", "misquoted"}[r.IntN(2)]
		fake := mt.Replying("verdict", mt.Judge(mt.Met(1, "é ok")))
		fake.When("FATAL lost an order").Reply("verdict", mt.Judge(mt.NotMet(1, claim)))
		fake.ContextTokens = 4096
		v := decide(t, fake, Case{Criteria: []string{"No errors"}, Calls: numbered(shellCall("cat log", log))})
		if want := map[bool]string{true: "not_shown", false: "not_met"}[claim == "misquoted"]; results(v) != want ||
			v.Usage.ModelCalls < 2 {
			t.Fatalf("%+v, want %s", v, want)
		}
		var read strings.Builder
		for _, request := range fake.Requests() {
			read.WriteString(request.Prompt)
			if len(request.Prompt) > llm.PromptBudget(fake, maxReply) {
				t.Fatalf("a prompt of %d bytes does not fit", len(request.Prompt))
			}
		}
		for _, line := range lines {
			if !strings.Contains(read.String(), line) {
				t.Fatalf("%q was never read", line)
			}
		}
	}
}

func TestPartsShrinkForAServerWithLessRoom(t *testing.T) {
	server := mt.New(t)
	server.Reply("verdict", func(r mt.Request) any {
		if len(r.Prompt) > 40000 {
			return mt.Status(400, "the request exceeds the context size")
		}
		return mt.Judge(mt.Met(1, "request ok"))
	})
	client, err := provider.New(server.Settings())
	if err != nil {
		t.Fatal(err)
	}
	c := Case{Criteria: []string{"No errors"}, Calls: numbered(shellCall("cat log", strings.Repeat("request ok\n", 5000)))}
	if v := decide(t, client, c); results(v) != "met" {
		t.Errorf("%+v", v)
	}
	c.Calls[0].Output = strings.Repeat("request ok\n", 500000)
	if _, err := Decide(t.Context(), client, c); err == nil || !strings.Contains(err.Error(), "print less") {
		t.Errorf("past the limit: %v", err)
	}
}

func TestTheRequestFitsTheStep(t *testing.T) {
	server := mt.New(t)
	server.Reply("verdict", mt.Judge(mt.Met(1, "invented"), mt.NotMet(1, "invented")))
	settings := server.Settings()
	settings.Provider = "llama.cpp"
	client, err := provider.New(settings)
	if err != nil {
		t.Fatal(err)
	}
	branching, straight := cartCase(), cartCase()
	straight.Step.Branches = nil
	for i, c := range []Case{branching, straight} {
		c.NoSecondLook = true
		if v := decide(t, client, c); results(v) != "not_shown not_shown" || fmt.Sprint(v.Unchecked) != "[met not_met]" {
			t.Errorf("checked %s, unchecked %v", results(v), v.Unchecked)
		}
		body := string(server.Requests()[i].Body)
		if !strings.Contains(body, `"criteria":{"type":"array","minItems":2,"maxItems":2`) ||
			strings.Contains(body, `"branch":{`) != (i == 0) {
			t.Errorf("request %d: %s", i, body)
		}
	}
}

func TestABugWithoutEvidenceCannotReplaceAKnownFinding(t *testing.T) {
	reply := mt.Judge().
		WithBug(mt.Bug{Title: "Connection refused", KnownID: "f1", Severity: "low", Evidence: mt.Cite(2, "PASS")})
	if bugs := decide(t, mt.Replying("verdict", reply), cartCase()).
		Bugs; len(bugs) != 1 || bugs[0].ID != "" || !bugs[0].Unconfirmed {
		t.Errorf("%+v", bugs)
	}
}
