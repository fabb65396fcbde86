package rules

import (
	"cmp"
	"fmt"
	"slices"
)

// interpreter reads test code in the order in which it would run, and writes
// down the steps. It follows constants, imports, helpers, page objects and
// fixtures, so that where code is kept makes no difference. It takes both ways
// at each branch, and runs nothing.
type interpreter struct {
	recording
	tree *tree
	// follows is false for files whose code is not read, such as the application's.
	follows func(path string) bool
	modules map[string]*module
	tests   []*test
	// called marks the source code of the functions that were followed.
	called map[*node]bool
}

func newInterpreter(t *tree, follows func(string) bool) *interpreter {
	return &interpreter{tree: t, follows: follows, modules: map[string]*module{}, called: map[*node]bool{}}
}

// scope holds the variables of a block.
type scope struct {
	*interpreter
	outer     *scope
	variables map[string]*variable
	frame     *frame
	// this and class are those of the nearest method.
	this, class *node
}

// frame is one call of a function, or the top level of a module.
type frame struct {
	scope *scope
	// depth is the number of conditions that held when the call began.
	depth   int
	results []returned
}

// returned is what a function returns, and the condition under which it does.
type returned struct{ test, value *node }

type variable struct {
	value *node
	// fromEarlierTest is what an earlier test assigned to it.
	fromEarlierTest *node
	// imported gives the value late, because modules may import each other.
	imported func() *node
	depth    int
}

func (s *scope) inner() *scope {
	return &scope{s.interpreter, s, map[string]*variable{}, s.frame, s.this, s.class}
}

// newFrame gives the scope of a function or a class.
func (s *scope) newFrame() *scope {
	inner := s.inner()
	inner.frame = &frame{scope: inner}
	return inner
}

func (s *scope) declare(name string, value *node) {
	if s.outer == nil {
		value = asTestFunction(name, value)
	}
	s.variables[name] = &variable{value: value, depth: len(s.conditions)}
}

func (s *scope) find(name string) *variable {
	for ; s != nil; s = s.outer {
		if v := s.variables[name]; v != nil {
			return v
		}
	}
	return nil
}

func (s *scope) read(ident *node) *node {
	v := s.find(ident.text)
	switch {
	case v == nil:
		return term(kIdent, ident.text)
	case v.imported != nil:
		return asTestFunction(ident.text, v.imported())
	}
	value := v.value
	if value.is(kNone) {
		value = cmp.Or(v.fromEarlierTest, value)
	}
	// A loop or a callback may see a value that is assigned further down.
	repeats := slices.ContainsFunc(s.conditionsSince(v.depth), condition.repeats)
	if repeats && ident.file.assigned[ident.text] && (value.isScalar() || value.is(kNone)) {
		return term(kOther, "variable", value)
	}
	return value
}

// bind takes a value apart as a pattern says, and gives each target its part.
func (s *scope) bind(pattern, value *node, give func(target, value *node)) {
	switch pattern.kind {
	case kNone:
	case kAssign:
		if value.is(kNone) {
			value = s.evaluate(pattern.kids[1])
		} else if _, known := value.truth(); !known {
			value = s.term(kBinary, "??", value, s.evaluate(pattern.kids[1]))
		}
		s.bind(pattern.kids[0], value, give)
	case kArray, kObject:
		for i, part := range pattern.kids {
			switch {
			case part.is(kSpread) && value.isList():
				s.bind(part.kids[0], s.mutable(kArray, value.kids[min(i, len(value.kids)):]...), give)
			case part.is(kSpread):
				s.bind(part.kids[0], s.term(kOther, "rest", value), give)
			case part.is(kComputed):
				s.bind(part.kids[1], s.index(value, s.evaluate(part.kids[0])), give)
			case part.is(kProp):
				s.bind(part.kids[0], s.member(value, part.text), give)
			default:
				s.bind(part, s.index(value, numberValue(float64(i))), give)
			}
		}
	default:
		give(pattern, value)
	}
}

func (s *scope) define(pattern, value *node) {
	s.bind(pattern, value, func(name, part *node) { s.declare(name.text, part) })
}

// runBlock declares functions and imports first, because code above them can use them.
func (s *scope) runBlock(block *node) {
	for _, n := range block.kids {
		if n.is(kDecl, "function") {
			s.define(n.kids[0], s.evaluate(n.kids[1]))
		} else if n.is(kImport) {
			s.runImport(n)
		}
	}
	for _, n := range block.kids {
		s.run(n)
	}
}

func (s *scope) run(n *node) {
	switch n.kind {
	case kImport:
	case kExport:
		s.runExport(n)
	case kDecl:
		s.runDeclaration(n)
	case kDeclList:
		s.runBlock(n)
	case kBlock:
		s.inner().runBlock(n)
	case kIf:
		test := s.asCondition(s.evaluate(n.kids[0]))
		s.withCondition(inBranch, test, n.kids[0], func() { s.run(n.kids[1]) })
		s.withCondition(inBranch, not(test), n.kids[0], func() { s.run(n.kids[2]) })
	case kFor:
		s.breakable(func() { s.inner().runFor(n) })
	case kForOf:
		s.breakable(func() { s.runForOf(n) })
	case kLabel:
		s.breakable(func() { s.runBlock(n) })
	case kTry:
		s.runTry(n)
	case kReturn:
		value := s.evaluate(n.kids[0])
		s.frame.results = append(s.frame.results, returned{s.conditionToReach(s.frame.depth), value})
		s.addExit(n, s.frame.depth)
	case kBreak:
		s.addExit(n, s.loopDepth)
	case kThrow:
		s.evaluate(n.kids[0])
		s.record(throwStep, term(kOther, "throw"), n)
	default:
		s.evaluate(n)
	}
}

func (s *scope) runDeclaration(n *node) {
	pattern := n.kids[0]
	switch n.text {
	case "function":
	case "var":
		// A var belongs to the whole function, and its own value may use it, as that of an enum does.
		if s.frame.scope.variables[pattern.text] == nil {
			s.frame.scope.declare(pattern.text, undefined)
		}
		s.frame.scope.define(pattern, s.evaluate(n.kids[1]))
	default:
		s.define(pattern, s.evaluate(n.kids[1]))
	}
}

func (s *scope) runFor(n *node) {
	start := n.kids[0]
	test := n.kids[1]
	update := n.kids[2]
	body := n.kids[3]
	s.run(start)
	// The test is read as part of the loop, or a counter's first value would settle it.
	var holds *node
	s.withCondition(inLoop, term(kIdent, "a loop's test"), test, func() { holds = s.evaluate(test) })
	s.withCondition(inLoop, s.term(kOther, "while", holds), test, func() {
		s.run(body)
		s.run(update)
	})
}

func (s *scope) runForOf(n *node) {
	target := n.kids[0]
	list := n.kids[1]
	body := n.kids[2]
	s.forEachItem(unwrap(s.evaluate(list)), list, func(item *node) {
		inner := s.inner()
		if target.is(kDeclList) {
			inner.define(target.kids[0].kids[0], item)
		} else {
			inner.bind(target, item, inner.assign)
		}
		inner.run(body)
	})
}

// maxCases is the longest list whose items are taken one by one.
const maxCases = 500

// forEachItem reads a body once for every item of a known list, or else once for any item.
func (in *interpreter) forEachItem(list, where *node, body func(item *node)) {
	anyItem := term(kIdent, fmt.Sprint("item ", in.nesting()))
	switch {
	case !list.isList() || len(list.kids) > maxCases:
		in.withCondition(inLoop, in.term(kOther, "each", list), where, func() { body(anyItem) })
	case len(list.kids) == 0:
		in.withCondition(inLoop, boolValue(false), where, func() { body(anyItem) })
	default:
		for _, item := range slices.Clone(list.kids) {
			body(item)
			in.exits = filter(in.exits, func(c condition) bool { return !c.at.is(kBreak, "continue") })
		}
	}
}

func (s *scope) runTry(n *node) {
	body := n.kids[0]
	parameter := n.kids[1]
	handler := n.kids[2]
	ending := n.kids[3]
	isOwnExit := func(k *node) bool { return (k.is(kReturn) || k.is(kBreak)) && k.enclosing(kFunc) == n.enclosing(kFunc) }
	rethrows := handler.is(kNone) || at(handler.kids, len(handler.kids)-1).is(kThrow) && !handler.contains(isOwnExit)
	if rethrows && !ending.contains(isOwnExit) {
		s.run(body)
	} else {
		s.withCondition(inTry, noError, n, func() { s.run(body) })
	}
	// A return in the body does not keep the other two blocks from running.
	exits := s.exits
	s.exits = filter(exits, func(c condition) bool { return !body.contains(func(k *node) bool { return k == c.at }) })
	s.withCondition(inBranch, term(kIdent, "an error"), n, func() {
		inner := s.inner()
		inner.define(parameter, term(kIdent, "the error"))
		inner.run(handler)
	})
	s.run(ending)
	s.exits = slices.Concat(exits, filter(s.exits, func(c condition) bool { return !slices.Contains(exits, c) }))
}
