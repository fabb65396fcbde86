package rules

import (
	"cmp"
	"maps"
	"slices"
	"strings"
)

// The methods here find differences, and judge none. Each takes a difference
// that says where the search is, and notes copies of it.

func (d difference) note(p part) {
	d.part = p
	d.differences = append(d.differences, &d)
}

// compareTexts compares the variables of an environment file, or the commands of a script.
func (d difference) compareTexts() {
	var was, now map[string]string
	if d.change.role == environment {
		was, now = variablesIn(d.change.Before), variablesIn(d.change.After)
	} else if d.change.role == script {
		was, now = d.commandsIn(d.before, d.change.Path), d.commandsIn(d.after, d.change.Path)
	}
	for _, d.key = range slices.Compact(slices.Sorted(slices.Values(slices.AppendSeq(slices.Collect(maps.Keys(was)), maps.Keys(now))))) {
		if d.old, d.next = term(kString, was[d.key]), term(kString, now[d.key]); !same(d.old, d.next) {
			d.note(textChanged)
		}
	}
}

func (d difference) compareTests() {
	was, now := d.tests.was, d.tests.now
	switch {
	case now == nil:
		d.note(testRemoved)
		return
	case was == nil:
		d.note(testAdded)
		for _, d.now = range now.steps {
			d.note(newCode)
		}
		return
	case was.tooLong || now.tooLong:
		d.note(testTooLong)
		return
	}
	if was.title() != now.title() {
		d.note(testRenamed)
	}
	if was.file != now.file {
		d.note(testMoved)
	}
	d.tests.pairSteps()
	for _, a := range was.steps {
		if b := d.tests.twins[a]; b != nil {
			d.between(a, b).compareSteps()
		}
	}
	// The steps of a callback come and go with the call that it is given to.
	outermost := func(steps []*step) []*step {
		inner := map[*step]bool{}
		for _, outer := range steps {
			for _, s := range outer.inner {
				inner[s] = true
			}
		}
		return filter(steps, func(s *step) bool { return s.isCheck() || !inner[s] })
	}
	for _, s := range outermost(d.tests.removed) {
		d.between(s, nil).note(stepRemoved)
	}
	for _, s := range outermost(d.tests.added) {
		d.between(nil, s).note(stepAdded)
	}
}

func (d difference) between(was, now *step) difference {
	d.was, d.now = was, now
	return d
}

func (d difference) compareSteps() {
	was, now := d.was, d.now
	d.compareConditions()
	if now.isDead() {
		return
	}
	if now.unawaited > 0 && was.unawaited == 0 {
		d.note(awaitRemoved)
	}
	a, b := was.claim, now.claim
	if a == nil || b == nil {
		if d.tests.reordered[was] && was.kind != loading && was.kind != marking {
			d.note(stepMoved)
		}
		d.compareValues(argumentChanged, was.term, now.term)
		d.compareInputs(was.term, now.term)
		return
	}
	if !d.tests.atSameMoment(cmp.Or(a.read, was), cmp.Or(b.read, now)) {
		d.note(stepMoved)
	}
	if b.read != nil && b.read.unawaited > 0 && (a.read == nil || a.read.unawaited == 0) {
		d.note(awaitRemoved)
	}
	if a.expect != nil && b.expect != nil && !same(a.expect, b.expect) {
		d.note(expectChanged)
	}
	if b.soft && !a.soft {
		d.note(madeSoft)
	}
	d.compareInputs(a.subject, b.subject)
	if a.written == nil || !same(a.written, b.written) {
		d.compareValues(subjectChanged, a.subject, b.subject)
	}
	d.compareValues(optionChanged, a.options, b.options)
	if !same(a.form(), b.form()) || b.polls && !a.polls || b.expect == nil && a.expect != nil {
		d.note(matcherChanged)
		return
	}
	for i := range max(len(a.expected), len(b.expected)) {
		d.compareValues(expectedChanged, at(a.expected, i), at(b.expected, i))
		d.compareInputs(at(a.expected, i), at(b.expected, i))
	}
}

func (d difference) compareConditions() {
	lacking := func(list, other []condition) []condition {
		return filter(list, func(c condition) bool {
			return !slices.ContainsFunc(other, func(o condition) bool { return o.kind == c.kind && same(o.test, c.test) })
		})
	}
	lost := lacking(d.was.conditions, d.now.conditions)
	for _, d.condition = range lacking(d.now.conditions, d.was.conditions) {
		i := slices.IndexFunc(lost, func(c condition) bool { return c.kind == d.condition.kind })
		if i < 0 || d.condition.isDead() {
			d.note(conditionAdded)
			continue
		}
		old := lost[i].test
		d.compareValues(conditionChanged, old, d.condition.test)
		lost = filter(lost, func(c condition) bool { return !same(c.test, old) })
	}
	for _, d.condition = range lost {
		d.note(conditionRemoved)
	}
}

// compareInputs looks at when the results in two terms were taken, which the terms do not say.
func (d difference) compareInputs(a, b *node) {
	inputs := func(value *node) (steps []*step) {
		for n := range value.all() {
			if n.step != nil && n.step != d.was && n.step != d.now && n.step.kind != loading {
				steps = append(steps, n.step)
			}
		}
		return steps
	}
	was, now := inputs(a), inputs(b)
	for i := range min(len(was), len(now)) {
		switch {
		case was[i].name() != now[i].name():
		case now[i].unawaited > 0 && was[i].unawaited == 0:
			d.between(was[i], now[i]).note(awaitRemoved)
		case same(a, b) && !d.tests.atSameMoment(was[i], now[i]) && (was[i].kind == reading || d.tests.twins[was[i]] != nil):
			d.note(stepMoved)
		}
	}
}

// compareValues notes the smallest parts in which two terms differ.
func (d difference) compareValues(p part, a, b *node) {
	d.old, d.next = a, b
	switch {
	case same(a, b):
	case (a == nil || b == nil) && (a.is(kObject) || b.is(kObject)) && p != expectedChanged:
		empty := term(kObject, "")
		d.compareObjects(p, cmp.Or(a, empty), cmp.Or(b, empty))
	case a == nil || b == nil:
		d.note(p)
	case a.step != nil && a.step != d.was && b.step != nil && d.tests.twins[a.step] == b.step:
		// The result of a step that is compared on its own.
	case locatorOf(a) != nil && locatorOf(b) != nil:
		old, next := locatorOf(a), locatorOf(b)
		d.compareValues(p, old.root, next.root)
		if d.within = p; !slices.Equal(old.criteria, next.criteria) || !slices.EqualFunc(old.inputs, next.inputs, same) {
			d.note(locatorChanged)
		}
	case a.is(kObject) && b.is(kObject):
		d.compareObjects(p, a, b)
	case a.is(kCall) && b.is(kCall) && a.method() == b.method():
		for i := range max(len(a.kids), len(b.kids)) {
			d.compareValues(p, at(a.kids, i), at(b.kids, i))
		}
	case a.kind == b.kind && a.text == b.text && len(a.kids) == len(b.kids) && len(a.kids) > 0 && !a.is(kCall):
		for i := range a.kids {
			d.compareValues(p, a.kids[i], b.kids[i])
		}
	default:
		d.note(p)
	}
}

func (d difference) compareObjects(p part, a, b *node) {
	outer, seen := d.key, set{}
	for _, property := range slices.Concat(a.kids, b.kids) {
		if name := property.text; property.is(kProp) && !seen[name] {
			seen[name], d.key = true, strings.TrimPrefix(outer+"."+name, ".")
			d.compareValues(p, a.property(name), b.property(name))
		}
	}
	d.key = outer
	was, now := filter(a.kids, isSpread), filter(b.kids, isSpread)
	for i := range max(len(was), len(now)) {
		d.compareValues(p, at(was, i), at(now, i))
	}
}

// compareConfigs compares what a config does, and then its settings. Projects are compared by name.
func (d difference) compareConfigs(name string) {
	was, now := d.earlier.config(name), d.later.config(name)
	d.tests = &testPair{
		was: &test{file: name, at: d.before.file(name).body, steps: was.steps}, now: &test{file: name, at: d.after.file(name).body, steps: now.steps},
		inConfig: true,
	}
	d.compareTests()
	a, b := withoutProjects(was.settings), withoutProjects(now.settings)
	d.compareValues(settingChanged, a, b)
	if a == was.settings && b == now.settings {
		return
	}
	earlier, later := projectsOf(was.settings), projectsOf(now.settings)
	for _, project := range earlier {
		named := func(other *node) bool { return same(other.property("name"), project.property("name")) }
		d.key, d.old, d.next = "projects", project, at(later, slices.IndexFunc(later, named))
		if d.next == nil {
			d.note(settingChanged)
		} else {
			d.compareValues(settingChanged, d.old, d.next)
		}
	}
	if d.key, d.old, d.next = "projects", nil, now.settings.property("projects"); len(earlier) == 0 && len(later) > 0 {
		d.note(settingChanged)
	}
}

func projectsOf(settings *node) []*node {
	if list := settings.property("projects"); list.is(kArray) {
		return list.kids
	}
	return nil
}

func withoutProjects(settings *node) *node {
	if projectsOf(settings) == nil {
		return settings
	}
	return term(kObject, "", filter(settings.kids, func(p *node) bool { return !p.is(kProp, "projects") })...)
}
