package e2e

import (
	"fmt"
	"os"
	"os/exec"
	"strings"
	"testing"
	"time"
)

func TestAWritableStepGetsACopyOfItsOwn(t *testing.T) {
	t.Parallel()
	u := newTester(t)
	withFlow(u, `steps:
  - {id: build, title: Build, writable: true, checks: [{run: rm cart.json && mkdir target && git tag built}, {run: test -d target && pwd > $PROCTOR_SCRATCH/copy}]}
  - {id: again, title: Again, writable: true, checks: [{run: 'test -f cart.json && test ! -e target && test ! -e "$(cat $PROCTOR_SCRATCH/copy)"'}]}
  - {id: escape, title: Escape, writable: true, checks: [{run: 'touch "$REPO/new"'}]}
  - {id: plain, title: Plain, checks: [{run: mkdir target}]}
  - {id: wal, title: WAL, checks: [{run: 'echo "Error: unable to open database file (14)"; exit 14'}]}
`, "--env", "REPO="+u.Dir)
	result := runShop(u, 3)
	wantSteps(t, result, "build=passed again=passed escape=blocked plain=blocked wal=blocked")
	wantIn(t, result.Steps[3].Reason, "`writable: true`")
	if changed := u.Git("status", "--porcelain") + u.Git("tag"); changed != "" {
		t.Errorf("the user's repository has %q", changed)
	}
}

func TestAnAgentAndItsPinnedChecksWorkInTheCopy(t *testing.T) {
	t.Parallel()
	u, model := newJudgedTester(t)
	withFlow(u, cartFlow)
	runShop(u, 0)
	model.Reply("alteration", altered("25.00", "125.00"))
	checks := strings.Replace(soundCheck, "cat cart.json", "cp cart.json built && cat built", 1)
	model.Reply("pin", fmt.Sprintf(`{"steps":[{"id":"cart","writable":true,"checks":%q}]}`, checks))
	review := u.Run("flow", "pin", "shop").Want(3, "writable: true")
	u.Run("flow", "pin", "shop", "--approve", hashIn(review)).Want(0, "Kept 1 check")

	calls := len(model.Requests())
	runShop(u, 0, "--explore")
	wantIn(t, model.Requests()[calls].Prompt, "You start in a writable copy")
}

func TestGitStatusWorksWithLFS(t *testing.T) {
	t.Parallel()
	if _, err := exec.LookPath("/usr/bin/git-lfs"); err != nil {
		t.Skip(err)
	}
	u := newTester(t)
	u.Git("lfs", "install", "--local")
	u.Git("lfs", "track", "*.bin")
	u.Write("a.bin", "large")
	u.Commit()
	// Now git must run the filter to know that the file is unchanged.
	if err := os.Chtimes(u.Path("a.bin"), time.Time{}, time.Now().Add(time.Hour)); err != nil {
		t.Fatal(err)
	}
	withFlow(u, `steps: [{id: status, title: Status, checks: [{run: git status --porcelain, expect: [{equals: ''}]}]}]`)
	runShop(u, 0)
}

func TestResumeSaysThatADirtyTreeWasEditedAgain(t *testing.T) {
	t.Parallel()
	u := newTester(t)
	u.Write("cart.json", "first")
	withFlow(u, `steps: [{id: a, title: A, checks: [{run: 'true'}]}, {id: b, title: B, checks: [{run: 'false'}]}]`)
	runShop(u, 1)
	// The last resume follows no edit, but carries the same step once more.
	for i, want := range []bool{false, true, true} {
		if i == 1 {
			u.Write("cart.json", "again")
		}
		resumed := u.Run("run", "resume", "last", "--json").Want(1).Result()
		if said := strings.Contains(strings.Join(resumed.Notices, " "), "changed since"); said != want {
			t.Errorf("resume %d: %q", i+1, resumed.Notices)
		}
	}
}
