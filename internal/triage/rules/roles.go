package rules

import (
	"path"
	"slices"
	"strings"

	"github.com/proctor-qa/proctor/internal/lazy"
)

// role is what a file is to the tests.
type role int

const (
	// unrelated files are documents and the settings of other tools.
	unrelated role = iota
	application
	testCode
	// testData is a snapshot, or a file that tests read.
	testData
	configuration
	environment
	// script is a package.json, or another file that starts the tests.
	script
)

type changedFile struct {
	Change
	role role
}

var (
	manifestName = lazy.Regexp(
		`^(package(-lock)?\.json|[tj]sconfig.*\.json|yarn\.lock|pnpm-.*|bun\.lockb?|` +
			`\.(git|npm|eslint|prettier|editor).*|eslint\.config\..*)$`,
	)
	documentName = lazy.Regexp(`(?i)^(readme|license|changelog|contributing|notes)\b|\.md$`)
)

func roleOf(r *review, c Change) role {
	name, base := c.Path, path.Base(c.Path)
	switch {
	case isGenerated(name):
		return unrelated
	case slices.Contains(r.configs, name) || c.Before == nil && IsConfig(name):
		return configuration
	case isEnvironmentFile(r, name):
		return environment
	case base == "package.json", !r.testImports[name] && !r.configImports[name] && r.scripts.startsTests(c):
		return script
	case r.testImports[name] && !isNamedIn(r.before, r.testImports, name):
		return testCode
	case manifestName().MatchString(base):
		return unrelated
	case r.isTestSide(name) && isNamedIn(r.before, r.testImports, name):
		return testData
	case r.configImports[name], r.isTestSide(name) && isNamedIn(r.before, r.configImports, name):
		return configuration
	case documentName().MatchString(base) && !strings.Contains(name, "snapshots"), strings.HasPrefix(name, "."):
		return unrelated
	case !r.inOwnDir(name):
		return application
	case isCode(name):
		return testCode
	}
	return testData
}

// isNamedIn reports whether some of these files mention a data file, other than by importing it or writing to it.
func isNamedIn(t *tree, files set, name string) bool {
	if isCode(name) || path.Ext(name) == "" || path.Ext(name) == ".html" {
		return false
	}
	isMention := func(s *source) bool {
		return s.isString() && path.Base(s.name()) == path.Base(name) &&
			!slices.Contains(s.file.imports, s.name()) && s.parent.name() != "outputFile"
	}
	return slices.ContainsFunc(files.sorted(), func(other string) bool {
		return isCode(other) && t.files[other] && t.file(other).body().contains(isMention)
	})
}

var (
	hashLanguages = wordSet(`.py .rb .sh .pl .ex .exs .yml .yaml .toml`)
	hashComment   = lazy.Regexp(`(?m)^[ \t]*#.*|[ \t]#[ \t].*`)
	otherComment  = lazy.Regexp(`(?m)(^|[ \t])//.*|(?s:/\*.*?\*/|<!--.*?-->)`)
	blankSpace    = lazy.Regexp(`\s*(\n|$)`)
)

// changesOnlyComments parses JavaScript. Of other languages it knows only the usual forms of a comment.
func changesOnlyComments(r *review, c changedFile) bool {
	if isCode(c.Path) || isJSON(c.Path) {
		return meansTheSame(r, c.Path)
	}
	comment := otherComment()
	if hashLanguages[path.Ext(c.Path)] {
		comment = hashComment()
	}
	code := func(source []byte) string {
		return blankSpace().ReplaceAllString("\n"+comment.ReplaceAllString(string(source), ""), "\n")
	}
	return c.Before != nil && c.After != nil && code(c.Before) == code(c.After)
}
