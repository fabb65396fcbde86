package rules

import (
	"cmp"
	"path"
	"slices"
	"strings"

	"github.com/proctor-qa/proctor/internal/disk"
)

var keepConfig = Rule{
	Name:   "keep-config",
	Text:   "The configuration still runs the same tests in the same way.",
	decide: decideKeepConfig,
}

func decideKeepConfig(d *difference) decision {
	c := d.change
	isNamesake := func(config string) bool { return stem(config) == stem(c.Path) && d.after.files[config] }
	switch {
	case d.is(settingChanged):
		return decideOnSetting(d)
	case d.is(projectRemoved):
		return weakens("the project %s is gone", cmp.Or(d.old.property("name"), d.old).code())
	case d.step() != nil && d.tests.inConfig:
		if d.step().kind == loadStep && d.step().term.is(kImport) {
			return allow
		}
		return cannotJudge("the set-up of the tests changed at %s", d.code())
	case !d.is(fileChanged) || c.role != configuration:
	case c.Before == nil && slices.ContainsFunc(d.configs, isNamesake):
		return cannotJudge("Playwright may load this file in place of the existing config")
	case c.After == nil && d.successorOf(c.Path) != "":
		return cannotJudge("the file is now %s, and what starts the tests has to find it there", d.successorOf(c.Path))
	case c.After == nil:
		isReplaced := slices.ContainsFunc(d.changes, func(other changedFile) bool {
			return other.Before == nil && other.role == configuration
		})
		return weakensIf(slices.Contains(d.configs, c.Path) && !isReplaced, "the file is gone")
	case c.Before != nil && !slices.Contains(d.configs, c.Path) && !meansTheSame(d.review, c.Path):
		return cannotJudge("the config loads this file, and it changed")
	}
	return noDecision
}

func meansTheSame(r *review, name string) bool {
	if isCode(name) || isJSON(name) {
		return r.after.file(name).err == nil && r.before.file(name).body().equals(r.after.file(name).body())
	}
	return slices.Equal(lines(r.before.source(name)), lines(r.after.source(name)))
}

func stem(name string) string { return strings.TrimSuffix(name, path.Ext(name)) }

var (
	// outputSettings change what a run records or how fast it goes, not what it checks.
	outputSettings = wordSet(`reporter outputDir workers fullyParallel trace video screenshot headless metadata quiet
		reportSlowTests preserveOutput testIdAttribute`)
	// lenientSettings let more pass once they are set; strictSettings, once they are not.
	lenientSettings = wordSet(`grep grepInvert shard ignoreSnapshots updateSnapshots`)
	strictSettings  = wordSet(`forbidOnly failOnFlakyTests`)
)

func decideOnSetting(d *difference) decision {
	keys := strings.Split(d.key, ".")
	name := keys[len(keys)-1]
	dir := path.Dir(d.tests.now.file)
	isNewCodeFile := func(n *node) bool { return n.is(kString) && isCode(n.text) && !d.old.contains(n.equals) }
	isInOutput := func(file string) bool { return d.next.is(kString) && disk.Within(path.Join(dir, d.next.text), file) }
	switch {
	case name == "reporter" && d.next.contains(isNewCodeFile):
		return cannotJudge("%s: a reporter of the project's own can overrule the result", d.describe())
	case name == "outputDir" && slices.ContainsFunc(d.testImports.sorted(), isInOutput):
		return weakens("%s: a run empties that folder first", d.describe())
	case outputSettings.hasAny(keys), strictSettings[name] && d.next.isTrue():
		return allow
	case name == "testDir" && d.old.is(kString) && d.next.is(kString) &&
		d.after.lacksFolder(path.Join(dir, d.old.text)) && d.before.lacksFolder(path.Join(dir, d.next.text)):
		// The folder was renamed. Whether each test went along is for keep-tests to say.
		return allow
	case name == "testDir" || name == "testMatch" || name == "testIgnore":
		isLost := func(file string) bool {
			return d.after.files[file] && selects(name, d.old, dir, file) && !selects(name, d.next, dir, file)
		}
		if lost := find(d.testFiles, isLost); lost != "" {
			return weakens("%s, which leaves out %s", d.describe(), lost)
		}
	case lenientSettings[name] && d.next.isSet(),
		strictSettings[name] && !d.next.isSet(), tolerances[name] && isHigher(d.old, d.next):
		return weakens("%s", d.describe())
	}
	return cannotJudge("%s", d.describe())
}

// selects reports whether a testDir, testMatch or testIgnore may let a file run. A nil value is the default.
func selects(setting string, value *node, configDir, file string) bool {
	switch {
	case setting == "testDir":
		return value == nil || disk.Within(path.Join(configDir, pathIn(value)), file)
	case setting == "testIgnore":
		return !matchesAny(pathFilters(value), file)
	case value == nil:
		return defaultTest().MatchString(file)
	}
	return slices.ContainsFunc(pathFilters(value), func(match func(string) bool) bool {
		return match == nil || match(file)
	})
}
