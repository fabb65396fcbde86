//go:build e2e

package e2e

import (
	"fmt"
	"math/rand/v2"
	"os"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/proctor-qa/proctor/internal/proctortest"
	"github.com/proctor-qa/proctor/store"
)

// A campaign kills proctor at seeded moments, until enough kills have landed.
type campaign struct {
	*rand.Rand
	t             *testing.T
	kills, landed int
	// reach shrinks with each miss in a row, since a run may be faster than the one that was timed.
	reach float64
}

// newCampaign takes PROCTOR_TEST_KILLS and PROCTOR_TEST_SEED in place of the short form's.
func newCampaign(t *testing.T, shortForm int) *campaign {
	kills, err := strconv.Atoi(os.Getenv("PROCTOR_TEST_KILLS"))
	if err != nil || kills < 1 {
		kills = shortForm
	}
	seed, _ := strconv.ParseUint(os.Getenv("PROCTOR_TEST_SEED"), 10, 64)
	t.Logf("%d kills, seed %d", kills, seed)
	return &campaign{Rand: rand.New(rand.NewPCG(seed, 1)), t: t, kills: kills, reach: 1}
}

// run repeats a round, which says whether its kill came while proctor was at work. Misses do not count.
func (c *campaign) run(round func() (landed bool)) {
	c.t.Helper()
	const mostMissesInARow = 8
	rounds := 0
	for misses := 0; c.landed < c.kills; rounds++ {
		if round() {
			c.landed, misses, c.reach = c.landed+1, 0, 1
			continue
		}
		misses++
		c.reach *= 0.7
		if misses == mostMissesInARow {
			c.t.Fatalf("%d kills in a row missed; only %d of %d landed", misses, c.landed, c.kills)
		}
	}
	c.t.Logf("%d kills landed in %d rounds", c.landed, rounds)
}

// moment gives a point from 0 to 1. Each kill has a stretch of its own, so that a few of them reach the end too.
func (c *campaign) moment() float64 {
	return (float64(c.landed) + c.Float64()) / float64(c.kills) * c.reach
}

func (c *campaign) sleepWithin(whole time.Duration) {
	time.Sleep(time.Duration(c.moment() * float64(whole)))
}

func (c *campaign) toss() bool { return c.IntN(2) == 0 }

// killProctor kills the workers; with all, also the commands that wait for them and the keepers that guard each step.
func killProctor(t testing.TB, u *proctortest.User, all bool) {
	binary, _ := os.Stat(proctortest.Binary(t))
	for _, p := range u.Processes() {
		exe, _ := os.Stat(fmt.Sprintf("/proc/%d/exe", p.PID))
		if strings.Contains(p.Command, " __worker ") || all && os.SameFile(exe, binary) {
			_ = syscall.Kill(p.PID, syscall.SIGKILL)
		}
	}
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
		if event.Kind == store.EventStep && event.Status != store.Running &&
			result.Steps[event.Step-1].Status != event.Status {
			t.Errorf("run %s announced step %d as %s, and stored it as %s",
				result.ID, event.Step, event.Status, result.Steps[event.Step-1].Status)
		}
	})
}
