package flow

import (
	"fmt"
	"math/rand/v2"
	"testing"
)

func TestWalkGroupsNeighboursAndJumps(t *testing.T) {
	f := Flow{Steps: []Step{{ID: "a"}, {ID: "b"}, {ID: "c", Parallel: true}, {ID: "d", Parallel: true}, {ID: "e"}}}
	w := f.Walk()
	next := func(want string) {
		t.Helper()
		if batch, err := w.Next(); fmt.Sprint(batch) != want || err != nil {
			t.Fatalf("got %v, %v; want %s", batch, err, want)
		}
	}
	next("[{0 1}]")
	if skipped := w.Jump("c"); fmt.Sprint(skipped) != "[1]" {
		t.Fatalf("skipped %v", skipped)
	}
	next("[{2 1} {3 1}]")
	next("[{4 1}]")
	w.Jump("a")
	next("[{0 2}]")
	if skipped := w.Jump(End); fmt.Sprint(skipped) != "[1]" {
		t.Fatalf("steps that were visited count as skipped: %v", skipped)
	}
	next("[]")
}

func TestWalkEndsWhateverBranchesAreTaken(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for range 200 {
		var f Flow
		for i := range 1 + random.IntN(8) {
			f.Steps = append(f.Steps,
				Step{ID: fmt.Sprint(i), Parallel: random.IntN(3) == 0, MaxVisits: random.IntN(DefaultMaxVisits + 1)})
		}
		w, visits := f.Walk(), 0
		for batch, _ := w.Next(); len(batch) > 0; batch, _ = w.Next() {
			visits += len(batch)
			if visits > DefaultMaxVisits*len(f.Steps) {
				t.Fatalf("%d visits in %+v", visits, f)
			}
			w.Jump(fmt.Sprint(random.IntN(len(f.Steps))))
		}
	}
}
