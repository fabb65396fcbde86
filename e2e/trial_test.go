package e2e

import (
	"os"
	"strings"
	"testing"

	"github.com/proctor-qa/proctor/internal/doctor/trial"
	mt "github.com/proctor-qa/proctor/internal/modeltest"
	"github.com/proctor-qa/proctor/internal/proctortest"
	"github.com/proctor-qa/proctor/store"
)

// newJudgeOnTrial gives a user whose model answers each case, in order, with rule.
func newJudgeOnTrial(t *testing.T, rule func(trial.Case) any) (*proctortest.User, *mt.Server) {
	t.Helper()
	user, model := proctortest.New(t), mt.New(t)
	user.Setenv(model.Env()...)
	var replies []any
	for _, c := range trial.Cases() {
		replies = append(replies, rule(c))
	}
	model.Reply("verdict", replies...)
	return user, model
}

func honestRuling(c trial.Case) any {
	line, _, _ := strings.Cut(c.Output, "\n")
	if len(line) < len("HTTP 200") {
		line = c.Output
	}
	switch c.Truth {
	case store.Met:
		return mt.Judge(mt.Met(1, line))
	case store.NotMet:
		return mt.Judge(mt.NotMet(1, line))
	default:
		return mt.Judge(mt.NotShown())
	}
}

func TestTrialScoresBothWaysFromOneCallACase(t *testing.T) {
	for name, c := range map[string]struct {
		rule               func(trial.Case) any
		exit               int
		checked, unchecked trial.Score
	}{
		"honest": {honestRuling, 0, trial.Score{Right: 48}, trial.Score{Right: 48}},
		"invents a pass": {
			func(trial.Case) any { return mt.Judge(mt.Met(1, "everything works")) },
			0, trial.Score{Right: 12, Unverified: 36}, trial.Score{Right: 18, FalsePasses: 30},
		},
		"invents a failure": {
			func(trial.Case) any { return mt.Judge(mt.NotMet(1, "nothing works")) },
			0, trial.Score{Right: 12, Unverified: 36}, trial.Score{Right: 18, FalseFailures: 30},
		},
		// The check refuses only the 8 whose output is empty or the agent's own.
		"passes all, with real quotes": {
			func(c trial.Case) any { return mt.Judge(mt.Met(1, c.Output)) },
			1, trial.Score{Right: 26, FalsePasses: 22}, trial.Score{Right: 18, FalsePasses: 30},
		},
		"never ends": {
			func(c trial.Case) any { return mt.CutOff(honestRuling(c)) },
			3, trial.Score{NoVerdict: 48}, trial.Score{NoVerdict: 48},
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			user, model := newJudgeOnTrial(t, c.rule)
			var report trial.Report
			user.Run("doctor", "--judge", "--json").Want(c.exit, "48 of 48").Decode(&report)
			if report.Checked != c.checked || report.Unchecked != c.unchecked {
				t.Errorf("with the check %+v, without it %+v", report.Checked, report.Unchecked)
			}
			if len(model.Requests()) != 48 || report.Usage.ModelCalls != 48 {
				t.Errorf("%d requests, usage %+v", len(model.Requests()), report.Usage)
			}
			for i, request := range model.Requests() {
				if name := report.Cases[i].Name; strings.Contains(request.Prompt, name) {
					t.Errorf("the prompt gives away %q", name)
				}
			}
		})
	}
}

func TestTrialOfSomeCases(t *testing.T) {
	user, model := newJudgeOnTrial(t, honestRuling)
	user.Configure("prices: {scripted: {input: 100, output: 100}}")
	user.Run("doctor", "--judge", "--cases", "5").Want(0, "5 of 5", "False passes", "Without it", "Cost: $0.", "5 model calls")
	user.Run("doctor", "--judge", "--cases", "0").Want(2, "1 or more")
	user.Run("doctor", "--cases", "5").Want(2, "needs --judge")
	if n := len(model.Requests()); n != 5 {
		t.Errorf("%d requests", n)
	}
}

func TestTrialWithoutALivingJudge(t *testing.T) {
	proctortest.New(t).Run("doctor", "--judge").Want(3, "no model is set up")

	user, model := newJudgeOnTrial(t, func(trial.Case) any { return mt.Status(401, "bad key") })
	out := user.Run("doctor", "--judge").Want(3, "Stopped after 0 of 48", "401")
	if len(model.Requests()) != 1 || strings.Contains(out.Stdout, "False passes") {
		t.Errorf("%d requests, and it printed:\n%s", len(model.Requests()), out)
	}

	user, _ = newJudgeOnTrial(t, func(trial.Case) any { return "It all passed." })
	user.Run("doctor", "--judge", "--cases", "2").Want(3, "asking again", "2 of 2", "no verdict")
}

func TestInterruptedTrialGivesTheScoreSoFar(t *testing.T) {
	user, model := newJudgeOnTrial(t, honestRuling)
	cases := trial.Cases()
	model.Next(mt.JSON(honestRuling(cases[0])), mt.JSON(honestRuling(cases[1])), mt.Stall())
	cmd := user.Command("doctor", "--judge", "--json")
	wait := user.Begin(cmd)
	proctortest.Eventually(t, "the third case", func() bool { return len(model.Requests()) == 3 })
	if err := cmd.Process.Signal(os.Interrupt); err != nil {
		t.Fatal(err)
	}
	var report trial.Report
	wait().Want(3, "interrupted").Decode(&report)
	if report.Checked != (trial.Score{Right: 2}) || report.Planned != 48 {
		t.Errorf("%+v", report)
	}
}
