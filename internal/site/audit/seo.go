package audit

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/proctor-qa/proctor/internal/site/weburl"
	"github.com/proctor-qa/proctor/internal/text"
	"github.com/proctor-qa/proctor/store"
)

// The targets of seo findings.
const (
	noTitle        = "title"
	noDescription  = "description"
	wrongCanonical = "canonical"
	sharedTitle    = "duplicate-title"
)

// canonicalPage returns the other page of this site that page's canonical link names, or nil.
func (au *auditor) canonicalPage(page *resource) *resource {
	canonical, err := weburl.Parse(page.document.Canonical)
	if err != nil {
		return nil
	}
	canonical, ours := au.scope.toLocal(canonical)
	if !ours || listingKey(canonical) == listingKey(page.url) {
		return nil
	}
	r := au.resources[canonical]
	if r == nil {
		return &resource{url: canonical}
	}
	if last, _ := r.lastHop(); last != page {
		return last
	}
	return nil
}

// listingKey is the same for the spellings of one page, a folder's index file among them.
func listingKey(u weburl.URL) string {
	key := weburl.Unescape(u.Resource())
	if folder, isIndex := strings.CutSuffix(key, "/index.html"); isIndex {
		return folder + "/"
	}
	return key
}

func (au *auditor) checkSEO() {
	au.coverage[SEO].Checked = text.Count(len(au.pages), "page")
	byTitle := map[string][]*resource{}
	for _, page := range au.pages {
		d := page.document
		if d.Forwards {
			continue
		}
		au.checkCanonical(page)
		original := au.canonicalPage(page)
		if original == nil && d.Title != "" {
			byTitle[d.Title] = append(byTitle[d.Title], page)
		}
		if original != nil && original.isPage && original.url.Path() == page.url.Path() {
			continue // The same page under another query is not reported twice.
		}
		if d.Title == "" {
			au.report(draft{
				check: SEO, severity: store.Warning, page: page.url, target: noTitle,
				title: "Page has no title", hint: "Add a <title> to the head that says what this page is.",
			})
		}
		if !d.HasDescription {
			au.report(draft{
				check: SEO, severity: store.Warning, page: page.url, target: noDescription,
				title: "Page has no description", hint: `Add <meta name="description" content="…"> to the head.`,
			})
		}
	}
	for title, pages := range byTitle {
		first := listingKey(pages[0].url)
		if !slices.ContainsFunc(pages, func(page *resource) bool { return listingKey(page.url) != first }) {
			continue
		}
		for _, page := range pages {
			au.report(draft{
				check:    SEO,
				severity: store.Warning,
				page:     page.url,
				target:   sharedTitle,
				cause:    sharedTitle + title,
				title:    fmt.Sprintf("Pages share the title %q", quote(title)),
				hint:     `Give each page a title of its own. If they are one page, name its main address with <link rel="canonical">.`,
			})
		}
	}
}

func (au *auditor) checkCanonical(page *resource) {
	written := page.document.Canonical
	canonical, err := weburl.Parse(written)
	if written == "" || err == nil && au.scope.isCanonical(canonical) {
		return
	}
	right := cmp.Or(au.scope.canonicalHost, au.scope.home.Hostname())
	f := draft{
		check: SEO, severity: store.Error, page: page.url, target: wrongCanonical,
		title: "Canonical link is not a web address", hint: "Point the canonical link at " + right + ".",
	}
	if err == nil {
		f.cause = wrongCanonical + canonical.Host()
		f.title = "Canonical link names " + canonical.Host() + ", not " + right
		f.hint += " If " + canonical.Hostname() + " is the public host, set it as canonical_host in the site settings."
	}
	au.report(f)
}

func (au *auditor) checkSitemap() {
	s := au.sitemaps
	coverage := au.coverage[Sitemap]
	if s.folder == "" && s.whyPartial == "" {
		coverage.Skipped = "the site has no sitemap"
		return
	}
	coverage.Checked = text.Count(len(s.entries), "listed URL")
	for _, file := range slices.Sorted(maps.Keys(s.files)) {
		f := draft{check: Sitemap, severity: store.Warning, page: file, target: string(file)}
		switch {
		case s.files[file] != "":
			f.title = "Sitemap " + au.scope.short(file) + " " + s.files[file]
			f.hint = "Serve a valid sitemap there, or correct the setting, robots.txt or index that names it."
			au.report(f)
		case len(s.entries) == 0 && s.foreignEntry != "":
			f.title = "Sitemap lists only pages of " + s.foreignEntry.Host()
			f.hint = "If " + s.foreignEntry.Hostname() +
				" is the public host, set it as canonical_host in the site settings; otherwise correct the sitemap."
			au.report(f)
		}
	}
	coverage.Unverified = s.whyPartial
	if s.whyPartial != "" {
		return
	}

	listed := map[string]bool{}
	for _, entry := range s.entries {
		last, _ := au.resources[entry].lastHop()
		listed[listingKey(entry)], listed[listingKey(last.url)] = true, true
	}
	for _, page := range au.pages {
		d := page.document
		if !s.covers(page.url) || listed[listingKey(page.url)] || d.NoIndex ||
			d.Forwards || au.canonicalPage(page) != nil || s.robots.disallows(page.url) {
			continue
		}
		au.report(draft{
			check:    Sitemap,
			severity: store.Warning,
			page:     page.url,
			target:   string(page.url),
			cause:    "unlisted",
			title:    "Page is not in the sitemap",
			hint:     `Add the page to the sitemap. If it is not meant for search engines, give it <meta name="robots" content="noindex">.`,
		})
	}
}
