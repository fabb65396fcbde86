package repo

import (
	"io/fs"
	"os"
	"path/filepath"
	"slices"
)

// CopyTree copies src to dst, leaving out skip and what is neither file, folder nor link.
func CopyTree(src, dst, skip string) error {
	return os.CopyFS(dst, copyable{os.DirFS(src).(fs.ReadLinkFS), src, skip})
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
