//go:build e2e

package e2e

import (
	"os"
	"strings"
	"testing"

	"github.com/proctor-qa/proctor/internal/doctor"
	mt "github.com/proctor-qa/proctor/internal/modeltest"
	"github.com/proctor-qa/proctor/internal/proctortest"
	"github.com/proctor-qa/proctor/internal/termtest"
)

// newLiveTester has a model that does all that a live check asks.
func newLiveTester(t testing.TB) (*proctortest.User, *mt.Server) {
	u, model := newTester(t), mt.New(t)
	u.Setenv(model.Env()...)
	// Starting a browser is not what these tests are about.
	u.Setenv("PROCTOR_BROWSER=/no/browser")
	model.Reply("echo", `{"word":"ready"}`)
	model.Agent(mt.Shell("sh order.sh"), mt.Say("Done."))
	model.Reply("verdict",
		`{"criteria":[{"number":1,"evidence":[{"call":1,"quote":"total 25.00","occurrence":0}],"reason":"","result":"met"}],
		"blocked":false,"blocked_reason":"","bugs":[],"facts":[]}`)
	return u, model
}

func TestLiveCheckProvesTheSetUp(t *testing.T) {
	t.Parallel()
	u, model := newLiveTester(t)
	u.Configure("prices: {scripted: {input: 3, output: 15}}")
	u.Run("doctor").Want(0, "ok  builtin      not tried: paid by the API key in proctor's own settings", "doctor --live")
	u.Run("doctor", "--live", "--judge").Want(2, "leave out")
	u.Run("doctor", "--timeout", "1m").Want(2, "needs --live")
	u.Run("doctor", "--live", "--coder", "clod").Want(2, "no coder")
	u.Run("doctor", "--coder", "codex").Want(3, "no  codex")
	if len(model.Requests()) > 0 {
		t.Fatal("a model was called without a live check")
	}

	out := u.Run("doctor", "--live").Want(0, "The coder, builtin, is paid by",
		"ok  reply", "refused its write", "ok  verdict", "Cost: $0.", "4 model calls")
	if strings.Contains(out.Stdout, "not tried") || strings.Contains(out.String(), mt.Key) {
		t.Errorf("%s", out)
	}
	var report doctor.Report
	u.Run("doctor", "--live", "--json").Want(0).Decode(&report)
	if live := report.Live; !report.Ready || !live.Passed || live.Coder != "builtin" ||
		len(live.Checks) != 3 || len(live.Payers) != 2 || live.Usage.Dollars == 0 {
		t.Errorf("got %+v", live)
	}
	if left, _ := os.ReadDir(u.Data + "/work/runs"); len(left) > 0 {
		t.Errorf("it left %v", left)
	}
	u.AwaitNoProcess()
}

func TestLiveCheckTriesTheJudgesOwnModel(t *testing.T) {
	t.Parallel()
	u, model := newLiveTester(t)
	u.Setenv("PROCTOR_JUDGE_MODEL=stricter")
	u.Run("doctor", "--live").Want(0, "The judge, stricter, is paid by", "ok  judge", "stricter passed the step")
	if asked := model.Named("verdict")[0].Model; asked != "stricter" {
		t.Errorf("%s gave the verdict", asked)
	}
}

func TestLiveCheckNamesTheCause(t *testing.T) {
	for want, breakIt := range map[string]func(*mt.Server){
		"set a valid key in PROCTOR_API_KEY": func(m *mt.Server) { m.Reply("echo", mt.Status(401, "bad key")) },
		"echo was invalid twice":             func(m *mt.Server) { m.Reply("echo", "Hello.") },
		"builtin ran no command":             func(m *mt.Server) { m.Agent(mt.Say("The total is 25.00.")) },
		"in place of the order":              func(m *mt.Server) { m.Agent(mt.Shell("cat order.sh; echo total 25.00")) },
		"the quota is spent":                 func(m *mt.Server) { m.Agent(mt.Status(429, "insufficient_quota")) },
		"use a more capable model": func(m *mt.Server) {
			m.Reply("verdict", mt.Judge(mt.Met(1, "a made-up quote")))
		},
		"--live --timeout 5m": func(m *mt.Server) { m.Reply("echo", mt.Stall()) },
	} {
		t.Run(want, func(t *testing.T) {
			t.Parallel()
			u, model := newLiveTester(t)
			breakIt(model)
			args := []string{"doctor", "--live"}
			if strings.Contains(want, "timeout") {
				args = append(args, "--timeout", "1s")
			}
			u.Run(args...).Want(3, want, "no  verdict", "Cost: ")
		})
	}
	newTester(t).Run("doctor", "--live").Want(3, "no  reply", "no model is set up", "no coder is ready")
}

func TestARunSaysWhoPaysBeforeItsFirstCall(t *testing.T) {
	t.Parallel()
	u, model := newJudgedTester(t)
	withFlow(u, cartFlow)
	model.Agent(mt.Shell("cat cart.json"), mt.Say("Done."))
	before, _, _ := strings.Cut(u.Run("run", "start", "shop").Want(0, "cat cart.json").Stdout, "cat cart.json")
	wantIn(t, before, "The coder, builtin, is paid by the API key in proctor's own settings",
		"The model, scripted, is paid by")
	model.Reply("edit", cartEditReply)
	u.Run("flow", "edit", "shop", "--instruction", "raise the total").Want(0, "The model, scripted, is paid by")
}

func TestTheFirstStartOffersALiveCheck(t *testing.T) {
	t.Parallel()
	u, model := newLiveTester(t)
	term := termtest.Start(t, u.Command(), termtest.Options{Width: 80, Height: 24})
	term.See("Try the set-up", "no call has been tried").
		Press("down", "down", "enter").See("The coder, builtin, is paid by")
	if len(model.Requests()) > 0 {
		t.Fatal("it spent before it was told to")
	}
	term.Press("y").See("The set-up works", "Cost: ").Press("esc").See("The coder, the model and the sandbox work.")
	model.Reply("echo", mt.Status(401, "bad key"))
	term.Press("!").See("Set up, but").Press("t").See("is paid by").Press("y").See("does not work yet", "401")
}
