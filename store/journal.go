package store

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"time"
)

// commitInterval is the least time between the transactions that Note makes.
const commitInterval = time.Second

// journalPath holds the steps of a live run that are not in the database yet, one a line.
func (s *Store) journalPath(runID string) string {
	return filepath.Join(s.RunDir(runID), "steps.jsonl")
}

// Note is like Save, for a step that has started or ended with no findings. When steps come quickly it appends them to
// a journal, and the next transaction stores them all. Readers see such a step at once, and it survives a kill.
func (r *Recorder) Note(run Run, step Step) error {
	if time.Since(r.lastNoteCommit) >= commitInterval {
		r.lastNoteCommit = time.Now()
		_, err := r.Save(run, []Step{step}, nil)
		return err
	}
	r.journaled = append(r.journaled, step)
	return r.store.withRemedy(json.NewEncoder(r.journal).Encode(step))
}

// withJournal brings a run's stored steps up to date. It must run inside a transaction.
func (s *Store) withJournal(runID string, steps []Step) ([]Step, error) {
	journal, err := os.ReadFile(s.journalPath(runID))
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, s.withRemedy(err)
	}
	for line := range bytes.Lines(journal) {
		var journaled Step
		if json.Unmarshal(line, &journaled) != nil {
			break // The line is being written, or a crash cut it.
		}
		i, stored := slices.BinarySearchFunc(steps, journaled, func(a, b Step) int {
			return cmp.Or(a.Number-b.Number, a.Visit-b.Visit)
		})
		switch {
		case !stored:
			steps = slices.Insert(steps, i, journaled)
		// A kill may fall between a transaction and the emptying of the journal.
		case journaled.Started.After(steps[i].Ended):
			steps[i] = journaled
		}
	}
	return steps, nil
}
