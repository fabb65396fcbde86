package fixer

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/proctor-qa/proctor/internal/disk"
	"github.com/proctor-qa/proctor/internal/repo"
)

// pathsPerCommand keeps a git command line well under the system's limit.
const pathsPerCommand = 200

// plainAttributes overrides every .gitattributes. No filter or driver runs, and a file has the same bytes as its
// blob, so the gate reads exactly what is committed.
const plainAttributes = "* -filter -text -ident !eol !working-tree-encoding !diff !merge\n"

// worktree is a disposable checkout with a git folder of its own, which shares the objects of the
// target repository. So the target's hooks and settings have no effect, a rejected change never
// reaches it, and a killed fix leaves nothing registered there.
//
// The git folder is beside the checked-out files, not among them. Git still finds it from inside,
// and the sandbox can make all the files writable while the git folder stays read-only.
type worktree struct {
	target targetRepo
	root   string
}

func (w worktree) filesDir() string { return filepath.Join(w.root, "worktree") }
func (w worktree) gitDir() string   { return filepath.Join(w.root, ".git") }

// projectDir is the project's folder, where commands run.
func (w worktree) projectDir() string { return filepath.Join(w.filesDir(), w.target.prefix) }

// git runs git with an explicit --git-dir, so that a .git among the checked-out files is never read.
func (w worktree) git(ctx context.Context, command string, args ...string) (string, error) {
	return repo.GitLine(ctx, w.filesDir(), slices.Concat([]string{"--git-dir=" + w.gitDir(), command}, args)...)
}

func (w worktree) gitPaths(ctx context.Context, command string, args ...string) ([]string, error) {
	out, err := w.git(ctx, command, append([]string{"-z"}, args...)...)
	return strings.FieldsFunc(out, func(r rune) bool { return r == 0 }), err
}

func newWorktree(ctx context.Context, target targetRepo, root string) (worktree, error) {
	w := worktree{target: target, root: root}
	common, err := repo.GitLine(ctx, target.dir, "rev-parse", "--path-format=absolute", "--git-common-dir")
	if err != nil {
		return w, err
	}
	if err := os.MkdirAll(w.filesDir(), 0o755); err != nil {
		return w, err
	}
	if _, err := repo.Git(ctx, root, "init", "--quiet", "--template=",
		"--object-format="+objectFormat(target.base)); err != nil {
		return w, err
	}
	contents := map[string]string{
		"objects/info/alternates": filepath.Join(common, "objects") + "\n", "info/attributes": plainAttributes,
	}
	for _, name := range []string{"shallow", "info/exclude"} {
		if content, err := os.ReadFile(filepath.Join(common, name)); err == nil {
			contents[name] = string(content)
		}
	}
	for name, content := range contents {
		file := filepath.Join(w.gitDir(), name)
		if err := errors.Join(os.MkdirAll(filepath.Dir(file), 0o700),
			os.WriteFile(file, []byte(content), 0o600)); err != nil {
			return w, err
		}
	}
	for key, value := range map[string]string{
		"core.worktree": w.filesDir(), "core.hooksPath": os.DevNull,
		"core.fsmonitor": "false", "core.sparseCheckout": "false", "core.ignoreStat": "false",
		"core.quotePath": "false", "submodule.recurse": "false",
		"merge.default": "text", "gc.auto": "0", "maintenance.auto": "false",
		"user.name": "proctor", "user.email": "proctor@localhost",
	} {
		if _, err := w.git(ctx, "config", key, value); err != nil {
			return w, err
		}
	}
	_, err = w.git(ctx, "symbolic-ref", "HEAD", target.ref())
	return w, err
}

// checkOut replaces all the files, ignored ones too, with those of commit.
func (w worktree) checkOut(ctx context.Context, commit string) error {
	if err := errors.Join(disk.RemoveTree(w.filesDir()),
		os.RemoveAll(filepath.Join(w.gitDir(), "index")), os.MkdirAll(w.filesDir(), 0o755)); err != nil {
		return err
	}
	if _, err := w.git(ctx, "update-ref", "HEAD", commit); err != nil {
		return err
	}
	if _, err := w.git(ctx, "read-tree", "--reset", "-u", commit); err != nil {
		return err
	}
	if _, err := os.Stat(w.projectDir()); err != nil {
		return fmt.Errorf("the folder %s is not in commit %.10s; commit it first", w.target.prefix, commit)
	}
	return nil
}

// checkOutParent checks out the commit that the fix builds on: the branch's tip, merged with the base if
// necessary, so that publishing a fix never reverts the user's newer work.
func (w worktree) checkOutParent(ctx context.Context, tip string) (commit string, err error) {
	target := w.target
	if tip == "" || target.descendsFrom(ctx, target.base, tip) {
		return target.base, w.checkOut(ctx, target.base)
	}
	if err := w.checkOut(ctx, tip); err != nil || target.descendsFrom(ctx, tip, target.base) {
		return tip, err
	}
	message := fmt.Sprintf("Merge %s into %s", target.baseName, target.branch)
	if _, err := w.git(ctx, "merge", "--quiet", "--no-ff", "--no-edit", "--no-gpg-sign",
		"--no-verify-signatures", "-m", message, target.base); err != nil {
		if conflicts, _ := w.gitPaths(ctx, "diff-files", "--name-only", "--diff-filter=U"); len(conflicts) > 0 {
			return "", fmt.Errorf("%s and %s conflict in %s; merge them, or delete the fix branch in %s",
				target.branch, target.baseName, joinFirstFew(slices.Compact(conflicts)), target.dir)
		}
		return "", err
	}
	return w.git(ctx, "rev-parse", "HEAD")
}

// changedFiles lists the files that differ from the index, and the new ones that git does not ignore. It avoids `git
// add`, which runs git inside nested repositories, with settings that a sandboxed process may have written.
func (w worktree) changedFiles(ctx context.Context) (written, removed []string, err error) {
	if _, err := w.git(ctx, "update-index", "-q", "--ignore-submodules", "--refresh"); err != nil {
		return nil, nil, err
	}
	pairs, err := w.gitPaths(ctx, "diff-files", "--name-status", "--no-renames", "--ignore-submodules=all")
	if err != nil {
		return nil, nil, err
	}
	for pair := range slices.Chunk(pairs, 2) {
		if pair[0] == "D" {
			removed = append(removed, pair[1])
		} else {
			written = append(written, pair[1])
		}
	}
	added, err := w.gitPaths(ctx, "ls-files", "--others", "--exclude-standard")
	// A name that ends in a slash is a nested repository.
	return append(written,
		slices.DeleteFunc(added, func(name string) bool { return strings.HasSuffix(name, "/") })...), removed, err
}

// totalSize adds up the sizes of the regular files among names.
func (w worktree) totalSize(names []string) (total int64, err error) {
	for _, name := range names {
		info, err := os.Lstat(filepath.Join(w.filesDir(), name))
		if err != nil {
			return 0, err
		}
		if info.Mode()&fs.ModeType == 0 {
			total += info.Size()
		}
	}
	return total, nil
}

// writeTree updates the index with the written and removed files, and returns the index's tree.
func (w worktree) writeTree(ctx context.Context, written, removed []string) (tree string, err error) {
	if err := w.updateIndex(ctx, []string{"--force-remove", "--"}, removed); err != nil {
		return "", err
	}
	if err := w.updateIndex(ctx, []string{"--add", "--replace", "--"}, written); err != nil {
		return "", err
	}
	return w.git(ctx, "write-tree")
}

// snapshot returns the tree of the files as they are.
func (w worktree) snapshot(ctx context.Context) (tree string, err error) {
	written, removed, err := w.changedFiles(ctx)
	if err != nil {
		return "", err
	}
	return w.writeTree(ctx, written, removed)
}

func (w worktree) updateIndex(ctx context.Context, flags, operands []string) error {
	for batch := range slices.Chunk(operands, pathsPerCommand) {
		if _, err := w.git(ctx, "update-index", slices.Concat(flags, batch)...); err != nil {
			return err
		}
	}
	return nil
}

// The modes that git gives a path.
const (
	modeAbsent     = "000000"
	modeFile       = "100644"
	modeExecutable = "100755"
)

// fileVersion is a path's mode and object id on one side of an edit.
type fileVersion struct{ mode, object string }

// edit is the change to one path. A rename is two of them.
type edit struct {
	path          string
	before, after fileVersion
}

func (w worktree) editsBetween(ctx context.Context, from, to string) (edits []edit, err error) {
	pairs, err := w.gitPaths(ctx, "diff-tree", "-r", "--raw",
		"--no-abbrev", "--no-renames", "--ignore-submodules=none", from, to)
	if err != nil {
		return nil, err
	}
	for pair := range slices.Chunk(pairs, 2) {
		f := strings.Fields(strings.TrimPrefix(pair[0], ":"))
		edits = append(edits, edit{pair[1], fileVersion{f[0], f[2]}, fileVersion{f[1], f[3]}})
	}
	return edits, nil
}

func editedPaths(edits []edit) []string {
	names := make([]string, len(edits))
	for i, e := range edits {
		names[i] = e.path
	}
	return names
}

func (w worktree) content(ctx context.Context, v fileVersion) (string, error) {
	if v.mode != modeFile && v.mode != modeExecutable {
		return "", nil
	}
	return w.git(ctx, "cat-file", "blob", v.object)
}

func (w worktree) diff(ctx context.Context, from, to string) (string, error) {
	return w.git(ctx, "diff-tree", "--patch", "--find-renames", "--no-ext-diff", "--no-textconv", "--no-color", from, to)
}

// commit makes a child of parent that holds just these edits. No ref moves.
func (w worktree) commit(ctx context.Context, parent string, edits []edit, message string) (string, error) {
	if _, err := w.git(ctx, "read-tree", parent); err != nil {
		return "", err
	}
	var removed, entries []string
	for _, e := range edits {
		if e.after.mode == modeAbsent {
			removed = append(removed, e.path)
		} else {
			entries = append(entries, "--cacheinfo", e.after.mode+","+e.after.object+","+e.path)
		}
	}
	if err := errors.Join(w.updateIndex(ctx, []string{"--force-remove", "--"}, removed),
		w.updateIndex(ctx, []string{"--add"}, entries)); err != nil {
		return "", err
	}
	tree, err := w.git(ctx, "write-tree")
	if err != nil {
		return "", err
	}
	return w.git(ctx, "commit-tree", "--no-gpg-sign", "-p", parent, "-m", message, tree)
}

// copyToTarget copies the objects of the checked-out commit to the target repository.
func (w worktree) copyToTarget(ctx context.Context) error {
	_, err := repo.Git(ctx, w.target.dir, "fetch", "--quiet", "--no-tags",
		"--no-write-fetch-head", "--no-auto-gc", "--no-recurse-submodules", w.gitDir(), "HEAD")
	return err
}

// prepareForPublish prepares the worktree for a command that runs outside the sandbox. Git must find our own git folder
// there, and must know the target repository's remotes.
func (w worktree) prepareForPublish(ctx context.Context) error {
	found, err := repo.GitLine(ctx, w.projectDir(), "rev-parse", "--absolute-git-dir")
	if own, _ := filepath.EvalSymlinks(w.gitDir()); err != nil || found != own {
		return errors.New(
			"the setup or the gate made a git repository of the worktree, whose hooks would run outside the sandbox",
		)
	}
	remotes, err := w.target.pushURLs(ctx)
	for name, url := range remotes {
		if _, err := w.git(ctx, "config", "remote."+name+".url", url); err != nil {
			return err
		}
	}
	return err
}
