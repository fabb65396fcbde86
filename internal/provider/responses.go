package provider

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"strings"

	"github.com/openai/openai-go/v3"
	"github.com/openai/openai-go/v3/packages/param"
	"github.com/openai/openai-go/v3/responses"

	"github.com/proctor-qa/proctor/internal/cost"
	"github.com/proctor-qa/proctor/internal/llm"
)

// responsesAPI is OpenAI's own, which Azure serves too.
type responsesAPI struct{}

func (responsesAPI) path() string { return "responses" }

func (responsesAPI) asStream(reply []byte) string {
	return `data: {"type":"response.completed","response":` + string(reply) + "}\n\n"
}

func (responsesAPI) encode(q query) ([]byte, error) {
	instructions := sha256.Sum256([]byte(q.System))
	params := responses.ResponseNewParams{
		Model:           q.model,
		Instructions:    openai.String(q.System),
		Input:           responses.ResponseNewParamsInputUnion{OfInputItemList: responsesInput(q)},
		MaxOutputTokens: openai.Int(int64(q.maxOutput)),
		// The vendor keeps no copy, so reasoning travels with the conversation.
		Store: openai.Bool(false),
		// Requests that start alike are routed to the same cache.
		PromptCacheKey: openai.String(fmt.Sprintf("proctor-%x", instructions[:8])),
	}
	if q.sendsSchema() {
		params.Text.Format.OfJSONSchema = &responses.ResponseFormatTextJSONSchemaConfigParam{
			Name: q.schemaName, Strict: openai.Bool(true), Schema: schemaParam(q.schema),
		}
	}
	for _, tool := range q.Tools {
		params.Tools = append(params.Tools, responses.ToolUnionParam{OfFunction: &responses.FunctionToolParam{
			Name: tool.Name, Description: openai.String(tool.Description),
			Parameters: schemaParam(tool.Parameters), Strict: openai.Bool(true),
		}})
	}
	if len(q.Tools) > 0 && !q.noReasoning {
		params.Include = []responses.ResponseIncludable{responses.ResponseIncludableReasoningEncryptedContent}
	}
	return encodeBody(params, fields{"stream": llm.MustMarshal(true)})
}

func responsesInput(q query) responses.ResponseInputParam {
	content := responses.ResponseInputMessageContentListParam{responses.ResponseInputContentParamOfInputText(q.User)}
	for _, png := range q.images {
		image := responses.ResponseInputContentParamOfInputImage(responses.ResponseInputImageDetailAuto)
		image.OfInputImage.ImageURL = openai.String(imageURL(png))
		content = append(content, image)
	}
	input := responses.ResponseInputParam{
		responses.ResponseInputItemParamOfMessage(content, responses.EasyInputMessageRoleUser),
	}
	for _, exchange := range q.Exchanges {
		for _, item := range exchange.Turn.items {
			input = append(input, param.Override[responses.ResponseInputItemUnionParam](item))
		}
		for i, result := range exchange.Results {
			output := responses.ResponseInputItemParamOfFunctionCallOutput(result)
			output.OfFunctionCallOutput.CallID = openai.String(exchange.Turn.Calls[i].ID)
			input = append(input, output)
		}
	}
	return input
}

func (responsesAPI) send(ctx context.Context, c *call, body []byte) (answer, error) {
	service := responses.NewResponseService(openAIOptions(c, body)...)
	stream := service.NewStreaming(ctx, responses.ResponseNewParams{}).WithEventsMode()
	defer func() { _ = stream.Close() }()
	var items []responses.ResponseOutputItemUnion
	var partial answer
	for stream.Next() {
		words := ""
		switch event := stream.Current(); event.Type {
		case "response.output_item.added":
			partial.started = true
		case "response.output_text.delta":
			words = event.Delta
		case "response.output_text.done":
			if c.textBytes > 0 {
				words = "\n"
			}
		case "response.output_item.done":
			items = append(items, event.Item)
		case "error", "":
			return partial, errorInReply([]byte(event.RawJSON()))
		case "response.completed", "response.incomplete", "response.failed":
			if failure := event.Response.Error; event.Type == "response.failed" || failure.Message != "" {
				return partial, errorInReply([]byte(failure.RawJSON()))
			}
			if len(event.Response.Output) > 0 {
				items = event.Response.Output
			}
			got := readResponse(event.Response, items)
			got.finishReason = cmp.Or(event.Response.IncompleteDetails.Reason,
				string(event.Response.Status), strings.TrimPrefix(event.Type, "response."))
			return got, nil
		}
		c.onEvent(words)
	}
	return partial, stream.Err()
}

func readResponse(response responses.Response, items []responses.ResponseOutputItemUnion) answer {
	u := response.Usage
	got := answer{tokens: cost.Tokens{
		Input: int(u.InputTokens), Output: int(u.OutputTokens),
		CacheRead: int(u.InputTokensDetails.CachedTokens), CacheWrite: int(u.InputTokensDetails.CacheWriteTokens),
	}}
	// Commentary is what the model says on its way, and may hold a draft.
	var final, commentary string
	for _, item := range items {
		got.items = append(got.items, json.RawMessage(item.RawJSON()))
		switch item.Type {
		case "function_call":
			call := item.AsFunctionCall()
			got.Calls = append(got.Calls, ToolCall{ID: call.CallID, Name: call.Name, Arguments: call.Arguments})
		case "message":
			text := &final
			if item.Phase == "commentary" {
				text = &commentary
			}
			for _, part := range item.Content {
				*text += part.Text
				got.refusal += part.Refusal
			}
			*text += "\n"
		}
	}
	got.Text = final
	if final == "" && len(got.Calls) > 0 {
		got.Text = commentary
	}
	return got
}
