package rules

import (
	"cmp"
	"strings"

	"github.com/tdewolff/parse/v2/js"
)

var keepAwaits = Rule{"keep-awaits", "Do not remove an await.", func(d *difference) decision {
	switch {
	case d.is(awaitRemoved):
		// Code that is not followed may need no await.
		isKnown := d.now.kind != actionStep && d.now.kind != loadStep || actions[d.now.name()]
		return weakensIf(isKnown, "the test no longer waits for %s",
			cmp.Or(find(d.now.sites, isNotAwaited), d.now.site()).code())
	case d.is(stepAdded) && d.now.unawaited > 0 && (d.now.kind == assertionStep || d.now.kind == waitStep):
		return cannotJudge("nothing waits for %s", d.code())
	}
	return noDecision
}}

func isNotAwaited(call *source) bool {
	return !strings.HasPrefix(call.parent.text(), "await ") && !isA[*js.ReturnStmt](call.parent)
}
