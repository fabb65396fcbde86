package repo

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
)

func shell(t *testing.T, dir, script string) {
	t.Helper()
	cmd := exec.Command("sh", "-ec", script)
	cmd.Dir, cmd.Env = dir, []string{"PATH=" + os.Getenv("PATH"), "HOME=" + t.TempDir(), "EMAIL=test@example.com", "GIT_AUTHOR_NAME=Test", "GIT_COMMITTER_NAME=Test"}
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
	} {
		dir := t.TempDir()
		shell(t, dir, `git init; mkdir -p src .git/hooks; echo a > 'src/a b'; echo '*.log' > .gitignore; git add .; git commit -m 1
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
	if outline, err := c.Outline(t.Context(), ""); err != nil || strings.Contains(outline, "private") || !strings.Contains(outline, "src/cart.go") {
		t.Errorf("got %q, %v", outline, err)
	}
}

func TestCopyTreeKeepsLinksAndSkipsPipes(t *testing.T) {
	dir := t.TempDir()
	shell(t, dir, "mkdir -p src/data; cd src; echo 'echo hi' > run; chmod +x run; ln -s run link; mkfifo pipe")
	if err := CopyTree(filepath.Join(dir, "src"), filepath.Join(dir, "src/data/copy"), filepath.Join(dir, "src/data")); err != nil {
		t.Fatal(err)
	}
	shell(t, dir, "cd src/data/copy; test -x run; test -L link; test ! -e pipe; test ! -e data")
}
