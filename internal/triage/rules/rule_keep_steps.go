package rules

var keepSteps = Rule{
	Name:   "keep-steps",
	Text:   "The actions of a test, their order and their data stay.",
	decide: decideKeepSteps,
}

func decideKeepSteps(d *difference) decision {
	switch {
	case d.step() == nil || d.is(newCode) || d.step().kind == loadStep:
	case d.is(stepAdded) && d.now.kind == waitStep && len(d.now.inner) == 0, d.is(stepRemoved) && nextStepWaitsToo(d):
		return allow
	case d.is(stepAdded):
		return cannotJudge("a new step: %s", d.code())
	case d.is(stepRemoved):
		return cannotJudge("%s is gone", d.code())
	case d.is(stepMoved):
		return cannotJudge("%s now happens at another moment", d.code())
	case d.is(argumentChanged):
		return cannotJudge("%s", d.describe())
	case d.is(conditionAdded, conditionRemoved, conditionChanged):
		return cannotJudge("what decides whether steps run has changed: %s", d.condition.at.code())
	}
	return noDecision
}

// nextStepWaitsToo reports whether a removed step asked for an element that the next step waits for by itself.
func nextStepWaitsToo(d *difference) bool {
	c := d.was.claim
	next := d.tests.successor(d.was)
	if c == nil || !c.isPresence() || next.element() == nil || !same(subjectKey(next.element()), subjectKey(c.subject)) {
		return false
	}
	return actions[next.name()] || next.claim != nil && next.claim.read == nil && !next.claim.holdsWithoutElement()
}
