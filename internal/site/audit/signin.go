package audit

import (
	"net/http"
	"slices"

	"github.com/proctor-qa/proctor/internal/site/weburl"
)

// rereadPages is how many of the first pages are read again at the end, to see that the sign-in held.
const rereadPages = 12

// Trusts reports whether the credentials of the site at siteURL may go to address.
func Trusts(siteURL, address string) bool {
	given, err := weburl.Parse(siteURL)
	u, otherErr := weburl.Parse(address)
	return err == nil && otherErr == nil && (&scope{given: given}).trusts(u)
}

func (o *Options) signedIn() bool { return len(o.Settings.SignIn) > 0 || len(o.Credentials) > 0 }

// checkSignIn looks for signs that the crawl was not, or did not stay, signed in.
func (au *auditor) checkSignIn() {
	if len(au.options.Settings.SignIn) == 0 {
		return
	}
	au.signInUnproved = true
	var signedOut []weburl.URL
	for _, r := range au.resources {
		if r.visited && au.scope.crawls(r.url) &&
			(au.redirectsToBarrier(r) && au.landing(r).asksToSignIn() || r.status == http.StatusUnauthorized) {
			signedOut = append(signedOut, r.url)
		}
	}
	if len(signedOut) > 0 {
		au.reportSignInLost(slices.Min(signedOut), "asks for a sign-in (if it always does, exclude it)")
		return
	}
	for _, page := range au.firstPages {
		again, _ := au.send(request{url: page.url})
		switch before := page.document; {
		case au.ctx.Err() != nil:
			return
		case again.err != nil, again.throttled(), again.status >= http.StatusInternalServerError:
			continue // That says nothing of the sign-in.
		case again.document == nil:
			au.reportSignInLost(page.url, "was read at first, and now "+again.String())
		case again.document.AsksToSignIn && !before.AsksToSignIn, again.document.OffersSignIn && !before.OffersSignIn,
			len(again.document.SignOut) == 0 && len(before.SignOut) > 0:
			au.reportSignInLost(page.url, "now shows what a visitor who is not signed in sees")
		}
		au.signInUnproved = false
	}
}

func (au *auditor) reportSignInLost(where weburl.URL, sign string) {
	au.signInLost = true
	au.addGap("sign-in", "the sign-in was lost: %s %s", au.scope.short(where), sign)
}
