package rules

import (
	"maps"
	"slices"
)

// Imports tells which files a project's tests and configs load.
type Imports struct{ *review }

// ReadImports parses the project's test code as it is on disk.
func ReadImports(p Project) Imports { return Imports{newReview(p, newDisk(p), nil, true)} }

// TestCode lists the tests and configs, with all that they import apart from the application.
func (i Imports) TestCode() []string {
	all := maps.Clone(i.support)
	maps.Copy(all, i.configSide)
	return slices.Sorted(maps.Keys(all))
}

// SetUp lists the files that bear on tests which do not import them: what the configs load, and
// what the setup and teardown projects do. filesOf gives the test files of a project by its name.
func (i Imports) SetUp(filesOf func(project string) []string) []string {
	var roots []string
	for _, name := range i.configs {
		for n := range newInterpreter(i.before, isCode).config(name).settings.all() {
			if !n.is(kProp, "dependencies", "teardown") {
				continue
			}
			projects := n.kids
			if n.kids[0].is(kArray) {
				projects = n.kids[0].kids
			}
			for _, project := range projects {
				if !project.is(kString) {
					// Any project may be the one that is meant.
					return i.TestCode()
				}
				roots = append(roots, filesOf(project.text)...)
			}
		}
	}
	all := i.before.reach(roots, i.isTestSide)
	maps.Copy(all, i.configSide)
	return slices.Sorted(maps.Keys(all))
}
