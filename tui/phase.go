package tui

import (
	"cmp"

	"github.com/proctor-qa/proctor/flow"
)

// testPhase is what the screens call the phase of the steps that test.
const testPhase = "test"

var phaseMeanings = map[flow.Phase]string{
	flow.PhaseSetup:    "Setup: it must pass before any test step starts.",
	flow.PhaseTeardown: "Teardown: it comes last, however the run went.",
}

func phaseName(phase flow.Phase) string { return cmp.Or(string(phase), testPhase) }

// phaseHeading returns a heading where a new phase begins. A flow that has only test steps gets none.
func phaseHeading(before, phase flow.Phase) line {
	return showIf(before != phase, dim.of(phaseName(phase)))
}

// phaseList returns the list of a phase's steps, and the index in AllSteps at which it starts.
func phaseList(f *flow.Flow, phase flow.Phase) (steps *[]flow.Step, start int) {
	switch phase {
	case flow.PhaseSetup:
		return &f.Setup, 0
	case flow.PhaseTeardown:
		return &f.Teardown, len(f.Setup) + len(f.Steps)
	default:
		return &f.Steps, len(f.Setup)
	}
}

// phaseAt is the phase at an index of AllSteps, and PhaseTest outside it.
func phaseAt(f flow.Flow, index int) flow.Phase {
	if index < 0 || index >= len(f.Setup)+len(f.Steps)+len(f.Teardown) {
		return flow.PhaseTest
	}
	_, phase := f.StepAt(index)
	return phase
}
