package repo

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

func openCheckout(t *testing.T, script string) (c Checkout, dir string) {
	t.Helper()
	dir, _ = filepath.EvalSymlinks(t.TempDir())
	shell(t, dir, "mkdir src; cd src; "+script)
	c, err := Open(t.Context(), "r", dir+"/src")
	if err != nil {
		t.Fatal(err)
	}
	return c, dir
}

func TestCopyKeepsTimesModesLinksAndHoles(t *testing.T) {
	t.Parallel()
	c, dir := openCheckout(t,
		`mkdir data sub; echo 'echo hi' > run; chmod 700 run; mkfifo pipe; echo old > z.out; echo far > ../outside
		ln -s run link; ln -s "$PWD/z.out" whole; ln -s ../outside out; touch -t 202001010000 z.out sub
		echo middle | dd of=sparse bs=1024 seek=20000; dd if=/dev/null of=sparse bs=1024 seek=40000`)
	if _, err := c.Copy(t.Context(), dir+"/src/data/copy", dir+"/src/data"); err != nil {
		t.Fatal(err)
	}
	shell(t, dir+"/src/data/copy", `test -L link; test ! -e pipe; test ! -e data; grep far out
		cmp sparse ../../sparse; test "$(du -k sparse | cut -f1)" -le "$(($(du -k ../../sparse | cut -f1) + 100))"`)
	for _, name := range []string{"run", "z.out", "sub"} {
		original, _ := os.Stat(filepath.Join(c.Dir, name))
		copied, err := os.Stat(filepath.Join(c.Dir, "data/copy", name))
		if err != nil || !copied.ModTime().Equal(original.ModTime()) || copied.Mode() != original.Mode() {
			t.Errorf("%s: %v became %v, %v", name, original, copied, err)
		}
	}
	shell(t, dir+"/src", "echo new > data/copy/whole; grep old z.out; grep new data/copy/z.out")
}

func TestCopySurvivesALiveTree(t *testing.T) {
	t.Parallel()
	c, dir := openCheckout(t, "echo a > kept")
	ctx, stop := context.WithCancel(t.Context())
	stopped := make(chan struct{})
	go func() {
		defer close(stopped)
		for ctx.Err() == nil {
			for i := range 20 {
				_ = os.MkdirAll(fmt.Sprintf("%s/build/%d", c.Dir, i), 0o700)
				_ = os.WriteFile(fmt.Sprintf("%s/build/%d/f", c.Dir, i), []byte("x"), 0o600)
			}
			_ = os.RemoveAll(c.Dir + "/build")
		}
	}()
	for i := range 40 {
		if _, err := c.Copy(t.Context(), fmt.Sprint(dir, "/copy", i)); err != nil {
			t.Error(err)
		}
	}
	stop()
	<-stopped
	shell(t, dir, "test -f copy39/kept")
}

func TestCopyLeavesOutOnlyUnreadableFilesThatAreNotTracked(t *testing.T) {
	if os.Geteuid() == 0 {
		t.Skip("root can read everything")
	}
	c, dir := openCheckout(t, "git init; echo pgdata > .gitignore; echo a > a; git add .; mkdir pgdata; chmod 0 pgdata")
	if left, err := c.Copy(t.Context(), dir+"/one"); err != nil || !slices.Equal(left, []string{"pgdata"}) {
		t.Errorf("left out %v, %v", left, err)
	}
	shell(t, c.Dir, "rmdir pgdata; chmod 0 a")
	if _, err := c.Copy(t.Context(), dir+"/two"); err == nil ||
		!strings.Contains(err.Error(), "a is part of the repository") {
		t.Errorf("got %v", err)
	}
}

func TestCopyStopsWhenTold(t *testing.T) {
	c, dir := openCheckout(t, "echo a > a")
	ctx, stop := context.WithCancelCause(t.Context())
	late := errors.New("out of time")
	stop(late)
	if _, err := c.Copy(ctx, dir+"/copy"); !errors.Is(err, late) {
		t.Errorf("got %v", err)
	}
}
