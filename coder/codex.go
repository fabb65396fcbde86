package coder

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/proctor-qa/proctor/internal/cost"
	"github.com/proctor-qa/proctor/internal/lazy"
	"github.com/proctor-qa/proctor/internal/text"
	"github.com/proctor-qa/proctor/store"
)

// maxCodexRetries stops a Codex that would otherwise try to reconnect for ever.
const maxCodexRetries = 10

// codex is OpenAI's Codex.
type codex struct{}

func (codex) profile() profile {
	return profile{
		command: "codex", npmPackage: "@openai/codex",
		// This is the first version with agents.enabled.
		minVersion:    "0.145.0",
		signInCommand: "codex login", signInAlternative: "CODEX_API_KEY",
		apiKeyVariables: []string{"CODEX_API_KEY"},
		stateVariable:   "CODEX_HOME", stateDir: ".codex",
		settings: guardedPaths("config.toml", "*.config.toml", "hooks.json", ".env", "AGENTS.md", "AGENTS.override.md",
			"hooks/", "agents/", "prompts/", "rules/", "skills/", "plugins/", "packages/"),
		contextTokens: 200_000,
	}
}

var (
	codexKeyVariable = lazy.Regexp(`\benv_key\s*=\s*["']?(\w+)`)
	codexModel       = lazy.Regexp(`(?m)^\s*model\s*=\s*["']?([^"'\s]+)`)
	codexProvider    = lazy.Regexp(`(?m)^\s*model_provider\s*=\s*["']?([^"'\s]+)`)
	codexAddress     = lazy.Regexp(`(?m)^\s*openai_base_url\s*=\s*["']?([^"'\s]+)`)
	codexSignInStore = lazy.Regexp(`(?m)^\s*cli_auth_credentials_store\s*=\s*["']?(\w+)`)
	codexServer      = lazy.Regexp(`(?m)^\s*\[\s*mcp_servers\."?([\w-]+)"?\s*\]`)
	tomlTable        = lazy.Regexp(`(?m)^\s*\[`)
)

// codexConfig is the -c options among the extra arguments, followed by config.toml.
func codexConfig(s programConfig) string {
	file, _ := text.ReadFile(filepath.Join(s.stateDir, "config.toml"), maxSettingsFile)
	return strings.Join(s.Args, "\n") + "\n" + file
}

// codexOption finds a top-level value in codexConfig.
func codexOption(s programConfig, key *regexp.Regexp) string {
	if match := key.FindStringSubmatch(tomlTable().Split(codexConfig(s), 2)[0]); match != nil {
		return match[1]
	}
	return ""
}

func (codex) signInVariables(s programConfig) []string {
	names := []string{"CODEX_API_KEY", "CODEX_ACCESS_TOKEN", "CODEX_CA_CERTIFICATE", "CODEX_REFRESH_TOKEN_URL_OVERRIDE",
		"OPENAI_API_KEY", "OPENAI_BASE_URL", "OPENAI_ORGANIZATION", "OPENAI_PROJECT"}
	for _, match := range codexKeyVariable().FindAllStringSubmatch(codexConfig(s), -1) {
		names = append(names, match[1])
	}
	return names
}

func (codex) account(s programConfig, runProbe probe) (Account, error) {
	// Another provider needs no sign-in with OpenAI.
	if slices.Contains(s.Args, "--oss") {
		return Account{Payer: "nobody, as the model is local"}, nil
	}
	if provider := codexOption(s, codexProvider()); provider != "" && provider != "openai" {
		return Account{Payer: fmt.Sprintf("your account with the provider %q in Codex's settings", provider)}, nil
	}
	output, exit, err := runProbe("login", "status")
	var stored Account
	switch {
	case err != nil:
	case exit != 0 && !strings.Contains(output, "Not logged in"):
		err = probeError(output, exit)
	case exit != 0:
	case strings.Contains(output, "ChatGPT"):
		stored = Account{Payer: "your ChatGPT subscription", Subscription: true}
	case strings.Contains(output, "API key"):
		stored.Payer = "the API key that Codex has stored"
	default:
		stored.Payer = "the account that `codex login status` names"
	}
	if s.getenv("CODEX_API_KEY") != "" {
		return keyAccount("CODEX_API_KEY", stored).withHost(cmp.Or(codexOption(s, codexAddress()), codexGateway(s))), nil
	}
	return stored.withHost(codexOption(s, codexAddress())), err
}

// codexGateway is the address to give Codex, which no longer reads OPENAI_BASE_URL and would send a
// gateway's key to OpenAI. A sign-in that Codex has stored stays with the address in its own settings.
func codexGateway(s programConfig) string {
	if s.getenv("CODEX_API_KEY") == "" || codexOption(s, codexAddress()) != "" {
		return ""
	}
	return s.getenv("OPENAI_BASE_URL")
}

func (codex) notes(programConfig) []string { return nil }

func (codex) usesKeychain(s programConfig) bool {
	return s.getenv("CODEX_API_KEY") == "" && cmp.Or(codexOption(s, codexSignInStore()), "file") != "file"
}

// billing depends on the settings naming the model, because Codex reports tokens but neither dollars nor its
// model.
func (codex) billing(s programConfig) Billing {
	if _, priced := cost.Lookup(cmp.Or(s.Model, codexOption(s, codexModel())), s.prices); priced {
		return BillsAtEnd
	}
	return BillsNever
}

func (codex) prepare(j job, t *transcript) (invocation, error) {
	args := []string{"exec", "--json", "--ephemeral", "--skip-git-repo-check", "--color", "never"}
	options := []string{
		"analytics.enabled=false", "features.plugins=false", "features.apps=false",
		"features.unbounded_connection_retries=false", "projects=" + untrustedProjects(j.Place),
		// A login shell would reset PATH, and the project's variables may be named like secrets.
		"allow_login_shell=false", "shell_environment_policy.inherit=all",
		"shell_environment_policy.ignore_default_excludes=true",
		// A sub-agent's commands are not reported, and text typed into a terminal is reported as its output.
		"agents.enabled=false", "features.multi_agent=false", "features.multi_agent_v2=false",
		"features.unified_exec_tty=false", "features.unified_exec=false",
		// A snapshot would put the project's secrets in a file.
		"features.shell_snapshot=false",
	}
	if gateway := codexGateway(j.programConfig); gateway != "" {
		options = append(options, "openai_base_url="+strconv.Quote(gateway))
	}
	prompt := j.Prompt
	if j.supervisorRequest == nil {
		// Its own sandbox cannot start inside ours.
		args = append(args, "--dangerously-bypass-approvals-and-sandbox")
	} else {
		prompt = j.supervisorRequest.Instructions() + "\n\n" + prompt
		args = append(args, "--sandbox", "read-only")
		options = append(options, "approval_policy=never", "web_search=disabled",
			"features.hooks=false", "features.shell_tool=false",
			"features.goals=false", "features.view_image=false", "features.image_generation=false", "features.sleep_tool=false")
		for _, server := range codexServer().FindAllStringSubmatch(codexConfig(j.programConfig), -1) {
			options = append(options, "mcp_servers."+server[1]+".enabled=false")
		}
		if len(j.supervisorRequest.Schema) > 0 {
			schema := filepath.Join(j.workDir, "schema.json")
			if err := os.WriteFile(schema, j.supervisorRequest.Schema, 0o600); err != nil {
				return invocation{}, err
			}
			args = append(args, "--output-schema", schema)
		}
	}
	for _, each := range options {
		args = append(args, "-c", each)
	}
	stream := &codexStream{
		t: t, prices: j.prices, model: cmp.Or(j.Model, codexOption(j.programConfig, codexModel())), maxCalls: j.MaxTurns,
	}
	return invocation{
		args:  slices.Concat(args, flagIfSet("--model", j.Model), j.Args, []string{"-"}),
		stdin: prompt, parseLine: stream.read,
	}, nil
}

// untrustedProjects returns a TOML table that marks the working folder and its parents as untrusted, so that their
// hooks and MCP servers do not start.
func untrustedProjects(place Place) string {
	dirs := append([]string{place.Dir}, place.Policy.ReadOnly...)
	if resolved, err := filepath.EvalSymlinks(place.Dir); err == nil {
		dirs = append(dirs, resolved)
	}
	var entries []string
	for _, dir := range dirs {
		for dir = filepath.Clean(dir); dir != filepath.Dir(dir); dir = filepath.Dir(dir) {
			quoted, _ := json.Marshal(dir)
			entries = append(entries, string(quoted)+`={trust_level="untrusted"}`)
		}
	}
	slices.Sort(entries)
	return "{" + strings.Join(slices.Compact(entries), ",") + "}"
}

type codexEvent struct {
	Type, Message string
	Error         struct{ Message string }
	Item          codexItem
	Usage         struct {
		Input  int `json:"input_tokens"`
		Cached int `json:"cached_input_tokens"`
		Output int `json:"output_tokens"`
	}
}

type codexItem struct {
	ID, Type, Status, Text, Message string

	Command string
	Output  string `json:"aggregated_output"`
	Exit    *int   `json:"exit_code"`

	Changes []struct{ Path, Kind string }
	Query   string

	Tool      string
	Arguments json.RawMessage
	Result    struct{ Content contentText }
	Error     struct{ Message string }
}

type codexStream struct {
	t           *transcript
	prices      map[string]cost.Price
	model       string
	maxCalls    int
	retries     int
	lastMessage string
}

func (s *codexStream) read(line []byte) error {
	event, err := decode[codexEvent](line)
	if err != nil {
		return err
	}
	problem := cmp.Or(event.Message, event.Error.Message)
	_, refusal, unauthorized := strings.Cut(problem, "401 Unauthorized")
	switch {
	case event.Type == "turn.started":
		s.t.unbilled = cost.Usage{ModelCalls: 1}
	case unauthorized:
		return signInRejected("HTTP 401" + refusal)
	case strings.Contains(problem, "access token could not be refreshed"):
		return signInRejected(s.t.shortLine(problem))
	case quotaPattern().MatchString(problem):
		return quotaError(s.t.shortLine(problem))
	case event.Type == "error":
		// This alone is not fatal. A fatal error is followed by turn.failed.
		s.retries++
		if s.retries > maxCodexRetries {
			return fmt.Errorf("it cannot reach its model: %s", s.t.shortLine(problem))
		}
		s.t.emitNotice("the agent's model call failed: " + s.t.shortLine(problem))
	case event.Type == "turn.failed":
		s.t.end("", errors.New(cmp.Or(s.t.shortLine(problem), "it gave no reason")))
	case event.Type == "turn.completed":
		s.t.spend(cost.Call(s.model, s.prices, event.Usage.Input, event.Usage.Cached, event.Usage.Output))
		s.t.end(s.lastMessage, nil)
	case event.Item.Type == "error":
		s.t.emitNotice(s.t.shortLine(event.Item.Message))
	case event.Type == "item.started" || event.Type == "item.completed":
		s.retries = 0
		return s.readItem(event.Item, event.Type == "item.completed")
	}
	return nil
}

var codexCut = lazy.Regexp(`\.\.\. \d+ bytes omitted \.\.\.|…\d+ (?:tokens|chars) truncated…`)

func (s *codexStream) readItem(item codexItem, completed bool) error {
	var tool, input string
	result := unfinishedResult(cmp.Or(item.Error.Message, item.Output, item.Status))
	succeeded := item.Status == "completed"
	switch item.Type {
	case "agent_message":
		if completed {
			s.lastMessage = item.Text
			s.t.emitText(item.Text)
		}
		return nil
	case "command_execution":
		tool = store.ShellTool
		input = unwrapShell(item.Command)
		if item.Exit != nil && *item.Exit >= 0 && item.Status != "declined" {
			result = callResult{output: item.Output, exit: item.Exit, cut: codexCut().MatchString(item.Output)}
		}
	case "file_change":
		var changes []string
		for _, change := range item.Changes {
			changes = append(changes, change.Kind+" "+change.Path)
		}
		tool = "edit"
		input = text.Line(strings.Join(changes, ", "))
		if succeeded {
			result = callResult{}
		}
	case "mcp_tool_call":
		tool, input = describeCall("mcp:"+item.Tool, item.Arguments)
		if succeeded {
			result = callResult{output: string(item.Result.Content)}
		}
	case "web_search":
		tool = "web_search"
		input = text.Line(item.Query)
		result = callResult{}
	default:
		return nil
	}
	if _, started := s.t.openCalls[item.ID]; !started {
		s.t.startCall(item.ID, tool, input)
		// Codex has no turn limit and does not show its turns, so calls stand in for them.
		if s.maxCalls > 0 && s.t.callCount > s.maxCalls {
			return errTurnLimit
		}
	}
	if completed {
		s.t.endCall(item.ID, result)
	}
	return nil
}

var shellWrapper = lazy.Regexp(`^(?:\S*/)?(?:ba|z|da)?sh -l?c `)

// unwrapShell turns `/bin/bash -lc 'script'` into the script. Anything else stays as it is.
func unwrapShell(command string) string {
	wrapper := shellWrapper().FindString(command)
	if wrapper == "" {
		return command
	}
	var script strings.Builder
	var quote byte
	for i := len(wrapper); i < len(command); i++ {
		switch c := command[i]; {
		case quote != 0 && c == quote:
			quote = 0
		case quote == 0 && (c == '\'' || c == '"'):
			quote = c
		case quote == 0 && (c == ' ' || c == '\t' || c == '\n'):
			return command
		case c == '\\' && i+1 < len(command) &&
			(quote == 0 || quote == '"' && strings.IndexByte("$`\"\\", command[i+1]) >= 0):
			i++
			script.WriteByte(command[i])
		default:
			script.WriteByte(c)
		}
	}
	if quote != 0 {
		return command
	}
	return script.String()
}
