package rules

import (
	"math"
	"slices"
	"strings"
)

var noRaisedLimits = Rule{"no-raised-limits", "Do not raise timeouts or retries.", func(d *difference) verdict {
	isSetter := d.step() != nil && limitSetters[d.step().name()] && d.step().term.method() != ""
	switch {
	case d.is(stepRemoved) && d.was.kind == marking && d.was.name() == "slow":
		return allow
	case d.is(stepAdded) && (isSetter || d.now.kind == marking && d.now.option(isLimitName) != nil):
		// A test that does more may need more time, but not more tries.
		retries := d.now.option(func(key string) bool { return key == "retries" })
		return weakensIf(retries != nil && !retries.isFalse() || retries == nil && !d.tests.changesActions(), "a new limit: %s", d.code())
	case d.is(conditionAdded) && d.condition.test.is(kIdent, "expect") && slices.ContainsFunc(d.tests.added, func(s *step) bool { return s.name() == "toPass" }):
		return weakens("steps are now retried until they pass: %s", d.condition.at.code())
	case d.is(stepAdded) && d.now.kind != acting && d.now.option(isLimitName) != nil:
		return unsure("a new step has a timeout of its own: %s", d.code())
	case d.is(settingChanged) && isLimitName(d.key[strings.LastIndex(d.key, ".")+1:]),
		d.is(argumentChanged, optionChanged) && (isLimitName(d.key) || isSetter):
		return d.judgeLimit()
	}
	return none
}}

var limitSetters = words(`slow setTimeout setDefaultTimeout setDefaultNavigationTimeout`)

// assertionTimeout is Playwright's default, in milliseconds.
const assertionTimeout = 5000

func (d *difference) judgeLimit() verdict {
	isRetries := strings.HasSuffix(strings.ToLower(d.key), "retries")
	old, wasKnown := highest(d.old, isRetries)
	next, isKnown := highest(d.next, isRetries)
	switch {
	case d.now != nil && d.now.isUnder(inTry):
		return unsure("%s, where running out of time is no failure", d.summary())
	case wasKnown && isKnown && next <= old, d.next == nil && isRetries && !strings.HasPrefix(d.key, "projects"),
		d.next == nil && d.is(optionChanged) && old >= assertionTimeout:
		return allow
	case strings.HasPrefix(d.key, "webServer"), d.now != nil && d.tests.changesActions() && !isRetries:
		return unsure("%s", d.summary())
	}
	return weakensIf(isKnown && (wasKnown || next > assertionTimeout || isRetries && next > 0), "%s", d.summary())
}

// highest is the most that a limit can be. A timeout of zero means none at all.
func highest(limit *node, isRetries bool) (value float64, known bool) {
	if limit.is(kCond) {
		a, isA := highest(limit.kids[1], isRetries)
		b, isB := highest(limit.kids[2], isRetries)
		return max(a, b), isA && isB
	}
	if value, known = limit.number(); known && value == 0 && !isRetries {
		value = math.Inf(1)
	}
	return value, known
}
