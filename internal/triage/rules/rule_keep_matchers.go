package rules

import "strings"

var keepMatchers = Rule{
	Name:   "keep-matchers",
	Text:   "A matcher, its polarity and its options stay, or get stricter.",
	decide: decideKeepMatchers,
}

func decideKeepMatchers(d *difference) decision {
	switch {
	case d.is(optionChanged) && !tolerances[d.key] && d.key != "mask":
		isLooser := d.key == "ignoreCase" && d.next.isSet() ||
			d.next.is(kKeyword, "false") && d.changesOption("visible", "attached", "checked", "enabled")
		if d.key == "ignoreCase" && !isLooser && !d.now.claim.negated {
			return allow
		}
		return weakensIf(isLooser, "%s", d.describe())
	case !d.is(matcherChanged):
		return noDecision
	}
	was, now := d.was.claim, d.now.claim
	if implies(now, was) && (now.expect != nil || was.expect == nil) && (was.polls || !now.polls) {
		return allow
	}
	if was.expectsNoItems() && now.expectsNoItems() && !was.negated && !now.negated && was.polls == now.polls &&
		(precision(was) == countOnly || precision(now) == countOnly) {
		// An empty string has no length either, so the two say the same only of a list.
		if now.subject.is(kArray) || isPartOf(now.subject, ofKind(kArray)) ||
			webMatchers[now.matcher] && webMatchers[was.matcher] {
			return allow
		}
		return cannotJudge("%s became %s", d.was.site().code(), d.code())
	}
	isReversed := was.matcher == now.matcher && was.negated != now.negated || was.isPresence() && now.holdsWithoutElement()
	if isReversed &&
		(d.tests.changesActions() || d.changesApplication() && was.matcher == now.matcher && len(now.expected) == 0) {
		return cannotJudge("%s became %s", d.was.site().code(), d.code())
	}
	saysLess := isBuiltInMatcher(now.matcher) && precision(now) < precision(was) || implies(was, now) && !implies(now, was)
	return weakensIf(was.expect != nil && (isReversed || saysLess), "%s became %s", d.was.site().code(), d.code())
}

// stricterMatchers gives, for a matcher, those that demand more of the same expected value.
var stricterMatchers = map[string]set{
	"toEqual":                wordSet(`toStrictEqual toBe`),
	"toMatchObject":          wordSet(`toEqual toStrictEqual`),
	"toBeCloseTo":            wordSet(`toBe`),
	"toBeGreaterThanOrEqual": wordSet(`toBeGreaterThan toBe`),
	"toBeLessThanOrEqual":    wordSet(`toBeLessThan toBe`),
}

// implies reports whether one claim about a subject cannot hold without the other.
func implies(a, b *claim) bool {
	value := last(a.expected)
	other := last(b.expected)
	isAbsent := func(c *claim) bool {
		return c.expectsCount("0") && !c.negated || c.matcher == "toBeAttached" && c.negated
	}
	covers := value.is(kString) && other.is(kString) && strings.Contains(value.text, other.text) || same(value, other)
	number, isNumber := value.number()
	bound, isBound := other.number()
	switch {
	case isAbsent(a):
		return isAbsent(b) || b.matcher == "toBeVisible" && b.negated
	case b.matcher == "toBeAttached" && !b.negated, b.expectsCount("0") && b.negated:
		return webMatchers[a.matcher] && !a.holdsWithoutElement()
	case b.matcher == "toBeTruthy" && a.matcher == "toBe" && !a.negated:
		return value.isTrue() && !b.negated || value.isFalse() && b.negated
	case b.negated:
		// Not to contain a text says more than not to be it.
		return a.negated && a.matcher == b.matcher && a.partial && same(value, other)
	case a.negated:
		return false
	case b.matcher == "toBeDefined":
		return a.matcher == "toBeTruthy" || value.isTrue() && precision(a) >= partOfValue
	case a.matcher == b.matcher:
		return b.partial && covers && (len(a.expected) < 2 || same(a.expected[0], b.expected[0]))
	case b.matcher == "toContain" && a.matcher == "toBe":
		return value.is(kString) && covers
	case a.matcher == "toBe" && isNumber && isBound && number != bound:
		return strings.HasPrefix(b.matcher, "toBeGreater") && number > bound ||
			strings.HasPrefix(b.matcher, "toBeLess") && number < bound
	}
	return stricterMatchers[b.matcher][a.matcher] && same(value, other)
}

// These are the levels of precision: how much a claim says about its subject.
const (
	existenceOnly = iota
	stateOnly
	partOfValue
	countOnly
	wholeValue
	valueAndType
)

func precision(c *claim) int {
	switch m := c.matcher; {
	case m == "toStrictEqual":
		return valueAndType
	case m == "toBeAttached" && c.negated:
		return wholeValue
	case m == "toBeAttached", m == "toBeDefined", c.negated && len(c.expected) > 0,
		valueMatchers[m] && isLocator(c.subject):
		return existenceOnly
	case len(c.expected) == 0 && m != "toHaveScreenshot" && m != "toMatchSnapshot":
		return stateOnly
	case c.partial, strings.HasPrefix(m, "toContain"), strings.Contains(m, "Than"),
		m == "toMatch", m == "toMatchObject", m == "toBeCloseTo",
		m == "toHaveProperty", m == "toBeInstanceOf":
		return partOfValue
	case m == "toHaveLength", m == "toHaveCount":
		return countOnly
	}
	return wholeValue
}
