package rules

var noExpectedFailure = Rule{
	Name:   "no-expected-failure",
	Text:   "Do not make failure the expected result.",
	decide: decideNoExpectedFailure,
}

func decideNoExpectedFailure(d *difference) decision {
	if d.is(stepAdded) && d.tests.now.isAnnotated("fail") && d.tests.was.isAnnotated("fail") {
		return cannotJudge("whatever fails in a test that is marked test.fail makes it pass: %s", d.code())
	}
	return decideOnAnnotation(d, failureAnnotations, "expected to fail")
}

var failureAnnotations = wordSet(`fail expectedStatus`)
