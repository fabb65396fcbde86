package rules

import "fmt"

// locatorChange is a locator before and after.
type locatorChange struct {
	// usedAs says where it is used: as the subject, an argument, a condition and so on.
	usedAs    differenceKind
	old, next *locator
	// lost is what only the old one demands, and gained what only the next one does.
	lost, gained constraints
}

func newLocatorChange(usedAs differenceKind, old, next *locator) locatorChange {
	return locatorChange{usedAs, old, next, old.all.minus(next.all), next.all.minus(old.all)}
}

// key names the change alone, so that it is recognised wherever it is made.
func (l locatorChange) key() string {
	return fmt.Sprint([]constraint(l.lost.without(byGuess)), []constraint(l.gained.without(byGuess)))
}

// noteRename notes what the use of a renamed locator will show when the tests run.
func noteRename(d *difference) {
	if d.is(locatorChanged) && !toleratesAbsence(d) && (isActedOn(d) || d.locator.usedAs == subjectChanged) {
		d.facts[mustMatch(d.locator.key())] = d.tests.now.title()
		if isActedOn(d) || len(d.now.claim.expected) > 0 && d.now.claim.matcher != "toHaveCount" {
			d.facts[mustBeRight(d.locator.key())] = d.tests.now.title()
		}
	}
}

func isActedOn(d *difference) bool { return actions[d.now.name()] && d.now.element() == d.next }

// toleratesAbsence reports whether the step goes well when its changed locator matches nothing.
func toleratesAbsence(d *difference) bool {
	return d.locator.usedAs == conditionChanged || d.now.isCaught() ||
		d.now.claim != nil && d.now.claim.holdsWithoutElement()
}
