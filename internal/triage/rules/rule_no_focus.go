package rules

var noFocus = Rule{"no-focus", "Do not focus tests.", func(d *difference) verdict {
	switch {
	case d.step() == nil || d.step().kind != marking || d.step().name() != "only":
	case d.is(stepRemoved):
		return allow
	case d.is(stepAdded), d.is(newCode) && !d.existedBefore(d.now):
		return weakens("a test is focused, so that the others do not run")
	}
	return none
}}
