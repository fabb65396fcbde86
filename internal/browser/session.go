package browser

import (
	"context"
	"fmt"
	"slices"
	"time"

	cdpbrowser "github.com/chromedp/cdproto/browser"
	"github.com/chromedp/cdproto/cdp"
	"github.com/chromedp/cdproto/target"
)

const (
	maxNotes = 200
	// pollInterval is how often a wait looks again.
	pollInterval = 15 * time.Millisecond
)

// session is one user: a set of tabs with their own cookies and storage.
type session struct {
	browser  *Browser
	chromium *chromium
	id       cdp.BrowserContextID
	// alive ends with ErrCrashed.
	alive context.Context
	end   context.CancelCauseFunc
	// turn admits one command at a time. It guards the fields down to the next comment.
	turn    chan struct{}
	saved   savedSession
	lastRef int

	// chromium.state guards the rest.
	settings settings
	tabs     []*tab
	current  *tab
	// unseeded is the storage of a copied session, until a page of its origin has been loaded.
	unseeded []savedStorage
	// popupDue is when a page last asked for a tab that has not come yet.
	popupDue time.Time
	dialogs  dialogChoice
	// notes is what has happened since an action last reported.
	notes []string
	// problems is the errors since the last `open`.
	problems  []Problem
	downloads []*download
	// slow holds the kinds of request that an action has given up on.
	slow map[string]bool
	// allow, if set, limits the requests; refusedScript is whether it has kept a script away.
	allow         func(address string) bool
	refusedScript bool
}

// settings apply to every tab of a session.
type settings struct {
	width, height int64
	insecure      bool
}

type dialogChoice struct{ choice, answer string }

// Problem is an uncaught exception, a logged error or a failed request.
type Problem struct {
	Kind ProblemKind
	// URL is what was requested, or the script that threw.
	URL string
	// Status is a failed request's, if it got one.
	Status int
	Text   string
}

// ProblemKind is the kind of a Problem, as it is printed.
type ProblemKind string

// The kinds of problem.
const (
	PageError     ProblemKind = "page error"
	ConsoleError  ProblemKind = "console error"
	FailedRequest ProblemKind = "failed request"
)

func (b *Browser) newSession(ctx context.Context, saved savedSession) (*session, error) {
	c, err := b.chromium(ctx)
	if err != nil {
		return nil, err
	}
	created, err := call(ctx, c.link, target.CreateBrowserContext, target.CreateBrowserContextParams{})
	if err != nil {
		return nil, err
	}
	s := &session{
		browser: b, chromium: c, id: created.BrowserContextID, turn: make(chan struct{}, 1), slow: map[string]bool{},
		settings: settings{width: 1280, height: 720},
	}
	s.alive, s.end = context.WithCancelCause(c.alive)
	c.state.Lock()
	c.sessions[s.id] = s
	c.state.Unlock()
	err = do(ctx, c.link, cdpbrowser.SetDownloadBehavior, cdpbrowser.SetDownloadBehaviorParams{
		Behavior: cdpbrowser.SetDownloadBehaviorBehaviorAllowAndName, BrowserContextID: s.id,
		DownloadPath: b.path(downloadDir), EventsEnabled: new(true),
	})
	if err != nil {
		return nil, err
	}
	return s, s.restore(ctx, saved)
}

func (s *session) close(ctx context.Context) {
	s.locked(func() { delete(s.chromium.sessions, s.id) })
	s.end(ErrCrashed)
	// If this fails, the session goes when Chromium does.
	_ = do(ctx, s.chromium.link, target.DisposeBrowserContext, target.DisposeBrowserContextParams{BrowserContextID: s.id})
}

// locked runs f while no event is being handled.
func (s *session) locked(f func()) {
	s.chromium.state.Lock()
	defer s.chromium.state.Unlock()
	f()
}

// take waits for the session's turn. The context that it returns also ends with a crash.
func (s *session) take(ctx context.Context) (_ context.Context, release func(), err error) {
	select {
	case s.turn <- struct{}{}:
	case <-ctx.Done():
		return nil, nil, context.Cause(ctx)
	}
	ctx, cancel := context.WithCancelCause(ctx)
	stop := context.AfterFunc(s.alive, func() { cancel(ErrCrashed) })
	return ctx, func() {
		stop()
		cancel(nil)
		<-s.turn
	}, nil
}

// currentTab returns nil if no tab is open.
func (s *session) currentTab() (t *tab) {
	s.locked(func() { t = s.current })
	return t
}

// ensureTab returns the current tab, and opens one if there is none.
func (s *session) ensureTab(ctx context.Context) (*tab, error) {
	if s.currentTab() == nil {
		if err := do(ctx, s.chromium.link, target.CreateTarget, target.CreateTargetParams{URL: "about:blank", BrowserContextID: s.id}); err != nil {
			return nil, err
		}
	}
	for {
		if t := s.currentTab(); t != nil {
			return t, t.awaitReady(ctx)
		}
		if err := pause(ctx); err != nil {
			return nil, err
		}
	}
}

func pause(ctx context.Context) error {
	select {
	case <-ctx.Done():
		return context.Cause(ctx)
	case <-time.After(pollInterval):
		return nil
	}
}

// The methods below are called with chromium.state held.

func (s *session) note(format string, args ...any) {
	if len(s.notes) < maxNotes {
		s.notes = append(s.notes, fmt.Sprintf(format, args...))
	}
}

func (s *session) addProblem(p Problem) {
	if len(s.problems) < maxNotes {
		s.problems = append(s.problems, p)
	}
	s.note("%s", s.browser.problemLine(p))
}

func (s *session) removeTab(t *tab) {
	index := slices.Index(s.tabs, t)
	s.tabs = slices.Delete(s.tabs, index, index+1)
	t.closed = true
	if s.current == t {
		s.current = nil
		if slices.Contains(s.tabs, t.opener) {
			s.current = t.opener
		} else if len(s.tabs) > 0 {
			s.current = s.tabs[len(s.tabs)-1]
		}
	}
	if s.current == nil {
		s.note("tab %d closed, and none is left", index+1)
		return
	}
	s.note("tab %d closed; the current tab is %d", index+1, slices.Index(s.tabs, s.current)+1)
}
