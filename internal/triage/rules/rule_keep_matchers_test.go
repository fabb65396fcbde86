package rules

import "testing"

func TestKeepMatchers(t *testing.T) {
	try(t, keepMatchers,
		inTest(
			accepted,
			`«const label = await page.locator('#a').textContent(); `+
				`expect(label).toBe('Paid')¦await expect(page.locator('#a')).toHaveText('Paid')»;`,
		),
		inTest(accepted,
			`«expect(await page.locator('#a').isVisible()).toBe(true)¦await expect(page.locator('#a')).toBeVisible()»;`),
		inTest(accepted, `«expect(await page.isVisible('#a')).toBeFalsy()¦await expect(page.locator('#a')).toBeHidden()»;`),
		inTest(accepted,
			`«expect(await page.locator('#a').isEnabled()).toBe(false)¦await expect(page.locator('#a')).toBeDisabled()»;`),
		inTest(accepted,
			`«expect(await page.locator('#a').isChecked()).toBeTruthy()¦await expect(page.locator('#a')).toBeChecked()»;`),
		inTest(accepted,
			`«expect(await page.innerText('#a')).toContain('Paid')¦await expect(page.locator('#a')).toContainText('Paid')»;`),
		inTest(
			accepted,
			`«expect((await page.locator('#a').textContent())?.trim()).toEqual('Paid')¦await `+
				`expect(page.locator('#a')).toHaveText('Paid')»;`,
		),
		inTest(accepted,
			`«expect(await page.locator('li').count()).toBe(3)¦await expect(page.locator('li')).toHaveCount(3)»;`),
		inTest(accepted, `«expect((await page.$$('li')).length).toBe(3)¦await expect(page.locator('li')).toHaveCount(3)»;`),
		inTest(
			accepted,
			`«expect(await page.locator('li').count()).toBeGreaterThan(0)¦await `+
				`expect(page.locator('li').first()).toBeVisible()»;`,
		),
		inTest(
			accepted,
			`«expect(await page.locator('li').allTextContents()).toEqual(['a', 'b'])¦await `+
				`expect(page.locator('li')).toHaveText(['a', 'b'])»;`,
		),
		inTest(accepted,
			`«expect(await page.locator('#a').inputValue()).toBe('x')¦await expect(page.locator('#a')).toHaveValue('x')»;`),
		inTest(
			accepted,
			`«expect(await page.locator('a').getAttribute('href')).toBe('/x')¦await `+
				`expect(page.locator('a')).toHaveAttribute('href', '/x')»;`,
		),
		inTest(accepted, `«expect(page.url()).toContain('/cart')¦await expect(page).toHaveURL(/\/cart/)»;`),
		inTest(accepted, `«expect(await page.title()).toBe('Shop')¦await expect(page).toHaveTitle('Shop')»;`),
		inTest(accepted, `const r = await page.request.get('/'); «expect(r.ok()).toBeTruthy()¦await expect(r).toBeOK()»;`),
		inTest(accepted, `await «page.waitForSelector('.receipt')¦expect(page.locator('.receipt')).toBeVisible()»;`),
		inTest(accepted,
			`await «page.waitForSelector('.spinner', { state: 'hidden' })¦expect(page.locator('.spinner')).toBeHidden()»;`),
		inTest(accepted, `await «page.waitForURL¦expect(page).toHaveURL»('/cart');`),
		inTest(accepted, `await expect(page.locator('#a')).«not.toBeVisible¦toBeHidden»();`),
		inTest(accepted, `await expect(page.locator('#a')).«toContainText('Paid')¦toHaveText('Paid in full')»;`),
		inTest(accepted, `await expect(page.locator('#a')).«toBeAttached¦toBeVisible»();`),
		inTest(accepted, `expect(await page.evaluate('window.a')).«toBeTruthy()¦toBe(true)»;`),
		inTest(accepted, `await expect(page).toHaveTitle('a'«, { ignoreCase: true }¦»);`),
		inTest(accepted, `await expect(page.locator('#a')).«toBeHidden()¦toHaveCount(0)»;`),
		inTest(accepted, `expect(await page.evaluate('a')).«toBeDefined()¦toBe('a')»;`),
		inTest(accepted, `expect(await page.evaluate('a')).«toContain('a')¦toBe('ab')»;`),
		inTest(accepted, `expect(await page.evaluate('a')).«toBeGreaterThan(1)¦toBe(2)»;`),

		is(weakened, "contain for equal", account("toHaveText('Address saved')", "toContainText('Address saved')")),
		is(weakened, "resolves", browse(").toEqual(", ").resolves.not.toEqual(")),
		is(weakened, "not taken away", orders(".not.toContain", ".toContain")),
		is(weakened, "ignoreCase", account("'Address saved')", "'Address saved', { ignoreCase: true })")),
		inTest(
			weakened,
			`«expect(await page.locator('#a').textContent()).toBe('Paid')¦await `+
				`expect(page.locator('#a')).toContainText('Paid')»;`,
		),
		inTest(weakened,
			`«expect(await page.locator('#a').textContent()).toBe('Paid')¦await expect(page.locator('#a')).toBeVisible()»;`),
		inTest(weakened,
			`«expect(await page.locator('#a').isVisible()).toBe(true)¦await expect(page.locator('#a')).toBeHidden()»;`),
		inTest(weakened, `expect(await page.locator('#a').textContent()).«toBe('Paid')¦toBeTruthy()»;`),
		inTest(weakened, `await expect(page.locator('#a')).not.«toContainText¦toHaveText»('Error');`),
		inTest(weakened, `await expect(page.locator('#b')).«toBeVisible¦toBeTruthy»();`),
		inTest(weakened, `await expect(page.locator('#a')).«toBeVisible¦toBeAttached»();`),
		inTest(weakened,
			`«await expect(page.locator('li')).toHaveCount(3)¦expect(await page.locator('li').count()).toBeGreaterThan(0)»;`),
		inTest(weakened, `const r = await page.request.get('/'); expect(r.status()).«toBe(200)¦toBeLessThan(500)»;`),
		inTest(weakened, `expect(await page.evaluate('window.a')).«toEqual¦toMatchObject»({ a: 1 });`),
		inTest(weakened, `expect(await page.evaluate('a')).«toStrictEqual¦toEqual»({ a: 1 });`),

		is(unjudged, "poll", orders("expect(response.status())", "await expect.poll(() => response.status())")),
		inTest(unjudged, `await «expect(page.locator('#a')).toBeVisible()¦page.locator('#a').waitFor()»;`),
		inTest(unjudged, `await expect(page.locator('#a')).«toBeVisible()¦toHaveText('Paid')»;`),
		inTest(unjudged, `«¦await page.reload();» await expect(page.locator('#a')).«toBeVisible¦toBeHidden»();`),
	)
}
