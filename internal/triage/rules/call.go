package rules

import (
	"cmp"
	"slices"
	"strings"
)

// maxRecursion is how often a function is followed into itself.
const maxRecursion = 3

// invoke follows a call of one of the suite's functions.
func (in *interpreter) invoke(fn, this *node, args []*node, site *node) *node {
	code := fn.expression
	if !fn.is(kFunc) || in.evaluations > maxEvaluations ||
		len(filter(in.callStack, func(n *node) bool { return n == code })) >= maxRecursion {
		return term(kOther, "not followed")
	}
	in.called[code] = true
	s := fn.scope.newFrame()
	if !code.hasMark("=>") {
		s.this, s.class = this, fn.class
		s.declare(code.text, fn)
		s.declare("arguments", in.mutable(kArray, args...))
	}
	outer, first := in.place, len(in.steps)
	in.callStack = append(slices.Clip(in.callStack), code)
	if site != nil {
		in.sites = append(slices.Clip(in.sites), site)
	}
	// The body of a generator may never run, and a decorator decides how its method is called.
	around := condition{inBranch, boolValue(true), code}
	if code.hasMark("*") {
		around.test = term(kIdent, "a generator")
	} else if fn.decorators != nil {
		names := mapped(fn.decorators.kids, func(n *node) string { return n.root().text })
		around = condition{inCallback, term(kIdent, strings.Join(names, " ")), fn.decorators}
	}
	in.withCondition(around.kind, around.test, around.at, func() {
		s.frame.depth = len(in.conditions)
		s.define(code.kids[0], in.mutable(kArray, mapped(args, asArgument)...))
		s.runBlock(code.kids[1])
	})
	value := undefined
	for _, r := range slices.Backward(s.frame.results) {
		value = in.choose(r.test, r.value, value)
	}
	in.place = outer
	if code.hasMark("async") {
		reads := filter(value.pending, func(s *step) bool { return s.kind == readStep })
		return promised(await(value), slices.Concat(in.steps[first:], reads))
	}
	return value
}

func asArgument(value *node) *node {
	if value.is(kString) || value.is(kNumber) {
		value = value.copy()
		value.isArgument = true
	}
	return value
}

func (s *scope) call(n *node) *node {
	target, this := n.kids[0], undefined
	var callee *node
	switch {
	case target.is(kIdent, "__decorateClass"):
		return s.decorate(n)
	case target.is(kKeyword, "super") && s.class != nil:
		return s.construct(s.this, s.class.class, s.list(n.args()), n)
	case target.is(kMember) && target.kids[0].is(kKeyword, "super") && s.class != nil:
		this = s.this
		callee = s.lookUp(s.mutable(kObject), s.class.class, target.text)
	case target.is(kMember):
		this = s.evaluate(target.kids[0])
		if result := s.builtInMethod(this, target.text, n); result != nil {
			return result
		}
		callee = s.member(this, target.text)
		if callee.is(kNone) {
			callee = s.term(kMember, target.text, this)
		}
	default:
		callee = s.evaluate(target)
	}
	args := s.list(n.args())
	if expectName().MatchString(target.text) && !isExpect(callee) {
		s.hasOwnExpect = true
	}
	switch {
	case callee.is(kFunc):
		return s.invoke(callee, unwrap(this), args, n)
	case callee.is(kClass):
		instance := s.mutable(kObject)
		instance.class = callee
		return s.construct(instance, callee, args, n)
	case callee.use != nil:
		return callee.use(cmp.Or(at(args, 0), undefined), n)
	case loadsModule(callee) && at(args, 0).is(kString):
		return s.load(n, args[0].text, n.parent.is(kBlock))
	}
	callee = s.freeze(callee)
	if result := s.callOnTest(callee, args, n); result != nil {
		return result
	}
	return s.callOutside(callee, unwrap(this), args, n)
}

var (
	promiseCombinators = wordSet(`all allSettled race any`)
	objectFunctions    = wordSet(`freeze keys values entries`)
)

// builtInMethod follows the methods of JavaScript that decide which steps there are. It gives nil for the others.
func (s *scope) builtInMethod(this *node, name string, call *node) *node {
	switch {
	case this.is(kPromise) && (name == "catch" || name == "then" || name == "finally"):
		if name == "catch" || name == "then" && len(call.args()) > 1 {
			ignoreErrors(this, call)
		}
		return s.oneOf(kOther, name, append([]*node{this}, s.list(call.args())...)...)
	case len(call.args()) != 1:
	case this.is(kIdent, "Promise") && promiseCombinators[name]:
		return s.combinePromises(name, s.evaluate(call.kids[1]), call)
	case this.is(kIdent, "Object") && objectFunctions[name]:
		return s.objectFunction(name, s.evaluate(call.kids[1]), call)
	case (name == "forEach" || name == "map" && this.isList()) && call.kids[1].is(kFunc):
		fn := s.evaluate(call.kids[1])
		results := s.mutable(kArray)
		s.forEachItem(unwrap(this), call.receiver(), func(item *node) {
			index := numberValue(float64(len(results.kids)))
			results.kids = append(results.kids, s.invoke(fn, undefined, []*node{item, index}, nil))
		})
		results.kids = results.kids[:min(len(results.kids), len(this.kids))]
		return results
	}
	return nil
}

func (in *interpreter) objectFunction(name string, object, call *node) *node {
	if name == "freeze" && object.isMutable() {
		return object
	}
	if name == "freeze" || !object.is(kObject) || slices.ContainsFunc(object.kids, isSpread) {
		return in.callOutside(term(kMember, name, term(kIdent, "Object")), undefined, []*node{object}, call)
	}
	return in.mutable(kArray, mapped(object.kids, func(p *node) *node {
		key := term(kString, p.text)
		value := in.member(object, p.text)
		return map[string]*node{"keys": key, "values": value, "entries": in.mutable(kArray, key, value)}[name]
	})...)
}

func (in *interpreter) combinePromises(name string, list, call *node) *node {
	var steps []*step
	if list.is(kArray) && list.isMutable() {
		for _, item := range list.kids {
			steps = append(steps, item.pending...)
		}
		list = in.mutable(kArray, mapped(list.kids, await)...)
	}
	if name == "all" {
		return promised(unwrap(list), steps)
	}
	return ignoreErrors(promised(in.term(kOther, name, list), steps), call)
}

// ignoreErrors notes that the steps of a promise can fail without failing the test.
func ignoreErrors(promise, where *node) *node {
	for _, s := range promise.pending {
		s.conditions = append(s.conditions, condition{inTry, noError, where})
	}
	return promise
}

// callOutside records a call of code that is not followed: Playwright's, a package's or the application's.
func (in *interpreter) callOutside(callee, this *node, args []*node, site *node) *node {
	first := len(in.steps)
	parts := []*node{callee}
	for _, arg := range args {
		parts = append(parts, in.freezeFor(arg, callee.text, nil))
		if _, modifiers := splitTestCall(arg); len(modifiers) > 0 || arg.is(kMember, "exit") {
			in.record(annotationStep, term(kCall, "", arg), site)
		}
	}
	call := withLocator(term(site.kind, "", parts...), site)
	call.expression = site
	if startsAssertion(callee) {
		call.promise = at(args, 0)
		return call
	}
	if callee.is(kMember, "extend") && isExpect(callee.kids[0]) {
		in.record(annotationStep, call, site)
		return callee.kids[0]
	}
	kind, isStep := classify(call, site)
	if !isStep {
		return call
	}
	if kind == actionStep && in.group != nil && len(in.callStack) == 0 && isInDeclaration(site) {
		kind = loadStep
	}
	// The call may change the list or object that it is given.
	if callee.is(kMember, "assign") && len(args) > 0 {
		this = args[0]
	}
	if this.isMutable() && this.class == nil && (this.is(kArray) || this.is(kObject)) {
		in.extend(this, term(kSpread, "", call))
	}
	inner := slices.Clone(in.steps[first:])
	made := in.record(kind, call, site)
	made.inner, made.claim, call.step = inner, claimOf(call), made
	if made.claim != nil && made.claim.promise != nil {
		if strings.HasPrefix(made.claim.matcher, "rejects") {
			ignoreErrors(made.claim.promise, site)
		}
		await(made.claim.promise)
	} else if isSynchronous(made) {
		return call
	}
	return promised(call, []*step{made})
}

func isInDeclaration(n *node) bool {
	for n.parent != nil && !n.parent.is(kBlock) {
		n = n.parent
	}
	return n.is(kDecl) || n.is(kDeclList)
}
