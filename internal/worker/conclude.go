package worker

import (
	"errors"
	"fmt"
	"iter"
	"slices"
	"strings"

	"github.com/proctor-qa/proctor/flow"
	"github.com/proctor-qa/proctor/internal/text"
	"github.com/proctor-qa/proctor/store"
)

// Conclude applies the rule for a run's status. It failed if a step failed, a
// confirmed bug blocked it, or an open, confirmed finding reaches FailOn. It
// passed only if all its steps on the path passed and there are no gaps, which
// are reasons why the run is not whole. Otherwise it is incomplete. The steps
// of setup and teardown count only through gaps and Ending.Left.
func (s *Session) Conclude(gaps ...string) Ending {
	steps := s.Steps()
	s.mu.Lock()
	defer s.mu.Unlock()
	return conclude(steps, s.recorder.Unresolved(), s.run.FailOn, gaps)
}

func conclude(all []store.Step, unresolved iter.Seq[store.Finding], failOn store.Severity, gaps []string) Ending {
	var steps []store.Step
	for _, step := range all {
		// A failure that a suite has set aside fails nothing, and counts as a step that was carried out.
		if step.Known {
			step.Status = store.Passed
		}
		if step.Phase == flow.PhaseTest {
			steps = append(steps, step)
		}
	}
	if reasons := failureReasons(steps, unresolved, failOn); len(reasons) > 0 {
		return Ending{Status: store.Failed, Reason: strings.Join(append(reasons, gaps...), "; ")}
	}

	for _, status := range []store.Status{store.Blocked, store.Unverified, store.Cancelled, store.Running, store.Pending} {
		// Steps that were never reached are explained by the gap that stopped the run.
		if unproven := withStatus(steps, status); len(unproven) > 0 && (status != store.Pending || len(gaps) == 0) {
			gaps = append(gaps, strings.TrimSuffix(describeSteps(unproven, string(status))+": "+unproven[0].Reason, ": "))
		}
	}
	if len(gaps) == 0 && len(withStatus(steps, store.Passed)) == 0 {
		gaps = []string{"no step was carried out"}
	}
	if len(gaps) > 0 {
		return Ending{Status: store.Incomplete, Reason: strings.Join(slices.Compact(gaps), "; ")}
	}
	return Ending{Status: store.Passed}
}

// failureReasons says why a run failed. It is empty if the run did not fail.
func failureReasons(steps []store.Step, unresolved iter.Seq[store.Finding], failOn store.Severity) (reasons []string) {
	if failed := withStatus(steps, store.Failed); len(failed) > 0 {
		reasons = append(reasons, describeSteps(failed, "failed"))
	}
	severe := map[string]bool{}
	for f := range unresolved {
		switch {
		case f.Unconfirmed:
		case f.Blocking:
			return append(reasons, "a bug blocked the run: "+f.Title)
		case failOn != "" && f.Severity.Reaches(failOn):
			severe[problemID(f)] = true
		}
	}
	if len(reasons) == 0 && len(severe) > 0 {
		reasons = append(reasons, fmt.Sprintf("%s at or above %s", text.Count(len(severe), "open problem"), failOn))
	}
	return reasons
}

// withStop makes sure that a run which was stopped never ends as passed. cause is nil if it was not stopped.
func (e Ending) withStop(cause error) Ending {
	switch {
	case cause == nil:
		return e
	case errors.Is(cause, ErrCancelled):
		return Ending{Status: store.Cancelled, Reason: cause.Error()}
	case e.Status == store.Failed:
		return Ending{Status: store.Failed, Reason: e.Reason + "; then " + cause.Error()}
	}
	return Ending{Status: store.Incomplete, Reason: cause.Error()}
}

// withLeft makes sure that a run which has not cleaned up never ends as passed.
func (e Ending) withLeft(left string) Ending {
	switch {
	case left == "":
	case e.Status == store.Passed:
		e.Status, e.Reason = store.Incomplete, left
	default:
		e.Reason += "; " + left
	}
	return e
}

func withStatus(steps []store.Step, status store.Status) (matching []store.Step) {
	for _, step := range steps {
		if step.Status == status {
			matching = append(matching, step)
		}
	}
	return matching
}

func describeSteps(steps []store.Step, state string) string {
	first := fmt.Sprintf("step %d (%s)", steps[0].Number, steps[0].Title)
	if len(steps) == 1 {
		return first + " " + state
	}
	return fmt.Sprintf("%d steps %s, the first being %s", len(steps), state, first)
}
