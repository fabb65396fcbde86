package rules

import (
	"maps"
	"slices"
	"strings"
	"unicode"

	"github.com/proctor-qa/proctor/internal/lazy"
)

var suppression = lazy.Regexp(`(?m)(//|/\*|^\s*\*)[\s*/]*(@ts-(ignore|nocheck|expect-error)|(eslint|oxlint)-disable|biome-ignore)`)

// sameFile compares two versions of a source file.
func (c *comparison) sameFile(oldPath, newPath string) {
	c.path = newPath
	was, now := c.before.file(oldPath), c.after.file(newPath)
	for _, version := range []*file{now, was} {
		if version.err != nil {
			which := map[*file]string{now: "the file", was: "the earlier version"}[version]
			c.found = append(c.found, Violation{newPath, ValidSyntax, which + " cannot be parsed: " + excerpt(version.err.Error())})
			return
		}
	}
	if list := suppression().FindAllSubmatch(c.after.overlay[newPath], -1); len(list) > len(suppression().FindAll(c.before.overlay[oldPath], -1)) {
		c.reject(NoSuppressions, "a new comment silences a check: %s", list[len(list)-1][2])
	}
	if now.shadowsModuleSystem() && !was.shadowsModuleSystem() {
		c.reject(KeepExpect, "the file declares its own require, module or exports")
	}
	c.same(was.body, now.body)
	c.sameLoads(was, now)
	c.sameExports(was, now)
}

func (f *file) shadowsModuleSystem() bool {
	return f.body.contains(func(n *node) bool { return n.is(kIdent, "require", "module", "exports") && n.bind != nil })
}

// sameLoads looks at what importing a module does by itself. What it exports
// is compared where it is used.
func (c *comparison) sameLoads(was, now *file) {
	earlier, later := map[string]*node{}, map[string]*node{}
	for _, load := range was.loads {
		earlier[c.renamed(c.before.moduleName(load))] = load
	}
	for _, load := range now.loads {
		later[c.after.moduleName(load)] = load
	}
	for _, name := range slices.Sorted(maps.Keys(earlier)) {
		if load := earlier[name]; later[name] == nil && load.is(kImport) && len(load.kids) == 0 {
			c.reject(KeepSteps, "%s is gone", load.code())
		}
	}
	for _, name := range slices.Sorted(maps.Keys(later)) {
		load := later[name]
		pkg, isPackage := strings.CutPrefix(name, "package ")
		unseen := isPackage && !isPlaywright(pkg) || !isPackage && isCode(name) && !c.after.disk.isTestSide(name)
		// A new test may need the import. One whose names nothing uses is there for what it runs.
		if earlier[name] == nil && load.is(kImport) && unseen && (c.strict || isUnused(load)) {
			c.reject(KnownChangesOnly, "what %s does cannot be seen here", load.code())
		}
	}
	loadedBefore, loadedAfter := set{}, c.after.reach([]string{now.path}, c.after.disk.isTestSide)
	for _, name := range slices.Sorted(maps.Keys(c.before.reach([]string{was.path}, c.before.disk.isTestSide))) {
		loadedBefore[c.renamed(name)] = true
		if effect := c.loadEffect(c.before, name); !loadedAfter[c.renamed(name)] && effect != nil {
			c.reject(KeepSteps, "%s is no longer imported, and it ran %s", name, effect.code())
		}
	}
	for _, name := range slices.Sorted(maps.Keys(loadedAfter)) {
		if effect := c.loadEffect(c.after, name); !loadedBefore[name] && effect != nil {
			c.rejectAddition(effect, KnownChangesOnly, "the new import of "+name+" runs "+effect.code())
		}
	}
}

func isUnused(load *node) bool {
	// What a TypeScript file imports may be types alone, which have no uses here.
	mayBeType := func(name *node) bool { return name.text != "" && unicode.IsUpper(rune(name.text[0])) }
	return every(load.kids, func(name *node) bool { return name.bind != nil && len(name.bind.uses) == 0 && !mayBeType(name) })
}

// loadEffect finds a statement of a module that does more than define things.
func (c *comparison) loadEffect(s *suite, name string) *node {
	if !isCode(name) {
		return nil
	}
	for _, n := range s.file(name).body.kids {
		defines := n.is(kDecl) || n.is(kImport) || n.is(kExport) || n.is(kExportAll) || n.is(kAssign) && isModuleExports(n.kids[0])
		if !defines || n.contains(c.runsTestCode) || c.added[name] && !n.is(kImport) && !n.is(kExportAll) && !c.keepsToItself(n) {
			return n
		}
	}
	return nil
}

func (c *comparison) sameExports(was, now *file) {
	names := slices.Concat(slices.Collect(maps.Keys(was.exports)), slices.Collect(maps.Keys(now.exports)))
	slices.Sort(names)
	for _, name := range slices.Compact(names) {
		a, b := was.exports[name], now.exports[name]
		if a != nil && b != nil {
			c.same(a, b)
			continue
		}
		if b != nil && !b.is(kIdent) && !c.inert(c.after, b) {
			c.rejectAddition(b, KnownChangesOnly, "new code: "+b.code())
		} else if a != nil && !c.inert(c.before, a) {
			c.reject(c.lossRule(a), "%s is gone", a.code())
		}
		// One side may have it by way of export * or module.exports.
		earlier, later := c.before.exported(was, name, 0), c.after.exported(now, name, 0)
		switch {
		case !c.before.isImported(was, name) || !c.after.isImported(now, name), c.sameOrigin(earlier, later):
		case earlier.value != nil && later.value != nil:
			c.same(earlier.value, later.value)
		case name == "expect" || name == "test":
			c.reject(KeepExpect, "the exported %s is no longer the same function", name)
		default:
			c.reject(KnownChangesOnly, "the export %q, which is in use, no longer means the same", name)
		}
	}
}

// isImported reports whether any file may take this name from module.
func (s *suite) isImported(module *file, name string) bool {
	return slices.ContainsFunc(s.importers[module], func(load *node) bool {
		if load.is(kImport) && !slices.ContainsFunc(load.kids, func(n *node) bool { return n.mark == "*" || n.mark == "default" }) {
			return slices.ContainsFunc(load.kids, func(n *node) bool { return n.mark == name })
		}
		return len(s.reads[name]) > 0 || name == "default" || slices.ContainsFunc(s.files, func(f *file) bool {
			return slices.ContainsFunc(f.loads, func(other *node) bool {
				return load.is(kExportAll) && slices.ContainsFunc(other.kids, func(n *node) bool { return n.mark == name })
			})
		})
	})
}

// newFile checks a source file that has no earlier version.
func (c *comparison) newFile(name string) {
	c.path = name
	f := c.after.file(name)
	if f.err != nil {
		c.found = append(c.found, Violation{name, ValidSyntax, "the file cannot be parsed: " + excerpt(f.err.Error())})
		return
	}
	if !c.strict {
		c.checkNewCode(f.body)
		return
	}
	for _, n := range f.body.kids {
		if n.is(kExport) || n.is(kAssign) && isModuleExports(n.kids[0]) {
			n = n.last()
		}
		if n.is(kImport) && len(n.kids) > 0 || c.inert(c.after, n) {
			c.checkUnused(n)
		} else {
			c.rejectAddition(n, KnownChangesOnly, "new code: "+n.code())
		}
	}
}

// sameTargets catches a change that makes an untouched import load another
// file, such as a new fixtures.js beside fixtures.ts, or a new path alias.
func (c *comparison) sameTargets() {
	for _, f := range c.before.files {
		if !c.after.exists(f.path) {
			continue
		}
		for _, load := range f.loads {
			was, now := c.before.target(load), c.after.target(load)
			stillLoads := slices.ContainsFunc(c.after.file(f.path).loads, func(l *node) bool { return specifier(l) == specifier(load) })
			switch {
			case !stillLoads || c.renamed(was) == now || was == now:
			case now == "" && c.before.disk.isTestSide(was):
				c.found = append(c.found, Violation{was, KeepTests, "the file is gone, but " + f.path + " imports it"})
			case now != "" && (was == "" || c.before.disk.isTestSide(was)):
				c.found = append(c.found, Violation{now, KeepExpect, f.path + " now loads this file for " + specifier(load)})
			}
		}
	}
}
