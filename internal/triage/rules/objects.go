package rules

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/tdewolff/parse/v2/js"
)

func (in *interpreter) mutable(k kind, kids ...*node) *node {
	return &node{kind: k, kids: slices.Clone(kids), shared: in.group != nil}
}

// extend adds a property or an item, until the end of the current test.
func (in *interpreter) extend(object, kid *node) {
	if old := object.kids; !in.isDead() {
		object.kids = append(slices.Clip(old), kid)
		in.undo = append(in.undo, func() { object.kids = old })
	}
}

func (s *scope) object(e *js.ObjectExpr) *node {
	object := s.mutable(kObject)
	for _, p := range e.List {
		switch value := s.evaluate(p.Value); {
		case !p.Spread:
			object.kids = append(object.kids, s.entry(p.Name, p.Value, value))
		case len(object.kids) < maxTermSize:
			object.kids = append(object.kids, spread(value)...)
		default:
			object.kids = append(object.kids, s.term(kSpread, "", value))
		}
	}
	return object
}

// spread gives what ...value adds to an object.
func spread(value *node) []*node {
	if value.is(kObject) || value.isFalse() {
		return value.kids
	}
	return []*node{{kind: kSpread, kids: []*node{value}, origin: value.origin}}
}

// entry is a property of an object or a class. One whose key is not known counts as a spread.
func (s *scope) entry(name *js.PropertyName, code js.IExpr, value *node) *node {
	m, isMethod := code.(*js.MethodDecl)
	if isMethod {
		name = publicName(m.Name)
		value.isGetter = m.Get
	}
	key := s.key(name)
	if !key.isScalar() {
		return s.unknownEntry(key, value)
	}
	if isMethod && m.Set {
		// Under this name, a setter hides no getter.
		return build(kProp, "set "+key.text, value)
	}
	return build(kProp, key.text, value)
}

func (s *scope) key(name *js.PropertyName) *node {
	if name.Computed != nil {
		return s.evaluate(name.Computed)
	}
	return term(kString, nameOf(&name.Literal))
}

// publicName takes a name such as #page like any other.
func publicName(name js.ClassElementName) *js.PropertyName {
	if name.Private != nil {
		name.Literal.Data = name.Private.Data
	}
	return &name.PropertyName
}

func (in *interpreter) unknownEntry(key, value *node) *node {
	return term(kSpread, "", in.term(kOperation, "[]", key, value))
}

func (in *interpreter) index(object, key *node) *node {
	object = unwrap(object)
	if i, ok := key.number(); ok && object.isPlain(kArray) {
		return cmp.Or(at(object.kids, int(i)), undefined)
	}
	if key.isScalar() {
		return in.member(object, key.text)
	}
	return in.term(kMember, "", object, key)
}

func (in *interpreter) member(object *node, name string) *node {
	object = unwrap(object)
	switch {
	case object.is(kObject), object.is(kClass) && name != "prototype":
		return in.lookUp(object, name)
	case object.isPlain(kArray) && name == "length":
		return numberValue(float64(len(object.kids)))
	case object.is(kOperation, "?:") && object.kids[1].class != nil && object.kids[2].is(kNone):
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

// lookUp finds a name in an object, and then in the methods of its class and their parents.
func (in *interpreter) lookUp(object *node, name string) *node {
	var unknown []*node
	for holder := object; holder == object || holder.is(kClass); holder = holder.class {
		for _, p := range slices.Backward(holder.kids) {
			switch {
			case p.is(kSpread):
				unknown = append(unknown, p.kids[0])
			case p.text != name:
			case p.kids[0].isGetter:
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

// defineClass sees few fields: esbuild has moved them into the constructor and into static blocks.
func (s *scope) defineClass(e *js.ClassDecl) *node {
	class := s.mutable(kClass)
	class.class = s.evaluate(e.Extends)
	inner := s.newFunction()
	inner.declare("this", class)
	inner.declare("super", class.class)
	if e.Name != nil {
		inner.define(e.Name, class)
	}
	for _, element := range e.List {
		if element.Method != nil {
			class.kids = append(class.kids, inner.entry(nil, element.Method, inner.evaluate(element.Method)))
		} else if element.Init != nil {
			class.kids = append(class.kids, inner.entry(publicName(element.Name), nil, inner.evaluate(element.Init)))
		}
	}
	for _, element := range e.List {
		inner.run(element.StaticBlock)
	}
	return class
}

// construct runs the nearest constructor of a class or of its parents.
func (in *interpreter) construct(instance, class *node, args []*node, site *source) *node {
	switch {
	case class.is(kNone):
	case !class.is(kClass):
		// A parent that is not followed may give the instance any property.
		in.extend(instance, term(kSpread, "", in.term(kCall, "new", append([]*node{class}, args...)...)))
	case class.property("constructor") == nil:
		in.construct(instance, class.class, args, site)
	default:
		in.invoke(class.property("constructor"), instance, args, site)
	}
	return instance
}

// decorate takes esbuild's form of a decorator, __decorateClass([decorators], Class.prototype, "method").
// The method's steps then count as those of a callback.
func (s *scope) decorate(args []js.Arg) *node {
	owner := at(args, 1).Value
	if prototype, ok := owner.(*js.DotExpr); ok {
		owner = prototype.X
	}
	class := s.evaluate(owner)
	if method := class.property(nameOf(at(args, 2).Value)); method.is(kFunc) {
		decorators := s.sourceOf(args[0].Value)
		names := mapped(filter(decorators.all(), isA[*js.Var]), (*source).name)
		method.conditions = []condition{{inCallback, term(kIdent, fmt.Sprint(names)), decorators}}
	}
	return class
}
