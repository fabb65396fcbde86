package e2e

import (
	"strings"
	"testing"

	"github.com/charmbracelet/x/vt"

	"github.com/proctor-qa/proctor/internal/proctortest"
	"github.com/proctor-qa/proctor/internal/termtest"
	"github.com/proctor-qa/proctor/store"
)

// openTUI starts proctor on a terminal of 120x40.
func openTUI(t testing.TB, u *proctortest.User, args ...string) *termtest.Terminal {
	t.Helper()
	return termtest.Start(t, u.Command(args...), termtest.Options{})
}

// pinnedShop needs no model: its first step passes, and its second fails.
const pinnedShop = `goal: The cart adds up
notes:
  - {kind: config, title: Staging, text: The cart is in cart.json}
steps:
  - id: count
    title: Count to a hundred
    criteria: [It reaches 57]
    checks: [{run: seq -f row-%g 100, contains: [row-57], covers: [1]}]
  - id: total
    title: Check the total
    criteria: [The <button> shows 30.00]
    checks: [{run: cat cart.json, contains: ["30.00"], covers: [1]}]
`

// waitingFlow's second step waits until the test writes the file "gate" in the user's HOME.
const waitingFlow = `steps:
  - {id: first, title: Say hello, checks: [{run: echo hello}]}
  - {id: wait, title: Wait at the gate, checks: [{run: 'until test -e "$HOME/gate"; do sleep 0.05; done'}]}
`

func storedFlow(t testing.TB, u *proctortest.User) store.Revision {
	t.Helper()
	p, err := u.Store().Project("shop")
	if err != nil {
		t.Fatal(err)
	}
	revision, err := u.Store().Flow(p.ID)
	if err != nil {
		t.Fatal(err)
	}
	return revision
}

func wantTitles(t testing.TB, u *proctortest.User, want string) {
	t.Helper()
	var titles []string
	for _, step := range storedFlow(t, u).Flow.Steps {
		titles = append(titles, step.Title)
	}
	if got := strings.Join(titles, ", "); got != want {
		t.Fatalf("the stored steps are %q, want %q", got, want)
	}
}

func wantExit(t testing.TB, term *termtest.Terminal, want int) {
	t.Helper()
	if got := term.Wait(); got != want {
		t.Fatalf("exit code %d, want %d; the screen:\n%s", got, want, term.Screen())
	}
	wantRestored(t, term)
}

func wantRestored(t testing.TB, term *termtest.Terminal) {
	t.Helper()
	term.Inspect(func(e *vt.Emulator) {
		if e.IsAltScreen() || e.CursorHidden() {
			t.Errorf("the terminal was left with the alternate screen %t and the cursor hidden %t",
				e.IsAltScreen(), e.CursorHidden())
		}
	})
}

// seeStraightBorders waits until every row between the top row and the status row starts and ends with a border.
func seeStraightBorders(term *termtest.Terminal) {
	term.Until("straight borders", func(string) bool {
		straight := true
		term.Inspect(func(e *vt.Emulator) {
			for y := 1; y < e.Height()-2; y++ {
				if prompt := e.CellAt(1, y); y == e.Height()-3 && prompt != nil && strings.ContainsAny(prompt.Content, "›>") {
					continue // The chat line under a run has no border.
				}
				for _, x := range []int{0, e.Width() - 1} {
					cell := e.CellAt(x, y)
					straight = straight && cell != nil && strings.ContainsAny(cell.Content, "╭╮╰╯│+|")
				}
			}
		})
		return straight
	})
}

const (
	cartFlowReply = `{"goal":"The cart adds up","steps":[{"id":"cart","title":"Read the cart","do":"Read cart.json","criteria":["The total is 25.00"]}]}`
	cartEditReply = `{"goal":"The cart adds up","summary":"Raised the total and added a count","steps":[
		{"id":"cart","title":"Read the cart","do":"Read cart.json","criteria":["The total is 30.00"]},
		{"id":"count","title":"Count the items","criteria":["There are two"],"new_checks":"- run: grep -o items.:2 cart.json\n  covers: [1]"}]}`
)

// runEnded is a hint that only an ended run has; "passed" alone may be a step's verdict.
const runEnded = "R report"
