package rules

import (
	"cmp"
	"slices"
	"strconv"
)

// valueDetails is what a value has beyond its shape. Objects, arrays, functions
// and promises are mutable: they can change or be called. Every other value is a
// term, a fixed description such as page.locator("#a").
type valueDetails struct {
	// expression is the source code that gave the value, and step the step whose result it is.
	expression *node
	step       *step
	// size counts the nodes of a term.
	size int
	// scope is what a function can see, and decorators is the source of a method's decorators.
	scope      *scope
	decorators *node
	// class is the class of an instance or a method, or the parent of a class.
	class *node
	// pending are the steps of a promise that nothing has waited for yet.
	pending []*step
	// promise is the subject of a call of expect, for resolves or rejects to wait for.
	promise *node
	// use is what happens when a fixture calls this value.
	use func(value, site *node) *node
	// fixtures is not nil for a test function that the suite made.
	fixtures []*node
	// shared marks an object that was made while a file loaded, so that all tests see it.
	shared bool
	// isArgument marks a string that was given to a helper, and passedText lists those that this one was built from.
	isArgument bool
	passedText string
}

// maxTermSize bounds a term. Of a larger one only the hash is kept.
const maxTermSize = 5000

var undefined = term(kNone, "")

// term makes a term out of terms.
func term(k kind, text string, kids ...*node) *node {
	n := build(k, text, kids...)
	n.setHash()
	n.size = 1
	for _, kid := range kids {
		n.size += kid.size
	}
	if n.size > maxTermSize {
		n.kind = kOther
		n.kids = nil
		n.size = 1
	}
	return n
}

func (n *node) isMutable() bool { return n.hash == 0 }

func (n *node) copy() *node { return new(*n) }

// origin is the source code of a value, or nil.
func (n *node) origin() *node {
	if n == nil || n.file != nil {
		return n
	}
	return n.expression
}

func (n *node) number() (float64, bool) {
	if !n.is(kNumber) {
		return 0, false
	}
	value, err := strconv.ParseFloat(n.text, 64)
	return value, err == nil
}

// callTerm is the term for receiver.name(args...).
func callTerm(receiver *node, name string, args ...*node) *node {
	return term(kCall, "", append([]*node{term(kMember, name, receiver)}, args...)...)
}

func numberValue(value float64) *node { return term(kNumber, strconv.FormatFloat(value, 'f', -1, 64)) }
func boolValue(value bool) *node      { return term(kKeyword, strconv.FormatBool(value)) }

// isList reports whether n is an array whose items are all known.
func (n *node) isList() bool { return n.is(kArray) && !slices.ContainsFunc(n.kids, isSpread) }

// truth says whether a value is truthy, if that is known without running the test.
func (n *node) truth() (truthy, known bool) {
	switch n.kind {
	case kNone, kString, kNumber, kKeyword:
		return n.text != "" && !n.is(kNumber, "0") && !n.is(kKeyword, "false", "null"), true
	case kObject, kArray, kFunc, kClass, kRegex:
		return true, true
	case kPromise:
		// A call of unknown code may give anything.
		return true, n.kids[0].step == nil || n.kids[0].step.kind == readStep
	default:
		return false, false
	}
}

func (n *node) isFalse() bool {
	truthy, known := n.truth()
	return known && !truthy
}

func (n *node) isTrue() bool {
	truthy, known := n.truth()
	return known && truthy
}

func not(n *node) *node {
	if truthy, known := n.truth(); known {
		return boolValue(!truthy)
	}
	if n.is(kUnary, "!") {
		return n.kids[0]
	}
	return term(kUnary, "!", n)
}

// operate applies an operator to two terms, and works the result out where it can.
func operate(operator string, a, b *node) *node {
	x, isX := a.number()
	y, isY := b.number()
	isKnown := func(n *node) bool { return n.isScalar() || n.is(kNone) }
	isText := func(n *node) bool { return n.is(kString) || n.is(kTemplate) }
	switch {
	case operator == "!==":
		return not(operate("===", a, b))
	case operator == "===" && isKnown(a) && isKnown(b):
		return boolValue(same(a, b))
	case operator == "+" && (isText(a) || isText(b)):
		return concatenate(a, b)
	case isX && isY && operator == "+":
		return numberValue(x + y)
	case isX && isY && operator == "*":
		return numberValue(x * y)
	}
	return term(kBinary, operator, a, b)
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
