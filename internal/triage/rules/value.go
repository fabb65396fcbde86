package rules

import (
	"cmp"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

func (n *node) number() (float64, bool) {
	if !n.is(kNumber) {
		return 0, false
	}
	value, err := strconv.ParseFloat(n.text, 64)
	return value, err == nil
}

// pattern is nil for anything but a regular expression that Go can compile.
func (n *node) pattern() *regexp.Regexp {
	if !n.is(kRegex) {
		return nil
	}
	end := strings.LastIndex(n.text, "/")
	expression := n.text[1:end]
	if strings.Contains(n.text[end:], "i") {
		expression = "(?i)" + expression
	}
	pattern, _ := regexp.Compile(expression)
	return pattern
}

// callTerm is the term for receiver.name(args...).
func callTerm(receiver *node, name string, args ...*node) *node {
	return term(kCall, "", append([]*node{term(kMember, name, receiver)}, args...)...)
}

func numberValue(value float64) *node { return term(kNumber, strconv.FormatFloat(value, 'f', -1, 64)) }
func boolValue(value bool) *node      { return term(kKeyword, strconv.FormatBool(value)) }

// isFalse and isTrue are both false for a value that is only known when the test runs.
func (n *node) isFalse() bool {
	return n.is(kNone) || n.is(kString, "") || n.is(kNumber, "0") || n.is(kKeyword, "false", "null")
}

func (n *node) isTrue() bool {
	if n.is(kPromise) {
		// A call of unknown code may give anything.
		return n.kids[0].step == nil || n.kids[0].step.kind == readStep
	}
	return n.isScalar() && !n.isFalse() || n.is(kObject) || n.is(kArray) || n.is(kFunc) || n.is(kClass)
}

func (n *node) isKnown() bool { return n.isTrue() || n.isFalse() }

// isSet reports whether an option is given, and may be on.
func (n *node) isSet() bool { return n != nil && !n.isFalse() }

func not(n *node) *node {
	switch {
	case n.isKnown():
		return boolValue(n.isFalse())
	case n.is(kOperation, "!"):
		return n.kids[0]
	}
	return term(kOperation, "!", n)
}

// operate applies an operator to two terms, and works the result out where it can.
func operate(operator string, a, b *node) *node {
	x, isX := a.number()
	y, isY := b.number()
	isConstant := func(n *node) bool { return n.isScalar() || n.is(kNone) }
	isText := func(n *node) bool { return n.is(kString) || n.is(kTemplate) }
	switch {
	case operator == "!==":
		return not(operate("===", a, b))
	case operator == "===" && isConstant(a) && isConstant(b):
		return boolValue(same(a, b))
	case operator == "+" && (isText(a) || isText(b)):
		return concatenate(a, b)
	case isX && isY && operator == "+":
		return numberValue(x + y)
	case isX && isY && operator == "*":
		return numberValue(x * y)
	}
	return term(kOperation, operator, a, b)
}

// concatenate gives a string if all parts are known, and else a template.
func concatenate(parts ...*node) *node {
	var joined []*node
	data := ""
	for _, part := range parts {
		pieces := []*node{part}
		if part.is(kTemplate) {
			pieces = part.kids
		}
		data += part.passedText
		if part.isArgument {
			data += part.text + "\n"
		}
		for _, piece := range pieces {
			previous := at(joined, len(joined)-1)
			switch {
			case !piece.isScalar():
				joined = append(joined, piece)
			case previous.is(kString):
				joined[len(joined)-1] = term(kString, previous.text+piece.text)
			case piece.text != "":
				joined = append(joined, term(kString, piece.text))
			}
		}
	}
	result := term(kTemplate, "", joined...)
	if every(joined, (*node).isScalar) && (len(joined) == 0 || len(joined[0].text) <= MaxFileSize) {
		result = cmp.Or(at(joined, 0), term(kString, ""))
	}
	result.passedText = data
	return result
}

// promised gives a promise that stands for steps which may still be running.
func promised(value *node, steps []*step) *node {
	for _, s := range steps {
		s.unawaited++
	}
	n := build(kPromise, "", value)
	n.pending = slices.Clone(steps)
	return n
}

// await gives the value of a promise, and notes that the test waits for its steps.
func await(n *node) *node {
	if n.is(kPromise) {
		for _, s := range n.pending {
			s.unawaited--
		}
		n.pending = nil
	}
	return unwrap(n)
}

func unwrap(n *node) *node {
	if n.is(kPromise) {
		return n.kids[0]
	}
	return n
}

// term makes a term out of any values.
func (in *interpreter) term(k kind, text string, kids ...*node) *node {
	return term(k, text, mapped(kids, in.freeze)...)
}

func (in *interpreter) asCondition(value *node) *node {
	if value.isKnown() {
		return boolValue(value.isTrue())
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
	return in.oneOf(kOperation, "?:", test, a, b)
}

// oneOf is a term for one of several values. To await it is to await each of them.
func (in *interpreter) oneOf(k kind, text string, values ...*node) *node {
	steps := awaitAll(values)
	result := in.term(k, text, values...)
	if steps == nil {
		return result
	}
	result.step = &step{kind: loadStep}
	return promised(result, steps)
}

// awaitAll gives the steps that it waited for, so that another promise can stand for them.
func awaitAll(values []*node) (steps []*step) {
	for _, value := range values {
		steps = append(steps, value.pending...)
		await(value)
	}
	return steps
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
		in.withCondition(inCallback, term(kIdent, to), value.origin, func() {
			frozen = in.term(kOther, "function", await(in.invokeBlindly(value, undefined)))
		})
	default:
		var kids []*node
		for i, kid := range value.kids {
			if !kid.is(kProp) || !slices.ContainsFunc(value.kids[i+1:], ofKind(kProp, kid.text)) {
				kids = append(kids, in.freezeFor(kid, to, append(within, value)))
			}
		}
		if value.isPlain(kObject) {
			slices.SortFunc(kids, func(a, b *node) int { return cmp.Compare(a.text, b.text) })
		}
		frozen = term(value.kind, value.text, kids...)
		frozen.class = value.class
	}
	frozen.origin = value.origin
	return frozen
}
