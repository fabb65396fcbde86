//go:build e2e

package e2e

import (
	"cmp"
	"fmt"
	"io"
	"mime"
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/proctor-qa/proctor/store"
)

const appShell = `<!doctype html><title>App %s</title><meta name=description content=Words><div id=root></div><script src=/app.js></script>`

const appScript = `
const views = {
  '/': '<a href=/orders>Orders</a> <a href=/dead>Old</a> <img src=/lost.png alt=Logo> <a href=/leave>Sign out</a> <script src=OTHER/a.js></script>',
  '/orders': '<h1>Orders</h1><button class=trash></button><button aria-label=Add></button><img alt=Pixel src=OTHER/p.gif>',
};
setTimeout(async () => {
  root.innerHTML = views[location.pathname];
  if (location.pathname === '/orders') (await (await fetch('/api/orders')).json()).rows.length;
}, 50);`

const signInForm = `<!doctype html><title>Sign in</title><form method=post action=/login>
<label>Password <input type=password name=password></label><button>Sign in</button></form>`

// newApp serves an app that scripts draw, behind a header and a sign-in. strays counts the requests that must
// not be made.
func newApp(t *testing.T) (url string, strays *atomic.Int32) {
	strays = new(atomic.Int32)
	other := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { strays.Add(1) }))
	t.Cleanup(other.Close)
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		_, signedOut := r.Cookie("sid")
		switch path := r.URL.Path; {
		case r.Header.Get("X-Gate") != "open-sesame-123":
			w.WriteHeader(http.StatusForbidden)
		case path == "/login" && r.PostFormValue("password") == "correct-horse":
			http.SetCookie(w, &http.Cookie{Name: "sid", Value: "1", HttpOnly: true})
			http.Redirect(w, r, "/", http.StatusSeeOther)
		case path == "/login":
			_, _ = io.WriteString(w, signInForm)
		case path == "/leave":
			strays.Add(1)
		case path == "/app.js":
			w.Header().Set("Content-Type", "text/javascript")
			_, _ = io.WriteString(w, strings.ReplaceAll(appScript, "OTHER", other.URL))
		case path == "/api/orders":
			http.Error(w, "{}", http.StatusInternalServerError)
		case path != "/" && path != "/orders":
			http.NotFound(w, r)
		case signedOut != nil:
			http.Redirect(w, r, "/login", http.StatusFound)
		default:
			_, _ = fmt.Fprintf(w, appShell, path)
		}
	}))
	t.Cleanup(server.Close)
	return server.URL, strays
}

func TestASignInWithNoExpectationDoesNotPassOnItsOwnForm(t *testing.T) {
	for name, signIn := range map[string]string{
		"http":    `[{http: POST $SITE_URL/login, form: {password: $SITE_PASSWORD}}]`,
		"browser": `[{run: "browser open $SITE_URL/login; browser fill 'label \"Password\"' $SITE_PASSWORD; browser press Enter"}]`,
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			u := newTester(t)
			url, _ := newApp(t)
			config := u.Write(u.Home+"/site.yaml", "skip: [external]\nheaders: {X-Gate: $GATE}\nsign_in: "+signIn)
			u.Setenv("SITE_PASSWORD=wrong-horse", "GATE=open-sesame-123")
			u.Run("site", "check", url, "--config", config).Want(3, "still asks for a password", "SKIPPED Pages")
			u.Setenv("SITE_PASSWORD=correct-horse")
			u.Run("site", "check", url, "--config", config).Want(3, "--render")
		})
	}
}

func TestRenderedSiteCheckSeesAnAppBehindItsSignIn(t *testing.T) {
	for name, signIn := range map[string]string{
		"http": `[{http: POST $SITE_URL/login, form: {password: $SITE_PASSWORD}, expect: [{status: 303}]}]`,
		"browser": `
  - run: browser open "$SITE_URL/login"; browser fill 'label "Password"' "$SITE_PASSWORD"
  - {run: browser press Enter, contains: [App /]}`,
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			u := newTester(t)
			url, strays := newApp(t)
			u.Setenv("SITE_PASSWORD=correct-horse", "GATE=open-sesame-123")
			config := u.Write(u.Home+"/site.yaml", "skip: [external]\nheaders: {X-Gate: $GATE}\nsign_in: "+signIn)
			check := func(exit int, flags ...string) store.Result {
				return u.Run(append([]string{"site", "check", url, "--config", config, "--json"}, flags...)...).Want(exit).Result()
			}
			var got []string
			for _, f := range check(1, "--render").Findings {
				got = append(got, strings.ReplaceAll(fmt.Sprint(f.Check, " ", f.Severity, " ", f.Page, " ", f.Target), url, ""))
			}
			slices.Sort(got)
			if want := []string{
				`a11y warning /orders <button class="trash">`, "image error / /lost.png",
				"link error / /dead", "script error /orders /api/orders",
				"script error /orders TypeError: Cannot read properties of undefined (reading 'length')",
			}; !slices.Equal(got, want) || strays.Load() > 0 {
				t.Errorf("found\n%s\nwith %d stray requests", strings.Join(got, "\n"), strays.Load())
			}

			plain := check(3)
			wantIn(t, plain.Steps[0].Reason, "--render")
			if len(plain.Fixed) > 0 {
				t.Errorf("a check without the browser called these fixed: %+v", plain.Fixed)
			}
			u.Setenv("SITE_PASSWORD=wrong-horse")
			wantEnding(t, check(3), store.Incomplete, "the sign-in failed")
			if files := append(u.FilesHolding("correct-horse"), u.FilesHolding("open-sesame-123")...); len(files) > 0 {
				t.Errorf("a secret is in %v", files)
			}
		})
	}
}

func TestRenderedSiteCheckReportsWhatTheBrowserRefuses(t *testing.T) {
	t.Parallel()
	const head = `<!doctype html><title>%s</title><meta name=description content=Words><h1>Shop</h1>`
	pages := map[string]string{
		"/": `<a href=/module>a</a><a href=/style>a</a><a href=/policy>a</a><a href=/inline>a</a><a href=/hash>a</a>
			<a href=/fallback>a</a><a href=/watched>a</a><script src=/old.txt></script><link rel=stylesheet href=/a.css>
			<link rel=stylesheet href=/untyped.css><script src=/app.js></script>`,
		"/module":   `<script type=module src=/module.txt></script>`,
		"/style":    `<link rel=stylesheet href=/style.txt>`,
		"/policy":   `<script src=/a.js></script>`,
		"/inline":   `<script>1</script>`,
		"/watched":  `<script>1</script>`,
		"/hash":     `<script src=/hashed.js integrity="sha256-47DEQpj8HBSa+/TImW+5JCeuQeRkm5NMpJWZG3hSuFU="></script>`,
		"/fallback": `<script type=module src=/lost.html></script><link rel=stylesheet href=/lost.html>`,
	}
	var appIsDown atomic.Bool
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		path := r.URL.Path
		switch path {
		case "/inline", "/policy":
			w.Header().Set("Content-Security-Policy", "script-src 'none'")
		case "/watched":
			w.Header().Set("Content-Security-Policy-Report-Only", "script-src 'none'")
		}
		w.Header().Set("Content-Type", mime.TypeByExtension(cmp.Or(filepath.Ext(path), ".html")))
		switch {
		case pages[path] != "" || path == "/lost.html":
			_, _ = fmt.Fprintf(w, head+"%s", path, pages[path])
		case path == "/app.js" && appIsDown.Load():
			w.WriteHeader(http.StatusBadGateway)
		case path == "/app.js":
			_, _ = io.WriteString(w, "widget()")
		case path == "/untyped.css":
			w.Header()["Content-Type"] = nil
			_, _ = io.WriteString(w, "p {}")
		case path == "/robots.txt" || path == "/sitemap.xml":
			w.WriteHeader(http.StatusNotFound)
		default:
			w.Header().Set("Content-Type", cmp.Or(w.Header().Get("Content-Type"), "text/plain"))
			_, _ = io.WriteString(w, "/* nothing */")
		}
	}))
	defer server.Close()
	u := newTester(t)
	check := func() store.Result {
		return u.Run("site", "check", server.URL, "--render", "--skip", "external", "--json").Want(1).Result()
	}
	var got []string
	for _, f := range check().Findings {
		got = append(got, strings.ReplaceAll(fmt.Sprint(f.Check, " ", f.Page, " ", f.Target), server.URL, ""))
	}
	slices.Sort(got)
	if want := []string{
		"link /fallback /lost.html", "script / ReferenceError: widget is not defined", "script /hash /hashed.js",
		"script /inline /inline", "script /module /module.txt", "script /policy /a.js", "script /style /style.txt",
	}; !slices.Equal(got, want) {
		t.Errorf("found\n%s", strings.Join(got, "\n"))
	}
	appIsDown.Store(true)
	if fixed := check().Fixed; len(fixed) > 0 {
		t.Errorf("a script that did not load fixed %+v", fixed)
	}
}
