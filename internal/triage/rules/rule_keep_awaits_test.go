package rules

import "testing"

func TestKeepAwaits(t *testing.T) {
	try(t, keepAwaits,
		is(accepted, "resolves", browse("expect(names).toEqual", "await expect(names).resolves.toEqual")),
		is(accepted, "await in the assertion", browse("expect(names)", "expect(await names)")),
		is(accepted, "await and inline", browse("const names = shop.productNames();", ""),
			browse("expect(names)", "expect(await shop.productNames())")),
		is(accepted, "await and rename", browse("const names = shop", "const titles = await shop"),
			browse("expect(names)", "expect(titles)")),
		is(accepted, "return await", shopPage("return this.page", "return await this.page")),
		is(accepted, "an assertion awaited",
			transfer("expect(page.getByRole('alert'))", "await expect(page.getByRole('alert'))")),
		inTest(accepted, "await page.getByRole('button', { name: '«Pay¦Send» $25' }).click();"),
		inTest(accepted, "await page.getByRole('row', { name: 'Ada' }).getByText('«Delete¦Remove»').click();"),
		inTest(accepted, "await page.«locator('.form .go')¦getByTestId('submit')».click();"),
		inTest(accepted, "await expect(page.getByRole('button', { name: '«Pay¦Send»' })).toBeEnabled();"),
		inTest(accepted, "await expect(page.«getByText('Hi')¦getByRole('heading', { name: 'Hi there' })»).toBeVisible();"),
		inTest(accepted, "const b = page.getByLabel('«Name¦Who»'); await expect(b).toBeVisible(); await b.fill('a');"),
		inTest(accepted, "const p = await page.locator('.«price¦cost»').allTextContents(); expect(p).toEqual(['1', '2']);"),
		inTest(accepted, `«await ¦»expect(await page.title()).toBe('a');`),

		is(weakened, "a stored promise",
			notice("const pending = expect(member.getByTestId('notice')).toHaveText('Address saved');")),
		is(weakened, "an action not awaited", checkout(placeOrder, placeOrder[6:])),
		is(weakened, "a step not awaited", notice("test.step('check', async () => { "+noticeCheck+" });")),
		is(weakened, "a helper not awaited",
			catalog("await shop.openCatalog();\n  await expect", "shop.openCatalog();\n  await expect")),
		is(weakened, "a helper made async", bankPage("  checkOrder", "  async checkOrder")),
		is(weakened, "resolves with no await", browse(").toEqual(", ").resolves.toEqual(")),
		inTest(
			weakened,
			`«for (const n of ['a', 'b']) {¦['a', 'b'].forEach(async (n) => {» await `+
				`expect(page.getByText(n)).toBeVisible(); }«¦)»;`,
		),
		inTest(weakened, `expect(«await ¦»page.locator('#a').isVisible()).toBeTruthy();`),
		inTest(weakened, `const n = «await ¦»page.locator('li').count(); expect(n + 1).toBe(2);`),
		inTest(weakened, `«await ¦»expect(page.goto('/x')).rejects.toThrow();`),

		inTest(unjudged, `await page.goto('/'); «¦expect(page).toHaveTitle('a');»`),
	)
}
