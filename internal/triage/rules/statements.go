package rules

import (
	"slices"
	"strings"
)

func (c *comparison) sameStatements(a, b *node) {
	was, now := c.flatten(c.before, a), c.flatten(c.after, b)
	was, now = c.inlineOneSided(c.before, was, now), c.inlineOneSided(c.after, now, was)
	pairs := c.pairByName(&was, &now)
	pairs = append(pairs, c.align(was, now)...)

	// A statement that was wrapped in something refused is reported once, as that.
	wrapped := map[uint64]bool{}
	for _, p := range pairs {
		if p.was == nil && !c.addition(p.now) {
			c.refused[p.now] = true
			for n := range p.now.all() {
				wrapped[n.shape] = true
			}
		}
	}
	for i, p := range pairs {
		switch {
		case p.now == nil && !wrapped[p.was.shape]:
			c.removal(p.was, b, pairs[i+1:])
		case p.was != nil && p.now != nil:
			c.same(p.was, p.now)
		}
	}
}

// flatten lists a block's statements without mere grouping, and without the
// constants, imports and exports, which are compared where they are used.
func (c *comparison) flatten(s *suite, block *node) []*node {
	var out []*node
	for _, n := range block.kids {
		switch {
		case n.is(kImport), n.is(kExport) && n.file.exports[n.text] == n.kids[0]:
		case n.is(kDecl) && n.kids[0].is(kIdent) && n.kids[0].bind.name == n.kids[0] && c.isInlined(s, n.kids[0].bind):
		case n.is(kBlock):
			out = append(out, c.flatten(s, n)...)
		case c.isPlainStep(s, n):
			out = append(out, c.flatten(s, n.kids[0].kids[2].kids[1])...)
		default:
			out = append(out, n)
		}
	}
	return out
}

// isPlainStep recognises await test.step(title, async () => { ... }) with no way out but the end.
func (c *comparison) isPlainStep(s *suite, n *node) bool {
	if !n.is(kAwait) || n.kids[0].method() != "step" || len(n.kids[0].args()) < 2 {
		return false
	}
	call := n.kids[0]
	body := call.kids[2]
	isBox := func(p *node) bool { return p.is(kProp, "box") && p.kids[0].isScalar() }
	if !every(call.kids[3:], func(options *node) bool { return options.is(kObject) && every(options.kids, isBox) }) {
		return false
	}
	return s.derivesFrom(call.receiver(), "test") && c.harmless(s, call.kids[1]) &&
		body.is(kFunc) && body.mark == "async=>" && len(body.kids[0].kids) == 0 &&
		!body.contains(func(k *node) bool { return k.is(kReturn) && k.enclosing(kFunc) == body })
}

// inlineOneSided inlines a variable that only this side has, if its one use
// gets the same value that way.
func (c *comparison) inlineOneSided(s *suite, list, other []*node) []*node {
	var out []*node
	for i, n := range slices.Backward(list) {
		if !n.is(kDecl, "const", "let") || initializer(n.kids[0]) == nil || len(n.kids[0].bind.uses) != 1 ||
			slices.ContainsFunc(other, func(o *node) bool { return o.is(kDecl) && o.kids[0].text == n.kids[0].text }) {
			out = append(out, n)
			continue
		}
		variable := n.kids[0].bind
		use := variable.uses[0]
		isData := !use.parent.is(kMember) && !use.parent.is(kExport) && c.harmless(s, n.kids[1]) && !n.kids[1].contains(func(k *node) bool { return k.is(kMember) || k.is(kIdent) && !isStable(k) })
		if isData || len(out) > 0 && i+1 < len(list) && c.evaluatedFirstIn(use, out[len(out)-1]) {
			c.inlined[variable] = true
		} else {
			out = append(out, n)
		}
	}
	slices.Reverse(out)
	return out
}

// evaluatedFirstIn reports whether statement always evaluates use, and once.
func (c *comparison) evaluatedFirstIn(use, statement *node) bool {
	for n := use; n != statement; n = n.parent {
		switch p := n.parent; {
		case p == nil, p.is(kFunc), p.is(kClass), p.is(kCond), p.is(kLoop), p.is(kDefault), p.is(kBinary, "&&", "||", "??"), strings.Contains(p.mark, "?"):
			return false
		case p.is(kBlock):
			return n.is(kDecl) && c.inlined[n.kids[0].bind] && len(n.kids[0].bind.uses) == 1 && c.evaluatedFirstIn(n.kids[0].bind.uses[0], statement)
		}
	}
	return true
}

type pair struct{ was, now *node }

// pairByName takes out the tests and functions that both sides have, whose order does not matter.
func (c *comparison) pairByName(was, now *[]*node) []pair {
	name := func(s *suite, n *node) string {
		switch {
		case n.is(kDecl, "function") && !n.kids[0].bind.written:
			return n.kids[0].text
		case s.declaresTest(n):
			return s.testName(n)
		}
		return ""
	}
	waiting := map[string][]*node{}
	for _, n := range *now {
		if key := name(c.after, n); key != "" {
			waiting[key] = append(waiting[key], n)
		}
	}
	var pairs []pair
	taken := map[*node]bool{}
	*was = slices.DeleteFunc(*was, func(n *node) bool {
		key := name(c.before, n)
		if len(waiting[key]) == 0 {
			return false
		}
		pairs = append(pairs, pair{n, waiting[key][0]})
		taken[waiting[key][0]] = true
		waiting[key] = waiting[key][1:]
		return true
	})
	*now = slices.DeleteFunc(*now, func(n *node) bool { return taken[n] })
	return pairs
}

// maxAlignment bounds the table that align fills in.
const maxAlignment = 250_000

// align pairs statements in order, as alike as they can be. It only proposes:
// each pair is then compared in full.
func (c *comparison) align(was, now []*node) []pair {
	var pairs []pair
	if len(was) == len(now) && slices.EqualFunc(was, now, func(a, b *node) bool { return a.shape == b.shape }) || len(was)*len(now) > maxAlignment {
		for len(was) > 0 && len(now) > 0 {
			pairs = append(pairs, pair{was[0], now[0]})
			was, now = was[1:], now[1:]
		}
	}
	left, right := c.sketches(c.before, was), c.sketches(c.after, now)
	best := make([][]float64, len(was)+1)
	for i := range best {
		best[i] = make([]float64, len(now)+1)
	}
	for i := len(was) - 1; i >= 0; i-- {
		for j := len(now) - 1; j >= 0; j-- {
			best[i][j] = max(best[i+1][j], best[i][j+1], best[i+1][j+1]+left[i].likeness(right[j]))
		}
	}
	for i, j := 0, 0; i < len(was) || j < len(now); {
		switch {
		case i < len(was) && j < len(now) && left[i].likeness(right[j]) > 0 && best[i][j] == best[i+1][j+1]+left[i].likeness(right[j]):
			pairs = append(pairs, pair{was[i], now[j]})
			i, j = i+1, j+1
		case i < len(was) && best[i][j] == best[i+1][j]:
			pairs = append(pairs, pair{was: was[i]})
			i++
		default:
			pairs = append(pairs, pair{now: now[j]})
			j++
		}
	}
	return pairs
}

// sketch is a rough description of a statement.
type sketch struct {
	kind       kind
	sort, verb string
	words      set
}

func (c *comparison) sketches(s *suite, list []*node) []sketch {
	out := make([]sketch, len(list))
	for i, n := range list {
		core := n.awaited()
		if core.method() == "catch" || core.method() == "then" {
			core = core.receiver()
		}
		k := sketch{kind: core.kind, verb: core.method(), words: set{}}
		switch {
		case s.assertion(core) != nil:
			k.sort = "assertion"
		case s.declaresTest(core):
			k.sort = "test"
		case actions[k.verb]:
			k.sort = "action"
		case core.is(kDecl):
			k.verb = core.kids[0].text
		case core.is(kAssign):
			k.sort = core.kids[0].text
		case core.is(kCall):
			k.sort = core.kids[0].text
		}
		for part := range n.all() {
			k.words[part.text] = true
			for inner := range c.inline(s, part).all() {
				if part.is(kIdent) {
					k.words[inner.text] = true
				}
			}
		}
		out[i] = k
	}
	return out
}

func (a sketch) likeness(b sketch) float64 {
	if a.kind != b.kind || a.sort != b.sort {
		return 0
	}
	shared := 0
	for word := range a.words {
		if b.words[word] {
			shared++
		}
	}
	score := 0.5 + float64(shared)/float64(len(a.words)+len(b.words)-shared)
	if a.verb == b.verb {
		score++
	}
	return score
}

// removal judges a statement that block no longer has; rest is what follows it.
func (c *comparison) removal(n, block *node, rest []pair) {
	call := n.awaited()
	function, modifiers := c.before.testCall(call)
	switch {
	case c.before.declaresTest(n):
		c.reject(KeepTests, "%s is gone", c.before.testName(n))
	case function != nil && len(modifiers) == 1 && (weakeningModifiers[modifiers[0]] || modifiers[0] == "slow"):
	case call.method() == "waitForTimeout":
		if i := slices.IndexFunc(rest, func(p pair) bool { return p.now != nil }); i >= 0 && rest[i].was != nil && c.after.expectsAbsence(rest[i].now) {
			c.reject(KeepAssertions, "without %s, the next assertion can pass before anything has happened", n.code())
		}
	case call.method() == "pause", isLogging(call) && c.harmless(c.before, call):
	case n.is(kDecl) && c.inert(c.before, n):
	case isFieldAssignment(n) && c.isSpareMember(c.before, c.after, n.kids[0].text, n.kids[1], block.enclosing(kClass)):
	default:
		c.reject(c.lossRule(n), "%s is gone", n.code())
	}
}

func (s *suite) expectsAbsence(statement *node) bool {
	a := s.assertion(statement.awaited())
	return a != nil && (a.negated() || emptyMatchers[a.call.method()] ||
		slices.ContainsFunc(a.call.args(), func(n *node) bool { return n.is(kNumber, "0") || n.is(kArray) && len(n.kids) == 0 }))
}

func isLogging(call *node) bool { return call.method() != "" && call.receiver().isGlobal("console") }

// isFieldAssignment recognises this.name = value in a constructor.
func isFieldAssignment(n *node) bool {
	return n.is(kAssign, "=") && n.kids[0].is(kMember) && n.kids[0].kids[0].is(kKeyword, "this") &&
		n.enclosing(kFunc) != nil && n.enclosing(kFunc).parent.is(kProp, "constructor") && n.enclosing(kClass) != nil
}
