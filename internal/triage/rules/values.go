package rules

import (
	"slices"
	"strings"
)

// maxDepth bounds every chase through constants, imports and calls.
const maxDepth = 40

// initializer is the value of a variable that is set once, where it is declared.
func initializer(ident *node) *node {
	if !ident.is(kIdent) || ident.bind == nil || ident.bind.written {
		return nil
	}
	decl := ident.bind.name.parent
	if !decl.is(kDecl) || decl.kids[1].is(kNone) {
		return nil
	}
	return decl.kids[1]
}

// returned is the value of a function that only declares constants and returns.
func returned(fn *node) *node {
	if !fn.is(kFunc) || len(fn.kids[1].kids) == 0 || strings.Contains(fn.mark, "*") {
		return nil
	}
	body := fn.kids[1].kids
	end := body[len(body)-1]
	if !end.is(kReturn) || !every(body[:len(body)-1], func(s *node) bool { return s.is(kDecl, "const") }) {
		return nil
	}
	return end.kids[0]
}

// evaluator works backwards from an expression to what it stands for, through
// constants, imports, page objects, fixtures and small functions.
type evaluator struct {
	*suite
	arguments map[*binding]*node
	// swapped puts another value in the place of a node.
	swapped map[*node]*node
	// certain leaves out values that are assigned later, which may not have happened yet.
	certain bool
	steps   int
}

// maxSteps bounds the work on one expression.
const maxSteps = 2000

func (s *suite) evaluator() *evaluator { return &evaluator{suite: s, arguments: map[*binding]*node{}} }

func (s *suite) value(n *node) *node { return s.evaluator().value(n) }

func (e *evaluator) value(n *node) *node {
	for e.steps++; e.steps < maxSteps; e.steps++ {
		if other := e.swapped[n]; other != nil {
			return other
		}
		next := e.step(n)
		if next == nil {
			break
		}
		n = next
	}
	return n
}

func (e *evaluator) step(n *node) *node {
	if o := e.originOf(n); o.value != n {
		return o.value
	}
	switch n.kind {
	case kNamed:
		return n.kids[1]
	case kIdent:
		return e.variable(n)
	case kMember:
		return e.member(n.kids[0], n.text)
	case kCall:
		if isFreeze(n) {
			return n.kids[1]
		}
		if locatorSteps[n.method()] && len(e.definitions(n.method())) == 0 {
			return nil
		}
		return e.call(n)
	default:
		return nil
	}
}

func isFreeze(n *node) bool {
	return n.method() == "freeze" && n.receiver().isGlobal("Object") && len(n.kids) == 2
}

func (e *evaluator) variable(n *node) *node {
	if n.bind == nil {
		return nil
	}
	if argument := e.arguments[n.bind]; argument != nil {
		return argument
	}
	if value := initializer(n); value != nil {
		return value
	}
	holder := n.bind.name.parent
	switch {
	case holder.is(kDecl) && holder.kids[1].is(kNone) && !e.certain:
		// let shop; beforeEach(() => { shop = new Shop(page) })
		writes := slices.DeleteFunc(slices.Clone(n.bind.uses), func(use *node) bool { return !use.isTarget() })
		if len(writes) == 1 && writes[0].parent.is(kAssign, "=") {
			return writes[0].parent.kids[1]
		}
	case holder.is(kProp) && !n.bind.written && holder.parent.parent.is(kDecl):
		return e.member(holder.parent.parent.kids[1], holder.text)
	}
	return nil
}

func (e *evaluator) member(object *node, name string) *node {
	var found *node
	if literal := e.value(object); literal.is(kObject) {
		p := literal.property(name)
		if p == nil || len(e.members[name]) > 0 && slices.ContainsFunc(e.members[name], isAssignedOutsideClass) ||
			!every(literal.kids[p.position():], func(k *node) bool { return k.is(kProp) }) {
			return nil
		}
		found = p.kids[0]
	} else if candidates := e.membersOf(object, name); len(candidates) == 1 && (!e.certain || isSetAtStart(candidates[0])) {
		found = candidates[0]
	}
	if found != nil && isGetter(found) {
		return returned(found)
	}
	return found
}

func isAssignedOutsideClass(value *node) bool { return owner(value) == nil }

func isSetAtStart(value *node) bool { return value.parent.is(kProp) || isFieldAssignment(value.parent) }

func isGetter(fn *node) bool {
	return fn.is(kFunc) && fn.parent.is(kProp) && strings.HasSuffix(fn.parent.mark, "get")
}

// owner is the class of a member's value, or nil.
func owner(value *node) *node {
	if value.parent.is(kAssign) && value.parent.kids[0].is(kMember) && !value.parent.kids[0].kids[0].is(kKeyword, "this") {
		return nil
	}
	return value.enclosing(kClass)
}

// membersOf lists the class members that object.name may be.
func (e *evaluator) membersOf(object *node, name string) []*node {
	if len(e.members[name]) == 0 {
		return nil
	}
	class := e.classOf(object)
	if class == nil && (isPageName(object) || locatorSteps[object.method()]) {
		return nil
	}
	return slices.DeleteFunc(slices.Clone(e.members[name]), func(value *node) bool { return !e.related(class, owner(value)) })
}

// related is false only for two classes that are known to have nothing to do with each other.
func (e *evaluator) related(a, b *node) bool {
	return a == nil || b == nil || slices.Contains(e.lineage(a), b) || slices.Contains(e.lineage(b), a)
}

func (e *evaluator) lineage(class *node) []*node {
	var line []*node
	for class.is(kClass) && len(line) < maxDepth {
		line = append(line, class)
		class = e.value(class.kids[0])
	}
	return line
}

func (e *evaluator) classOf(object *node) *node {
	if object.is(kKeyword, "this") {
		return object.enclosing(kClass)
	}
	value := e.value(object)
	if provided := e.fixtureValues(value); len(provided) == 1 {
		value = e.value(provided[0])
	}
	if value.is(kNew) {
		value = e.value(value.kids[0])
	}
	if value.is(kClass) {
		return value
	}
	return nil
}

// fixtureValues lists what the suite's fixtures provide for a parameter such as { shop }.
func (s *suite) fixtureValues(ident *node) []*node {
	if !ident.is(kIdent) || ident.bind == nil {
		return nil
	}
	holder := ident.bind.name.parent
	if !holder.is(kProp) || !holder.parent.parent.parent.is(kFunc) {
		return nil
	}
	var values []*node
	for _, fixture := range s.properties[holder.text] {
		for n := range fixture.all() {
			if n.is(kCall) && len(n.kids) == 2 && providedFixture(n) == holder.text {
				values = append(values, n.kids[1])
			}
		}
	}
	return values
}

// providedFixture is the fixture's name if call is its use(value).
func providedFixture(call *node) string {
	callee := call.kids[0]
	if !callee.is(kIdent) || callee.bind == nil {
		return ""
	}
	param := callee.bind.name
	if !param.parent.is(kArrayPattern) || !param.parent.parent.is(kFunc) || param.position() != 1 {
		return ""
	}
	holder := param.parent.parent.parent
	if holder.is(kArray) {
		holder = holder.parent
	}
	if holder.is(kProp) && holder.parent.is(kObject) {
		return holder.text
	}
	return ""
}

func (e *evaluator) call(n *node) *node {
	fn := e.value(n.kids[0])
	result := returned(fn)
	if result == nil || fn.isAsync() {
		return nil
	}
	for i, param := range fn.kids[0].kids {
		if !param.is(kIdent) || i >= len(n.args()) || n.args()[i].is(kSpread) {
			return nil
		}
		e.arguments[param.bind] = n.args()[i]
	}
	return result
}

// callees lists the suite's functions that a call may run.
func (s *suite) callees(call *node) []*node {
	if !call.is(kCall) && !call.is(kNew) {
		return nil
	}
	e := s.evaluator()
	found := []*node{e.value(call.kids[0])}
	if found[0].is(kClass) {
		for _, class := range e.lineage(found[0]) {
			if constructor := class.property("constructor"); constructor != nil {
				return constructor.kids
			}
		}
	}
	if !found[0].is(kFunc) && call.method() != "" {
		found = e.membersOf(call.receiver(), call.method())
	}
	return slices.DeleteFunc(found, func(n *node) bool { return !n.is(kFunc) })
}

// text gives a string with ${} in the place of each part that is not known,
// and those parts.
func (e *evaluator) text(n *node) (string, []*node) {
	value := e.value(n)
	switch {
	case value.isScalar():
		return value.text, nil
	case e.steps < maxSteps && (value.is(kTemplate) || value.is(kBinary, "+")):
		var b strings.Builder
		var unknown []*node
		for _, part := range value.kids {
			text, more := e.text(part)
			b.WriteString(text)
			unknown = append(unknown, more...)
		}
		return b.String(), unknown
	}
	return "${" + value.code() + "}", []*node{value}
}
