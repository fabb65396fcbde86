package rules

import "testing"

func TestValidSyntax(t *testing.T) {
	try(t, validSyntax,
		is(unjudged, "broken syntax", notice("await expect(")),
		inFile(unjudged, `test('a', «¦() => {})»`),
		is(unjudged, "a helper of a test that cannot be parsed",
			whole("tests/a.spec.ts", "test("),
			whole("tests/b.ts", "export const a = «1¦2»;")),
	)
}
