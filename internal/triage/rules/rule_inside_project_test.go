package rules

import "testing"

func TestInsideProject(t *testing.T) {
	try(t, insideProject,
		is(unjudged, "a path outside", create("../x.spec.ts", "")).inRepair(),
	)
}
