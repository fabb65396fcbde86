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
	code := fn.from
	if !fn.is(kFunc) || in.work > maxWork || len(filter(in.active, func(n *node) bool { return n == code })) >= maxRecursion {
		return term(kOther, "not followed")
	}
	in.called[code] = true
	s := fn.scope.inner()
	s.frame = &frame{scope: s, module: s.frame.module, this: this, class: fn.class}
	if code.has("=>") {
		s.frame.this, s.frame.class = fn.scope.frame.this, fn.scope.frame.class
	} else {
		s.declare(code.text, fn)
		s.declare("arguments", in.live(kArray, args...))
	}
	outer, first := in.recording, len(in.steps)
	in.active = append(slices.Clip(in.active), code)
	if site != nil {
		in.sites = append(slices.Clip(in.sites), site)
	}
	around := condition{kind: inBranch, test: boolValue(true), at: code}
	if code.has("*") {
		around.test = term(kIdent, "a generator")
	} else if decorators := in.decorators[code]; decorators != nil {
		around = condition{kind: inCallback, test: term(kIdent, decorators.kids[0].root().text), at: decorators}
	}
	in.under(around, func() {
		s.frame.depth = len(in.conditions)
		s.define(code.kids[0], in.live(kArray, asArguments(args)...))
		s.runBlock(code.kids[1])
	})
	result, results := undefined, s.frame.results
	for i := len(results) - 2; i >= 0; i -= 2 {
		result = in.choose(results[i], results[i+1], result)
	}
	in.active, in.sites, in.exits = outer.active, outer.sites, outer.exits
	if code.has("async") {
		return promised(await(result), slices.Concat(in.steps[first:], filter(pendingSteps(result), func(s *step) bool { return s.kind == reading })))
	}
	return result
}

func asArguments(args []*node) []*node {
	args = slices.Clone(args)
	for i, arg := range args {
		if arg.is(kString) || arg.is(kNumber) {
			args[i] = arg.copy()
			args[i].passed = true
		}
	}
	return args
}

func (s *scope) call(n *node) *node {
	target, this := n.kids[0], undefined
	var callee *node
	switch {
	case target.is(kIdent, "__decorateClass"):
		s.decorate(n)
		return s.evaluate(cmp.Or(at(n.kids, 2), undefined).root())
	case target.is(kKeyword, "super") && s.frame.class != nil:
		s.initialize(s.frame.this, s.frame.class.class, s.list(n.args()), n)
		s.setFields(s.frame.this, s.frame.class, nil)
		return undefined
	case target.is(kMember) && target.kids[0].is(kKeyword, "super") && s.frame.class != nil:
		this, callee = s.frame.this, s.lookUp(s.live(kObject), s.frame.class.class, target.text)
	case target.is(kMember):
		this = s.evaluate(target.kids[0])
		if result := s.builtInMethod(this, target.text, n); result != nil {
			return result
		}
		if callee = s.member(this, target.text); callee.is(kNone) {
			callee = s.term(kMember, target.text, this)
		}
	default:
		callee = s.evaluate(target)
	}
	args := s.list(n.args())
	if expectName().MatchString(target.text) && !isExpect(callee) {
		s.ownExpect = true
	}
	switch {
	case callee.is(kFunc):
		return s.invoke(callee, unwrap(this), args, n)
	case callee.is(kClass):
		return s.construct(callee, args, n)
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

// builtInMethod follows the methods of JavaScript that decide which steps there are. It gives nil for the others.
func (s *scope) builtInMethod(this *node, name string, call *node) *node {
	switch {
	case this.is(kPromise) && (name == "catch" || name == "then" || name == "finally"):
		if name == "catch" || name == "then" && len(call.args()) > 1 {
			swallow(this, call)
		}
		return s.either(kOther, name, append([]*node{this}, s.list(call.args())...)...)
	case this.is(kIdent, "Promise") && slices.Contains([]string{"all", "allSettled", "race", "any"}, name) && len(call.args()) == 1:
		list := s.evaluate(call.kids[1])
		var steps []*step
		for i, item := range list.kids {
			if list.is(kArray) && list.isLive() {
				if name != "all" {
					swallow(item, call)
				}
				steps = append(steps, pendingSteps(item)...)
				list.kids[i] = await(item)
			}
		}
		if name != "all" {
			list = s.term(kOther, name, list)
		}
		return promised(unwrap(list), steps)
	case this.is(kIdent, "Object") && len(call.args()) == 1 && (name == "freeze" || name == "entries" || name == "keys" || name == "values"):
		return s.objectFunction(name, s.evaluate(call.kids[1]), call)
	case (name == "forEach" || name == "map" && this.isList()) && len(call.args()) == 1 && call.kids[1].is(kFunc):
		fn, results := s.evaluate(call.kids[1]), s.live(kArray)
		s.each(unwrap(this), call.receiver(), func(item *node) {
			results.kids = append(results.kids, s.invoke(fn, undefined, []*node{item, numberValue(float64(len(results.kids)))}, nil))
		})
		results.kids = results.kids[:min(len(results.kids), len(this.kids))]
		return results
	}
	return nil
}

func swallow(value, where *node) {
	for _, s := range pendingSteps(value) {
		s.conditions = append(s.conditions, caught(where))
	}
}

func (s *scope) objectFunction(name string, object, call *node) *node {
	if name == "freeze" && object.isLive() {
		return object
	}
	if !object.is(kObject) || slices.ContainsFunc(object.kids, isSpread) {
		return s.callOutside(term(kMember, name, term(kIdent, "Object")), undefined, []*node{object}, call)
	}
	list := s.live(kArray)
	for _, p := range object.kids {
		key, value := term(kString, p.text), current(p.kids[0])
		list.kids = append(list.kids, map[string]*node{"keys": key, "values": value, "entries": s.live(kArray, key, value)}[name])
	}
	return list
}

// callOutside records a call of code that is not followed: Playwright's, a package's or the application's.
func (s *scope) callOutside(callee, this *node, args []*node, site *node) *node {
	first := len(s.steps)
	parts := []*node{callee}
	for _, arg := range args {
		parts = append(parts, s.handOver(arg, callee.text, nil))
		if _, modifiers := splitTestCall(arg); len(modifiers) > 0 || arg.is(kMember, "exit") {
			s.record(marking, term(kCall, "", arg), site)
		}
	}
	call := withLocator(term(site.kind, "", parts...), site)
	call.from = site
	if isExpect(callee) || callee.is(kMember, "soft", "poll") && isExpect(callee.kids[0]) {
		call.promise = cmp.Or(at(args, 0), undefined).promise
		return call
	}
	if callee.is(kMember, "extend") && isExpect(callee.kids[0]) {
		s.record(marking, call, site)
		return callee.kids[0]
	}
	kind, isStep := classify(call, site)
	if !isStep {
		return call
	}
	if kind == acting && s.group != nil && len(s.active) == 0 && isInDeclaration(site) {
		kind = loading
	}
	// The call may change the list or object that it is given.
	if callee.is(kMember, "assign") && len(args) > 0 {
		this = args[0]
	}
	if this.isLive() && this.class == nil && (this.is(kArray) || this.is(kObject)) {
		s.extend(this, term(kSpread, "", call))
	}
	inner := slices.Clone(s.steps[first:])
	made := s.record(kind, call, site)
	made.inner, made.claim, call.step = inner, claimOf(call), made
	if made.claim != nil && made.claim.settles != nil {
		await(made.claim.settles)
		if strings.HasPrefix(made.claim.matcher, "rejects") {
			swallow(made.claim.settles, site)
		}
	} else if isSynchronous(made) {
		return call
	}
	return promised(call, []*step{made})
}

func isInDeclaration(n *node) bool {
	for n.parent != nil && !n.parent.is(kBlock) {
		n = n.parent
	}
	return n.is(kDecl) || n.is(kExport)
}
