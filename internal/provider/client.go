// Package provider is the HTTP client for hosted and local models. It implements llm.Model, and runs tool loops.
package provider

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"sync"
	"time"

	"github.com/proctor-qa/proctor/internal/config"
	"github.com/proctor-qa/proctor/internal/cost"
	"github.com/proctor-qa/proctor/internal/llm"
	"github.com/proctor-qa/proctor/internal/redact"
)

// Client is a Model behind an HTTP provider. It is safe for concurrent use.
type Client struct {
	endpoint endpoint
	model    string
	// listed means that the model is in the price table.
	listed  bool
	price   cost.Price
	priced  bool
	timeout time.Duration
	masker  *redact.Masker

	mu      sync.Mutex
	dialect dialect
}

// New returns the client that the settings describe. It contacts nobody, and
// a missing key is an error only in Ready and when sending.
func New(s config.Settings) (*Client, error) {
	e, err := resolveEndpoint(s.Supervisor)
	if err != nil {
		return nil, err
	}
	c := &Client{
		endpoint: e, model: cmp.Or(s.Model, e.model),
		timeout: cmp.Or(s.Timeouts.Model, config.Default().Timeouts.Model), masker: e.masker(),
	}
	if c.model == "" && !e.singleModel {
		return nil, fmt.Errorf("provider %s has no default model: set PROCTOR_MODEL to one that it serves", e.name)
	}
	if s.ContextTokens != 0 && s.ContextTokens < minContext {
		return nil, fmt.Errorf("context_tokens is %d; proctor needs at least %d", s.ContextTokens, minContext)
	}
	c.price, c.priced = cost.Lookup(c.model, s.Prices)
	if _, overridden := s.Prices[c.model]; !overridden && e.isFree(c.model) {
		c.price, c.priced = cost.Price{}, true
	}
	var known cost.Limits
	known, c.listed = cost.LimitsOf(c.model)
	contextTokens := cmp.Or(s.ContextTokens, e.context, known.Context)
	c.dialect = dialect{
		api: e.primaryAPI,
		limits: cost.Limits{
			Context:   cmp.Or(contextTokens, llm.UnknownContext),
			MaxOutput: min(cmp.Or(known.MaxOutput, largestOutput), largestOutput),
		},
		guessedContext: contextTokens == 0,
		completionCap:  e.completionCap || e.onAzure() || openAIReasoningModel().MatchString(c.model),
		noSchema:       s.JSONSchema != nil && !*s.JSONSchema,
		noImages:       s.Images != nil && !*s.Images,
	}
	return c, nil
}

// masker hides all that a server could echo from the request's headers.
func (e *endpoint) masker() *redact.Masker {
	secrets := headerValues("", e.headers)
	maps.DeleteFunc(secrets, func(_, value string) bool { return len(value) < shortestKey })
	secrets[e.tokenVariable] = e.token
	secrets[e.keySource] = cmp.Or(e.key, e.token)
	return redact.New(secrets)
}

// Info describes the model.
func (c *Client) Info() llm.Info {
	d := c.currentDialect()
	return llm.Info{
		Provider: c.endpoint.name, Name: cmp.Or(c.model, "the server's model"), ContextTokens: d.limits.Context,
		Payer: c.payer(), Priced: c.priced, TakesImages: !d.noImages,
	}
}

// Destination is the URL that requests go to.
func (c *Client) Destination() string { return c.endpoint.destination(c.currentDialect().api) }

func (e *endpoint) destination(a api) string {
	if a == (messagesAPI{}) {
		return messagesRoot(e) + "v1/" + a.path()
	}
	return e.url.String() + a.path()
}

// Ready returns nil, or says which key is missing. It contacts nobody.
func (c *Client) Ready() error {
	if e := c.endpoint; e.official && !e.local && e.key+e.token+e.headers.Get("Authorization") == "" {
		return fmt.Errorf("provider %s needs a key: set %s", e.name, e.keySource)
	}
	return nil
}

// Complete asks the model, with retries.
func (c *Client) Complete(ctx context.Context, r llm.Request) (llm.Reply, error) {
	return replyOf(c.postWithRetries(ctx, promptOf(r)))
}

func promptOf(r llm.Request) prompt {
	return prompt{
		Conversation: Conversation{System: r.Instructions(), User: r.User, Notify: r.Notify},
		images:       r.Images, schemaName: cmp.Or(r.Name, "reply"),
		schema: r.Schema, lengths: r.Lengths, wantedOutput: r.MaxOutput,
	}
}

// Payload is a request that is ready to be approved and sent.
type Payload struct {
	// Body is exactly what Send posts. The same request and settings give the same bytes.
	Body []byte
	// Estimate is a generous count of the input, and the whole of the output cap.
	Estimate cost.Usage
	query    query
}

// Payload prepares r for Send.
func (c *Client) Payload(r llm.Request) (Payload, error) {
	d := c.currentDialect()
	// There is no second try, and some compatible servers refuse a stream or its options.
	d.noStream = d.api == chatAPI{} && !c.endpoint.official && !c.endpoint.local
	return c.prepare(promptOf(r), d)
}

func (c *Client) prepare(p prompt, d dialect) (Payload, error) {
	q := query{prompt: p, dialect: d, endpoint: &c.endpoint, model: c.model}
	var err error
	q.maxOutput, err = fitOutput(p, d.limits)
	if err != nil {
		return Payload{}, err
	}
	body, err := d.api.encode(q)
	most := cost.Tokens{Input: len(body)/llm.BytesPerToken + 1, Output: q.maxOutput}
	if d.api != (chatAPI{}) || q.marksCache() {
		most.CacheWrite = most.Input
	}
	return Payload{Body: body, Estimate: c.usage(answer{tokens: most}), query: q}, err
}

// Send posts the payload once, unchanged. Nothing is retried.
func (c *Client) Send(ctx context.Context, payload Payload) (llm.Reply, error) {
	return replyOf(c.post(ctx, payload))
}

func replyOf(turn Turn, err error) (llm.Reply, error) {
	if err == nil && (turn.Text == "" || len(turn.Calls) > 0) {
		err = errors.New("the model sent no answer; try again, or another model")
	}
	if err != nil {
		return llm.Reply{Usage: turn.Usage}, err
	}
	return llm.Reply{Text: turn.Text, Usage: turn.Usage}, nil
}

// usage prices one call. Without counts the cost is unknown, unless the model is free.
func (c *Client) usage(a answer) cost.Usage {
	if a.tokens.Input <= 0 || a.tokens.Output < 0 {
		return cost.Usage{ModelCalls: 1, Unpriced: !c.priced || c.price != cost.Price{}}
	}
	u := cost.Usage{
		ModelCalls: 1, InputTokens: a.tokens.Input, OutputTokens: a.tokens.Output,
		Dollars: c.price.Dollars(a.tokens), Unpriced: !c.priced,
	}
	if c.endpoint.name == openRouter && a.billed != nil {
		u.Dollars, u.Unpriced = *a.billed, false
	}
	return u
}
