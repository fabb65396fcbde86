package audit

import (
	"slices"
	"strings"

	"github.com/proctor-qa/proctor/internal/site/htmlscan"
	"github.com/proctor-qa/proctor/internal/site/weburl"
	"github.com/proctor-qa/proctor/store"
)

// checkedAgain reports whether this run would have raised f, were it still true.
func (j *judge) checkedAgain(f store.Finding) bool {
	if f.Check == Form || f.Check == Health {
		return j.probed[f.ID]
	}
	u, err := weburl.Parse(f.Page)
	if err != nil {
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
	address, fragment, _ := strings.Cut(f.Target, "#")
	return !slices.ContainsFunc(page.links, func(l link) bool {
		if l.target == nil || string(l.target.url) != address || j.checkOf(l) != f.Check || fragment != "" && l.fragment != fragment {
			return false
		}
		last, _ := l.target.end()
		return j.verdict(last, l.kind) != works || last.truncated
	})
}
