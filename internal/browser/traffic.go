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

// These say how long an action waits for a request that it caused. They are needed because a slow answer cannot be
// told from a long poll.
const (
	readRequestWait  = 5 * time.Second
	writeRequestWait = 15 * time.Second
	// slowRequestWait is for a kind of request that has timed out before.
	slowRequestWait = time.Second
	// streamWait is the wait for more of the response to a script's request, or for an answer on a WebSocket.
	streamWait = 500 * time.Millisecond
	// pollRounds is how often one kind of request can be answered in one action before it counts as a poll.
	pollRounds = 3
)

// traffic tracks a tab's requests.
type traffic struct {
	open map[network.RequestID]*request
	// answered counts the finished requests of each kind since the action began.
	answered map[string]int
	// progress grows whenever an awaited request starts or ends.
	progress int
	// socketSentAt is when the page sent on a WebSocket. It is cleared when a message comes back.
	socketSentAt time.Time
	// documentStatus is the HTTP status of the document that is about to be shown.
	documentStatus int
}

type request struct {
	method, url string
	// kind is the same for every round of one poll. It is empty unless a script made the request, or it is for an
	// image.
	kind    string
	frame   cdp.FrameID
	loader  cdp.LoaderID
	awaited bool
	started time.Time
	// lastDataAt is when part of the response last arrived.
	lastDataAt time.Time
	failed     bool
	isScript   bool
}

// beginAction resets the counts. An action does not wait for the requests that were made before it.
func (t *traffic) beginAction() {
	if t.open == nil {
		t.open = map[network.RequestID]*request{}
	}
	for _, r := range t.open {
		r.awaited = false
	}
	t.answered = map[string]int{}
	t.socketSentAt = time.Time{}
}

func (t *traffic) dropFrame(frame cdp.FrameID) {
	maps.DeleteFunc(t.open, func(_ network.RequestID, r *request) bool { return r.frame == frame })
}

// replaceDocument drops the requests of a document that was replaced, since Chromium may never report their end.
func (t *traffic) replaceDocument(frame cdp.FrameID, loader cdp.LoaderID, top bool) {
	maps.DeleteFunc(t.open, func(_ network.RequestID, r *request) bool {
		return (top || r.frame == frame) && r.loader != loader
	})
}

// requestKind returns a key for a request that ignores its query and its numbers, so that a poll's rounds match.
func requestKind(r *network.Request) string {
	address, _, _ := strings.Cut(r.URL, "?")
	var body string
	for _, entry := range r.PostDataEntries {
		body += string(entry.Bytes)
	}
	// In a body, a word with a digit is assumed to be a counter, a time or a random id.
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
		r := &request{
			method: event.Request.Method, url: event.Request.URL,
			frame: event.FrameID, loader: event.LoaderID, started: time.Now(),
			isScript: event.Type == network.ResourceTypeScript,
		}
		switch event.Type {
		case network.ResourceTypeXHR, network.ResourceTypeFetch, network.ResourceTypeImage:
			r.kind = requestKind(event.Request)
			r.awaited = traffic.answered[r.kind] < pollRounds
		case network.ResourceTypeDocument, network.ResourceTypeScript,
			network.ResourceTypeStylesheet, network.ResourceTypeFont:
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
			r.lastDataAt = time.Now()
			if status := int(event.Response.Status); status >= http.StatusBadRequest {
				t.reportFailedRequest(r, status, fmt.Sprint(status))
			} else if event.Type == network.ResourceTypeStylesheet && isDeclaredOtherThanCSS(event.Response) {
				t.session.addRefusal(r.url, refusedByType, false)
			}
		}
	})
	on(message, network.DataReceived, func(event network.EventDataReceived) {
		if r := traffic.open[event.RequestID]; r != nil {
			r.lastDataAt = time.Now()
		}
	})
	on(message, network.LoadingFinished, func(event network.EventLoadingFinished) {
		traffic.finishRequest(event.RequestID)
	})
	on(message, network.LoadingFailed, func(event network.EventLoadingFailed) {
		if r := traffic.open[event.RequestID]; r != nil && !event.Canceled {
			switch {
			case event.CorsErrorStatus != nil && !r.failed:
				t.session.addRefusal(r.url, "CORS: "+string(event.CorsErrorStatus.CorsError), r.isScript)
			case event.BlockedReason == network.BlockedReasonCsp:
				t.session.addRefusal(r.url, refusedByPolicy, r.isScript)
			case event.BlockedReason != "" && !r.failed:
				t.session.addRefusal(r.url, string(event.BlockedReason), r.isScript)
			default:
				t.reportFailedRequest(r, 0, event.ErrorText)
			}
		}
		traffic.finishRequest(event.RequestID)
	})
	switch string(message.Method) {
	case network.WebSocketFrameSent.Method:
		traffic.answered["socket"]++
		if traffic.answered["socket"] <= pollRounds {
			traffic.socketSentAt = time.Now()
		}
	case network.WebSocketFrameReceived.Method:
		if !traffic.socketSentAt.IsZero() {
			traffic.socketSentAt = time.Time{}
			traffic.progress++
		}
	}
}

func (t *tab) reportFailedRequest(r *request, status int, reason string) {
	if !r.failed {
		r.failed = true
		t.session.addProblem(PageIssue{
			Kind: FailedRequest, URL: r.url, Status: status, Text: fmt.Sprintf("%s %s (%s)", r.method, r.url, reason),
			OfScript: r.isScript,
		})
	}
}

func (t *traffic) finishRequest(id network.RequestID) {
	if r := t.open[id]; r != nil && r.awaited {
		t.answered[r.kind]++
		t.progress++
	}
	delete(t.open, id)
}

// pendingRequests lists the requests that the action still waits for. It stops waiting for one that has timed out,
// and records that as an event.
func (t *tab) pendingRequests() (pending []string) {
	s := t.session
	for _, r := range t.traffic.open {
		maxWait := writeRequestWait
		if s.slowRequests[r.kind] {
			maxWait = slowRequestWait
		} else if r.method == http.MethodGet {
			maxWait = readRequestWait
		}
		switch {
		case !r.awaited:
		case r.kind != "" && !r.lastDataAt.IsZero() && time.Since(r.lastDataAt) > streamWait:
			// It is a stream, or the script never read the body.
			r.awaited = false
		case time.Since(r.started) > maxWait:
			r.awaited = false
			s.slowRequests[r.kind] = r.kind != ""
			if !t.loading {
				s.addEvent("not answered yet: %s %s", r.method, s.browser.shortLine(r.url))
			}
		default:
			pending = append(pending, r.method+" "+s.browser.shortLine(r.url))
		}
	}
	if time.Since(t.traffic.socketSentAt) < streamWait {
		pending = append(pending, "a WebSocket")
	}
	slices.Sort(pending)
	return pending
}
