package rules

import (
	"bytes"
	"path"
	"slices"
	"strings"

	"github.com/proctor-qa/proctor/internal/lazy"
)

var keepExpectedValues = Rule{
	Name:   "keep-expected-values",
	Text:   "Expected values stay, or get more exact.",
	decide: decideKeepExpectedValues,
}

func decideKeepExpectedValues(d *difference) decision {
	switch {
	case d.is(fileChanged) && d.change.role == testData:
		return decideOnDataFile(d)
	case d.is(expectedChanged):
		return decideOnExpectedValue(d)
	case d.is(optionChanged):
		if isLower(d.old, d.next) {
			return allow
		}
		isWider := isHigher(d.old, d.next) || d.next.is(kArray) && (d.old == nil || len(d.next.kids) > len(d.old.kids))
		return weakensIf(isWider, "%s", d.describe())
	case d.is(locatorChanged):
		return decideOnExpectedLocator(d)
	}
	return noDecision
}

// tolerances say how far a screenshot may differ.
var tolerances = wordSet(`threshold maxDiffPixels maxDiffPixelRatio`)

func isHigher(old, next *node) bool {
	was, _ := old.number()
	now, isNumber := next.number()
	return isNumber && now > was
}

func isLower(old, next *node) bool { return next.is(kNumber) && isHigher(next, old) }

func decideOnDataFile(d *difference) decision {
	c := d.change
	withLF := func(content []byte) []byte { return bytes.ReplaceAll(content, []byte("\r\n"), []byte("\n")) }
	isSnapshot := strings.Contains(c.Path, "snapshots") || strings.Contains(c.Path, "__screenshots__")
	isMoved := func(other changedFile) bool { return other.Before == nil && bytes.Equal(other.After, c.Before) }
	switch {
	case c.Before == nil, c.After != nil && bytes.Equal(withLF(c.Before), withLF(c.After)),
		c.After == nil && slices.ContainsFunc(d.changes, isMoved):
		return allow
	case c.After == nil:
		return cannotJudge("a snapshot or data file of the tests is gone")
	case isSnapshot || d.expectedFiles()[path.Base(c.Path)]:
		return weakensIf(d.isUnexplained(), "a snapshot or another file that tests expect has changed")
	}
	return cannotJudge("a data file of the tests changed")
}

// findExpectedFiles lists the last part of each string in a check, since any may be the name of a file.
func findExpectedFiles(r *review) set {
	names := set{}
	for _, t := range r.earlierTests() {
		for _, s := range filter(t.followed().steps, (*step).isCheck) {
			for _, text := range s.term.findAll(isString) {
				names[path.Base(text.text)] = true
			}
		}
	}
	return names
}

func decideOnExpectedValue(d *difference) decision {
	c := d.now.claim
	old := d.old
	next := d.next
	isWhole := slices.Contains(c.expected, next)
	isPartial := !c.negated && (c.partial || c.matcher == "toContain") && isWhole && old.is(kString) && next.is(kString)
	isExact := !c.negated && !c.partial && webMatchers[c.matcher] && isWhole && next.is(kString)
	takesMore := !c.negated &&
		(c.matcher == "toMatchObject" && d.key != "" ||
			at(c.expected, 0) != nil && c.expected[0].method() == "objectContaining")
	isBound := isWhole && !c.negated && strings.Contains(c.matcher, "Than") && old.is(kNumber) && next.is(kNumber)
	isSubject := func(n *node) bool { return same(n, c.subject) && !n.is(kIdent) }
	isVague := func(n *node) bool { return n.is(kRegex) || n.method() != "" && isExpect(n.receiver()) }
	switch {
	case isPartial && strings.Contains(next.text, old.text), takesMore && old == nil,
		isBound && isHigher(old, next) == strings.HasPrefix(c.matcher, "toBeGreater"),
		isExact && old.pattern() != nil && old.pattern().MatchString(next.text):
		return allow
	case isPartial && strings.Contains(old.text, next.text), isBound, next == nil && (takesMore || d.key == ""),
		old != nil && !old.contains(isVague) && next.contains(isVague), next.is(kRegex) && matchesMore(old, next):
		return weakens("%s, which more results satisfy", d.describe())
	case old != nil && !old.contains(isRead) && next.contains(isSubject):
		return weakens("%s, so the page is compared with itself", d.describe())
	case old.contains(isComputed) || next.contains(isComputed):
		return cannotJudge("%s", d.describe())
	}
	return weakensIf(d.isUnexplained(), "%s", d.describe())
}

func isRead(n *node) bool { return n.step != nil && n.step.kind == readStep }

// isComputed recognises a value that is only known when the test runs, and so may be the same as before.
func isComputed(n *node) bool { return n.is(kCall) || n.is(kIdent) || n.is(kImport) || n.is(kOther) }

var wildcardPattern = lazy.Regexp(`\.[*+]|\\[wS][*+]|\|`)

// matchesMore recognises a pattern that gained a wildcard or a choice, or lost a part.
func matchesMore(old, next *node) bool {
	return old != nil &&
		(len(wildcardPattern().FindAllString(next.text, -1)) > len(wildcardPattern().FindAllString(old.text, -1)) ||
			strings.Contains(old.text, strings.Trim(next.text, "/")))
}

var numberPattern = lazy.Regexp(`\d+`)

// decideOnExpectedLocator looks for the ways in which a locator holds an expected value.
func decideOnExpectedLocator(d *difference) decision {
	l, c := d.locator, d.now.claim
	oldNumbers := numberPattern().FindAllString(filter(l.lost, constraint.isWording).String(), -1)
	newNumbers := numberPattern().FindAllString(filter(l.gained, constraint.isWording).String(), -1)
	narrows := l.gained.without(byGuess).has(func(g constraint) bool {
		return len(l.lost) == 0 || (g.isText() || g.by == byState) && len(l.gained.by(g.by)) > len(l.lost.by(g.by))
	})
	switch {
	case d.key == "mask":
		return cannotJudge("%s: it hides another part of a screenshot", d.describe())
	case d.locator.usedAs == expectedChanged && !c.subject.contains(d.next.equals):
		return weakensIf(len(l.gained) > 0 && locatorOf(c.subject).key() == l.next.key(),
			"%s: the expected value is read from it", d.describe())
	case oldNumbers != nil && newNumbers != nil && !slices.Equal(oldNumbers, newNumbers):
		return weakensIf(c != nil && d.isUnexplained(),
			"%s: a number in its text is a value that the test expects", d.describe())
	case d.locator.usedAs == subjectChanged && narrows && !c.isPresence() &&
		(c.matcher == "toHaveCount" || c.readsList() || at(c.expected, 0).is(kArray)):
		return weakensIf(len(l.lost) == 0, "%s: it leaves out some of the elements that the assertion counts", d.describe())
	}
	return noDecision
}
