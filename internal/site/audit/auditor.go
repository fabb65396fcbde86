package audit

import (
	"errors"

	"github.com/proctor-qa/proctor/internal/site/weburl"
	"github.com/proctor-qa/proctor/internal/text"
	"github.com/proctor-qa/proctor/store"
)

// maxQuote bounds text from a page within a finding's title.
const maxQuote = 120

// auditor turns the crawler's answers into findings.
type auditor struct {
	*crawler
	sitemaps *sitemaps
	routes   []route
	isRoute  map[weburl.URL]bool
	findings []*Finding
	// lastByProblem has the last finding of each problem. The next one shares its strings, to save memory.
	lastByProblem map[string]*Finding
	coverage      map[string]*Coverage
	reported      map[string]bool
	// signInLost means that the site answered some requests as if nobody were signed in.
	signInLost bool
	// metBarrier means that a barrier was shown in place of the site, or of a route.
	metBarrier bool
	// vanished is Outcome.Vanished.
	vanished string
	// replaced has the pages that used to be unique, and now have another title and are the same as others.
	replaced map[*resource]bool
	// signInUnproved means that no page could be read again to see that the sign-in held.
	signInUnproved bool
	// probed has the IDs of the form and health findings that a probe could have raised.
	probed map[string]bool
	// urlByMasked maps the stored form of each URL back to it; it is made on demand.
	urlByMasked map[string]weburl.URL
	// unreadDuplicates has the shared titles, by problem, of which a page could not be read again; it is made on demand.
	unreadDuplicates map[string]bool
}

func newAuditor(c *crawler, s *sitemaps) *auditor {
	au := &auditor{
		crawler: c, sitemaps: s, coverage: map[string]*Coverage{},
		lastByProblem: map[string]*Finding{}, reported: map[string]bool{}, probed: map[string]bool{},
		replaced: map[*resource]bool{},
	}
	for _, check := range Checks {
		au.coverage[check.Name] = &Coverage{}
	}
	return au
}

// draft is a finding before it has been given its ids.
type draft struct {
	check    string
	severity store.Severity
	page     weburl.URL
	target   string
	// cause is the same for the findings that one change would fix; the default is the target.
	cause       string
	title, hint string
	// symptom is the wrong answer, where a request failed.
	symptom string
}

func (au *auditor) report(f draft) {
	page := au.resources[f.page]
	addedByScript := page != nil && page.rendering != nil && !page.rendering.inSource[f.target]
	f.target = withoutTimestamp(f.target)
	f.title = withoutTimestamp(f.title)
	f.hint = withoutTimestamp(f.hint)
	id := au.findingID(f.check, string(f.page), f.target)
	if au.reported[id] || au.options.skips(f.check) {
		return
	}
	au.reported[id] = true
	if f.cause == "" {
		f.cause = f.target
	}
	if addedByScript && f.check != SEO && f.target != string(f.page) {
		f.hint += renderedHint
	}
	found := &Finding{
		ID: id, Problem: au.findingID(f.check, f.cause), Check: f.check,
		Severity: f.severity, Page: string(f.page), Target: f.target,
		Title: f.title, Hint: f.hint, Symptom: f.symptom,
		SignedIn: au.options.signedIn(), Barrier: page != nil && page.looksLikeBarrier(),
		PageEnded: page != nil && page.document != nil && !page.document.BreaksOff,
	}
	if same := au.lastByProblem[found.Problem]; same != nil &&
		same.Title == f.title && same.Hint == f.hint && same.Symptom == f.symptom {
		found.Problem = same.Problem
		found.Title = same.Title
		found.Hint = same.Hint
		found.Symptom = same.Symptom
	}
	au.findings = append(au.findings, found)
	au.lastByProblem[found.Problem] = found
}

func (au *auditor) findingID(parts ...string) string {
	return store.FindingID(au.options.ProjectID, parts...)
}

func quote(s string) string { return text.Head(text.Line(s), maxQuote) }

// describeAnswer completes a sentence that begins with u, whose redirects end at last.
func (au *auditor) describeAnswer(u weburl.URL, last *resource) string {
	if last.url == u || errors.Is(last.err, errRedirectLoop) {
		return last.String()
	}
	return "redirects to " + au.scope.short(last.url) + ", which " + last.String()
}

func (au *auditor) checkCrawl() {
	au.checkRoutes()
	au.checkContent()
	au.checkRendered()
	au.checkLinks()
	au.countTargets()
	au.checkAltText()
	au.checkSEO()
	au.checkSitemap()
}
