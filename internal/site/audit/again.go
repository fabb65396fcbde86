package audit

import (
	"slices"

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
	if f.Check == Page {
		if !j.isRoute[u] {
			return whole && j.sitemaps.whole() && j.scope.internal(u)
		}
		last, _ := page.end()
		return j.verdict(last, htmlscan.Navigation) == works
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
	case page.truncated:
		return false
	case f.Check == Sitemap:
		return j.sitemaps.whole() && !j.sitemaps.absent
	case f.Check == SEO:
		return f.Target != sharedTitle || whole
	case f.Check == A11y:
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
