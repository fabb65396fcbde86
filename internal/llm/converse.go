package llm

import (
	"context"
	"encoding/json"
	"errors"

	"github.com/proctor-qa/proctor/internal/cost"
)

// Message is one entry of a conversation, as it goes on the wire.
type Message = json.RawMessage

type textMessage struct {
	Role    string `json:"role"`
	Content string `json:"content"`
	CallID  string `json:"tool_call_id,omitempty"`
}

// SystemMessage gives the model its instructions.
func SystemMessage(text string) Message {
	return mustMarshal(textMessage{Role: "system", Content: text})
}

// UserMessage speaks to the model.
func UserMessage(text string) Message { return mustMarshal(textMessage{Role: "user", Content: text}) }

// ToolMessage answers the ToolCall with that id.
func ToolMessage(callID, output string) Message {
	return mustMarshal(textMessage{Role: "tool", Content: output, CallID: callID})
}

// Tool is a function that the model may call.
type Tool struct {
	Name        string `json:"name"`
	Description string `json:"description"`
	// Parameters is a JSON schema, as from SchemaFor.
	Parameters json.RawMessage `json:"parameters"`
}

type toolOffer struct {
	Type     string `json:"type"`
	Function Tool   `json:"function"`
}

// ToolCall is the model's wish to run a tool. Arguments is JSON, unchecked.
type ToolCall struct {
	ID, Name, Arguments string
}

// Conversation is the state of a tool loop.
type Conversation struct {
	Messages []Message
	Tools    []Tool
	// MaxOutput and Notify are as in Request.
	MaxOutput int
	Notify    func(notice string)
}

// Turn is one answer in a tool loop. With no Calls, the model has finished.
type Turn struct {
	// Message is the answer as it came. Append it unchanged: some providers need their extra fields back.
	Message Message
	Text    string
	Calls   []ToolCall
	Usage   cost.Usage
}

// Converse asks for the next turn, with retries. The turn's Usage counts even with an error.
func (c *Client) Converse(ctx context.Context, conversation Conversation) (Turn, error) {
	turn, err := c.exchange(ctx, conversation.Notify, func() ([]byte, error) {
		body := c.newBody(conversation.MaxOutput, conversation.Messages...)
		for _, tool := range conversation.Tools {
			body.Tools = append(body.Tools, toolOffer{"function", tool})
		}
		if c.endpoint.local {
			// Allowed several calls in a turn, a small model may repeat one until the output cap.
			body.ParallelToolCalls = new(false)
		}
		if c.omitReasoning.Load() {
			body.ReasoningEffort = "none"
		}
		return c.encode(body)
	})
	if err == nil && turn.Text == "" && len(turn.Calls) == 0 {
		err = errors.New("the model sent neither text nor a tool call; try again, or another model")
	}
	return turn, err
}
