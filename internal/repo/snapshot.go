package repo

import (
	"context"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// maxEntries bounds the listing of a folder that is not under git.
const maxEntries = 1_000_000

// standing is how closely a path is watched.
type standing int

const (
	// modeOnly is for folders, and for what git ignores: a live system writes its logs there.
	modeOnly standing = iota
	untracked
	tracked
)

type entry struct {
	standing standing
	mode     fs.FileMode
	size     int64
	modified int64
}

// Snapshot is the state of a checkout at one moment.
type Snapshot struct {
	head    string
	entries map[string]entry
}

// Snapshot notes each file's mode, size and time. What lies under skip is
// left out, unless git tracks it.
func (c Checkout) Snapshot(ctx context.Context, skip ...string) (Snapshot, error) {
	paths, err := c.paths(ctx, skip...)
	if err != nil {
		return Snapshot{}, err
	}
	s := Snapshot{entries: make(map[string]entry, len(paths))}
	if len(c.GitDirs) > 0 {
		s.head, _ = GitLine(ctx, c.Dir, "rev-parse", "--verify", "--quiet", "HEAD")
	}
	for path, how := range paths {
		info, err := os.Lstat(filepath.Join(c.Dir, path))
		if err != nil {
			continue
		}
		if info.IsDir() {
			how = modeOnly
		}
		s.entries[path] = entry{how, info.Mode(), info.Size(), info.ModTime().UnixNano()}
	}
	return s, nil
}

func (c Checkout) paths(ctx context.Context, without ...string) (map[string]standing, error) {
	skip := c.inside(without)
	paths := map[string]standing{".": modeOnly}
	if len(c.GitDirs) == 0 {
		return paths, c.walk(paths, c.Dir, untracked, skip)
	}
	for how, flags := range map[standing][]string{
		tracked:   {"--cached"},
		untracked: {"--others", "--exclude-standard"},
		modeOnly:  {"--others", "--exclude-standard", "--ignored", "--directory"},
	} {
		listed, err := GitPaths(ctx, c.Dir, append([]string{"ls-files", "-z"}, flags...)...)
		if err != nil {
			return nil, err
		}
		for _, path := range listed {
			if how != tracked && skip.holds(filepath.Join(c.Dir, path)) {
				continue
			}
			paths[filepath.Clean(path)] = how
			for dir := filepath.Dir(path); dir != "."; dir = filepath.Dir(dir) {
				paths[dir] = modeOnly
			}
		}
	}
	// A hook that was made executable would run at the user's next commit.
	return paths, c.walk(paths, filepath.Join(c.GitDirs[len(c.GitDirs)-1], "hooks"), tracked, nil)
}

func (c Checkout) walk(paths map[string]standing, root string, how standing, skip folders) error {
	return filepath.WalkDir(root, func(path string, found fs.DirEntry, unreadable error) error {
		if skipped := skip.holds(path); unreadable != nil || skipped && found.IsDir() {
			return filepath.SkipDir
		} else if skipped {
			return nil
		}
		if len(paths) > maxEntries {
			return fmt.Errorf("%s holds more than %d files; name a smaller folder", c.Dir, maxEntries)
		}
		relative, err := filepath.Rel(c.Dir, path)
		paths[relative] = how
		return err
	})
}

type folders []string

func (f folders) holds(path string) bool {
	return slices.ContainsFunc(f, func(dir string) bool { return within(dir, path) })
}

// inside picks the folders that lie within the checkout, and not those that it lies in.
func (c Checkout) inside(all []string) (inner folders) {
	for _, dir := range all {
		if dir, err := filepath.EvalSymlinks(dir); err == nil && dir != c.Dir && within(c.Dir, dir) {
			inner = append(inner, dir)
		}
	}
	return inner
}

// within reports whether path is dir or lies under it.
func within(dir, path string) bool {
	return path == dir || strings.HasPrefix(path, strings.TrimSuffix(dir, "/")+"/")
}

// Changes lists what differs in a later snapshot. Where steps were confined, an
// untracked file may grow: that is someone else's log, such as this run's own.
func (s Snapshot) Changes(later Snapshot, confined bool) []string {
	var changes []string
	if s.head != later.head {
		changes = append(changes, "HEAD moved")
	}
	for path, before := range s.entries {
		after, exists := later.entries[path]
		grewOnly := confined && before.standing == untracked && after.size > before.size
		switch {
		case exists && after.mode != before.mode:
			changes = append(changes, "the mode of "+path+" changed")
		case before.standing == modeOnly:
		case !exists:
			changes = append(changes, path+" was removed")
		case (after.size != before.size || after.modified != before.modified) && !grewOnly:
			changes = append(changes, path+" changed")
		}
	}
	for path, after := range later.entries {
		if _, existed := s.entries[path]; !existed && after.standing != modeOnly {
			changes = append(changes, path+" was added")
		}
	}
	slices.Sort(changes)
	return changes
}
