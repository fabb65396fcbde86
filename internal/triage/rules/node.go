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
	kNone          kind = iota // an absent child
	kIdent                     // name
	kString                    // decoded value
	kNumber                    // digits
	kRegex                     // /source/flags
	kKeyword                   // true, false, null, this, super
	kTemplate                  // strings and expressions in turn
	kMember                    // name; object
	kIndex                     // object, index
	kCall                      // callee, arguments...
	kNew                       // callee, arguments...
	kSpread                    // value
	kAwait                     // value
	kUnary                     // operator; value
	kBinary                    // operator; left, right
	kAssign                    // operator; target, value
	kCond                      // test, then, else
	kArray                     // elements...
	kObject                    // properties...
	kClass                     // parent class, properties...
	kProp                      // key; value. The mark is "", get, set or static
	kComputed                  // key, value
	kFunc                      // parameters, body. The mark holds async and *
	kNamed                     // name, function or class expression
	kDecl                      // const, let, var, function or class; pattern, value
	kObjectPattern             // properties...
	kArrayPattern              // elements...; also a parameter list
	kDefault                   // pattern, value
	kBlock                     // statements...
	kIf                        // test, then, else
	kLoop                      // for, of, in, while or do; head..., body
	kTry                       // body, pattern, catch, finally
	kReturn                    // value
	kImport                    // module; names, each marked with what it imports
	kExport                    // name; value
	kExportAll                 // module
	kOther                     // any other construct; its parts
)

// node is one piece of code. One shape for all syntax keeps the comparison
// complete: a construct with no rule of its own must simply stay as it is.
type node struct {
	kind   kind
	text   string
	mark   string
	kids   []*node
	parent *node
	file   *file
	// bind is the variable that an identifier names; nil for a global.
	bind *binding
	// shape is equal for code that differs only in the names of variables.
	shape  uint64
	source js.INode
}

// binding is one declared variable.
type binding struct {
	name *node
	uses []*node
	// written means assigned, or declared again.
	written bool
}

func (n *node) is(k kind, text ...string) bool {
	return n != nil && n.kind == k && (len(text) == 0 || slices.Contains(text, n.text))
}

func (n *node) isGlobal(names ...string) bool { return n.is(kIdent, names...) && n.bind == nil }

func (n *node) isScalar() bool {
	return n.is(kString) || n.is(kNumber) || n.is(kRegex) || n.is(kKeyword, "true", "false", "null")
}

func (n *node) isAsync() bool { return strings.Contains(n.mark, "async") }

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
func (n *node) position() int   { return slices.Index(n.parent.kids, n) }

// isCallee reports whether n is what its parent calls.
func (n *node) isCallee() bool { return n.parent.is(kCall) && n.parent.kids[0] == n }

// isTarget reports whether n is assigned to.
func (n *node) isTarget() bool {
	switch p := n.parent; {
	case p.is(kAssign):
		return p.kids[0] == n
	case p.is(kLoop, "of", "in"):
		return p.kids[0] == n
	case p.is(kUnary, "++", "--", "delete"):
		return true
	case p.is(kArray), p.is(kObject), p.is(kProp), p.is(kSpread):
		return p.isTarget()
	}
	return false
}

func (n *node) awaited() *node {
	for n.is(kAwait) {
		n = n.kids[0]
	}
	return n
}

// property finds the last property with this key in an object, class or pattern.
func (n *node) property(key string) *node {
	for _, p := range slices.Backward(n.kids) {
		if p.is(kProp, key) && p.mark != "set" {
			return p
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

func (n *node) statement() *node {
	for n.parent != nil && !n.parent.is(kBlock) {
		n = n.parent
	}
	return n
}

// all yields n and everything below it.
func (n *node) all() iter.Seq[*node] {
	return func(yield func(*node) bool) { n.walk(yield) }
}

func (n *node) walk(yield func(*node) bool) bool {
	if !yield(n) {
		return false
	}
	for _, k := range n.kids {
		if !k.walk(yield) {
			return false
		}
	}
	return true
}

func (n *node) contains(match func(*node) bool) bool {
	return !n.walk(func(k *node) bool { return !match(k) })
}

var shapeSeed = maphash.MakeSeed()

// seal sets the links and the shape of a finished tree.
func (n *node) seal(f *file) {
	n.file = f
	var h maphash.Hash
	h.SetSeed(shapeSeed)
	text := n.text
	if n.kind == kIdent {
		text = ""
	}
	maphash.WriteComparable(&h, [2]string{text, n.mark})
	maphash.WriteComparable(&h, n.kind)
	for _, k := range n.kids {
		k.parent = n
		k.seal(f)
		maphash.WriteComparable(&h, k.shape)
	}
	n.shape = h.Sum64()
}

func every(nodes []*node, ok func(*node) bool) bool {
	return !slices.ContainsFunc(nodes, func(n *node) bool { return !ok(n) })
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
