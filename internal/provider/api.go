package provider

import (
	"context"
	"encoding/base64"
	"encoding/json"
	"maps"
	"strings"

	"github.com/proctor-qa/proctor/internal/cost"
	"github.com/proctor-qa/proctor/internal/llm"
)

// api is one of the protocols that models are served in.
type api interface {
	// path follows the base URL.
	path() string
	encode(q query) ([]byte, error)
	// send posts a body from encode and reads the stream. With an error, the answer holds what had come.
	send(ctx context.Context, c *call, body []byte) (answer, error)
	// asStream turns a reply that came as one JSON object into the events of a stream.
	asStream(reply []byte) string
}

// apis has the names that the settings use.
var apis = map[string]api{"chat": chatAPI{}, "responses": responsesAPI{}, "messages": messagesAPI{}}

// prompt is a question or a tool loop, before it is encoded for any API.
type prompt struct {
	Conversation
	images     [][]byte
	schemaName string
	schema     json.RawMessage
	lengths    map[string]llm.Length
	// wantedOutput is the cap to ask for, if the model's limits allow it.
	wantedOutput int
}

// text is the part of a prompt that any server counts in full.
func (p prompt) text() string {
	texts := []string{p.System, p.User}
	for _, exchange := range p.Exchanges {
		texts = append(texts, exchange.Results...)
	}
	return strings.Join(texts, "\n")
}

// query is a prompt with all that is needed to encode it for one server.
type query struct {
	prompt
	dialect
	endpoint  *endpoint
	model     string
	maxOutput int
}

func (q query) sendsSchema() bool { return len(q.schema) > 0 && !q.noSchema }

// answer is what a stream held, before it is checked.
type answer struct {
	Turn
	// finishReason is the server's word for why the model stopped; empty means that the stream never said.
	finishReason string
	refusal      string
	// tokens has no Input if the server gave no counts.
	tokens cost.Tokens
	// billed is the server's own figure in dollars, if it gave one.
	billed *float64
	// started means that the model had started to write.
	started bool
}

func imageURL(png []byte) string {
	return "data:image/png;base64," + base64.StdEncoding.EncodeToString(png)
}

// encodeBody adds to an SDK's parameters the fields that they lack. It leaves
// <, > and & as they are, so that a person can read a payload before approving it.
func encodeBody(params json.Marshaler, extra fields) ([]byte, error) {
	encoded, err := params.MarshalJSON()
	if err != nil {
		return nil, err
	}
	var body fields
	if err := json.Unmarshal([]byte(unescapeHTML.Replace(string(encoded))), &body); err != nil {
		return nil, err
	}
	maps.Copy(body, extra)
	return llm.Marshal(body)
}

// unescapeHTML passes over an escaped backslash, so that what follows one is left alone.
var unescapeHTML = strings.NewReplacer(`\\`, `\\`, `\u003c`, "<", `\u003e`, ">", `\u0026`, "&")
