package provider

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

	"github.com/proctor-qa/proctor/internal/lazy"
	"github.com/proctor-qa/proctor/internal/llm"
	"github.com/proctor-qa/proctor/internal/text"
)

const (
	maxQuoted = 300
	// Anthropic's status for an overload, and Cloudflare's for an origin that took too long.
	statusOverloaded    = 529
	statusOriginTimeout = 524
)

// serverError is an error as the server sent it. Inside a stream, its status may be 200.
type serverError struct {
	status int
	header http.Header
	body   []byte
}

func (r *serverError) Error() string { return "the server answered " + strconv.Itoa(r.status) }

func (r *serverError) matches(pattern func() *regexp.Regexp) bool { return pattern().Match(r.body) }
func (r *serverError) contains(words string) bool                 { return bytes.Contains(r.body, []byte(words)) }

// errorInReply is an error that came with status 200.
func errorInReply(body []byte) *serverError {
	var reply struct{ Error struct{ Code int } }
	_ = json.Unmarshal(body, &reply) // The code is not always a status.
	return &serverError{status: cmp.Or(reply.Error.Code, http.StatusOK), body: body}
}

// mayBeBilled reports whether a gateway gave up while the model may have gone on.
func (r *serverError) mayBeBilled() bool {
	return r.status == http.StatusGatewayTimeout || r.status == statusOriginTimeout
}

// requestError tells the user why a request got no answer, and tells the client whether to retry.
type requestError struct {
	cause, remedy string
	// attempts is how often the request may be made in all. A busy server is waited for instead.
	attempts int
	busy     bool
	// retryAfter is what the server asked for; nil if it did not.
	retryAfter *time.Duration
	// formError is set if the server may have refused only the request's form, so that another dialect could work.
	formError *serverError
	// kind is the exported error that this one counts as, if any.
	kind error
}

func (f *requestError) Error() string {
	if f.kind != nil {
		return fmt.Sprintf("%v: %s; %s", f.kind, f.cause, f.remedy)
	}
	return f.cause + "; " + f.remedy
}

func (f *requestError) Unwrap() error { return f.kind }

var (
	aboutQuota = lazy.Regexp(`(?i)insufficient[_ ](quota|balance|credit|funds)|credit[_ ]balance|(spend|usage)[_ ]limit|` +
		`exceeded_current_quota|billing_(error|hard_limit)|budget[_ ](has been )?exceeded|(?-i:PerDay)`)
	aboutDailyLimit = lazy.Regexp(`(?i)per[- ]day|daily`)
	aboutLoad       = lazy.Regexp(`(?i)overloaded|rate[_ ]limit|slow_down|too_many_requests`)
	aboutKey        = lazy.Regexp(`(?i)api[ _]key`)
	statedWait      = lazy.Regexp(`(?i)(?:"retryDelay":\s*"|(?:try again|retry) (?:in|after) )((?:[\d.]+ ?(?:ms|h|m|s))+)`)
	pageTitle       = lazy.Regexp(`(?is)^\s*<.*?<title[^>]*>([^<]+)`)
)

func (c *Client) connectionError(err error) error {
	if wrapped, ok := errors.AsType[*url.Error](err); ok {
		err = wrapped.Err
	}
	return &requestError{
		attempts: maxAttempts,
		cause:    fmt.Sprintf("the connection to the model at %s failed: %s", c.endpoint.url.Host, c.quote(err.Error())),
		remedy:   "check the network, the base URL and that the server is running",
	}
}

// describeError turns a server's error into a cause and a remedy, and decides whether q is worth sending again.
func (c *Client) describeError(q query, r *serverError) error {
	f := &requestError{cause: "the model at " + c.endpoint.url.Host + " broke off", retryAfter: r.retryAfter()}
	if r.status != http.StatusOK {
		f.cause = fmt.Sprintf("the model at %s answered %d %s",
			c.endpoint.url.Host, r.status, cmp.Or(http.StatusText(r.status), "Error"))
	}
	if message := c.quote(errorMessage(r.body)); message != "" {
		f.cause += ": " + message
	}
	limited := r.status == http.StatusTooManyRequests
	switch {
	case r.header.Get("Location") != "" && r.status/100 == 3:
		f.remedy = fmt.Sprintf(
			"it points to %s, where the key is not sent; if that is the model's address, make it the base URL",
			c.quote(r.header.Get("Location")),
		)
	case r.contains("anthropic-workspace-id"):
		f.remedy = "set ANTHROPIC_WORKSPACE_ID to the workspace that should pay, or add that header under headers in config.yaml"
	case r.status == http.StatusUnauthorized,
		r.status == http.StatusBadRequest && r.matches(aboutKey) && !r.matches(aboutQuota):
		f.remedy = "set a valid key in " + c.endpoint.keySource
	case r.status == http.StatusPaymentRequired, r.matches(aboutQuota):
		return &llm.QuotaError{Cause: f.cause, Resets: r.resetTime()}
	case limited && f.retryAfter != nil && *f.retryAfter > max(c.timeout, shortestQuotaWait),
		limited && f.retryAfter == nil && r.matches(aboutDailyLimit):
		return &llm.QuotaError{Cause: f.cause, Resets: r.resetTime()}
	case r.status == http.StatusForbidden:
		f.remedy = "check that the key in " + c.endpoint.keySource + " may use this model"
	case limited && r.contains("Request too large"):
		f.kind = llm.ErrTooLong
		f.remedy = "set context_tokens in config.yaml below the account's limit for a minute"
	case limited, r.status == http.StatusServiceUnavailable,
		r.status == statusOverloaded, r.status == http.StatusOK && r.matches(aboutLoad):
		f.busy = true
		f.remedy = "try again later, run fewer steps at once, or raise timeouts.model to wait longer"
	case r.mayBeBilled():
		f.attempts = billedAttempts
		f.remedy = "the call may still be billed; raise the gateway's timeout, or try again later"
	default:
		f.formError = r
		c.addRemedy(q, f)
	}
	return f
}

// addRemedy sets the remedy for an error that may be about the request's form.
func (c *Client) addRemedy(q query, f *requestError) {
	switch r := f.formError; {
	case r.status == http.StatusRequestEntityTooLarge, r.matches(aboutContext):
		f.kind = llm.ErrTooLong
		f.remedy = contextRemedy
	case len(q.images) > 0 && r.matches(aboutImages):
		f.kind = llm.ErrNoImages
		f.remedy = "set images: false in config.yaml"
	case q.sendsSchema() && r.matches(aboutSchema):
		f.remedy = "set json_schema: false in config.yaml"
	case r.matches(aboutOutputCap):
		f.remedy = "ask for less output, or use another model"
	case r.status == http.StatusOK, r.status == http.StatusRequestTimeout,
		r.status == http.StatusConflict, r.status >= http.StatusInternalServerError:
		f.attempts = maxAttempts
		f.remedy = "try again later"
	case c.model == "":
		f.remedy = "set PROCTOR_MODEL, and check the base URL, which usually ends in /v1"
	case r.lacksPath() && c.endpoint.api != nil:
		f.remedy = fmt.Sprintf("check the address (%s), and set PROCTOR_API to what it serves: chat, responses or messages",
			c.endpoint.destination(q.api))
	case r.status == http.StatusNotFound:
		f.remedy = fmt.Sprintf("check the model's name (%s) and the base URL, which usually ends in /v1", c.model)
	default:
		f.remedy = "check PROCTOR_PROVIDER and PROCTOR_MODEL, and the key in " + c.endpoint.keySource
	}
}

// retryAfter is the delay that the server asks for, in a header or in its message.
func (r *serverError) retryAfter() *time.Duration {
	spellings := []string{r.header.Get("Retry-After-Ms") + "ms", r.header.Get("Retry-After") + "s"}
	if at, err := http.ParseTime(r.header.Get("Retry-After")); err == nil {
		return new(max(time.Until(at), 0))
	}
	if match := statedWait().FindSubmatch(r.body); match != nil {
		spellings = append(spellings, string(bytes.ReplaceAll(match[1], []byte(" "), nil)))
	}
	for _, spelling := range spellings {
		if wait, err := time.ParseDuration(spelling); err == nil && wait >= 0 {
			return &wait
		}
	}
	return nil
}

// resetTime is when a spent quota comes back, or zero. Gemini names a wait of seconds even for a day's quota.
func (r *serverError) resetTime() time.Time {
	if at := llm.StatedReset(string(r.body), time.Now()); !at.IsZero() {
		return at
	}
	if wait := r.retryAfter(); wait != nil && *wait > shortestQuotaWait {
		return time.Now().Add(*wait)
	}
	return time.Time{}
}

// errorMessage extracts the message from an error's body, which may be an object, a string, or either in an array.
func errorMessage(body []byte) string {
	var (
		message string
		list    []json.RawMessage
		object  struct{ Error, Message, Detail json.RawMessage }
	)
	switch title := pageTitle().FindSubmatch(body); {
	case title != nil:
		return "a web page titled " + string(title[1])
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
