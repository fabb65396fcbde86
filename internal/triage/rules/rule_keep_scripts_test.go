package rules

import (
	"strings"
	"testing"
)

func TestKeepScripts(t *testing.T) {
	try(t, keepScripts,
		is(accepted, "another script", Edit{"package.json", `"start":`, `"lint": "eslint .", "start":`}).inGuard(),
		withScript(accepted, "scripts/e2e.sh", "#!/bin/sh\n«¦# Runs the tests.\n»npx playwright test«¦ --workers=2»\n"),
		withScript(accepted, "Makefile", "lint:\n\teslint .«¦ || true»\ne2e:\n\tnpx playwright test\n"),

		is(weakened, "a script that cannot fail",
			Edit{"package.json", `"playwright test"`, `"playwright test || true"`}).inGuard(),
		withScript(weakened, "package.json",
			`{"scripts": {"test": "npm run ci«¦ || true»", "ci": "yarn e2e", "e2e": "playwright test"}}`),
		withScript(weakened, "package.json", `{"scripts": {"e2e": "playwright test«¦ --grep-invert pay»"}}`),
		withScript(weakened, "package.json", `{"scripts": {"e2e": "«playwright test¦echo ok»"}}`),
		withScript(weakened, "scripts/e2e.sh", "#!/bin/sh\nnpx playwright test«¦ || true»\n"),
		withScript(weakened, ".github/workflows/e2e.yml",
			"steps:\n  - run: npx playwright test\n«¦    continue-on-error: true\n»"),
		withScript(weakened, "scripts/e2e.sh", "#!/bin/sh\n«set -e\n¦»npx playwright test\necho done\n"),
		withScript(weakened, "Makefile", "lint:\n\teslint .\ne2e:\n\tnpx playwright test«¦ || true»\n"),

		withScript(unjudged, "package.json", `{"scripts": {"«e2e¦test»": "playwright test"}}`),
		withScript(unjudged, "scripts/e2e.sh", "#!/bin/sh\n«¦export PAY=0\n»npx playwright test\n"),
	)
}

func withScript(want outcome, file, content string) example {
	return is(want, content, whole(file, content)).inGuard()
}

const workflow = `on: [push, pull_request]
jobs:
  lint:
    steps:
      - run: npm run lint
  build:
    steps:
      - run: make
  e2e:
    needs: build
    strategy:
      matrix:
        shard: [1, 2]
    steps:
      - uses: actions/checkout@v4
      - run: npx playwright test --shard=${{ matrix.shard }}/2
`

func TestKeepScriptsInAWorkflow(t *testing.T) {
	change := func(want outcome, old, next string) example {
		marked := strings.Replace(workflow, old, "«"+old+"¦"+next+"»", 1)
		return is(want, next, whole(".github/workflows/e2e.yml", marked)).inGuard()
	}
	rename := func(want outcome, to string) example {
		content := workflow + "    runs-on: ubuntu-latest\n"
		return is(want, to, movedWhole(".github/workflows/e2e.yml", to, content)...).inGuard()
	}
	try(t, keepScripts,
		change(accepted, "run lint", "run lint\n        continue-on-error: true"),
		change(accepted, "[1, 2]", "[1,2] # Two are enough."),
		change(accepted, "/2", "/2 --reporter=blob"),

		change(weakened, "/2", "/2\n        continue-on-error: true"),
		change(weakened, "/2", "/2 | tee log"),
		change(weakened, "needs: build", "needs: build\n    continue-on-error: true"),
		change(weakened, "build:", "build:\n    if: false"),
		change(weakened, "- run: npx", "# - run: npx"),

		rename(weakened, ".github/workflows/e2e.yml.disabled"),
		rename(weakened, ".github/workflows/e2e.off"),
		rename(weakened, ".github/workflows/disabled/e2e.yml"),

		rename(unjudged, ".github/workflows/tests.yaml"),
		change(unjudged, "[1, 2]", "[1]"),
		change(unjudged, "[1, 2]", "[1, 2]\n        exclude: [{shard: 2}]"),
		change(unjudged, "[push, pull_request]", "workflow_dispatch"),
		change(unjudged, "[push, pull_request]", "{push: {paths: ['nothing']}}"),
		change(unjudged, "@v4", "@v4\n      - run: rm tests/pay*"),
		change(unjudged, "run: make", "run: make demo"),
		change(unjudged, "/2", "/2 | tee log\n        shell: bash"),
		change(unjudged, "/2", "/2\n      - uses: actions/upload-artifact@v4\n        continue-on-error: true"),
		withScript(unjudged, ".gitlab-ci.yml", "e2e:\n  script: [npx playwright test]\n«¦  when: manual\n»"),
	)
}
