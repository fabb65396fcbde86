package flow

import (
	"cmp"
	"fmt"
	"slices"
)

// DefaultMaxVisits bounds a loop through a step that sets no max_visits.
const DefaultMaxVisits = 3

// Visit is one arrival at a step.
type Visit struct {
	// Index is the step's place in Flow.AllSteps, and Count is 1 on the first arrival.
	Index, Count int
}

// Walk tracks a run's position in a flow, and says which steps come next.
type Walk struct {
	steps  []Step
	visits []int
	next   int
}

// Walk returns a Walk that starts at the first of Steps. Setup and Teardown are not part of it.
func (f Flow) Walk() *Walk {
	steps := slices.Concat(f.Setup, f.Steps)
	return &Walk{steps: steps, visits: make([]int, len(steps)), next: len(f.Setup)}
}

// Next returns the next step, or the adjacent parallel steps that run together. It returns none at the end of the
// flow, and an error when a step has reached its max_visits.
func (w *Walk) Next() ([]Visit, error) {
	var batch []Visit
	for w.next < len(w.steps) {
		step := w.steps[w.next]
		if len(batch) > 0 && !step.Parallel {
			break
		}
		if limit := cmp.Or(step.MaxVisits, DefaultMaxVisits); w.visits[w.next] == limit {
			return nil, fmt.Errorf("a loop ran out: step %d (%s) reached its max_visits of %d", w.next+1, step.Title, limit)
		}
		w.visits[w.next]++
		batch = append(batch, Visit{w.next, w.visits[w.next]})
		w.next++
		if !step.Parallel {
			break
		}
	}
	return batch, nil
}

// Jump takes a branch to a step's id or to End. It returns the indexes of the
// steps that it jumps over and that have never been visited.
func (w *Walk) Jump(to string) (skipped []int) {
	target := slices.IndexFunc(w.steps, func(s Step) bool { return s.ID == to })
	if target < 0 {
		target = len(w.steps)
	}
	for i := w.next; i < target; i++ {
		if w.visits[i] == 0 {
			skipped = append(skipped, i)
		}
	}
	w.next = target
	return skipped
}
