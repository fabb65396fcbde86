package tui

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/proctor-qa/proctor/store"
)

// newTestTranscript returns a reader on a run in progress, and a way to add to its first step.
func newTestTranscript(t *testing.T) (*transcriptView, func(...store.Event)) {
	s := store.Open(t.TempDir())
	recorder, err := s.Begin(store.Run{ID: "run"}, nil, store.Detail{})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(recorder.Close)
	transcript, err := openTranscript(s, "run")
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(transcript.file.Close)
	return &transcriptView{transcript: transcript}, func(events ...store.Event) {
		for _, event := range events {
			event.Step, event.Visit = 1, 1
			if err := recorder.Append(event); err != nil {
				t.Fatal(err)
			}
		}
		if _, err := transcript.readNew(); err != nil {
			t.Fatal(err)
		}
	}
}

func callEvent(n int) store.Event {
	return store.Event{Kind: store.EventCall, Call: n, Tool: store.ShellTool, Text: fmt.Sprint("command ", n)}
}

func resultEvent(n int, output string) store.Event {
	return store.Event{Kind: store.EventResult, Call: n, Text: output}
}

func stepPage(width, height int) page {
	return page{
		visit: visit{1, 1}, head: &block{head: []line{plain.of("head")}}, width: width, height: height, sequence: 1,
	}
}

func texts(rows []line) (all []string) {
	for _, row := range rows {
		all = append(all, strings.TrimRight(row.String(), " "))
	}
	return all
}

func TestAResultIsShownUnderItsOwnCall(t *testing.T) {
	r, add := newTestTranscript(t)
	add(callEvent(1), callEvent(2), resultEvent(2, "two"))
	r.render(stepPage(30, 10), nil)
	add(resultEvent(1, "one"))
	want := []string{"head", "▸ #1 command 1", "  │ one", "▸ #2 command 2", "  │ two"}
	if got := texts(r.render(stepPage(30, 10), nil).rows); !slices.Equal(got, want) {
		t.Fatalf("the pane shows %q, want %q", got, want)
	}
}

func TestARunningCallShowsItsLatestOutputUntilItsResultComes(t *testing.T) {
	r, add := newTestTranscript(t)
	add(callEvent(1))
	for i := 1; i <= 10; i++ {
		add(store.Event{Kind: store.EventOutput, Call: 1, Text: fmt.Sprintln("line", i)})
		if got := texts(r.render(stepPage(30, 20), nil).rows); len(got) != 2+min(i, runningRows) ||
			got[len(got)-1] != fmt.Sprint("  │ line ", i) {
			t.Fatalf("after %d lines the pane shows %q", i, got)
		}
	}
	add(resultEvent(1, "line 1"))
	if got := texts(r.render(stepPage(30, 20), nil).
		rows); !slices.Equal(got, []string{"head", "▸ #1 command 1", "  │ line 1"}) {
		t.Fatalf("the pane shows %q", got)
	}
}

func TestAFoldedRequestShowsItsStatusAndItsBody(t *testing.T) {
	r, add := newTestTranscript(t)
	add(store.Event{Kind: store.EventCall, Call: 1, Tool: "http", Text: "GET /a"},
		resultEvent(1, "HTTP 200 OK\nEtag: 7\n\nbody"))
	want := []string{"head", "▸ #1 GET /a", "  │ HTTP 200 OK", "  │ body    +2 lines"}
	if got := texts(r.render(stepPage(20, 10), nil).rows); !slices.Equal(got, want) {
		t.Fatalf("the pane shows %q, want %q", got, want)
	}
}

func TestScrollingBackHoldsStillWhileEventsArrive(t *testing.T) {
	r, add := newTestTranscript(t)
	say := func(from, to int) {
		for i := from; i <= to; i++ {
			add(store.Event{Kind: store.EventText, Text: fmt.Sprint("line ", i)})
		}
	}
	p := stepPage(30, 3)
	say(1, 20)
	r.render(p, func(r *transcriptView) { r.scroll(-5) })
	say(21, 40)
	if w := r.render(p, nil); w.following || texts(w.rows)[2] != "line 15" {
		t.Fatalf("a paused pane shows %q", texts(w.rows))
	}
	r.render(p, func(r *transcriptView) { r.move(allRows) })
	say(41, 50)
	if w := r.render(p, nil); !w.following || texts(w.rows)[2] != "line 50" || len(r.blocks) > 2*p.height {
		t.Fatalf("a followed pane shows %q and holds %d blocks", texts(w.rows), len(r.blocks))
	}
}

// The pane must always be a full slice of the whole page, whatever was done to it.
func TestTheWindowIsASliceOfThePage(t *testing.T) {
	r, add := newTestTranscript(t)
	random := rand.New(rand.NewPCG(1, 2))
	for n := 1; n <= 30; n++ {
		add(callEvent(n),
			resultEvent(n, strings.Repeat(fmt.Sprintf("output of %d, long enough to wrap\n", n), random.IntN(9))))
	}
	p := stepPage(24, 7)
	moves := []func(*transcriptView){
		func(r *transcriptView) { r.move(random.IntN(41) - 20) }, func(r *transcriptView) { r.scroll(random.IntN(41) - 20) },
		(*transcriptView).toggle, (*transcriptView).toggleAll, func(r *transcriptView) {
			r.showEvidence(store.Evidence{Call: random.IntN(32), Quote: "to wrap output"})
		},
	}
	for turn := range 300 {
		p.sequence, p.width = p.sequence+1, 24+turn/50*5
		w := r.render(p, moves[random.IntN(len(moves))])
		var whole []line
		cursor := 0
		for item := range r.itemCount() {
			if item == r.cursor.item {
				cursor = len(whole) + r.cursor.row
			}
			for row := range r.block(item).rowCount() {
				whole = append(whole, r.block(item).row(row, [2]int{}))
			}
		}
		top := cursor - w.cursor
		if want := texts(whole[top : top+p.height]); !slices.Equal(texts(w.rows), want) {
			t.Fatalf("turn %d: the pane shows %q, want %q", turn, texts(w.rows), want)
		}
	}
}

func TestEvidenceAndSearchFindTextAcrossAWrap(t *testing.T) {
	r, add := newTestTranscript(t)
	add(callEvent(1),
		resultEvent(1, strings.Repeat("filler\n", 50)+"0123456789abcdeNEEDLE and\n  thread\n"+strings.Repeat("filler\n", 50)))
	p := stepPage(22, 9)
	for name, move := range map[string]func(*transcriptView){
		"evidence": func(r *transcriptView) { r.showEvidence(store.Evidence{Call: 1, Quote: "NEEDLE and thread"}) },
		"search":   func(r *transcriptView) { r.find(t.Context(), searchPattern("needle"), -1, []page{p}) },
	} {
		r.render(p, func(r *transcriptView) { r.move(allRows) })
		if w := r.render(p, move); texts(w.rows)[w.cursor] != "  │ 0123456789abcdeNEE" {
			t.Errorf("%s put the cursor on row %d of %q", name, w.cursor, texts(w.rows))
		}
	}
}
