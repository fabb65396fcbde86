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

// bytesPerToken is on the safe side for code and logs.
const bytesPerToken = 3

// parcel is one request, ready to be approved and sent.
type parcel struct {
	// body is what the approval covers: one line of JSON.
	body     []byte
	estimate cost.Usage
	send     func(context.Context) (llm.Reply, error)
}

// handover is all that proctor gives a coder.
type handover struct {
	Program      string          `json:"program"`
	Model        string          `json:"model"`
	Instructions string          `json:"instructions"`
	Prompt       string          `json:"prompt"`
	Schema       json.RawMessage `json:"schema"`
}

func pack(model llm.Model, request llm.Request) (parcel, error) {
	if client, direct := model.(*provider.Client); direct {
		payload, err := client.Payload(request)
		return parcel{payload.Body, payload.Estimate, func(ctx context.Context) (llm.Reply, error) { return client.Send(ctx, payload) }}, err
	}
	// A coder takes no name beside the schema, so the schema carries it.
	request.Schema = bytes.Replace(request.Schema, []byte("{"), fmt.Appendf(nil, `{"title":%q,`, request.Name), 1)
	info := model.Info()
	body, err := json.Marshal(handover{info.Provider, info.Name, request.Instructions(), request.User, request.Schema})
	// The program adds to the prompt and sets its own limits, so no cost can be promised.
	estimate := cost.Usage{InputTokens: len(body) / bytesPerToken, Unpriced: true}
	return parcel{body, estimate, func(ctx context.Context) (llm.Reply, error) { return model.Complete(ctx, request) }}, err
}
