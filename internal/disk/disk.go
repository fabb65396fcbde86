// Package disk has the operations on files and paths that packages os and filepath lack.
package disk

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
)

// RemoveTree is os.RemoveAll for folders that steps wrote: tools such as Go
// leave read-only folders behind.
func RemoveTree(dir string) error {
	if os.RemoveAll(dir) == nil {
		return nil
	}
	_ = filepath.WalkDir(dir, func(path string, entry fs.DirEntry, _ error) error {
		if entry != nil && entry.IsDir() {
			_ = os.Chmod(path, 0o700)
		}
		return nil
	})
	return os.RemoveAll(dir)
}

// TemporaryName is where ReplaceFile writes first. It is fixed, so that recovery can remove what a kill left.
func TemporaryName(file string) string {
	return filepath.Join(filepath.Dir(file), "."+filepath.Base(file)+".proctor")
}

// ReplaceFile leaves either the old contents or the new, whenever the process or the machine dies.
func ReplaceFile(file string, content []byte, mode fs.FileMode) error {
	temporary := TemporaryName(file)
	_ = os.Remove(temporary)
	out, err := os.OpenFile(temporary, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if err != nil {
		return err
	}
	_, err = out.Write(content)
	if err = errors.Join(err, out.Chmod(mode), out.Sync(), out.Close()); err != nil {
		return errors.Join(err, os.Remove(temporary))
	}
	return MoveInto(file, temporary)
}

// MoveInto replaces file with temporary, whose contents must be on disk, in a way that outlasts a power cut.
func MoveInto(file, temporary string) error {
	if err := os.Rename(temporary, file); err != nil {
		return errors.Join(err, os.Remove(temporary))
	}
	dir, err := os.Open(filepath.Dir(file))
	if err != nil {
		return err
	}
	return errors.Join(dir.Sync(), dir.Close())
}
