package rules

import (
	"regexp"
	"slices"
	"strings"

	"github.com/proctor-qa/proctor/internal/lazy"
)

// What Playwright's API offers, by method name.
var (
	locatorStarts = words(`locator frameLocator getByTestId getByRole getByText getByLabel getByPlaceholder getByAltText getByTitle`)
	locatorSteps  = words(`locator frameLocator getByTestId getByRole getByText getByLabel getByPlaceholder getByAltText getByTitle
		filter first last nth and or contentFrame owner describe`)
	locatorReads = words(`count all allTextContents allInnerTexts textContent innerText innerHTML inputValue getAttribute
		isVisible isHidden isEnabled isDisabled isChecked isEditable boundingBox ariaSnapshot evaluateAll elementHandles`)
	// impatientReads answer at once when nothing matches.
	impatientReads = words(`count all allTextContents allInnerTexts isVisible isHidden evaluateAll elementHandles $ $$ $$eval`)
	actions        = words(`click dblclick tap hover focus blur check uncheck setChecked fill clear type press pressSequentially
		selectOption selectText setInputFiles dragTo dragAndDrop dispatchEvent scrollIntoViewIfNeeded`)
	// selectorFirst are the page's methods that take a selector, with the least number of arguments.
	selectorFirst = map[string]int{
		"click": 1, "dblclick": 1, "tap": 1, "hover": 1, "focus": 1, "check": 1, "uncheck": 1, "waitForSelector": 1,
		"textContent": 1, "innerText": 1, "innerHTML": 1, "inputValue": 1, "isVisible": 1, "isHidden": 1, "isEnabled": 1,
		"isDisabled": 1, "isChecked": 1, "isEditable": 1, "$": 1, "$$": 1, "$eval": 2, "$$eval": 2, "fill": 2, "type": 2,
		"press": 2, "selectOption": 2, "setInputFiles": 2, "setChecked": 2, "getAttribute": 2, "dispatchEvent": 2, "dragAndDrop": 2,
	}
	conditionWaits = words(`waitFor waitForURL waitForLoadState waitForSelector waitForResponse waitForRequest scrollIntoViewIfNeeded`)
	// harmlessCalls only read, on Playwright's objects and on strings and arrays.
	harmlessCalls = words(`count allTextContents allInnerTexts textContent innerText innerHTML inputValue getAttribute isVisible
		isHidden isEnabled isDisabled isChecked isEditable url title ok status statusText headers json text request method
		trim includes startsWith endsWith toLowerCase toUpperCase`)
	matchers = words(`toBe toBeCloseTo toBeDefined toBeFalsy toBeGreaterThan toBeGreaterThanOrEqual toBeInstanceOf toBeLessThan
		toBeLessThanOrEqual toBeNaN toBeNull toBeTruthy toBeUndefined toContain toContainEqual toEqual toHaveLength toHaveProperty
		toMatch toMatchObject toStrictEqual`)
	webMatchers = words(`toBeAttached toBeChecked toBeDisabled toBeEditable toBeEmpty toBeEnabled toBeFocused toBeHidden
		toBeInViewport toBeVisible toContainClass toContainText toHaveAccessibleDescription toHaveAccessibleErrorMessage
		toHaveAccessibleName toHaveAttribute toHaveClass toHaveCount toHaveCSS toHaveId toHaveJSProperty toHaveRole toHaveText
		toHaveValue toHaveValues toHaveTitle toHaveURL toBeOK toMatchAriaSnapshot`)
	otherMatchers   = words(`toHaveScreenshot toMatchSnapshot toPass toThrow toThrowError`)
	builtinFixtures = words(`page context browser request browserName baseURL isMobile viewport playwright`)
	// testOptions can be overridden like fixtures, and then apply to every test.
	testOptions = words(`acceptDownloads actionTimeout bypassCSP channel clientCertificates colorScheme connectOptions contextOptions
		deviceScaleFactor extraHTTPHeaders geolocation hasTouch headless httpCredentials ignoreHTTPSErrors javaScriptEnabled
		launchOptions locale navigationTimeout offline permissions proxy serviceWorkers storageState testIdAttribute timezoneId userAgent`)
	hooks = words(`beforeEach afterEach beforeAll afterAll`)

	pageName = lazy.Regexp(`^[_#]?(page|frame|popup)\d*$`)
	// esbuild numbers a name that shadows another.
	expectName = lazy.Regexp(`^expect\d*$`)
	testName   = lazy.Regexp(`^(test|it|setup|teardown|describe)\d*$`)
)

func isPageName(n *node) bool {
	return (n.is(kIdent) || n.is(kMember)) && pageName().MatchString(n.text)
}

// takesSelector reports whether call is the older form, page.click(selector).
func (s *suite) takesSelector(call *node) bool {
	least := selectorFirst[call.method()]
	if least == 0 || len(call.args()) < least || s.value(call.kids[1]).is(kObject) {
		return false
	}
	if isPageName(call.receiver()) {
		return true
	}
	return len(s.callees(call)) == 0 && !call.receiver().is(kMember, "mouse", "keyboard", "touchscreen") &&
		(least == 1 || !s.value(call.kids[2]).is(kObject)) && s.locator(call.receiver()) == nil
}

// assertion is expect(subject).modifiers.matcher(expected).
type assertion struct {
	// expect is the call that holds the subject, and call is the matcher's.
	expect, call *node
	// function is expect itself, without .soft or .poll, which is the variant.
	function  *node
	variant   string
	modifiers []string
}

func (a *assertion) negated() bool { return slices.Contains(a.modifiers, "not") }
func (a *assertion) matcher() string {
	return strings.Join(append(slices.Clone(a.modifiers), a.call.method()), ".")
}

func (s *suite) assertion(n *node) *assertion {
	if n.method() == "" {
		return nil
	}
	a := &assertion{call: n, expect: n.receiver()}
	for a.expect.is(kMember, "not", "resolves", "rejects") {
		a.modifiers = append([]string{a.expect.text}, a.modifiers...)
		a.expect = a.expect.kids[0]
	}
	if !a.expect.is(kCall) || len(a.expect.args()) == 0 {
		return nil
	}
	a.function = a.expect.kids[0]
	if a.function.is(kMember, "soft", "poll") {
		a.variant, a.function = a.function.text, a.function.kids[0]
	}
	if !s.looksLike(a.function, expectName(), "expect") {
		return nil
	}
	return a
}

// assertionOn is the assertion whose subject is n.
func (s *suite) assertionOn(n *node) *assertion {
	if !n.parent.is(kCall) || n.position() != 1 {
		return nil
	}
	for up := n.parent.parent; up.is(kMember); up = up.parent {
		if up.isCallee() {
			return s.assertion(up.parent)
		}
	}
	return nil
}

// looksLike reports whether n goes by a name, or is derived from that export of
// Playwright. It is for recognising code; whether it is the same function as
// before is checked apart.
func (s *suite) looksLike(n *node, names *regexp.Regexp, export string) bool {
	return (n.is(kIdent) || n.is(kMember)) && names.MatchString(n.text) || s.derivesFrom(n, export)
}

func (s *suite) derivesFrom(n *node, export string) bool {
	for range maxDepth {
		o := s.originOf(n)
		switch {
		case o.value == nil:
			return isPlaywright(o.pkg) && (o.name == export || o.name == "default" && export == "test")
		case initializer(o.value) != nil:
			n = initializer(o.value)
		case o.value.method() == "extend":
			n = o.value.receiver()
		case o.value.is(kCall) && len(o.value.kids) > 1 && strings.HasPrefix(s.originOf(o.value.kids[0]).name, "merge"):
			n = o.value.kids[1]
		default:
			return false
		}
	}
	return false
}

// testCall splits test.describe.only(...) into test and [describe only].
func (s *suite) testCall(n *node) (function *node, modifiers []string) {
	if !n.is(kCall) {
		return nil, nil
	}
	for function = n.kids[0]; ; function = function.kids[0] {
		if (function.is(kIdent) || function.is(kMember, "test")) && s.looksLike(function, testName(), "test") {
			return function, modifiers
		}
		if !function.is(kMember) {
			return nil, nil
		}
		modifiers = append([]string{function.text}, modifiers...)
	}
}

var declarationModifiers = words(`describe only skip fixme fail serial parallel`)

// declaresTest reports whether n declares a test or a group of tests.
func (s *suite) declaresTest(n *node) bool {
	function, modifiers := s.testCall(n)
	if function == nil || len(n.args()) == 0 || slices.ContainsFunc(modifiers, func(m string) bool { return !declarationModifiers[m] }) {
		return false
	}
	body := s.value(n.last())
	return body.is(kFunc) && (len(n.args()) > 1 || slices.Contains(modifiers, "describe"))
}

// isTestBody reports whether Playwright itself calls fn, and waits for it.
func (s *suite) isTestBody(fn *node) bool {
	if function, modifiers := s.testCall(fn.parent); function != nil {
		return s.declaresTest(fn.parent) && !slices.Contains(modifiers, "describe") || hooks[fn.parent.method()]
	}
	return fn.contains(func(n *node) bool {
		return n.is(kCall) && providedFixture(n) != "" && n.kids[0].bind.name.parent.parent == fn
	})
}
