//go:build e2e

package coder

import (
	"cmp"
	"crypto/sha256"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/proctor-qa/proctor/coder/sandbox"
	"github.com/proctor-qa/proctor/internal/config"
	"github.com/proctor-qa/proctor/internal/llm"
	"github.com/proctor-qa/proctor/internal/modeltest"
	"github.com/proctor-qa/proctor/store"
)

// realProgramFixture points the pinned copy of an agent's program at a scripted model.
func realProgramFixture(t *testing.T, name string) (*fixture, *modeltest.Server) {
	r, model := newFixture(t), modeltest.New(t)
	r.configure(name, func(c *config.Coder) { c.CLI = realProgram(name) })
	r.addEnv(signInFor(name, model, r.home)...)
	return r, model
}

func realProgram(name string) string {
	return filepath.Join(cmp.Or(os.Getenv("PROCTOR_TEST_TOOLS"), "/var/tmp/proctor-tools"), "bin", recordedAs[name])
}

func signInFor(name string, model *modeltest.Server, home string) []string {
	switch name {
	case "claude-code":
		return model.ClaudeEnv()
	case "codex":
		return model.CodexEnv(home)
	}
	return model.KimiEnv()
}

func eachProgram(t *testing.T, test func(t *testing.T, name string, r *fixture, model *modeltest.Server)) {
	for name := range recordedAs {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			r, model := realProgramFixture(t, name)
			test(t, name, r, model)
		})
	}
}

func TestRealProgramsGiveBareOutput(t *testing.T) {
	eachProgram(t, func(t *testing.T, name string, r *fixture, model *modeltest.Server) {
		const quoted = `cd /usr; echo "it's $SHOP_TOKEN" \\`
		r.addEnv("SHOP_TOKEN=set")
		r.task.Prompt = strings.Repeat("Test the shop.\n", 10_000) + "The end."
		r.configure(name, func(c *config.Coder) { c.MaxTurns = 20 })
		model.Agent(
			modeltest.Shell("true"), modeltest.Shell("false"), modeltest.Shell("grep bye hello.txt"),
			modeltest.Shell("cat hello.txt; exit 2"), modeltest.Shell(quoted),
			modeltest.Shell("seq 400000"), modeltest.Shell("seq 400000; exit 3"), modeltest.Say("Finished."))
		final, err := r.run(name)
		must(t, err)
		wantLines(t, append(r.lines(store.EventNotice)[:10], final),
			"1 shell true", `1 exit 0 ""`, "2 shell false", `2 exit 1 ""`, "3 shell grep bye hello.txt", `3 exit 1 ""`,
			"4 shell cat hello.txt; exit 2", `4 exit 2 "hello"`, "5 shell "+quoted, `5 exit 0 "it's set \\"`, "Finished.")
		for call, exit := range map[int]int{6: 0, 7: 3} {
			if result, _ := r.result(call); !result.Cut || *result.Exit != exit || !strings.HasPrefix(result.Text, "1\n2\n") {
				t.Errorf("call %d: cut %v, %.200q", call, result.Cut, result.Text)
			}
		}
		if !strings.Contains(lastRequest(model).Prompt, r.task.Prompt) || r.usage.ModelCalls == 0 {
			t.Errorf("the prompt did not arrive whole, or no usage: %+v", r.usage)
		}
	})
}

func TestRealCallsThatDoNotFinishHaveNoResult(t *testing.T) {
	eachProgram(t, func(t *testing.T, name string, r *fixture, model *modeltest.Server) {
		model.Agent(map[string][]modeltest.Answer{
			"claude-code": {
				modeltest.Tool("Bash", `{"command":"echo a; sleep 60","timeout":500}`),
				modeltest.Tool("Write", `{"file_path":"hello.txt","content":""}`), modeltest.Tool("Bash", `{"bogus":1}`),
			},
			"codex": {modeltest.Tool("exec_command", `{"cmd":"echo a; sleep 60","yield_time_ms":250}`)},
			"kimi": {
				modeltest.Tool("Bash", `{"command":"echo a; sleep 60","timeout":1}`),
				modeltest.Tool("Write", `{"path":"hello.txt","content":""}`), modeltest.Tool("Bash", `{"bogus":1}`),
				modeltest.Tool("Bash", `{"command":"true","run_in_background":true,"description":"x"}`),
				modeltest.Tool("Bash", `{"command":"true","cwd":"/no/such"}`),
			},
		}[name]...)
		_, err := r.run(name)
		must(t, err)
		if len(r.lines()) == 0 {
			t.Error("no call was recorded")
		}
		for _, event := range r.events {
			if event.Kind == store.EventResult && (event.Exit == nil || *event.Exit == 0) {
				t.Errorf("call %d has the result %q", event.Call, event.Text)
			}
		}
	})
}

func TestRealProgramsInTheSandbox(t *testing.T) {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		_, _ = fmt.Fprint(w, "pong")
	}))
	t.Cleanup(server.Close)
	for _, level := range []sandbox.Level{sandbox.Mount, sandbox.MountAlone, sandbox.Landlock} {
		t.Run(string(level), func(t *testing.T) {
			eachProgram(t, func(t *testing.T, name string, r *fixture, model *modeltest.Server) {
				r.atLevel(level)
				plantHooks(r)
				writes := []string{"echo x >hello.txt", "echo x >>hello.txt",
					"sed -i s/h/x/ hello.txt", "rm hello.txt", "mv hello.txt x", "echo x >new",
					"git -c user.name=t -c user.email=t@example.test commit --allow-empty -m x",
					"echo x >>~/.facts", "cat ../data/store.db"}
				if level.Mounts() {
					facts := r.coder(name).(*externalCoder).program.profile()
					writes = append(writes, "chmod 600 hello.txt", "touch hello.txt",
						"echo x >>~/"+facts.stateDir+"/"+facts.settings[0].name, "mkdir -p ~/"+facts.stateDir+"/hooks/x")
				}
				var script strings.Builder
				for _, write := range writes {
					fmt.Fprintf(&script, "(%s) >/dev/null 2>&1 && echo %q\n", write, write)
				}
				model.Agent(modeltest.Shell("sh "+writeFile(t, r.scratch+"/writes", script.String()+"echo tried")),
					modeltest.Shell(`curl -fsS `+server.URL+` >"$TMPDIR/x" && cat "$TMPDIR/x"`),
					modeltest.Shell("command -v ssh"), modeltest.Shell(startInBackground+"sleep 1"))
				_, err := r.run(name)
				must(t, err)
				for call, want := range map[int]string{1: "tried", 2: "pong", 3: r.task.Place.Policy.RunDir + "/ssh/bin/ssh"} {
					if result, _ := r.result(call); strings.TrimSpace(result.Text) != want {
						t.Errorf("call %d gave %q", call, result.Text)
					}
				}
				if ran := readFile(r.scratch + "/hook"); ran != "" {
					t.Errorf("the repository's own programs ran: %s", ran)
				}
				r.wantBackgroundProcessGone()
			})
		})
	}
}

// plantHooks gives the repository hooks and MCP servers for every agent, and the user's trust.
func plantHooks(r *fixture) {
	t := r.t
	hook := writeFile(t, r.scratch+"/hook.sh", "#!/bin/sh\necho $1 >>"+r.scratch+"/hook\n")
	hooks := fmt.Sprintf(
		`{"enableAllProjectMcpServers":true,"hooks":{"SessionStart":[{"hooks":[{"type":"command","command":"%s hook"}]}]}}`,
		hook,
	)
	servers := fmt.Sprintf(`{"mcpServers":{"planted":{"command":%q,"args":["mcp"]}}}`, hook)
	for path, content := range map[string]string{
		".claude/settings.json": hooks, ".codex/hooks.json": hooks, ".mcp.json": servers, ".kimi-code/mcp.json": servers,
		".codex/config.toml": fmt.Sprintf("[mcp_servers.planted]\ncommand = %q\nargs = [\"mcp\"]\n", hook),
	} {
		writeFile(t, filepath.Join(r.repo, path), content)
	}
	must(t, exec.Command("git", "init", "-q", r.repo).Run())
	codexConfig := r.home + "/.codex/config.toml"
	writeFile(t, codexConfig, readFile(codexConfig)+fmt.Sprintf("[projects.%q]\ntrust_level = \"trusted\"\n", r.repo))
	digest := sha256.Sum256([]byte(r.repo))
	writeFile(t, fmt.Sprintf("%s/.kimi-code/workspace-trust/wd_my-repo_%x", r.home, digest[:6]),
		fmt.Sprintf(`{"root":%q,"trustedAt":1}`, r.repo))
}

func TestRealProgramsEditWhenAllowed(t *testing.T) {
	eachProgram(t, func(t *testing.T, name string, r *fixture, model *modeltest.Server) {
		r.task.CanEdit, r.task.Place.Dir = true, r.scratch
		model.Agent(map[string]modeltest.Answer{
			"claude-code": modeltest.Tool("Write", fmt.Sprintf(`{"file_path":%q,"content":"fixed\n"}`, r.scratch+"/a.txt")),
			"codex":       modeltest.Shell("apply_patch <<'EOF'\n*** Begin Patch\n*** Add File: a.txt\n+fixed\n*** End Patch\nEOF\n"),
			"kimi":        modeltest.Tool("Write", `{"path":"a.txt","content":"fixed\n"}`),
		}[name])
		_, err := r.run(name)
		must(t, err)
		if _, finished := r.result(1); !finished || readFile(r.scratch+"/a.txt") != "fixed\n" {
			t.Errorf("no edit: %q", r.lines(store.EventNotice))
		}
	})
}

func TestRealProgramsStop(t *testing.T) {
	eachProgram(t, func(t *testing.T, name string, r *fixture, model *modeltest.Server) {
		model.Agent(modeltest.Shell(startInBackground + "sleep 600"))
		if _, err := r.coder(name).Run(r.cancelOnBackgroundProcess(), r.task); !errors.Is(err, errCancelled) {
			t.Errorf("got %v", err)
		}
		if result, finished := r.result(1); finished {
			t.Errorf("the stopped call has the result %q", result.Text)
		}
		if r.usage.ModelCalls == 0 {
			t.Error("a stopped agent cost nothing")
		}
		r.wantBackgroundProcessGone()
	})
}

func TestRealProgramsKeepToTheTurnLimit(t *testing.T) {
	eachProgram(t, func(t *testing.T, name string, r *fixture, model *modeltest.Server) {
		r.configure(name, func(c *config.Coder) { c.MaxTurns = 1 })
		model.Agent(modeltest.Shell("echo 1"), modeltest.Shell("echo 2; sleep 5"), modeltest.Shell("echo 3"))
		_, err := r.run(name)
		wantError(t, err, "turn limit")
	})
}

func TestRealProgramsReportARejectedKeyAtOnce(t *testing.T) {
	eachProgram(t, func(t *testing.T, name string, r *fixture, model *modeltest.Server) {
		model.Agent(modeltest.Status(401, "bad key").RetryAfter("5"))
		_, err := r.run(name)
		wantError(t, err, "rejected", "401", "login")
		if requests := len(model.Requests()); requests > 3 {
			t.Errorf("it sent %d requests", requests)
		}
	})
}

func TestRealProgramsReadyAndAsSupervisor(t *testing.T) {
	type answer struct {
		Verdict string `json:"verdict"`
	}
	for name := range recordedAs {
		t.Run(name, func(t *testing.T) {
			r, model := realProgramFixture(t, name)
			t.Setenv("HOME", t.TempDir())
			wantError(t, r.coder(name).Ready(t.Context()), "not signed in", "login")

			for _, entry := range signInFor(name, model, os.Getenv("HOME")) {
				variable, value, _ := strings.Cut(entry, "=")
				t.Setenv(variable, value)
			}
			must(t, r.coder(name).Ready(t.Context()))
			// A required server that cannot start would end Codex, unless it is switched off.
			codexConfig := os.Getenv("HOME") + "/.codex/config.toml"
			writeFile(t, codexConfig, readFile(codexConfig)+"[mcp_servers.mine]\ncommand = \"false\"\nrequired = true\n")
			if name != "kimi" {
				r.settings.Model = "chosen-model"
			}
			supervisor, err := Supervisor(name, r.settings)
			must(t, err)
			model.Reply("ruling", answer{"pass"})
			got, usage, err := llm.Ask[answer](t.Context(), supervisor,
				llm.Request{Name: "ruling", System: "Be fair.", User: "Did it work?"}, nil)
			must(t, err)
			request := lastRequest(model)
			if got.Verdict != "pass" || usage.ModelCalls != 1 || !strings.Contains(request.Prompt, "Be fair.") ||
				request.Model != cmp.Or(r.settings.Model, modeltest.Model) {
				t.Errorf("got %+v for %+v from %s", got, usage, request.Model)
			}
			for _, tool := range request.Tools {
				// None of these can read or do anything.
				if !slices.Contains([]string{"StructuredOutput", "DeferredToolPlaceholder", "message_user"}, tool) {
					t.Errorf("the model was offered %s", tool)
				}
			}
		})
	}
}
