package rules

import (
	"slices"
)

var noSleeps = Rule{"no-sleeps", "Do not add fixed waits.", func(d *difference) verdict {
	old, wasNumber := d.old.number()
	next, isNumber := d.next.number()
	switch {
	case d.is(stepAdded) && isSleep(d.now):
		// After a new action it is part of new work. Elsewhere it hides a race that the test showed.
		return weakensIf(!slices.Contains(d.tests.added, d.now.after) || isSleep(d.now.after), "a fixed wait, not one for what the test needs: %s", d.code())
	case d.is(stepRemoved) && isSleep(d.was), d.is(argumentChanged, optionChanged) && d.old.is(kString, "networkidle"):
		if check := d.nextClaim(); check != nil && check.holdsWithoutElement() {
			return unsure("without %s, the next assertion can pass before anything has happened", d.was.site().code())
		}
		return allow
	case d.is(argumentChanged, optionChanged) && d.next.is(kString, "networkidle"):
		return weakens("%s", d.summary())
	case d.sets("delay"), d.is(argumentChanged) && isSleep(d.now):
		if d.next == nil || wasNumber && isNumber && next < old {
			return allow
		}
		return weakensIf(isNumber && d.key == "", "%s", d.summary())
	}
	return none
}}

// isSleep counts networkidle too: it waits for half a second of quiet.
func isSleep(s *step) bool {
	return s.name() == "waitForTimeout" || s.name() == "pause" || s.name() == "setTimeout" && s.term.root().is(kIdent, "setTimeout") ||
		s.term.root().is(kImport, "timers/promises") && s.term.is(kCall) || s.name() == "Promise" && len(s.inner) > 0 && every(s.inner, isSleep) ||
		s.name() == "waitForLoadState" && at(s.term.kids, 1).is(kString, "networkidle")
}

// nextClaim is the claim that the test now makes first after the place of a sleep, if no action comes before it.
func (d *difference) nextClaim() *claim {
	steps := d.tests.was.steps
	for _, s := range steps[slices.Index(steps, d.was)+1:] {
		if twin := d.tests.twins[s]; twin != nil {
			if i := slices.Index(d.tests.now.steps, twin); i > 0 && slices.Contains(d.tests.added, d.tests.now.steps[i-1]) {
				return d.tests.now.steps[i-1].claim
			}
			return twin.claim
		}
	}
	return nil
}
