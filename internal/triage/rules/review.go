package rules

import (
	"bytes"
	"maps"
	"path"
	"slices"
	"sync"
)

// Check holds changes against the rules as a repair: only tests and their
// support files may change. No violations means that the repair is acceptable.
func Check(p Project, changes []Change) []Violation { return Review(p, changes, true).Violations }

// Result is what a review found.
type Result struct {
	Violations []Violation
	// Checked lists the changed files that the rules apply to.
	Checked []string
	// Tests counts the test files that the project had.
	Tests int
}

// Review holds changes against the rules. Unless strict, it lets new tests and
// changes to the application pass. Files that changes does not name are read
// from the project; for those that it names, the disk may hold either version.
func Review(p Project, changes []Change, strict bool) Result {
	return newReview(p, changes, strict, nil).result()
}

func (r *review) result() Result {
	result := Result{Tests: len(r.testFiles)}
	for _, c := range r.changes {
		if r.strict || c.role > application {
			result.Checked = append(result.Checked, c.Path)
		}
	}
	r.compareAll()
	for _, j := range r.judgements {
		if slices.ContainsFunc(j.missed, r.knows) {
			j = r.judge(j.compare)
		}
		result.Violations = append(result.Violations, j.violations...)
	}
	result.Violations = sortViolations(result.Violations)
	return result
}

// review is what is known of a project before and after a change.
type review struct {
	// The layout is that of the project as it was, so that a change cannot redefine it. The later one serves to find
	// a suite that has moved.
	*layout
	later         *layout
	project       Project
	strict        bool
	changes       []changedFile
	before, after *tree
	// testFiles are those before; testImports is all that tests load, before or after, and configImports all
	// that configs do.
	testFiles, laterTestFiles  []string
	testImports, configImports set
	scripts                    *npmScripts
	// earlierTests declares all the tests as they were, not only those that changed. They tell the two that follow.
	earlierTests      func() []*test
	expectedFiles     func() set
	variableDecisions func() map[*difference]decision
	// changesApplication reports whether the product changed too, so that tests may have to follow it.
	changesApplication func() bool
	// facts gives the title of a test that showed each.
	facts      map[any]string
	judgements []judgement
	// differences and missed belong to the comparison that is being judged.
	differences []*difference
	missed      []any
	// lineOf gives the line at which a piece of code of either version now is.
	lineOf func(*source) int
}

// newReview takes the unchanged files from parsed, if that is not nil.
func newReview(p Project, changes []Change, strict bool, parsed *tree) *review {
	r := &review{project: p, strict: strict, testImports: set{}, configImports: set{}, facts: map[any]string{}}
	earlier := map[string][]byte{}
	later := map[string][]byte{}
	for _, change := range changes {
		if (change.Before == nil) != (change.After == nil) || !bytes.Equal(change.Before, change.After) {
			change.Path = path.Clean(change.Path)
			earlier[change.Path] = change.Before
			later[change.Path] = change.After
			r.changes = append(r.changes, changedFile{Change: change})
		}
	}
	if p.Files == nil {
		p.Files = listFiles(p.Root)
	}
	r.before = newTree(p.Root, p.Files, earlier, parsed)
	r.after = newTree(p.Root, p.Files, later, r.before)
	r.layout = readLayout(p, r.before, configsIn(p, r.before))
	r.later = readLayout(p, r.after, filter(mapped(r.configs, r.successorOf), r.after.files.has))
	r.followRenames(r.later)
	r.testFiles = r.testsIn(r.before)
	r.laterTestFiles = setOf(r.testsIn(r.after), r.later.testsIn(r.after)).sorted()
	r.scripts = readScripts(r.before)
	r.lineOf = cached(r.findLine)
	r.earlierTests = func() []*test { return newInterpreter(r.before, r.isTestSide).declareTests(r.testFiles) }
	r.expectedFiles = sync.OnceValue(func() set { return findExpectedFiles(r) })
	r.variableDecisions = sync.OnceValue(func() map[*difference]decision { return decideOnVariables(r) })
	for t, tests := range map[*tree][]string{r.before: r.testFiles, r.after: r.laterTestFiles} {
		maps.Copy(r.testImports, t.withImports(tests, r.isTestSide))
		maps.Copy(r.configImports, t.withImports(slices.Concat(r.configs, r.setup), r.isTestSide))
	}
	for i, c := range r.changes {
		r.changes[i].role = roleOf(r, c.Change)
	}
	r.changesApplication = sync.OnceValue(func() bool {
		return slices.ContainsFunc(r.changes, func(c changedFile) bool {
			return c.role == application && !defaultTest().MatchString(c.Path) && !changesOnlyComments(r, c)
		})
	})
	return r
}

// successorOf gives a config's path after the change, which is that of a new namesake if it has moved, or "".
func (r *review) successorOf(config string) string {
	if r.after.files[config] {
		return config
	}
	return find(r.changes, func(c changedFile) bool {
		return c.Before == nil && path.Base(stem(c.Path)) == path.Base(stem(config)) && isConfigIn(r.after, c.Path)
	}).Path
}

// affected lists the files for which some import has changed, or leads to another file.
// It leaves out those that load a changed file which is gone or cannot be parsed: that is reported by itself.
func (r *review) affected(names []string) []string {
	return filter(names, func(name string) bool {
		was := r.before.withImports([]string{name}, r.isTestSide)
		now := r.after.withImports([]string{name}, r.isTestSide)
		isChanged := !maps.Equal(was, now) || slices.ContainsFunc(now.sorted(), r.after.isChanged)
		return isChanged && every(r.changes, func(c changedFile) bool {
			return (!was[c.Path] && !now[c.Path] || syntaxError(r, c.Path) == nil) && importerOfDeleted(r, c, now) == ""
		})
	})
}

// compareAll judges each pair of tests before it follows the next, so that only their steps are in memory.
func (r *review) compareAll() {
	r.judge(func() {
		for _, c := range r.changes {
			difference{review: r, change: c}.compareFile()
		}
	})
	earlier := newInterpreter(r.before, r.isTestSide)
	later := newInterpreter(r.after, r.isTestSide)
	was := earlier.declareTests(r.affected(r.testFiles))
	now := later.declareTests(r.affected(r.laterTestFiles))
	pairTests(was, now, func(a, b *test) {
		r.judge(func() { difference{review: r}.compareTests(&testPair{was: a.followed(), now: b.followed()}) })
	})
	if !r.strict {
		for _, name := range filter(r.affected(r.configs), func(name string) bool { return r.successorOf(name) != "" }) {
			configs := &testPair{was: earlier.readModule(name), now: later.readModule(r.successorOf(name)), inConfig: true}
			r.judge(func() {
				difference{review: r}.compareTests(configs)
				difference{review: r, tests: configs}.compareValues(settingChanged, configs.was.settings, configs.now.settings)
			})
		}
	}
	for _, c := range r.changes {
		if c.role == testCode && isCode(c.Path) && c.After != nil && syntaxError(r, c.Path) == nil {
			difference{review: r, change: c}.compareUnusedCode(earlier, later)
		}
	}
}
