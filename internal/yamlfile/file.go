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

// ErrChanged is in the error of a Replace that found other bytes than it was told.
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

// Replace atomically gives a file that still holds was the bytes now. It keeps the file's mode,
// and writes through a symbolic link. With was empty, the file need not exist.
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

	present, err := os.ReadFile(target)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	if string(present) != was {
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
