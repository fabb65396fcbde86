package rules

import (
	"slices"
)

var keepSteps = Rule{"keep-steps", "The actions of a test, their order and their data stay.", func(d *difference) verdict {
	switch {
	case d.step() == nil || d.is(newCode) || d.step().kind == loading:
	case d.is(stepAdded) && d.now.kind == waiting && len(d.now.inner) == 0, d.is(stepRemoved) && d.isNeedlessWait():
		return allow
	case d.is(stepAdded):
		return unsure("a new step: %s", d.code())
	case d.is(stepRemoved):
		return unsure("%s is gone", d.code())
	case d.is(stepMoved):
		return unsure("%s now happens at another moment", d.code())
	case d.is(argumentChanged):
		return unsure("%s", d.summary())
	case d.is(conditionAdded, conditionRemoved, conditionChanged):
		return unsure("what decides whether steps run has changed: %s", d.condition.at.code())
	}
	return none
}}

// isNeedlessWait recognises a wait for an element that the next step waits for by itself.
func (d *difference) isNeedlessWait() bool {
	steps, c := d.tests.was.steps, d.was.claim
	i := slices.Index(steps, d.was) + 1
	if c == nil || !c.isPresence() || i == len(steps) || d.tests.twins[steps[i]] == nil {
		return false
	}
	next := d.tests.twins[steps[i]]
	return next.element() != nil && same(identity(next.element()), identity(c.subject)) &&
		(actions[next.name()] || next.claim != nil && next.claim.read == nil && !next.claim.holdsWithoutElement())
}
