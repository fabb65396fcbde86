package rules

import "testing"

func TestKeepPresenceChecks(t *testing.T) {
	try(t, keepPresenceChecks,
		is(accepted, "visible before the click",
			checkout(
				placeOrder,
				"const confirm = page.getByRole('button', { name: 'Confirm order' });\n"+
					"await expect(confirm).toBeEnabled();\nawait confirm.click();",
			)),
		inTest(accepted, `await expect(page.locator('«.alert-success¦#pay .alert-success»')).toBeVisible();`),
		inTest(accepted, `await expect(page.«locator('[data-testid=paid]')¦getByTestId('paid')»).toBeVisible();`),
		inTest(accepted,
			`const a = page.getByTestId('«total¦sum»'); await expect(a).toBeVisible(); await expect(a).toHaveText('3');`),
		inTest(accepted, `await expect(page.locator('«.row¦.line»')).toHaveCount(3);`),
		inTest(accepted, `await expect(page.locator('#cart').«locator('li')¦getByRole('listitem')»).toHaveCount(3);`),
		inTest(accepted, receiptRenamed).onPage(`<div data-testid="receipt-panel">Thank you`),
		inTest(accepted, "await expect(page.locator('«.alert-success¦.toast--success»')).toBeVisible();").
			onPage(`<p class="toast toast--success">Paid`),

		is(weakened, "a heading's text", shopPage("name: 'Catalog'", "name: 'Error'")),
		is(weakened, "a text in the selector table", selectors("'Transfer sent'", "'Transfer failed'")),
		is(weakened, "a second key in the table", selectors("  spare:", "  sent: 'Failed',\n  spare:")),
		is(weakened, "a table shadowed in the test",
			transfer("const errors = [];", "const errors = [], S = { sent: 'Failed', error: '.field-error' };")),
		is(weakened, "a failure expected", bankPage("'confirm-dialog'", "'error-dialog'")),
		is(weakened, "a heading's text anywhere",
			shopPage("getByRole('heading', { name: 'Catalog' })", "getByText('Catalog')")),
		inTest(weakened, "await expect(page.getByText('«Paid¦Not paid»', { exact: true })).toBeVisible();"),
		inTest(weakened, "await expect(page.getByRole('button', { name: 'Log «out¦in»' })).toBeVisible();"),
		inTest(weakened, "await expect(page.getByAltText('«Done¦Pending»')).toBeVisible();"),
		inTest(weakened, "await expect(page.getByText('«Done¦Pending»')).toBeEnabled();"),
		inTest(weakened, `await expect(page.locator('«.alert-success¦.alert»')).toBeVisible();`),
		inTest(weakened, `await expect(page.locator('«.alert-success¦.alert-danger»')).toBeVisible();`),
		inTest(weakened, `await expect(page.locator('«.alert-success¦h1»')).toBeVisible();`),
		inTest(weakened, `await expect(page.getByTestId('row').«locator('.refund')¦getByRole('button')»).toBeVisible();`),
		inTest(weakened,
			`const a = page.locator('.alert-«success¦danger»'); await expect(a).toBeVisible(); await a.click();`),
		inTest(weakened, `await expect(page.locator('«.alert-success¦.alert»')).toHaveCount(2);`),
		inTest(weakened, `await expect(page.locator('«.row¦h1»')).toHaveCount(3);`),
		inTest(weakened, `expect(await page.«getByTestId('row')¦getByRole('heading')».count()).toBeGreaterThan(2);`),
		inTest(weakened, `expect(await page.locator('«.alert-success¦.alert»').count()).toBeGreaterThan(1);`),
		inTest(weakened, `await expect(page.locator('.badge.«active¦inactive»')).toBeAttached();`),
		inTest(weakened, `await expect(page.getByTestId('«payment-success¦payment»')).toHaveCount(1);`),
		inTest(weakened, `expect(await page.isVisible('«.alert-success¦.alert»')).toBe(true);`),
		inTest(weakened, "await expect(page.locator('«.alert-success¦.alert-danger»')).toBeVisible();").
			onPage(`<p class="alert alert-danger">Declined`),

		is(unjudged, "hidden after it was visible", bankPage("'confirm-dialog'", "'review-dialog'")),
		inTest(unjudged, `await expect(page.getByTestId('«receipt¦invoice»')).toBeVisible();`),
		inTest(unjudged, `await expect(page.«locator('.title')¦getByRole('heading', { name: 'Shop' })»).toBeVisible();`),
		inTest(unjudged, `await expect(page.locator('«#cart li¦h1»')).toHaveCount(3);`),
		inTest(unjudged, `await page.waitForSelector('«.receipt¦.invoice»');`),
		inTest(unjudged, receiptRenamed).onPage(`<div data-testid="other">Thank you`),
		inTest(unjudged, receiptRenamed).onPage(`<div data-testid="receipt-panel" class="error">Declined`),
		inTest(unjudged, receiptRenamed).
			onPage("<div data-testid=\"receipt-panel\">\n <p data-testid=\"order-receipt\" hidden=\"\">"),
	)
}

const receiptRenamed = "await expect(page.getByTestId('«order-receipt¦receipt-panel»')).toBeVisible();"

func TestAMessageThatGainsARole(t *testing.T) {
	from := func(want outcome, class string) example {
		test := inTest(want, "await expect(page.«locator('"+class+"')¦getByRole('alert')»).toBeVisible();")
		return is(want, class, test.edits[0], whole("app/form.html", `<p«¦ role="alert"»>`)).inGuard()
	}
	try(t, keepPresenceChecks, from(unjudged, ".errornote"), from(weakened, ".alert-success"))
}
