//go:build e2e

package e2e

import (
	"fmt"
	"os"
	"os/exec"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/proctor-qa/proctor/store"
)

func (w *webmaster) killFixWorkers() {
	for _, process := range w.Processes() {
		if strings.HasSuffix(process.Command, "__worker fix") {
			_ = syscall.Kill(process.PID, syscall.SIGKILL)
		}
	}
}

// wantLogMatchesBranch holds when every commit has its task, and every task its commit.
func (w *webmaster) wantLogMatchesBranch() {
	w.t.Helper()
	var logged []string
	for _, task := range slices.Backward(w.tasks()) {
		if task.State.Active() || (task.Commit != "") != (task.State == store.FixCommitted) {
			w.t.Fatalf("a task is left half done: %+v", task)
		}
		if task.Commit != "" {
			logged = append(logged, task.Commit)
		}
	}
	w.wantSame("the commits", strings.Join(logged, "\n"), w.Git("rev-list", "--branches", "^main"))
}

func TestFixQueueGoesOnAfterAKill(t *testing.T) {
	w := newWebmaster(t)
	w.plays(deadLink, mendLink+"; sleep 601")
	w.set("--allow", "site", "--gate", "true")
	w.check(1)
	w.AwaitProcess("sleep 601")
	w.killFixWorkers()
	w.Run("run", "follow", w.tasks()[0].ID).Want(3, "INTERRUPTED")
	// Reading never starts a fix, which costs money.
	w.Run("run", "list").Want(0)
	w.Run("fix", "list").Want(0, "waiting", "proctor fix resume")
	w.AwaitNoProcess()
	w.Run("fix", "resume").Want(0, "Started fix")
	w.wantTasks("interrupted committed")
	w.wantStatus(deadLink, store.FindingOpen)
	w.wantLogMatchesBranch()
	w.wantNoWorktree()
	w.AwaitNoProcess()
}

// A stand-in for git kills the worker on either side of the moment when the branch moves.
func TestFixKilledAtItsCommit(t *testing.T) {
	for name, script := range map[string]string{
		"before": "kill -9 $PPID; exit 1", "after": `$git "$@"; kill -9 $PPID; exit 0`,
	} {
		t.Run(name, func(t *testing.T) {
			w := newManualWebmaster(t)
			git, err := exec.LookPath("git")
			if err != nil {
				t.Fatal(err)
			}
			stand := w.Write(w.Bin+"/git",
				fmt.Sprintf("#!/bin/sh\ngit=%s\ncase \"$*\" in *'proctor: fix'*) rm \"$0\"; %s;; esac\nexec $git \"$@\"\n",
					git, script))
			if err := os.Chmod(stand, 0o755); err != nil {
				t.Fatal(err)
			}
			w.set("--publish", publishSite)
			w.fix(deadLink).Want(3, "INTERRUPTED")
			w.Run("fix", "show", "last").Want(0, "committed", "may not have been published", "+<a href")
			w.wantLogMatchesBranch()
			w.check(1)
			w.wantStatus(deadLink, store.FindingOpen)
		})
	}
}

func TestFixKilledAtRandom(t *testing.T) {
	w := newManualWebmaster(t)
	c := newCampaign(t, 3)
	w.plays(deadLink, "echo $PROCTOR_RUN_ID >> site/news.html")
	w.set("--setup", "true", "--publish", "true")
	before := w.checkout()
	whole := w.fix(deadLink, "--json").Want(0).Result()
	c.run(func() bool {
		id := w.startFix(deadLink)
		c.sleepWithin(whole.Ended.Sub(whole.Started))
		w.killFixWorkers()
		result := w.Run("run", "follow", id, "--json").Result()
		w.Run("fix", "list").Want(0)
		w.AwaitNoProcess()
		w.wantLogMatchesBranch()
		w.wantNoWorktree()
		if tasks := w.tasks(); tasks[len(tasks)-1].Commit == "" {
			w.wantStatus(deadLink, store.FindingOpen)
		}
		return result.Status == store.Interrupted
	})
	w.Git("fsck", "--strict")
	w.wantSame("the checkout", before, w.checkout())
}
