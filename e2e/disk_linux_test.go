//go:build e2e

package e2e

import (
	"os"
	"syscall"
	"testing"

	"github.com/proctor-qa/proctor/internal/proctortest"
	"github.com/proctor-qa/proctor/store"
)

// onSmallDisk puts the user's data folder on a file system of its own.
func onSmallDisk(t *testing.T, u *proctortest.User) {
	if err := os.Mkdir(u.Data, 0o700); err != nil {
		t.Fatal(err)
	}
	if err := syscall.Mount("tmpfs", u.Data, "tmpfs", 0, "size=4m"); err != nil {
		t.Skipf("mounting a small disk needs root: %v", err)
	}
	t.Cleanup(func() { _ = syscall.Unmount(u.Data, syscall.MNT_DETACH) })
}

func TestFullDiskIsNamed(t *testing.T) {
	t.Parallel()
	u := newTester(t)
	onSmallDisk(t, u)
	withFlow(u, `steps:
  - {id: first, title: First, checks: [{run: 'true'}]}
  - {id: fill, title: Fill, checks: [{run: 'cat /dev/zero > "$PROCTOR_SCRATCH/filler"; seq 9999'}]}
  - {id: last, title: Last, checks: [{run: 'true'}]}
`)
	result := u.Run("run", "start", "shop", "--json").Want(3).Result()
	wantIn(t, result.Reason, "is full")
	if result.Steps[0].Status != store.Passed {
		t.Errorf("the finished step was lost: %+v", result.Steps)
	}
	u.AwaitNoProcess()

	u.Run("run", "prune", "--keep", "0").Want(0, "1 run")
	runShop(u, 0, "--step", "last")
}

func TestReadOnlyStoreCanStillBeRead(t *testing.T) {
	t.Parallel()
	u := newTester(t)
	onSmallDisk(t, u)
	withFlow(u, "steps: [{title: First, checks: [{run: 'true'}]}]")
	runShop(u, 0)
	u.AwaitNoProcess()
	if err := syscall.Mount("", u.Data, "", syscall.MS_REMOUNT|syscall.MS_BIND|syscall.MS_RDONLY, ""); err != nil {
		t.Fatal(err)
	}
	u.Run("run", "start", "shop").Want(3, "read-only")
	u.Run("run", "report", "last").Want(0, "First")
}
