package rules

import (
	"slices"

	"github.com/tdewolff/parse/v2/js"
)

type stepKind int

const (
	// actionStep is any call that may have an effect.
	actionStep stepKind = iota
	assertionStep
	// waitStep waits for a condition.
	waitStep
	// readStep asks the page something. It is compared where its result is used.
	readStep
	// annotationStep is a call on test itself, such as test.skip or test.use.
	annotationStep
	assignmentStep
	throwStep
	// loadStep imports a package, or computes a constant while a file loads.
	loadStep
)

// step is one thing that a test does, with all names resolved.
type step struct {
	kind stepKind
	term *node
	// claim is what an assertion, or a wait for an element or an address, demands.
	claim      *claim
	conditions []condition
	// unawaited counts the promises around the step that nothing waits for.
	unawaited int
	// previousAction is the last action before it; inner are the steps of its callbacks.
	previousAction *step
	inner          []*step
	// sites are the calls of helpers that led to it, and then its own code.
	sites []*source
}

// name is the method or function that the step calls.
func (s *step) name() string {
	if s.term.is(kCall) || s.term.is(kOperation, "=") {
		return s.term.kids[0].text
	}
	return s.term.text
}

// calls reports whether the step, or a callback of it, calls or sets one of these names.
func (s *step) calls(names set) bool {
	return names[s.name()] || slices.ContainsFunc(s.inner, func(inner *step) bool { return names[inner.name()] })
}

// key is equal for steps that do the same.
func (s *step) key() *node {
	if s.claim != nil {
		return s.claim.key()
	}
	return s.term
}

func (s *step) keyWithConditions() *node {
	return hashOf(append(mapped(s.conditions, func(c condition) *node { return c.test }), s.term)...)
}

func (s *step) site() *source { return last(s.sites) }
func (s *step) isDead() bool  { return slices.ContainsFunc(s.conditions, condition.isDead) }

// isCheck reports whether the step is there to fail the test.
func (s *step) isCheck() bool {
	return s.kind == assertionStep || s.kind == throwStep || s.term.root().is(kImport, "assert", "assert/strict")
}

// catches are the conditions under which an error of the step is caught.
func (s *step) catches() []condition { return filter(s.conditions, condition.catches) }
func (s *step) isCaught() bool       { return len(s.catches()) > 0 }

type conditionKind int

const (
	inBranch conditionKind = iota
	inLoop
	// inCallback is in a function that other code calls; the test is that code's name.
	inCallback
	// inTry is where an error does not fail the test.
	inTry
)

// condition is something around a step that decides whether it runs, or whether it counts.
type condition struct {
	kind conditionKind
	test *node
	at   *source
}

func (c condition) isDead() bool  { return c.test.isFalse() }
func (c condition) catches() bool { return c.kind == inTry }
func (c condition) repeats() bool { return c.kind == inLoop || c.kind == inCallback }

// noError is the test of an inTry condition.
var noError = term(kIdent, "no error")

// place is where in the code the interpreter is.
type place struct {
	// conditions are those around the current code; exits are those of the returns and breaks before it.
	conditions, exits []condition
	// loopDepth is the number of conditions outside the innermost loop.
	loopDepth int
	// sites are the calls that are under way, and callStack their functions.
	sites, callStack []*source
}

// recording is the state of the file or test that is being read.
type recording struct {
	place
	steps      []*step
	lastAction *step
	// group is set while a file loads.
	group *group
	// undo takes back what a test did to values that outlive it.
	undo []func()
	// evaluations counts the expressions that were evaluated.
	evaluations int
	// hasOwnExpect means that a function of the suite went by the name expect.
	hasOwnExpect bool
}

// maxEvaluations bounds the reading of one file or test. Past it, no more helpers are followed.
const maxEvaluations = 300_000

func (r *recording) record(kind stepKind, value *node, where *source) *step {
	s := &step{
		kind: kind, term: value, previousAction: r.lastAction,
		conditions: slices.Concat(r.conditions, r.exits), sites: append(slices.Clone(r.sites), where),
	}
	if kind != readStep {
		r.steps = append(r.steps, s)
	}
	if kind == actionStep && !s.isDead() {
		r.lastAction = s
	}
	return s
}

// withCondition reads code that runs under one more condition.
func (r *recording) withCondition(kind conditionKind, test *node, where *source, body func()) {
	outer := r.conditions
	if !test.isTrue() {
		r.conditions = append(slices.Clip(outer), condition{kind, test, where})
	}
	body()
	r.conditions = outer
}

func (r *recording) conditionsSince(depth int) []condition {
	return r.conditions[min(depth, len(r.conditions)):]
}

// conditionToReach is a term for all the conditions from a depth on.
func (r *recording) conditionToReach(depth int) *node {
	all := boolValue(true)
	for _, c := range r.conditionsSince(depth) {
		if all.isTrue() || c.isDead() {
			all = c.test
		} else if !all.isFalse() {
			all = term(kOperation, "&&", all, c.test)
		}
	}
	return all
}

func (r *recording) isDead() bool {
	return slices.ContainsFunc(r.conditions, condition.isDead) || slices.ContainsFunc(r.exits, condition.isDead)
}

// addExit notes that what follows runs only if this return or break was not reached.
func (r *recording) addExit(statement *source, depth int) {
	if !r.isDead() {
		r.exits = append(slices.Clip(r.exits), condition{inBranch, not(r.conditionToReach(depth)), statement})
	}
}

// breakable reads a loop or a switch. Its breaks have no effect on the code after it.
func (r *recording) breakable(body func()) {
	outer, depth := r.exits, r.loopDepth
	r.loopDepth = len(r.conditions)
	body()
	r.loopDepth = depth
	r.exits = filter(r.exits, func(c condition) bool { return isA[*js.ReturnStmt](c.at) || slices.Contains(outer, c) })
}

// nesting tells apart the unknown items and arguments of loops and callbacks within each other.
func (r *recording) nesting() int {
	return len(filter(r.conditions, condition.repeats))
}
