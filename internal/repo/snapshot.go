package repo

import (
	"context"
	"crypto/sha256"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/proctor-qa/proctor/internal/disk"
)

// maxEntries bounds the listing of a folder that is not under git.
const maxEntries = 1_000_000

// watchLevel is how closely a path is watched.
type watchLevel int

const (
	// modeOnly is for folders, and for files that git ignores, since a running system writes its logs there.
	modeOnly watchLevel = iota
	untracked
	tracked
)

type fileState struct {
	level    watchLevel
	mode     fs.FileMode
	size     int64
	modified int64
}

// Snapshot is the state of a checkout, with its submodules, at one moment.
type Snapshot struct {
	entries map[string]fileState
	// gitStates holds the state of each repository by its folder, which is "." or a submodule's path.
	gitStates map[string]gitState
	// edited holds a digest of each tracked file that differs from git's index.
	edited map[string]string
}

// Snapshot records each file's mode, size and time, and git's refs, settings and hooks. Files under skip are left
// out, unless git tracks them.
func (c Checkout) Snapshot(ctx context.Context, skip ...string) (Snapshot, error) {
	s := Snapshot{entries: map[string]fileState{}, gitStates: map[string]gitState{}, edited: map[string]string{}}
	return s, s.add(ctx, c, ".", skip)
}

func (s Snapshot) add(ctx context.Context, c Checkout, prefix string, skip []string) error {
	paths, index, err := c.listPaths(ctx, skip)
	if err != nil {
		return err
	}
	if len(c.GitDirs) > 0 {
		s.gitStates[prefix], err = c.readGitState(ctx, index)
		if err != nil {
			return err
		}
		if err := c.addGitFiles(paths); err != nil {
			return err
		}
	}
	for path, level := range paths {
		info, err := os.Lstat(filepath.Join(c.Dir, path))
		if err != nil {
			continue
		}
		if info.IsDir() {
			level = modeOnly
		}
		s.entries[filepath.Join(prefix, path)] = fileState{level, info.Mode(), info.Size(), info.ModTime().UnixNano()}
	}
	if c.Dirty {
		edited, err := GitPaths(ctx, c.Dir, "ls-files", "-z", "--modified")
		if err != nil {
			return err
		}
		for _, path := range edited {
			s.edited[filepath.Join(prefix, path)] = fileDigest(filepath.Join(c.Dir, path))
		}
	}
	for _, line := range index {
		// Inside a submodule that is not checked out, git lists that submodule as "./".
		if !strings.HasPrefix(line, submoduleMode) || indexedPath(line) == "./" {
			continue
		}
		inner, err := c.submodule(ctx, indexedPath(line))
		if err == nil {
			err = s.add(ctx, inner, filepath.Join(prefix, indexedPath(line)), skip)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// submoduleMode starts a submodule's line in git's index.
const submoduleMode = "160000 "

func indexedPath(line string) string {
	_, path, _ := strings.Cut(line, "\t")
	return path
}

// submodule opens the submodule at path. If it was never checked out, it is a plain folder.
func (c Checkout) submodule(ctx context.Context, path string) (Checkout, error) {
	dir := filepath.Join(c.Dir, path)
	if _, err := os.Lstat(filepath.Join(dir, ".git")); err == nil {
		return Open(ctx, path, dir)
	}
	return Checkout{Dir: dir}, nil
}

// listPaths returns the paths of the working tree, and the lines of git's index.
func (c Checkout) listPaths(
	ctx context.Context, without []string,
) (paths map[string]watchLevel, index []string, err error) {
	skip := c.foldersInside(without)
	paths = map[string]watchLevel{".": modeOnly}
	if len(c.GitDirs) == 0 {
		return paths, nil, c.walk(paths, c.Dir, untracked, skip)
	}
	for level, flags := range map[watchLevel][]string{
		tracked:   {"--stage"},
		untracked: {"--others", "--exclude-standard"},
		modeOnly:  {"--others", "--exclude-standard", "--ignored", "--directory"},
	} {
		listed, err := GitPaths(ctx, c.Dir, append([]string{"ls-files", "-z"}, flags...)...)
		if err != nil {
			return nil, nil, err
		}
		for _, path := range listed {
			if level == tracked {
				index = listed
				path = indexedPath(path)
			} else if skip.contains(filepath.Join(c.Dir, path)) {
				continue
			}
			paths[filepath.Clean(path)] = level
			for dir := filepath.Dir(path); dir != "."; dir = filepath.Dir(dir) {
				paths[dir] = modeOnly
			}
		}
	}
	return paths, index, nil
}

func (c Checkout) walk(paths map[string]watchLevel, root string, level watchLevel, skip folders) error {
	return filepath.WalkDir(root, func(path string, found fs.DirEntry, unreadable error) error {
		if skipped := skip.contains(path); unreadable != nil || skipped && found.IsDir() {
			return filepath.SkipDir
		} else if skipped {
			return nil
		}
		if len(paths) > maxEntries {
			return fmt.Errorf("%s holds more than %d files; name a smaller folder", c.Dir, maxEntries)
		}
		relative, err := filepath.Rel(c.Dir, path)
		paths[relative] = level
		return err
	})
}

type folders []string

func (f folders) contains(path string) bool {
	return slices.ContainsFunc(f, func(dir string) bool { return disk.Within(dir, path) })
}

// foldersInside returns those of the given folders that are inside the checkout, with their links resolved.
func (c Checkout) foldersInside(all []string) (inner folders) {
	for _, dir := range all {
		if dir, err := filepath.EvalSymlinks(dir); err == nil && dir != c.Dir && disk.Within(c.Dir, dir) {
			inner = append(inner, dir)
		}
	}
	return inner
}

// Changes lists what differs in a later snapshot. If steps were confined, an untracked file may grow, since it can
// only be another process's log, such as this run's own.
func (s Snapshot) Changes(later Snapshot, confined bool) []string {
	var changes []string
	for dir, before := range s.gitStates {
		for _, change := range before.changes(later.gitStates[dir], confined) {
			changes = append(changes, strings.TrimSuffix(change+" in "+dir, " in ."))
		}
	}
	for path, before := range s.entries {
		after, exists := later.entries[path]
		grewOnly := confined && before.level == untracked && after.size > before.size
		switch {
		case exists && after.mode != before.mode:
			changes = append(changes, "the mode of "+path+" changed")
		case before.level == modeOnly:
		case !exists:
			changes = append(changes, path+" was removed")
		case (after.size != before.size || after.modified != before.modified) && !grewOnly:
			changes = append(changes, path+" changed")
		}
	}
	for path, after := range later.entries {
		if _, existed := s.entries[path]; !existed && after.level != modeOnly {
			changes = append(changes, path+" was added")
		}
	}
	slices.Sort(changes)
	return changes
}

// Digest returns a hash of the code under test, including uncommitted changes. Files that git ignores do not affect
// it.
func (s Snapshot) Digest() string {
	var lines []string
	for dir, h := range s.gitStates {
		lines = append(lines, fmt.Sprintf("%q %s", dir, h.index))
	}
	for path, digest := range s.edited {
		lines = append(lines, fmt.Sprintf("%q %s %s", path, s.entries[path].mode, digest))
	}
	for path, e := range s.entries {
		if e.level == untracked {
			lines = append(lines, fmt.Sprintf("%q %s %d %d", path, e.mode, e.size, e.modified))
		}
	}
	slices.Sort(lines)
	return digestOfLines(lines)
}

func digestOfLines(lines []string) string {
	return fmt.Sprintf("%.8x", sha256.Sum256([]byte(strings.Join(lines, "\n"))))
}

// fileDigest returns the hash of a file's contents, or a link's target. It returns "" for anything else.
func fileDigest(path string) string {
	if info, err := os.Lstat(path); err != nil || !info.Mode().IsRegular() {
		target, _ := os.Readlink(path)
		return target
	}
	file, err := os.Open(path)
	if err != nil {
		return ""
	}
	defer func() { _ = file.Close() }()
	hash := sha256.New()
	_, _ = io.Copy(hash, file)
	return string(hash.Sum(nil))
}
