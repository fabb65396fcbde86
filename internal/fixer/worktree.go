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

// plainAttributes outranks every .gitattributes: no filter or driver runs, and a
// file's bytes are its blob's, so what the gate reads is what is committed.
const plainAttributes = "* -filter -text -ident !eol !working-tree-encoding !diff !merge\n"

// worktree is a disposable checkout with a git folder of its own, which borrows
// the home's objects. So the home's hooks and settings play no part, a refused
// change never reaches it, and a killed fix leaves nothing registered there.
//
// The git folder lies beside the files, not among them: git finds it from
// inside, and the whole of the files can be writable while none of it is.
type worktree struct {
	home home
	root string
}

func (w worktree) files() string  { return filepath.Join(w.root, "worktree") }
func (w worktree) gitDir() string { return filepath.Join(w.root, ".git") }

// dir is the project's folder, where commands run.
func (w worktree) dir() string { return filepath.Join(w.files(), w.home.prefix) }

// git names the git folder outright, so that a .git among the files is never read.
func (w worktree) git(ctx context.Context, command string, args ...string) (string, error) {
	return repo.GitLine(ctx, w.files(), slices.Concat([]string{"--git-dir=" + w.gitDir(), command}, args)...)
}

func (w worktree) gitPaths(ctx context.Context, command string, args ...string) ([]string, error) {
	out, err := w.git(ctx, command, append([]string{"-z"}, args...)...)
	return strings.FieldsFunc(out, func(r rune) bool { return r == 0 }), err
}

func newWorktree(ctx context.Context, h home, root string) (worktree, error) {
	w := worktree{home: h, root: root}
	common, err := repo.GitLine(ctx, h.dir, "rev-parse", "--path-format=absolute", "--git-common-dir")
	if err != nil {
		return w, err
	}
	if err := os.MkdirAll(w.files(), 0o755); err != nil {
		return w, err
	}
	if _, err := repo.Git(ctx, root, "init", "--quiet", "--template=", "--object-format="+objectFormat(h.base)); err != nil {
		return w, err
	}
	contents := map[string]string{"objects/info/alternates": filepath.Join(common, "objects") + "\n", "info/attributes": plainAttributes}
	for _, name := range []string{"shallow", "info/exclude"} {
		if content, err := os.ReadFile(filepath.Join(common, name)); err == nil {
			contents[name] = string(content)
		}
	}
	for name, content := range contents {
		file := filepath.Join(w.gitDir(), name)
		if err := errors.Join(os.MkdirAll(filepath.Dir(file), 0o700), os.WriteFile(file, []byte(content), 0o600)); err != nil {
			return w, err
		}
	}
	for key, value := range map[string]string{
		"core.worktree": w.files(), "core.hooksPath": os.DevNull, "core.fsmonitor": "false", "core.sparseCheckout": "false", "core.ignoreStat": "false",
		"core.quotePath": "false", "submodule.recurse": "false", "merge.default": "text", "gc.auto": "0", "maintenance.auto": "false",
		"user.name": "proctor", "user.email": "proctor@localhost",
	} {
		if _, err := w.git(ctx, "config", key, value); err != nil {
			return w, err
		}
	}
	_, err = w.git(ctx, "symbolic-ref", "HEAD", h.ref())
	return w, err
}

// checkOut replaces all the files, ignored ones too, with those of commit.
func (w worktree) checkOut(ctx context.Context, commit string) error {
	if err := errors.Join(disk.RemoveTree(w.files()), os.RemoveAll(filepath.Join(w.gitDir(), "index")), os.MkdirAll(w.files(), 0o755)); err != nil {
		return err
	}
	if _, err := w.git(ctx, "update-ref", "HEAD", commit); err != nil {
		return err
	}
	if _, err := w.git(ctx, "read-tree", "--reset", "-u", commit); err != nil {
		return err
	}
	if _, err := os.Stat(w.dir()); err != nil {
		return fmt.Errorf("the folder %s is not in commit %.10s; commit it first", w.home.prefix, commit)
	}
	return nil
}

// start checks out what the fix builds on: the branch's tip together with the
// base, so that publishing a fix never takes back the user's newer work.
func (w worktree) start(ctx context.Context, tip string) (commit string, err error) {
	h := w.home
	if tip == "" || h.includes(ctx, h.base, tip) {
		return h.base, w.checkOut(ctx, h.base)
	}
	if err := w.checkOut(ctx, tip); err != nil || h.includes(ctx, tip, h.base) {
		return tip, err
	}
	message := fmt.Sprintf("Merge %s into %s", h.baseName, h.branch)
	if _, err := w.git(ctx, "merge", "--quiet", "--no-ff", "--no-edit", "--no-gpg-sign", "--no-verify-signatures", "-m", message, h.base); err != nil {
		if conflicts, _ := w.gitPaths(ctx, "diff-files", "--name-only", "--diff-filter=U"); len(conflicts) > 0 {
			return "", fmt.Errorf("%s and %s conflict in %s; merge them, or delete the fix branch in %s", h.branch, h.baseName, listed(slices.Compact(conflicts)), h.dir)
		}
		return "", err
	}
	return w.git(ctx, "rev-parse", "HEAD")
}

// touched lists the files that differ from the index, and the new ones that git
// does not ignore. It is not `git add`, which runs git inside nested
// repositories, under settings that the sandboxed side wrote.
func (w worktree) touched(ctx context.Context) (written, removed []string, err error) {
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
	return append(written, slices.DeleteFunc(added, func(name string) bool { return strings.HasSuffix(name, "/") })...), removed, err
}

// size adds up the sizes of files.
func (w worktree) size(names []string) (total int64, err error) {
	for _, name := range names {
		info, err := os.Lstat(filepath.Join(w.files(), name))
		if err != nil {
			return 0, err
		}
		if info.Mode()&fs.ModeType == 0 {
			total += info.Size()
		}
	}
	return total, nil
}

// record puts what touched found into the index, and returns its tree.
func (w worktree) record(ctx context.Context, written, removed []string) (tree string, err error) {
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
	written, removed, err := w.touched(ctx)
	if err != nil {
		return "", err
	}
	return w.record(ctx, written, removed)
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

type version struct{ mode, object string }

// edit is the change to one path. A rename is two of them.
type edit struct {
	path          string
	before, after version
}

func (w worktree) edits(ctx context.Context, from, to string) (edits []edit, err error) {
	pairs, err := w.gitPaths(ctx, "diff-tree", "-r", "--raw", "--no-abbrev", "--no-renames", "--ignore-submodules=none", from, to)
	if err != nil {
		return nil, err
	}
	for pair := range slices.Chunk(pairs, 2) {
		f := strings.Fields(strings.TrimPrefix(pair[0], ":"))
		edits = append(edits, edit{pair[1], version{f[0], f[2]}, version{f[1], f[3]}})
	}
	return edits, nil
}

func paths(edits []edit) []string {
	names := make([]string, len(edits))
	for i, e := range edits {
		names[i] = e.path
	}
	return names
}

func (w worktree) content(ctx context.Context, v version) (string, error) {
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
	if err := errors.Join(w.updateIndex(ctx, []string{"--force-remove", "--"}, removed), w.updateIndex(ctx, []string{"--add"}, entries)); err != nil {
		return "", err
	}
	tree, err := w.git(ctx, "write-tree")
	if err != nil {
		return "", err
	}
	return w.git(ctx, "commit-tree", "--no-gpg-sign", "-p", parent, "-m", message, tree)
}

// deliver copies the objects of the checked-out commit to the home.
func (w worktree) deliver(ctx context.Context) error {
	_, err := repo.Git(ctx, w.home.dir, "fetch", "--quiet", "--no-tags", "--no-write-fetch-head", "--no-auto-gc", "--no-recurse-submodules", w.gitDir(), "HEAD")
	return err
}

// openToUser readies the worktree for a command that runs outside the sandbox:
// git there must find our folder, and know the home's remotes.
func (w worktree) openToUser(ctx context.Context) error {
	found, err := repo.GitLine(ctx, w.dir(), "rev-parse", "--absolute-git-dir")
	if own, _ := filepath.EvalSymlinks(w.gitDir()); err != nil || found != own {
		return errors.New("the setup or the gate made a git repository of the worktree, whose hooks would run outside the sandbox")
	}
	remotes, err := w.home.remotes(ctx)
	for name, url := range remotes {
		if _, err := w.git(ctx, "config", "remote."+name+".url", url); err != nil {
			return err
		}
	}
	return err
}
