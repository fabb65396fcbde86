//go:build e2e

package e2e

import (
	"strings"
	"testing"

	"github.com/proctor-qa/proctor/internal/cost"
	mt "github.com/proctor-qa/proctor/internal/modeltest"
	"github.com/proctor-qa/proctor/internal/proctortest"
	"github.com/proctor-qa/proctor/internal/provider"
)

// newVendorTester has only the variables that a user of the provider would set.
func newVendorTester(t *testing.T, name string) (*proctortest.User, *mt.Server) {
	u := newTester(t)
	model, env := mt.NewVendor(t, name)
	u.Setenv(append(env, "PROCTOR_CODER=builtin")...)
	withFlow(u, cartFlow)
	model.Agent(mt.Shell("ls", "pwd").Saying("Looking around."),
		mt.Shell("cat cart.json"), mt.Say("PROBLEMS:\n- none\nFACTS:\n- none"))
	model.Reply("verdict", mt.Judge(mt.Met(3, cartTotal)))
	model.Reply("report", `{"summary":"The cart was tested.","recommendations":[]}`)
	return u, model
}

func TestEachProviderRunsAStepWithinItsVendorsRules(t *testing.T) {
	t.Parallel()
	for _, name := range provider.Providers() {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			u, model := newVendorTester(t, name)
			result := runShop(u, 0)
			if len(model.Requests()) != 5 || result.Summary != "The cart was tested." {
				t.Errorf("%d requests; the summary is %q", len(model.Requests()), result.Summary)
			}
			if price, listed := cost.Lookup(result.Model, nil); listed {
				uncached := price.Dollars(cost.Tokens{Input: result.Usage.InputTokens, Output: result.Usage.OutputTokens})
				if result.Usage.Unpriced || result.Usage.Dollars < uncached*0.5 || result.Usage.Dollars > uncached*0.7 {
					t.Errorf("with half of each prompt cached, it cost %+v, against $%g", result.Usage, uncached)
				}
			}
			if transcript := u.Run("run", "follow", "last").
				Stdout; strings.Contains(transcript, "asking again") != (name == "compatible") {
				t.Errorf("only the strictest compatible server should refuse a request:\n%s", transcript)
			}
		})
	}
}

func TestAStreamThatEndsEarlyGivesNoPass(t *testing.T) {
	t.Parallel()
	for _, name := range provider.Providers() {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			u, model := newVendorTester(t, name)
			// This allows a second try but no third.
			u.Configure("timeouts: {model: 1500ms}")
			// All of the verdict's text arrives, but not the word that it is whole.
			model.Reply("verdict", mt.JSON(mt.Judge(mt.Met(3, cartTotal))).EndingEarly(2))
			result := runShop(u, 3)
			wantSteps(t, result, "cart=unverified")
			wantIn(t, result.Steps[0].Reason, "may be cut off")
		})
	}
}

func TestTheJudgeHasAModelOfItsOwn(t *testing.T) {
	t.Parallel()
	u, model := newJudgedTester(t)
	withFlow(u, cartFlow)
	u.Setenv("PROCTOR_JUDGE_MODEL=strict")
	runShop(u, 0)
	for _, request := range model.Requests() {
		if (request.Model == "strict") != (request.Name == "verdict") {
			t.Errorf("%q was asked of %s", request.Name, request.Model)
		}
	}

	other := mt.New(t)
	other.Reply("verdict", honestPass)
	u.Setenv("PROCTOR_JUDGE_BASE_URL=" + other.BaseURL)
	runShop(u, 0)
	if asked := other.Requests(); len(asked) != 1 || asked[0].Header.Get("Authorization") != "" {
		t.Errorf("a judge at another address got %d requests, or the first one's key", len(asked))
	}
}
