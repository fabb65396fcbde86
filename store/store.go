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

// A map that must grow makes bbolt copy all that the transaction has written. The file grows in small steps.
const mapSize, growth = 64 << 20, 64 << 10

// Errors that mean the caller named the wrong thing.
var (
	ErrNotFound  = errors.New("not found")
	ErrAmbiguous = errors.New("ambiguous")
	ErrConflict  = errors.New("conflict")
)

// ErrBusy means that another process would not let go of the store.
var ErrBusy = errors.New("busy")

// refusal is one of the errors above, in words for the user.
type refusal struct {
	kind    error
	message string
}

func (r refusal) Error() string { return r.message }
func (r refusal) Unwrap() error { return r.kind }

func refuse(kind error, format string, args ...any) error {
	return refusal{kind, fmt.Sprintf(format, args...)}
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

// size is that of the database; zero before the first write.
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
		return s.explain(err)
	}
	return s.transact(true, write)
}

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
			err = s.explain(fmt.Errorf("%v", p))
		}
	}()
	db, err := bolt.Open(s.dbPath(), 0o600, &bolt.Options{ReadOnly: !writable, Timeout: time.Second, NoStatistics: true, InitialMmapSize: mapSize})
	if err != nil {
		return s.explain(err)
	}
	defer func() { _ = db.Close() }()
	db.AllocSize = growth
	tx, err := db.Begin(writable)
	if err != nil {
		return s.explain(err)
	}
	defer func() { _ = tx.Rollback() }()

	// A page beyond the end of the file may read as empty, with no fault.
	if info, err := os.Stat(s.dbPath()); err == nil && info.Size() < tx.Size() {
		return s.explain(errors.New("the file is cut short"))
	}
	if err := s.checkFormat(txn{tx}); err != nil {
		return err
	}
	if err := body(txn{tx}); errors.Is(err, errUnreadable) {
		return s.explain(err)
	} else if err != nil || !writable {
		return err
	}
	return s.explain(tx.Commit())
}

// lock takes the side lock. A blocking, exclusive flock is fair to everyone,
// where bbolt's own polling lock starves writers.
func (s *Store) lock(wait time.Duration) (*flock.Flock, error) {
	lock := flock.New(filepath.Join(s.PrivateDir(), "proctor.lock"))
	taken := make(chan error, 1)
	go func() { taken <- lock.Lock() }()
	select {
	case err := <-taken:
		return lock, s.explain(err)
	case <-time.After(wait):
		go func() {
			<-taken
			_ = lock.Unlock()
		}()
		return nil, refuse(ErrBusy, "another proctor process has held the store's lock for %s; if it is suspended, resume it with fg or end it (lslocks lists who holds %s)", wait, lock.Path())
	}
}

func (s *Store) checkFormat(t txn) error {
	var stored int
	_, err := t.get(metaBucket, "format", &stored)
	switch {
	case err != nil:
		return s.explain(err)
	case stored > formatVersion:
		return fmt.Errorf("the store in %s has format %d, and this proctor reads up to %d; upgrade proctor, or set PROCTOR_DATA_DIR to another folder", s.dir, stored, formatVersion)
	case stored < formatVersion && t.tx.Writable():
		return s.explain(t.upgrade())
	}
	return nil
}

func diskIsFull(err error) bool {
	return errors.Is(err, syscall.ENOSPC) || errors.Is(err, syscall.EDQUOT)
}

// explain adds the remedy to a failure of the disk or of the database file.
func (s *Store) explain(err error) error {
	var errno syscall.Errno
	switch {
	case err == nil:
		return nil
	case diskIsFull(err):
		return fmt.Errorf("the disk that holds %s is full; free some space, for example with `proctor run prune`: %w", s.dir, err)
	case errors.Is(err, fs.ErrPermission), errors.Is(err, syscall.EROFS):
		return fmt.Errorf("the store in %s is read-only or belongs to another user; mend its permissions, or set PROCTOR_DATA_DIR: %w", s.dir, err)
	case errors.As(err, &errno):
		return fmt.Errorf("cannot use the store in %s; check that folder, or set PROCTOR_DATA_DIR: %w", s.dir, err)
	}
	return fmt.Errorf("the store %s is damaged; restore it from a backup, or move it aside to start afresh: %w", s.dbPath(), err)
}

// Check reads every page of the database, and makes sure that it can be written.
func (s *Store) Check() error {
	return s.update(func(t txn) error {
		// A walk in this goroutine, where a damaged page's panic is caught; bbolt's own check starts another.
		return t.tx.ForEach(func(name []byte, b *bolt.Bucket) error {
			return b.ForEach(func(_, value []byte) error { return decode(bucket(name), value, new(json.RawMessage)) })
		})
	})
}
