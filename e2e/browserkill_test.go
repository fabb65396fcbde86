//go:build e2e && linux

package e2e

import (
	"os"
	"testing"

	"github.com/proctor-qa/proctor/internal/proctortest"
	"github.com/proctor-qa/proctor/store"
)

func TestBrowserKilledAtRandom(t *testing.T) {
	t.Parallel()
	w := newWarehouse(t, 3)
	const (
		open  = `browser open "$API/stock/$PROCTOR_UNIQUE"`
		steps = `steps:
  - {id: count, title: Count, checks: [{run: '` + open + `; browser text', expect: [{contains: $PROCTOR_UNIQUE}]}]}
  - {id: other, title: As another user, checks: [{run: '` + open +
			` --session other && browser screenshot --session other'}]}
teardown:
  - id: unshelve
    title: Take the shelf down
    checks:
      - run: ` + open + ` || true; browser eval "fetch(location, {method:'DELETE'}).then(r => r.status)"
        expect: [{contains: '200'}]
`
	)
	withFlow(w.User, shelfSetup+steps, "--env", "API")
	requests := w.runWhole("run", "start", "shop")
	w.campaign.run(func() bool {
		// The first request is the setup's, from before the browser starts.
		killed := w.runKilled(1+w.pickRequest(requests-1), "run", "start", "shop").Result
		proctortest.Eventually(t, "the browser to end", func() bool { return len(chromiumsOf(killed.ID)) == 0 })
		if _, err := os.Stat("/tmp/proctor-" + killed.ID); err == nil {
			t.Errorf("run %s left the browser's profile, with its cookies", killed.ID)
		}
		w.settle(killed)
		return killed.Status == store.Interrupted
	})
}
