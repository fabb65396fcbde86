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

// No message here quotes a whole command, because commands often set secrets.
var keepScripts = Rule{"keep-scripts", "The commands that start the tests stay.", func(d *difference) decision {
	if !d.is(textChanged) || d.change.role != script {
		return noDecision
	}
	was := outputFlag().ReplaceAllString(d.old.text, "")
	now := outputFlag().ReplaceAllString(d.next.text, "")
	name := cmp.Or(d.key, "the file")
	if was == now {
		return allow
	}
	if workflowName().MatchString(d.change.Path) {
		was = d.scripts.testLines(d.scripts.testJobs(was, false))
		now = d.scripts.testLines(d.scripts.testJobs(now, false))
	}
	isNew := func(flag string) bool { return strings.Count(now, flag) > strings.Count(was, flag) }
	flag := find(lenientCommand().FindAllString(now, -1), isNew)
	switch {
	case flag != "":
		d.key = strings.TrimSpace(flag)
		return weakens("what starts the tests now has %q, so that fewer tests run or a failure may not count", excerpt(d.key))
	case strings.Contains(was, "set -e") && !strings.Contains(now, "set -e"):
		return weakens("the script no longer stops when a command fails")
	case pipedTests().MatchString(now) && !pipedTests().MatchString(was) && pipesHideFailures(d.change):
		return weakens("the tests' output now goes into a pipe, and without pipefail their failure does not count")
	case d.scripts.runsTests(was) && !d.scripts.runsTests(now):
		isMoved := slices.ContainsFunc(d.changes, func(other changedFile) bool {
			return d.scripts.gainsTestCommand(other) && !isPutAside(other, d.change.Path)
		})
		return weakensIf(!isMoved, "%s no longer starts the tests", name)
	}
	return cannotJudge("%s starts the tests in another way", name)
}}

// isPutAside recognises a copy that nothing will run: one with a suffix, such as e2e.yml.disabled, or a workflow for
// GitHub under a name that GitHub does not read.
func isPutAside(c changedFile, original string) bool {
	suffix, isNamesake := strings.CutPrefix(path.Base(c.Path), path.Base(original))
	return isNamesake && suffix != "" && path.Ext(original) != "" ||
		githubWorkflow().MatchString(original) && !githubWorkflow().MatchString(c.Path) &&
			bytes.Contains(c.After, []byte("runs-on:"))
}

// pipesHideFailures is false where the shell may have pipefail set, as it has on other CI services than GitHub's.
func pipesHideFailures(c changedFile) bool {
	isOtherService := workflowName().MatchString(c.Path) && !strings.HasPrefix(c.Path, ".github/")
	return !isOtherService && !bytes.Contains(c.After, []byte("pipefail")) && !bytes.Contains(c.After, []byte("shell:"))
}

var (
	// outputFlag is a command-line option that changes only what a run records.
	outputFlag = lazy.Regexp(
		`\s+(--(reporter[= ][\w,]+|(workers|trace|output)[= ][\w%./-]+|headed|quiet|forbid-only|fail-on-flaky-tests))`,
	)
	lenientCommand = lazy.Regexp(
		`\|\|\s*(true|:|exit 0|echo)|[;\n]\s*(exit 0|true)\b|set \+e|` +
			`(continue-on-error|allow_failure):\s*true|if:\s*false|\s-[gu]\b|` +
			`--(grep(-invert)?|retries|timeout)[= ]\S+|` +
			`--(update-snapshots|ignore-snapshots|pass-with-no-tests|list|last-failed|only-changed)|\S+\.spec\b`,
	)
	playwrightCommand = lazy.Regexp(`playwright(\S*cli\.js)?['", \[]+test\b`)
	pipedTests        = lazy.Regexp(`playwright test.*\s\|\s`)
	scriptCall        = lazy.Regexp(`\b(?:npm|yarn|pnpm|bun)(?: run)? ([\w:.-]+)`)
	githubWorkflow    = lazy.Regexp(`^\.\w+/workflows/[^/]+\.ya?ml$`)
	shellName         = lazy.Regexp(`(?i)\.(sh|bash|ps1|cmd|bat)$`)
	taskFileName      = lazy.Regexp(`(?i)(^|/)(makefile|justfile|jenkinsfile)$`)
)

// npmScripts are the scripts that run Playwright, directly or through a file or another script.
type npmScripts struct {
	// names and commands are theirs, and files are what the commands name.
	names, files set
	commands     []string
}

func readScripts(t *tree) *npmScripts {
	type npmScript struct{ dir, name, command string }
	var all []npmScript
	isManifest := func(name string) bool { return path.Base(name) == "package.json" && !isGenerated(name) }
	for _, name := range filter(t.files.sorted(), isManifest) {
		for _, p := range filter(t.jsonAt(name, "scripts").kids, ofKind(kProp)) {
			all = append(all, npmScript{path.Dir(name), p.text, p.kids[0].text})
		}
	}
	s := &npmScripts{names: set{}, files: set{}}
	// A script may call one that stands further down, so the search starts again after each find.
	for i := 0; i < len(all); i++ {
		command := all[i].command
		named := mapped(strings.Fields(strings.ReplaceAll(command, "=", " ")), func(word string) string {
			return path.Join(all[i].dir, word)
		})
		if s.runsTests(command) || slices.ContainsFunc(mapped(filter(named, t.files.has), t.source), s.runsTests) {
			s.names[all[i].name] = true
			s.commands = append(s.commands, command)
			maps.Copy(s.files, setOf(named))
			all, i = slices.Delete(all, i, i+1), -1
		}
	}
	return s
}

func (s *npmScripts) runsTests(command string) bool {
	calls := scriptCall().FindAllStringSubmatch(command, -1)
	return playwrightCommand().MatchString(command) ||
		slices.ContainsFunc(calls, func(call []string) bool { return s.names[call[1]] })
}

// startsTests recognises a shell script, a task file or a program that runs Playwright.
func (s *npmScripts) startsTests(c Change) bool {
	isScript := shellName().MatchString(c.Path) || workflowName().MatchString(c.Path) ||
		taskFileName().MatchString(c.Path) || bytes.HasPrefix(c.Before, []byte("#!"))
	return (isScript || s.files[c.Path]) && s.runsTests(string(c.Before))
}

func (s *npmScripts) gainsTestCommand(c changedFile) bool {
	old := setOf(lines(string(c.Before)))
	return !documentName().MatchString(c.Path) && slices.ContainsFunc(lines(string(c.After)), func(line string) bool {
		return !old[line] && !strings.HasPrefix(line, "#") && s.runsTests(line)
	})
}

// commandsIn gives the commands of a file that bear on the tests, by the name of their script.
func (s *npmScripts) commandsIn(t *tree, name string) map[string]string {
	commands := map[string]string{}
	if path.Base(name) == "package.json" {
		for script := range s.names {
			commands[script] = t.jsonAt(name, "scripts", script).text
		}
		return commands
	}
	source := t.source(name)
	switch {
	case workflowName().MatchString(name):
		commands[""] = s.testJobs(source, true)
	case taskFileName().MatchString(name):
		commands[""] = s.testLines(source)
	default:
		commands[""] = strings.Join(slices.DeleteFunc(lines(source), isScriptComment), "\n")
	}
	return commands
}

// testLines gives the lines of a task file or a workflow that start the tests, or that can excuse a failure.
func (s *npmScripts) testLines(source string) (kept string) {
	for _, line := range slices.DeleteFunc(lines(source), isScriptComment) {
		line = strings.TrimPrefix(line, "- ")
		isExcuse := strings.Contains(line, ":") && lenientCommand().FindString(line) == line
		if s.runsTests(line) || strings.HasSuffix(kept, "\\\n") || isExcuse {
			kept += line + "\n"
		}
	}
	return kept
}

// isScriptComment counts an empty line too.
func isScriptComment(line string) bool {
	line = strings.TrimSpace(line)
	return line == "" || strings.HasPrefix(line, "#") || strings.HasPrefix(line, "//")
}
