package audit

import (
	"net/http"
	"slices"
	"strings"

	"github.com/proctor-qa/proctor/internal/redact"
	"github.com/proctor-qa/proctor/internal/site/htmlscan"
	"github.com/proctor-qa/proctor/internal/site/weburl"
	"github.com/proctor-qa/proctor/store"
)

// checkedAgain reports whether this run would have raised f, were it still true.
func (j *judge) checkedAgain(f store.Finding) bool {
	if f.Check == Form || f.Check == Health {
		return j.probed[f.ID]
	}
	u := j.unmask(f.Page)
	if u == "" {
		return false
	}
	whole := len(j.gaps) == 0 && j.ctx.Err() == nil && j.plan.RoutesMissing == "" && len(j.pages) > 0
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
	case !page.isPage:
		// A page that was removed or has moved took its faults with it, unless the whole site is away.
		last, _ := page.end()
		return whole && (last.gone() || last != page && last.isPage && !page.temporary())
	case page.truncated, page.document.Empty != htmlscan.HasContent:
		return false
	case strings.HasSuffix(f.Hint, renderedHint) && (page.rendering == nil || page.rendering.partial):
		return false
	case f.Check == Page, f.Check == Script:
		return true
	case f.Check == Sitemap:
		return j.sitemaps.covers(u)
	case f.Check == SEO && f.Target == sharedTitle:
		retitled := f.Problem != j.identify(SEO, sharedTitle+page.document.Title)
		return whole && (retitled || !j.hasUnreadTwin(f))
	case f.Check == SEO, f.Check == A11y:
		return true
	}
	// A link that is still there must be known to work. IDs are compared because f.Target may be masked.
	return !slices.ContainsFunc(page.links, func(l link) bool {
		if l.target == nil {
			return false
		}
		last, _ := l.target.end()
		if j.verdict(last, l.kind) == works && !last.truncated {
			return false
		}
		target := string(l.target.url)
		return f.ID == j.identify(f.Check, string(u), target) || f.ID == j.identify(f.Check, string(u), target+"#"+l.fragment)
	})
}

// routeIsMended takes a route as withdrawn only if the list that had it is still
// there: a lost sitemap, or a check without its settings, mends nothing.
func (j *judge) routeIsMended(f store.Finding, u weburl.URL, whole bool) bool {
	if r := j.resources[u]; r != nil {
		if last, _ := r.end(); last.ok() && last.status == http.StatusOK && (last.html() || j.isRoute[u]) {
			return true
		}
	}
	switch {
	case j.isRoute[u] || !whole || !j.scope.internal(u):
		return false
	case f.Hint == unlistHint:
		return j.sitemaps.covers(u)
	}
	return len(j.plan.Settings.Routes) > 0
}

// hasUnreadTwin reports whether a page that shared f's title may have it still.
func (j *judge) hasUnreadTwin(f store.Finding) bool {
	if j.unreadTwins == nil {
		j.unreadTwins = map[string]bool{}
		for _, twin := range j.plan.Earlier {
			if twin.Check != SEO || twin.Target != sharedTitle {
				continue
			}
			if r := j.resources[j.unmask(twin.Page)]; r != nil && r.state != omitted {
				if last, _ := r.end(); !last.ok() && !last.gone() {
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
