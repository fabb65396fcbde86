package e2e

import (
	"testing"

	mt "github.com/proctor-qa/proctor/internal/modeltest"
)

// noChromium is the setting of a user who has none.
const noChromium = "PROCTOR_BROWSER=/nowhere/chromium"

func TestWithoutChromiumOnlyBrowserStepsAreBlocked(t *testing.T) {
	t.Parallel()
	u, model := newJudgedTester(t)
	u.Setenv(noChromium)
	withFlow(u, `steps:
  - {id: piped, title: Piped, criteria: [No error], checks: [{run: browser errors | cat, expect: [{not_contains: TypeError, covers: [1]}]}]}
  - {id: agent, title: Agent, criteria: [The total is 25.00]}
  - {id: plain, title: Plain, checks: [{run: cat cart.json}]}
`)
	model.Agent(mt.Shell("browser open http://127.0.0.1:1; cat cart.json"), mt.Say("Done."))
	result := runShop(u, 3)
	wantSteps(t, result, "piped=blocked agent=blocked plain=passed")
	wantIn(t, result.Steps[0].Reason, "install Chromium")
	wantIn(t, result.Steps[1].Reason, "install Chromium")
	u.Run("doctor").Want(0, "install Chromium")
	u.Run("site", "check", "http://127.0.0.1:1", "--render", "--no-model").Want(3, "install Chromium")
}
