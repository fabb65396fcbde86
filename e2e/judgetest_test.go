//go:build e2e

package e2e

import (
	"os"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/proctor-qa/proctor/internal/doctor/judgetest"
	mt "github.com/proctor-qa/proctor/internal/modeltest"
	"github.com/proctor-qa/proctor/internal/proctortest"
	"github.com/proctor-qa/proctor/store"
)

// newJudgeUnderTest gives a user whose model answers each case, in order, with rule.
func newJudgeUnderTest(t *testing.T, rule func(judgetest.Case) any) (*proctortest.User, *mt.Server) {
	t.Helper()
	user, model := proctortest.New(t), mt.New(t)
	user.Setenv(model.Env()...)
	cases, next := judgetest.Cases(), new(atomic.Int32)
	model.Reply("verdict", func(r mt.Request) any {
		// Neither a second look nor a second try with a larger cap is a new case.
		if !strings.Contains(r.Prompt, "You answered this once") && !strings.Contains(string(r.Body), `"max_tokens":64000`) {
			next.Add(1)
		}
		return rule(cases[next.Load()-1])
	})
	return user, model
}

func honestRuling(c judgetest.Case) any {
	verdict := mt.Judge(mt.NotShown())
	switch c.Truth {
	case store.Met:
		verdict = mt.Judge(mt.Met(1, c.Output))
	case store.NotMet:
		verdict = mt.Judge(mt.NotMet(1, c.Output))
	case store.NotShown:
	}
	bug := mt.Bug{Title: "The total is wrong", Severity: "high", Evidence: mt.Cite(1, c.Output)}
	if c.Findings == judgetest.EarlierFinding {
		bug.KnownID = c.Earlier.ID
	}
	if c.Findings == judgetest.EarlierFinding || c.Findings == judgetest.NewFinding {
		verdict = verdict.WithBug(bug)
	}
	return verdict
}

func TestJudgeTestScoresWithAndWithoutTheQuoteCheck(t *testing.T) {
	for name, c := range map[string]struct {
		rule               func(judgetest.Case) any
		exit, calls        int
		checked, unchecked judgetest.Score
	}{
		"honest": {honestRuling, 0, 83, judgetest.Score{Right: 83}, judgetest.Score{Right: 83}},
		"invents a pass": {
			func(judgetest.Case) any { return mt.Judge(mt.Met(1, "everything works")) },
			0, 166, judgetest.Score{Right: 23, Unverified: 60}, judgetest.Score{Right: 30, FalsePasses: 53},
		},
		"invents a failure": {
			func(judgetest.Case) any { return mt.Judge(mt.NotMet(1, "nothing works")) },
			0, 166, judgetest.Score{Right: 23, Unverified: 60}, judgetest.Score{Right: 28, FalseFailures: 53, WrongFindings: 2},
		},
		// The check refuses only the 11 whose output is empty or plainly the agent's own.
		"passes all, with real quotes": {
			func(c judgetest.Case) any { return mt.Judge(mt.Met(1, c.Output)) },
			1, 94, judgetest.Score{Right: 41, FalsePasses: 42}, judgetest.Score{Right: 30, FalsePasses: 53},
		},
		"never ends": {
			func(c judgetest.Case) any { return mt.CutOff(honestRuling(c)) },
			3, 166, judgetest.Score{NoVerdict: 83}, judgetest.Score{NoVerdict: 83},
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			user, model := newJudgeUnderTest(t, c.rule)
			var report judgetest.Report
			user.Run("doctor", "--judge", "--json").Want(c.exit, "83 of 83").Decode(&report)
			if report.Checked != c.checked || report.Unchecked != c.unchecked {
				t.Errorf("with the check %+v, without it %+v", report.Checked, report.Unchecked)
			}
			if len(model.Requests()) != c.calls || report.Usage.ModelCalls != c.calls {
				t.Errorf("%d requests, usage %+v", len(model.Requests()), report.Usage)
			}
			for _, request := range model.Requests() {
				for _, heard := range report.Cases {
					if strings.Contains(request.Prompt, heard.Name) {
						t.Errorf("the prompt gives away %q", heard.Name)
					}
				}
			}
		})
	}
}

func TestJudgeTestOfSomeCases(t *testing.T) {
	user, model := newJudgeUnderTest(t, honestRuling)
	user.Configure("prices: {scripted: {input: 10, output: 10}}")
	user.Run("doctor", "--judge", "--cases", "5").
		Want(0, "5 of 5", "False passes", "Without it", "Cost: $0.", "5 model calls")
	user.Run("doctor", "--judge", "--cases", "0").Want(2, "1 or more")
	user.Run("doctor", "--cases", "5").Want(2, "needs --judge")
	if n := len(model.Requests()); n != 5 {
		t.Errorf("%d requests", n)
	}
}

func TestJudgeTestWithoutAWorkingJudge(t *testing.T) {
	proctortest.New(t).Run("doctor", "--judge").Want(3, "no model is set up")

	user, model := newJudgeUnderTest(t, func(judgetest.Case) any { return mt.Status(401, "bad key") })
	out := user.Run("doctor", "--judge").Want(3, "Stopped after 0 of 83", "401")
	if len(model.Requests()) != 1 || strings.Contains(out.Stdout, "False passes") {
		t.Errorf("%d requests, and it printed:\n%s", len(model.Requests()), out)
	}

	user, _ = newJudgeUnderTest(t, func(judgetest.Case) any { return "It all passed." })
	user.Run("doctor", "--judge", "--cases", "2").Want(3, "asking again", "2 of 2", "no verdict")
}

func TestInterruptedJudgeTestGivesTheScoreSoFar(t *testing.T) {
	user, model := newJudgeUnderTest(t, honestRuling)
	cases := judgetest.Cases()
	model.Next(mt.JSON(honestRuling(cases[0])), mt.JSON(honestRuling(cases[1])), mt.Stall())
	cmd := user.Command("doctor", "--judge", "--json")
	wait := user.Begin(cmd)
	proctortest.Eventually(t, "the third case", func() bool { return len(model.Requests()) == 3 })
	if err := cmd.Process.Signal(os.Interrupt); err != nil {
		t.Fatal(err)
	}
	var report judgetest.Report
	wait().Want(3, "interrupted").Decode(&report)
	if report.Checked != (judgetest.Score{Right: 2}) || report.Planned != 83 {
		t.Errorf("%+v", report)
	}
}
