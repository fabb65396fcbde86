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
		// This is a page object that is only made under a condition.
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
			case p.text != name, p.hasMark("set"):
			case p.hasMark("get"):
				return in.invoke(p.kids[0], object, nil, nil)
			case len(unknown) == 0 || object.class != nil:
				return p.kids[0]
			default:
				return in.term(kMember, name, in.mutable(kArray, append(unknown, p)...))
			}
		}
	}
	switch len(unknown) {
	case 0:
		return undefined
	case 1:
		return in.member(unknown[0], name)
	}
	return in.term(kMember, name, in.mutable(kArray, unknown...))
}

// defineClass gives a class whose properties are its methods and its static fields.
func (s *scope) defineClass(n *node) *node {
	class := s.mutable(kClass)
	class.class = s.evaluate(n.kids[0])
	inner := s.newFrame()
	inner.this, inner.class = class, class
	inner.declare(n.text, class)
	for _, p := range filter(n.kids[1:], func(p *node) bool { return !p.is(kBlock) }) {
		value := inner.evaluate(p.last())
		if p.last().is(kFunc) {
			value.class = class
		}
		class.kids = append(class.kids, inner.entry(p, value))
	}
	for _, static := range filter(n.kids[1:], ofKind(kBlock)) {
		inner.run(static)
	}
	return class
}

// construct runs the nearest constructor of a class or of its parents.
func (in *interpreter) construct(instance, class *node, args []*node, site *node) *node {
	switch {
	case class.is(kNone):
	case !class.is(kClass):
		// A parent that is not followed may give the instance any property.
		in.extend(instance, term(kSpread, "", in.term(kNew, "", append([]*node{class}, args...)...)))
	case class.property("constructor") == nil:
		in.construct(instance, class.class, args, site)
	default:
		in.invoke(class.property("constructor"), instance, args, site)
	}
	return instance
}

// decorate takes esbuild's form of a decorator, __decorateClass([decorators], Class.prototype, "method").
// The method's steps then count as those of a callback.
func (s *scope) decorate(call *node) *node {
	class := s.evaluate(cmp.Or(at(call.kids, 2), undefined).root())
	if name := at(call.kids, 3); name.is(kString) && class.property(name.text).is(kFunc) {
		class.property(name.text).decorators = call.kids[1]
	}
	return class
}
