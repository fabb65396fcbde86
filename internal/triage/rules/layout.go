package rules

import (
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"

	"github.com/proctor-qa/proctor/internal/disk"
	"github.com/proctor-qa/proctor/internal/lazy"
)

// layout says which files are tests, which support them and which configure them.
type layout struct {
	base    *tree
	configs []string
	// exports has what each config exports.
	exports []*node
	// testDirs are searched for tests; ownDirs are those that hold nothing but test code.
	testDirs, ownDirs []string
	// renamedDirs are the testDirs under the names that they have after the change.
	renamedDirs []string
	// matches and ignores are the configs' testMatch and testIgnore; a nil entry could not be read.
	matches, ignores []func(string) bool
	// setup are the files that the configs name, such as a global setup.
	setup []string
}

var (
	defaultTest = lazy.Regexp(`\.(spec|test)\.[cm]?[jt]sx?$`)
	configName  = lazy.Regexp(`(^|/)playwright([.-][\w.-]*)?\.config(\.[\w-]+)?\.[cm]?[jt]s$`)
	testFolder  = lazy.Regexp(
		`(?i)^(_*(tests?|specs?|e2e|playwright|qa|testing|fixtures|page-?objects|poms?)_*|` +
			`(tests?|e2e|playwright)[-_.].*|.*[-_.](tests?|e2e|snapshots))$`,
	)
	appFolders = wordSet(`src app apps server client backend frontend public dist build`)
	usesAPI    = lazy.Regexp(`playwright|\.(getBy[A-Z]\w+|locator)\(`)
)

// IsConfig reports whether a file has the usual name of a Playwright config.
func IsConfig(name string) bool { return configName().MatchString(name) }

func isConfigIn(t *tree, name string) bool {
	return IsConfig(name) ||
		isCode(name) && strings.Contains(path.Base(name), ".config.") && strings.Contains(t.source(name), "@playwright/test")
}

func configsIn(p Project, t *tree) []string {
	return filter(t.files.sorted(), func(name string) bool {
		return disk.Within(path.Clean(p.Scope), name) && !isGenerated(name) && isConfigIn(t, name)
	})
}

func readLayout(p Project, t *tree, configs []string) *layout {
	l := &layout{base: t, configs: configs}
	scope := path.Clean(p.Scope)
	for _, name := range configs {
		l.readConfig(name)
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
	if name := path.Base(dir); testFolder().MatchString(name) ||
		!disk.Within(dir, configDir) && !appFolders[name] && name != "packages" {
		l.ownDirs = append(l.ownDirs, dir)
	}
}

func (l *layout) readConfig(config string) {
	dir := path.Dir(config)
	known := len(l.testDirs)
	settings := newInterpreter(l.base, isCode).readModule(config).settings
	l.exports = append(l.exports, settings)
	for _, n := range settings.findAll(ofKind(kProp)) {
		switch n.text {
		case "testDir":
			l.addTestDir(path.Join(dir, pathIn(n.kids[0])), dir)
		case "testMatch":
			l.matches = append(l.matches, pathFilters(n.kids[0])...)
		case "testIgnore":
			l.ignores = append(l.ignores, pathFilters(n.kids[0])...)
		case "globalSetup", "globalTeardown", "reporter":
			files := mapped(n.findAll(isString), func(k *node) string { return l.base.withExtension(path.Join(dir, k.text)) })
			l.setup = append(l.setup, filter(files, isCode)...)
		}
	}
	if len(l.testDirs) == known {
		l.addTestDir(dir, dir)
	}
}

// pathIn reads "./tests" or path.join(__dirname, "tests"); anything else gives
// the config's own folder.
func pathIn(n *node) string {
	if n.method() == "join" || n.method() == "resolve" {
		return path.Join(mapped(n.args(), pathIn)...)
	}
	if n.is(kString) {
		return n.text
	}
	return ""
}

// pathFilters reads a testMatch or testIgnore. An entry is nil if it cannot be read.
func pathFilters(setting *node) []func(string) bool {
	return mapped(setting.items(), func(n *node) func(string) bool {
		if n.is(kString) {
			glob := "**/" + strings.ToLower(strings.TrimPrefix(n.text, "./"))
			return func(name string) bool { return doublestar.MatchUnvalidated(glob, strings.ToLower(name)) }
		}
		if pattern := n.pattern(); pattern != nil {
			return func(name string) bool { return pattern.MatchString("/" + name) }
		}
		return nil
	})
}

func matchesAny(filters []func(string) bool, name string) bool {
	return slices.ContainsFunc(filters, func(match func(string) bool) bool { return match != nil && match(name) })
}

func (l *layout) testsIn(t *tree) []string {
	return filter(t.files.sorted(), func(name string) bool { return l.isTest(t, name) })
}

// otherRunners have unit tests with the same kind of names.
var otherRunners = wordSet(`vitest @jest/globals node:test bun:test mocha`)

// isTest reports whether Playwright runs a file as tests.
func (l *layout) isTest(t *tree, name string) bool {
	inside := func(dir string) bool { return disk.Within(dir, name) }
	isSelected := slices.ContainsFunc(l.testDirs, inside) &&
		(matchesAny(l.matches, name) || defaultTest().MatchString(name))
	if !isSelected || !isCode(name) || isGenerated(name) ||
		slices.Contains(l.configs, name) || otherRunners.hasAny(t.file(name).imports) {
		return false
	}
	return slices.ContainsFunc(l.ownDirs, inside) || t.file(name).err != nil ||
		len(t.file(name).imports) > 0 && usesPlaywright(t, name)
}

// usesPlaywright reports whether a file imports Playwright, however indirectly, or asks for the page fixture.
func usesPlaywright(t *tree, name string) bool {
	for imported := range t.withImports([]string{name}, isCode) {
		if strings.Contains(strings.Join(t.file(imported).imports, " "), "playwright") {
			return true
		}
	}
	return t.file(name).body().contains(func(s *source) bool {
		return isFunction(s) && slices.Contains(fixtureNames(functionOf(s.syntax).Params.List), "page")
	})
}

// followRenames notes the test folders that are gone, and in whose place the later layout has a new one.
func (l *layout) followRenames(later *layout) {
	l.ownDirs = append(l.ownDirs, filter(later.ownDirs, l.base.lacksFolder)...)
	l.renamedDirs = slices.Clone(l.testDirs)
	for i, dir := range later.testDirs {
		if len(later.testDirs) == len(l.testDirs) && later.base.lacksFolder(l.testDirs[i]) && l.base.lacksFolder(dir) {
			l.renamedDirs[i] = dir
		}
	}
}

// selectsAlike reports whether every config certainly treats the path b as it treated a.
func (l *layout) selectsAlike(a, b string) bool {
	return defaultTest().MatchString(a) == defaultTest().MatchString(b) && !isGenerated(b) &&
		slices.EqualFunc(l.testDirs, l.renamedDirs, func(was, now string) bool {
			return disk.Within(was, a) == disk.Within(now, b)
		}) &&
		!slices.ContainsFunc(slices.Concat(l.matches, l.ignores), func(match func(string) bool) bool {
			return match == nil || match(a) != match(b)
		})
}

func (l *layout) inOwnDir(name string) bool {
	return !isGenerated(name) &&
		(slices.ContainsFunc(l.ownDirs, func(dir string) bool { return disk.Within(dir, name) }) ||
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
	return !isGenerated(name) && (!inApp || isCode(name) && usesAPI().MatchString(l.base.source(name)))
}
