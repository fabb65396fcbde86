package rules

import (
	"hash/maphash"
	"slices"

	"github.com/tdewolff/parse/v2/js"
)

// kind is the shape of a node. The comments give text and children.
type kind uint8

const (
	kNone      kind = iota // undefined
	kIdent                 // a name that the suite does not define, such as page
	kString                // value
	kNumber                // digits
	kRegex                 // /source/flags
	kKeyword               // true, false or null
	kTemplate              // strings and unknown values
	kMember                // name; object, and the key if the name is not known
	kCall                  // "new" or nothing; callee, arguments...
	kOperation             // an operator, such as !, = or ?:; operands...
	kArray                 // items and spreads...
	kObject                // properties and spreads...
	kClass                 // methods and static fields...
	kProp                  // key; value
	kSpread                // a value whose items or properties are not known
	kFunc                  // a function that can be followed
	kImport                // a module that is not followed
	kPromise               // the value that it gives
	kOther                 // anything else that is only known when the test runs; what it depends on
)

// node is a value as the interpreter knows it. Objects, arrays, functions and promises are mutable: they can change
// or be called. Every other value is a term, a fixed description such as page.locator("#a").
// A large suite makes millions, so the small fields stand together, and what only some have is behind a pointer.
type node struct {
	kind kind
	// isGetter marks a function that runs when it is read, isArgument a string that was given to a helper, and shared
	// an object that was made while a file loaded, so that all tests see it.
	isGetter, isArgument, shared bool
	// size counts the nodes of a term. hash is equal for terms that say the same, and zero for a mutable value.
	size int32
	hash uint64
	text string
	kids []*node
	// origin is the code that gave the value, and step the step whose result it is.
	origin *source
	step   *step
	*function
	// class is the class of an instance, or the parent of a class.
	class *node
	// pending are the steps of a promise that nothing has waited for yet.
	pending []*step
	// promise is the subject of a call of expect, for resolves or rejects to wait for.
	promise *node
	// fixtures is not nil for a test function that the suite made.
	fixtures []*node
	// passedText lists the arguments of helpers that a string was built from.
	passedText string
}

// function is what only a kFunc has. call runs it, under its own conditions if it has any.
type function struct {
	call       func(this *node, args []*node) *node
	conditions []condition
	parameters []js.BindingElement
}

func build(k kind, text string, kids ...*node) *node { return &node{kind: k, text: text, kids: kids} }

// maxTermSize bounds a term. Of a larger one only the hash is kept.
const maxTermSize = 5000

var (
	hashSeed  = maphash.MakeSeed()
	undefined = term(kNone, "")
)

// term makes a term out of terms.
func term(k kind, text string, kids ...*node) *node {
	n := &node{kind: k, text: text, kids: kids, hash: maphash.String(hashSeed, text) + uint64(k), size: 1}
	for _, kid := range kids {
		n.hash = maphash.Comparable(hashSeed, [2]uint64{n.hash, kid.hash})
		n.size += kid.size
	}
	if n.size > maxTermSize {
		return &node{kind: kOther, text: text, hash: n.hash, size: 1}
	}
	return n
}

func (n *node) isMutable() bool         { return n.hash == 0 }
func (n *node) copy() *node             { return new(*n) }
func (n *node) equals(other *node) bool { return same(n, other) }

func same(a, b *node) bool { return a == b || a != nil && b != nil && a.hash == b.hash }

// ofKind is the method is as a predicate, for contains and filter.
func ofKind(k kind, text ...string) func(*node) bool {
	return func(n *node) bool { return n.is(k, text...) }
}

var isString, isSpread = ofKind(kString), ofKind(kSpread)

func (n *node) is(k kind, text ...string) bool {
	return n != nil && n.kind == k && (len(text) == 0 || slices.Contains(text, n.text))
}

func (n *node) isScalar() bool {
	return n.is(kString) || n.is(kNumber) || n.is(kRegex) || n.is(kKeyword)
}

// isPlain reports whether n is an array or an object, as asked, whose items or properties are all known.
func (n *node) isPlain(k kind) bool { return n.is(k) && !slices.ContainsFunc(n.kids, isSpread) }

// method is the name that a call such as x.name() calls.
func (n *node) method() string {
	if n.is(kCall, "") && n.kids[0].is(kMember) {
		return n.kids[0].text
	}
	return ""
}

func (n *node) receiver() *node { return n.kids[0].kids[0] }
func (n *node) args() []*node   { return n.kids[1:] }

// root is what a chain of members and calls starts from.
func (n *node) root() *node {
	for n.is(kMember) || n.is(kCall) {
		n = n.kids[0]
	}
	return n
}

// property is the value at a path of keys, or nil. Of two properties with one key, the last counts.
func (n *node) property(keys ...string) *node {
	if n == nil || len(keys) == 0 {
		return n
	}
	for _, p := range slices.Backward(n.kids) {
		if p.is(kProp, keys[0]) {
			return p.kids[0].property(keys[1:]...)
		}
	}
	return nil
}

// items gives the items of an array, or else the value alone.
func (n *node) items() []*node {
	if n.is(kArray) {
		return n.kids
	}
	return []*node{n}
}

// contains reports whether n or anything below it matches. It visits parents before their children.
func (n *node) contains(matches func(*node) bool) bool {
	return n != nil && (matches(n) || slices.ContainsFunc(n.kids, func(k *node) bool { return k.contains(matches) }))
}

func (n *node) findAll(matches func(*node) bool) (found []*node) {
	n.contains(func(k *node) bool {
		if matches(k) {
			found = append(found, k)
		}
		return false
	})
	return found
}

// texts lists the names and values in n.
func (n *node) texts() []string {
	return mapped(n.findAll(func(*node) bool { return true }), func(k *node) string { return k.text })
}
