package repo

import (
	"context"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// gitState is what a snapshot records of a repository's git folders. It holds their meaning and not their files,
// since git often rewrites those: for a shell's prompt, for an editor, or in `git gc`.
type gitState struct {
	head, index, config string
	refs                map[string]ref
}

type ref struct {
	commit string
	// mayMove is set for a ref that other work moves: an editor's fetch, another worktree, or a fix.
	mayMove bool
}

func (c Checkout) readGitState(ctx context.Context, index []string) (gitState, error) {
	own, common := c.GitDirs[0], c.GitDirs[1]
	h := gitState{
		index:  digestOfLines(index),
		config: fileDigest(filepath.Join(common, "config")) + fileDigest(filepath.Join(own, "config.worktree")),
		refs:   map[string]ref{},
	}
	listed, err := Git(ctx, c.Dir, "for-each-ref", "--format=%(refname)%00%(objectname)%00%(worktreepath)")
	head, _ := os.ReadFile(filepath.Join(own, "HEAD"))
	h.head = strings.TrimSpace(string(head))
	branch := strings.TrimPrefix(h.head, "ref: ")
	for line := range strings.Lines(listed) {
		switch fields := strings.Split(strings.TrimSuffix(line, "\n"), "\x00"); {
		case len(fields) != 3:
		case fields[0] == branch:
			h.head += fields[1]
		default:
			h.refs[fields[0]] = ref{fields[1], fields[2] != "" || !isUsersRef(fields[0])}
		}
	}
	if _, err := os.Stat(filepath.Join(common, "reftable")); err == nil {
		// With the reftable format, the file HEAD never changes.
		h.head, _ = Git(ctx, c.Dir, "rev-parse", "HEAD", "--symbolic-full-name", "HEAD")
	}
	return h, err
}

func isUsersRef(name string) bool {
	return !slices.ContainsFunc([]string{"refs/remotes/", "refs/prefetch/", "refs/heads/proctor/"},
		func(prefix string) bool { return strings.HasPrefix(name, prefix) })
}

// changes lists what differs in a later state. A confined step cannot move a ref or stage a file, so with confined,
// only changes that could affect the run count.
func (h gitState) changes(later gitState, confined bool) (changes []string) {
	if h.head != later.head {
		return []string{"HEAD moved"}
	}
	if h.config != later.config {
		changes = append(changes, "git's config changed")
	}
	if h.index != later.index && !confined {
		changes = append(changes, "git's index changed")
	}
	for _, refs := range []map[string]ref{h.refs, later.refs} {
		for name := range refs {
			before := h.refs[name]
			after := later.refs[name]
			excused := confined && (before.mayMove || after.mayMove)
			if change := name + " changed"; before.commit != after.commit && !excused && !slices.Contains(changes, change) {
				changes = append(changes, change)
			}
		}
	}
	return changes
}

// addGitFiles adds the files in the git folders to paths. Hooks and local rules are watched for any change, and the
// rest only for their mode.
func (c Checkout) addGitFiles(paths map[string]watchLevel) error {
	common := c.GitDirs[1]
	for _, dir := range slices.Compact(slices.Clone(c.GitDirs)) {
		// Submodules have snapshots of their own, and other worktrees are not under test.
		if err := c.walk(paths, dir, modeOnly, folders{dir + "/modules", dir + "/worktrees"}); err != nil {
			return err
		}
	}
	for _, name := range []string{"hooks", "info/exclude", "info/attributes", "objects/info/alternates"} {
		if err := c.walk(paths, filepath.Join(common, name), tracked, nil); err != nil {
			return err
		}
	}
	return nil
}
