package tui

import (
	"errors"
	"io"
	"sync"

	"github.com/proctor-qa/proctor/store"
)

// visit identifies one visit to a step. The zero visit holds the events of the run as a whole.
type visit struct{ step, count int }

// visitIndex records where a visit's events are in the file. It holds no text but the output of unfinished calls.
type visitIndex struct {
	// entries are the offsets of texts, notices and calls.
	entries offsetList
	// calls is indexed by call number.
	calls []callPosition
	// partialOutput is the output so far of the calls that have no result, by call number.
	partialOutput map[int]string
}

// offsetList is a list that grows in chunks, so that growing a long one never copies it.
type offsetList struct {
	chunks [][]int64
	count  int
}

const chunkSize = 1 << 12

func (o *offsetList) add(offset int64) {
	if o.count%chunkSize == 0 {
		o.chunks = append(o.chunks, nil)
	}
	last := &o.chunks[len(o.chunks)-1]
	*last = append(*last, offset)
	o.count++
}

func (o *offsetList) at(i int) int64 { return o.chunks[i/chunkSize][i%chunkSize] }

// callPosition is a call's entry number, and the file offset of its result. Both have 1 added, so that zero means
// "not seen yet".
type callPosition struct {
	entry  int
	result int64
}

// call returns the zero position for a number that has not been seen.
func (t *visitIndex) call(number int) callPosition {
	if number < 0 || number >= len(t.calls) {
		return callPosition{}
	}
	return t.calls[number]
}

func (t *visitIndex) add(event store.Event, offset int64) {
	// Call numbers rise by one, so a large jump means a damaged file, and must not be used to size the index.
	const maxCallJump = 1 << 16
	numbered := event.Call > 0 && event.Call < len(t.calls)+maxCallJump
	if event.Kind == store.EventResult && t.call(event.Call).entry > 0 {
		t.calls[event.Call].result = offset + 1
		delete(t.partialOutput, event.Call)
		return
	}
	if event.Kind == store.EventOutput {
		t.partialOutput[event.Call] += event.Text
		return
	}
	t.entries.add(offset)
	if event.Kind == store.EventCall && numbered {
		t.calls = append(t.calls, make([]callPosition, max(event.Call+1-len(t.calls), 0))...)
		t.calls[event.Call] = callPosition{entry: t.entries.count}
	}
}

// transcript indexes a run's events as they are written. It does I/O, so it is used only in commands, and never in
// Update or View.
type transcript struct {
	file *store.Transcript
	// readMu is held by readNew, which parses without holding mu so that scrolling need not wait.
	readMu sync.Mutex
	mu     sync.Mutex
	visits map[visit]*visitIndex
	// cachedEvent is the last large event that was read. Decoding one takes several times its size in memory, and
	// opening, searching or resizing would otherwise do that again while the old copy is still held.
	cachedEvent  store.Event
	cachedOffset int64
}

const largeEventSize = 256 << 10

func openTranscript(s *store.Store, runID string) (*transcript, error) {
	file, err := s.Transcript(runID)
	return &transcript{file: file, visits: map[visit]*visitIndex{}}, err
}

func (t *transcript) indexOf(v visit) *visitIndex {
	if t.visits[v] == nil {
		t.visits[v] = &visitIndex{partialOutput: map[int]string{}}
	}
	return t.visits[v]
}

// transcriptChanges is what one call of readNew found.
type transcriptChanges struct {
	hasNewEvents, recordsChanged bool
	// hasMore means that readNew stopped before the end of the file.
	hasMore bool
	// progress is nil if the status line stays as it is.
	progress *string
}

// readNew indexes the next batch of events that were written since the last call.
func (t *transcript) readNew() (n transcriptChanges, err error) {
	const batch = 20_000
	t.readMu.Lock()
	defer t.readMu.Unlock()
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
			n.recordsChanged = true
			n.progress = new("")
		case store.EventRun:
			n.recordsChanged = true
		case store.EventProgress:
			n.progress = new(event.Text)
		default:
			if event.Kept {
				continue // The overview shows this notice from the run's record.
			}
			n.hasNewEvents = true
			t.mu.Lock()
			t.indexOf(visit{event.Step, event.Visit}).add(event, offset)
			if len(event.Text) >= largeEventSize {
				t.cachedEvent = event
				t.cachedOffset = offset
			}
			t.mu.Unlock()
		}
	}
	n.hasMore = true
	return n, nil
}

// event reads the event at an offset. If it cannot, it returns a notice that says so.
func (t *transcript) event(offset int64) store.Event {
	if t.cachedEvent.Text != "" && offset == t.cachedOffset {
		return t.cachedEvent
	}
	event, err := t.file.At(offset)
	if len(event.Text) >= largeEventSize {
		t.cachedEvent = event
		t.cachedOffset = offset
	}
	if err != nil {
		return store.Event{Kind: store.EventNotice, Text: "this part of the transcript cannot be read: " + err.Error()}
	}
	return event
}
