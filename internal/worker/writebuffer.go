package worker

import (
	"sync"
	"time"

	"github.com/proctor-qa/proctor/store"
)

// flushDelay is the longest that an event waits to be written. Followers poll no faster.
const flushDelay = pollInterval

// writeBuffer collects a run's small writes and makes them together, since one write costs more than a quick check
// does.
type writeBuffer struct {
	recorder *store.Recorder
	// onResult is given the outcome of each write.
	onResult func(error)

	// writing keeps the batches in order, without making the run wait for the disk.
	writing sync.Mutex

	mu     sync.Mutex
	events []store.Event
	writes []func() error
	timer  *time.Timer
	closed bool
}

func (b *writeBuffer) addEvent(event store.Event) {
	b.add(func() { b.events = append(b.events, event) })
}

func (b *writeBuffer) addWrite(write func() error) {
	b.add(func() { b.writes = append(b.writes, write) })
}

// add calls enqueue under the mutex and schedules a flush. After close it does nothing.
func (b *writeBuffer) add(enqueue func()) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.closed {
		return
	}
	enqueue()
	if b.timer == nil {
		b.timer = time.AfterFunc(flushDelay, b.flush)
	}
}

// flush returns once all that was added is written.
func (b *writeBuffer) flush() {
	b.writing.Lock()
	defer b.writing.Unlock()
	events, writes := b.take()
	for _, write := range writes {
		b.onResult(write())
	}
	if len(events) > 0 {
		b.onResult(b.recorder.AppendAll(events))
	}
}

func (b *writeBuffer) take() ([]store.Event, []func() error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.timer != nil {
		b.timer.Stop()
	}
	events, writes := b.events, b.writes
	b.events = nil
	b.writes = nil
	b.timer = nil
	return events, writes
}

func (b *writeBuffer) close() {
	b.mu.Lock()
	b.closed = true
	b.mu.Unlock()
	b.flush()
}
