package rules

import (
	"slices"
)

var keepAssertions = Rule{"keep-assertions", "Every assertion stays, and checks the same thing.", func(d *difference) verdict {
	switch {
	case d.is(stepAdded) && d.now.kind == asserting:
		// A matcher of the suite's own, or a callback, can do anything.
		if isBuiltInMatcher(d.now.name()) && every(d.now.inner, (*step).isCheck) {
			return allow
		}
	case d.is(stepRemoved) && d.was.isCheck() && d.isCheckedElsewhere(d.was):
		return unsure("%s has moved to another test", d.code())
	case d.is(stepRemoved) && d.was.isCheck():
		return d.judgeLostAssertion()
	case d.is(stepMoved) && d.now.isCheck():
		return unsure("%s now checks the page at another moment", d.code())
	case d.is(subjectChanged):
		// A constant, or a fallback to one, passes whatever the application does.
		isFixed := d.next != nil && d.next == d.now.claim.subject && !d.next.contains(isComputed) && d.old.contains(isComputed)
		hasFallback := (d.next.is(kCond) || d.next.is(kBinary, "||", "??")) && slices.ContainsFunc(d.next.kids, func(n *node) bool {
			return same(n, at(d.now.claim.expected, 0)) || n.is(kKeyword, "true")
		})
		return weakensIf(isFixed || hasFallback, "%s", d.summary())
	}
	return none
}}

func (d *difference) judgeLostAssertion() verdict {
	c := d.was.claim
	if c == nil {
		return weakensIf(d.was.kind != throwing || !slices.ContainsFunc(d.tests.added, (*step).isCheck), "%s is gone", d.code())
	}
	sameElement := func(s *step) bool {
		return s.element() != nil && same(identity(s.element()), identity(c.subject)) && !s.isDead()
	}
	for _, s := range d.tests.now.steps {
		isFirm := s.kind == asserting && s.unawaited == 0 && len(s.conditions) == 0 && !s.claim.soft && d.tests.atSameMoment(d.was, s)
		if isFirm && same(identity(s.claim.subject), identity(c.subject)) && (s.claim.key() == c.key() || implies(s.claim, c)) {
			return allow
		}
	}
	// A later action on the element needs it too, and code that is not followed may make the check.
	isImplied := c.isPresence() && slices.ContainsFunc(d.tests.now.steps, func(s *step) bool {
		return sameElement(s) && (s.claim == nil || !s.claim.holdsWithoutElement()) && (d.tests.atSameMoment(d.was, s.after))
	})
	isHandedOn := slices.ContainsFunc(d.tests.added, func(s *step) bool {
		return s.kind == acting && s.term.is(kCall) && slices.ContainsFunc(s.term.args(), func(arg *node) bool { return same(arg, c.subject) || same(arg, at(c.expected, 0)) })
	})
	isReplaced := d.changesApplication() && len(filter(d.tests.added, (*step).isCheck)) >= len(filter(d.tests.removed, (*step).isCheck))
	return weakensIf(!isImplied && !isHandedOn && !isReplaced && c.matcher != "toPass", "%s is gone", d.code())
}

// isCheckedElsewhere reports whether a test gained the assertion that another lost.
func (r *review) isCheckedElsewhere(lost *step) bool {
	if r.gained == nil {
		r.gained = map[uint64]bool{}
		for _, d := range r.differences {
			if d.is(stepAdded, newCode) && d.now.kind == asserting && d.tests.now.body != nil && len(d.now.conditions) == 0 && !d.tests.now.isMarked("skip", "fixme", "fail") &&
				slices.Contains(d.tests.now.own, d.now) {
				r.gained[d.now.claim.key()] = true
			}
		}
	}
	return lost.claim != nil && r.gained[lost.claim.key()]
}
