package tui

import (
	"context"
	"regexp"
	"slices"
	"strings"

	"github.com/proctor-qa/proctor/internal/quote"
	"github.com/proctor-qa/proctor/store"
)

// page is what the run screen's pane shows: a visit's events, between a head and its verdict.
type page struct {
	visit   visit
	head    *block
	verdict []*block
	// fromTop opens the page at its start, not following its end.
	fromTop       bool
	width, height int
	// serial orders pages, because the commands that carry them may overtake one another.
	serial int
}

// place is a row of one of a page's blocks.
type place struct{ item, row int }

func (p place) before(other place) bool {
	return p.item < other.item || p.item == other.item && p.row < other.row
}

// window is the rows in sight. It is all that Update and View know of a transcript.
type window struct {
	rows   []line
	cursor int
	// sticky, if set, is drawn over the first row.
	sticky line
	// under is the block that the cursor is in.
	under                block
	following, moreBelow bool
	serial               int
}

// reader is a position in a transcript. It loads only the blocks that it passes.
type reader struct {
	*transcript
	page        page
	top, cursor place
	following   bool
	// A call is open if it is in toggled, or with allOpen if it is not.
	allOpen bool
	toggled map[int]bool
	// marked is the highlighted bytes of item markedItem.
	marked     [2]int
	markedItem int
	// Blocks that one look does not use are dropped by the next.
	blocks, stale map[int]loadedBlock
	looks         int
}

type loadedBlock struct {
	*block
	state callState
}

// callState is what a call's block was made from, beside the call itself.
type callState struct {
	result  int64
	printed string
	open    bool
}

func (r *reader) callState(track *track, call int) callState {
	return callState{result: track.call(call).result, printed: track.printed[call], open: r.isOpen(call)}
}

// look turns to p, applies move if there is one, and returns what is then in sight.
func (r *reader) look(p page, move func(*reader)) window {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.stale, r.blocks = r.blocks, map[int]loadedBlock{}
	if p.serial > r.page.serial {
		r.turnTo(p)
	}
	if r.settle(); move != nil {
		move(r)
		r.settle()
	}
	r.looks++
	w := window{following: r.following, serial: r.looks, under: *r.block(r.cursor.item)}
	at, end := r.top, r.end()
	for {
		if at == r.cursor {
			w.cursor = len(w.rows)
		}
		var marked [2]int
		if at.item == r.markedItem {
			marked = r.marked
		}
		w.rows = append(w.rows, r.block(at.item).row(at.row, marked))
		if at == end || len(w.rows) >= r.page.height {
			// A long output stays under the name of its call.
			if first := r.block(r.top.item); r.top.row > 0 && w.cursor > 0 {
				w.sticky = first.label
			}
			w.moreBelow, r.stale = at != end, nil
			return w
		}
		at = r.step(at, 1)
	}
}

func (r *reader) turnTo(p page) {
	turned := r.toggled == nil || p.visit != r.page.visit || p.fromTop != r.page.fromTop
	if turned || p.width != r.page.width {
		clear(r.blocks)
		r.stale = nil
	}
	if turned {
		r.top, r.cursor, r.following, r.toggled, r.marked = place{}, place{}, !p.fromTop, map[int]bool{}, [2]int{}
	}
	r.page = p
}

// The items of a page are its head, then its events, then its verdict.
func (r *reader) items() int { return 1 + r.track(r.page.visit).entries.count + len(r.page.verdict) }

func (r *reader) block(item int) *block {
	track := r.track(r.page.visit)
	if item == 0 {
		return r.page.head
	}
	if item > track.entries.count {
		return r.page.verdict[item-1-track.entries.count]
	}
	loaded, held := r.blocks[item]
	if !held {
		loaded, held = r.stale[item]
	}
	if !held || loaded.call > 0 && loaded.state != r.callState(track, loaded.call) {
		call, result := r.events(track, item)
		loaded = loadedBlock{state: r.callState(track, call.Call)}
		loaded.block = newBlock(call, result, loaded.state, r.page.width)
	}
	r.blocks[item] = loaded
	return loaded.block
}

// events reads an entry, and its result if it is a call that has one.
func (r *reader) events(track *track, item int) (event store.Event, result *store.Event) {
	event = r.event(track.entries.at(item - 1))
	if offset := track.call(event.Call).result; event.Kind == store.EventCall && offset > 0 {
		result = new(r.event(offset - 1))
	}
	return event, result
}

func newBlock(event store.Event, result *store.Event, state callState, width int) *block {
	if event.Kind == store.EventCall {
		return callBlock(event, result, state, width)
	}
	return eventBlock(event, width)
}

func (r *reader) isOpen(call int) bool { return r.toggled[call] != r.allOpen }

func (r *reader) end() place {
	last := r.items() - 1
	return place{last, r.block(last).count() - 1}
}

// step moves a place by rows, as far as the page goes.
func (r *reader) step(p place, rows int) place {
	p.item = min(p.item, r.items()-1)
	p.row = min(p.row, r.block(p.item).count()-1) + rows
	for p.row < 0 && p.item > 0 {
		p.item--
		p.row += r.block(p.item).count()
	}
	for p.row >= r.block(p.item).count() && p.item < r.items()-1 {
		p.row -= r.block(p.item).count()
		p.item++
	}
	p.row = clamp(p.row, 0, r.block(p.item).count()-1)
	return p
}

// settle keeps the cursor on the page and in sight, and the pane full.
func (r *reader) settle() {
	if r.following {
		r.cursor = r.end()
	}
	span := r.page.height - 1
	r.cursor, r.top = r.step(r.cursor, 0), r.step(r.top, 0)
	if r.cursor.before(r.top) {
		r.top = r.cursor
	}
	bottom := r.step(r.top, span)
	if bottom.before(r.cursor) {
		bottom = r.cursor
	}
	r.top = r.step(bottom, -span)
}

// move moves the cursor. Reaching the end resumes following.
func (r *reader) move(rows int) {
	switch rows {
	case -everything:
		r.cursor = place{}
	case everything:
		r.cursor = r.end()
	default:
		r.cursor = r.step(r.cursor, rows)
	}
	r.following = rows > 0 && r.cursor == r.end()
}

func (r *reader) scroll(rows int) {
	r.top = r.step(r.top, rows)
	r.move(rows)
}

// toggle opens or folds the call under the cursor, and brings as much of it into sight as fits.
func (r *reader) toggle() {
	call := r.block(r.cursor.item).call
	r.toggled[call], r.following, r.cursor.row = !r.toggled[call], false, 0
	if top := r.step(place{r.cursor.item, everything}, 1-r.page.height); r.top.before(top) {
		r.top = top
	}
}

func (r *reader) toggleAll() {
	r.allOpen, r.cursor.row = !r.allOpen, 0
	clear(r.toggled)
}

// reveal puts the cursor on a row, some way down the pane.
func (r *reader) reveal(at place, marked [2]int) {
	r.cursor, r.following, r.marked, r.markedItem = at, false, marked, at.item
	r.top = r.step(at, -r.page.height/3)
}

// showEvidence opens the cited call at the quote.
func (r *reader) showEvidence(evidence store.Evidence) {
	item := r.track(r.page.visit).call(evidence.Call).entry
	if item == 0 {
		return
	}
	r.toggled[evidence.Call] = !r.allOpen
	b := r.block(item)
	if span, ok := quote.Locate(b.body.text, displayable(strings.Trim(evidence.Quote, "…")), evidence.Occurrence); ok {
		r.reveal(place{item, b.rowAt(span.Start)}, [2]int{span.Start, span.End})
	} else {
		r.reveal(place{item, b.count() - 1}, [2]int{}) // It cites the exit status.
	}
}

// find moves to the next match after the cursor, going on through the other
// pages and round to this one. Folded output is searched too.
func (r *reader) find(ctx context.Context, pattern *regexp.Regexp, direction int, pages []page) bool {
	here := slices.IndexFunc(pages, func(p page) bool { return p.visit == r.page.visit })
	for turn := 0; turn <= len(pages); turn++ {
		p := pages[(here+direction*turn+2*len(pages))%len(pages)]
		scout := reader{transcript: r.transcript, page: p, allOpen: true, blocks: map[int]loadedBlock{}}
		var from *place
		if turn == 0 {
			from = &r.cursor
		}
		if at, marked, found := scout.scan(ctx, pattern, direction, from); found {
			p.serial = r.page.serial
			r.turnTo(p)
			r.toggled[scout.block(at.item).call] = !r.allOpen
			r.reveal(at, marked)
			return true
		}
	}
	return false
}

// scan looks through the page, from beyond a place if there is one.
func (r *reader) scan(ctx context.Context, pattern *regexp.Regexp, direction int, from *place) (at place, marked [2]int, found bool) {
	track := r.track(r.page.visit)
	if from != nil {
		at.item = from.item
	} else if direction < 0 {
		at.item = r.items() - 1
	}
	for ; at.item >= 0 && at.item < r.items() && ctx.Err() == nil; at.item += direction {
		if at.item > 0 && at.item <= track.entries.count {
			event, result := r.events(track, at.item)
			output := track.printed[event.Call]
			if result != nil {
				output = result.Text
			}
			if !pattern.MatchString(event.Text) && !pattern.MatchString(output) {
				continue
			}
		}
		b := r.block(at.item)
		if at.row = 0; from != nil && at.item == from.item {
			at.row = from.row + direction
		} else if direction < 0 {
			at.row = b.count() - 1
		}
		for ; at.row >= 0 && at.row < b.count(); at.row += direction {
			if marked, found = b.matchAt(at.row, pattern); found {
				return at, marked, true
			}
		}
	}
	return at, marked, false
}
