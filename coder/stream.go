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
	errLingered      = errors.New("it did not exit after finishing")
	errTooMuchOutput = fmt.Errorf("it printed more than %s", text.Size(maxStream))
	errLongLine      = fmt.Errorf("it printed a line longer than %s", text.Size(maxLine))
)

// runOnTerminal runs an agent program with its output on a terminal, and passes that output to start.parseLine. It
// returns nil only if the program reported a clean end.
func runOnTerminal(
	parent context.Context, name string, policy sandbox.Policy, command sandbox.Command, start invocation, t *transcript,
) error {
	running, err := startOnTerminal(policy, command, start.stdin)
	if err != nil {
		return fmt.Errorf("%s did not start: %w", name, err)
	}
	defer running.close()
	ctx, stop := context.WithCancelCause(parent)
	defer stop(nil)
	exit, stderr, err := running.readUntilExit(ctx, stop, start.parseLine, t)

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
		return fmt.Errorf("%s ended with status %d: %w", name, exit, exitReason(t.mask(stderr), start.parseStderr))
	case !t.ended:
		return fmt.Errorf("%s ended without finishing its work: %w", name, exitReason(t.mask(stderr), start.parseStderr))
	}
	return nil
}

// exitReason picks a program's reason for ending out of its last output.
func exitReason(output string, parseStderr func(string) error) error {
	output = strings.TrimSpace(text.Clean(output))
	if i := strings.LastIndex("\n"+strings.ToLower(output), "\nerror"); i >= 0 && i < len(output) {
		output = output[i:]
	}
	if parseStderr != nil && output != "" {
		return parseStderr(output)
	}
	return errors.New(cmp.Or(text.Tail(text.Line(output), maxReason), "it gave no reason"))
}

// An agentProcess is a running agent program, with this side's ends of its streams.
type agentProcess struct {
	process               *sandbox.Process
	stdin, stdout, stderr *os.File
}

func startOnTerminal(policy sandbox.Policy, command sandbox.Command, input string) (_ *agentProcess, err error) {
	s := &agentProcess{}
	defer func() {
		closeAll(command.Stdout, command.Stderr)
		if err != nil {
			s.close()
		}
	}()
	s.stdin, err = inputPipe([]byte(input))
	if err != nil {
		return nil, err
	}
	s.stdout, command.Stdout, err = openTerminal()
	if err != nil {
		return nil, err
	}
	// Errors get a pipe of their own, or they would land inside the lines of JSON.
	s.stderr, command.Stderr, err = os.Pipe()
	if err != nil {
		return nil, err
	}
	command.Stdin = s.stdin
	command.Terminal = true
	s.process, err = sandbox.Start(policy, command)
	return s, err
}

func (s *agentProcess) close() { closeAll(s.stdin, s.stdout, s.stderr) }

// readUntilExit reads the program's output until it has ended. It calls stop when the program exceeds a limit.
func (s *agentProcess) readUntilExit(
	ctx context.Context, stop context.CancelCauseFunc, read func([]byte) error, t *transcript,
) (exit int, stderr string, err error) {
	silence := startSilenceTimer(t.task.Silence, stop)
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
	stderrTail := make(chan string, 1)
	go func() {
		var tail tailBuffer
		if n, _ := io.CopyN(&tail, s.stderr, maxStream); n == maxStream {
			stop(errTooMuchOutput)
			_, _ = io.Copy(io.Discard, s.stderr)
		}
		stderrTail <- string(tail)
	}()
	exited := make(chan struct{})
	go func() {
		exit, err = waitAndStop(ctx, s.process)
		close(exited)
	}()

	var nonEventTail tailBuffer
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
			// What a program prints while it is being stopped is caused by the stop, and is not part of its work.
			t.muted = ctx.Err() != nil
			if event, ok := asEvent(line); !ok {
				_, _ = nonEventTail.Write(append(line, '\n'))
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
			alive = nil
			drained = time.After(drainLimit)
			silence.stop()
		case <-drained:
			pending = nil
		}
	}
	_ = s.stderr.SetReadDeadline(time.Now().Add(drainLimit))
	return exit, cmp.Or(strings.TrimSpace(<-stderrTail), string(nonEventTail)), err
}

// scanLines sends each line of the stream until it ends. It returns an error if the stream exceeds a limit.
func scanLines(stream io.Reader, lines chan<- []byte, abandoned <-chan struct{}) error {
	limited := &io.LimitedReader{R: stream, N: maxStream}
	// A bufio.Scanner would search a long line from its start again after each of a terminal's small reads.
	reader := bufio.NewReaderSize(limited, 64<<10)
	var line []byte
	for {
		piece, err := reader.ReadSlice('\n')
		line = append(line, piece...)
		switch {
		case len(line) > maxLine:
			return errLongLine
		case limited.N == 0:
			return errTooMuchOutput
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
		line = nil
		if err != nil {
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

// A silenceTimer stops a task that has shown no progress for too long.
type silenceTimer struct {
	timer *time.Timer
	limit time.Duration
}

func startSilenceTimer(limit time.Duration, stop context.CancelCauseFunc) *silenceTimer {
	if limit <= 0 {
		return &silenceTimer{}
	}
	return &silenceTimer{limit: limit, timer: time.AfterFunc(limit, func() {
		stop(fmt.Errorf("it was silent for %s (timeouts.silence)", limit))
	})}
}

func (w *silenceTimer) reset() {
	if w.timer != nil {
		w.timer.Reset(w.limit)
	}
}

func (w *silenceTimer) stop() {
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
