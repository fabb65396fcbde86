package rules

import (
	"cmp"
	"math"
	"slices"
	"strings"
)

var noRaisedLimits = Rule{"no-raised-limits", "Do not raise timeouts or retries.", func(d *difference) decision {
	isSetter := d.step() != nil && limitSetters[d.step().name()] && d.step().term.method() != ""
	switch {
	case d.is(stepRemoved) && d.was.kind == annotationStep && d.was.name() == "slow":
		return allow
	case d.is(stepRemoved) && timeoutSetBy(d.was) != "":
		old, isKnown := upperBound(cmp.Or(d.was.options().property("timeout"), at(d.was.term.kids, 1)), false)
		if isKnown && inheritedLimit(d, false) > old {
			return weakens("%s is gone, so a higher limit applies", d.code())
		}
	case d.is(stepAdded) && (isSetter || d.now.kind == annotationStep && setsLimit(d.now)):
		// A test that does more may need more time, but not more tries.
		retries := d.now.options().property("retries")
		return weakensIf(retries.isSet() || retries == nil && !d.tests.changesActions(),
			"a new limit: %s", d.code())
	case d.is(conditionAdded) && d.condition.test.is(kIdent, "expect") &&
		slices.ContainsFunc(d.tests.added, func(s *step) bool { return s.name() == "toPass" }):
		return weakens("steps are now retried until they pass: %s", d.condition.at.code())
	case d.is(stepAdded) && d.now.kind != actionStep && setsLimit(d.now):
		return cannotJudge("a new step has a timeout of its own: %s", d.code())
	case d.is(settingChanged) && isLimitName(d.key[strings.LastIndex(d.key, ".")+1:]),
		d.is(argumentChanged, optionChanged) && (isLimitName(d.key) || isSetter):
		return decideOnLimit(d)
	}
	return noDecision
}}

var limitSetters = wordSet(`slow setTimeout setDefaultTimeout setDefaultNavigationTimeout`)

// timeoutSetBy gives the place in a config of the timeout that a step overrides for the rest of its test, or "".
func timeoutSetBy(s *step) string {
	isOnTest := s.kind == annotationStep || s.term.root().is(kImport, playwrightPackage)
	if isOnTest && (s.name() == "setTimeout" || s.name() == "configure" && s.options().property("timeout") != nil) {
		return "timeout"
	}
	return pageLimits[s.name()]
}

var pageLimits = map[string]string{
	"setDefaultTimeout": "use.actionTimeout", "setDefaultNavigationTimeout": "use.navigationTimeout",
}

func isLimitName(key string) bool {
	return key == "timeout" || key == "retries" || key == "maxRetries" || strings.HasSuffix(key, "Timeout")
}

func setsLimit(s *step) bool {
	return slices.ContainsFunc(s.options().kids, func(p *node) bool { return isLimitName(p.text) })
}

// assertionTimeout is Playwright's default, in milliseconds.
const assertionTimeout = 5000

func decideOnLimit(d *difference) decision {
	isRetries := strings.HasSuffix(strings.ToLower(d.key), "retries")
	old, wasKnown := upperBound(d.old, isRetries)
	next, isKnown := upperBound(d.next, isRetries)
	switch {
	case d.now != nil && d.now.isCaught():
		return cannotJudge("%s, where running out of time is no failure", d.describe())
	case wasKnown && isKnown && next <= old, d.next == nil && isRetries && !strings.HasPrefix(d.key, "projects"),
		d.next == nil && d.is(optionChanged) && old >= assertionTimeout:
		return allow
	case strings.HasPrefix(d.key, "webServer"), d.now != nil && d.tests.changesActions() && !isRetries:
		return cannotJudge("%s", d.describe())
	case d.next == nil && wasKnown && inheritedLimit(d, isRetries) > old:
		return weakens("%s, so a higher limit applies", d.describe())
	}
	return weakensIf(isKnown && (wasKnown || next > assertionTimeout || isRetries && next > 0), "%s", d.describe())
}

// defaultLimits are Playwright's, by their place in a config.
var defaultLimits = map[string]float64{
	"timeout": 30_000, "expect.timeout": assertionTimeout, "globalTimeout": math.Inf(1),
	"expect.toPass.timeout": math.Inf(1), "use.actionTimeout": math.Inf(1), "use.navigationTimeout": math.Inf(1),
}

// inheritedLimit is the least that can apply in place of a limit that was taken away, or 0 if that is not known.
func inheritedLimit(d *difference, isRetries bool) float64 {
	key := strings.TrimPrefix(d.key, "projects.")
	switch {
	case d.is(settingChanged):
	case timeoutSetBy(d.was) != "" && !isRetries:
		key = timeoutSetBy(d.was)
		// Another step of the test may set the same limit.
		if slices.ContainsFunc(d.tests.now.steps, func(s *step) bool { return s != d.now && timeoutSetBy(s) == key }) {
			return 0
		}
	case d.now.name() == "toPass":
		key = "expect.toPass." + key
	case d.now.kind == assertionStep:
		key = "expect." + key
	case d.now.kind == annotationStep && d.now.name() == "use":
		key = "use." + key
	case actions[d.now.name()] || d.now.name() == "waitFor":
		key = "use.actionTimeout"
	default:
		return 0
	}
	var limits []float64
	for _, config := range d.later.exports {
		if !config.isPlain(kObject) {
			return 0
		}
		for _, settings := range append([]*node{config}, cmp.Or(config.property("projects"), undefined).kids...) {
			if value := settings.property(strings.Split(key, ".")...); value != nil && value != undefined {
				limit, _ := upperBound(value, isRetries)
				limits = append(limits, limit)
			}
		}
	}
	if limits == nil {
		return defaultLimits[key]
	}
	return slices.Min(limits)
}

// upperBound is the most that a limit can be. A timeout of zero means none at all.
func upperBound(limit *node, isRetries bool) (value float64, known bool) {
	if limit.is(kOperation, "?:") {
		a, isA := upperBound(limit.kids[1], isRetries)
		b, isB := upperBound(limit.kids[2], isRetries)
		return max(a, b), isA && isB
	}
	value, known = limit.number()
	if known && value == 0 && !isRetries {
		value = math.Inf(1)
	}
	return value, known
}
