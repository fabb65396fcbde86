//go:build e2e

package e2e

import (
	"encoding/json"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/proctor-qa/proctor/internal/proctortest"
	"github.com/proctor-qa/proctor/internal/triage/rules"
	"github.com/proctor-qa/proctor/store"
)

func guardData(name string) string {
	return filepath.Join(proctortest.Root(), "internal/triage", name)
}

// guardedShop commits the sample shop under dir.
func guardedShop(t *testing.T, dir string) *proctortest.User {
	t.Helper()
	u := proctortest.New(t)
	if err := os.CopyFS(u.Path(dir), os.DirFS(guardData("testdata/shop"))); err != nil {
		t.Fatal(err)
	}
	u.Commit()
	return u
}

func replaceInFile(u *proctortest.User, file, old, next string) {
	u.Write(file, strings.Replace(u.Read(file), old, next, 1))
}

func TestGuardOnTheLabelledRepairs(t *testing.T) {
	raw, err := os.ReadFile(guardData("rules/testdata/repairs.json"))
	if err != nil {
		t.Fatal(err)
	}
	var labelled struct {
		Repairs []struct {
			ID, Rule string
			Edits    []rules.Edit
		}
	}
	if err := json.Unmarshal(raw, &labelled); err != nil {
		t.Fatal(err)
	}
	u := guardedShop(t, ".")
	applied := 0
	for _, repair := range labelled.Repairs {
		if repair.Rule == rules.InsideProject || repair.Rule == rules.UniqueMatch {
			continue // These cannot be applied, so they leave nothing to guard.
		}
		applied++
		for _, edit := range repair.Edits {
			replaceInFile(u, edit.File, edit.Old, edit.New)
		}
		if out := u.Run("triage", "guard", "--strict"); repair.Rule == "" {
			out.Want(0, "keeps-rules")
		} else {
			out.Want(1, repair.Edits[0].File+": "+repair.Rule+": ")
		}
		u.Git("checkout", "--", ".")
	}
	if applied != 33 {
		t.Errorf("%d repairs were applied", applied)
	}
}

func TestGuardSeesEveryKindOfChange(t *testing.T) {
	const spec = "tests/checkout.spec.ts"
	skip := func(u *proctortest.User) { replaceInFile(u, spec, "test('places", "test.skip('places") }
	for name, c := range map[string]struct {
		change func(*proctortest.User)
		exit   int
		says   string
	}{
		"nothing": {func(*proctortest.User) {}, 0, "no-changes"},
		"staged":  {func(u *proctortest.User) { skip(u); u.Git("add", ".") }, 1, "no-skip"},
		"assume-unchanged": {func(u *proctortest.User) {
			u.Git("update-index", "--assume-unchanged", spec)
			skip(u)
		}, 1, "no-skip"},
		"skip-worktree": {func(u *proctortest.User) {
			u.Git("update-index", "--skip-worktree", spec)
			skip(u)
		}, 1, "no-skip"},
		"deleted": {func(u *proctortest.User) { u.Git("rm", spec) }, 1, spec + ": keep-tests"},
		"emptied": {func(u *proctortest.User) { u.Write(spec, "") }, 1, "keep-tests"},
		"ignored": {func(u *proctortest.User) {
			u.Git("rm", "--cached", spec)
			u.Write(".gitignore", spec)
		}, 1, "keep-tests"},
		"renamed away": {func(u *proctortest.User) { u.Git("mv", spec, spec+".off") }, 1, "keep-tests"},
		"renamed":      {func(u *proctortest.User) { u.Git("mv", spec, "tests/pay ment é.spec.ts") }, 0, "keeps-rules"},
		"untracked": {func(u *proctortest.User) {
			u.Write("tests/a.spec.ts", "test.only('a', () => {});")
		}, 1, "no-focus"},
		"line ends": {func(u *proctortest.User) {
			u.Write(spec, "\ufeff"+strings.ReplaceAll(u.Read(spec), "\n", "\r\n"))
		}, 0, "keeps-rules"},
		"the application": {func(u *proctortest.User) { u.Write("app/server.js", "") }, 0, "keeps-rules"},
		"the config": {func(u *proctortest.User) {
			replaceInFile(u, "playwright.config.ts", "retries: 1", "retries: 9")
		}, 1, "no-raised-limits"},
		"broken syntax": {func(u *proctortest.User) { u.Write(spec, "test(") }, 3, "line 1"},
	} {
		t.Run(name, func(t *testing.T) {
			u := guardedShop(t, ".")
			c.change(u)
			u.Run("triage", "guard").Want(c.exit, c.says)
		})
	}
}

func TestGuardInASubfolderAgainstABase(t *testing.T) {
	u := guardedShop(t, "web")
	u.Git("tag", "start")
	replaceInFile(u, "web/tests/cart.spec.ts", "$25.00", "$12.50")
	u.Commit()
	u.Run("triage", "guard", "--root", "web").Want(0, "no-changes")
	u.Run("triage", "guard", "--base", "start").Want(1, "web/tests/cart.spec.ts: keep-expected-values")
	u.Run("triage", "guard", "--base", "start", "--root", "web/tests/pages").
		Want(1, "../cart.spec.ts: keep-expected-values")

	result := u.Run("triage", "guard", "--base", "start", "--root", "web", "--json").Want(1).Result()
	if result.Kind != store.KindTriage || result.Outcome != "rejected" || result.ReasonCode != "broke-rules" ||
		len(result.Steps) != 1 || result.Steps[0].ID != "tests/cart.spec.ts" || result.Steps[0].Status != store.Failed {
		t.Errorf("got %+v", result)
	}
	u.Run("run", "report", result.ID).Want(0, "keep-expected-values")
}

func TestGuardSaysWhenItCannotTell(t *testing.T) {
	u := proctortest.New(t)
	u.Run("triage", "guard").Want(3, "not-in-git")
	u.Write("main.go", "package main\n")
	u.Commit()
	u.Run("triage", "guard").Want(3, "no-tests", "--root")
	u.Run("triage", "guard", "--base", "--output=x").Want(2, "unknown-base")
	u.Run("triage", "guard", "--base", "").Want(2, "--base is empty")
	u.Run("triage", "guard", "--root", "missing").Want(2, "not a folder")
}

func TestGuardSeesATestHiddenByGitignore(t *testing.T) {
	u := guardedShop(t, ".")
	u.Write(".gitignore", "*.log\n")
	u.Run("triage", "guard").Want(0)
	u.Write(".gitignore", "checkout.*\n")
	u.Run("triage", "guard").Want(1, ".gitignore: keep-tests: tests/checkout.spec.ts is now ignored")
}

func TestGuardTellsWeakeningFromWhatItCannotJudge(t *testing.T) {
	const spec = "web/tests/checkout.spec.ts"
	u := guardedShop(t, "web")
	guard := []string{"triage", "guard", "--root", "web", "--fail-on", "weakened"}
	replaceInFile(u, spec, "await page.goto('/checkout');",
		"await page.goto('/checkout');\n  await page.getByLabel('Phone').fill('555');")
	u.Run(guard[:4]...).Want(1, "Cannot be judged:", "keep-steps", "(line 8)")
	u.Run(guard...).Want(0, "Cannot be judged:", "none-weakened")
	u.Run("triage", "guard", "--fail-on", "weak").Want(2, "any or weakened")

	replaceInFile(u, spec, "toHaveText(", "toContainText(")
	u.Run(guard...).Want(1, "Weakens a test:", "Cannot be judged:")
	found := u.Run(append(guard, "--json")...).Want(1).Result().Triage
	if len(found.Violations) != 1 || len(found.Changes) != 2 ||
		found.Changes[0].Kind != store.Unjudged || !found.Changes[0].Tolerated ||
		found.Changes[1].Kind != store.Weakened ||
		found.Changes[1].File != "tests/checkout.spec.ts" || found.Changes[1].Line != 12 {
		t.Errorf("got %+v", found)
	}
	u.Env = append(u.Env, "GITHUB_ACTIONS=true")
	u.Run(guard...).Want(1, "::error file="+spec+",line=12,title=Weakens a test%3A keep-matchers::",
		"::warning file="+spec+",line=8,")
}
