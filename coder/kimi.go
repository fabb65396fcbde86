package coder

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/proctor-qa/proctor/internal/lazy"
	"github.com/proctor-qa/proctor/internal/text"
	"github.com/proctor-qa/proctor/store"
)

// maxKimiPrompt is below the kernel's limit on one argument.
const maxKimiPrompt = 100_000

// kimi is Moonshot's Kimi Code.
type kimi struct{}

func (kimi) profile() profile {
	return profile{
		command: "kimi", npmPackage: "@moonshot-ai/kimi-code",
		// Version 0.30 has no --agent-file.
		minVersion:    "0.32.0",
		signInCommand: "kimi login", signInAlternative: "KIMI_MODEL_NAME and KIMI_MODEL_API_KEY",
		apiKeyVariables: []string{"KIMI_MODEL_*"},
		quietEnv: []string{
			"KIMI_DISABLE_TELEMETRY=1", "KIMI_CODE_NO_AUTO_UPDATE=1", "KIMI_CODE_MODEL_CATALOG_REFRESH_ON_START=0",
		},
		stateVariable: "KIMI_CODE_HOME", stateDir: ".kimi-code",
		settings: guardedPaths("config.toml", "mcp.json", "AGENTS.md", "SYSTEM.md",
			"hooks/", "agents/", "skills/", "plugins/", "bin/", "workspace-trust/"),
		contextTokens: 128_000,
	}
}

func (kimi) signInVariables(programConfig) []string {
	return []string{
		"KIMI_MODEL_*", "KIMI_API_KEY", "KIMI_BASE_URL", "KIMI_CODE_BASE_URL",
		"KIMI_CODE_OAUTH_HOST", "KIMI_CODE_CUSTOM_HEADERS", "KIMI_LOOP_*",
	}
}

var kimiDefaultModel = lazy.Regexp(`(?m)^\s*default_model\s*=\s*["']([^"']+)`)

func (kimi) account(s programConfig, runProbe probe) (Account, error) {
	if s.getenv("KIMI_MODEL_NAME") != "" && s.Model == "" {
		return keyAccount("KIMI_MODEL_API_KEY", Account{}).withHost(s.getenv("KIMI_MODEL_BASE_URL")), nil
	}
	output, exit, err := runProbe("provider", "list", "--json")
	if err == nil && exit != 0 {
		err = probeError(output, exit)
	}
	if err != nil {
		return Account{}, err
	}
	var stored struct {
		Providers map[string]struct {
			BaseURL string
			OAuth   *struct{}
		}
		Models map[string]struct{ Provider string }
	}
	unknown := Account{Payer: "the account in Kimi's own settings"}
	// The output holds keys, so it is never quoted.
	if json.NewDecoder(strings.NewReader(output[max(strings.Index(output, "{"), 0):])).Decode(&stored) != nil {
		return unknown, nil
	}
	model := s.Model
	settings, _ := text.ReadFile(filepath.Join(s.stateDir, "config.toml"), maxSettingsFile)
	if match := kimiDefaultModel().FindStringSubmatch(settings); match != nil {
		model = cmp.Or(model, match[1])
	}
	name := stored.Models[model].Provider
	switch provider, found := stored.Providers[name]; {
	case found && provider.OAuth != nil:
		return Account{Payer: "your Kimi subscription", Subscription: true}, nil
	case found:
		return Account{
			Payer: fmt.Sprintf("the API key of the provider %q in Kimi's settings", name),
		}.withHost(provider.BaseURL), nil
	case len(stored.Providers) > 0 || s.getenv("KIMI_MODEL_NAME") != "":
		return unknown, nil
	}
	return Account{}, nil
}

func (kimi) notes(s programConfig) []string {
	if settings, _ := text.ReadFile(filepath.Join(s.stateDir, "config.toml"),
		maxSettingsFile); strings.Contains(settings, "[[permission.") {
		return []string{
			"Do not count on Kimi's permission rules in a run: version 2.1.0 applies none of them when it is given a prompt.",
		}
	}
	return nil
}

func (kimi) usesKeychain(programConfig) bool { return false }

func (kimi) billing(programConfig) Billing { return BillsNever }

// kimiAgent is the format of the agent file that proctor passes. Passing one also keeps a repository's own file
// from replacing the default agent.
const kimiAgent = "---\nname: proctor\ndescription: Works for proctor\ntools: [%s]\n---\n%s\n"

func (kimi) prepare(j job, t *transcript) (invocation, error) {
	// Grep and Glob are left out, because Kimi downloads a program for them.
	tools := "Bash, Read"
	system := "${base_prompt}"
	prompt := j.Prompt
	if j.supervisorRequest != nil {
		tools = ""
		system = j.supervisorRequest.Instructions()
	} else if j.CanEdit {
		tools += ", Edit, Write"
	}
	// Kimi reads no standard input, so a prompt that is too long for an argument goes in the agent file.
	if len(prompt) > maxKimiPrompt || strings.ContainsRune(prompt, 0) {
		system = system + "\n\n# The request\n\n" + prompt
		prompt = "Carry out the request at the end of your instructions."
	}
	agentFile := filepath.Join(j.workDir, "agent.md")
	home := filepath.Join(j.workDir, "home")
	if err := os.WriteFile(agentFile, fmt.Appendf(nil, kimiAgent, tools, system), 0o600); err != nil {
		return invocation{}, err
	}
	if err := linkKimiHome(j.stateDir, home); err != nil {
		return invocation{}, err
	}
	env := []string{"KIMI_CODE_HOME=" + home}
	if j.MaxTurns > 0 {
		env = append(env, "KIMI_LOOP_MAX_STEPS_PER_TURN="+strconv.Itoa(j.MaxTurns))
	}
	args := []string{"--agent-file", agentFile, "--output-format", "stream-json"}
	stream := &kimiStream{t: t}
	return invocation{
		args: slices.Concat(args, flagIfSet("--model", j.Model), j.Args, []string{"-p", prompt}), env: env,
		parseLine: stream.read, parseStderr: parseKimiStderr,
	}, nil
}

// kimiSignedOut matches the server's words for a sign-in that cannot be renewed, since that error has no code.
var kimiSignedOut = lazy.Regexp(
	`^No model configured|^[^\n]*(?i:invalid_grant|authorization grant|refresh[ _]token|token refresh)`,
)

func parseKimiStderr(stderr string) error {
	// The log is removed with Kimi's private home, so the pointer to it is dropped.
	reason, _, _ := strings.Cut(stderr, "\nSee log:")
	reason = strings.TrimPrefix(reason, "error: failed to run prompt: ")
	switch code, message, _ := strings.Cut(reason, ":"); {
	case code == "loop.max_steps_exceeded":
		return errTurnLimit
	case strings.HasPrefix(code, "provider.") && quotaPattern().MatchString(message):
		// A usage limit comes as a 403, which Kimi reports as a sign-in error.
		return quotaError(message)
	case code == "provider.auth_error" || strings.HasPrefix(code, "auth.") || kimiSignedOut().MatchString(reason):
		return signInRejected(reason)
	}
	return errors.New(text.Tail(text.Line(reason), maxReason))
}

// linkKimiHome makes a private home with links to the user's settings and sign-in. It leaves out the trusted
// folders, because Kimi has no switch to keep their MCP servers from starting, and the sessions, which would keep
// unmasked output.
func linkKimiHome(userHome, private string) error {
	// The oauth folder holds Kimi's lock on refreshing the sign-in, so all its processes must share it.
	if err := cmp.Or(os.Mkdir(private, 0o700), os.MkdirAll(filepath.Join(userHome, "oauth"), 0o700)); err != nil {
		return err
	}
	entries, err := os.ReadDir(userHome)
	if err != nil {
		return err
	}
	notShared := []string{"workspace-trust", "workspaces.json", "sessions", "session_index.jsonl", "cache", "logs"}
	for _, entry := range entries {
		if name := entry.Name(); !slices.Contains(notShared, name) {
			if err := os.Symlink(filepath.Join(userHome, name), filepath.Join(private, name)); err != nil {
				return err
			}
		}
	}
	return nil
}

type kimiEvent struct {
	Role, Type string
	Content    contentText
	CallID     string `json:"tool_call_id"`
	Calls      []struct {
		ID       string
		Function struct{ Name, Arguments string }
	} `json:"tool_calls"`

	Attempt     int    `json:"failed_attempt"`
	MaxAttempts int    `json:"max_attempts"`
	Error       string `json:"error_message"`
}

type kimiStream struct {
	t           *transcript
	lastMessage string
}

func (s *kimiStream) read(line []byte) error {
	event, err := decode[kimiEvent](line)
	switch {
	case err != nil:
		return err
	case event.Role == "assistant":
		s.t.unbilled.ModelCalls++
		s.lastMessage = string(event.Content)
		s.t.emitText(s.lastMessage)
		for _, call := range event.Calls {
			tool, input := describeCall(call.Function.Name, []byte(call.Function.Arguments))
			s.t.startCall(call.ID, tool, input)
		}
	case event.Role == "tool":
		s.t.endCall(event.CallID, kimiCallResult(s.t.openCalls[event.CallID].tool, string(event.Content)))
	case event.Type == "turn.step.retrying" && quotaPattern().MatchString(event.Error):
		return quotaError(s.t.shortLine(event.Error))
	case event.Type == "turn.step.retrying":
		s.t.emitNotice(fmt.Sprintf("the agent's model call failed (%s); attempt %d of %d",
			s.t.shortLine(event.Error), event.Attempt, event.MaxAttempts))
	case event.Type == "session.resume_hint":
		s.t.end(s.lastMessage, nil)
	}
	return nil
}

// Kimi's results carry no error flag and no exit status, so these patterns read both from its sentences.
var (
	kimiNeverRan = lazy.Regexp(
		`^(?:Invalid args for tool "|Tool "[^"]+" (?:not found|is |was |failed|returned)|Tool call |` +
			`Runtime changed before execution|Background execution is not available|Aborted before command started|` +
			`Command cannot be empty|This turn was ended by the repeat breaker|spawn \S+ E[A-Z0-9]+$)`,
	)
	kimiInterrupted = lazy.Regexp(
		`(?:^|\n)(?:Session closed|Interrupted by user|Command killed by timeout \(.*\)|` +
			`Command failed with exit code: (?:-\d+|null)\.|Output limit exceeded.*)$`,
	)
	kimiExit       = lazy.Regexp(`(?:^Process exited with code \d+\n)?Command failed with exit code: (\d+)\.$`)
	kimiLongOutput = lazy.Regexp(
		`(?s)^Tool output exceeded \d+ characters.*?\n\[preview: [^\n]*\n(.*?)(?:\n+Command executed successfully\.)?(?:\n+task_id: \S+\noutput_size_bytes: \d+)?$`,
	)
	kimiReminder = lazy.Regexp(`(?s)\n\n<system-reminder>.*</system-reminder>\s*$`)
)

func kimiCallResult(tool, content string) callResult {
	o := callResult{output: kimiReminder().ReplaceAllString(content, "")}
	if match := kimiLongOutput().FindStringSubmatch(o.output); match != nil {
		o.output, o.cut = match[1], true
	}
	o.cut = o.cut || strings.Contains(o.output, "[...truncated]")
	if kimiNeverRan().MatchString(o.output) {
		return unfinishedResult(o.output)
	}
	if reason := kimiInterrupted().FindString(o.output); reason != "" {
		return unfinishedResult(reason)
	}
	if tool != store.ShellTool {
		return o
	}
	exit := 0
	if match := kimiExit().FindStringSubmatch(o.output); match != nil {
		exit, _ = strconv.Atoi(match[1])
		o.output = strings.TrimSuffix(o.output, match[0])
	} else if o.output == "Command executed successfully." {
		o.output = ""
	}
	o.exit = &exit
	return o
}
