package coder

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"strconv"
	"strings"
	"time"

	"github.com/proctor-qa/proctor/internal/cost"
	"github.com/proctor-qa/proctor/internal/lazy"
	"github.com/proctor-qa/proctor/internal/llm"
	"github.com/proctor-qa/proctor/store"
)

// maxRenewals is how often in a row Claude Code may renew a refused sign-in. Left alone, it would try for three
// minutes.
const maxRenewals = 2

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
	MaxRetries  int         `json:"max_retries"`
	Limit       claudeLimit `json:"rate_limit_info"`

	ToolResult claudeToolResult `json:"tool_use_result"`

	IsError    bool `json:"is_error"`
	Result     string
	Errors     []string
	StopReason string          `json:"stop_reason"`
	Structured json.RawMessage `json:"structured_output"`
	Dollars    *float64        `json:"total_cost_usd"`
	Usage      claudeUsage
}

// claudeLimit is the state of a subscription's usage limit.
type claudeLimit struct {
	Status         string
	ResetsAt       int64
	IsUsingOverage bool
}

func (l claudeLimit) isSpent() bool { return l.Status == "rejected" && !l.IsUsingOverage }

func (l claudeLimit) quotaError(cause string) error {
	spent := &llm.QuotaError{Cause: cause}
	if l.ResetsAt > 0 {
		spent.Resets = time.Unix(l.ResetsAt, 0)
	}
	return spent
}

type claudeBlock struct {
	Type, Text, ID, Name string
	Input                json.RawMessage
	CallID               string `json:"tool_use_id"`
	Content              contentText
	IsError              bool `json:"is_error"`
}

type claudeToolResult struct {
	Stdout              *string
	Stderr              string
	Interrupted         bool
	BackgroundTaskID    string
	PersistedOutputPath string
	// ReturnCodeInterpretation is set when the exit status was 1 and Claude Code took that for an answer rather
	// than an error, as with grep, diff or test.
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
	// fixedKey means that the sign-in is a key from the environment, which nothing can renew.
	fixedKey bool
	renewals int
	limit    claudeLimit
}

func (s *claudeStream) read(line []byte) error {
	event, err := decode[claudeEvent](line)
	switch {
	case err != nil:
		return err
	case event.Type == "rate_limit_event":
		s.readLimit(event.Limit)
	case event.Subtype == "api_retry":
		return s.readRetry(event)
	case event.Type == "assistant" && event.Error != "":
		return s.parseError(event)
	case event.Type == "assistant":
		s.renewals = 0
		s.readTurn(event)
	case event.Type == "user":
		for _, block := range event.Message.Content {
			if block.Type == "tool_result" {
				s.t.endCall(block.CallID, claudeCallResult(s.t.openCalls[block.CallID].tool, block, event.ToolResult))
			}
		}
	case event.Type == "result":
		s.readEnd(event)
	}
	return nil
}

func (s *claudeStream) readLimit(limit claudeLimit) {
	switch {
	case limit.IsUsingOverage && !s.limit.IsUsingOverage:
		s.t.emitNotice("the subscription's limit is reached, so these calls are charged as extra usage")
	case limit.Status == "allowed_warning" && s.limit.Status != limit.Status:
		s.t.emitNotice("the subscription is close to its usage limit")
	}
	s.limit = limit
}

func (s *claudeStream) readRetry(event claudeEvent) error {
	switch {
	case event.Error == "authentication_failed" || event.ErrorStatus == http.StatusUnauthorized:
		s.renewals++
		if s.fixedKey || s.renewals > maxRenewals {
			return signInRejected(fmt.Sprintf("HTTP %d", event.ErrorStatus))
		}
		s.t.emitNotice("the agent is renewing its sign-in")
	case event.Error == "rate_limit" && s.limit.isSpent():
		return s.limit.quotaError("the subscription's usage limit is reached")
	default:
		s.t.emitNotice(fmt.Sprintf("the agent's model call failed (%s); retry %d of %d",
			retryReason(event), event.Attempt, event.MaxRetries))
	}
	return nil
}

// parseError reads the error message that Claude Code writes in place of a reply. It returns nil unless the
// message is about the sign-in or a quota.
func (s *claudeStream) parseError(event claudeEvent) error {
	words := event.Error
	if len(event.Message.Content) > 0 {
		words = s.t.shortLine(event.Message.Content[0].Text)
	}
	switch {
	case event.Error == "authentication_failed":
		return signInRejected(words)
	case event.Error == "rate_limit" && s.limit.isSpent():
		return s.limit.quotaError(words)
	case event.Error == "billing_error":
		return &llm.QuotaError{Cause: words}
	}
	return quotaError(words)
}

func retryReason(event claudeEvent) string {
	if event.ErrorStatus == 0 {
		return "no connection"
	}
	return fmt.Sprintf("HTTP %d, %s", event.ErrorStatus, shortLine(event.Error))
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
			s.t.emitText(block.Text)
		case block.Type == "tool_use" && block.Name != "StructuredOutput":
			tool, input := describeCall(block.Name, block.Input)
			s.t.startCall(block.ID, tool, input)
		}
	}
}

func (s *claudeStream) readEnd(event claudeEvent) {
	if u := event.Usage; u.input()+u.Output > 0 || event.Dollars != nil && *event.Dollars > 0 {
		usage := cost.Call(s.model, s.prices, u.input(), u.CacheRead, u.Output)
		if _, overridden := s.prices[s.model]; !overridden && event.Dollars != nil {
			usage.Dollars = *event.Dollars
			usage.Unpriced = false
		}
		usage.ModelCalls = max(1, s.t.unbilled.ModelCalls)
		s.t.spend(usage)
	}
	switch {
	case event.Subtype == "error_max_turns":
		s.t.end("", errTurnLimit)
	case event.IsError || strings.HasPrefix(event.Subtype, "error"):
		s.t.end("", errors.New(s.t.shortLine(cmp.Or(event.Result, strings.Join(event.Errors, "; "), event.Subtype))))
	case event.StopReason == "max_tokens" || event.StopReason == "refusal":
		s.t.end("", fmt.Errorf("its last reply was cut short (%s)", event.StopReason))
	case len(event.Structured) > 0 && string(event.Structured) != "null":
		s.t.end(string(event.Structured), nil)
	default:
		s.t.end(event.Result, nil)
	}
}

var (
	claudeExit          = lazy.Regexp(`^Exit code (\d+)(?:\n|$)`)
	claudeCut           = lazy.Regexp(`\.\.\. \[\d+ (?:characters|lines) truncated\] \.\.\.`)
	claudeNeedsApproval = lazy.Regexp(`^Claude requested permissions to .* but you haven't granted it yet`)
	// claudeReminder matches the notes that Claude Code appends to a result for its model.
	claudeReminder = lazy.Regexp(
		`(?s)\n?Shell cwd was reset to [^\n]*$|\n*<system-reminder>.*</system-reminder>\s*$`,
	)
)

func claudeCallResult(tool string, block claudeBlock, detail claudeToolResult) callResult {
	content := string(block.Content)
	o := callResult{
		output: content, cut: detail.PersistedOutputPath != "" || strings.HasPrefix(content, "<persisted-output>"),
	}
	exit := 0
	failed := claudeExit().FindStringSubmatch(content)
	switch {
	case detail.Interrupted || detail.BackgroundTaskID != "":
		return unfinishedResult(cmp.Or(content, "it was interrupted"))
	case block.IsError && failed == nil && claudeNeedsApproval().MatchString(content):
		return unfinishedResult(
			"Claude Code wants it approved, and nobody is there to ask; remove the ask rule from its settings, or make the command a pinned check",
		)
	case block.IsError && (tool != store.ShellTool || failed == nil):
		return unfinishedResult(strings.NewReplacer("<tool_use_error>", "", "</tool_use_error>", "").Replace(content))
	case tool != store.ShellTool:
		o.cut = o.cut || detail.File.TruncatedByTokenCap || detail.Truncated || detail.AppliedLimit > 0
		o.output = claudeReminder().ReplaceAllString(content, "")
		return o
	case block.IsError:
		exit, _ = strconv.Atoi(failed[1])
		o.output = content[len(failed[0]):]
		if strings.HasPrefix(o.output, "Command timed out after") ||
			strings.Contains(o.output, "[Request interrupted by user") {
			return unfinishedResult(o.output)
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
	o.output = claudeReminder().ReplaceAllString(o.output, "")
	o.exit = &exit
	o.cut = o.cut || claudeCut().MatchString(o.output)
	return o
}
