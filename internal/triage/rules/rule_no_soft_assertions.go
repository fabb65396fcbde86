package rules

var noSoftAssertions = Rule{"no-soft-assertions", "A hard assertion stays hard.", func(d *difference) decision {
	switch {
	case d.is(madeSoft):
		return weakens("a hard assertion became soft: %s", d.code())
	case d.is(stepAdded) && d.strict && d.now.kind == assertionStep && d.now.claim.soft:
		return cannotJudge("a repair adds only hard assertions: %s", d.code())
	}
	return noDecision
}}
