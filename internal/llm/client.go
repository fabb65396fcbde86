package llm

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"sync/atomic"
	"time"

	"github.com/proctor-qa/proctor/internal/config"
	"github.com/proctor-qa/proctor/internal/cost"
	"github.com/proctor-qa/proctor/internal/redact"
)

// localTemperature keeps small models steady. Hosted ones get none: some reject it.
const localTemperature = 0.1

// Client is a Model behind an HTTP provider. It is safe for concurrent use.
type Client struct {
	endpoint endpoint
	model    string
	limits   cost.Limits
	price    cost.Price
	priced   bool
	timeout  time.Duration
	masker   *redact.Masker

	// What the server has turned out to refuse.
	omitSchema    atomic.Bool
	omitReasoning atomic.Bool
	omitImages    atomic.Bool
}

// New returns the client that the settings describe. It contacts nobody, and
// a missing key is an error only in Ready and when sending.
func New(s config.Settings) (*Client, error) {
	e, err := resolveEndpoint(s.Supervisor)
	if err != nil {
		return nil, err
	}
	c := &Client{
		endpoint: e,
		model:    cmp.Or(s.Model, e.model),
		timeout:  cmp.Or(s.Timeouts.Model, config.Default().Timeouts.Model),
		masker:   redact.New(map[string]string{e.keySource: e.key}),
	}
	if c.model == "" && !e.singleModel {
		return nil, fmt.Errorf("provider %s has no default model: set PROCTOR_MODEL to one that it serves", e.name)
	}
	if s.ContextTokens != 0 && s.ContextTokens < minContext {
		return nil, fmt.Errorf("context_tokens is %d; proctor needs at least %d", s.ContextTokens, minContext)
	}
	known, _ := cost.LimitsOf(c.model)
	c.limits = cost.Limits{
		Context:   cmp.Or(s.ContextTokens, e.context, known.Context, unknownContext),
		MaxOutput: cmp.Or(known.MaxOutput, unknownMaxOutput),
	}
	c.price, c.priced = cost.Lookup(c.model, s.Prices)
	if _, overridden := s.Prices[c.model]; !overridden && e.free(c.model) {
		c.price, c.priced = cost.Price{}, true
	}
	c.omitSchema.Store(s.JSONSchema != nil && !*s.JSONSchema)
	c.omitImages.Store(s.Images != nil && !*s.Images)
	return c, nil
}

// Info describes the model.
func (c *Client) Info() Info {
	return Info{
		Provider: c.endpoint.name, Name: cmp.Or(c.model, "the server's model"), ContextTokens: c.limits.Context,
		Priced: c.priced, TakesImages: !c.omitImages.Load(),
	}
}

// Destination is the URL that requests go to.
func (c *Client) Destination() string { return c.endpoint.url.String() + "chat/completions" }

// Ready returns nil, or says which key is missing. It contacts nobody.
func (c *Client) Ready() error {
	if c.endpoint.needsKey && c.endpoint.key == "" {
		return fmt.Errorf("provider %s needs a key: set %s", c.endpoint.name, c.endpoint.keySource)
	}
	return nil
}

// Complete asks the model, with retries.
func (c *Client) Complete(ctx context.Context, r Request) (Reply, error) {
	turn, err := c.exchange(ctx, r.Notify, func() ([]byte, error) { return c.Payload(r) })
	return c.wholeReply(turn, err)
}

// Payload is the exact body that Send would post for r. The same request and
// settings give the same bytes.
func (c *Client) Payload(r Request) ([]byte, error) {
	body := c.newBody(r.MaxOutput, SystemMessage(r.Instructions()), userMessageWith(r.User, r.Images))
	if len(r.Schema) > 0 && !c.omitSchema.Load() {
		body.ResponseFormat = &responseFormat{Type: "json_schema", Schema: namedSchema{cmp.Or(r.Name, "reply"), true, r.Schema}}
		if c.endpoint.local {
			body.ResponseFormat.Schema.Schema = bounded(r.Schema, r.Lengths)
		}
		if c.endpoint.name == openRouter {
			body.Routing = &routing{RequireParameters: true}
		}
	}
	return c.encode(body)
}

// Send posts payload once, unchanged. Nothing is retried.
func (c *Client) Send(ctx context.Context, payload []byte) (Reply, error) {
	ctx, cancel := c.withDeadline(ctx)
	defer cancel()
	return c.wholeReply(c.post(ctx, payload))
}

// Estimate is what a payload from Payload may cost: a generous count of its
// input, and the whole of its output cap.
func (c *Client) Estimate(payload []byte) cost.Usage {
	var body requestBody
	if err := json.Unmarshal(payload, &body); err != nil {
		return cost.Usage{ModelCalls: 1, Unpriced: true}
	}
	input, output := len(payload)/bytesPerToken+1, body.outputCap()
	return cost.Usage{
		ModelCalls: 1, InputTokens: input, OutputTokens: output,
		Dollars: c.price.Dollars(input, 0, output), Unpriced: !c.priced,
	}
}

func (c *Client) wholeReply(turn Turn, err error) (Reply, error) {
	if err == nil && (turn.Text == "" || len(turn.Calls) > 0) {
		err = errors.New("the model sent no answer; try again, or another model")
	}
	if err != nil {
		return Reply{Usage: turn.Usage}, err
	}
	return Reply{Text: turn.Text, Usage: turn.Usage}, nil
}

type requestBody struct {
	Model               string          `json:"model,omitempty"`
	Messages            []Message       `json:"messages"`
	Tools               []toolOffer     `json:"tools,omitempty"`
	ParallelToolCalls   *bool           `json:"parallel_tool_calls,omitempty"`
	ResponseFormat      *responseFormat `json:"response_format,omitempty"`
	MaxTokens           int             `json:"max_tokens,omitempty"`
	MaxCompletionTokens int             `json:"max_completion_tokens,omitempty"`
	Temperature         float64         `json:"temperature,omitempty"`
	ReasoningEffort     string          `json:"reasoning_effort,omitempty"`
	Routing             *routing        `json:"provider,omitempty"`
}

type responseFormat struct {
	Type   string      `json:"type"`
	Schema namedSchema `json:"json_schema"`
}

type namedSchema struct {
	Name   string          `json:"name"`
	Strict bool            `json:"strict"`
	Schema json.RawMessage `json:"schema"`
}

// routing keeps OpenRouter to routes that honour the schema.
type routing struct {
	RequireParameters bool `json:"require_parameters"`
}

func (b requestBody) outputCap() int { return max(b.MaxTokens, b.MaxCompletionTokens) }

func (c *Client) newBody(maxOutput int, messages ...Message) requestBody {
	body := requestBody{Model: c.model, Messages: messages}
	limit := min(outputCap(c.limits.Context, maxOutput), c.limits.MaxOutput)
	if c.endpoint.completionCap {
		body.MaxCompletionTokens = limit
	} else {
		body.MaxTokens = limit
	}
	if c.endpoint.local {
		body.Temperature = localTemperature
	}
	return body
}

func (c *Client) encode(body requestBody) ([]byte, error) {
	if err := checkFits(promptText(body.Messages), c.limits.Context, body.outputCap()); err != nil {
		return nil, err
	}
	return marshal(body)
}
