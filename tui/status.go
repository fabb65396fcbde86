package tui

import (
	"fmt"
	"slices"

	"github.com/proctor-qa/proctor/report"
	"github.com/proctor-qa/proctor/store"
)

// These statuses are only shown, and never stored. They keep a result that is not a clean pass from looking like
// one.
const (
	statusFlaky     = store.Status(report.Flaky)
	statusKnown     = store.Status(report.Known)
	statusPartlyRun = store.Status("partly run")
	statusNeverRun  = store.Status("never run")
	statusNotRun    = store.Status("not run")
	statusWaiting   = store.Status("waiting")
)

// worstFirst is the order in which flows are listed and counted.
var worstFirst = []store.Status{
	store.Failed, store.Incomplete, store.Interrupted, store.Running, statusFlaky, statusKnown,
	store.Cancelled, statusPartlyRun, store.Passed, statusWaiting, statusNotRun, statusNeverRun,
}

// runStatus is a run's status as it is shown.
func runStatus(run store.Run) store.Status {
	if run.Status == store.Passed {
		return store.Status(report.StandingOf(run))
	}
	return run.Status
}

// stepStatus is a step's status as it is shown.
func stepStatus(step store.Step) store.Status {
	switch {
	case step.Known:
		return statusKnown
	case step.Flaky && step.Status == store.Passed:
		return statusFlaky
	}
	return step.Status
}

// flowStatus is the shown status of a flow in a suite's run, where each step stands for one flow.
func flowStatus(step store.Step) store.Status {
	switch step.Status {
	case store.Failed, store.Running:
		return step.Status
	case store.Passed:
		if step.Flaky {
			return statusFlaky
		}
		return stepStatus(step)
	case store.Pending:
		return statusWaiting
	default:
	}
	switch {
	case len(step.Runs) == 0:
		return statusNotRun
	case step.Status == store.Cancelled:
		return store.Cancelled
	}
	return store.Incomplete
}

func flowCounts(steps []store.Step) map[store.Status]int {
	counts := map[store.Status]int{}
	for _, step := range steps {
		counts[flowStatus(step)]++
	}
	return counts
}

// statusCounts formats counts as "1 failed, 1 flaky, 8 passed".
func statusCounts(counts map[store.Status]int) line {
	var parts []line
	for _, status := range worstFirst {
		parts = append(parts,
			showIf(counts[status] > 0, statusIndicators[status].style.of(fmt.Sprintf("%d %s", counts[status], status))))
	}
	return joinWith(", ", parts...)
}

// runSymbols draws a symbol for each run, oldest first. The runs are given newest first.
func runSymbols(runs []store.Run) (strip line) {
	for _, run := range slices.Backward(runs) {
		strip = append(strip, statusSymbol(runStatus(run))...)
	}
	return strip
}
