package browser

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/proctor-qa/proctor/internal/text"
	"github.com/proctor-qa/proctor/internal/wait"
)

// These limit the wait for a page that never settles.
const (
	loadLimit    = 30 * time.Second
	settleLimit  = 20 * time.Second
	timerLimit   = 3 * time.Second
	changesLimit = 300 * time.Millisecond
	// navigationDelay is how long a requested navigation may take to start. popupDelay is the same for a new tab.
	navigationDelay = 500 * time.Millisecond
	popupDelay      = 3 * time.Second
	// frameLimit bounds the wait for an animation frame, since a document may draw none or run no scripts.
	frameLimit = 250 * time.Millisecond

	maxWatchedFrames = 12
	maxLinesOfAKind  = 12
)

// action tracks a page from just before an input until it has settled.
type action struct {
	session *session
	// before holds the state of each tab that was open at the start.
	before map[*tab]tabState
	// watched is the tab that gets the input, and the one that opened it.
	watched []*tab
	// opening is set for `open`, which is not reported as a reload even if the address is the same.
	opening bool
	// unsettled lists what the action was still waiting for when it timed out.
	unsettled []string
}

type tabState struct {
	address   string
	documents int
}

// change is a difference that page/watch.js found.
type change struct {
	Kind string
	Item item
	List *item
}

// beginAction starts to watch the current tab. If compare is set, the action will report what changed in its documents.
func (s *session) beginAction(ctx context.Context, compare bool) *action {
	a := &action{session: s, before: map[*tab]tabState{}}
	s.locked(func() {
		for _, t := range s.tabs {
			a.before[t] = tabState{t.address, t.documents}
			if s.current != nil && (t == s.current || t == s.current.opener) {
				a.watched = append(a.watched, t)
				t.traffic.beginAction()
				t.chooser = nil
			}
		}
	})
	for _, t := range a.watched {
		for _, f := range t.allFrames() {
			if compare {
				_, _ = callScript[any](ctx, f, "startWatching") // A frame that has gone has no changes.
			}
		}
	}
	return a
}

// allFrames returns the tab's frames, the top one first. Their owner fields are not set.
func (t *tab) allFrames() []frame {
	frames := []frame{t.top()}
	t.session.locked(func() {
		for _, id := range slices.Sorted(maps.Keys(t.frames)) {
			if id != t.id && len(frames) < maxWatchedFrames {
				frames = append(frames, frame{tab: t, id: id})
			}
		}
	})
	return frames
}

// pendingWork is what an action waits for outside the documents: requests, navigations, new tabs and downloads.
type pendingWork struct {
	tabs     []*tab
	what     []string
	loading  bool
	progress int
}

func (a *action) pendingWork() (p pendingWork) {
	s := a.session
	s.locked(func() {
		for _, t := range s.tabs {
			if _, old := a.before[t]; old && !slices.Contains(a.watched, t) {
				continue
			}
			p.tabs = append(p.tabs, t)
			p.progress += t.traffic.progress + t.documents
			p.what = append(p.what, t.pendingRequests()...)
			p.loading = p.loading || t.loading || time.Since(t.navigationRequestedAt) < navigationDelay
		}
		if p.loading {
			p.what = append(p.what, "the page to load")
		}
		if time.Since(s.popupRequestedAt) < popupDelay {
			p.what = append(p.what, "a new tab")
		}
		if slices.ContainsFunc(s.downloads, func(d *download) bool { return !d.ended }) {
			p.what = append(p.what, "a download")
		}
	})
	return p
}

// waitUntilSettled returns once an animation frame has passed with no request, short timer, animation or DOM change,
// or once a time limit is reached.
func (a *action) waitUntilSettled(ctx context.Context) error {
	started := time.Now()
	var onTimers, onChanges time.Duration
	for {
		round := time.Now()
		first := a.pendingWork()
		if elapsed := time.Since(started); elapsed > loadLimit || elapsed > settleLimit && !first.loading {
			a.unsettled = first.what
			return nil
		}
		var now activity
		if !first.loading {
			var err error
			now, err = pollActivity(ctx, first.tabs)
			if err != nil {
				return err
			}
		}
		switch second := a.pendingWork(); {
		case len(first.what) > 0 || len(second.what) > 0:
			if err := wait.For(ctx, pollInterval); err != nil {
				return err
			}
		case first.progress != second.progress || len(first.tabs) != len(second.tabs):
		case now.Waiting && onTimers < timerLimit:
			onTimers += time.Since(round)
		case now.Mutated && onChanges < changesLimit:
			onChanges += time.Since(round)
		default:
			return nil
		}
	}
}

type activity struct{ Waiting, Mutated bool }

// pollActivity waits for an animation frame in each tab, and reports whether any document is still busy.
func pollActivity(ctx context.Context, tabs []*tab) (all activity, err error) {
	for _, t := range tabs {
		t.top().waitAnimationFrame(ctx)
		for _, f := range t.allFrames() {
			one, err := callScript[activity](ctx, f, "activity")
			if err != nil && !errors.Is(err, errDocumentGone) {
				return all, err
			}
			all.Waiting = all.Waiting || one.Waiting
			all.Mutated = all.Mutated || one.Mutated || err != nil
		}
	}
	return all, nil
}

func (f frame) waitAnimationFrame(ctx context.Context) {
	ctx, cancel := context.WithTimeout(ctx, frameLimit)
	defer cancel()
	_, _ = callScript[any](ctx, f, "nextFrame") // The next call gets the same error, and reports it.
}

// report returns the lines that say what the action changed. With always, it also says so if the document and its
// address did not change.
func (a *action) report(ctx context.Context, always bool) (lines []string) {
	s := a.session
	var tabs []*tab
	var current *tab
	s.locked(func() {
		tabs = slices.Clone(s.tabs)
		current = s.current
	})
	for i, t := range tabs {
		before, old := a.before[t]
		var now tabState
		s.locked(func() { now = tabState{t.address, t.documents} })
		switch {
		case !old && t == current:
			lines = append(lines, fmt.Sprintf("new tab %d, now the current one: %s", i+1, t.heading(ctx)))
		case !old:
			lines = append(lines, fmt.Sprintf("new tab %d: %s", i+1, t.heading(ctx)))
		case t != current:
		case now.documents != before.documents && now.address == before.address && !a.opening:
			lines = append(lines, "page: reloaded "+t.heading(ctx))
		case now.documents != before.documents:
			lines = append(lines, "page: loaded "+t.heading(ctx))
		case now.address != before.address:
			lines = append(lines, "page: same document, new address "+t.location())
		case always:
			lines = append(lines, "page: same document")
		}
	}
	lines = append(lines, s.takeEvents()...)
	if len(a.unsettled) > 0 {
		lines = append(lines, "not settled: still waiting for "+strings.Join(text.FirstFew(a.unsettled, 3), ", "))
	}
	if !slices.Contains(a.watched, current) || len(a.unsettled) > 0 && a.pendingWork().loading {
		return lines
	}
	var changes []change
	for _, f := range current.allFrames() {
		more, _ := callScript[[]change](ctx, f, "stopWatching") // A frame that has gone has no changes.
		changes = append(changes, more...)
	}
	return append(lines, s.browser.changeLines(changes)...)
}

func (s *session) takeEvents() (events []string) {
	s.locked(func() {
		events = slices.Compact(s.events)
		s.events = nil
	})
	return text.FirstFew(events, 2*maxLinesOfAKind)
}

// changeLines formats the changes, grouped by kind.
func (b *Browser) changeLines(changes []change) (lines []string) {
	var kinds []string
	byKind := map[string][]string{}
	for _, c := range changes {
		if byKind[c.Kind] == nil {
			kinds = append(kinds, c.Kind)
		}
		c.Item.Link = ""
		line := b.itemText(c.Item)
		if c.List != nil {
			line = b.itemText(*c.List) + " > " + line
		}
		byKind[c.Kind] = append(byKind[c.Kind], line)
	}
	for _, kind := range kinds {
		for _, line := range text.FirstFew(byKind[kind], maxLinesOfAKind) {
			lines = append(lines, kind+": "+line)
		}
	}
	return lines
}

func (t *tab) location() (address string) {
	t.session.locked(func() { address = t.address })
	return t.session.browser.shortLine(address)
}

// heading returns the tab's address, HTTP status and title on one line.
func (t *tab) heading(ctx context.Context) string {
	heading := t.location()
	loading := false
	t.session.locked(func() {
		loading = t.loading
		if t.status != 0 {
			heading += fmt.Sprintf(" (%d)", t.status)
		}
	})
	var title string
	if !loading && t.top().evaluate(ctx, "document.title", &title) == nil && title != "" {
		heading += " " + t.session.browser.quote(title)
	}
	return heading
}
