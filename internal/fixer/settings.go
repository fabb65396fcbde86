// Package fixer runs the queue of fixes. For each task, a coder edits a disposable worktree. A change that stays
// within the allowed paths and passes the project's gate command becomes one commit on the fix branch.
package fixer

import (
	"cmp"
	"context"
	"path"
	"slices"
	"strings"
	"time"

	"github.com/bmatcuk/doublestar/v4"

	"github.com/proctor-qa/proctor/internal/app"
	"github.com/proctor-qa/proctor/internal/repo"
	"github.com/proctor-qa/proctor/internal/text"
	"github.com/proctor-qa/proctor/store"
)

// DefaultBranch is the branch that fixes are committed to, unless the settings name another.
const DefaultBranch = "proctor/fixes"

// Settings returns a project's fix settings with their defaults.
func Settings(p store.Project) store.FixSettings {
	s := *cmp.Or(p.Fix, &store.FixSettings{})
	s.Branch = cmp.Or(s.Branch, DefaultBranch)
	return s
}

// Ready returns nil if the project is set up for fixes. Otherwise its error gives the command that sets it up.
func Ready(p store.Project) error {
	s := Settings(p)
	if _, err := chooseRepo(p, s); err != nil {
		return err
	}
	var missing, flags []string
	if s.Gate == "" {
		missing = append(missing, "a gate command that a fix must pass")
		flags = append(flags, "--gate 'make test'")
	}
	if len(s.Allow) == 0 {
		missing = append(missing, "the paths that a fix may change")
		flags = append(flags, "--allow 'src/**'")
	}
	if len(missing) > 0 {
		return app.BadInputf("project %q needs %s; for example: proctor fix set %s %s", p.Name,
			strings.Join(missing, " and "), text.ShellWord(p.Name), strings.Join(flags, " "))
	}
	return nil
}

// chooseRepo returns the repository that the settings name, or else the project's first.
func chooseRepo(p store.Project, s store.FixSettings) (store.Repo, error) {
	var names []string
	for _, r := range p.Repos {
		if s.Repo == "" || strings.EqualFold(r.Name, s.Repo) {
			return r, nil
		}
		names = append(names, r.Name)
	}
	if len(names) == 0 {
		return store.Repo{}, app.BadInputf("project %q has no repository to fix; add it: proctor project set %s --path DIR",
			p.Name, text.ShellWord(p.Name))
	}
	return store.Repo{}, app.BadInputf("project %q has no repository %q; choose from %s: proctor fix set %s --repo NAME",
		p.Name, s.Repo, strings.Join(names, ", "), text.ShellWord(p.Name))
}

// SaveSettings checks and stores a project's fix settings. For a local
// repository, an empty Base becomes the branch that is checked out now, so that
// work on another branch is never published by a later fix.
func SaveSettings(ctx context.Context, a *app.App, projectID string, s store.FixSettings) (store.Project, error) {
	p, err := a.Store.Project(projectID)
	if err != nil {
		return p, err
	}
	for _, value := range []*string{&s.Repo, &s.Setup, &s.Gate, &s.Publish, &s.Branch, &s.Base} {
		*value = strings.TrimSpace(strings.ReplaceAll(*value, "\r\n", "\n"))
	}
	s.Branch = cmp.Or(s.Branch, DefaultBranch)
	s.Saved = time.Now()
	s.Allow, err = cleanPatterns(s.Allow)
	if err != nil {
		return p, err
	}
	for _, command := range []string{s.Setup, s.Gate, s.Publish} {
		if masked := a.Masker(p).Mask(command); masked != command {
			return p,
				app.BadInputf("this command holds a credential, which proctor would have to store; refer to a variable instead: %s",
					masked)
		}
	}
	// Comparing the names refuses a shorthand that git would expand, such as @{-1}.
	if name, err := repo.GitLine(ctx, "/", "check-ref-format", "--branch", s.Branch); err != nil || name != s.Branch {
		return p, app.BadInputf("%q is not a branch name; use one such as %s", s.Branch, DefaultBranch)
	}
	r, err := chooseRepo(p, s)
	if err != nil {
		return p, err
	}
	if r.URL != "" && s.Base != "" {
		return p, app.BadInputf("a base is for a local repository; fixes to %s follow the #ref of its URL", r.URL)
	}
	if r.URL == "" {
		target, err := openLocal(ctx, r, s)
		if err != nil {
			return p, err
		}
		s.Base = target.baseName
	}
	return a.Store.UpdateProject(p.ID, func(p *store.Project) error {
		p.Fix = &s
		return nil
	})
}

func cleanPatterns(given []string) (patterns []string, err error) {
	for _, raw := range given {
		raw = strings.TrimSpace(raw)
		if raw == "" {
			continue
		}
		pattern := path.Clean(raw)
		switch {
		case path.IsAbs(pattern) || strings.HasPrefix(pattern, "~") || slices.Contains(strings.Split(pattern, "/"), ".."):
			return nil,
				app.BadInputf(
					"the allowed path %q is not inside the repository; write it from the project's folder, such as content/**",
					raw,
				)
		case strings.HasPrefix(pattern, "!"):
			return nil,
				app.BadInputf("the allowed path %q starts with !, and exceptions are not supported; list what is allowed", raw)
		case !doublestar.ValidatePattern(pattern):
			return nil, app.BadInputf("the allowed path %q has an unclosed bracket or brace", raw)
		case !slices.Contains(patterns, pattern):
			patterns = append(patterns, pattern)
		}
	}
	return patterns, nil
}
