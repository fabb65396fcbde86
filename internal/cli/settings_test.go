package cli

import (
	"reflect"
	"strings"
	"testing"

	"github.com/proctor-qa/proctor/store"
)

// proctor runs a command line in this process, and returns what it printed.
func proctor(t *testing.T, args ...string) string {
	t.Helper()
	var out, errs strings.Builder
	if code := Main(args, strings.NewReader(""), &out, &errs); code != 0 {
		t.Fatalf("%v exited with %d: %s", args, code, errs.String())
	}
	return out.String()
}

func useEmptyHome(t *testing.T) {
	t.Setenv("HOME", t.TempDir())
	for _, name := range []string{"PROCTOR_DATA_DIR", "XDG_DATA_HOME", "XDG_CONFIG_HOME"} {
		t.Setenv(name, "")
	}
}

func TestEachSiteSettingHasAFlag(t *testing.T) {
	flags := siteSetCommand(discarded).Flags()
	for field := range reflect.TypeFor[store.SiteSettings]().Fields() {
		key, _, _ := strings.Cut(field.Tag.Get("yaml"), ",")
		if flags.Lookup(strings.ReplaceAll(key, "_", "-")) == nil {
			t.Errorf("site set has no flag for %s", key)
		}
	}
}

func TestSiteFlagsAndAssignmentsSetTheSame(t *testing.T) {
	useEmptyHome(t)
	proctor(t, "project", "new", "--name", "a")
	proctor(t, "project", "new", "--name", "b")
	proctor(t, "site", "set", "a", "--url", "https://shop.test", "--exclude", "/admin/", "--exclude", "/logout",
		"--render", "--interval-minutes", "0", "--health", "[{path: /up}]", "--max-pages", "9")
	proctor(t, "site", "set", "a", "--max-pages", "")
	proctor(t, "site", "set", "b", "url=https://shop.test", "exclude=/admin/,/logout", "render=true",
		"interval_minutes=0", "health=[{path: /up}]")
	byFlags := proctor(t, "site", "settings", "a")
	if byKeys := proctor(t, "site", "show", "b"); byFlags != byKeys || !strings.Contains(byFlags, "- /logout") {
		t.Errorf("flags gave\n%s\nand assignments\n%s", byFlags, byKeys)
	}
}

func TestProjectEditAndShowStillWork(t *testing.T) {
	useEmptyHome(t)
	proctor(t, "project", "new", "--name", "shop")
	proctor(t, "project", "set", "shop", "--env", "A=1")
	proctor(t, "project", "edit", "shop", "--env", "B=2")
	for _, verb := range []string{"settings", "show"} {
		if got := proctor(t, "project", verb, "shop"); !strings.Contains(got, "A=1") || !strings.Contains(got, "B=2") {
			t.Errorf("project %s printed %s", verb, got)
		}
	}
}
