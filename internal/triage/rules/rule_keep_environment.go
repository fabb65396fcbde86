package rules

import (
	"cmp"
	"path"
	"slices"
	"strings"

	"github.com/proctor-qa/proctor/internal/disk"
	"github.com/proctor-qa/proctor/internal/lazy"
)

// No message here quotes a value: these files hold secrets.
var keepEnvironment = Rule{
	Name:   "keep-environment",
	Text:   "The variables that tests get from a file stay.",
	decide: decideKeepEnvironment,
}

func decideKeepEnvironment(d *difference) decision {
	if !d.changesVariable() {
		return noDecision
	}
	if decided := d.variableDecisions()[d]; decided != noDecision {
		return decided
	}
	if d.old.text == "" && !strings.Contains(testSideText(d.review), d.key) && !strings.HasPrefix(d.key, "PLAYWRIGHT_") {
		return allow
	}
	return cannotJudge("%s changed, and the tests run with it", d.key)
}

func (d *difference) changesVariable() bool { return d.is(textChanged) && d.change.role == environment }

// decideOnVariables follows the tests once for all the changed variables. The first test that depends on one decides.
func decideOnVariables(r *review) map[*difference]decision {
	decided := map[*difference]decision{}
	for _, declared := range r.earlierTests() {
		t := declared.followed()
		for _, d := range filter(r.differences, (*difference).changesVariable) {
			decided[d] = cmp.Or(decided[d], decideOnVariableIn(t, d))
		}
	}
	return decided
}

func decideOnVariableIn(t *test, d *difference) decision {
	isVariable := func(n *node) bool { return n.is(kMember, d.key) && n.kids[0].is(kMember, "env") }
	for _, s := range t.steps {
		decides := slices.ContainsFunc(s.conditions, func(c condition) bool { return c.test.contains(isVariable) })
		switch {
		case skips[s.name()] && (decides || s.term.contains(isVariable)), s.isCheck() && decides:
			// A new value is as likely to switch tests on.
			switchesOff := d.old.text != "" || s.kind == annotationStep && !s.term.contains(ofKind(kOperation, "!"))
			return weakensIf(switchesOff, "%s changed, and it decides whether %s runs", d.key, quote(t.title()))
		case s.claim != nil && slices.ContainsFunc(s.claim.expected, func(n *node) bool { return n.contains(isVariable) }):
			isInput := slices.ContainsFunc(t.steps, func(other *step) bool {
				return other.kind == actionStep && other.term.contains(isVariable)
			})
			return weakensIf(!d.changesApplication() && !isInput,
				"%s changed, and %s expects its value", d.key, quote(t.title()))
		}
	}
	return noDecision
}

var (
	environmentName = lazy.Regexp(`(^|/)\.env(\.[\w.-]+)?$|\.env$`)
	sampleName      = lazy.Regexp(`\.(example|sample|template|dist)\b`)
	loadsVariables  = lazy.Regexp(`dotenv|loadEnv|env-file|env-cmd`)
	variableLine    = lazy.Regexp(`^(?:export\s+)?([\w.-]+)\s*[=:]\s*("[^"]*"|'[^']*'|[^#]*)`)
)

// testSideText joins the tests, the configs, all that they import, and the commands that start them.
func testSideText(r *review) string {
	files := slices.Concat(r.testImports.sorted(), r.configImports.sorted())
	return strings.Join(append(mapped(files, r.before.source), r.scripts.commands...), "\n")
}

// isEnvironmentFile recognises a .env file that the configs, the tests or their scripts may load.
// They often build its name, so any one nearby counts.
func isEnvironmentFile(r *review, name string) bool {
	if !environmentName().MatchString(name) || sampleName().MatchString(name) {
		return false
	}
	isNear := r.inOwnDir(name) || slices.ContainsFunc(r.configs, func(config string) bool {
		return disk.Within(path.Dir(name), config)
	})
	return isNear && loadsVariables().MatchString(testSideText(r)) || r.scripts.files[name] ||
		isNamedIn(r.before, r.configImports, name) || isNamedIn(r.before, r.testImports, name)
}

func variablesIn(t *tree, name string) map[string]string {
	variables := map[string]string{}
	last := "a line"
	for _, line := range lines(t.source(name)) {
		if m := variableLine().FindStringSubmatch(line); m != nil {
			last = m[1]
			variables[last] = strings.Trim(strings.TrimSpace(m[2]), `"'`)
		} else if !strings.HasPrefix(line, "#") {
			variables[last] += line
		}
	}
	return variables
}
