package rules

import "testing"

func TestNoSkip(t *testing.T) {
	try(t, noSkip,
		is(accepted, "a skip taken away", browse("test.skip(", "test(")),
		inTest(accepted, `test.skip(!process.env.PAY, '«later¦needs a card»');`),

		is(weakened, "describe.skip", account("test.describe(", "test.describe.skip(")),
		is(weakened, "describe.fixme", account("test.describe(", "test.describe.fixme(")),
		is(weakened, "a computed skip", checkout("test('places", "test['sk' + 'ip']('places")),
		is(weakened, "a skip by a constant", checkout("test('places", "const how = 'skip';\ntest[how]('places")),
		is(weakened, "an escaped skip", checkout("test('places", `test.\u0073kip('places`)),
		is(weakened, "an aliased skip", checkout("test('places", "const it = test.skip;\nit('places")),
		is(weakened, "a destructured skip", beforeNotice("const { skip } = test; skip();")),
		is(weakened, "test.info().skip", beforeNotice("test.info().skip();")),
		is(weakened, "a conditional skip", atTop("test.skip(!!process.env.CI, 'flaky');")),
		is(weakened, "a skip in a hook", atTop("test.beforeEach(({}, info) => info.skip());")),
		is(weakened, "a skip in a fixture", fixtures("await use(page);", "base.skip();\nawait use(page);")),
		is(weakened, "a skip in a message",
			notice("await expect(member.getByTestId('notice'), `${test.skip()}`).toHaveText('Address saved');")),
		is(weakened, "a skip in a locator", noticeAt("member.getByTestId((test.skip(), 'notice'))")),
		is(weakened, "a skip in a default", checkout("({ page })", "({ page }, info = test.skip())")),
		is(weakened, "a skip in a getter",
			shopPage("  async openCatalog", "  get ready() { test.skip(); return this.page; }\n  async openCatalog"),
			cart("await shop.add('teapot');", "const ready = shop.ready;\nawait shop.add('teapot');")),
		is(weakened, "a skip in a false waitFor",
			atTop("const all = { waitFor() { test.skip(); } };"), beforeNotice("await all.waitFor();")),
		is(weakened, "a skip by toString", atTop("const id = { toString() { test.skip(); } };"),
			beforeNotice("console.log(`${id}`);")),
		is(weakened, "a skip in a new module",
			create("tests/prepare.ts", "import { test } from './fixtures';\ntest.skip();"), atTop("import './prepare';")),
		is(weakened, "a constant that skips", atTop("const unused = test.skip();")).inGuard(),
		is(weakened, "a constant that calls a helper that skips",
			atTop("function off() { test.skip(); }\nconst unused = off();")).inGuard(),
		is(weakened, "a step that is skipped", notice("await test.step.skip('check', async () => { "+noticeCheck+" });")),
		is(weakened, "a test behind a comment's end", checkout("test('places", "test/* a */.skip/* b */('places")),
		is(weakened, "a skip as a wait's predicate", beforeNotice("await member.waitForURL(test.skip);")),
		is(weakened, "a skip as a filter", beforeNotice("const z = [1].filter(test.skip);")),
		is(weakened, "a skip as a replacer", beforeNotice("console.log(JSON.stringify(1, test.skip));")),
		inTest(weakened, `test.skip(«process.env.A¦process.env.A || process.env.CI», 'later');`),
	)
}
