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

// renameUse is what the uses of a renamed locator will show when the tests run.
type renameUse struct {
	// mustMatch means that a test fails if it matches nothing; mustBeRight, that one acts on it or checks its content.
	mustMatch, mustBeRight bool
}

// key names the change alone, so that it is recognised wherever it is made.
func (l locatorChange) key() string {
	return fmt.Sprint([]constraint(l.lost.without(byGuess)), []constraint(l.gained.without(byGuess)))
}

func findRenames(differences []*difference) map[string]renameUse {
	uses := map[string]renameUse{}
	for _, d := range differences {
		if d.is(locatorChanged) && !toleratesAbsence(d) && (isActedOn(d) || d.locator.usedAs == subjectChanged) {
			isTested := isActedOn(d) || len(d.now.claim.expected) > 0 && d.now.claim.matcher != "toHaveCount"
			uses[d.locator.key()] = renameUse{true, isTested || uses[d.locator.key()].mustBeRight}
		}
	}
	return uses
}

func isActedOn(d *difference) bool { return actions[d.now.name()] && d.now.element() == d.next }

// toleratesAbsence reports whether the step goes well when its changed locator matches nothing.
func toleratesAbsence(d *difference) bool {
	return d.locator.usedAs == conditionChanged || d.now.isCaught() ||
		d.now.claim != nil && d.now.claim.holdsWithoutElement()
}
