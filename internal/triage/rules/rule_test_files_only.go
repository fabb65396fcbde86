package rules

var testFilesOnly = Rule{"test-files-only", "Edit only test and test-support files.", func(d *difference) decision {
	switch c := d.change; {
	case !d.strict || !d.is(fileChanged):
	case c.role != testCode && c.role != testData:
		return cannotJudge("this is not a test or a test-support file")
	case c.Before == nil && (!d.testImports[c.Path] || d.isTest(d.after, c.Path)):
		return cannotJudge("a repair does not add this file")
	}
	return noDecision
}}
