package coder

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"syscall"

	"github.com/proctor-qa/proctor/internal/cost"
	"github.com/proctor-qa/proctor/store"
)

// claude is Claude Code.
type claude struct{}

func (claude) profile() profile {
	return profile{
		command: "claude", npmPackage: "@anthropic-ai/claude-code",
		signInRemedy:  "run `claude auth login`, or set ANTHROPIC_API_KEY",
		stateVariable: "CLAUDE_CONFIG_DIR", stateDir: ".claude",
		settings: append(
			settingsNamed("settings.json", "settings.local.json", "CLAUDE.md",
				"hooks/", "agents/", "commands/", "skills/", "rules/", "output-styles/", "local/"),
			setting{name: "plugins/", state: []string{"store", "data"}},
			// It is in the state folder when CLAUDE_CONFIG_DIR is set.
			setting{name: ".claude.json", essence: claudeServers}),
		contextTokens: 200_000,
		// Interrupted, it still reports its cost.
		stopSignal: syscall.SIGINT,
	}
}

// claudeServers picks the MCP servers out of .claude.json.
func claudeServers(content []byte) []byte {
	type scope struct{ MCPServers map[string]json.RawMessage }
	file, _ := decode[struct {
		scope
		Projects map[string]scope
	}](content)
	servers := map[string]map[string]json.RawMessage{}
	if len(file.MCPServers) > 0 {
		servers[""] = file.MCPServers
	}
	for dir, project := range file.Projects {
		if len(project.MCPServers) > 0 {
			servers[dir] = project.MCPServers
		}
	}
	essence, _ := json.Marshal(servers)
	return essence
}

func (claude) signInVariables(setup) []string {
	names := []string{"ANTHROPIC_*", "CLAUDE_CODE_OAUTH_TOKEN", "CLAUDE_CODE_USE_*", "CLAUDE_CODE_CLIENT_*", "CLAUDE_CODE_MAX_*"}
	if anySet("CLAUDE_CODE_USE_BEDROCK") {
		names = append(names, "AWS_*")
	}
	if anySet("CLAUDE_CODE_USE_VERTEX") {
		names = append(names, "CLOUD_ML_REGION", "VERTEX_REGION_*", "GOOGLE_APPLICATION_CREDENTIALS", "GOOGLE_CLOUD_PROJECT")
	}
	return names
}

func (claude) signedIn(_ setup, ask probe) (bool, error) {
	if anySet("ANTHROPIC_API_KEY", "ANTHROPIC_AUTH_TOKEN", "CLAUDE_CODE_OAUTH_TOKEN") {
		return true, nil
	}
	output, exit, err := ask("auth", "status")
	if err == nil && exit != 0 && !strings.Contains(output, "loggedIn") {
		err = unexpected(output, exit)
	}
	return exit == 0, err
}

func (claude) billing(setup) Billing { return BillsAtEnd }

func (claude) prepare(j job, t *transcript) (invocation, error) {
	// With the user's settings alone, the repository's hooks and MCP servers are not loaded.
	args := []string{
		"-p", "--output-format", "stream-json", "--verbose", "--no-session-persistence",
		"--permission-mode", "dontAsk", "--setting-sources", "user", "--strict-mcp-config",
	}
	if j.question != nil {
		args = append(args, "--tools", "", "--safe-mode", "--system-prompt", j.question.Instructions())
		args = append(args, option("--json-schema", string(j.question.Schema))...)
	} else {
		tools := "Bash,Read,Grep,Glob"
		if j.CanEdit {
			tools += ",Edit,Write"
		}
		args = append(args, "--tools", tools, "--allowedTools", tools)
	}
	stream := &claudeStream{t: t, prices: j.prices}
	return invocation{
		args: slices.Concat(args, option("--model", j.Model), option("--max-turns", j.MaxTurns), j.Args),
		env: []string{
			"CLAUDE_CODE_DISABLE_BACKGROUND_TASKS=1", "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC=1",
			"CLAUDE_CODE_DISABLE_AUTO_MEMORY=1", "CLAUDE_CODE_TMPDIR=" + j.workDir,
		},
		stdin: j.Prompt, read: stream.read,
	}, nil
}

type claudeEvent struct {
	Type, Subtype string
	Message       struct {
		ID, Model string
		Content   []claudeBlock
		Usage     claudeUsage
	}
	Error       string
	ErrorStatus int `json:"error_status"`
	Attempt     int
	MaxRetries  int `json:"max_retries"`

	ToolResult claudeToolResult `json:"tool_use_result"`

	IsError    bool `json:"is_error"`
	Result     string
	Errors     []string
	StopReason string          `json:"stop_reason"`
	Structured json.RawMessage `json:"structured_output"`
	Dollars    *float64        `json:"total_cost_usd"`
	Usage      claudeUsage
}

type claudeBlock struct {
	Type, Text, ID, Name string
	Input                json.RawMessage
	CallID               string `json:"tool_use_id"`
	Content              prose
	IsError              bool `json:"is_error"`
}

type claudeToolResult struct {
	Stdout              *string
	Stderr              string
	Interrupted         bool
	BackgroundTaskID    string
	PersistedOutputPath string
	// ReturnCodeInterpretation is set when status 1 is an answer, as from grep, diff or test.
	ReturnCodeInterpretation string
	File                     struct{ TruncatedByTokenCap bool }
	Truncated                bool
	AppliedLimit             int
}

type claudeUsage struct {
	Input        int `json:"input_tokens"`
	CacheWritten int `json:"cache_creation_input_tokens"`
	CacheRead    int `json:"cache_read_input_tokens"`
	Output       int `json:"output_tokens"`
}

func (u claudeUsage) input() int { return u.Input + u.CacheWritten + u.CacheRead }

type claudeStream struct {
	t                  *transcript
	prices             map[string]cost.Price
	lastMessage, model string
}

func (s *claudeStream) read(line []byte) error {
	event, err := decode[claudeEvent](line)
	switch {
	case err != nil:
		return err
	case event.Error == "authentication_failed" || event.ErrorStatus == http.StatusUnauthorized:
		// Left alone, it would retry for three minutes.
		if len(event.Message.Content) > 0 {
			return rejected(event.Message.Content[0].Text)
		}
		return rejected(fmt.Sprintf("HTTP %d", event.ErrorStatus))
	case event.Subtype == "api_retry":
		s.t.notice(fmt.Sprintf("the agent's model call failed (%s); retry %d of %d", retryReason(event), event.Attempt, event.MaxRetries))
	case event.Type == "assistant" && event.Error == "":
		s.readTurn(event)
	case event.Type == "user":
		for _, block := range event.Message.Content {
			if block.Type == "tool_result" {
				s.t.result(block.CallID, claudeOutcome(s.t.open[block.CallID].tool, block, event.ToolResult))
			}
		}
	case event.Type == "result":
		s.readEnd(event)
	}
	return nil
}

func retryReason(event claudeEvent) string {
	if event.ErrorStatus == 0 {
		return "no connection"
	}
	return fmt.Sprintf("HTTP %d, %s", event.ErrorStatus, brief(event.Error))
}

func (s *claudeStream) readTurn(event claudeEvent) {
	// Each block of a message comes as an event of its own, with the same usage.
	if m := event.Message; m.ID != s.lastMessage {
		s.lastMessage, s.model = m.ID, m.Model
		s.t.unbilled = s.t.unbilled.Plus(cost.Call(m.Model, s.prices, m.Usage.input(), m.Usage.CacheRead, m.Usage.Output))
	}
	for _, block := range event.Message.Content {
		switch {
		case block.Type == "text":
			s.t.say(block.Text)
		case block.Type == "tool_use" && block.Name != "StructuredOutput":
			tool, input := describeCall(block.Name, block.Input)
			s.t.call(block.ID, tool, input)
		}
	}
}

func (s *claudeStream) readEnd(event claudeEvent) {
	if u := event.Usage; u.input()+u.Output > 0 || event.Dollars != nil && *event.Dollars > 0 {
		usage := cost.Call(s.model, s.prices, u.input(), u.CacheRead, u.Output)
		if _, overridden := s.prices[s.model]; !overridden && event.Dollars != nil {
			usage.Dollars, usage.Unpriced = *event.Dollars, false
		}
		usage.ModelCalls = max(1, s.t.unbilled.ModelCalls)
		s.t.spend(usage)
	}
	switch {
	case event.Subtype == "error_max_turns":
		s.t.end("", errTurnLimit)
	case event.IsError || strings.HasPrefix(event.Subtype, "error"):
		s.t.end("", errors.New(s.t.brief(cmp.Or(event.Result, strings.Join(event.Errors, "; "), event.Subtype))))
	case event.StopReason == "max_tokens" || event.StopReason == "refusal":
		s.t.end("", fmt.Errorf("its last reply was cut short (%s)", event.StopReason))
	case len(event.Structured) > 0 && string(event.Structured) != "null":
		s.t.end(string(event.Structured), nil)
	default:
		s.t.end(event.Result, nil)
	}
}

var (
	claudeExit = regexp.MustCompile(`^Exit code (\d+)(?:\n|$)`)
	claudeCut  = regexp.MustCompile(`\.\.\. \[\d+ (?:characters|lines) truncated\] \.\.\.`)
	// claudeAside is what Claude Code appends for its model.
	claudeAside = regexp.MustCompile(`(?s)\n?Shell cwd was reset to [^\n]*$|\n*<system-reminder>.*</system-reminder>\s*$`)
)

func claudeOutcome(tool string, block claudeBlock, detail claudeToolResult) outcome {
	content := string(block.Content)
	o := outcome{output: content, cut: detail.PersistedOutputPath != "" || strings.HasPrefix(content, "<persisted-output>")}
	exit := 0
	failed := claudeExit.FindStringSubmatch(content)
	switch {
	case detail.Interrupted || detail.BackgroundTaskID != "":
		return unfinished(cmp.Or(content, "it was interrupted"))
	case block.IsError && (tool != store.ShellTool || failed == nil):
		return unfinished(strings.NewReplacer("<tool_use_error>", "", "</tool_use_error>", "").Replace(content))
	case tool != store.ShellTool:
		o.cut = o.cut || detail.File.TruncatedByTokenCap || detail.Truncated || detail.AppliedLimit > 0
		o.output = claudeAside.ReplaceAllString(content, "")
		return o
	case block.IsError:
		exit, _ = strconv.Atoi(failed[1])
		o.output = content[len(failed[0]):]
		if strings.HasPrefix(o.output, "Command timed out after") || strings.Contains(o.output, "[Request interrupted by user") {
			return unfinished(o.output)
		}
	case detail.Stdout != nil:
		o.output = *detail.Stdout
		if stderr := strings.TrimPrefix(detail.Stderr, "\n"); stderr != "" {
			o.output = strings.TrimPrefix(o.output+"\n"+stderr, "\n")
		}
	case content == "(Bash completed with no output)":
		o.output = ""
	}
	if detail.ReturnCodeInterpretation != "" && exit == 0 {
		exit = 1
	}
	o.output, o.exit = claudeAside.ReplaceAllString(o.output, ""), &exit
	o.cut = o.cut || claudeCut.MatchString(o.output)
	return o
}
