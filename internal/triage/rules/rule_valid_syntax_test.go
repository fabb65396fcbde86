package rules

import "testing"

func TestValidSyntax(t *testing.T) {
	try(t, validSyntax,
		is(unjudged, "broken syntax", notice("await expect(")),
	)
}
