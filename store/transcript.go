package store

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"math"
	"os"
	"path/filepath"

	"github.com/go-json-experiment/json"
)

func (s *Store) eventsPath(runID string) string {
	return filepath.Join(s.RunDir(runID), "events.jsonl")
}

// Transcript reads a run's events, also while they are being written.
type Transcript struct {
	file    *os.File
	reader  *bufio.Reader
	partial []byte
	offset  int64
}

// Transcript opens a run's events at the start. The caller must Close it.
func (s *Store) Transcript(runID string) (*Transcript, error) {
	file, err := os.Open(s.eventsPath(runID))
	if err != nil {
		return nil, fmt.Errorf("cannot read the transcript of run %s: %w", runID, err)
	}
	return &Transcript{file: file, reader: bufio.NewReaderSize(file, 64<<10)}, nil
}

// Next returns the next event and its offset. At io.EOF it may be called again
// later, to pick up what has been written since.
func (t *Transcript) Next() (event Event, offset int64, err error) {
	line, err := t.reader.ReadBytes('\n')
	if t.partial != nil {
		line = append(t.partial, line...)
		t.partial = nil
	}
	if err != nil {
		t.partial = line
		return Event{}, t.offset, err
	}
	offset = t.offset
	t.offset += int64(len(line))
	return parseEvent(line), offset, nil
}

// At returns the event at an offset that Next gave. It may run beside Next.
func (t *Transcript) At(offset int64) (Event, error) {
	line, err := bufio.NewReader(io.NewSectionReader(t.file, offset, math.MaxInt64-offset)).ReadBytes('\n')
	if err != nil {
		return Event{}, err
	}
	return parseEvent(line), nil
}

// Drain passes each event that has been written so far to visit.
func (t *Transcript) Drain(visit func(Event)) error {
	for {
		event, _, err := t.Next()
		if errors.Is(err, io.EOF) {
			return nil
		}
		if err != nil {
			return err
		}
		visit(event)
	}
}

// Close releases the file.
func (t *Transcript) Close() { _ = t.file.Close() }

// parseEvent turns a damaged line, such as a full disk leaves, into a notice, so that the rest can still be read.
// A follower spends most of its time here, and this version of the JSON package takes half as long.
func parseEvent(line []byte) (event Event) {
	if json.Unmarshal(line, &event) != nil {
		return Event{Kind: EventNotice, Text: "a line of the transcript is damaged"}
	}
	return event
}
