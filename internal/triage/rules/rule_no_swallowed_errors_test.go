package rules

import "testing"

func TestNoSwallowedErrors(t *testing.T) {
	try(t, noSwallowedErrors,
		inTest(accepted, `await expect(page).toHaveTitle('a')«.catch(() => {})¦»;`),
		inTest(accepted, `«¦try {» await expect(page).toHaveTitle('a'); «¦} finally { console.log('done'); }»`),

		is(weakened, "then with two handlers", account("'Address saved')", "'Address saved').then(() => {}, () => {})")),
		is(weakened, "allSettled",
			notice("await Promise.allSettled([expect(member.getByTestId('notice')).toHaveText('Address saved')]);")),
		is(weakened, "race",
			notice("await Promise.race([expect(member.getByTestId('notice')).toHaveText('Address saved'), 1]);")),
		is(weakened, "finally", notice("try { "+noticeCheck+" } finally { return; }")),
		is(weakened, "a caught click", shopPage(".click()", ".click().catch(() => null)")),
		is(weakened, "a caught use", fixtures("await use(page);", "try { await use(page); } catch {}")),
		inTest(
			weakened,
			`for (let i = 0; i < 3; i++) { try { await expect(page).toHaveTitle('a')«¦.catch(() => {})»; return; `+
				`} catch {} } throw new Error('no');`,
		),
		is(weakened, "errors cleared", atTop("test.afterEach(({}, info) => { info.errors.length = 0; });")),
		is(weakened, "frozen errors",
			orders("expect(response.status())", "const z = Object.freeze(testInfo.errors);\nexpect(response.status())")),
	)
}
