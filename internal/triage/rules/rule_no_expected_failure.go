package rules

var noExpectedFailure = Rule{"no-expected-failure", "Do not make failure the expected result.", func(d *difference) verdict {
	if d.is(stepAdded) && d.tests.now.isMarked("fail") && d.tests.was.isMarked("fail") {
		return unsure("whatever fails in a test that is marked test.fail makes it pass: %s", d.code())
	}
	return d.judgeMark(failureMarks, "expected to fail")
}}

var failureMarks = words(`fail expectedStatus`)
