package browser

import (
	"cmp"
	"context"
	"encoding/json"
	"slices"
	"strings"
	"time"

	"github.com/chromedp/cdproto"
	"github.com/chromedp/cdproto/accessibility"
	"github.com/chromedp/cdproto/cdp"
	"github.com/chromedp/cdproto/emulation"
	"github.com/chromedp/cdproto/fetch"
	"github.com/chromedp/cdproto/input"
	"github.com/chromedp/cdproto/inspector"
	"github.com/chromedp/cdproto/log"
	"github.com/chromedp/cdproto/network"
	"github.com/chromedp/cdproto/page"
	"github.com/chromedp/cdproto/runtime"
	"github.com/chromedp/cdproto/security"
	"github.com/chromedp/cdproto/target"
)

// tab is a tab or a popup. The fields after ready are guarded by chromium.stateMu.
type tab struct {
	endpoint endpoint
	session  *session
	id       cdp.FrameID
	opener   *tab
	ready    chan struct{}

	closed  bool
	address string
	// status is the HTTP status of the document's response, or 0 if it had none.
	status int
	// documents counts the documents that the tab has shown.
	documents int
	// navigationRequestedAt is when the page asked to navigate. It is cleared when the navigation starts.
	navigationRequestedAt time.Time
	// loading is set from the start of a navigation until the document is parsed.
	loading bool
	frames  map[cdp.FrameID]*frameState
	// opened lists the tabs that this one opened.
	opened  []cdp.FrameID
	traffic traffic
	chooser *fileChooser
	dragged *input.DragData
}

// frameState says how to reach a frame's document.
type frameState struct {
	endpoint endpoint
	// world is the isolated world that holds proctor's script in that document. It is 0 until it is needed.
	world runtime.ExecutionContextID
}

type fileChooser struct {
	endpoint endpoint
	node     cdp.BackendNodeID
}

func (s *session) addTab(l endpoint, info *target.Info) *tab {
	id := cdp.FrameID(info.TargetID)
	t := &tab{
		endpoint: l, session: s, id: id, ready: make(chan struct{}),
		address: "about:blank", frames: map[cdp.FrameID]*frameState{id: {endpoint: l}},
	}
	if i := slices.IndexFunc(s.tabs, func(each *tab) bool { return each.id == cdp.FrameID(info.OpenerID) }); i >= 0 {
		t.opener = s.tabs[i]
	}
	if from := cmp.Or(t.opener, s.current); from != nil {
		from.opened = append(from.opened, id)
		t.navigationRequestedAt = time.Now()
	}
	t.traffic.beginAction()
	s.tabs = append(s.tabs, t)
	s.current = t
	s.popupRequestedAt = time.Time{}
	go func(chosen tabSettings) {
		defer close(t.ready)
		chosen.apply(l)
		post(l, emulation.SetFocusEmulationEnabled, emulation.SetFocusEmulationEnabledParams{Enabled: true})
		post(l, inspector.Enable, cdp.Empty{})
		// The error is ignored: a tab that fails here also fails its first command.
		_, _ = s.subscribe(l)(s.alive)
	}(s.settings)
	return t
}

// apply sends the settings to a tab. The function that it returns waits until they are in effect.
func (chosen tabSettings) apply(l endpoint) func(context.Context) (cdp.Empty, error) {
	if chosen.insecure {
		post(l, security.SetIgnoreCertificateErrors, security.SetIgnoreCertificateErrorsParams{Ignore: true})
	}
	return post(l, emulation.SetDeviceMetricsOverride,
		emulation.SetDeviceMetricsOverrideParams{Width: chosen.width, Height: chosen.height, DeviceScaleFactor: 1})
}

// subscribe enables the events of a paused target, and then resumes it. The commands are sent without waiting, since
// a paused target may not answer.
func (s *session) subscribe(l endpoint) func(context.Context) (cdp.Empty, error) {
	post(l, page.Enable, page.EnableParams{})
	post(l, runtime.Enable, cdp.Empty{})
	post(l, log.Enable, cdp.Empty{})
	post(l, network.Enable, network.EnableParams{MaxTotalBufferSize: new(int64(0)), MaxPostDataSize: new(int64(1024))})
	// Without this, Chromium builds the page's accessibility tree anew for each role and name.
	post(l, accessibility.Enable, cdp.Empty{})
	post(l, page.SetInterceptFileChooserDialog, page.SetInterceptFileChooserDialogParams{Enabled: true})
	post(l, page.AddScriptToEvaluateOnNewDocument, page.AddScriptToEvaluateOnNewDocumentParams{Source: timersScript})
	if s.browser.options.Headers != nil {
		post(l, network.SetBypassServiceWorker, network.SetBypassServiceWorkerParams{Bypass: true})
		post(l, fetch.Enable, fetch.EnableParams{})
	}
	post(l, target.SetAutoAttach, autoAttachParams("iframe"))
	return post(l, runtime.RunIfWaitingForDebugger, cdp.Empty{})
}

func (t *tab) awaitReady(ctx context.Context) error {
	select {
	case <-t.ready:
		return nil
	case <-ctx.Done():
		return context.Cause(ctx)
	}
}

// The methods below are called with chromium.stateMu held.

func (t *tab) addFrameProcess(l endpoint, info *target.Info) {
	t.frames[cdp.FrameID(info.TargetID)] = &frameState{endpoint: l}
	go t.session.subscribe(l)
}

func (t *tab) detach(session target.SessionID) {
	if session == t.endpoint.session {
		t.session.removeTab(t)
		return
	}
	for id, state := range t.frames {
		if state.endpoint.session == session {
			delete(t.frames, id)
			t.traffic.dropFrame(id)
		}
	}
}

func (t *tab) onEvent(from endpoint, message *cdproto.Message) {
	switch message.Method.Domain() {
	case "Network":
		t.onNetworkEvent(message)
	case "Fetch":
		t.onPausedRequest(from, message)
	case "Log":
		on(message, log.EntryAdded, t.onLogEntry)
	case "Runtime":
		t.onScriptEvent(message)
	case "Page":
		t.onFrameEvent(from, message)
		t.onPromptEvent(from, message)
	}
	on(message, input.DragIntercepted, func(event input.EventDragIntercepted) { t.dragged = event.Data })
	if string(message.Method) == inspector.TargetCrashed.Method && from == t.endpoint {
		t.session.end(ErrCrashed)
	}
}

// userNavigations are the reasons for which a frame's navigation is reported. They leave out frames that a page loads
// by itself, such as advertisements.
var userNavigations = []page.ClientNavigationReason{
	page.ClientNavigationReasonAnchorClick, page.ClientNavigationReasonFormSubmissionGet,
	page.ClientNavigationReasonFormSubmissionPost,
}

func (t *tab) onFrameEvent(from endpoint, message *cdproto.Message) {
	on(message, page.FrameAttached, func(event page.EventFrameAttached) {
		if t.frames[event.FrameID] == nil {
			t.frames[event.FrameID] = &frameState{endpoint: from}
		}
	})
	on(message, page.FrameDetached, func(event page.EventFrameDetached) {
		if event.Reason == page.FrameDetachedReasonRemove {
			delete(t.frames, event.FrameID)
			t.traffic.dropFrame(event.FrameID)
		}
	})
	on(message, page.FrameRequestedNavigation, func(event page.EventFrameRequestedNavigation) {
		switch {
		case event.Disposition != page.ClientNavigationDispositionCurrentTab:
			t.session.popupRequestedAt = time.Now()
		case event.FrameID == t.id:
			t.navigationRequestedAt = time.Now()
		case slices.Contains(userNavigations, event.Reason):
			t.session.addEvent("frame: went to %s", t.session.browser.shortLine(event.URL))
		}
	})
	on(message, page.FrameStartedLoading, func(event page.EventFrameStartedLoading) {
		if event.FrameID == t.id {
			t.navigationRequestedAt = time.Time{}
			t.loading = true
		}
	})
	on(message, page.FrameNavigated, func(event page.EventFrameNavigated) { t.onNewDocument(from, event.Frame) })
	on(message, page.NavigatedWithinDocument, func(event page.EventNavigatedWithinDocument) {
		if event.FrameID == t.id {
			t.address = event.URL
			t.navigationRequestedAt = time.Time{}
		}
	})
	on(message, page.DomContentEventFired, func(page.EventDomContentEventFired) {
		t.loading = t.loading && from != t.endpoint
	})
	on(message, page.FrameStoppedLoading, func(event page.EventFrameStoppedLoading) {
		t.loading = t.loading && event.FrameID != t.id
	})
}

func (t *tab) onNewDocument(from endpoint, frame *cdp.Frame) {
	t.traffic.replaceDocument(frame.ID, frame.LoaderID, frame.ID == t.id)
	if frame.ID != t.id {
		t.frames[frame.ID] = &frameState{endpoint: from}
		return
	}
	t.frames = map[cdp.FrameID]*frameState{t.id: {endpoint: from}}
	t.address = cmp.Or(frame.UnreachableURL, frame.URL+frame.URLFragment)
	t.status = t.traffic.documentStatus
	t.traffic.documentStatus = 0
	t.navigationRequestedAt = time.Time{}
	t.loading = true
	t.documents++
	t.session.pendingStorage = slices.DeleteFunc(t.session.pendingStorage, func(each savedStorage) bool {
		return each.Origin == frame.SecurityOrigin
	})
}

// onPromptEvent handles popups, file choosers and dialogs, which would otherwise wait for a person.
func (t *tab) onPromptEvent(from endpoint, message *cdproto.Message) {
	s := t.session
	on(message, page.WindowOpen, func(page.EventWindowOpen) { s.popupRequestedAt = time.Now() })
	on(message, page.FileChooserOpened, func(event page.EventFileChooserOpened) {
		t.chooser = &fileChooser{from, event.BackendNodeID}
	})
	on(message, page.JavascriptDialogOpening, func(event page.EventJavascriptDialogOpening) {
		asks := event.Type == page.DialogTypeConfirm || event.Type == page.DialogTypePrompt
		accept, outcome := true, "accepted"
		switch {
		case s.dialogs.choice == "dismiss":
			accept, outcome = false, "dismissed"
		case s.dialogs.choice == "" && asks:
			accept, outcome = false, "dismissed (to accept it, pass --dialog accept)"
		}
		s.addEvent("dialog: %s %s %s", event.Type, s.browser.quote(event.Message), outcome)
		go post(from, page.HandleJavaScriptDialog,
			page.HandleJavaScriptDialogParams{Accept: accept, PromptText: cmp.Or(s.dialogs.answer, event.DefaultPrompt)})
	})
}

func (t *tab) onScriptEvent(message *cdproto.Message) {
	on(message, runtime.ExceptionThrown, func(event runtime.EventExceptionThrown) {
		t.session.addProblem(PageIssue{
			Kind: PageError, URL: event.ExceptionDetails.URL, Text: exceptionText(event.ExceptionDetails),
		})
	})
	on(message, runtime.ConsoleAPICalled, func(event runtime.EventConsoleAPICalled) {
		if event.Type != runtime.ConsoleAPICalledTypeError {
			return
		}
		var words []string
		for _, argument := range event.Args {
			words = append(words, objectText(argument))
		}
		t.session.addProblem(PageIssue{Kind: ConsoleError, Text: strings.Join(words, " ")})
	})
}

func exceptionText(details *runtime.ExceptionDetails) string {
	if details.Exception == nil {
		return details.Text
	}
	return objectText(details.Exception)
}

// objectText returns a script's value as text, without an error's stack.
func objectText(object *runtime.RemoteObject) string {
	var plain string
	if json.Unmarshal(object.Value, &plain) == nil && object.Type == runtime.RemoteObjectTypeString {
		return plain
	}
	description, _, _ := strings.Cut(object.Description, "\n    at ")
	return cmp.Or(description, string(object.Value), string(object.Type))
}
