package e2e

import (
	"os"
	"strings"
	"syscall"
	"testing"

	mt "github.com/proctor-qa/proctor/internal/modeltest"
	"github.com/proctor-qa/proctor/internal/proctortest"
	"github.com/proctor-qa/proctor/store"
)

const cartReply = `{"goal":"The cart adds up","steps":[{"id":"cart","title":"Read the cart","do":"Read it.","criteria":["The total is 25.00"]}]}`

func TestPlanIsNotTakenForTheFlowThatReplacedIt(t *testing.T) {
	t.Parallel()
	u, model := newJudgedTester(t)
	model.Reply("flow", cartReply)
	piped := func(source string) store.Result {
		cmd := u.Command("test", "-", "--json")
		cmd.Stdin = strings.NewReader(source)
		return u.Finish(cmd).Want(0).Result()
	}
	wantSteps(t, piped("Check the cart."), "cart=passed")
	piped("Check the cart. \n\n")
	if len(model.Named("flow")) != 1 {
		t.Error("white space made a new flow")
	}
	wantSteps(t, piped("steps: [{id: other, title: Other, checks: [{run: 'true'}]}]"), "other=passed")
	wantSteps(t, piped("Check the cart."), "cart=passed")
}

func TestLimitsCoverMakingTheFlow(t *testing.T) {
	t.Parallel()
	u, model := newJudgedTester(t)
	plan := u.Write(u.Home+"/plan.txt", "Check the cart.")
	u.Run("test", plan, "--coder", "gpt").Want(2, "no coder")
	u.Run("test", plan, "--max-cost", "1").Want(2, "cannot be kept")
	if len(model.Requests()) > 0 {
		t.Fatal("a run that was refused called the model")
	}
	model.Next(mt.Stall())
	u.Run("test", plan, "--timeout", "2s").Want(3, "--timeout of 2s")

	u.Configure("prices: {" + model.Settings().Model + ": {input: 1000000, output: 1000000}}")
	model.Reply("flow", cartReply)
	u.Run("test", plan, "--max-cost", "1").Want(3, "--max-cost of $1")
	if len(model.Named("")) > 0 {
		t.Error("an agent was sent after the cap was reached")
	}
}

func TestCtrlCEndsTheWaitForInput(t *testing.T) {
	t.Parallel()
	u := newTester(t)
	pipe := u.Home + "/pipe"
	if err := syscall.Mkfifo(pipe, 0o600); err != nil {
		t.Fatal(err)
	}
	cmd := u.Command("test", pipe)
	wait := u.Begin(cmd)
	// This returns once proctor has opened the other end.
	writer, err := os.OpenFile(pipe, os.O_WRONLY, 0)
	if err != nil {
		t.Fatal(err)
	}
	defer func() { _ = writer.Close() }()
	_ = cmd.Process.Signal(syscall.SIGINT)
	wait().Want(3, "interrupt")
}

func TestHomeFolderCanBeTested(t *testing.T) {
	t.Parallel()
	u := proctortest.New(t)
	u.Dir = u.Home
	u.Setenv("PROCTOR_DATA_DIR=")
	u.Write("flow.yaml",
		`steps: [{title: Writes, checks: [{run: 'date +%N > "$HOME/.cache/x" && date +%N > "$FOLDER/x"'}]}]`)
	u.Write(".claude/x", "")
	u.Write(".cache/x", "")
	u.Run("test", "flow.yaml", "--no-sandbox", "--env", "FOLDER=.claude").Want(0)
	u.Run("test", "flow.yaml", "--no-sandbox", "--env", "FOLDER=.").Want(3, "x was added")
}
