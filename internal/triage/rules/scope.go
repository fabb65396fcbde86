package rules

import (
	"cmp"
	"slices"

	"github.com/tdewolff/parse/v2/js"
)

// scope holds the variables of a block. This and super are variables too.
type scope struct {
	*interpreter
	file      *file
	outer     *scope
	variables map[string]*variable
	// function is the scope of the call or the module that the block is in. Only that one has depth, which is the
	// number of conditions that held when the call began, and results.
	function *scope
	depth    int
	results  []returned
}

// returned is what a function returns, and the condition under which it does.
type returned struct{ test, value *node }

type variable struct {
	value *node
	// fromEarlierTest is what the first test to assign to it left there, and turn is that test's.
	fromEarlierTest *node
	turn, depth     int
}

func (s *scope) inner() *scope {
	return &scope{
		interpreter: s.interpreter, file: s.file, outer: s, variables: map[string]*variable{}, function: s.function,
	}
}

// newFunction gives the scope of a call, a class or a module.
func (s *scope) newFunction() *scope {
	inner := s.inner()
	inner.function = inner
	inner.depth = len(s.conditions)
	return inner
}

func (s *scope) sourceOf(n js.INode) *source { return cmp.Or(s.file.sourceOf[n], s.file.body()) }

func (s *scope) declare(name string, value *node) {
	if s.outer == nil {
		value = asTestFunction(name, value)
	}
	s.variables[name] = &variable{value: value, depth: len(s.conditions)}
}

func (s *scope) find(name string) *variable {
	if s == nil {
		return nil
	}
	if v := s.variables[name]; v != nil {
		return v
	}
	return s.outer.find(name)
}

func (s *scope) read(name string) *node {
	v := s.find(name)
	switch {
	case v == nil:
		return term(kIdent, name)
	case v.value.isGetter:
		return asTestFunction(name, v.value.call(undefined, nil))
	}
	value := v.value
	if value.is(kNone) && v.turn < s.turn {
		value = cmp.Or(v.fromEarlierTest, value)
	}
	// A loop or a callback may see a value that is assigned further down.
	repeats := slices.ContainsFunc(s.conditionsSince(v.depth), condition.repeats)
	if repeats && s.file.assigned[name] && (value.isScalar() || value.is(kNone)) {
		return term(kOther, "variable", value)
	}
	return value
}

func (s *scope) declareAll(n *js.VarDecl) {
	for _, item := range n.List {
		owner := s
		if n.TokenType == js.VarToken {
			// A var belongs to the whole function, and its own value may use it, as that of an enum does.
			owner = s.function
			if owner.variables[nameOf(item.Binding)] == nil {
				owner.declare(nameOf(item.Binding), undefined)
			}
		}
		owner.define(item.Binding, s.evaluate(item.Default))
	}
}

// define takes a value apart as a pattern says, and declares the names in it.
func (s *scope) define(pattern js.IBinding, value *node) {
	switch p := pattern.(type) {
	case *js.Var:
		s.declare(nameOf(p), value)
	case *js.BindingArray:
		for i, item := range p.List {
			s.define(item.Binding, s.orDefault(s.index(value, numberValue(float64(i))), item.Default))
		}
		if p.Rest != nil {
			s.define(p.Rest, s.rest(value, len(p.List)))
		}
	case *js.BindingObject:
		for _, item := range p.List {
			s.define(item.Value.Binding, s.orDefault(s.index(value, s.key(item.Key)), item.Value.Default))
		}
		if p.Rest != nil {
			s.define(p.Rest, s.rest(value, 0))
		}
	}
}

func (s *scope) orDefault(value *node, fallback js.IExpr) *node {
	switch {
	case fallback != nil && value.is(kNone):
		return s.evaluate(fallback)
	case fallback != nil && !value.isKnown():
		return s.term(kOperation, "??", value, s.evaluate(fallback))
	}
	return value
}

// rest is what a pattern leaves of a value.
func (s *scope) rest(value *node, taken int) *node {
	if value.isPlain(kArray) {
		return s.mutable(kArray, value.kids[min(taken, len(value.kids)):]...)
	}
	return s.term(kOther, "rest", value)
}

// assign sets a variable, a property, or those of a pattern. A write that others may see is also a step.
func (s *scope) assign(target js.IExpr, value *node, site *source) {
	write := func(to *node) { s.record(assignmentStep, s.term(kOperation, "=", to, value), site) }
	switch t := target.(type) {
	case *js.Var:
		s.assignVariable(nameOf(t), value, write)
	case *js.DotExpr:
		s.assignProperty(t.X, term(kString, nameOf(t)), value, write)
	case *js.IndexExpr:
		s.assignProperty(t.X, s.freeze(s.evaluate(t.Y)), value, write)
	case *js.BinaryExpr:
		s.assign(t.X, s.orDefault(value, t.Y), site)
	case *js.ObjectExpr:
		for _, p := range t.List {
			if p.Spread {
				s.assign(p.Value, s.rest(value, 0), site)
			} else {
				s.assign(p.Value, s.orDefault(s.index(value, s.key(p.Name)), p.Init), site)
			}
		}
	case *js.ArrayExpr:
		for i, item := range t.List {
			if item.Spread {
				s.assign(item.Value, s.rest(value, i), site)
			} else {
				s.assign(item.Value, s.index(value, numberValue(float64(i))), site)
			}
		}
	}
}

func (s *scope) assignVariable(name string, value *node, write func(to *node)) {
	v := s.find(name)
	if v == nil {
		write(term(kIdent, name))
	} else if !s.isDead() {
		old := v.value
		if !old.is(kNone) && !value.isMutable() {
			write(term(kOther, "variable"))
		}
		v.value = s.choose(s.conditionToReach(v.depth), value, old)
		s.undo = append(s.undo, func() {
			v.fromEarlierTest = cmp.Or(v.fromEarlierTest, v.value)
			v.turn = cmp.Or(v.turn, s.turn)
			v.value = old
		})
	}
}

func (s *scope) assignProperty(owner js.IExpr, key, value *node, write func(to *node)) {
	object := unwrap(s.evaluate(owner))
	switch {
	case !object.isMutable():
		write(s.index(object, key))
	case object.is(kArray) || !key.isScalar():
		s.extend(object, s.unknownEntry(key, value))
	default:
		if object.shared && s.group == nil && nameOf(owner) != "this" {
			write(term(kMember, key.text, term(kIdent, "shared data")))
		}
		if old := object.property(key.text); old != nil || s.nesting() > 0 {
			value = s.choose(s.conditionToReach(s.function.depth), value, cmp.Or(old, undefined))
		}
		s.extend(object, build(kProp, key.text, value))
	}
}
