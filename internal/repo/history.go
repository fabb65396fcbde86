package repo

import (
	"context"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// history is what a snapshot holds of a repository's git folders. It is compared by
// meaning, since git rewrites those files all day: in a shell's prompt, an editor, or `git gc`.
type history struct {
	head, index, config string
	refs                map[string]ref
}

type ref struct {
	commit string
	// othersMove is set for a ref that moves in the course of other work: by an editor's fetch, in another worktree, or by a fix.
	othersMove bool
}

func (c Checkout) history(ctx context.Context, index []string) (history, error) {
	own, common := c.GitDirs[0], c.GitDirs[1]
	h := history{
		index:  digestOfLines(index),
		config: digestOf(filepath.Join(common, "config")) + digestOf(filepath.Join(own, "config.worktree")),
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
		// There the file HEAD never changes.
		h.head, _ = Git(ctx, c.Dir, "rev-parse", "HEAD", "--symbolic-full-name", "HEAD")
	}
	return h, err
}

func isUsersRef(name string) bool {
	return !slices.ContainsFunc([]string{"refs/remotes/", "refs/prefetch/", "refs/heads/proctor/"}, func(prefix string) bool { return strings.HasPrefix(name, prefix) })
}

// changes lists what differs later. Confined steps can move no ref and stage nothing, so
// there only what may bear on the run counts.
func (h history) changes(later history, confined bool) (changes []string) {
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
			before, after := h.refs[name], later.refs[name]
			excused := confined && (before.othersMove || after.othersMove)
			if change := name + " changed"; before.commit != after.commit && !excused && !slices.Contains(changes, change) {
				changes = append(changes, change)
			}
		}
	}
	return changes
}

// addGitFiles watches the mode of all in the git folders, and the hooks and local rules closely.
func (c Checkout) addGitFiles(paths map[string]standing) error {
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
