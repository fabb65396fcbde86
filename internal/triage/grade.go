package triage

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/proctor-qa/proctor/internal/quote"
	"github.com/proctor-qa/proctor/internal/text"
	"github.com/proctor-qa/proctor/internal/triage/evidence"
	"github.com/proctor-qa/proctor/store"
)

const (
	testSupport  = "test-support"
	application  = "application"
	environment  = "environment"
	undetermined = "undetermined"
)

const (
	strong       = "strong"
	moderate     = "moderate"
	weak         = "weak"
	insufficient = "insufficient"
)

const (
	// minQuote keeps out quotes that any item would contain.
	minQuote = 3
	// maxProse bounds each piece of a model's prose.
	maxProse = 1000
)

// These bound a local model's citations for one cause.
const (
	maxQuotes      = 4
	maxQuoteLength = 200
)

type diagnosisReply struct {
	Causes []claim `json:"causes"`
}

type claim struct {
	Group    int        `json:"group"`
	Evidence []citation `json:"evidence"`
	Cause    string     `json:"cause"    jsonschema:"why the tests failed, in one or two sentences"`
	Owner    string     `json:"owner"    enum:"test-support,application,environment,undetermined"`
	Advice   string     `json:"advice"   jsonschema:"what to do next, in one sentence"`
	Title    string     `json:"title"    jsonschema:"for an application fault, a bug title; else empty"`
	Severity string     `json:"severity" jsonschema:"how much an application fault harms users; else low" enum:"critical,high,medium,low"`
	Expected string     `json:"expected" jsonschema:"for an application fault, what should happen; else empty"`
	Actual   string     `json:"actual"   jsonschema:"for an application fault, what happens; else empty"`
}

type citation struct {
	Item  int    `json:"item"`
	Quote string `json:"quote" jsonschema:"copied exactly from that item"`
}

func (r *diagnosisReply) about(number int) claim {
	if i := slices.IndexFunc(r.Causes, func(c claim) bool { return c.Group == number }); i >= 0 {
		return r.Causes[i]
	}
	return claim{}
}

func (c claim) masked(mask func(string) string) claim {
	for _, prose := range []*string{&c.Cause, &c.Advice, &c.Title, &c.Expected, &c.Actual} {
		*prose = text.Head(text.Line(mask(*prose)), maxProse)
	}
	return c
}

// checkCitations returns the citations that stand in items, and the kinds of item that they cite.
func checkCitations(items []store.Item, citations []citation) (held []store.Citation, kinds map[string]bool) {
	held, kinds = []store.Citation{}, map[string]bool{}
	for _, c := range citations {
		i := slices.IndexFunc(items, func(item store.Item) bool { return item.Number == c.Item })
		if i < 0 || len(text.Line(c.Quote)) < minQuote {
			continue
		}
		item := text.Line(items[i].Text)
		if spans, err := quote.Find(item, text.Line(c.Quote)); err == nil {
			held = append(held, store.Citation{Item: c.Item, Quote: spans[0].In(item)})
			kinds[items[i].Kind] = true
		}
	}
	return held, kinds
}

// grade judges a claim by what it cites. How sure the model sounds plays no part.
func grade(g *evidence.Group, c claim) *store.Diagnosis {
	held, kinds := checkCitations(g.Evidence, c.Evidence)
	if len(held) == 0 {
		return &store.Diagnosis{
			Cause: "Not established.", Owner: undetermined, Grade: insufficient, Citations: held,
			Caveat: "The model cited nothing that is in this group's evidence.",
		}
	}
	d := &store.Diagnosis{Cause: c.Cause, Owner: c.Owner, Grade: weak, Citations: held, Advice: c.Advice}
	direct, lack := shows(g, c.Owner, kinds)
	switch {
	case c.Owner == undetermined:
	case len(held) < len(c.Evidence):
		d.Caveat = fmt.Sprintf("Of %s, %d cannot be found in the evidence.", text.Count(len(c.Evidence), "quote"), len(c.Evidence)-len(held))
	case c.Owner == testSupport && g.ExternalFault != "":
		d.Caveat = "Something outside the test went wrong too: " + g.ExternalFault + "."
	case direct && len(kinds) > 1:
		d.Grade, d.Repairable = strong, c.Owner == testSupport
	case direct:
		d.Grade = moderate
	case len(kinds) > 1 && c.Owner != testSupport:
		d.Grade, d.Caveat = moderate, lack
	default:
		d.Caveat = lack
	}
	return d
}

// shows reports whether the cited kinds of item bear directly on the owner, and says what is lacking if not.
func shows(g *evidence.Group, owner string, kinds map[string]bool) (direct bool, lack string) {
	switch owner {
	case application:
		wrongValue := g.Mode == evidence.Other && kinds[evidence.KindError]
		return kinds[evidence.KindRequest] || kinds[evidence.KindException] || wrongValue, "No failed request, exception or wrong value is cited."
	case environment:
		return kinds[evidence.KindRequest] || kinds[evidence.KindError] && (g.ExternalFault != "" || g.Mode == evidence.Thrown), "No failed request or connection is cited."
	}
	switch g.Mode {
	case evidence.Missing:
		if g.PageLacksExpectedText() {
			return false, "The text that the test expects is not on the page, under any name: the test may be right to fail."
		}
		return kinds[evidence.KindSource] && kinds[evidence.KindPage], "That an element is missing does not show that the test is wrong: the test's code and the page must both be cited."
	case evidence.Ambiguous, evidence.Unawaited, evidence.Thrown:
		return kinds[evidence.KindSource] && kinds[evidence.KindError], "The test's code and the error must both be cited."
	default:
		return false, "Nothing shows a fault in test code: the test may be right to fail."
	}
}

func (c claim) finding(projectID string, g *evidence.Group) store.Finding {
	test := g.Tests[0]
	// A sign names the fault itself; any other symptom does so only together with its test.
	identity := cmp.Or(g.ExternalFault, g.Symptom+" in "+test.File+" "+strings.Join(test.Title, " "))
	f := store.Finding{
		ID: store.FindingID(projectID, string(store.KindTriage), identity), Kind: store.KindTriage,
		Title: cmp.Or(c.Title, c.Cause, g.Symptom), Severity: store.Severity(c.Severity), Unconfirmed: g.Diagnosis.Grade == weak,
		Expected: c.Expected, Actual: cmp.Or(c.Actual, c.Cause), Hint: c.Advice, Reproduce: "Run the Playwright test " + test.String() + ".",
	}
	for _, held := range g.Diagnosis.Citations {
		f.Evidence = append(f.Evidence, store.Evidence{Quote: held.Quote})
	}
	return f
}
