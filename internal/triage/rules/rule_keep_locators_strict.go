package rules

import (
	"fmt"
	"slices"
	"strings"

	"github.com/tdewolff/parse/v2/js"
)

var keepLocatorsStrict = Rule{
	Name: "keep-locators-strict",
	Text: "A locator may follow a rename or get narrower. " +
		"It may not get looser, or look for the expected text itself.",
	decide: decideKeepLocatorsStrict,
}

func decideKeepLocatorsStrict(d *difference) decision {
	if d.kind != locatorChanged {
		return noDecision
	}
	l := d.locator
	lost, gained := l.lost, l.gained
	if c := d.was.claim; c != nil && c.negated && c.expectsCount("0") &&
		l.usedAs == subjectChanged && l.old.key() == l.next.key() {
		// To ask for the first match is the same as to ask for a count above zero.
		return allow
	}
	if isActedOn(d) {
		// In an action, hasNot can only narrow the locator. In an assertion it could hide the element that is wrong.
		exclusions := filter(l.next.own.minus(l.old.all), isExclusion)
		l = newLocatorChange(l.usedAs, l.old, newLocator(l.next.chain.minus(exclusions)))
	}
	why := whyLooser(l)
	guesses := len(l.gained.by(byGuess)) > len(l.lost.by(byGuess))
	isAlternative := func(c constraint) bool { return strings.HasPrefix(c.value, ".or(") }
	switch {
	case len(lost) > 0 && len(lost) == len(gained) && every(slices.Concat(lost, gained), isAlternative):
		return cannotJudge("%s: one of its alternatives changed", d.describe())
	case why != "":
		return weakensIf(d.now.kind == assertionStep || guesses && len(lost) == 0 || len(gained) == 0,
			"%s: %s", d.describe(), why)
	case seeksExpectedText(d.now.claim, gained, lost):
		return weakens("%s: it looks for the expected text itself, so any element with that text passes", d.describe())
	case !slices.EqualFunc(inputsOf(d.old), inputsOf(d.next), same):
		return cannotJudge("%s: it depends on other values, which cannot be known here", d.describe())
	case passedTo(d.old) != "" && passedTo(d.next) != "" && passedTo(d.old) != passedTo(d.next):
		return cannotJudge("%s: the test now gives its helper other data", d.describe())
	case len(gained) == 0 && len(lost) == 0:
		return cannotJudge("%s: its parts are put together in another way", d.describe())
	case len(gained) == 0:
	case isNeighbour(d):
		return cannotJudge("%s: the same code already uses it for another element", d.describe())
	case d.locator.usedAs == conditionChanged && !d.knows(mustMatch(d.locator.key())):
		return cannotJudge("%s: it decides what the test goes on to do, and nothing shows that it matches anything",
			d.describe())
	case toleratesAbsence(d) && !d.knows(mustMatch(d.locator.key())):
		isNarrowedOrRenamed := len(lost) == 0 || len(lost) == len(gained) && lost[0].by == gained[0].by
		return weakensIf(isNarrowedOrRenamed && d.now.kind == assertionStep && d.isUnexplained(),
			"%s: the test also passes if it matches nothing, and nothing shows that it does", d.describe())
	}
	return allow
}

func isExclusion(c constraint) bool { return strings.HasPrefix(c.value, "hasNot") }

// passedTo lists the test's own strings that a helper built into a locator, as in add("mug").
func passedTo(n *node) string {
	return n.passedText + strings.Join(mapped(n.kids, passedTo), "")
}

func seeksExpectedText(c *claim, gained, lost constraints) bool {
	if c == nil {
		return false
	}
	texts := filter(slices.Concat(mapped(c.expected, (*node).items)...), func(item *node) bool {
		return item.is(kString) || item.is(kRegex) || item.is(kTemplate)
	})
	return gained.has(func(g constraint) bool {
		isNew := !lost.has(func(l constraint) bool { return l.isWording() && l.value == g.value })
		return isNew && slices.ContainsFunc(texts, func(expected *node) bool {
			return g.isText() && overlaps(g, expected) || g.by == byLabel && g.text() == seek(byText, expected).text()
		})
	})
}

// isNeighbour reports whether the test or the page object already had the new locator
// beside the old one: then they were two elements, and this is not a rename.
func isNeighbour(d *difference) bool {
	if was, now := d.old.origin, d.next.origin; was != nil &&
		now != nil && !was.equals(now) && isAssignment(was.parent.syntax) {
		isField := func(s *source) bool { return s.equals(now) && isAssignment(s.parent.syntax) }
		if was.enclosing(isA[*js.ClassDecl]).contains(isField) {
			return true
		}
	}
	return d.locator.old.key() != d.locator.next.key() && d.tests.usedLocators()[d.locator.next.key()]
}

func overlaps(sought constraint, expected *node) bool {
	if expected.is(kRegex) {
		if pattern := term(kRegex, expected.text+"i").pattern(); pattern == nil || pattern.MatchString(sought.text()) {
			return true
		}
	}
	text := seek(byText, expected)
	return text.text() != "" && (text.includes(sought) || sought.includes(text))
}

var (
	containers = wordSet(`* html body main div span section article :root :scope #root #app #__next #main
		#content #page .app .container .page .content .wrapper .main document application generic none presentation
		root app page content container layout wrapper`)
	// landmarks are rare enough on a page to stand without a name.
	landmarks = wordSet(`status alert alertdialog dialog heading h1 searchbox progressbar timer log tooltip output`)
)

// whyLooser says why next may match where old rightly did not, or is "".
func whyLooser(change locatorChange) string {
	old := change.old
	next := change.next
	lost := change.lost
	gained := change.gained
	for _, g := range gained {
		switch {
		case g.by == byGuess:
			return fmt.Sprintf("it adds %s; name the one element that is meant", g.value)
		case g.pattern && !plainPattern().MatchString(g.value):
			return fmt.Sprintf("the pattern %s can match more than one text; write the text out", g.value)
		case g.text() == "" && g.by != byFrame:
			return "an empty " + g.by + " matches everything"
		}
		for _, l := range lost {
			if why := whyTextIsLooser(l, g); why != "" {
				return why
			}
		}
	}
	for _, scope := range old.scope {
		if scope.isText() && len(next.scope) == 0 && !next.all.has(func(c constraint) bool { return c.includes(scope) }) {
			return fmt.Sprintf("it no longer looks within %q", scope.value)
		}
	}
	for _, l := range lost {
		// To drop a guess is stricter, unless it left elements out or asked for a later one.
		isNeeded := l.by != byGuess || isExclusion(l) || strings.HasPrefix(l.value, ".nth(")
		isKept := gained.has(func(g constraint) bool { return g.isText() || g.includes(l) })
		if isNeeded && len(gained) == 0 ||
			l.by == byState && !strings.HasPrefix(l.value, "level") || l.by == byFilter && !isKept {
			return fmt.Sprintf("it drops the %s %q", l.by, l.value)
		}
	}
	return whyBroader(old, next)
}

func whyTextIsLooser(old, next constraint) string {
	switch {
	case old.by == byTestID && next.by == byTestID && next.pattern && !next.isWhole():
		return "a pattern matches any test id that contains it"
	case !old.isWording() || !next.isWording() || next.isWhole():
	case old.isWhole():
		return "the text no longer has to match exactly"
	case old.text() != next.text() && old.includes(next):
		return fmt.Sprintf("%q matches all that %q did, and more; add exact: true if that is the whole text",
			next.value, old.value)
	}
	return ""
}

// whyBroader says why next no longer singles out one element, or is "".
func whyBroader(old, next *locator) string {
	was, now := old.own, next.own
	isWholePage := func(c constraint) bool {
		return isContainer(c) && c.by != byCSS && (c.value == "body" || c.value == "html" || c.value == "main")
	}
	holdsOld := func(c constraint) bool {
		outer := c
		outer.inner = false
		return c.inner && slices.Contains(was, outer)
	}
	namesItself := func(c constraint) bool { return namesElement(c) && !c.inner }
	isOldScope := len(now) > 0 && every(now, func(c constraint) bool { return slices.Contains(old.scope, c) })
	// Playwright fails if a named row or card has more than one such control.
	isOnlyControl := now.has(isControl) && next.scope.has(namesElement)
	isLandmark := now.has(func(c constraint) bool { return landmarks[c.value] }) && !was.has(constraint.isText)
	switch {
	case slices.Equal(was, now):
		return ""
	case now.has(isWholePage), now.has(holdsOld), now.has(isContainer) && !now.has(namesItself), isOldScope:
		return "it points at a container, not at the element"
	case now.has(namesElement), isOnlyControl, isLandmark, len(now) > 0 && !was.has(namesElement):
		return ""
	}
	return "it no longer says which element it means"
}

func isContainer(c constraint) bool { return !c.isWording() && containers[c.value] }

// namesElement is false for what many elements have: a tag, a role, a state, or an attribute with any value.
func namesElement(c constraint) bool {
	isBareAttribute := c.by == byCSS && strings.HasPrefix(c.value, "[") && !strings.Contains(c.value, "=")
	return !isContainer(c) && c.by != byTag && c.by != byRole && c.by != byState && c.by != byGuess && !isBareAttribute
}

var controls = wordSet(`button link textbox searchbox checkbox radio combobox switch tab menuitem slider
		spinbutton a input`)

func isControl(c constraint) bool { return (c.by == byRole || c.by == byTag) && controls[c.value] }
