package rules

import (
	"slices"
	"strings"
)

// use is a place where a value ends up.
type use struct {
	at *node
	// path leads from the value of at to the value that is followed: property
	// names, anyItem for an array's items and result for a function's result.
	path []string
	// carrier is the last expression that was exactly the value.
	carrier *node
	// mixed means that the value became part of another, as in a template.
	mixed bool
	// passed means that it went through a parameter.
	passed bool
	// read is the method that turned a locator into data, if any.
	read string
}

const (
	anyItem = "[]"
	result  = "()"
)

func (u use) inside(key string) use {
	u.path = append([]string{key}, u.path...)
	return u
}

func (u use) leadsThrough(key string) bool { return len(u.path) > 0 && u.path[0] == key }

func (u use) unwrapped() use {
	u.path = u.path[1:]
	return u
}

// follower works forwards from an expression to every place that its value may
// reach. Where it loses the trail, that place counts as a use.
type follower struct {
	*suite
	// isLocator makes the trail go on through locator methods and reads.
	isLocator bool
	seen      map[visit]bool
	uses      []use
}

type visit struct {
	at            *node
	path, read    string
	mixed, passed bool
}

func (s *suite) usesOf(n *node, path ...string) []use { return s.follow(n, false, use{path: path}) }
func (s *suite) usesOfLocator(n *node) []use          { return s.follow(n, true, use{}) }

func (s *suite) follow(n *node, isLocator bool, start use) []use {
	f := follower{suite: s, isLocator: isLocator, seen: map[visit]bool{}}
	start.carrier = n
	f.from(n, start)
	return f.uses
}

func (f *follower) end(u use) { f.uses = append(f.uses, u) }

func (f *follower) from(n *node, u use) {
	key := visit{n, strings.Join(u.path, "\x00"), u.read, u.mixed, u.passed}
	if f.seen[key] || n.parent == nil {
		return
	}
	f.seen[key] = true
	u.at = n
	if len(u.path) == 0 && !u.mixed {
		u.carrier = n
	}
	p := n.parent
	first := p.kids[0] == n
	switch {
	case len(u.path) > maxDepth/4:
		f.end(u)
	case p.is(kBlock), p.is(kAssign, "=") && first:
	case p.is(kAwait), p.is(kNamed), p.is(kCond) && !first, p.is(kBinary, "??", "||"), isFreeze(p):
		f.from(p, u)
	case p.is(kDecl), p.is(kDefault):
		f.intoPattern(p.kids[0], u)
	case p.is(kAssign, "="):
		f.intoTarget(p.kids[0], u)
	case p.is(kProp):
		f.intoProperty(p, u)
	case p.is(kArray):
		f.from(p, u.inside(anyItem))
	case p.is(kSpread) && (p.parent.is(kObject) || p.parent.is(kArray)):
		f.from(p.parent, u)
	case p.is(kExport):
		f.intoModule(p.file, u.inside(p.text))
	case p.is(kReturn) && p.enclosing(kFunc) != nil:
		if fn := p.enclosing(kFunc); isGetter(fn) {
			f.from(fn, u)
		} else {
			f.from(fn, u.inside(result))
		}
	case p.is(kTemplate), p.is(kBinary, "+"):
		u.mixed = true
		f.from(p, u)
	case p.is(kMember):
		f.throughMember(p, u)
	case p.is(kIndex) && first && len(u.path) > 0:
		f.from(p, u.unwrapped())
	case p.is(kLoop, "of") && u.leadsThrough(anyItem) && p.kids[0].is(kOther, "declare"):
		f.intoPattern(p.kids[0].kids[0].kids[0], u.unwrapped())
	case p.is(kCall) && first && u.leadsThrough(result):
		f.from(p, u.unwrapped())
	case (p.is(kCall) || p.is(kNew)) && !first:
		f.intoCall(p, u)
	default:
		f.end(u)
	}
}

func (f *follower) throughMember(member *node, u use) {
	switch {
	case u.leadsThrough(member.text):
		f.from(member, u.unwrapped())
	case u.leadsThrough(anyItem), u.leadsThrough(result):
		f.end(u)
	case len(u.path) > 0:
		// Another property of the same object.
	case !f.isLocator:
		f.end(u)
	case !member.isCallee():
		f.from(member, u)
	case u.read != "" || locatorSteps[member.text]:
		f.from(member.parent, u)
	case locatorReads[member.text]:
		u.read = member.text
		f.from(member.parent, u)
	default:
		f.end(u)
	}
}

func (f *follower) intoPattern(pattern *node, u use) {
	switch pattern.kind {
	case kIdent:
		for _, ident := range pattern.bind.uses {
			f.from(ident, u)
		}
	case kDefault, kSpread:
		f.intoPattern(pattern.kids[0], u)
	case kObjectPattern, kArrayPattern:
		if len(u.path) == 0 {
			f.end(u)
			return
		}
		for _, part := range pattern.kids {
			switch {
			case part.is(kSpread):
				f.intoPattern(part, u)
			case pattern.is(kArrayPattern):
				f.intoPattern(part, u.unwrapped())
			case part.is(kComputed) || u.leadsThrough(part.text):
				f.intoPattern(part.last(), u.unwrapped())
			}
		}
	default:
		// A hole in an array pattern takes nothing.
	}
}

func (f *follower) intoTarget(target *node, u use) {
	switch {
	case target.is(kIdent) && target.bind != nil:
		f.intoPattern(target, u)
	case isModuleExports(target):
		f.intoModule(target.file, u)
	case target.is(kMember) && target.kids[0].is(kKeyword, "this"):
		f.intoReads(target.text, target.enclosing(kClass), u)
	default:
		f.end(u)
	}
}

func (f *follower) intoProperty(p *node, u use) {
	if p.parent.is(kClass) {
		f.intoReads(p.text, p.parent, u)
		return
	}
	f.from(p.parent, u.inside(p.text))
	for _, read := range f.reads[p.text] {
		if read.is(kMember) && read.kids[0].is(kKeyword, "this") && read.enclosing(kObject) == p.parent {
			f.from(read, u)
		}
	}
}

// intoReads goes by name: types are gone, so any x.name may be this member.
func (f *follower) intoReads(name string, class *node, u use) {
	for _, read := range f.reads[name] {
		if read.is(kProp) {
			f.intoPattern(read.kids[0], u)
		} else if e := f.evaluator(); e.related(class, e.classOf(read.kids[0])) {
			f.from(read, u)
		}
	}
}

// intoModule follows a value that lies at u.path in a module's exports.
func (f *follower) intoModule(module *file, u use) {
	key := visit{at: module.body, path: strings.Join(u.path, "\x00"), read: u.read, mixed: u.mixed, passed: u.passed}
	if f.seen[key] {
		return
	}
	f.seen[key] = true
	if slices.Contains(f.configs, module.path) {
		f.end(u)
	}
	for _, load := range f.importers[module] {
		switch load.kind {
		case kExportAll:
			f.intoModule(load.file, u)
		case kCall:
			f.from(load, u)
		default:
			for _, name := range load.kids {
				if u.leadsThrough(name.mark) {
					f.intoPattern(name, u.unwrapped())
				} else if name.mark == "*" || name.mark == "default" && module.exports["default"] == nil {
					f.intoPattern(name, u)
				}
			}
		}
	}
}

func (f *follower) intoCall(call *node, u use) {
	if name := providedFixture(call); name != "" {
		for _, read := range f.reads[name] {
			if read.is(kProp) {
				f.intoPattern(read.kids[0], u)
			}
		}
		return
	}
	if f.isLocator && u.read == "" && locatorSteps[call.method()] {
		u.path = nil
		f.from(call, u)
		return
	}
	callees := f.callees(call)
	if len(callees) == 0 || slices.ContainsFunc(call.args(), func(arg *node) bool { return arg.is(kSpread) }) {
		f.end(u)
		return
	}
	u.passed = true
	for _, fn := range callees {
		if params, i := fn.kids[0].kids, u.at.position()-1; i < len(params) && !params[i].is(kSpread) {
			f.intoPattern(params[i], u)
		} else {
			f.end(u)
		}
	}
}
