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
	"github.com/chromedp/cdproto/network"
	"github.com/chromedp/cdproto/page"
	"github.com/chromedp/cdproto/runtime"
	"github.com/chromedp/cdproto/security"
	"github.com/chromedp/cdproto/target"
)

// tab is a tab or popup. Its fields after ready are guarded by chromium.state.
type tab struct {
	link    link
	session *session
	id      cdp.FrameID
	opener  *tab
	ready   chan struct{}

	closed  bool
	address string
	// status is that of the document's response; 0 if it had none.
	status int
	// documents counts the documents that the tab has shown.
	documents int
	// navigationDue is when the page asked to navigate, until the navigation starts.
	navigationDue time.Time
	// loading lasts from then until the document is parsed.
	loading bool
	frames  map[cdp.FrameID]*frameState
	// opened lists the tabs that this one opened.
	opened  []cdp.FrameID
	traffic traffic
	chooser *fileChooser
	dragged *input.DragData
}

// frameState says where a frame's document lives.
type frameState struct {
	link link
	// world is proctor's script in that document; 0 until it is needed.
	world runtime.ExecutionContextID
}

type fileChooser struct {
	link link
	node cdp.BackendNodeID
}

func (s *session) addTab(l link, info *target.Info) *tab {
	id := cdp.FrameID(info.TargetID)
	t := &tab{link: l, session: s, id: id, ready: make(chan struct{}), address: "about:blank", frames: map[cdp.FrameID]*frameState{id: {link: l}}}
	if i := slices.IndexFunc(s.tabs, func(each *tab) bool { return each.id == cdp.FrameID(info.OpenerID) }); i >= 0 {
		t.opener = s.tabs[i]
	}
	if from := cmp.Or(t.opener, s.current); from != nil {
		from.opened, t.navigationDue = append(from.opened, id), time.Now()
	}
	t.traffic.begin()
	s.tabs, s.current, s.popupDue = append(s.tabs, t), t, time.Time{}
	go func(chosen settings) {
		defer close(t.ready)
		chosen.apply(l)
		post(l, emulation.SetFocusEmulationEnabled, emulation.SetFocusEmulationEnabledParams{Enabled: true})
		post(l, inspector.Enable, cdp.Empty{})
		// A tab that fails here fails its first command too.
		_, _ = s.listen(l)(s.alive)
	}(s.settings)
	return t
}

// apply returns a function that waits until the settings hold.
func (chosen settings) apply(l link) func(context.Context) (cdp.Empty, error) {
	if chosen.insecure {
		post(l, security.SetIgnoreCertificateErrors, security.SetIgnoreCertificateErrorsParams{Ignore: true})
	}
	return post(l, emulation.SetDeviceMetricsOverride, emulation.SetDeviceMetricsOverrideParams{Width: chosen.width, Height: chosen.height, DeviceScaleFactor: 1})
}

// listen asks for a held target's events, and lets it run. A held target may not answer until then.
func (s *session) listen(l link) func(context.Context) (cdp.Empty, error) {
	post(l, page.Enable, page.EnableParams{})
	post(l, runtime.Enable, cdp.Empty{})
	post(l, network.Enable, network.EnableParams{MaxTotalBufferSize: new(int64(0)), MaxPostDataSize: new(int64(1024))})
	// Without this, Chromium builds the page's accessibility tree anew for each role and name.
	post(l, accessibility.Enable, cdp.Empty{})
	post(l, page.SetInterceptFileChooserDialog, page.SetInterceptFileChooserDialogParams{Enabled: true})
	post(l, page.AddScriptToEvaluateOnNewDocument, page.AddScriptToEvaluateOnNewDocumentParams{Source: timersScript})
	if s.browser.options.Headers != nil {
		post(l, network.SetBypassServiceWorker, network.SetBypassServiceWorkerParams{Bypass: true})
		post(l, fetch.Enable, fetch.EnableParams{})
	}
	post(l, target.SetAutoAttach, attachTo("iframe"))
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

// The methods below are called with chromium.state held.

func (t *tab) addFrameProcess(l link, info *target.Info) {
	t.frames[cdp.FrameID(info.TargetID)] = &frameState{link: l}
	go t.session.listen(l)
}

func (t *tab) detach(session target.SessionID) {
	if session == t.link.session {
		t.session.removeTab(t)
		return
	}
	for id, state := range t.frames {
		if state.link.session == session {
			delete(t.frames, id)
			t.traffic.forget(id)
		}
	}
}

func (t *tab) onEvent(from link, message *cdproto.Message) {
	switch message.Method.Domain() {
	case "Network":
		t.onNetworkEvent(message)
	case "Fetch":
		t.onPausedRequest(from, message)
	case "Runtime":
		t.onScriptEvent(message)
	case "Page":
		t.onFrameEvent(from, message)
		t.onPromptEvent(from, message)
	}
	on(message, input.DragIntercepted, func(event input.EventDragIntercepted) { t.dragged = event.Data })
	if string(message.Method) == inspector.TargetCrashed.Method && from == t.link {
		t.session.end(ErrCrashed)
	}
}

// byUser leaves out the frames that a page loads by itself, such as advertisements.
var byUser = []page.ClientNavigationReason{
	page.ClientNavigationReasonAnchorClick, page.ClientNavigationReasonFormSubmissionGet, page.ClientNavigationReasonFormSubmissionPost,
}

func (t *tab) onFrameEvent(from link, message *cdproto.Message) {
	on(message, page.FrameAttached, func(event page.EventFrameAttached) {
		if t.frames[event.FrameID] == nil {
			t.frames[event.FrameID] = &frameState{link: from}
		}
	})
	on(message, page.FrameDetached, func(event page.EventFrameDetached) {
		if event.Reason == page.FrameDetachedReasonRemove {
			delete(t.frames, event.FrameID)
			t.traffic.forget(event.FrameID)
		}
	})
	on(message, page.FrameRequestedNavigation, func(event page.EventFrameRequestedNavigation) {
		switch {
		case event.Disposition != page.ClientNavigationDispositionCurrentTab:
			t.session.popupDue = time.Now()
		case event.FrameID == t.id:
			t.navigationDue = time.Now()
		case slices.Contains(byUser, event.Reason):
			t.session.note("frame: went to %s", t.session.browser.brief(event.URL))
		}
	})
	on(message, page.FrameStartedLoading, func(event page.EventFrameStartedLoading) {
		if event.FrameID == t.id {
			t.navigationDue, t.loading = time.Time{}, true
		}
	})
	on(message, page.FrameNavigated, func(event page.EventFrameNavigated) { t.onNewDocument(from, event.Frame) })
	on(message, page.NavigatedWithinDocument, func(event page.EventNavigatedWithinDocument) {
		if event.FrameID == t.id {
			t.address, t.navigationDue = event.URL, time.Time{}
		}
	})
	on(message, page.DomContentEventFired, func(page.EventDomContentEventFired) { t.loading = t.loading && from != t.link })
	on(message, page.FrameStoppedLoading, func(event page.EventFrameStoppedLoading) { t.loading = t.loading && event.FrameID != t.id })
}

func (t *tab) onNewDocument(from link, frame *cdp.Frame) {
	t.traffic.replaceDocument(frame.ID, frame.LoaderID, frame.ID == t.id)
	if frame.ID != t.id {
		t.frames[frame.ID] = &frameState{link: from}
		return
	}
	t.frames = map[cdp.FrameID]*frameState{t.id: {link: from}}
	t.address, t.status = cmp.Or(frame.UnreachableURL, frame.URL+frame.URLFragment), t.traffic.documentStatus
	t.traffic.documentStatus = 0
	t.navigationDue, t.loading = time.Time{}, true
	t.documents++
	t.session.unseeded = slices.DeleteFunc(t.session.unseeded, func(each savedStorage) bool { return each.Origin == frame.SecurityOrigin })
}

// onPromptEvent handles what would wait for a person.
func (t *tab) onPromptEvent(from link, message *cdproto.Message) {
	s := t.session
	on(message, page.WindowOpen, func(page.EventWindowOpen) { s.popupDue = time.Now() })
	on(message, page.FileChooserOpened, func(event page.EventFileChooserOpened) { t.chooser = &fileChooser{from, event.BackendNodeID} })
	on(message, page.JavascriptDialogOpening, func(event page.EventJavascriptDialogOpening) {
		asks := event.Type == page.DialogTypeConfirm || event.Type == page.DialogTypePrompt
		accept, outcome := true, "accepted"
		switch {
		case s.dialogs.choice == "dismiss":
			accept, outcome = false, "dismissed"
		case s.dialogs.choice == "" && asks:
			accept, outcome = false, "dismissed (to accept it, pass --dialog accept)"
		}
		s.note("dialog: %s %s %s", event.Type, s.browser.quote(event.Message), outcome)
		go post(from, page.HandleJavaScriptDialog, page.HandleJavaScriptDialogParams{Accept: accept, PromptText: cmp.Or(s.dialogs.answer, event.DefaultPrompt)})
	})
}

func (t *tab) onScriptEvent(message *cdproto.Message) {
	on(message, runtime.ExceptionThrown, func(event runtime.EventExceptionThrown) {
		t.session.addProblem(Problem{Kind: PageError, URL: event.ExceptionDetails.URL, Text: exceptionText(event.ExceptionDetails)})
	})
	on(message, runtime.ConsoleAPICalled, func(event runtime.EventConsoleAPICalled) {
		if event.Type != runtime.ConsoleAPICalledTypeError {
			return
		}
		var words []string
		for _, argument := range event.Args {
			words = append(words, objectText(argument))
		}
		t.session.addProblem(Problem{Kind: ConsoleError, Text: strings.Join(words, " ")})
	})
}

func exceptionText(details *runtime.ExceptionDetails) string {
	if details.Exception == nil {
		return details.Text
	}
	return objectText(details.Exception)
}

// objectText words a script's value, without an error's stack.
func objectText(object *runtime.RemoteObject) string {
	var plain string
	if json.Unmarshal(object.Value, &plain) == nil && object.Type == runtime.RemoteObjectTypeString {
		return plain
	}
	description, _, _ := strings.Cut(object.Description, "\n    at ")
	return cmp.Or(description, string(object.Value), string(object.Type))
}
