package sandbox

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"slices"

	"github.com/proctor-qa/proctor/internal/disk"
)

// access is ordered from the loosest to the strictest.
type access int

const (
	writable access = iota
	guardedSetting
	readOnly
	hidden
)

// A rule gives the access to a path, which is absolute and has no links in it.
type rule struct {
	Path   string
	Access access
	// Link is set if the path was named by a symbolic link, which must stay as it is too.
	Link string
}

// rules are sorted so that a folder comes before what is in it.
type rules []rule

var sharedTemp = []string{"/tmp", "/dev/shm"}

// resolveRules turns the policy's paths into rules, and makes the folders that must exist.
func (p Policy) resolveRules(home string) (rules, error) {
	var all rules
	for access, paths := range map[access][]string{guardedSetting: p.Settings, readOnly: p.ReadOnly, hidden: p.Hidden} {
		for _, path := range paths {
			if !filepath.IsAbs(path) {
				return nil, fmt.Errorf("the sandbox needs absolute paths, and %q is not one", path)
			}
			all = append(all, rule{Path: resolve(path), Access: access, Link: linkAt(path)})
		}
	}
	protected := all.sorted()

	var granted rules
	for _, path := range sharedTemp {
		if exists(path) {
			granted = append(granted, rule{Path: resolve(path)})
		}
	}
	for _, path := range append(slices.Clone(p.Writable), p.RunDir, p.TempDir) {
		if path == "" {
			continue
		}
		path = disk.ExpandHome(home, path)
		if !filepath.IsAbs(path) {
			return nil, fmt.Errorf("the writable path %q must start with / or ~/", path)
		}
		if target, ok := protected.resolveWritable(path); ok {
			granted = append(granted, rule{Path: target})
		}
	}
	all = slices.Concat(protected, granted).sorted()

	// A home under /tmp is no more writable than any other.
	if filepath.IsAbs(home) && exists(home) {
		home = resolve(home)
		if outer, ok := all.innermost(home); ok && outer.Access == writable && outer.Path != home {
			all = append(all, rule{Path: home, Access: readOnly}).sorted()
		}
	}
	return all, all.makeHidden()
}

// resolveWritable resolves a writable path, and makes it if it is missing. It refuses a path that reaches a
// protected folder only through a link, since a step may have planted that link.
func (r rules) resolveWritable(path string) (target string, ok bool) {
	target = resolve(path)
	outer, protected := r.innermost(target)
	if protected && !passesThrough(path, outer.Path) {
		return "", false
	}
	if !protected || outer.Access == hidden {
		// A cache that cannot be made is simply not granted.
		_ = os.MkdirAll(target, 0o700)
	}
	return target, exists(target)
}

// makeHidden makes the hidden folders that a step could otherwise make first, and fill.
func (r rules) makeHidden() error {
	for _, each := range r {
		if outer, ok := r.forParent(each.Path); ok && outer.Access == writable &&
			each.Access == hidden && !exists(each.Path) {
			if err := os.MkdirAll(each.Path, 0o700); err != nil {
				return err
			}
		}
	}
	return nil
}

// sorted orders the rules and keeps the strictest for each path.
func (r rules) sorted() rules {
	slices.SortFunc(r, func(a, b rule) int {
		return cmp.Or(cmp.Compare(a.Path, b.Path), cmp.Compare(b.Access, a.Access), cmp.Compare(b.Link, a.Link))
	})
	return slices.CompactFunc(r, func(a, b rule) bool { return a.Path == b.Path })
}

// innermost returns the rule that decides for path.
func (r rules) innermost(path string) (rule, bool) {
	for _, each := range slices.Backward(r) {
		if disk.Within(each.Path, path) {
			return each, true
		}
	}
	return rule{}, false
}

// forParent returns the rule that decides for the folder that holds path.
func (r rules) forParent(path string) (rule, bool) {
	if path == "/" {
		return rule{}, false
	}
	return r.innermost(filepath.Dir(path))
}

// paths returns the paths that have one of the given kinds of access.
func (r rules) paths(kinds ...access) []string {
	var paths []string
	for _, each := range r {
		if slices.Contains(kinds, each.Access) {
			paths = append(paths, each.Path)
		}
	}
	return paths
}

// pinnedAncestors returns the writable folders above a protected path. Renaming one would move the protected path
// with it, so they have to be held in place.
func (r rules) pinnedAncestors() []string {
	var ancestors []string
	for _, each := range r {
		if each.Access == writable {
			continue
		}
		for dir := filepath.Dir(each.Path); dir != "/"; dir = filepath.Dir(dir) {
			here, _ := r.innermost(dir)
			if outer, ok := r.forParent(dir); ok && outer.Access == writable && here.Access == writable {
				ancestors = append(ancestors, dir)
			}
		}
	}
	slices.Sort(ancestors)
	return slices.Compact(ancestors)
}

// passesThrough reports whether path, or a folder that it names on the way, resolves to dir.
func passesThrough(path, dir string) bool {
	for path = filepath.Clean(path); resolve(path) != dir; path = filepath.Dir(path) {
		if path == "/" {
			return false
		}
	}
	return true
}

// resolve follows the links in as much of path as exists.
func resolve(path string) string {
	path = filepath.Clean(path)
	if target, err := filepath.EvalSymlinks(path); err == nil {
		return target
	}
	return filepath.Join(resolve(filepath.Dir(path)), filepath.Base(path))
}

// linkAt returns where the symbolic link named by path is, or "" if it is not a link.
func linkAt(path string) string {
	path = filepath.Clean(path)
	if _, err := os.Readlink(path); err != nil {
		return ""
	}
	return filepath.Join(resolve(filepath.Dir(path)), filepath.Base(path))
}

func exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}
