package rules

import "slices"

var keepAssertions = Rule{
	Name:   "keep-assertions",
	Text:   "Every assertion stays, and checks the same thing.",
	decide: decideKeepAssertions,
}

func decideKeepAssertions(d *difference) decision {
	switch {
	case d.is(stepAdded) && d.now.kind == assertionStep:
		// A matcher of the suite's own, or a callback, can do anything.
		if isBuiltInMatcher(d.now.name()) && every(d.now.inner, (*step).isCheck) {
			return allow
		}
	case d.is(stepRemoved) && d.was.isCheck():
		return decideOnLostAssertion(d)
	case d.is(stepMoved) && d.now.isCheck():
		return cannotJudge("%s now checks the page at another moment", d.code())
	case d.is(subjectChanged):
		// A constant, or a fallback to one, passes whatever the application does.
		isFixed := d.next != nil && d.next == d.now.claim.subject &&
			!d.next.contains(isComputed) && d.old.contains(isComputed)
		hasFallback := d.next.is(kOperation, "?:", "||", "??") &&
			slices.ContainsFunc(d.next.kids, func(n *node) bool {
				return same(n, at(d.now.claim.expected, 0)) || n.is(kKeyword, "true")
			})
		isFiltered := d.was.claim.holdsForFewerItems() && d.now.claim.holdsForFewerItems() && isPartOf(d.next, d.old.equals)
		return weakensIf(isFixed || hasFallback || isFiltered, "%s", d.describe())
	}
	return noDecision
}

// isPartOf reports whether a list is what filter or slice leave of one that matches.
func isPartOf(list *node, matches func(*node) bool) bool {
	return (list.method() == "filter" || list.method() == "slice" && len(list.args()) > 0) &&
		(matches(list.receiver()) || isPartOf(list.receiver(), matches))
}

func decideOnLostAssertion(d *difference) decision {
	c := d.was.claim
	addedChecks := filter(d.tests.added, (*step).isCheck)
	if c == nil {
		return weakensIf(d.was.kind != throwStep || len(addedChecks) == 0, "%s is gone", d.code())
	}
	stillClaims := func(s *step) bool {
		isFirm := s.kind == assertionStep && s.unawaited == 0 &&
			len(s.conditions) == 0 && !s.claim.soft && d.tests.atSameMoment(d.was, s)
		return isFirm && same(subjectKey(s.claim.subject), subjectKey(c.subject)) &&
			(same(s.key(), c.key()) || implies(s.claim, c))
	}
	// Code that is not followed may make the check.
	takesOver := func(s *step) bool {
		return s.kind == actionStep &&
			(slices.ContainsFunc(s.term.kids, c.subject.equals) || slices.ContainsFunc(s.term.kids, at(c.expected, 0).equals))
	}
	switch {
	case slices.ContainsFunc(d.tests.now.steps, stillClaims):
		return allow
	case d.knows(gainedClaim(c.key().hash)):
		return cannotJudge("%s has moved to another test", d.code())
	}
	isReplaced := d.changesApplication() && len(addedChecks) >= len(filter(d.tests.removed, (*step).isCheck))
	mayBeKept := isReplaced || nextStepWaitsToo(d) ||
		slices.ContainsFunc(d.tests.added, takesOver) || c.matcher == "toPass"
	return weakensIf(!mayBeKept, "%s is gone", d.code())
}

func noteGainedClaim(d *difference) {
	isNew := d.is(stepAdded, newCode) && d.now.kind == assertionStep && len(d.now.conditions) == 0
	if isNew && slices.Contains(d.tests.now.bodySteps, d.now) &&
		d.tests.now.body != nil && !d.tests.now.isAnnotated("skip", "fixme", "fail") {
		d.facts[gainedClaim(d.now.key().hash)] = d.tests.now.title()
	}
}
