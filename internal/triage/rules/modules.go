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
	m := &module{object: in.live(kObject, build(kProp, "exports", in.live(kObject))), group: in.group}
	in.modules[name] = m
	s := &scope{interpreter: in}
	s.frame = &frame{scope: s, module: m, this: undefined}
	s.declare("module", m.object)
	s.declare("exports", m.exports())
	s.runBlock(in.suite.file(name).body)
	m.group.steps, m.group.tooLong = in.steps, in.work > maxWork
	in.recording = outer
	return m
}

// load gives the exports of a module. One that is loaded only for what it does is a step, unless it can be read.
func (s *scope) load(site *node, spec string, forEffect bool) *node {
	name := s.suite.target(site.file.path, spec)
	if isJSON(name) && s.follows(name) || isCode(name) && s.follows(name) {
		m := s.module(name)
		s.steps = append(s.steps, filter(m.group.steps, func(loaded *step) bool { return !slices.Contains(s.steps, loaded) })...)
		return m.exports()
	}
	if strings.HasPrefix(spec, "@playwright/") || spec == "playwright" || spec == "playwright/test" || spec == "playwright-core" {
		return term(kImport, playwrightPackage)
	}
	outside := term(kImport, cmp.Or(name, strings.TrimPrefix(spec, "node:")))
	if forEffect {
		s.record(acting, outside, site)
	} else {
		s.record(loading, outside, site)
	}
	return outside
}

func (s *scope) runImport(n *node) {
	// Of import { type A }, only the empty braces are left.
	exports := s.load(n, n.text, len(n.kids) == 0 && !strings.Contains(n.code(), " from "))
	for _, name := range n.kids {
		s.declare(name.text, undefined)
		s.variables[name.text].imported = func() *node {
			if name.mark == "*" || name.mark == "default" && exports.isLive() && exports.property("default") == nil {
				return exports
			}
			return s.member(exports, name.mark)
		}
	}
}

func (s *scope) runExport(n *node) {
	exports := s.frame.module.exports()
	switch {
	case !exports.isLive():
	case n.is(kExport) && n.kids[0].is(kIdent):
		exports.kids = append(exports.kids, build(kProp, n.text, &node{kind: kIdent, valueDetails: valueDetails{from: n.kids[0], scope: s}}))
	case n.is(kExport):
		exports.kids = append(exports.kids, build(kProp, n.text, s.evaluate(n.kids[0])))
	default:
		// A name of the module's own comes before one that it passes on, and both before a package's.
		if all := s.load(n, n.text, false); all.is(kObject) {
			exports.kids = slices.Concat(all.kids, exports.kids)
		} else {
			exports.kids = append(exports.kids, s.term(kSpread, "", all))
		}
	}
	if exports.isLive() {
		exports.kids = slices.Concat(filter(exports.kids, isSpread), filter(exports.kids, func(p *node) bool { return !isSpread(p) }))
	}
}

// current is the value that an exported variable has by now.
func current(n *node) *node {
	if n.is(kIdent) && n.scope != nil {
		s := n.scope
		// Modules can pass a name on to each other in a circle.
		n.scope = nil
		defer func() { n.scope = s }()
		return s.read(n.from)
	}
	return n
}

// loadedConfig is what a Playwright config does and sets.
type loadedConfig struct {
	steps    []*step
	settings *node
}

func (in *interpreter) config(name string) loadedConfig {
	m := in.module(name)
	in.recording = recording{steps: slices.Clone(m.group.steps)}
	settings := m.exports()
	if settings.is(kObject) && settings.property("default") != nil {
		settings = in.member(settings, "default")
	}
	settings = in.freeze(settings)
	return loadedConfig{in.steps, settings}
}
