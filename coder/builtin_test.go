package coder

import (
	"errors"
	"fmt"
	"os/exec"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/proctor-qa/proctor/coder/sandbox"
	"github.com/proctor-qa/proctor/internal/config"
	"github.com/proctor-qa/proctor/internal/modeltest"
	"github.com/proctor-qa/proctor/internal/redact"
	"github.com/proctor-qa/proctor/store"
)

func builtinFixture(t *testing.T, turns ...modeltest.Answer) (*fixture, *modeltest.Server) {
	r, model := newFixture(t), modeltest.New(t)
	r.settings = model.Settings()
	model.Agent(turns...)
	return r, model
}

func lastRequest(model *modeltest.Server) modeltest.Request {
	requests := model.Requests()
	return requests[len(requests)-1]
}

func TestBuiltinTools(t *testing.T) {
	r, model := builtinFixture(t,
		modeltest.Shell("[ -t 1 ] && cat hello.txt; echo oops >&2; exit 3"),
		modeltest.Shell(startInBackground+"sleep 600 &", `kill -0 "$(cat "$SCRATCH/pid")"`),
		modeltest.Tool("read", `{"path":"lines.txt","from_line":2,"lines":1}`),
		modeltest.Tool("search", `{"pattern":"^tw?o"}`),
		modeltest.Tool("read", `{"path":"missing.txt"}`),
		modeltest.Tool("edit", `{"path":"x","new":"y"}`),
		modeltest.Tool("shell", `{"cmd":"ls"}`),
		modeltest.Tool("shell", `{"command":"echo early; sleep 600","timeout_seconds":1}`),
		modeltest.Say("All done."))
	writeFile(t, r.repo+"/lines.txt", "one\ntwo\nthree\n")
	final, err := r.run("builtin")
	must(t, err)
	wantLines(t, append(r.lines(), final),
		"1 shell [ -t 1 ] && cat hello.txt; echo oops >&2; exit 3", `1 exit 3 "hello\noops"`,
		"2 shell "+startInBackground+"sleep 600 &", `2 exit 0 ""`,
		`3 shell kill -0 "$(cat "$SCRATCH/pid")"`, `3 exit 0 ""`,
		"4 read lines.txt", `4 gave "2\ttwo\n[the file goes on]"`,
		"5 search ^tw?o", `5 gave "./lines.txt:2:two"`,
		"6 read missing.txt", "7 edit x", `8 shell {"cmd":"ls"}`, "9 shell echo early; sleep 600",
		"All done.")
	last := lastRequest(model)
	for i, want := range map[int]string{
		0: "oops\n[exit status 3]", 5: "missing.txt", 6: `no tool "edit"`, 7: "invalid arguments", 8: "stopped after 1s",
	} {
		if !strings.Contains(last.Results[i], want) {
			t.Errorf("the model was told %q", last.Results[i])
		}
	}
	if !slices.Equal(last.Tools, []string{"shell", "read", "search"}) || r.usage.ModelCalls != 9 {
		t.Errorf("tools %v, usage %+v", last.Tools, r.usage)
	}
	r.wantBackgroundProcessGone()
}

func TestBuiltinEditsOnlyWhatTheSandboxAllows(t *testing.T) {
	r, model := builtinFixture(t,
		modeltest.Tool("edit", `{"path":"../scratch/a.txt","old":"one\ntwo","new":"1\n2"}`),
		modeltest.Tool("edit", `{"path":"../scratch/new/b.txt","new":"made"}`),
		modeltest.Tool("edit", `{"path":"../scratch/a.txt","new":"overwritten"}`),
		modeltest.Tool("edit", `{"path":"../scratch/a.txt","old":"same","new":"x"}`),
		modeltest.Tool("edit", `{"path":"hello.txt","old":"hello","new":"bye"}`),
		modeltest.Tool("read", `{"path":"../data/store.db"}`),
		modeltest.Tool("search", `{"pattern":"priv","path":"../data"}`))
	if r.task.Place.Policy.Level == sandbox.None {
		t.Skip("no sandbox here")
	}
	r.task.CanEdit = true
	writeFile(t, r.scratch+"/a.txt", "one\r\ntwo\r\nsame same\r\n")
	_, err := r.run("builtin")
	must(t, err)
	wantLines(t,
		[]string{readFile(r.scratch + "/a.txt"), readFile(r.scratch + "/new/b.txt"), readFile(r.repo + "/hello.txt")},
		"1\r\n2\r\nsame same\r\n", "made", "hello\n")
	if results := strings.Join(lastRequest(model).Results, "\n"); strings.Contains(results, "private") ||
		!strings.Contains(results, "2 times") {
		t.Errorf("the model was told:\n%s", results)
	}
}

func TestBuiltinMasksWhatItSends(t *testing.T) {
	const secret = "hunter2-correct-horse"
	r, model := builtinFixture(t, modeltest.Shell(`yes "$SHOP_PASS" | head -n 5000`))
	r.addEnv("SHOP_PASS=" + secret)
	r.task.Prompt, r.task.Mask = "Sign in with "+secret, redact.New(map[string]string{"SHOP_PASS": secret}).Mask
	_, err := r.run("builtin")
	must(t, err)
	if body := string(lastRequest(model).Body); strings.Contains(body, "hunt") ||
		strings.Contains(body, "horse") || !strings.Contains(body, "bytes left out") {
		t.Errorf("sent: %.2000s", body)
	}
}

func TestBuiltinReturnsExtraFieldsAsTheyCame(t *testing.T) {
	const message = `{"role":"assistant","reasoning_content":"hm","tool_calls":[{"id":"c","type":"function","function":{"name":"shell","arguments":"{\"command\":\"true\"}"},"extra_content":{"google":{"thought_signature":"sig"}}}]}`
	r, model := builtinFixture(t, modeltest.Raw(200, `{"choices":[{"finish_reason":"tool_calls","message":`+message+`}]}`))
	_, err := r.run("builtin")
	must(t, err)
	if body := string(lastRequest(model).Body); !strings.Contains(body, `"reasoning_content":"hm"`) ||
		!strings.Contains(body, `"extra_content":{"google":{"thought_signature":"sig"}}`) {
		t.Errorf("sent: %s", body)
	}
}

func TestBuiltinBoundsItsTurnsAndItsContext(t *testing.T) {
	const turns, contextTokens = 25, 4096
	r, model := builtinFixture(t)
	model.When("shop").AgentFunc(func(modeltest.Request) modeltest.Answer {
		return modeltest.Shell(fmt.Sprintf("seq 3000 # %0300d", 0))
	})
	r.settings.ContextTokens = contextTokens
	r.configure("builtin", func(c *config.Coder) { c.MaxTurns = turns })
	_, err := r.run("builtin")
	wantError(t, err, "turn limit", "max_turns")
	for _, request := range model.Requests() {
		if len(request.Body) > 3*contextTokens || !strings.Contains(request.Prompt, "Test the shop.") {
			t.Fatalf("a request of %d bytes, with the prompt %q", len(request.Body), request.Prompt)
		}
	}
	if result, _ := r.result(turns); len(model.Requests()) != turns ||
		result.Cut || !strings.Contains(result.Text, "\n1500\n") {
		t.Errorf("%d requests; the transcript must keep all output", len(model.Requests()))
	}
}

func TestBuiltinCutsLongOutput(t *testing.T) {
	r, _ := builtinFixture(t, modeltest.Shell(`head -c 9000000 /dev/zero | tr '\0' x`))
	_, err := r.run("builtin")
	must(t, err)
	if result, _ := r.result(1); !result.Cut || len(result.Text) != MaxOutput {
		t.Errorf("cut %v at %d bytes", result.Cut, len(result.Text))
	}
}

func TestBuiltinFailsWithItsModel(t *testing.T) {
	for want, answer := range map[string]modeltest.Answer{
		"401": modeltest.Status(401, "bad key"), "cut": modeltest.CutOff("All go"), "silent": modeltest.Stall(),
	} {
		r, _ := builtinFixture(t, answer)
		if want == "silent" {
			r.task.Silence = 100 * time.Millisecond
		}
		_, err := r.run("builtin")
		wantError(t, err, want)
	}
}

func TestAStoppedBuiltinLeavesNothing(t *testing.T) {
	r, _ := builtinFixture(t, modeltest.Shell(startInBackground+"sleep 600"))
	if _, err := r.coder("builtin").Run(r.cancelOnBackgroundProcess(), r.task); !errors.Is(err, errCancelled) {
		t.Errorf("got %v", err)
	}
	wantLines(t, r.lines(store.EventNotice), "1 shell "+startInBackground+"sleep 600")
	r.wantBackgroundProcessGone()
}

func TestBuiltinSaysWhenTheModelCallsNoTool(t *testing.T) {
	for want, turns := range map[bool][]modeltest.Answer{
		true: {modeltest.Say("Fine.")}, false: {modeltest.Shell("true"), modeltest.Say("Fine.")},
	} {
		r, _ := builtinFixture(t, turns...)
		_, err := r.run("builtin")
		must(t, err)
		if told := strings.Contains(strings.Join(r.lines(store.EventNotice), "\n"), noToolNotice); told != want {
			t.Errorf("told %v after %d turns", told, len(turns))
		}
	}
}

func TestBuiltinRunsBashAndSaysSo(t *testing.T) {
	bash, err := exec.LookPath("bash")
	if err != nil {
		t.Skip("no bash here")
	}
	r, model := builtinFixture(t, modeltest.Shell(`[[ -n $RANDOM ]] && echo {a,b}`))
	_, err = r.run("builtin")
	must(t, err)
	if last := lastRequest(model); last.Results[0] != "a b\n[exit status 0]" ||
		!strings.Contains(string(last.Body), "The shell is "+bash) {
		t.Errorf("sent: %s", last.Body)
	}
}

func TestBuiltinShowsOutputWhileTheCommandRuns(t *testing.T) {
	r, _ := builtinFixture(t,
		modeltest.Shell(`echo "key hunter2-horse"; until [ -e "$SCRATCH/seen" ]; do sleep 0.05; done`))
	r.task.Mask = redact.New(map[string]string{"KEY": "hunter2-horse"}).Mask
	var shown []string
	r.task.Emit = func(event store.Event) {
		if event.Kind == store.EventOutput {
			shown = append(shown, fmt.Sprint(event.Call, " ", event.Text))
			writeFile(t, r.scratch+"/seen", "")
		}
	}
	_, err := r.coder("builtin").Run(t.Context(), r.task)
	must(t, err)
	wantLines(t, shown, "1 key [masked:KEY]\n")
}

func TestBuiltinShowsItsWordsAsTheyComeMasked(t *testing.T) {
	for _, api := range []string{"chat", "responses", "messages"} {
		t.Run(api, func(t *testing.T) {
			seen := make(chan struct{})
			r, _ := builtinFixture(t,
				modeltest.SayInPieces("The key is hunt", "er2-horse.\nSo hunter2-", "LATER", "\nAgain hunter2", "-horse.").
					Pausing(func(event string) {
						if strings.Contains(event, `"LATER"`) {
							select {
							case <-seen:
							case <-time.After(10 * time.Second):
							}
						}
					}))
			r.settings.API, r.task.Mask = api, redact.New(map[string]string{"KEY": "hunter2-horse"}).Mask
			var shown []string
			r.task.Emit = func(event store.Event) {
				if event.Kind == store.EventText {
					shown = append(shown, event.Text)
					if len(shown) == 1 {
						close(seen)
					}
				}
			}
			_, err := r.coder("builtin").Run(t.Context(), r.task)
			must(t, err)
			wantLines(t, []string{shown[0], strings.Join(shown[1:], "\n")},
				"The key is [masked:KEY].", "So hunter2-LATER\nAgain [masked:KEY].")
		})
	}
}

func TestBuiltinShowsNoHalfOfASecretFromABrokenStream(t *testing.T) {
	r, model := builtinFixture(t, modeltest.Say("Fine."))
	model.Next(modeltest.SayInPieces("The key is hunter2-hor", "se.").EndingEarly(4))
	r.task.Mask = redact.New(map[string]string{"KEY": "hunter2-horse"}).Mask
	_, err := r.run("builtin")
	must(t, err)
	if said := strings.Join(r.lines(store.EventText, store.EventNotice), "\n"); strings.Contains(said, "hunter") ||
		!strings.Contains(said, "trying again") {
		t.Errorf("it said: %s", said)
	}
}

func TestBuiltinDropsClaudesReasoningWithTheOutputThatItFollowed(t *testing.T) {
	r := newFixture(t)
	model, _ := modeltest.NewVendor(t, "anthropic")
	r.settings = model.Settings()
	r.settings.API, r.settings.ContextTokens = "messages", 4096
	model.Agent()
	model.Next(slices.Repeat([]modeltest.Answer{modeltest.Shell("seq 3000")}, 4)...)
	_, err := r.run("builtin")
	must(t, err)
	if second, last := model.Requests()[1], lastRequest(model); !strings.Contains(string(second.Body),
		modeltest.Thought) || strings.Contains(string(last.Body), modeltest.Thought) {
		t.Errorf("sent %s\nand last %s", second.Body, last.Body)
	}
}

func TestBuiltinFitsTheContextThatTheServerNames(t *testing.T) {
	r, model := builtinFixture(t)
	model.When("shop").AgentFunc(func(request modeltest.Request) modeltest.Answer {
		switch {
		case len(request.Results) < 4:
			return modeltest.Shell("seq 1500")
		case len(request.Body) > 3*8192:
			return modeltest.Status(400, "This model's maximum context length is 8192 tokens.")
		}
		return modeltest.Say("Fine.")
	})
	_, err := r.run("builtin")
	must(t, err)
}
