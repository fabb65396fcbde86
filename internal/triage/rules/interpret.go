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
	suite *suite
	// follows is false for files whose code is not read, such as the application's.
	follows func(path string) bool
	modules map[string]*module
	tests   []*test
	// functions holds a value of each function in the source; called marks those that were read.
	functions map[*node]*node
	called    map[*node]bool
	// decorators are by method, and fields are the values of each class's fields.
	decorators map[*node]*node
	fields     map[*node][]*node
}

func newInterpreter(s *suite, follows func(string) bool) *interpreter {
	return &interpreter{
		suite: s, follows: follows, modules: map[string]*module{},
		functions: map[*node]*node{}, called: map[*node]bool{}, decorators: map[*node]*node{}, fields: map[*node][]*node{},
	}
}

// scope holds the variables of a block.
type scope struct {
	*interpreter
	outer     *scope
	variables map[string]*variable
	frame     *frame
}

// frame is one call of a function, or the top level of a module.
type frame struct {
	scope       *scope
	module      *module
	this, class *node
	// depth is the number of conditions that held when the call began.
	depth int
	// results alternate between a condition and what is returned under it.
	results []*node
}

type variable struct {
	value *node
	// left is what an earlier test assigned to it.
	left *node
	// imported gives the value late, because modules may import each other.
	imported func() *node
	depth    int
}

func (s *scope) inner() *scope { return &scope{interpreter: s.interpreter, outer: s, frame: s.frame} }

func (s *scope) declare(name string, value *node) {
	if s.variables == nil {
		s.variables = map[string]*variable{}
	}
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
	case v == nil && ident.text == "undefined":
		return undefined
	case v == nil:
		return term(kIdent, ident.text)
	case v.imported != nil:
		return asTestFunction(ident.text, v.imported())
	}
	value := v.value
	if value.is(kNone) {
		value = cmp.Or(v.left, value)
	}
	// A loop or a callback may see a value that is assigned further down.
	repeats := slices.ContainsFunc(s.since(v.depth), func(c condition) bool { return c.kind == inLoop || c.kind == inCallback })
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
				s.bind(part.kids[0], s.live(kArray, value.kids[min(i, len(value.kids)):]...), give)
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
	switch {
	case n.is(kImport), n.is(kDecl, "function"):
	case n.is(kExport), n.is(kExportAll):
		s.runExport(n)
	case n.is(kDecl, "var"):
		for _, name := range patternNames(n.kids[0]) {
			if s.frame.scope.variables[name.text] == nil {
				s.frame.scope.declare(name.text, undefined)
			}
		}
		s.bind(n.kids[0], s.evaluate(n.kids[1]), func(name, part *node) { s.frame.scope.declare(name.text, part) })
	case n.is(kDecl):
		s.define(n.kids[0], s.evaluate(n.kids[1]))
	case n.is(kOther, "declare"):
		s.runBlock(n)
	case n.is(kBlock):
		s.inner().runBlock(n)
	case n.is(kIf):
		test := s.test(s.evaluate(n.kids[0]))
		s.under(condition{kind: inBranch, test: test, at: n.kids[0]}, func() { s.run(n.kids[1]) })
		s.under(condition{kind: inBranch, test: not(test), at: n.kids[0]}, func() { s.run(n.kids[2]) })
	case n.is(kLoop):
		s.breakable(func() { s.inner().runLoop(n) })
	case n.is(kOther, "label"):
		s.breakable(func() { s.run(n.kids[0]) })
	case n.is(kOther, "switch"):
		s.runSwitch(n)
	case n.is(kTry):
		s.runTry(n)
	case n.is(kReturn):
		value := s.evaluate(n.kids[0])
		if !s.isDead() {
			s.frame.results = append(s.frame.results, s.reached(s.frame.depth), value)
		}
		s.exit(n, s.frame.depth)
	case n.is(kOther, "break", "continue"):
		s.exit(n, s.loopDepth)
	case n.is(kOther, "throw"):
		s.evaluate(n.kids[0])
		s.record(throwing, term(kOther, "throw"), n)
	default:
		s.evaluate(n)
	}
}

// maxCases is the longest list whose items are taken one by one.
const maxCases = 500

func (s *scope) runLoop(n *node) {
	if n.text == "for" || n.text == "while" {
		if n.text == "for" {
			s.run(n.kids[0])
		}
		head := n.kids[max(0, len(n.kids)-3)]
		s.under(condition{kind: inLoop, test: s.term(kOther, "while", s.evaluate(head)), at: head}, func() {
			s.run(n.last())
			if n.text == "for" {
				s.run(n.kids[2])
			}
		})
		return
	}
	body := func(item *node) {
		inner := s.inner()
		if n.kids[0].is(kOther, "declare") {
			inner.define(n.kids[0].kids[0].kids[0], item)
		} else {
			inner.bind(n.kids[0], item, inner.assign)
		}
		inner.run(n.last())
	}
	list := unwrap(s.evaluate(n.kids[1]))
	if n.text == "in" {
		list = s.term(kOther, "keys", list)
	}
	s.each(list, n.kids[1], body)
}

// each reads a body once for every item of a known list, or else once for any item.
func (in *interpreter) each(list, where *node, body func(item *node)) {
	anyItem := term(kIdent, fmt.Sprint("item ", in.nesting()))
	switch {
	case !list.isList() || len(list.kids) > maxCases:
		in.under(condition{kind: inLoop, test: in.term(kOther, "each", list), at: where}, func() { body(anyItem) })
	case len(list.kids) == 0:
		in.under(condition{kind: inLoop, test: boolValue(false), at: where}, func() { body(anyItem) })
	default:
		for _, item := range slices.Clone(list.kids) {
			body(item)
			in.exits = filter(in.exits, func(c condition) bool { return !c.at.is(kOther, "continue") })
		}
	}
}

func (s *scope) runSwitch(n *node) {
	value := s.freeze(s.evaluate(n.kids[0]))
	matched, fallsThrough := boolValue(false), boolValue(false)
	for i := 1; i < len(n.kids); i += 2 {
		test, body := not(matched), n.kids[i+1]
		if !n.kids[i].is(kNone) {
			test = operate("===", value, s.freeze(s.evaluate(n.kids[i])))
		}
		matched, test = or(matched, test), or(fallsThrough, test)
		s.under(condition{kind: inBranch, test: test, at: n.kids[0]}, func() { s.breakable(func() { s.run(body) }) })
		if fallsThrough = test; body.contains(leavesBlock) {
			fallsThrough = boolValue(false)
		}
	}
}

func leavesBlock(n *node) bool { return n.is(kReturn) || n.is(kOther, "break", "continue", "throw") }

func (s *scope) runTry(n *node) {
	body, handler, ending := n.kids[0], n.kids[2], n.kids[3]
	rethrows := at(handler.kids, len(handler.kids)-1).is(kOther, "throw") && !handler.contains(func(k *node) bool { return k.is(kReturn) })
	if !handler.is(kNone) && !rethrows || ending.contains(func(k *node) bool { return k.is(kReturn) && k.enclosing(kFunc) == n.enclosing(kFunc) }) {
		s.under(caught(n), func() { s.run(body) })
	} else {
		s.run(body)
	}
	// A return in the body does not keep the other two blocks from running.
	exits := s.exits
	s.exits = filter(exits, func(c condition) bool { return !body.contains(func(k *node) bool { return k == c.at }) })
	s.under(condition{kind: inBranch, test: term(kIdent, "an error"), at: n}, func() {
		inner := s.inner()
		inner.define(n.kids[1], term(kIdent, "the error"))
		inner.run(handler)
	})
	s.run(ending)
	s.exits = slices.Concat(exits, filter(s.exits, func(c condition) bool { return !slices.Contains(exits, c) }))
}
