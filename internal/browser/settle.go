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
)

// The bounds on waiting for a page that never rests.
const (
	loadLimit    = 30 * time.Second
	settleLimit  = 20 * time.Second
	timerLimit   = 3 * time.Second
	changesLimit = 300 * time.Millisecond
	// navigationDelay is how long a navigation that was asked for may take to start, and popupDelay a tab.
	navigationDelay = 500 * time.Millisecond
	popupDelay      = 3 * time.Second
	// frameLimit is for a document that draws no frames, or runs no scripts.
	frameLimit = 250 * time.Millisecond

	maxWatchedFrames = 12
	maxLinesOfAKind  = 12
)

// action is the time from before an input until the page has settled.
type action struct {
	session *session
	// before holds the tabs that were open at the start.
	before map[*tab]position
	// watched is the tab that gets the input, and the one that opened it.
	watched []*tab
	// opening is set if the action was to open an address, which is no reload even if it is the same.
	opening bool
	// unsettled is what the page was still waiting for when the time was up.
	unsettled []string
}

type position struct {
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
	a := &action{session: s, before: map[*tab]position{}}
	s.locked(func() {
		for _, t := range s.tabs {
			a.before[t] = position{t.address, t.documents}
			if s.current != nil && (t == s.current || t == s.current.opener) {
				a.watched = append(a.watched, t)
				t.traffic.begin()
				t.chooser = nil
			}
		}
	})
	for _, t := range a.watched {
		for _, f := range t.allFrames() {
			if compare {
				_, _ = ask[any](ctx, f, "startWatching") // A frame that has gone has no changes.
			}
		}
	}
	return a
}

// allFrames starts with the top one. The others have no owner set.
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

// pending is what an action waits for outside the documents.
type pending struct {
	tabs     []*tab
	what     []string
	loading  bool
	progress int
}

func (a *action) pending() (p pending) {
	s := a.session
	s.locked(func() {
		for _, t := range s.tabs {
			if _, old := a.before[t]; old && !slices.Contains(a.watched, t) {
				continue
			}
			p.tabs, p.progress = append(p.tabs, t), p.progress+t.traffic.progress+t.documents
			p.what = append(p.what, t.pendingRequests()...)
			p.loading = p.loading || t.loading || time.Since(t.navigationDue) < navigationDelay
		}
		if p.loading {
			p.what = append(p.what, "the page to load")
		}
		if time.Since(s.popupDue) < popupDelay {
			p.what = append(p.what, "a new tab")
		}
		if slices.ContainsFunc(s.downloads, func(d *download) bool { return !d.ended }) {
			p.what = append(p.what, "a download")
		}
	})
	return p
}

// settle returns once a frame has passed with no request, short timer, animation or change, or a bound is reached.
func (a *action) settle(ctx context.Context) error {
	started := time.Now()
	var onTimers, onChanges time.Duration
	for {
		round := time.Now()
		first := a.pending()
		if elapsed := time.Since(started); elapsed > loadLimit || elapsed > settleLimit && !first.loading {
			a.unsettled = first.what
			return nil
		}
		var now activity
		if !first.loading {
			var err error
			if now, err = observe(ctx, first.tabs); err != nil {
				return err
			}
		}
		switch second := a.pending(); {
		case len(first.what) > 0 || len(second.what) > 0:
			if err := pause(ctx); err != nil {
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

// observe lets a frame pass in each tab, and says whether any document is still busy.
func observe(ctx context.Context, tabs []*tab) (all activity, err error) {
	for _, t := range tabs {
		t.top().nextFrame(ctx)
		for _, f := range t.allFrames() {
			one, err := ask[activity](ctx, f, "activity")
			if err != nil && !errors.Is(err, errDocumentGone) {
				return all, err
			}
			all.Waiting, all.Mutated = all.Waiting || one.Waiting, all.Mutated || one.Mutated || err != nil
		}
	}
	return all, nil
}

func (f frame) nextFrame(ctx context.Context) {
	ctx, cancel := context.WithTimeout(ctx, frameLimit)
	defer cancel()
	_, _ = ask[any](ctx, f, "nextFrame") // The call that follows meets the same error.
}

// report says what the action changed. With always, it also says so if the page stayed.
func (a *action) report(ctx context.Context, always bool) (lines []string) {
	s := a.session
	var tabs []*tab
	var current *tab
	s.locked(func() { tabs, current = slices.Clone(s.tabs), s.current })
	for i, t := range tabs {
		before, old := a.before[t]
		var now position
		s.locked(func() { now = position{t.address, t.documents} })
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
	lines = append(lines, s.takeNotes()...)
	if len(a.unsettled) > 0 {
		lines = append(lines, "not settled: still waiting for "+strings.Join(text.Few(a.unsettled, 3), ", "))
	}
	if !slices.Contains(a.watched, current) || len(a.unsettled) > 0 && a.pending().loading {
		return lines
	}
	var changes []change
	for _, f := range current.allFrames() {
		more, _ := ask[[]change](ctx, f, "stopWatching") // A frame that has gone has no changes.
		changes = append(changes, more...)
	}
	return append(lines, s.browser.changeLines(changes)...)
}

func (s *session) takeNotes() (notes []string) {
	s.locked(func() { notes, s.notes = slices.Compact(s.notes), nil })
	return text.Few(notes, 2*maxLinesOfAKind)
}

// changeLines keeps the changes of one kind together.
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
		for _, line := range text.Few(byKind[kind], maxLinesOfAKind) {
			lines = append(lines, kind+": "+line)
		}
	}
	return lines
}

func (t *tab) location() (address string) {
	t.session.locked(func() { address = t.address })
	return t.session.browser.brief(address)
}

// heading gives the tab's address, status and title.
func (t *tab) heading(ctx context.Context) string {
	heading := t.location()
	loading := false
	t.session.locked(func() {
		if loading = t.loading; t.status != 0 {
			heading += fmt.Sprintf(" (%d)", t.status)
		}
	})
	var title string
	if !loading && t.top().evaluate(ctx, "document.title", &title) == nil && title != "" {
		heading += " " + t.session.browser.quote(title)
	}
	return heading
}
