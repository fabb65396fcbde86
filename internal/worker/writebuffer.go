package worker

import (
	"sync"

	"github.com/proctor-qa/proctor/store"
)

// writeBuffer writes a run's events in the background, and so while the run waits for a server or a process.
type writeBuffer struct {
	recorder *store.Recorder
	// onResult is given the outcome of each write.
	onResult func(error)
	// added wakes the goroutine that writes.
	added chan struct{}

	// writing keeps the batches in order, without making the run wait for the disk. It guards written, the last
	// batch, whose memory is used again.
	writing sync.Mutex
	written []store.Event

	mu      sync.Mutex
	waiting []store.Event
	closed  bool
}

// startWriteBuffer returns a buffer that the caller must close.
func startWriteBuffer(recorder *store.Recorder, onResult func(error)) *writeBuffer {
	b := &writeBuffer{recorder: recorder, onResult: onResult, added: make(chan struct{}, 1)}
	go func() {
		for range b.added {
			b.flush()
		}
	}()
	return b
}

// add asks for a flush too. After close it does nothing.
func (b *writeBuffer) add(event store.Event) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.closed {
		return
	}
	b.waiting = append(b.waiting, event)
	select {
	case b.added <- struct{}{}:
	default:
	}
}

// flush returns once all that was added is written.
func (b *writeBuffer) flush() {
	b.writing.Lock()
	defer b.writing.Unlock()
	b.mu.Lock()
	b.written, b.waiting = b.waiting, b.written[:0]
	b.mu.Unlock()
	if len(b.written) > 0 {
		b.onResult(b.recorder.AppendAll(b.written))
	}
}

func (b *writeBuffer) close() {
	b.mu.Lock()
	b.closed = true
	close(b.added)
	b.mu.Unlock()
	b.flush()
}
