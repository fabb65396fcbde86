package rules

import "slices"

var noNewMocks = Rule{"no-new-mocks", "Do not replace the application or its answers.", func(d *difference) decision {
	switch {
	case d.addsCallOf(mocks):
		// One more mock among others may serve a request that the application has gained.
		hadMocks := slices.ContainsFunc(d.tests.was.steps, func(s *step) bool { return s.calls(responseMocks) })
		return weakensIf(d.now.calls(responseMocks) && (!hadMocks || !d.changesApplication()),
			"the application's answers are now replaced: %s", d.code())
	case d.is(stepAdded) && d.now.term.contains(ofKind(kMember, "clock")):
		return cannotJudge("the page's clock is now replaced: %s", d.code())
	case d.is(argumentChanged) && d.now.calls(mocks):
		return cannotJudge("%s", d.describe())
	}
	return noDecision
}}

var (
	mocks         = wordSet(`route routeFromHAR routeWebSocket fulfill abort exposeFunction exposeBinding setOffline`)
	responseMocks = wordSet(`fulfill routeFromHAR routeWebSocket`)
)
