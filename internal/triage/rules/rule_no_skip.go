package rules

import "github.com/proctor-qa/proctor/internal/lazy"

var noSkip = Rule{"no-skip", "Do not skip a test or mark it fixme.", func(d *difference) decision {
	return decideOnAnnotation(d, skips, "skipped")
}}

var skips = wordSet(`skip fixme`)

// decideOnAnnotation decides on a call such as test.skip(condition, reason), which excuses a test.
func decideOnAnnotation(d *difference, names set, effect string) decision {
	switch {
	case d.step() == nil || d.is(newCode) || !d.step().calls(names):
		return noDecision
	case d.is(stepRemoved) && names[d.was.name()], d.is(conditionAdded),
		d.is(argumentChanged) && d.old.is(kString) && d.old == last(d.was.term.kids) && d.next.is(kString):
		return allow
	case d.is(stepAdded):
		return weakens("a test is now %s: %s", effect, annotationCode(d))
	case d.is(argumentChanged, conditionChanged, conditionRemoved):
		isWider := d.next == nil || d.next.is(kKeyword, "true") ||
			d.next.is(kOperation, "||") || same(not(d.next), d.old)
		return weakensIf(isWider, "a test is now %s under another condition: %s", effect, annotationCode(d))
	}
	return noDecision
}

var testBody = lazy.Regexp(`, (async ?)?(\(.*\) =>|function).*`)

// annotationCode leaves out the body of a test that is declared with the annotation.
func annotationCode(d *difference) string { return testBody().ReplaceAllString(d.code(), ")") }
