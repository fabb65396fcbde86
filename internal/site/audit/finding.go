package audit

import (
	"strings"

	"github.com/proctor-qa/proctor/store"
)

// Finding is the part of a store.Finding that a site check fills in. A large site has
// hundreds of thousands, which at their full size would be most of the check's memory.
type Finding struct {
	ID, Problem, Check string
	Severity           store.Severity
	Page, Target       string
	Title, Hint        string
	Symptom            string
	SignedIn, Barrier  bool
	PageEnded          bool
}

// FromStored keeps the fields of a stored finding that are needed to check it again.
func FromStored(f store.Finding) *Finding {
	// Hints are the longest texts, and only these two say something about how to check again.
	var hint string
	if f.Hint == unlistHint || strings.HasSuffix(f.Hint, renderedHint) {
		hint = f.Hint
	}
	return &Finding{
		ID: f.ID, Problem: f.Problem, Check: f.Check, Page: f.Page, Target: f.Target, Hint: hint,
		Symptom: f.Symptom, SignedIn: f.SignedIn, Barrier: f.Barrier, PageEnded: f.PageEnded,
	}
}

// ToStored converts the finding for the store.
func (f *Finding) ToStored() store.Finding {
	return store.Finding{
		ID: f.ID, Problem: f.Problem, Step: f.Check, Check: f.Check, Severity: f.Severity, Page: f.Page, Target: f.Target,
		Title: f.Title, Hint: f.Hint, Symptom: f.Symptom, SignedIn: f.SignedIn, Barrier: f.Barrier, PageEnded: f.PageEnded,
	}
}
