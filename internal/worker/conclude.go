package worker

import (
	"fmt"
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
	steps := slices.DeleteFunc(s.Steps(), func(step store.Step) bool { return step.Phase != flow.PhaseTest })
	s.mu.Lock()
	failOn := s.run.FailOn
	blocker, blocked := s.blocker()
	severe := s.openProblems(func(f store.Finding) bool { return !f.Unconfirmed && failOn != "" && f.Severity.Reaches(failOn) })
	s.mu.Unlock()

	// A failure that a suite has set aside fails nothing, and counts as a step that was carried out.
	for i, step := range steps {
		if step.Known {
			steps[i].Status = store.Passed
		}
	}
	var faults []string
	if failed := withStatus(steps, store.Failed); len(failed) > 0 {
		faults = append(faults, describeSteps(failed, "failed"))
	}
	if blocked {
		faults = append(faults, "a bug blocked the run: "+blocker)
	}
	if len(faults) == 0 && severe > 0 {
		faults = append(faults, fmt.Sprintf("%s at or above %s", text.Count(severe, "open problem"), failOn))
	}
	if len(faults) > 0 {
		return Ending{Status: store.Failed, Reason: strings.Join(append(faults, gaps...), "; ")}
	}

	for _, status := range []store.Status{store.Blocked, store.Unverified, store.Cancelled, store.Running, store.Pending} {
		// What was never reached is explained by the gap that stopped the run.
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
