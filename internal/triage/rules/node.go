package rules

import (
	"hash/maphash"
	"iter"
	"slices"
	"strings"

	"github.com/tdewolff/parse/v2/js"
)

// kind is the shape of a node. The comments give text and children.
type kind int

const (
	kNone      kind = iota // an absent child, or undefined
	kIdent                 // name
	kString                // decoded value
	kNumber                // digits
	kRegex                 // /source/flags
	kKeyword               // true, false, null, this, super
	kTemplate              // strings and expressions
	kMember                // name; object
	kIndex                 // object, index
	kCall                  // callee, arguments...
	kNew                   // callee, arguments...
	kSpread                // value
	kAwait                 // value
	kUnary                 // operator; value
	kBinary                // operator; left, right
	kAssign                // operator; target, value
	kCond                  // test, then, else
	kArray                 // elements...; also a pattern or a parameter list
	kObject                // properties...; also a pattern
	kClass                 // parent class, properties...
	kProp                  // key; value. The mark holds static, get or set
	kComputed              // key, value
	kFunc                  // parameters, body. The mark holds async, * and =>
	kDecl                  // const, let, var, function or class; pattern, value
	kBlock                 // statements...
	kIf                    // test, then, else
	kLoop                  // for, of, in or while; head..., body
	kTry                   // body, pattern, catch, finally
	kReturn                // value
	kImport                // module; names, each marked with what it imports
	kExport                // name; value
	kExportAll             // module
	kPromise               // the value that it gives; never in source code
	kOther                 // any other construct; its parts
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

func (n *node) is(k kind, text ...string) bool {
	return n != nil && n.kind == k && (len(text) == 0 || slices.Contains(text, n.text))
}

func (n *node) isScalar() bool {
	return n.is(kString) || n.is(kNumber) || n.is(kRegex) || n.is(kKeyword, "true", "false", "null")
}

func (n *node) has(mark string) bool { return strings.Contains(n.mark, mark) }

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
		if p.is(kProp, key) && !p.has("set") {
			return p.kids[0]
		}
	}
	return nil
}

func (n *node) enclosing(k kind) *node {
	for n = n.parent; n != nil && n.kind != k; {
		n = n.parent
	}
	return n
}

// all yields n and everything below it.
func (n *node) all() iter.Seq[*node] {
	return func(yield func(*node) bool) { n.walk(yield) }
}

func (n *node) walk(yield func(*node) bool) bool {
	return n == nil || yield(n) && every(n.kids, func(k *node) bool { return k.walk(yield) })
}

func (n *node) contains(match func(*node) bool) bool {
	return !n.walk(func(k *node) bool { return !match(k) })
}

func same(a, b *node) bool { return a == b || a != nil && b != nil && a.hash == b.hash }

var hashSeed = maphash.MakeSeed()

func (n *node) setHash() {
	n.hash = maphash.Comparable(hashSeed, [2]string{n.text, n.mark}) + uint64(n.kind)
	for _, k := range n.kids {
		n.hash = maphash.Comparable(hashSeed, [2]uint64{n.hash, k.hash})
	}
}

func every[T any](list []T, ok func(T) bool) bool {
	return !slices.ContainsFunc(list, func(item T) bool { return !ok(item) })
}

func filter[T any](list []T, keep func(T) bool) []T {
	return slices.DeleteFunc(slices.Clone(list), func(item T) bool { return !keep(item) })
}

// at is the item at an index, or nil.
func at(list []*node, i int) *node {
	if i < 0 || i >= len(list) {
		return nil
	}
	return list[i]
}

// set is a fixed list of names.
type set map[string]bool

func words(list string) set {
	s := set{}
	for word := range strings.FieldsSeq(list) {
		s[word] = true
	}
	return s
}
