package tui

import (
	"fmt"
	"slices"

	"github.com/proctor-qa/proctor/report"
	"github.com/proctor-qa/proctor/store"
)

// These statuses are only shown, never stored. They keep what is not a clean pass from looking like one.
const (
	flaky       = store.Status(report.Flaky)
	known       = store.Status(report.Known)
	partlyRun   = store.Status("partly run")
	neverRun    = store.Status("never run")
	flowNotRun  = store.Status("not run")
	waitingFlow = store.Status("waiting")
)

// worstFirst is the order in which flows are listed and counted.
var worstFirst = []store.Status{
	store.Failed, store.Incomplete, store.Interrupted, store.Running, flaky, known, store.Cancelled, partlyRun, store.Passed, waitingFlow, flowNotRun, neverRun,
}

// runStatus is a run's status as it is shown.
func runStatus(run store.Run) store.Status {
	if run.Status == store.Passed {
		return store.Status(report.StandingOf(run))
	}
	return run.Status
}

// stepStatus is that of a flow's step.
func stepStatus(step store.Step) store.Status {
	switch {
	case step.Known:
		return known
	case step.Flaky && step.Status == store.Passed:
		return flaky
	}
	return step.Status
}

// flowStatus is that of a step of a suite's run, which stands for a flow.
func flowStatus(step store.Step) store.Status {
	switch step.Status {
	case store.Failed, store.Running:
		return step.Status
	case store.Passed:
		if step.Flaky {
			return flaky
		}
		return stepStatus(step)
	case store.Pending:
		return waitingFlow
	default:
	}
	switch {
	case len(step.Runs) == 0:
		return flowNotRun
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

// statusCounts is "1 failed, 1 flaky, 8 passed".
func statusCounts(counts map[store.Status]int) line {
	var parts []line
	for _, status := range worstFirst {
		parts = append(parts, when(counts[status] > 0, statusLooks[status].tone.of(fmt.Sprintf("%d %s", counts[status], status))))
	}
	return joinWith(", ", parts...)
}

// runStrip has a symbol for each run, the oldest first; runs has the newest first.
func runStrip(runs []store.Run) (strip line) {
	for _, run := range slices.Backward(runs) {
		strip = append(strip, statusSymbol(runStatus(run))...)
	}
	return strip
}
