package triage

import (
	"bytes"
	"context"
	"errors"
	"io"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"

	"github.com/proctor-qa/proctor/internal/repo"
	"github.com/proctor-qa/proctor/internal/triage/rules"
)

// workingTree is a git working tree, compared with one commit.
type workingTree struct {
	top, base string
	// files are those that a commit of everything would hold.
	files   []string
	changes []rules.Change
	// ignored are committed files that a .gitignore names.
	ignored []string
}

// blob is a file of the base commit.
type blob struct{ mode, object string }

const submodule = "160000"

func readTree(ctx context.Context, top, base string) (*workingTree, error) {
	t := &workingTree{top: top, base: base}
	earlier, err := t.baseBlobs(ctx)
	if err != nil {
		return nil, err
	}
	listed, err := repo.GitPaths(ctx, top, "ls-files", "-z", "-v", "--cached", "--others", "--exclude-standard")
	if err != nil {
		return nil, err
	}
	differing, err := repo.GitPaths(ctx, top, "diff", "-z", "--name-only",
		"--no-renames", "--no-ext-diff", "--ignore-submodules", base, "--")
	if err != nil {
		return nil, err
	}
	t.ignored, err = repo.GitPaths(ctx, top, "ls-files", "-z",
		"--cached", "--ignored", "--exclude-per-directory=.gitignore")
	if err != nil {
		return nil, err
	}
	present := map[string]bool{}
	maybeChanged := map[string]bool{}
	for _, name := range differing {
		maybeChanged[name] = true
	}
	for _, line := range listed {
		tag, name, _ := strings.Cut(line, " ")
		if strings.HasSuffix(name, "/") || slices.Contains(strings.Split(name, "/"), "node_modules") && tag == "?" {
			continue
		}
		if _, err := os.Lstat(filepath.Join(top, name)); tag == "S" && err != nil {
			// The file is outside a sparse checkout.
			continue
		}
		present[name] = true
		// git diff does not list untracked files, nor those marked assume-unchanged or skip-worktree.
		maybeChanged[name] = maybeChanged[name] || tag != "H"
	}
	t.files = slices.Sorted(maps.Keys(present))
	for _, name := range slices.Sorted(maps.Keys(maybeChanged)) {
		if maybeChanged[name] && earlier[name].mode != submodule {
			if err := t.add(ctx, name, earlier[name], present[name]); err != nil {
				return nil, err
			}
		}
	}
	return t, nil
}

func (t *workingTree) baseBlobs(ctx context.Context) (map[string]blob, error) {
	lines, err := repo.GitPaths(ctx, t.top, "ls-tree", "-z", "-r", "--full-tree", t.base)
	blobs := map[string]blob{}
	for _, line := range lines {
		head, name, _ := strings.Cut(line, "\t")
		if fields := strings.Fields(head); len(fields) == 3 {
			blobs[name] = blob{mode: fields[0], object: fields[2]}
		}
	}
	return blobs, err
}

func (t *workingTree) add(ctx context.Context, name string, earlier blob, present bool) (err error) {
	change := rules.Change{Path: name}
	if earlier.object != "" {
		content, err := repo.Git(ctx, t.top, "cat-file", "blob", earlier.object)
		if err != nil {
			return err
		}
		change.Before = append([]byte{}, content...)
	}
	if present {
		// One byte past the limit shows both that a file changed and that it is too large to parse.
		change.After, err = readWorkingFile(filepath.Join(t.top, name), max(len(change.Before), rules.MaxFileSize)+1)
		if err != nil {
			return err
		}
	}
	if (change.Before == nil) != (change.After == nil) || !bytes.Equal(change.Before, change.After) {
		t.changes = append(t.changes, change)
	}
	return nil
}

// readWorkingFile gives what git would store for a path, up to limit bytes, or nil if there is no file.
func readWorkingFile(path string, limit int) ([]byte, error) {
	info, err := os.Lstat(path)
	switch {
	case errors.Is(err, fs.ErrNotExist), errors.Is(err, syscall.ENOTDIR):
		return nil, nil
	case err != nil:
		return nil, err
	case info.Mode()&fs.ModeSymlink != 0:
		target, err := os.Readlink(path)
		return []byte(target), err
	case !info.Mode().IsRegular():
		return nil, nil
	}
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer func() { _ = file.Close() }()
	return io.ReadAll(io.LimitReader(file, int64(limit)))
}
