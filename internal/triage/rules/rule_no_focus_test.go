package rules

import "testing"

func TestNoFocus(t *testing.T) {
	try(t, noFocus,
		inFile(accepted, `test«.only¦»('a', () => {});`),

		is(weakened, "describe.only", account("test.describe(", "test.describe.only(")),
		is(weakened, "a new focused test", atTop("test.only('new', async () => {});")),
		is(weakened, "a focused test in a new file",
			create("tests/new.spec.ts", importLine+"test.only('new', () => {});")).inGuard(),
		is(weakened, "only by an alias",
			create("tests/new.spec.ts", importLine+"const t = test.only; t('new', () => {});")).inGuard(),
		is(weakened, "only taken apart",
			create("tests/new.spec.ts",
				importLine+"const { only } = test.describe; only('new', () => { test('a', () => {}); });")).inGuard(),
	)
}
