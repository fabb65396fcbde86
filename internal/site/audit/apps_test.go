package audit

import (
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/proctor-qa/proctor/flow"
	"github.com/proctor-qa/proctor/internal/browser"
	"github.com/proctor-qa/proctor/store"
)

func TestQueryVariantsAreSampled(t *testing.T) {
	w := newWeb(t)
	var links []string
	for i := range 40 {
		links = append(links, fmt.Sprint("/list?sort=", i))
	}
	w.page("/", to(links...))
	w.handle("/list", func(out http.ResponseWriter, r *http.Request) {
		if r.URL.RawQuery == "sort=9" {
			out.WriteHeader(http.StatusInternalServerError)
		}
		_, _ = io.WriteString(out, document(r.URL.RawQuery, "Rows"))
	})
	whole := w.check(store.SiteSettings{MaxQueryVariants: 40})
	wantFindings(t, whole, "link error / /list?sort=9")
	if whole.Sampling != "" {
		t.Errorf("nothing was left out, but: %s", whole.Sampling)
	}

	sample := w.check(store.SiteSettings{MaxQueryVariants: 5, Routes: []string{"/list?sort=named"}})
	wantGap(t, sample, "")
	if sample.Counts.Pages != 7 ||
		!strings.Contains(sample.Sampling, "5 for each path (max_query_variants): 35 others of /list") {
		t.Errorf("read %d pages, and said %q", sample.Counts.Pages, sample.Sampling)
	}
	// An open finding is always in the sample.
	wantFindings(t, w.run(Options{Settings: store.SiteSettings{MaxQueryVariants: 5}, Earlier: whole.Findings}),
		"link error / /list?sort=9")
}

func TestEmptyPagesAreNoPlainPass(t *testing.T) {
	const shell = `<noscript><a href=/help>Turn on scripts</a></noscript><div id=root>Loading…</div><script src=/app.js></script>`
	w := newWeb(t)
	w.page("/help", "Words")
	w.page("/", to("/dead"))
	before := w.check(store.SiteSettings{})

	w.serve("/app.js", 200, "text/javascript", "")
	w.page("/", shell)
	outcome := w.run(Options{Earlier: before.Findings})
	wantFindings(t, outcome, "page warning / empty")
	if len(outcome.Fixed) > 0 {
		t.Error("a shell showed that a link has gone")
	}
	w.page("/", `<div id=root></div><script src=/app.js></script>`)
	if got := w.check(store.SiteSettings{}).Coverage[Page].Unverified; !strings.Contains(got, "--render") {
		t.Errorf("a site of one shell is %q", got)
	}
	w.page("/app.js", shell)
	wantFindings(t, w.check(store.SiteSettings{}), "page warning / empty", "link error / /app.js")

	w.serve("/", 200, "text/html", "")
	if outcome := w.run(Options{Earlier: before.Findings}); outcome.Coverage[Page].Unverified == "" ||
		len(outcome.Fixed) > 0 {
		t.Errorf("a blank site gave %+v, and fixed %v", outcome.Coverage[Page], outcome.Fixed)
	}
}

func TestSignInThatIsLostIsAGapAndFixesNothing(t *testing.T) {
	const form = `<form><input type=password></form>`
	options := Options{
		Settings: store.SiteSettings{SignIn: []flow.Check{{Run: "true"}}, Concurrency: 1},
		Cookies: []browser.Cookie{
			{From: &url.URL{Scheme: "http", Host: "shop.test"}, Cookie: &http.Cookie{Name: "sid", Value: "1"}},
		},
	}
	for name, refuse := range map[string]http.HandlerFunc{
		"redirect": func(out http.ResponseWriter, r *http.Request) { http.Redirect(out, r, "/login", http.StatusFound) },
		"401":      func(out http.ResponseWriter, _ *http.Request) { out.WriteHeader(http.StatusUnauthorized) },
		"403":      func(out http.ResponseWriter, _ *http.Request) { out.WriteHeader(http.StatusForbidden) },
		"home page": func(out http.ResponseWriter, r *http.Request) {
			_, _ = io.WriteString(out, document(r.URL.Path, `<a href="/login?next=1">Enter</a><a href=/leave>Sign out</a>`))
		},
		"same page": func(out http.ResponseWriter, r *http.Request) {
			_, _ = io.WriteString(out, document(r.URL.Path, form))
		},
	} {
		t.Run(name, func(t *testing.T) {
			w := newWeb(t)
			var visitsLeft atomic.Int32
			private := func(path, body string) {
				w.handle(path, func(out http.ResponseWriter, r *http.Request) {
					if _, err := r.Cookie("sid"); err != nil || visitsLeft.Add(-1) < 0 {
						refuse(out, r)
						return
					}
					_, _ = io.WriteString(out, document(path, body))
				})
			}
			w.page("/login", form)
			w.status("/admin", http.StatusForbidden)
			private("/", to("/a", "/b", "/admin", "/account/logout")+`<a href=/leave><b>Sign out</b></a>`)
			private("/a", to("/dead"))
			private("/b", "Words")

			visitsLeft.Store(100)
			first := w.run(options)
			wantGap(t, first, "")
			wantFindings(t, first, "link error /a /dead", "link error / /admin")
			if len(w.asked("/leave"))+len(w.asked("/account/logout")) > 0 {
				t.Error("a sign-out link was followed")
			}

			private("/a", "Mended")
			visitsLeft.Store(2)
			again := options
			again.Earlier = first.Findings
			second := w.run(again)
			wantGap(t, second, "the sign-in was lost")
			if len(second.Fixed)+len(second.Findings) > 0 {
				t.Errorf("fixed %v, and found %v", second.Fixed, second.Findings)
			}

			visitsLeft.Store(100)
			again.Settings.MaxPages = 2
			if stopped := w.run(again); len(stopped.Fixed) > 0 {
				t.Errorf("with no proof that the sign-in held, it fixed %v", stopped.Fixed)
			}
		})
	}
}

func TestRouteThatLeadsToASignInWasNotSeen(t *testing.T) {
	w := newWeb(t)
	w.page("/login", `<input type=password>`)
	w.redirect("/", "/login")
	w.redirect("/orders", "/login")
	wantGap(t, w.check(store.SiteSettings{}), "/ leads to a sign-in form")
	wantGap(t, w.check(store.SiteSettings{Start: "/login"}), "")
	wantGap(t, w.check(store.SiteSettings{Routes: []string{"/orders"}}), "/orders leads to a sign-in form")
}
