package rules

import (
	"bytes"
	"cmp"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/proctor-qa/proctor/internal/lazy"
)

// No message here quotes a value: these files hold secrets.
var keepEnvironment = Rule{"keep-environment", "The variables that tests get from a file stay.", func(d *difference) verdict {
	if !d.is(textChanged) || d.change.role != environment {
		return none
	}
	isVariable := func(n *node) bool { return n.is(kMember, d.key) && n.kids[0].is(kMember, "env") }
	for _, t := range d.everyTest() {
		for _, s := range t.steps {
			decides := slices.ContainsFunc(s.conditions, func(c condition) bool { return c.test.contains(isVariable) })
			switch {
			case skips[s.name()] && (decides || s.term.contains(isVariable)), s.isCheck() && decides:
				// A new value is as likely to switch tests on.
				return weakensIf(d.old.text != "" || s.kind == marking && !s.term.contains(isNegation), "%s changed, and it decides whether %s runs", d.key, quote(t.title()))
			case s.claim != nil && slices.ContainsFunc(s.claim.expected, func(n *node) bool { return n.contains(isVariable) }):
				isInput := slices.ContainsFunc(t.steps, func(other *step) bool { return other.kind == acting && other.term.contains(isVariable) })
				return weakensIf(!d.changesApplication() && !isInput, "%s changed, and %s expects its value", d.key, quote(t.title()))
			}
		}
	}
	isRead := func(name string) bool {
		return d.before.exists(name) && bytes.Contains(d.before.source(name), []byte(d.key))
	}
	if d.old.text == "" && !slices.ContainsFunc(slices.AppendSeq(slices.Collect(maps.Keys(d.support)), maps.Keys(d.configSide)), isRead) && !strings.HasPrefix(d.key, "PLAYWRIGHT_") {
		return allow
	}
	return unsure("%s changed, and the tests run with it", d.key)
}}

func isNegation(n *node) bool { return n.is(kUnary, "!") }

// everyTest follows all the tests as they were, not only those that changed.
func (r *review) everyTest() []*test {
	if r.allTests == nil {
		r.allTests = newInterpreter(r.before, r.isTestSide).readTests(r.testFiles)
	}
	return r.allTests
}

var (
	environmentName = lazy.Regexp(`(^|/)\.env(\.[\w.-]+)?$|\.env$`)
	sampleName      = lazy.Regexp(`\.(example|sample|template|dist)\b`)
	loadsVariables  = lazy.Regexp(`dotenv|loadEnv|env-file|env-cmd`)
	variableLine    = lazy.Regexp(`^(?:export\s+)?([\w.-]+)\s*[=:]\s*("[^"]*"|'[^']*'|[^#]*)`)
)

// isEnvironmentFile recognises a .env file that the configs, the tests or their scripts may load.
func (r *review) isEnvironmentFile(name string) bool {
	if !environmentName().MatchString(name) || sampleName().MatchString(name) {
		return false
	}
	loaders := set{}
	for _, files := range []set{r.configSide, r.support} {
		for other := range files {
			if r.before.exists(other) && loadsVariables().Match(r.before.source(other)) {
				loaders[other] = true
			}
		}
	}
	isLoaded := len(loaders) > 0 || slices.ContainsFunc(r.runners, func(s *node) bool { return loadsVariables().MatchString(s.kids[0].text) })
	isNear := r.inOwnDir(name) || slices.ContainsFunc(r.configs, func(config string) bool { return within(path.Dir(name), config) })
	namesFile := func(n *node) bool { return environmentName().MatchString(n.text) }
	// Where the code names no file, or builds the name, any file nearby may be the one.
	anyFile := !mentions(r.before, loaders, namesFile) || mentions(r.before, loaders, func(n *node) bool {
		return strings.Contains(n.text, ".env") && !n.parent.is(kCall) && !n.parent.is(kProp)
	})
	return r.isNamedByRunner(name) || isLoaded && isNear && anyFile ||
		mentions(r.before, r.configSide, func(n *node) bool { return path.Base(n.text) == path.Base(name) }) ||
		mentions(r.before, loaders, func(n *node) bool { return path.Base(n.text) == path.Base(name) })
}

func variablesIn(content []byte) map[string]string {
	variables, last := map[string]string{}, ""
	for _, line := range lines(content) {
		if m := variableLine().FindStringSubmatch(line); m != nil {
			last = m[1]
			variables[last] = strings.Trim(strings.TrimSpace(m[2]), `"'`)
		} else if line != "" && !strings.HasPrefix(line, "#") {
			variables[cmp.Or(last, "a line")] += line
		}
	}
	return variables
}
