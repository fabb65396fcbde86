package rules

import "testing"

func TestKeepEnvironment(t *testing.T) {
	try(t, keepEnvironment,
		withEnv(accepted, "«¦# For the tests\r\n»TOTAL=«25¦\"25\"»\nPAY=1\n«¦SPARE=1»"),

		withEnv(weakened, "TOTAL=«25¦99»\nPAY=1\n"),
		withEnv(weakened, "TOTAL=25\n«PAY=1¦»\n"),

		withEnv(unjudged, "TOTAL=25\nPAY=1\nHOST=«a¦b»\n"),
	)
}

func withEnv(want outcome, content string) example {
	return is(want, content, whole(".env.test", content),
		whole("playwright.config.ts",
			"import dotenv from 'dotenv'; dotenv.config({ path: '.env.test' }); export default {};"),
		whole("tests/a.spec.ts",
			playwrightImport+
				"test('a', async ({ page }) => { test.skip(!process.env.PAY); "+
				"await expect(page).toHaveTitle(process.env.TOTAL); });"),
	).inGuard()
}
