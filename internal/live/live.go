// Package live passes on a running command's output as it is printed, masked.
package live

import (
	"bytes"
	"io"
	"strings"
	"sync"
	"time"

	"github.com/proctor-qa/proctor/internal/text"
)

const (
	// interval is the time between two emits. A line is held back for one interval, since the text after it may show
	// that it is part of a secret.
	interval = 150 * time.Millisecond
	// limit is the most of a command's output that is passed on.
	limit = 256 << 10
	// lookahead is how much is kept beyond the limit, to recognise a secret that crosses it.
	lookahead = 16 << 10

	limitNotice = "[the rest is shown when the command ends]\n"
)

type writer struct {
	mask func(string) string
	emit func(string)

	mu sync.Mutex
	// timer is nil while there is nothing to pass on.
	timer   *time.Timer
	done    bool
	printed []byte
	// agedBytes is how much of printed was already there one interval ago.
	agedBytes int
	// emitted is the masked text that has been passed on.
	emitted string
}

// NewWriter returns a writer that calls emit with whole lines, masked and free of control sequences, a few times a
// second. Close drops what has not been emitted yet, since the command's result has all of it. Nothing is emitted
// after Close.
func NewWriter(mask func(string) string, emit func(string)) io.WriteCloser {
	return &writer{mask: mask, emit: emit}
}

func (w *writer) Write(p []byte) (int, error) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if !w.done {
		w.printed = append(w.printed, p[:min(len(p), limit+lookahead-len(w.printed))]...)
		if w.timer == nil {
			w.timer = time.AfterFunc(interval, w.tick)
		}
	}
	return len(p), nil
}

func (w *writer) Close() error {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.done = true
	if w.timer != nil {
		w.timer.Stop()
	}
	return nil
}

func (w *writer) tick() {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.done {
		return
	}
	piece := w.nextPiece()
	switch {
	case w.agedBytes > limit:
		piece += limitNotice
		w.done = true
	case w.agedBytes < len(w.printed):
		w.agedBytes = len(w.printed)
		w.timer.Reset(interval)
	default:
		w.timer = nil
	}
	if piece != "" {
		w.emit(piece)
	}
}

// nextPiece returns the lines that are ready to emit. It masks the output from its start, because a secret may span
// lines. A line is ready if it is masked the same with and without the text after it.
func (w *writer) nextPiece() string {
	end := bytes.LastIndexAny(w.printed[:min(w.agedBytes, limit)], "\r\n") + 1
	if end == 0 {
		return ""
	}
	ready := w.mask(text.Clean(string(w.printed[:end])))
	if end < len(w.printed) {
		ready = commonLines(ready, w.mask(text.Clean(string(w.printed))))
	}
	piece := ready[len(commonLines(ready, w.emitted)):]
	if piece != "" {
		w.emitted = ready
	}
	return piece
}

// commonLines returns the whole lines that both texts start with.
func commonLines(a, b string) string {
	same := 0
	for same < min(len(a), len(b)) && a[same] == b[same] {
		same++
	}
	return a[:strings.LastIndexByte(a[:same], '\n')+1]
}
