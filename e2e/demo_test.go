package e2e

import (
	"strings"
	"testing"
)

const demoSteps = "sign-up=passed catalogue=passed search=failed one-mug=passed two-mugs=failed quantity=failed " +
	"voucher=passed checkout=passed privacy=failed close-account=passed"

func TestDemoCallsNoModelThoughOneIsSetUp(t *testing.T) {
	t.Parallel()
	u, model := newJudgedTester(t)
	u.Setenv(noChromium)
	result := u.Run("demo", "--json").Want(1).Result()
	wantSteps(t, result, demoSteps)
	wantIn(t, strings.Join(result.Notices, "\n"), "No model is used")
	wantSteps(t, u.Run("run", "start", "demo", "--json").Want(1).Result(), demoSteps)
	if len(result.Findings) != 4 || len(model.Requests()) > 0 {
		t.Errorf("%d findings and %d model calls", len(result.Findings), len(model.Requests()))
	}
	u.AwaitNoProcess()
}
