package rules

import "testing"

func TestNoExpectedFailure(t *testing.T) {
	try(t, noExpectedFailure,
		is(accepted, "an expected failure taken away", cart("test.fail(true, 'shipping is not built yet');", "")),

		is(weakened, "test.fail", checkout("test('places", "test.fail('places")),
		is(weakened, "expectedStatus", beforeNotice("test.info().expectedStatus = 'failed';")),

		is(unjudged, "a failure for test.fail",
			cart("await shop.openCartWith({ mug: 1 });", "expect(1).toBe(2);\nawait shop.openCartWith({ mug: 1 });")),
	)
}
