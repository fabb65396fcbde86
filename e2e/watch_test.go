//go:build e2e

package e2e

import (
	"slices"
	"syscall"
	"testing"
	"time"

	"github.com/proctor-qa/proctor/internal/proctortest"
	"github.com/proctor-qa/proctor/internal/watch"
	"github.com/proctor-qa/proctor/store"
)

func scheduledRuns(t *testing.T, u *proctortest.User, project string) []store.Run {
	t.Helper()
	runs, err := u.Store().Runs(store.RunFilter{})
	if err != nil {
		t.Fatal(err)
	}
	return slices.DeleteFunc(runs, func(r store.Run) bool { return !r.Scheduled || r.ProjectName != project })
}

func watchedProject(u *proctortest.User, name string, settings ...string) {
	u.Run("project", "new", "--name", name).Want(0)
	u.Run(append([]string{"site", "set", name}, settings...)...).Want(0)
}

func TestWatchRepeatsWithoutOverlapAndNoticesNewProjects(t *testing.T) {
	t.Parallel()
	u, slow, site := proctortest.New(t), newLiveSite(t), newLiveSite(t)
	arrived, release := slow.hold()
	watchedProject(u, "slow", "url="+slow.URL, "interval_minutes=0.01", "timeout_seconds=600")
	watchedProject(u, "off", "url="+site.URL, "interval_minutes=0")
	u.Run("site", "check", site.URL).Want(0)

	cmd := u.Command("watch")
	wait := u.Begin(cmd)
	<-arrived
	u.Run("watch").Want(2, "another `proctor watch`")
	watchedProject(u, "late", "url="+site.URL, "interval_minutes=0.01")
	proctortest.Eventually(t, "three checks of the new project", func() bool {
		return len(scheduledRuns(t, u, "late")) >= 3
	})
	if runs := scheduledRuns(t, u, "slow"); len(runs) != 1 {
		t.Errorf("%d checks of one site overlap", len(runs))
	}
	release()
	proctortest.Eventually(t, "the slow site's next check", func() bool { return len(scheduledRuns(t, u, "slow")) > 1 })

	if err := cmd.Process.Signal(syscall.SIGTERM); err != nil {
		t.Fatal(err)
	}
	wait().Want(0, "late: site run")
	u.AwaitNoProcess()
	if runs := slices.Concat(scheduledRuns(t, u, "off"), scheduledRuns(t, u, site.URL[len("http://"):])); len(runs) > 0 {
		t.Errorf("watched without being asked: %+v", runs)
	}
}

func TestWatchRunsTheFlowIfAskedAndPrunesScheduledRuns(t *testing.T) {
	t.Parallel()
	u, site := proctortest.New(t), newLiveSite(t)
	u.Run("watch", "--once").Want(2, "no project")
	u.Run("project", "new", "--name", "shop", "--flow-file",
		u.Write("flow.yaml", "goal: Up\nsteps:\n  - {title: Holds, checks: [{run: 'true'}]}\n")).Want(0)
	u.Run("site", "set", "shop", "url="+site.URL, "watch_flow=true").Want(0)
	manual := u.Run("site", "check", "shop", "--json").Want(0).Result()

	old := store.Run{
		Kind: store.KindSite, ProjectID: manual.ProjectID, ProjectName: "shop", Scheduled: true, Status: store.Passed,
	}
	for range watch.KeptRuns {
		old.ID, old.Started = store.NewID(), time.Now()
		recorder, err := u.Store().Begin(old, nil, store.Detail{})
		if err != nil {
			t.Fatal(err)
		}
		recorder.Close()
	}
	u.Run("watch", "--once").Want(0, "shop: site run", "shop: flow run")
	if runs := scheduledRuns(t, u, "shop"); len(runs) != watch.KeptRuns+1 || runs[0].Kind != store.KindFlow {
		t.Errorf("%d scheduled runs are left, the newest being %+v", len(runs), runs[0])
	}
	u.Run("run", "show", manual.ID).Want(0)
}
