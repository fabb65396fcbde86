package browser

import (
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strings"
	"time"
	"unicode"

	"github.com/chromedp/cdproto"
	"github.com/chromedp/cdproto/cdp"
	"github.com/chromedp/cdproto/network"
)

// How long an action waits for a request that it caused. No wait can tell a slow answer from a long poll.
const (
	readPatience  = 5 * time.Second
	writePatience = 15 * time.Second
	// slowPatience is for a kind of request that has outlasted its patience before.
	slowPatience = time.Second
	// streamPatience is for more of a script's response, or for an answer on a WebSocket.
	streamPatience = 500 * time.Millisecond
	// pollRounds is how often one kind of request can be answered in one action before it counts as a poll.
	pollRounds = 3
)

// traffic is a tab's requests.
type traffic struct {
	open map[network.RequestID]*request
	// answered counts each kind of request since the action began.
	answered map[string]int
	// progress grows whenever an awaited request starts or ends.
	progress int
	// socketAsked is when the page sent on a WebSocket, until something comes back.
	socketAsked time.Time
	// documentStatus is that of the document about to be shown.
	documentStatus int
}

type request struct {
	method, url string
	// kind is the same for the rounds of one poll; "" unless the request is a script's own, or for an image.
	kind    string
	frame   cdp.FrameID
	loader  cdp.LoaderID
	awaited bool
	started time.Time
	// heard is when the response last made progress.
	heard  time.Time
	failed bool
}

// begin starts an action, which waits for none of the requests that came before it.
func (t *traffic) begin() {
	if t.open == nil {
		t.open = map[network.RequestID]*request{}
	}
	for _, r := range t.open {
		r.awaited = false
	}
	t.answered, t.socketAsked = map[string]int{}, time.Time{}
}

func (t *traffic) forget(frame cdp.FrameID) {
	maps.DeleteFunc(t.open, func(_ network.RequestID, r *request) bool { return r.frame == frame })
}

// replaceDocument drops the requests of a document that has gone, whose ends may never be reported.
func (t *traffic) replaceDocument(frame cdp.FrameID, loader cdp.LoaderID, top bool) {
	maps.DeleteFunc(t.open, func(_ network.RequestID, r *request) bool { return (top || r.frame == frame) && r.loader != loader })
}

func kindOf(r *network.Request) string {
	address, _, _ := strings.Cut(r.URL, "?")
	var body string
	for _, entry := range r.PostDataEntries {
		body += string(entry.Bytes)
	}
	// In a body, a word with a digit is taken for a counter, a time or a random id.
	words := strings.FieldsFunc(body, func(r rune) bool { return !unicode.IsLetter(r) && !unicode.IsDigit(r) && r != '-' })
	words = slices.DeleteFunc(words, func(word string) bool { return strings.ContainsFunc(word, unicode.IsDigit) })
	return strings.Join(slices.Concat([]string{r.Method}, strings.FieldsFunc(address, unicode.IsDigit), words), " ")
}

func (t *tab) onNetworkEvent(message *cdproto.Message) {
	traffic := &t.traffic
	on(message, network.RequestWillBeSent, func(event network.EventRequestWillBeSent) {
		if !strings.HasPrefix(event.Request.URL, "http") || strings.HasSuffix(event.Request.URL, "/favicon.ico") {
			return
		}
		r := &request{method: event.Request.Method, url: event.Request.URL, frame: event.FrameID, loader: event.LoaderID, started: time.Now()}
		switch event.Type {
		case network.ResourceTypeXHR, network.ResourceTypeFetch, network.ResourceTypeImage:
			r.kind = kindOf(event.Request)
			r.awaited = traffic.answered[r.kind] < pollRounds
		case network.ResourceTypeDocument, network.ResourceTypeScript, network.ResourceTypeStylesheet, network.ResourceTypeFont:
			// A worker's script has no loader, and its end is reported to the worker.
			r.awaited = event.LoaderID != ""
		default:
		}
		traffic.open[event.RequestID] = r
		if r.awaited {
			traffic.progress++
		}
	})
	on(message, network.ResponseReceived, func(event network.EventResponseReceived) {
		if event.Type == network.ResourceTypeDocument && event.FrameID == t.id {
			traffic.documentStatus = int(event.Response.Status)
		}
		if r := traffic.open[event.RequestID]; r != nil {
			r.heard = time.Now()
			if status := int(event.Response.Status); status >= http.StatusBadRequest {
				t.fail(r, status, fmt.Sprint(status))
			}
		}
	})
	on(message, network.DataReceived, func(event network.EventDataReceived) {
		if r := traffic.open[event.RequestID]; r != nil {
			r.heard = time.Now()
		}
	})
	on(message, network.LoadingFinished, func(event network.EventLoadingFinished) { traffic.end(event.RequestID) })
	on(message, network.LoadingFailed, func(event network.EventLoadingFailed) {
		if r := traffic.open[event.RequestID]; r != nil && !event.Canceled {
			reason := event.ErrorText
			if event.CorsErrorStatus != nil {
				reason = "refused by CORS: " + string(event.CorsErrorStatus.CorsError)
			} else if event.BlockedReason != "" {
				reason = "blocked: " + string(event.BlockedReason)
			}
			t.fail(r, 0, reason)
		}
		traffic.end(event.RequestID)
	})
	switch string(message.Method) {
	case network.WebSocketFrameSent.Method:
		if traffic.answered["socket"]++; traffic.answered["socket"] <= pollRounds {
			traffic.socketAsked = time.Now()
		}
	case network.WebSocketFrameReceived.Method:
		if !traffic.socketAsked.IsZero() {
			traffic.socketAsked = time.Time{}
			traffic.progress++
		}
	}
}

func (t *tab) fail(r *request, status int, reason string) {
	if !r.failed {
		r.failed = true
		t.session.addProblem(Problem{Kind: FailedRequest, URL: r.url, Status: status, Text: fmt.Sprintf("%s %s (%s)", r.method, r.url, reason)})
	}
}

func (t *traffic) end(id network.RequestID) {
	if r := t.open[id]; r != nil && r.awaited {
		t.answered[r.kind]++
		t.progress++
	}
	delete(t.open, id)
}

// pendingRequests lists what the action still waits for. It gives up on a request that has had its time, and notes that.
func (t *tab) pendingRequests() (pending []string) {
	s := t.session
	for _, r := range t.traffic.open {
		patience := writePatience
		if s.slow[r.kind] {
			patience = slowPatience
		} else if r.method == http.MethodGet {
			patience = readPatience
		}
		switch {
		case !r.awaited:
		case r.kind != "" && !r.heard.IsZero() && time.Since(r.heard) > streamPatience:
			// It is a stream, or the script never read the body.
			r.awaited = false
		case time.Since(r.started) > patience:
			r.awaited = false
			s.slow[r.kind] = r.kind != ""
			if !t.loading {
				s.note("not answered yet: %s %s", r.method, s.browser.brief(r.url))
			}
		default:
			pending = append(pending, r.method+" "+s.browser.brief(r.url))
		}
	}
	if time.Since(t.traffic.socketAsked) < streamPatience {
		pending = append(pending, "a WebSocket")
	}
	slices.Sort(pending)
	return pending
}
