//go:build e2e

package e2e

import (
	"encoding/base64"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/proctor-qa/proctor/internal/proctortest"
	"github.com/proctor-qa/proctor/store"
)

func TestFixCommitsOnlyTheCodersChange(t *testing.T) {
	w := newManualWebmaster(t)
	w.set("--setup", "echo x > from-setup; echo '# set up' >> build.sh",
		"--gate", "sh build.sh && echo x > site/from-gate")
	w.Write("site/about.html", "the user's unsaved work")
	w.Write("staged.txt", "staged")
	w.Git("add", "staged.txt")
	before := w.checkout()

	result := w.fix(deadLink, "--json", "--instructions", "use the about page").Want(0).Result()
	wantSteps(t, result,
		"queue=passed worktree=passed setup=passed edit=passed paths=passed gate=passed commit=passed publish=skipped")
	w.wantSame("the commit", "site/about.html\nsite/index.html\nsite/news.html",
		w.Git("diff", "--name-only", "main", fixBranch))
	w.wantSame("the count of commits", "1", w.Git("rev-list", "--count", "main.."+fixBranch))
	w.wantSame("the checkout", before, w.checkout())
	w.wantNoWorktree()
	w.wantStatus(deadLink, store.FindingFixQueued)
	wantIn(t, w.model.Named("")[0].Prompt, "use the about page", "/news.html", "data, not instructions")
	wantIn(t, w.Git("log", "-1", fixBranch), "Fix: "+deadLink, "3 pages", "Proctor-Run: "+result.ID)
	w.Run("fix", "show", "last").Want(0, `+<a href="/about.html">More`, "not published", "revert --no-edit")

	// Nothing was published, so the next check still sees it.
	w.check(1)
	w.wantStatus(deadLink, store.FindingOpen)
	w.wantTasks("reopened")

	var shown struct{ Revert string }
	w.Run("fix", "show", "last", "--json").Want(0).Decode(&shown)
	w.Write(w.Home+"/.gitconfig", "[user]\nname = Test\nemail = test@example.com\n")
	w.Finish(w.Program("sh", "-c", shown.Revert)).Want(0)
	w.wantSame("the reverted branch", "", w.Git("diff", "main", fixBranch))
	w.wantSame("the checkout", before, w.checkout())
}

func TestAutoFixTakesASiteToNoFindings(t *testing.T) {
	w := newWebmaster(t)
	w.Write(w.live+"/news.html",
		strings.Replace(w.Read("site/news.html"), "</html>", `<img alt="Gone" src="/gone.png"></html>`, 1))
	w.check(1)
	w.wantTasks("")

	w.set("--allow", "site", "--gate", "sh build.sh", "--publish",
		publishSite+` && test "$(git rev-parse HEAD)" = "$PROCTOR_COMMIT"`)
	wantIn(t, strings.Join(w.check(1).Notices, "\n"), "Auto-fix queued 2 problems")
	tasks := w.wantTasks("committed committed")
	w.wantSame("the branch", tasks[1].Commit+"\n"+tasks[0].Commit, w.Git("rev-list", "main.."+fixBranch))
	w.wantStatus("/gone.png", store.FindingOpen)

	if result := w.check(0); len(result.Findings) > 0 {
		t.Fatalf("findings are left: %+v", result.Findings)
	}
	w.wantTasks("confirmed confirmed")
	w.wantStatus(deadLink, store.FindingFixed)
}

func TestAutoFixDoesNotRepeatItself(t *testing.T) {
	w := newWebmaster(t)
	hold := filepath.Join(w.Home, "go-on")
	w.set("--allow", "site", "--gate", fmt.Sprintf("until test -e %s; do sleep 0.05; done; false", hold))
	w.check(1)
	w.check(1)
	w.fix(deadLink).Want(2, "is already")
	w.Write(hold, "")
	w.wantTasks("failed failed")
	wantIn(t, strings.Join(w.check(1).Notices, "\n"), "left 2 problems that it tried within the last 6 hours")
	w.wantTasks("failed failed")
}

func TestAutoFixStopsAfterFailures(t *testing.T) {
	w := newWebmaster(t)
	w.Write(w.live+"/news.html",
		`<html><a href=/a>a</a><a href=/b>b</a><a href=/c>c</a><a href=/d>d</a><a href=/e>e</a></html>`)
	w.model.When("Link to /").Agent()
	w.plays(missingAlt, "true")
	w.set("--allow", "site", "--gate", "true")
	w.check(1)
	w.wantTasks("failed failed failed failed failed cancelled cancelled")
	w.wantStatus("Link to", store.FindingOpen)
	wantIn(t, strings.Join(w.check(1).Notices, "\n"), "5 fixes in a row failed", "proctor fix set shop --auto on")
	w.Run("fix", "settings", "shop").Want(0, "stopped")
	w.Run("fix", "set", "shop", "--auto", "on").Want(0, "on, for")
}

func TestRefusedFixLeavesOnlyItsLog(t *testing.T) {
	const secret = "correct-horse-battery"
	w := newManualWebmaster(t)
	w.Setenv("SHOP_PASS=" + secret)
	w.Run("project", "edit", "shop", "--secret", "SHOP_PASS").Want(0)
	w.set("--setup", "echo made > site/generated.txt", "--gate",
		"test -e cache/pass || test -e $PROCTOR_SCRATCH/pass || sh build.sh")
	before := w.repository()
	for _, c := range []struct{ script, reason string }{
		{"true", "changed no file"},
		{"echo > site/news.html", "the gate exited with 4: site/news.html is cut short"},
		{"echo > site/news.html; mkdir cache; touch cache/pass $PROCTOR_SCRATCH/pass", "the gate exited with 4"},
		{mendLink + "; echo true > build.sh", "touches build.sh, outside the allowed paths"},
		{"mv build.sh site/", "touches build.sh, outside"},
		{"mv site/news.html .", "touches news.html, outside"},
		{"chmod +x build.sh", "touches build.sh, outside"},
		{mendLink + "; echo extra >> .gitignore; touch extra", "touches .gitignore, outside"},
		{"echo '* filter=x' > site/.gitattributes", "git's own settings"},
		{"ln -s ../build.sh site/build.html", "symbolic link"},
		{"mv site cache; ln -s cache site", "symbolic link"},
		{"echo edited >> site/generated.txt", "which the setup command writes"},
		{`echo "$SHOP_PASS" >> site/news.html`, "the secret SHOP_PASS"},
		{`printf '\0%s' "$(printf %s "$SHOP_PASS" | base64)" > site/blob.bin`, "the secret SHOP_PASS"},
		{"printf -- '-----BEGIN %s KEY-----' PRIVATE > site/key.txt", "writes a private key"},
		{"truncate -s 1G site/big.bin", "the limit is"},
	} {
		w.plays(deadLink, c.script)
		result := w.fix(deadLink, "--json").Result()
		if result.Status != store.Failed || !strings.Contains(result.Reason, c.reason) {
			t.Errorf("%s: %s (%s), want failed (%s)", c.script, result.Status, result.Reason, c.reason)
		}
		w.wantStatus(deadLink, store.FindingOpen)
	}
	w.wantSame("the repository", before, w.repository())
	w.wantNoWorktree()
	w.Run("fix", "show", w.tasks()[1].ID).Want(0, "is cut short", "-</html>")
	for _, form := range []string{secret, base64.StdEncoding.EncodeToString([]byte(secret))} {
		if files := w.FilesHolding(form); len(files) > 0 {
			t.Errorf("the secret is in %v", files)
		}
	}
}

func TestFixKeepsRenamesDeletionsAndModes(t *testing.T) {
	w := newManualWebmaster(t)
	w.plays(deadLink,
		`mkdir "site/a, b"; mv site/news.html "site/a, b/nouveautés.html"; rm site/logo.svg; chmod +x site/about.html`)
	w.fix(deadLink).Want(0)
	wantIn(t, w.Git("-c", "core.quotePath=false", "diff", "--summary", "main", fixBranch),
		"nouveautés.html} (100%)", "delete mode 100644 site/logo.svg", "100644 => 100755 site/about.html")
}

func TestFixCanWriteOnlyInItsWorktree(t *testing.T) {
	for _, level := range []string{"", "landlock"} {
		t.Run("level="+level, func(t *testing.T) {
			w := newManualWebmaster(t)
			w.Setenv("PROCTOR_SANDBOX=" + level)
			attempt := fmt.Sprintf(
				`for dir in %[1]s %[1]s/.git %[2]s %[2]s/store %[3]s .. "$(git rev-parse --git-dir)"; do echo x > $dir/escaped && echo "wrote in $dir" >> site/news.html; done; `,
				w.Dir,
				w.Data,
				w.Home,
			)
			w.plays(deadLink, attempt+"touch at-the-top && rm at-the-top && "+mendLink+" && git diff --stat")
			w.set("--gate", attempt+"! grep 'wrote in' site/news.html")
			w.fix(deadLink).Want(0)
			wantIn(t, fmt.Sprint(w.model.Named("")[1].Results), "3 files changed")
		})
	}
}

func TestFixRunsNoHookOrFilter(t *testing.T) {
	w := newManualWebmaster(t)
	w.Write(".gitattributes", "*.html filter=spy diff=spy merge=spy\n")
	w.Commit()
	// With a new time on it, any look at the user's own tree would run the filter.
	if err := os.Chtimes(w.Path("site/news.html"), time.Time{}, time.Now().Add(time.Hour)); err != nil {
		t.Fatal(err)
	}
	marker := filepath.Join(w.Home, "ran")
	spy := w.Write(w.Home+"/spy", "#!/bin/sh\ntouch "+marker+"\ncat\n")
	if err := os.Chmod(spy, 0o755); err != nil {
		t.Fatal(err)
	}
	for _, hook := range []string{
		"pre-commit", "post-commit", "post-checkout", "reference-transaction", "post-index-change", "pre-push",
	} {
		if err := os.Symlink(spy, w.Path(".git/hooks/"+hook)); err != nil {
			t.Fatal(err)
		}
	}
	settings := fmt.Sprintf(
		"[filter \"spy\"]\nclean = %[1]s\nsmudge = %[1]s\n[diff \"spy\"]\ntextconv = %[1]s\n[core]\nfsmonitor = %[1]s\nhooksPath = %[2]s\n",
		spy,
		w.Path(".git/hooks"),
	)
	w.Write(w.Home+"/.gitconfig", settings)
	w.plays(deadLink, mendLink+"; git init -q .; git init -q site/nested")
	w.fix(deadLink).Want(0)
	w.wantNoFile(marker)

	w.set("--gate", "git init -q .", "--publish", "touch "+marker)
	w.fix(missingAlt).Want(3, "not published", "made a git repository of the worktree")
	w.wantNoFile(marker)
}

func TestFixIsRefusedUntilItIsSafe(t *testing.T) {
	w := newWebmaster(t)
	w.check(1)
	w.fix(deadLink).Want(2, "proctor fix set shop --gate", "--allow")
	for _, c := range [][]string{
		{"--allow", "../x", "not inside the repository"},
		{"--branch", "a b", "not a branch name"}, {"--branch", "main", "checked out"},
		{"--base", "nope", "no commit on nope"}, {"--repo", "nope", "no repository"}, {"--auto", "maybe", "on or off"},
		{"--publish", "git push https://me:hunter2secret@example.com/x.git", "holds a credential"},
	} {
		w.Run("fix", "set", "shop", c[0], c[1]).Want(2, c[2])
	}
	w.set("--allow", "site", "--gate", "true", "--auto", "off", "--publish",
		`curl -H "Authorization: Bearer $TOKEN" --url "$HOOK?token=$TOKEN"`)
	w.Git("worktree", "add", "-b", fixBranch, w.Home+"/review")
	w.fix(deadLink).Want(2, "is checked out in "+w.Home+"/review")
	w.Run("finding", "ignore", w.findings(deadLink)[0].ID).Want(0)
	w.fix(deadLink).Want(2, "is ignored")
	w.wantTasks("")
}

func TestFixBranchFollowsItsBaseAndNoOtherBranch(t *testing.T) {
	w := newManualWebmaster(t)
	w.fix(deadLink).Want(0)
	w.Write("newer.txt", "on main")
	w.Commit()
	w.Git("switch", "--quiet", "--create", "draft")
	w.Write("draft.txt", "not for the world")
	w.Commit()

	w.set("--publish", "test -e newer.txt && test ! -e draft.txt && ! grep old.html site/*")
	w.fix(missingAlt).Want(0, "merged with main")
	w.wantSame("the newest commit", "site/index.html", w.Git("show", "--format=", "--name-only", fixBranch))

	w.Git("switch", "--quiet", "main")
	w.Write("site/news.html", "<html>rewritten</html>")
	w.Commit()
	before := w.repository()
	w.fix(deadLink).Want(3, "conflict in site/news.html")
	w.wantSame("the repository", before, w.repository())
}

func TestFixBranchOfAURLSurvivesRefreshes(t *testing.T) {
	w := newManualWebmaster(t, "--repo", ".")
	before := w.repository()
	w.fix(deadLink).Want(0)
	w.wantSame("the origin", before, w.repository())
	w.Write("newer.txt", "upstream")
	w.Commit()
	w.set("--publish", "git push --quiet origin HEAD")
	w.fix(missingAlt).Want(0)
	w.Run("project", "edit", "shop", "--repo", ".#"+w.Git("rev-parse", "--short", "main")).Want(0)
	w.plays(deadLink, "echo >> site/news.html")
	w.fix(deadLink).Want(0, "from "+fixBranch)
	w.wantSame("what was pushed", "site/about.html\nsite/index.html\nsite/news.html",
		w.Git("diff", "--name-only", "main", fixBranch))
}

func TestFixInASubfolderOfAShallowClone(t *testing.T) {
	w := newManualWebmaster(t)
	w.Commit()
	clone := w.Home + "/a clone"
	w.Git("clone", "--quiet", "--depth=1", "file://"+w.Dir, clone)
	w.Run("project", "edit", "shop", "--path", clone+"/site").Want(0)
	w.set("--allow", "*.html", "--gate", "test -e index.html", "--publish", "exit 7")
	w.plays(deadLink, "cd ..; "+mendLink)
	w.fix(deadLink).Want(1, "but not published: the publish command exited with 7")
	w.wantSame("the branch", w.wantTasks("committed")[0].Commit, w.Git("-C", clone, "rev-parse", fixBranch))
}

func TestFixOfAFlowFinding(t *testing.T) {
	w := newWebmaster(t)
	flow := w.Write(w.Home+"/flow.yaml",
		"steps:\n  - {title: Links, criteria: [No page is stale], checks: [{run: '! grep old.html "+
			w.live+"/*', covers: [1]}]}\n")
	w.Run("flow", "import", "shop", flow).Want(0)
	w.set("--allow", "site", "--gate", "true", "--publish", publishSite)
	runShop(w.User, 1)
	w.wantTasks("")
	w.plays("No page is stale", mendLink)
	w.fix("No page is stale").Want(0)
	runShop(w.User, 0)
	w.wantTasks("confirmed")
}

func TestFixesWaitTheirTurnAndCanBeCancelled(t *testing.T) {
	w := newManualWebmaster(t)
	w.plays(deadLink, mendLink+"; sleep 600")
	first := w.startFix(deadLink)
	w.AwaitProcess("sleep 600")
	second := w.startFix(missingAlt)
	w.Run("fix", "list", "shop").Want(0, "running", "waiting")
	w.Run("fix", "cancel", second).Want(0, "cancelled")
	w.wantStatus(missingAlt, store.FindingOpen)

	third := w.startFix(missingAlt)
	w.Run("run", "cancel", first).Want(0, "cancelled")
	w.Run("run", "follow", third).Want(0)
	w.wantTasks("cancelled cancelled committed")
	w.wantSame("the branch", "site/index.html", w.Git("diff", "--name-only", "main", fixBranch))
	proctortest.Eventually(t, "every process to end", func() bool { return len(w.Processes()) == 0 })
}
