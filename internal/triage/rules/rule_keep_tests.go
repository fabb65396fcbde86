package rules

import (
	"path"
	"slices"
	"strings"

	"github.com/proctor-qa/proctor/internal/lazy"
)

var keepTests = Rule{"keep-tests", "Every test stays, with its title and tags.", func(d *difference) decision {
	switch {
	case d.is(fileChanged):
		ignored := filter(d.project.Ignored, func(name string) bool { return slices.Contains(d.testFiles, name) })
		if path.Base(d.change.Path) == ".gitignore" && len(ignored) > 0 {
			return weakens("%s is now ignored, and Playwright can pass over ignored files", ignored[0])
		}
		if importer := importerOfDeleted(d.review, d.change, d.testImports); importer != "" {
			return cannotJudge("the file is gone, but %s imports it", importer)
		}
	case d.is(testRemoved):
		checks := filter(d.tests.was.bodySteps, (*step).isCheck)
		if len(checks) > 0 && every(checks, func(s *step) bool { return d.knows(gainedClaim(s.key().hash)) }) {
			return cannotJudge("%s is gone, and other tests now have its assertions", quote(d.tests.was.title()))
		}
		if cases := unreadCases(d.tests.was.at.text()); d.knows(cases) {
			return weakens("the list of cases for %s is now worked out in a way that can leave some out", quote(d.facts[cases]))
		}
		return weakensIf(d.tests.was.body != nil || len(d.tests.was.bodySteps) > 0, "%s is gone", quote(d.tests.was.title()))
	case d.is(testMoved) && d.selectsAlike(d.tests.was.file, d.tests.now.file):
		return allow
	case d.is(testMoved):
		isIgnored := matchesAny(d.later.ignores, d.tests.now.file) && !matchesAny(d.ignores, d.tests.was.file)
		return weakensIf(isIgnored, "tests moved here from %s, and Playwright may not run them as before", d.tests.was.file)
	case d.is(testRenamed):
		was := d.tests.was.title()
		now := d.tests.now.title()
		return weakensIf(isSelectedBy(d.review, was, now), "%s is now called %s", quote(was), quote(now))
	case d.step() != nil && d.step().kind == annotationStep && d.step().name() == "details" && !d.is(newCode):
		if tagsOf(d.was) == tagsOf(d.now) {
			return allow
		}
		return weakensIf(isSelectedBy(d.review, tagsOf(d.was), tagsOf(d.now)),
			"the tags of %s changed, which can change where it runs", quote(d.tests.was.title()))
	}
	return noDecision
}}

// noteUnreadCases notes a loop whose list can no longer be read. Nothing then shows which of its cases are left.
func noteUnreadCases(d *difference) {
	if d.is(testAdded, testRenamed) && strings.Contains(d.tests.now.title(), unknownText) {
		d.facts[unreadCases(d.tests.now.at.text())] = d.tests.now.title()
	}
}

var tagPattern = lazy.Regexp(`@[\w-]+`)

func tagsOf(details *step) string {
	if details == nil {
		return ""
	}
	return strings.Join(tagPattern().FindAllString(strings.Join(details.term.texts(), " "), -1), " ")
}

// isSelectedBy reports whether a test lost a tag that a config or script selects, or gained one that it leaves out.
func isSelectedBy(r *review, was, now string) bool {
	filters := append(lines(strings.Join(mapped(r.configs, r.before.source), "\n")), r.scripts.commands...)
	return slices.ContainsFunc(filters, func(line string) bool {
		from, to := was, now
		if strings.Contains(strings.ToLower(line), "invert") {
			from, to = now, was
		}
		return strings.Contains(line, "grep") &&
			slices.ContainsFunc(tagPattern().FindAllString(from, -1), func(t string) bool {
				return strings.Contains(line, t) && !strings.Contains(to, t)
			})
	})
}

// importerOfDeleted names one of these files that still imports a deleted one.
func importerOfDeleted(r *review, c changedFile, files set) string {
	if c.After != nil || !r.testImports[c.Path] {
		return ""
	}
	return find(files.sorted(), func(name string) bool {
		return isCode(name) && r.after.files[name] && slices.ContainsFunc(r.after.file(name).imports, func(spec string) bool {
			return r.before.resolve(name, spec) == c.Path && r.after.resolve(name, spec) == ""
		})
	})
}
