package audit

import (
	"cmp"
	"net/http"
	"slices"
	"strconv"

	"github.com/proctor-qa/proctor/internal/browser"
	"github.com/proctor-qa/proctor/internal/site/htmlscan"
	"github.com/proctor-qa/proctor/internal/site/weburl"
	"github.com/proctor-qa/proctor/internal/text"
	"github.com/proctor-qa/proctor/store"
)

// renderedHint ends the hint of a finding that a check without the browser cannot see, and so cannot call fixed.
const renderedHint = " Only a check with --render sees this."

const blankHint = "The server answered with a page that has nothing on it. Find out why from its log."

// emptyPage is the target of a finding about a page that shows nothing.
const emptyPage = "empty"

// rendering is what a page did in the browser.
type rendering struct {
	// inSource has the links and unlabelled images that were in the page as the server sent it. allLinks also has the
	// links that scripts added.
	inSource, allLinks map[string]bool
	problems           []browser.PageIssue
	unnamed            []browser.Control
	// moved means that its scripts changed the address, and partial that some were not allowed to load.
	moved, partial bool
	// lostScript means that one of the site's scripts failed to load, so what it would have done is not known.
	lostScript bool
}

// render replaces a page's document with what its scripts make of it. It is called without the mutex.
func (c *crawler) render(u weburl.URL, a *answer) {
	page, err := c.options.Render(c.ctx, string(u), c.mayRequest)
	if err != nil {
		c.mu.Lock()
		defer c.mu.Unlock()
		if c.ctx.Err() == nil {
			c.addGap("render", "%s could not be read in the browser: %v", c.scope.short(u), err)
		}
		return
	}
	final, _, err := u.Resolve(page.Address)
	if err != nil {
		final = u
	}
	sent := a.document
	r := &rendering{
		inSource: map[string]bool{}, allLinks: map[string]bool{}, moved: final.Path() != u.Path(), partial: page.LacksScripts,
	}
	for _, l := range sent.Links {
		r.inSource[string(l.URL)], r.inSource[string(l.URL)+"#"+l.Fragment], r.inSource[l.Fragment] = true, true, true
	}
	for _, source := range sent.Unlabelled {
		r.inSource[source] = true
	}
	shown := htmlscan.Scan(htmlscan.Response{
		URL: final, ContentType: "text/html; charset=utf-8", Body: []byte(page.HTML), SignedIn: c.options.signedIn(),
	})
	if page.Forwarded && final != u {
		// The other page is read under its own address.
		sent.Forwards = true
		sent.ForwardsTo = final
		sent.Empty = htmlscan.HasContent
		sent.AsksToSignIn = shown.AsksToSignIn
		sent.Links = append(sent.Links, htmlscan.Link{URL: final, Kind: htmlscan.Navigation})
		a.rendering = r
		return
	}
	shown.Links = append(shown.Links, sent.Links...)
	shown.SignOut = append(shown.SignOut, sent.SignOut...)
	shown.BreaksOff = sent.BreaksOff
	shown.NoIndex = shown.NoIndex || sent.NoIndex
	shown.Forwards = shown.Forwards || sent.Forwards
	shown.ForwardsTo = cmp.Or(shown.ForwardsTo, sent.ForwardsTo)
	// The browser gives every page a body.
	shown.EmptyBody = shown.EmptyBody && sent.EmptyBody
	if sent.Empty == htmlscan.Blank {
		shown.Empty = htmlscan.Blank
	}
	r.problems = page.Problems
	r.lostScript = slices.ContainsFunc(page.Problems, func(p browser.PageIssue) bool {
		script, err := weburl.Parse(p.URL)
		return p.OfScript && err == nil && c.scope.internal(script)
	})
	r.unnamed = page.Unnamed
	if len(r.problems) > 0 {
		for _, l := range shown.Links {
			r.allLinks[string(l.URL)] = true
		}
	}
	a.document, a.rendering = shown, r
}

// mayRequest applies the crawl's exclusions to a page's own requests.
func (c *crawler) mayRequest(address string) bool {
	u, err := weburl.Parse(address)
	return err != nil || !c.omits(u)
}

func (au *auditor) checkRendered() {
	rendered := 0
	for _, page := range au.pages {
		if page.rendering == nil {
			continue
		}
		rendered++
		for _, p := range page.rendering.problems {
			// If a script was not allowed to load, exceptions may come from that and not from the site.
			if p.Kind == browser.PageError && !page.rendering.partial {
				au.reportException(page, p)
			} else if p.Kind == browser.FailedRequest {
				au.reportRequest(page, p)
			}
		}
		for _, control := range page.rendering.unnamed {
			au.report(draft{
				check: A11y, severity: store.Warning, page: page.url, target: quote(control.Tag),
				title: "The " + control.Role + " " + quote(control.Tag) + " has no accessible name",
				hint:  "Give it text, a <label> or an aria-label, so that a screen reader can say what it is.",
			})
		}
	}
	au.coverage[Script].Checked = text.Count(rendered, "page")
}

func (au *auditor) reportException(page *resource, p browser.PageIssue) {
	hint := "Open the page with the browser's console, and mend the script that throws."
	if script, err := weburl.Parse(p.URL); err == nil {
		hint = "Open the page with the browser's console, and mend the script in " + au.scope.short(script) + "."
	}
	au.report(draft{
		check: Script, severity: store.Error, page: page.url, target: quote(p.Text),
		title: "A script throws " + quote(p.Text), hint: hint,
	})
}

func (au *auditor) reportRequest(page *resource, p browser.PageIssue) {
	u, err := weburl.Parse(p.URL)
	// The other checks report the page's links and images, but cannot know that a browser refuses one.
	reportedElsewhere := page.rendering.allLinks[string(u)] || u == page.url
	if err != nil || reportedElsewhere && (p.Refusal == "" || au.isBrokenCode(u)) ||
		p.Status == http.StatusTooManyRequests {
		return
	}
	refused := p.Status == http.StatusUnauthorized || p.Status == http.StatusForbidden
	f := draft{
		check: Script, severity: store.Error, page: page.url, target: u.Origin() + u.Path(), symptom: strconv.Itoa(p.Status),
		title: "A request of the page fails: " + quote(p.Text),
		hint:  "Find out from the server's log why " + au.scope.short(u) + " fails, or stop the page from asking for it.",
	}
	if p.Refusal != "" {
		what := au.scope.short(u)
		if u == page.url {
			what = "an inline script"
			f.cause = what
		}
		f.title = "The browser refuses " + quote(what) + " (" + quote(p.Refusal) + ")"
		f.hint = "Open the page with the browser's console, which says more, and mend the header or the hash."
	}
	if refused && au.signInLost {
		return
	}
	// Many apps ask who is signed in, and expect a refusal.
	if refused || !au.scope.internal(u) {
		f.severity = store.Warning
	}
	au.report(f)
}

// isBrokenCode reports whether the crawl found that u cannot be a script or a style sheet.
func (au *auditor) isBrokenCode(u weburl.URL) bool {
	r := au.resources[u]
	if r == nil || r.isPage {
		return false
	}
	last, _ := r.lastHop()
	return !last.isImage && au.linkStatus(last, htmlscan.Code) == linkBroken
}

// checkContent reports the pages that are blank, or are empty shells for scripts.
func (au *auditor) checkContent() {
	named := map[*resource]bool{}
	for _, route := range au.routes {
		if !route.inSitemap {
			named[au.landing(au.resources[route.url]).resource] = true
		}
	}
	for _, page := range au.pages {
		f := draft{check: Page, severity: store.Warning, page: page.url, target: emptyPage}
		switch empty := page.document.Empty; {
		// Where the user named other routes, the start page may be a mere stub.
		case empty == htmlscan.Blank && named[page], page.document.EmptyBody && named[page] && len(named) == 1:
			f.severity = store.Error
			f.cause = string(page.url) + emptyPage
			f.title = "Page " + au.scope.short(page.url) + " is blank"
			f.hint = blankHint
		case empty == htmlscan.HasContent:
			continue
		case empty == htmlscan.Blank:
			f.cause = "blank"
			f.title = "Page is blank"
			f.hint = blankHint
		case page.rendering == nil:
			f.cause = "shell"
			f.title = "Page is an empty shell, so what its scripts show was not checked"
			f.hint = "Check the site with --render, or set render: true in its settings."
		case page.rendering.partial:
			f.cause = "partial"
			f.title = "Page shows nothing without the scripts that this check may not request"
			f.hint = "Do not skip external, or exclude the page's scripts."
		default:
			f.severity = store.Error
			f.title = "Page shows nothing once its scripts have run"
			f.cause = "nothing"
			f.hint = "Open the page with the browser's console, and see why it stays empty."
		}
		au.report(f)
	}
}

// sawNothing reports whether every page that was read is blank or a shell.
func (au *auditor) sawNothing() bool {
	return !slices.ContainsFunc(au.pages, (*resource).hasOwnContent)
}
