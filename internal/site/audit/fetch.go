package audit

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/cookiejar"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/proctor-qa/proctor/internal/site/htmlscan"
	"github.com/proctor-qa/proctor/internal/site/weburl"
)

const (
	userAgent = "Mozilla/5.0 (compatible; proctor site check)"
	accept    = "text/html,application/xhtml+xml,*/*;q=0.8"
	// lfsPointer begins what a deploy without Git LFS serves in place of an image.
	lfsPointer = "version https://git-lfs"
	// sniffLength is as much as browsers read to tell a type.
	sniffLength = 512
	// drainLength is the most that is read only to keep a connection open.
	drainLength = 64 << 10
	// maxPooledLength keeps a few long pages from making every pooled buffer that long.
	maxPooledLength = 256 << 10
)

type request struct {
	url weburl.URL
	// A request with a contentType is a POST of payload.
	contentType, payload string
	// keepBytes is how much of the body to return.
	keepBytes int64
}

// answer is the result of one request; redirects are not followed.
type answer struct {
	err       error
	status    int
	mediaType string
	isImage   bool
	// isMarkup means that the body starts as HTML does, whatever its type says.
	isMarkup bool
	// maintenanceTitle means that the page's title tells of maintenance.
	maintenanceTitle bool
	// document is set for a page of the site.
	document *htmlscan.Document
	// rendering is set if the page was read in the browser.
	rendering *rendering
	// truncated means that the page or body was longer than its limit.
	truncated bool

	location         weburl.URL
	locationFragment bool
	setsCookie       bool
	retryAfter       time.Duration
}

func (a *answer) ok() bool   { return a.err == nil && a.status/100 == 2 }
func (a *answer) gone() bool { return a.status == http.StatusNotFound || a.status == http.StatusGone }
func (a *answer) html() bool {
	return a.mediaType == "text/html" || a.mediaType == "application/xhtml+xml"
}

func (a *answer) throttled() bool { return a.status == http.StatusTooManyRequests }

func (a *answer) temporary() bool {
	return a.status != http.StatusMovedPermanently && a.status != http.StatusPermanentRedirect
}

func (a *answer) timedOut() bool {
	_, is := errors.AsType[timeoutError](a.err)
	return is
}

// noSuchHost reports whether DNS says that the host does not exist. It is false if the resolver could not be reached,
// or if the missing name is a proxy's.
func (a *answer) noSuchHost() bool {
	operation, _ := errors.AsType[*net.OpError](a.err)
	lookup, is := errors.AsType[*net.DNSError](a.err)
	return is && lookup.IsNotFound && (operation == nil || operation.Op != "proxyconnect")
}

// symptom tells wrong answers apart, without the details that differ from one try to the next.
func (a *answer) symptom() string {
	if a.err != nil {
		return "no answer"
	}
	return strconv.Itoa(a.status)
}

// String completes a sentence that begins with the URL.
func (a *answer) String() string {
	switch {
	case a.err == nil:
		return strings.TrimSpace(fmt.Sprintf("answers %d %s", a.status, http.StatusText(a.status)))
	case a.noSuchHost():
		return "is on a host that does not exist"
	case a.timedOut(), errors.Is(a.err, errRedirectLoop):
		return a.err.Error()
	}
	cause := a.err
	// The outer error names a local port, which differs from run to run.
	if operation, is := errors.AsType[*net.OpError](cause); is {
		cause = operation.Err
	}
	return "cannot be fetched (" + cause.Error() + ")"
}

type timeoutError time.Duration

func (e timeoutError) Error() string {
	return "does not answer in full within " + time.Duration(e).String()
}

// unreadEncodings would make a page look like one with no links, and so with nothing wrong.
var unreadEncodings = []string{"br", "zstd", "deflate"}

var errRedirectLoop = errors.New("redirects without end")

// fetcher makes single requests, with the site's credentials and cookies where they may go.
type fetcher struct {
	scope       *scope
	transport   *http.Transport
	cookies     *cookiejar.Jar
	credentials http.Header
	signedIn    bool
	timeout     time.Duration
	pageLimit   int64
	buffers     sync.Pool
}

func newFetcher(options *Options, scope *scope) *fetcher {
	cookies, _ := cookiejar.New(nil) // It has no way to fail.
	for _, cookie := range options.Cookies {
		cookies.SetCookies(cookie.From, []*http.Cookie{cookie.Cookie})
	}
	return &fetcher{
		scope: scope,
		transport: &http.Transport{
			Proxy:               http.ProxyFromEnvironment,
			DialContext:         options.Dial,
			ForceAttemptHTTP2:   true,
			MaxIdleConns:        options.Settings.Concurrency + 4*offSiteRequests,
			MaxIdleConnsPerHost: options.Settings.Concurrency,
		},
		cookies:     cookies,
		credentials: options.Credentials,
		signedIn:    options.signedIn(),
		timeout:     seconds(options.Settings.TimeoutSeconds),
		pageLimit:   int64(options.Settings.MaxPageMiB) << 20,
		buffers:     sync.Pool{New: func() any { return new(bytes.Buffer) }},
	}
}

func (f *fetcher) fetch(ctx context.Context, r request) (a answer, body []byte) {
	ctx, cancel := context.WithTimeoutCause(ctx, f.timeout, timeoutError(f.timeout))
	defer cancel()
	out := f.newRequest(ctx, r)
	response, err := f.transport.RoundTrip(out)
	if err != nil {
		return answer{err: cmp.Or(context.Cause(ctx), err)}, nil
	}
	defer func() { _ = response.Body.Close() }()

	a = readHeader(r.url, response)
	if a.setsCookie && f.keepsCookies(r.url) {
		f.cookies.SetCookies(out.URL, response.Cookies())
	}
	if a.ok() && a.mediaType != "text/event-stream" {
		body, err = f.readBody(r, response, &a)
		if err != nil {
			a.err = cmp.Or(context.Cause(ctx), err)
		}
	}
	if 0 < response.ContentLength && response.ContentLength <= drainLength {
		_, _ = io.Copy(io.Discard, response.Body)
	}
	return a, body
}

func (f *fetcher) newRequest(ctx context.Context, r request) *http.Request {
	out := &http.Request{
		Method: http.MethodGet,
		URL:    r.url.ForRequest(),
		Header: http.Header{"User-Agent": {userAgent}, "Accept": {accept}},
	}
	if r.keepBytes > 0 {
		out.Header.Set("Accept", "application/json,*/*;q=0.8")
	}
	if r.contentType != "" {
		out.Method = http.MethodPost
		out.Body = io.NopCloser(strings.NewReader(r.payload))
		out.ContentLength = int64(len(r.payload))
		out.Header.Set("Content-Type", r.contentType)
		out.Header.Set("Origin", r.url.Origin())
	}
	if f.scope.trusts(r.url) {
		for name, values := range f.credentials {
			out.Header[name] = values
		}
		out.Host = f.credentials.Get("Host")
		// The transport unpacks a reply only if it chose this header itself.
		out.Header.Del("Accept-Encoding")
	}
	if f.keepsCookies(r.url) {
		for _, cookie := range f.cookies.Cookies(out.URL) {
			out.AddCookie(cookie)
		}
	}
	return out.WithContext(ctx)
}

func readHeader(from weburl.URL, response *http.Response) answer {
	header := response.Header
	a := answer{
		status: response.StatusCode, mediaType: mediaType(header.Get("Content-Type")),
		setsCookie: header.Get("Set-Cookie") != "",
	}
	switch a.status {
	case http.StatusMovedPermanently, http.StatusFound, http.StatusSeeOther,
		http.StatusTemporaryRedirect, http.StatusPermanentRedirect:
		if location := header.Get("Location"); location != "" {
			var err error
			a.location, _, err = from.Resolve(location)
			a.locationFragment = strings.Contains(location, "#")
			if errors.Is(err, weburl.ErrNotWeb) {
				// A redirect to mailto: or to an app arrives as far as can be told.
				a.status = http.StatusNoContent
			}
		}
	case http.StatusTooManyRequests, http.StatusServiceUnavailable:
		after := header.Get("Retry-After")
		if n, err := strconv.ParseUint(after, 10, 31); err == nil {
			a.retryAfter = max(time.Duration(n)*time.Second, time.Millisecond)
		} else if date, err := http.ParseTime(after); err == nil {
			a.retryAfter = max(time.Until(date), time.Millisecond)
		}
	}
	return a
}

func mediaType(contentType string) string {
	name, _, _ := strings.Cut(contentType, ";")
	return strings.ToLower(strings.TrimSpace(name))
}

// readBody reads all of a page, and of anything else only enough to tell its type.
func (f *fetcher) readBody(r request, response *http.Response, a *answer) ([]byte, error) {
	buffer := f.buffers.Get().(*bytes.Buffer)
	defer func() {
		if buffer.Cap() <= maxPooledLength {
			f.buffers.Put(buffer)
		}
	}()
	buffer.Reset()

	_, err := buffer.ReadFrom(io.LimitReader(response.Body, sniffLength))
	sniffed := mediaType(http.DetectContentType(buffer.Bytes()))
	a.mediaType = cmp.Or(a.mediaType, sniffed)
	a.isMarkup = isMarkup(buffer.Bytes(), a.html())
	a.isImage = buffer.Len() > 0 && isPicture(a.mediaType, sniffed) && !bytes.HasPrefix(buffer.Bytes(), []byte(lfsPointer))

	isPage := a.html() && f.scope.crawls(r.url) && r.contentType == ""
	if encoding := response.Header.Get("Content-Encoding"); isPage && slices.Contains(unreadEncodings, encoding) {
		return nil, fmt.Errorf("it is compressed with %s, which was not asked for", encoding)
	}
	limit := r.keepBytes
	if limit == 0 && isPage {
		limit = f.pageLimit
	}
	if limit == 0 && buffer.Len() > 0 {
		return nil, nil // A download or a stream has begun, which is enough.
	}
	if limit == 0 || err != nil {
		return nil, err
	}
	buffer.Grow(int(max(0, min(response.ContentLength, limit))) + bytes.MinRead)
	if _, err := buffer.ReadFrom(io.LimitReader(response.Body, limit+1-int64(buffer.Len()))); err != nil {
		return nil, err
	}
	a.truncated = int64(buffer.Len()) > limit
	if isPage {
		a.document = htmlscan.Scan(htmlscan.Response{
			URL:         r.url,
			ContentType: response.Header.Get("Content-Type"),
			Refresh:     response.Header.Get("Refresh"),
			Robots:      strings.Join(response.Header.Values("X-Robots-Tag"), ","),
			Body:        buffer.Bytes(),
			SignedIn:    f.signedIn,
		})
	}
	if r.keepBytes == 0 {
		return nil, nil
	}
	return bytes.Clone(buffer.Bytes()), nil
}

// isMarkup reports whether a body that starts so cannot be a script or a style sheet.
func isMarkup(start []byte, declaredHTML bool) bool {
	start = bytes.TrimSpace(bytes.TrimPrefix(start, []byte("\uFEFF")))
	// Old scripts and style sheets may open with the mark of a comment.
	if _, rest, closed := bytes.Cut(start, []byte("-->")); bytes.HasPrefix(start, []byte("<!--")) && !declaredHTML {
		return closed && bytes.HasPrefix(bytes.TrimSpace(rest), []byte("<"))
	}
	return bytes.HasPrefix(start, []byte("<"))
}

// isPicture follows browsers, which go by the bytes except for SVG. Formats
// that the sniffer does not know, such as AVIF, show as plain binary data.
func isPicture(declared, sniffed string) bool {
	return declared == "image/svg+xml" || strings.HasPrefix(sniffed, "image/") ||
		strings.HasPrefix(declared, "image/") && sniffed != "text/html" ||
		strings.HasSuffix(declared, "/octet-stream") && sniffed == "application/octet-stream"
}

// keepsCookies reports whether cookies are stored and sent for u. The jar alone would share them between ports and
// subdomains.
func (f *fetcher) keepsCookies(u weburl.URL) bool { return f.scope.trusts(u) || f.scope.crawls(u) }
