package rules

import (
	"cmp"
	"slices"
)

// fixtureSetUp sets up the fixtures of one test.
type fixtureSetUp struct {
	in *interpreter
	// defined are the properties given to test.extend. A later one overrides an earlier one.
	defined []*node
	values  map[fixtureKey]*node
}

// fixtureKey is a name with the index of its definition, which is -1 for one that is not the suite's.
type fixtureKey struct {
	name  string
	index int
}

func (f *fixtureSetUp) key(name string, below int) fixtureKey {
	for i, p := range slices.Backward(f.defined) {
		// A fixture that asks for its own name gets the one that it overrides.
		if p.is(kProp, name) && (i < below || !at(f.defined, below).is(kProp, name)) {
			return fixtureKey{name, i}
		}
	}
	return fixtureKey{name, -1}
}

// override lets test.use replace the suite's fixtures that run code. The value of an option is compared where
// it is set.
func (f *fixtureSetUp) override(properties []*node) {
	f.defined = slices.Concat(f.defined, filter(properties, func(p *node) bool {
		replaced := at(f.defined, f.key(p.text, len(f.defined)).index)
		return replaced != nil && at(replaced.kids[0].items(), 0).is(kFunc)
	}))
}

// automatic lists the fixtures that bear on a test which does not name them.
func (f *fixtureSetUp) automatic() (names []string) {
	for _, p := range filter(f.defined, ofKind(kProp)) {
		auto := cmp.Or(at(p.kids[0].kids, 1), undefined).property("auto")
		if builtInFixtures[p.text] || testOptions[p.text] || auto != nil && !auto.isFalse() {
			names = append(names, p.text)
		}
	}
	return names
}

// setUpFor sets up the fixtures that a function asks for, and then goes on with them.
func (f *fixtureSetUp) setUpFor(fn *node, asker int, next func(given *node)) {
	var names []string
	if pattern := at(fn.expression.kids[0].kids, 0); pattern.is(kObject) {
		for _, p := range pattern.kids {
			names = append(names, p.text)
		}
	}
	f.setUp(names, asker, fn.expression.kids[0], func() {
		given := f.in.mutable(kObject)
		for _, name := range names {
			given.kids = append(given.kids, build(kProp, name, f.values[f.key(name, asker)]))
		}
		next(given)
	})
}

// setUp sets up fixtures. As in Playwright, the rest of the test runs inside each one's call of use.
func (f *fixtureSetUp) setUp(names []string, asker int, site *node, next func()) {
	if len(names) == 0 {
		next()
		return
	}
	in := f.in
	key := f.key(names[0], asker)
	used := false
	rest := func() { f.setUp(names[1:], asker, site, next) }
	if f.values[key] != nil {
		rest()
		return
	}
	f.values[key] = term(kIdent, key.name)
	definition := cmp.Or(at(f.defined, key.index), build(kProp, "", undefined)).kids[0]
	if definition.is(kArray) && at(definition.kids, 1).is(kObject) {
		definition = definition.kids[0]
	}
	if !definition.is(kFunc) {
		if key.index >= 0 {
			// A config or test.use can give it another value.
			f.values[key] = in.term(kOther, "option "+key.name, definition)
		}
		if key.index < 0 && !builtInFixtures[key.name] && !testOptions[key.name] || key.index >= 0 && testOptions[key.name] {
			in.record(actionStep, f.values[key], site)
		}
		rest()
		return
	}
	use := term(kIdent, "use")
	use.use = func(value, site *node) *node {
		if used || testOptions[key.name] || in.isDead() {
			in.record(actionStep, in.term(kCall, "", term(kIdent, key.name), value), site)
		}
		if !used && !in.isDead() {
			used, f.values[key] = true, unwrap(value)
			outer := in.place
			in.place = place{conditions: filter(in.conditions, condition.catches)}
			rest()
			in.place = outer
		}
		return undefined
	}
	f.setUpFor(definition, key.index, func(given *node) {
		await(in.invoke(definition, undefined, []*node{given, use, testInfo()}, nil))
		if !used {
			used = true
			rest()
		}
	})
}
