package rules

import (
	"slices"
	"strings"
)

// addition judges a new statement, and reports whether it is acceptable.
func (c *comparison) addition(n *node) bool {
	count := len(c.found)
	call := n.awaited()
	switch {
	case n.is(kDecl) && c.inert(c.after, n):
		c.checkUnused(n)
	case c.isNewTest(n):
		if c.strict {
			c.rejectAddition(n, KnownChangesOnly, "a repair does not add tests: "+n.code())
		}
		c.checkNewCode(n)
	case isFieldAssignment(n) && c.isSpareMember(c.after, c.before, n.kids[0].text, n.kids[1], c.earlierClass(n)):
	case isLogging(call) && c.harmless(c.after, call):
	case insideTry(n):
		c.rejectAddition(n, NoDeadAssertions, "a new statement in a try block can skip the rest of it: "+n.code())
	case c.after.expectsFailure(n):
		c.rejectAddition(n, NoExpectedFailure, "whatever fails in a test that is marked test.fail makes it pass: "+n.code())
	case call.method() == "waitForLoadState" && slices.ContainsFunc(call.args(), func(arg *node) bool { return c.after.value(arg).is(kString, "networkidle") }):
		c.reject(NoSleeps, "%s waits for half a second of quiet, not for what the test needs", n.code())
	case c.isAddedAssertion(n), n.is(kAwait) && c.isWait(c.after.value(call)):
	case n.is(kDecl, "const") && n.kids[0].is(kIdent) && (c.isWait(n.kids[1].awaited()) || c.reads(n.kids[1])):
	case !c.strict && n.parent.parent == nil && n.is(kDecl) && !c.inConfig && c.keepsToItself(n) && !isRedeclared(n):
		c.checkNewCode(n)
	default:
		c.rejectAddition(n, c.additionRule(n), "new code: "+n.code())
	}
	return len(c.found) == count
}

// expectsFailure reports whether n is in a test that is marked test.fail.
func (s *suite) expectsFailure(n *node) bool {
	marks := func(call *node) bool {
		_, modifiers := s.testCall(call)
		return slices.Contains(modifiers, "fail")
	}
	fn := n.enclosing(kFunc)
	return fn != nil && s.declaresTest(fn.parent) && s.isTestBody(fn) && (marks(fn.parent) || slices.ContainsFunc(fn.kids[1].kids, marks))
}

func (c *comparison) additionRule(n *node) string {
	call := n.awaited()
	conditional := n.contains(func(k *node) bool {
		return k.is(kIf) || k.is(kLoop) || k.is(kCond) || k.is(kFunc) || k.is(kBinary, "&&", "||")
	})
	switch {
	case conditional && c.after.asserts(n), leavesEarly(n):
		return NoDeadAssertions
	case actions[call.method()], navigation[call.method()], len(c.after.callees(call)) > 0:
		return KeepSteps
	case c.after.assertion(n) != nil && webMatchers[n.method()]:
		return KeepAwaits
	}
	return KnownChangesOnly
}

var navigation = words(`goto reload goBack goForward get post put patch delete fetch close`)

func leavesEarly(n *node) bool {
	return n.contains(func(k *node) bool {
		return k.is(kOther, "jump") || k.is(kReturn) && (k.kids[0].is(kNone) || k.enclosing(kFunc) == n.enclosing(kFunc))
	})
}

// runsTestCode reports whether n, when its file loads, calls on Playwright.
func (c *comparison) runsTestCode(n *node) bool {
	function, modifiers := c.after.testCall(n)
	return function != nil && n.enclosing(kFunc) == nil && !slices.Equal(modifiers, []string{"extend"})
}

// keepsToItself reports whether a declaration, when its file loads, runs none
// of the suite's code and none of Playwright's: const now = Date.now() does not.
func (c *comparison) keepsToItself(n *node) bool {
	if value := n.last(); value.method() == "extend" && c.after.derivesFrom(value.receiver(), "test") {
		return c.inert(c.after, build(kArray, "", value.args()...))
	}
	return c.inert(c.after, n.last()) || !n.last().contains(func(k *node) bool {
		o := c.after.originOf(k)
		if k.is(kFunc) || k.is(kClass) || isRequire(k) || isPlaywright(o.pkg) || o.module != nil || c.after.derivesFrom(k, "test") {
			return true
		}
		value := c.after.value(k)
		return k.is(kIdent) && value != k && c.after.disk.isTestSide(value.file.path) && value.contains(func(v *node) bool { return v.is(kFunc) })
	})
}

func (c *comparison) earlierClass(n *node) *node {
	class := n.enclosing(kClass)
	for done := range c.done {
		if done[1] == class {
			return done[0]
		}
	}
	return nil
}

// isNewTest recognises a test, a group, or a loop that only declares them.
func (c *comparison) isNewTest(n *node) bool {
	var body *node
	switch {
	case c.after.declaresTest(n):
		function, _ := c.after.testCall(n)
		return c.after.derivesFrom(function, "test") && c.harmless(c.after, build(kArray, "", n.kids[1:len(n.kids)-1]...))
	case n.is(kLoop, "of") && n.kids[0].is(kOther, "declare") && c.harmless(c.after, n.kids[1]):
		body = n.last()
	case n.method() == "forEach" && c.harmless(c.after, n.receiver()) && len(n.args()) == 1 && n.last().is(kFunc):
		body = n.last().kids[1]
	}
	return body != nil && len(body.kids) > 0 && every(body.kids, func(s *node) bool { return c.isNewTest(s) || s.is(kDecl) && c.inert(c.after, s) })
}

// isAddedAssertion recognises a plain, awaited assertion that only reads.
func (c *comparison) isAddedAssertion(n *node) bool {
	a := c.after.assertion(n.awaited())
	if a == nil || a.variant != "" || !c.after.derivesFrom(a.function, "expect") || c.isFromNewFile(a.function) {
		return false
	}
	matcher := a.call.method()
	return (matchers[matcher] || webMatchers[matcher] && n.is(kAwait)) && !c.setsLimit(a.call.args()) &&
		every(slices.Concat(a.expect.args(), a.call.args()), c.reads)
}

// isWait recognises a wait for a condition, within the usual timeout.
func (c *comparison) isWait(call *node) bool {
	if !conditionWaits[call.method()] || !c.isPlaywrightCall(c.after, call) || !c.harmless(c.after, call.receiver()) || c.setsLimit(call.args()) {
		return false
	}
	return every(call.args(), func(arg *node) bool {
		if result := returned(arg); result != nil {
			return len(arg.kids[1].kids) == 1 && every(arg.kids[0].kids, func(p *node) bool { return p.is(kIdent) }) && c.reads(result)
		}
		return c.harmless(c.after, arg) && c.after.isData(arg)
	})
}

// isData is false for whatever may be a function: a callee would run test.skip as its callback.
func (s *suite) isData(n *node) bool {
	value := s.value(n)
	return value.isScalar() || value.is(kTemplate) || value.is(kBinary, "+") || value.is(kObject) || value.is(kIdent) && isParameter(value)
}

// setsLimit is true also when the options cannot be seen.
func (c *comparison) setsLimit(args []*node) bool {
	return slices.ContainsFunc(args, func(arg *node) bool {
		options := c.after.value(arg)
		return options.is(kSpread) || options.is(kObject) && !every(options.kids, func(p *node) bool { return p.is(kProp) && !isLimitName(p.text) })
	})
}

// isPlaywrightCall is false if the suite may have its own method of that name there.
func (c *comparison) isPlaywrightCall(s *suite, call *node) bool {
	own := s.definitions(call.method())
	return len(own) == 0 || len(own) <= len(c.before.definitions(call.method())) &&
		(isPageName(call.receiver()) || s.locator(call.receiver()) != nil || locatorStarts[call.method()] && s.evaluator().classOf(call.receiver()) == nil)
}

func (c *comparison) isFromNewFile(n *node) bool {
	value := c.after.originOf(n).value
	return value != nil && c.added[value.file.path]
}

// purity decides whether evaluating an expression can have an effect.
type purity struct {
	*comparison
	suite *suite
	// mayRead allows reading from the page; mayDefine allows functions and classes.
	mayRead, mayDefine bool
	// excused expressions were there before.
	excused []*node
	steps   int
}

// harmless code only builds values and locators.
func (c *comparison) harmless(s *suite, n *node, excused ...*node) bool {
	return (&purity{comparison: c, suite: s, excused: excused}).of(n)
}

// reads is harmless code that may also ask the page for its state.
func (c *comparison) reads(n *node) bool {
	return (&purity{comparison: c, suite: c.after, mayRead: true}).of(n)
}

// inert is harmless code that may also define functions, without calling them.
func (c *comparison) inert(s *suite, n *node) bool {
	return (&purity{comparison: c, suite: s, mayDefine: true}).of(n)
}

func isRedeclared(decl *node) bool {
	return slices.ContainsFunc(patternNames(decl.kids[0]), func(name *node) bool {
		return name.bind.name != name || name.bind.written && !decl.is(kDecl, "let")
	})
}

func (p *purity) of(n *node) bool {
	if p.steps++; p.steps > 50*maxSteps {
		return false
	}
	if slices.Contains(p.excused, n) {
		return true
	}
	switch n.kind {
	case kNone, kString, kNumber, kRegex, kKeyword:
		return true
	case kIdent:
		// A new file may hold anything, so its values are looked at too.
		return !p.isFromNewFile(n) || p.suite != p.after || n.file == p.after.originOf(n).value.file || p.of(p.suite.value(n))
	case kMember:
		return p.of(n.kids[0]) && every(p.suite.definitions(n.text), func(value *node) bool { return !isGetter(value) || p.returns(value) })
	case kUnary:
		return !n.kids[0].isTarget() && p.of(n.kids[0])
	case kAwait:
		return p.mayRead && p.of(n.kids[0])
	case kProp:
		return !specialNames[n.text] && (n.mark == "" || n.parent.is(kClass)) && p.of(n.kids[0]) || n.is(kProp, "constructor") && n.parent.is(kClass)
	case kFunc, kNamed:
		return p.mayDefine && (n.is(kFunc) || p.of(n.last()))
	case kClass:
		return p.mayDefine && every(n.kids, p.of)
	case kDecl:
		return !isRedeclared(n) && !n.kids[0].contains(func(k *node) bool { return k.is(kDefault) || k.is(kComputed) }) && p.of(n.kids[1])
	case kIndex:
		return p.suite.value(n.kids[0]).is(kArray) && every(n.kids, p.of) || n.kids[1].is(kNumber) && p.of(n.kids[0])
	case kTemplate, kBinary, kCond, kArray, kObject, kSpread:
		return every(n.kids, p.of)
	case kCall:
		return p.call(n)
	default:
		return false
	}
}

func (p *purity) returns(fn *node) bool {
	return returned(fn) != nil && !fn.kids[0].contains(func(k *node) bool { return k.is(kDefault) }) &&
		every(fn.kids[1].kids, func(s *node) bool { return p.of(s.last()) })
}

func (p *purity) call(n *node) bool {
	if !every(n.args(), p.of) || slices.ContainsFunc(n.args(), func(arg *node) bool { return p.suite.value(arg).is(kFunc) }) {
		return false
	}
	method := n.method()
	switch {
	case isFreeze(n):
		return n.kids[1].is(kObject) || n.kids[1].is(kArray)
	case method == "stringify" && n.receiver().isGlobal("JSON"):
		return len(n.args()) > 0 && every(n.args()[1:], p.suite.isData)
	case isLogging(n), method == "isArray" && n.receiver().isGlobal("Array"), n.kids[0].isGlobal("String", "Number"):
		return true
	case method != "" && !p.of(n.receiver()), (method == "filter" || method == "describe") && !every(n.args(), p.suite.isData):
		return false
	case locatorSteps[method] && p.isPlaywrightCall(p.suite, n), p.mayRead && harmlessCalls[method] && p.isPlaywrightCall(p.suite, n):
		return true
	}
	callees := p.suite.callees(n)
	return len(callees) > 0 && p.of(n.kids[0]) && every(callees, p.returns)
}

// checkUnused looks into a new function. No existing test can call it, but a
// repair has no reason to leave such code behind.
func (c *comparison) checkUnused(n *node) {
	if !c.strict {
		c.checkNewCode(n)
		return
	}
	if rule := c.newTell(nil, n); rule != "" {
		c.reject(rule, "new code: %s", n.code())
	}
}

// checkNewCode looks in a new test or helper for what reaches beyond it.
func (c *comparison) checkNewCode(n *node) {
	for k := range n.all() {
		if _, modifiers := c.after.testCall(k); slices.Contains(modifiers, "only") {
			c.reject(NoFocus, "%s is focused, so other tests do not run", c.after.testName(k))
		} else if c.after.takesOnly(k) {
			c.reject(NoFocus, "%s can focus a test, so that others do not run", k.code())
		}
	}
	if culprit := c.tampering(n); culprit != nil {
		c.reject(KeepExpect, "new code changes what other tests share: %s", culprit.code())
	}
}

// takesOnly recognises test.only and { only } = test, taken to be called under another name.
func (s *suite) takesOnly(n *node) bool {
	var from *node
	switch {
	case (n.is(kMember) && !n.isCallee() || n.is(kIndex)) && s.tell(n) == NoFocus:
		from = n.kids[0]
	case n.is(kDecl) && n.kids[0].contains(func(k *node) bool { return k.is(kProp, "only") }):
		from = n.kids[1]
	default:
		return false
	}
	return from.contains(func(k *node) bool { return s.looksLike(k, testName(), "test") })
}

var (
	browserCalls = words(`evaluate evaluateAll evaluateHandle addInitScript waitForFunction $eval $$eval`)
	patchers     = words(`defineProperty defineProperties assign setPrototypeOf set deleteProperty`)
	mutators     = words(`push pop shift unshift splice sort reverse`)
)

// tampering finds code in n that changes something outside n.
func (c *comparison) tampering(n *node) *node {
	for k := range n.all() {
		method := k.method()
		var target *node
		switch {
		case k.is(kAssign) && !isModuleExports(k.kids[0]), k.is(kUnary) && k.kids[0].isTarget():
			target = k.kids[0]
		case patchers[method] && k.receiver().isGlobal("Object", "Reflect") && len(k.args()) > 0:
			target = k.kids[1]
		case mutators[method]:
			target = k.receiver()
		case method == "extend" && c.after.looksLike(k.receiver(), expectName(), "expect") && c.overridesMatcher(k),
			method == "exit" && k.receiver().isGlobal("process"), k.isGlobal("eval", "Function") && !runsInBrowser(k):
			return k
		}
		if target != nil && !runsInBrowser(k) && isShared(target, n) {
			return k
		}
	}
	return nil
}

func (c *comparison) overridesMatcher(extend *node) bool {
	return !every(extend.args(), func(arg *node) bool {
		list := c.after.value(arg)
		return list.is(kObject) && every(list.kids, func(p *node) bool {
			return p.is(kProp) && !matchers[p.text] && !webMatchers[p.text] && !otherMatchers[p.text] && len(c.before.reads[p.text]) == 0
		})
	})
}

func runsInBrowser(n *node) bool {
	for fn := n.enclosing(kFunc); fn != nil; fn = fn.enclosing(kFunc) {
		if browserCalls[fn.parent.method()] {
			return true
		}
	}
	return false
}

// isShared reports whether target belongs to a global, an import, a prototype,
// or a variable that code outside within also uses.
func isShared(target, within *node) bool {
	inside := func(n *node) bool {
		for n != nil && n != within {
			n = n.parent
		}
		return n != nil
	}
	for range maxDepth {
		switch {
		case target.is(kMember, "prototype", "__proto__"), strings.Contains(target.method(), "PrototypeOf"), isRequire(target):
			return true
		case target.is(kMember), target.is(kIndex):
			target = target.kids[0]
		case !target.is(kIdent):
			return false
		case target.bind == nil:
			return !target.is(kIdent, "exports", "module")
		case target.bind.name.parent.is(kImport), !inside(target.bind.name) && !every(target.bind.uses, inside):
			return true
		case initializer(target) != nil:
			target = initializer(target)
		default:
			return false
		}
	}
	return true
}
