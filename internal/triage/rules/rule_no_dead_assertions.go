package rules

var noDeadAssertions = Rule{"no-dead-assertions", "Every assertion still runs.", func(d *difference) verdict {
	if d.is(stepAdded) && d.now.isUnder(inTry) && d.now.kind != acting {
		return unsure("a new statement in a try block can skip the rest of it: %s", d.code())
	}
	if !d.is(conditionAdded, conditionRemoved, conditionChanged) {
		return none
	}
	c, isCheck := d.condition, d.now.isCheck() || d.now.name() == testStep
	switch {
	case d.is(conditionRemoved) && isCheck && c.kind == inBranch:
		return allow
	case c.isDead():
		return weakensIf(isCheck, "%s keeps steps of the test from running", c.at.code())
	case d.is(conditionAdded) && c.kind == inBranch:
		return weakensIf(isCheck, "steps that always ran now depend on %s", c.at.code())
	case d.is(conditionChanged) && isCheck:
		// With one more demand in it, a condition holds less often.
		isNarrower := c.kind == inBranch && d.next.is(kBinary, "&&") && d.next.contains(func(n *node) bool { return same(n, d.old) })
		return weakensIf(isNarrower, "what decides whether assertions run has changed: %s", c.at.code())
	case isCheck:
		return unsure("assertions may now run more or less often: %s", c.at.code())
	}
	return none
}}
