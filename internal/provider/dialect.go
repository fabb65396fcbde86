package provider

import (
	"fmt"
	"net/http"
	"strconv"

	"github.com/proctor-qa/proctor/internal/cost"
	"github.com/proctor-qa/proctor/internal/lazy"
)

// dialect is how a server must be asked. It starts from the settings, and learns from what the server refuses.
type dialect struct {
	api    api
	limits cost.Limits
	// guessedContext means that nobody has said what the context size is.
	guessedContext bool
	// completionCap means that Chat Completions calls the output cap max_completion_tokens.
	completionCap bool

	noSchema, noImages, noReasoning, noStream, noStreamOptions bool
}

// These are what older models have, for a server that refuses the limits of today's without naming its own.
const (
	olderContext   = 32768
	olderMaxOutput = 4096
)

// Servers share no error codes, so errors are recognised by their text.
var (
	openAIReasoningModel = lazy.Regexp(`^(o\d|gpt-[5-9])`)
	aboutContext         = lazy.Regexp(
		`(?i)context[ _](size|length|window)|prompt is too long|maximum number of tokens|token limit`,
	)
	statedContext = lazy.Regexp(
		`(?i)(?:maximum context length (?:is|of)|context size \(|"n_ctx":|tokens >)\s*(\d{4,})`,
	)
	aboutSchema = lazy.Regexp(
		`(?i)response[_ ]format|schema|structured output|grammar|requested parameters|output_config|text\.format`,
	)
	aboutImages    = lazy.Regexp(`(?i)image|vision|multimodal`)
	aboutReasoning = lazy.Regexp(
		`(?i)reasoning_effort|adaptive|thinking\.(type|display)|encrypted content is not supported|/v1/responses`,
	)
	aboutStreamOptions = lazy.Regexp(`(?i)stream_options|include_usage`)
	aboutStream        = lazy.Regexp(
		`(?i)\bstream(ing)?\b.*(support|allowed|must be)|(support|cannot|verified to).*\bstream(ing)?\b`,
	)
	aboutOutputCap = lazy.Regexp(`(?i)max_(completion_|output_|new_)?tokens`)
	aboutModel     = lazy.Regexp(`(?i)model|deployment`)
)

func (c *Client) currentDialect() dialect {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.dialect
}

// adaptDialect changes the dialect if that may avoid the error that q met, and says how.
// Each case makes its own condition false, so the retries end.
func (c *Client) adaptDialect(q query, r *serverError) (notice string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	d, chat := &c.dialect, q.api == chatAPI{}
	// An API cannot change once a turn has been given in it.
	canSwitch := q.api == c.endpoint.primaryAPI && c.endpoint.fallbackAPI != nil && len(q.Exchanges) == 0
	refusedReasoning := len(q.Tools) > 0 && r.matches(aboutReasoning)
	switch {
	case canSwitch && c.endpoint.api != nil && r.lacksPath(), canSwitch && chat && refusedReasoning && q.noReasoning:
		d.api = c.endpoint.fallbackAPI
		d.noReasoning = false
		return fmt.Sprintf("the server does not take this at /%s; asking again at /%s", q.api.path(), d.api.path())
	case q.guessedContext && r.matches(aboutContext):
		d.limits.Context = r.statedContext()
		d.guessedContext = false
		return fmt.Sprintf(
			"the model's context is smaller than was assumed; going on with %d tokens (context_tokens in config.yaml sets it)",
			d.limits.Context,
		)
	case chat && !q.noStream && !q.noStreamOptions && r.matches(aboutStreamOptions):
		d.noStreamOptions = true
		return "the server does not take stream_options; asking again without them"
	case chat && !q.noStream && r.matches(aboutStream):
		d.noStream = true
		return "the server does not stream this; asking again for the whole reply at once"
	case chat && !q.completionCap && r.contains("max_completion_tokens") && r.contains("instead"):
		d.completionCap = true
		return "the server wants max_completion_tokens; asking again with that"
	case q.maxOutput > olderMaxOutput && r.matches(aboutOutputCap) && !r.matches(statedContext):
		d.limits.MaxOutput = max(q.maxOutput/2, olderMaxOutput)
		return fmt.Sprintf("the server does not allow a reply of %d tokens; asking again for up to %d",
			q.maxOutput, d.limits.MaxOutput)
	case len(q.images) > 0 && r.matches(aboutImages):
		d.noImages = true
	case q.sendsSchema() && r.matches(aboutSchema):
		d.noSchema = true
		return "the server does not take structured output; asking again with the schema in the prompt only"
	case refusedReasoning && !q.noReasoning:
		d.noReasoning = true
		return "the model does not take tools with reasoning; asking again without reasoning"
	}
	return ""
}

// lacksPath tells a server that has no such API from one that has no such model.
func (r *serverError) lacksPath() bool {
	missing := r.status == http.StatusNotFound ||
		r.status == http.StatusMethodNotAllowed || r.status == http.StatusNotImplemented
	return missing && !r.matches(aboutModel)
}

func (r *serverError) statedContext() int {
	if match := statedContext().FindSubmatch(r.body); match != nil {
		if tokens, err := strconv.Atoi(string(match[1])); err == nil {
			return max(tokens, minContext)
		}
	}
	return olderContext
}
