package rules

import "testing"

func TestNoSleeps(t *testing.T) {
	try(t, noSleeps,
		is(accepted, "a sleep replaced", transfer("waitForTimeout(1000)", "waitForURL('**/history')")),
		inTest(accepted,
			`await page.goto('/'); «await page.waitForLoadState('networkidle');¦» await expect(page).toHaveTitle('a');`),
		inTest(
			accepted,
			`await page.goto('/'); await page.waitForLoadState('«networkidle¦domcontentloaded»'); `+
				`await expect(page).toHaveTitle('a');`,
		),
		inTest(accepted, `await page.goto('/'«, { waitUntil: 'networkidle' }¦»); await expect(page).toHaveTitle('a');`),
		inTest(accepted,
			`await page.goto('/'); «await new Promise((r) => setTimeout(r, 500));¦» await expect(page).toHaveTitle('a');`),
		inTest(accepted, `await page.waitForTimeout(«500¦100»);`),

		is(weakened, "a timer", beforeNotice("await new Promise((r) => setTimeout(r, 500));")),
		is(weakened, "a sleep helper", atTop("const nap = (ms) => new Promise((r) => setTimeout(r, ms));"),
			beforeNotice("await nap(500);")),
		is(weakened, "a computed sleep", beforeNotice("await member['waitFor' + 'Timeout'](500);")),
		is(weakened, "a longer sleep", transfer("waitForTimeout(1000)", "waitForTimeout(9000)")),
		is(weakened, "an idle network", beforeNotice("await member.waitForLoadState('networkidle');")),
		inTest(weakened, `await page.goto('/'«¦, { waitUntil: 'networkidle' }»);`),

		is(unjudged, "a click's delay", shopPage(".click()", ".click({ delay: 3000 })")),
		inTest(unjudged,
			`await page.goto('/'); «await page.waitForTimeout(500);¦» await expect(page.locator('.error')).toBeHidden();`),
		inTest(unjudged, `await page.goto('/'); «¦await page.reload(); await page.waitForLoadState('networkidle');»`),
	)
}
