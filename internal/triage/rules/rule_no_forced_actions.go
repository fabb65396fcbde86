package rules

var noForcedActions = Rule{"no-forced-actions", "Do not turn off actionability checks.", func(d *difference) verdict {
	switch {
	case d.sets("force") && (d.next == nil || d.next.isFalse()):
		return allow
	case d.sets("force", "trial"):
		return weakensIf(d.next != nil && !d.next.isFalse(), "%s", d.summary())
	case d.is(argumentChanged) && d.now.name() == "dispatchEvent" && d.was.name() != "dispatchEvent":
		return weakens("%s", d.summary())
	case d.is(stepAdded) && (d.now.name() == "dispatchEvent" || d.now.option(func(key string) bool { return key == "force" }) != nil):
		return unsure("a new action is forced: %s", d.code())
	}
	return none
}}
