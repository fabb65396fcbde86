package rules

import (
	"slices"
	"strings"

	"github.com/proctor-qa/proctor/internal/lazy"
)

// group is a file or a describe block.
type group struct {
	outer       *group
	file, title string
	steps       []*step
	hooks       []declaration
	tooLong     bool
}

// declaration is a test or a hook as the file declares it.
type declaration struct {
	name           string
	function, body *node
	conditions     []condition
}

// test is a test with all that it does: what its files and groups set, its fixtures, its hooks and its body.
// A config, and a helper that no test is seen to call, take the same form.
type test struct {
	declaration
	file  string
	at    *node
	group *group
	// steps are all of them, and own those of its body.
	steps, own         []*step
	tooLong, ownExpect bool
	code               map[uint64]bool
}

// hasCode reports whether such a call leads to one of the test's steps.
func (t *test) hasCode(site *node) bool {
	if t.code == nil {
		t.code = map[uint64]bool{}
		for _, s := range t.steps {
			for _, n := range s.sites {
				t.code[n.hash] = true
			}
		}
	}
	return t.code[site.hash]
}

func (t *test) title() string {
	title := t.name
	for g := t.group; g != nil && g.outer != nil; g = g.outer {
		title = strings.TrimPrefix(g.title+" › "+title, " › ")
	}
	return title
}

// isMarked reports whether the test always calls one of these, such as test.skip.
func (t *test) isMarked(names ...string) bool {
	return slices.ContainsFunc(t.steps, func(s *step) bool {
		return s.kind == marking && slices.Contains(names, s.name()) && len(s.conditions) == 0 && (len(s.term.kids) < 2 || s.term.kids[1].isTrue())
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
	hookNames = words(`beforeEach afterEach beforeAll afterAll`)
	// declaring are the modifiers with which a call can still declare a test or a group.
	declaring = words(`describe only skip fixme fail serial parallel`)
)

// testStep is the step that stands for a test being declared at all.
const testStep = "declared"

// callOnTest follows a call on the test function. It gives nil for any other call.
func (s *scope) callOnTest(callee *node, args []*node, site *node) *node {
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
	body, name := at(args, len(args)-1), strings.Join(modifiers, ".")
	mark := func(name string, args ...*node) {
		s.record(marking, s.term(kCall, "", append([]*node{term(kMember, name, term(kIdent, "test"))}, args...)...), site)
	}
	switch {
	case name == "extend" && body.is(kObject):
		extended := function.copy()
		extended.fixtures = slices.Concat([]*node{undefined}, function.fixtures, body.kids)
		return extended
	case name == "step" && at(args, 1).is(kFunc):
		if options := at(args, 2); options != nil && options.property("timeout") != nil {
			mark("step", options)
		}
		return s.invoke(args[1], undefined, s.unknownArguments(args[1]), nil)
	case s.group != nil && hookNames[name] && body.is(kFunc):
		s.group.hooks = append(s.group.hooks, declaration{name, function, body, slices.Concat(s.conditions, s.exits)})
	case s.group != nil && body.is(kFunc) && every(modifiers, func(m string) bool { return declaring[m] }) && (at(args, 0) != body || strings.HasPrefix(name, "describe")):
		outer, steps, title := s.group, s.steps, titleOf(s.freezeAll(args[:len(args)-1]))
		s.steps = nil
		for _, m := range filter(modifiers, func(m string) bool { return m != "describe" }) {
			mark(m)
		}
		if len(args) > 2 {
			mark("details", args[1])
		}
		if strings.HasPrefix(name, "describe") {
			s.group = &group{outer: outer, file: outer.file, title: title}
			s.invoke(body, undefined, nil, nil)
			s.group.steps = s.steps
		} else {
			mark(testStep, function)
			s.tests = append(s.tests, &test{declaration: declaration{title, function, body, nil}, file: outer.file, at: site, group: outer, steps: s.steps})
		}
		s.group, s.steps = outer, steps
	default:
		mark(callee.text, args...)
	}
	return undefined
}

func titleOf(args []*node) string {
	if len(args) == 0 {
		return ""
	}
	title, _ := textOf(args[0])
	return title
}

// readTests loads test files, and follows each of their tests.
func (in *interpreter) readTests(files []string) []*test {
	for _, name := range files {
		count := len(in.tests)
		if m := in.module(name); len(in.tests) == count && !slices.ContainsFunc(in.tests, func(t *test) bool { return t.file == name }) {
			// Its tests may be declared in a way that is not followed. Their steps are then the file's.
			in.tests = append(in.tests, &test{declaration: declaration{name: "the file"}, file: name, at: in.suite.file(name).body, group: m.group})
		}
	}
	for _, t := range in.tests {
		in.follow(t, func() { in.runTest(t) })
	}
	return in.tests
}

// follow records the steps of one test, and leaves shared values as they were.
func (in *interpreter) follow(t *test, run func()) {
	in.recording = recording{}
	run()
	for _, undo := range slices.Backward(in.undo) {
		undo()
	}
	t.steps, t.ownExpect = in.steps, in.ownExpect
	t.tooLong = t.tooLong || in.work > maxWork
}

func (in *interpreter) runTest(t *test) {
	in.steps = slices.Clone(t.steps)
	var before, after []declaration
	for g := t.group; g != nil; g = g.outer {
		named := func(name string) []declaration {
			return filter(g.hooks, func(hook declaration) bool { return hook.name == name })
		}
		in.steps, t.tooLong = slices.Concat(g.steps, in.steps), t.tooLong || g.tooLong
		before = slices.Concat(named("beforeAll"), named("beforeEach"), before)
		after = slices.Concat(after, named("afterEach"), named("afterAll"))
	}
	if t.body == nil {
		t.own = in.steps
		return
	}
	f := &fixtureSetUp{in: in, defined: t.function.fixtures, values: map[fixtureKey]*node{}}
	var run func(rest []declaration)
	run = func(rest []declaration) {
		if len(rest) == 0 {
			return
		}
		d := rest[0]
		f.with(d.body, len(f.defined), func(given *node) {
			outer, first := in.conditions, len(in.steps)
			in.conditions = slices.Concat(outer, d.conditions)
			await(in.invoke(d.body, undefined, []*node{given, testInfo()}, nil))
			if in.conditions = outer; d.body == t.body {
				t.own = in.steps[first:]
			}
			run(rest[1:])
		})
	}
	f.start(f.automatic(), len(f.defined), t.at, func() { run(slices.Concat(before, []declaration{t.declaration}, after)) })
}

func testInfo() *node {
	return term(kCall, "", term(kMember, "info", term(kMember, "test", term(kImport, playwrightPackage))))
}

// helpers lists the named functions of a file that were defined, by the names that lead to them.
func (in *interpreter) helpers(name string) map[string]*node {
	in.module(name)
	found := map[string]*node{}
	for n := range in.suite.file(name).body.all() {
		label := ""
		for p := n.parent; p != nil && n.is(kFunc); p = p.parent {
			if own := p.label(); own != "" && !p.is(kCall) {
				label = strings.TrimSuffix(own+"."+label, ".")
			}
		}
		// esbuild's own helpers start with two underscores.
		if fn := in.functions[n]; fn != nil && !strings.HasPrefix(label, "__") {
			for found[label] != nil {
				label += "'"
			}
			found[label] = fn
		}
	}
	return found
}

// readHelper follows a function on its own, with arguments that are not known.
func (in *interpreter) readHelper(name string, fn *node) *test {
	t := &test{declaration: declaration{name: name}, file: fn.from.file.path, at: fn.from}
	in.follow(t, func() {
		this := term(kIdent, "this")
		if class := fn.class; class != nil {
			this = in.construct(class, []*node{term(kIdent, "page"), term(kIdent, "second"), term(kIdent, "third")}, nil)
			in.steps, in.lastAction = nil, nil
		}
		if result := await(in.invoke(fn, this, in.unknownArguments(fn), nil)); !result.is(kNone) && result != this && result.step == nil {
			in.record(assigning, in.term(kReturn, "", result), fn.from.last().last())
		}
	})
	return t
}
