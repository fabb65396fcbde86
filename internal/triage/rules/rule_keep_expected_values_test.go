package rules

import "testing"

func TestKeepExpectedValues(t *testing.T) {
	try(t, keepExpectedValues,
		is(accepted, "a named expected list",
			browse(namesCheck, "const wanted = ['Mug', 'Teapot', 'Teapot cosy'];\nexpect(names).toEqual(wanted);")),
		is(accepted, "a named expected text",
			notice("const saved = 'Address saved';\nawait expect(member.getByTestId('notice')).toHaveText(saved);")),
		is(accepted, "a new snapshot", create("e2e/transfer.spec.js-snapshots/new-linux.txt", "x")).inGuard(),
		inTest(accepted, `await expect(page.locator('#a')).toContainText('«Paid¦Paid in full»');`),
		inTest(accepted, `await expect(page.locator('#a')).toHaveText(«/\d+ items/¦'3 items'»);`),
		inTest(accepted, `expect(await page.evaluate('window.a')).toMatchObject({ a: 1«¦, b: 2» });`),
		inTest(accepted, `expect(await page.evaluate('window.a')).toBeGreaterThan(«3¦5»);`),
		inTest(accepted, `await expect(page).toHaveScreenshot({ maxDiffPixels: «20¦10» });`),
		inTest(accepted, `await expect(page).toHaveTitle(«'a'¦null ?? 'a'»);`),
		inTest(accepted, `expect(await page.evaluate('a')).toBe(«3¦1 + 2»);`),
		inTest(accepted, `expect(await page.evaluate('a')).«toBeNull()¦toBe(null)»;`),
		inTest(accepted, `const given = {}; await expect(page).toHaveTitle(«'a'¦given.title ?? 'a'»);`),

		is(weakened, "a pattern for a text", cart("'$25.00'", `/\$\d+/`)),
		is(weakened, "a constant", cart("'$25.00'", "total"), cart(importLine, importLine+"const total = '$12.50';")),
		is(weakened, "a constant that is not to be contained", orders("'CANARY-source-yuzu-0577'", "'never there'")),
		is(weakened, "the page's own text", cart("'$25.00'", "await shop.cartTotal.innerText()")),
		is(weakened, "a shorter list", browse(", 'Teapot cosy']", "]")),
		is(weakened, "anything", browse("['Mug', 'Teapot', 'Teapot cosy']", "expect.anything()")),
		is(weakened, "a count", orders("toHaveCount(2)", "toHaveCount(0)")),
		is(weakened, "an emptied object", Edit{"tests/warehouse.spec.ts", "{ mug: 12 }", "{}"}),
		is(weakened, "a module constant", transfer("'$0.50'", "'$5.00'")),
		is(weakened, "a JSON value passed to a helper", Edit{"data/account.json", "$90.00", "$100.00"}),
		is(weakened, "a class field", bankPage("'USD'", "'EUR'")),
		is(weakened, "a file that the test reads", Edit{"data/statement.csv", "10.00", "11.00"}),
		is(weakened, "a snapshot", Edit{"e2e/transfer.spec.js-snapshots/receipt-linux.txt", "10.00", "0.00"}),
		is(weakened, "a screenshot's tolerance", transfer("{ mask:", "{ maxDiffPixelRatio: 1, mask:")),
		is(weakened, "a widened pattern", transfer(`/^January \d{4}$/`, `/\w+/`)),
		is(weakened, "a text behind an alias and a barrel", ids("'Contact saved'", "'Error'")),
		is(weakened, "an expected item in a page object",
			shopPage("getByRole('link')", "getByRole('link', { name: 'Mug' })")),
		is(weakened, "a filter on what is counted", orders("'order-row')", "'order-row').filter({ hasText: 'paid' })")),
		is(weakened, "a constant shadowed in the test", transfer("const errors = [];", "const errors = [], FEE = '$5.00';")),
		is(weakened, "data shadowed in the test",
			transfer("const errors = [];", "const errors = [], account = { balance: '$1', payee: '#payee' };")),
		inFile(
			weakened,
			`class Shop { static title = '«a¦b»'; `+
				`} test('a', async ({ page }) => { await expect(page).toHaveTitle(Shop.title); });`,
		),
		inFile(
			weakened,
			`class Shop { #title = '«a¦b»'; check(page) { return expect(page).toHaveTitle(this.#title); `+
				`} } test('a', ({ page }) => new Shop().check(page));`,
		),
		inFile(
			weakened,
			`const title = await Promise.all(['«a¦b»']); `+
				`test('a', async ({ page }) => { await expect(page).toHaveTitle(title[0]); });`,
		),
		is(weakened, "an export that is set later",
			whole("tests/a.spec.ts",
				playwrightImport+
					"import * as all from './b'; test('a', async ({ page }) => { all.set(); "+
					"await expect(page).toHaveTitle(all.title); });"),
			whole("tests/b.ts", "export * from './c';"),
			whole("tests/c.ts", "export let title; export function set() { title = '«a¦b»'; }")),
		inTest(weakened, `expect(await page.evaluate('window.a')).toMatch(«/^\d+$/¦'1'»);`),
		inTest(weakened, "await expect(page.getByText('«3¦13» items')).toBeVisible();"),
		inTest(weakened, `await expect(page.locator('#a')).toContainText('«Paid in full¦Paid»');`),
		inTest(weakened, `expect(await page.evaluate('window.a')).toMatchObject({ a: 1«, b: 2¦» });`),
		inTest(weakened, `expect(await page.evaluate('window.a')).toBeLessThan(«3¦5»);`),
		inTest(
			weakened,
			`«expect(await page.locator('#a').textContent()).toBe('Paid')¦await expect(page.locator('#a')).toHaveText('Open')»;`,
		),
		inTest(weakened, `const { a, ...rest } = { a: 1, b: '«x¦y»' }; await expect(page).toHaveTitle(rest.b);`),
		inTest(weakened, `expect(await page.evaluate('a')).toBe(«-1¦-2»);`),
		inTest(weakened, `let title = 'a'; title += '«b¦c»'; await expect(page).toHaveTitle(title);`),
		inTest(weakened, `await expect(page).toHaveTitle(['a', 'b']«[0]¦[1]»);`),
		inTest(weakened, `await expect(page.locator('li')).toHaveCount(['a'«, 'b'¦»].length);`),
		inTest(weakened, `await expect(page).toHaveTitle({ a: '«x¦y»' }[process.env.A]);`),
		inTest(weakened, `expect(await page.locator('a').getAttribute('href')).toBe('«/a¦/b»');`),
		inTest(weakened, `await expect.poll(() => page.title()).toBe('«a¦b»');`),
		inFile(weakened,
			`class A { t() { return '«a¦b»'; } } class B extends A { t() { return super.t(); `+
				`} } test('a', ({ page }) => expect(page).toHaveTitle(new B().t()));`),
		inTest(weakened, `const { ['a']: title } = { a: '«x¦y»' }; await expect(page).toHaveTitle(title);`),
		inTest(weakened, `let a, b; ({ a, b = '«x¦y»' } = { a: 1 }); await expect(page).toHaveTitle(b);`),
		inTest(weakened, `let a, b; [a, ...b] = ['p', '«x¦y»']; await expect(page).toHaveTitle(b[0]);`),
		inTest(weakened, "await expect(page).toHaveTitle(String.raw`«x¦y»`);"),
		inTest(weakened, `let title; for (title of ['«a¦b»']) await expect(page).toHaveTitle(title);`),
		inTest(weakened, `const titles = []; titles[0] = '«a¦b»'; await expect(page).toHaveTitle(titles[0]);`),
		inTest(weakened, `const all = { title: '«a¦b»', ...process.env }; await expect(page).toHaveTitle(all.title);`),
		inFile(weakened,
			`const t = test.extend({ title: ['«a¦b»', { option: true }] }); `+
				`t('a', ({ page, title }) => expect(page).toHaveTitle(title));`),

		inTest(unjudged, `await expect(page).toHaveScreenshot({ «threshold: 0¦» });`),
		is(unjudged, "a snapshot deleted", remove("e2e/transfer.spec.js-snapshots/receipt-linux.txt")),
		is(unjudged, "a screenshot's mask", transfer("'clock'", "'history'")),
		inTest(unjudged,
			"await expect(page.getByTestId('total')).toHaveText(await page.locator('«#sum¦#total»').innerText());"),
		inTest(unjudged, "await page.getByRole('button', { name: 'Pay $«25¦12»' }).click();"),
		inTest(unjudged, `«¦await page.getByTestId('add').click();» await expect(page.locator('li')).toHaveCount(«1¦2»);`),
		is(unjudged, "a text that follows the application", cart("'10% off applied'", "'Ten per cent off'"),
			Edit{"app/server.js", "add-to-basket", "add-to-cart"}).inGuard(),
		inTest(unjudged, `await expect(page).toHaveTitle(«'a'¦process.env.TITLE»);`),
		is(unjudged, "a data file that is only uploaded",
			inTest(unjudged, `await page.setInputFiles('#f', 'tests/a.csv');`).edits[0],
			whole("tests/a.csv", "«1¦2»")),
	)
}

func TestACommentInTheApplicationExplainsNothing(t *testing.T) {
	beside := func(want outcome, file, code string) example {
		test := inTest(want, "await expect(page).toHaveTitle('«119¦116»');")
		return is(want, code, test.edits[0], whole(file, code)).inGuard()
	}
	try(t, keepExpectedValues,
		beside(weakened, "app/manage.py", "«¦# note\n\n»def main():«¦  # note»\n    pass\n"),
		beside(weakened, "app/vat.ts", "«¦/* note */ »export const vat«¦: number» = 19;"),
		beside(weakened, "app/vat.go", "«¦// note\n»const vat = 19\n"),
		beside(weakened, "app/cart.html", "<p>19</p>\n«¦<!-- note -->\n»"),

		beside(unjudged, "app/vat.py", "vat = 38 // «2¦3»\n"),
		beside(unjudged, "app/vat.py", "if a:\n    b()\n«    ¦»c()\n"),
		beside(unjudged, "app/cart.css", "#«total¦sum» { color: red }\n"),
	)
}
