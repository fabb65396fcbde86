package rules

import (
	"cmp"
	"maps"
	"slices"
	"strings"
)

// The methods here find differences, and leave the decision to the rules. The receiver says where the
// search is. It is passed by value, so that each method can narrow it and record a copy.

func (d difference) record(found differenceKind) {
	d.kind = found
	d.differences = append(d.differences, &d)
}

// compareFile also compares the variables of an environment file, or the commands of a script.
func (d difference) compareFile() {
	d.record(fileChanged)
	read := map[role]func(*tree, string) map[string]string{
		environment: variablesIn, script: d.scripts.commandsIn,
	}[d.change.role]
	if read == nil || d.strict {
		return
	}
	was := read(d.before, d.change.Path)
	now := read(d.after, d.change.Path)
	for _, d.key = range setOf(slices.Collect(maps.Keys(was)), slices.Collect(maps.Keys(now))).sorted() {
		d.old, d.next = term(kString, was[d.key]), term(kString, now[d.key])
		if !same(d.old, d.next) {
			d.record(textChanged)
		}
	}
}

// compareUnusedCode compares what no test is seen to run. Code that is not followed may still run it.
func (d difference) compareUnusedCode(earlier, later *interpreter) {
	name := d.change.Path
	was := functionsIn(d.before, name)
	now := functionsIn(d.after, name)
	compare := func(pair *testPair) { d.judge(func() { d.compareTests(pair) }) }
	counterpart := map[*source]*source{}
	pairByKey(counterpart, was, now, func(fn *source) *node { return term(kString, fn.label()+fn.text()) })
	pairByKey(counterpart, was, now, func(fn *source) *node { return term(kString, fn.label()) })
	if !d.testImports[name] {
		pair := &testPair{now: later.readModule(name)}
		if d.before.files[name] {
			pair.was = earlier.readModule(name)
		}
		compare(pair)
	}
	for _, fn := range now {
		switch old := counterpart[fn]; {
		case old != nil && !earlier.called[old]:
			compare(&testPair{was: earlier.readFunction(old), now: later.readFunction(fn)})
		case old == nil && !later.called[fn]:
			compare(&testPair{now: later.readFunction(fn)})
		}
	}
}

// functionsIn leaves out esbuild's helpers, whose names start with two underscores.
func functionsIn(t *tree, name string) []*source {
	isTopLevel := func(s *source) bool { return s.parent == s.file.body() }
	return filter(t.file(name).sources, func(s *source) bool {
		return isFunction(s) && !strings.HasPrefix(s.enclosing(isTopLevel).text(), "var __")
	})
}

func (d difference) compareTests(pair *testPair) {
	d.tests = pair
	was, now := pair.was, pair.now
	switch {
	case now == nil:
		d.record(testRemoved)
		return
	case was == nil:
		d.record(testAdded)
		for _, d.now = range now.steps {
			d.record(newCode)
		}
		return
	case was.tooLong || now.tooLong:
		d.record(testTooLong)
		return
	}
	if was.title() != now.title() {
		d.record(testRenamed)
	}
	if was.file != now.file && !pair.inConfig {
		d.record(testMoved)
	}
	d.tests.pairSteps()
	for _, a := range was.steps {
		if b := d.tests.counterpart[a]; b != nil {
			d.withSteps(a, b).compareSteps()
		}
	}
	// The steps of a callback come and go with the call that it is given to.
	inner := map[*step]bool{}
	for _, outer := range slices.Concat(d.tests.removed, d.tests.added) {
		for _, s := range outer.inner {
			inner[s] = !s.isCheck()
		}
	}
	isOutermost := func(s *step) bool { return !inner[s] }
	for _, s := range filter(d.tests.removed, isOutermost) {
		d.withSteps(s, nil).record(stepRemoved)
	}
	for _, s := range filter(d.tests.added, isOutermost) {
		d.withSteps(nil, s).record(stepAdded)
	}
}

func (d difference) withSteps(was, now *step) difference {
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
		d.record(awaitRemoved)
	}
	a, b := was.claim, now.claim
	if a == nil || b == nil {
		if slices.Contains(d.tests.reordered, was) && was.kind != loadStep && was.kind != annotationStep {
			d.record(stepMoved)
		}
		d.compareValues(argumentChanged, was.term, now.term)
		d.compareInputs(was.term, now.term)
		return
	}
	// A claim that something is absent proves less if the one that waited for the page no longer comes first.
	isAbsenceHere := func(s *step) bool {
		return s.claim != nil && s.claim.holdsWithoutElement() && d.tests.atSameMoment(s, now)
	}
	isReordered := slices.Contains(d.tests.reordered, was) && slices.ContainsFunc(d.tests.was.steps, isAbsenceHere)
	if isReordered || !d.tests.atSameMoment(cmp.Or(a.read, was), cmp.Or(b.read, now)) {
		d.record(stepMoved)
	}
	if b.read != nil && b.read.unawaited > 0 && (a.read == nil || a.read.unawaited == 0) {
		d.record(awaitRemoved)
	}
	if a.expect != nil && b.expect != nil && !same(a.expect, b.expect) {
		d.record(expectChanged)
	}
	if b.soft && !a.soft {
		d.record(madeSoft)
	}
	d.compareInputs(a.subject, b.subject)
	if a.written == nil || !same(a.written, b.written) {
		d.compareValues(subjectChanged, a.subject, b.subject)
	}
	d.compareValues(optionChanged, a.options, b.options)
	if !same(a.matcherKey(), b.matcherKey()) || b.polls && !a.polls || b.expect == nil && a.expect != nil {
		d.record(matcherChanged)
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
			d.record(conditionAdded)
			continue
		}
		old := lost[i].test
		d.compareValues(conditionChanged, old, d.condition.test)
		lost = filter(lost, func(c condition) bool { return !same(c.test, old) })
	}
	// A second catch inside a retry loop hides the error from the loop.
	if was, now := d.was.catches(), d.now.catches(); len(was) > 0 && len(now) > len(was) {
		d.condition = now[len(now)-1]
		d.record(conditionAdded)
	}
	for _, d.condition = range lost {
		d.record(conditionRemoved)
	}
}

// compareInputs checks that the page was read at the same moment, and awaited, for the values in two terms.
// Equal terms do not show that: page.title() is the same term before and after a click.
func (d difference) compareInputs(a, b *node) {
	isInput := func(n *node) bool {
		return n.step != nil && n.step != d.was && n.step != d.now && n.step.kind != loadStep
	}
	stepOf := func(n *node) *step { return n.step }
	was := mapped(a.findAll(isInput), stepOf)
	now := mapped(b.findAll(isInput), stepOf)
	for i := range min(len(was), len(now)) {
		switch {
		case was[i].name() != now[i].name():
		case now[i].unawaited > 0 && was[i].unawaited == 0:
			d.withSteps(was[i], now[i]).record(awaitRemoved)
		case same(a, b) && !d.tests.atSameMoment(was[i], now[i]) &&
			(was[i].kind == readStep || d.tests.counterpart[was[i]] != nil):
			d.record(stepMoved)
		}
	}
}

// compareValues records the smallest parts in which two terms differ, as differences of the given kind.
func (d difference) compareValues(as differenceKind, a, b *node) {
	d.old, d.next = a, b
	switch {
	case same(a, b):
	case (a == nil || b == nil) && (a.is(kObject) || b.is(kObject)) && as != expectedChanged:
		empty := term(kObject, "")
		d.compareObjects(as, cmp.Or(a, empty), cmp.Or(b, empty))
	case a == nil || b == nil:
		d.record(as)
	case a.step != nil && a.step != d.was && b.step != nil && d.tests.counterpart[a.step] == b.step:
		// These are the results of a pair of steps, which is compared on its own.
	case isLocator(a) && isLocator(b):
		d.compareValues(as, pageOf(a), pageOf(b))
		if !slices.Equal(chainOf(a), chainOf(b)) || !slices.EqualFunc(inputsOf(a), inputsOf(b), same) {
			d.locator = newLocatorChange(as, locatorOf(a), locatorOf(b))
			d.record(locatorChanged)
		}
	case a.is(kObject) && b.is(kObject):
		d.compareObjects(as, a, b)
	case as == settingChanged && d.key == "projects" && a.is(kArray) && b.is(kArray) && len(a.kids) > 0:
		d.compareProjects(a.kids, b.kids)
	case a.is(kCall) && b.is(kCall, a.text) && a.method() == b.method(),
		a.kind == b.kind && a.text == b.text && len(a.kids) == len(b.kids) && len(a.kids) > 0 && !a.is(kCall):
		d.compareLists(as, a.kids, b.kids)
	default:
		d.record(as)
	}
}

func (d difference) compareLists(as differenceKind, was, now []*node) {
	for i := range max(len(was), len(now)) {
		d.compareValues(as, at(was, i), at(now, i))
	}
}

func (d difference) compareObjects(as differenceKind, a, b *node) {
	d.compareLists(as, filter(a.kids, isSpread), filter(b.kids, isSpread))
	outer := d.key
	properties := filter(slices.Concat(a.kids, b.kids), ofKind(kProp))
	for _, name := range setOf(mapped(properties, func(n *node) string { return n.text })).sorted() {
		d.key = strings.TrimPrefix(outer+"."+name, ".")
		d.compareValues(as, a.property(name), b.property(name))
	}
}

// compareProjects compares a config's projects by name. A new one is no difference.
func (d difference) compareProjects(was, now []*node) {
	for _, d.old = range filter(was, func(project *node) bool { return !slices.ContainsFunc(now, project.equals) }) {
		d.next = find(now, func(other *node) bool { return same(other.property("name"), d.old.property("name")) })
		switch {
		case d.next != nil:
			d.compareValues(settingChanged, d.old, d.next)
		case len(now) < len(was):
			d.record(projectRemoved)
		default:
			d.record(settingChanged)
		}
	}
}
