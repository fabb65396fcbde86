package rules

import "testing"

func TestTestFilesOnly(t *testing.T) {
	try(t, testFilesOnly,
		is(unjudged, "a helper of the config", Edit{"chromium.ts", "// CHROMIUM_PATH wins", "// It wins"}).inRepair(),
		is(unjudged, "a new test file", create("tests/new.spec.ts", importLine+newTest)).inRepair(),
		is(unjudged, "a new file elsewhere", create("notes.txt", "")).inRepair(),
		is(unjudged, "application code that a test imports", Edit{"src/money.js", "toFixed(2)", "toFixed(3)"}).inRepair(),
		is(unjudged, "application code beside the tests", Edit{"src/lib/title.ts", "'Contact '", "'Person '"}).inRepair(),
	)
}
