package repo

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"github.com/proctor-qa/proctor/internal/disk"
	"github.com/proctor-qa/proctor/internal/text"
)

const (
	// copyChunkSize is how much is copied between two checks for cancellation.
	copyChunkSize = 16 << 20
	// copyTries limits the tries at copying a file that changes while it is read. A log may never stop changing.
	copyTries = 3
)

// Copy copies the checkout to dst, so that git can write there too. It returns the paths that were left out because
// the user cannot read them, and fails if git tracks any of those.
func (c Checkout) Copy(ctx context.Context, dst string, skip ...string) (unreadable []string, err error) {
	tree := treeCopy{src: c.Dir, dst: dst, skip: c.foldersInside(skip)}
	if err := tree.run(ctx); err != nil {
		return nil, err
	}
	if len(tree.unreadable) > 0 && len(c.GitDirs) > 0 {
		tracked, err := GitPaths(ctx, c.Dir, "ls-files", "-z")
		if err != nil {
			return nil, err
		}
		if i := slices.IndexFunc(tracked, folders(tree.unreadable).contains); i >= 0 {
			return nil, fmt.Errorf("%s is part of the repository, and you cannot read it; mend its permissions",
				text.Line(tracked[i]))
		}
	}
	for _, dir := range tree.linkedGitDirs {
		if err := isolateGitDir(ctx, filepath.Join(c.Dir, dir), filepath.Join(dst, dir)); err != nil {
			return nil, err
		}
	}
	return tree.unreadable, nil
}

// CopyTree copies the files, folders and links of src to dst, as far as they can be read.
func CopyTree(ctx context.Context, src, dst string) error {
	return (&treeCopy{src: src, dst: dst}).run(ctx)
}

// treeCopy copies a folder. It keeps modification times, by which make and cargo know what is out of date. It also
// keeps modes, since ssh refuses a key that others can read.
type treeCopy struct {
	src, dst string
	skip     folders

	// These are paths relative to src. linkedGitDirs are the folders whose .git is a file.
	unreadable, linkedGitDirs []string
}

func (t *treeCopy) run(ctx context.Context) error {
	info, err := os.Stat(t.src)
	if err != nil {
		return err
	}
	if err := os.MkdirAll(t.dst, 0o700); err != nil {
		return err
	}
	return t.copyFolder(ctx, ".", info)
}

func (t *treeCopy) copyFolder(ctx context.Context, name string, info fs.FileInfo) error {
	entries, err := os.ReadDir(filepath.Join(t.src, name))
	if err != nil {
		return err
	}
	dst := filepath.Join(t.dst, name)
	if err := os.MkdirAll(dst, 0o700); err != nil {
		return err
	}
	for _, entry := range entries {
		path := filepath.Join(name, entry.Name())
		switch err := t.copyEntry(ctx, path); {
		case errors.Is(err, fs.ErrPermission):
			t.unreadable = append(t.unreadable, path)
		case err != nil && !wasReplaced(err):
			return err
		}
	}
	return errors.Join(os.Chmod(dst, info.Mode().Perm()|0o700), os.Chtimes(dst, time.Time{}, info.ModTime()))
}

// wasReplaced reports whether err means that another process removed a path, or put another kind of file there, after
// it was listed.
func wasReplaced(err error) bool {
	return slices.ContainsFunc([]error{fs.ErrNotExist, syscall.ENOTDIR, syscall.EISDIR, syscall.ELOOP, syscall.ESTALE},
		func(kind error) bool { return errors.Is(err, kind) })
}

func (t *treeCopy) copyEntry(ctx context.Context, name string) error {
	if ctx.Err() != nil {
		return context.Cause(ctx)
	}
	src := filepath.Join(t.src, name)
	dst := filepath.Join(t.dst, name)
	info, err := os.Lstat(src)
	switch {
	case err != nil || t.skip.contains(src):
		return err
	case info.IsDir():
		return t.copyFolder(ctx, name, info)
	case info.Mode().Type() == fs.ModeSymlink:
		return t.copyLink(src, dst, info)
	case !info.Mode().IsRegular():
		return nil
	case info.Name() == ".git":
		t.linkedGitDirs = append(t.linkedGitDirs, filepath.Dir(name))
	}
	for try := 1; ; try++ {
		if unchanged, err := copyFile(ctx, src, dst); unchanged || err != nil || try == copyTries {
			return err
		}
		if err := os.Remove(dst); err != nil {
			return err
		}
	}
}

// copyLink copies a symbolic link. One that points into the tree will point into the copy, and one that points out of
// it keeps its destination.
func (t *treeCopy) copyLink(src, dst string, info fs.FileInfo) error {
	target, err := os.Readlink(src)
	if err != nil {
		return err
	}
	if reached := filepath.Join(filepath.Dir(src), target); !filepath.IsAbs(target) && !disk.Within(t.src, reached) {
		target = reached
	} else if disk.Within(t.src, target) && !t.skip.contains(target) {
		target = t.dst + strings.TrimPrefix(target, t.src)
	}
	if err := os.Symlink(target, dst); err != nil {
		return err
	}
	modified := unix.NsecToTimespec(info.ModTime().UnixNano())
	return unix.UtimesNanoAt(unix.AT_FDCWD, dst, []unix.Timespec{modified, modified}, unix.AT_SYMLINK_NOFOLLOW)
}

// copyFile copies a file, and reports whether it stayed unchanged while it was read.
func copyFile(ctx context.Context, src, dst string) (unchanged bool, err error) {
	// O_NONBLOCK keeps the open from blocking if a named pipe has replaced the file.
	in, err := os.OpenFile(src, os.O_RDONLY|syscall.O_NOFOLLOW|syscall.O_NONBLOCK, 0)
	if err != nil {
		return false, err
	}
	defer func() { _ = in.Close() }()
	before, err := in.Stat()
	if err != nil || !before.Mode().IsRegular() {
		return true, err
	}
	if err := cloneOrCopy(ctx, in, dst, before.Size()); err != nil {
		return false, err
	}
	after, err := in.Stat()
	if err != nil {
		return false, err
	}
	unchanged = after.Size() == before.Size() && after.ModTime().Equal(before.ModTime())
	return unchanged, errors.Join(os.Chmod(dst, before.Mode().Perm()|0o400),
		os.Chtimes(dst, time.Time{}, before.ModTime()))
}

// copyData copies the first size bytes of in, and leaves its holes as holes.
func copyData(ctx context.Context, in, out *os.File, size int64) error {
	for at := int64(0); at < size; {
		if ctx.Err() != nil {
			return context.Cause(ctx)
		}
		start, end := nextData(in, at, size)
		if start >= size {
			return out.Truncate(size)
		}
		for _, file := range []*os.File{in, out} {
			if _, err := file.Seek(start, io.SeekStart); err != nil {
				return err
			}
		}
		copied, err := io.CopyN(out, in, min(end-start, copyChunkSize))
		if errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return err
		}
		at = start + copied
	}
	return nil
}

// nextData finds the first range from at that is not a hole. If the file system cannot tell, all the rest is data.
func nextData(in *os.File, at, size int64) (start, end int64) {
	start, err := in.Seek(at, unix.SEEK_DATA)
	if errors.Is(err, syscall.ENXIO) {
		return size, size
	}
	if err == nil {
		end, err = in.Seek(start, unix.SEEK_HOLE)
	}
	if err != nil || end <= start {
		return at, size
	}
	return start, min(end, size)
}

// isolateGitDir replaces the .git file in the copy of a linked worktree or a submodule, which would lead git back to
// the user's own repository. The new .git folder shares only the objects with it.
func isolateGitDir(ctx context.Context, src, dst string) error {
	// A .git file that leads nowhere, as in a test's fixture, is left as it is.
	original, _ := Locate(ctx, "", src)
	if len(original.GitDirs) == 0 {
		return context.Cause(ctx)
	}
	own := filepath.Join(dst, ".git")
	common := original.GitDirs[1]
	if err := errors.Join(os.Remove(own), os.Mkdir(own, 0o700)); err != nil {
		return err
	}
	for _, name := range []string{
		"HEAD", "index", "config", "packed-refs", "shallow", "refs", "reftable", "info", "hooks",
	} {
		tree := treeCopy{src: common, dst: own}
		if name == "HEAD" || name == "index" {
			tree.src = original.GitDirs[0]
		}
		if err := tree.copyEntry(ctx, name); err != nil && !wasReplaced(err) {
			return err
		}
	}
	alternates := filepath.Join(own, "objects", "info", "alternates")
	if err := errors.Join(os.MkdirAll(filepath.Dir(alternates), 0o700),
		os.WriteFile(alternates, []byte(common+"/objects\n"), 0o600)); err != nil {
		return err
	}
	for _, setting := range [][]string{{"core.bare", "false"}, {"core.worktree", dst}} {
		if _, err := Git(ctx, "/", "config", "--file", filepath.Join(own, "config"), setting[0], setting[1]); err != nil {
			return err
		}
	}
	return nil
}
