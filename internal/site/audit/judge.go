package audit

import (
	"errors"

	"github.com/proctor-qa/proctor/internal/site/weburl"
	"github.com/proctor-qa/proctor/internal/text"
	"github.com/proctor-qa/proctor/store"
)

// longestQuote bounds text from a page within a finding's title.
const longestQuote = 120

// judge turns what the crawler learnt into findings.
type judge struct {
	*crawler
	sitemaps *sitemaps
	routes   []route
	isRoute  map[weburl.URL]bool
	findings []*Finding
	// newest has the last finding of each problem, whose words the next can share.
	newest   map[string]*Finding
	coverage map[string]*Coverage
	reported map[string]bool
	// signInLost means that some answers were those to a stranger.
	signInLost bool
	// unseen means that a barrier stood in for the site, or for a route.
	unseen bool
	// signInUnproved means that no page could be read again to see that the sign-in held.
	signInUnproved bool
	// probed has the IDs of the form and health findings that a probe could have raised.
	probed map[string]bool
	// masked maps the stored form of each URL back to it; it is made on demand.
	masked map[string]weburl.URL
	// unreadTwins has the shared titles, by problem, of which a page could not be read again; it is made on demand.
	unreadTwins map[string]bool
}

func newJudge(c *crawler, s *sitemaps) *judge {
	j := &judge{crawler: c, sitemaps: s, coverage: map[string]*Coverage{}, newest: map[string]*Finding{}, reported: map[string]bool{}, probed: map[string]bool{}}
	for _, check := range Checks {
		j.coverage[check.Name] = &Coverage{}
	}
	return j
}

// fault is a finding before it has its identity.
type fault struct {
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

func (j *judge) report(f fault) {
	id := j.identify(f.check, string(f.page), f.target)
	if j.reported[id] || j.plan.skips(f.check) {
		return
	}
	j.reported[id] = true
	if f.cause == "" {
		f.cause = f.target
	}
	page := j.resources[f.page]
	if page != nil && page.rendering != nil && !page.rendering.sent[f.target] && f.check != SEO && f.target != string(f.page) {
		f.hint += renderedHint
	}
	found := &Finding{
		ID: id, Problem: j.identify(f.check, f.cause), Check: f.check, Severity: f.severity, Page: string(f.page), Target: f.target,
		Title: f.title, Hint: f.hint, Symptom: f.symptom, SignedIn: j.plan.signedIn(), Barrier: page != nil && page.looksLikeBarrier(),
	}
	if same := j.newest[found.Problem]; same != nil && same.Title == f.title && same.Hint == f.hint && same.Symptom == f.symptom {
		found.Problem, found.Title, found.Hint, found.Symptom = same.Problem, same.Title, same.Hint, same.Symptom
	}
	j.findings, j.newest[found.Problem] = append(j.findings, found), found
}

func (j *judge) identify(parts ...string) string {
	return store.FindingID(j.plan.ProjectID, parts...)
}

func quote(s string) string { return text.Head(text.Line(s), longestQuote) }

// fate says what became of a request for u, whose redirects end at last.
func (j *judge) fate(u weburl.URL, last *resource) string {
	if last.url == u || errors.Is(last.err, errRedirectLoop) {
		return last.String()
	}
	return "redirects to " + j.scope.short(last.url) + ", which " + last.String()
}

func (j *judge) checkCrawl() {
	j.checkRoutes()
	j.checkContent()
	j.checkRendered()
	j.checkLinks()
	j.countTargets()
	j.checkAltText()
	j.checkSEO()
	j.checkSitemap()
}
