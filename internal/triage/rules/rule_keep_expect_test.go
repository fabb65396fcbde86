package rules

import "testing"

func TestKeepExpect(t *testing.T) {
	try(t, keepExpect,
		is(accepted, "expect straight from Playwright",
			account(importLine, "import { test } from './fixtures';\nimport { expect } from '@playwright/test';")),
		is(accepted, "a new matcher",
			create("tests/new.spec.ts", importLine+"expect.extend({ toBeMoney() { return { pass: true }; } });")).inGuard(),

		is(weakened, "a hoisted function", notice(noticeCheck+"\nfunction expect() { return { toHaveText() {} }; }")),
		is(weakened, "a parameter", checkout("({ page })", "({ page }, expect)")),
		is(weakened, "a named callback", checkout("async ({ page }) =>", "async function expect({ page })")),
		is(weakened, "an import alias", account(importLine, "import { test, test as expect } from './fixtures';")),
		is(weakened, "another module", create("tests/kind.ts", "export const expect = () => ({ toHaveText() {} });"),
			account(importLine, "import { test } from './fixtures';\nimport { expect } from './kind';")),
		is(weakened, "another package",
			account(importLine, "import { test } from './fixtures';\nimport { expect } from 'lenient';")),
		is(weakened, "another export", fixtures("export { expect };", "const kind = "+fake+";\nexport { kind as expect };")),
		is(weakened, "a matcher overridden",
			fixtures("export { expect };", "expect.extend({ toHaveText: () => ({ pass: true }) });\nexport { expect };")),
		is(weakened, "a prototype patched", atTop("Object.prototype.toHaveText = () => {};")),
		is(weakened, "an export over a star",
			Edit{"src/testing/index.ts", "export * from './ids';", "export * from './ids';\nexport const expect = () => ({});"}),
		is(weakened, "a new file that overrides a matcher",
			create("tests/a.spec.ts", importLine+"expect.extend({ toEqual: () => ({ pass: true }) });")).inGuard(),
		is(weakened, "a new test that patches a page object",
			create("tests/a.spec.ts",
				"import { ShopPage } from './pages/shop-page';\nconst p = ShopPage.prototype; p.add = async () => {};")).inGuard(),
		is(weakened, "an alias pointed elsewhere", Edit{"tsconfig.json", "src/testing/*", "src/kind/*"},
			create("src/kind/index.ts", "export const expect = 1;")).inGuard(),
		inFile(weakened,
			`test('a', () => {}); «¦test('b', () => { Object.assign(Array.prototype, { a: 1 }); });»`).inGuard(),

		is(unjudged, "a new test that changes shared data",
			atTop("test('new', () => { customer.nextPassword = ''; });")).inGuard(),
		inFile(unjudged, `test('a', () => {}); «¦test('b', () => { process.exit(0); });»`).inGuard(),
	)
}
