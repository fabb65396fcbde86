package llm

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"regexp"
	"strconv"
	"time"

	"github.com/proctor-qa/proctor/internal/text"
)

const maxQuoted = 300

type failureKind int

const (
	lasting failureKind = iota
	passing
	refusedSchema
	refusedReasoning
)

// failure is a request that the server did not answer.
type failure struct {
	kind          failureKind
	cause, remedy string
	retryAfter    string
}

func (f *failure) Error() string { return f.cause + "; " + f.remedy }

// delay is the wait that the server asked for, or else backoff.
func (f *failure) delay(backoff time.Duration) time.Duration {
	if seconds, err := strconv.ParseFloat(f.retryAfter, 64); err == nil && seconds >= 0 {
		return time.Duration(min(seconds, 1e6) * float64(time.Second))
	}
	if at, err := http.ParseTime(f.retryAfter); err == nil {
		return max(time.Until(at), 0)
	}
	return backoff
}

// Servers share no error codes, so these go by their words.
var (
	aboutContext = regexp.MustCompile(`(?i)context[ _](size|length|window)|prompt is too long|maximum number of tokens|token limit`)
	aboutSchema  = regexp.MustCompile(`(?i)response[_ ]format|schema|structured output|grammar|requested parameters`)
	aboutCredit  = regexp.MustCompile(`(?i)insufficient[_ ](quota|balance)|credit balance`)
	aboutKey     = regexp.MustCompile(`(?i)api[ _]key`)
	aboutImages  = regexp.MustCompile(`(?i)image|vision|multimodal`)
)

func (c *Client) unreachable(err error) error {
	if wrapped, ok := errors.AsType[*url.Error](err); ok {
		err = wrapped.Err
	}
	return &failure{
		kind:   passing,
		cause:  fmt.Sprintf("the connection to the model at %s failed: %s", c.endpoint.url.Host, c.quote(err.Error())),
		remedy: "check the network, the base URL and that the server is running",
	}
}

func (c *Client) refusal(payload []byte, status int, header http.Header, body []byte) error {
	f := &failure{
		cause:      fmt.Sprintf("the model at %s answered %d %s", c.endpoint.url.Host, status, cmp.Or(http.StatusText(status), "Error")),
		retryAfter: header.Get("Retry-After"),
	}
	if message := c.quote(errorMessage(body)); message != "" {
		f.cause += ": " + message
	}
	sent := func(field string) bool { return bytes.Contains(payload, []byte(`,"`+field+`":`)) }
	switch {
	case status == http.StatusUnauthorized, status == http.StatusBadRequest && aboutKey.Match(body):
		f.remedy = "set a valid key in " + c.endpoint.keySource
	case status == http.StatusPaymentRequired, aboutCredit.Match(body):
		return &QuotaError{Cause: f.cause}
	case status == http.StatusForbidden:
		f.remedy = "check that the key in " + c.endpoint.keySource + " may use this model"
	case status == http.StatusTooManyRequests:
		f.kind, f.remedy = passing, "wait, or run fewer steps at once"
	case status == http.StatusRequestEntityTooLarge, aboutContext.Match(body):
		return fmt.Errorf("%w: %s; %s", ErrTooLong, f.cause, contextRemedy)
	case sent("image_url") && aboutImages.Match(body):
		c.omitImages.Store(true)
		return fmt.Errorf("%w: %s", ErrNoImages, f.cause)
	case sent("response_format") && aboutSchema.Match(body):
		f.kind, f.remedy = refusedSchema, "set json_schema: false in config.yaml"
	case sent("tools") && !sent("reasoning_effort") && bytes.Contains(body, []byte("reasoning_effort")):
		f.kind, f.remedy = refusedReasoning, "use another model"
	case status == http.StatusRequestTimeout, status == http.StatusConflict, status >= http.StatusInternalServerError:
		f.kind, f.remedy = passing, "try again later"
	case c.model == "":
		f.remedy = "set PROCTOR_MODEL, and check the base URL, which usually ends in /v1"
	case status == http.StatusNotFound:
		f.remedy = fmt.Sprintf("check the model's name (%s) and the base URL, which usually ends in /v1", c.model)
	default:
		f.remedy = "check PROCTOR_PROVIDER and PROCTOR_MODEL"
	}
	return f
}

// errorMessage digs the reason out of an error: an object, a string, or either in an array.
func errorMessage(body []byte) string {
	var (
		message string
		list    []json.RawMessage
		object  struct{ Error, Message, Detail json.RawMessage }
	)
	switch {
	case json.Unmarshal(body, &message) == nil:
		return message
	case json.Unmarshal(body, &list) == nil && len(list) > 0:
		return errorMessage(list[0])
	case json.Unmarshal(body, &object) == nil:
		for _, inner := range []json.RawMessage{object.Message, object.Error, object.Detail} {
			if len(inner) > 0 {
				return errorMessage(inner)
			}
		}
	}
	return string(body)
}

// quote makes a server's words safe to show; some echo the key.
func (c *Client) quote(s string) string {
	return text.Head(c.masker.Mask(text.Line(s)), maxQuoted)
}
