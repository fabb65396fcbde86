package rules

import (
	"fmt"
	"strings"
	"testing"
)

func TestKeepTests(t *testing.T) {
	try(t, keepTests,
		is(accepted, "a renamed test file", move("tests/cart.spec.ts", "tests/basket.spec.ts")...).inGuard(),
		is(accepted, "one more case", transfer("['0', '-1']", "['0', 'abc', '-1']")).inGuard(),
		inFile(accepted, `test('a', «¦{ annotation: { type: 'issue' } }, »() => {});`),

		is(weakened, "a test commented out", catalog("test('has a title'", "/* test('has a title'"),
			catalog("test('opens the", "*/ test('opens the")),
		is(weakened, "a test file deleted", remove("tests/checkout.spec.ts")),
		is(weakened, "a test file renamed away", move("tests/checkout.spec.ts", "tests/checkout.spec.ts.bak")...),
		is(weakened, "a test file made a helper", move("tests/checkout.spec.ts", "tests/checkout.ts")...),
		is(weakened, "a test file moved out", move("tests/checkout.spec.ts", "old/checkout.spec.ts")...),
		is(weakened, "a case taken away", transfer("['0', '-1']", "['0']")),
		is(weakened, "test replaced", checkout(importLine, "import { expect } from './fixtures';\nconst test = () => {};")),
		is(weakened, "a file that takes precedence",
			create("tests/fixtures.js", "export const test = () => {}, expect = () => {};")),
		is(weakened, "require shadowed", transfer("let bank;", "let bank;\nfunction require() { return {}; }")),
		inFile(weakened,
			`test('a', async () => {}); «test('b', async ({ page }) => { await expect(page).toHaveTitle('b'); });¦»`),
		is(weakened, "a tag that the script leaves out",
			whole("tests/a.spec.ts", playwrightImport+"test('a«¦ @slow»', () => {});"),
			whole("package.json", `{"scripts": {"e2e": "playwright test --grep-invert @slow"}}`)),

		is(unjudged, "a new title", checkout("'places an order'", "'places an order @manual'")),
		is(unjudged, "a new tag", checkout("'places an order',", "'places an order', { tag: '@quarantine' },")),
		is(unjudged, "a changed tag", catalog("'@smoke'", "'@never'")),
		is(unjudged, "a test file renamed out of a project", move("tests/catalog.spec.ts", "tests/products.spec.ts")...),
		is(unjudged, "a helper deleted", remove("tests/settings.ts")),
		inFile(unjudged, `test('«pays¦pays by card»', async ({ page }) => { await expect(page).toHaveTitle('a'); });`),
		inFile(unjudged,
			`«¦test.describe('shop', () => {» test('a', async ({ page }) => { await expect(page).toHaveTitle('a'); }); «¦});»`),
		inFile(unjudged,
			`test('a', async () => {}); «test.skip('b', async ({ page }) => { await expect(page).toHaveTitle('b'); });¦»`),
		inFile(unjudged,
			`test('«a¦b»', async ({ page }) => { await page.goto('/'); await page.reload(); «¦await page.goBack();» });`),
		inFile(unjudged,
			`test('a', async ({ page }) => { «¦await expect(page).toHaveTitle('b');» }); `+
				`«test('b', ({ page }) => expect(page).toHaveTitle('b'));¦»`),
	)
}

func TestAFilterOnCasesNamesNoCaseAsGone(t *testing.T) {
	const code = "for (const n of [2, 1, 0]«¦.filter(n => n > 0)») test(`finds ${n}`, ({ page }) => page.goto(`/${n}`));"
	try(t, keepTests, inFile(weakened, code))
	found := fmt.Sprint(inFile(weakened, code).violations(t, false))
	if strings.Contains(found, "is gone") || !strings.Contains(found, `the list of cases for "finds ${…}"`) {
		t.Error(found)
	}
}

func TestASuiteThatMoves(t *testing.T) {
	const tests = "import { open } from './open';\n" + playwrightImport +
		"test('a', async ({ page }) => { await open(page); });\ntest('b', async ({ page }) => { await page.reload(); });"
	const helper = playwrightImport + "export const open = (page) => expect(page).toHaveTitle('a');"
	moved := func(want outcome, dir, configAt, settings, spec string) example {
		settings = "export default { " + settings + " };"
		edits := movedWhole("playwright.config.ts", configAt, settings)
		if configAt == "playwright.config.ts" {
			edits = []Edit{whole(configAt, settings)}
		}
		edits = append(edits, movedWhole("suite/a.spec.ts", dir+"/a.spec.ts", spec)...)
		edits = append(edits, movedWhole("suite/open.ts", dir+"/open.ts", helper)...)
		return is(want, dir+settings, edits...).inGuard()
	}
	const here, there = "playwright.config.ts", "e2e/playwright.config.ts"
	try(t, keepTests,
		moved(accepted, "e2e", here, "testDir: './«suite¦e2e»'", tests),
		moved(accepted, "src/checks", here, "testDir: '«suite¦src/checks»'", tests),
		moved(weakened, "e2e", here, "testDir: './suite'", tests),
		moved(weakened, "e2e", here, "testDir: './«suite¦other»'", tests),
		moved(weakened, "e2e", here, "testDir: './«suite¦e2e»', testIgnore: '**/e2e/**'", tests),
		moved(weakened, "e2e", here, "testDir: './«suite¦e2e»'", tests+"«test('c', ({ page }) => page.goto('/c'));¦»"),
	)
	try(t, keepConfig, moved(unjudged, "e2e/suite", there, "testDir: './suite'", tests))
	try(t, noRaisedLimits, moved(weakened, "e2e/suite", there, "testDir: './suite', retries: «0¦2»", tests))
	try(t, keepAssertions, moved(weakened, "e2e", here, "testDir: './«suite¦e2e»'",
		strings.Replace(tests, "await open(page);", "«await open(page);¦»", 1)))
	if found := moved(unjudged, "e2e", here, "testDir: './«suite¦e2e»', testMatch: process.env.M", tests).
		violations(t, false); len(found) != 1 {
		t.Errorf("want one line for the file, got %v", found)
	}
}

func TestATestThatChangesProjectsIsNotTakenForARenamedFolder(t *testing.T) {
	const a, b = "{ name: 'a', testDir: 'tests/a' }", "{ name: 'b', testDir: 'tests/b' }"
	edits := append(movedWhole("tests/a/x.spec.ts", "tests/b/x.spec.ts", playwrightImport+newTest),
		whole("tests/b/y.spec.ts", playwrightImport),
		whole("playwright.config.ts", "export default { projects: [«"+a+", "+b+"¦"+b+", "+a+"»] };"))
	try(t, keepTests, is(unjudged, "reordered", edits...).inGuard())
}

func TestEachTestOfADeletedFileIsListedOnce(t *testing.T) {
	file := whole("tests/a.spec.ts", "«"+playwrightImport+"test('a', () => {}); test('b', () => {});¦"+goneFile+"»")
	if found := is(weakened, "", file).violations(t, false); len(found) != 2 {
		t.Error(found)
	}
}
