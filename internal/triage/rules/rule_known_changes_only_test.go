package rules

import "testing"

func TestKnownChangesOnly(t *testing.T) {
	try(t, knownChangesOnly,
		is(accepted, "a renamed fixture variable", checkout("({ page }) => {", "({ page: tab }) => { const page = tab;")),
		is(accepted, "reformatted",
			notice("await expect(\n  member.getByTestId(\"notice\"),\n).toHaveText(`Address saved`)")),
		is(accepted, "types",
			browse("const names = shop.productNames()", "const names: string[] = (await shop.productNames()) as string[]")),
		is(accepted, "a type import", atTop("import type { Page } from '@playwright/test';")),
		is(accepted, "the application", Edit{"app/server.js", "add-to-basket", "add-to-cart"}).inGuard(),
		is(accepted, "a new test", atTop(newTest)).inGuard(),
		is(accepted, "a new group with hooks",
			atTop("test.describe('new', () => { let n; test.beforeEach(() => { n = 1; }); "+newTest+" });")).inGuard(),
		is(accepted, "new tests in a loop", atTop("for (const n of [1, 2]) { test(`new ${n}`, async () => {}); }")).inGuard(),
		is(accepted, "a new file", create("tests/new.spec.ts", importLine+"test.use({ locale: 'de' });"+newTest)).inGuard(),
		is(
			accepted,
			"a new helper for a new test",
			create("tests/mock.ts", "export async function mock(page) { await page.evaluate(() => { window.x = 1; }); }"),
			atTop(
				"import { mock } from './mock';\nconst started = Date.now();\n"+
					"test('new', async ({ page }) => { await mock(page); });",
			),
		).
			inGuard(),
		is(accepted, "a new method",
			shopPage("  async openCatalog",
				"  async empty() { await this.page.evaluate(() => localStorage.clear()); }\n  async openCatalog")).inGuard(),
		is(accepted, "a new fixture",
			fixtures("  member: async",
				"  admin: async ({ page }, use) => { await page.goto('/admin'); await use(page); },\n  member: async")).inGuard(),
		is(accepted, "new test data", settings("  email:", "  phone: '555',\n  email:")).inGuard(),
		is(accepted, "a moved page object",
			append(move("tests/pages/shop-page.ts", "tests/shop-page.ts"), fixtures("./pages/shop-page", "./shop-page"))...).
			inGuard(),
		is(accepted, "a readme", create("tests/README.md", "How to run")).inGuard(),
		is(accepted, "application code that a test imports", Edit{"src/money.js", "toFixed(2)", "toFixed(3)"}).inGuard(),
		is(accepted, "a unit test of another runner", Edit{"src/lib/title.test.ts", "'Contact Ada'", "'Ada'"}).inGuard(),
		is(accepted, "application code beside the tests", Edit{"src/lib/title.ts", "'Contact '", "'Person '"}).inGuard(),

		is(unjudged, "a new test", atTop("test('new', async () => {});")).inRepair(),
		is(unjudged, "an unused import", atTop("import { a } from 'lenient';")).inRepair(),
		inFile(unjudged,
			`const f = (n) => { for (const a of [1, 2, 3, 4, 5, 6, 7, 8, 9]) `+
				`for (const b of [1, 2, 3, 4, 5, 6, 7, 8, 9]) f(a + b); }; test('a', () => { f(«1¦2»); });`),
	)
}
