package tui

import (
	"errors"
	"io"
	"sync"

	"github.com/proctor-qa/proctor/store"
)

// visit names a step's part of a transcript; the zero visit is the run's own.
type visit struct{ step, count int }

// track is where a visit's events are in the file. Only unfinished output is held.
type track struct {
	// entries are the offsets of texts, notices and calls.
	entries offsets
	// calls is indexed by call number.
	calls []callPlace
	// printed is the output so far of the calls that have no result, by number.
	printed map[int]string
}

// offsets is a list that grows in chunks, so that a long one is never held twice.
type offsets struct {
	chunks [][]int64
	count  int
}

const chunkSize = 1 << 12

func (o *offsets) add(offset int64) {
	if o.count%chunkSize == 0 {
		o.chunks = append(o.chunks, nil)
	}
	last := &o.chunks[len(o.chunks)-1]
	*last, o.count = append(*last, offset), o.count+1
}

func (o *offsets) at(i int) int64 { return o.chunks[i/chunkSize][i%chunkSize] }

// callPlace counts from 1, so that zero means "not seen yet".
type callPlace struct {
	entry  int
	result int64
}

// call returns nothing for a number that has not been seen.
func (t *track) call(number int) callPlace {
	if number < 0 || number >= len(t.calls) {
		return callPlace{}
	}
	return t.calls[number]
}

func (t *track) add(event store.Event, offset int64) {
	// Numbers rise by one, so a leap is damage and must not size the index.
	const largestLeap = 1 << 16
	numbered := event.Call > 0 && event.Call < len(t.calls)+largestLeap
	if event.Kind == store.EventResult && t.call(event.Call).entry > 0 {
		t.calls[event.Call].result = offset + 1
		delete(t.printed, event.Call)
		return
	}
	if event.Kind == store.EventOutput {
		t.printed[event.Call] += event.Text
		return
	}
	t.entries.add(offset)
	if event.Kind == store.EventCall && numbered {
		t.calls = append(t.calls, make([]callPlace, max(event.Call+1-len(t.calls), 0))...)
		t.calls[event.Call] = callPlace{entry: t.entries.count}
	}
}

// transcript indexes a run's events as they are written. Only commands use it.
type transcript struct {
	file *store.Transcript
	// reading is held by catchUp, which parses without holding mu so that scrolling need not wait.
	reading sync.Mutex
	mu      sync.Mutex
	tracks  map[visit]*track
	// large is the last large event that was read. Decoding one takes several times its size,
	// and opening, searching or resizing would otherwise do that again beside the old copy.
	large       store.Event
	largeOffset int64
}

const largeEvent = 256 << 10

func openTranscript(s *store.Store, runID string) (*transcript, error) {
	file, err := s.Transcript(runID)
	return &transcript{file: file, tracks: map[visit]*track{}}, err
}

func (t *transcript) track(v visit) *track {
	if t.tracks[v] == nil {
		t.tracks[v] = &track{printed: map[int]string{}}
	}
	return t.tracks[v]
}

// news is what catchUp came across.
type news struct {
	grew, recordsChanged bool
	// behind means that there is more to read at once.
	behind bool
	// progress is nil if the status line stays as it is.
	progress *string
}

func (t *transcript) catchUp() (n news, err error) {
	const batch = 20_000
	t.reading.Lock()
	defer t.reading.Unlock()
	for range batch {
		event, offset, err := t.file.Next()
		if errors.Is(err, io.EOF) {
			return n, nil
		}
		if err != nil {
			return n, err
		}
		switch event.Kind {
		case store.EventStep:
			n.recordsChanged, n.progress = true, new("")
		case store.EventRun:
			n.recordsChanged = true
		case store.EventProgress:
			n.progress = new(event.Text)
		default:
			if event.Kept {
				continue // The overview has it from the record.
			}
			n.grew = true
			t.mu.Lock()
			t.track(visit{event.Step, event.Visit}).add(event, offset)
			if len(event.Text) >= largeEvent {
				t.large, t.largeOffset = event, offset
			}
			t.mu.Unlock()
		}
	}
	n.behind = true
	return n, nil
}

// event never fails: what cannot be read is shown as a notice in its place.
func (t *transcript) event(offset int64) store.Event {
	if t.large.Text != "" && offset == t.largeOffset {
		return t.large
	}
	event, err := t.file.At(offset)
	if len(event.Text) >= largeEvent {
		t.large, t.largeOffset = event, offset
	}
	if err != nil {
		return store.Event{Kind: store.EventNotice, Text: "this part of the transcript cannot be read: " + err.Error()}
	}
	return event
}
