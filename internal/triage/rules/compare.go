package rules

import (
	"fmt"
	"slices"
	"strings"
)

// comparison walks the code before and after side by side. Every difference
// must be one that some function here accepts; all others are violations.
type comparison struct {
	before, after *suite
	strict        bool
	// moved maps old paths to new ones; added lists files with no earlier version.
	moved map[string]string
	added set

	// path is the file being compared; inConfig means that it configures Playwright.
	path     string
	inConfig bool

	found     []Violation
	retargets []retarget
	done      map[[2]*node]bool
	// inlined variables are compared where they are used, not where they are declared.
	inlined map[*binding]bool
	// twins pairs the declarations, and mentions are uses that must name twins.
	twins    map[*binding]*binding
	mentions []mention
	// refused holds the new declarations that were reported already.
	refused map[*node]bool
}

type mention struct {
	path     string
	was, now *node
}

func (c *comparison) reject(rule, format string, args ...any) {
	if c.inConfig && rule != NoRaisedLimits && rule != KeepExpect {
		rule = KeepConfig
	}
	c.found = append(c.found, Violation{c.path, rule, fmt.Sprintf(format, args...)})
}

// same requires b to mean what a did, apart from what a repair may change.
func (c *comparison) same(a, b *node) {
	a, b = c.inline(c.before, a), c.inline(c.after, b)
	if c.done[[2]*node{a, b}] {
		return
	}
	c.done[[2]*node{a, b}] = true
	switch {
	case b.is(kAwait) && !a.is(kAwait):
		c.addedAwait(b)
		c.same(a, b.kids[0])
	case a.is(kAwait) && !b.is(kAwait) && !c.introduces(a, b):
		c.reject(KeepAwaits, "the await is gone from %s", a.code())
	case c.sameImport(a, b), c.sameLocator(a, b), c.sameConstant(a, b):
	case a.kind != b.kind:
		c.mismatch(a, b)
	default:
		c.sameKind(a, b)
	}
}

func (c *comparison) sameKind(a, b *node) {
	switch a.kind {
	case kIdent:
		c.sameVariable(a, b)
	case kBlock:
		c.sameStatements(a, b)
	case kFunc:
		c.sameFunction(a, b)
	case kObject:
		c.sameObject(a, b)
	case kClass:
		c.sameClass(a, b)
	case kObjectPattern:
		c.samePattern(a, b)
	case kArray:
		c.sameArray(a, b)
	case kCall:
		c.sameCall(a, b)
	case kDecl:
		if a.text != b.text && (a.text == "var" || b.text == "var") {
			c.mismatch(a, b)
		}
		c.sameEach(a.kids, b.kids)
	default:
		c.sameParts(a, b)
	}
}

func (c *comparison) sameParts(a, b *node) {
	if a.text != b.text || a.mark != b.mark || len(a.kids) != len(b.kids) {
		c.mismatch(a, b)
		return
	}
	c.sameEach(a.kids, b.kids)
}

func (c *comparison) sameEach(was, now []*node) {
	for i := range was {
		c.same(was[i], now[i])
	}
}

// inline replaces a constant by its value, so that naming a value changes nothing.
func (c *comparison) inline(s *suite, n *node) *node {
	for range maxDepth {
		if !n.is(kIdent) || n.bind == nil || n.bind.name == n || !c.isInlined(s, n.bind) {
			break
		}
		n = initializer(n)
	}
	return n
}

func (c *comparison) isInlined(s *suite, b *binding) bool {
	inlined, known := c.inlined[b]
	if !known {
		value := initializer(b.name)
		inlined = value != nil && b.name.parent.is(kDecl, "const", "let") && initializer(s.value(value)) == nil &&
			(isStable(value) || s.locator(value) != nil && c.harmless(s, value))
		c.inlined[b] = inlined
	}
	return inlined
}

// isStable reports whether n has the same value whenever it is evaluated.
func isStable(n *node) bool {
	if n.is(kTemplate) || n.is(kBinary, "+", "*") {
		return every(n.kids, isStable)
	}
	return n.isScalar() || n.is(kIdent) && n.bind != nil && !n.bind.written
}

func (c *comparison) addedAwait(b *node) {
	guard := b.statement()
	if guard.is(kIf) && guard.kids[0].contains(func(n *node) bool { return n == b }) && c.after.asserts(guard) {
		c.reject(NoDeadAssertions, "%s makes assertions that always ran depend on the page", b.code())
	}
}

func (c *comparison) sameVariable(a, b *node) {
	switch {
	case a.bind == nil || b.bind == nil:
		if a.bind != b.bind || a.text != b.text {
			c.mismatch(a, b)
		}
	case a.bind.name == a && b.bind.name == b:
		c.twins[a.bind] = b.bind
	case a.bind != b.bind:
		c.mentions = append(c.mentions, mention{c.path, a, b})
	}
}

func (c *comparison) checkMentions() {
	for _, m := range c.mentions {
		if c.path = m.path; c.twins[m.was.bind] != m.now.bind {
			c.mismatch(m.was, m.now)
		}
	}
}

// sameImport handles names that come from another module.
func (c *comparison) sameImport(a, b *node) bool {
	was, now := c.before.originOf(a), c.after.originOf(b)
	switch {
	case was.value == a && now.value == b:
		return false
	case a.is(kIdent) && b.is(kIdent) && was.value != a && now.value != b && a.bind.name.mark == b.bind.name.mark &&
		c.renamed(c.before.moduleName(a.bind.name.parent)) == c.after.moduleName(b.bind.name.parent):
		// The module answers for its own exports.
	case was.value != nil && now.value != nil && was.value.file == a.file && now.value.file == b.file:
		c.same(was.value, now.value)
	case was.value != nil && now.value != nil:
		return c.sameAcrossFiles(a, b, was.value, now.value)
	case !c.sameOrigin(was, now):
		return c.sameConstant(a, b) || c.mismatch(a, b)
	}
	return true
}

func (c *comparison) sameAcrossFiles(a, b, was, now *node) bool {
	if !c.sameConstant(a, b) && !c.sameLocator(a, b) {
		if was.is(kIdent) && now.is(kIdent) && was.bind != nil && was.bind == now.bind {
			return true
		}
		if c.renamed(was.file.path) != now.file.path {
			return c.mismatch(a, b)
		}
		c.same(was, now)
	}
	return true
}

func (c *comparison) sameOrigin(was, now origin) bool {
	if was.module != nil && now.module != nil {
		return c.renamed(was.module.path) == now.module.path
	}
	return was.pkg != "" && was == now
}

func (c *comparison) renamed(name string) string {
	if to := c.moved[name]; to != "" {
		return to
	}
	return name
}

// moduleName is a project path, or a package name marked as such.
func (s *suite) moduleName(load *node) string {
	if name := s.target(load); name != "" {
		return name
	}
	return "package " + strings.TrimPrefix(specifier(load), "node:")
}

func (c *comparison) sameFunction(a, b *node) {
	usesThis := func(n *node) bool { return n.is(kKeyword, "this") || n.isGlobal("arguments") }
	switch {
	case strings.Contains(a.mark, "*") != strings.Contains(b.mark, "*"),
		strings.Contains(a.mark, "=>") != strings.Contains(b.mark, "=>") && b.contains(usesThis):
		c.mismatch(a, b)
	case a.isAsync() && !b.isAsync():
		c.reject(KeepAwaits, "a function is no longer async: %s", b.code())
	case b.isAsync() && !a.isAsync() && !c.after.alwaysAwaited(b):
		c.reject(KeepAwaits, "a function became async, but not every caller waits for it: %s", b.code())
	}
	was, now := a.kids[0].kids, b.kids[0].kids
	for i := range max(len(was), len(now)) {
		switch {
		case i < len(was) && i < len(now):
			c.same(was[i], now[i])
		case i < len(now) && now[i].is(kObjectPattern):
			c.samePattern(build(kObjectPattern, ""), now[i])
		case i < len(now) && !now[i].is(kIdent), i < len(was) && !was[i].is(kIdent):
			c.reject(KnownChangesOnly, "the parameters changed: %s", b.code())
		}
	}
	c.same(a.kids[1], b.kids[1])
}

func (s *suite) alwaysAwaited(fn *node) bool {
	if s.isTestBody(fn) {
		return true
	}
	var calls []*node
	if fn.parent.method() == "step" {
		calls = append(calls, fn.parent)
	} else {
		for _, u := range s.usesOf(fn) {
			if !u.at.isCallee() {
				return false
			}
			calls = append(calls, u.at.parent)
		}
	}
	return every(calls, func(call *node) bool { return call.parent.is(kAwait) })
}

func (c *comparison) sameCall(a, b *node) {
	if was, now := c.before.assertion(a), c.after.assertion(b); was != nil && now != nil {
		c.sameAssertion(was, now)
		return
	}
	if c.before.declaresTest(a) && c.after.declaresTest(b) {
		c.sameTest(a, b)
		return
	}
	if a.method() == b.method() && c.before.takesSelector(a) && !c.after.takesSelector(b) {
		if next := c.after.locator(b.receiver()); next != nil {
			c.retarget(c.before.evaluator().selector(a), next, a.kids[1], b.receiver())
			c.sameArguments(a, b, a.args()[1:], b.args())
			return
		}
	}
	if a.mark != b.mark || a.method() != b.method() {
		c.mismatch(a, b)
		return
	}
	c.same(a.kids[0], b.kids[0])
	c.sameArguments(a, b, a.args(), b.args())
}

func (c *comparison) sameArguments(a, b *node, was, now []*node) {
	for i := range max(len(was), len(now)) {
		switch {
		case i < len(was) && i < len(now):
			c.same(was[i], now[i])
		case i < len(was) && was[i].is(kObject) && len(was[i].kids) > 0 && every(was[i].kids, isForce):
		default:
			c.mismatch(a, b)
		}
	}
}

func (c *comparison) sameAssertion(was, now *assertion) {
	c.same(was.function, now.function)
	switch {
	case was.variant == now.variant, was.variant == "soft" && now.variant == "":
	case now.variant == "soft":
		c.reject(NoSoftAssertions, "a hard assertion became soft: %s", now.call.code())
	default:
		c.reject(KeepMatchers, "%s became %s", was.call.code(), now.call.code())
		return
	}
	if now.matcher() == "toPass" && was.matcher() != "toPass" {
		c.reject(NoRaisedLimits, "an assertion is now retried: %s", now.call.code())
		return
	}
	// Awaiting expect(promise).resolves is one way to add the missing await.
	awaitsSubject := now.matcher() == "resolves."+was.matcher() && now.call.parent.is(kAwait)
	if was.matcher() != now.matcher() && !awaitsSubject || now.call.mark != was.call.mark {
		c.reject(KeepMatchers, "%s became %s in %s", was.matcher(), now.matcher(), now.call.code())
		return
	}
	c.same(was.expect.kids[1], now.expect.kids[1])
	c.sameArguments(was.expect, now.expect, c.withoutMessage(c.before, was.expect.kids[2:]), c.withoutMessage(c.after, now.expect.kids[2:]))
	c.sameArguments(was.call, now.call, was.call.args(), now.call.args())
}

// withoutMessage drops the text in expect(value, message), which is free to change.
func (c *comparison) withoutMessage(s *suite, args []*node) []*node {
	if len(args) != 1 || !c.harmless(s, args[0]) {
		return args
	}
	value := s.value(args[0])
	if value.is(kString) || value.is(kTemplate) || value.is(kBinary, "+") ||
		value.is(kObject) && every(value.kids, func(p *node) bool { return p.is(kProp, "message") }) {
		return nil
	}
	return args
}

var weakeningModifiers = words(`only skip fixme fail`)

func (c *comparison) sameTest(a, b *node) {
	wasTest, was := c.before.testCall(a)
	nowTest, now := c.after.testCall(b)
	c.same(wasTest, nowTest)
	was = slices.DeleteFunc(was, func(m string) bool { return weakeningModifiers[m] && !slices.Contains(now, m) })
	if !slices.Equal(was, now) {
		for _, m := range now {
			if rule := memberTells[m]; rule != "" && !slices.Contains(was, m) {
				c.reject(rule, "%s is now declared with .%s", c.before.testName(a), m)
				return
			}
		}
		c.reject(KeepTests, "%s is now declared with %s", c.before.testName(a), b.kids[0].code())
		return
	}
	if len(a.kids) != len(b.kids) {
		c.reject(KeepTests, "the tags or details of %s changed, which can change where it runs", c.before.testName(a))
		c.same(a.last(), b.last())
		return
	}
	c.sameEach(a.args(), b.args())
}

func (s *suite) testName(call *node) string {
	if len(call.args()) == 1 {
		return "a group of tests"
	}
	title, _ := s.evaluator().text(call.kids[1])
	return fmt.Sprintf("%q", excerpt(title))
}
