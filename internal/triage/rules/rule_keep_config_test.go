package rules

import "testing"

func TestKeepConfig(t *testing.T) {
	try(t, keepConfig,
		is(accepted, "output settings", config("workers: 1", "workers: 4"),
			config("[['line'], ", "[['dot'], ['html'], "), config("'only-on-failure'", "'on'")).inGuard(),
		is(accepted, "another results folder", config("  workers: 1,", "  workers: 1, outputDir: './out',")).inGuard(),
		is(accepted, "another browser",
			config("  projects: [", "  projects: [\n{ name: 'firefox', use: { browserName: 'firefox' } },")).inGuard(),
		withConfig(accepted, `«¦import os from 'os';» export default {};`),

		is(weakened, "testIgnore", config("  timeout: 30_000,", "  timeout: 30_000, testIgnore: /checkout/,")).inGuard(),
		is(weakened, "grepInvert", config("  workers: 1,", "  workers: 1, grepInvert: /order/,")).inGuard(),
		is(weakened, "another test folder", config("'./tests'", "'./tests/pages'")).inGuard(),
		is(weakened, "a project taken away",
			config("{ name: 'desktop', use: { viewport: { width: 640, height: 400 } } },", "")).inGuard(),
		is(weakened, "snapshots ignored", config("  workers: 1,", "  workers: 1, ignoreSnapshots: true,")).inGuard(),
		is(weakened, "the config deleted", remove("playwright.config.ts")).inGuard(),
		is(weakened, "results written over tests",
			config("  workers: 1,", "  workers: 1, outputDir: './tests/pages',")).inGuard(),
		withConfig(weakened, `export default { «¦testMatch: /smoke/» };`),
		withConfig(weakened, `export default { testDir: path.join(__dirname, '«tests¦none»') };`),
		withConfig(weakened, `export default { projects: [{ name: 'a'«¦, grep: /a/» }] };`),

		is(unjudged, "a renamed project", config("name: 'desktop'", "name: 'wide'")).inGuard(),
		is(unjudged, "another server", config("node app/server.js", "node mock.js")).inGuard(),
		is(unjudged, "a reporter of its own", config("['line']", "['./green.ts']")).inGuard(),
		is(unjudged, "a helper of the config", Edit{"chromium.ts", "'--disable-sync'", "'--disable-web-security'"}).inGuard(),
		is(unjudged, "a rival config", create("playwright.config.js", "module.exports = {};")).inGuard(),
		is(unjudged, "the global setup", Edit{"support/global-setup.js", `"1"`, `"0"`}).inGuard(),
		is(unjudged, "a reporter by its full path", config("['line']", "[`${__dirname}/green.ts`]")).inGuard(),
		is(unjudged, "an ignored folder with no tests",
			config("  workers: 1,", "  workers: 1, testIgnore: '**/drafts/**',")).inGuard(),
		is(unjudged, "a file that the config names",
			whole("playwright.config.ts", "export default { use: { storageState: 'state.json' } };"),
			whole("state.json", `{"cookies": [«¦1»]}`)).inGuard(),
		withConfig(unjudged, `«¦process.env.PAY = '';» export default {};`),
		withConfig(unjudged, `export default { testMatch: «/spec/¦process.env.MATCH» };`),
	)
}

func withConfig(want outcome, code string) example {
	return is(want, code, whole("playwright.config.ts", code), inTest(want, "").edits[0]).inGuard()
}
