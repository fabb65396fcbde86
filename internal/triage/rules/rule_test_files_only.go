package rules

var testFilesOnly = Rule{"test-files-only", "Edit only test and test-support files.", func(d *difference) verdict {
	switch c := d.change; {
	case !d.strict || !d.is(fileChanged):
	case c.role != testCode && c.role != testData:
		return unsure("this is not a test or a test-support file")
	case c.Before == nil && (!d.support[c.Path] || d.isTest(d.after, c.Path)):
		return unsure("a repair does not add this file")
	}
	return none
}}
