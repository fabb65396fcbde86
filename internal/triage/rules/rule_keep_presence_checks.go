package rules

import (
	"maps"
	"slices"
	"strings"

	"github.com/proctor-qa/proctor/internal/lazy"
)

var keepPresenceChecks = Rule{
	Name: "keep-presence-checks",
	Text: "Where an assertion only asks that an element is there, its locator is the check. " +
		"Change it only to one that the page shows to be the same element.",
	decide: decideKeepPresenceChecks,
}

func decideKeepPresenceChecks(d *difference) decision {
	if !d.is(locatorChanged) || d.locator.usedAs != subjectChanged {
		return noDecision
	}
	old := d.locator.old
	next := d.locator.next
	c := d.now.claim
	// With no value to compare, as in toBeEnabled, a text alone is all that tells one paragraph from another.
	isOnlyCheck := c.isPresence() || len(c.expected) == 0 && !c.negated && old.isTextAlone()
	isCounted := (c.matcher == "toHaveCount" || c.readsList()) && at(c.expected, 0).is(kNumber) && !c.holdsWithoutElement()
	if !isOnlyCheck && !isCounted {
		return noDecision
	}
	// Where the old text was only a part, a longer one is narrower.
	isKept := func(l constraint) bool {
		return l.isWording() && next.all.has(func(k constraint) bool {
			return k.isWording() && (k.text() == l.text() || !l.isWhole() && k.includes(l))
		})
	}
	lost := slices.DeleteFunc(d.locator.lost.without(byGuess), isKept)
	gained := d.locator.gained.without(byGuess)
	was := wordsOf(lost.String())
	now := wordsOf(gained.String())
	saysLess := len(now) < len(was) && every(now.sorted(), was.has)
	keepsStates := maps.Equal(statesIn(was), statesIn(now))
	losesName := old.own.has(namesElement) && !next.own.has(namesElement)
	isBroader := losesName || old.all.has(namesElement) && !next.all.has(namesElement)
	if keepsStates && !saysLess && (!isOnlyCheck && !isBroader || isOnlyCheck && d.knows(mustBeRight(d.locator.key()))) {
		// It looks like a rename, and the tests will show whether it is right.
		return noDecision
	}
	isAssertion := d.now.kind == assertionStep
	switch text := slices.IndexFunc(lost, constraint.isWording); {
	case len(lost) == 0, len(gained) == 0, whyLooser(d.locator) != "" && text < 0:
		// It is narrower, or keep-locators-strict has a reason to refuse it.
		return noDecision
	case next.isTextAlone() && text < 0 && old.all.has(constraint.isText):
		return weakensIf(isAssertion, "%s: any element with that text passes, such as one in a footer", d.describe())
	case text >= 0:
		isOtherText := gained.has(constraint.isWording) && d.isUnexplained()
		return weakensIf(isAssertion && (isOtherText || whyLooser(d.locator) != ""),
			"%s: the text %q is what the test expects to see", d.describe(), lost[text].value)
	case saysLess:
		return weakensIf(isAssertion, "%s: it says less about the element that must be there", d.describe())
	case losesName:
		// The application may have just given its message a role. That role does not tell success from failure.
		isMessage := len(statesIn(was)) == 0 && (now["alert"] || now["status"]) && d.changesApplication()
		return weakensIf(isAssertion && !isMessage, "%s: any such element passes", d.describe())
	case showsSameElement(d.review, old, next):
		return noDecision
	}
	isOtherState := !keepsStates && (len(statesIn(now)) > 0 || lost[0].by == gained[0].by && d.isUnexplained())
	return weakensIf(isAssertion && isOtherState,
		"%s: the locator is all that is checked, and nothing shows that this is the same element", d.describe())
}

func (l *locator) isTextAlone() bool { return every(l.own, constraint.isText) }

var wordPattern = lazy.Regexp(`\p{Lu}?[\p{Ll}\pN]+|[\pL\pN]+`)

// wordsOf splits names such as alert-success and alertSuccess.
func wordsOf(text string) set {
	return setOf(mapped(wordPattern().FindAllString(text, -1), strings.ToLower))
}

const failureWords = "error danger fail failed failure invalid denied declined rejected"

// stateWords are the words that say how something went or stands. Those of one entry mean the same.
var stateWords = []string{
	"success successful succeeded ok done complete completed",
	failureWords, "warning warn", "info", "pending loading spinner",
	"active selected current", "inactive", "enabled", "disabled", "open expanded", "closed collapsed",
	"paid", "unpaid", "empty", "online", "offline", "valid", "not no",
}

func statesIn(names set) set {
	return setOf(filter(stateWords, func(synonyms string) bool { return names.hasAny(strings.Fields(synonyms)) }))
}

// showsSameElement looks at the pages on which the tests failed. The new locator must match one element
// there, and the old one that or none. The element must have a word of the old name, and the same state.
func showsSameElement(r *review, old, next *locator) bool {
	return slices.ContainsFunc(r.project.Pages, func(page string) bool {
		was := old.matchesIn(page)
		now := next.matchesIn(page)
		if len(now) != 1 || len(was) > 0 {
			return len(now) == 1 && slices.Contains(was, now[0])
		}
		name := wordsOf(old.own.String())
		shown := wordsOf(markupPattern().ReplaceAllString(now[0], " "))
		shownStates := statesIn(shown)
		oldStates := statesIn(name)
		keepsStates := maps.Equal(oldStates, statesIn(wordsOf(next.own.String()))) || maps.Equal(oldStates, shownStates)
		isFailure := shownStates[failureWords] && !oldStates[failureWords]
		return overlap(name, shown) > 0 && !isFailure && (len(oldStates) == 0 || keepsStates)
	})
}

var (
	elementLine      = lazy.Regexp(`^\s*<([\w-]+)((?: [\w-]+="(?:[^"\\]|\\.)*")*)>(.*)`)
	attributePattern = lazy.Regexp(` ([\w-]+)="((?:[^"\\]|\\.)*)"`)
	markupPattern    = lazy.Regexp(`<[\w-]+| [\w-]+=`)
)

// matchesIn lists the lines of a page's outline whose element the locator may mean. Scopes are not looked at.
func (l *locator) matchesIn(page string) []string {
	return filter(strings.Split(page, "\n"), func(line string) bool {
		m := elementLine().FindStringSubmatch(line)
		if m == nil {
			return false
		}
		element := constraints{{by: byTag, value: m[1]}}
		for _, a := range attributePattern().FindAllStringSubmatch(m[2], -1) {
			element = append(element, attributeConstraint(a[1], a[2]))
			for _, class := range strings.Fields(a[2]) {
				if a[1] == "class" {
					element = append(element, constraint{by: byCSS, value: "." + class})
				}
			}
		}
		return every(l.own, func(c constraint) bool {
			// The outline has no role that only a tag implies.
			return slices.Contains(element, c) ||
				c.isWording() && strings.Contains(strings.ToLower(line), c.text()) ||
				c.by == byRole && len(element.by(byRole)) == 0 && len(l.own) > 1 || c.value == firstMatch
		})
	})
}
