package audit

import (
	"net/http"
	"slices"
	"strings"

	"github.com/proctor-qa/proctor/internal/redact"
	"github.com/proctor-qa/proctor/internal/site/htmlscan"
	"github.com/proctor-qa/proctor/internal/site/weburl"
)

// compareWithEarlier returns the IDs of the earlier findings that are shown to be gone,
// and counts the problems of which this run can say nothing.
func (j *judge) compareWithEarlier() (fixed map[string]bool, unchecked int) {
	fixed, unknown := map[string]bool{}, map[string]bool{}
	sawSite := !j.unseen && !j.signInLost && !j.signInUnproved
	whole := j.sawWholeSite()
	for _, f := range j.plan.Earlier {
		switch {
		case j.reported[f.ID] || j.plan.skips(f.Check):
		// What a stranger sees says nothing of what a user saw.
		case sawSite && (j.plan.signedIn() || !f.SignedIn) && j.shownGone(f, whole):
			fixed[f.ID] = true
		case j.newest[f.Problem] == nil:
			unknown[f.Problem] = true
		}
	}
	return fixed, len(unknown)
}

// sawWholeSite reports whether what the crawl did not meet can be taken as gone.
func (j *judge) sawWholeSite() bool {
	if len(j.gaps) > 0 || j.ctx.Err() != nil || j.plan.RoutesMissing != "" || len(j.routes) == 0 {
		return false
	}
	start := j.landing(j.resources[j.routes[0].url])
	return start.isPage && (!j.isEmpty(start.resource) || start.document.Empty == htmlscan.Shell)
}

// shownGone reports whether this run would have raised f, were it still true.
func (j *judge) shownGone(f *Finding, whole bool) bool {
	if f.Check == Form || f.Check == Health {
		return j.probed[f.ID]
	}
	u := j.unmask(f.Page)
	if u == "" || j.omits(u) {
		return false
	}
	page := j.resources[u]
	if f.Check == Page && f.Target != emptyPage {
		return j.routeIsMended(f, u, whole)
	}
	if fault, isSitemap := j.sitemaps.files[u]; f.Check == Sitemap && isSitemap {
		return fault == ""
	}
	switch {
	case page == nil || page.state != answered:
		return false
	case !page.isPage || j.landing(page).moved && page.document.Forwards:
		return whole && j.isRetired(page)
	case page.truncated, j.isEmpty(page), page.looksLikeBarrier() && !f.Barrier, j.turnedAway(page):
		return false
	case strings.HasSuffix(f.Hint, renderedHint) && (page.rendering == nil || page.rendering.partial):
		return false
	case f.Check == Script:
		// A request that was not allowed out could not fail.
		return j.mayRequest(f.Target)
	case f.Check == Sitemap:
		return j.sitemaps.covers(u)
	case f.Check == SEO && f.Target == sharedTitle:
		retitled := f.Problem != j.identify(SEO, sharedTitle+page.document.Title)
		return whole && (retitled || !j.hasUnreadTwin(f))
	case f.Check == Page, f.Check == SEO, f.Check == A11y:
		return true
	}
	// A link that is still there must be known to work. IDs are compared because f.Target may be masked.
	masked := redact.HasMask(f.Target)
	return !slices.ContainsFunc(page.links, func(l link) bool {
		if l.target == nil || !masked && !strings.HasPrefix(f.Target, string(l.target.url)) || j.shownToWork(l) {
			return false
		}
		target := string(l.target.url)
		return f.ID == j.identify(f.Check, string(u), target) || f.ID == j.identify(f.Check, string(u), target+"#"+l.fragment)
	})
}

// isEmpty reports whether checkContent found nothing in the page.
func (j *judge) isEmpty(page *resource) bool {
	return page.document.Empty != htmlscan.HasContent || page.document.Bare && j.reported[j.identify(Page, string(page.url), emptyPage)]
}

// isRetired reports whether a page was removed or has moved for good, and so took its faults with it.
func (j *judge) isRetired(page *resource) bool {
	l := j.landing(page)
	if l.temporary {
		return false
	}
	// If the page that it leads to is all there is, that may be a notice of maintenance.
	return l.gone() || l.resource != page && l.isPage && !j.turnedAway(page) && (!l.moved || len(j.pages) > 1)
}

// shownToWork is stricter than verdict: a link that ends at a barrier or on an empty page is no fault, but no proof either.
func (j *judge) shownToWork(l link) bool {
	last, _ := l.target.end()
	empty := last.document != nil && last.document.Empty != htmlscan.HasContent && l.kind == htmlscan.Navigation
	return j.verdict(last, l.kind) == works && !last.truncated && !empty && !j.turnedAway(l.target)
}

// routeIsMended takes a route as withdrawn only if the list that had it is still
// there: a lost sitemap, or a check without its settings, mends nothing.
func (j *judge) routeIsMended(f *Finding, u weburl.URL, whole bool) bool {
	r := j.resources[u]
	if r == nil {
		return false
	}
	last, _ := r.end()
	switch {
	case last.ok() && last.status == http.StatusOK && (last.html() || j.isRoute[u]):
		return !j.turnedAway(r)
	case j.isRoute[u] || !whole || !j.scope.internal(u):
		return false
	case f.Hint == unlistHint:
		return j.sitemaps.covers(u)
	}
	// Leaving a route out of the settings does not mend a page that still fails.
	return len(j.plan.Settings.Routes) > 0 && (last.gone() || last.ok())
}

// hasUnreadTwin reports whether a page that shared f's title may have it still.
func (j *judge) hasUnreadTwin(f *Finding) bool {
	if j.unreadTwins == nil {
		j.unreadTwins = map[string]bool{}
		for _, twin := range j.plan.Earlier {
			if twin.Check != SEO || twin.Target != sharedTitle {
				continue
			}
			if r := j.resources[j.unmask(twin.Page)]; r != nil {
				if last, _ := r.end(); !last.ok() && !last.gone() || j.turnedAway(r) {
					j.unreadTwins[twin.Problem] = true
				}
			}
		}
	}
	return j.unreadTwins[f.Problem]
}

// unmask finds the URL that is stored as page, or gives "".
func (j *judge) unmask(page string) weburl.URL {
	if !redact.HasMask(page) {
		u, _ := weburl.Parse(page)
		return u
	}
	if j.masked == nil {
		j.masked = map[string]weburl.URL{}
		for u := range j.resources {
			stored := j.plan.Stored(string(u))
			if _, ambiguous := j.masked[stored]; ambiguous {
				u = ""
			}
			j.masked[stored] = u
		}
	}
	return j.masked[page]
}
