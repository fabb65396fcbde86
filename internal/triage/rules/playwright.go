package rules

import (
	"slices"

	"github.com/proctor-qa/proctor/internal/lazy"
)

// These are the names in the APIs of Playwright and JavaScript that the interpreter knows.
var (
	locatorSteps = wordSet(`locator frameLocator getByTestId getByRole getByText getByLabel getByPlaceholder
		getByAltText getByTitle filter first last nth and or contentFrame owner describe`)
	reads = wordSet(`count all allTextContents allInnerTexts textContent innerText innerHTML
		inputValue getAttribute isVisible isHidden isEnabled isDisabled isChecked isEditable boundingBox ariaSnapshot
		elementHandle elementHandles $ url title json text body content cookies allHeaders`)
	actions = wordSet(`click dblclick tap hover focus blur check uncheck setChecked fill clear type press pressSequentially
		selectOption selectText setInputFiles dragTo dragAndDrop dispatchEvent`)
	waits = wordSet(`waitFor waitForURL waitForLoadState waitForResponse waitForRequest scrollIntoViewIfNeeded`)
	// selectorFirst are the page's methods that take a selector, with the least number of arguments.
	selectorFirst = map[string]int{
		"click": 1, "dblclick": 1, "tap": 1, "hover": 1, "focus": 1, "check": 1, "uncheck": 1, "waitForSelector": 1,
		"textContent": 1, "innerText": 1, "innerHTML": 1, "inputValue": 1, "isVisible": 1, "isHidden": 1, "isEnabled": 1,
		"isDisabled": 1, "isChecked": 1, "isEditable": 1, "$": 1, "$$": 1, "$eval": 2, "fill": 2, "type": 2,
		"press": 2, "selectOption": 2, "setInputFiles": 2, "setChecked": 2, "getAttribute": 2, "dispatchEvent": 2,
	}
	// pureMethods and the functions of pureGlobals only work out a value.
	pureMethods = wordSet(`ok status statusText headers request method postData postDataJSON context page
		isClosed viewportSize suggestedFilename info trim includes startsWith endsWith toLowerCase toUpperCase split
		join slice substring replace replaceAll match test indexOf map every some find findIndex flat flatMap reduce
		concat at toSorted toString toFixed toISOString getTime padStart localeCompare keys values entries isArray
		querySelector querySelectorAll getElementById`)
	pureGlobals = wordSet(`String Number Boolean Array Date Math JSON RegExp URL URLSearchParams Error Set
		Map Buffer console parseInt parseFloat isNaN encodeURIComponent decodeURIComponent getComputedStyle`)
	builtInFixtures = wordSet(`page context browser request browserName baseURL isMobile viewport playwright`)
	// testOptions can be overridden like fixtures, and then apply to every test.
	testOptions = wordSet(`acceptDownloads actionTimeout baseURL bypassCSP channel clientCertificates
		colorScheme connectOptions contextOptions deviceScaleFactor extraHTTPHeaders geolocation hasTouch headless
		httpCredentials ignoreHTTPSErrors javaScriptEnabled launchOptions locale navigationTimeout offline permissions
		proxy serviceWorkers storageState testIdAttribute timezoneId userAgent viewport`)
)

func isExpect(n *node) bool {
	return n.is(kIdent, "expect") || n.is(kMember, "expect") && n.root().is(kImport) ||
		n.method() == "configure" && isExpect(n.receiver())
}

func startsAssertion(callee *node) bool {
	return isExpect(callee) || callee.is(kMember, "soft", "poll") && isExpect(callee.kids[0])
}

// withLocator rewrites the older form, page.click(selector), as page.locator(selector).first().click().
func withLocator(call *node, site *source) *node {
	method := call.method()
	least := selectorFirst[method]
	if least == 0 || len(call.args()) < least || call.kids[1].is(kObject) ||
		call.kids[least].is(kObject) && least == 2 && method != "selectOption" ||
		call.receiver().is(kMember, "mouse", "keyboard", "touchscreen") || locatorSteps[call.receiver().method()] {
		return call
	}
	on := func(receiver *node, name string, args ...*node) *node {
		result := callTerm(receiver, name, args...)
		result.origin = site
		return result
	}
	element := on(call.receiver(), "locator", call.kids[1])
	switch method {
	case "$$":
		return on(element, "all")
	case "waitForSelector":
		method = "waitFor"
	}
	return on(on(element, "first"), method, call.kids[2:]...)
}

// classify says what kind of step a call is, if it is one.
func classify(call *node) (kind stepKind, isStep bool) {
	if len(call.kids) == 0 {
		return actionStep, true
	}
	method := call.method()
	callee := call.kids[0]
	switch {
	case expectCallOf(call) != nil:
		return assertionStep, true
	case waits[method]:
		return waitStep, true
	case reads[method]:
		return readStep, true
	case locatorSteps[method], pureMethods[method],
		callee.root().is(kIdent) && pureGlobals[callee.root().text] && !callee.contains(isNewObject),
		callee.root().is(kImport, "path", "url"),
		method != "" && (isExpect(call.receiver()) || call.receiver().is(kMember, "not")):
		return 0, false
	case method == "sort", method == "reverse":
		// Only a list that has a name can be seen changed.
		return actionStep, namedListOrder().MatchString(call.origin.text())
	}
	return actionStep, true
}

var namedListOrder = lazy.Regexp(`[^\])]\.(sort|reverse)\(`)

// isNewObject recognises an object, such as a Set, whose methods can change it.
func isNewObject(n *node) bool { return n.is(kCall, "new") && !n.kids[0].is(kIdent, "Date") }

var synchronous = wordSet(`url on once off push setTimeout setDefaultTimeout setDefaultNavigationTimeout`)

func isSynchronous(s *step) bool {
	if s.kind == assertionStep {
		return valueMatchers[s.name()] && !s.claim.polls
	}
	return synchronous[s.name()]
}

// element is the locator that a step acts on or makes a claim about, or nil.
func (s *step) element() *node {
	if s.claim != nil && isLocator(s.claim.subject) {
		return s.claim.subject
	}
	if s.claim == nil && s.term.method() != "" && isLocator(s.term.receiver()) {
		return s.term.receiver()
	}
	return nil
}

// options are the objects among a step's arguments, as one. Where two have a key, the first counts.
func (s *step) options() *node {
	all := build(kObject, "")
	for _, object := range filter(s.term.kids, ofKind(kObject)) {
		all.kids = slices.Concat(object.kids, all.kids)
	}
	return all
}
