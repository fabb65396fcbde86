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

// targetRepo is the repository that holds the fix branch: the user's own, or proctor's clone of a URL. A fix only adds
// objects to it and moves that one branch.
type targetRepo struct {
	dir    string
	branch string
	// prefix is the project's folder within the repository: empty, or ending in a slash.
	prefix string
	// base is the commit that the branch must include, and baseName is what the user calls it.
	base, baseName string
}

func openLocal(ctx context.Context, r store.Repo, s store.FixSettings) (targetRepo, error) {
	target := targetRepo{branch: s.Branch, baseName: s.Base}
	var err error
	target.dir, err = repo.GitLine(ctx, r.Path, "rev-parse", "--show-toplevel")
	if err != nil {
		return target, app.BadInputf("a fix is a commit, so %s must be in a git repository: %w", r.Path, err)
	}
	target.prefix, err = repo.GitLine(ctx, r.Path, "rev-parse", "--show-prefix")
	if err != nil {
		return target, err
	}
	if target.baseName == "" {
		current, _ := repo.GitLine(ctx, target.dir, "branch", "--show-current")
		target.baseName = cmp.Or(current, "HEAD")
	}
	if err := target.checkNotCheckedOut(ctx); err != nil {
		return target, err
	}
	if target.baseName == target.branch {
		return target, app.BadInputf("%s is the base, so it cannot be the fix branch too; use one such as %s",
			target.branch, DefaultBranch)
	}
	target.base = target.resolve(ctx, target.baseName)
	if target.base == "" {
		return target,
			app.BadInputf("%s has no commit on %s; commit first, or name another branch with `proctor fix set --base`",
				target.dir, target.baseName)
	}
	return target, nil
}

// openClone brings proctor's clone of a URL up to date. It is separate from the clone that runs use, because that
// one is shallow and merging needs history.
func openClone(ctx context.Context, r store.Repo, s store.FixSettings, workDir string) (targetRepo, error) {
	target := targetRepo{
		dir:    filepath.Join(workDir, fmt.Sprintf("fixes-%.4x.git", sha256.Sum256([]byte(r.URL)))),
		branch: s.Branch, baseName: cmp.Or(r.Ref, "the default branch"),
	}
	if err := os.MkdirAll(target.dir, 0o700); err != nil {
		return target, err
	}
	for _, args := range [][]string{
		{"init", "--quiet", "--bare", "--template="},
		{"config", "remote.origin.url", r.URL},
		{"fetch", "--progress", "--prune", "--update-shallow", "origin", "+refs/heads/*:refs/remotes/origin/*"},
	} {
		if _, err := repo.Git(ctx, target.dir, args...); err != nil {
			return target, err
		}
	}
	wanted := "FETCH_HEAD"
	_, err := repo.Git(ctx, target.dir, "fetch", "--progress", "--update-shallow", "origin", cmp.Or(r.Ref, "HEAD"))
	if err != nil {
		wanted = r.Ref // An abbreviated hash cannot be fetched, but it may be in the history fetched above.
	}
	target.base = target.resolve(ctx, wanted)
	if target.base == "" {
		return target, errors.Join(fmt.Errorf("cannot fetch %s; check the ref", repo.Spec(r)), err)
	}
	return target, target.checkNotCheckedOut(ctx)
}

func objectFormat(commit string) string {
	if len(commit) == 2*sha256.Size {
		return "sha256"
	}
	return "sha1"
}

func (target targetRepo) ref() string { return "refs/heads/" + target.branch }

// resolve returns the commit that name stands for, or "".
func (target targetRepo) resolve(ctx context.Context, name string) string {
	commit, _ := repo.GitLine(ctx, target.dir, "rev-parse", "--verify", "--quiet", "--end-of-options", name+"^{commit}")
	return commit
}

func (target targetRepo) descendsFrom(ctx context.Context, descendant, ancestor string) bool {
	_, err := repo.Git(ctx, target.dir, "merge-base", "--is-ancestor", ancestor, descendant)
	return err == nil
}

// checkedOutRefs returns the ref that each working tree has checked out, by folder.
func (target targetRepo) checkedOutRefs(ctx context.Context) (map[string]string, error) {
	listing, err := repo.Git(ctx, target.dir, "worktree", "list", "--porcelain")
	refs := map[string]string{}
	dir := ""
	for line := range strings.SplitSeq(listing, "\n") {
		switch key, value, _ := strings.Cut(line, " "); key {
		case "worktree":
			dir = value
			refs[dir] = ""
		case "branch":
			refs[dir] = value
		}
	}
	return refs, err
}

// checkNotCheckedOut refuses a branch that is checked out: moving it would change someone's HEAD.
func (target targetRepo) checkNotCheckedOut(ctx context.Context) error {
	refs, err := target.checkedOutRefs(ctx)
	for dir, ref := range refs {
		// Refs are files, and some file systems ignore letter case.
		if strings.EqualFold(ref, target.ref()) {
			return app.BadInputf(
				"the fix branch %s is checked out in %s, and proctor never moves a branch that is in use; switch to another branch there, or choose another with `proctor fix set --branch`",
				target.branch,
				dir,
			)
		}
	}
	return err
}

// moveBranch moves the branch from tip to commit in one atomic step, unless it is there already.
func (target targetRepo) moveBranch(ctx context.Context, tip, commit string) error {
	err := target.checkNotCheckedOut(ctx)
	if err == nil {
		_, err = repo.Git(ctx, target.dir, "update-ref", "--no-deref", "-m", "proctor: fix", target.ref(), commit, tip)
	}
	if err != nil && target.descendsFrom(ctx, target.ref(), commit) {
		return nil
	}
	return err
}

// pushURLs returns where each remote pushes to.
func (target targetRepo) pushURLs(ctx context.Context) (map[string]string, error) {
	names, err := repo.Git(ctx, target.dir, "remote")
	urls := map[string]string{}
	for name := range strings.FieldsSeq(names) {
		url, err := repo.GitLine(ctx, target.dir, "remote", "get-url", "--push", "--", name)
		if err != nil {
			return nil, err
		}
		if !strings.Contains(url, ":") && !filepath.IsAbs(url) {
			url = filepath.Join(target.dir, url)
		}
		urls[name] = url
	}
	return urls, err
}
