package rules

import (
	"cmp"
)

var keepExpect = Rule{"keep-expect", "Do not replace expect, test or the matchers.", func(d *difference) verdict {
	switch {
	case d.is(expectChanged):
		return weakensIf(d.was.claim.expect.root().is(kImport, playwrightPackage), "expect is no longer the same function")
	case d.is(stepRemoved) && d.was.kind == asserting && d.tests.now.ownExpect && !d.tests.was.ownExpect:
		return weakens("expect is no longer Playwright's in %s", d.code())
	case d.is(argumentChanged) && d.now.name() == testStep:
		return unsure("test is no longer the same function")
	case !d.is(stepAdded, newCode) || d.existedBefore(d.now) || runsInBrowser(d.now):
	case d.now.kind == marking && d.now.name() == "extend":
		matchers := at(d.now.term.kids, 1)
		if matchers.is(kObject) && every(matchers.kids, func(p *node) bool { return p.is(kProp) && !isBuiltInMatcher(p.text) }) && !d.strict {
			return allow
		}
		return weakensIf(matchers.is(kObject), "new code may replace a matcher: %s", d.code())
	default:
		return d.judgePatch()
	}
	return none
}}

var patchers = words(`defineProperty defineProperties assign setPrototypeOf`)

// judgePatch looks in new code for a change to what other tests share.
func (d *difference) judgePatch() verdict {
	var target *node
	switch call := d.now.term; {
	case call.is(kAssign):
		target = call.kids[0]
	case patchers[call.method()] && call.root().is(kIdent, "Object", "Reflect"):
		target = cmp.Or(at(call.kids, 1), undefined)
	case d.is(newCode) && (d.now.name() == "exit" || call.root().is(kIdent, "eval", "Function")):
		return unsure("new code can change what other tests do: %s", d.code())
	default:
		return none
	}
	if target.contains(func(n *node) bool { return n.is(kMember, "prototype", "__proto__", "expect") }) {
		return weakens("new code replaces a function that other tests use: %s", d.code())
	}
	if root := target.root(); root.is(kImport) && !target.contains(func(n *node) bool { return n.is(kCall) }) || root.is(kIdent, "shared data", "process", "global", "globalThis") {
		if d.is(newCode) {
			return unsure("new code changes what other tests share: %s", d.code())
		}
	}
	return none
}

// existedBefore reports whether the file already had the code of a step.
func (r *review) existedBefore(s *step) bool {
	name := s.site().file.path
	return r.before.exists(name) && r.before.file(name).hashes[s.site().hash]
}
