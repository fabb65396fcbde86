package rules

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/tdewolff/parse/v2/js"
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
	// turn is that of the test being followed, and turns the highest so far.
	turn, turns int
	// called marks the functions that were followed.
	called map[*source]bool
}

func newInterpreter(t *tree, follows func(string) bool) *interpreter {
	return &interpreter{tree: t, follows: follows, modules: map[string]*module{}, called: map[*source]bool{}}
}

// runBlock declares functions and imports first, because code above them can use them.
func (s *scope) runBlock(statements []js.IStmt) {
	for _, statement := range statements {
		switch n := statement.(type) {
		case *js.FuncDecl:
			s.declare(nameOf(n), s.evaluate(n))
		case *js.ImportStmt:
			s.runImport(n)
		}
	}
	for _, statement := range statements {
		s.run(statement)
	}
}

func (s *scope) run(statement js.IStmt) {
	switch n := statement.(type) {
	case *js.ExprStmt:
		s.evaluate(n.Value)
	case *js.VarDecl:
		s.evaluate(n)
	case *js.ClassDecl:
		s.define(n.Name, s.evaluate(n))
	case *js.ExportStmt:
		s.runExport(n)
	case *js.BlockStmt:
		if n != nil {
			s.inner().runBlock(n.List)
		}
	case *js.IfStmt:
		test := s.asCondition(s.evaluate(n.Cond))
		s.withCondition(inBranch, test, s.sourceOf(n.Cond), func() { s.run(n.Body) })
		s.withCondition(inBranch, not(test), s.sourceOf(n.Cond), func() { s.run(n.Else) })
	case *js.SwitchStmt:
		s.breakable(func() { s.runSwitch(n) })
	case *js.WhileStmt:
		s.runLoop(nil, n.Cond, nil, n.Body)
	case *js.DoWhileStmt:
		s.runLoop(nil, n.Cond, nil, n.Body)
	case *js.ForStmt:
		s.inner().runLoop(n.Init, n.Cond, n.Post, n.Body)
	case *js.ForInStmt:
		s.runForEach(n.Init, s.term(kOther, "keys", s.evaluate(n.Value)), s.sourceOf(n.Value), n.Body)
	case *js.ForOfStmt:
		s.runForEach(n.Init, s.evaluate(n.Value), s.sourceOf(n.Value), n.Body)
	case *js.LabelledStmt:
		s.breakable(func() { s.run(n.Value) })
	case *js.TryStmt:
		s.runTry(n)
	case *js.ReturnStmt:
		value := s.evaluate(n.Value)
		s.function.results = append(s.function.results, returned{s.conditionToReach(s.function.depth), value})
		s.addExit(s.sourceOf(n), s.function.depth)
	case *js.BranchStmt:
		s.addExit(s.sourceOf(n), s.loopDepth)
	case *js.ThrowStmt:
		s.evaluate(n.Value)
		s.record(throwStep, term(kOther, "throw"), s.sourceOf(n))
	}
}

// runSwitch counts every case as possible, so that falling through needs no handling.
func (s *scope) runSwitch(n *js.SwitchStmt) {
	value := s.evaluate(n.Init)
	for _, c := range n.List {
		test := s.term(kOther, "case", value, s.evaluate(c.Cond))
		s.withCondition(inBranch, test, s.sourceOf(n), func() { s.inner().runBlock(c.List) })
	}
}

func (s *scope) runLoop(start, test, update js.IExpr, body js.IStmt) {
	s.evaluate(start)
	where := s.sourceOf(cmp.Or[js.INode](test, body))
	s.breakable(func() {
		// The test is read as part of the loop, or a counter's first value would settle it.
		var holds *node
		s.withCondition(inLoop, term(kIdent, "a loop's test"), where, func() { holds = s.evaluate(test) })
		s.withCondition(inLoop, s.term(kOther, "while", holds), where, func() {
			s.run(body)
			s.evaluate(update)
		})
	})
}

func (s *scope) runForEach(target js.IExpr, list *node, where *source, body js.IStmt) {
	s.breakable(func() {
		s.forEachItem(unwrap(list), where, func(item *node) {
			inner := s.inner()
			if declaration, ok := target.(*js.VarDecl); ok {
				inner.define(declaration.List[0].Binding, item)
			} else {
				inner.assign(target, item, where)
			}
			inner.run(body)
		})
	})
}

// maxCases is the longest list whose items are taken one by one.
const maxCases = 500

// forEachItem reads a body once for every item of a known list, or else once for any item.
func (in *interpreter) forEachItem(list *node, where *source, body func(item *node)) {
	anyItem := term(kIdent, fmt.Sprint("item ", in.nesting()))
	switch {
	case !list.isPlain(kArray) || len(list.kids) > maxCases:
		in.withCondition(inLoop, in.term(kOther, "each", list), where, func() { body(anyItem) })
	case len(list.kids) == 0:
		in.withCondition(inLoop, boolValue(false), where, func() { body(anyItem) })
	default:
		for _, item := range slices.Clone(list.kids) {
			body(item)
			in.exits = filter(in.exits, func(c condition) bool { return !strings.HasPrefix(c.at.text(), "continue") })
		}
	}
}

func (s *scope) runTry(n *js.TryStmt) {
	where := s.sourceOf(n)
	leaves := func(block *js.BlockStmt) bool {
		return block != nil && s.sourceOf(block).contains(func(k *source) bool {
			return (isA[*js.ReturnStmt](k) || isA[*js.BranchStmt](k)) && k.enclosing(isFunction) == where.enclosing(isFunction)
		})
	}
	rethrows := n.Catch == nil || isA[*js.ThrowStmt](s.sourceOf(last(n.Catch.List))) && !leaves(n.Catch)
	earlierExits := s.exits
	if rethrows && !leaves(n.Finally) {
		s.run(n.Body)
	} else {
		s.withCondition(inTry, noError, where, func() { s.run(n.Body) })
	}
	// A return in the body does not keep the other two blocks from running.
	bodyExits := s.exits
	s.exits = earlierExits
	s.withCondition(inBranch, term(kIdent, "an error"), where, func() {
		inner := s.inner()
		inner.define(n.Binding, term(kIdent, "the error"))
		inner.run(n.Catch)
	})
	s.run(n.Finally)
	s.exits = slices.Concat(bodyExits, filter(s.exits, func(c condition) bool { return !slices.Contains(bodyExits, c) }))
}
