package audit

import (
	"fmt"
	"slices"

	"github.com/proctor-qa/proctor/internal/site/weburl"
	"github.com/proctor-qa/proctor/store"
)

// maxSeenPages bounds what is stored of a check, and the requests that the next one adds for it.
const maxSeenPages = 100

const vanishedRemedy = "if the site really has changed so, run `proctor site check` once with --accept-removed"

func titleDigest(page *resource) string { return store.Digest("", page.document.Title) }

// sampleSeenPages picks pages evenly from the whole site, for the next check to look for.
func (au *auditor) sampleSeenPages(mask func(string) string) (sample []store.SeenPage) {
	pages := slices.DeleteFunc(slices.Clone(au.pages), func(page *resource) bool { return !page.hasOwnContent() })
	copies := map[uint64]int{}
	for _, page := range pages {
		copies[page.document.Digest]++
	}
	size := min(len(pages), maxSeenPages)
	for i := range size {
		page := pages[i*len(pages)/size]
		// An address that holds a secret is not stored.
		if address := string(page.url); mask(address) == address {
			sample = append(sample,
				store.SeenPage{URL: address, TitleDigest: titleDigest(page), Unique: copies[page.document.Digest] == 1})
		}
	}
	return sample
}

// checkSeenPages looks for the pages that the last whole check read. A page has vanished if it fails, or if a page that
// other addresses give too has taken its place. The start page outlives any deploy, so there a new title is enough.
func (au *auditor) checkSeenPages() {
	if len(au.pages) == 0 {
		return
	}
	landings := map[store.SeenPage]landing{}
	copies := map[uint64]int{}
	for _, seen := range au.options.SeenPages {
		r := au.resources[weburl.URL(seen.URL)]
		if r == nil {
			continue
		}
		l := au.landing(r)
		if l.state != answered || !au.scope.internal(l.url) {
			continue
		}
		landings[seen] = l
		if l.document != nil {
			copies[l.document.Digest]++
		}
	}
	start := au.landing(au.resources[au.routes[0].url]).resource
	vanished := 0
	for seen, l := range landings {
		retitled := l.document != nil && l.hasOwnContent() && titleDigest(l.resource) != seen.TitleDigest
		replaced := retitled && seen.Unique && copies[l.document.Digest] > 1
		if replaced && !l.moved {
			au.replaced[l.resource] = true
		}
		if !l.ok() || replaced || retitled && l.resource == start {
			vanished++
		}
	}
	if vanished > 1 && 2*vanished > len(landings) {
		au.vanished = fmt.Sprintf(
			"%d of %d pages that an earlier check read are gone or replaced, so nothing counts as fixed; %s",
			vanished, len(landings), vanishedRemedy)
	}
}
