package rules

import (
	"hash/maphash"
	"slices"
	"strings"

	"github.com/tdewolff/parse/v2/js"
)

// kind is the shape of a node. The comments give text and children.
type kind int

const (
	kNone     kind = iota // an absent child, or undefined
	kIdent                // name
	kString               // decoded value
	kNumber               // digits
	kRegex                // /source/flags
	kKeyword              // true, false, null, this, super
	kTemplate             // strings and expressions
	kMember               // name; object
	kIndex                // object, index
	kCall                 // callee, arguments...
	kNew                  // callee, arguments...
	kSpread               // value
	kAwait                // value
	kUnary                // operator; value
	kBinary               // operator; left, right
	kAssign               // operator; target, value
	kCond                 // test, then, else
	kArray                // elements...; also a pattern or a parameter list
	kObject               // properties...; also a pattern
	kClass                // name; parent class, properties and static blocks...
	kProp                 // key; value. The mark holds get or set
	kComputed             // key, value
	kFunc                 // name; parameters, body. The mark holds async, * and =>
	kDecl                 // const, let, var, function or class; pattern, value
	kDeclList             // declarations...
	kBlock                // statements...
	kIf                   // test, then, else
	kFor                  // start, test, update, body
	kForOf                // target, list, body
	kLabel                // statements that a break can leave...
	kBreak                // break or continue
	kTry                  // body, pattern, catch, finally
	kThrow                // value
	kReturn               // value
	kImport               // module; names, each marked with what it imports
	kExport               // getters and spreads...
	kPromise              // the value that it gives; never in source code
	kOther                // any other construct; its parts
)

// node is a piece of source code, or a value that the interpreter made of one.
type node struct {
	kind kind
	text string
	mark string
	kids []*node
	// hash is equal for nodes that say the same. It is zero for a value that can still change.
	hash uint64

	// Source code has these. The token is a slice of the file's compiled text.
	parent *node
	file   *file
	source js.INode
	token  []byte

	valueDetails
}

func build(k kind, text string, kids ...*node) *node { return &node{kind: k, text: text, kids: kids} }

func (n *node) marked(mark string, on bool) *node {
	if on {
		n.mark += mark
	}
	return n
}

// ofKind is the method is as a predicate, for contains and filter.
func ofKind(k kind, text ...string) func(*node) bool {
	return func(n *node) bool { return n.is(k, text...) }
}

var isString, isSpread = ofKind(kString), ofKind(kSpread)

func (n *node) is(k kind, text ...string) bool {
	return n != nil && n.kind == k && (len(text) == 0 || slices.Contains(text, n.text))
}

func (n *node) isScalar() bool {
	return n.is(kString) || n.is(kNumber) || n.is(kRegex) || n.is(kKeyword, "true", "false", "null")
}

func (n *node) hasMark(mark string) bool { return strings.Contains(n.mark, mark) }

// method is the name that a call such as x.name() calls.
func (n *node) method() string {
	if n.is(kCall) && n.kids[0].is(kMember) {
		return n.kids[0].text
	}
	return ""
}

func (n *node) receiver() *node { return n.kids[0].kids[0] }
func (n *node) args() []*node   { return n.kids[1:] }
func (n *node) last() *node     { return n.kids[len(n.kids)-1] }

// root is what a chain of members and calls starts from.
func (n *node) root() *node {
	for n.is(kMember) || n.is(kIndex) || n.is(kCall) || n.is(kNew) {
		n = n.kids[0]
	}
	return n
}

// property is the value of the last property with this key, or nil.
func (n *node) property(key string) *node {
	for _, p := range slices.Backward(n.kids) {
		if p.is(kProp, key) && !p.hasMark("set") {
			return p.kids[0]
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

func (n *node) enclosing(k kind) *node {
	if n.parent == nil || n.parent.kind == k {
		return n.parent
	}
	return n.parent.enclosing(k)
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

func (n *node) all() []*node { return n.findAll(func(*node) bool { return true }) }

func (n *node) equals(other *node) bool { return same(n, other) }

func same(a, b *node) bool { return a == b || a != nil && b != nil && a.hash == b.hash }

var hashSeed = maphash.MakeSeed()

func (n *node) setHash() {
	n.hash = maphash.Comparable(hashSeed, [2]string{n.text, n.mark}) + uint64(n.kind)
	for _, k := range n.kids {
		n.hash = maphash.Comparable(hashSeed, [2]uint64{n.hash, k.hash})
	}
}
