package coder

import (
	"io"
	"strings"

	"github.com/proctor-qa/proctor/internal/live"
	"github.com/proctor-qa/proctor/internal/text"
)

// replyStream shows a model's reply while it is being written. It emits whole lines, because a secret cannot be
// recognised in the pieces that a stream cuts it into.
type replyStream struct {
	t        *transcript
	lines    io.WriteCloser
	received strings.Builder
	// shown is what has been emitted. The lines writer appends to it, so read it only after closing that.
	shown string
}

func newReplyStream(t *transcript) *replyStream {
	s := &replyStream{t: t}
	s.lines = live.NewWriter(t.mask, func(piece string) {
		s.shown += piece
		t.emitText(strings.Trim(piece, "\n"))
	})
	return s
}

func (s *replyStream) add(words string) {
	s.received.WriteString(words)
	_, _ = io.WriteString(s.lines, words)
}

// abort discards the unfinished line, since a stream that broke off may end in half a secret.
func (s *replyStream) abort() { _ = s.lines.Close() }

// finish emits the rest of a complete reply.
func (s *replyStream) finish() {
	s.abort()
	whole := s.t.mask(text.Clean(s.received.String()))
	s.t.emitText(strings.TrimSpace(strings.TrimPrefix(whole, s.shown)))
}
