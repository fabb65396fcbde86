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

func (p *Plan) signedIn() bool { return len(p.Settings.SignIn) > 0 || len(p.Credentials) > 0 }

// checkSignIn looks for signs that the crawl was not, or did not stay, signed in.
func (j *judge) checkSignIn() {
	if len(j.plan.Settings.SignIn) == 0 {
		return
	}
	j.signInUnproved = true
	var away []weburl.URL
	for _, r := range j.resources {
		if r.visited && j.scope.crawls(r.url) && (j.turnedAway(r) && j.landing(r).asksToSignIn() || r.status == http.StatusUnauthorized) {
			away = append(away, r.url)
		}
	}
	if len(away) > 0 {
		j.loseSignIn(slices.Min(away), "asks for a sign-in (if it always does, exclude it)")
		return
	}
	for _, page := range j.firstPages {
		again, _ := j.send(request{url: page.url})
		switch before := page.document; {
		case j.ctx.Err() != nil:
			return
		case again.err != nil, again.throttled(), again.status >= http.StatusInternalServerError:
			continue // That says nothing of the sign-in.
		case again.document == nil:
			j.loseSignIn(page.url, "was read at first, and now "+again.String())
		case again.document.AsksToSignIn && !before.AsksToSignIn, again.document.OffersSignIn && !before.OffersSignIn,
			len(again.document.SignOut) == 0 && len(before.SignOut) > 0:
			j.loseSignIn(page.url, "now shows what a visitor who is not signed in sees")
		}
		j.signInUnproved = false
	}
}

func (j *judge) loseSignIn(where weburl.URL, sign string) {
	j.signInLost = true
	j.noteGap("sign-in", "the sign-in was lost: %s %s", j.scope.short(where), sign)
}
