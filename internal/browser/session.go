package browser

import (
	"context"
	"fmt"
	"slices"
	"time"

	cdpbrowser "github.com/chromedp/cdproto/browser"
	"github.com/chromedp/cdproto/cdp"
	"github.com/chromedp/cdproto/target"

	"github.com/proctor-qa/proctor/internal/wait"
)

const (
	maxEvents = 200
	// pollInterval is the pause between two tries of a wait.
	pollInterval = 15 * time.Millisecond
)

// session is one user: a set of tabs with their own cookies and storage.
type session struct {
	browser  *Browser
	chromium *chromium
	id       cdp.BrowserContextID
	// alive is cancelled with ErrCrashed when the session crashes or is closed.
	alive context.Context
	end   context.CancelCauseFunc
	// commandLock admits one command at a time. It guards saved and lastRef.
	commandLock chan struct{}
	saved       savedSession
	lastRef     int

	// chromium.stateMu guards the remaining fields.
	settings tabSettings
	tabs     []*tab
	current  *tab
	// pendingStorage is the saved storage of each origin that this session has not loaded a page from yet.
	pendingStorage []savedStorage
	// popupRequestedAt is when a page last asked for a tab that has not opened yet.
	popupRequestedAt time.Time
	dialogs          dialogChoice
	// events describes what has happened since an action last reported, such as dialogs and downloads.
	events []string
	// problems holds the errors since the last `open`.
	problems  []PageIssue
	downloads []*download
	// slowRequests holds the kinds of request that an action has stopped waiting for.
	slowRequests map[string]bool
	// allow, if set, limits the requests. refusedScript is set once it has refused a script.
	allow         func(address string) bool
	refusedScript bool
}

// tabSettings apply to every tab of a session.
type tabSettings struct {
	width, height int64
	insecure      bool
}

type dialogChoice struct{ choice, answer string }

// PageIssue is an uncaught exception, a logged error or a failed request.
type PageIssue struct {
	Kind PageIssueKind
	// URL is what was requested, or the script that threw.
	URL string
	// Status is the HTTP status of a failed request, if it got a response.
	Status int
	Text   string
	// Refusal says why the browser itself would not load or use the file, if that is what happened.
	Refusal string
	// OfScript means that the file is a script.
	OfScript bool
}

// PageIssueKind is the kind of a Problem, as it is printed.
type PageIssueKind string

// The kinds of problem.
const (
	PageError     PageIssueKind = "page error"
	ConsoleError  PageIssueKind = "console error"
	FailedRequest PageIssueKind = "failed request"
)

func (b *Browser) newSession(ctx context.Context, saved savedSession) (*session, error) {
	c, err := b.chromium(ctx)
	if err != nil {
		return nil, err
	}
	created, err := call(ctx, c.endpoint, target.CreateBrowserContext, target.CreateBrowserContextParams{})
	if err != nil {
		return nil, err
	}
	s := &session{
		browser: b, chromium: c, id: created.BrowserContextID,
		commandLock: make(chan struct{}, 1), slowRequests: map[string]bool{},
		settings: tabSettings{width: 1280, height: 720},
	}
	s.alive, s.end = context.WithCancelCause(c.alive)
	c.stateMu.Lock()
	c.sessions[s.id] = s
	c.stateMu.Unlock()
	err = do(ctx, c.endpoint, cdpbrowser.SetDownloadBehavior, cdpbrowser.SetDownloadBehaviorParams{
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
	// If this fails, the session is removed when Chromium exits.
	_ = do(ctx, s.chromium.endpoint, target.DisposeBrowserContext,
		target.DisposeBrowserContextParams{BrowserContextID: s.id})
}

// locked runs f while no event is being handled.
func (s *session) locked(f func()) {
	s.chromium.stateMu.Lock()
	defer s.chromium.stateMu.Unlock()
	f()
}

// acquire waits for commandLock. The context that it returns is also cancelled by a crash.
func (s *session) acquire(ctx context.Context) (_ context.Context, release func(), err error) {
	select {
	case s.commandLock <- struct{}{}:
	case <-ctx.Done():
		return nil, nil, context.Cause(ctx)
	}
	ctx, cancel := context.WithCancelCause(ctx)
	stop := context.AfterFunc(s.alive, func() { cancel(ErrCrashed) })
	return ctx, func() {
		stop()
		cancel(nil)
		<-s.commandLock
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
		if err := do(ctx, s.chromium.endpoint, target.CreateTarget,
			target.CreateTargetParams{URL: "about:blank", BrowserContextID: s.id}); err != nil {
			return nil, err
		}
	}
	for {
		if t := s.currentTab(); t != nil {
			return t, t.awaitReady(ctx)
		}
		if err := wait.For(ctx, pollInterval); err != nil {
			return nil, err
		}
	}
}

// The methods below are called with chromium.stateMu held.

func (s *session) addEvent(format string, args ...any) {
	if len(s.events) < maxEvents {
		s.events = append(s.events, fmt.Sprintf(format, args...))
	}
}

func (s *session) addProblem(p PageIssue) {
	if len(s.problems) < maxEvents {
		s.problems = append(s.problems, p)
	}
	s.addEvent("%s", s.browser.problemLine(p))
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
		s.addEvent("tab %d closed, and none is left", index+1)
		return
	}
	s.addEvent("tab %d closed; the current tab is %d", index+1, slices.Index(s.tabs, s.current)+1)
}
