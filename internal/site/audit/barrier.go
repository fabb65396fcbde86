package audit

import (
	"fmt"
	"slices"
	"strings"

	"github.com/proctor-qa/proctor/internal/lazy"
	"github.com/proctor-qa/proctor/internal/site/weburl"
	"github.com/proctor-qa/proctor/internal/text"
)

// A barrier is a page that a site shows in place of the one asked for: a sign-in form or a maintenance notice. Most
// are recognised because many addresses end at one page. These patterns recognise the others.
var (
	signInAddress      = lazy.Regexp(`(?i)[/_-]((log|sign)[-_]?(in|on)|sso|auth|authorize|sessions?/new)(\.\w+|/)?$`)
	maintenanceAddress = lazy.Regexp(
		`(?i)[/_-](maintenance([-_]?(mode|page))?|offline|unavailable|503)(\.\w+|/|/index\.\w+)?$`,
	)
	signInTitle      = lazy.Regexp(`(?i)\b(log|sign)[- ]?(in|on)\b`)
	maintenanceTitle = lazy.Regexp(
		`(?i)^(site )?maintenance( page)?$|(under|undergoing|for|scheduled) maintenance|maintenance (mode|in progress)|(temporarily|service) unavailable|be right back|back (soon|shortly)`,
	)
)

const (
	signInRemedy      = "set sign_in in the site settings, or renew the credentials"
	maintenanceRemedy = "check again when the site is open, or see to its sign_in"
)

func namedLikeBarrier(u weburl.URL) bool {
	return signInAddress().MatchString(u.Path()) || maintenanceAddress().MatchString(u.Path())
}

func (r *resource) asksToSignIn() bool     { return r.document != nil && r.document.AsksToSignIn }
func (r *resource) saysMaintenance() bool  { return r.document != nil && r.maintenanceTitle }
func (r *resource) looksLikeBarrier() bool { return r.asksToSignIn() || r.saysMaintenance() }

// addressKey is the same for all spellings of one page's address, whatever the query.
func (au *auditor) addressKey(u weburl.URL) string {
	path := strings.TrimSuffix(strings.TrimSuffix(strings.ToLower(weburl.Unescape(u.Path())), "/index.html"), "/")
	if au.scope.internal(u) {
		return path + "/"
	}
	return u.Host() + path + "/"
}

// landing is where a visitor who asks for a URL ends up, by redirects, meta refresh or scripts.
type landing struct {
	*resource
	// moved means that it is at another address. temporary means that some redirect on the way was not permanent.
	moved, temporary bool
}

func (au *auditor) landing(r *resource) landing {
	l := landing{resource: r}
	for range maxRedirects {
		next := l.next
		temporary := l.answer.temporary()
		if d := l.document; d != nil && d.ForwardsTo != "" {
			next = au.resources[d.ForwardsTo]
			temporary = d.Canonical != string(d.ForwardsTo)
		}
		if next == nil {
			break
		}
		l.temporary = l.temporary || temporary && au.addressKey(next.url) != au.addressKey(l.url)
		l.resource = next
	}
	l.moved = l.resource != r && au.addressKey(l.url) != au.addressKey(r.url)
	if l.rendering != nil && l.rendering.moved {
		l.moved, l.temporary = true, true
	}
	return l
}

// redirectsToBarrier reports whether a request for r ended at a barrier that it did not ask for.
func (au *auditor) redirectsToBarrier(r *resource) bool {
	l := au.landing(r)
	if !l.moved || namedLikeBarrier(r.url) || !l.ok() && au.scope.internal(l.url) {
		return false
	}
	return l.looksLikeBarrier() || namedLikeBarrier(l.url) && (l.temporary || len(au.pages) <= 1)
}

// substituteKey identifies the page that was shown in place of r, for comparison with what other addresses gave. It is
// "" if r itself was seen, also under a longer address such as /en/about, or if the request plainly failed.
func (au *auditor) substituteKey(r *resource) string {
	l := au.landing(r)
	own := au.addressKey(r.url)
	switch {
	case !l.ok() && au.scope.internal(l.url):
		return ""
	case l.moved && (own == "/" || !strings.Contains(au.addressKey(l.url), own) || au.redirectsToBarrier(r)):
		return au.addressKey(l.url)
	case l.looksLikeBarrier() && !namedLikeBarrier(r.url):
		return "title " + l.document.Title
	case au.replaced[r]:
		return fmt.Sprint("digest ", l.document.Digest)
	}
	return ""
}

// checkBarriers adds a gap if the crawl met a barrier in place of the site. It stops at the first sign of one.
func (au *auditor) checkBarriers() {
	for _, check := range []func(){
		au.checkNamedRoutes, au.checkAllRoutes, au.checkStart, au.checkEarlierPages, au.checkPagesDiffer,
	} {
		if !au.metBarrier && !au.signInLost && len(au.routes) > 0 {
			check()
		}
	}
}

// reportBarrier adds the gap for a barrier in place of r. others counts the further addresses that gave the same page.
func (au *auditor) reportBarrier(r *resource, others int) {
	l := au.landing(r)
	description := "leads to " + quote(au.scope.short(weburl.URL(l.url.Origin()+l.url.Path())))
	remedy := "if that page is the one to check, name it instead; otherwise " + maintenanceRemedy
	switch {
	case l.asksToSignIn() && l.moved:
		description = "leads to a sign-in form"
		remedy = signInRemedy
		au.signInLost = true
	case l.asksToSignIn():
		description = "shows a sign-in form"
		remedy = signInRemedy
		au.signInLost = true
	case !l.moved && l.document != nil:
		description = "shows the page \"" + quote(l.document.Title) + "\""
		remedy = maintenanceRemedy
		if au.replaced[r] && !l.saysMaintenance() && au.vanished == "" {
			remedy += "; " + vanishedRemedy
		}
	}
	if others > 0 {
		description += ", like " + text.Count(others, "other page")
	}
	au.metBarrier = true
	au.addGap("unseen", "%s %s, so it was not seen; %s", au.scope.short(r.url), description, remedy)
}

// checkNamedRoutes reports a barrier in place of any route that the user named.
func (au *auditor) checkNamedRoutes() {
	home := au.addressKey(au.landing(au.resources[au.routes[0].url]).url)
	shared := map[string]bool{}
	for _, route := range au.routes[1:] {
		r := au.resources[route.url]
		if route.inSitemap {
			return // They come last.
		}
		l := au.landing(r)
		substitute := au.substituteKey(r)
		sentElsewhere := substitute != "" && l.temporary && !namedLikeBarrier(r.url)
		if au.redirectsToBarrier(r) ||
			sentElsewhere && (shared[substitute] || substitute == home || !au.scope.internal(l.url)) {
			au.reportBarrier(r, 0)
			return
		}
		shared[substitute] = shared[substitute] || sentElsewhere
	}
}

// checkAllRoutes reports a barrier if all routes other than the start page gave one page.
func (au *auditor) checkAllRoutes() {
	var first *resource
	common, count := "", 0
	for _, route := range au.routes[1:] {
		r := au.resources[route.url]
		substitute := au.substituteKey(r)
		switch {
		case substitute == "" && (!au.landing(r).ok() || namedLikeBarrier(r.url)):
			continue
		case substitute == "" || first != nil && substitute != common:
			return
		case first == nil:
			first, common = r, substitute
		}
		count++
	}
	if first != nil && au.substituteKey(au.resources[au.routes[0].url]) == common {
		count++
	}
	if count > 1 {
		au.reportBarrier(first, count-1)
	}
}

// checkStart reports a barrier in place of the start page. It needs stronger signs than the other routes do, since a
// start page often redirects, and may have a sign-in form beside its content.
func (au *auditor) checkStart() {
	start := au.resources[au.routes[0].url]
	l := au.landing(start)
	if l.document == nil || namedLikeBarrier(start.url) {
		return
	}
	alone := !slices.ContainsFunc(au.pages, func(page *resource) bool {
		return page != l.resource && !page.document.Forwards
	})
	atBarrier := au.redirectsToBarrier(start)
	sawOthers := slices.ContainsFunc(au.routes[1:], func(route route) bool {
		r := au.resources[route.url]
		return au.landing(r).isPage && au.substituteKey(r) == ""
	})
	switch {
	case atBarrier && (au.options.signedIn() || l.saysMaintenance() || maintenanceAddress().MatchString(l.url.Path())),
		// A site may well start with its sign-in, if the check saw other routes.
		atBarrier && !sawOthers && (alone || namedLikeBarrier(l.url) || signInTitle().MatchString(l.document.Title)),
		alone && (l.saysMaintenance() || l.temporary && au.isCatchAll(l.resource)):
		au.reportBarrier(start, 0)
	}
}

// isCatchAll reports whether the site gave page even when it was asked for robots.txt.
func (au *auditor) isCatchAll(page *resource) bool {
	robots := au.resources[au.resolve("/robots.txt")]
	if robots == nil {
		return false
	}
	l := au.landing(robots)
	return l.document != nil &&
		(l.moved && au.addressKey(l.url) == au.addressKey(page.url) || l.document.Digest == page.document.Digest)
}

// checkEarlierPages reports a barrier in place of pages that an earlier check could read.
func (au *auditor) checkEarlierPages() {
	asked := map[*resource]bool{}
	bySubstitute := map[string][]*resource{}
	var most []*resource
	for _, f := range au.options.Earlier {
		r := au.resources[au.unmask(f.Page)]
		if r == nil || asked[r] || r.state != answered || f.Barrier ||
			f.Check == Form || f.Check == Health || f.Check == Page {
			continue
		}
		asked[r] = true
		if au.options.signedIn() && au.redirectsToBarrier(r) {
			au.reportBarrier(r, 0)
			return
		}
		l := au.landing(r)
		if substitute := au.substituteKey(r); substitute != "" &&
			(l.temporary || !l.moved || au.redirectsToBarrier(r) || len(au.pages) == 1) {
			bySubstitute[substitute] = append(bySubstitute[substitute], r)
			if len(bySubstitute[substitute]) > len(most) {
				most = bySubstitute[substitute]
			}
		}
	}
	if len(most) > 1 && 2*len(most) > len(asked) {
		au.reportBarrier(most[0], len(most)-1)
	}
}

// isSamePage reports whether r has content, and the same as page.
func (r *resource) isSamePage(page *resource) bool {
	return r.document != nil && r.hasOwnContent() && r.document.Digest == page.document.Digest
}

// allPagesAlike reports whether the crawl read only one page, under however many addresses.
func (c *crawler) allPagesAlike() bool {
	return len(c.pages) > 0 &&
		!slices.ContainsFunc(c.pages, func(page *resource) bool { return !page.isSamePage(c.pages[0]) })
}

// checkPagesDiffer reports a site that gives the same page for all addresses, even for one that should have none.
func (au *auditor) checkPagesDiffer() {
	if !au.allPagesAlike() {
		return
	}
	first := au.pages[0]
	robots := au.resolve("/robots.txt")
	addresses := map[string]bool{}
	for u, r := range au.resources {
		// Files that were asked for on a guess, and those that a page embeds, do not count.
		guessed := u == robots || strings.HasSuffix(u.Path(), "/sitemap.xml")
		if r.isSamePage(first) && (r.isPage || !guessed && !r.linked && !r.usedAsImage) {
			addresses[au.addressKey(u)] = true
		}
	}
	answersDeadLink := slices.ContainsFunc(au.options.Earlier, func(f *Finding) bool {
		target := au.resources[weburl.URL(f.Target)]
		return f.Check == Link && target != nil && !target.linked && au.landing(target).isSamePage(first)
	})
	if len(addresses) > 1 && (answersDeadLink || au.isCatchAll(first)) {
		au.metBarrier = true
		au.addGap("unseen",
			"all %d addresses give the same page, \"%s\", so the site was not seen; if scripts draw its pages, use --render",
			len(addresses), quote(first.document.Title))
	}
}
