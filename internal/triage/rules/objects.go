package rules

import (
	"cmp"
	"slices"
)

func (in *interpreter) index(object, key *node) *node {
	object = unwrap(object)
	if i, ok := key.number(); ok && object.isList() {
		return cmp.Or(at(object.kids, int(i)), undefined)
	}
	if key.isScalar() {
		return in.member(object, key.text)
	}
	return in.term(kIndex, "", object, key)
}

func (in *interpreter) member(object *node, name string) *node {
	object = unwrap(object)
	switch {
	case object.is(kObject), object.is(kClass) && name != "prototype":
		return in.lookUp(object, cmp.Or(object.class, undefined), name)
	case object.isList() && name == "length":
		return numberValue(float64(len(object.kids)))
	case object.is(kCond) && object.kids[1].class != nil && object.kids[2].is(kNone):
		// A page object that is made under a condition.
		return in.member(object.kids[1], name)
	case object.is(kImport, playwrightPackage) && name == "default":
		return term(kMember, "test", object)
	case object.is(kImport) && name == "default":
		return object
	case isTestFunction(object) && name == "expect":
		return term(kMember, name, object.root())
	}
	return in.term(kMember, name, object)
}

// lookUp finds a name in an object, and then in the methods of a class and its parents.
func (in *interpreter) lookUp(object, class *node, name string) *node {
	var unknown []*node
	holders := []*node{object}
	for ; class.is(kClass); class = class.class {
		holders = append(holders, class)
	}
	for _, holder := range holders {
		for _, p := range slices.Backward(holder.kids) {
			switch {
			case p.is(kSpread):
				unknown = append(unknown, p.kids[0])
			case p.text != name, p.has("set"):
			case p.has("get"):
				return in.invoke(p.kids[0], object, nil, nil)
			case len(unknown) == 0 || object.class != nil:
				return current(p.kids[0])
			default:
				return in.term(kMember, name, in.live(kArray, append(unknown, p)...))
			}
		}
	}
	switch len(unknown) {
	case 0:
		return undefined
	case 1:
		return in.member(unknown[0], name)
	}
	return in.term(kMember, name, in.live(kArray, unknown...))
}

// defineClass gives a class with its methods and static fields. Other fields belong to its instances.
func (s *scope) defineClass(n *node) *node {
	class, inner := s.live(kClass), s.inner()
	class.from, class.class, class.scope = n, s.evaluate(n.kids[0]), inner
	inner.frame = &frame{scope: inner, module: s.frame.module, this: class, class: class}
	inner.declare(n.text, class)
	for _, p := range n.kids[1:] {
		switch {
		case p.is(kOther, "static"):
			inner.run(p.kids[0])
		case isMethod(p) || p.has("static"):
			value := inner.evaluate(p.last())
			if isMethod(p) {
				value.class = class
			}
			class.kids = append(class.kids, inner.entry(p, value))
		}
	}
	return class
}

func isMethod(p *node) bool { return p.last().is(kFunc) && !p.last().has("=>") }

func (in *interpreter) construct(class *node, args []*node, site *node) *node {
	instance := in.live(kObject)
	instance.class = class
	in.initialize(instance, class, args, site)
	return instance
}

// initialize runs the constructors and field initializers of a class and its parents.
func (in *interpreter) initialize(instance, class *node, args []*node, site *node) {
	if !class.is(kClass) {
		if !class.is(kNone) {
			in.extend(instance, in.term(kSpread, "", in.term(kNew, "", append([]*node{class}, args...)...)))
		}
		return
	}
	constructor := class.property("constructor")
	if constructor == nil {
		in.initialize(instance, class.class, args, site)
	}
	// In a class with a parent, the constructor's call of super sets the fields.
	if constructor == nil || class.class.is(kNone) {
		in.setFields(instance, class, args)
	}
	if constructor != nil {
		in.invoke(constructor, instance, args, site)
	}
}

func (in *interpreter) setFields(instance, class *node, args []*node) {
	s := class.scope.inner()
	s.frame = &frame{scope: s, module: s.frame.module, this: instance, class: class}
	// TypeScript sets the constructor's parameter properties first.
	if constructor := class.property("constructor"); constructor != nil {
		for i, parameter := range constructor.from.kids[0].kids {
			if parameter.is(kIdent) && i < len(args) && slices.ContainsFunc(constructor.from.last().kids, func(n *node) bool {
				return n.is(kAssign) && n.kids[0].is(kMember, parameter.text)
			}) {
				in.extend(instance, build(kProp, parameter.text, args[i]))
			}
		}
	}
	if in.work > maxWork || slices.Contains(in.active, class.from) {
		return
	}
	in.active = append(in.active, class.from)
	for _, p := range class.from.kids[1:] {
		if !p.is(kOther) && !isMethod(p) && !p.has("static") {
			in.setField(instance, s.entry(p, s.evaluate(p.last())))
		}
	}
	in.active = in.active[:len(in.active)-1]
}

func (in *interpreter) setField(object, field *node) {
	in.extend(object, field)
	if value := field.kids[0]; object.class.is(kClass) && locatorSteps[value.method()] {
		if known := in.fields[object.class.from]; !slices.ContainsFunc(known, func(n *node) bool { return same(n, value) }) {
			in.fields[object.class.from] = append(known, value)
		}
	}
}

// decorate takes esbuild's form of a decorator, __decorateClass([decorators], Class.prototype, "method").
// The method's steps then count as those of a callback, and the decorator is compared on its own.
func (s *scope) decorate(call *node) {
	if target := at(call.kids, 2); target.is(kMember) && at(call.kids, 3).is(kString) {
		if method := s.evaluate(target.kids[0]).property(call.kids[3].text); method.is(kFunc) {
			s.decorators[method.from] = call.kids[1]
		}
	}
}
