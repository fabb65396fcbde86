//go:build e2e

package e2e

import (
	"bufio"
	"fmt"
	"os"
	"runtime"
	"strings"
	"testing"

	"github.com/gofrs/flock"

	mt "github.com/proctor-qa/proctor/internal/modeltest"
	"github.com/proctor-qa/proctor/internal/proctortest"
	"github.com/proctor-qa/proctor/store"
)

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
		"stall": {mt.Stall(), "timeouts.model"}, "flood": {mt.Flood(), "passed 4 MB"},
		"dropped line": {mt.Drop(), "connection"},
		"rate limit":   {mt.Status(429, "slow down"), "slow down"}, "silent cut": {mt.JSON(honestPass).Using(300, 20), "cut"},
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
	return u.Finish(u.Program("sh",
		append([]string{"-c", `ulimit -d 786432; exec "$@"`, "sh", proctortest.Binary(t)}, args...)...))
}

func TestFloodingAgentIsStopped(t *testing.T) {
	for name, c := range map[string]struct{ script, cause string }{
		"a gigabyte":   {`yes "$(printf '%0999d' 0)" | head -c 1073741824`, "printed more than"},
		"a 50 MB line": {`head -c 50000000 /dev/zero | tr '\0' x; echo`, "line longer than"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			u, _ := newJudgedTester(t)
			agent := u.Write(u.Bin+"/claude",
				"#!/bin/sh\nif [ $1 = auth ]; then echo '{\"loggedIn\":true}'; exit; fi\n"+c.script)
			if err := os.Chmod(agent, 0o755); err != nil {
				t.Fatal(err)
			}
			withFlow(u, cartFlow)
			wantEnding(t, underMemoryCap(t, u, "run", "start", "shop", "--coder", "claude-code", "--json").Want(3).Result(),
				store.Incomplete, c.cause)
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
	withFlow(u,
		`steps: [{id: flood, title: Flood, checks: [{run: 'yes | head -c 1073741824; echo end', contains: [end]}]}]`)
	wantEnding(t, underMemoryCap(t, u, "run", "start", "shop", "--json").Want(3).Result(),
		store.Incomplete, "printed more than 8 MiB")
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
