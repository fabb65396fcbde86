package rules

import (
	"fmt"
	"slices"
	"strings"

	"github.com/tdewolff/parse/v2/js"
)

func (s *scope) defineFunction(e js.INode) *node {
	f := functionOf(e)
	fn := &node{kind: kFunc, origin: s.sourceOf(e), function: &function{parameters: f.Params.List}}
	if f.Generator {
		// Its body may never run.
		fn.conditions = []condition{{inBranch, term(kIdent, "a generator"), fn.origin}}
	}
	fn.call = func(this *node, args []*node) *node {
		body, first := s.newFunction(), len(s.steps)
		if !isA[*js.ArrowFunc](fn.origin) {
			body.declare("this", this)
			body.declare(nameOf(f), fn)
			body.declare("arguments", s.mutable(kArray, args...))
		}
		body.define(new(js.BindingArray(f.Params)), s.mutable(kArray, mapped(args, asArgument)...))
		body.runBlock(f.Body.List)
		value := undefined
		for _, r := range slices.Backward(body.results) {
			value = s.choose(r.test, r.value, value)
		}
		if f.Async {
			reads := filter(value.pending, func(s *step) bool { return s.kind == readStep })
			return promised(await(value), slices.Concat(s.steps[first:], reads))
		}
		return value
	}
	return fn
}

func asArgument(value *node) *node {
	if value.is(kString) || value.is(kNumber) {
		value = value.copy()
		value.isArgument = true
	}
	return value
}

// maxRecursion is how often a function is followed into itself.
const maxRecursion = 3

// invoke follows a call of a function. The conditions and returns inside it end with the call.
func (in *interpreter) invoke(fn, this *node, args []*node, site *source) *node {
	if !fn.is(kFunc) || in.evaluations > maxEvaluations ||
		len(filter(in.callStack, func(code *source) bool { return code == fn.origin })) >= maxRecursion {
		return term(kOther, "not followed")
	}
	in.called[fn.origin] = true
	outer := in.place
	in.callStack = append(slices.Clip(in.callStack), fn.origin)
	in.conditions = slices.Concat(in.conditions, fn.conditions)
	if site != nil {
		in.sites = append(slices.Clip(in.sites), site)
	}
	value := fn.call(this, args)
	in.place = outer
	return value
}

// invokeBlindly follows a function with arguments that are not known. The last stands for any further ones.
func (in *interpreter) invokeBlindly(fn, this *node) *node {
	var args []*node
	for i := range len(fn.parameters) + 1 {
		args = append(args, term(kIdent, fmt.Sprint("argument ", in.nesting(), ".", i)))
	}
	return in.invoke(fn, this, args, nil)
}

func (s *scope) call(site *source, target js.IExpr, arguments []js.Arg) *node {
	name := nameOf(target)
	if name == "__decorateClass" {
		return s.decorate(arguments)
	}
	method, isMethod := target.(*js.DotExpr)
	if isMethod {
		target = method.X
	}
	callee := s.evaluate(target)
	this := undefined
	args := s.list(arguments)
	if isMethod {
		if result := s.builtInMethod(callee, name, args, site); result != nil {
			return result
		}
		this = unwrap(callee)
		callee = s.member(this, name)
		if callee.is(kNone) {
			callee = s.term(kMember, name, this)
		}
	}
	if nameOf(target) == "super" {
		this = s.read("this")
	}
	if expectName().MatchString(name) && !isExpect(callee) {
		s.hasOwnExpect = true
	}
	if name == "super" && this.isMutable() {
		return s.construct(this, callee, args, site)
	}
	return s.apply(callee, this, args, site)
}

func (in *interpreter) apply(callee, this *node, args []*node, site *source) *node {
	switch {
	case callee.is(kFunc):
		return in.invoke(callee, this, args, site)
	case callee.is(kClass):
		instance := in.mutable(kObject)
		instance.class = callee
		return in.construct(instance, callee, args, site)
	case callee.is(kIdent) && moduleLoaders[callee.text] && at(args, 0).is(kString):
		return in.load(site, args[0].text, isA[*js.ExprStmt](site.parent))
	}
	callee = in.freeze(callee)
	if result := in.callOnTest(callee, args, site); result != nil {
		return result
	}
	return in.callOutside(callee, this, args, site)
}

var promiseCombinators = wordSet(`all allSettled race any`)

// builtInMethod follows the methods of JavaScript that decide which steps there are. It gives nil for the others.
func (in *interpreter) builtInMethod(this *node, name string, args []*node, site *source) *node {
	switch first := at(args, 0); {
	case this.is(kPromise) && (name == "catch" || name == "then" || name == "finally"):
		if name == "catch" || name == "then" && len(args) > 1 {
			ignoreErrors(this, site)
		}
		return in.oneOf(kOther, name, append([]*node{this}, args...)...)
	case len(args) != 1:
	case this.is(kIdent, "Promise") && promiseCombinators[name]:
		return in.combinePromises(name, first, site)
	case this.is(kIdent, "Object") && name == "freeze" && first.isMutable():
		return first
	case this.is(kIdent, "Object") && (name == "keys" || name == "values" || name == "entries") && first.isPlain(kObject):
		return in.mutable(kArray, mapped(first.kids, func(p *node) *node {
			key := term(kString, p.text)
			value := in.member(first, p.text)
			return map[string]*node{"keys": key, "values": value, "entries": in.mutable(kArray, key, value)}[name]
		})...)
	case (name == "forEach" && !this.is(kObject) || name == "map" && this.isPlain(kArray)) && first.is(kFunc):
		var results []*node
		in.forEachItem(unwrap(this), site, func(item *node) {
			results = append(results, in.invoke(first, undefined, []*node{item, numberValue(float64(len(results)))}, nil))
		})
		return in.mutable(kArray, results[:min(len(results), len(this.kids))]...)
	}
	return nil
}

func (in *interpreter) combinePromises(name string, list *node, site *source) *node {
	var steps []*step
	if list.is(kArray) && list.isMutable() {
		steps = awaitAll(list.kids)
		list = in.mutable(kArray, mapped(list.kids, unwrap)...)
	}
	if name == "all" {
		return promised(unwrap(list), steps)
	}
	return ignoreErrors(promised(in.term(kOther, name, list), steps), site)
}

// ignoreErrors notes that the steps of a promise can fail without failing the test.
func ignoreErrors(promise *node, where *source) *node {
	for _, s := range promise.pending {
		s.conditions = append(s.conditions, condition{inTry, noError, where})
	}
	return promise
}

// callOutside records a call of code that is not followed: Playwright's, a package's or the application's.
func (in *interpreter) callOutside(callee, this *node, args []*node, site *source) *node {
	first := len(in.steps)
	parts := []*node{callee}
	for _, arg := range args {
		parts = append(parts, in.freezeFor(arg, callee.text, nil))
		if _, modifiers := splitTestCall(arg); len(modifiers) > 0 || arg.is(kMember, "exit") {
			in.record(annotationStep, term(kCall, "", arg), site)
		}
	}
	call := withLocator(term(kCall, "", parts...), site)
	if isA[*js.NewExpr](site) {
		call = term(kCall, "new", parts...)
	}
	call.origin = site
	if startsAssertion(callee) {
		call.promise = at(args, 0)
		return call
	}
	if callee.is(kMember, "extend") && isExpect(callee.kids[0]) {
		in.record(annotationStep, call, site)
		return callee.kids[0]
	}
	kind, isStep := classify(call)
	if !isStep {
		return call
	}
	if kind == actionStep && in.group != nil && len(in.callStack) == 0 &&
		isA[*js.VarDecl](site.enclosing(isA[js.IStmt])) {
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
