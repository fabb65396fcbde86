package rules

import "testing"

func TestNoForcedActions(t *testing.T) {
	try(t, noForcedActions,
		is(accepted, "force taken away", transfer("click({ force: true })", "click()")),

		is(weakened, "force by a constant", shopPage(".click()", ".click(hard)"),
			shopPage("export class", "const hard = { force: true };\nexport class")),
		is(weakened, "force by a computed key", shopPage(".click()", ".click({ ['for' + 'ce']: true })")),
		is(weakened, "dispatchEvent", shopPage(".click()", ".dispatchEvent('click')")),
		is(weakened, "a trial click", shopPage(".click()", ".click({ trial: true })")),

		inTest(unjudged, `«¦await page.getByText('Pay').click({ force: true });»`),
	)
}
