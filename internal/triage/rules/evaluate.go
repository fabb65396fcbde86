package rules

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
)

// evaluate gives the value of an expression, and records its steps.
func (s *scope) evaluate(n *node) *node {
	s.evaluations++
	value := s.compute(n)
	if inner := unwrap(value); inner.expression == nil && inner != undefined {
		inner.expression = n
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
			return s.this
		}
		return term(n.kind, n.text)
	case kTemplate:
		return concatenate(mapped(s.list(n.kids), s.freeze)...)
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
		test := s.asCondition(s.evaluate(n.kids[0]))
		return s.choose(test, s.evaluateIf(test, n.kids[1]), s.evaluateIf(not(test), n.kids[2]))
	case kArray:
		return s.mutable(kArray, s.list(n.kids)...)
	case kObject:
		return s.object(n.kids)
	case kFunc:
		return &node{kind: kFunc, valueDetails: valueDetails{expression: n, scope: s}}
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
	s.withCondition(inBranch, test, n.parent.kids[0], func() { value = s.evaluate(n) })
	return value
}

func (s *scope) unary(n *node) *node {
	value := s.evaluate(n.kids[0])
	number, isNumber := value.number()
	switch {
	case n.text == "!":
		return not(s.asCondition(value))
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
		keepsLeft = not(s.asCondition(a))
	case "||":
		keepsLeft = s.asCondition(a)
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
	return s.oneOf(kBinary, operator, a, b)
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
	object := s.mutable(kObject)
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
	k, name := p.kind, p.text
	if p.is(kComputed) {
		key := s.evaluate(p.kids[0])
		if !key.isScalar() {
			return s.unknownEntry(key, value)
		}
		k, name = kProp, key.text
	}
	return &node{kind: k, text: name, mark: p.mark, kids: []*node{value}, valueDetails: valueDetails{expression: p}}
}

func (in *interpreter) unknownEntry(key, value *node) *node {
	return term(kSpread, "", in.term(kComputed, "", key, value))
}

// assign sets a variable or a property. A write that others may see is also a step.
func (s *scope) assign(target, value *node) {
	write := func(to *node) { s.record(assignmentStep, s.term(kAssign, "=", to, value), target.parent) }
	if target.is(kMember) || target.is(kIndex) {
		s.assignProperty(target, value, write)
		return
	}
	v := s.find(target.text)
	if v == nil {
		write(term(kIdent, target.text))
	} else if !s.isDead() {
		old := v.value
		if !old.is(kNone) && !value.isMutable() {
			write(term(kOther, "variable"))
		}
		v.value = s.choose(s.conditionToReach(v.depth), value, old)
		s.undo = append(s.undo, func() {
			v.fromEarlierTest = cmp.Or(v.fromEarlierTest, v.value)
			v.value = old
		})
	}
}

func (s *scope) assignProperty(target, value *node, write func(to *node)) {
	object := unwrap(s.evaluate(target.kids[0]))
	key := term(kString, target.text)
	if target.is(kIndex) {
		key = s.freeze(s.evaluate(target.kids[1]))
	}
	switch {
	case !object.isMutable():
		write(s.index(object, key))
	case object.is(kArray) || !key.isScalar():
		s.extend(object, s.unknownEntry(key, value))
	default:
		if object.shared && s.group == nil && !target.kids[0].is(kKeyword, "this") {
			write(term(kMember, key.text, term(kIdent, "shared data")))
		}
		if old := object.property(key.text); old != nil || s.nesting() > 0 {
			value = s.choose(s.conditionToReach(s.frame.depth), value, cmp.Or(old, undefined))
		}
		s.extend(object, build(kProp, key.text, value))
	}
}

func (in *interpreter) mutable(k kind, kids ...*node) *node {
	return &node{kind: k, kids: slices.Clone(kids), valueDetails: valueDetails{shared: in.group != nil}}
}

// extend adds a property or an item, until the end of the current test.
func (in *interpreter) extend(object, kid *node) {
	if old := object.kids; !in.isDead() {
		object.kids = append(slices.Clip(old), kid)
		in.undo = append(in.undo, func() { object.kids = old })
	}
}

// term makes a term out of any values.
func (in *interpreter) term(k kind, text string, kids ...*node) *node {
	return term(k, text, mapped(kids, in.freeze)...)
}

func (in *interpreter) asCondition(value *node) *node {
	if truthy, known := value.truth(); known {
		return boolValue(truthy)
	}
	return in.freeze(value)
}

// choose is the value of test ? a : b.
func (in *interpreter) choose(test, a, b *node) *node {
	switch {
	case test.isTrue(), a == b:
		return a
	case test.isFalse():
		return b
	}
	return in.oneOf(kCond, "", test, a, b)
}

// oneOf is a term for one of several values. To await it is to await each of them.
func (in *interpreter) oneOf(k kind, text string, values ...*node) *node {
	var steps []*step
	for _, value := range values {
		steps = append(steps, value.pending...)
		await(value)
	}
	result := in.term(k, text, values...)
	if steps == nil {
		return result
	}
	result.step = &step{kind: loadStep}
	return promised(result, steps)
}

// freeze gives the term for a value.
func (in *interpreter) freeze(value *node) *node { return in.freezeFor(value, "other code", nil) }

// freezeFor gives the term for a value that goes to code which is not followed.
// That code may call the functions in it, so their steps are recorded here.
func (in *interpreter) freezeFor(value *node, to string, within []*node) *node {
	value = unwrap(value)
	in.evaluations++
	var frozen *node
	switch {
	case !value.isMutable():
		return value
	case slices.Contains(within, value), value.is(kClass), in.evaluations > maxEvaluations:
		frozen = term(kOther, "class or cycle")
	case value.is(kFunc):
		in.withCondition(inCallback, term(kIdent, to), value.expression, func() {
			frozen = in.term(kOther, "function", await(in.invoke(value, undefined, in.unknownArguments(value), nil)))
		})
	default:
		var kids []*node
		for i, kid := range value.kids {
			if !kid.is(kProp) || !slices.ContainsFunc(value.kids[i+1:], ofKind(kProp, kid.text)) {
				kids = append(kids, in.freezeFor(kid, to, append(within, value)))
			}
		}
		if value.is(kObject) && !slices.ContainsFunc(kids, isSpread) {
			slices.SortFunc(kids, func(a, b *node) int { return cmp.Compare(a.text, b.text) })
		}
		frozen = term(value.kind, value.text, kids...)
		frozen.class = value.class
	}
	frozen.expression = value.expression
	return frozen
}

func (in *interpreter) unknownArguments(fn *node) (args []*node) {
	for i := range fn.expression.kids[0].kids {
		args = append(args, term(kIdent, fmt.Sprint("argument ", in.nesting(), ".", i)))
	}
	return args
}
