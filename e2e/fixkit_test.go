package e2e

import (
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/proctor-qa/proctor/internal/modeltest"
	"github.com/proctor-qa/proctor/internal/proctortest"
	"github.com/proctor-qa/proctor/store"
)

// webmaster has a static site in git, with a dead link on three pages and an
// image without alt text, and serves a copy of it from the folder live.
type webmaster struct {
	*proctortest.User
	t     *testing.T
	model *modeltest.Server
	live  string
}

const (
	deadLink    = "Link to /old.html"
	missingAlt  = "has no alt text"
	mendLink    = "sed -i s/old.html/about.html/ site/*.html"
	mendAlt     = `sed -i 's/<img /<img alt="Logo" /' site/index.html`
	fixBranch   = "proctor/fixes"
	publishSite = `cp -R "$PROCTOR_WORKTREE"/site/. "$LIVE"`
	// siteGate fails on a page that has lost its end.
	siteGate = `for page in site/*.html; do grep -q '</html>' "$page" || { echo "$page is cut short"; exit 4; }; done`
)

func newWebmaster(t *testing.T, projectFlags ...string) *webmaster {
	t.Helper()
	t.Parallel()
	w := &webmaster{User: proctortest.New(t), t: t, model: modeltest.New(t)}
	w.live = filepath.Join(w.Home, "live")
	for name, body := range map[string]string{
		"index.html": `<img src="/logo.svg"><a href="/about.html">About</a><a href="/news.html">News</a>`,
		"about.html": "", "news.html": "",
	} {
		page := "<!doctype html>\n<html><title>" + name + "</title>\n" + body + "\n<a href=\"/old.html\">More</a>\n</html>\n"
		w.Write("site/"+name, page)
		w.Write(filepath.Join(w.live, name), page)
	}
	const logo = `<svg xmlns="http://www.w3.org/2000/svg"/>`
	w.Write("site/logo.svg", logo)
	w.Write(filepath.Join(w.live, "logo.svg"), logo)
	w.Write("build.sh", siteGate+"\n")
	w.Write(".gitignore", "cache/\n")
	w.Commit()
	server := httptest.NewServer(http.FileServer(http.Dir(w.live)))
	t.Cleanup(server.Close)

	w.Setenv(append(w.model.Env(), "PROCTOR_CODER=builtin", "LIVE="+w.live)...)
	w.model.Reply("report", `{"summary":"The site was checked.","recommendations":["Mend it."]}`)
	w.plays(deadLink, mendLink)
	w.plays(missingAlt, mendAlt)
	if len(projectFlags) == 0 {
		projectFlags = []string{"--path", "."}
	}
	w.Run(append([]string{"project", "new", "--name", "shop"}, projectFlags...)...).Want(0)
	w.Run("site", "set", "shop", "url="+server.URL, "skip=seo,sitemap").Want(0)
	return w
}

// newManualWebmaster has checked the site once, and has auto-fix off.
func newManualWebmaster(t *testing.T, projectFlags ...string) *webmaster {
	t.Helper()
	w := newWebmaster(t, projectFlags...)
	w.set("--allow", "site", "--gate", "sh build.sh", "--auto", "off")
	w.check(1)
	return w
}

// plays scripts the coder for the prompts that hold text.
func (w *webmaster) plays(text, script string) {
	w.model.When(text).Agent(modeltest.Shell(script), modeltest.Say("Done as asked."))
}

func (w *webmaster) set(flags ...string) {
	w.t.Helper()
	w.Run(append([]string{"fix", "set", "shop"}, flags...)...).Want(0)
}

func (w *webmaster) check(exit int) store.Result {
	w.t.Helper()
	return w.Run("site", "check", "shop", "--json").Want(exit).Result()
}

func (w *webmaster) findings(title string) []store.Finding {
	w.t.Helper()
	findings, err := w.Store().Findings("")
	findings = slices.DeleteFunc(findings, func(f store.Finding) bool { return !strings.Contains(f.Title, title) })
	if err != nil || len(findings) == 0 {
		w.t.Fatalf("no finding %q: %v", title, err)
	}
	return findings
}

func (w *webmaster) wantStatus(title string, want store.FindingStatus) {
	w.t.Helper()
	for _, f := range w.findings(title) {
		if f.Status != want {
			w.t.Fatalf("%s on %s is %s, want %s", f.Title, f.Page, f.Status, want)
		}
	}
}

func (w *webmaster) fix(title string, flags ...string) proctortest.Output {
	w.t.Helper()
	return w.Run(append([]string{"finding", "fix", w.findings(title)[0].ID}, flags...)...)
}

// startFix returns the id of a fix that goes on by itself.
func (w *webmaster) startFix(title string) string {
	w.t.Helper()
	return w.fix(title, "--no-follow", "--json").Want(0).Result().ID
}

func (w *webmaster) tasks() []store.FixTask {
	w.t.Helper()
	tasks, err := w.Store().Fixes("")
	if err != nil {
		w.t.Fatal(err)
	}
	return tasks
}

// wantTasks waits for the queue to drain, without running proctor, and compares the log's states.
func (w *webmaster) wantTasks(want string) []store.FixTask {
	w.t.Helper()
	proctortest.Eventually(w.t, "the queue to drain", func() bool {
		return !slices.ContainsFunc(w.tasks(), func(task store.FixTask) bool {
			return task.State.Active() || w.Store().Alive(task.ID)
		})
	})
	var states []string
	for _, task := range w.tasks() {
		states = append(states, string(task.State))
	}
	if got := strings.Join(states, " "); got != want {
		w.t.Fatalf("the tasks are %q, want %q: %+v", got, want, w.tasks())
	}
	return w.tasks()
}

// checkout describes all of the user's checkout that a fix must leave alone.
func (w *webmaster) checkout() string {
	w.t.Helper()
	return strings.Join([]string{
		w.Read(".git/HEAD"), w.Read(".git/config"), w.Git("rev-parse", "HEAD"), w.Git("ls-files", "--stage"),
		w.Git("status", "--porcelain", "--ignored"), w.Git("diff"), w.Git("worktree", "list"),
	}, "\n")
}

// repository adds the refs and objects, which only a commit may change.
func (w *webmaster) repository() string {
	w.t.Helper()
	return w.checkout() + w.Git("for-each-ref") + w.Git("count-objects", "-v")
}

func (w *webmaster) wantSame(what, before, after string) {
	w.t.Helper()
	if before != after {
		w.t.Fatalf("%s changed from\n%s\nto\n%s", what, before, after)
	}
}

func (w *webmaster) wantNoWorktree() {
	w.t.Helper()
	if left, _ := filepath.Glob(filepath.Join(w.Data, "work/runs/*/live")); len(left) > 0 {
		w.t.Fatalf("worktrees are left: %v", left)
	}
}

func (w *webmaster) wantNoFile(path string) {
	w.t.Helper()
	if _, err := os.Lstat(w.Path(path)); err == nil {
		w.t.Fatalf("%s exists", path)
	}
}
