//go:build e2e

package e2e

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"
	"time"

	"github.com/proctor-qa/proctor/internal/proctortest"
	"github.com/proctor-qa/proctor/store"
)

// checkChangingSite makes four runs. Each finds a thousand dead links, and fixes those of the one before.
func checkChangingSite(u *proctortest.User, site *liveSite) (runs []store.Result) {
	for version := range 4 {
		var home, links strings.Builder
		for i := range 25 {
			fmt.Fprintf(&links, "<a href=/dead/%d/%d>x</a>", version, i)
		}
		for i := range 40 {
			fmt.Fprintf(&home, "<a href=/page/%d>x</a>", i)
			site.page(fmt.Sprint("/page/", i), links.String())
		}
		site.page("/", home.String())
		runs = append(runs, u.Run("site", "check", site.URL, "--json").Want(1).Result())
	}
	return runs
}

func TestPruneKilledAtRandom(t *testing.T) {
	t.Parallel()
	original := proctortest.New(t)
	runs := checkChangingSite(original, newLiveSite(t))
	newest := runs[len(runs)-1]
	withHistory := func() *proctortest.User {
		u := proctortest.New(t)
		if err := os.CopyFS(u.Data, os.DirFS(original.Data)); err != nil {
			t.Fatal(err)
		}
		return u
	}
	prune := []string{"run", "prune", "--keep", "1"}
	timed := withHistory()
	began := time.Now()
	timed.Run(prune...).Want(0, "Deleted 3 runs", "Forgot 2000 fixed findings", "smaller")
	whole := time.Since(began)

	c := newCampaign(t, 4)
	c.run(func() bool {
		// Another site's check is under way for as long as both prunes take.
		u, other := withHistory(), newLiveSite(t)
		arrived, release := other.hold()
		awaitCheck := u.Begin(u.Command("site", "check", other.URL))
		<-arrived

		cmd := u.Command(prune...)
		awaitPrune := u.Begin(cmd)
		c.sleepWithin(whole)
		_ = cmd.Process.Kill()
		landed := awaitPrune().Exit < 0
		for _, want := range runs {
			got, err := u.Store().Result(want.ID)
			if errors.Is(err, store.ErrNotFound) && want.ID != newest.ID {
				continue
			}
			if err != nil || !reflect.DeepEqual(got.Findings, want.Findings) || !reflect.DeepEqual(got.Fixed, want.Fixed) {
				t.Fatalf("run %s is neither whole nor gone: %v", want.ID, err)
			}
			u.Run("run", "follow", want.ID).Want(1)
		}

		u.Run(prune...).Want(0)
		release()
		awaitCheck().Want(0)
		findings, err := u.Store().Findings("")
		if err = errors.Join(err, u.Store().Check()); err != nil || len(findings) != len(newest.Findings)+len(newest.Fixed) {
			t.Fatalf("%d findings are left: %v", len(findings), err)
		}
		folders, _ := filepath.Glob(u.Store().RunDir("*"))
		databases, _ := filepath.Glob(filepath.Join(u.Store().PrivateDir(), "*proctor.db*"))
		if len(folders) != 2 || len(databases) != 1 {
			t.Fatalf("the second prune left %q and %q", folders, databases)
		}
		return landed
	})
}
