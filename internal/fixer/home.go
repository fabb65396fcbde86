package fixer

import (
	"cmp"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/proctor-qa/proctor/internal/app"
	"github.com/proctor-qa/proctor/internal/repo"
	"github.com/proctor-qa/proctor/store"
)

// home is the repository that holds the fix branch: the user's own, or
// proctor's clone of a URL. It only ever gains objects and that one ref.
type home struct {
	dir    string
	branch string
	// prefix is the project's folder within the repository: empty, or ending in a slash.
	prefix string
	// base is the commit that the branch must include, and baseName is what the user calls it.
	base, baseName string
}

func openLocal(ctx context.Context, r store.Repo, s store.FixSettings) (home, error) {
	h := home{branch: s.Branch, baseName: s.Base}
	var err error
	if h.dir, err = repo.GitLine(ctx, r.Path, "rev-parse", "--show-toplevel"); err != nil {
		return h, app.BadInputf("a fix is a commit, so %s must be in a git repository: %w", r.Path, err)
	}
	if h.prefix, err = repo.GitLine(ctx, r.Path, "rev-parse", "--show-prefix"); err != nil {
		return h, err
	}
	if h.baseName == "" {
		current, _ := repo.GitLine(ctx, h.dir, "branch", "--show-current")
		h.baseName = cmp.Or(current, "HEAD")
	}
	if err := h.checkFree(ctx); err != nil {
		return h, err
	}
	if h.baseName == h.branch {
		return h, app.BadInputf("%s is the base, so it cannot be the fix branch too; use one such as %s", h.branch, DefaultBranch)
	}
	if h.base = h.resolve(ctx, h.baseName); h.base == "" {
		return h, app.BadInputf("%s has no commit on %s; commit first, or name another branch with `proctor fix set --base`", h.dir, h.baseName)
	}
	return h, nil
}

// openClone brings proctor's clone of a URL up to date. It is not the clone that
// runs test: that one is shallow, and merging needs history.
func openClone(ctx context.Context, r store.Repo, s store.FixSettings, workDir string) (home, error) {
	h := home{
		dir:    filepath.Join(workDir, fmt.Sprintf("fixes-%.4x.git", sha256.Sum256([]byte(r.URL)))),
		branch: s.Branch, baseName: cmp.Or(r.Ref, "the default branch"),
	}
	if err := os.MkdirAll(h.dir, 0o700); err != nil {
		return h, err
	}
	for _, args := range [][]string{
		{"init", "--quiet", "--bare", "--template="},
		{"config", "remote.origin.url", r.URL},
		{"fetch", "--progress", "--prune", "--update-shallow", "origin", "+refs/heads/*:refs/remotes/origin/*"},
	} {
		if _, err := repo.Git(ctx, h.dir, args...); err != nil {
			return h, err
		}
	}
	wanted := "FETCH_HEAD"
	_, err := repo.Git(ctx, h.dir, "fetch", "--progress", "--update-shallow", "origin", cmp.Or(r.Ref, "HEAD"))
	if err != nil {
		wanted = r.Ref // Servers hand out no abbreviated hash, but the history is here.
	}
	if h.base = h.resolve(ctx, wanted); h.base == "" {
		return h, errors.Join(fmt.Errorf("cannot fetch %s; check the ref", repo.Spec(r)), err)
	}
	return h, h.checkFree(ctx)
}

func objectFormat(commit string) string {
	if len(commit) == 2*sha256.Size {
		return "sha256"
	}
	return "sha1"
}

func (h home) ref() string { return "refs/heads/" + h.branch }

// resolve returns the commit that name stands for, or "".
func (h home) resolve(ctx context.Context, name string) string {
	commit, _ := repo.GitLine(ctx, h.dir, "rev-parse", "--verify", "--quiet", "--end-of-options", name+"^{commit}")
	return commit
}

func (h home) includes(ctx context.Context, descendant, ancestor string) bool {
	_, err := repo.Git(ctx, h.dir, "merge-base", "--is-ancestor", ancestor, descendant)
	return err == nil
}

// worktrees returns the ref that each working tree has checked out, by folder.
func (h home) worktrees(ctx context.Context) (map[string]string, error) {
	listing, err := repo.Git(ctx, h.dir, "worktree", "list", "--porcelain")
	refs, dir := map[string]string{}, ""
	for line := range strings.SplitSeq(listing, "\n") {
		switch key, value, _ := strings.Cut(line, " "); key {
		case "worktree":
			dir, refs[value] = value, ""
		case "branch":
			refs[dir] = value
		}
	}
	return refs, err
}

// checkFree refuses a branch that is checked out: moving it would change someone's HEAD.
func (h home) checkFree(ctx context.Context) error {
	refs, err := h.worktrees(ctx)
	for dir, ref := range refs {
		// Refs are files, and some file systems ignore letter case.
		if strings.EqualFold(ref, h.ref()) {
			return app.BadInputf("the fix branch %s is checked out in %s, and proctor never moves a branch that is in use; switch to another branch there, or choose another with `proctor fix set --branch`", h.branch, dir)
		}
	}
	return err
}

// advance moves the branch from tip to commit in one atomic step, unless it is there already.
func (h home) advance(ctx context.Context, tip, commit string) error {
	err := h.checkFree(ctx)
	if err == nil {
		_, err = repo.Git(ctx, h.dir, "update-ref", "--no-deref", "-m", "proctor: fix", h.ref(), commit, tip)
	}
	if err != nil && h.includes(ctx, h.ref(), commit) {
		return nil
	}
	return err
}

// remotes returns where each remote pushes to.
func (h home) remotes(ctx context.Context) (map[string]string, error) {
	names, err := repo.Git(ctx, h.dir, "remote")
	urls := map[string]string{}
	for name := range strings.FieldsSeq(names) {
		url, err := repo.GitLine(ctx, h.dir, "remote", "get-url", "--push", "--", name)
		if err != nil {
			return nil, err
		}
		if !strings.Contains(url, ":") && !filepath.IsAbs(url) {
			url = filepath.Join(h.dir, url)
		}
		urls[name] = url
	}
	return urls, err
}
