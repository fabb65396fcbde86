package fixer

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/proctor-qa/proctor/store"
)

func TestChoose(t *testing.T) {
	now := time.Date(2030, 1, 2, 0, 0, 0, 0, time.UTC)
	task := func(problem string, state store.FixState, age time.Duration) store.FixTask {
		made := store.FixTask{Problem: problem, State: state, Queued: now.Add(-age), Ended: now.Add(-age)}
		if state == store.FixCommitted || state == store.FixConfirmed || state == store.FixReopened {
			made.Commit, made.Published = "abc", true
		}
		return made
	}
	const old = 7 * time.Hour
	failed, other := task("p", store.FixFailed, old), task("q", store.FixFailed, old)
	unpublished := task("p", store.FixReopened, old)
	unpublished.Published = false
	for name, c := range map[string]struct {
		earlier []store.FixTask
		saved   time.Time
		queued  int
		notice  string
	}{
		"new":     {queued: 1, notice: "queued 1 problem"},
		"waiting": {earlier: []store.FixTask{task("p", store.FixWaiting, old)}},
		"running": {earlier: []store.FixTask{task("p", store.FixRunning, old)}},
		"just under six hours": {
			earlier: []store.FixTask{task("p", store.FixFailed, Cooldown-time.Second)}, notice: "last 6 hours",
		},
		"six hours": {
			earlier: []store.FixTask{task("p", store.FixFailed, Cooldown)}, queued: 1, notice: "queued",
		},
		"two failures": {earlier: []store.FixTask{failed, failed}, queued: 1, notice: "queued"},
		"three failures": {
			earlier: []store.FixTask{failed, task("p", store.FixReopened, old), failed},
			notice:  "stopped trying 1 problem after 3 failed fixes each: f1",
		},
		"a success between": {
			earlier: []store.FixTask{failed, failed, task("p", store.FixConfirmed, old), failed}, queued: 1, notice: "queued",
		},
		"settings were mended": {
			earlier: []store.FixTask{failed, failed, failed, other, other}, saved: now, queued: 1, notice: "queued",
		},
		"not published": {earlier: []store.FixTask{unpublished}, notice: "not published: f1"},
		"everything fails": {
			earlier: []store.FixTask{other, other, other, other, other}, notice: "5 fixes in a row failed",
		},
		"a commit ends a pause": {
			earlier: []store.FixTask{other, other, other, other, other, task("q", store.FixCommitted, old)},
			queued:  1, notice: "queued",
		},
	} {
		p := store.Project{Name: "shop", Fix: &store.FixSettings{Saved: c.saved}}
		tasks, notices := chooseTasks(p, [][]store.Finding{{{ID: "f1", Problem: "p"}}}, c.earlier, now)
		said := strings.Join(notices, "\n")
		if len(tasks) != c.queued || !strings.Contains(said, c.notice) ||
			c.notice == "" && said != "" || strings.Contains(said, "%!") {
			t.Errorf("%s: queued %d, and said %q", name, len(tasks), said)
		}
	}
}

func TestChooseBoundsTheQueue(t *testing.T) {
	var problems [][]store.Finding
	for i := range MaxAutoQueue + 3 {
		problems = append(problems, []store.Finding{{ID: fmt.Sprint(i)}})
	}
	tasks, notices := chooseTasks(store.Project{}, problems,
		[]store.FixTask{{Problem: "x", State: store.FixWaiting}}, time.Now())
	if len(tasks) != MaxAutoQueue-1 || !strings.Contains(notices[1], "left 4 problems") {
		t.Fatalf("queued %d, and said %q", len(tasks), notices)
	}
}
