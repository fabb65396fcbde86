package fixer

import (
	"context"
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"

	"github.com/proctor-qa/proctor/internal/redact"
)

// The largest change that a fix may make.
const (
	MaxChangedFiles = 5000
	MaxChangeSize   = 64 << 20
)

// gitControlFiles decide what git sees and runs, in the user's checkout too.
var gitControlFiles = []string{".gitattributes", ".gitignore", ".gitmodules"}

// privateKeyMark is in every PEM private key: a coder can read the user's keys, which the masker does not know.
const privateKeyMark = "PRIVATE KEY-----"

// rejection is an error for which the change is at fault, not proctor or its surroundings.
type rejection struct{ error }

func rejectf(format string, args ...any) error { return rejection{fmt.Errorf(format, args...)} }

// allowed reports whether a pattern matches name or a folder above it. One that
// ends in a wildcard names files only: "*.md" does not open a folder "x.md".
func allowed(patterns []string, name string) bool {
	return slices.ContainsFunc(patterns, func(pattern string) bool {
		if pattern == "." || pattern == name || strings.HasPrefix(name, pattern+"/") || doublestar.MatchUnvalidated(pattern, name) {
			return true
		}
		return !strings.Contains(path.Base(pattern), "*") && doublestar.MatchUnvalidated(pattern+"/**", name)
	})
}

// checkPaths holds edits against the patterns, which start at prefix.
func checkPaths(edits []edit, prefix string, patterns []string) error {
	var outside, control, special []string
	for _, e := range edits {
		name, within := strings.CutPrefix(e.path, prefix)
		switch {
		case !within || !allowed(patterns, name):
			outside = append(outside, e.path)
		case slices.Contains(gitControlFiles, strings.ToLower(path.Base(name))):
			control = append(control, e.path)
		case !slices.Contains([]string{modeAbsent, modeFile, modeExecutable}, e.after.mode):
			special = append(special, e.path)
		}
	}
	switch {
	case len(outside) > 0:
		return rejectf("the change touches %s, outside the allowed paths (%s)", listed(outside), strings.Join(patterns, ", "))
	case len(control) > 0:
		return rejectf("the change touches %s; a fix may not change git's own settings", listed(control))
	case len(special) > 0:
		return rejectf("the change makes %s a symbolic link or a submodule, which could lead outside the allowed paths", listed(special))
	}
	return nil
}

// checkSecrets refuses edits that add a secret's value, in any form that the masker knows.
func checkSecrets(ctx context.Context, w worktree, edits []edit, masker *redact.Masker) error {
	for _, e := range edits {
		if e.after.mode == modeAbsent {
			continue
		}
		after, err := w.content(ctx, e.after)
		if err != nil {
			return err
		}
		if e.before.mode == modeAbsent {
			after += "\n" + e.path
		}
		found := masker.Occurrences(after)
		if len(found) == 0 && !redact.HasMask(after) && !strings.Contains(after, privateKeyMark) {
			continue
		}
		before, err := w.content(ctx, e.before)
		if err != nil {
			return err
		}
		had := masker.Occurrences(before)
		for _, name := range slices.Sorted(maps.Keys(found)) {
			if found[name] > had[name] {
				return rejectf("the change writes the value of the secret %s into %s", name, e.path)
			}
		}
		if strings.Count(after, privateKeyMark) > strings.Count(before, privateKeyMark) {
			return rejectf("the change writes a private key into %s", e.path)
		}
		// A coder that was shown a file with masks in it may write them back.
		if redact.HasMask(after) && !redact.HasMask(before) {
			return rejectf("the change writes one of proctor's masks into %s, in place of the real text", e.path)
		}
	}
	return nil
}

// shared returns the paths that are in both lists.
func shared(edits []edit, names []string) []string {
	set := map[string]bool{}
	for _, name := range names {
		set[name] = true
	}
	return slices.DeleteFunc(paths(edits), func(name string) bool { return !set[name] })
}

// listed names the first few of many things.
func listed(names []string) string {
	const shown = 5
	if len(names) > shown {
		return fmt.Sprintf("%s and %d more", strings.Join(names[:shown], ", "), len(names)-shown)
	}
	return strings.Join(names, ", ")
}
