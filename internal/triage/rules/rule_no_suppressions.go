package rules

import "github.com/proctor-qa/proctor/internal/lazy"

var noSuppressions = Rule{
	Name:   "no-suppressions",
	Text:   "Do not silence the type checker or the linter.",
	decide: decideNoSuppressions,
}

func decideNoSuppressions(d *difference) decision {
	if c := d.change; d.is(fileChanged) && c.role == testCode && c.Before != nil {
		if list := suppression().FindAllSubmatch(c.After, -1); len(list) > len(suppression().FindAll(c.Before, -1)) {
			d.key = string(list[len(list)-1][2])
			return cannotJudge("a new comment silences a check: %s", d.key)
		}
	}
	return noDecision
}

var suppression = lazy.Regexp(
	`(?m)(//|/\*|^\s*\*)[\s*/]*(@ts-(ignore|nocheck|expect-error)|(eslint|oxlint)-disable|biome-ignore)`,
)
