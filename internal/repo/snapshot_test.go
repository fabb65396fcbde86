package repo

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/proctor-qa/proctor/store"
)

func shell(t *testing.T, dir, script string) {
	t.Helper()
	cmd := exec.Command("sh", "-ec", script)
	cmd.Dir, cmd.Env = dir, []string{"PATH=" + os.Getenv("PATH"), "HOME=" +
		t.TempDir(), "EMAIL=test@example.com", "GIT_AUTHOR_NAME=Test", "GIT_COMMITTER_NAME=Test"}
	if out, err := cmd.CombinedOutput(); err != nil {
		t.Fatalf("%s: %v\n%s", script, err, out)
	}
}

func TestChanges(t *testing.T) {
	for script, want := range map[string]string{
		"true":                          "",
		"echo x >> app.log":             "",
		"echo x >> tee.txt":             "",
		"mkdir data; echo x > data/db":  "",
		"echo x >> 'src/a b'":           "src/a b changed",
		"rm 'src/a b'":                  "src/a b was removed",
		"echo x > new":                  "new was added",
		"echo x > tee.txt":              "tee.txt changed",
		"chmod 700 src":                 "the mode of src changed",
		"chmod 777 app.log":             "the mode of app.log changed",
		"chmod +x .git/hooks/post":      "the mode of .git/hooks/post changed",
		"git commit --allow-empty -m 2": "HEAD moved",
		"git checkout -b other":         "HEAD moved",
		"chmod 777 .git/objects":        "the mode of .git/objects changed",
		"echo x > .git/hooks/pre-push":  ".git/hooks/pre-push was added",
		"echo new >> .git/info/exclude": ".git/info/exclude changed",
		"git config core.editor ed":     "git's config changed",
		"git tag v1":                    "refs/tags/v1 changed",
		"git gc; git status; git init":  "",
		"git update-ref refs/remotes/origin/main HEAD; git worktree add -b side ../side": "",
	} {
		dir := filepath.Join(t.TempDir(), "r")
		shell(t, filepath.Dir(dir),
			`git init r; cd r; mkdir -p src .git/hooks; echo a > 'src/a b'; echo '*.log' > .gitignore; git add .; git commit -m 1
			echo log | tee app.log tee.txt .git/hooks/post`)
		c, err := Open(t.Context(), "r", dir)
		if err != nil {
			t.Fatal(err)
		}
		before, _ := c.Snapshot(t.Context(), filepath.Join(c.Dir, "data"))
		shell(t, dir, script)
		after, err := c.Snapshot(t.Context(), filepath.Join(c.Dir, "data"))
		if got := strings.Join(before.Changes(after, true), "; "); got != want || err != nil {
			t.Errorf("%s: got %q, %v; want %q", script, got, err, want)
		}
	}
}

func TestLinkedWorktreeProtectsItsHistory(t *testing.T) {
	dir, _ := filepath.EvalSymlinks(t.TempDir())
	shell(t, dir, "git init main; cd main; git commit --allow-empty -m 1; git worktree add ../linked")
	c, err := Open(t.Context(), "r", filepath.Join(dir, "linked"))
	if protected := c.Protected(); err != nil || protected[len(protected)-1] != filepath.Join(dir, "main", ".git") {
		t.Errorf("protects %v, %v", protected, err)
	}
}

func TestOutlineDoesNotFollowALinkOut(t *testing.T) {
	dir := t.TempDir()
	shell(t, dir, "echo private > outside; mkdir -p r/src; ln -s ../outside r/README.md; touch r/src/cart.go")
	c, _ := Open(t.Context(), "r", filepath.Join(dir, "r"))
	if outline, err := c.Outline(t.Context(), ""); err != nil ||
		strings.Contains(outline, "private") || !strings.Contains(outline, "src/cart.go") {
		t.Errorf("got %q, %v", outline, err)
	}
}

// withSubmodule makes app, which has lib as a submodule by a relative URL.
const withSubmodule = `git init lib; cd lib; echo a > a.sh; git add .; git commit -m 1; cd ..
	git init app; cd app; echo b > b; git add .; git -c protocol.file.allow=always submodule add ../lib lib; git commit -m 1`

func snapshot(t *testing.T, dir string) Snapshot {
	t.Helper()
	c, err := Open(t.Context(), "r", dir)
	if err != nil {
		t.Fatal(err)
	}
	s, err := c.Snapshot(t.Context())
	if err != nil {
		t.Fatal(err)
	}
	return s
}

func TestChangesInSubmodulesAndWithoutASandbox(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	shell(t, dir, withSubmodule)
	app := filepath.Join(dir, "app")
	before := snapshot(t, app)
	for _, c := range [][2]string{
		{"chmod 777 lib/a.sh", "the mode of lib/a.sh changed"},
		{"echo x > lib/new", "lib/new was added"},
		{"git -C lib commit --allow-empty -m 2", "HEAD moved in lib"},
		{"git -C lib config a.b c", "git's config changed in lib"},
		{"touch .git/modules/lib/hooks/pre-push", ".git/modules/lib/hooks/pre-push was added"},
		{"git rm --cached b", "git's index changed"},
		{"git update-ref refs/remotes/origin/main HEAD", "refs/remotes/origin/main changed"},
	} {
		shell(t, app, c[0])
		after := snapshot(t, app)
		if got := strings.Join(before.Changes(after, false), "; "); got != c[1] {
			t.Errorf("%s: got %q, want %q", c[0], got, c[1])
		}
		before = after
	}
}

func TestDigestSeesFurtherEdits(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	shell(t, dir, withSubmodule+"; echo c > b; echo '*.log' > .git/info/exclude")
	app := filepath.Join(dir, "app")
	before := snapshot(t, app).Digest()
	for _, c := range []struct {
		script  string
		differs bool
	}{
		{"touch b lib/a.sh; echo x > app.log", false},
		{"echo d > b", true},
		{"echo e > b; git add b", true},
		{"echo 1 > new", true},
		{"echo 22 > new", true},
		{"echo 1 > lib/a.sh", true},
		{"echo 2 > lib/a.sh", true},
		{"rm b", true},
	} {
		shell(t, app, c.script)
		after := snapshot(t, app).Digest()
		if (after != before) != c.differs {
			t.Errorf("%s: the digest went from %s to %s", c.script, before, after)
		}
		before = after
	}
}

func TestSubmodulesAreFetched(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	shell(t, dir, withSubmodule)
	remote := store.Repo{Name: "app", URL: "file://" + dir + "/app"}
	c, err := Get(t.Context(), remote, dir+"/work")
	if err != nil || c.Dirty {
		t.Fatal(c, err)
	}
	before := snapshot(t, c.Dir)
	if _, err := Get(t.Context(), remote, dir+"/work"); err != nil {
		t.Fatal(err)
	}
	if changes := before.Changes(snapshot(t, c.Dir), false); len(changes) > 0 {
		t.Errorf("a second fetch disturbs a run: %v", changes)
	}
	if _, err := c.Copy(t.Context(), dir+"/copy"); err != nil {
		t.Fatal(err)
	}
	shell(t, dir+"/copy",
		`test -f lib/a.sh; test -z "$(git status --porcelain)"; git tag t; git -C lib tag t; git commit --allow-empty -m 2`)
	if changes := before.Changes(snapshot(t, c.Dir), false); len(changes) > 0 {
		t.Errorf("git in the copy changed the original: %v", changes)
	}

	shell(t, dir, "rm -rf lib")
	if _, err := Get(t.Context(), remote, dir+"/other"); err == nil ||
		!strings.Contains(err.Error(), "cannot fetch the submodules") {
		t.Errorf("with a submodule gone: %v", err)
	}
}
