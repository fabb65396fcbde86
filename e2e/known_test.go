//go:build e2e && linux

package e2e

import (
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/proctor-qa/proctor/internal/proctortest"
)

// withKnownFailure makes a suite of one flow that fails, and lists its finding as known. $SITE serves HOME.
func withKnownFailure(t *testing.T, u *proctortest.User, checks string) {
	t.Helper()
	server := httptest.NewServer(http.FileServer(http.Dir(u.Home)))
	t.Cleanup(server.Close)
	u.Write("qa/proctor.yaml", "name: shop\n")
	u.Write("qa/a.flow.yaml",
		"steps:\n  - title: Pay\n    criteria: [It works]\n    checks:\n"+strings.ReplaceAll(checks, "$SITE", server.URL))
	u.Run("finding", "ignore", runSuite(t, u, 1, "a=failed").Runs[0].Findings[0].ID, "--reason", "Ticket 7").Want(0)
}

func TestAKnownBrowserFailureDoesNotExcuseAnotherCommand(t *testing.T) {
	t.Parallel()
	u := proctortest.New(t)
	u.Write(u.Home+"/page.html", "<!doctype html><button>Pay</button>")
	withKnownFailure(t, u, `
      - covers: [1]
        within: 2s
        run: |
          browser open $SITE/page.html
          browser wait 'button "Pay"' --timeout 0s
          browser wait 'text "Receipt"' --timeout 0s`)
	runSuite(t, u, 0, "a=known")
	u.Write(u.Home+"/page.html", "<!doctype html>Traceback")
	runSuite(t, u, 1, "a=failed")
}

const totalCheck = "      - {run: 'cat $HOME/cart', covers: [1], expect: [{json: .total == 2}]}\n"

func TestAKnownWrongValueDoesNotExcuseAReplyOfAnotherKind(t *testing.T) {
	t.Parallel()
	u := proctortest.New(t)
	u.Write(u.Home+"/cart", `{"total": 1}`)
	withKnownFailure(t, u, totalCheck)
	u.Write(u.Home+"/cart", `{"total": 3}`)
	runSuite(t, u, 0, "a=known")
	for _, other := range []string{"Traceback", "[]"} {
		u.Write(u.Home+"/cart", other)
		runSuite(t, u, 1, "a=failed")
	}

	// This is the id that the same failure has in suites from before ids told these kinds apart.
	u.Write("qa/proctor.yaml", "name: shop\nknown: [{finding: ec75e798962a, reason: Ticket 7}]\n")
	u.Write(u.Home+"/cart", `{"total": 1}`)
	runSuite(t, u, 0, "a=known")
}

func TestANewFailureIsShownBeforeAKnownOne(t *testing.T) {
	t.Parallel()
	u := proctortest.New(t)
	u.Write(u.Home+"/cart", `{"total": 1}`)
	u.Write(u.Home+"/tax", "tax 19")
	withKnownFailure(t, u,
		totalCheck+"      - {run: 'cat $HOME/tax', covers: [1], expect: [{contains: '19'}, {not_contains: none}]}\n")
	u.Write(u.Home+"/tax", "tax none")
	shown := u.Run("test").Want(1, "a.flow.yaml:6", "with “19”", "without “none”").Stdout
	if strings.Count(shown, "tax none") != 1 {
		t.Errorf("the output is not quoted once:\n%s", shown)
	}
}

func TestAKnownFailureSaysWhyItsStepIsNotExcused(t *testing.T) {
	t.Parallel()
	u := proctortest.New(t)
	withKnownFailure(t, u,
		"      - {run: 'echo {}', capture: {ID: {json: .id}}}\n      - {run: 'echo $ID', covers: [1]}\n")
	u.Run("test").Want(1, "is not excused, because of check 2: it needs $ID")
}
