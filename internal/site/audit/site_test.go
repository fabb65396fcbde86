package audit

import (
	"context"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/proctor-qa/proctor/store"
)

const (
	shop  = "http://shop.test"
	other = "http://other.test"
	png   = "\x89PNG\r\n\x1a\n"
)

// web is a whole internet behind one loopback server. Only hosts that end in
// .test exist, and no name is ever looked up.
type web struct {
	t      *testing.T
	server *httptest.Server

	mu       sync.Mutex
	handlers map[string]http.HandlerFunc
	requests map[string][]http.Header
}

func newWeb(t *testing.T) *web {
	w := &web{t: t, handlers: map[string]http.HandlerFunc{}, requests: map[string][]http.Header{}}
	w.server = httptest.NewServer(http.HandlerFunc(func(out http.ResponseWriter, r *http.Request) {
		address := "http://" + r.Host
		w.mu.Lock()
		w.requests[address+r.RequestURI] = append(w.requests[address+r.RequestURI], r.Header)
		handler, found := w.handlers[address+r.URL.Path]
		w.mu.Unlock()
		if !found {
			handler = http.NotFound
		}
		handler(out, r)
	}))
	t.Cleanup(w.server.Close)
	return w
}

func absolute(address string) string {
	if strings.HasPrefix(address, "/") {
		return shop + address
	}
	return address
}

func (w *web) handle(address string, handler http.HandlerFunc) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.handlers[absolute(address)] = handler
}

func (w *web) serve(address string, status int, contentType, body string, headers ...string) {
	w.handle(address, func(out http.ResponseWriter, _ *http.Request) {
		out.Header().Set("Content-Type", contentType)
		for pair := range slices.Chunk(headers, 2) {
			out.Header().Set(pair[0], pair[1])
		}
		out.WriteHeader(status)
		_, _ = io.WriteString(out, body)
	})
}

func document(title, body string) string {
	return "<!doctype html><title>" + title + `</title><meta name=description content="Words">` + body
}

func (w *web) page(address, body string) { w.serve(address, 200, "text/html", document(address, body)) }
func (w *web) status(address string, status int) {
	w.serve(address, status, "text/plain", "")
}

func (w *web) redirect(address, to string) {
	w.serve(address, http.StatusMovedPermanently, "text/plain", "", "Location", to)
}

func (w *web) stall(address string) {
	w.handle(address, func(_ http.ResponseWriter, r *http.Request) { <-r.Context().Done() })
}

func (w *web) dial(ctx context.Context, network, address string) (net.Conn, error) {
	host, _, _ := net.SplitHostPort(address)
	if !strings.HasSuffix(host, ".test") {
		lookup := &net.DNSError{Name: host, Err: "no such host", IsNotFound: host != "resolver-down.invalid"}
		return nil, &net.OpError{Op: "dial", Net: network, Err: lookup}
	}
	return new(net.Dialer).DialContext(ctx, network, w.server.Listener.Addr().String())
}

func (w *web) run(options Options) *Outcome {
	w.t.Helper()
	w.mu.Lock()
	clear(w.requests)
	w.mu.Unlock()
	options.Settings.URL, options.Dial = shop, w.dial
	outcome, err := Run(w.t.Context(), options)
	if err != nil {
		w.t.Fatal(err)
	}
	return outcome
}

func (w *web) check(settings store.SiteSettings) *Outcome {
	w.t.Helper()
	return w.run(Options{Settings: settings})
}

func (w *web) asked(address string) []http.Header {
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.requests[absolute(address)]
}

func to(addresses ...string) (markup string) {
	for _, address := range addresses {
		markup += `<a href="` + address + `">link</a>`
	}
	return markup
}

func describe(f *Finding) string {
	return strings.ReplaceAll(fmt.Sprintf("%s %s %s %s", f.Check, f.Severity, f.Page, f.Target), shop, "")
}

func wantFindings(t *testing.T, outcome *Outcome, want ...string) {
	t.Helper()
	var got []string
	for _, f := range outcome.Findings {
		got = append(got, describe(f))
		if f.Hint == "" || f.Title == "" {
			t.Errorf("%+v is not complete", f)
		}
	}
	slices.Sort(got)
	slices.Sort(want)
	if !slices.Equal(got, want) {
		t.Errorf("got:\n%s\nwant:\n%s", strings.Join(got, "\n"), strings.Join(want, "\n"))
	}
}

func wantGap(t *testing.T, outcome *Outcome, words string) {
	t.Helper()
	if gaps := strings.Join(outcome.Gaps, "; "); !strings.Contains(gaps, words) || words == "" && gaps != "" {
		t.Errorf("the gaps are %q; want %q", gaps, words)
	}
}
