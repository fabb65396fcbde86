package e2e

import (
	"fmt"
	"strings"
	"testing"

	"github.com/proctor-qa/proctor/internal/modeltest"
	"github.com/proctor-qa/proctor/internal/proctortest"
	"github.com/proctor-qa/proctor/store"
)

// newTester is a user in a small repository, with no model.
func newTester(t testing.TB) *proctortest.User {
	t.Helper()
	u := proctortest.New(t)
	u.Write("cart.json", `{"items":2,"total":"25.00"}`+"\n")
	u.Commit()
	return u
}

// newJudgedTester adds the builtin coder and a judge on a scripted model. By
// default the agent reads cart.json, and the judge honestly passes one criterion.
func newJudgedTester(t testing.TB) (*proctortest.User, *modeltest.Server) {
	t.Helper()
	u, model := newTester(t), modeltest.New(t)
	u.Setenv(model.Env()...)
	u.Setenv("PROCTOR_CODER=builtin")
	model.Agent(modeltest.Shell("cat cart.json"), modeltest.Say("PROBLEMS:\n- none\nFACTS:\n- none"))
	model.Reply("verdict", honestPass)
	model.Reply("report", `{"summary":"The cart was tested.","recommendations":["Keep testing it."]}`)
	return u, model
}

const cartTotal = `"total":"25.00"`

var honestPass = modeltest.Judge(modeltest.Met(1, cartTotal))

const cartFlow = `steps:
  - {id: cart, title: Read the cart, criteria: [The total is 25.00]}
`

// withFlow makes the project "shop" with a flow, on the user's folder.
func withFlow(u *proctortest.User, yaml string, flags ...string) {
	file := u.Write(u.Home+"/flow.yaml", yaml)
	u.Run(append([]string{"project", "new", "--name", "shop", "--path", ".", "--flow-file", file}, flags...)...).Want(0)
}

func runShop(u *proctortest.User, exit int, flags ...string) store.Result {
	return u.Run(append([]string{"run", "start", "shop", "--json"}, flags...)...).Want(exit).Result()
}

// wantSteps compares the steps with a list such as "cart=passed pay=skipped".
func wantSteps(t testing.TB, result store.Result, want string) {
	t.Helper()
	var got, reasons []string
	for _, step := range result.Steps {
		got, reasons = append(got, fmt.Sprintf("%s=%s", step.ID, step.Status)), append(reasons, step.Reason)
	}
	if strings.Join(got, " ") != want {
		t.Fatalf("steps are %v, want %s\nrun: %s\nreasons: %q", got, want, result.Reason, reasons)
	}
}

func wantEnding(t testing.TB, result store.Result, status store.Status, reason string) {
	t.Helper()
	if result.Status != status || !strings.Contains(result.Reason, reason) {
		t.Fatalf("the run is %s (%s), want %s (%s)", result.Status, result.Reason, status, reason)
	}
}

func wantIn(t testing.TB, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			t.Fatalf("want %q in:\n%s", part, text)
		}
	}
}

func totalBug(title string) modeltest.Bug {
	return modeltest.Bug{
		Title: title, Severity: "high", Expected: "30.00", Actual: "25.00",
		Reproduce: "cat cart.json", Evidence: modeltest.Cite(1, cartTotal),
	}
}
