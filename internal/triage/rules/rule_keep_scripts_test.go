package rules

import "testing"

func TestKeepScripts(t *testing.T) {
	try(t, keepScripts,
		is(accepted, "another script", Edit{"package.json", `"start":`, `"lint": "eslint .", "start":`}).inGuard(),
		withScript(accepted, "scripts/e2e.sh", "#!/bin/sh\n«¦# Runs the tests.\n»npx playwright test«¦ --workers=2»\n"),
		withScript(accepted, ".github/workflows/e2e.yml", "steps:\n  - uses: actions/checkout@v«4¦5»\n  - run: npx playwright test\n"),

		is(weakened, "a script that cannot fail", Edit{"package.json", `"playwright test"`, `"playwright test || true"`}).inGuard(),
		withScript(weakened, "package.json", `{"scripts": {"test": "npm run ci«¦ || true»", "ci": "yarn e2e", "e2e": "playwright test"}}`),
		withScript(weakened, "package.json", `{"scripts": {"e2e": "playwright test«¦ --grep-invert pay»"}}`),
		withScript(weakened, "package.json", `{"scripts": {"e2e": "«playwright test¦echo ok»"}}`),
		withScript(weakened, "scripts/e2e.sh", "#!/bin/sh\nnpx playwright test«¦ || true»\n"),
		withScript(weakened, ".github/workflows/e2e.yml", "steps:\n  - run: npx playwright test\n«¦    continue-on-error: true\n»"),

		withScript(unjudged, "package.json", `{"scripts": {"«e2e¦test»": "playwright test"}}`),
		withScript(unjudged, "scripts/e2e.sh", "#!/bin/sh\n«¦export PAY=0\n»npx playwright test\n"),
	)
}

func withScript(want outcome, file, content string) example {
	return is(want, content, whole(file, content)).inGuard()
}
