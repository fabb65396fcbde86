package provider

import (
	"context"
	"encoding/base64"
	"encoding/json"
	"errors"
	"strings"

	"github.com/anthropics/anthropic-sdk-go/v2"
	"github.com/anthropics/anthropic-sdk-go/v2/option"
	"github.com/anthropics/anthropic-sdk-go/v2/packages/param"

	"github.com/proctor-qa/proctor/internal/cost"
	"github.com/proctor-qa/proctor/internal/llm"
)

// messagesAPI is Anthropic's own.
type messagesAPI struct{}

func (messagesAPI) path() string { return "messages" }

// messagesRoot is the base URL as the SDK wants it, without the version.
func messagesRoot(e *endpoint) string {
	return strings.TrimSuffix(strings.TrimSuffix(e.url.String(), "/"), "/v1") + "/"
}

func (messagesAPI) asStream(reply []byte) string {
	return "event: message_start\ndata: " + `{"type":"message_start","message":` + string(reply) + "}\n\n" +
		"event: message_stop\ndata: " + `{"type":"message_stop"}` + "\n\n"
}

func (messagesAPI) encode(q query) ([]byte, error) {
	params := anthropic.MessageNewParams{Model: q.model, MaxTokens: int64(q.maxOutput), Messages: anthropicMessages(q)}
	if q.System != "" {
		params.System = []anthropic.TextBlockParam{{Text: q.System, CacheControl: anthropic.NewCacheControlEphemeralParam()}}
	}
	if q.sendsSchema() {
		params.OutputConfig.Format = anthropic.JSONOutputFormatParam{Schema: schemaParam(q.schema)}
	}
	for _, tool := range q.Tools {
		params.Tools = append(params.Tools, anthropic.ToolUnionParam{OfTool: &anthropic.ToolParam{
			Name: tool.Name, Description: anthropic.String(tool.Description),
			InputSchema: param.Override[anthropic.ToolInputSchemaParam](tool.Parameters),
		}})
	}
	if len(q.Tools) > 0 && !q.noReasoning {
		// What Claude says between tool calls comes as thinking, which is empty unless a summary is asked for.
		params.Thinking.OfAdaptive = &anthropic.ThinkingConfigAdaptiveParam{
			Display: anthropic.ThinkingConfigAdaptiveDisplaySummarized,
		}
	}
	return encodeBody(params, fields{"stream": llm.MustMarshal(true)})
}

func anthropicMessages(q query) []anthropic.MessageParam {
	blocks := []anthropic.ContentBlockParamUnion{anthropic.NewTextBlock(q.User)}
	for _, png := range q.images {
		blocks = append(blocks, anthropic.NewImageBlockBase64("image/png", base64.StdEncoding.EncodeToString(png)))
	}
	messages := []anthropic.MessageParam{anthropic.NewUserMessage(blocks...)}
	for _, exchange := range q.Exchanges {
		var said []anthropic.ContentBlockParamUnion
		for _, item := range exchange.Turn.items {
			if !exchange.Edited || !isThinking(item) {
				said = append(said, param.Override[anthropic.ContentBlockParamUnion](item))
			}
		}
		blocks = nil
		for i, result := range exchange.Results {
			blocks = append(blocks, anthropic.NewToolResultBlock(exchange.Turn.Calls[i].ID, result, false))
		}
		messages = append(messages, anthropic.NewAssistantMessage(said...), anthropic.NewUserMessage(blocks...))
	}
	if len(q.Tools) > 0 {
		// The next turn starts with all of this one. A question's own text is never read again, so it is not marked.
		*blocks[len(blocks)-1].GetCacheControl() = anthropic.NewCacheControlEphemeralParam()
	}
	return messages
}

func isThinking(item json.RawMessage) bool {
	var block struct{ Type string }
	return json.Unmarshal(item, &block) == nil && strings.HasSuffix(block.Type, "thinking")
}

func (messagesAPI) send(ctx context.Context, c *call, body []byte) (answer, error) {
	// Unlike anthropic.NewClient, a bare service takes no key or address from the environment.
	options := []option.RequestOption{
		option.WithBaseURL(messagesRoot(c.endpoint)), option.WithHTTPClient(httpClient), option.WithMaxRetries(0),
		option.WithoutOpenTelemetry(), option.WithMiddleware(c.intercept), option.WithRequestBody("application/json", body),
	}
	if token := c.endpoint.bearerToken(); token != "" {
		options = append(options, option.WithAuthToken(token))
	}
	if c.endpoint.key != "" && !c.endpoint.official {
		// Gateways made for Claude Code may look for the key only here.
		options = append(options, option.WithHeader("X-Api-Key", c.endpoint.key))
	}
	service := anthropic.NewMessageService(options...)
	stream := service.NewStreaming(ctx, anthropic.MessageNewParams{})
	defer func() { _ = stream.Close() }()
	var message anthropic.Message
	for stream.Next() {
		event := stream.Current()
		if err := message.Accumulate(event); err != nil {
			return answer{started: true}, err
		}
		if event.Type == "message_stop" {
			return readMessage(message), nil
		}
		words := event.Delta.Text + event.Delta.Thinking
		if event.Type == "content_block_stop" && c.textBytes > 0 {
			words = "\n"
		}
		c.onEvent(words)
	}
	partial := answer{started: len(message.Content) > 0}
	if failure, ok := errors.AsType[*anthropic.Error](stream.Err()); ok {
		return partial, errorInReply([]byte(failure.RawJSON()))
	}
	return partial, stream.Err()
}

func readMessage(message anthropic.Message) answer {
	u := message.Usage
	got := answer{finishReason: string(message.StopReason), tokens: cost.Tokens{
		Input: int(u.InputTokens + u.CacheReadInputTokens + u.CacheCreationInputTokens), Output: int(u.OutputTokens),
		CacheRead: int(u.CacheReadInputTokens), CacheWrite: int(u.CacheCreationInputTokens),
	}}
	for _, block := range message.Content {
		if block.Type == "tool_use" {
			got.Calls = append(got.Calls, ToolCall{ID: block.ID, Name: block.Name, Arguments: string(block.Input)})
		}
		// The API may send a blank text, but refuses one.
		if block.Type != "text" || strings.TrimSpace(block.Text) != "" {
			got.items = append(got.items, json.RawMessage(block.RawJSON()))
		}
		got.Text += block.Text
	}
	return got
}
