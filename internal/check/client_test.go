package check

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/proctor-qa/proctor/flow"
	"github.com/proctor-qa/proctor/internal/variable"
)

// newEchoServer sets a cookie at /in, and answers other requests with what they held.
func newEchoServer(t *testing.T) *httptest.Server {
	t.Helper()
	var requests atomic.Int32
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		switch r.URL.Path {
		case "/in":
			http.SetCookie(w, &http.Cookie{Name: "a", Value: "1"})
		case "/json":
			_, _ = io.WriteString(w, "{}")
		case "/odd":
			w.Header().Set("Location", "http://[broken")
			w.WriteHeader(http.StatusFound)
		default:
			user, password, _ := r.BasicAuth()
			body, _ := io.ReadAll(r.Body)
			_, _ = fmt.Fprintf(w, "%d [%s] [%s/%s] [%s]", requests.Add(1), r.Header.Get("Cookie"), user, password, body)
		}
	}))
	t.Cleanup(server.Close)
	return server
}

func TestWhatARequestCarries(t *testing.T) {
	t.Parallel()
	for source, want := range map[string]string{
		`[{http: 'http://bo:p%40w@$HOST/', contains: [bo/p@w]}]`:                                              "passed",
		`[{http: 'http://bo:pw@$HOST/', headers: {Authorization: Bearer x}, contains: ['[/]']}]`:              "passed",
		`[{http: 'http://$HOST/odd', expect: [{status: 302}, {header: Location, equals: 'http://[broken'}]}]`: "passed",
		`[{http: 'https://$HOST/'}]`: "failed server gave HTTP response to HTTPS client",
		`[{http: 'http://$HOST/in'}, {http: 'POST http://$HOST/', body: b, within: 1m, contains: ['3 [a=1] [/] [b]']}]`: "passed",
		`[{http: 'http://$HOST/in', headers: {Host: shop.test}}, {http: 'http://$HOST/', contains: ['1 [] ']}]`:         "passed",
	} {
		host := strings.TrimPrefix(newEchoServer(t).URL, "http://")
		wantResult(t, source, runAll(t, source, "HOST="+host), want)
	}
}

func TestARestoredCookieGoesToTheHostThatWasAskedFor(t *testing.T) {
	t.Parallel()
	address := newEchoServer(t).URL
	headers := map[string]string{"Host": "shop.test"}
	unmasked := func(s string) string { return s }
	var saved []SavedState
	first := New(unmasked, func(string, string) {}, func(piece SavedState) { saved = append(saved, piece) })
	defer first.Close()
	first.Run(t.Context(), Task{Check: flow.Check{HTTP: address + "/in", Headers: headers}})
	second := New(unmasked, func(string, string) {}, nil)
	defer second.Close()
	second.Restore(saved)
	again := flow.Check{HTTP: address, Headers: headers, Contains: []string{"[a=1]"}}
	wantResult(t, "the request after a restore", second.Run(t.Context(), Task{Check: again}), "passed")
}

func TestOnlyAPlainCaptureThatWasMadeAgainIsReplaced(t *testing.T) {
	t.Parallel()
	type values = map[string]variable.Value
	later := SavedState{Captured: values{"NEXT": {Text: "2"}}}
	for name, c := range map[string]struct {
		earlier SavedState
		want    bool
	}{
		"the same name": {SavedState{Captured: values{"NEXT": {Text: "1"}}}, true},
		"another name":  {SavedState{Captured: values{"NEXT": {Text: "1"}, "ID": {Text: "1"}}}, false},
		"a secret":      {SavedState{Captured: values{"NEXT": {Text: "1", Secret: true}}}, false},
		"a token in it": {SavedState{Captured: values{"NEXT": {Text: "/next?token=Zq81kfLw02mxPa77"}}}, false},
		"a cookie":      {SavedState{Cookies: []string{"a=1"}}, false},
	} {
		if got := later.Replaces(c.earlier); got != c.want {
			t.Errorf("%s: replaced is %t", name, got)
		}
	}
}

func TestAReplyThatCameBeforeACancelStillCounts(t *testing.T) {
	t.Parallel()
	address := newEchoServer(t).URL
	endless := flow.Expectation{JSON: new("until(false; .)")}
	for want, expect := range map[string][]flow.Expectation{
		"passed":                            {{Status: flow.Statuses{200}}},
		"failed the status is 200, not 201": {{Status: flow.Statuses{201}}, endless},
		"unverified context canceled":       {endless},
	} {
		r := New(func(s string) string { return s }, func(string, string) {}, nil)
		ctx, cancel := context.WithCancel(t.Context())
		started := r.Start(ctx, Task{Check: flow.Check{HTTP: address + "/json", Expect: expect}})
		cancel()
		wantResult(t, want, started.Finish(ctx), want)
		r.Close()
	}
}
