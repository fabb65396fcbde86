package e2e

import (
	"encoding/base64"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"strings"
	"sync"
	"testing"

	"github.com/proctor-qa/proctor/internal/modeltest"
	"github.com/proctor-qa/proctor/internal/proctortest"
	"github.com/proctor-qa/proctor/store"
)

// liveSite serves pages that a test can change between checks.
type liveSite struct {
	URL      string
	handlers sync.Map
}

func newLiveSite(t *testing.T) *liveSite {
	s := &liveSite{}
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if handler, found := s.handlers.Load(r.URL.Path); found {
			handler.(http.HandlerFunc)(w, r)
		} else {
			http.NotFound(w, r)
		}
	}))
	t.Cleanup(func() {
		server.CloseClientConnections()
		server.Close()
	})
	s.URL = server.URL
	s.page("/", "")
	return s
}

func (s *liveSite) handle(path string, handler http.HandlerFunc) { s.handlers.Store(path, handler) }

func (s *liveSite) page(path, body string) {
	s.handle(path, func(w http.ResponseWriter, _ *http.Request) { writeSitePage(w, path, body) })
}

func writeSitePage(w io.Writer, title, body string) {
	_, _ = io.WriteString(w, "<!doctype html><title>"+title+"</title><meta name=description content=Words>"+body)
}

// hold makes the home page wait for release, and reports each arrival.
func (s *liveSite) hold() (arrived <-chan struct{}, release func()) {
	arrivals, gate := make(chan struct{}, 100), make(chan struct{})
	s.handle("/", func(w http.ResponseWriter, r *http.Request) {
		arrivals <- struct{}{}
		select {
		case <-gate:
			writeSitePage(w, "Home", "")
		case <-r.Context().Done():
		}
	})
	return arrivals, func() { close(gate) }
}

func TestSiteFindingsGoFromNewToFixed(t *testing.T) {
	t.Parallel()
	u, site := proctortest.New(t), newLiveSite(t)
	site.page("/", `<a href=/about>x</a><a href=/dead>x</a>`)
	site.page("/about", `<a href=/dead>x</a><a href=/#nowhere>x</a>`)

	u.Run("site", "check", site.URL, "--junit", "site.xml").
		Want(1, "Link to /dead answers 404 Not Found (new, on 2 pages)", "1 error and 1 warning")
	if xml := u.Read("site.xml"); !strings.Contains(xml, "<failure") || !strings.Contains(xml, "/dead") {
		t.Errorf("the JUnit file is %s", xml)
	}
	again := u.Run("site", "check", site.URL+"/", "--json").Want(1).Result()
	if len(again.Steps) != 9 || len(again.Findings) != 3 ||
		again.Findings[0].New || again.Findings[0].Target != site.URL+"/dead" {
		t.Errorf("the second run is %+v", again)
	}

	if skipped := u.Run("site", "check", site.URL, "--skip", "link", "--json").Want(0).Result(); len(skipped.Fixed) != 0 {
		t.Errorf("fixed without a look: %+v", skipped.Fixed)
	}
	site.page("/dead", "")
	if mended := u.Run("site", "check", site.URL, "--json").Want(0).Result(); len(mended.Fixed) != 2 ||
		len(mended.Findings) != 1 {
		t.Errorf("after the fix: %+v", mended)
	}
	warning := u.Run("site", "check", site.URL, "--fail-on", "warning", "--json").Want(1).Result().Findings[0]
	u.Run("finding", "ignore", warning.ID).Want(0)
	u.Run("site", "check", site.URL, "--fail-on", "warning").Want(0, "ignored")
}

func TestAProblemThatWasNotCheckedEverywhereIsFixedInNoReport(t *testing.T) {
	t.Parallel()
	u, site := proctortest.New(t), newLiveSite(t)
	site.page("/", `<a href=/about>x</a><a href=/dead>x</a><a href=/lost>x</a>`)
	site.page("/about", `<a href=/dead>x</a>`)
	u.Run("site", "check", site.URL).Want(1)
	site.page("/", `<a href=/about>x</a>`)
	u.Run("site", "check", site.URL, "--config", u.Write("site.yaml", "exclude: [/about]")).
		Want(0, "Fixed since an earlier run: 1 problem",
			"Fixed since an earlier check: 1 problem", "still open: 1 earlier problem")
	u.Run("run", "report", "last").Want(0, "1 fixed")

	u.Run("run", "prune", "--keep", "0").Want(0, "Deleted 2 runs", "Forgot 2 fixed findings")
	u.Run("finding", "list").Want(0, "open", "/dead")
}

func TestSiteCheckThatIsCutShortOrDownIsNotGreen(t *testing.T) {
	t.Parallel()
	u, site := proctortest.New(t), newLiveSite(t)
	site.page("/", `<a href=/a>x</a><a href=/b>x</a>`)
	site.page("/a", "")
	site.page("/b", "")
	u.Run("site", "check", site.URL, "--config", u.Write("site.yaml", "\uFEFFmax_pages: 2\r\n")).
		Want(3, "cut short", "max_pages")

	site.handlers.Clear()
	u.Run("site", "check", site.URL).Want(1, "Page / answers 404", "no page could be read")

	arrived, _ := site.hold()
	id := u.Run("site", "check", site.URL, "--no-follow", "--json").Want(0).Result().ID
	<-arrived
	u.Run("run", "cancel", id)
	if result := u.Run("run", "follow", id, "--json").Want(3).Result(); result.Status != store.Cancelled ||
		len(result.Findings)+len(result.Fixed) > 0 {
		t.Errorf("the cancelled run is %+v", result)
	}
}

func TestSiteCredentialsAreNeverStored(t *testing.T) {
	t.Parallel()
	const password = "dummy-staging-pass"
	encoded := base64.StdEncoding.EncodeToString([]byte("qa:" + password))
	u, site := proctortest.New(t), newLiveSite(t)
	site.handle("/", func(w http.ResponseWriter, r *http.Request) {
		if r.Header.Get("Authorization") != "Basic "+encoded {
			w.WriteHeader(http.StatusUnauthorized)
		}
		writeSitePage(w, "Home", `<a href="/echo/`+password+`">x</a><a href="/echo/`+encoded+`">x</a>`)
	})
	u.Run("project", "new", "--name", "shop").Want(0)
	u.Run("site", "set", "shop", "url="+site.URL, "basic_auth={user: qa, password: "+password+"}").
		Want(2, "must be a variable")
	u.Run("site", "set", "shop", "url="+site.URL, "basic_auth={user: qa, password: $GATE}").Want(0)
	u.Run("site", "check", "shop").Want(2, "GATE")

	u.Setenv("GATE=" + password)
	output := u.Run("site", "check", "shop").Want(1, "Link to /echo/")
	for _, secret := range []string{password, encoded} {
		if files := u.FilesHolding(secret); len(files) > 0 || strings.Contains(output.String(), secret) {
			t.Errorf("%s is in %v, or in:\n%s", secret, files, output)
		}
	}
}

func TestSiteRoutesCommandIsSandboxed(t *testing.T) {
	t.Parallel()
	u, site := proctortest.New(t), newLiveSite(t)
	u.Write("routes.txt", "> a banner\n/unlinked\n")
	check := func(command string) proctortest.Output {
		return u.Run("site", "check", site.URL, "--config", u.Write("site.yaml", "routes_command: "+command))
	}
	check("touch made; cat routes.txt").Want(1, "Page /unlinked answers 404", "Ignored 1 line")
	if _, err := os.Stat(u.Path("made")); err == nil {
		t.Error("the routes command wrote to the repository")
	}
	if output := check("echo no database >&2; exit 4").
		Want(3, "exited with status 4: no database"); strings.Contains(output.Stdout, "Fixed") {
		t.Errorf("a route that was not listed counts as fixed:\n%s", output)
	}
}

func TestSiteSettingsOfAProject(t *testing.T) {
	t.Parallel()
	u, site := proctortest.New(t), newLiveSite(t)
	u.Run("project", "new", "--name", "shop").Want(0)
	u.Run("site", "check", "shop").Want(2, "has no site")
	u.Run("site", "check", "shop.example").Want(2, "https://")
	u.Run("site", "set", "shop", "url="+site.URL, "routes=/missing").Want(0)
	u.Run("site", "set", "shop", "--config", u.Write("bad.yaml", "rotes: []")).Want(2, "rotes")
	u.Run("site", "check", "shop", "--config", u.Write("once.yaml", "skip: [seo]")).Want(0)
	u.Run("site", "show", "shop").Want(0, "- /missing")
	u.Run("site", "check", "shop").Want(1, "Page /missing")
	u.Run("site", "unset", "shop").Want(0)
	u.Run("site", "check", "shop").Want(2, "has no site")
}

func TestSiteSummaryCostsACallOnlyWhenSomeoneWillReadIt(t *testing.T) {
	t.Parallel()
	u, site, model := proctortest.New(t), newLiveSite(t), modeltest.New(t)
	model.Reply("report", `{"summary": "In the model's words.", "recommendations": []}`)
	u.Setenv(model.Env()...)
	u.Run("project", "new", "--name", "shop").Want(0)
	u.Run("site", "set", "shop", "url="+site.URL).Want(0)
	wantSummary := func(words string, calls int) {
		t.Helper()
		result := u.Run("run", "show", "last", "--json").Result()
		if !strings.Contains(result.Summary, words) || result.Usage.ModelCalls != calls {
			t.Errorf("%d calls gave %q; want %d and %q", result.Usage.ModelCalls, result.Summary, calls, words)
		}
	}
	u.Run("watch", "--once").Want(0)
	wantSummary("found no problems", 0)
	u.Run("site", "check", "shop").Want(0)
	wantSummary("model's words", 1)
	site.page("/", `<a href=/dead>x</a>`)
	u.Run("watch", "--once").Want(1)
	wantSummary("model's words", 1)
}

func TestSiteCheckOfAURLKeepsTheRepositoryAddedForFixes(t *testing.T) {
	t.Parallel()
	u, site := proctortest.New(t), newLiveSite(t)
	name := u.Run("site", "check", site.URL, "--json").Want(0).Result().ProjectName
	u.Run("project", "edit", name, "--path", ".").Want(0)
	u.Run("site", "check", site.URL).Want(0)
	if p, err := u.Store().Project(name); err != nil || len(p.Repos) != 1 {
		t.Errorf("the project has %+v (%v)", p.Repos, err)
	}
}
