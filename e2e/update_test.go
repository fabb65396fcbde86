package e2e

import (
	"fmt"
	"os"
	"os/exec"
	"testing"

	mt "github.com/proctor-qa/proctor/internal/modeltest"
	"github.com/proctor-qa/proctor/internal/proctortest"
)

func wantSiteAndVariable(t *testing.T, u *proctortest.User) {
	t.Helper()
	if p, err := u.Store().Project("shop"); err != nil || p.Site == nil || p.Env["MEANWHILE"] != "1" {
		t.Fatalf("a change was lost: %+v, %v", p, err)
	}
}

func changeShopMeanwhile(u *proctortest.User) {
	u.Run("site", "set", "shop", "url=http://127.0.0.1:1/").Want(0)
	u.Run("project", "edit", "shop", "--env", "MEANWHILE=1").Want(0)
}

func TestChangesDuringASlowFetchAreKept(t *testing.T) {
	t.Parallel()
	u := newTester(t)
	withFlow(u, cartFlow, "--env", "OLD=1")
	git, _ := exec.LookPath("git")
	slow := u.Write(u.Bin+"/git",
		fmt.Sprintf("#!/bin/sh\ntouch %[1]s/fetching\nuntil [ -e %[1]s/go ]; do sleep 0.05; done\nexec %s \"$@\"\n",
			u.Home, git))
	must(t, os.Chmod(slow, 0o755))
	wait := u.Begin(u.Command("project", "edit", "shop", "--repo", u.Dir, "--unset", "OLD", "--env", "NEW=1"))
	proctortest.Eventually(t, "the fetch", func() bool { _, err := os.Stat(u.Home + "/fetching"); return err == nil })
	changeShopMeanwhile(u)
	u.Write(u.Home+"/go", "")
	wait().Want(0)
	wantSiteAndVariable(t, u)
	if p, _ := u.Store().Project("shop"); fmt.Sprint(p.Env) != "map[MEANWHILE:1 NEW:1]" || p.Repos[0].URL == "" {
		t.Errorf("the edit gave %+v", p)
	}
}

func TestChangesWhileAFlowIsGeneratedAreKept(t *testing.T) {
	t.Parallel()
	u, model := newJudgedTester(t)
	withFlow(u, cartFlow)
	release := make(chan struct{})
	model.Reply("flow", mt.Say(cartReply).Once(release))
	wait := u.Begin(u.Command("flow", "generate", "shop", "--flow", "Read the cart."))
	proctortest.Eventually(t, "the request", func() bool { return len(model.Named("flow")) == 1 })
	changeShopMeanwhile(u)
	close(release)
	wait().Want(0)
	wantSiteAndVariable(t, u)
}

func TestTUIProjectFormWarnsAndKeepsOtherChanges(t *testing.T) {
	t.Parallel()
	u := newTester(t)
	withFlow(u, "steps:\n- {id: cart, title: Cart, criteria: [Old words], checks: [{run: 'true', covers: [1]}]}\n")
	term := openTUI(t, u).See("Projects").Press("e").See("Variables")
	changeShopMeanwhile(u)
	term.Press("tab", "tab", "tab", "tab").Type("API_TOKEN=k3y-7f29c1d84e").Press("tab")
	term.Paste("steps:\n- {id: cart, title: Cart, criteria: [New words], checks: [{run: 'true', covers: [1]}]}\n").
		Press("ctrl+s")
	term.See("API_TOKEN looks like a credential", `"Old words" was reworded`)
	wantSiteAndVariable(t, u)
}

func TestACloneHasThePlansCredentials(t *testing.T) {
	t.Parallel()
	u, model := newJudgedTester(t)
	model.Reply("flow", cartReply)
	u.Run("project", "new", "--name", "shop", "--path", ".", "--flow", "Sign in with password: Tr0ub4dor-x91").
		Want(0, "$PLAN_PASSWORD")
	u.Run("project", "clone", "shop", "copy").Want(0)
	u.Run("flow", "import", "copy",
		u.Write("f.yaml", "steps: [{title: Length, checks: [{run: 'test ${#PLAN_PASSWORD} = 13'}]}]")).Want(0)
	u.Run("run", "start", "copy").Want(0)
}
