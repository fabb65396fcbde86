//go:build e2e

package e2e

import (
	"os"
	"strings"
	"syscall"
	"testing"

	mt "github.com/proctor-qa/proctor/internal/modeltest"
	"github.com/proctor-qa/proctor/internal/proctortest"
	"github.com/proctor-qa/proctor/store"
)

// gatedFlow's second step waits, in a session of its own, until the file $GATE exists.
const gatedFlow = `steps:
  - {id: first, title: First, checks: [{run: 'echo once >> "$PROCTOR_SCRATCH/log"'}]}
  - {id: wait, title: Wait, checks: [{run: 'setsid sleep 611 & until [ -e "$GATE" ]; do sleep 0.05; done'}]}
  - {id: last, title: Last, checks: [{run: 'test "$(cat "$PROCTOR_SCRATCH/log")" = once'}]}
`

func newGatedTester(t *testing.T) (u *proctortest.User, open func()) {
	t.Parallel()
	u = newTester(t)
	withFlow(u, gatedFlow, "--env", "GATE="+u.Home+"/gate")
	return u, func() { u.Write(u.Home+"/gate", "") }
}

func TestRunOutlivesItsTerminal(t *testing.T) {
	u, open := newGatedTester(t)
	cmd := u.Command("run", "start", "shop")
	cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	wait := u.Begin(cmd)
	u.AwaitProcess("sleep 611")
	_ = syscall.Kill(-cmd.Process.Pid, syscall.SIGHUP)
	wait()

	wantSteps(t, u.Run("run", "show", "last", "--json").Want(0).Result(), "first=passed wait=running last=pending")
	u.Run("project", "rm", "shop").Want(2, "still going")
	follow := u.Begin(u.Command("run", "follow", "last"))
	open()
	follow().Want(0, "PASSED First", "PASSED Last")
	u.AwaitNoProcess()
}

func TestSignalsCancelTheRun(t *testing.T) {
	for _, signal := range []os.Signal{syscall.SIGINT, syscall.SIGTERM} {
		t.Run(signal.String(), func(t *testing.T) {
			u, _ := newGatedTester(t)
			cmd := u.Command("run", "start", "shop", "--json")
			wait := u.Begin(cmd)
			u.AwaitProcess("sleep 611")
			_ = cmd.Process.Signal(signal)
			result := wait().Want(3).Result()
			wantSteps(t, result, "first=passed wait=cancelled last=skipped")
			wantEnding(t, result, store.Cancelled, "cancelled")
			u.AwaitNoProcess()
		})
	}
}

func TestKilledRunIsInterruptedAndResumes(t *testing.T) {
	u, open := newGatedTester(t)
	id := strings.TrimSpace(u.Run("run", "start", "shop", "--no-follow").Want(0).Stdout)
	u.AwaitProcess("sleep 611")
	_ = syscall.Kill(u.AwaitWorker().PID, syscall.SIGKILL)
	u.AwaitNoProcess()

	killed := u.Run("run", "follow", id[:4], "--json").Want(3).Result()
	wantSteps(t, killed, "first=passed wait=cancelled last=pending")
	wantEnding(t, killed, store.Interrupted, "killed")

	open()
	resumed := u.Run("run", "resume", id, "--json").Want(0).Result()
	wantSteps(t, resumed, "first=passed wait=passed last=passed")
	if resumed.ResumedFrom != id || resumed.Steps[0].CarriedFrom != id || resumed.Steps[1].CarriedFrom != "" {
		t.Errorf("the resumed run does not say what it carried over: %+v", resumed)
	}
	u.Run("run", "resume", resumed.ID).Want(2, "nothing to resume")
	wantEnding(t, u.Run("run", "show", id, "--json").Result(), store.Interrupted, "killed")
}

func TestResumeKeepsFactsAndFindings(t *testing.T) {
	t.Parallel()
	u, model := newJudgedTester(t)
	withFlow(u, "services: [{run: sleep 600}]\n"+cartFlow+"  - {id: pay, title: Pay up, criteria: [It is paid]}\n")
	model.Reply("verdict", honestPass.WithFacts("the cart id is c-77").WithBug(totalBug("No shipping")),
		mt.Judge(mt.NotShown()), mt.Judge(mt.NotShown()), honestPass)
	wantSteps(t, runShop(u, 1), "cart=passed pay=unverified")

	resumed := u.Run("run", "resume", "last", "--json").Want(1).Result()
	wantEnding(t, resumed, store.Failed, "1 open problem")
	wantIn(t, strings.Join(resumed.Notices, "\n"), "Services are restarted")
	agents := model.Named("")
	wantIn(t, agents[len(agents)-1].Prompt, "Pay up", "c-77")
	if judged := len(model.Named("verdict")); judged != 4 {
		t.Errorf("the judge was asked %d times; the carried step must not run again", judged)
	}
}

func TestCancelledStepIsStillJudged(t *testing.T) {
	t.Parallel()
	u, model := newJudgedTester(t)
	withFlow(u, cartFlow)
	model.Agent(mt.Shell("cat cart.json"), mt.Shell("sleep 612"))
	for verdict, want := range map[*mt.Verdict]string{
		&honestPass: "cart=cancelled", new(mt.Judge(mt.NotMet(1, cartTotal))): "cart=failed",
	} {
		model.Reply("verdict", *verdict)
		u.Run("run", "start", "shop", "--no-follow").Want(0)
		u.AwaitProcess("sleep 612")
		result := u.Run("run", "cancel", "last", "--json").Want(0).Result()
		wantSteps(t, result, want)
		wantEnding(t, result, store.Cancelled, "")
		if len(result.Steps[0].Criteria[0].Evidence) == 0 {
			t.Error("the partial transcript was not judged")
		}
		u.AwaitNoProcess()
	}
}

func TestResumedRunCanUseTheFilesHandedOn(t *testing.T) {
	t.Parallel()
	u, model := newJudgedTester(t)
	withFlow(u, `steps:
  - {id: key, title: Make a key, criteria: [It is made], checks: [{run: 'umask 077; echo k > "$PROCTOR_SCRATCH/key"'}]}
  - {id: use, title: Use it, criteria: [It works], checks: [{run: 'ls -l "$PROCTOR_SCRATCH/key"', contains: [-rw-------]}]}`)
	model.Agent(mt.Shell("cat cart.json"))
	passed := mt.Judge(mt.Met(2, cartTotal))
	scratchOf := func(run store.Run) string { return u.Store().RunWorkDir(run.ID) + "/scratch" }
	model.Reply("verdict", func(mt.Request) any {
		first, _ := u.Store().Run("last")
		return passed.WithFacts("the key is in " + scratchOf(first) + "/key")
	}, mt.Judge(mt.NotShown()), mt.Judge(mt.NotShown()), passed)
	runShop(u, 3)

	resumed := u.Run("run", "resume", "last", "--json").Want(0).Result()
	wantIn(t, resumed.Steps[0].Facts[0], scratchOf(resumed.Run))
}

func TestResumeLeavesOutWhatTheRunLeftOut(t *testing.T) {
	t.Parallel()
	u := newTester(t)
	withFlow(u, `steps:
  - {id: reset, title: Reset the database, checks: [{run: 'true'}]}
  - {id: up, title: Up, checks: [{run: 'true'}]}
  - {id: pay, title: Pay, checks: [{run: test -f paid}]}`)
	runShop(u, 1, "--step", "up,pay")
	u.Run("run", "resume", "last", "--step", "up").Want(2, "nothing to resume")
	u.Write("paid", "")
	resumed := u.Run("run", "resume", "last", "--json").Want(0).Result()
	wantSteps(t, resumed, "reset=skipped up=passed pay=passed")
	if !resumed.Partial || resumed.Steps[1].CarriedFrom == "" {
		t.Errorf("the resumed run is %+v", resumed)
	}
}
