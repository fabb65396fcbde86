package browser

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"slices"
	"sync"
	"time"

	"github.com/proctor-qa/proctor/internal/browser/client"
	"github.com/proctor-qa/proctor/internal/text"
)

const (
	maxRequest  = 4 << 20
	maxSessions = 16
	// cleanupLimit bounds the work on a page after its step has ended, since the page may hang.
	cleanupLimit = 10 * time.Second
	// notFoundExit is a shell's exit status for a missing program.
	notFoundExit = 127
)

// ErrNoPage means that a command needs a page, but no step has opened one. This can happen under --step.
var ErrNoPage = errors.New("no page is open; start with: browser open URL")

// Step answers the `browser` commands of one step.
type Step struct {
	browser  *Browser
	number   int
	parallel bool
	listener net.Listener
	cancel   context.CancelFunc
	serving  sync.WaitGroup

	// sessionMu lets one command at a time choose its session.
	sessionMu sync.Mutex

	mu          sync.Mutex
	sessions    map[string]*session
	last        *session
	err         error
	use         CommandCounts
	screenshots []Screenshot
}

// Step begins a step, which continues in the sessions that earlier steps left. A parallel step works in copies of
// them. The caller must call Close.
func (b *Browser) Step(number int, parallel bool) (*Step, error) {
	listener, err := net.Listen("unix", b.path(fmt.Sprintf("%d.sock", b.nextSerial())))
	if err != nil {
		return nil, fmt.Errorf("cannot listen for browser commands: %w", err)
	}
	ctx, cancel := context.WithCancel(context.Background())
	s := &Step{
		browser: b, number: number, parallel: parallel, listener: listener, cancel: cancel, sessions: map[string]*session{},
	}
	s.serving.Go(func() {
		for {
			connection, err := listener.Accept()
			if err != nil {
				return
			}
			s.serving.Go(func() { s.serve(ctx, connection) })
		}
	})
	return s, nil
}

// Env returns env with what the step's commands need to reach the browser.
func (s *Step) Env(env []string) []string {
	return append(s.browser.withCommands(env), client.SocketVariable+"="+s.listener.Addr().String())
}

// Err returns the reason why the step could not use the browser, or nil. It wraps ErrUnavailable, ErrNoPage or
// ErrCrashed.
func (s *Step) Err() error {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.err
}

// CommandCounts counts a step's commands so far.
type CommandCounts struct {
	Commands int
	// Failures counts the commands that failed, and FailedActions those of them that were meant to change the page.
	Failures, FailedActions int
	// lastFailed and failedBefore are the numbers of the last two commands that failed, or zero.
	lastFailed, failedBefore int
}

// FailedAt returns the position in its script of the last command to fail since before, or zero if none has. A script
// stops at its first failure, so the count starts again with each try.
func (c CommandCounts) FailedAt(before CommandCounts) int {
	return max(0, c.lastFailed-max(c.failedBefore, before.Commands))
}

// CommandCounts says how the step has used the browser so far.
func (s *Step) CommandCounts() CommandCounts {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.use
}

// Close ends the step's commands, and leaves its sessions to later steps.
func (s *Step) Close() {
	_ = s.listener.Close()
	s.cancel()
	s.serving.Wait()
	ctx, cancel := context.WithTimeout(context.Background(), cleanupLimit)
	defer cancel()
	for name, used := range s.sessions {
		used.save(ctx)
		if spare := s.passOnSession(name, used); spare != nil {
			spare.close(ctx)
		}
	}
}

// passOnSession leaves a session to later steps, and returns the one that is no longer needed, if any. If several
// parallel steps began a session of the same name, that of the first in the flow is kept.
func (s *Step) passOnSession(name string, used *session) (spare *session) {
	b := s.browser
	b.mu.Lock()
	defer b.mu.Unlock()
	if !s.parallel {
		b.sessions[name] = used
		return nil
	}
	other, found := b.parallelSessions[name]
	if b.sessions[name] != nil || found && other.step < s.number {
		return used
	}
	b.parallelSessions[name] = parallelSession{used, s.number}
	return other.session
}

func (s *Step) serve(ctx context.Context, connection net.Conn) {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	context.AfterFunc(ctx, func() { _ = connection.Close() })
	var request client.Request
	if json.NewDecoder(io.LimitReader(connection, maxRequest)).Decode(&request) != nil {
		return
	}
	go func() {
		// The connection closes if the command is killed, and that cancels its action.
		_, _ = io.Copy(io.Discard, connection)
		cancel()
	}()
	printed, err := s.run(ctx, request)
	reply := client.Reply{Stdout: text.Clean(printed)}
	if err != nil {
		reply.Stderr = text.Clean("browser: " + err.Error() + "\n")
		reply.Exit = 1
	}
	if errors.Is(err, ErrUnavailable) {
		reply.Exit = notFoundExit
	}
	_ = json.NewEncoder(connection).Encode(reply)
}

func (s *Step) run(ctx context.Context, request client.Request) (printed string, err error) {
	c, err := parseCommand(request)
	if err != nil {
		return "", err
	}
	if c.name == "help" {
		return help, nil
	}
	c.step = s
	c.session, err = s.sessionFor(ctx, c.sessionName, c.name == "open")
	if err == nil {
		err = c.execute(ctx)
	}

	s.mu.Lock()
	defer s.mu.Unlock()
	s.use.Commands++
	if err != nil {
		s.use.Failures++
		s.use.failedBefore = s.use.lastFailed
		s.use.lastFailed = s.use.Commands
	}
	if err != nil && !slices.Contains(readOnlyCommands, c.name) {
		s.use.FailedActions++
	}
	switch {
	case errors.Is(s.err, ErrCrashed):
	case errors.Is(err, ErrUnavailable), errors.Is(err, ErrCrashed), errors.Is(err, ErrNoPage):
		s.err = err
	case c.name == "open":
		s.err = nil
	}
	return c.output.String(), err
}

// sessionFor returns the named session, which it creates, copies or restores as needed.
func (s *Step) sessionFor(ctx context.Context, name string, opening bool) (*session, error) {
	s.sessionMu.Lock()
	defer s.sessionMu.Unlock()
	s.mu.Lock()
	own := s.sessions[name]
	count := len(s.sessions)
	s.mu.Unlock()
	s.browser.mu.Lock()
	earlier := s.browser.sessions[name]
	s.browser.mu.Unlock()

	found := own
	if found == nil && !s.parallel {
		found = earlier
	}
	// A crash in an earlier step does not affect a step that starts by opening a page.
	lost := found != nil && found.alive.Err() != nil && (own != nil || !opening)
	if found == nil || found.alive.Err() != nil {
		if own == nil && count >= maxSessions {
			return nil, fmt.Errorf("a step can use %d sessions", maxSessions)
		}
		var saved savedSession
		if own != nil {
			saved = own.saved
		} else if earlier != nil {
			saved = earlier.saved
		}
		if found != nil {
			found.close(ctx)
		}
		var err error
		found, err = s.browser.newSession(ctx, saved)
		if err != nil {
			return nil, err
		}
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.sessions[name] = found
	s.last = found
	if lost {
		s.err = ErrCrashed
		if !opening {
			return nil, ErrCrashed
		}
	}
	return found, nil
}
