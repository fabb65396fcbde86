//go:build e2e

package e2e

import (
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/proctor-qa/proctor/store"
)

func TestRepairKilledAtRandom(t *testing.T) {
	c := newCampaign(t, 2)
	s := newTriagedShop(t)
	original := s.Read(triagedFile)
	s.diagnose()
	s.patch("add-to-basket")
	began := time.Now()
	s.triage(0, "repaired/checks-passed", "validate")
	validating := time.Since(began)

	unproven := func(step store.Step) bool { return step.Status != store.Passed }
	endings := map[string]int{}
	c.run(func() bool {
		validates := c.landed%2 == 1
		s.Git("checkout", "--", ".")
		s.diagnose()
		preview := s.triage(0, "previewed/dry-run", "fix", "--dry-run")
		began = time.Now()
		apply := []string{"fix", "--approve", s.triage(0, "proposed/keeps-rules", "fix", "--approve", preview.Triage.Approve).
			Triage.Approve}
		// Rounds take turns at killing the command that writes the patch and the one that validates it.
		victim, window := s.Command(append([]string{"triage"}, apply...)...), time.Since(began)
		if validates {
			s.triage(0, "applied/awaiting-validation", apply...)
			victim, window = s.Command("triage", "validate"), validating
		}
		wait := s.Begin(victim)
		c.sleepWithin(window)
		killProctor(t, s.User, true)
		landed := wait().Exit < 0

		before := s.Run("run", "show", "last", "--json").Result()
		after := s.Run("triage", "rollback", "--json").Result()
		endings[string(before.Status)+" then "+after.Outcome+"/"+after.ReasonCode]++
		if validates && after.Outcome == "nothing-to-do" &&
			len(before.Steps) > 1 && !slices.ContainsFunc(before.Steps, unproven) {
			return false // The kill came after every check had passed, so the repair may stand.
		}
		if s.Read(triagedFile) != original || strings.Contains(after.Outcome, "conflicted") {
			t.Fatalf("after a run that is %s (%s), rollback ended as %s: %s",
				before.Status, before.Reason, after.Outcome, after.Reason)
		}
		s.wantChanged("")
		s.AwaitNoProcess()
		return landed
	})
	t.Log(endings)
}
