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
	// interval is the time between pieces. A line waits one interval, so that what follows can show it to be a secret.
	interval = 150 * time.Millisecond
	// limit is the most of a command's output that is passed on.
	limit = 256 << 10
	// lookahead is kept beyond the limit, to recognise a secret that lies across it.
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
	// waited is how much of printed was there an interval ago.
	waited int
	// shown is the masked text that was passed on.
	shown string
}

// NewWriter returns a writer that gives emit whole lines, masked and free of
// control sequences, a few times a second. Close drops what was not yet passed
// on, since the command's result has all of it. Nothing is emitted after Close.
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
	case w.waited > limit:
		piece, w.done = piece+limitNotice, true
	case w.waited < len(w.printed):
		w.waited = len(w.printed)
		w.timer.Reset(interval)
	default:
		w.timer = nil
	}
	if piece != "" {
		w.emit(piece)
	}
}

// nextPiece masks the output from its start, because a secret may span lines. It
// gives the new lines that read the same with and without the text after them.
func (w *writer) nextPiece() string {
	end := bytes.LastIndexAny(w.printed[:min(w.waited, limit)], "\r\n") + 1
	if end == 0 {
		return ""
	}
	ready := w.mask(text.Clean(string(w.printed[:end])))
	if end < len(w.printed) {
		ready = commonLines(ready, w.mask(text.Clean(string(w.printed))))
	}
	piece := ready[len(commonLines(ready, w.shown)):]
	if piece != "" {
		w.shown = ready
	}
	return piece
}

// commonLines gives the whole lines that both texts start with.
func commonLines(a, b string) string {
	same := 0
	for same < min(len(a), len(b)) && a[same] == b[same] {
		same++
	}
	return a[:strings.LastIndexByte(a[:same], '\n')+1]
}
