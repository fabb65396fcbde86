package rules

import (
	"cmp"
	"slices"
	"strings"

	"github.com/tdewolff/parse/v2/js"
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
	in.recording = recording{group: newGroup(nil, name, "")}
	s := &scope{interpreter: in, file: in.tree.file(name), variables: map[string]*variable{}}
	s.function = s
	m := &module{in.mutable(kObject, build(kProp, "exports", in.mutable(kObject))), in.group, s}
	in.modules[name] = m
	s.declare("module", m.object)
	s.declare("exports", m.exports())
	s.runBlock(s.file.block.List)
	m.group.steps = in.steps
	m.group.tooLong = in.evaluations > maxEvaluations
	in.recording = outer
	return m
}

// load gives the exports of a module. One that is loaded only for what it does is a step, unless it can be read.
func (in *interpreter) load(site *source, spec string, forEffect bool) *node {
	name := in.tree.resolve(site.file.path, spec)
	if (isJSON(name) || isCode(name)) && in.follows(name) {
		m := in.module(name)
		in.steps = append(in.steps,
			filter(m.group.steps, func(loaded *step) bool { return !slices.Contains(in.steps, loaded) })...)
		return m.exports()
	}
	if strings.HasPrefix(spec, "@playwright/") || spec == "playwright" ||
		spec == "playwright/test" || spec == "playwright-core" {
		return term(kImport, playwrightPackage)
	}
	outside := term(kImport, cmp.Or(name, strings.TrimPrefix(spec, "node:")))
	if forEffect {
		in.record(actionStep, outside, site)
	} else {
		in.record(loadStep, outside, site)
	}
	return outside
}

// Imports and exports are getters, because modules may import each other, and variables can change later.
func getter(site *source, get func() *node) *node {
	call := func(*node, []*node) *node { return get() }
	return &node{kind: kFunc, origin: site, isGetter: true, function: &function{call: call}}
}

func (s *scope) runImport(n *js.ImportStmt) {
	// Of import { type A }, the empty braces are left.
	exports := s.load(s.sourceOf(n), unquote(n.Module), n.List == nil && n.Default == nil)
	for _, alias := range append(slices.Clip(n.List), js.Alias{Name: []byte("default"), Binding: n.Default}) {
		name := cmp.Or(unquote(alias.Name), string(alias.Binding))
		s.declare(string(alias.Binding), getter(s.sourceOf(n), func() *node {
			if name == "*" || name == "default" && exports.isMutable() && exports.property("default") == nil {
				return exports
			}
			return s.member(exports, name)
		}))
	}
}

// runExport reads the two forms that esbuild leaves: a list of names, and export * from a module.
func (s *scope) runExport(n *js.ExportStmt) {
	switch exports := s.modules[s.file.path].exports(); {
	case !exports.isMutable():
	case n.Module != nil:
		// A name that is known hides whatever a package may export.
		all := slices.Concat(exports.kids, spread(s.load(s.sourceOf(n), unquote(n.Module), false)))
		exports.kids = slices.Concat(filter(all, isSpread), filter(all, ofKind(kProp)))
	default:
		for _, alias := range n.List {
			value := getter(s.sourceOf(n), func() *node { return s.read(cmp.Or(string(alias.Name), string(alias.Binding))) })
			exports.kids = append(exports.kids, build(kProp, unquote(alias.Binding), value))
		}
	}
}

// readModule takes a file as if it were a test: what it does when it loads, and what its exported functions do.
func (in *interpreter) readModule(name string) *test {
	m := in.module(name)
	t := &test{file: name, at: m.scope.file.body()}
	return in.recordTest(t, func() {
		in.steps = slices.Clone(m.group.steps)
		exports := m.exports()
		if exports.property("default") != nil {
			exports = in.member(exports, "default")
		}
		t.settings = in.freeze(exports)
	})
}

// readFunction takes a function as if it were a test, with arguments that are not known.
func (in *interpreter) readFunction(code *source) *test {
	fn := in.module(code.file.path).scope.defineFunction(code.syntax)
	return in.recordTest(&test{name: code.label(), file: code.file.path, at: code}, func() {
		result := await(in.invokeBlindly(fn, term(kIdent, "this")))
		if !result.is(kNone) && result.step == nil {
			in.record(assignmentStep, in.term(kOperation, "return", result), code)
		}
	})
}
