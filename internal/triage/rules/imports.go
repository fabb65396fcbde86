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
	for _, value := range slices.Concat(i.before.properties["dependencies"], i.before.properties["teardown"]) {
		if !i.configSide[value.file.path] || !isCode(value.file.path) {
			continue
		}
		names := []*node{value}
		if list := i.before.value(value); list.is(kArray) {
			names = list.kids
		}
		for _, name := range names {
			if name = i.before.value(name); !name.is(kString) {
				// Any project may be the one that is meant.
				return i.TestCode()
			}
			roots = append(roots, filesOf(name.text)...)
		}
	}
	all := i.before.reach(roots, i.isTestSide)
	maps.Copy(all, i.configSide)
	return slices.Sorted(maps.Keys(all))
}
