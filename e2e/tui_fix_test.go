//go:build e2e

package e2e

import (
	"encoding/base64"
	"strings"
	"testing"

	"github.com/proctor-qa/proctor/internal/fixer"
	"github.com/proctor-qa/proctor/internal/termtest"
	"github.com/proctor-qa/proctor/store"
)

func (w *webmaster) project() store.Project {
	w.t.Helper()
	p, err := w.Store().Project("shop")
	if err != nil {
		w.t.Fatal(err)
	}
	return p
}

func TestTUIFixesAFindingAndConfirmsIt(t *testing.T) {
	w := newWebmaster(t)
	term := termtest.Start(t, w.Command(), termtest.Options{Width: 80, Height: 24}).See("s check site")
	term.Press("s").See("✗ failed").Press("f").See("x fix").
		Press("x").See("Fix settings", "First say what a fix may change")
	term.Type("../site").Press("tab").Type("sh build.sh").Press("tab", "tab", "space", "tab").Paste(publishSite)
	term.Press("ctrl+s").See("not inside the repository").Press("enter").Lose("That did not work").See("sh build.sh")
	term.Press("up", "up", "up", "up", "ctrl+u").Type("site").Press("ctrl+s").See("Fix this finding?", "published with")
	term.Type("use the about page").Press("enter").See("✓ passed", "✓ 8 Publish")
	wantIn(t, w.model.Named("")[0].Prompt, "use the about page")

	term.Press("X").See("→ committed", "use the about page", "site/about.html", "Auto-fix is off")
	term.Press("d").See(`- <a href="/old.html">`, `+ <a href="/about.html">More`).Press("esc").See("╭ Fixes")
	term.Press("y").See("Sent the revert commands").Press("tab", "G").See("revert --no-edit")
	wantIn(t, term.Output(), base64.StdEncoding.EncodeToString([]byte(fixer.Revert(w.tasks()[0]))))

	// The fix passed, but the site has not been seen to.
	termtest.Start(t, w.Command(), termtest.Options{}).See("✗ failed · 2 problems")
	term.Press("r").See("Fixed since an earlier run").Press("esc").See("confirmed")
}

func TestTUIShowsTheQueueMovingAndStopsAFix(t *testing.T) {
	w := newWebmaster(t)
	w.plays(deadLink, "sleep 602")
	w.plays(missingAlt, `printf 'cut \033]0;title\007short\n' > site/index.html`)
	term := termtest.Start(t, w.Command(), termtest.Options{}).See("Projects").Press("X").See("Fixes are not set up")
	term.Press("S").Type("site").Press("tab").Type("sh build.sh").Press("ctrl+s").See("There is no fix yet")
	w.check(1)
	term.See("2 tasks in the queue", "running · auto", "waiting · auto")
	term.Press("enter").See("It has not been started")
	term.Press("j", "s").See("Stop fix").Press("y").See("■ cancelled", "failed · auto")
	term.Press("k").See("the gate exited with 4", "which was not committed", "+ cut short").
		Press("y").See("nothing to revert")
	if strings.Contains(term.Output(), "\x1b]0;title") {
		t.Fatal("a control sequence in a diff reached the terminal")
	}
	w.plays(missingAlt, mendAlt)
	term.Press("x").See("Fix this finding?").Press("enter").See("✓ passed")
	w.wantTasks("cancelled failed committed")
}

func TestTUIEditsSiteSettings(t *testing.T) {
	w := newWebmaster(t)
	term := termtest.Start(t, w.Command(), termtest.Options{}).See("Projects").Press("S").See("Site settings", "- sitemap")
	term.Press("ctrl+g").See("basic_auth").Press("esc").Lose("basic_auth")
	term.Press("tab").Type("15").Press("tab", "space", "tab", "down", "down", "ctrl+e").
		Paste("\nexclud: [/old.html]").Press("ctrl+s").See("exclud", "did you mean")
	term.Press("enter").Lose("did you mean").Press("ctrl+u").
		Paste("exclude: [/old.html]").Press("ctrl+s").See("Saved the site settings")
	if s := w.project().Site; *s.IntervalMinutes != 15 || !s.WatchFlow || len(s.Skip) != 2 || s.Exclude[0] != "/old.html" {
		t.Fatalf("stored %+v", s)
	}
	term.Press("s").See("✓ passed", "r check again")
}

func TestTUIChecksABareAddress(t *testing.T) {
	w := newWebmaster(t)
	term := termtest.Start(t, w.Command(), termtest.Options{}).See("Projects").
		Press("w").Type("no address").Press("enter").See("is not an http or https URL")
	term.Press("ctrl+u").Type(w.project().Site.URL).Press("enter").See("✗ failed", deadLink)
	term.Press("f", "x").See("no repository to fix").Press("esc").See("r check again").Press("r").See("still there")
}
