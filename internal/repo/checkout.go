package repo

import (
	"cmp"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/gofrs/flock"

	"github.com/proctor-qa/proctor/internal/disk"
	"github.com/proctor-qa/proctor/internal/lazy"
	"github.com/proctor-qa/proctor/store"
)

// Checkout is a repository on disk, ready to be tested.
type Checkout struct {
	store.Commit
	Dir string
	// GitDirs are its own git folder and the common one, which differ in a linked worktree. It is empty for a folder
	// that is not under git.
	GitDirs []string
}

// Protected lists the folders that must not change while it is tested.
func (c Checkout) Protected() []string { return append([]string{c.Dir}, c.GitDirs...) }

// Locate finds a local folder, which need not be under git, and its git folders. It reads none of its files.
func Locate(ctx context.Context, name, dir string) (Checkout, error) {
	resolved, err := filepath.EvalSymlinks(dir)
	if info, statErr := os.Stat(resolved); err != nil || statErr != nil || !info.IsDir() {
		return Checkout{}, fmt.Errorf("%s is not a folder; check the path", dir)
	}
	c := Checkout{Commit: store.Commit{Repo: name}, Dir: resolved}
	dirs, err := GitLine(ctx, c.Dir, "rev-parse", "--path-format=absolute", "--git-dir", "--git-common-dir")
	if err != nil {
		if strings.Contains(err.Error(), "not a git repository") {
			return c, nil
		}
		return c, err
	}
	c.GitDirs = strings.Split(dirs, "\n")
	return c, nil
}

// Open is like Locate, and also reads the commit, and whether any tracked file differs from it.
func Open(ctx context.Context, name, dir string) (Checkout, error) {
	c, err := Locate(ctx, name, dir)
	if err != nil || c.GitDirs == nil {
		return c, err
	}
	// A repository with no commit yet has no hash.
	c.Hash, _ = GitLine(ctx, c.Dir, "rev-parse", "--verify", "--quiet", "HEAD")
	changes, err := Git(ctx, c.Dir, "status", "--porcelain",
		"--untracked-files=no", "--ignore-submodules=untracked", "--", ".")
	c.Dirty = changes != ""
	return c, err
}

// Get returns a project's repository: a local folder as it is, or a URL fetched
// afresh into workDir. Each commit has a checkout of its own, so that refreshing
// never changes files under a run that is still going.
func Get(ctx context.Context, r store.Repo, workDir string) (Checkout, error) {
	if r.URL == "" {
		return Open(ctx, r.Name, r.Path)
	}
	home := filepath.Join(workDir, fmt.Sprintf("%s-%.4x", r.Name, sha256.Sum256([]byte(r.URL))))
	bare := filepath.Join(home, "git")
	if err := os.MkdirAll(bare, 0o700); err != nil {
		return Checkout{}, err
	}
	lock := flock.New(filepath.Join(home, "lock"))
	if _, err := lock.TryLockContext(ctx, 50*time.Millisecond); err != nil {
		return Checkout{}, err
	}
	defer func() { _ = lock.Unlock() }()

	commit, err := fetch(ctx, bare, r)
	if err != nil {
		return Checkout{},
			fmt.Errorf("cannot fetch %s; check the URL, the ref, and that git can reach it without asking for a password: %w",
				Spec(r), err)
	}
	dir, err := checkOut(ctx, home, commit)
	if err != nil {
		return Checkout{}, err
	}
	if err := fetchSubmodules(ctx, dir, r.URL); err != nil {
		return Checkout{},
			fmt.Errorf(
				"cannot fetch the submodules of %s; check that git can reach them without asking for a password, or clone it yourself and give the folder: %w",
				Spec(r),
				err,
			)
	}
	return Open(ctx, r.Name, dir)
}

// fetchSubmodules changes nothing in a checkout that has them already.
func fetchSubmodules(ctx context.Context, dir, url string) error {
	if _, err := os.Stat(filepath.Join(dir, ".gitmodules")); errors.Is(err, os.ErrNotExist) {
		return nil
	}
	// A submodule's relative URL is resolved against the remote's URL. It is synced, since another commit may have
	// had a different one.
	for _, command := range []string{"init", "sync"} {
		if _, err := Git(ctx, dir, "-c", "remote.origin.url="+url, "submodule", command); err != nil {
			return err
		}
	}
	update := []string{"submodule", "update", "--init", "--recursive", "--progress"}
	if strings.HasPrefix(url, "file://") || filepath.IsAbs(url) {
		// Only a local repository may have local submodules.
		update = append([]string{"-c", "protocol.file.allow=always"}, update...)
	}
	_, err := Git(ctx, dir, update...)
	return err
}

var abbreviatedHash = lazy.Regexp(`^[0-9a-fA-F]{4,64}$`)

func fetch(ctx context.Context, bare string, r store.Repo) (commit string, err error) {
	if _, err := Git(ctx, bare, "init", "--quiet", "--bare"); err != nil {
		return "", err
	}
	// The caller holds the repository's lock, so this file can only be left over from a killed fetch.
	_ = os.Remove(filepath.Join(bare, "shallow.lock"))
	wanted := "FETCH_HEAD"
	_, err = Git(ctx, bare, "fetch", "--progress", "--no-tags", "--depth=1", "--", r.URL, cmp.Or(r.Ref, "HEAD"))
	if err != nil && abbreviatedHash().MatchString(r.Ref) {
		// No server accepts an abbreviated hash, and some accept no hash at all, so the whole history is fetched.
		wanted = r.Ref
		_, err = Git(ctx, bare, "fetch", "--progress", "--depth=2147483647",
			"--", r.URL, "+refs/heads/*:refs/remotes/origin/*")
	}
	if err != nil {
		return "", err
	}
	return GitLine(ctx, bare, "rev-parse", "--verify", wanted+"^{commit}")
}

// checkoutLife is how long an unused checkout is kept. No run lasts that long.
const checkoutLife = 48 * time.Hour

func checkOut(ctx context.Context, home, commit string) (string, error) {
	dir := filepath.Join(home, commit[:12])
	// The stamp is written last, so a checkout without one is unfinished.
	stamp := dir + ".used"
	stamps, _ := filepath.Glob(filepath.Join(home, "*.used"))
	for _, old := range stamps {
		if info, err := os.Stat(old); err == nil && old != stamp && time.Since(info.ModTime()) > checkoutLife {
			_ = errors.Join(os.Remove(old), disk.RemoveTree(strings.TrimSuffix(old, ".used")))
		}
	}
	_, stampErr := os.Stat(stamp)
	changes, err := Git(ctx, dir, "status", "--porcelain")
	if stampErr != nil || err != nil || changes != "" {
		if err := disk.RemoveTree(dir); err != nil {
			return "", err
		}
		if _, err := Git(ctx, filepath.Join(home, "git"), "worktree",
			"add", "--force", "--force", "--detach", dir, commit); err != nil {
			return "", err
		}
	}
	return dir, os.WriteFile(stamp, []byte(commit), 0o600)
}

// Spec returns a repository as the user names it: URL[#ref], or a folder.
func Spec(r store.Repo) string {
	if r.Ref != "" {
		return r.URL + "#" + r.Ref
	}
	return cmp.Or(r.URL, r.Path)
}
