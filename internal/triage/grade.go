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
	// minQuoteLength is the length of the shortest quote that counts. Almost any item would contain a shorter one.
	minQuoteLength = 3
	// maxProseLength bounds each piece of a model's prose.
	maxProseLength = 1000
)

// These bound a local model's citations for one cause.
const (
	maxQuotes      = 4
	maxQuoteLength = 200
)

type diagnosisReply struct {
	Causes []claim `json:"causes"`
}

// claim is the model's diagnosis of one group, before it is graded.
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

func (r *diagnosisReply) claimFor(number int) claim {
	if i := slices.IndexFunc(r.Causes, func(c claim) bool { return c.Group == number }); i >= 0 {
		return r.Causes[i]
	}
	return claim{}
}

func (c claim) masked(mask func(string) string) claim {
	for _, prose := range []*string{&c.Cause, &c.Advice, &c.Title, &c.Expected, &c.Actual} {
		*prose = text.Head(text.Line(mask(*prose)), maxProseLength)
	}
	return c
}

// checkCitations returns the citations whose quotes are found in items, and the kinds of item that those cite.
func checkCitations(items []store.Item, citations []citation) (verified []store.Citation, kinds map[string]bool) {
	verified = []store.Citation{}
	kinds = map[string]bool{}
	for _, c := range citations {
		i := slices.IndexFunc(items, func(item store.Item) bool { return item.Number == c.Item })
		if i < 0 || len(text.Line(c.Quote)) < minQuoteLength {
			continue
		}
		item := text.Line(items[i].Text)
		if spans, err := quote.Find(item, text.Line(c.Quote)); err == nil {
			verified = append(verified, store.Citation{Item: c.Item, Quote: spans[0].In(item)})
			kinds[items[i].Kind] = true
		}
	}
	return verified, kinds
}

// grade grades a claim by its citations alone. The model's own confidence is ignored.
func grade(g *evidence.Group, c claim) *store.Diagnosis {
	verified, kinds := checkCitations(g.Evidence, c.Evidence)
	if len(verified) == 0 {
		return &store.Diagnosis{
			Cause: "Not established.", Owner: undetermined, Grade: insufficient, Citations: verified,
			Caveat: "The model cited nothing that is in this group's evidence.",
		}
	}
	d := &store.Diagnosis{Cause: c.Cause, Owner: c.Owner, Grade: weak, Citations: verified, Advice: c.Advice}
	direct, caveat := isDirectEvidence(g, c.Owner, kinds)
	switch {
	case c.Owner == undetermined:
	case len(verified) < len(c.Evidence):
		d.Caveat = fmt.Sprintf("Of %s, %d cannot be found in the evidence.",
			text.Count(len(c.Evidence), "quote"), len(c.Evidence)-len(verified))
	case c.Owner == testSupport && g.ExternalFault != "":
		d.Caveat = "Something outside the test went wrong too: " + g.ExternalFault + "."
	case direct && len(kinds) > 1:
		d.Grade = strong
		d.Repairable = c.Owner == testSupport
	case direct:
		d.Grade = moderate
	case len(kinds) > 1 && c.Owner != testSupport:
		d.Grade = moderate
		d.Caveat = caveat
	default:
		d.Caveat = caveat
	}
	return d
}

// isDirectEvidence reports whether the cited kinds of item are direct evidence for the owner. The caveat says
// what is missing if they are not.
func isDirectEvidence(g *evidence.Group, owner string, kinds map[string]bool) (direct bool, caveat string) {
	switch owner {
	case application:
		wrongValue := g.Mode == evidence.Other && kinds[evidence.KindError]
		return kinds[evidence.KindRequest] || kinds[evidence.KindException] ||
			wrongValue, "No failed request, exception or wrong value is cited."
	case environment:
		return kinds[evidence.KindRequest] || kinds[evidence.KindError] &&
			(g.ExternalFault != "" || g.Mode == evidence.Thrown), "No failed request or connection is cited."
	}
	switch g.Mode {
	case evidence.Missing:
		if g.PageLacksExpectedText() {
			return false, "The text that the test expects is not on the page, under any name: the test may be right to fail."
		}
		return kinds[evidence.KindSource] &&
				kinds[evidence.KindPage],
			"That an element is missing does not show that the test is wrong: the test's code and the page must both be cited."
	case evidence.Ambiguous, evidence.Unawaited, evidence.Thrown:
		return kinds[evidence.KindSource] && kinds[evidence.KindError], "The test's code and the error must both be cited."
	default:
		return false, "Nothing shows a fault in test code: the test may be right to fail."
	}
}

func (c claim) finding(projectID string, g *evidence.Group) store.Finding {
	test := g.Tests[0]
	// An external fault identifies the defect by itself. Any other symptom does so only together with its test.
	identity := cmp.Or(g.ExternalFault, g.Symptom+" in "+test.File+" "+strings.Join(test.Title, " "))
	f := store.Finding{
		ID: store.FindingID(projectID, string(store.KindTriage), identity), Kind: store.KindTriage,
		Title:    cmp.Or(c.Title, c.Cause, g.Symptom),
		Severity: store.Severity(c.Severity), Unconfirmed: g.Diagnosis.Grade == weak,
		Expected: c.Expected, Actual: cmp.Or(c.Actual, c.Cause), Hint: c.Advice,
		Reproduce: "Run the Playwright test " + test.String() + ".",
	}
	for _, verified := range g.Diagnosis.Citations {
		f.Evidence = append(f.Evidence, store.Evidence{Quote: verified.Quote})
	}
	return f
}

// addFinding adds f to findings, or to the one among them that has its title. One defect may fail several groups.
func addFinding(findings []store.Finding, f store.Finding) []store.Finding {
	i := slices.IndexFunc(findings, func(other store.Finding) bool { return strings.EqualFold(other.Title, f.Title) })
	if i < 0 {
		return append(findings, f)
	}
	same := &findings[i]
	same.Reproduce += " " + f.Reproduce
	same.Unconfirmed = same.Unconfirmed && f.Unconfirmed
	same.Evidence = append(same.Evidence, f.Evidence...)
	return findings
}
