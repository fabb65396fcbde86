package rules

var keepAwaits = Rule{"keep-awaits", "Do not remove an await.", func(d *difference) verdict {
	switch {
	case d.is(awaitRemoved):
		// Code that is not followed may need no await.
		isKnown := d.now.kind != acting && d.now.kind != loading || actions[d.now.name()]
		return weakensIf(isKnown, "the test no longer waits for %s", d.awaitSite().code())
	case d.is(stepAdded) && d.now.unawaited > 0 && (d.now.kind == asserting || d.now.kind == waiting):
		return unsure("nothing waits for %s", d.code())
	}
	return none
}}

// awaitSite is the first call on the way to the step that stands without an await.
func (d *difference) awaitSite() *node {
	for _, site := range d.now.sites {
		if !site.parent.is(kAwait) && !site.parent.is(kReturn) {
			return site
		}
	}
	return d.now.site()
}
