package rules

import (
	"cmp"
	"slices"
	"strings"

	"github.com/proctor-qa/proctor/internal/lazy"
)

// group is a file or a describe block.
type group struct {
	outer       *group
	file, title string
	steps       []*step
	hooks       map[string][]*node
	// overrides are the properties given to test.use.
	overrides []*node
	tooLong   bool
}

func newGroup(outer *group, file, title string) *group {
	return &group{outer: outer, file: file, title: title, hooks: map[string][]*node{}}
}

// test is a test with all that it does: what its files and groups set, its fixtures, its hooks and its body.
// A config, and code that no test is seen to run, take the same form.
type test struct {
	name, file string
	at         *source
	group      *group
	// reader declared it, and turn is its place among the tests that reader has, from 1.
	reader *interpreter
	turn   int
	// fixtures are the properties that its test function was extended with.
	fixtures []*node
	body     *node
	// settings are what a config exports.
	settings *node
	// steps are all of them, and bodySteps those of its body.
	steps, bodySteps      []*step
	tooLong, hasOwnExpect bool
}

func (t *test) title() string {
	title := t.name
	for g := t.group; g != nil && g.outer != nil; g = g.outer {
		title = strings.TrimPrefix(g.title+" › "+title, " › ")
	}
	return title
}

// isAnnotated reports whether the test always calls one of these, such as test.skip.
func (t *test) isAnnotated(names ...string) bool {
	return slices.ContainsFunc(t.steps, func(s *step) bool {
		return s.kind == annotationStep && slices.Contains(names, s.name()) &&
			len(s.conditions) == 0 && (len(s.term.kids) < 2 || s.term.kids[1].isTrue())
	})
}

var (
	// esbuild numbers a name that shadows another.
	expectName = lazy.Regexp(`^expect\d*$`)
	testName   = lazy.Regexp(`^(test|it|setup|teardown)$`)
)

func isTestFunction(n *node) bool {
	return n.fixtures != nil || n.is(kIdent, "test", "it") || n.is(kMember, "test") && n.kids[0].is(kImport)
}

// asTestFunction takes what a package gives to be a test function, if a file names it like one.
func asTestFunction(name string, value *node) *node {
	made := unwrap(value)
	if known, _ := splitTestCall(made); known == nil && made.root().is(kImport) && testName().MatchString(name) {
		value = made.copy()
		value.fixtures = []*node{}
	}
	return value
}

// splitTestCall splits test.describe.only into test and [describe only].
func splitTestCall(callee *node) (function *node, modifiers []string) {
	for ; !isTestFunction(callee); callee = callee.kids[0] {
		if !callee.is(kMember) {
			return nil, nil
		}
		modifiers = append([]string{callee.text}, modifiers...)
	}
	return callee, modifiers
}

var (
	hookNames = wordSet(`beforeEach afterEach beforeAll afterAll`)
	// declarationModifiers are the modifiers with which a call can still declare a test or a group.
	declarationModifiers = wordSet(`describe only skip fixme fail serial parallel`)
)

// declaredStepName names the step that stands for a test being declared at all.
const declaredStepName = "declared"

// callOnTest follows a call on the test function. It gives nil for any other call.
func (in *interpreter) callOnTest(callee *node, args []*node, site *source) *node {
	if callee.is(kMember, "mergeTests", "mergeExpects") && len(args) > 0 {
		merged := args[0].copy()
		for _, other := range args[1:] {
			merged.fixtures = append(slices.Clip(merged.fixtures), other.fixtures...)
		}
		return merged
	}
	if callee.is(kMember, "defineConfig") && len(args) == 1 {
		return args[0]
	}
	function, modifiers := splitTestCall(callee)
	if function == nil || slices.Contains(modifiers, "info") {
		return nil
	}
	body := last(args)
	name := strings.Join(modifiers, ".")
	isDeclaration := every(modifiers, declarationModifiers.has) && (len(args) > 1 || strings.HasPrefix(name, "describe"))
	switch {
	case name == "extend" && body.is(kObject):
		extended := function.copy()
		extended.fixtures = slices.Concat([]*node{undefined}, function.fixtures, body.kids)
		return extended
	case name == "step" && at(args, 1).is(kFunc):
		if at(args, 2).property("timeout") != nil {
			in.annotate(site, "step", args[2])
		}
		return in.invokeBlindly(args[1], undefined)
	case in.group != nil && hookNames[name] && body.is(kFunc):
		if strings.HasSuffix(name, "All") {
			// Its steps are listed in every test, but run only once.
			in.annotate(site, name)
		}
		hook := body.copy()
		hook.function = new(*body.function)
		hook.conditions = slices.Concat(in.conditions, in.exits, body.conditions)
		in.group.hooks[name] = append(in.group.hooks[name], hook)
	case in.group != nil && body.is(kFunc) && isDeclaration:
		in.declareTest(function, modifiers, args, site)
	default:
		if in.group != nil && name == "use" && body.is(kObject) {
			in.group.overrides = append(in.group.overrides, body.kids...)
		}
		in.annotate(site, callee.text, args...)
	}
	return undefined
}

// annotate records a call such as test.skip().
func (in *interpreter) annotate(site *source, name string, args ...*node) {
	in.record(annotationStep, callTerm(term(kIdent, "test"), name, mapped(args, in.freeze)...), site)
}

// declareTest takes the declaration of a test or of a group.
func (in *interpreter) declareTest(function *node, modifiers []string, args []*node, site *source) {
	outer, outerSteps := in.group, in.steps
	body, title := last(args), ""
	if len(args) > 1 {
		title = textOf(in.freeze(args[0]))
	}
	in.steps = nil
	for _, m := range filter(modifiers, func(m string) bool { return m != "describe" }) {
		in.annotate(site, m)
	}
	if len(args) > 2 {
		in.annotate(site, "details", args[1])
	}
	if at(modifiers, 0) == "describe" {
		in.group = newGroup(outer, outer.file, title)
		in.invoke(body, undefined, nil, nil)
		in.group.steps = in.steps
	} else {
		in.annotate(site, declaredStepName, function)
		in.tests = append(in.tests,
			&test{
				name: title, file: outer.file, at: site, group: outer, fixtures: function.fixtures, body: body, steps: in.steps,
			})
	}
	in.group, in.steps = outer, outerSteps
}

// declareTests loads test files, and lists their tests without following them.
func (in *interpreter) declareTests(files []string) []*test {
	for _, name := range files {
		m := in.module(name)
		if !slices.ContainsFunc(in.tests, func(t *test) bool { return t.file == name }) {
			// Its tests may be declared in a way that is not followed. Their steps are then the file's.
			in.tests = append(in.tests, &test{name: "the file", file: name, at: m.scope.file.body(), group: m.group})
		}
	}
	for i, t := range in.tests {
		t.reader, t.turn = in, i+1
	}
	return in.tests
}

// followed gives a copy of a declared test with all its steps, or nil for nil. It gives the same each time.
func (t *test) followed() *test {
	if t == nil {
		return nil
	}
	in, whole := t.reader, new(*t)
	// The tests before it may assign to variables that it reads.
	for in.turns+1 < t.turn {
		in.tests[in.turns].followed()
	}
	return in.recordTest(whole, func() { in.runTest(whole) })
}

// recordTest records the steps of one test, and leaves shared values as they were.
func (in *interpreter) recordTest(t *test, run func()) *test {
	in.turn = cmp.Or(t.turn, in.turns+1)
	in.turns = max(in.turns, in.turn)
	in.recording = recording{}
	run()
	for _, undo := range slices.Backward(in.undo) {
		undo()
	}
	t.steps = in.steps
	t.hasOwnExpect = in.hasOwnExpect
	t.tooLong = t.tooLong || in.evaluations > maxEvaluations
	return t
}

func (in *interpreter) runTest(t *test) {
	in.steps = slices.Clone(t.steps)
	functions := []*node{t.body}
	var overrides []*node
	for g := t.group; g != nil; g = g.outer {
		in.steps = slices.Concat(g.steps, in.steps)
		overrides = slices.Concat(g.overrides, overrides)
		t.tooLong = t.tooLong || g.tooLong
		functions = slices.Concat(
			g.hooks["beforeAll"], g.hooks["beforeEach"], functions, g.hooks["afterEach"], g.hooks["afterAll"])
	}
	if t.body == nil {
		t.bodySteps = in.steps
		return
	}
	r := &testRun{interpreter: in, fixtures: map[string]*fixture{}}
	for _, p := range filter(t.fixtures, ofKind(kProp)) {
		r.define(p, t.at)
	}
	// test.use can replace a fixture that runs code. The value of an option is compared where it is set.
	for _, p := range filter(overrides, func(p *node) bool { return r.find(p.text, nil).definition.is(kFunc) }) {
		r.define(p, t.at)
	}
	for _, fn := range functions {
		r.queue = append(r.queue, r.prepare(fn, nil, func(given *node) {
			first := len(in.steps)
			await(in.invoke(fn, undefined, []*node{given, testInfo()}, nil))
			if fn == t.body {
				t.bodySteps = in.steps[first:]
			}
		})...)
	}
	r.finish()
}

func testInfo() *node {
	return callTerm(term(kMember, "test", term(kImport, playwrightPackage)), "info")
}
