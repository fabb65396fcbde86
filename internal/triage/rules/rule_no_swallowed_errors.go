package rules

var noSwallowedErrors = Rule{
	Name:   "no-swallowed-errors",
	Text:   "Do not add code that hides an error.",
	decide: decideNoSwallowedErrors,
}

func decideNoSwallowedErrors(d *difference) decision {
	switch {
	case d.is(conditionRemoved) && d.condition.kind == inTry:
		return allow
	case d.is(conditionAdded) && d.condition.kind == inTry:
		return weakens("an error no longer fails the test: %s", d.condition.at.code())
	case d.is(stepAdded) && d.now.term.contains(isErrorList):
		return weakens("new code changes the test's errors: %s", d.code())
	}
	return noDecision
}

func isErrorList(n *node) bool { return n.is(kMember, "errors") && n.kids[0].method() == "info" }
