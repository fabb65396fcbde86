package fixer

import (
	"strings"
	"testing"
)

func TestAllowedPaths(t *testing.T) {
	for _, c := range []struct{ pattern, yes, no string }{
		{"site", "site/a/b.html", "site-old/a.html"},
		{"./site/", "site/a.html", "other/site/a.html"},
		{"site/**", "site/a/b.html", "sites/a.html"},
		{"site/*", "site/a.html", "site/a/b.html"},
		{"*.md", "README.md", "x.md/run.sh"},
		{"**/*.html", "a/b/c.html", "a/b/c.html.sh"},
		{"{docs,blog}", "blog/2026/a.md", "src/a.md"},
		{"app/[slug]", "app/[slug]/page.tsx", "app/other/page.tsx"},
		{"index.html", "index.html", "Index.html"},
	} {
		patterns, err := cleanPatterns([]string{c.pattern})
		if err != nil || !isAllowed(patterns, c.yes) || isAllowed(patterns, c.no) {
			t.Errorf("%s should allow %s and not %s (%v)", c.pattern, c.yes, c.no, err)
		}
	}
	for _, bad := range []string{"/etc", "../x", "a/../../x", "~/site", "!secret", "a[", "{a"} {
		if _, err := cleanPatterns([]string{bad}); err == nil || !strings.Contains(err.Error(), bad) {
			t.Errorf("%s: %v", bad, err)
		}
	}
}

func TestPathsStartAtTheProjectsFolder(t *testing.T) {
	file := fileVersion{mode: modeFile}
	if err := checkPaths([]edit{{"web/a.html", file, file}}, "web/", []string{"."}); err != nil {
		t.Error(err)
	}
	if err := checkPaths([]edit{{"api/a.go", file, file}}, "web/", []string{"."}); err == nil {
		t.Error("a file beside the project's folder was allowed")
	}
}
