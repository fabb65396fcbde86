package rules

var noFocus = Rule{"no-focus", "Do not focus tests.", func(d *difference) decision {
	switch {
	case d.step() == nil || d.step().kind != annotationStep || d.step().name() != "only":
	case d.is(stepRemoved):
		return allow
	case d.is(stepAdded), d.is(newCode) && !d.before.hasCode(d.now.site()):
		return weakens("a test is focused, so that the others do not run")
	}
	return noDecision
}}
