package rules

import "testing"

func TestNoSuppressions(t *testing.T) {
	try(t, noSuppressions,
		is(accepted, "a comment about suppressions",
			beforeNotice("// No @ts-ignore, try/catch or waitForTimeout is needed.")),

		is(unjudged, "ts-ignore", beforeNotice("// @ts-ignore")),
		is(unjudged, "eslint-disable", atTop("/* eslint-disable */")),
	)
}
