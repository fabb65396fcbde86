package rules

import (
	"fmt"
	"slices"
	"strings"
)

var keepLocatorsStrict = Rule{"keep-locators-strict", "A locator may follow a rename or get narrower. It may not get looser, or look for the expected text itself.", func(d *difference) verdict {
	if d.part != locatorChanged {
		return none
	}
	old, next := locatorOf(d.old), locatorOf(d.next)
	gained, lost := next.minus(old), old.minus(next)
	if d.isActedOn() {
		// There an exclusion can only narrow. In an assertion it could hide the element that is wrong.
		next.criteria = slices.Concat(next.criteria[:next.target], filter(next.criteria[next.target:], func(c criterion) bool {
			return !strings.HasPrefix(c.value, "hasNot") || slices.Contains(old.criteria, c)
		}))
	}
	if c := d.was.claim; c != nil && c.negated && c.counts("0") && d.within == subjectChanged && old.key() == next.key() {
		// If there are any, there is a first one.
		return allow
	}
	why := looser(old, next)
	guesses := slices.ContainsFunc(next.minus(old), func(c criterion) bool { return c.by == byGuess })
	switch {
	case why != "" && (d.now.kind == asserting || guesses && len(lost) == 0 || len(gained) == 0):
		return weakens("%s: %s", d.summary(), why)
	case why != "":
		return unsure("%s: %s", d.summary(), why)
	case seeksExpectedText(d.now.claim, gained, lost):
		return weakens("%s: it looks for the expected text itself, so any element with that text passes", d.summary())
	case !slices.EqualFunc(old.inputs, next.inputs, same):
		return unsure("%s: it depends on other values, which cannot be known here", d.summary())
	case old.data != "" && next.data != "" && old.data != next.data:
		return unsure("%s: the test now gives its helper other data", d.summary())
	case len(gained) == 0:
	case d.isNeighbour(old, next):
		return unsure("%s: the same code already uses it for another element", d.summary())
	case d.within == conditionChanged && !d.renames[d.rename()].matches:
		return unsure("%s: it decides what the test goes on to do, and nothing shows that it matches anything", d.summary())
	case d.toleratesAbsence() && !d.renames[d.rename()].matches:
		isRenamed := len(lost) == len(gained) && lost[0].by == gained[0].by
		return weakensIf(isRenamed && d.now.kind == asserting && d.isUnexplained(), "%s: the test also passes if it matches nothing, and nothing shows that it does", d.summary())
	}
	return allow
}}

func seeksExpectedText(c *claim, gained, lost []criterion) bool {
	if c == nil {
		return false
	}
	texts := &locator{}
	for _, value := range c.expected {
		for _, item := range append([]*node{value}, value.kids...) {
			if item.is(kString) || item.is(kRegex) || item == value && item.is(kTemplate) {
				texts.addCriterion(byText, item)
			}
		}
	}
	return slices.ContainsFunc(gained, func(g criterion) bool {
		isNew := !slices.ContainsFunc(lost, func(l criterion) bool { return l.isWording() && l.value == g.value })
		return isNew && slices.ContainsFunc(texts.criteria, func(expected criterion) bool {
			return g.isText() && overlaps(g, expected) || g.by == byLabel && plain(g) == plain(expected)
		})
	})
}

// isNeighbour reports whether the test or the page object already had the new locator
// beside the old one: then they were two elements, and this is not a rename.
func (d *difference) isNeighbour(old, next *locator) bool {
	isNext := func(n *node) bool { return locatorOf(n) != nil && locatorOf(n).key() == next.key() }
	if source := d.old.origin(); source != nil && slices.ContainsFunc(d.earlier.fields[source.enclosing(kClass)], isNext) {
		return true
	}
	return old.key() != next.key() && slices.ContainsFunc(d.tests.was.steps, func(s *step) bool { return isNext(s.element()) })
}

func overlaps(sought, expected criterion) bool {
	if expected.pattern {
		if pattern := compilePattern(expected.value + "i"); pattern == nil || pattern.MatchString(plain(sought)) {
			return true
		}
	}
	a, b := plain(sought), plain(expected)
	return b != "" && (strings.Contains(b, a) || strings.Contains(a, b))
}

var (
	containers = words(`* html body main div span section article :root :scope #root #app #__next #main #content #page .app .container
		.page .content .wrapper .main document application generic none presentation root app page content container layout wrapper`)
	// landmarks are rare enough on a page to stand without a name.
	landmarks = words(`status alert alertdialog dialog heading h1 searchbox progressbar timer log tooltip output`)
)

// looser says why next may match where old rightly did not, or is "".
func looser(old, next *locator) string {
	gained, lost := next.minus(old), old.minus(next)
	for _, g := range gained {
		switch {
		case g.by == byGuess:
			return fmt.Sprintf("it adds %s; name the one element that is meant", g.value)
		case g.pattern && !plainPattern().MatchString(g.value):
			return fmt.Sprintf("the pattern %s can match more than one text; write the text out", g.value)
		case plain(g) == "" && g.by != byFrame:
			return "an empty " + g.by + " matches everything"
		}
		for _, l := range lost {
			if why := looserText(l, g); why != "" {
				return why
			}
		}
	}
	for _, scope := range old.criteria[:old.target] {
		if scope.isText() && next.target == 0 && !slices.ContainsFunc(next.criteria, func(c criterion) bool { return strings.Contains(plain(c), plain(scope)) }) {
			return fmt.Sprintf("it no longer looks within %q", scope.value)
		}
	}
	lost = slices.DeleteFunc(lost, func(l criterion) bool { return l.by == byGuess && !strings.HasPrefix(l.value, "hasNot") })
	if len(gained) == 0 && len(lost) > 0 {
		return fmt.Sprintf("it drops the %s %q", lost[0].by, lost[0].value)
	}
	for _, l := range lost {
		kept := slices.ContainsFunc(gained, func(g criterion) bool { return g.isText() || strings.Contains(plain(g), plain(l)) })
		if l.by == byState && !strings.HasPrefix(l.value, "level") || l.by == byFilter && !kept {
			return fmt.Sprintf("it drops the %s %q", l.by, l.value)
		}
	}
	return broader(old, next)
}

func looserText(old, next criterion) string {
	switch {
	case old.by == byTestID && next.by == byTestID && next.pattern && !next.isWhole():
		return "a pattern matches any test id that contains it"
	case !old.isWording() || !next.isWording() || next.isWhole():
	case old.isWhole():
		return "the text no longer has to match exactly"
	case plain(old) != plain(next) && strings.Contains(plain(old), plain(next)):
		return fmt.Sprintf("%q matches all that %q did, and more; add exact: true if that is the whole text", next.value, old.value)
	}
	return ""
}

// broader catches a locator whose target lost its identity.
func broader(old, next *locator) string {
	was, now := old.criteria[old.target:], next.criteria[next.target:]
	if slices.Equal(was, now) {
		return ""
	}
	wholePage := func(c criterion) bool {
		return isContainer(c) && c.by != byCSS && (c.value == "body" || c.value == "html" || c.value == "main")
	}
	holdsOld := func(c criterion) bool {
		outer := c
		outer.inner = false
		return c.inner && slices.Contains(was, outer)
	}
	// The link in the card "product-teapot" is still the link "Teapot".
	carriesName := func(scope criterion) bool {
		return !slices.Contains(old.criteria, scope) &&
			slices.ContainsFunc(was, func(c criterion) bool { return c.isText() && strings.Contains(plain(scope), plain(c)) })
	}
	namesItself := func(c criterion) bool { return namesElement(c) && !c.inner }
	switch {
	case slices.ContainsFunc(now, wholePage), slices.ContainsFunc(now, holdsOld):
	case slices.ContainsFunc(now, isContainer) && !slices.ContainsFunc(now, namesItself):
	case old.target > 0 && len(now) > 0 && !slices.ContainsFunc(now, func(c criterion) bool { return !slices.Contains(old.criteria[:old.target], c) }):
	case slices.ContainsFunc(now, namesElement), next.isControl() && slices.ContainsFunc(next.criteria[:next.target], carriesName):
		return ""
	case len(now) > 0 && !slices.ContainsFunc(now, isContainer) && !slices.ContainsFunc(was, namesElement):
		return ""
	case slices.ContainsFunc(now, func(c criterion) bool { return landmarks[c.value] }) && !slices.ContainsFunc(was, criterion.isText):
		return ""
	case !slices.ContainsFunc(now, isContainer):
		return "it no longer says which element it means"
	}
	return "it points at a container, not at the element"
}

func isContainer(c criterion) bool { return !c.isWording() && containers[c.value] }

// namesElement is false for what many elements have: a tag, a role, a state, or an attribute with any value.
func namesElement(c criterion) bool {
	isBareAttribute := c.by == byCSS && strings.HasPrefix(c.value, "[") && !strings.Contains(c.value, "=")
	return !isContainer(c) && c.by != byTag && c.by != byRole && c.by != byState && c.by != byGuess && !isBareAttribute
}

var controls = words(`button link textbox searchbox checkbox radio combobox switch tab menuitem slider spinbutton a input`)

func (l *locator) isControl() bool {
	return slices.ContainsFunc(l.criteria[l.target:], func(c criterion) bool { return (c.by == byRole || c.by == byTag) && controls[c.value] })
}
