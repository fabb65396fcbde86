package llm

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"strings"

	"github.com/proctor-qa/proctor/internal/cost"
)

// ErrCutOff means that the model was still writing when it reached the output cap.
var ErrCutOff = errors.New("the model's reply was cut off")

type responseBody struct {
	Choices []struct {
		Message      Message `json:"message"`
		FinishReason string  `json:"finish_reason"`
	} `json:"choices"`
	Usage *reportedUsage `json:"usage"`
	// Error can arrive with status 200.
	Error json.RawMessage `json:"error"`
}

type reportedUsage struct {
	Input   int `json:"prompt_tokens"`
	Output  int `json:"completion_tokens"`
	Total   int `json:"total_tokens"`
	Details struct {
		Cached int `json:"cached_tokens"`
	} `json:"prompt_tokens_details"`
	// Cost is OpenRouter's own figure, in dollars.
	Cost json.RawMessage `json:"cost"`
}

type assistantMessage struct {
	Content   string `json:"content"`
	Refusal   string `json:"refusal"`
	ToolCalls []struct {
		ID       string `json:"id"`
		Function struct {
			Name      string `json:"name"`
			Arguments string `json:"arguments"`
		} `json:"function"`
	} `json:"tool_calls"`
}

// readTurn accepts only an answer that is whole and saw the whole prompt.
func (c *Client) readTurn(payload, body []byte) (Turn, error) {
	var (
		request  requestBody
		response responseBody
		message  assistantMessage
	)
	err := json.Unmarshal(body, &response)
	if err == nil && len(response.Error) > 0 && string(response.Error) != "null" {
		var inner struct{ Code int }
		_ = json.Unmarshal(response.Error, &inner) // The code is not always a status.
		return Turn{}, c.refusal(payload, cmp.Or(inner.Code, http.StatusOK), nil, body)
	}
	turn := Turn{Usage: c.usage(response.Usage)}
	if err != nil || len(response.Choices) == 0 || json.Unmarshal(response.Choices[0].Message, &message) != nil {
		return turn, fmt.Errorf("the reply from %s is not a chat completion: %q; check the base URL", c.Destination(), c.quote(string(body)))
	}
	if err := json.Unmarshal(payload, &request); err != nil {
		return turn, err
	}
	if response.Usage != nil {
		read := max(response.Usage.Input, response.Usage.Details.Cached)
		if err := checkUncut(promptText(request.Messages), read, c.limits.Context); err != nil {
			return turn, err
		}
	}
	switch reason := response.Choices[0].FinishReason; {
	case message.Refusal != "" || reason == "content_filter":
		return turn, fmt.Errorf("the model refused to answer: %s; reword the request, or use another model", cmp.Or(c.quote(message.Refusal), "content filter"))
	case reason == "length" && endsInLoop(message.Content):
		return turn, fmt.Errorf("%w at its limit of %d tokens, after it kept repeating itself; try again, or use a more capable model", ErrCutOff, request.outputCap())
	case reason == "length":
		return turn, fmt.Errorf("%w at its limit of %d tokens; ask for less at once, or use a model with a larger context", ErrCutOff, request.outputCap())
	case reason == "":
		return turn, errors.New("the model's reply has no finish reason, so it may be cut off; try again")
	case reason != "stop" && reason != "tool_calls":
		return turn, fmt.Errorf("the model stopped early (%s); try again", c.quote(reason))
	}
	turn.Message, turn.Text = response.Choices[0].Message, withoutThinking(message.Content)
	for _, call := range message.ToolCalls {
		turn.Calls = append(turn.Calls, ToolCall{call.ID, call.Function.Name, call.Function.Arguments})
	}
	return turn, nil
}

// endsInLoop reports whether the end of a reply has come several times before.
func endsInLoop(reply string) bool {
	const stretch, times = 200, 4
	return len(reply) > stretch && strings.Count(reply, reply[len(reply)-stretch:]) >= times
}

// usage prices one call. Without counts the cost is unknown, unless the model is free.
func (c *Client) usage(reported *reportedUsage) cost.Usage {
	if reported == nil || reported.Input <= 0 || reported.Output < 0 {
		return cost.Usage{ModelCalls: 1, Unpriced: !c.priced || c.price != cost.Price{}}
	}
	// Gemini counts thinking only in the total.
	output := max(reported.Output, reported.Total-reported.Input)
	u := cost.Usage{
		ModelCalls: 1, InputTokens: reported.Input, OutputTokens: output,
		Dollars: c.price.Dollars(reported.Input, reported.Details.Cached, output), Unpriced: !c.priced,
	}
	var billed *float64
	if c.endpoint.name == openRouter && json.Unmarshal(reported.Cost, &billed) == nil && billed != nil {
		u.Dollars, u.Unpriced = *billed, false
	}
	return u
}

func withoutThinking(reply string) string {
	reply = strings.TrimSpace(reply)
	if strings.HasPrefix(reply, "<think>") {
		_, reply, _ = strings.Cut(reply, "</think>")
	}
	return strings.TrimSpace(reply)
}
