package e2e

import (
	"testing"

	mt "github.com/proctor-qa/proctor/internal/modeltest"
	"github.com/proctor-qa/proctor/store"
)

func TestSpentQuotaStopsTheRunAndItResumes(t *testing.T) {
	t.Parallel()
	spent := mt.Status(429, "insufficient_quota")
	for name, script := range map[string]func(mt.Case){
		"the coder's": func(pay mt.Case) { pay.Agent(mt.Shell("cat cart.json"), spent) },
		"the judge's": func(pay mt.Case) { pay.Reply("verdict", spent) },
	} {
		t.Run(name, func(t *testing.T) {
			u, model := newJudgedTester(t)
			withFlow(u, cartFlow+
				"  - {id: pay, title: Pay up, criteria: [It is paid]}\n  - {id: ship, title: Ship, criteria: [It is sent]}\n")
			model.Reply("verdict", honestPass)
			script(model.When("It is paid"))
			stopped := runShop(u, 3)
			wantSteps(t, stopped, "cart=passed pay=cancelled ship=skipped")
			wantEnding(t, stopped, store.Incomplete, "proctor run resume "+stopped.ID)
			if last := model.Requests()[len(model.Requests())-1]; (last.Name == "verdict") != (name == "the judge's") {
				t.Errorf("the last request was for %q", last.Name)
			}

			model.When("It is paid").Agent(mt.Shell("cat cart.json"))
			model.When("It is paid").Reply("verdict", honestPass)
			wantSteps(t, u.Run("run", "resume", "last", "--json").Want(0).Result(), "cart=passed pay=passed ship=passed")
		})
	}
}
