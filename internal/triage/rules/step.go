package rules

import (
	"slices"
)

type stepKind int

const (
	// acting is any call that may have an effect.
	acting stepKind = iota
	asserting
	// waiting waits for a condition.
	waiting
	// reading asks the page something. It is compared where its result is used.
	reading
	// marking is a call on test itself, such as test.skip or test.use.
	marking
	assigning
	throwing
	// loading imports a package, or computes a constant while a file loads.
	loading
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
	// after is the last action before it; inner are the steps of its callbacks.
	after *step
	inner []*step
	// sites are the calls of helpers that led to it, and then its own code.
	sites []*node
	// fingerprint is equal for steps that do the same, by way of the same code.
	fingerprint uint64
}

// name is the method or function that the step calls.
func (s *step) name() string {
	if s.term.is(kCall) || s.term.is(kNew) || s.term.is(kAssign) {
		return s.term.kids[0].text
	}
	return s.term.text
}

// calls reports whether the step, or a callback of it, calls or sets one of these names.
func (s *step) calls(names set) bool {
	return names[s.name()] || slices.ContainsFunc(s.inner, func(inner *step) bool { return names[inner.name()] })
}

// key is equal for steps that do the same.
func (s *step) key() uint64 {
	if s.claim != nil {
		return s.claim.key()
	}
	return s.term.hash
}

func (s *step) site() *node  { return s.sites[len(s.sites)-1] }
func (s *step) isDead() bool { return slices.ContainsFunc(s.conditions, condition.isDead) }

// isCheck reports whether the step is there to fail the test.
func (s *step) isCheck() bool {
	return s.kind == asserting || s.kind == throwing || s.term.root().is(kImport, "assert", "assert/strict")
}

func (s *step) isUnder(kind conditionKind) bool {
	return slices.ContainsFunc(s.conditions, func(c condition) bool { return c.kind == kind })
}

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
	kind     conditionKind
	test, at *node
}

func (c condition) isDead() bool { return c.test.isFalse() }

func caught(where *node) condition {
	return condition{kind: inTry, test: term(kIdent, "no error"), at: where}
}

// recording is the state of the file or test that is being read.
type recording struct {
	steps      []*step
	lastAction *step
	// conditions are those around the current code; exits are those of the returns and breaks before it.
	conditions, exits []condition
	// loopDepth is the number of conditions outside the innermost loop.
	loopDepth int
	// sites are the calls that are under way, and active their functions.
	sites, active []*node
	// group is set while a file loads.
	group *group
	// undo takes back what a test did to values that outlive it.
	undo []func()
	// work counts the expressions that were evaluated.
	work int
	// ownExpect means that a function of the suite went by the name expect.
	ownExpect bool
}

// maxWork bounds the reading of one file or test. Past it, no more helpers are followed.
const maxWork = 300_000

func (r *recording) record(kind stepKind, value, where *node) *step {
	s := &step{kind: kind, term: value, after: r.lastAction, conditions: slices.Concat(r.conditions, r.exits), sites: append(slices.Clone(r.sites), where)}
	s.fingerprint = term(kOther, "", append([]*node{{hash: value.hash}}, s.sites...)...).hash
	if kind != reading {
		r.steps = append(r.steps, s)
	}
	if kind == acting && !s.isDead() {
		r.lastAction = s
	}
	return s
}

func (r *recording) under(c condition, body func()) {
	outer := r.conditions
	if !c.test.isTrue() {
		r.conditions = append(slices.Clip(outer), c)
	}
	body()
	r.conditions = outer
}

func (r *recording) since(depth int) []condition { return r.conditions[min(depth, len(r.conditions)):] }

// reached is a term for all the conditions from a depth on.
func (r *recording) reached(depth int) *node {
	all := boolValue(true)
	for _, c := range r.since(depth) {
		all = and(all, c.test)
	}
	return all
}

func (r *recording) isDead() bool {
	return slices.ContainsFunc(r.conditions, condition.isDead) || slices.ContainsFunc(r.exits, condition.isDead)
}

// exit notes that what follows runs only if this return or break was not reached.
func (r *recording) exit(statement *node, depth int) {
	if !r.isDead() {
		r.exits = append(slices.Clip(r.exits), condition{kind: inBranch, test: not(r.reached(depth)), at: statement})
	}
}

func (r *recording) breakable(body func()) {
	outer, depth := r.exits, r.loopDepth
	r.loopDepth = len(r.conditions)
	body()
	r.loopDepth = depth
	r.exits = filter(r.exits, func(c condition) bool { return c.at.is(kReturn) || slices.Contains(outer, c) })
}

// nesting tells apart the unknown items and arguments of loops and callbacks within each other.
func (r *recording) nesting() int {
	return len(filter(r.conditions, func(c condition) bool { return c.kind == inLoop || c.kind == inCallback }))
}
