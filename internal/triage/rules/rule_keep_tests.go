package rules

import (
	"cmp"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/proctor-qa/proctor/internal/lazy"
)

var keepTests = Rule{"keep-tests", "Every test stays, with its title and tags.", func(d *difference) verdict {
	switch {
	case d.is(fileChanged):
		ignored := filter(d.project.Ignored, func(name string) bool { return slices.Contains(d.testFiles, name) })
		if path.Base(d.change.Path) == ".gitignore" && len(ignored) > 0 {
			return weakens("%s is now ignored, and Playwright can pass over ignored files", ignored[0])
		}
		if importer := d.importerOfGone(d.change, d.support); importer != "" {
			return unsure("the file is gone, but %s imports it", importer)
		}
	case d.is(testRemoved):
		checks := filter(d.tests.was.own, (*step).isCheck)
		if len(checks) > 0 && every(checks, d.isCheckedElsewhere) {
			return unsure("%s is gone, and other tests now have its assertions", quote(d.tests.was.title()))
		}
		return weakensIf(d.tests.was.body != nil || len(d.tests.was.own) > 0, "%s is gone", quote(d.tests.was.title()))
	case d.is(testMoved) && d.selectsAlike(d.tests.was.file, d.tests.now.file):
		return allow
	case d.is(testMoved):
		isIgnored := matchesAny(d.ignores, d.tests.now.file) && !matchesAny(d.ignores, d.tests.was.file)
		return weakensIf(isIgnored, "tests moved here from %s, and Playwright may not run them as before", d.tests.was.file)
	case d.is(testRenamed):
		was, now := d.tests.was.title(), d.tests.now.title()
		return weakensIf(d.isSelectedBy(was, now), "%s is now called %s", quote(was), quote(now))
	case d.step() != nil && d.step().kind == marking && d.step().name() == "details" && !d.is(newCode):
		tags := func(s *step) (all string) {
			for n := range cmp.Or(s, &step{}).term.all() {
				all += " " + n.text
			}
			return strings.Join(tag().FindAllString(all, -1), " ")
		}
		if tags(d.was) == tags(d.now) {
			return allow
		}
		return weakensIf(d.isSelectedBy(tags(d.was), tags(d.now)), "the tags of %s changed, which can change where it runs", quote(d.tests.was.title()))
	}
	return none
}}

var tag = lazy.Regexp(`@[\w-]+`)

// isSelectedBy reports whether a test lost a tag that a config or script selects, or gained one that it leaves out.
func (r *review) isSelectedBy(was, now string) bool {
	var filters []string
	for _, name := range r.configs {
		filters = append(filters, lines(r.before.source(name))...)
	}
	for _, runner := range r.runners {
		filters = append(filters, runner.kids[0].text)
	}
	return slices.ContainsFunc(filters, func(line string) bool {
		from, to := was, now
		if strings.Contains(strings.ToLower(line), "invert") {
			from, to = now, was
		}
		return strings.Contains(line, "grep") && slices.ContainsFunc(tag().FindAllString(from, -1), func(t string) bool {
			return strings.Contains(line, t) && !strings.Contains(to, t)
		})
	})
}

// importerOfGone names one of these files that still imports a deleted one.
func (r *review) importerOfGone(c changedFile, files set) string {
	if c.After != nil || !r.support[c.Path] {
		return ""
	}
	for _, name := range slices.Sorted(maps.Keys(files)) {
		if isCode(name) && r.after.exists(name) && slices.ContainsFunc(r.after.file(name).imports, func(spec string) bool {
			return r.before.target(name, spec) == c.Path && r.after.target(name, spec) == ""
		}) {
			return name
		}
	}
	return ""
}
