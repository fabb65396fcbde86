package yamlfile

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/proctor-qa/proctor/internal/disk"
	"github.com/proctor-qa/proctor/internal/text"
)

// ErrChanged is wrapped in the error of a Replace that found the file changed.
var ErrChanged = errors.New("was changed on disk in the meantime; look at it and make the change again")

// Read returns a file's bytes, for Rewrite and Replace, and its text, for decoding.
func Read(path string, limit int64) (source, decoded string, err error) {
	file, err := os.Open(path)
	if err != nil {
		return "", "", err
	}
	defer func() { _ = file.Close() }()
	var raw strings.Builder
	decoded, err = text.Read(io.TeeReader(file, &raw), path, limit)
	return raw.String(), decoded, err
}

// Text returns the text of a file's bytes, in UTF-8 and with plain line ends.
func Text(source string) (string, error) {
	return text.Read(strings.NewReader(source), "the file", int64(len(source)))
}

// Replace atomically writes now to a file, provided that it still holds was. It keeps the file's mode, and writes
// through a symbolic link. If was is empty, the file need not exist.
func Replace(path, was, now string) error {
	target, err := filepath.EvalSymlinks(path)
	if errors.Is(err, fs.ErrNotExist) {
		target = path
	} else if err != nil {
		return err
	}
	// The lock keeps another proctor from writing between the comparison and the renaming.
	folder, err := os.Open(filepath.Dir(target))
	if err != nil {
		return err
	}
	defer func() { _ = folder.Close() }()
	_ = unix.Flock(int(folder.Fd()), unix.LOCK_EX) // Some network file systems have no locks.

	current, err := os.ReadFile(target)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	if string(current) != was {
		return fmt.Errorf("%s %w", path, ErrChanged)
	}
	mode := fs.FileMode(0o644)
	if info, err := os.Stat(target); err == nil {
		mode = info.Mode().Perm()
	}
	if mode&0o222 == 0 {
		return fmt.Errorf("%s is read-only; make it writable first", path)
	}
	return disk.ReplaceFile(target, []byte(now), mode)
}
