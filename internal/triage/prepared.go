package triage

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"

	"github.com/proctor-qa/proctor/internal/cost"
	"github.com/proctor-qa/proctor/internal/llm"
	"github.com/proctor-qa/proctor/internal/provider"
)

// bytesPerToken is a low estimate for code and logs, so token counts come out high.
const bytesPerToken = 3

// preparedRequest is one request, ready to be approved and sent.
type preparedRequest struct {
	// body is what the approval covers: one line of JSON.
	body     []byte
	estimate cost.Usage
	send     func(context.Context) (llm.Reply, error)
}

// coderInput is everything that proctor passes to a coder that acts as the supervisor.
type coderInput struct {
	Program      string          `json:"program"`
	Model        string          `json:"model"`
	Instructions string          `json:"instructions"`
	Prompt       string          `json:"prompt"`
	Schema       json.RawMessage `json:"schema"`
}

// prepareRequest builds the bytes that the user approves, and the function that sends them.
func prepareRequest(model llm.Model, request llm.Request) (preparedRequest, error) {
	if client, direct := model.(*provider.Client); direct {
		payload, err := client.Payload(request)
		send := func(ctx context.Context) (llm.Reply, error) { return client.Send(ctx, payload) }
		return preparedRequest{payload.Body, payload.Estimate, send}, err
	}
	// A coder has no parameter for the request's name, so the name becomes the schema's title.
	request.Schema = bytes.Replace(request.Schema, []byte("{"), fmt.Appendf(nil, `{"title":%q,`, request.Name), 1)
	info := model.Info()
	body, err := json.Marshal(coderInput{info.Provider, info.Name, request.Instructions(), request.User, request.Schema})
	// The program adds to the prompt and sets its own limits, so no cost can be promised.
	estimate := cost.Usage{InputTokens: len(body) / bytesPerToken, Unpriced: true}
	send := func(ctx context.Context) (llm.Reply, error) { return model.Complete(ctx, request) }
	return preparedRequest{body, estimate, send}, err
}
