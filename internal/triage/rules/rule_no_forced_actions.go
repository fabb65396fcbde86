package rules

var noForcedActions = Rule{"no-forced-actions", "Do not turn off actionability checks.", func(d *difference) decision {
	switch {
	case d.changesOption("force") && !d.next.isSet():
		return allow
	case d.changesOption("force", "trial"):
		return weakensIf(d.next.isSet(), "%s", d.describe())
	case d.is(argumentChanged) && d.now.name() == "dispatchEvent" && d.was.name() != "dispatchEvent":
		return weakens("%s", d.describe())
	case d.is(stepAdded) && (d.now.name() == "dispatchEvent" || d.now.options().property("force") != nil):
		return cannotJudge("a new action is forced: %s", d.code())
	}
	return noDecision
}}
