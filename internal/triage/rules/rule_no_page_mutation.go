package rules

import (
	"slices"
)

var noPageMutation = Rule{"no-page-mutation", "Do not change the page from the test.", func(d *difference) verdict {
	switch {
	case d.adds(pageScripts), d.is(stepAdded) && runsInBrowser(d.now):
		writes := d.now.calls(pageWrites) || slices.ContainsFunc(d.now.inner, func(s *step) bool { return s.kind == assigning && s.term.contains(isDocument) })
		return weakensIf(writes, "the test now runs its own code in the page: %s", d.code())
	case d.is(argumentChanged) && pageScripts[d.now.name()] && d.was.name() != d.now.name():
		return weakensIf(actions[d.was.name()], "%s", d.summary())
	case d.is(argumentChanged) && runsInBrowser(d.now):
		return unsure("%s", d.summary())
	}
	return none
}}

var (
	pageScripts = words(`evaluate evaluateAll evaluateHandle $eval $$eval addInitScript addScriptTag addStyleTag setContent waitForFunction addLocatorHandler`)
	pageWrites  = words(`setContent addStyleTag click remove removeAttribute setAttribute append appendChild insertAdjacentHTML
		textContent innerText innerHTML value disabled hidden checked display`)
)

func isDocument(n *node) bool { return n.is(kIdent, "document") }

func runsInBrowser(s *step) bool {
	return slices.ContainsFunc(s.conditions, func(c condition) bool { return c.kind == inCallback && pageScripts[c.test.text] })
}
