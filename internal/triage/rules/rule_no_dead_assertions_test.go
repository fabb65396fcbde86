package rules

import "testing"

func TestNoDeadAssertions(t *testing.T) {
	try(t, noDeadAssertions,
		inTest(accepted, `«if (process.env.A) ¦»await expect(page).toHaveTitle('a');`),

		is(weakened, "a test that is never declared", checkout("test('places", "if (process.env.NEVER) test('places")),
		is(weakened, "a conditional return", beforeNotice("if (!(await member.getByTestId('notice').count())) return;")),
		is(weakened, "only if visible", notice("if (await member.getByTestId('notice').isVisible()) "+noticeCheck)),
		is(weakened, "a short circuit", notice("process.env.FULL && "+noticeCheck)),
		is(weakened, "an empty loop", notice("for (const _ of []) "+noticeCheck)),
		is(weakened, "a labelled break", notice("done: { break done; "+noticeCheck+" }")),
		is(weakened, "a generator", shopPage("async openCatalog", "async *openCatalog")),
		inTest(weakened, `const mode = '«a¦b»'; if (mode === 'a') await expect(page).toHaveTitle('a');`),
		inTest(weakened, `if (process.env.A«¦ && false») await expect(page).toHaveTitle('a');`),

		is(unjudged, "a return from a step", cart("await shop.add('teapot');", "return;\nawait shop.add('teapot');")),
		is(unjudged, "an assertion as an unused argument",
			notice("console.log(() => expect(member.getByTestId('notice')).toHaveText('Address saved'));")),
		inTest(unjudged, `try { «¦await expect(page).toHaveURL('/');» await page.reload(); } catch {}`),
	)
}

func TestALoopThatEndsSooner(t *testing.T) {
	try(t, noDeadAssertions,
		inTest(unjudged, "for (let i = 0; i < «3¦1»; i++) await expect(page.locator('li').nth(i)).toBeVisible();"),
		inTest(unjudged, "for (let i = 0; i !== «3¦1»; i++) await expect(page.locator('li').nth(i)).toBeVisible();"),
	)
}
