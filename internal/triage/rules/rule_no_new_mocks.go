package rules

import (
	"slices"
)

var noNewMocks = Rule{"no-new-mocks", "Do not replace the application or its answers.", func(d *difference) verdict {
	switch {
	case d.adds(mocks):
		// One more mock among others may serve a request that the application has gained.
		hadMocks := slices.ContainsFunc(d.tests.was.steps, func(s *step) bool { return s.calls(answers) })
		return weakensIf(d.now.calls(answers) && (!hadMocks || !d.changesApplication()), "the application's answers are now replaced: %s", d.code())
	case d.is(stepAdded) && d.now.term.contains(func(n *node) bool { return n.is(kMember, "clock") }):
		return unsure("the page's clock is now replaced: %s", d.code())
	case d.is(argumentChanged) && d.now.calls(mocks):
		return unsure("%s", d.summary())
	}
	return none
}}

var (
	mocks   = words(`route routeFromHAR routeWebSocket fulfill abort exposeFunction exposeBinding setOffline`)
	answers = words(`fulfill routeFromHAR routeWebSocket`)
)
