// Package llm asks the supervisor model and holds its replies to a schema.
package llm

import (
	"context"
	"encoding/json"

	"github.com/proctor-qa/proctor/internal/cost"
)

// Model answers supervisor calls.
type Model interface {
	Info() Info
	// Complete returns a whole reply or an error. The reply's Usage counts even with an error.
	Complete(ctx context.Context, request Request) (Reply, error)
}

// Info describes a model.
type Info struct {
	Provider      string
	Name          string
	ContextTokens int
	// Priced says whether calls come back with a cost in dollars.
	Priced bool
}

// Request is one question.
type Request struct {
	// Name is the schema's name, such as "verdict".
	Name   string
	System string
	User   string
	Schema json.RawMessage
	// MaxOutput caps the reply in tokens; zero means the model's default.
	MaxOutput int
	// Notify, if set, is told of each retry.
	Notify func(notice string)
}

// Reply is the model's answer.
type Reply struct {
	Text  string
	Usage cost.Usage
}
