package rules

import "testing"

func TestNoPageMutation(t *testing.T) {
	try(t, noPageMutation,
		is(weakened, "a click in the page", shopPage(".click()", ".evaluate((e) => e.click())")),
		is(weakened, "setContent", beforeNotice("await member.setContent('<p data-testid=notice>Address saved</p>');")),
		is(weakened, "a wait that writes", beforeNotice("await member.waitForFunction(() => (document.title = 'x'));")),
		inTest(weakened, `await page.getByText('Pay').«click()¦evaluate((button) => button.click())»;`),
		inTest(weakened, `await page.«click('#pay')¦$eval('#pay', 'pay()')»;`),

		is(unjudged, "an assertion that writes",
			beforeNotice("expect(await member.evaluate('document.write(1)')).toBeFalsy();")),
		is(unjudged, "a changed init script",
			shopPage("localStorage.setItem('cart', cart)", "localStorage.setItem('total', cart)")),
	)
}
