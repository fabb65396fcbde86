package provider

import (
	"context"
	"encoding/json"
	"errors"

	"github.com/proctor-qa/proctor/internal/cost"
	"github.com/proctor-qa/proctor/internal/llm"
)

// Tool is a function that the model may call.
type Tool struct {
	Name, Description string
	// Parameters is a JSON schema, as from SchemaFor.
	Parameters json.RawMessage
}

// ToolCall is the model's request to run a tool. Arguments is JSON, unchecked.
type ToolCall struct {
	ID, Name, Arguments string
}

// Conversation is the state of a tool loop.
type Conversation struct {
	System, User string
	Tools        []Tool
	Exchanges    []Exchange
	// Notify, if set, is told of each retry. Text that OnText got before a retry no longer counts.
	Notify func(notice string)
	// Hear, if set, gets the model's text as it streams, unmasked, and "" for any other sign of progress.
	OnText func(words string)
}

// Exchange is an earlier turn, with a result for each of its calls.
type Exchange struct {
	Turn    Turn
	Results []string
	// Edited means that what came before this turn has changed since. Anthropic then refuses the turn's reasoning.
	Edited bool
}

// Size is about how many bytes the conversation takes in a request.
func (c Conversation) Size() int {
	const framing = 64
	size := len(c.System) + len(c.User)
	for _, tool := range c.Tools {
		size += len(tool.Description) + len(tool.Parameters) + framing
	}
	for _, exchange := range c.Exchanges {
		for _, item := range exchange.Turn.items {
			size += len(item)
		}
		for _, result := range exchange.Results {
			size += len(llm.MustMarshal(result)) + framing
		}
	}
	return size
}

// Turn is one answer in a tool loop. With no Calls, the model has finished.
type Turn struct {
	Text  string
	Calls []ToolCall
	Usage cost.Usage
	// items is the answer in its API's form. It goes back as it came, with the model's reasoning.
	items []json.RawMessage
}

// Converse asks for the next turn, with retries. The turn's Usage counts even with an error.
func (c *Client) Converse(ctx context.Context, conversation Conversation) (Turn, error) {
	turn, err := c.postWithRetries(ctx, prompt{Conversation: conversation})
	if err == nil && turn.Text == "" && len(turn.Calls) == 0 {
		err = errors.New("the model sent neither text nor a tool call; try again, or another model")
	}
	return turn, err
}
