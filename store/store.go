// Package store keeps projects, runs and findings in bbolt, and each run's
// transcript in a file. Any number of processes may share one store.
package store

import (
	"crypto/rand"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"runtime/debug"
	"sync"
	"sync/atomic"
	"syscall"
	"time"

	"github.com/gofrs/flock"
	bolt "go.etcd.io/bbolt"
)

// formatVersion rises with each change that an older proctor would misread. Format 2 only adds fields,
// but a proctor that dropped them would pass checks that fail. Format 3 keeps findings in blocks.
const formatVersion = 3

// mapSize is large because bbolt copies all that a transaction has written whenever its memory map must grow.
// allocSize makes the file grow in small steps.
const mapSize, allocSize = 64 << 20, 64 << 10

// Errors that mean the caller named the wrong thing.
var (
	ErrNotFound  = errors.New("not found")
	ErrAmbiguous = errors.New("ambiguous")
	ErrConflict  = errors.New("conflict")
)

// ErrBusy means that another process held the store's lock for too long.
var ErrBusy = errors.New("busy")

// errNothingToWrite ends a transaction without a commit, which would wait for the disk.
var errNothingToWrite = errors.New("nothing to write")

// userError is one of the errors above, with a message for the user.
type userError struct {
	kind    error
	message string
}

func (e userError) Error() string { return e.message }
func (e userError) Unwrap() error { return e.kind }

func userErrorf(kind error, format string, args ...any) error {
	return userError{kind, fmt.Sprintf(format, args...)}
}

// Store is a handle on a data folder. It holds nothing open between calls.
type Store struct {
	dir      string
	lockWait time.Duration
	// recorders counts this handle's open recorders.
	recorders atomic.Int32
	mu        sync.Mutex
}

// Open returns the store in dataDir. Files are made by the first write.
func Open(dataDir string) *Store {
	return &Store{dir: dataDir, lockWait: 10 * time.Second}
}

// PrivateDir holds the database and the transcripts; steps must not see it.
func (s *Store) PrivateDir() string { return filepath.Join(s.dir, "store") }

// RunDir holds a run's private files. It goes when the run is deleted.
func (s *Store) RunDir(runID string) string { return filepath.Join(s.PrivateDir(), "runs", runID) }

// ProjectDir holds a project's private files. It goes when the project is deleted.
func (s *Store) ProjectDir(projectID string) string {
	return filepath.Join(s.PrivateDir(), "projects", projectID)
}

// RunWorkDir holds what a run's steps may see. It goes when the run is deleted.
func (s *Store) RunWorkDir(runID string) string { return filepath.Join(s.dir, "work", "runs", runID) }

// ProjectWorkDir holds a project's clones. It goes when the project is deleted.
func (s *Store) ProjectWorkDir(projectID string) string {
	return filepath.Join(s.dir, "work", "projects", projectID)
}

func (s *Store) dbPath() string { return filepath.Join(s.PrivateDir(), "proctor.db") }

// size returns the size of the database file, which is zero before the first write.
func (s *Store) size() int64 {
	info, err := os.Stat(s.dbPath())
	if err != nil {
		return 0
	}
	return info.Size()
}

// Pause waits for this handle's transaction and holds off new ones until resume
// is called. A process pauses before it suspends, or it could block all others.
func (s *Store) Pause() (resume func()) {
	s.mu.Lock()
	return sync.OnceFunc(s.mu.Unlock)
}

// NewID returns a random id for a project, run or task.
func NewID() string {
	var id [5]byte
	_, _ = rand.Read(id[:]) // never fails
	return hex.EncodeToString(id[:])
}

// view runs read. Before the first write, read sees an empty store.
func (s *Store) view(read func(txn) error) error {
	info, err := os.Stat(s.dbPath())
	if errors.Is(err, fs.ErrNotExist) || err == nil && info.Size() == 0 {
		return read(txn{})
	}
	return s.transact(false, read)
}

func (s *Store) update(write func(txn) error) error {
	if err := os.MkdirAll(s.PrivateDir(), 0o700); err != nil {
		return s.withRemedy(err)
	}
	return s.transact(true, write)
}

// transact opens the database under the side lock, runs body in one transaction, and closes the database again.
func (s *Store) transact(writable bool, body func(txn) error) (err error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	wait := s.lockWait
	if s.recorders.Load() > 0 {
		wait = recorderWait
	}
	lock, err := s.lock(wait)
	if err != nil {
		return err
	}
	defer func() { _ = lock.Unlock() }()

	// bbolt answers a damaged page with a panic or a memory fault.
	defer debug.SetPanicOnFault(debug.SetPanicOnFault(true))
	defer func() {
		if p := recover(); p != nil {
			err = s.withRemedy(fmt.Errorf("%v", p))
		}
	}()
	db, err := bolt.Open(s.dbPath(), 0o600,
		&bolt.Options{ReadOnly: !writable, Timeout: time.Second, NoStatistics: true, InitialMmapSize: mapSize})
	if err != nil {
		return s.withRemedy(err)
	}
	defer func() { _ = db.Close() }()
	db.AllocSize = allocSize
	tx, err := db.Begin(writable)
	if err != nil {
		return s.withRemedy(err)
	}
	defer func() { _ = tx.Rollback() }()

	// A page beyond the end of the file may read as empty, with no fault.
	if info, err := os.Stat(s.dbPath()); err == nil && info.Size() < tx.Size() {
		return s.withRemedy(errors.New("the file is cut short"))
	}
	if err := s.checkFormat(txn{tx}); err != nil {
		return err
	}
	if err := body(txn{tx}); errors.Is(err, errUnreadable) {
		return s.withRemedy(err)
	} else if errors.Is(err, errNothingToWrite) {
		return nil
	} else if err != nil || !writable {
		return err
	}
	return s.withRemedy(tx.Commit())
}

// lock takes the side lock. A blocking, exclusive flock is fair to everyone,
// where bbolt's own polling lock starves writers.
func (s *Store) lock(wait time.Duration) (*flock.Flock, error) {
	lock := flock.New(filepath.Join(s.PrivateDir(), "proctor.lock"))
	taken := make(chan error, 1)
	go func() { taken <- lock.Lock() }()
	select {
	case err := <-taken:
		return lock, s.withRemedy(err)
	case <-time.After(wait):
		go func() {
			<-taken
			_ = lock.Unlock()
		}()
		return nil, userErrorf(
			ErrBusy,
			"another proctor process has held the store's lock for %s; if it is suspended, resume it with fg or end it (lslocks lists who holds %s)",
			wait,
			lock.Path(),
		)
	}
}

// checkFormat refuses a newer format, and upgrades an older one if t is writable.
func (s *Store) checkFormat(t txn) error {
	var stored int
	_, err := t.get(metaBucket, "format", &stored)
	switch {
	case err != nil:
		return s.withRemedy(err)
	case stored > formatVersion:
		return fmt.Errorf(
			"the store in %s has format %d, and this proctor reads up to %d; upgrade proctor, or set PROCTOR_DATA_DIR to another folder",
			s.dir,
			stored,
			formatVersion,
		)
	case stored < formatVersion && t.tx.Writable():
		return s.withRemedy(t.upgrade())
	}
	return nil
}

func diskIsFull(err error) bool {
	return errors.Is(err, syscall.ENOSPC) || errors.Is(err, syscall.EDQUOT)
}

// withRemedy adds advice to an error of the disk or of the database file. It returns nil for nil.
func (s *Store) withRemedy(err error) error {
	var errno syscall.Errno
	switch {
	case err == nil:
		return nil
	case diskIsFull(err):
		return fmt.Errorf("the disk that holds %s is full; free some space, for example with `proctor run prune`: %w",
			s.dir, err)
	case errors.Is(err, fs.ErrPermission), errors.Is(err, syscall.EROFS):
		return fmt.Errorf(
			"the store in %s is read-only or belongs to another user; mend its permissions, or set PROCTOR_DATA_DIR: %w",
			s.dir,
			err,
		)
	case errors.As(err, &errno):
		return fmt.Errorf("cannot use the store in %s; check that folder, or set PROCTOR_DATA_DIR: %w", s.dir, err)
	}
	return fmt.Errorf("the store %s is damaged; restore it from a backup, or move it aside to start afresh: %w",
		s.dbPath(), err)
}

// Check reads every page of the database, and makes sure that it can be written.
func (s *Store) Check() error {
	return s.update(func(t txn) error {
		// bbolt's own check runs in another goroutine, where the panic of a damaged page could not be caught.
		return t.tx.ForEach(func(name []byte, b *bolt.Bucket) error {
			return b.ForEach(func(_, value []byte) error { return decode(bucket(name), value, new(json.RawMessage)) })
		})
	})
}
