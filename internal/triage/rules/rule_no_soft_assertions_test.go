package rules

import "testing"

func TestNoSoftAssertions(t *testing.T) {
	try(t, noSoftAssertions,
		is(accepted, "soft made hard", transfer("expect.soft(", "expect(")),

		is(weakened, "soft by configure",
			notice("await expect.configure({ soft: true })(member.getByTestId('notice')).toHaveText('Address saved');")),
		is(weakened, "soft by a computed name",
			notice("await expect['soft'](member.getByTestId('notice')).toHaveText('Address saved');")),
		is(weakened, "soft by an alias",
			notice("const check = expect.soft; await check(member.getByTestId('notice')).toHaveText('Address saved');")),

		inTest(unjudged, `«¦await expect.soft(page).toHaveTitle('a');»`).inRepair(),
	)
}
