package rules

import "fmt"

// renameUse is what the uses of a renamed locator will show when the tests run.
type renameUse struct {
	// mustMatch means that a test fails if it matches nothing; mustBeRight, that one acts on it or checks its content.
	mustMatch, mustBeRight bool
}

// renameKey names the change of a locator alone, so that it is recognised wherever it is made.
func renameKey(d *difference) string {
	lost, gained := locatorOf(d.old).diff(locatorOf(d.next))
	return fmt.Sprint(withoutGuesses(lost), withoutGuesses(gained))
}

func findRenames(differences []*difference) map[string]renameUse {
	uses := map[string]renameUse{}
	for _, d := range differences {
		if d.is(locatorChanged) && !toleratesAbsence(d) && (isActedOn(d) || d.locatorIn == subjectChanged) {
			isTested := isActedOn(d) || len(d.now.claim.expected) > 0 && d.now.claim.matcher != "toHaveCount"
			uses[renameKey(d)] = renameUse{true, isTested || uses[renameKey(d)].mustBeRight}
		}
	}
	return uses
}

func isActedOn(d *difference) bool { return actions[d.now.name()] && d.now.element() == d.next }

// toleratesAbsence reports whether the step goes well when its changed locator matches nothing.
func toleratesAbsence(d *difference) bool {
	return d.locatorIn == conditionChanged || d.now.isCaught() || d.now.claim != nil && d.now.claim.holdsWithoutElement()
}
