package rules

import (
	"cmp"
	"slices"
	"strings"
)

// claim is what an assertion or a wait demands, in one form for all the ways to write it:
// expect(await a.isVisible()).toBe(true), a.waitFor() and expect(a).toBeVisible() make the same claim.
type claim struct {
	// expect is nil for a wait.
	expect, subject *node
	// written is the subject as the test wrote it, with its read.
	written  *node
	matcher  string
	expected []*node
	options  *node
	// partial means that the expected text only has to be contained.
	negated, partial, soft, polls bool
	// read is the step that read the subject, where the assertion does not do that itself.
	read *step
	// promise is what a resolves or rejects waits for.
	promise *node
}

var (
	valueMatchers = wordSet(`toBe toBeCloseTo toBeDefined toBeFalsy toBeGreaterThan toBeGreaterThanOrEqual
		toBeInstanceOf toBeLessThan toBeLessThanOrEqual toBeNaN toBeNull toBeTruthy toBeUndefined toContain
		toContainEqual toEqual toHaveLength toHaveProperty toMatch toMatchObject toStrictEqual toMatchSnapshot toThrow
		toThrowError`)
	webMatchers = wordSet(`toBeAttached toBeChecked toBeDisabled toBeEditable toBeEmpty toBeEnabled toBeFocused toBeHidden
		toBeInViewport toBeVisible toContainClass toContainText toHaveAccessibleDescription toHaveAccessibleErrorMessage
		toHaveAccessibleName toHaveAttribute toHaveClass toHaveCount toHaveCSS toHaveId toHaveJSProperty toHaveRole toHaveText
		toHaveValue toHaveValues toHaveTitle toHaveURL toBeOK toMatchAriaSnapshot toHaveScreenshot toPass`)
	// webFirst gives the matcher that does the work of a read.
	webFirst = map[string]string{
		"isVisible": "toBeVisible", "isHidden": "toBeHidden", "isEnabled": "toBeEnabled", "isDisabled": "toBeDisabled",
		"isChecked": "toBeChecked", "isEditable": "toBeEditable", "ok": "toBeOK", "$": "toBeAttached",
		"textContent": "toHaveText", "innerText": "toHaveText",
		"allTextContents": "toHaveText", "allInnerTexts": "toHaveText",
		"inputValue": "toHaveValue", "getAttribute": "toHaveAttribute",
		"count": "toHaveCount", "url": "toHaveURL", "title": "toHaveTitle",
	}
	opposites  = map[string]string{"toBeHidden": "toBeVisible", "toBeDisabled": "toBeEnabled", "toBeFalsy": "toBeTruthy"}
	waitStates = map[string]string{
		"visible": "toBeVisible", "hidden": "toBeHidden", "attached": "toBeAttached", "detached": "toBeAttached",
	}
)

func isBuiltInMatcher(name string) bool { return valueMatchers[name] || webMatchers[name] }

// expectCallOf finds expect(subject) in a call of a matcher.
func expectCallOf(call *node) *node {
	if call.method() == "" {
		return nil
	}
	n := call.receiver()
	for n.is(kMember, "not", "resolves", "rejects") {
		n = n.kids[0]
	}
	if n.is(kCall) && len(n.kids) > 1 && startsAssertion(n.kids[0]) {
		return n
	}
	return nil
}

// claimOf gives nil for a call that makes no claim.
func claimOf(call *node) *claim {
	method := call.method()
	start := expectCallOf(call)
	if start == nil && method != "waitFor" && method != "waitForURL" {
		return nil
	}
	c := &claim{matcher: method, subject: call.receiver(), expected: call.args(), options: term(kObject, "")}
	last := len(c.expected) - 1
	if at(c.expected, last).is(kObject) && (!valueMatchers[method] || method == "toMatchSnapshot") {
		c.expected, c.options = c.expected[:last], c.expected[last]
	}
	switch {
	case method == "waitForURL" && start == nil:
		c.matcher = "toHaveURL"
	case start == nil:
		state := cmp.Or(c.options.property("state"), term(kString, "visible")).text
		c.matcher = cmp.Or(waitStates[state], method)
		c.negated = state == "detached"
		c.options = term(kObject, "", filter(c.options.kids, func(p *node) bool { return !p.is(kProp, "state") })...)
	default:
		c.readExpect(call, start)
		c.written = c.subject
		c.rewriteAsWebFirst()
	}
	if opposite := opposites[c.matcher]; opposite != "" {
		c.matcher, c.negated = opposite, !c.negated
	}
	if c.matcher == "toContainText" {
		c.matcher, c.partial = "toHaveText", true
	}
	if last := len(c.expected) - 1; at(c.expected, last).is(kRegex) && strings.HasPrefix(c.matcher, "toHave") {
		if m := plainPattern().FindStringSubmatch(c.expected[last].text); m != nil && m[0] == "/"+m[1]+"/" {
			text := term(kString, strings.ReplaceAll(m[1], `\`, ""))
			text.origin = c.expected[last].origin
			c.expected = append(slices.Clone(c.expected[:last]), text)
			c.partial = true
		}
	}
	return c
}

func (c *claim) readExpect(call, start *node) {
	c.expect = start.kids[0]
	c.subject = start.kids[1]
	if !isExpect(c.expect) {
		c.expect, c.soft, c.polls = start.receiver(), start.method() == "soft", start.method() == "poll"
	}
	if c.polls && at(start.kids, 2).is(kObject) {
		c.options = start.kids[2]
	}
	if c.polls && c.subject.is(kOther, "function") && len(c.subject.kids) == 1 {
		c.subject = c.subject.kids[0]
	}
	for ; c.expect.is(kCall); c.expect = c.expect.receiver() {
		settings := cmp.Or(at(c.expect.kids, 1), undefined)
		c.soft = c.soft || settings.property("soft") != nil
		c.options = term(kObject, "", slices.Concat(settings.kids, c.options.kids)...)
	}
	c.options = term(kObject, "", filter(c.options.kids, func(p *node) bool { return !p.is(kProp, "soft", "message") })...)
	for n := call.receiver(); n != start; n = n.kids[0] {
		switch n.text {
		case "not":
			c.negated = true
		case "rejects":
			c.promise = start.promise
			c.matcher = "rejects." + c.matcher
		default:
			c.promise = start.promise
		}
	}
	switch value := at(c.expected, 0); {
	case c.matcher == "toBeNull":
		c.matcher, c.expected = "toBe", []*node{term(kKeyword, "null")}
	case (c.matcher == "toEqual" || c.matcher == "toStrictEqual") && value.isScalar():
		c.matcher = "toBe"
	}
	if c.subject.is(kMember, "length") && c.matcher == "toBe" {
		c.subject = c.subject.kids[0]
		c.matcher = "toHaveLength"
	}
}

// rewriteAsWebFirst rewrites an assertion about a read as the web-first assertion that says the same.
func (c *claim) rewriteAsWebFirst() {
	read, value := c.subject, at(c.expected, 0)
	if read.method() == "trim" {
		read = read.receiver()
	}
	method := read.method()
	matcher := webFirst[method]
	equals := c.matcher == "toBe" || c.matcher == "toEqual" || c.matcher == "toStrictEqual"
	switch {
	case c.matcher == "toHaveLength" && strings.HasPrefix(method, "all"):
		matcher = "toHaveCount"
	case matcher == "":
		return
	case strings.HasPrefix(matcher, "toBe"):
		if !equals && c.matcher != "toBeTruthy" && c.matcher != "toBeFalsy" || equals && !value.is(kKeyword) {
			return
		}
		c.negated = c.negated != (c.matcher == "toBeFalsy" || equals && value.isFalse())
		c.expected = nil
	case method == "count" &&
		(c.matcher == "toBeGreaterThan" && value.is(kNumber, "0") ||
			c.matcher == "toBeGreaterThanOrEqual" && value.is(kNumber, "1")):
		c.negated, c.expected = !c.negated, []*node{numberValue(0)}
	case strings.HasPrefix(method, "all") && !equals, value == nil, value.is(kKeyword):
		return
	case c.matcher == "toContain", c.matcher == "toMatch":
		c.partial = !value.is(kRegex)
	case !equals:
		return
	}
	if method == "getAttribute" && len(read.args()) > 0 {
		c.expected = append([]*node{read.kids[1]}, c.expected...)
	}
	c.subject = read.receiver()
	c.matcher = matcher
	c.read = read.step
}

// subjectKey is equal for subjects that are the same thing.
func subjectKey(subject *node) *node {
	if isLocator(subject) {
		return term(kString, locatorOf(subject).key(), inputsOf(subject)...)
	}
	return subject
}

// matcherKey is equal for claims with the same matcher.
func (c *claim) matcherKey() *node {
	return term(kString, c.matcher, boolValue(c.negated), boolValue(c.partial))
}

func (c *claim) key() *node {
	return term(kArray, "", append([]*node{subjectKey(c.subject), c.matcherKey()}, c.expected...)...)
}

func (c *claim) expectsCount(number string) bool {
	return c.matcher == "toHaveCount" && at(c.expected, 0).is(kNumber, number)
}

// expectsNoItems reports whether the claim, apart from its polarity, is that a list is empty.
func (c *claim) expectsNoItems() bool {
	value := at(c.expected, 0)
	if c.matcher == "toHaveLength" || c.matcher == "toHaveCount" {
		return value.is(kNumber, "0")
	}
	return value.is(kArray) && len(value.kids) == 0 && precision(c) >= wholeValue
}

// holdsForFewerItems reports whether taking items out of the subject can only help the claim.
func (c *claim) holdsForFewerItems() bool {
	if c.negated {
		return strings.HasPrefix(c.matcher, "toContain")
	}
	return c.expectsNoItems() || strings.HasPrefix(c.matcher, "toBeLess")
}

// isPresence reports whether the claim asks only that an element is there.
func (c *claim) isPresence() bool {
	if c.negated {
		return c.expectsCount("0")
	}
	return c.matcher == "toBeVisible" || c.matcher == "toBeAttached" ||
		c.matcher == "toBeInViewport" || c.expectsCount("1")
}

// holdsWithoutElement reports whether the claim can be true when its locator matches nothing.
func (c *claim) holdsWithoutElement() bool {
	value := cmp.Or(at(c.expected, 0), undefined)
	switch {
	case c.isPresence():
		return false
	case c.negated, strings.HasPrefix(c.matcher, "rejects"),
		strings.HasPrefix(c.matcher, "toBeLess"), c.matcher == "toBeDefined",
		value.is(kArray) && len(value.kids) == 0, c.options.property("visible") != nil, c.options.property("attached") != nil:
		return true
	}
	// A claim such as "sorted" or "every item is a price" holds for an empty list.
	isList := c.matcher == "toHaveCount" || c.readsList()
	return isList && (c.expectsCount("0") || !value.is(kNumber) && !value.is(kString) && !value.isPlain(kArray))
}

func (c *claim) readsList() bool {
	return cmp.Or(c.written, c.subject).contains(func(n *node) bool {
		return strings.HasPrefix(n.method(), "all") || n.method() == "count" || n.method() == "evaluateAll"
	})
}
