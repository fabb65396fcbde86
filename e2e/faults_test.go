package e2e

import (
	"bufio"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"runtime"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/gofrs/flock"

	mt "github.com/proctor-qa/proctor/internal/modeltest"
	"github.com/proctor-qa/proctor/internal/proctortest"
	"github.com/proctor-qa/proctor/store"
)

// campaign gives how many kills a test makes, and its source of moments.
// PROCTOR_TEST_KILLS and PROCTOR_TEST_SEED replace the short form's.
func campaign(t *testing.T, shortForm int) (kills int, random *rand.Rand) {
	kills, err := strconv.Atoi(os.Getenv("PROCTOR_TEST_KILLS"))
	if err != nil {
		kills = shortForm
	}
	seed, _ := strconv.ParseUint(os.Getenv("PROCTOR_TEST_SEED"), 10, 64)
	t.Logf("%d kills, seed %d", kills, seed)
	return kills, rand.New(rand.NewPCG(seed, 1))
}

func sleepWithin(random *rand.Rand, whole store.Result) {
	time.Sleep(time.Duration(random.Int64N(int64(whole.Ended.Sub(whole.Started)))))
}

// killProctor kills the workers; with keepers, also the processes that guard each command.
func killProctor(u *proctortest.User, keepers bool) {
	for _, p := range u.Processes() {
		exe, _ := os.Readlink(fmt.Sprintf("/proc/%d/exe", p.PID))
		if strings.Contains(p.Command, " __worker ") || keepers && filepath.Base(exe) == "proctor" {
			_ = syscall.Kill(p.PID, syscall.SIGKILL)
		}
	}
}

func TestRunKilledAtRandom(t *testing.T) {
	t.Parallel()
	kills, random := campaign(t, 8)
	u, _ := newJudgedTester(t)
	withFlow(u, `services: [{run: setsid sleep 615 & exec sleep 616, ready: 'true'}]
steps:
  - {id: a, title: A, checks: [{run: 'setsid sleep 617 &'}]}
  - {id: b, title: B, criteria: [The total is 25.00]}
  - {id: c, title: C, parallel: true, checks: [{run: 'true'}]}
  - {id: d, title: D, parallel: true, criteria: [The total is 25.00]}
  - {id: e, title: E, checks: [{run: 'false'}]}
`)
	whole, interrupted := runShop(u, 1), 0
	for range kills {
		id := strings.TrimSpace(u.Run("run", "start", "shop", "--no-follow").Want(0).Stdout)
		sleepWithin(random, whole)
		killProctor(u, random.IntN(2) == 0)
		follow := u.Run("run", "follow", id, "--json")
		result := follow.Result()
		if result.Status == store.Interrupted {
			interrupted++
			wantEnding(t, follow.Want(3).Result(), store.Interrupted, "killed")
		} else if follow.Exit == 0 {
			t.Fatalf("a flow that cannot pass passed: %s", follow)
		}
		wantAcknowledgedStepsKept(t, u, result)
		u.AwaitNoProcess()
	}
	t.Logf("%d of %d kills landed before the run ended", interrupted, kills)
	if err := u.Store().Check(); err != nil {
		t.Fatal(err)
	}
	wantSteps(t, u.Run("run", "resume", "last", "--json").Want(1).Result(), "a=passed b=passed c=passed d=passed e=failed")
}

// wantAcknowledgedStepsKept holds the store to every result that a follower was told of.
func wantAcknowledgedStepsKept(t *testing.T, u *proctortest.User, result store.Result) {
	t.Helper()
	transcript, err := u.Store().Transcript(result.ID)
	if err != nil {
		t.Fatal(err)
	}
	defer transcript.Close()
	_ = transcript.Drain(func(event store.Event) {
		if event.Kind == store.EventStep && event.Status != store.Running && result.Steps[event.Step-1].Status != event.Status {
			t.Errorf("run %s announced step %d as %s, and stored it as %s", result.ID, event.Step, event.Status, result.Steps[event.Step-1].Status)
		}
	})
}

func TestEightRunsAndFourFollowersShareAStore(t *testing.T) {
	t.Parallel()
	u := newTester(t)
	flow := "steps:\n" + `  - {title: Wait, checks: [{run: 'until [ -e "$GATE" ]; do sleep 0.2; done'}]}` + "\n"
	for i := range 5 {
		flow += fmt.Sprintf("  - {title: Step %d, checks: [{run: 'true'}]}\n", i)
	}
	file := u.Write(u.Home+"/flow.yaml", flow)
	var waits []func() proctortest.Output
	for range 8 {
		waits = append(waits, u.Begin(u.Command("test", file, "--env", "GATE="+u.Home+"/gate")))
	}
	var runs []store.Run
	proctortest.Eventually(t, "eight runs", func() bool {
		runs, _ = u.Store().Runs(store.RunFilter{})
		return len(runs) == 8
	})
	for _, run := range runs[:4] {
		waits = append(waits, u.Begin(u.Command("run", "follow", run.ID)))
	}
	u.Write(u.Home+"/gate", "")
	for _, wait := range waits {
		if out := wait().Want(0); strings.Count(out.Stdout, "] PASSED") != 6 {
			t.Errorf("a step was lost or told twice: %s", out)
		}
	}
}

func TestModelFaultsAreNamed(t *testing.T) {
	for name, c := range map[string]struct {
		answer mt.Answer
		cause  string
	}{
		"stall": {mt.Stall(), "timeouts.model"}, "flood": {mt.Flood(), "passed 4 MB"}, "dropped line": {mt.Drop(), "connection"},
		"rate limit": {mt.Status(429, "slow down"), "slow down"}, "silent cut": {mt.JSON(honestPass).Using(300, 20), "cut"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			u, model := newJudgedTester(t)
			if name == "stall" || name == "rate limit" {
				u.Configure("timeouts: {model: 3s}")
			}
			withFlow(u, cartFlow)
			model.Reply("verdict", c.answer)
			wantEnding(t, runShop(u, 3), store.Incomplete, c.cause)
			u.AwaitNoProcess()
		})
	}
}

func TestRetriesAreVisible(t *testing.T) {
	t.Parallel()
	u, model := newJudgedTester(t)
	withFlow(u, cartFlow)
	model.Reply("verdict", mt.Status(503, "overloaded"), "Looks fine to me.", honestPass)
	if out := u.Run("run", "start", "shop").Want(0, "503"); strings.Count(out.Stdout, "again") < 2 {
		t.Errorf("want both the retry and the second asking shown: %s", out)
	}
}

// underMemoryCap runs proctor, and all that it starts, with a limit on the memory it may write to.
func underMemoryCap(t *testing.T, u *proctortest.User, args ...string) proctortest.Output {
	if runtime.GOOS != "linux" || os.Getenv("PROCTOR_TEST_BINARY") != "" {
		t.Skip("needs Linux's limit on data, and a binary without the race detector's shadow memory")
	}
	return u.Finish(u.Program("sh", append([]string{"-c", `ulimit -d 786432; exec "$@"`, "sh", proctortest.Binary(t)}, args...)...))
}

func TestFloodingAgentIsStopped(t *testing.T) {
	for name, c := range map[string]struct{ script, cause string }{
		"a gigabyte":   {`yes "$(printf '%0999d' 0)" | head -c 1073741824`, "printed more than"},
		"a 50 MB line": {`head -c 50000000 /dev/zero | tr '\0' x; echo`, "line longer than"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			u, _ := newJudgedTester(t)
			agent := u.Write(u.Bin+"/claude", "#!/bin/sh\nif [ $1 = auth ]; then echo '{\"loggedIn\":true}'; exit; fi\n"+c.script)
			if err := os.Chmod(agent, 0o755); err != nil {
				t.Fatal(err)
			}
			withFlow(u, cartFlow)
			wantEnding(t, underMemoryCap(t, u, "run", "start", "shop", "--coder", "claude-code", "--json").Want(3).Result(), store.Incomplete, c.cause)
			u.AwaitNoProcess()
		})
	}
}

func TestInputPastItsLimitIsRefused(t *testing.T) {
	t.Parallel()
	u := newTester(t)
	huge := func(name string) string {
		path := u.Write(u.Home+"/"+name, "")
		if err := os.Truncate(path, 8<<30); err != nil {
			t.Fatal(err)
		}
		return path
	}
	for _, args := range [][]string{
		{"test", huge("plan.txt")},
		{"test", "/dev/zero"},
		{"test", u.Write(u.Home+"/long.txt", strings.Repeat("Check the cart. ", 70_000))},
		{"test", u.Write(u.Home+"/many.yaml", "steps:\n"+strings.Repeat("  - {title: A, do: x}\n", 20_000))},
		{"site", "check", "http://127.0.0.1:1/", "--config", huge("site.yaml")},
		{"triage", "diagnose", huge("report.json"), "--dry-run"},
	} {
		underMemoryCap(t, u, args...).Want(2, "limit")
	}
	withFlow(u, `steps: [{id: flood, title: Flood, checks: [{run: 'yes | head -c 1073741824; echo end', contains: [end]}]}]`)
	wantEnding(t, underMemoryCap(t, u, "run", "start", "shop", "--json").Want(3).Result(), store.Incomplete, "printed more than 8 MiB")
}

func TestDamagedStoreIsNamedAndLeftAlone(t *testing.T) {
	t.Parallel()
	u := newTester(t)
	withFlow(u, cartFlow)
	path := u.Data + "/store/proctor.db"
	damaged := u.Read(path)[:2*os.Getpagesize()+100]
	u.Write(path, damaged)
	for _, args := range [][]string{{"run", "start", "shop"}, {"run", "list"}, {"demo"}, {"doctor"}} {
		u.Run(args...).Want(3, "damaged")
	}
	if u.Read(path) != damaged {
		t.Error("the damaged file was written to")
	}
}

func TestStoppedLockHolderIsNamed(t *testing.T) {
	u, open := newGatedTester(t)
	start := u.Command("run", "start", "shop")
	stdout, _ := start.StdoutPipe()
	if err := start.Start(); err != nil {
		t.Fatal(err)
	}
	for lines := bufio.NewScanner(stdout); lines.Scan() && !strings.Contains(lines.Text(), "setsid"); {
		t.Log(lines.Text())
	}
	lock := flock.New(u.Data + "/store/proctor.lock")
	if err := lock.Lock(); err != nil {
		t.Fatal(err)
	}
	u.Run("run", "list").Want(3, "suspended")
	_ = lock.Unlock()
	open()
	if err := start.Wait(); err != nil {
		t.Errorf("the run did not go on: %v", err)
	}
}
