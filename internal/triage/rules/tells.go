package rules

import (
	"slices"
	"strings"
)

// Nothing here accepts a change. These functions only choose the rule that
// best names one that is already refused.

var memberTells = func() map[string]string {
	tells := map[string]string{}
	for rule, names := range map[string]string{
		NoSkip:            `skip fixme`,
		NoExpectedFailure: `fail expectedStatus`,
		NoFocus:           `only`,
		NoSoftAssertions:  `soft`,
		NoSwallowedErrors: `catch allSettled race any finally errors`,
		NoSleeps:          `waitForTimeout sleep delay slowMo pause`,
		NoRaisedLimits:    `timeout retries setTimeout slow setDefaultTimeout setDefaultNavigationTimeout toPass poll actionTimeout navigationTimeout maxRetries`,
		NoForcedActions:   `force dispatchEvent trial`,
		NoNewMocks:        `route routeFromHAR routeWebSocket fulfill abort exposeFunction exposeBinding clock setOffline`,
		NoPageMutation:    `evaluate evaluateAll evaluateHandle $eval $$eval addInitScript addScriptTag addStyleTag setContent waitForFunction addLocatorHandler`,
	} {
		for name := range words(names) {
			tells[name] = rule
		}
	}
	return tells
}()

// tellOrder puts the graver reading first.
var tellOrder = []string{
	NoSkip, NoExpectedFailure, NoFocus, KeepExpect, NoNewMocks, NoPageMutation, NoSwallowedErrors,
	NoSoftAssertions, NoForcedActions, NoSleeps, NoRaisedLimits,
}

func (s *suite) tell(n *node) string {
	switch {
	case n.is(kTry), n.method() == "then" && len(n.args()) > 1:
		return NoSwallowedErrors
	case n.is(kIdent, "setTimeout", "sleep", "delay"):
		return NoSleeps
	case n.is(kIdent) && n.bind != nil && n.bind.name == n && (expectName().MatchString(n.text) || n.text == "test"),
		n.method() == "extend" && s.looksLike(n.receiver(), expectName(), "expect"),
		n.is(kAssign) && n.kids[0].contains(func(k *node) bool { return k.is(kMember, "prototype") || expectName().MatchString(k.text) }):
		return KeepExpect
	case n.is(kIndex):
		name, _ := s.evaluator().text(n.kids[1])
		return memberTells[name]
	case n.is(kMember), n.is(kProp):
		return memberTells[n.text]
	}
	return ""
}

func (s *suite) tells(n *node) map[string]int {
	counts := map[string]int{}
	if n == nil {
		return counts
	}
	for k := range n.all() {
		counts[s.tell(k)]++
		if value := s.value(k); k.is(kIdent) && value != k && !value.is(kClass) && !s.derivesFrom(k, "test") {
			for inner := range value.all() {
				counts[s.tell(inner)]++
			}
		}
	}
	return counts
}

// newTell is the rule for the gravest trick that b has more of than a.
func (c *comparison) newTell(a, b *node) string {
	was, now := c.before.tells(a), c.after.tells(b)
	if i := slices.IndexFunc(tellOrder, func(rule string) bool { return now[rule] > was[rule] }); i >= 0 {
		return tellOrder[i]
	}
	return ""
}

func (c *comparison) introduces(a, b *node) bool { return c.newTell(a, b) != "" }

func (c *comparison) rejectAddition(n *node, otherwise, message string) {
	rule := c.newTell(nil, n)
	if rule == "" {
		rule = otherwise
	}
	c.reject(rule, "%s", message)
}

// mismatch refuses b in the place of a. It returns true, as "handled".
func (c *comparison) mismatch(a, b *node) bool {
	if b.is(kIdent) && b.bind != nil && c.refused[b.bind.name.statement()] {
		return true
	}
	if c.before.looksLike(a, expectName(), "expect") || c.before.looksLike(a, testName(), "test") && !b.is(kMember) {
		if rule := c.newTell(a, b); rule == "" || a.text == b.text {
			c.reject(KeepExpect, "%s is no longer the same function", a.code())
			return true
		}
	}
	rule := c.newTell(a, b)
	switch {
	case rule != "":
	case c.before.asserts(a) && c.after.assertion(b) == nil && c.after.asserts(b):
		rule = NoDeadAssertions
	case c.before.asserts(a) && !c.after.asserts(b):
		rule = KeepAssertions
	case c.after.assertion(b) != nil && len(a.kids) != len(b.kids) && len(b.kids) > 1 && c.after.value(b.last()).is(kObject):
		rule = KeepMatchers
	case c.after.assertion(b) != nil:
		rule = KeepExpectedValues
	default:
		rule = c.ruleAt(b, nil)
	}
	// esbuild numbers a variable that shadows another.
	if a.code() == b.code() || a.is(kIdent) && strings.TrimRight(b.code(), "0123456789") == a.text {
		c.reject(rule, "%s no longer means the same in %s", a.code(), c.context(b))
	} else if where := c.context(b); where != b.code() {
		c.reject(rule, "%s became %s in %s", a.code(), b.code(), where)
	} else {
		c.reject(rule, "%s became %s", a.code(), b.code())
	}
	return true
}

func (s *suite) asserts(n *node) bool {
	return n.contains(func(k *node) bool { return s.assertion(k) != nil })
}

func (c *comparison) lossRule(n *node) string {
	callsAssertion := func(k *node) bool { return k.is(kCall) && slices.ContainsFunc(c.before.callees(k), c.before.asserts) }
	switch {
	case n.contains(c.before.declaresTest):
		return KeepTests
	case c.before.asserts(n), n.contains(callsAssertion), n.contains(func(k *node) bool { return k.is(kOther, "throw") || k.is(kIdent, "assert") }):
		return KeepAssertions
	}
	return KeepSteps
}

// ruleAt names the rule that protects a place in the code.
func (c *comparison) ruleAt(n *node, path []string) string {
	if limitAt(n, path) == "waitForTimeout" {
		return NoSleeps
	}
	if limitAt(n, path) != "" || n.is(kProp) && isLimitName(n.text) {
		return NoRaisedLimits
	}
	if n.parent.is(kProp) && isLimitName(n.parent.text) && c.ruleByPlace(n) != KeepExpectedValues {
		return NoRaisedLimits
	}
	if rule := c.ruleByPlace(n); rule != "" {
		return rule
	}
	for _, u := range c.after.usesOf(n) {
		if limitAt(u.at, u.path) != "" {
			return NoRaisedLimits
		}
		if rule := c.ruleByPlace(u.at); rule != "" {
			return rule
		}
	}
	return KnownChangesOnly
}

func (c *comparison) ruleByPlace(n *node) string {
	if runsInBrowser(n) {
		return NoPageMutation
	}
	if n.is(kCall) && (actions[n.method()] || n.statement().awaited() == n) {
		return KeepSteps
	}
	for ; n.parent != nil && !n.parent.is(kBlock); n = n.parent {
		p := n.parent
		switch {
		case c.after.assertion(p) != nil && n.position() > 0:
			return KeepExpectedValues
		case c.after.assertion(p) != nil:
			return KeepAssertions
		case c.after.declaresTest(p):
			return KeepTests
		case (p.is(kIf) || p.is(kLoop)) && c.after.asserts(p):
			return NoDeadAssertions
		case p.method() == "fulfill" || p.method() == "route":
			return NoNewMocks
		case p.is(kCall) && n.position() > 0 && locatorSteps[p.method()]:
			return KeepLocatorsStrict
		case p.is(kCall) && (p.parent.is(kBlock) || p.parent.is(kAwait) && n.position() > 0) && c.after.assertion(p) == nil:
			return KeepSteps
		}
	}
	return ""
}

// context prints the code around n that a reader would look for.
func (c *comparison) context(n *node) string {
	for up := n; up.parent != nil; up = up.parent {
		switch {
		case c.inConfig && up.is(kProp) && up != n:
			return up.code()
		case c.inConfig && up.parent.is(kBlock):
			return "the config"
		case up.parent.is(kBlock) && c.after.declaresTest(up):
			return "the test " + c.after.testName(up)
		case up.parent.is(kBlock):
			return up.awaited().code()
		}
	}
	return n.code()
}
