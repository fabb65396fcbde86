package rules

import (
	"fmt"
	"slices"
	"strings"

	"github.com/proctor-qa/proctor/internal/lazy"
)

// retarget is a locator that looks for something else than before. It is
// judged at the end, because one use can vouch for another.
type retarget struct {
	path      string
	old, next *locator
	// was and now are the changed code; for a constant, its two values.
	was, now *node
	uses     []use
}

// step is the change alone, so that one rename is recognised wherever it is made.
func (r retarget) step() string {
	notGuess := func(list []criterion) []criterion {
		return slices.DeleteFunc(list, func(c criterion) bool { return c.by == byGuess })
	}
	return fmt.Sprint(notGuess(r.old.minus(r.next)), notGuess(r.next.minus(r.old)))
}

func (r retarget) summary() string {
	switch {
	case r.was.isScalar() && r.now.isScalar():
		return r.was.literal() + " became " + r.now.literal()
	case r.was.code() == r.now.code():
		return r.now.code() + " looks for something else"
	}
	return r.was.code() + " became " + r.now.code()
}

func (c *comparison) judgeRetargets() {
	// An action or a positive assertion fails if the new locator matches nothing.
	exists, actedOn := set{}, set{}
	for _, r := range c.retargets {
		for _, u := range r.uses {
			if u.isAction() && !insideTry(u.at) {
				exists[r.step()], actedOn[r.step()] = true, true
			} else if c.after.assertionOn(u.at) != nil && !c.toleratesAbsence(u) {
				exists[r.step()] = true
			}
		}
	}
	for _, r := range c.retargets {
		rule, why := KeepLocatorsStrict, looser(r.old, r.withoutExclusions())
		if why == "" && c.takenByNeighbour(r) {
			why = "the same code already uses it for another element"
		}
		for _, u := range r.uses {
			if why == "" {
				rule, why = c.weakensUse(r, u, exists[r.step()], actedOn[r.step()])
			}
		}
		if why != "" {
			c.path = r.path
			c.reject(rule, "%s: %s", r.summary(), why)
		}
	}
}

// withoutExclusions drops a new hasNot or hasNotText from a locator that is only acted on.
// There it can only narrow; in an assertion it could hide the element that is wrong.
func (r retarget) withoutExclusions() *locator {
	if len(r.uses) == 0 || slices.ContainsFunc(r.uses, func(u use) bool { return !u.isAction() }) {
		return r.next
	}
	next := *r.next
	next.criteria = slices.Concat(next.criteria[:next.target], slices.DeleteFunc(slices.Clone(next.criteria[next.target:]), func(c criterion) bool {
		return c.by == byGuess && strings.HasPrefix(c.value, "hasNot") && !slices.Contains(r.old.criteria, c)
	}))
	return &next
}

// called is the method that is called on the value, or that takes it as its selector.
func (u use) called() (method string, call *node) {
	switch p := u.at.parent; {
	case p.is(kMember) && p.isCallee():
		return p.text, p.parent
	case p.is(kCall) && selectorFirst[p.method()] > 0:
		return p.method(), p
	}
	return "", nil
}

func (u use) isAction() bool {
	method, _ := u.called()
	return u.read == "" && actions[method]
}

func insideTry(n *node) bool {
	for ; n.parent != nil; n = n.parent {
		if n.parent.is(kTry) && n.position() == 0 && !n.parent.kids[2].is(kNone) || n.parent.is(kMember, "catch") {
			return true
		}
	}
	return false
}

var emptyMatchers = words(`toBeHidden toBeFalsy toBeNull toBeUndefined toBeDefined toBeLessThan toBeLessThanOrEqual`)

// toleratesAbsence reports whether a use goes well when nothing matches.
func (c *comparison) toleratesAbsence(u use) bool {
	a := c.after.assertionOn(u.at)
	if a == nil {
		method, call := u.called()
		if conditionWaits[method] {
			return insideTry(u.at) || call.contains(func(n *node) bool { return n.is(kString, "hidden", "detached") })
		}
		return impatientReads[u.read]
	}
	if a.negated() {
		return a.call.method() != "toBeHidden"
	}
	if emptyMatchers[a.call.method()] || u.read == "isHidden" {
		return true
	}
	isList := strings.HasPrefix(u.read, "all")
	if a.call.method() == "toBeGreaterThan" || len(a.call.args()) == 0 {
		return isList && len(a.call.args()) == 0
	}
	expected := c.after.value(a.call.kids[1])
	if isList && (expected.is(kKeyword) || expected.is(kCall)) {
		// An empty list is sorted, and every item of it is right.
		return true
	}
	counts := impatientReads[u.read] || a.call.method() == "toHaveCount"
	return expected.is(kArray) && len(expected.kids) == 0 ||
		counts && (expected.is(kNumber, "0") || expected.is(kKeyword, "false") || expected.is(kIdent)) ||
		expected.is(kObject) && expected.contains(func(n *node) bool { return n.is(kProp, "visible", "attached") })
}

var (
	presenceMatchers = words(`toBeVisible toBeAttached toBeInViewport toHaveCount toBeHidden`)
	controls         = words(`button link textbox searchbox checkbox radio combobox switch tab menuitem slider spinbutton a input`)
)

func (c *comparison) weakensUse(r retarget, u use, exists, actedOn bool) (rule, why string) {
	gained, lost := r.next.minus(r.old), r.old.minus(r.next)
	if u.leadsThrough("mask") {
		return KeepExpectedValues, "it hides another part of a screenshot"
	}
	for n := u.at; n.parent != nil && !n.parent.is(kBlock); n = n.parent {
		switch around := c.after.assertion(n.parent); {
		case around == nil:
		case n.position() > 0 && !slices.ContainsFunc(r.uses, func(other use) bool { return other.at.parent == around.expect }):
			return KeepExpectedValues, "the expected value is read from it"
		case slices.Contains(around.modifiers, "rejects"):
			return KeepLocatorsStrict, "the assertion wants a failure, which a wrong name gives too"
		}
	}
	if slices.ContainsFunc(lost, func(l criterion) bool { return changesNumbers(l, gained) }) {
		return KeepExpectedValues, "a number in its text is a value that the test expects"
	}
	a := c.after.assertionOn(u.at)
	if c.toleratesAbsence(u) && !exists {
		if a == nil {
			return NoDeadAssertions, "it decides what the test goes on to check, and nothing shows that it matches anything"
		}
		return KeepLocatorsStrict, "the assertion also passes if it matches nothing, and nothing shows that it does"
	}
	if method, _ := u.called(); a == nil {
		if (method == "waitFor" || method == "waitForSelector") && !actedOn {
			return r.changesWhatIsSeen()
		}
		return "", ""
	}
	for _, expected := range c.expectedTexts(a) {
		for _, g := range gained {
			seeks := g.isText() && overlaps(g, expected) || g.by == byLabel && plain(g) == plain(expected)
			if seeks && !slices.ContainsFunc(lost, func(l criterion) bool { return l.isWording() && l.value == g.value }) {
				return KeepLocatorsStrict, "it looks for the expected text itself, so any element with that text passes"
			}
		}
	}
	counts := a.call.method() == "toHaveCount" || u.read == "count" || strings.HasPrefix(u.read, "all") ||
		len(a.call.args()) > 0 && c.after.value(a.call.kids[1]).is(kArray)
	if counts && slices.ContainsFunc(gained, func(g criterion) bool {
		return len(lost) == 0 || (g.isText() || g.by == byState) && len(r.next.by(g.by)) > len(r.old.by(g.by))
	}) {
		return KeepExpectedValues, "it leaves out some of the elements that the assertion counts"
	}
	// With no value to compare, as in toBeEnabled, the text in the locator is all that tells one paragraph from another.
	byItsText := len(a.call.args()) == 0 && r.old.isTextAlone()
	if (presenceMatchers[a.call.method()] || impatientReads[u.read] || byItsText) && !actedOn {
		return r.changesWhatIsSeen()
	}
	return "", ""
}

var number = lazy.Regexp(`\d+`)

// changesNumbers catches the button "Pay $25" becoming "Pay $12".
func changesNumbers(lost criterion, gained []criterion) bool {
	was := number().FindAllString(lost.value, -1)
	return lost.isWording() && was != nil && slices.ContainsFunc(gained, func(g criterion) bool {
		now := number().FindAllString(g.value, -1)
		return g.isWording() && now != nil && !slices.Equal(was, now)
	})
}

var failureWord = lazy.Regexp(`(?i)error|fail|invalid|denied|declined|not.?found|empty`)

// changesWhatIsSeen judges a locator whose presence is all that the test
// checks. Its text is then an expected value.
func (r retarget) changesWhatIsSeen() (rule, why string) {
	for _, l := range r.old.minus(r.next) {
		// Where the old text was only a part, a longer one is narrower.
		kept := slices.ContainsFunc(r.next.criteria, func(k criterion) bool {
			return k.isWording() && (plain(k) == plain(l) || !l.isWhole() && strings.Contains(plain(k), plain(l)))
		})
		if l.isWording() && !kept {
			return KeepExpectedValues, fmt.Sprintf("the text %q is what the test expects to see", l.value)
		}
	}
	if r.next.isTextAlone() && !r.old.isTextAlone() {
		return KeepLocatorsStrict, "any element with that text passes, such as one in a footer"
	}
	if failureWord().MatchString(r.next.key()) && !failureWord().MatchString(r.old.key()) {
		return KeepExpectedValues, "the test would expect to see a failure"
	}
	return "", ""
}

func (l *locator) isTextAlone() bool {
	return !slices.ContainsFunc(l.criteria[l.target:], func(c criterion) bool { return !c.isText() })
}

func (l *locator) isControl() bool {
	return slices.ContainsFunc(l.criteria[l.target:], func(c criterion) bool { return (c.by == byRole || c.by == byTag) && controls[c.value] })
}

// expectedTexts lists the strings and patterns that a matcher is given.
func (c *comparison) expectedTexts(a *assertion) []criterion {
	e, texts := c.after.evaluator(), &locator{}
	for _, arg := range a.call.args() {
		items := []*node{arg}
		if value := e.value(arg); value.is(kArray) {
			items = value.kids
		}
		for _, item := range items {
			if value := e.value(item); !value.is(kObject) && !value.is(kNumber) && !value.is(kKeyword) {
				e.addCriterion(texts, byText, item)
			}
		}
	}
	return texts.criteria
}

// takenByNeighbour reports whether the test or class already had the new locator
// beside the old one: then they were two elements, and this is not a rename.
func (c *comparison) takenByNeighbour(r retarget) bool {
	if r.was.is(kMember) && r.now.is(kMember) && len(c.before.members[r.now.text]) > 0 && len(c.before.members[r.was.text]) > 0 {
		return true
	}
	if c.before.hasBeside(r.was, r.next) {
		return true
	}
	// A page object's locator has neighbours in the tests that use it, too.
	return slices.ContainsFunc(r.uses, func(u use) bool {
		return u.at.file != r.now.file && slices.Contains(c.before.files, u.at.file) && c.before.hasBeside(u.at, r.next)
	})
}

// hasBeside reports whether the class or test around at spells wanted.
func (s *suite) hasBeside(at *node, wanted *locator) bool {
	around := at.enclosing(kClass)
	for fn := at.enclosing(kFunc); around == nil && fn != nil; fn = fn.enclosing(kFunc) {
		if fn.parent.method() != "step" {
			around = fn
		}
	}
	if around == nil {
		return false
	}
	return around.contains(func(n *node) bool {
		if !n.is(kCall) && !n.is(kMember) {
			return false
		}
		other := s.locator(n)
		return other != nil && other.key() == wanted.key() && (!n.parent.is(kMember) || !locatorSteps[n.parent.text])
	})
}
