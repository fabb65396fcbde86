package rules

// Imports tells which files a project's tests and configs load.
type Imports struct{ *review }

// ReadImports parses the project's test code as it is on disk.
func ReadImports(p Project) Imports { return Imports{newReview(p, nil, true, nil)} }

// TestCode lists the tests and configs, with all that they import apart from the application.
func (i Imports) TestCode() []string {
	return setOf(i.testImports.sorted(), i.configImports.sorted()).sorted()
}

// SetUp lists the files that bear on tests which do not import them: what the configs load, and
// what the setup and teardown projects do. filesOf gives the test files of a project by its name.
func (i Imports) SetUp(filesOf func(project string) []string) []string {
	var roots []string
	for _, setting := range build(kArray, "", i.exports...).findAll(ofKind(kProp, "dependencies", "teardown")) {
		for _, project := range setting.kids[0].items() {
			if !project.is(kString) {
				// Any project may be the one that is meant.
				return i.TestCode()
			}
			roots = append(roots, filesOf(project.text)...)
		}
	}
	return setOf(i.before.withImports(roots, i.isTestSide).sorted(), i.configImports.sorted()).sorted()
}
