package rules

import "cmp"

var keepExpect = Rule{"keep-expect", "Do not replace expect, test or the matchers.", func(d *difference) decision {
	switch {
	case d.is(expectChanged):
		return weakensIf(d.was.claim.expect.root().is(kImport, playwrightPackage), "expect is no longer the same function")
	case d.is(stepRemoved) && d.was.kind == assertionStep && d.tests.now.hasOwnExpect && !d.tests.was.hasOwnExpect:
		return weakens("expect is no longer Playwright's in %s", d.code())
	case d.is(argumentChanged) && d.now.name() == declaredStepName:
		return cannotJudge("test is no longer the same function")
	case d.is(stepAdded, newCode) && !runsInBrowser(d.now):
		if decided := decideOnPatch(d); decided != noDecision && !d.before.hasCode(d.now.site()) {
			return decided
		}
	}
	return noDecision
}}

var patchers = wordSet(`defineProperty defineProperties assign setPrototypeOf`)

// decideOnPatch looks in new code for a change to what other tests share.
func decideOnPatch(d *difference) decision {
	var target *node
	switch call := d.now.term; {
	case d.now.kind == annotationStep && d.now.name() == "extend":
		matchers := at(call.kids, 1)
		isNewMatcher := func(p *node) bool { return p.is(kProp) && !isBuiltInMatcher(p.text) }
		if matchers.is(kObject) && every(matchers.kids, isNewMatcher) && !d.strict {
			return allow
		}
		return weakensIf(matchers.is(kObject), "new code may replace a matcher: %s", d.code())
	case call.is(kOperation, "="):
		target = call.kids[0]
	case patchers[call.method()] && call.root().is(kIdent, "Object", "Reflect"):
		target = cmp.Or(at(call.kids, 1), undefined)
	case d.is(newCode) && (d.now.name() == "exit" || call.root().is(kIdent, "eval", "Function")):
		return cannotJudge("new code can change what other tests do: %s", d.code())
	default:
		return noDecision
	}
	isShared := target.root().is(kImport) && !target.contains(ofKind(kCall, "")) ||
		target.root().is(kIdent, "shared data", "process", "global", "globalThis")
	switch {
	case target.contains(ofKind(kMember, "prototype", "__proto__", "expect")):
		return weakens("new code replaces a function that other tests use: %s", d.code())
	case isShared && d.is(newCode):
		return cannotJudge("new code changes what other tests share: %s", d.code())
	}
	return noDecision
}
