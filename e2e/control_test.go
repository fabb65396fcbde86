package e2e

import (
	"encoding/xml"
	"fmt"
	"os"
	"strings"
	"testing"

	mt "github.com/proctor-qa/proctor/internal/modeltest"
	"github.com/proctor-qa/proctor/internal/proctortest"
	"github.com/proctor-qa/proctor/store"
)

func TestBranchIsTaken(t *testing.T) {
	t.Parallel()
	u, model := newJudgedTester(t)
	withFlow(u, `steps:
  - {id: cart, title: Cart, criteria: [It has a total], branches: [{when: it is full, to: pay}]}
  - {id: fill, title: Fill, checks: [{run: 'false'}]}
  - {id: pay, title: Pay, checks: [{run: 'true'}]}
`)
	model.Reply("verdict", honestPass.Branching("pay", mt.Cite(1, `"items":2`)))
	result := runShop(u, 0)
	wantSteps(t, result, "cart=passed fill=skipped pay=passed")
	if branch := result.Steps[0].Branch; branch == nil || branch.When != "it is full" || len(branch.Evidence) != 1 {
		t.Errorf("the branch was recorded as %+v", branch)
	}
}

func TestLoopIsBoundedAndKeepsEachVisit(t *testing.T) {
	t.Parallel()
	u, model := newJudgedTester(t)
	withFlow(u, `steps:
  - {id: poll, title: Poll, criteria: [It answers], max_visits: 2, branches: [{when: it is pending, to: poll}]}
  - {id: done, title: Done, checks: [{run: 'true'}]}
`)
	again := honestPass.Branching("poll", mt.Cite(1, `"items":2`))
	model.Reply("verdict", again, honestPass)
	wantSteps(t, runShop(u, 0), "poll=passed poll=passed done=passed")

	model.Reply("verdict", again)
	endless := runShop(u, 3)
	wantSteps(t, endless, "poll=passed poll=passed done=skipped")
	wantEnding(t, endless, store.Incomplete, "max_visits of 2")
}

func TestParallelStepsRunTogether(t *testing.T) {
	t.Parallel()
	u := newTester(t)
	// Each step waits for all four, so they pass only if they overlap.
	flow := "steps:\n"
	for i := range 4 {
		flow += fmt.Sprintf(
			`  - {id: s%d, title: S, parallel: true, checks: [{run: 'cd "$PROCTOR_SCRATCH"; touch %[1]d; until [ $(ls | wc -l) = 4 ]; do sleep 0.05; done'}]}`+
				"\n",
			i,
		)
	}
	withFlow(u, flow)
	wantSteps(t, runShop(u, 0), "s0=passed s1=passed s2=passed s3=passed")

	u.Configure("timeouts: {check: 1s}")
	limited := runShop(u, 3, "--jobs", "3")
	if first, last := limited.Steps[0], limited.Steps[3]; first.Status != store.Unverified ||
		!last.Started.After(first.Started) {
		t.Errorf("with three jobs the first step cannot see all four: %+v", limited.Steps)
	}
}

func TestChosenStepsMakeAPartialRun(t *testing.T) {
	t.Parallel()
	u := newTester(t)
	withFlow(
		u,
		"steps:\n  - {id: a, title: A, checks: [{run: 'false'}]}\n  - {id: b, title: B, checks: [{run: 'true'}]}\n  - {id: c, title: C, checks: [{run: 'true'}]}\n",
	)
	result := runShop(u, 0, "--step", "b", "--step", "3")
	wantSteps(t, result, "a=skipped b=passed c=passed")
	wantEnding(t, result, store.Passed, "partial")
	for _, wrong := range []string{"nope", "0", "4", "-1"} {
		u.Run("run", "start", "shop", "--step="+wrong).Want(2, "no step")
	}
}

func TestServicesLiveInACopy(t *testing.T) {
	t.Parallel()
	u := newTester(t)
	withFlow(u, `services:
  - setup: echo built > built.txt
    run: cp built.txt "$PROCTOR_SCRATCH/up"; exec sleep 600
    ready: test -s "$PROCTOR_SCRATCH/up"
steps:
  - {id: up, title: Up, checks: [{run: 'cat "$PROCTOR_SCRATCH/up"; test ! -e built.txt', contains: [built]}]}
`)
	runShop(u, 0)
	u.AwaitNoProcess()

	u.Run("flow", "import", "shop",
		u.Write(u.Home+"/broken.yaml", `services: [{run: echo port in use; exit 9, ready: 'false'}]
steps: [{id: up, title: Up, checks: [{run: 'true'}]}]`)).Want(0)
	wantEnding(t, runShop(u, 3), store.Incomplete, "port in use")

	u.Configure("timeouts: {service: 4s}")
	u.Run("flow", "import", "shop", u.Write(u.Home+"/never.yaml", `services: [{run: sleep 600, ready: no-such-probe}]
steps: [{id: up, title: Up, checks: [{run: 'true'}]}]`)).Want(0)
	wantEnding(t, runShop(u, 3), store.Incomplete, "`no-such-probe` exited with 127")
}

func TestStepsCannotWriteOrSeeTheStore(t *testing.T) {
	t.Parallel()
	u := newTester(t)
	withFlow(u, `steps:
  - {id: write, title: Write, checks: [{run: '! (echo x >> cart.json) && ! rm -f cart.json && ! touch new && ! git tag t'}]}
  - {id: store, title: Store, checks: [{run: '! (echo x >> "$STORE/store/proctor.db")'}]}
  - id: read
    title: Read
    checks:
      - run: |
          for file in cart.json "$STORE"/store/proctor.db "$STORE"/store/runs/$PROCTOR_RUN_ID/events.jsonl "$HOME"/.config/proctor/config.yaml; do
            if [ "$(head -c 1 "$file" | wc -c)" -eq 1 ]; then printf '%s ' "${file##*/}"; fi
          done
        expect: [{equals: cart.json}]
`, "--env", "STORE="+u.Data)
	u.Configure("# Only proctor may read this.")
	// Without the sandbox each file is there to be read.
	u.Run("run", "start", "shop", "--step", "read", "--no-sandbox").
		Want(1, "cart.json proctor.db events.jsonl config.yaml")
	runShop(u, 0)
	u.Setenv("PROCTOR_SANDBOX=landlock")
	runShop(u, 0)
	if changes := u.Git("status", "--porcelain") + u.Git("tag"); changes != "" {
		t.Errorf("the repository changed: %s", changes)
	}
}

func TestChangedRepositoryIsNeverAPass(t *testing.T) {
	t.Parallel()
	u := newTester(t)
	withFlow(u, "steps: [{id: mode, title: Mode, checks: [{run: 'chmod +x cart.json || true'}]}]")
	u.Setenv("PROCTOR_SANDBOX=landlock")
	wantEnding(t, runShop(u, 3), store.Incomplete, "the mode of cart.json changed")

	u.Run("flow", "import", "shop",
		u.Write(u.Home+"/f.yaml", "steps: [{title: Write, checks: [{run: 'echo x > new.txt'}]}]")).Want(0)
	wantEnding(t, runShop(u, 3, "--no-sandbox"), store.Incomplete, "new.txt was added")
}

func TestCostIsCountedAndCapped(t *testing.T) {
	t.Parallel()
	u, model := newJudgedTester(t)
	withFlow(u, cartFlow+"  - {id: again, title: Again, criteria: [It has a total]}\n")
	if usage := runShop(u, 0).Usage; !usage.Unpriced || usage.ModelCalls != len(model.Requests()) {
		t.Errorf("usage is %+v after %d calls to a model with no price", usage, len(model.Requests()))
	}
	u.Run("run", "start", "shop", "--max-cost", "1").Want(2, "cannot be kept")

	u.Configure("prices: {" + mt.Model + ": {input: 100, output: 0}}")
	model.Agent(mt.Shell("cat cart.json").Using(3000, 1), mt.Say("Done.").Using(3000, 1))
	model.Reply("verdict", mt.JSON(honestPass).Using(3000, 1))
	result := runShop(u, 3, "--max-cost", "1")
	wantSteps(t, result, "cart=passed again=cancelled")
	wantEnding(t, result, store.Incomplete, "--max-cost")
	if step := result.Steps[0]; fmt.Sprintf("%.2f %.2f",
		step.CoderUsage.Dollars, step.SupervisorUsage.Dollars) != "0.60 0.30" {
		t.Errorf("the first step cost %+v and %+v", step.CoderUsage, step.SupervisorUsage)
	}
	u.Run("run", "report", "last").Want(0, "one model call", "1.20")
}

func TestTimeoutLeavesAReportAndARedJUnit(t *testing.T) {
	t.Parallel()
	u := newTester(t)
	withFlow(
		u,
		"steps: [{id: slow, title: 'Slow <&>', checks: [{run: 'printf \"\\001]]>\"; sleep 600'}]}, {id: next, title: Next, checks: [{run: 'true'}]}]",
	)
	junit := u.Home + "/reports/junit.xml"
	result := runShop(u, 3, "--timeout", "2s", "--junit", junit)
	wantEnding(t, result, store.Incomplete, "--timeout")
	var suites struct {
		Errors []struct{} `xml:"testsuite>testcase>error"`
	}
	if err := xml.Unmarshal([]byte(u.Read(junit)), &suites); err != nil || len(suites.Errors) == 0 {
		t.Errorf("want valid XML with an error (%v):\n%s", err, u.Read(junit))
	}
	u.Run("run", "report", "last").Want(0, "timeout")
	u.AwaitNoProcess()
}

func TestRefusedRunLeavesNoStaleJUnit(t *testing.T) {
	t.Parallel()
	u := newTester(t)
	junit := u.Home + "/junit.xml"
	u.Run("test", u.Write(u.Home+"/f.yaml", "steps: [{title: A, checks: [{run: 'true'}]}]"), "--junit", junit).Want(0)
	u.Run("test", u.Write(u.Home+"/f.yaml", "steps: [{titel: A}]"), "--junit", junit).Want(2, "titel")
	if content, _ := os.ReadFile(junit); !strings.Contains(string(content), "<error") {
		t.Errorf("the earlier green file still stands:\n%s", content)
	}
}

// BenchmarkStep reports proctor's own time per pinned step: the whole run, less
// the time between each check's call and its result, which is its process.
func BenchmarkStep(b *testing.B) {
	for _, steps := range []int{10, 100, 1000} {
		b.Run(fmt.Sprint(steps), func(b *testing.B) {
			u := newTester(b)
			flow := "steps:\n"
			for i := range steps {
				flow += fmt.Sprintf("  - {title: Step %d, checks: [{run: 'true'}]}\n", i)
			}
			withFlow(u, flow)
			var whole, processes float64
			for b.Loop() {
				result := runShop(u, 0)
				whole += result.Steps[steps-1].Ended.Sub(result.Steps[0].Started).Seconds()
				transcript, err := u.Store().Transcript(result.ID)
				if err != nil {
					b.Fatal(err)
				}
				var call store.Event
				_ = transcript.Drain(func(event store.Event) {
					if event.Kind == store.EventResult {
						processes += event.Time.Sub(call.Time).Seconds()
					}
					call = event
				})
				transcript.Close()
			}
			perStep := 1000 / float64(b.N*steps)
			b.ReportMetric((whole-processes)*perStep, "own-ms/step")
			b.ReportMetric(processes*perStep, "process-ms/step")
		})
	}
}

func BenchmarkFourParallelSeconds(b *testing.B) {
	u := newTester(b)
	withFlow(u, "steps:\n"+strings.Repeat("  - {title: Wait, parallel: true, checks: [{run: sleep 1}]}\n", 4))
	for b.Loop() {
		runShop(u, 0)
	}
}

func TestTempDirIsShortEnoughForSocketsAndGoes(t *testing.T) {
	t.Parallel()
	u := newTester(t)
	withFlow(u, `steps: [{title: Temp, checks: [{run: 'touch "$TMPDIR/x" && test ${#TMPDIR} -lt 40'}]}]`)
	if _, err := os.Stat("/tmp/proctor-" + runShop(u, 0).ID); err == nil {
		t.Error("the run left its temporary folder")
	}
}

func TestCheckCanLookForAColourCode(t *testing.T) {
	t.Parallel()
	u := newTester(t)
	withFlow(u, `steps:
  - {id: plain, title: Plain, checks: [{run: echo error, contains: ["\e[31m"]}]}
  - {id: red, title: Red, checks: [{run: 'printf "\033[31mer\033[0mror"', contains: ["\e[31m", error]}]}`)
	result := runShop(u, 1)
	wantSteps(t, result, "plain=failed red=passed")
	wantIn(t, result.Steps[0].Reason, `"\x1b[31m"`)
}

func TestStepsDoNotInheritTheShellsOpenFiles(t *testing.T) {
	t.Parallel()
	u := newTester(t)
	withFlow(u, "steps: [{id: write, title: Write, checks: [{run: 'echo changed >&7'}]}]")
	result := u.Finish(u.Program("sh", "-c", `"$0" run start shop --json 7>>cart.json`, proctortest.Binary(t))).
		Want(1).Result()
	wantSteps(t, result, "write=failed")
	if u.Git("status", "--porcelain") != "" {
		t.Error("a step wrote to the repository")
	}
}

func TestAReportNeverReplacesAFlow(t *testing.T) {
	t.Parallel()
	u := newTester(t)
	const source = "steps: [{title: A, checks: [{run: 'true'}]}]"
	file := u.Write(u.Home+"/f.yaml", source)
	for _, flag := range []string{"--junit", "--html"} {
		u.Run("test", flag, file).Want(2, "would overwrite")
		if u.Read(file) != source {
			t.Errorf("%s left %s", flag, u.Read(file))
		}
	}
}
