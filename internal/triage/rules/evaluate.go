package rules

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
)

// evaluate gives the value of an expression, and records its steps.
func (s *scope) evaluate(n *node) *node {
	s.work++
	value := s.compute(n)
	if inner := unwrap(value); inner.from == nil && inner != undefined {
		inner.from = n
	}
	return value
}

func (s *scope) compute(n *node) *node {
	switch n.kind {
	case kNone:
		return undefined
	case kIdent:
		return s.read(n)
	case kNumber, kString, kRegex, kKeyword:
		if value, ok := n.number(); ok {
			return numberValue(value)
		}
		if n.is(kKeyword, "this", "super") {
			return s.frame.this
		}
		return term(n.kind, n.text)
	case kTemplate:
		return concatenate(s.freezeAll(s.list(n.kids))...)
	case kMember:
		return s.member(s.evaluate(n.kids[0]), n.text)
	case kIndex:
		return s.index(s.evaluate(n.kids[0]), s.evaluate(n.kids[1]))
	case kCall, kNew:
		return s.call(n)
	case kAwait:
		return await(s.evaluate(n.kids[0]))
	case kUnary:
		return s.unary(n)
	case kBinary:
		return s.binary(n.text, n.kids[0], n.kids[1])
	case kAssign:
		if n.text != "=" {
			s.assign(n.kids[0], s.binary(strings.TrimSuffix(n.text, "="), n.kids[0], n.kids[1]))
			return s.evaluate(n.kids[0])
		}
		value := s.evaluate(n.kids[1])
		s.bind(n.kids[0], value, s.assign)
		return value
	case kCond:
		test := s.test(s.evaluate(n.kids[0]))
		return s.choose(test, s.evaluateIf(test, n.kids[1]), s.evaluateIf(not(test), n.kids[2]))
	case kArray:
		return s.live(kArray, s.list(n.kids)...)
	case kObject:
		return s.object(n.kids)
	case kFunc:
		fn := &node{kind: kFunc, valueDetails: valueDetails{from: n, scope: s}}
		s.functions[n] = fn
		return fn
	case kClass:
		return s.defineClass(n)
	default:
		parts := s.list(n.kids)
		if n.is(kOther, ",") {
			return parts[len(parts)-1]
		}
		return s.term(n.kind, n.text, parts...)
	}
}

func (s *scope) evaluateIf(test, n *node) (value *node) {
	s.under(condition{kind: inBranch, test: test, at: n.parent.kids[0]}, func() { value = s.evaluate(n) })
	return value
}

func (s *scope) unary(n *node) *node {
	value := s.evaluate(n.kids[0])
	number, isNumber := value.number()
	switch {
	case n.text == "!":
		return not(s.test(value))
	case n.text == "void":
		return undefined
	case n.text == "-" && isNumber:
		return numberValue(-number)
	case n.text == "++", n.text == "--", n.text == "delete":
		s.assign(n.kids[0], s.term(kUnary, n.text, value))
	}
	return s.term(kUnary, n.text, value)
}

func (s *scope) binary(operator string, left, right *node) *node {
	a := s.evaluate(left)
	var keepsLeft *node
	switch operator {
	case "&&":
		keepsLeft = not(s.test(a))
	case "||":
		keepsLeft = s.test(a)
	case "??":
		if _, known := a.truth(); known {
			keepsLeft = boolValue(!a.is(kNone) && !a.is(kKeyword, "null"))
		} else {
			keepsLeft = s.term(kOther, "defined", a)
		}
	default:
		return operate(operator, s.freeze(a), s.freeze(s.evaluate(right)))
	}
	b := s.evaluateIf(not(keepsLeft), right)
	if _, known := keepsLeft.truth(); known {
		return s.choose(keepsLeft, a, b)
	}
	if operator == "&&" && b.isFalse() {
		return b
	}
	return s.either(kBinary, operator, a, b)
}

// list evaluates arguments or items, and opens the spreads that it can.
func (s *scope) list(items []*node) (values []*node) {
	for _, item := range items {
		if !item.is(kSpread) {
			values = append(values, s.evaluate(item))
		} else if spread := s.evaluate(item.kids[0]); spread.is(kArray) && len(values) < maxTermSize {
			values = append(values, spread.kids...)
		} else {
			values = append(values, s.term(kSpread, "", spread))
		}
	}
	return values
}

func (s *scope) object(properties []*node) *node {
	object := s.live(kObject)
	for _, p := range properties {
		value := s.evaluate(p.last())
		if p.is(kSpread) && value.is(kObject) && len(object.kids) < maxTermSize {
			object.kids = append(object.kids, value.kids...)
		} else if !p.is(kSpread) || !value.isFalse() {
			object.kids = append(object.kids, s.entry(p, value))
		}
	}
	return object
}

// entry is a property of an object. One whose key is not known counts as a spread.
func (s *scope) entry(p, value *node) *node {
	entry := &node{kind: p.kind, text: p.text, mark: p.mark, kids: []*node{value}, valueDetails: valueDetails{from: p}}
	if p.is(kComputed) {
		key := s.evaluate(p.kids[0])
		if entry.kind, entry.text = kProp, key.text; !key.isScalar() {
			return s.term(kSpread, "", s.term(kComputed, "", key, value))
		}
	}
	return entry
}

func (s *scope) assign(target, value *node) {
	write := func(to *node) { s.record(assigning, s.term(kAssign, "=", to, value), target.parent) }
	if target.is(kIdent) {
		v := s.find(target.text)
		if v == nil {
			write(term(kIdent, target.text))
			return
		}
		old := v.value
		if s.isDead() {
			return
		}
		if !old.is(kNone) && !value.isLive() {
			write(term(kOther, "variable"))
		}
		v.value = s.choose(s.reached(v.depth), value, old)
		s.undo = append(s.undo, func() { v.left, v.value = cmp.Or(v.left, v.value), old })
		return
	}
	if !target.is(kMember) && !target.is(kIndex) {
		return
	}
	object, key := unwrap(s.evaluate(target.kids[0])), term(kString, target.text)
	if target.is(kIndex) {
		key = s.freeze(s.evaluate(target.kids[1]))
	}
	switch {
	case !object.isLive():
		write(s.index(object, key))
	case object.is(kArray) || !key.isScalar():
		s.extend(object, s.term(kSpread, "", s.term(kComputed, "", key, value)))
	default:
		if object.shared && s.group == nil && !target.kids[0].is(kKeyword, "this") {
			write(term(kMember, key.text, term(kIdent, "shared data")))
		}
		if old := object.property(key.text); old != nil || s.nesting() > 0 {
			value = s.choose(s.reached(s.frame.depth), value, cmp.Or(old, undefined))
		}
		s.setField(object, build(kProp, key.text, value))
	}
}

func (in *interpreter) live(k kind, kids ...*node) *node {
	return &node{kind: k, kids: slices.Clone(kids), valueDetails: valueDetails{shared: in.group != nil}}
}

func (in *interpreter) extend(object, kid *node) {
	if old := object.kids; !in.isDead() {
		object.kids = append(slices.Clip(old), kid)
		in.undo = append(in.undo, func() { object.kids = old })
	}
}

// term makes a term out of any values.
func (in *interpreter) term(k kind, text string, kids ...*node) *node {
	return term(k, text, in.freezeAll(kids)...)
}

// test is a value as a condition.
func (in *interpreter) test(value *node) *node {
	if truthy, known := value.truth(); known {
		return boolValue(truthy)
	}
	return in.freeze(value)
}

func (in *interpreter) choose(test, a, b *node) *node {
	switch {
	case test.isTrue(), a == b:
		return a
	case test.isFalse():
		return b
	}
	return in.either(kCond, "", test, a, b)
}

// either is a term for one of several values. To await it is to await each of them.
func (in *interpreter) either(k kind, text string, values ...*node) *node {
	var steps []*step
	for _, value := range values {
		steps = append(steps, pendingSteps(value)...)
		await(value)
	}
	if steps == nil {
		return in.term(k, text, values...)
	}
	result := in.term(k, text, values...)
	result.step = &step{kind: loading}
	return promised(result, steps)
}

func (in *interpreter) freezeAll(values []*node) []*node {
	terms := make([]*node, len(values))
	for i, value := range values {
		terms[i] = in.freeze(value)
	}
	return terms
}

func (in *interpreter) freeze(value *node) *node { return in.handOver(value, "other code", nil) }

// handOver gives the term for a value that goes to code which is not followed.
// That code may call the functions in it, so their steps are recorded here.
func (in *interpreter) handOver(value *node, to string, within []*node) *node {
	value = unwrap(current(value))
	in.work++
	var frozen *node
	switch {
	case !value.isLive():
		return value
	case slices.Contains(within, value), value.is(kClass), in.work > maxWork:
		frozen = term(kOther, "class or cycle")
	case value.is(kFunc):
		in.under(condition{kind: inCallback, test: term(kIdent, to), at: value.from}, func() {
			frozen = in.term(kOther, "function", await(in.invoke(value, undefined, in.unknownArguments(value), nil)))
		})
	default:
		var kids []*node
		for i, kid := range value.kids {
			if !kid.is(kProp) || !slices.ContainsFunc(value.kids[i+1:], func(later *node) bool { return later.is(kProp, kid.text) }) {
				kids = append(kids, in.handOver(kid, to, append(within, value)))
			}
		}
		if value.is(kObject) && !slices.ContainsFunc(kids, isSpread) {
			slices.SortFunc(kids, func(a, b *node) int { return cmp.Compare(a.text, b.text) })
		}
		frozen = term(value.kind, value.text, kids...)
		frozen.class = value.class
	}
	frozen.from = value.from
	return frozen
}

func (in *interpreter) unknownArguments(fn *node) (args []*node) {
	for i := range fn.from.kids[0].kids {
		args = append(args, term(kIdent, fmt.Sprint("argument ", in.nesting(), ".", i)))
	}
	return args
}
