package coder

import (
	"io"
	"strings"

	"github.com/proctor-qa/proctor/internal/live"
	"github.com/proctor-qa/proctor/internal/text"
)

// speech shows a model's words while it writes them. It goes by whole lines,
// because a secret cannot be recognised from the pieces that a stream cuts it into.
type speech struct {
	t     *transcript
	lines io.WriteCloser
	heard strings.Builder
	// shown belongs to lines until that is closed.
	shown string
}

func newSpeech(t *transcript) *speech {
	s := &speech{t: t}
	s.lines = live.NewWriter(t.mask, func(piece string) {
		s.shown += piece
		t.say(strings.Trim(piece, "\n"))
	})
	return s
}

func (s *speech) add(words string) {
	s.heard.WriteString(words)
	_, _ = io.WriteString(s.lines, words)
}

// drop leaves the rest unsaid: a stream that broke off may end in half a secret.
func (s *speech) drop() { _ = s.lines.Close() }

// finish says the rest of a whole reply.
func (s *speech) finish() {
	s.drop()
	whole := s.t.mask(text.Clean(s.heard.String()))
	s.t.say(strings.TrimSpace(strings.TrimPrefix(whole, s.shown)))
}
