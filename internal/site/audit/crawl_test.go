package audit

import (
	"compress/gzip"
	"fmt"
	"io"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/proctor-qa/proctor/internal/site/weburl"
	"github.com/proctor-qa/proctor/store"
)

func TestCredentialsStayOnTheSite(t *testing.T) {
	w := newWeb(t)
	signedOut := []string{other + "/link", other + "/redirected", "http://shop.test:8080/", "http://sub.shop.test/"}
	w.serve("/", 200, "text/html", document("Home", to("/in", "/out", signedOut[0], signedOut[2], signedOut[3])),
		"Set-Cookie", "session=1; Domain=shop.test")
	w.page("/in", "")
	w.redirect("/out", signedOut[1])
	w.run(Options{Credentials: http.Header{"X-Token": {"dummy"}}})
	if in := w.asked("/in")[0]; in.Get("X-Token") != "dummy" || in.Get("Cookie") != "session=1" {
		t.Errorf("the site got %v", in)
	}
	for _, address := range signedOut {
		if out := w.asked(address)[0]; out.Get("X-Token")+out.Get("Cookie")+out.Get("Referer") != "" {
			t.Errorf("%s got %v", address, out)
		}
	}
	secure, plain := weburl.URL("https://shop.test/"), weburl.URL(shop+"/")
	if (&scope{given: secure}).trusts(plain) || !(&scope{given: plain}).trusts(secure) {
		t.Error("credentials must follow an upgrade to https, and never a downgrade")
	}
}

func TestStartPageRedirects(t *testing.T) {
	const www = "http://www.shop.test"
	w := newWeb(t)
	w.redirect("/", www+"/")
	w.page(www+"/", to("/dead"))
	wantFindings(t, w.check(store.SiteSettings{Skip: []string{External}}), "link error "+www+"/ "+www+"/dead")

	w.redirect("/", other+"/sign-in")
	w.page(other+"/sign-in", "")
	wantGap(t, w.check(store.SiteSettings{}), "leaves the site")
}

func TestRedirectThatSetsACookie(t *testing.T) {
	w := newWeb(t)
	w.page("/", to("/members"))
	w.serve("/issue", 302, "text/plain", "", "Set-Cookie", "in=1", "Location", "/members")
	w.handle("/members", func(out http.ResponseWriter, r *http.Request) {
		if _, err := r.Cookie("in"); err != nil {
			http.Redirect(out, r, "/issue", http.StatusFound)
			return
		}
		_, _ = io.WriteString(out, document("Members", to("/dead")))
	})
	wantFindings(t, w.check(store.SiteSettings{}), "link error /members /dead")
}

func TestTooManyRequests(t *testing.T) {
	w := newWeb(t)
	w.page("/", to("/busy"))
	var tries atomic.Int32
	w.handle("/busy", func(out http.ResponseWriter, _ *http.Request) {
		if tries.Add(1) < 3 {
			out.Header().Set("Retry-After", "0")
			out.WriteHeader(http.StatusTooManyRequests)
		}
		_, _ = io.WriteString(out, "text")
	})
	outcome := w.check(store.SiteSettings{})
	wantFindings(t, outcome)
	wantGap(t, outcome, "")

	for after, requests := range map[string]int{"0": 1 + maxRetries, "3600": 1} {
		w.serve("/busy", 429, "text/plain", "", "Retry-After", after)
		outcome = w.check(store.SiteSettings{})
		wantFindings(t, outcome)
		wantGap(t, outcome, "429")
		if got := len(w.asked("/busy")); got != requests {
			t.Errorf("Retry-After %s: %d requests, want %d", after, got, requests)
		}
	}
}

func flood(contentType string) http.HandlerFunc {
	return func(out http.ResponseWriter, _ *http.Request) {
		out.Header().Set("Content-Type", contentType)
		for err := error(nil); err == nil; {
			_, err = io.WriteString(out, strings.Repeat("<p>more", 1000))
		}
	}
}

func TestLimits(t *testing.T) {
	w := newWeb(t)
	next := func(r *http.Request) string {
		n, _ := strconv.Atoi(r.URL.RawQuery)
		return fmt.Sprint("?", n+1)
	}
	w.handle("/endless", func(out http.ResponseWriter, r *http.Request) {
		_, _ = io.WriteString(out, document(next(r), to(next(r))))
	})
	w.handle("/huge", flood("text/html"))
	w.stall("/stalled")
	var stalled []string
	for i := range 3 * maxUnansweredInARow {
		stalled = append(stalled, fmt.Sprint("/stalled?", i))
	}
	for gap, settings := range map[string]store.SiteSettings{
		"more than 1000 pages deep": {Start: "/endless", MaxQueryVariants: 2000},
		"more than 5 pages;":        {Start: "/endless", MaxPages: 5},
		"larger than 1 MiB":         {Start: "/huge", MaxPageMiB: 1},
		"timeout_seconds":           {Start: "/stalled", TimeoutSeconds: 0.05},
		"requests in a row":         {Routes: stalled, TimeoutSeconds: 0.05},
		"max_minutes":               {Start: "/stalled", MaxMinutes: 0.001},
	} {
		outcome := w.check(settings)
		wantGap(t, outcome, gap)
		if outcome.Coverage[Link].Unverified == "" {
			t.Errorf("%s: the links count as checked", gap)
		}
	}

	w.page("/", to("/download", "/hop"))
	w.handle("/download", flood("application/zip"))
	w.handle("/hop", func(out http.ResponseWriter, r *http.Request) {
		http.Redirect(out, r, "/hop"+next(r), http.StatusFound)
	})
	outcome := w.check(store.SiteSettings{})
	wantFindings(t, outcome, "link error / /hop")
	wantGap(t, outcome, "")
}

func TestFixedNeedsASecondLook(t *testing.T) {
	w := newWeb(t)
	w.page("/", to("/edited", "/removed", "/orphaned", "/crashing", "/restored", "/unclear", other+"/x"))
	for _, path := range []string{"/edited", "/removed", "/orphaned", "/crashing"} {
		w.page(path, to("/dead"))
	}
	earlier := w.check(store.SiteSettings{}).Findings

	w.page("/", to("/edited", "/crashing", "/restored", "/unclear", other+"/x"))
	w.page("/edited", "")
	w.status("/removed", 410)
	w.status("/crashing", 500)
	w.page("/restored", "")
	w.status(other+"/x", 503)
	fixed := func(settings store.SiteSettings) (list []string) {
		outcome := w.run(Options{Settings: settings, Earlier: earlier})
		for _, f := range earlier {
			if outcome.Fixed[f.ID] {
				list = append(list, describe(f))
			}
		}
		return list
	}
	want := []string{"link error / /restored", "link error /edited /dead", "link error /removed /dead"}
	if got := fixed(store.SiteSettings{Exclude: []string{"/unclear"}}); !slices.Equal(got, want) {
		t.Errorf("got %q\nwant %q", got, want)
	}
	if got := fixed(store.SiteSettings{Skip: []string{Link}}); got != nil {
		t.Errorf("fixed with the check off: %q", got)
	}
	clear(w.handlers)
	if got := fixed(store.SiteSettings{}); got != nil {
		t.Errorf("fixed while the whole site answers 404: %q", got)
	}
}

func TestRouteIsNotFixedByLosingItsList(t *testing.T) {
	w := newWeb(t)
	w.page("/", "")
	w.serve("/sitemap.xml", 200, "text/xml", urlset(shop, shop+"/listed"))
	earlier := w.check(store.SiteSettings{Routes: []string{"/configured"}}).Findings
	wantFixed := func(routes []string, want ...string) {
		t.Helper()
		var got []string
		outcome := w.run(Options{Settings: store.SiteSettings{Routes: routes}, Earlier: earlier})
		for _, f := range earlier {
			if outcome.Fixed[f.ID] {
				got = append(got, strings.TrimPrefix(f.Page, shop))
			}
		}
		if !slices.Equal(got, want) {
			t.Errorf("fixed %q, want %q", got, want)
		}
	}
	w.status("/sitemap.xml", 404)
	wantFixed(nil)
	wantFixed([]string{"/"}, "/configured")
	w.serve("/sitemap.xml", 200, "text/xml", urlset(shop))
	wantFixed(nil, "/listed")
	w.page("/configured", "")
	wantFixed(nil, "/configured", "/listed")
}

func TestSharedTitleIsNotFixedByATwinThatIsDown(t *testing.T) {
	w := newWeb(t)
	w.serve("/", 200, "text/html", document("Same", to("/twin")))
	w.serve("/twin", 200, "text/html", document("Same", ""))
	earlier := w.check(store.SiteSettings{}).Findings
	for status, want := range map[int]int{500: 0, 404: 2} {
		w.status("/twin", status)
		if got := len(w.run(Options{Earlier: earlier}).Fixed); got != want {
			t.Errorf("with the twin at %d, %d are fixed, want %d", status, got, want)
		}
	}
}

func TestRequestsSlowDownAfterA429(t *testing.T) {
	c := &crawler{options: &Options{}, scope: &scope{given: shop + "/", home: shop + "/"}, queues: map[string]*hostQueue{}}
	get, l := request{url: shop + "/"}, c.queueOf(shop+"/")
	for range 8 {
		c.shouldRetry(get, &answer{status: 429, retryAfter: maxWait}, 0)
	}
	if l.spacing != minSpacing {
		t.Errorf("one burst of 429s spaces requests by %s", l.spacing)
	}
	for range 100 {
		c.shouldRetry(get, &answer{status: 200}, 0)
	}
	if l.spacing != 0 {
		t.Errorf("requests are still spaced by %s", l.spacing)
	}
}

func TestSessionThatCredentialsEarnIsMasked(t *testing.T) {
	const session = "0123456789abcdef0123"
	w := newWeb(t)
	w.serve("/", 200, "text/html", document("Home", to("/dead?s="+session)), "Set-Cookie", "s="+session)
	wantFindings(t, w.run(Options{Credentials: http.Header{"X-Token": {"dummy"}}}), "link error / /dead?s=[masked:s]")
}

func TestACompressedPageIsReadOrReported(t *testing.T) {
	w := newWeb(t)
	w.handle("/", func(out http.ResponseWriter, _ *http.Request) {
		out.Header().Set("Content-Type", "text/html")
		out.Header().Set("Content-Encoding", "gzip")
		packer := gzip.NewWriter(out)
		_, _ = io.WriteString(packer, document("Home", to("/packed")))
		_ = packer.Close()
	})
	w.serve("/packed", 200, "text/html", "\x1b\x2a\x00\xf8", "Content-Encoding", "br")
	result := w.run(Options{Credentials: http.Header{"Accept-Encoding": {"gzip, br"}}})
	if len(result.Findings) != 1 ||
		!strings.HasSuffix(result.Findings[0].Title, "(it is compressed with br, which was not asked for)") {
		t.Errorf("the findings are %+v", result.Findings)
	}
}
