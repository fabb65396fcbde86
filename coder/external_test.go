package coder

import (
	"context"
	"errors"
	"fmt"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/proctor-qa/proctor/coder/sandbox"
	"github.com/proctor-qa/proctor/internal/config"
	"github.com/proctor-qa/proctor/internal/llm"
)

const codexEnd = `echo '{"type":"turn.completed"}'; `

func TestAMisbehavingAgentIsStoppedWithTheCause(t *testing.T) {
	for script, want := range map[string]string{
		"head -c 50000000 /dev/zero":                         "a line longer than 32 MiB",
		`yes "$(head -c 60000 /dev/zero | tr '\0' x)"`:       "more than 256 MiB",
		"cat /dev/zero >&2":                                  "more than 256 MiB",
		`echo '{"type":"item.compl'; ` + codexEnd:            "broken event",
		"echo 'out of memory' >&2; kill -9 $$":               "status 137: out of memory",
		"echo 'unknown option'; exit 2":                      "status 2: unknown option",
		codexEnd + "exit 1":                                  "status 1",
		`yes '{"type":"error","message":"Reconnecting..."}'`: "cannot reach its model",
	} {
		t.Run(want, func(t *testing.T) {
			r := newFixture(t).fakeProgram("codex", startInBackground+script)
			_, err := r.run("codex")
			wantError(t, err, want)
			r.wantBackgroundProcessGone()
		})
	}
}

func TestSilenceEndsAnAgent(t *testing.T) {
	r := newFixture(t).fakeProgram("codex", "sleep 600")
	r.task.Silence = 100 * time.Millisecond
	_, err := r.run("codex")
	wantError(t, err, "silent for 100ms")
}

func TestAnAgentThatStaysAfterItsEndStillSucceeds(t *testing.T) {
	r := newFixture(t).fakeProgram("codex", startInBackground+codexEnd+"sleep 600")
	t.Parallel()
	_, err := r.run("codex")
	must(t, err)
	r.wantBackgroundProcessGone()
}

func TestOutputPastTheLimitIsCut(t *testing.T) {
	r := newFixture(t).fakeProgram("codex",
		`printf '{"type":"item.completed","item":{"id":"1","type":"command_execution","command":"x","exit_code":0,"aggregated_output":"'
head -c 9000000 /dev/zero | tr '\0' x; echo '"}}'; `+codexEnd)
	_, err := r.run("codex")
	must(t, err)
	if result, _ := r.result(1); !result.Cut || len(result.Text) != MaxOutput {
		t.Errorf("cut %v at %d bytes", result.Cut, len(result.Text))
	}
}

func TestAnAgentGetsOnlyItsOwnSignIn(t *testing.T) {
	for _, name := range []string{
		"ANTHROPIC_API_KEY", "CODEX_API_KEY", "KIMI_MODEL_API_KEY", "PROCTOR_API_KEY", "GATEWAY_KEY", "AWS_SECRET_ACCESS_KEY",
	} {
		t.Setenv(name, "dummy-key")
	}
	for name, want := range map[string]string{
		"claude-code": "ANTHROPIC_API_KEY", "codex": "CODEX_API_KEY GATEWAY_KEY", "kimi": "KIMI_MODEL_API_KEY",
	} {
		r := newFixture(t).fakeProgram(name, `env | sed -n 's/=dummy-key$//p' | sort | xargs >"$SCRATCH/env"`)
		writeFile(t, r.home+"/.codex/config.toml", "[model_providers.gateway]\nenv_key = \"GATEWAY_KEY\"\n")
		_, _ = r.run(name)
		if got := readFile(r.scratch + "/env"); got != want+"\n" {
			t.Errorf("%s got %s", name, got)
		}
	}
}

func TestSettingsAreReadOnlyOrAChangeIsReported(t *testing.T) {
	for _, c := range []struct{ change, file string }{
		{"echo x >>config.toml", "config.toml"},
		{"rm config.toml", "config.toml"},
		{"echo x >hooks.json", "hooks.json"},
		{"mkdir -p hooks && echo x >hooks/start.sh", "hooks/start.sh"},
		{"echo y >rules/mine.rules", "rules/mine.rules"},
	} {
		for _, level := range []sandbox.Level{sandbox.Mount, sandbox.Landlock} {
			t.Run(string(level)+" "+c.change, func(t *testing.T) {
				r := newFixture(t).atLevel(level).fakeProgram("codex",
					`cd ~/.codex && echo x >state || exit 9; (`+c.change+`) && echo >"$SCRATCH/changed"; `+codexEnd)
				state := r.home + "/.codex/"
				writeFile(t, state+"config.toml", "# mine\n")
				writeFile(t, state+"rules/mine.rules", "x\n")
				_, err := r.run("codex")
				if level == sandbox.Landlock {
					wantError(t, err, state+c.file)
					return
				}
				must(t, err)
				if entries, _ := os.ReadDir(state); readFile(r.scratch+"/changed") != "" || len(entries) != 3 {
					t.Errorf("the change got through, or placeholders are left: %v", entries)
				}
			})
		}
	}
}

func TestPlaceholdersLastUntilTheLastAgentEnds(t *testing.T) {
	dir := t.TempDir()
	first, err := guardSettings(dir, guardedPaths("hooks.json"), sandbox.Mount)
	must(t, err)
	second, err := guardSettings(dir, guardedPaths("hooks.json"), sandbox.Mount)
	must(t, err)
	first.release()
	if readFile(dir+"/hooks.json") == "" {
		t.Error("removed while in use")
	}
	second.release()
	if readFile(dir+"/hooks.json") != "" {
		t.Error("not removed")
	}
}

func TestOnlyServersCountInClaudesStateFile(t *testing.T) {
	const busy, withServer = `{"numStartups":2,"projects":{"/a":{"mcpServers":{}}}}`, `{"projects":{"/a":{"mcpServers":{"x":{"command":"y"}}}}}`
	if string(claudeServers([]byte(busy))) != "{}" ||
		!strings.Contains(string(claudeServers([]byte(withServer))), "command") {
		t.Error("bookkeeping counts, or a server does not")
	}
}

func TestNewAndReadyNameTheCause(t *testing.T) {
	_, err := New("claud", config.Settings{})
	wantError(t, err, `"claud"`, "claude-code, codex, kimi, builtin")
	_, err = New("codex", config.Settings{Coders: map[string]config.Coder{"kodex": {}}})
	wantError(t, err, `"kodex"`)
	_, err = Supervisor("builtin", config.Settings{})
	wantError(t, err, "cannot be the provider")

	r := newFixture(t)
	wantError(t, r.coder("builtin").Ready(t.Context()), "no model is set up")
	wantError(t, r.fakeProgram("kimi", "echo 'needs a newer Node'; exit 3").coder("kimi").Ready(t.Context()),
		"needs a newer Node")
	r.configure("codex", func(c *config.Coder) { c.CLI = "/no/such" })
	wantError(t, r.coder("codex").Ready(t.Context()), "/no/such", "PROCTOR_CODEX_CLI")
	t.Setenv("PATH", r.scratch)
	wantError(t, r.coder("claude-code").Ready(t.Context()), "npm install -g @anthropic-ai/claude-code")
}

func TestShell(t *testing.T) {
	r := newFixture(t)
	var output strings.Builder
	exit, err := Shell(t.Context(), r.task.Place, startInBackground+"cat - hello.txt; echo oops >&2; exit 4", &output)
	if exit != 4 || err != nil || output.String() != "hello\noops\n" {
		t.Errorf("got %d, %v, %q", exit, err, output.String())
	}
	r.wantBackgroundProcessGone()
}

var errCancelled = errors.New("cancelled by the test")

// cancelOnBackgroundProcess returns a context that ends once the background process has started.
func (r *fixture) cancelOnBackgroundProcess() context.Context {
	ctx, cancel := context.WithCancelCause(r.t.Context())
	go func() {
		r.awaitBackgroundProcess()
		cancel(errCancelled)
	}()
	return ctx
}

func TestAStoppedShellGivesTheCause(t *testing.T) {
	r := newFixture(t)
	if _, err := Shell(r.cancelOnBackgroundProcess(), r.task.Place,
		startInBackground+"sleep 600", nil); !errors.Is(err, errCancelled) {
		t.Errorf("got %v", err)
	}
	r.wantBackgroundProcessGone()
}

func TestSweepKillsARunsProcesses(t *testing.T) {
	r := newFixture(t)
	id := fmt.Sprint("sweep-", os.Getpid())
	r.addEnv(RunIDVariable + "=" + id)
	go func() {
		r.awaitBackgroundProcess()
		Sweep(id)
	}()
	if exit, err := Shell(t.Context(), r.task.Place, startInBackground+"wait; sleep 600", nil); exit != 137 || err != nil {
		t.Errorf("got %d, %v", exit, err)
	}
	r.wantBackgroundProcessGone()
}

func TestASupervisorThatCallsAToolGivesNoAnswer(t *testing.T) {
	supervisor, err := Supervisor("codex", newFixture(t).
		fakeProgram("codex", replay(t, "codex", "write-denied")+"sleep 600").settings)
	must(t, err)
	_, err = supervisor.Complete(t.Context(), llm.Request{User: "Did it work?"})
	wantError(t, err, "called a tool (edit)")
}
