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
func (au *auditor) compareWithEarlier() (fixed map[string]bool, unchecked int) {
	fixed = map[string]bool{}
	unknown := map[string]bool{}
	whole := au.sawWholeSite()
	for _, f := range au.options.Earlier {
		switch {
		case au.reported[f.ID] || au.options.skips(f.Check):
		// A check without credentials cannot fix a finding that was made with them.
		case au.sawSite() && (au.options.signedIn() || !f.SignedIn) && au.isProvenFixed(f, whole):
			fixed[f.ID] = true
		case au.lastByProblem[f.Problem] == nil:
			unknown[f.Problem] = true
		}
	}
	return fixed, len(unknown)
}

// sawSite reports whether what the crawl read was the site, and not something in its place.
func (au *auditor) sawSite() bool {
	return !au.metBarrier && !au.signInLost && !au.signInUnproved && au.vanished == ""
}

// sawWholeSite reports whether the crawl was complete, so that a page which it did not reach can be taken as removed.
func (au *auditor) sawWholeSite() bool {
	if len(au.gaps) > 0 || au.ctx.Err() != nil || au.options.RoutesMissing != "" || len(au.routes) == 0 {
		return false
	}
	start := au.landing(au.resources[au.routes[0].url])
	return start.isPage && (!au.isEmpty(start.resource) || start.document.Empty == htmlscan.Shell)
}

// isProvenFixed reports whether this run would have reported f if the defect were still there. whole is the result of
// sawWholeSite.
func (au *auditor) isProvenFixed(f *Finding, whole bool) bool {
	if f.Check == Form || f.Check == Health {
		return au.probed[f.ID]
	}
	u := au.unmask(f.Page)
	if u == "" || au.omits(u) {
		return false
	}
	page := au.resources[u]
	if f.Check == Page && f.Target != emptyPage {
		return au.isRouteFixed(f, u, whole)
	}
	if fault, isSitemap := au.sitemaps.files[u]; f.Check == Sitemap && isSitemap {
		return fault == ""
	}
	switch {
	case page == nil || page.state != answered:
		return false
	case !page.isPage || au.landing(page).moved && page.document.Forwards:
		return whole && au.isRemoved(page)
	case page.truncated, au.isEmpty(page), page.looksLikeBarrier() && !f.Barrier, au.redirectsToBarrier(page):
		return false
	// A script that crashes half way through a page has already answered 200.
	case page.document.BreaksOff && f.PageEnded:
		return false
	case strings.HasSuffix(f.Hint, renderedHint) &&
		(page.rendering == nil || page.rendering.partial || page.rendering.lostScript):
		return false
	case f.Check == Script:
		// A request that was not allowed out could not fail.
		return au.mayRequest(f.Target)
	case f.Check == Sitemap:
		return au.sitemaps.covers(u)
	case f.Check == SEO && f.Target == sharedTitle:
		retitled := f.Problem != au.findingID(SEO, sharedTitle+page.document.Title)
		return whole && (retitled || !au.hasUnreadDuplicate(f))
	case f.Check == Page, f.Check == SEO, f.Check == A11y:
		return true
	}
	// A link that is still there must be known to work. IDs are compared because f.Target may be masked.
	masked := redact.HasMask(f.Target)
	return !slices.ContainsFunc(page.links, func(l link) bool {
		if l.target == nil || !masked &&
			!strings.HasPrefix(withoutTimestamp(f.Target), withoutTimestamp(string(l.target.url))) || au.isProvenToWork(l) {
			return false
		}
		return slices.ContainsFunc([]string{string(l.target.url), withoutTimestamp(string(l.target.url))},
			func(target string) bool {
				return f.ID == au.findingID(f.Check, string(u), target) ||
					f.ID == au.findingID(f.Check, string(u), target+"#"+l.fragment)
			})
	})
}

// isEmpty reports whether checkContent found nothing in the page.
func (au *auditor) isEmpty(page *resource) bool {
	return page.document.Empty != htmlscan.HasContent ||
		page.document.EmptyBody && au.reported[au.findingID(Page, string(page.url), emptyPage)]
}

// isRemoved reports whether a page was deleted or has moved permanently, which fixes its findings.
func (au *auditor) isRemoved(page *resource) bool {
	l := au.landing(page)
	if l.temporary {
		return false
	}
	// If the page that it leads to is all there is, that may be a notice of maintenance.
	return l.gone() || l.resource != page && l.isPage && !au.redirectsToBarrier(page) && (!l.moved || len(au.pages) > 1)
}

// isProvenToWork is stricter than linkStatus. A link that ends at a barrier or on an empty page is not reported as
// broken, but does not prove a fix either.
func (au *auditor) isProvenToWork(l link) bool {
	last, _ := l.target.lastHop()
	empty := last.document != nil && last.document.Empty != htmlscan.HasContent && l.kind == htmlscan.Navigation
	return au.linkStatus(last, l.kind) == linkWorks && !last.truncated && !empty && !au.redirectsToBarrier(l.target)
}

// isRouteFixed reports whether a route that failed now works, or was withdrawn. It counts as withdrawn only if the
// list that had it still exists, so a lost sitemap or a check without its settings fixes nothing.
func (au *auditor) isRouteFixed(f *Finding, u weburl.URL, whole bool) bool {
	r := au.resources[u]
	if r == nil {
		return false
	}
	last, _ := r.lastHop()
	switch {
	case last.ok() && last.status == http.StatusOK && (last.html() || au.isRoute[u]):
		return !au.redirectsToBarrier(r)
	case au.isRoute[u] || !whole || !au.scope.internal(u):
		return false
	case f.Hint == unlistHint:
		return au.sitemaps.covers(u)
	}
	// Leaving a route out of the settings does not fix a page that still fails.
	return len(au.options.Settings.Routes) > 0 && (last.gone() || last.ok())
}

// hasUnreadDuplicate reports whether a page that shared f's title may have it still.
func (au *auditor) hasUnreadDuplicate(f *Finding) bool {
	if au.unreadDuplicates == nil {
		au.unreadDuplicates = map[string]bool{}
		for _, duplicate := range au.options.Earlier {
			if duplicate.Check != SEO || duplicate.Target != sharedTitle {
				continue
			}
			if r := au.resources[au.unmask(duplicate.Page)]; r != nil {
				if last, _ := r.lastHop(); !last.ok() && !last.gone() || au.redirectsToBarrier(r) {
					au.unreadDuplicates[duplicate.Problem] = true
				}
			}
		}
	}
	return au.unreadDuplicates[f.Problem]
}

// unmask returns the URL whose masked form is page, or "" if there is none or more than one.
func (au *auditor) unmask(page string) weburl.URL {
	if !redact.HasMask(page) {
		u, _ := weburl.Parse(page)
		return u
	}
	if au.urlByMasked == nil {
		au.urlByMasked = map[string]weburl.URL{}
		for u := range au.resources {
			stored := au.options.Stored(string(u))
			if _, ambiguous := au.urlByMasked[stored]; ambiguous {
				u = ""
			}
			au.urlByMasked[stored] = u
		}
	}
	return au.urlByMasked[page]
}
