package audit

import (
	"context"
	"io"
	"net/http"
	"net/url"
	"slices"
	"testing"

	"github.com/proctor-qa/proctor/internal/browser"
	"github.com/proctor-qa/proctor/store"
)

const passwordForm = `<form><input type=password></form><a href=/forgot>Forgot it?</a>`

// answerAll makes the handler answer the paths.
func (w *web) answerAll(handler http.HandlerFunc, paths ...string) {
	for _, path := range paths {
		w.handle(path, handler)
	}
}

func sendTo(address string, status int) http.HandlerFunc {
	return func(out http.ResponseWriter, r *http.Request) {
		http.Redirect(out, r, address+"?next="+url.QueryEscape(r.URL.Path), status)
	}
}

func show(title, body string) http.HandlerFunc {
	return func(out http.ResponseWriter, _ *http.Request) { _, _ = io.WriteString(out, document(title, body)) }
}

// newShop has a dead link on each of its three pages, and pages that can stand in for them.
func newShop(t *testing.T) (w *web, earlier []*Finding) {
	w = newWeb(t)
	w.page("/", to("/orders", "/account", "/dead"))
	w.page("/orders", to("/dead"))
	w.page("/account", to("/dead"))
	w.page("/login", passwordForm)
	w.page("/forgot", "Words")
	w.page("/maintenance", "Words")
	w.page("/wartung", "Gleich wieder da")
	w.page(other+"/enter", "Words")
	return w, w.check(store.SiteSettings{}).Findings
}

func fixedOf(outcome *Outcome, earlier []*Finding) (fixed []string) {
	for _, f := range earlier {
		if outcome.Fixed[f.ID] {
			fixed = append(fixed, describe(f))
		}
	}
	return fixed
}

func TestABarrierIsNotTheSite(t *testing.T) {
	for name, barrier := range map[string]http.HandlerFunc{
		"sign-in":                  sendTo("/login", http.StatusFound),
		"sign-in for good":         sendTo("/login", http.StatusMovedPermanently),
		"sign-in on another host":  sendTo(other+"/enter", http.StatusFound),
		"sign-in in place":         show("Sign in", passwordForm),
		"maintenance":              sendTo("/maintenance", http.StatusTemporaryRedirect),
		"maintenance in place":     show("Down for maintenance", "Words"),
		"unknown words":            sendTo("/wartung", http.StatusFound),
		"unknown words for good":   sendTo("/wartung", http.StatusMovedPermanently),
		"unknown words in place":   show("Wartung", "Gleich wieder da"),
		"unknown words by refresh": show("", `<meta http-equiv=refresh content="0; url=/wartung">`),
	} {
		t.Run(name, func(t *testing.T) {
			w, earlier := newShop(t)
			w.answerAll(barrier, "/", "/orders", "/account", "/dead", "/robots.txt")
			for name, options := range map[string]Options{
				"with routes":    {Settings: store.SiteSettings{Routes: []string{"/orders", "/account"}}},
				"with a history": {Earlier: earlier},
			} {
				if outcome := w.run(options); len(outcome.Gaps) == 0 || len(outcome.Fixed) > 0 {
					t.Errorf("%s, the gaps are %q, and it fixed %q", name, outcome.Gaps, fixedOf(outcome, earlier))
				}
			}
		})
	}
}

func TestRoutesBehindABarrierWereNotSeenThoughTheStartPageWas(t *testing.T) {
	for name, barrier := range map[string]http.HandlerFunc{
		"home":             sendTo("/", http.StatusFound),
		"another host":     sendTo(other+"/enter", http.StatusFound),
		"unknown words":    sendTo("/wartung", http.StatusFound),
		"sign-in in place": show("Shop", passwordForm),
	} {
		t.Run(name, func(t *testing.T) {
			w, _ := newShop(t)
			w.answerAll(barrier, "/orders", "/account")
			wantGap(t, w.check(store.SiteSettings{Routes: []string{"/orders", "/account"}, Skip: []string{External}}),
				"not seen")
			w.serve("/sitemap.xml", 200, "text/xml", urlset(shop, shop+"/orders", shop+"/account"))
			wantGap(t, w.check(store.SiteSettings{}), "not seen")
		})
	}
}

func TestAStartPageAloneCanShowABarrier(t *testing.T) {
	for _, barrier := range []http.HandlerFunc{
		sendTo("/login", 302), sendTo("/maintenance", 301), sendTo("/wartung", 302), show("We'll be right back", "Words"),
	} {
		w, _ := newShop(t)
		w.answerAll(barrier, "/", "/robots.txt")
		wantGap(t, w.check(store.SiteSettings{}), "not seen")
	}
}

func TestOrdinaryRedirectsAreNoBarrier(t *testing.T) {
	w := newWeb(t)
	for from, page := range map[string]string{
		"/": "/en/", "/about": "/en/about", "/docs": "/docs/v2/", "/latest": "/releases/7",
	} {
		w.handle(from, sendTo(page, http.StatusFound))
		w.page(page, "Words")
	}
	w.redirect("/old", "/en/about")
	w.redirect("/older", "/en/about")
	w.redirect("/signin", "/login")
	w.page("/login", passwordForm)
	w.page("/forgot", "Words")
	w.serve("/services/maintenance", 200, "text/html", document("Scheduled maintenance", "We mend bikes"))
	wantGap(t, w.check(store.SiteSettings{}), "")
	wantGap(t,
		w.check(store.SiteSettings{
			Routes: []string{"/about", "/docs", "/latest", "/old", "/older", "/signin", "/login", "/services/maintenance"},
		}), "")
}

func TestAFixNeedsPositiveEvidence(t *testing.T) {
	home := []string{"link error / /dead"}
	for name, c := range map[string]struct {
		change  func(*web)
		exclude []string
		fixed   []string
	}{
		"the dead link leads to a sign-in": {change: func(w *web) { w.handle("/dead", sendTo("/login", 302)) }},
		"the dead link leads to a blank":   {change: func(w *web) { w.serve("/dead", 200, "text/html", "") }},
		"a page moves behind the sign-in":  {change: func(w *web) { w.redirect("/orders", "/login") }},
		"a page asks for a password":       {change: func(w *web) { w.page("/orders", passwordForm) }},
		"a page forwards": {change: func(w *web) {
			w.page("/orders", `<meta http-equiv=refresh content="0; url=/wartung">`)
		}},
		"a page loses its markup": {change: func(w *web) {
			w.serve("/orders", 200, "text/html", "<html><body></body></html>")
		}},
		"the home page loses its body": {change: func(w *web) { w.page("/", "<body><div></div></body>") }},
		"a page is excluded":           {change: func(*web) {}, exclude: []string{"/orders"}},
		"the dead link is excluded":    {change: func(*web) {}, exclude: []string{"/dead"}},
		"the link is taken out":        {change: func(w *web) { w.page("/", to("/orders")) }, fixed: home},
		"a page moves for good": {change: func(w *web) {
			w.redirect("/orders", "/wartung")
		}, fixed: []string{"link error /orders /dead"}},
	} {
		t.Run(name, func(t *testing.T) {
			w, earlier := newShop(t)
			c.change(w)
			if got := fixedOf(w.run(Options{Settings: store.SiteSettings{Exclude: c.exclude}, Earlier: earlier}),
				earlier); !slices.Equal(got, c.fixed) {
				t.Errorf("fixed %q, want %q", got, c.fixed)
			}
		})
	}
}

func TestACheckWithoutCredentialsCannotFixWhatOneWithThemSaw(t *testing.T) {
	w := newWeb(t)
	w.page("/", to("/dead"))
	user := Options{Credentials: http.Header{"Cookie": {"sid=1"}}}
	user.Earlier = w.run(user).Findings
	w.page("/", "Welcome")
	if outcome := w.run(Options{Earlier: user.Earlier}); len(outcome.Fixed) > 0 || outcome.Unchecked != 1 {
		t.Errorf("fixed %v, and left %d unchecked", outcome.Fixed, outcome.Unchecked)
	}
	if outcome := w.run(user); len(outcome.Fixed) != 1 {
		t.Errorf("signed in, it fixed %v", outcome.Fixed)
	}
}

func TestLeavingSomethingOutFixesNothing(t *testing.T) {
	w := newWeb(t)
	w.serve("/", 200, "text/html", document("Same", to("/twin")))
	w.serve("/twin", 200, "text/html", document("Same", "Words"))
	w.status("/admin", 500)
	w.serve("/sitemap.xml", 200, "text/xml", urlset(shop, shop+"/", shop+"/twin"))
	earlier := w.check(store.SiteSettings{Routes: []string{"/admin"}}).Findings
	for _, settings := range []store.SiteSettings{
		{Routes: []string{"/"}}, {Routes: []string{"/"}, Exclude: []string{"/admin", "/twin"}},
	} {
		if fixed := fixedOf(w.run(Options{Settings: settings, Earlier: earlier}), earlier); fixed != nil ||
			len(earlier) != 3 {
			t.Errorf("of %d, %+v fixed %q", len(earlier), settings, fixed)
		}
	}
}

func TestAnExcludedRequestIsNotFixed(t *testing.T) {
	w := newWeb(t)
	w.page("/", "Words")
	options := Options{Render: func(_ context.Context, address string, allow func(string) bool) (browser.Page, error) {
		page := browser.Page{Address: address, HTML: document("Home", "Words")}
		if allow(shop + "/api") {
			page.Problems = []browser.PageIssue{
				{Kind: browser.FailedRequest, URL: shop + "/api", Status: 500, Text: "GET /api (500)"},
			}
		}
		return page, nil
	}}
	first := w.run(options)
	wantFindings(t, first, "script error / /api")
	options.Earlier, options.Settings.Exclude = first.Findings, []string{"/api"}
	if fixed := w.run(options).Fixed; len(fixed) > 0 {
		t.Errorf("fixed %v", fixed)
	}
}

func TestAnEmptyHomePageIsAnError(t *testing.T) {
	for _, body := range []string{
		"", " \n", "\uFEFF", "<!-- cached -->", "<!doctype html><html><head></head><body></body></html>",
		document("Shop", "<body><div id=app></div>"),
	} {
		w := newWeb(t)
		w.serve("/", 200, "text/html", body)
		w.page("/about", "Words")
		w.serve("/sitemap.xml", 200, "text/xml", urlset(shop, shop+"/", shop+"/about"))
		wantFindings(t, w.check(store.SiteSettings{Skip: []string{SEO}}), "page error / empty")
	}
}

func TestCodeThatIsAnsweredWithHTML(t *testing.T) {
	w := newWeb(t)
	w.page("/", `Words<script src=/typed.js></script><script src=/marked.js></script><link rel=stylesheet href=/moved.css>
		<link rel=preload as=script href=/preloaded.js><script src=`+other+`/cdn.js></script>
		<script src=/php.js></script><script src=/old.js></script><script type=text/html src=/row.html></script>`)
	w.serve("/typed.js", 200, "text/javascript", document("Shop", ""))
	w.serve("/marked.js", 200, "text/html", "\uFEFF<meta charset=utf-8><app-root></app-root>")
	w.redirect("/moved.css", "/")
	w.page("/preloaded.js", "")
	w.page(other+"/cdn.js", "")
	w.serve("/php.js", 200, "text/html", "var a = 1 < 2")
	w.serve("/old.js", 200, "text/javascript", "<!--\nvar a\n//-->")
	w.page("/row.html", "Words")
	wantFindings(t, w.check(store.SiteSettings{}),
		"link error / /typed.js", "link error / /marked.js", "link error / /moved.css",
		"link error / /preloaded.js", "external warning / "+other+"/cdn.js")
}

func TestLinksThatScriptsHandleAreNoAlarm(t *testing.T) {
	w := newWeb(t)
	w.page("/", to("/cdn-cgi/l/email-protection#0a6b", "/cdn-cgi/l/email-protection",
		"/src#1-2", "/src#L1-L2", "/src#L1-2", "/src#usage", "/src#1-3", "/src#7-9")+
		`<img alt=Mug src=/cdn-cgi/image/mug.png>`)
	w.page("/src", `<a id=1>1</a><a id=2>2</a><a id=L1>1</a><a id=L2>2</a><h2 id=user-content-usage>Usage</h2>`)
	wantFindings(t, w.check(store.SiteSettings{}), "link warning / /src#1-3",
		"link warning / /src#7-9", "image error / /cdn-cgi/image/mug.png")
}

func TestPagesThatOnlyTheHeadNamesAreRead(t *testing.T) {
	w := newWeb(t)
	w.page(
		"/",
		`<link rel=Search href=/find><link rel=index href=/index><link rel=search href=/open.xml><link rel=pingback href=/rpc>Words`,
	)
	w.page("/find", to("/dead"))
	w.page("/index", to("/dead"))
	w.serve("/open.xml", 200, "application/opensearchdescription+xml", "<OpenSearchDescription/>")
	wantFindings(t, w.check(store.SiteSettings{}), "link error /find /dead", "link error /index /dead")
}
