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
	// wrapUpLimit bounds what is done with a page after its step: the page may hang.
	wrapUpLimit = 10 * time.Second
	// notFound is a shell's exit status for a missing program.
	notFound = 127
)

// ErrNoPage means that a step went on from a page that no step has opened, as under --step.
var ErrNoPage = errors.New("no page is open; start with: browser open URL")

// Step answers the `browser` commands of one step.
type Step struct {
	browser  *Browser
	number   int
	parallel bool
	listener net.Listener
	cancel   context.CancelFunc
	serving  sync.WaitGroup

	// turn lets one command at a time choose its session.
	turn sync.Mutex

	mu          sync.Mutex
	sessions    map[string]*session
	last        *session
	trouble     error
	use         Use
	screenshots []Screenshot
}

// Step begins a step, which goes on in the sessions that earlier steps left. A
// parallel one works in copies of them. The caller must call Close.
func (b *Browser) Step(number int, parallel bool) (*Step, error) {
	listener, err := net.Listen("unix", b.path(fmt.Sprintf("%d.sock", b.next())))
	if err != nil {
		return nil, fmt.Errorf("cannot listen for browser commands: %w", err)
	}
	ctx, cancel := context.WithCancel(context.Background())
	s := &Step{browser: b, number: number, parallel: parallel, listener: listener, cancel: cancel, sessions: map[string]*session{}}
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

// Err says why the browser could not show the step anything. It wraps ErrUnavailable, ErrNoPage or ErrCrashed, or is nil.
func (s *Step) Err() error {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.trouble
}

// Use counts a step's commands so far.
type Use struct {
	Commands int
	// FailedActions counts those that should have changed the page, and did not.
	FailedActions int
}

// Use says how the step has used the browser so far.
func (s *Step) Use() Use {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.use
}

// Close ends the step's commands, and leaves its sessions to later steps.
func (s *Step) Close() {
	_ = s.listener.Close()
	s.cancel()
	s.serving.Wait()
	ctx, cancel := context.WithTimeout(context.Background(), wrapUpLimit)
	defer cancel()
	for name, used := range s.sessions {
		used.save(ctx)
		if spare := s.handOn(name, used); spare != nil {
			spare.close(ctx)
		}
	}
}

// handOn leaves a session to later steps, and returns the one that is no longer needed, if any.
// Of parallel steps that each began a session of one name, the first in the flow hands it on.
func (s *Step) handOn(name string, used *session) (spare *session) {
	b := s.browser
	b.mu.Lock()
	defer b.mu.Unlock()
	if !s.parallel {
		b.sessions[name] = used
		return nil
	}
	rival, found := b.offered[name]
	if b.sessions[name] != nil || found && rival.step < s.number {
		return used
	}
	b.offered[name] = offer{used, s.number}
	return rival.session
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
		// A command that is killed stops its action.
		_, _ = io.Copy(io.Discard, connection)
		cancel()
	}()
	printed, err := s.run(ctx, request)
	reply := client.Reply{Stdout: text.Clean(printed)}
	if err != nil {
		reply.Stderr, reply.Exit = text.Clean("browser: "+err.Error()+"\n"), 1
	}
	if errors.Is(err, ErrUnavailable) {
		reply.Exit = notFound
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
	if c.session, err = s.session(ctx, c.sessionName, c.name == "open"); err == nil {
		err = c.execute(ctx)
	}

	s.mu.Lock()
	defer s.mu.Unlock()
	s.use.Commands++
	if err != nil && !slices.Contains(readingCommands, c.name) {
		s.use.FailedActions++
	}
	switch {
	case errors.Is(s.trouble, ErrCrashed):
	case errors.Is(err, ErrUnavailable), errors.Is(err, ErrCrashed), errors.Is(err, ErrNoPage):
		s.trouble = err
	case c.name == "open":
		s.trouble = nil
	}
	return c.output.String(), err
}

// session returns the named session, which it makes, copies or restores as needed.
func (s *Step) session(ctx context.Context, name string, opening bool) (*session, error) {
	s.turn.Lock()
	defer s.turn.Unlock()
	s.mu.Lock()
	own, count := s.sessions[name], len(s.sessions)
	s.mu.Unlock()
	s.browser.mu.Lock()
	earlier := s.browser.sessions[name]
	s.browser.mu.Unlock()

	found := own
	if found == nil && !s.parallel {
		found = earlier
	}
	// A later step that starts by opening a page has lost nothing to a crash.
	lost := found != nil && found.alive.Err() != nil && (own != nil || !opening)
	if found == nil || found.alive.Err() != nil {
		if own == nil && count >= maxSessions {
			return nil, fmt.Errorf("a step can use %d sessions", maxSessions)
		}
		var saved savedSession
		if from := slices.DeleteFunc([]*session{own, earlier}, func(each *session) bool { return each == nil }); len(from) > 0 {
			saved = from[0].saved
		}
		if found != nil {
			found.close(ctx)
		}
		var err error
		if found, err = s.browser.newSession(ctx, saved); err != nil {
			return nil, err
		}
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.sessions[name], s.last = found, found
	if lost {
		s.trouble = ErrCrashed
		if !opening {
			return nil, ErrCrashed
		}
	}
	return found, nil
}
