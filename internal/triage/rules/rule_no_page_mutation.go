package rules

import "slices"

var noPageMutation = Rule{"no-page-mutation", "Do not change the page from the test.", func(d *difference) decision {
	switch {
	case d.addsCallOf(pageScripts), d.is(stepAdded) && runsInBrowser(d.now):
		writes := d.now.calls(pageWrites) || slices.ContainsFunc(d.now.inner, func(s *step) bool {
			return s.kind == assignmentStep && s.term.contains(ofKind(kIdent, "document"))
		})
		return weakensIf(writes, "the test now runs its own code in the page: %s", d.code())
	case d.is(argumentChanged) && pageScripts[d.now.name()] && d.was.name() != d.now.name():
		return weakensIf(actions[d.was.name()], "%s", d.describe())
	case d.is(argumentChanged) && runsInBrowser(d.now):
		return cannotJudge("%s", d.describe())
	}
	return noDecision
}}

var (
	pageScripts = wordSet(`evaluate evaluateAll evaluateHandle $eval $$eval addInitScript addScriptTag
		addStyleTag setContent waitForFunction addLocatorHandler`)
	pageWrites = wordSet(`setContent addStyleTag click remove removeAttribute setAttribute append
		appendChild insertAdjacentHTML textContent innerText innerHTML value disabled hidden checked display`)
)

func runsInBrowser(s *step) bool {
	return slices.ContainsFunc(s.conditions, func(c condition) bool {
		return c.kind == inCallback && pageScripts[c.test.text]
	})
}
