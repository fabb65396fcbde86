package rules

import "slices"

var noSleeps = Rule{"no-sleeps", "Do not add fixed waits.", func(d *difference) decision {
	switch {
	case d.is(stepAdded) && isSleep(d.now):
		// After a new action it is part of new work. Elsewhere it hides a race that the test showed.
		return weakensIf(!slices.Contains(d.tests.added, d.now.previousAction) || isSleep(d.now.previousAction),
			"a fixed wait, not one for what the test needs: %s", d.code())
	case d.is(stepRemoved) && isSleep(d.was), d.is(argumentChanged, optionChanged) && d.old.is(kString, "networkidle"):
		if check := d.tests.successor(d.was).claim; check != nil && check.holdsWithoutElement() {
			return cannotJudge("without %s, the next assertion can pass before anything has happened", d.was.site().code())
		}
		return allow
	case d.is(argumentChanged, optionChanged) && d.next.is(kString, "networkidle"):
		return weakens("%s", d.describe())
	case d.changesOption("delay"), d.is(argumentChanged) && isSleep(d.now):
		if d.next == nil || isLower(d.old, d.next) {
			return allow
		}
		return weakensIf(d.next.is(kNumber) && d.key == "", "%s", d.describe())
	}
	return noDecision
}}

// isSleep counts networkidle too: it waits for half a second of quiet.
func isSleep(s *step) bool {
	return s.name() == "waitForTimeout" || s.name() == "pause" ||
		s.name() == "setTimeout" && s.term.root().is(kIdent, "setTimeout") ||
		s.term.root().is(kImport, "timers/promises") && s.term.is(kCall) ||
		s.name() == "Promise" && len(s.inner) > 0 && every(s.inner, isSleep) ||
		s.name() == "waitForLoadState" && at(s.term.kids, 1).is(kString, "networkidle")
}
