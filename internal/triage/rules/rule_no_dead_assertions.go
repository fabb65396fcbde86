package rules

var noDeadAssertions = Rule{"no-dead-assertions", "Every assertion still runs.", func(d *difference) decision {
	if d.is(stepAdded) && d.now.isCaught() && d.now.kind != actionStep {
		return cannotJudge("a new statement in a try block can skip the rest of it: %s", d.code())
	}
	if !d.is(conditionAdded, conditionRemoved, conditionChanged) {
		return noDecision
	}
	c := d.condition
	isCheck := d.now.isCheck() || d.now.name() == declaredStepName
	switch {
	case d.is(conditionRemoved) && isCheck && c.kind == inBranch:
		return allow
	case c.isDead():
		return weakensIf(isCheck, "%s keeps steps of the test from running", c.at.code())
	case d.is(conditionAdded) && c.kind == inBranch:
		return weakensIf(isCheck, "steps that always ran now depend on %s", c.at.code())
	case d.is(conditionChanged) && isCheck:
		// With one more demand in it, a condition holds less often.
		isNarrower := c.kind == inBranch && d.next.is(kOperation, "&&") && d.next.contains(d.old.equals)
		return weakensIf(isNarrower, "what decides whether assertions run has changed: %s", c.at.code())
	case isCheck:
		return cannotJudge("assertions may now run more or less often: %s", c.at.code())
	}
	return noDecision
}}
