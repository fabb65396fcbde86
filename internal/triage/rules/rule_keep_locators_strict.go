package rules

import (
	"fmt"
	"slices"
	"strings"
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
	old := locatorOf(d.old)
	next := locatorOf(d.next)
	lost, gained := old.diff(next)
	if isActedOn(d) {
		// In an action, hasNot can only narrow the locator. In an assertion it could hide the element that is wrong.
		next.constraints = slices.Concat(next.scope(), filter(next.own(), func(c constraint) bool {
			return !strings.HasPrefix(c.value, "hasNot") || slices.Contains(old.constraints, c)
		}))
	}
	if c := d.was.claim; c != nil && c.negated && c.expectsCount("0") &&
		d.locatorIn == subjectChanged && old.key() == next.key() {
		// To ask for the first match is the same as to ask for a count above zero.
		return allow
	}
	why := whyLooser(old, next)
	guesses := len(next.by(byGuess)) > len(old.by(byGuess))
	isAlternative := func(c constraint) bool { return strings.HasPrefix(c.value, ".or(") }
	switch {
	case len(lost) > 0 && len(lost) == len(gained) && every(slices.Concat(lost, gained), isAlternative):
		return cannotJudge("%s: one of its alternatives changed", d.describe())
	case why != "":
		return weakensIf(d.now.kind == assertionStep || guesses && len(lost) == 0 || len(gained) == 0,
			"%s: %s", d.describe(), why)
	case seeksExpectedText(d.now.claim, gained, lost):
		return weakens("%s: it looks for the expected text itself, so any element with that text passes", d.describe())
	case !slices.EqualFunc(old.inputs, next.inputs, same):
		return cannotJudge("%s: it depends on other values, which cannot be known here", d.describe())
	case old.passedText != "" && next.passedText != "" && old.passedText != next.passedText:
		return cannotJudge("%s: the test now gives its helper other data", d.describe())
	case len(gained) == 0 && len(lost) == 0:
		return cannotJudge("%s: its parts are put together in another way", d.describe())
	case len(gained) == 0:
	case isNeighbour(d, old, next):
		return cannotJudge("%s: the same code already uses it for another element", d.describe())
	case d.locatorIn == conditionChanged && !d.renames[renameKey(d)].mustMatch:
		return cannotJudge("%s: it decides what the test goes on to do, and nothing shows that it matches anything",
			d.describe())
	case toleratesAbsence(d) && !d.renames[renameKey(d)].mustMatch:
		isNarrowedOrRenamed := len(lost) == 0 || len(lost) == len(gained) && lost[0].by == gained[0].by
		return weakensIf(isNarrowedOrRenamed && d.now.kind == assertionStep && d.isUnexplained(),
			"%s: the test also passes if it matches nothing, and nothing shows that it does", d.describe())
	}
	return allow
}

func seeksExpectedText(c *claim, gained, lost []constraint) bool {
	if c == nil {
		return false
	}
	texts := &locator{}
	for _, value := range c.expected {
		for _, item := range value.items() {
			if item.is(kString) || item.is(kRegex) || item.is(kTemplate) {
				texts.addConstraint(byText, item)
			}
		}
	}
	return slices.ContainsFunc(gained, func(g constraint) bool {
		isNew := !slices.ContainsFunc(lost, func(l constraint) bool { return l.isWording() && l.value == g.value })
		return isNew && slices.ContainsFunc(texts.constraints, func(expected constraint) bool {
			return g.isText() && overlaps(g, expected) || g.by == byLabel && normalText(g) == normalText(expected)
		})
	})
}

// isNeighbour reports whether the test or the page object already had the new locator
// beside the old one: then they were two elements, and this is not a rename.
func isNeighbour(d *difference, old, next *locator) bool {
	isNext := func(n *node) bool { return locatorOf(n) != nil && locatorOf(n).key() == next.key() }
	if was, now := d.old.origin(), d.next.origin(); was != nil && now != nil && !same(was, now) && was.parent.is(kAssign) {
		isField := func(n *node) bool { return n.is(kAssign) && same(n.last(), now) }
		if was.enclosing(kClass).contains(isField) {
			return true
		}
	}
	return old.key() != next.key() &&
		slices.ContainsFunc(d.tests.was.steps, func(s *step) bool { return isNext(s.element()) })
}

func overlaps(sought, expected constraint) bool {
	if expected.pattern {
		if pattern := compilePattern(expected.value + "i"); pattern == nil || pattern.MatchString(normalText(sought)) {
			return true
		}
	}
	a := normalText(sought)
	b := normalText(expected)
	return b != "" && (strings.Contains(b, a) || strings.Contains(a, b))
}

var (
	containers = wordSet(`* html body main div span section article :root :scope #root #app #__next #main
		#content #page .app .container .page .content .wrapper .main document application generic none presentation
		root app page content container layout wrapper`)
	// landmarks are rare enough on a page to stand without a name.
	landmarks = wordSet(`status alert alertdialog dialog heading h1 searchbox progressbar timer log tooltip output`)
)

// whyLooser says why next may match where old rightly did not, or is "".
func whyLooser(old, next *locator) string {
	lost, gained := old.diff(next)
	for _, g := range gained {
		switch {
		case g.by == byGuess:
			return fmt.Sprintf("it adds %s; name the one element that is meant", g.value)
		case g.pattern && !plainPattern().MatchString(g.value):
			return fmt.Sprintf("the pattern %s can match more than one text; write the text out", g.value)
		case normalText(g) == "" && g.by != byFrame:
			return "an empty " + g.by + " matches everything"
		}
		for _, l := range lost {
			if why := whyTextIsLooser(l, g); why != "" {
				return why
			}
		}
	}
	for _, scope := range old.scope() {
		hasItsText := func(c constraint) bool { return strings.Contains(normalText(c), normalText(scope)) }
		if scope.isText() && next.ownStart == 0 && !slices.ContainsFunc(next.constraints, hasItsText) {
			return fmt.Sprintf("it no longer looks within %q", scope.value)
		}
	}
	for _, l := range lost {
		// To drop a guess is stricter, unless it left elements out or asked for a later one.
		isNeeded := l.by != byGuess || strings.HasPrefix(l.value, "hasNot") || strings.HasPrefix(l.value, ".nth(")
		isKept := slices.ContainsFunc(gained, func(g constraint) bool {
			return g.isText() || strings.Contains(normalText(g), normalText(l))
		})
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
	case normalText(old) != normalText(next) && strings.Contains(normalText(old), normalText(next)):
		return fmt.Sprintf("%q matches all that %q did, and more; add exact: true if that is the whole text",
			next.value, old.value)
	}
	return ""
}

// whyBroader says why next no longer singles out one element, or is "".
func whyBroader(old, next *locator) string {
	was, now := old.own(), next.own()
	had := func(matches func(constraint) bool) bool { return slices.ContainsFunc(was, matches) }
	has := func(matches func(constraint) bool) bool { return slices.ContainsFunc(now, matches) }
	isWholePage := func(c constraint) bool {
		return isContainer(c) && c.by != byCSS && (c.value == "body" || c.value == "html" || c.value == "main")
	}
	holdsOld := func(c constraint) bool {
		outer := c
		outer.inner = false
		return c.inner && slices.Contains(was, outer)
	}
	namesItself := func(c constraint) bool { return namesElement(c) && !c.inner }
	isOldScope := len(now) > 0 && every(now, func(c constraint) bool { return slices.Contains(old.scope(), c) })
	// Playwright fails if a named row or card has more than one such control.
	isOnlyControl := has(isControl) && slices.ContainsFunc(next.scope(), namesElement)
	isLandmark := has(func(c constraint) bool { return landmarks[c.value] }) && !had(constraint.isText)
	switch {
	case slices.Equal(was, now):
		return ""
	case has(isWholePage), has(holdsOld), has(isContainer) && !has(namesItself), isOldScope:
		return "it points at a container, not at the element"
	case has(namesElement), isOnlyControl, isLandmark, len(now) > 0 && !had(namesElement):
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
