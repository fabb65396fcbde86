//go:build e2e

package coder

import (
	"strings"
	"testing"

	"github.com/proctor-qa/proctor/internal/modeltest"
	"github.com/proctor-qa/proctor/store"
)

func TestClaudeWorksWithItsOwnSandboxAndKeepsTheUsersRules(t *testing.T) {
	t.Parallel()
	r, model := realProgramFixture(t, "claude-code")
	writeFile(t, r.home+"/.claude/settings.json",
		`{"sandbox":{"enabled":true,"failIfUnavailable":true,"allowUnsandboxedCommands":false},
		"permissions":{"defaultMode":"plan","ask":["Bash(echo asked*)"],"deny":["Bash(echo denied*)"]}}`)
	const careless, careful = `D=$SCRATCH/old; rm -rf "$D"/*`, `D=$SCRATCH/old; rm -rf "${D:?}"/*`
	leftOver := writeFile(t, r.scratch+"/old/file", "x")
	model.Agent(modeltest.Shell("cat hello.txt"), modeltest.Shell("echo asked"),
		modeltest.Shell("echo denied"), modeltest.Shell(careless), modeltest.Shell(careful))
	_, err := r.run("claude-code")
	must(t, err)
	wantLines(t, r.lines(), "1 shell cat hello.txt", `1 exit 0 "hello"`, "2 shell echo asked",
		"3 shell echo denied", "4 shell "+careless, "5 shell "+careful, `5 exit 0 ""`)
	if notices := strings.Join(r.lines(store.EventNotice), "\n"); !strings.Contains(notices, "remove the ask rule") ||
		readFile(leftOver) != "" {
		t.Errorf("no remedy, or nothing was removed:\n%s", notices)
	}
	if told := lastRequest(model).Results[3]; !strings.Contains(told, `"${D:?}"/*`) {
		t.Errorf("the model was not told how to write it: %s", told)
	}
	agent := r.coder("claude-code").(*externalCoder)
	if notes := agent.program.notes(agent.configFor(r.task.Place.Env)); len(notes) != 2 ||
		!strings.Contains(notes[1], "Bash(echo asked*)") {
		t.Errorf("notes: %q", notes)
	}
}

func TestCodexNeitherDelegatesNorTypesAndKeepsTheUsersRules(t *testing.T) {
	t.Parallel()
	r, model := realProgramFixture(t, "codex")
	settings := r.home + "/.codex/config.toml"
	writeFile(t, settings, "sandbox_mode = \"workspace-write\"\napproval_policy = \"on-request\"\n"+readFile(settings)+
		"[agents]\nenabled = true\n[features]\nmulti_agent_v2 = true\nunified_exec_tty = true\n")
	writeFile(t, r.home+"/.codex/rules/mine.rules", `prefix_rule(pattern=["touch"], decision="forbidden")`+"\n")
	model.Agent(modeltest.Tool("exec_command", `{"cmd":"read typed","tty":true,"yield_time_ms":250}`),
		modeltest.Shell("touch "+r.scratch+"/forbidden"), modeltest.Shell("cat hello.txt; ls $SCRATCH"))
	_, err := r.run("codex")
	must(t, err)
	request := lastRequest(model)
	if strings.Contains(string(request.Body), "spawn_agent") {
		t.Error("the model was offered sub-agents")
	}
	if !strings.Contains(request.Results[0], "TTY execution is disabled") {
		t.Errorf("a terminal was opened: %s", request.Results[0])
	}
	wantLines(t, r.lines(), "1 shell cat hello.txt; ls $SCRATCH", `1 exit 0 "hello"`)
}
