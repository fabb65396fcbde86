package rules

import "testing"

func TestNoNewMocks(t *testing.T) {
	try(t, noNewMocks,
		is(weakened, "a route on the context",
			beforeNotice("await member.context().route('**', (r) => r.fulfill({ body: '' }));")),
		is(weakened, "a recording", fixtures("await use(page);", "await page.routeFromHAR('ok.har');\nawait use(page);")),

		is(unjudged, "an automatic fixture",
			fixtures(
				"  member: async",
				"  calm: [async ({ page }, use) => { await page.route('**', () => {}); await use(); "+
					"}, { auto: true }],\n  member: async",
			)),
		inTest(unjudged, `«¦await page.clock.install();» await page.goto('/');`),
		inTest(unjudged, `await page.route('**/«a¦b»', (route) => route.abort());`),
	)
}
