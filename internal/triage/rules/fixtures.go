package rules

import (
	"cmp"
	"slices"

	"github.com/tdewolff/parse/v2/js"
)

// fixture is one definition of a fixture, for one test.
type fixture struct {
	name string
	// definition is a function or the value of an option. It is nil for a fixture that is not the suite's.
	definition *node
	// overridden is the one that it gets if it asks for its own name.
	overridden *fixture
	value      *node
}

// testRun follows one test with its fixtures and hooks.
type testRun struct {
	*interpreter
	fixtures map[string]*fixture
	// queue is what is left to do. As in Playwright, it is done inside a fixture's call of use.
	queue []func()
}

func (r *testRun) finish() {
	for len(r.queue) > 0 {
		next := r.queue[0]
		r.queue = r.queue[1:]
		next()
	}
}

// define takes a property that was given to test.extend or test.use.
func (r *testRun) define(p *node, site *source) {
	definition := p.kids[0]
	options := at(p.kids[0].kids, 1)
	if definition.is(kArray) && options.is(kObject) {
		definition = definition.kids[0]
	}
	r.fixtures[p.text] = &fixture{name: p.text, definition: definition, overridden: r.find(p.text, nil)}
	// These bear on a test that does not name them.
	if builtInFixtures[p.text] || testOptions[p.text] || options.property("auto").isSet() {
		r.queue = append(r.queue, func() { r.setUp(r.fixtures[p.text], site) })
	}
}

func (r *testRun) find(name string, asker *fixture) *fixture {
	if asker != nil && asker.name == name {
		return asker.overridden
	}
	r.fixtures[name] = cmp.Or(r.fixtures[name], &fixture{name: name})
	return r.fixtures[name]
}

// fixtureNames lists the fixtures that a function with these parameters asks for.
func fixtureNames(parameters []js.BindingElement) []string {
	if pattern, ok := at(parameters, 0).Binding.(*js.BindingObject); ok {
		return mapped(pattern.List, func(p js.BindingObjectItem) string { return nameOf(&p.Key.Literal) })
	}
	return nil
}

// prepare plans to set up the fixtures that a function asks for, and then to go on with them.
func (r *testRun) prepare(fn *node, asker *fixture, next func(given *node)) (plan []func()) {
	needed := mapped(fixtureNames(fn.parameters), func(name string) *fixture { return r.find(name, asker) })
	for _, f := range needed {
		plan = append(plan, func() { r.setUp(f, fn.origin) })
	}
	return append(plan, func() {
		next(r.mutable(kObject, mapped(needed, func(f *fixture) *node { return build(kProp, f.name, f.value) })...))
	})
}

func (r *testRun) setUp(f *fixture, site *source) {
	if f.value != nil {
		return
	}
	f.value = term(kIdent, f.name)
	switch {
	case f.definition.is(kFunc):
		r.queue = slices.Concat(r.prepare(f.definition, f, func(given *node) {
			await(r.invoke(f.definition, undefined, []*node{given, r.useFunction(f), testInfo()}, nil))
		}), r.queue)
	case f.definition != nil:
		// A config or test.use can give it another value.
		f.value = r.term(kOther, "option "+f.name, f.definition)
		if testOptions[f.name] {
			r.record(actionStep, f.value, site)
		}
	case !builtInFixtures[f.name] && !testOptions[f.name]:
		r.record(actionStep, f.value, site)
	}
}

// useFunction is what a fixture calls with its value.
func (r *testRun) useFunction(f *fixture) *node {
	used := false
	return &node{kind: kFunc, origin: f.definition.origin, function: &function{call: func(_ *node, args []*node) *node {
		value := cmp.Or(at(args, 0), undefined)
		if used || testOptions[f.name] || r.isDead() {
			r.record(actionStep, r.term(kCall, "", term(kIdent, f.name), value), cmp.Or(last(r.sites), f.definition.origin))
		}
		if !used && !r.isDead() {
			used, f.value = true, unwrap(value)
			r.place = place{conditions: filter(r.conditions, condition.catches)}
			r.finish()
		}
		return undefined
	}}}
}
