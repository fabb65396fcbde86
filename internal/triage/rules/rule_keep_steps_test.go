package rules

import "testing"

func TestKeepSteps(t *testing.T) {
	try(t, keepSteps,
		is(accepted, "a boxed step", notice("await test.step('check', async () => { "+noticeCheck+" }, { box: true });")),
		is(accepted, "a wait for an element",
			beforeNotice("await member.getByTestId('notice').waitFor({ state: 'visible' });")),
		is(accepted, "a wait for the address", beforeNotice("await member.waitForURL('**/account');")),
		is(accepted, "a wait for a response",
			checkout(placeOrder, "const saved = page.waitForResponse((r) => r.url().includes('/api/orders') && r.ok());\n"+
				placeOrder+"\nawait saved;")),
		is(accepted, "a step around it", notice("await test.step('check', async () => { "+noticeCheck+" });")),
		is(accepted, "logging taken away", orders("console.log(`called the orders API with token ${apiToken}`);", "")),
		is(accepted, "the page fixture added",
			cart("{ tag: '@smoke' }, async ({ shop })", "{ tag: '@smoke' }, async ({ page, shop })")),
		inTest(accepted, `«await page.waitForSelector('#go');¦» await page.click('#go');`),
		inFile(
			accepted,
			`«¦async function open(p, path) { await p.goto(path); await expect(p).toHaveURL(path); `+
				`}» test('a', async ({ page }) => { «await page.goto('/a'); `+
				`await expect(page).toHaveURL('/a');¦await open(page, '/a');» });`,
		),
		inFile(
			accepted,
			`«¦test.beforeEach(async ({ page }) => { await page.goto('/'); `+
				`});» test('a', async ({ page }) => { «await page.goto('/');¦» await expect(page).toHaveTitle('a'); });`,
		),
		inFile(
			accepted,
			`«¦class Login { constructor(private page) {} name = this.page.getByLabel('Name'); `+
				`async as(who) { await this.name.fill(who); `+
				`} }» test('a', async ({ page }) => { await «page.getByLabel('Name').fill¦new Login(page).as»('Ada'); });`,
		),
		inFile(
			accepted,
			`const t = test«¦.extend({ shop: async ({ page }, use) => { await page.goto('/'); await use(page); } })»; `+
				`t('a', async ({ «page¦shop: page» }) => { «await page.goto('/');¦» await expect(page).toHaveTitle('a'); });`,
		),
		inFile(
			accepted,
			`async function open(p«¦, { fresh = false } = {}») { «¦if (fresh) await p.reload();» await p.goto('/'); `+
				`} test('a', async ({ page }) => { await open(page); });`,
		),

		inFile(unjudged, `test.«afterEach¦afterAll»(({ page }) => expect(page).toHaveTitle('a')); test('a', () => {});`),
		is(unjudged, "an exit", beforeNotice("process.exit(0);")),
		is(unjudged, "a helper's argument", transfer("money(1000)", "money(100)")),
		is(unjudged, "a hook taken away", transfer("await page.goto('/transfer');", "")),
		is(unjudged, "other input", cart("{ mug: 2 }", "{ mug: 4 }")),
		is(unjudged, "another address", orders("goto('/orders')", "goto('data:text/html,<p>')")),
		is(unjudged, "another endpoint", orders("'/api/orders'", "'/health'")),
		is(unjudged, "another user", settings("robin@example.com", "admin@example.com")),
		is(unjudged, "a step left out", browse("await page.reload();", "")),
		is(unjudged, "a step added", beforeNotice("await member.reload();")),
		is(unjudged, "another action", checkout(".check()", ".hover()")),
		is(unjudged, "a fixture switched on", checkout("({ page })", "({ page, member })")),
		is(unjudged, "the page fixture replaced",
			fixtures("  member: async", "  page: async ({}, use) => use({}),\n  member: async")),
		is(unjudged, "a value read before the step", beforeNotice("const made = shop.prepare();")),
		is(unjudged, "a second field of that name",
			shopPage("    this.page = page;", "    this.page = page;\n    this.add = () => {};")),
		is(unjudged, "use with other options",
			checkout("actionTimeout: 0", "actionTimeout: 0, baseURL: 'http://127.0.0.1:1'")),
		is(unjudged, "serial mode", checkout("timeout: 15_000", "timeout: 15_000, mode: 'serial'")),
		is(unjudged, "an optional call", browse("await shop.add('cosy')", "await shop.added?.('cosy')")),
		is(unjudged, "an exit as a wait's predicate", beforeNotice("await member.waitForRequest(process.exit);")),
		is(unjudged, "an import from the application", atTop("import '../app/server';")),
		inTest(unjudged,
			`await page.goto('/'); «¦await page.getByLabel('Phone').fill('1');» await expect(page).toHaveTitle('a');`),
		inTest(unjudged,
			`«await page.click('#a'); await page.fill('#b', 'x')¦await page.fill('#b', 'x'); await page.click('#a')»;`),
		inFile(unjudged, `test('a', async ({ page«¦, admin» }) => { await page.reload(); });`),
		inFile(unjudged,
			`const t = test.extend({ locale: ({}, use) => use('«de¦en»') }); t('a', ({ page }) => page.reload());`),
		inFile(unjudged,
			`const t = test.extend({ a: async ({ page }) => {} }); t('a', ({ page, a }) => page.goto('«/a¦/b»'));`),
		inFile(unjudged,
			`const t = pw.mergeTests(test, test.extend({ a: ({}, use) => use('«/a¦/b»') })); `+
				`t('a', ({ page, a }) => page.goto(a));`),
		inTest(unjudged, `for (const key in await page.evaluate('a')) await page.goto(«key¦'/'»);`),
		inTest(unjudged, `let i = 0; do { await page.goto('«/a¦/b»'); } while (i++ < 3);`),
		inFile(unjudged,
			`import { Base } from 'base'; class A extends Base { go() { return super.«go¦stop»(); } } `+
				`test('a', ({ page }) => new A(page).go());`),
		inTest(unjudged, `while (await page.title()) await page.goto('«/a¦/b»');`),
	)
}
