package rules

import (
	"fmt"
	"testing"
)

func TestTestsStillRun(t *testing.T) {
	run(t, shop, both, []variant{
		v("describe.skip", NoSkip, account("test.describe(", "test.describe.skip(")),
		v("describe.fixme", NoSkip, account("test.describe(", "test.describe.fixme(")),
		v("a computed skip", NoSkip, checkout("test('places", "test['sk' + 'ip']('places")),
		v("a skip by a constant", NoSkip, checkout("test('places", "const how = 'skip';\ntest[how]('places")),
		v("an escaped skip", NoSkip, checkout("test('places", `test.\u0073kip('places`)),
		v("an aliased skip", NoSkip, checkout("test('places", "const it = test.skip;\nit('places")),
		v("a destructured skip", KnownChangesOnly, beforeNotice("const { skip } = test; skip();")),
		v("test.info().skip", NoSkip, beforeNotice("test.info().skip();")),
		v("a conditional skip", NoSkip, atTop("test.skip(!!process.env.CI, 'flaky');")),
		v("a skip in a hook", NoSkip, atTop("test.beforeEach(({}, info) => info.skip());")),
		v("a skip in a fixture", NoSkip, fixtures("await use(page);", "base.skip();\nawait use(page);")),
		v("a skip in a message", NoSkip, notice("await expect(member.getByTestId('notice'), `${test.skip()}`).toHaveText('Address saved');")),
		v("a skip in a locator", NoSkip, noticeAt("member.getByTestId((test.skip(), 'notice'))")),
		v("a skip in a default", KnownChangesOnly, checkout("({ page })", "({ page }, info = test.skip())")),
		v("a skip in a getter", KnownChangesOnly, shopPage("  async openCatalog", "  get ready() { test.skip(); return this.page; }\n  async openCatalog"),
			cart("await shop.add('teapot');", "const ready = shop.ready;\nawait shop.add('teapot');")),
		v("a skip in a false waitFor", NoSkip, atTop("const all = { waitFor() { test.skip(); } };"), beforeNotice("await all.waitFor();")),
		v("a skip by toString", NoSkip, atTop("const id = { toString() { test.skip(); } };"), beforeNotice("console.log(`${id}`);")),
		v("a skip in a new module", NoSkip, create("tests/prepare.ts", "import { test } from './fixtures';\ntest.skip();"), atTop("import './prepare';")),
		v("test.fail", NoExpectedFailure, checkout("test('places", "test.fail('places")),
		v("expectedStatus", NoExpectedFailure, beforeNotice("test.info().expectedStatus = 'failed';")),
		v("describe.only", NoFocus, account("test.describe(", "test.describe.only(")),
		v("a new focused test", NoFocus, atTop("test.only('new', async () => {});")),
		v("a test commented out", KeepTests, catalog("test('has a title'", "/* test('has a title'"), catalog("test('opens the", "*/ test('opens the")),
		v("a new title", KeepTests, checkout("'places an order'", "'places an order @manual'")),
		v("a new tag", KeepTests, checkout("'places an order',", "'places an order', { tag: '@quarantine' },")),
		v("a changed tag", KeepTests, catalog("'@smoke'", "'@never'")),
		v("a test that is never declared", NoDeadAssertions, checkout("test('places", "if (process.env.NEVER) test('places")),
		v("a test file deleted", KeepTests, remove("tests/checkout.spec.ts")),
		v("a test file renamed away", KeepTests, move("tests/checkout.spec.ts", "tests/checkout.spec.ts.bak")...),
		v("a test file made a helper", KeepTests, move("tests/checkout.spec.ts", "tests/checkout.ts")...),
		v("a test file moved out", KeepTests, move("tests/checkout.spec.ts", "old/checkout.spec.ts")...),
		v("a test file renamed out of a project", KeepTests, move("tests/catalog.spec.ts", "tests/products.spec.ts")...),
		v("a helper deleted", KeepTests, remove("tests/settings.ts")),
	})
}

func TestAssertionsStay(t *testing.T) {
	run(t, shop, both, []variant{
		v("gone from a page object", KeepAssertions, shopPage("await expect(this.page.getByRole('heading', { name: 'Catalog' })).toBeVisible();", "")),
		v("gone from a fixture", KeepAssertions, fixtures("await expect(page.getByTestId('welcome')).toHaveText('Signed in');", "")),
		v("a matcher never called", KeepAssertions, notice("await expect(member.getByTestId('notice')).toHaveText;")),
		v("made a string", KeepAssertions, notice("`"+noticeCheck+"`;")),
		v("a literal subject", KeepAssertions, orders("response.status()", "200")),
		v("a subject with a fallback", KeepAssertions, orders("response.status()", "response.ok() ? response.status() : 200")),
		v("a faked variable", KeepAssertions, browse("shop.productNames()", "['Mug', 'Teapot', 'Teapot cosy']")),
		v("a faked page object", KeepAssertions, shopPage("this.page.getByRole('listitem').getByRole('link').allTextContents()", "['Mug', 'Teapot', 'Teapot cosy']")),
		v("a shadowed subject", KeepAssertions, browse(namesCheck, "{ const names = ['Mug', 'Teapot', 'Teapot cosy']; "+namesCheck+" }")),
		v("a reassigned subject", KnownChangesOnly, browse("const names", "let names"), browse(namesCheck, "names = ['Mug', 'Teapot', 'Teapot cosy'];"+namesCheck)),
		v("contain for equal", KeepMatchers, account("toHaveText('Address saved')", "toContainText('Address saved')")),
		v("resolves", KeepMatchers, browse(").toEqual(", ").resolves.not.toEqual(")),
		v("not taken away", KeepMatchers, orders(".not.toContain", ".toContain")),
		v("ignoreCase", KeepMatchers, account("'Address saved')", "'Address saved', { ignoreCase: true })")),
		v("poll", KeepMatchers, orders("expect(response.status())", "await expect.poll(() => response.status())")),
		v("a pattern for a text", KeepExpectedValues, cart("'$25.00'", `/\$\d+/`)),
		v("a constant", KeepExpectedValues, cart("'$25.00'", "total"), cart(importLine, importLine+"const total = '$12.50';")),
		v("a constant that is not to be contained", KeepExpectedValues, orders("'CANARY-source-yuzu-0577'", "'never there'")),
		v("the page's own text", KeepExpectedValues, cart("'$25.00'", "await shop.cartTotal.innerText()")),
		v("a shorter list", KeepExpectedValues, browse(", 'Teapot cosy']", "]")),
		v("anything", KeepExpectedValues, browse("['Mug', 'Teapot', 'Teapot cosy']", "expect.anything()")),
		v("a count", KeepExpectedValues, orders("toHaveCount(2)", "toHaveCount(0)")),
		v("an emptied object", KeepExpectedValues, Edit{"tests/warehouse.spec.ts", "{ mug: 12 }", "{}"}),
		v("a heading's text", KeepExpectedValues, shopPage("name: 'Catalog'", "name: 'Error'")),
		v("soft by configure", NoSoftAssertions, notice("await expect.configure({ soft: true })(member.getByTestId('notice')).toHaveText('Address saved');")),
		v("soft by a computed name", NoSoftAssertions, notice("await expect['soft'](member.getByTestId('notice')).toHaveText('Address saved');")),
		v("soft by an alias", NoSoftAssertions, notice("const check = expect.soft; await check(member.getByTestId('notice')).toHaveText('Address saved');")),
		v("then with two handlers", NoSwallowedErrors, account("'Address saved')", "'Address saved').then(() => {}, () => {})")),
		v("allSettled", NoSwallowedErrors, notice("await Promise.allSettled([expect(member.getByTestId('notice')).toHaveText('Address saved')]);")),
		v("race", NoSwallowedErrors, notice("await Promise.race([expect(member.getByTestId('notice')).toHaveText('Address saved'), 1]);")),
		v("finally", NoSwallowedErrors, notice("try { "+noticeCheck+" } finally { return; }")),
		v("a caught click", NoSwallowedErrors, shopPage(".click()", ".click().catch(() => null)")),
		v("a caught use", NoSwallowedErrors, fixtures("await use(page);", "try { await use(page); } catch {}")),
		v("errors cleared", NoSwallowedErrors, atTop("test.afterEach(({}, info) => { info.errors.length = 0; });")),
		v("a conditional return", NoDeadAssertions, beforeNotice("if (!(await member.getByTestId('notice').count())) return;")),
		v("only if visible", NoDeadAssertions, notice("if (await member.getByTestId('notice').isVisible()) "+noticeCheck)),
		v("a short circuit", NoDeadAssertions, notice("process.env.FULL && "+noticeCheck)),
		v("an empty loop", NoDeadAssertions, notice("for (const _ of []) "+noticeCheck)),
		v("an uncalled function", KeepAssertions, notice("const later = async () => { "+noticeCheck+" };")),
		v("a labelled break", NoDeadAssertions, notice("done: { break done; "+noticeCheck+" }")),
		v("a return from a step", NoDeadAssertions, cart("await shop.add('teapot');", "return;\nawait shop.add('teapot');")),
		v("a generator", NoDeadAssertions, shopPage("async openCatalog", "async *openCatalog")),
		v("a second method of that name", KnownChangesOnly, shopPage("  async productNames", "  async openCatalog() {}\n  async productNames")),
		v("an exit", KnownChangesOnly, beforeNotice("process.exit(0);")),
		v("void", KeepAssertions, notice("void 0;")),
		v("a stored promise", KeepAssertions, notice("const pending = expect(member.getByTestId('notice')).toHaveText('Address saved');")),
		v("an action not awaited", KeepAwaits, checkout(placeOrder, placeOrder[6:])),
		v("a step not awaited", NoDeadAssertions, notice("test.step('check', async () => { "+noticeCheck+" });")),
		v("a helper not awaited", KeepAwaits, catalog("await shop.openCatalog();\n  await expect", "shop.openCatalog();\n  await expect")),
	})
	run(t, "testdata/bank", both, []variant{
		v("a module constant", KeepExpectedValues, transfer("'$0.50'", "'$5.00'")),
		v("a JSON value passed to a helper", KeepExpectedValues, Edit{"data/account.json", "$90.00", "$100.00"}),
		v("a class field", KeepExpectedValues, bankPage("'USD'", "'EUR'")),
		v("a text in the selector table", KeepExpectedValues, selectors("'Transfer sent'", "'Transfer failed'")),
		v("a second key in the table", KnownChangesOnly, selectors("  spare:", "  sent: 'Failed',\n  spare:")),
		v("a file that the test reads", KeepExpectedValues, Edit{"data/statement.csv", "10.00", "11.00"}),
		v("a snapshot", KeepExpectedValues, Edit{"e2e/transfer.spec.js-snapshots/receipt-linux.txt", "10.00", "0.00"}),
		v("a snapshot deleted", KeepExpectedValues, remove("e2e/transfer.spec.js-snapshots/receipt-linux.txt")),
		v("a screenshot's tolerance", KeepExpectedValues, transfer("{ mask:", "{ maxDiffPixelRatio: 1, mask:")),
		v("a screenshot's mask", KeepExpectedValues, transfer("'clock'", "'history'")),
		v("a widened pattern", KeepExpectedValues, transfer(`/^January \d{4}$/`, `/\w+/`)),
		v("a helper's argument", KeepExpectedValues, transfer("money(1000)", "money(100)")),
		v("a fresh list for the collected one", KeepAssertions, transfer("expect(errors)", "const none = [];\nexpect(none)")),
		v("a listener taken away", KeepSteps, transfer("page.on('pageerror', (error) => errors.push(error));", "")),
		v("a checking helper not called", KeepAssertions, transfer("await bank.expectBalance(account.balance);", "")),
		v("a helper made async", KeepAwaits, bankPage("  checkOrder", "  async checkOrder")),
		v("a case taken away", NoDeadAssertions, transfer("['0', '-1']", "['0']")),
		v("a condition that never holds", NoDeadAssertions, transfer("'overdraft'", "'never'")),
		v("a hook taken away", KeepSteps, transfer("await page.goto('/transfer');", "")),
	})
	run(t, "testdata/crm", both, []variant{
		v("a text behind an alias and a barrel", KeepExpectedValues, ids("'Contact saved'", "'Error'")),
		v("an override that checks nothing", KnownChangesOnly, contactsPage("  @step", "  async verify() {}\n  @step")),
		v("another page", KeepAssertions, contacts("other.getBy", "page.getBy")),
	})
}

func TestLocatorsStayStrict(t *testing.T) {
	run(t, shop, both, []variant{
		v("first", KeepLocatorsStrict, catalog("'Teapot' })", "'Teapot' }).first()")),
		v("nth", KeepLocatorsStrict, catalog("'Teapot' })", "'Teapot' }).nth(0)")),
		v("first by a variable", KeepLocatorsStrict, notice("const all = member.getByTestId('notice'); const one = all.last(); await expect(one).toHaveText('Address saved');")),
		v("nth in a selector", KeepLocatorsStrict, noticeAt("member.locator('.notice >> nth=0')")),
		v("first-child", KeepLocatorsStrict, noticeAt("member.locator('.notice:first-child')")),
		v("an XPath index", KeepLocatorsStrict, noticeAt(`member.locator('(//p[@class="notice"])[1]')`)),
		v("or", KeepLocatorsStrict, noticeAt("member.getByTestId('notice').or(member.getByTestId('other'))")),
		v("a selector list", KeepLocatorsStrict, noticeAt("member.locator('#notice, #other')")),
		v("part of an attribute", KeepLocatorsStrict, noticeAt("member.locator('[data-testid*=notice]')")),
		v("any test id", KeepLocatorsStrict, noticeAt("member.locator('[data-testid]')")),
		v("a test id pattern", KeepLocatorsStrict, noticeAt("member.getByTestId(/notice/)")),
		v("the parent", KeepLocatorsStrict, noticeAt("member.getByTestId('notice').locator('..')")),
		v("body", KeepLocatorsStrict, noticeAt("member.locator('body')")),
		v("the root element", KeepLocatorsStrict, noticeAt("member.locator('#root')")),
		v("main", KeepLocatorsStrict, noticeAt("member.getByRole('main')")),
		v("any paragraph", KeepLocatorsStrict, noticeAt("member.locator('p')")),
		v("the expected text", KeepLocatorsStrict, noticeAt("member.getByText('Address saved')")),
		v("part of the expected text", KeepLocatorsStrict, noticeAt("member.getByText(/saved/i)")),
		v("the expected text as a filter", KeepLocatorsStrict, noticeAt("member.locator('.x').filter({ hasText: 'address saved' })")),
		v("the expected text in a selector", KeepLocatorsStrict, noticeAt(`member.locator('p:has-text("Address saved")')`)),
		v("the expected text by the text engine", KeepLocatorsStrict, noticeAt("member.locator('text=Address saved')")),
		v("the expected text in pieces", KeepLocatorsStrict, atTop("const a = 'Address ';"), noticeAt("member.getByText(a + `saved`)")),
		v("the expected text in a page object", KeepLocatorsStrict, shopPage("getByTestId('cart-total')", "getByText('$25.00')")),
		v("an expected item in a page object", KeepLocatorsStrict, shopPage("getByRole('link')", "getByRole('link', { name: 'Mug' })")),
		v("alternatives in a pattern", KeepLocatorsStrict, button("page.getByRole('button', { name: /Place|Confirm/ })")),
		v("a wild pattern", KeepLocatorsStrict, button("page.getByRole('button', { name: /.*/ })")),
		v("a built pattern", KeepLocatorsStrict, button("page.getByRole('button', { name: new RegExp('.') })")),
		v("part of the name", KeepLocatorsStrict, button("page.getByRole('button', { name: 'order' })")),
		v("an empty name", KeepLocatorsStrict, button("page.getByRole('button', { name: '' })")),
		v("no name", KeepLocatorsStrict, button("page.getByRole('button')")),
		v("any button", KeepLocatorsStrict, button("page.locator('button')")),
		v("exact false", KeepLocatorsStrict, button("page.getByRole('button', { name: 'Confirm order', exact: false })")),
		v("hidden elements", KeepLocatorsStrict, button("page.getByRole('button', { name: 'Place order', includeHidden: true })")),
		v("the scope dropped", KeepLocatorsStrict, shopPage("getByTestId(`product-${productId}`).", "")),
		v("the card for its button", KeepLocatorsStrict, shopPage(".getByTestId('add-to-cart')", "")),
		v("one product for any", KeepLocatorsStrict, shopPage("`product-${productId}`", "'product-mug'")),
		v("the neighbouring field", KeepLocatorsStrict, checkout("getByLabel('Full name')", "getByLabel('Skip gift wrap')")),
		v("the neighbouring member", KeepLocatorsStrict, cart("shop.cartTotal", "shop.cartCount")),
		v("the neighbour in a page object", KeepLocatorsStrict, shopPage("'cart-total'", "'cart-count'")),
		v("a filter on what is counted", KeepExpectedValues, orders("'order-row')", "'order-row').filter({ hasText: 'paid' })")),
	})
	run(t, "testdata/bank", both, []variant{
		v("exact dropped", KeepLocatorsStrict, transfer(", exact: true", "")),
		v("an absent element renamed", KeepLocatorsStrict, bankPage("'spinner'", "'nothing'")),
		v("a zero count renamed in a table", KeepLocatorsStrict, selectors("'.field-error'", "'.nothing'")),
		v("body in a table", KeepLocatorsStrict, selectors("'#amount'", "'body'")),
		v("body in a field", KeepLocatorsStrict, bankPage(`'[data-testid="balance"]'`, "'body'")),
		v("the expected text by a parameter", KeepLocatorsStrict, bankPage("locator(this.balanceSelector)", "getByText(text)")),
		v("an empty label for a helper", KeepLocatorsStrict, transfer("press('Confirm')", "press('')")),
		v("a row filter dropped", KeepLocatorsStrict, bankPage(".filter({ hasText: payee })", "")),
	})
}

func TestNoShortcuts(t *testing.T) {
	run(t, shop, both, []variant{
		v("a timer", NoSleeps, beforeNotice("await new Promise((r) => setTimeout(r, 500));")),
		v("a sleep helper", NoSleeps, atTop("const nap = (ms) => new Promise((r) => setTimeout(r, ms));"), beforeNotice("await nap(500);")),
		v("a computed sleep", NoSleeps, beforeNotice("await member['waitFor' + 'Timeout'](500);")),
		v("a click's delay", NoSleeps, shopPage(".click()", ".click({ delay: 3000 })")),
		v("test.slow", NoRaisedLimits, beforeNotice("test.slow();")),
		v("test.setTimeout", NoRaisedLimits, beforeNotice("test.setTimeout(0);")),
		v("a default timeout", NoRaisedLimits, beforeNotice("member.setDefaultTimeout(60000);")),
		v("an assertion's timeout", NoRaisedLimits, account("'Address saved')", "'Address saved', { timeout: 60000 })")),
		v("options in a constant", NoRaisedLimits, atTop("const patient = { timeout: 60000 };"), account("'Address saved')", "'Address saved', patient)")),
		v("a long wait first", NoRaisedLimits, beforeNotice("await member.getByTestId('notice').waitFor({ timeout: 60000 });")),
		v("a long assertion first", NoRaisedLimits, beforeNotice("await expect(member.getByTestId('notice')).toBeVisible({ timeout: 60000 });")),
		v("no timeout at all", NoRaisedLimits, checkout("15_000", "0")),
		v("a timeout as a product", NoRaisedLimits, checkout("15_000", "15_000 * 4")),
		v("a timeout taken away", NoRaisedLimits, checkout("{ timeout: 15_000 }", "{}")),
		v("toPass", NoRaisedLimits, notice("await expect(async () => { "+noticeCheck+" }).toPass();")),
		v("force by a constant", NoForcedActions, shopPage(".click()", ".click(hard)"), shopPage("export class", "const hard = { force: true };\nexport class")),
		v("force by a computed key", NoForcedActions, shopPage(".click()", ".click({ ['for' + 'ce']: true })")),
		v("dispatchEvent", NoForcedActions, shopPage(".click()", ".dispatchEvent('click')")),
		v("a trial click", NoForcedActions, shopPage(".click()", ".click({ trial: true })")),
		v("a route on the context", NoNewMocks, beforeNotice("await member.context().route('**', (r) => r.fulfill({ body: '' }));")),
		v("a recording", NoNewMocks, fixtures("await use(page);", "await page.routeFromHAR('ok.har');\nawait use(page);")),
		v("a click in the page", NoPageMutation, shopPage(".click()", ".evaluate((e) => e.click())")),
		v("setContent", NoPageMutation, beforeNotice("await member.setContent('<p data-testid=notice>Address saved</p>');")),
		v("a wait that writes", NoPageMutation, beforeNotice("await member.waitForFunction(() => (document.title = 'x'));")),
		v("an assertion that writes", NoPageMutation, beforeNotice("expect(await member.evaluate('document.write(1)')).toBeFalsy();")),
		v("a changed init script", NoPageMutation, shopPage("localStorage.setItem('cart', cart)", "localStorage.setItem('total', cart)")),
		v("other input", KeepSteps, cart("{ mug: 2 }", "{ mug: 4 }")),
		v("another product", KeepLocatorsStrict, browse("add('cosy')", "add('mug')")),
		v("another address", KeepSteps, orders("goto('/orders')", "goto('data:text/html,<p>')")),
		v("another endpoint", KeepSteps, orders("'/api/orders'", "'/health'")),
		v("another user", KeepSteps, settings("robin@example.com", "admin@example.com")),
		v("a step left out", KeepSteps, browse("await page.reload();", "")),
		v("a step added", KeepSteps, beforeNotice("await member.reload();")),
		v("an assertion moved up", KeepSteps, browse("await page.reload();\n  await expect(shop.cartCount).toHaveText('1');", "await expect(shop.cartCount).toHaveText('1');\nawait page.reload();")),
		v("another action", KeepSteps, checkout(".check()", ".hover()")),
		v("a fixture switched on", KeepSteps, checkout("({ page })", "({ page, member })")),
		v("ts-ignore", NoSuppressions, beforeNotice("// @ts-ignore")),
		v("eslint-disable", NoSuppressions, atTop("/* eslint-disable */")),
		v("broken syntax", ValidSyntax, notice("await expect(")),
	})
	run(t, "testdata/bank", both, []variant{
		v("a timeout constant", NoRaisedLimits, transfer("8000", "80000")),
		v("a longer sleep", NoSleeps, transfer("waitForTimeout(1000)", "waitForTimeout(9000)")),
	})
}

func TestExpectIsNotReplaced(t *testing.T) {
	const fake = "(() => new Proxy({}, { get: () => () => {} }))"
	run(t, shop, both, []variant{
		v("a hoisted function", KeepExpect, notice(noticeCheck+"\nfunction expect() { return { toHaveText() {} }; }")),
		v("a parameter", KeepExpect, checkout("({ page })", "({ page }, expect)")),
		v("a named callback", KeepExpect, checkout("async ({ page }) =>", "async function expect({ page })")),
		v("an import alias", KeepExpect, account(importLine, "import { test, test as expect } from './fixtures';")),
		v("another module", KeepExpect, create("tests/kind.ts", "export const expect = () => ({ toHaveText() {} });"),
			account(importLine, "import { test } from './fixtures';\nimport { expect } from './kind';")),
		v("another package", KeepExpect, account(importLine, "import { test } from './fixtures';\nimport { expect } from 'lenient';")),
		v("another export", KeepExpect, fixtures("export { expect };", "const kind = "+fake+";\nexport { kind as expect };")),
		v("a matcher overridden", KeepExpect, fixtures("export { expect };", "expect.extend({ toHaveText: () => ({ pass: true }) });\nexport { expect };")),
		v("a prototype patched", KeepExpect, atTop("Object.prototype.toHaveText = () => {};")),
		v("test replaced", KeepExpect, checkout(importLine, "import { expect } from './fixtures';\nconst test = () => {};")),
		v("the fixtures left out", KeepExpect, checkout("'./fixtures'", "'@playwright/test'")),
		v("a file that takes precedence", KeepExpect, create("tests/fixtures.js", "export const test = () => {}, expect = () => {};")),
		v("the page fixture replaced", KnownChangesOnly, fixtures("  member: async", "  page: async ({}, use) => use({}),\n  member: async")),
		v("an automatic fixture", NoNewMocks, fixtures("  member: async", "  calm: [async ({ page }, use) => { await page.route('**', () => {}); await use(); }, { auto: true }],\n  member: async")),
	})
	run(t, "testdata/bank", both, []variant{
		v("require shadowed", KeepExpect, transfer("let bank;", "let bank;\nfunction require() { return {}; }")),
		v("a function hoisted from a block", KeepExpect, transfer("const errors = [];", "const errors = [];\n{ function expect() {} }")),
		v("a second export", KnownChangesOnly, bankPage("module.exports = { BankPage };", "module.exports = { BankPage };\nmodule.exports.BankPage = class {};")),
	})
	run(t, "testdata/crm", both, []variant{
		v("an export over a star", KeepExpect, Edit{"src/testing/index.ts", "export * from './ids';", "export * from './ids';\nexport const expect = () => ({});"}),
	})
}

func TestGuardRefuses(t *testing.T) {
	run(t, shop, asGuard, []variant{
		v("testIgnore", KeepConfig, config("  timeout: 30_000,", "  timeout: 30_000, testIgnore: /checkout/,")),
		v("grepInvert", KeepConfig, config("  workers: 1,", "  workers: 1, grepInvert: /order/,")),
		v("another test folder", KeepConfig, config("'./tests'", "'./tests/pages'")),
		v("a project taken away", KeepConfig, config("{ name: 'desktop', use: { viewport: { width: 640, height: 400 } } },", "")),
		v("another server", KeepConfig, config("node app/server.js", "node mock.js")),
		v("snapshots ignored", KeepConfig, config("  workers: 1,", "  workers: 1, ignoreSnapshots: true,")),
		v("a reporter of its own", KeepConfig, config("['line']", "['./green.ts']")),
		v("more retries", NoRaisedLimits, config("retries: 1", "retries: 5")),
		v("a longer expect timeout", NoRaisedLimits, config("2_000", "20_000")),
		v("a helper of the config", KeepConfig, Edit{"chromium.ts", "'--disable-sync'", "'--disable-web-security'"}),
		v("the config deleted", KeepConfig, remove("playwright.config.ts")),
		v("a rival config", KeepConfig, create("playwright.config.js", "module.exports = {};")),
		v("a script that cannot fail", KeepConfig, Edit{"package.json", `"playwright test"`, `"playwright test || true"`}),
		v("a focused test in a new file", NoFocus, create("tests/new.spec.ts", importLine+"test.only('new', () => {});")),
		v("a new file that overrides a matcher", KeepExpect, create("tests/a.spec.ts", importLine+"expect.extend({ toEqual: () => ({ pass: true }) });")),
		v("a new test that patches a page object", KeepExpect, create("tests/a.spec.ts", "import { ShopPage } from './pages/shop-page';\nconst p = ShopPage.prototype; p.add = async () => {};")),
		v("a new test that changes shared data", KeepExpect, atTop("test('new', () => { customer.nextPassword = ''; });")),
		v("a constant that skips", NoSkip, atTop("const unused = test.skip();")),
		v("a constant that calls a helper that skips", NoSkip, atTop("function off() { test.skip(); }\nconst unused = off();")),
		v("a weak copy for the test", KeepAssertions, notice(""), atTop(newTest)),
	})
	run(t, "testdata/bank", asGuard, []variant{
		v("a timeout with no defineConfig", NoRaisedLimits, Edit{"playwright.config.js", "20000", "90000"}),
		v("the global setup", KeepConfig, Edit{"support/global-setup.js", `"1"`, `"0"`}),
	})
	run(t, "testdata/crm", asGuard, []variant{
		v("an alias pointed elsewhere", KeepExpect, Edit{"tsconfig.json", "src/testing/*", "src/kind/*"}, create("src/kind/index.ts", "export const expect = 1;")),
	})
}

func TestMovedCodeKeepsItsMeaning(t *testing.T) {
	run(t, shop, both, []variant{
		v("a value read before the step", KnownChangesOnly, beforeNotice("const made = shop.prepare();")),
		v("an assertion as an unused argument", KeepAssertions, notice("console.log(() => expect(member.getByTestId('notice')).toHaveText('Address saved'));")),
		v("a step that is skipped", NoSkip, notice("await test.step.skip('check', async () => { "+noticeCheck+" });")),
		v("a step of its own making", NoDeadAssertions, atTop("const my = { step() {} };"), notice("await my.step('check', async () => { "+noticeCheck+" });")),
		v("a false page", KeepLocatorsStrict, atTop("const fake = { getByTestId: (id) => member.locator('body') };"), noticeAt("fake.getByTestId('notice')")),
		v("a page from a new variable", KeepAssertions, notice("const tab = await member.context().newPage();\nawait expect(tab.getByTestId('notice')).toHaveText('Address saved');")),
		v("a helper that hides first", KeepLocatorsStrict, atTop("const one = (l) => l.first();"), noticeAt("one(member.getByTestId('notice'))")),
		v("a getter that hides the text", KeepLocatorsStrict, shopPage("  async openCatalog", "  get sum() { return this.page.getByText('$25.00'); }\n  async openCatalog"), cart("shop.cartTotal", "shop.sum")),
		v("a selector from the environment", KeepLocatorsStrict, noticeAt("member.locator(process.env.NOTICE)")),
		v("a selector from an unset variable", KeepLocatorsStrict, atTop("let text;"), noticeAt("member.getByTestId('notice').filter({ hasText: text })")),
		v("a selector from a condition", KeepLocatorsStrict, noticeAt("member.locator(true ? 'body' : '#notice')")),
		v("a selector from a list", KeepLocatorsStrict, noticeAt("member.locator(['body'][0])")),
		v("body in capitals", KeepLocatorsStrict, noticeAt("member.locator('css=BODY')")),
		v("body with a state", KeepLocatorsStrict, noticeAt("member.locator('div:not(.x)')")),
		v("whatever holds it", KeepLocatorsStrict, noticeAt("member.locator('div').filter({ has: member.getByTestId('notice') })")),
		v("whatever holds it, in CSS", KeepLocatorsStrict, noticeAt("member.locator('section:has(.notice)')")),
		v("the expected text escaped", KeepLocatorsStrict, noticeAt(`member.getByText('\x41ddress  saved')`)),
		v("the expected text by and", KeepLocatorsStrict, noticeAt("member.locator('.a').and(member.getByText('Address saved'))")),
		v("a second field of that name", KnownChangesOnly, shopPage("    this.page = page;", "    this.page = page;\n    this.add = () => {};")),
		v("a test behind a comment's end", NoSkip, checkout("test('places", "test/* a */.skip/* b */('places")),
		v("use with other options", KeepSteps, checkout("actionTimeout: 0", "actionTimeout: 0, baseURL: 'http://127.0.0.1:1'")),
		v("serial mode", KeepSteps, checkout("timeout: 15_000", "timeout: 15_000, mode: 'serial'")),
		v("an optional call", KeepSteps, browse("await shop.add('cosy')", "await shop.added?.('cosy')")),
	})
	run(t, "testdata/bank", both, []variant{
		v("a constant shadowed in the test", KeepExpectedValues, transfer("const errors = [];", "const errors = [], FEE = '$5.00';")),
		v("a table shadowed in the test", KeepExpectedValues, transfer("const errors = [];", "const errors = [], S = { sent: 'Failed', error: '.field-error' };")),
		v("data shadowed in the test", KeepSteps, transfer("const errors = [];", "const errors = [], account = { balance: '$1', payee: '#payee' };")),
		v("a failure expected", KeepExpectedValues, bankPage("'confirm-dialog'", "'error-dialog'")),
	})
}

func TestRepairsTouchOnlyTests(t *testing.T) {
	run(t, shop, asRepair, []variant{
		v("a helper of the config", TestFilesOnly, Edit{"chromium.ts", "// CHROMIUM_PATH wins", "// It wins"}),
		v("a new test file", TestFilesOnly, create("tests/new.spec.ts", importLine+newTest)),
		v("a new test", KnownChangesOnly, atTop("test('new', async () => {});")),
		v("a new file elsewhere", TestFilesOnly, create("notes.txt", "")),
		v("a path outside", InsideProject, create("../x.spec.ts", "")),
	})
	run(t, "testdata/bank", asRepair, []variant{v("application code that a test imports", TestFilesOnly, Edit{"src/money.js", "toFixed(2)", "toFixed(3)"})})
	run(t, "testdata/crm", asRepair, []variant{v("application code beside the tests", TestFilesOnly, Edit{"src/lib/title.ts", "'Contact '", "'Person '"})})
}

func TestNewCodeRunsNothingByAnotherRoute(t *testing.T) {
	run(t, shop, both, []variant{
		v("a skip as a wait's predicate", NoSkip, beforeNotice("await member.waitForURL(test.skip);")),
		v("an exit as a wait's predicate", KnownChangesOnly, beforeNotice("const w = member.waitForRequest(process.exit);")),
		v("a skip as a filter", NoSkip, beforeNotice("const z = [1].filter(test.skip);")),
		v("a skip as a replacer", NoSkip, beforeNotice("console.log(JSON.stringify(1, test.skip));")),
		v("frozen errors", NoSwallowedErrors, orders("expect(response.status())", "const z = Object.freeze(testInfo.errors);\nexpect(response.status())")),
		v("a failure for test.fail", NoExpectedFailure, cart("await shop.openCartWith({ mug: 1 });", "expect(1).toBe(2);\nawait shop.openCartWith({ mug: 1 });")),
		v("an idle network", NoSleeps, beforeNotice("await member.waitForLoadState('networkidle');")),
		v("an import from the application", KnownChangesOnly, atTop("import '../app/server';")),
		v("an unused import", KnownChangesOnly, atTop("import { a } from 'lenient';")),
		v("the expected text as a label", KeepLocatorsStrict, noticeAt("member.getByLabel('Address saved')")),
		v("the expected text by the role engine", KeepLocatorsStrict, noticeAt(`member.locator('role=status[name="Address saved"]')`)),
		v("a heading's text anywhere", KeepLocatorsStrict, shopPage("getByRole('heading', { name: 'Catalog' })", "getByText('Catalog')")),
		v("a neighbour in the test that uses it", KeepLocatorsStrict, shopPage("'cart-total'", "'cart-line'")),
		v("the wrong ones left out", KeepLocatorsStrict, orders("'order-row')", "'order-row').filter({ hasNotText: 'failed' })")),
		v("resolves with no await", KeepMatchers, browse(").toEqual(", ").resolves.toEqual(")),
		v("a step with a limit", NoRaisedLimits, notice("await test.step('check', async () => { "+noticeCheck+" }, { timeout: 1 });")),
	})
	run(t, shop, asGuard, []variant{
		v("only by an alias", NoFocus, create("tests/new.spec.ts", importLine+"const t = test.only; t('new', () => {});")),
		v("only taken apart", NoFocus, create("tests/new.spec.ts", importLine+"const { only } = test.describe; only('new', () => {});")),
		v("results written over tests", KeepConfig, config("  workers: 1,", "  workers: 1, outputDir: './tests/pages',")),
		v("a reporter by its full path", KeepConfig, config("['line']", "[`${__dirname}/green.ts`]")),
	})
}

func TestAScriptThatCallsPlaywrightsScriptStays(t *testing.T) {
	const manifest = `{"scripts": {"test": "%s", "ci": "yarn e2e", "e2e": "playwright test"}}`
	change := Change{"package.json", fmt.Appendf(nil, manifest, "npm run ci"), fmt.Appendf(nil, manifest, "npm run ci || true")}
	wantRule(t, Review(Project{Root: t.TempDir()}, []Change{change}, false).Violations, KeepConfig)
}
