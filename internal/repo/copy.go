package repo

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
)

// CopyTree copies src to dst, leaving out skip and what is neither file, folder nor link.
// Files keep their modes, since ssh refuses a key that others can read.
func CopyTree(src, dst, skip string) error {
	if resolved, err := filepath.EvalSymlinks(skip); skip != "" && err == nil {
		skip = resolved
	}
	source := copyable{os.DirFS(src).(fs.ReadLinkFS), src, skip}
	if err := os.CopyFS(dst, source); err != nil {
		return err
	}
	return fs.WalkDir(source, ".", func(name string, entry fs.DirEntry, err error) error {
		if err != nil || !entry.Type().IsRegular() {
			return err
		}
		info, err := entry.Info()
		if err == nil {
			err = os.Chmod(filepath.Join(dst, name), info.Mode().Perm())
		}
		// A live system makes and removes files meanwhile.
		if errors.Is(err, fs.ErrNotExist) {
			return nil
		}
		return err
	})
}

type copyable struct {
	fs.ReadLinkFS
	root, skip string
}

func (c copyable) ReadDir(name string) ([]fs.DirEntry, error) {
	entries, err := fs.ReadDir(c.ReadLinkFS, name)
	return slices.DeleteFunc(entries, func(e fs.DirEntry) bool {
		return e.Type()&^(fs.ModeDir|fs.ModeSymlink) != 0 || filepath.Join(c.root, name, e.Name()) == c.skip
	}), err
}
