package provider

import (
	"bufio"
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"net/http"
	"net/http/httptrace"
	"strings"
	"sync/atomic"
	"time"

	"github.com/proctor-qa/proctor/internal/lazy"
	"github.com/proctor-qa/proctor/internal/llm"
)

const (
	maxReplySize = 4 << 20
	// maxStreamSize is larger because each token of a stream has an event around it.
	maxStreamSize = 30 << 20
	// idleFactor is how many times longer than silence a stream may carry only keep-alives, as it does while a
	// model thinks.
	idleFactor   = 4
	maxRedirects = 10
)

// httpClient follows no redirect to another origin, where the key and the prompt do not belong.
var httpClient = &http.Client{CheckRedirect: func(next *http.Request, via []*http.Request) error {
	if len(via) >= maxRedirects || !sameOrigin(next.URL, via[0].URL) {
		return http.ErrUseLastResponse
	}
	return nil
}}

// call is one request in flight.
type call struct {
	query
	client *Client
	stop   context.CancelCauseFunc
	// byteTimer is reset by any byte, and eventTimer only by an event.
	byteTimer, eventTimer *time.Timer
	// accepted means that the server took the request, so that it may be billed.
	accepted bool
	// sent means that the whole request went out, so that it may be billed if we stop waiting.
	sent      atomic.Bool
	textBytes int
}

// post makes one request. The turn's Usage counts even with an error.
func (c *Client) post(ctx context.Context, payload Payload) (Turn, error) {
	if err := c.Ready(); err != nil {
		return Turn{}, err
	}
	ctx, stop := context.WithCancelCause(ctx)
	defer stop(nil)
	giveUpAfter := func(limit time.Duration) *time.Timer {
		return time.AfterFunc(limit, func() {
			stop(fmt.Errorf("the model at %s gave no answer within %s; raise timeouts.model in config.yaml if it is only slow",
				c.endpoint.url.Host, limit))
		})
	}
	current := &call{
		query: payload.query, client: c, stop: stop, byteTimer: giveUpAfter(c.timeout),
		eventTimer: giveUpAfter(idleFactor * c.timeout),
	}
	defer current.byteTimer.Stop()
	defer current.eventTimer.Stop()

	trace := &httptrace.ClientTrace{WroteRequest: func(httptrace.WroteRequestInfo) { current.sent.Store(true) }}
	got, err := current.api.send(httptrace.WithClientTrace(ctx, trace), current, payload.Body)
	if err == nil && got.finishReason == "" {
		err = errors.New("the reply ended with no finish reason, so it may be cut off")
	}
	if err != nil || ctx.Err() != nil {
		return current.failed(ctx, got, err)
	}
	turn, err := c.checkAnswer(payload.query, got)
	if err == nil && current.textBytes == 0 {
		notify(current.OnText, turn.Text)
	}
	return turn, err
}

// failed says why a call gave no answer, and counts it if it may be billed all the same.
func (c *call) failed(ctx context.Context, partial answer, err error) (lost Turn, _ error) {
	serverErr, fromServer := errors.AsType[*serverError](err)
	if partial.started || fromServer && serverErr.mayBeBilled() ||
		!fromServer && (c.accepted || c.sent.Load() && ctx.Err() != nil) {
		lost.Usage = c.client.usage(answer{})
	}
	_, tooLarge := errors.AsType[*http.MaxBytesError](err)
	switch {
	case ctx.Err() != nil:
		return lost, context.Cause(ctx)
	case fromServer:
		return lost, c.client.describeError(c.query, serverErr)
	case tooLarge:
		return lost, c.tooLarge()
	}
	return lost, c.client.connectionError(err)
}

func (c *call) tooLarge() error {
	return fmt.Errorf("the reply from %s passed %d MB and was dropped; check the model and the base URL",
		c.endpoint.url.Host, maxReplySize>>20)
}

// onEvent resets the event timer, and passes on the event's text if it has any.
func (c *call) onEvent(words string) {
	c.eventTimer.Reset(idleFactor * c.client.timeout)
	c.textBytes += len(words)
	if c.textBytes > maxReplySize {
		c.stop(c.tooLarge())
		return
	}
	notify(c.OnText, words)
}

// intercept is the middleware of both SDKs. It keeps the body of a server's error,
// which their errors lose for most servers, and gives them a stream whatever came.
func (c *call) intercept(
	request *http.Request, next func(*http.Request) (*http.Response, error),
) (*http.Response, error) {
	maps.Copy(request.Header, c.endpoint.headers)
	response, err := next(request)
	if err != nil {
		return nil, err
	}
	c.accepted = response.StatusCode == http.StatusOK
	stream, err := c.streamOf(response)
	if err != nil {
		_ = response.Body.Close()
		return nil, err
	}
	response.Header.Set("Content-Type", "text/event-stream")
	response.Body = http.MaxBytesReader(nil, readCloser{stream, response.Body}, maxStreamSize)
	return response, nil
}

var startOfStream = lazy.Regexp(`^\s*(:|data|event|id:|retry)`)

func (c *call) streamOf(response *http.Response) (io.Reader, error) {
	body := bufio.NewReader(deadlineReader{response.Body, c})
	if first, _, err := body.ReadRune(); err == nil && first != '\uFEFF' {
		_ = body.UnreadRune()
	} else if err != nil && !errors.Is(err, io.EOF) {
		return nil, err
	}
	// Servers name the content type wrongly in both directions.
	if start, _ := body.Peek(len("\r\nevent:")); c.accepted && startOfStream().Match(start) {
		// Some leave out the blank line that ends the last event.
		return io.MultiReader(body, strings.NewReader("\n\n")), nil
	}
	whole, err := io.ReadAll(http.MaxBytesReader(nil, io.NopCloser(body), maxReplySize))
	if !c.accepted {
		return nil, &serverError{status: response.StatusCode, header: response.Header, body: whole}
	}
	if err != nil {
		return nil, err
	}
	var reply struct{ Error, Choices, Output, Content json.RawMessage }
	err = json.Unmarshal(whole, &reply)
	switch {
	case len(bytes.TrimSpace(whole)) == 0:
		return nil, io.ErrUnexpectedEOF
	case isSet(reply.Error):
		return nil, errorInReply(whole)
	case err != nil || !isSet(reply.Choices) && !isSet(reply.Output) && !isSet(reply.Content):
		c.stop(fmt.Errorf("what came from %s is not a model's reply: %q; check the base URL",
			c.endpoint.destination(c.api), c.client.quote(string(whole))))
		return nil, context.Canceled
	}
	return strings.NewReader(c.api.asStream(llm.MustMarshal(json.RawMessage(whole)))), nil
}

func isSet(value json.RawMessage) bool { return len(value) > 0 && string(value) != "null" }

type readCloser struct {
	io.Reader
	io.Closer
}

// deadlineReader extends a call's deadline with each read.
type deadlineReader struct {
	io.Reader
	call *call
}

func (w deadlineReader) Read(p []byte) (int, error) {
	n, err := w.Reader.Read(p)
	w.call.byteTimer.Reset(w.call.client.timeout)
	return n, err
}
