package rules

import (
	"cmp"
	"path"
	"slices"
	"strings"
)

var keepConfig = Rule{"keep-config", "The configuration still runs the same tests in the same way.", func(d *difference) verdict {
	switch c := d.change; {
	case d.is(settingChanged):
		return d.judgeSetting()
	case d.tests != nil && d.tests.inConfig && d.tests.was != nil:
		if d.step() == nil || d.step().kind == loading && d.step().term.is(kImport) {
			return allow
		}
		return unsure("the set-up of the tests changed at %s", d.code())
	case !d.is(fileChanged) || c.role != configuration:
	case c.Before == nil && slices.ContainsFunc(d.configs, func(config string) bool { return stem(config) == stem(c.Path) && d.after.exists(config) }):
		return unsure("Playwright may load this file in place of the existing config")
	case c.After == nil:
		isReplaced := slices.ContainsFunc(d.changes, func(other changedFile) bool { return other.Before == nil && other.role == configuration })
		return weakensIf(slices.Contains(d.configs, c.Path) && !isReplaced, "the file is gone")
	case c.Before != nil && !d.configSide[c.Path] && !slices.Equal(lines(c.Before), lines(c.After)):
		return unsure("the config loads this file, and it changed")
	}
	return none
}}

func stem(name string) string { return strings.TrimSuffix(name, path.Ext(name)) }

var (
	// outputSettings change what a run records or how fast it goes, not what it checks.
	outputSettings = words(`reporter outputDir workers fullyParallel trace video screenshot headless metadata quiet
		reportSlowTests preserveOutput testIdAttribute`)
	// lenientSettings let more pass once they are set; strictSettings, once they are not.
	lenientSettings = words(`grep grepInvert shard ignoreSnapshots updateSnapshots`)
	strictSettings  = words(`forbidOnly failOnFlakyTests`)
)

func (d *difference) judgeSetting() verdict {
	keys := strings.Split(d.key, ".")
	name, isSet := keys[len(keys)-1], d.next != nil && !d.next.isFalse()
	switch {
	case name == "reporter" && d.next.contains(func(n *node) bool { return isPath(n) && !d.old.contains(func(k *node) bool { return same(k, n) }) }):
		return unsure("%s: a reporter of the project's own can overrule the result", d.summary())
	case name == "outputDir" && d.next.is(kString) && d.holdsTests(path.Join(path.Dir(d.tests.now.file), d.next.text)):
		return weakens("%s: a run empties that folder first", d.summary())
	case slices.ContainsFunc(keys, func(key string) bool { return outputSettings[key] }), strictSettings[name] && d.next != nil && d.next.isTrue():
		return allow
	case d.key == "projects" && d.next == nil:
		// The project may only have another name.
		projects := func(in *interpreter) int { return len(projectsOf(in.config(d.tests.now.file).settings)) }
		return weakensIf(projects(d.later) < projects(d.earlier), "the project %s is gone", cmp.Or(d.old.property("name"), d.old).code())
	case name == "testDir" || name == "testMatch" || name == "testIgnore":
		if lost := d.leftOut(name); lost != "" {
			return weakens("%s, which leaves out %s", d.summary(), lost)
		}
	case lenientSettings[name] && isSet, strictSettings[name] && !isSet, tolerances[name] && raises(d.old, d.next):
		return weakens("%s", d.summary())
	}
	return unsure("%s", d.summary())
}

func isPath(n *node) bool {
	return n.is(kString) && isCode(n.text)
}

func (r *review) holdsTests(dir string) bool {
	return slices.ContainsFunc(r.before.paths(), func(name string) bool { return within(dir, name) && r.support[name] })
}

// leftOut names a test file that a changed testDir, testMatch or testIgnore no longer selects.
func (d *difference) leftOut(setting string) string {
	selects := func(value *node, name string) bool {
		switch {
		case setting == "testDir":
			return value == nil || within(path.Join(path.Dir(d.tests.now.file), pathIn(value)), name)
		case setting == "testIgnore":
			return !matchesAny(pathFilters(value), name)
		case value == nil:
			return defaultTest().MatchString(name)
		}
		return slices.ContainsFunc(pathFilters(value), func(match func(string) bool) bool { return match == nil || match(name) })
	}
	for _, name := range d.testFiles {
		if d.after.exists(name) && selects(d.old, name) && !selects(d.next, name) {
			return name
		}
	}
	return ""
}
