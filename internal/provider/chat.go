package provider

import (
	"context"
	"encoding/json"
	"net/http"
	"strings"

	"github.com/openai/openai-go/v3"
	"github.com/openai/openai-go/v3/option"
	"github.com/openai/openai-go/v3/packages/param"
	"github.com/openai/openai-go/v3/packages/ssestream"
	"github.com/openai/openai-go/v3/shared"

	"github.com/proctor-qa/proctor/internal/llm"
)

// localTemperature keeps small models steady. Hosted ones get none: some reject it.
const localTemperature = 0.1

// chatAPI is Chat Completions, which compatible servers speak.
type chatAPI struct{}

func (chatAPI) path() string { return "chat/completions" }

func (chatAPI) asStream(reply []byte) string { return "data: " + string(reply) + "\n\n" }

func (chatAPI) encode(q query) ([]byte, error) {
	params := openai.ChatCompletionNewParams{Model: q.model, Messages: chatMessages(q)}
	extra := fields{}
	if q.completionCap {
		params.MaxCompletionTokens = openai.Int(int64(q.maxOutput))
	} else {
		params.MaxTokens = openai.Int(int64(q.maxOutput))
	}
	if !q.noStream {
		extra["stream"] = llm.MustMarshal(true)
		if !q.noStreamOptions {
			params.StreamOptions.IncludeUsage = openai.Bool(true)
		}
	}
	if q.endpoint.local {
		params.Temperature = openai.Float(localTemperature)
	}
	if q.sendsSchema() {
		format := shared.ResponseFormatJSONSchemaJSONSchemaParam{
			Name: q.schemaName, Strict: openai.Bool(true), Schema: q.schema,
		}
		if q.endpoint.local {
			format.Schema = withLengths(q.schema, q.lengths)
		}
		params.ResponseFormat.OfJSONSchema = &shared.ResponseFormatJSONSchemaParam{JSONSchema: format}
		if q.endpoint.name == openRouter {
			// This keeps to the routes that honour the schema.
			extra["provider"] = json.RawMessage(`{"require_parameters":true}`)
		}
	}
	for _, tool := range q.Tools {
		params.Tools = append(params.Tools, openai.ChatCompletionFunctionTool(shared.FunctionDefinitionParam{
			Name: tool.Name, Description: openai.String(tool.Description), Parameters: schemaParam(tool.Parameters),
		}))
	}
	if len(q.Tools) > 0 && q.endpoint.local {
		// Allowed several calls in a turn, a small model may repeat one until the output cap.
		params.ParallelToolCalls = openai.Bool(false)
	}
	if len(q.Tools) > 0 && q.noReasoning {
		params.ReasoningEffort = shared.ReasoningEffortNone
	}
	return encodeBody(params, extra)
}

// marksCache reports whether the model is Claude through OpenRouter, which caches only up to a mark.
func (q query) marksCache() bool {
	return q.endpoint.name == openRouter && strings.Contains(q.model, "anthropic/")
}

func chatMessages(q query) []openai.ChatCompletionMessageParamUnion {
	system := openai.SystemMessage(q.System)
	user := openai.UserMessage(q.User)
	if q.marksCache() {
		system = openai.SystemMessage(markedForCache(q.System))
	}
	if len(q.images) > 0 {
		parts := []openai.ChatCompletionContentPartUnionParam{openai.TextContentPart(q.User)}
		for _, png := range q.images {
			parts = append(parts,
				openai.ImageContentPart(openai.ChatCompletionContentPartImageImageURLParam{URL: imageURL(png)}))
		}
		user = openai.UserMessage(parts)
	}
	messages := []openai.ChatCompletionMessageParamUnion{system, user}
	for i, exchange := range q.Exchanges {
		messages = append(messages, param.Override[openai.ChatCompletionMessageParamUnion](exchange.Turn.items[0]))
		for j, result := range exchange.Results {
			id := exchange.Turn.Calls[j].ID
			message := openai.ToolMessage(result, id)
			if q.marksCache() && i == len(q.Exchanges)-1 && j == len(exchange.Results)-1 {
				message = openai.ToolMessage(markedForCache(result), id)
			}
			messages = append(messages, message)
		}
	}
	return messages
}

func markedForCache(text string) []openai.ChatCompletionContentPartTextParam {
	part := openai.ChatCompletionContentPartTextParam{Text: text}
	part.SetExtraFields(map[string]any{"cache_control": map[string]string{"type": "ephemeral"}})
	return []openai.ChatCompletionContentPartTextParam{part}
}

func (chatAPI) send(ctx context.Context, c *call, body []byte) (answer, error) {
	// NewStreaming would add "stream" to a body that was approved without it.
	var response *http.Response
	service := openai.NewChatCompletionService(openAIOptions(c, body)...)
	_, err := service.New(ctx, openai.ChatCompletionNewParams{}, option.WithResponseBodyInto(&response))
	stream := ssestream.NewStream[chatChunk](ssestream.NewDecoder(response), err).WithEventsMode()
	defer func() { _ = stream.Close() }()
	reply := newChatReply(c)
	for stream.Next() {
		if err := reply.add(stream.Current()); err != nil {
			return reply.answer, err
		}
	}
	return reply.finish(), stream.Err()
}

// openAIOptions are for a bare service, which unlike openai.NewClient takes no key or header from the environment.
func openAIOptions(c *call, body []byte) []option.RequestOption {
	return []option.RequestOption{
		option.WithBaseURL(c.endpoint.url.String()),
		option.WithAPIKey(c.endpoint.bearerToken()), option.WithHTTPClient(httpClient),
		option.WithMaxRetries(0), option.WithMiddleware(c.intercept), option.WithRequestBody("application/json", body),
	}
}
