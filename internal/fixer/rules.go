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

// privateKeyMarker is in every PEM private key. It is checked for separately because a coder can read the user's
// keys, which the masker does not know.
const privateKeyMarker = "PRIVATE KEY-----"

// rejection is an error for which the change is at fault, not proctor or its surroundings.
type rejection struct{ error }

func rejectf(format string, args ...any) error { return rejection{fmt.Errorf(format, args...)} }

// isAllowed reports whether a pattern matches name or a folder above it. A pattern that ends in a wildcard matches
// files only: "*.md" does not allow the contents of a folder named "x.md".
func isAllowed(patterns []string, name string) bool {
	return slices.ContainsFunc(patterns, func(pattern string) bool {
		if pattern == "." || pattern == name || strings.HasPrefix(name, pattern+"/") ||
			doublestar.MatchUnvalidated(pattern, name) {
			return true
		}
		return !strings.Contains(path.Base(pattern), "*") && doublestar.MatchUnvalidated(pattern+"/**", name)
	})
}

// checkPaths rejects edits outside the allowed patterns, to git's control files, and those that make links or
// submodules. The patterns are relative to prefix.
func checkPaths(edits []edit, prefix string, patterns []string) error {
	var outside, control, special []string
	for _, e := range edits {
		name, within := strings.CutPrefix(e.path, prefix)
		switch {
		case !within || !isAllowed(patterns, name):
			outside = append(outside, e.path)
		case slices.Contains(gitControlFiles, strings.ToLower(path.Base(name))):
			control = append(control, e.path)
		case !slices.Contains([]string{modeAbsent, modeFile, modeExecutable}, e.after.mode):
			special = append(special, e.path)
		}
	}
	switch {
	case len(outside) > 0:
		return rejectf("the change touches %s, outside the allowed paths (%s)",
			joinFirstFew(outside), strings.Join(patterns, ", "))
	case len(control) > 0:
		return rejectf("the change touches %s; a fix may not change git's own settings", joinFirstFew(control))
	case len(special) > 0:
		return rejectf("the change makes %s a symbolic link or a submodule, which could lead outside the allowed paths",
			joinFirstFew(special))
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
		if len(found) == 0 && !redact.HasMask(after) && !strings.Contains(after, privateKeyMarker) {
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
		if strings.Count(after, privateKeyMarker) > strings.Count(before, privateKeyMarker) {
			return rejectf("the change writes a private key into %s", e.path)
		}
		// A coder that was shown a file with masks in it may write them back.
		if redact.HasMask(after) && !redact.HasMask(before) {
			return rejectf("the change writes one of proctor's masks into %s, in place of the real text", e.path)
		}
	}
	return nil
}

// editedPathsIn returns the paths of the edits that are also in names.
func editedPathsIn(edits []edit, names []string) []string {
	set := map[string]bool{}
	for _, name := range names {
		set[name] = true
	}
	return slices.DeleteFunc(editedPaths(edits), func(name string) bool { return !set[name] })
}

// joinFirstFew joins the first few names, and counts the rest.
func joinFirstFew(names []string) string {
	const shown = 5
	if len(names) > shown {
		return fmt.Sprintf("%s and %d more", strings.Join(names[:shown], ", "), len(names)-shown)
	}
	return strings.Join(names, ", ")
}
