package e2e

import (
	"net/http"
	"testing"

	"github.com/proctor-qa/proctor/internal/proctortest"
)

func (s *liveSite) status(path string, status int) {
	s.handle(path, func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Type", "text/html")
		w.WriteHeader(status)
	})
}

func TestSiteCheckThatSawNothingNeitherPassesNorFixes(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		change func(*liveSite)
		exit   int
		reason string
	}{
		"a sign-in": {exit: 3, reason: "leads to a sign-in form", change: func(site *liveSite) {
			site.page("/login", "<form><input type=password></form>")
			for _, path := range []string{"/", "/orders", "/dead"} {
				site.handle(path, http.RedirectHandler("/login", http.StatusFound).ServeHTTP)
			}
		}},
		"an empty home page": {exit: 1, reason: "Page / is blank", change: func(site *liveSite) {
			site.status("/", http.StatusOK)
		}},
		"a lost script": {exit: 1, reason: "/app.js is answered with a page of HTML", change: func(site *liveSite) {
			site.page("/", "<div id=root></div><script type=module src=/app.js></script>")
			site.page("/app.js", "<div id=root></div>")
		}},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			u, site := proctortest.New(t), newLiveSite(t)
			site.page("/", "<a href=/dead>x</a>")
			site.page("/orders", "Words")
			settings := u.Write("site.yaml", "routes: [/orders]")
			deadLink := u.Run("site", "check", site.URL, "--config", settings, "--json").Want(1).Result().Findings[0]
			c.change(site)
			u.Run("site", "check", site.URL, "--config", settings).Want(c.exit, c.reason)
			u.Run("finding", "list", "--status", "open").Want(0, deadLink.ID)
		})
	}
}

func TestAnIgnoredRefusalHidesNoLaterCrash(t *testing.T) {
	t.Parallel()
	u, site := proctortest.New(t), newLiveSite(t)
	check := []string{"site", "check", site.URL, "--config", u.Write("site.yaml", "routes: [/admin]"), "--json"}
	site.status("/admin", http.StatusForbidden)
	u.Run("finding", "ignore", u.Run(check...).Want(1).Result().Findings[0].ID).Want(0)
	u.Run(check...).Want(0)
	site.status("/admin", http.StatusInternalServerError)
	u.Run(check...).Want(1, "/admin answers 500")
	site.status("/admin", http.StatusForbidden)
	u.Run(check...).Want(0)
}

func TestASiteThatShrankIsIncompleteUntilThatIsAccepted(t *testing.T) {
	t.Parallel()
	u, site := proctortest.New(t), newLiveSite(t)
	site.page("/", "<a href=/orders>Orders</a><a href=/about>About</a>")
	site.page("/orders", "<a href=/dead>x</a>")
	site.page("/about", "Words")
	deadLink := u.Run("site", "check", site.URL, "--json").Want(1).Result().Findings[0]
	site.page("/", "It works")
	site.status("/orders", http.StatusNotFound)
	site.status("/about", http.StatusNotFound)
	for range 2 {
		u.Run("site", "check", site.URL).Want(3, "2 of 3 pages", "--accept-removed")
	}
	u.Run("finding", "list", "--status", "open").Want(0, deadLink.ID)
	u.Run("site", "check", site.URL, "--accept-removed").Want(0, "Fixed since an earlier check: 1 problem")
	u.Run("site", "check", site.URL).Want(0)
}
