package check

import (
	"context"
	"crypto/x509"
	"errors"
	"fmt"
	"io"
	"maps"
	"net"
	"net/http"
	"net/http/httptrace"
	"net/netip"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"

	"golang.org/x/net/http/httpguts"

	"github.com/proctor-qa/proctor/coder/sandbox"
	"github.com/proctor-qa/proctor/flow"
	"github.com/proctor-qa/proctor/internal/jq"
	"github.com/proctor-qa/proctor/internal/lazy"
	"github.com/proctor-qa/proctor/internal/text"
	"github.com/proctor-qa/proctor/internal/variable"
	"github.com/proctor-qa/proctor/store"
)

// expand replaces the variables in s with their values, unescaped.
func (r Result) expand(s string) string {
	return variable.Replace(s, func(name, _ string) string { return r.values[name].Text })
}

func (r *Runner) prepareRequest(result Result, watch *sandbox.Watch) (Result, action) {
	method, template := result.Check.Request()
	address, err := r.expandURL(template, result.values)
	if err != nil {
		return result.withStatus(store.Blocked, "%v", err), nil
	}
	body, contentType := result.requestBody()
	request, err := http.NewRequest(method, address, strings.NewReader(body))
	if err != nil || request.URL.Host == "" || request.URL.Scheme != "http" && request.URL.Scheme != "https" {
		return result.withStatus(store.Blocked, "%s is not a URL that starts with http:// or https://; check its variables",
			text.Head(r.mask(address), excerptSize)), nil
	}
	request.Header["User-Agent"] = []string{"proctor"}
	request.Header["Accept"] = []string{"*/*"}
	if contentType != "" {
		request.Header.Set("Content-Type", contentType)
	}
	sent := flow.Check{
		HTTP: method + " " + address, Headers: maps.Clone(result.Check.Headers), Body: flow.Body{Text: body},
	}
	for name, template := range sent.Headers {
		sent.Headers[name] = result.expand(template)
		if !httpguts.ValidHeaderFieldValue(sent.Headers[name]) {
			return result.withStatus(store.Blocked,
				"a variable in the header %s holds a line break or a control character", name), nil
		}
		request.Header.Set(name, sent.Headers[name])
	}
	if user := request.URL.User; user != nil && request.Header.Get("Authorization") == "" {
		password, _ := user.Password()
		request.SetBasicAuth(user.Username(), password)
	}
	request.Host = request.Header.Get("Host")
	result.Command = sent.Command()
	return result, func(ctx context.Context, result Result, _ io.Writer) Result {
		var timesSent atomic.Int32
		try := request.WithContext(withTrace(ctx, watch, &timesSent))
		try.Body, _ = request.GetBody() // It cannot fail for a string.
		result = r.send(try, result)
		result.Dropped = timesSent.Load() > 1 || timesSent.Load() == 1 && result.DownHost != ""
		return result
	}
}

// withTrace has a request count the times that it is sent, and report its connection as the kernel does for a command.
func withTrace(ctx context.Context, watch *sandbox.Watch, sent *atomic.Int32) context.Context {
	trace := &httptrace.ClientTrace{WroteHeaders: func() { sent.Add(1) }}
	if watch != nil && watch.Connect != nil {
		trace.GotConn = func(info httptrace.GotConnInfo) {
			if address, err := netip.ParseAddrPort(info.Conn.RemoteAddr().String()); err == nil {
				watch.Connect(address)
			}
		}
	}
	return httptrace.WithClientTrace(ctx, trace)
}

func (r Result) requestBody() (body, contentType string) {
	c := r.Check
	switch {
	case c.Body.JSON != "":
		return c.Body.MapJSON(func(s string, isKey bool) string {
			if name, only := variable.Only(s); only && !isKey && r.values[name].JSON {
				return r.values[name].Text
			}
			return jq.Encode(r.expand(s))
		}), "application/json"
	case len(c.Form) > 0:
		form := url.Values{}
		for name, value := range c.Form {
			form.Add(r.expand(name), r.expand(value))
		}
		return form.Encode(), "application/x-www-form-urlencoded"
	}
	return r.expand(c.Body.Text), ""
}

var (
	hostOrPort = lazy.Regexp(`^[\w.:\[\]-]*$`)
	userInfo   = lazy.Regexp(`://[^/?#]*@`)
)

// escapeInvalid escapes the bytes that no URL may hold: spaces, control characters and non-ASCII. It also escapes those
// that no path may hold, since net/url would otherwise encode the path anew, and turn %2F into a slash.
func escapeInvalid(address string) string {
	escaped := make([]byte, 0, len(address))
	inQuery := false
	for _, c := range []byte(address) {
		inQuery = inQuery || c == '?'
		if c <= ' ' || c > '~' || !inQuery && strings.IndexByte("\"<>\\^`{|}", c) >= 0 {
			escaped = fmt.Appendf(escaped, "%%%02X", c)
		} else {
			escaped = append(escaped, c)
		}
	}
	return string(escaped)
}

// expandURL replaces the variables in a URL. A variable at the start is itself a URL, and one right after the host
// may be a path. Any other is a single piece of data, and is escaped.
func (r *Runner) expandURL(template string, values map[string]variable.Value) (address string, err error) {
	address = variable.Replace(template, func(name, before string) string {
		value := values[name].Text
		_, afterScheme, _ := strings.Cut(before, "://")
		switch {
		case before == "" && (strings.HasPrefix(template, "$"+name+"/") || strings.HasPrefix(template, "${"+name+"}/")):
			return strings.TrimSuffix(value, "/")
		case before == "":
			return value
		case strings.ContainsAny(before, "?#"):
			return url.QueryEscape(value)
		case strings.Contains(afterScheme, "/") && strings.Trim(value, ".") == "":
			return strings.ReplaceAll(value, ".", "%2E")
		case strings.Contains(afterScheme, "/"):
			return url.PathEscape(value)
		case strings.HasPrefix(value, "/") && afterScheme != "":
			return value
		case strings.Contains(userInfo().FindString(template), name):
			return url.User(value).String()
		case !hostOrPort().MatchString(value) || r.isCaptured(name) && afterScheme != "" && !strings.HasSuffix(before, ":"):
			err = fmt.Errorf("$%s would change the host of the URL; put a / before it", name)
		}
		return value
	})
	return escapeInvalid(address), err
}

func (r *Runner) send(request *http.Request, result Result) Result {
	response, err := r.client.send(request)
	var got *reply
	if err == nil {
		got, err = readReply(response)
		_ = response.Body.Close()
		if cookies := response.Header["Set-Cookie"]; cookies != nil {
			r.client.keepCookies(cookieURL(request), cookies)
			r.save(SavedState{URL: cookieURL(request).String(), Cookies: cookies})
		}
	}
	network, _ := errors.AsType[*net.OpError](err)
	switch {
	case err == nil && got.packedWith != "" && readsBody(result.Check):
		return result.withStatus(store.Blocked,
			"the body is compressed with %s, and cannot be unpacked; send no Range, and no Accept-Encoding but gzip",
			text.Head(got.packedWith, excerptSize))
	case err == nil:
		result.reply = got
		result.Cut = got.truncated
		return result
	case request.Context().Err() != nil:
		return result.withStatus(store.Unverified, "%v", context.Cause(request.Context()))
	case errors.As(err, new(x509.UnknownAuthorityError)):
		return result.withStatus(store.Blocked,
			"the certificate of %s is from an authority that this machine does not trust; set SSL_CERT_FILE to its file",
			request.URL.Host)
	case network != nil && network.Op == "proxyconnect":
		return result.withStatus(store.Blocked,
			"the proxy cannot be reached (%v); mend HTTP_PROXY and HTTPS_PROXY, or add the host to NO_PROXY", network.Err)
	case network != nil && network.Op == "dial":
		return result.withHostDown(request.URL.Host, strings.TrimPrefix(network.Err.Error(), "connect: "))
	}
	return result.withStatus(store.Failed, "the request got no whole reply: %v", err)
}

// routineHeaders say nothing about the product, and are shown only if a check names them.
var routineHeaders = []string{"Connection", "Content-Length", "Date", "Keep-Alive", "Server", "Vary"}

// responseHead returns a response's status line and headers.
func (r *evaluation) responseHead() string {
	return statusLine(r.reply.code) + "\n" + headerLines(r.reply.header, func(name string) bool {
		return !slices.Contains(routineHeaders, name) ||
			slices.ContainsFunc(r.Check.Expect, func(e flow.Expectation) bool { return strings.EqualFold(e.Header, name) })
	})
}

// headerLines returns the headers that pass the test, in order, a value to a line.
func headerLines(header http.Header, isShown func(name string) bool) string {
	names := make([]string, 0, len(header))
	for name := range header {
		if isShown(name) {
			names = append(names, name)
		}
	}
	slices.Sort(names)
	var out strings.Builder
	for _, name := range names {
		for _, value := range header[name] {
			out.WriteString(name + ": " + value + "\n")
		}
	}
	return out.String()
}

func statusLine(status int) string {
	return strings.TrimSpace("HTTP " + strconv.Itoa(status) + " " + http.StatusText(status))
}

// WithoutHeaders shortens a request's output to its status line and its body.
func WithoutHeaders(tool, output string) string {
	head, body, _ := strings.Cut(output, "\n\n")
	if tool != HTTPTool || body == "" {
		return output
	}
	status, _, _ := strings.Cut(head, "\n")
	return status + "\n" + body
}
