package audit

import (
	"slices"
	"strings"

	"github.com/proctor-qa/proctor/internal/lazy"
	"github.com/proctor-qa/proctor/internal/site/weburl"
	"github.com/proctor-qa/proctor/internal/text"
)

// A barrier is a page that a site shows in place of the one asked for: a sign-in, or a notice of
// maintenance. Most are known by many addresses ending at one page. Words tell of the others.
var (
	signInAddress = lazy.Regexp(`(?i)[/_-]((log|sign)[-_]?(in|on)|sso|auth|authorize|sessions?/new)(\.\w+|/)?$`)
	closedAddress = lazy.Regexp(`(?i)[/_-](maintenance([-_]?(mode|page))?|offline|unavailable|503)(\.\w+|/|/index\.\w+)?$`)
	signInTitle   = lazy.Regexp(`(?i)\b(log|sign)[- ]?(in|on)\b`)
	closedTitle   = lazy.Regexp(`(?i)^(site )?maintenance( page)?$|(under|undergoing|for|scheduled) maintenance|maintenance (mode|in progress)|(temporarily|service) unavailable|be right back|back (soon|shortly)`)
)

const (
	signInRemedy = "set sign_in in the site settings, or renew the credentials"
	closedRemedy = "check again when the site is open, or see to its sign_in"
)

func namedLikeBarrier(u weburl.URL) bool {
	return signInAddress().MatchString(u.Path()) || closedAddress().MatchString(u.Path())
}

func (r *resource) asksToSignIn() bool     { return r.document != nil && r.document.AsksToSignIn }
func (r *resource) saysClosed() bool       { return r.document != nil && r.closed }
func (r *resource) looksLikeBarrier() bool { return r.asksToSignIn() || r.saysClosed() }

// address is the same for the spellings of one page, whatever its query.
func (j *judge) address(u weburl.URL) string {
	path := strings.TrimSuffix(strings.TrimSuffix(strings.ToLower(weburl.Unescape(u.Path())), "/index.html"), "/")
	if j.scope.internal(u) {
		return path + "/"
	}
	return u.Host() + path + "/"
}

// landing is where a visitor who asks for a URL ends up, by redirects, meta refresh or scripts.
type landing struct {
	*resource
	// moved means at another address, and temporary that the site does not say it is for good.
	moved, temporary bool
}

func (j *judge) landing(r *resource) landing {
	l := landing{resource: r}
	for range maxRedirects {
		next, temporary := l.next, l.answer.temporary()
		if d := l.document; d != nil && d.ForwardsTo != "" {
			next, temporary = j.resources[d.ForwardsTo], d.Canonical != string(d.ForwardsTo)
		}
		if next == nil {
			break
		}
		l.temporary = l.temporary || temporary && j.address(next.url) != j.address(l.url)
		l.resource = next
	}
	l.moved = l.resource != r && j.address(l.url) != j.address(r.url)
	if l.rendering != nil && l.rendering.moved {
		l.moved, l.temporary = true, true
	}
	return l
}

// turnedAway reports whether a request for r ended at a barrier that it did not ask for.
func (j *judge) turnedAway(r *resource) bool {
	l := j.landing(r)
	if !l.moved || namedLikeBarrier(r.url) || !l.ok() && j.scope.internal(l.url) {
		return false
	}
	return l.looksLikeBarrier() || namedLikeBarrier(l.url) && (l.temporary || len(j.pages) <= 1)
}

// standIn names what was shown in place of r, so that it can be compared with what others got.
// It is "" if r was seen, also under a longer address such as /en/about, or if it plainly failed.
func (j *judge) standIn(r *resource) string {
	l := j.landing(r)
	own := j.address(r.url)
	switch {
	case !l.ok() && j.scope.internal(l.url):
		return ""
	case l.moved && (own == "/" || !strings.Contains(j.address(l.url), own) || j.turnedAway(r)):
		return j.address(l.url)
	case l.looksLikeBarrier() && !namedLikeBarrier(r.url):
		return "title " + l.document.Title
	}
	return ""
}

// checkSeen makes the run incomplete if it met a barrier in place of the site. It notes the first sign.
func (j *judge) checkSeen() {
	for _, check := range []func(){j.checkNamedRoutes, j.checkAllRoutes, j.checkStart, j.checkEarlierPages, j.checkPagesDiffer} {
		if !j.unseen && !j.signInLost && len(j.routes) > 0 {
			check()
		}
	}
}

// noteUnseen takes others as the number of further addresses that fared like r.
func (j *judge) noteUnseen(r *resource, others int) {
	l := j.landing(r)
	fate, remedy := "leads to "+quote(j.scope.short(weburl.URL(l.url.Origin()+l.url.Path()))), "if that page is the one to check, name it instead; otherwise "+closedRemedy
	switch {
	case l.asksToSignIn() && l.moved:
		fate, remedy, j.signInLost = "leads to a sign-in form", signInRemedy, true
	case l.asksToSignIn():
		fate, remedy, j.signInLost = "shows a sign-in form", signInRemedy, true
	case !l.moved && l.document != nil:
		fate, remedy = "shows the page \""+quote(l.document.Title)+"\"", closedRemedy
	}
	if others > 0 {
		fate += ", like " + text.Count(others, "other page")
	}
	j.unseen = true
	j.noteGap("unseen", "%s %s, so it was not seen; %s", j.scope.short(r.url), fate, remedy)
}

// checkNamedRoutes holds each route that the user named to have been seen.
func (j *judge) checkNamedRoutes() {
	home := j.address(j.landing(j.resources[j.routes[0].url]).url)
	shared := map[string]bool{}
	for _, route := range j.routes[1:] {
		r := j.resources[route.url]
		if route.inSitemap {
			return // They come last.
		}
		l, standIn := j.landing(r), j.standIn(r)
		sentElsewhere := standIn != "" && l.temporary && !namedLikeBarrier(r.url)
		if j.turnedAway(r) || sentElsewhere && (shared[standIn] || standIn == home || !j.scope.internal(l.url)) {
			j.noteUnseen(r, 0)
			return
		}
		shared[standIn] = shared[standIn] || sentElsewhere
	}
}

// checkAllRoutes notes that the routes beyond the start page all gave one page.
func (j *judge) checkAllRoutes() {
	var first *resource
	common, count := "", 0
	for _, route := range j.routes[1:] {
		r := j.resources[route.url]
		standIn := j.standIn(r)
		switch {
		case standIn == "" && (!j.landing(r).ok() || namedLikeBarrier(r.url)):
			continue
		case standIn == "" || first != nil && standIn != common:
			return
		case first == nil:
			first, common = r, standIn
		}
		count++
	}
	if first != nil && j.standIn(j.resources[j.routes[0].url]) == common {
		count++
	}
	if count > 1 {
		j.noteUnseen(first, count-1)
	}
}

// checkStart needs stronger signs, since a start page often leads elsewhere, and may have a sign-in at its side.
func (j *judge) checkStart() {
	start := j.resources[j.routes[0].url]
	l := j.landing(start)
	if l.document == nil || namedLikeBarrier(start.url) {
		return
	}
	alone := !slices.ContainsFunc(j.pages, func(page *resource) bool { return page != l.resource && !page.document.Forwards })
	turnedAway := j.turnedAway(start)
	sawOthers := slices.ContainsFunc(j.routes[1:], func(route route) bool {
		r := j.resources[route.url]
		return j.landing(r).isPage && j.standIn(r) == ""
	})
	switch {
	case turnedAway && (j.plan.signedIn() || l.saysClosed() || closedAddress().MatchString(l.url.Path())),
		// A site may well start with its sign-in, if the check saw other routes.
		turnedAway && !sawOthers && (alone || namedLikeBarrier(l.url) || signInTitle().MatchString(l.document.Title)),
		alone && (l.saysClosed() || l.temporary && j.answersAnythingWith(l.resource)):
		j.noteUnseen(start, 0)
	}
}

// answersAnythingWith reports whether the site gave page even when it was asked for robots.txt.
func (j *judge) answersAnythingWith(page *resource) bool {
	robots := j.resources[j.locate("/robots.txt")]
	if robots == nil {
		return false
	}
	l := j.landing(robots)
	return l.document != nil && (l.moved && j.address(l.url) == j.address(page.url) || l.document.Digest == page.document.Digest)
}

// checkEarlierPages notes that pages which an earlier check read are now behind a barrier.
func (j *judge) checkEarlierPages() {
	asked, byStandIn := map[*resource]bool{}, map[string][]*resource{}
	var most []*resource
	for _, f := range j.plan.Earlier {
		r := j.resources[j.unmask(f.Page)]
		if r == nil || asked[r] || r.state != answered || f.Barrier || f.Check == Form || f.Check == Health || f.Check == Page {
			continue
		}
		asked[r] = true
		if j.plan.signedIn() && j.turnedAway(r) {
			j.noteUnseen(r, 0)
			return
		}
		l := j.landing(r)
		if standIn := j.standIn(r); standIn != "" && (l.temporary || !l.moved || j.turnedAway(r) || len(j.pages) == 1) {
			if byStandIn[standIn] = append(byStandIn[standIn], r); len(byStandIn[standIn]) > len(most) {
				most = byStandIn[standIn]
			}
		}
	}
	if len(most) > 1 && 2*len(most) > len(asked) {
		j.noteUnseen(most[0], len(most)-1)
	}
}

// checkPagesDiffer notes a site that answers different addresses with the very same page.
func (j *judge) checkPagesDiffer() {
	if len(j.pages) == 0 {
		return
	}
	first, robots, addresses := j.pages[0], j.locate("/robots.txt"), map[string]bool{}
	differs := func(page *resource) bool { return page.document.Digest != first.document.Digest || !page.showsItself() }
	if slices.ContainsFunc(j.pages, differs) {
		return
	}
	for u, r := range j.resources {
		// Files that were asked for on a guess, and those that a page embeds, do not count.
		guessed := u == robots || strings.HasSuffix(u.Path(), "/sitemap.xml")
		if r.document != nil && !differs(r) && (r.isPage || !guessed && !r.linked && !r.shown) {
			addresses[j.address(u)] = true
		}
	}
	wasOtherwise := slices.ContainsFunc(j.plan.Earlier, func(f *Finding) bool { return f.Check == Link })
	if len(addresses) > 1 && (wasOtherwise || j.answersAnythingWith(first)) {
		j.unseen = true
		j.noteGap("unseen", "all %d addresses give the same page, \"%s\", so the site was not seen; if scripts draw its pages, use --render",
			len(addresses), quote(first.document.Title))
	}
}
