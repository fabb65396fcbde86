package rules

import (
	"strings"
	"testing"
)

func TestSetUpFollowsTheProjectsThatOthersNeed(t *testing.T) {
	for setting, want := range map[string]string{
		"":                        "playwright.config.ts",
		"dependencies: ['login']": "playwright.config.ts tests/login.spec.ts tests/users.ts",
		"teardown: 'login'":       "playwright.config.ts tests/login.spec.ts tests/users.ts",
		"dependencies: names()":   "playwright.config.ts tests/a.spec.ts tests/login.spec.ts tests/users.ts",
	} {
		root := t.TempDir()
		write(t, root, "playwright.config.ts", "export default { testDir: 'tests', projects: [{ "+setting+" }] };")
		write(t, root, "tests/a.spec.ts", playwrightImport)
		write(t, root, "tests/login.spec.ts", "import './users';")
		write(t, root, "tests/users.ts", "")
		files := ReadImports(Project{Root: root}).SetUp(func(project string) []string {
			return []string{"tests/" + project + ".spec.ts"}
		})
		if got := strings.Join(files, " "); got != want {
			t.Errorf("%q: got %s, want %s", setting, got, want)
		}
	}
}
