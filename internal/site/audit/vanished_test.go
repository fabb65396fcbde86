package audit

import (
	"crypto/rand"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/proctor-qa/proctor/store"
)

var bookPaths = []string{"/", "/about", "/shop/a", "/shop/b"}

// newBookshop has four pages that differ, and a dead link on two of them. It returns the options of a second check.
func newBookshop(t *testing.T) (*web, Options) {
	w := newWeb(t)
	w.handle("/", show("Books", to(bookPaths...)))
	w.handle("/about", show("About", "Words"))
	w.handle("/shop/a", show("Atlases", to("/dead")))
	w.handle("/shop/b", show("Bibles", to("/dead")))
	first := w.check(store.SiteSettings{})
	return w, Options{Earlier: first.Findings, SeenPages: first.SeenPages}
}

func wantUnseen(t *testing.T, outcome *Outcome, words string) {
	t.Helper()
	said := strings.Join(outcome.Gaps, "; ") + outcome.Vanished
	if !strings.Contains(said, words) || len(outcome.Fixed) > 0 || outcome.SeenPages != nil {
		t.Errorf("it said %q, fixed %v and remembers %v; want %q", said, outcome.Fixed, outcome.SeenPages, words)
	}
}

func TestPagesThatOnlyEchoTheRequestAreOnePage(t *testing.T) {
	for name, echo := range map[string]func(*http.Request) string{
		"path":   func(r *http.Request) string { return "Bald zurueck " + r.URL.Path },
		"link":   func(r *http.Request) string { return to(shop+r.URL.Path, "/about") },
		"time":   func(*http.Request) string { return "维护中" + time.Now().Format(time.RFC3339Nano) },
		"id":     func(*http.Request) string { return "Anfrage: " + rand.Text() + "7" },
		"nonces": func(*http.Request) string { return fmt.Sprintf(`<p data-nonce="%s+7=">Bald`, rand.Text()) },
	} {
		t.Run(name, func(t *testing.T) {
			w, again := newBookshop(t)
			notice := func(out http.ResponseWriter, r *http.Request) { show("Wartung "+r.URL.Path, echo(r))(out, r) }
			w.answerAll(notice, "/shop/a", "/shop/b")
			wantUnseen(t, w.run(again), "--accept-removed")
			w.answerAll(notice, "/", "/about", "/dead", "/robots.txt")
			wantUnseen(t, w.run(again), "not seen")
			wantUnseen(t, w.run(Options{Earlier: again.Earlier}), "the same page")
			wantUnseen(t, w.check(store.SiteSettings{Routes: []string{"/about", "/shop/a"}}), "the same page")
		})
	}
}

func TestASiteThatVanishedFixesNothing(t *testing.T) {
	for name, rest := range map[string]http.HandlerFunc{
		"404":           http.NotFound,
		"403":           func(out http.ResponseWriter, _ *http.Request) { out.WriteHeader(http.StatusForbidden) },
		"sent home":     sendTo("/", http.StatusMovedPermanently),
		"a page of 200": show("Nicht gefunden", "Words"),
	} {
		t.Run(name, func(t *testing.T) {
			w, again := newBookshop(t)
			w.handle("/", show("Welcome to nginx!", "It works"))
			w.answerAll(rest, bookPaths[1:]...)
			wantUnseen(t, w.run(again), "4 of 4 pages")
		})
	}
}

func TestOrdinaryChangesAreNoVanishing(t *testing.T) {
	for name, change := range map[string]func(*web, *Options){
		"half is removed": func(w *web, _ *Options) {
			w.handle("/", show("Books", to("/about")))
			w.answerAll(http.NotFound, "/shop/a", "/shop/b")
		},
		"all moves and is renamed": func(w *web, _ *Options) {
			w.handle("/", show("New books", to("/new/about", "/new/shop/a", "/new/shop/b")))
			for _, path := range bookPaths[1:] {
				w.redirect(path, "/new"+path)
				w.handle("/new"+path, show("New "+path[len(path)-1:], "Words"))
			}
		},
		"the rest is excluded": func(w *web, o *Options) {
			o.Settings.Exclude = []string{"/about", "/$"}
			o.Settings.Start = "/shop/a"
			w.handle("/shop/a", show("Atlases", to("/shop/b")))
			w.handle("/shop/b", show("Bibles", "Words"))
		},
	} {
		t.Run(name, func(t *testing.T) {
			w, again := newBookshop(t)
			change(w, &again)
			outcome := w.run(again)
			wantGap(t, outcome, "")
			if outcome.Vanished != "" || len(outcome.Fixed) != 2 || len(outcome.SeenPages) == 0 {
				t.Errorf("it said %q, fixed %v and remembers %v", outcome.Vanished, outcome.Fixed, outcome.SeenPages)
			}
		})
	}
}

func TestNumberedPagesAreASite(t *testing.T) {
	w := newWeb(t)
	w.handle("/", show("Page 1", to("/2")))
	w.handle("/2", show("Page 2", to("/3")))
	first := w.check(store.SiteSettings{})
	w.handle("/3", show("Page 3", to("/")))
	outcome := w.run(Options{Earlier: first.Findings, SeenPages: first.SeenPages})
	wantGap(t, outcome, "")
	if fixed := fixedOf(outcome, first.Findings); !slices.Equal(fixed, []string{"link error /2 /3"}) {
		t.Errorf("fixed %q", fixed)
	}
}

func TestAnAddressWithASecretIsNotRemembered(t *testing.T) {
	w, _ := newBookshop(t)
	seen := w.run(Options{Stored: strings.NewReplacer("about", "***").Replace}).SeenPages
	if len(seen) != 3 || strings.Contains(fmt.Sprint(seen), "about") {
		t.Errorf("it remembers %v", seen)
	}
}
