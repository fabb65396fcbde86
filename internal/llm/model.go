// Package llm defines what a model is, and holds its replies to a schema. Package provider has the HTTP client.
package llm

import (
	"context"
	"encoding/json"
	"errors"

	"github.com/proctor-qa/proctor/internal/cost"
)

// ErrNoImages means that the model cannot be shown a picture.
var ErrNoImages = errors.New("the model takes no images")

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
	// Payer names the account, to complete "paid by ...". It never holds a key.
	Payer string
	// Priced says whether calls come back with a cost in dollars.
	Priced bool
	// TakesImages says whether a request may have Images. The server may still refuse them.
	TakesImages bool
}

// Request is one question.
type Request struct {
	// Name is the schema's name, such as "verdict".
	Name   string
	System string
	User   string
	// Images are PNG files that follow User. They are sent as they are, unmasked.
	Images [][]byte
	Schema json.RawMessage
	// Omit names optional fields of the reply that Ask leaves out of the schema, so that no model makes them up.
	Omit []string
	// Lengths bounds the reply's lists and texts, by field name, on a local server. A
	// small model may otherwise skip items or never stop. Hosted APIs may reject bounds.
	Lengths map[string]Length
	// MaxOutput caps the first try at a reply, in tokens; zero means the default.
	MaxOutput int
	// Notify, if set, is told of each retry.
	Notify func(notice string)
}

// Length is how many items a list may have, or how many characters a text.
type Length struct{ Least, Most int }

// Reply is the model's answer.
type Reply struct {
	Text  string
	Usage cost.Usage
}

// notify tells the caller of a retry, if it has asked to be told.
func (r Request) notify(notice string) {
	if r.Notify != nil {
		r.Notify(notice)
	}
}
