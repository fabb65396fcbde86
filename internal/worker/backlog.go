package worker

import (
	"sync"
	"time"

	"github.com/proctor-qa/proctor/store"
)

// backlogDelay is the longest that an event waits to be written. Followers poll no faster.
const backlogDelay = pollInterval

// backlog gathers a run's small writes and makes them together, since a write for each costs more than a quick check does.
type backlog struct {
	recorder *store.Recorder
	// check is given the outcome of each write.
	check func(error)

	// writing keeps the batches in order, without making the run wait for the disk.
	writing sync.Mutex

	mu     sync.Mutex
	events []store.Event
	writes []func() error
	timer  *time.Timer
	closed bool
}

func (b *backlog) addEvent(event store.Event) {
	b.add(func() { b.events = append(b.events, event) })
}

func (b *backlog) addWrite(write func() error) {
	b.add(func() { b.writes = append(b.writes, write) })
}

// add drops what comes after close.
func (b *backlog) add(enqueue func()) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.closed {
		return
	}
	enqueue()
	if b.timer == nil {
		b.timer = time.AfterFunc(backlogDelay, b.flush)
	}
}

// flush returns once all that was added is written.
func (b *backlog) flush() {
	b.writing.Lock()
	defer b.writing.Unlock()
	events, writes := b.take()
	for _, write := range writes {
		b.check(write())
	}
	if len(events) > 0 {
		b.check(b.recorder.AppendAll(events))
	}
}

func (b *backlog) take() ([]store.Event, []func() error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.timer != nil {
		b.timer.Stop()
	}
	events, writes := b.events, b.writes
	b.events, b.writes, b.timer = nil, nil, nil
	return events, writes
}

func (b *backlog) close() {
	b.mu.Lock()
	b.closed = true
	b.mu.Unlock()
	b.flush()
}
