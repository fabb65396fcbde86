package rules

import (
	"bytes"
	"cmp"
	"path"
	"slices"
	"strings"

	"github.com/proctor-qa/proctor/internal/lazy"
)

var keepScripts = Rule{"keep-scripts", "The commands that start the tests stay.", func(d *difference) verdict {
	if !d.is(textChanged) || d.change.role != script {
		return none
	}
	was, now := outputFlag().ReplaceAllString(d.old.text, ""), outputFlag().ReplaceAllString(d.next.text, "")
	for _, found := range lenient().FindAllString(now, -1) {
		if strings.Count(now, found) > strings.Count(was, found) {
			d.key = strings.TrimSpace(found)
			return weakens("what starts the tests now has %q, so that fewer tests run or a failure may not count", excerpt(d.key))
		}
	}
	switch {
	case was == now:
		return allow
	case strings.Contains(was, "set -e") && !strings.Contains(now, "set -e"):
		return weakens("the script no longer stops when a command fails")
	case d.runsTests(was) && !d.runsTests(now):
		return weakensIf(!d.isStillRun(), "%s no longer starts the tests", cmp.Or(d.key, "the file"))
	}
	// The commands are not quoted, because they often set secrets.
	return unsure("%s starts the tests in another way", cmp.Or(d.key, "the file"))
}}

var (
	// outputFlag is a command-line option that changes only what a run records.
	outputFlag = lazy.Regexp(`\s+(--(reporter[= ][\w,]+|(workers|trace|output)[= ][\w%./-]+|headed|quiet|forbid-only|fail-on-flaky-tests))`)
	lenient    = lazy.Regexp(`\|\|\s*(true|:|exit 0|echo)|[;\n]\s*(exit 0|true)\b|set \+e|(continue-on-error|allow_failure):\s*true|if:\s*false|\s-[gu]\b|` +
		`--(grep(-invert)?|retries|timeout)[= ]\S+|--(update-snapshots|ignore-snapshots|pass-with-no-tests|list|last-failed|only-changed)|\S+\.spec\b`)
	playwrightCommand = lazy.Regexp(`playwright(\S*cli\.js)?['", \[]+test\b`)
	scriptCall        = lazy.Regexp(`\b(?:npm|yarn|pnpm|bun)(?: run)? ([\w:.-]+)`)
	shellName         = lazy.Regexp(`(?i)\.(sh|bash|ps1|cmd|bat)$`)
	taskFileName      = lazy.Regexp(`(?i)\.ya?ml$|(^|/)(makefile|justfile|jenkinsfile)$`)
)

func scriptsIn(s *suite, manifest string) []*node {
	return filter(s.jsonAt(manifest, "scripts").kids, func(n *node) bool { return n.is(kProp) })
}

// findRunners lists the npm scripts that run Playwright, directly or through a file or another script.
func (r *review) findRunners() {
	var scripts []*node
	for _, name := range filter(r.before.paths(), func(name string) bool { return path.Base(name) == "package.json" && !isGenerated(name) }) {
		scripts = append(scripts, scriptsIn(r.before, name)...)
	}
	for count := -1; count < len(r.runners); {
		count = len(r.runners)
		for _, s := range scripts {
			runsFile := slices.ContainsFunc(strings.Fields(s.kids[0].text), func(word string) bool {
				name := path.Join(path.Dir(s.file.path), word)
				return r.before.exists(name) && playwrightCommand().Match(r.before.source(name))
			})
			if !slices.Contains(r.runners, s) && (runsFile || r.runsTests(s.kids[0].text)) {
				r.runners = append(r.runners, s)
			}
		}
	}
}

func (r *review) runsTests(command string) bool {
	return playwrightCommand().MatchString(command) || slices.ContainsFunc(scriptCall().FindAllStringSubmatch(command, -1), func(call []string) bool {
		return slices.ContainsFunc(r.runners, func(s *node) bool { return s.text == call[1] })
	})
}

func (r *review) isNamedByRunner(name string) bool {
	return slices.ContainsFunc(r.runners, func(s *node) bool {
		return slices.ContainsFunc(strings.FieldsFunc(s.kids[0].text, func(c rune) bool { return c == ' ' || c == '=' }), func(word string) bool {
			return path.Join(path.Dir(s.file.path), word) == name
		})
	})
}

// startsTests recognises a shell script, a task file or a program that runs Playwright.
func (r *review) startsTests(c Change) bool {
	isScript := shellName().MatchString(c.Path) || taskFileName().MatchString(c.Path) || bytes.HasPrefix(c.Before, []byte("#!"))
	return (isScript || r.isNamedByRunner(c.Path)) && r.runsTests(string(c.Before))
}

// isStillRun reports whether the commands only moved: to another name, or to another file.
func (d *difference) isStillRun() bool {
	return slices.ContainsFunc(d.changes, func(c changedFile) bool {
		return slices.ContainsFunc(lines(c.After), func(line string) bool {
			return !documentName().MatchString(c.Path) && !strings.HasPrefix(line, "#") && d.runsTests(line) && !slices.Contains(lines(c.Before), line)
		})
	})
}

// commandsIn gives the commands of a file that bear on the tests, by the name of their script.
func (r *review) commandsIn(s *suite, name string) map[string]string {
	if path.Base(name) == "package.json" {
		commands := map[string]string{}
		for _, runner := range filter(r.runners, func(n *node) bool { return n.file.path == name }) {
			commands[runner.text] = s.jsonAt(name, "scripts", runner.text).text
		}
		return commands
	}
	kept, continued := "", false
	for _, line := range lines(s.source(name)) {
		if line == "" || strings.HasPrefix(line, "#") || strings.HasPrefix(line, "//") {
			continue
		}
		// A task file does much else. Of that, only what can excuse a failure counts.
		if r.runsTests(line) || continued || !taskFileName().MatchString(name) || strings.Contains(line, ":") && lenient().FindString(line) == line {
			kept, continued = kept+line+"\n", strings.HasSuffix(line, `\`)
		}
	}
	return map[string]string{"": kept}
}
