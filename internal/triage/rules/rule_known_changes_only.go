package rules

// This rule is the last, and decides on everything.
var knownChangesOnly = Rule{
	Name:   KnownChangesOnly,
	Text:   "Change only locators, missing awaits, waits for a condition, comments and assertion messages.",
	decide: decideKnownChangesOnly,
}

func decideKnownChangesOnly(d *difference) decision {
	switch {
	case d.is(testAdded) && d.strict && d.tests.now.body != nil:
		return cannotJudge("a repair does not add tests: %s", quote(d.tests.now.title()))
	case d.is(newCode) && d.strict && d.tests.now.body == nil:
		return cannotJudge("a repair adds no code that the tests do not run: %s", d.code())
	case d.is(fileChanged, testAdded, newCode), d.is(stepRemoved) && d.was.kind == loadStep, d.is(stepAdded) && !d.strict:
		return allow
	case d.is(testTooLong):
		return cannotJudge("%s does too much to be followed", quote(d.tests.now.title()))
	}
	return cannotJudge("what %s does cannot be seen here", d.code())
}
