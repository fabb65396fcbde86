package audit

import (
	"bytes"
	"compress/gzip"
	"io"
	"net/http"
	"slices"
	"strings"
	"testing"

	"github.com/proctor-qa/proctor/store"
)

func TestLinks(t *testing.T) {
	w := newWeb(t)
	w.page("/", to("/dead", "/dead#x", "/error", "/loop", "/to-dead", "/old#here",
		"/old#absent", "/jump#any", "/b", "/b#", "/%62", "/file#p=1", "/out", "http://"))
	w.page("/b", `<p id=here><script src=/lost.js></script>`+to("/dead", "#top", "/"))
	w.status("/error", 500)
	w.redirect("/loop", "/loop2")
	w.redirect("/loop2", "/loop")
	w.redirect("/to-dead", "/dead")
	w.redirect("/old", "/b")
	w.redirect("/jump", "/b#here")
	w.serve("/file", 200, "application/pdf", "%PDF-")
	w.redirect("/out", other+"/shy")
	w.status(other+"/shy", 403)

	outcome := w.check(store.SiteSettings{})
	wantFindings(t, outcome, "link error / /dead", "link error /b /dead", "link error / /error", "link error / /loop",
		"link error / /to-dead", "link warning / /old#absent", "link error /b /lost.js", "link error / http://")
	wantGap(t, outcome, "")
	problems := map[string]bool{}
	for _, f := range outcome.Findings {
		problems[f.Problem] = true
	}
	if len(problems) != len(outcome.Findings)-1 {
		t.Errorf("%d problems: a dead link on two pages should be one", len(problems))
	}
	for address, requests := range w.requests {
		if len(requests) != 1 {
			t.Errorf("%s was requested %d times", address, len(requests))
		}
	}
	if again := w.check(store.SiteSettings{}); !slices.EqualFunc(outcome.Findings,
		again.Findings, func(a, b *Finding) bool { return a.ID == b.ID }) {
		t.Error("the findings' IDs changed between runs")
	}
}

func TestImages(t *testing.T) {
	w := newWeb(t)
	var body string
	for _, source := range []string{
		"/ok", "/untyped", "/vector", "/dead", "/soft", "/mislabelled", "/empty", other + "/dead", other + "/shy",
	} {
		body += `<img alt=x src="` + source + `">`
	}
	w.page("/", body+`<img src=/ok alt="">`)
	w.serve("/ok", 200, "image/png", png)
	w.serve("/untyped", 200, "text/plain", png)
	w.serve("/vector", 200, "image/svg+xml", "<!-- drawn --><svg/>")
	w.serve("/soft", 200, "text/html", to("/never"))
	w.serve("/mislabelled", 200, "image/png", "<html>Sorry")
	w.serve("/empty", 200, "image/png", "")
	w.status(other+"/shy", 403)
	wantFindings(t, w.check(store.SiteSettings{}), "image error / /dead",
		"image error / /soft", "image error / /mislabelled",
		"image error / /empty", "image error / "+other+"/dead", "a11y warning / /ok")
}

func TestOffSiteLinks(t *testing.T) {
	w := newWeb(t)
	w.page("/", to(other+"/ok#any", other+"/404", other+"/410", other+"/403",
		other+"/429", other+"/503", "http://gone.invalid/", "http://resolver-down.invalid/"))
	w.page(other+"/ok", to("/theirs"))
	w.status(other+"/410", 410)
	w.status(other+"/403", 403)
	w.status(other+"/429", 429)
	w.status(other+"/503", 503)
	outcome := w.check(store.SiteSettings{})
	wantFindings(t, outcome, "external warning / "+other+"/404",
		"external warning / "+other+"/410", "external warning / http://gone.invalid/")
	wantGap(t, outcome, "")
	if w.asked(other+"/theirs") != nil || len(w.asked(other+"/429")) != 1 {
		t.Errorf("another site was crawled or pressed: %v", w.requests)
	}

	wantFindings(t, w.check(store.SiteSettings{Skip: []string{External}}))
	if w.asked(other+"/ok") != nil {
		t.Error("a request left the site with the external check off")
	}
}

func TestSEO(t *testing.T) {
	w := newWeb(t)
	w.page("/", to("/bare", "/a", "/b", "/c?ref=home", "/c", "/stub", "/leak"))
	w.serve("/bare", 200, "text/html", "<svg><title>Icon</title></svg>")
	w.serve("/a", 200, "text/html", document("Sale", ""))
	w.serve("/b", 200, "text/html", document(" Sale ", ""))
	w.page("/c", `<link rel=canonical href="https://www.live.test/c">`)
	w.serve("/stub", 200, "text/html", `<meta http-equiv=refresh content="0;url=/c">`)
	w.page("/leak", `<link rel=canonical href="`+shop+`/leak">`)
	wantFindings(t, w.check(store.SiteSettings{CanonicalHost: "WWW.live.test"}),
		"seo warning /bare title", "seo warning /bare description",
		"seo warning /a duplicate-title", "seo warning /b duplicate-title", "seo error /leak canonical")
}

func urlset(locations ...string) string {
	return `<urlset xmlns="http://www.sitemaps.org/schemas/sitemap/0.9" xmlns:image="i"><url><loc> ` +
		strings.Join(locations, " </loc><image:image><image:loc>"+shop+"/no.png</image:loc></image:image></url><url><loc>") +
		"</loc></url></urlset>"
}

func TestSitemapAndRoutes(t *testing.T) {
	const live = "https://live.test"
	w := newWeb(t)
	w.serve("/robots.txt", 200, "text/plain", "User-agent: *\r\nDisallow: /cart\r\nSITEMAP: "+live+"/index.xml\r\n")
	w.serve("/index.xml", 200, "text/xml",
		"\uFEFF<sitemapindex><sitemap><loc>"+live+"/a.gz</loc></sitemap><sitemap><loc>"+live+"/b.txt</loc></sitemap>"+
			"<sitemap><loc>"+live+"/index.xml</loc></sitemap></sitemapindex>")
	var zipped bytes.Buffer
	zipper := gzip.NewWriter(&zipped)
	_, _ = io.WriteString(zipper, urlset(live, live+"/orphan", live+"/dead", live+"/terms.pdf"))
	_ = zipper.Close()
	w.serve("/a.gz", 200, "application/gzip", zipped.String())
	w.serve("/b.txt", 200, "text/plain", live+"/caf%C3%A9\n")
	w.page("/", to("/café", "/unlisted", "/hidden", "/cart"))
	for _, path := range []string{"/café", "/unlisted", "/cart"} {
		w.page(path, "")
	}
	w.page("/orphan", to("/lost"))
	w.serve("/hidden", 200, "text/html", document("Hidden", ""), "X-Robots-Tag", "noindex")
	w.serve("/terms.pdf", 200, "application/pdf", "%PDF-")
	w.serve("/data", 200, "application/json", "[]")
	settings := store.SiteSettings{
		CanonicalHost: "live.test", Routes: []string{"/data", "/admin/x"}, Exclude: []string{"/admin/"},
	}
	wantFindings(t, w.check(settings), "sitemap warning /unlisted /unlisted",
		"link error /orphan /lost", "page error /dead /dead", "page error /data /data")
	if w.asked("/admin/x") != nil {
		t.Error("an excluded URL was requested")
	}

	w.status("/a.gz", 500)
	outcome := w.check(settings)
	wantFindings(t, outcome, "sitemap warning /a.gz /a.gz", "page error /data /data")
	if outcome.Coverage[Sitemap].Unverified == "" {
		t.Error("half a sitemap counts as checked")
	}
}

func TestSiteWithoutItsOwnSitemap(t *testing.T) {
	w := newWeb(t)
	w.page("/", "")
	w.page("/sitemap.xml", "a catch-all page")
	if outcome := w.check(store.SiteSettings{}); len(outcome.Findings) > 0 || outcome.Coverage[Sitemap].Skipped == "" {
		t.Errorf("got %+v", outcome)
	}
	wantFindings(t, w.check(store.SiteSettings{Sitemap: "/map.xml"}), "sitemap warning /map.xml /map.xml")
	w.serve("/sitemap.xml", 200, "text/xml", urlset(other+"/"))
	wantFindings(t, w.check(store.SiteSettings{}), "sitemap warning /sitemap.xml /sitemap.xml")
}

func TestFormsAreProbedWithNothingToStore(t *testing.T) {
	w := newWeb(t)
	w.page("/", `<form method=post action=/order></form>`)
	var settings store.SiteSettings
	form := func(path string, values map[string]string, status func(trapped, valid bool) int) {
		settings.Forms = append(settings.Forms,
			store.SiteForm{Path: path, Honeypot: "fax", Required: []string{"name"}, Encoding: "form", Values: values})
		w.handle(path, func(out http.ResponseWriter, r *http.Request) {
			if r.FormValue("name") != "" && (values == nil || r.FormValue("fax") == "") {
				t.Errorf("%s got a post that it could store", path)
			}
			out.WriteHeader(status(r.FormValue("fax") != "", r.FormValue("name") != ""))
		})
	}
	either := map[bool]int{true: 200, false: 422}
	form("/good", nil, func(trapped, _ bool) int { return either[trapped] })
	form("/no-trap", nil, func(_, valid bool) int { return either[valid] })
	form("/validates-first", map[string]string{"name": "Probe"}, func(_, valid bool) int { return either[valid] })
	form("/lax", nil, func(bool, bool) int { return 200 })
	wantFindings(t, w.check(settings), "form error /no-trap honeypot", "form warning /lax validation")
	if w.asked("/order") != nil {
		t.Error("a form that is not configured was touched")
	}
}

func TestHealth(t *testing.T) {
	w := newWeb(t)
	w.page("/", to("/h"))
	w.serve("/h", 200, "application/json", `{"db":"up","data":{"db":"down","ok":true,"a.b":[{"n":1.0}]}}`)
	w.serve("/busy", 503, "application/json", `{"db":"up"}`, "Retry-After", "1")
	w.serve("/text", 200, "text/plain", "up")
	wantFindings(t, w.check(store.SiteSettings{Health: []store.SiteHealth{
		{Path: "/h", Field: "data.ok", Equals: "true"},
		{Path: "/h", Field: "data.a.b.0.n", Equals: "1"},
		{Path: "/h", Field: "data.db", Equals: "up"},
		{Path: "/h", Field: "data.cache", Equals: "up"},
		{Path: "/busy", Field: "db", Equals: "up"},
		{Path: "/text"},
		{Path: "/text", Field: "db", Equals: "up"},
	}}), "health error /h data.db", "health error /h data.cache", "health error /busy status", "health error /text db")
	if len(w.asked("/h")) != 1 {
		t.Errorf("/h was requested %d times", len(w.asked("/h")))
	}
}

func FuzzSitemapAndRobots(f *testing.F) {
	for _, seed := range []string{urlset(shop), "http://a\n", "\x1f\x8b", "User-agent: *\nDisallow: /*a$\nSitemap: /s"} {
		f.Add([]byte(seed))
	}
	f.Fuzz(func(t *testing.T, body []byte) {
		_, _, _ = parseSitemap(body)
		if r := parseRobots(string(body)); r.disallows(shop+"/a") && len(r.disallow) == 0 {
			t.Error("disallowed by no rule")
		}
	})
}

func TestRoutesMustBeAnsweredByTheSite(t *testing.T) {
	w := newWeb(t)
	w.page("/", "")
	w.redirect("/moved", other+"/down")
	w.status(other+"/down", 502)
	w.page(other+"/about", "")
	outcome := w.check(store.SiteSettings{Routes: []string{"/moved", other + "/about"}})
	wantFindings(t, outcome, "page error /moved /moved")
	wantGap(t, outcome, other+"/about is not on the site")
}

func TestHintForRefusedCredentials(t *testing.T) {
	w := newWeb(t)
	wantHint := func(words string) {
		t.Helper()
		if f := w.run(Options{Credentials: http.Header{"X-Token": {"dummy"}}}).Findings[0]; !strings.Contains(f.Hint, words) {
			t.Errorf("the hint is %q", f.Hint)
		}
	}
	w.status("/", 401)
	wantHint("refused the credentials")
	w.redirect("/", "http://www.shop.test/")
	w.status("http://www.shop.test/", 401)
	wantHint("name http://www.shop.test as")
}

func TestSiteUnderAPathHasItsOwnSitemap(t *testing.T) {
	w := newWeb(t)
	w.page("/", "")
	w.page("/docs/", to("/", "unlisted"))
	w.page("/docs/unlisted", "")
	w.serve("/sitemap.xml", 200, "application/json", `{"error":"no such route"}`)
	w.serve("/docs/sitemap.xml", 200, "text/xml", urlset(shop+"/docs/", shop+"/docs/dead"))
	wantFindings(t, w.check(store.SiteSettings{Start: "/docs/"}),
		"page error /docs/dead /docs/dead", "sitemap warning /docs/unlisted /docs/unlisted")
}

func TestFormWithNoRequiredFieldGetsOnlyTheHoneypotPost(t *testing.T) {
	w := newWeb(t)
	w.page("/", "")
	w.handle("/vote", func(_ http.ResponseWriter, r *http.Request) {
		if r.FormValue("fax") == "" {
			t.Error("got a post that it could store")
		}
	})
	wantFindings(t,
		w.check(store.SiteSettings{Forms: []store.SiteForm{{Path: "/vote", Honeypot: "fax", Encoding: "form"}}}))
}

func TestHealthIsNotShownByASignInPage(t *testing.T) {
	w := newWeb(t)
	w.page("/", "")
	w.redirect("/guarded", "/sign-in")
	w.page("/sign-in", "")
	w.redirect("/status", "/status/")
	w.page("/status/", "")
	wantFindings(t, w.check(store.SiteSettings{Health: []store.SiteHealth{{Path: "/guarded"}, {Path: "/status"}}}),
		"health error /guarded status")
}

func TestGitLFSPointerIsNoImage(t *testing.T) {
	w := newWeb(t)
	w.page("/", `<img src=/a.png alt=A>`)
	w.serve("/a.png", 200, "image/png", "version https://git-lfs.github.com/spec/v1\n")
	wantFindings(t, w.check(store.SiteSettings{}), "image error / /a.png")
}

func TestFolderAndItsIndexFileAreOnePage(t *testing.T) {
	w := newWeb(t)
	for _, path := range []string{"/", "/index.html"} {
		w.serve(path, 200, "text/html", document("Home", to("index.html")))
	}
	w.serve("/sitemap.xml", 200, "text/xml", urlset(shop))
	wantFindings(t, w.check(store.SiteSettings{}))
}
