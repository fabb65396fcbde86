package coder

import (
	"bufio"
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/creack/pty"
	"golang.org/x/term"

	"github.com/proctor-qa/proctor/coder/sandbox"
	"github.com/proctor-qa/proctor/internal/text"
)

const (
	// maxLine is the longest line that an agent may print.
	maxLine = 32 << 20
	// maxStream is the most that a program may print on one stream.
	maxStream = 256 << 20
	// lingerLimit is how long an agent may stay alive after its last event.
	lingerLimit = 5 * time.Second
)

var (
	errLingered = errors.New("it did not exit after finishing")
	errFlood    = fmt.Errorf("it printed more than %s", text.Size(maxStream))
	errLongLine = fmt.Errorf("it printed a line longer than %s", text.Size(maxLine))
)

// converse runs an agent program with its output on a terminal, and feeds that
// output to start.read. It returns nil only if the program reported a clean end.
func converse(parent context.Context, name string, policy sandbox.Policy, command sandbox.Command, start invocation, t *transcript) error {
	running, err := startOnTerminal(policy, command, start.stdin)
	if err != nil {
		return fmt.Errorf("%s did not start: %w", name, err)
	}
	defer running.close()
	ctx, stop := context.WithCancelCause(parent)
	defer stop(nil)
	exit, stderr, err := running.follow(ctx, stop, start.read, t)

	cause := context.Cause(ctx)
	switch {
	case parent.Err() != nil:
		return context.Cause(parent)
	case errors.Is(cause, errLingered):
		exit, err = 0, nil
	case cause != nil:
		return fmt.Errorf("%s was stopped: %w", name, cause)
	}
	switch {
	case err != nil || t.failure != nil:
		return fmt.Errorf("%s failed: %w", name, cmp.Or(t.failure, err))
	case exit != 0:
		return fmt.Errorf("%s ended with status %d: %w", name, exit, lastWords(t.mask(stderr), start.explain))
	case !t.ended:
		return fmt.Errorf("%s ended without finishing its work: %w", name, lastWords(t.mask(stderr), start.explain))
	}
	return nil
}

// lastWords picks a program's reason for ending from its last output.
func lastWords(output string, explain func(string) error) error {
	output = strings.TrimSpace(text.Clean(output))
	if i := strings.LastIndex("\n"+strings.ToLower(output), "\nerror"); i >= 0 && i < len(output) {
		output = output[i:]
	}
	if explain != nil && output != "" {
		return explain(output)
	}
	return errors.New(cmp.Or(text.Tail(text.Line(output), maxReason), "it gave no reason"))
}

// A session is a running agent program.
type session struct {
	process               *sandbox.Process
	stdin, stdout, stderr *os.File
}

func startOnTerminal(policy sandbox.Policy, command sandbox.Command, input string) (_ *session, err error) {
	s := &session{}
	defer func() {
		_, _ = command.Stdout.Close(), command.Stderr.Close()
		if err != nil {
			s.close()
		}
	}()
	if s.stdin, err = feed([]byte(input)); err != nil {
		return nil, err
	}
	if s.stdout, command.Stdout, err = openTerminal(); err != nil {
		return nil, err
	}
	// Errors get a pipe of their own, or they would land inside the lines of JSON.
	if s.stderr, command.Stderr, err = os.Pipe(); err != nil {
		return nil, err
	}
	command.Stdin, command.Terminal = s.stdin, true
	s.process, err = sandbox.Start(policy, command)
	return s, err
}

func (s *session) close() { _, _, _ = s.stdin.Close(), s.stdout.Close(), s.stderr.Close() }

// follow reads the program's output until it has ended. It calls stop when the program breaks a limit.
func (s *session) follow(ctx context.Context, stop context.CancelCauseFunc, read func([]byte) error, t *transcript) (exit int, stderr string, err error) {
	silence := watchSilence(t.task.Silence, stop)
	defer silence.stop()
	abandoned := make(chan struct{})
	defer close(abandoned)

	lines := make(chan []byte)
	go func() {
		defer close(lines)
		if err := scanLines(s.stdout, lines, abandoned); err != nil {
			stop(err)
			_, _ = io.Copy(io.Discard, s.stdout)
		}
	}()
	complaints := make(chan string, 1)
	go func() {
		var tail tailBuffer
		if n, _ := io.CopyN(&tail, s.stderr, maxStream); n == maxStream {
			stop(errFlood)
			_, _ = io.Copy(io.Discard, s.stderr)
		}
		complaints <- string(tail)
	}()
	exited := make(chan struct{})
	go func() {
		exit, err = finish(ctx, s.process)
		close(exited)
	}()

	var stray tailBuffer
	var lingered, drained <-chan time.Time
	for pending, alive := lines, exited; pending != nil || alive != nil; {
		select {
		case line, open := <-pending:
			if !open {
				pending = nil
				break
			}
			silence.reset()
			if alive == nil {
				drained = time.After(drainLimit)
			}
			// What a program says while it is being stopped is an artefact of stopping it.
			t.muted = ctx.Err() != nil
			if event, ok := asEvent(line); !ok {
				_, _ = stray.Write(append(line, '\n'))
			} else if err := read(event); err != nil {
				stop(err)
			}
			if t.ended && lingered == nil {
				lingered = time.After(lingerLimit)
			}
		case <-lingered:
			if alive != nil {
				stop(errLingered)
			}
		case <-alive:
			alive, drained = nil, time.After(drainLimit)
			silence.stop()
		case <-drained:
			pending = nil
		}
	}
	_ = s.stderr.SetReadDeadline(time.Now().Add(drainLimit))
	return exit, cmp.Or(strings.TrimSpace(<-complaints), string(stray)), err
}

// scanLines sends lines until the stream ends, or returns the limit that it broke.
func scanLines(stream io.Reader, lines chan<- []byte, abandoned <-chan struct{}) error {
	limited := &io.LimitedReader{R: stream, N: maxStream}
	// Not a Scanner, which searches a long line from its start after each of a terminal's small reads.
	reader := bufio.NewReaderSize(limited, 64<<10)
	var line []byte
	for {
		piece, err := reader.ReadSlice('\n')
		switch line = append(line, piece...); {
		case len(line) > maxLine:
			return errLongLine
		case limited.N == 0:
			return errFlood
		case errors.Is(err, bufio.ErrBufferFull):
			continue
		}
		if len(line) > 0 {
			select {
			case lines <- line:
			case <-abandoned:
				return nil
			}
		}
		// A terminal ends with an error rather than with EOF.
		if line = nil; err != nil {
			return nil
		}
	}
}

// asEvent returns the JSON object on a line, without any escape sequences around it.
func asEvent(line []byte) ([]byte, bool) {
	line = bytes.TrimSpace(line)
	if bytes.IndexByte(line, '\x1b') >= 0 {
		line = []byte(strings.TrimSpace(text.Clean(string(line))))
	}
	return line, bytes.HasPrefix(line, []byte("{"))
}

// openTerminal returns both ends of a terminal that passes bytes unchanged.
func openTerminal() (ours, theirs *os.File, err error) {
	ours, theirs, err = pty.Open()
	if err != nil {
		return nil, nil, fmt.Errorf("cannot open a terminal: %w", err)
	}
	_, err = term.MakeRaw(int(theirs.Fd()))
	if err = cmp.Or(err, pty.Setsize(ours, &pty.Winsize{Rows: 50, Cols: 200})); err != nil {
		return nil, nil, errors.Join(err, ours.Close(), theirs.Close())
	}
	return ours, theirs, nil
}

// A silenceWatch stops a task that has shown no progress for too long.
type silenceWatch struct {
	timer *time.Timer
	limit time.Duration
}

func watchSilence(limit time.Duration, stop context.CancelCauseFunc) *silenceWatch {
	if limit <= 0 {
		return &silenceWatch{}
	}
	return &silenceWatch{limit: limit, timer: time.AfterFunc(limit, func() {
		stop(fmt.Errorf("it was silent for %s (timeouts.silence)", limit))
	})}
}

func (w *silenceWatch) reset() {
	if w.timer != nil {
		w.timer.Reset(w.limit)
	}
}

func (w *silenceWatch) stop() {
	if w.timer != nil {
		w.timer.Stop()
		w.timer = nil
	}
}

// tailBuffer keeps the end of what is written to it.
type tailBuffer []byte

func (b *tailBuffer) Write(p []byte) (int, error) {
	const limit = 4096
	*b = append(*b, p[max(0, len(p)-limit):]...)
	if len(*b) > 2*limit {
		*b = slices.Clone((*b)[len(*b)-limit:])
	}
	return len(p), nil
}
