package rules

import "testing"

func TestKeepAssertions(t *testing.T) {
	try(t, keepAssertions,
		is(accepted, "a check of the type", browse(namesCheck, "expect(Array.isArray(names)).toBe(true);\n"+namesCheck)),
		is(accepted, "a named result",
			orders("expect(response.status())", "const status = response.status();\nexpect(status)")),
		is(accepted, "one more assertion",
			beforeNotice("await expect(member.getByLabel('Street')).toHaveValue('4 Mill Lane');")),
		is(accepted, "one more value assertion", browse(namesCheck, "expect(names).toHaveLength(3);\n"+namesCheck)),
		inTest(accepted, `«¦const response = »await page.goto('/'); «¦expect(response?.status()).toBe(200);»`),
		inTest(accepted, `«const response = ¦»await page.goto('/');`),
		inTest(
			accepted,
			`«await expect(page).toHaveTitle('a');¦» await expect(page).toHaveURL('/'); «¦await expect(page).toHaveTitle('a');»`,
		),
		inTest(accepted,
			`await page.goto('/'); «¦for (const name of ['a', 'b']) await expect(page.getByText(name)).toBeVisible();»`),
		inTest(
			accepted,
			`«await expect(page.getByText('a')).toBeVisible(); `+
				`await expect(page.getByText('b')).toBeVisible();¦for (const name of ['a', 'b']) await `+
				`expect(page.getByText(name)).toBeVisible();»`,
		),
		is(accepted, "a new assertion by a fixture's expect",
			whole("tests/a.spec.ts",
				"import { test, expect } from './f'; test('a', async ({ page }) => { «¦await expect(page).toHaveTitle('a');» });"),
			whole(
				"tests/f.ts",
				"import { test as base } from '@playwright/test'; export const test = base.extend({}); "+
					"export const { expect } = test;",
			)),
		is(accepted, "a new assertion by a package's expect",
			whole(
				"tests/a.spec.ts",
				"import { test, expect } from '@grafana/plugin-e2e'; "+
					"test('a', async ({ page }) => { «¦await expect(page).toHaveTitle('a');» });",
			)),
		inTest(accepted,
			`const a = page.locator('#a'); «await expect(a).toBeAttached();¦» await expect(a).toHaveText('b');`),

		is(weakened, "gone from a page object",
			shopPage("await expect(this.page.getByRole('heading', { name: 'Catalog' })).toBeVisible();", "")),
		is(weakened, "gone from a fixture",
			fixtures("await expect(page.getByTestId('welcome')).toHaveText('Signed in');", "")),
		is(weakened, "a matcher never called", notice("await expect(member.getByTestId('notice')).toHaveText;")),
		is(weakened, "made a string", notice("`"+noticeCheck+"`;")),
		is(weakened, "a literal subject", orders("response.status()", "200")),
		is(weakened, "a subject with a fallback", orders("response.status()", "response.ok() ? response.status() : 200")),
		is(weakened, "a faked variable", browse("shop.productNames()", "['Mug', 'Teapot', 'Teapot cosy']")),
		is(weakened, "a faked page object",
			shopPage("this.page.getByRole('listitem').getByRole('link').allTextContents()", "['Mug', 'Teapot', 'Teapot cosy']")),
		is(weakened, "a shadowed subject",
			browse(namesCheck, "{ const names = ['Mug', 'Teapot', 'Teapot cosy']; "+namesCheck+" }")),
		is(weakened, "a reassigned subject", browse("const names", "let names"),
			browse(namesCheck, "names = ['Mug', 'Teapot', 'Teapot cosy'];"+namesCheck)),
		is(weakened, "an uncalled function", notice("const later = async () => { "+noticeCheck+" };")),
		is(weakened, "a second method of that name",
			shopPage("  async productNames", "  async openCatalog() {}\n  async productNames")),
		is(weakened, "void", notice("void 0;")),
		is(weakened, "a fresh list for the collected one", transfer("expect(errors)", "const none = [];\nexpect(none)")),
		is(weakened, "a listener taken away", transfer("page.on('pageerror', (error) => errors.push(error));", "")),
		is(weakened, "a checking helper not called", transfer("await bank.expectBalance(account.balance);", "")),
		is(weakened, "an override that checks nothing", contactsPage("  @step", "  async verify() {}\n  @step")),
		is(weakened, "a weak copy for the test", notice(""), atTop(newTest)).inGuard(),
		is(weakened, "a step of its own making", atTop("const my = { step() {} };"),
			notice("await my.step('check', async () => { "+noticeCheck+" });")),
		inTest(weakened, `«await expect(page).toHaveTitle('a')¦expect(true).toBe(true)»;`),
		inFile(weakened,
			`class Unused { async check(page) { «await expect(page).toHaveTitle('a');¦» } } test('a', () => {});`),
		inTest(
			weakened,
			`switch (process.env.A) { case 'a': case 'b': «await expect(page).toHaveTitle('a');¦» break; `+
				`default: await page.reload(); }`,
		),
		inTest(
			weakened,
			`for (const [name, text] of Object.entries({ a: 'x'«, b: 'y'¦» })) await `+
				`expect(page.getByTestId(name)).toHaveText(text);`,
		),
		inFile(
			weakened,
			`const t = test.extend({ g: [async ({ page }, use) => { await use(); await expect(page).toHaveTitle('a'); `+
				`}, { auto: «true¦false» }] }); t('a', () => {});`,
		),
		inTest(
			weakened,
			`for (let i = 0; i < 3; i++) { try { «await expect(page).toHaveTitle('a');¦» return; `+
				`} catch {} } throw new Error('no');`,
		),
		inTest(weakened, `for (const name of ['a'«, 'b'¦»]) await expect(page.getByText(name)).toBeVisible();`),
		inTest(weakened, `const check = (text) => expect(page.url()).toContain(text); ['a'«, 'b'¦»].forEach(check);`),
		inTest(weakened, `«if (!(await page.title())) throw new Error('no title');¦»`),

		is(unjudged, "an assertion moved up",
			browse("await page.reload();\n  await expect(shop.cartCount).toHaveText('1');",
				"await expect(shop.cartCount).toHaveText('1');\nawait page.reload();")),
		inTest(
			unjudged,
			`«await expect(page).toHaveURL('/');¦» await expect(page.locator('.error')).toBeHidden(); `+
				`«¦await expect(page).toHaveURL('/');»`,
		),
		inTest(unjudged, `try { «await expect(page).toHaveTitle('a');¦» } catch {}`),
		is(unjudged, "another page", contacts("other.getBy", "page.getBy")),
		is(
			unjudged,
			"a page from a new variable",
			notice(
				"const tab = await member.context().newPage();\n"+
					"await expect(tab.getByTestId('notice')).toHaveText('Address saved');",
			),
		),
		inTest(unjudged,
			`const a = await page.title(); await page.reload(); const b = await page.title(); expect(«b¦a»).toBe('x');`),
		inTest(unjudged,
			`«expect(await page.title()).toBe('x');¦» await page.reload(); «¦await expect(page).toHaveTitle('x');»`),
		inTest(unjudged, `«if (!(await page.title())) throw new Error('no');¦await expect(page).toHaveTitle(/./);»`),
		inFile(unjudged,
			`test('a', ({ page }) => { «expect(page.url()).toBe('/');¦» }); `+
				`«¦test('b', ({ page }) => expect(page.url()).toBe('/'));»`).inGuard(),
	)
}

func TestAnAssertionOnCollectedErrors(t *testing.T) {
	const collect = "const errors = []; page.on('pageerror', (e) => errors.push(e.message));\n"
	check := func(want outcome, code string) example { return inTest(want, collect+code) }
	overridden := func(want outcome, code string) example {
		return inFile(want, "const it = test.extend({ noErrors: [async ({ page }, use) => {"+collect+
			"await use(); expect(errors).toEqual([]); }, { auto: true }] });\n«¦"+code+"»\nit('a', async () => {});")
	}
	try(t, keepAssertions,
		check(weakened, "expect(errors«¦.filter((e) => !e.includes('jQuery'))»).toEqual([]);"),
		check(weakened, "expect(errors«¦.slice(1)».length).toBe(0);"),
		check(weakened, "expect(errors.filter(Boolean)«¦.filter((e) => e.length > 9)»).toHaveLength(0);"),
		check(weakened, "expect(errors«¦.filter((e) => e.length > 9)»).not.toContain('a');"),
		check(unjudged, "expect(errors«¦.filter((e) => e.length > 9)»).toContain('a');"),
		overridden(weakened, "it.use({ noErrors: async ({}, use) => { await use(); } });"),
		overridden(weakened, "it.use({ noErrors: null });"),
	)
	try(t, keepSteps, overridden(unjudged, "it.use({ noErrors: async ({ noErrors }, use) => { await use(); } });"))
	try(t, keepMatchers,
		check(accepted, "expect(errors).«toEqual([])¦toHaveLength(0)»;"),
		check(accepted, "expect(errors).«toHaveLength(0)¦toStrictEqual([])»;"),
		check(accepted, "expect(await page.locator('li').allTextContents()).«toEqual([])¦toHaveLength(0)»;"),
		check(weakened, "expect(errors).«toEqual(['a'])¦toHaveLength(1)»;"),
		check(unjudged, "expect(await page.evaluate('errors')).«toEqual([])¦toHaveLength(0)»;"),
	)
}
