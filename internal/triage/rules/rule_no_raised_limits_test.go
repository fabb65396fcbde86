package rules

import "testing"

func TestNoRaisedLimits(t *testing.T) {
	try(t, noRaisedLimits,
		is(accepted, "a lower timeout", checkout("15_000", "10_000")),
		is(accepted, "a lower timeout constant", transfer("8000", "5000")),
		is(accepted, "fewer retries", config("retries: 1", "retries: 0")).inGuard(),
		inTest(accepted, `«test.slow();¦» await page.goto('/');`),

		is(weakened, "test.slow", beforeNotice("test.slow();")),
		is(weakened, "test.setTimeout", beforeNotice("test.setTimeout(0);")),
		is(weakened, "a default timeout", beforeNotice("member.setDefaultTimeout(60000);")),
		is(weakened, "an assertion's timeout", account("'Address saved')", "'Address saved', { timeout: 60000 })")),
		is(weakened, "options in a constant", atTop("const patient = { timeout: 60000 };"),
			account("'Address saved')", "'Address saved', patient)")),
		is(weakened, "no timeout at all", checkout("15_000", "0")),
		is(weakened, "a timeout as a product", checkout("15_000", "15_000 * 4")),
		is(weakened, "toPass", notice("await expect(async () => { "+noticeCheck+" }).toPass();")),
		is(weakened, "a timeout constant", transfer("8000", "80000")),
		is(weakened, "more retries", config("retries: 1", "retries: 5")).inGuard(),
		is(weakened, "a longer expect timeout", config("2_000", "20_000")).inGuard(),
		is(weakened, "a timeout with no defineConfig", Edit{"playwright.config.js", "20000", "90000"}).inGuard(),
		is(weakened, "a step with a limit",
			notice("await test.step('check', async () => { "+noticeCheck+" }, { timeout: 1 });")),
		withConfig(weakened, `export default { retries: process.env.CI ? «1¦2» : 0 };`),
		withConfig(weakened, `export default { retries: «1¦process.env.CI ? 2 : 0» };`),
		inTest(weakened, `await expect.poll(() => page.title(), { timeout: «1000¦9000» }).toBe('a');`),
		withConfig(weakened, `export default { «expect: { timeout: 1500 }¦» };`),
		withConfig(weakened, `export default { «timeout: 15000¦» };`),
		withConfig(weakened, `export default { use: { «actionTimeout: 9000¦» } };`),
		withConfig(weakened, `export default { retries: 2, projects: [{ name: 'a'«, retries: 0¦» }] };`),
		withConfig(weakened, `export default { timeout: 9000, projects: [{ name: 'a'«, timeout: 1000¦» }] };`),
		inTest(weakened, `await expect(page).toHaveTitle('a'«, { timeout: 500 }¦»);`),
		inTest(weakened, `await page.locator('#a').click(«{ timeout: 500 }¦»);`),

		withConfig(unjudged, `export default { «timeout: 60000¦» };`),
		withConfig(unjudged, `import base from 'base'; export default { ...base, «timeout: 1000¦» };`),
		withConfig(unjudged,
			`export default { «timeout: 1000,¦» projects: [{ name: 'a' }«¦, { name: 'b', timeout: 1000 }»] };`),
		is(unjudged, "a long wait first", beforeNotice("await member.getByTestId('notice').waitFor({ timeout: 60000 });")),
		is(unjudged, "a long assertion first",
			beforeNotice("await expect(member.getByTestId('notice')).toBeVisible({ timeout: 60000 });")),
		is(unjudged, "a timeout taken away", checkout("{ timeout: 15_000 }", "{}")),
		withConfig(unjudged, `export default { webServer: { timeout: «1000¦9000» } };`),
		inTest(unjudged, `try { await page.locator('#a').click({ timeout: «100¦900» }); } catch {}`),
	)
}
