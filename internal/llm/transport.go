package llm

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"time"

	"github.com/openai/openai-go/v3"
	"github.com/openai/openai-go/v3/option"

	"github.com/proctor-qa/proctor/internal/cost"
)

const (
	maxAttempts = 4
	firstDelay  = 500 * time.Millisecond
	// maxDelay is the longest Retry-After that is waited for.
	maxDelay     = time.Minute
	maxReplySize = 4 << 20
)

func (c *Client) withDeadline(ctx context.Context) (context.Context, context.CancelFunc) {
	return context.WithTimeoutCause(ctx, c.timeout, fmt.Errorf(
		"the model at %s gave no answer within %s; raise timeouts.model in config.yaml if it is only slow", c.endpoint.url.Host, c.timeout))
}

// exchange posts until it has an answer, a lasting failure or no attempts left.
// It retries here, not in the SDK, so that each retry can be shown.
func (c *Client) exchange(ctx context.Context, notify func(string), payload func() ([]byte, error)) (Turn, error) {
	ctx, cancel := c.withDeadline(ctx)
	defer cancel()
	var spent cost.Usage
	for attempt := 1; ; attempt++ {
		body, err := payload()
		if err != nil {
			return Turn{Usage: spent}, err
		}
		turn, err := c.post(ctx, body)
		spent = spent.Plus(turn.Usage)
		turn.Usage = spent
		failed, ok := errors.AsType[*failure](err)
		switch {
		case !ok || failed.kind == lasting:
			return turn, err
		case attempt == maxAttempts:
			return turn, fmt.Errorf("after %d attempts, %w", attempt, err)
		case failed.kind == refusedSchema:
			c.omitSchema.Store(true)
			tell(notify, "the server does not take response_format; asking again with the schema in the prompt only")
			continue
		case failed.kind == refusedReasoning:
			c.omitReasoning.Store(true)
			tell(notify, "the model does not take tools while it reasons; asking again without reasoning")
			continue
		}
		delay := failed.delay(firstDelay << (attempt - 1))
		if delay > maxDelay {
			return turn, fmt.Errorf("%w (it asks for a wait of %s)", err, delay.Round(time.Second))
		}
		tell(notify, fmt.Sprintf("%s; trying again in %s (attempt %d of %d)", failed.cause, delay.Round(time.Millisecond), attempt+1, maxAttempts))
		select {
		case <-time.After(delay):
		case <-ctx.Done():
			return turn, context.Cause(ctx)
		}
	}
}

func tell(notify func(string), notice string) {
	if notify != nil {
		notify(notice)
	}
}

// post makes one request.
func (c *Client) post(ctx context.Context, payload []byte) (Turn, error) {
	if err := c.Ready(); err != nil {
		return Turn{}, err
	}
	// Unlike openai.NewClient, a bare service takes no key or header from the environment.
	service := openai.NewChatCompletionService(
		option.WithBaseURL(c.endpoint.url.String()), option.WithAPIKey(c.endpoint.key),
		option.WithMaxRetries(0), option.WithMiddleware(limitReply))
	// The raw response is kept because the SDK's errors lose what most servers say.
	var response *http.Response
	_, err := service.New(ctx, openai.ChatCompletionNewParams{},
		option.WithRequestBody("application/json", payload), option.WithResponseBodyInto(&response))
	var body []byte
	if response != nil {
		defer func() { _ = response.Body.Close() }()
		body, err = io.ReadAll(response.Body)
	}
	// A call that broke off may still be billed.
	var lost Turn
	if response != nil && response.StatusCode == http.StatusOK {
		lost.Usage = c.usage(nil)
	}
	_, flooded := errors.AsType[*http.MaxBytesError](err)
	switch {
	case ctx.Err() != nil:
		return lost, context.Cause(ctx)
	case response != nil && response.StatusCode != http.StatusOK:
		return Turn{}, c.refusal(payload, response.StatusCode, response.Header, body)
	case flooded:
		return lost, fmt.Errorf("the reply from %s passed %d MB and was dropped; check the model and the base URL", c.endpoint.url.Host, maxReplySize>>20)
	case err != nil:
		return lost, c.unreachable(err)
	}
	return c.readTurn(payload, body)
}

func limitReply(request *http.Request, next option.MiddlewareNext) (*http.Response, error) {
	response, err := next(request)
	if err == nil {
		response.Body = http.MaxBytesReader(nil, response.Body, maxReplySize)
	}
	return response, err
}
