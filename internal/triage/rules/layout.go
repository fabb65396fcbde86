package rules

import (
	"bytes"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"

	"github.com/proctor-qa/proctor/internal/lazy"
)

// disk is the project's files as they are, apart from the changed ones.
type disk struct {
	root   string
	paths  []string
	has    set
	parsed map[string]*file
}

// generated folders hold nothing that a person edits.
var generated = words(`node_modules .git test-results playwright-report blob-report`)

func isGenerated(name string) bool {
	return slices.ContainsFunc(strings.Split(name, "/"), func(part string) bool { return generated[part] })
}

func newDisk(p Project) *disk {
	d := &disk{root: p.Root, paths: p.Files, has: set{}, parsed: map[string]*file{}}
	if d.paths == nil {
		// A folder that cannot be read holds no tests, so changes to it are refused.
		_ = fs.WalkDir(os.DirFS(p.Root), ".", func(name string, entry fs.DirEntry, err error) error {
			switch {
			case err != nil:
			case entry.IsDir() && generated[entry.Name()]:
				return fs.SkipDir
			case !entry.IsDir():
				d.paths = append(d.paths, name)
			}
			return nil
		})
	}
	for _, name := range d.paths {
		d.has[name] = true
	}
	return d
}

func (d *disk) read(name string) ([]byte, error) {
	target, broken := locate(d.root, name)
	if broken != nil {
		return nil, &fs.PathError{Op: "read", Path: name, Err: fs.ErrNotExist}
	}
	return readSource(filepath.Join(d.root, target))
}

func (d *disk) file(name string) *file {
	if d.parsed[name] == nil {
		source, err := d.read(name)
		d.parsed[name] = parseFile(name, source)
		if err != nil {
			d.parsed[name].err = err
		}
	}
	return d.parsed[name]
}

func (s *suite) source(name string) []byte {
	content, changed := s.overlay[name]
	if !changed {
		content, _ = s.disk.read(name)
	}
	return content
}

// layout says which files are tests, which support them and which configure them.
// It is read from the project as it was, so a change cannot redefine it.
type layout struct {
	base    *suite
	configs []string
	// testDirs are searched for tests; ownDirs are those that hold nothing but test code.
	testDirs, ownDirs []string
	// matches and ignores are the configs' testMatch and testIgnore; a nil entry could not be read.
	matches, ignores []func(string) bool
	// setup are the files that the configs name, such as a global setup.
	setup []string
}

var (
	defaultTest = lazy.Regexp(`\.(spec|test)\.[cm]?[jt]sx?$`)
	configName  = lazy.Regexp(`(^|/)playwright([.-][\w.-]*)?\.config(\.[\w-]+)?\.[cm]?[jt]s$`)
	testFolder  = lazy.Regexp(`(?i)^(_*(tests?|specs?|e2e|playwright|qa|testing|fixtures|page-?objects|poms?)_*|(tests?|e2e|playwright)[-_.].*|.*[-_.](tests?|e2e|snapshots))$`)
	appFolders  = words(`src app apps server client backend frontend public dist build`)
	usesAPI     = lazy.Regexp(`playwright|\.(getBy[A-Z]\w+|locator)\(`)
)

// IsConfig reports whether a file has the usual name of a Playwright config.
func IsConfig(name string) bool { return configName().MatchString(name) }

func (s *suite) isConfig(name string) bool {
	return IsConfig(name) || isCode(name) && strings.Contains(path.Base(name), ".config.") &&
		bytes.Contains(s.source(name), []byte("@playwright/test"))
}

func within(dir, name string) bool { return dir == "." || strings.HasPrefix(name, dir+"/") }

func readLayout(p Project, before *suite) *layout {
	l := &layout{base: before}
	scope := path.Clean(p.Scope)
	for _, name := range before.paths() {
		if within(scope, name) && !isGenerated(name) && before.isConfig(name) {
			l.configs = append(l.configs, name)
			l.readConfig(name)
		}
	}
	if dir := p.TestDir; dir != "" {
		if root, err := filepath.Abs(p.Root); err == nil && filepath.IsAbs(dir) {
			dir, _ = filepath.Rel(root, dir)
		}
		if filepath.IsLocal(dir) {
			l.addTestDir(path.Clean(filepath.ToSlash(dir)), ".")
		}
	}
	if len(l.testDirs) == 0 {
		l.addTestDir(scope, scope)
	}
	return l
}

func (l *layout) addTestDir(dir, configDir string) {
	l.testDirs = append(l.testDirs, dir)
	if name := path.Base(dir); testFolder().MatchString(name) || !within(dir, configDir+"/") && !appFolders[name] && name != "packages" {
		l.ownDirs = append(l.ownDirs, dir)
	}
}

func (l *layout) readConfig(config string) {
	dir, known := path.Dir(config), len(l.testDirs)
	for n := range newInterpreter(l.base, isCode).config(config).settings.all() {
		switch {
		case n.is(kProp, "testDir"):
			l.addTestDir(path.Join(dir, pathIn(n.kids[0])), dir)
		case n.is(kProp, "testMatch"):
			l.matches = append(l.matches, pathFilters(n.kids[0])...)
		case n.is(kProp, "testIgnore"):
			l.ignores = append(l.ignores, pathFilters(n.kids[0])...)
		case n.is(kProp, "globalSetup", "globalTeardown", "reporter"):
			for k := range n.all() {
				if found := l.base.complete(path.Join(dir, k.text)); k.is(kString) && isCode(found) {
					l.setup = append(l.setup, found)
				}
			}
		}
	}
	if len(l.testDirs) == known {
		l.addTestDir(dir, dir)
	}
}

// pathIn reads "./tests" or path.join(__dirname, "tests"); anything else gives
// the config's own folder.
func pathIn(n *node) string {
	if n.is(kString) {
		return n.text
	}
	var parts []string
	if n.method() == "join" || n.method() == "resolve" {
		for _, arg := range n.args() {
			parts = append(parts, pathIn(arg))
		}
	}
	return path.Join(parts...)
}

// pathFilters reads a testMatch or testIgnore. An entry is nil if it cannot be read.
func pathFilters(n *node) (all []func(string) bool) {
	switch {
	case n.is(kArray):
		for _, item := range n.kids {
			all = append(all, pathFilters(item)...)
		}
		return all
	case n.is(kString):
		return append(all, func(name string) bool {
			return doublestar.MatchUnvalidated("**/"+strings.ToLower(strings.TrimPrefix(n.text, "./")), strings.ToLower(name))
		})
	case n.is(kRegex) && compilePattern(n.text) != nil:
		pattern := compilePattern(n.text)
		return append(all, func(name string) bool { return pattern.MatchString("/" + name) })
	}
	return append(all, nil)
}

func matchesAny(filters []func(string) bool, name string) bool {
	return slices.ContainsFunc(filters, func(match func(string) bool) bool { return match != nil && match(name) })
}

// isTest reports whether Playwright runs a file as tests.
func (l *layout) isTest(s *suite, name string) bool {
	if !isCode(name) || isGenerated(name) || slices.Contains(l.configs, name) {
		return false
	}
	inside := func(dir string) bool { return within(dir, name) }
	if !slices.ContainsFunc(l.testDirs, inside) || !matchesAny(l.matches, name) && !defaultTest().MatchString(name) {
		return false
	}
	// Unit tests of another runner can have the same names.
	if slices.ContainsFunc(s.file(name).imports, func(spec string) bool { return otherRunners[spec] }) {
		return false
	}
	return slices.ContainsFunc(l.ownDirs, inside) || s.file(name).err != nil || len(s.file(name).imports) > 0 && s.reachesPlaywright(name)
}

var otherRunners = words(`vitest @jest/globals node:test bun:test mocha`)

func (s *suite) reachesPlaywright(name string) bool {
	for reached := range s.reach([]string{name}, isCode) {
		if slices.ContainsFunc(s.file(reached).imports, func(spec string) bool { return strings.Contains(spec, "playwright") }) {
			return true
		}
	}
	return s.file(name).body.contains(func(n *node) bool { return n.is(kProp, "page") && n.parent.parent.is(kArray) })
}

// selectsAlike reports whether every config certainly treats two paths the same.
func (l *layout) selectsAlike(a, b string) bool {
	return defaultTest().MatchString(a) == defaultTest().MatchString(b) && !isGenerated(b) &&
		!slices.ContainsFunc(l.testDirs, func(dir string) bool { return within(dir, a) != within(dir, b) }) &&
		!slices.ContainsFunc(slices.Concat(l.matches, l.ignores), func(match func(string) bool) bool { return match == nil || match(a) != match(b) })
}

func (l *layout) inOwnDir(name string) bool {
	return !isGenerated(name) && (slices.ContainsFunc(l.ownDirs, func(dir string) bool { return within(dir, name) }) ||
		slices.ContainsFunc(strings.Split(path.Dir(name), "/"), func(part string) bool {
			return strings.HasSuffix(part, "-snapshots") || part == "__screenshots__"
		}))
}

// isTestSide tells a helper from application code, for a file that tests import.
func (l *layout) isTestSide(name string) bool {
	if l.inOwnDir(name) || defaultTest().MatchString(name) {
		return true
	}
	inApp := false
	for part := range strings.SplitSeq(path.Dir(name), "/") {
		inApp = appFolders[part] || inApp && !testFolder().MatchString(part)
	}
	return !isGenerated(name) && (!inApp || isCode(name) && usesAPI().Match(l.base.source(name)))
}
