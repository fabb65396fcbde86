package rules

import (
	"cmp"
	"slices"
	"strings"
)

// module is a file that has been loaded.
type module struct {
	// object is what CommonJS calls module.
	object *node
	group  *group
	scope  *scope
}

func (m *module) exports() *node { return m.object.property("exports") }

// playwrightPackage stands for all of the packages that Playwright's API comes in.
const playwrightPackage = "@playwright/test"

func (in *interpreter) module(name string) *module {
	if m := in.modules[name]; m != nil {
		return m
	}
	outer := in.recording
	in.recording = recording{group: &group{file: name}}
	m := &module{object: in.mutable(kObject, build(kProp, "exports", in.mutable(kObject))), group: in.group}
	in.modules[name] = m
	s := &scope{interpreter: in, variables: map[string]*variable{}, this: undefined}
	m.scope = s
	s.frame = &frame{scope: s}
	s.declare("module", m.object)
	s.declare("exports", m.exports())
	s.runBlock(in.tree.file(name).body)
	m.group.steps = in.steps
	m.group.tooLong = in.evaluations > maxEvaluations
	in.recording = outer
	return m
}

// load gives the exports of a module. One that is loaded only for what it does is a step, unless it can be read.
func (s *scope) load(site *node, spec string, forEffect bool) *node {
	name := s.tree.resolve(site.file.path, spec)
	if (isJSON(name) || isCode(name)) && s.follows(name) {
		m := s.module(name)
		s.steps = append(s.steps,
			filter(m.group.steps, func(loaded *step) bool { return !slices.Contains(s.steps, loaded) })...)
		return m.exports()
	}
	if strings.HasPrefix(spec, "@playwright/") || spec == "playwright" ||
		spec == "playwright/test" || spec == "playwright-core" {
		return term(kImport, playwrightPackage)
	}
	outside := term(kImport, cmp.Or(name, strings.TrimPrefix(spec, "node:")))
	if forEffect {
		s.record(actionStep, outside, site)
	} else {
		s.record(loadStep, outside, site)
	}
	return outside
}

func (s *scope) runImport(n *node) {
	// Of import { type A }, only the empty braces are left.
	exports := s.load(n, n.text, len(n.kids) == 0 && !strings.Contains(n.code(), " from "))
	for _, name := range n.kids {
		s.declare(name.text, undefined)
		s.variables[name.text].imported = func() *node {
			if name.mark == "*" || name.mark == "default" && exports.isMutable() && exports.property("default") == nil {
				return exports
			}
			return s.member(exports, name.mark)
		}
	}
}

func (s *scope) runExport(n *node) {
	if exports := s.modules[n.file.path].exports(); exports.isMutable() {
		// A name that is known hides whatever a package may export.
		all := slices.Concat(exports.kids, s.object(n.kids).kids)
		exports.kids = slices.Concat(filter(all, isSpread), filter(all, ofKind(kProp)))
	}
}

// readModule takes a file as if it were a test: what it does when it loads, and what its exported functions do.
func (in *interpreter) readModule(name string) *test {
	m := in.module(name)
	t := &test{file: name, at: in.tree.file(name).body}
	in.recordTest(t, func() {
		in.steps = slices.Clone(m.group.steps)
		exports := m.exports()
		if exports.property("default") != nil {
			exports = in.member(exports, "default")
		}
		t.settings = in.freeze(exports)
	})
	return t
}

// readFunction takes a function as if it were a test, with arguments that are not known.
func (in *interpreter) readFunction(code *node) *test {
	fn := in.module(code.file.path).scope.evaluate(code)
	t := &test{declaration: declaration{name: code.parent.label()}, file: code.file.path, at: code}
	in.recordTest(t, func() {
		result := await(in.invoke(fn, term(kIdent, "this"), in.unknownArguments(fn), nil))
		if !result.is(kNone) && result.step == nil {
			in.record(assignmentStep, in.term(kReturn, "", result), code)
		}
	})
	return t
}
