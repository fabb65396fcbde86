package store

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/gofrs/flock"

	"github.com/proctor-qa/proctor/flow"
)

// abandonReasonSize is the space reserved in a run's lock file, so that Abandon can write there when the disk is full.
const abandonReasonSize = 1024

// recorderWait is how long a process that is recording a run waits for the store, to read or to write.
// Giving up would end the run, so it must outlast the compaction of a large database.
const recorderWait = 5 * time.Minute

// Recorder is the only writer of a run. It holds the run's lock: a run that is
// marked running while its lock is free was interrupted.
type Recorder struct {
	store  *Store
	id     string
	lock   *flock.Flock
	events *os.File
	// counted is true while the store's count of recorders includes this one.
	counted bool
	// flow is the one that Begin stored.
	flow *flow.Flow
	// seen has the findings that were saved, by id. saveCount counts the saves that had findings.
	seen      map[string]sighting
	saveCount int

	// journaled has the steps that the next transaction must store. The journal file holds the same steps, for
	// readers.
	journal        *os.File
	journaled      []Step
	lastNoteCommit time.Time
}

func (s *Store) runLockPath(runID string) string { return filepath.Join(s.RunDir(runID), "lock") }
func (s *Store) cancelPath(runID string) string  { return filepath.Join(s.RunDir(runID), "cancel") }

// Begin stores a new run with its planned steps. The caller must Close the recorder.
func (s *Store) Begin(run Run, steps []Step, detail Detail) (*Recorder, error) {
	r := &Recorder{
		store: s, id: run.ID, lock: flock.New(s.runLockPath(run.ID)), seen: map[string]sighting{}, lastNoteCommit: time.Now(),
	}
	err := s.withRemedy(r.open())
	if err == nil {
		err = s.update(func(t txn) error {
			err := errors.Join(t.put(runBucket, run.ID, run), t.put(liveBucket, run.ID, run.ID),
				r.putDetail(t, detail), t.putSteps(run.ID, steps))
			for _, key := range timelineKeys(run) {
				err = errors.Join(err, t.put(timelineBucket, key, run.ID))
			}
			return err
		})
	}
	if err != nil {
		r.Close()
		_ = os.RemoveAll(s.RunDir(run.ID))
		return nil, err
	}
	r.flow = detail.Flow
	r.counted = true
	s.recorders.Add(1)
	return r, nil
}

func (r *Recorder) open() (err error) {
	if err := os.MkdirAll(r.store.RunDir(r.id), 0o700); err != nil {
		return err
	}
	if err := os.WriteFile(r.lock.Path(), bytes.Repeat([]byte{' '}, abandonReasonSize), 0o600); err != nil {
		return err
	}
	r.events, err = os.OpenFile(r.store.eventsPath(r.id), os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o600)
	if err != nil {
		return err
	}
	r.journal, err = os.OpenFile(r.store.journalPath(r.id), os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o600)
	if err != nil {
		return err
	}
	return r.lock.Lock()
}

// putDetail keeps the flow under a key of its own, so that a long one is written once.
func (r *Recorder) putDetail(t txn, detail Detail) error {
	if detail.Flow != r.flow {
		if err := t.put(detailBucket, r.id+flowKey, detail.Flow); err != nil {
			return err
		}
	}
	detail.Flow = nil
	return t.put(detailBucket, r.id, detail)
}

func (t txn) putSteps(runID string, steps []Step) error {
	for _, step := range steps {
		if err := t.put(stepBucket, fmt.Sprintf("%s/%06d/%06d", runID, step.Number, step.Visit), step); err != nil {
			return err
		}
	}
	return nil
}

// Append adds an event to the transcript in one write, so that followers never see half of it.
func (r *Recorder) Append(event Event) error { return r.AppendAll([]Event{event}) }

var lineBuffers = sync.Pool{New: func() any { return new(bytes.Buffer) }}

// AppendAll is like Append, for several events.
func (r *Recorder) AppendAll(events []Event) error {
	lines := lineBuffers.Get().(*bytes.Buffer)
	defer lineBuffers.Put(lines)
	lines.Reset()
	encoder := json.NewEncoder(lines)
	encoder.SetEscapeHTML(false)
	for i := range events {
		if err := encoder.Encode(&events[i]); err != nil {
			return err
		}
	}
	_, err := lines.WriteTo(r.events)
	return r.store.withRemedy(err)
}

// Save stores the run's summary, changed steps and findings in one transaction.
// It returns the findings as the project knows them: new or not, ignored or not.
func (r *Recorder) Save(run Run, steps []Step, findings []Finding) (known []Finding, err error) {
	known = slices.Clone(findings)
	slices.SortStableFunc(known, func(a, b Finding) int { return strings.Compare(a.ID, b.ID) })
	var seen map[string]sighting
	err = r.write(run, steps, func(t txn) (err error) {
		seen, err = r.saveSightings(t, run, known)
		return err
	})
	if err != nil {
		return nil, err
	}
	maps.Copy(r.seen, seen)
	return known, nil
}

// Finish stores the run's end, and marks detail.Fixed as fixed. After it only SettleTeardown changes the run.
func (r *Recorder) Finish(run Run, detail Detail) error {
	fixed := detail.Fixed
	detail.Fixed = nil
	return r.write(run, nil, func(t txn) error {
		return errors.Join(t.markFixed(r.id, fixed), t.confirmFixes(run),
			r.putDetail(t, detail), t.deletePrefix(liveBucket, r.id))
	})
}

func (r *Recorder) write(run Run, steps []Step, alsoWrite func(txn) error) error {
	err := r.store.update(func(t txn) error {
		if live, err := t.get(liveBucket, r.id, new(string)); !live {
			return errors.Join(err, userErrorf(ErrConflict, "run %s has finished and cannot change", r.id))
		}
		return errors.Join(t.put(runBucket, r.id, run), t.putSteps(r.id, r.journaled), t.putSteps(r.id, steps), alsoWrite(t))
	})
	if err == nil && len(r.journaled) > 0 {
		r.journaled = nil
		_ = r.journal.Truncate(0) // If this fails, readers skip the lines that the database already has.
	}
	return err
}

// Abandon records why Finish failed. Readers give that as the reason why the run was interrupted.
func (r *Recorder) Abandon(cause error) {
	if file, err := os.OpenFile(r.lock.Path(), os.O_WRONLY, 0); err == nil {
		_, _ = fmt.Fprintf(file, "%.*s", abandonReasonSize, cause)
		_ = file.Close()
	}
}

// Close releases the run's lock.
func (r *Recorder) Close() {
	if r.counted {
		r.counted = false
		r.store.recorders.Add(-1)
	}
	_ = r.events.Close()
	_ = r.journal.Close()
	_ = r.lock.Unlock()
}

// Cancels counts the requests to stop this run.
func (r *Recorder) Cancels() int {
	info, err := os.Stat(r.store.cancelPath(r.id))
	if err != nil {
		return 0
	}
	return int(info.Size())
}

// Cancel asks a run to stop. It works from any process that shares the store.
func (s *Store) Cancel(runID string) error {
	file, err := os.OpenFile(s.cancelPath(runID), os.O_WRONLY|os.O_CREATE, 0o600)
	if err != nil {
		return s.withRemedy(err)
	}
	defer func() { _ = file.Close() }()
	info, err := file.Stat()
	if err != nil {
		return s.withRemedy(err)
	}
	// The length is the count. Growing a file needs no free block, so this works on a full disk.
	return s.withRemedy(file.Truncate(info.Size() + 1))
}

// Alive reports whether a process is still working on the run. It does not open the database.
func (s *Store) Alive(runID string) bool {
	probe := flock.New(s.runLockPath(runID), flock.SetFlag(os.O_RDONLY))
	free, err := probe.TryRLock()
	_ = probe.Unlock()
	return err == nil && !free
}

// AwaitEnd returns once no process is working on the run, or at once if that cannot be told.
func (s *Store) AwaitEnd(runID string) {
	probe := flock.New(s.runLockPath(runID), flock.SetFlag(os.O_RDONLY))
	_ = probe.RLock()
	_ = probe.Unlock()
}

// withLiveness marks a running run as interrupted if its process is gone. It must be called inside a transaction, so
// that the run cannot finish between the reading of its record and the test of its lock.
func (s *Store) withLiveness(run Run) Run {
	if run.Status != Running || s.Alive(run.ID) {
		return run
	}
	run.Status = Interrupted
	run.Reason = "its process was killed, or the machine restarted"
	run.Ended = run.Started
	if reason, _ := os.ReadFile(s.runLockPath(run.ID)); len(bytes.TrimSpace(reason)) > 0 {
		run.Reason = strings.TrimSpace(string(reason))
	}
	if info, err := os.Stat(s.eventsPath(run.ID)); err == nil && info.ModTime().After(run.Started) {
		run.Ended = info.ModTime()
	}
	return run
}
