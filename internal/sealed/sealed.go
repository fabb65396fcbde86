// Package sealed stores secrets that must outlive a process, such as a captured token that teardown will need. They
// are encrypted, so that a search, a backup of one run or a bug report does not show them. Anyone who has the key
// file can read them.
package sealed

import (
	"bytes"
	"crypto/aes"
	"crypto/cipher"
	"crypto/rand"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"sync"
)

const keySize = 32

// Log is an append-only file of encrypted entries, so a kill loses none that was added.
type Log[T any] struct {
	path   string
	cipher func() (cipher.AEAD, error)
	// file stays open from the first Add for as long as the Log is in use.
	file func() (*os.File, error)
}

// Open returns the log at path, whose key is in keyDir. Neither file is created before the first Add.
func Open[T any](path, keyDir string) Log[T] {
	return Log[T]{
		path:   path,
		cipher: sync.OnceValues(func() (cipher.AEAD, error) { return loadKey(filepath.Join(keyDir, "key")) }),
		file: sync.OnceValues(func() (*os.File, error) {
			return os.OpenFile(path, os.O_WRONLY|os.O_APPEND|os.O_CREATE, 0o600)
		}),
	}
}

func loadKey(path string) (cipher.AEAD, error) {
	key, err := os.ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) {
		key, err = makeKey(path)
	}
	if err != nil {
		return nil, err
	}
	block, err := aes.NewCipher(key)
	if err != nil {
		return nil, fmt.Errorf("%s is damaged; remove it: %w", path, err)
	}
	return cipher.NewGCMWithRandomNonce(block)
}

// makeKey writes a new key to a temporary file and links it into place. If two processes race, one wins, and both
// read its complete key.
func makeKey(path string) ([]byte, error) {
	key := make([]byte, keySize)
	_, _ = rand.Read(key) // It never fails.
	temp := path + "." + rand.Text()
	defer func() { _ = os.Remove(temp) }()
	if err := os.WriteFile(temp, key, 0o600); err != nil {
		return nil, err
	}
	if err := os.Link(temp, path); err != nil && !errors.Is(err, fs.ErrExist) {
		return nil, err
	}
	return os.ReadFile(path)
}

// Add appends entries, in one write.
func (l Log[T]) Add(entries ...T) error {
	file, err := l.file()
	if err != nil {
		return err
	}
	aead, err := l.cipher()
	if err != nil {
		return err
	}
	var lines []byte
	for _, entry := range entries {
		plain, err := json.Marshal(entry)
		if err != nil {
			return err
		}
		lines = append(base64.StdEncoding.AppendEncode(lines, aead.Seal(nil, nil, plain, nil)), '\n')
	}
	_, err = file.Write(lines)
	return err
}

// Entries returns all that was added, oldest first.
func (l Log[T]) Entries() (entries []T, err error) {
	content, err := os.ReadFile(l.path)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	aead, keyErr := l.cipher()
	if err = errors.Join(err, keyErr); err != nil {
		return nil, err
	}
	// A last line with no line end was cut off by a crash, and is skipped.
	for line := range bytes.Lines(content[:bytes.LastIndexByte(content, '\n')+1]) {
		var entry T
		plain, err := base64.StdEncoding.AppendDecode(nil, line)
		if err == nil {
			plain, err = aead.Open(nil, nil, plain, nil)
		}
		if err != nil || json.Unmarshal(plain, &entry) != nil {
			return nil, fmt.Errorf("%s is damaged, or was written with another key", l.path)
		}
		entries = append(entries, entry)
	}
	return entries, nil
}

// Remove deletes the log.
func (l Log[T]) Remove() { _ = os.Remove(l.path) }
