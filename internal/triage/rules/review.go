package rules

import (
	"bytes"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/proctor-qa/proctor/internal/lazy"
)

// Check holds changes against the rules as a repair: only tests and their
// support files may change. No violations means that the repair is acceptable.
func Check(p Project, changes []Change) []Violation { return Review(p, changes, true).Violations }

// Verdict is the result of a review.
type Verdict struct {
	Violations []Violation
	// Checked lists the changed files that the rules apply to.
	Checked []string
	// Tests counts the test files that the project had.
	Tests int
}

// Review holds changes against the rules. Unless strict, it lets new tests and
// changes to the application pass. Files that changes does not name are read
// from the project; for those that it names, the disk may hold either version.
func Review(p Project, changes []Change, strict bool) Verdict {
	return newReview(p, newDisk(p), changes, strict).verdict()
}

// review is one comparison of a project before and after.
type review struct {
	*layout
	project        Project
	strict         bool
	changes        []changedFile
	before, after  *suite
	earlier, later *interpreter
	// testFiles are those before; support is all that tests import, before or after, and configSide all that the configs do.
	testFiles           []string
	support, configSide set
	// runners are the npm scripts that start the tests.
	runners  []*node
	allTests []*test
	// gained holds the claims that tests make and did not before.
	gained      map[uint64]bool
	differences []*difference
	renames     map[string]proof
}

// role is what a file is to the tests.
type role int

const (
	// unrelated files are documents and the settings of other tools.
	unrelated role = iota
	application
	testCode
	// testData is a snapshot, or a file that tests read.
	testData
	configuration
	environment
	// script is a package.json, or another file that starts the tests.
	script
)

type changedFile struct {
	Change
	role role
}

// line is the first line that names the key, or else the first that differs.
func (c changedFile) line(key string) int {
	if c.After == nil || bytes.IndexByte(c.After, 0) >= 0 {
		return 0
	}
	was, now := lines(c.Before), lines(c.After)
	isNew := func(line string) bool { return strings.Contains(line, key) && !slices.Contains(was, line) }
	if i := slices.IndexFunc(now, isNew); i >= 0 {
		return i + 1
	}
	return lineAfter(c.Before, c.After, 1+slices.IndexFunc(was, func(line string) bool { return strings.Contains(line, key) && !slices.Contains(now, line) }))
}

func newReview(p Project, d *disk, changes []Change, strict bool) *review {
	r := &review{project: p, strict: strict, support: set{}, configSide: set{}, renames: map[string]proof{}}
	earlier, later := map[string][]byte{}, map[string][]byte{}
	for _, change := range changes {
		if (change.Before == nil) != (change.After == nil) || !bytes.Equal(change.Before, change.After) {
			change.Path = path.Clean(change.Path)
			earlier[change.Path], later[change.Path] = change.Before, change.After
			r.changes = append(r.changes, changedFile{Change: change})
		}
	}
	r.before, r.after = newSuite(d, earlier), newSuite(d, later)
	r.layout = readLayout(p, r.before)
	r.earlier, r.later = newInterpreter(r.before, r.isTestSide), newInterpreter(r.after, r.isTestSide)
	r.testFiles = r.testsIn(r.before)
	for _, s := range []*suite{r.before, r.after} {
		maps.Copy(r.support, s.reach(r.testsIn(s), r.isTestSide))
		maps.Copy(r.configSide, s.reach(slices.Concat(r.configs, r.setup), r.isTestSide))
	}
	r.findRunners()
	for i := range r.changes {
		r.changes[i].role = r.roleOf(r.changes[i].Change)
	}
	return r
}

func (r *review) testsIn(s *suite) []string {
	return filter(s.paths(), func(name string) bool { return r.isTest(s, name) })
}

var (
	manifestName = lazy.Regexp(`^(package(-lock)?\.json|[tj]sconfig.*\.json|yarn\.lock|pnpm-.*|bun\.lockb?|\.(git|npm|eslint|prettier|editor).*|eslint\.config\..*)$`)
	documentName = lazy.Regexp(`(?i)^(readme|license|changelog|contributing|notes)\b|\.md$`)
)

func (r *review) roleOf(c Change) role {
	name, base := c.Path, path.Base(c.Path)
	switch {
	case isGenerated(name):
		return unrelated
	case slices.Contains(r.configs, name) || c.Before == nil && IsConfig(name):
		return configuration
	case r.isEnvironmentFile(name):
		return environment
	case base == "package.json", !r.support[name] && !r.configSide[name] && r.startsTests(c):
		return script
	case r.support[name] && !isNamedIn(r.before, r.support, name):
		return testCode
	case manifestName().MatchString(base):
		return unrelated
	case r.isTestSide(name) && isNamedIn(r.before, r.support, name):
		return testData
	case r.configSide[name], r.isTestSide(name) && isNamedIn(r.before, r.configSide, name):
		return configuration
	case documentName().MatchString(base) && !strings.Contains(name, "snapshots"), strings.HasPrefix(name, "."):
		return unrelated
	case !r.inOwnDir(name):
		return application
	case isCode(name):
		return testCode
	}
	return testData
}

// isNamedIn reports whether some of these files mention a data file, other than by importing it or writing to it.
func isNamedIn(s *suite, files set, name string) bool {
	if isCode(name) || path.Ext(name) == "" || path.Ext(name) == ".html" {
		return false
	}
	return mentions(s, files, func(n *node) bool {
		return path.Base(n.text) == path.Base(name) && !slices.Contains(n.file.imports, n.text) && !n.parent.is(kProp, "outputFile")
	})
}

// mentions reports whether any of these files has such a string.
func mentions(s *suite, files set, match func(*node) bool) bool {
	return slices.ContainsFunc(slices.Collect(maps.Keys(files)), func(name string) bool {
		return isCode(name) && s.exists(name) && s.file(name).body.contains(func(n *node) bool { return n.is(kString) && match(n) })
	})
}

// couldFail is false where there was nothing to lose: the test never ran, or the step's errors were caught.
func (d *difference) couldFail() bool {
	return d.tests == nil || d.tests.was == nil || !d.tests.was.isMarked("skip", "fixme") && (d.was == nil || !d.was.isUnder(inTry) || d.was.kind == marking)
}

func (r *review) isChanged(name string) bool {
	_, changed := r.after.overlay[name]
	return changed
}

// changesApplication reports whether the product changed too, so that tests may have to follow it.
func (r *review) changesApplication() bool {
	return slices.ContainsFunc(r.changes, func(c changedFile) bool { return c.role == application && !defaultTest().MatchString(c.Path) })
}

func (r *review) verdict() Verdict {
	result := Verdict{Tests: len(r.testFiles)}
	for _, c := range r.changes {
		if r.strict || c.role > application {
			result.Checked = append(result.Checked, c.Path)
		}
		d := difference{review: r, change: c}
		d.note(fileChanged)
		if !r.strict {
			d.compareTexts()
		}
	}
	r.compareCode()
	for _, d := range r.differences {
		d.noteProof()
	}
	rules, places := All(), map[*node]int{}
	for _, d := range r.differences {
		for _, rule := range rules {
			v := rule.judge(d)
			if v.refused {
				file, line := d.place(places)
				result.Violations = append(result.Violations, Violation{file, rule.Name, v.message, line, v.weakens && (d.couldFail() || rule.Name == noFocus.Name)})
			}
			if v.given {
				break
			}
		}
	}
	result.Violations = tidy(result.Violations)
	return result
}

// affected lists the test files or configs for which some import has changed, or leads to another file.
// It leaves out those that load a changed file which is gone or cannot be parsed: that is reported by itself.
func (r *review) affected(names []string) []string {
	return filter(names, func(name string) bool {
		was, now := r.before.reach([]string{name}, r.isTestSide), r.after.reach([]string{name}, r.isTestSide)
		return (!maps.Equal(was, now) || slices.ContainsFunc(r.changes, func(c changedFile) bool { return now[c.Path] })) &&
			!slices.ContainsFunc(r.changes, func(c changedFile) bool {
				return (was[c.Path] || now[c.Path]) && r.syntaxError(c.Path) != nil || r.importerOfGone(c, now) != ""
			})
	})
}

func (r *review) compareCode() {
	files := r.affected(slices.Compact(slices.Sorted(slices.Values(slices.Concat(r.testFiles, r.testsIn(r.after))))))
	was := r.earlier.readTests(filter(files, func(name string) bool { return slices.Contains(r.testFiles, name) }))
	now := r.later.readTests(filter(files, func(name string) bool { return r.after.exists(name) && r.isTest(r.after, name) }))
	for _, pair := range pairTests(was, now) {
		difference{review: r, tests: pair}.compareTests()
	}
	if !r.strict {
		for _, name := range filter(r.affected(r.configs), r.after.exists) {
			difference{review: r}.compareConfigs(name)
		}
	}
	for _, c := range r.changes {
		isSource := (c.role == testCode || c.role == configuration && !r.strict) && isCode(c.Path)
		if isSource && c.After != nil && r.syntaxError(c.Path) == nil {
			r.compareHelpers(c)
		}
	}
}

// compareHelpers compares the functions that no test was seen to call. Code that is not followed may still call them.
func (r *review) compareHelpers(c changedFile) {
	inConfig, was := c.role == configuration, map[string]*node{}
	if c.Before != nil {
		was = r.earlier.helpers(c.Path)
	}
	now := r.later.helpers(c.Path)
	for _, name := range slices.Sorted(maps.Keys(now)) {
		pair := &testPair{inConfig: inConfig}
		switch {
		case was[name] == nil && r.later.called[now[name].from], was[name] != nil && r.earlier.called[was[name].from]:
			continue
		case was[name] != nil:
			pair.was = r.earlier.readHelper(name, was[name])
		}
		pair.now = r.later.readHelper(name, now[name])
		difference{review: r, tests: pair}.compareTests()
	}
	// What a file does when it loads is part of each test that imports it.
	if !r.support[c.Path] && !slices.Contains(r.configs, c.Path) {
		top := func(in *interpreter) *test {
			return &test{file: c.Path, at: in.suite.file(c.Path).body, steps: in.module(c.Path).group.steps}
		}
		pair := &testPair{now: top(r.later), inConfig: inConfig}
		if c.Before != nil {
			pair.was = top(r.earlier)
		}
		difference{review: r, tests: pair}.compareTests()
	}
}
