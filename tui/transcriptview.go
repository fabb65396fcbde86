package tui

import (
	"context"
	"regexp"
	"slices"
	"strings"

	"github.com/proctor-qa/proctor/internal/quote"
	"github.com/proctor-qa/proctor/store"
)

// page is what the run screen's detail pane shows: the events of one visit to a step, with a head before them and
// the verdict after.
type page struct {
	visit   visit
	head    *block
	verdict []*block
	// fromTop opens the page at its start. Otherwise it follows its end.
	fromTop       bool
	width, height int
	// sequence orders pages, because the commands that carry them may finish out of order.
	sequence int
}

// position is a row of one of a page's blocks.
type position struct{ item, row int }

func (p position) before(other position) bool {
	return p.item < other.item || p.item == other.item && p.row < other.row
}

// viewport is the rows that are visible. It is all that Update and View know of a transcript.
type viewport struct {
	rows   []line
	cursor int
	// sticky, if set, is drawn over the first row.
	sticky line
	// cursorBlock is the block that the cursor is in.
	cursorBlock          block
	following, moreBelow bool
	sequence             int
}

// transcriptView is a cursor and a scroll position in a transcript. It loads only the blocks that it passes.
type transcriptView struct {
	*transcript
	page        page
	top, cursor position
	following   bool
	// toggled holds the calls whose state is the opposite of allOpen.
	allOpen bool
	toggled map[int]bool
	// marked is the range of bytes that is highlighted in the item markedItem.
	marked     [2]int
	markedItem int
	// blocks caches the blocks that this render uses, and previousBlocks those of the last. Any others are
	// dropped.
	blocks, previousBlocks map[int]loadedBlock
	renderCount            int
}

type loadedBlock struct {
	*block
	state callState
}

// callState is what a call's block was made from, beside the call itself.
type callState struct {
	result        int64
	partialOutput string
	open          bool
}

func (r *transcriptView) callState(index *visitIndex, call int) callState {
	return callState{result: index.call(call).result, partialOutput: index.partialOutput[call], open: r.isOpen(call)}
}

// render switches to p, applies move if it is not nil, and returns what is then visible.
func (r *transcriptView) render(p page, move func(*transcriptView)) viewport {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.previousBlocks = r.blocks
	r.blocks = map[int]loadedBlock{}
	if p.sequence > r.page.sequence {
		r.setPage(p)
	}
	r.clampScroll()
	if move != nil {
		move(r)
		r.clampScroll()
	}
	r.renderCount++
	w := viewport{following: r.following, sequence: r.renderCount, cursorBlock: *r.block(r.cursor.item)}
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
			// While a long output scrolls, the label of its call stays on the first row.
			if first := r.block(r.top.item); r.top.row > 0 && w.cursor > 0 {
				w.sticky = first.label
			}
			w.moreBelow = at != end
			r.previousBlocks = nil
			return w
		}
		at = r.advance(at, 1)
	}
}

func (r *transcriptView) setPage(p page) {
	pageChanged := r.toggled == nil || p.visit != r.page.visit || p.fromTop != r.page.fromTop
	if pageChanged || p.width != r.page.width {
		clear(r.blocks)
		r.previousBlocks = nil
	}
	if pageChanged {
		r.top = position{}
		r.cursor = position{}
		r.following = !p.fromTop
		r.toggled = map[int]bool{}
		r.marked = [2]int{}
	}
	r.page = p
}

// itemCount counts the page's items: its head, then its events, then the parts of its verdict.
func (r *transcriptView) itemCount() int {
	return 1 + r.indexOf(r.page.visit).entries.count + len(r.page.verdict)
}

func (r *transcriptView) block(item int) *block {
	index := r.indexOf(r.page.visit)
	if item == 0 {
		return r.page.head
	}
	if item > index.entries.count {
		return r.page.verdict[item-1-index.entries.count]
	}
	loaded, cached := r.blocks[item]
	if !cached {
		loaded, cached = r.previousBlocks[item]
	}
	if !cached || loaded.call > 0 && loaded.state != r.callState(index, loaded.call) {
		call, result := r.events(index, item)
		loaded = loadedBlock{state: r.callState(index, call.Call)}
		loaded.block = newBlock(call, result, loaded.state, r.page.width)
	}
	r.blocks[item] = loaded
	return loaded.block
}

// events reads an entry, and its result if it is a call that has one.
func (r *transcriptView) events(index *visitIndex, item int) (event store.Event, result *store.Event) {
	event = r.event(index.entries.at(item - 1))
	if offset := index.call(event.Call).result; event.Kind == store.EventCall && offset > 0 {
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

func (r *transcriptView) isOpen(call int) bool { return r.toggled[call] != r.allOpen }

func (r *transcriptView) end() position {
	last := r.itemCount() - 1
	return position{last, r.block(last).rowCount() - 1}
}

// advance moves a position by a number of rows, but not off the page.
func (r *transcriptView) advance(p position, rows int) position {
	p.item = min(p.item, r.itemCount()-1)
	p.row = min(p.row, r.block(p.item).rowCount()-1) + rows
	for p.row < 0 && p.item > 0 {
		p.item--
		p.row += r.block(p.item).rowCount()
	}
	for p.row >= r.block(p.item).rowCount() && p.item < r.itemCount()-1 {
		p.row -= r.block(p.item).rowCount()
		p.item++
	}
	p.row = clamp(p.row, 0, r.block(p.item).rowCount()-1)
	return p
}

// clampScroll keeps the cursor on the page and visible, and the pane full.
func (r *transcriptView) clampScroll() {
	if r.following {
		r.cursor = r.end()
	}
	span := r.page.height - 1
	r.cursor, r.top = r.advance(r.cursor, 0), r.advance(r.top, 0)
	if r.cursor.before(r.top) {
		r.top = r.cursor
	}
	bottom := r.advance(r.top, span)
	if bottom.before(r.cursor) {
		bottom = r.cursor
	}
	r.top = r.advance(bottom, -span)
}

// move moves the cursor. Reaching the end resumes following.
func (r *transcriptView) move(rows int) {
	switch rows {
	case -allRows:
		r.cursor = position{}
	case allRows:
		r.cursor = r.end()
	default:
		r.cursor = r.advance(r.cursor, rows)
	}
	r.following = rows > 0 && r.cursor == r.end()
}

func (r *transcriptView) scroll(rows int) {
	r.top = r.advance(r.top, rows)
	r.move(rows)
}

// toggle opens or folds the call under the cursor, and scrolls to show as much of it as fits.
func (r *transcriptView) toggle() {
	call := r.block(r.cursor.item).call
	r.toggled[call] = !r.toggled[call]
	r.following = false
	r.cursor.row = 0
	if top := r.advance(position{r.cursor.item, allRows}, 1-r.page.height); r.top.before(top) {
		r.top = top
	}
}

func (r *transcriptView) toggleAll() {
	r.allOpen, r.cursor.row = !r.allOpen, 0
	clear(r.toggled)
}

// jumpTo puts the cursor on a row, and scrolls that row to a third of the way down the pane.
func (r *transcriptView) jumpTo(at position, marked [2]int) {
	r.cursor = at
	r.following = false
	r.marked = marked
	r.markedItem = at.item
	r.top = r.advance(at, -r.page.height/3)
}

// showEvidence opens the cited call at the quote.
func (r *transcriptView) showEvidence(evidence store.Evidence) {
	item := r.indexOf(r.page.visit).call(evidence.Call).entry
	if item == 0 {
		return
	}
	r.toggled[evidence.Call] = !r.allOpen
	b := r.block(item)
	if span, ok := quote.Locate(b.body.text, displayable(strings.Trim(evidence.Quote, "…")), evidence.Occurrence); ok {
		r.jumpTo(position{item, b.rowAt(span.Start)}, [2]int{span.Start, span.End})
	} else {
		r.jumpTo(position{item, b.rowCount() - 1}, [2]int{}) // It cites the exit status.
	}
}

// find moves to the next match after the cursor. It goes on through the other pages, and wraps around to this one.
// Folded output is searched too.
func (r *transcriptView) find(ctx context.Context, pattern *regexp.Regexp, direction int, pages []page) bool {
	here := slices.IndexFunc(pages, func(p page) bool { return p.visit == r.page.visit })
	for turn := 0; turn <= len(pages); turn++ {
		p := pages[(here+direction*turn+2*len(pages))%len(pages)]
		searcher := transcriptView{transcript: r.transcript, page: p, allOpen: true, blocks: map[int]loadedBlock{}}
		var from *position
		if turn == 0 {
			from = &r.cursor
		}
		if at, marked, found := searcher.scan(ctx, pattern, direction, from); found {
			p.sequence = r.page.sequence
			r.setPage(p)
			r.toggled[searcher.block(at.item).call] = !r.allOpen
			r.jumpTo(at, marked)
			return true
		}
	}
	return false
}

// scan searches the page, starting after from if that is not nil.
func (r *transcriptView) scan(
	ctx context.Context, pattern *regexp.Regexp, direction int, from *position,
) (at position, marked [2]int, found bool) {
	index := r.indexOf(r.page.visit)
	if from != nil {
		at.item = from.item
	} else if direction < 0 {
		at.item = r.itemCount() - 1
	}
	for ; at.item >= 0 && at.item < r.itemCount() && ctx.Err() == nil; at.item += direction {
		if at.item > 0 && at.item <= index.entries.count {
			event, result := r.events(index, at.item)
			output := index.partialOutput[event.Call]
			if result != nil {
				output = result.Text
			}
			if !pattern.MatchString(event.Text) && !pattern.MatchString(output) {
				continue
			}
		}
		b := r.block(at.item)
		at.row = 0
		if from != nil && at.item == from.item {
			at.row = from.row + direction
		} else if direction < 0 {
			at.row = b.rowCount() - 1
		}
		for ; at.row >= 0 && at.row < b.rowCount(); at.row += direction {
			marked, found = b.matchAt(at.row, pattern)
			if found {
				return at, marked, true
			}
		}
	}
	return at, marked, false
}
