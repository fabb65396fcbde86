package browser

import (
	"context"
	"embed"
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"sync"

	"github.com/chromedp/cdproto"
	"github.com/chromedp/cdproto/cdp"
	"github.com/chromedp/cdproto/dom"
	"github.com/chromedp/cdproto/page"
	"github.com/chromedp/cdproto/runtime"
)

const worldName = "proctor"

//go:embed page/timers.js
var timersScript string

//go:embed page/elements.js page/outline.js page/find.js page/controls.js page/watch.js
var scriptFiles embed.FS

// pageScript defines `proctor` in a document.
var pageScript = sync.OnceValue(func() string {
	var script strings.Builder
	for _, name := range []string{"elements", "outline", "find", "controls", "watch"} {
		source, _ := scriptFiles.ReadFile("page/" + name + ".js") // The compiler has checked the names.
		script.Write(source)
	}
	return "(() => {'use strict';\n" + script.String() + "})()"
})

// errDocumentGone means that a frame navigated or was removed. A retry may succeed.
var errDocumentGone = errors.New("the page changed while it was being read")

// frame is a tab's top document, or one inside it.
type frame struct {
	tab *tab
	id  cdp.FrameID
	// owner is the iframe that shows the frame. It is nil for the top document.
	owner *element
}

// element is an element in a frame, by its ref.
type element struct {
	frame frame
	ref   int
}

func (t *tab) top() frame { return frame{tab: t, id: t.id} }

// ensureWorld returns the frame's state. On first use it creates an isolated JavaScript world, which the page cannot
// reach, and loads proctor's script into it.
func (f frame) ensureWorld(ctx context.Context) (frameState, error) {
	var shared *frameState
	var state frameState
	f.tab.session.locked(func() {
		shared = f.tab.frames[f.id]
		if shared != nil {
			state = *shared
		}
	})
	if shared == nil {
		return state, errDocumentGone
	}
	if state.world != 0 {
		return state, nil
	}
	created, err := call(ctx, state.endpoint, page.CreateIsolatedWorld,
		page.CreateIsolatedWorldParams{FrameID: f.id, WorldName: worldName})
	if err != nil {
		return state, f.translateError(err)
	}
	state.world = created.ExecutionContextID
	if err := do(ctx, state.endpoint, runtime.Evaluate,
		runtime.EvaluateParams{Expression: pageScript(), ContextID: state.world}); err != nil {
		return state, f.translateError(err)
	}
	f.tab.session.locked(func() { shared.world = state.world })
	return state, nil
}

// translateError turns a protocol error from Chromium into errDocumentGone, and forgets the frame's world.
func (f frame) translateError(err error) error {
	if _, refused := errors.AsType[*cdproto.Error](err); !refused {
		return err
	}
	f.tab.session.locked(func() {
		if state := f.tab.frames[f.id]; state != nil {
			state.world = 0
		}
	})
	return errDocumentGone
}

// evaluate runs an expression in proctor's world, and decodes its value into result.
func (f frame) evaluate(ctx context.Context, expression string, result any) error {
	state, err := f.ensureWorld(ctx)
	if err != nil {
		return err
	}
	got, err := call(ctx, state.endpoint, runtime.Evaluate, runtime.EvaluateParams{
		Expression: expression, ContextID: state.world, ReturnByValue: new(true), AwaitPromise: new(true),
	})
	if err != nil {
		return f.translateError(err)
	}
	if got.ExceptionDetails == nil {
		return json.Unmarshal(got.Result.Value, result)
	}
	thrown := exceptionText(got.ExceptionDetails)
	// A new process numbers its worlds afresh, so an old number may refer to one without the script.
	if thrown == "ReferenceError: proctor is not defined" {
		return f.translateError(errDetached)
	}
	return errors.New(f.tab.session.browser.shortLine(strings.TrimPrefix(thrown, "Error: ")))
}

// callScript calls one of the functions that page/watch.js exports.
func callScript[T any](ctx context.Context, f frame, function string, args ...any) (T, error) {
	var answer struct {
		Value   T
		LastRef int
	}
	encoded, err := json.Marshal(append([]any{}, args...))
	if err != nil {
		return answer.Value, err
	}
	s := f.tab.session
	err = f.evaluate(ctx, fmt.Sprintf("proctor.call(%q, %d, %s)", function, s.lastRef, encoded), &answer)
	s.lastRef = max(s.lastRef, answer.LastRef)
	return answer.Value, err
}

// node returns the element's DOM node, and the endpoint for commands that take it.
func (e element) node(ctx context.Context) (endpoint, *cdp.Node, error) {
	state, err := e.frame.ensureWorld(ctx)
	if err != nil {
		return state.endpoint, nil, err
	}
	got, err := call(ctx, state.endpoint, runtime.Evaluate,
		runtime.EvaluateParams{Expression: fmt.Sprintf("proctor.elementAt(%d)", e.ref), ContextID: state.world})
	if err != nil {
		return state.endpoint, nil, e.frame.translateError(err)
	}
	defer post(state.endpoint, runtime.ReleaseObject, runtime.ReleaseObjectParams{ObjectID: got.Result.ObjectID})
	described, err := call(ctx, state.endpoint, dom.DescribeNode, dom.DescribeNodeParams{ObjectID: got.Result.ObjectID})
	if err != nil {
		return state.endpoint, nil, e.frame.translateError(err)
	}
	return state.endpoint, described.Node, nil
}

// contentFrame returns the frame that an iframe shows.
func (e element) contentFrame(ctx context.Context) (frame, error) {
	_, node, err := e.node(ctx)
	if err != nil {
		return frame{}, err
	}
	return frame{tab: e.frame.tab, id: node.FrameID, owner: &e}, nil
}

// withContentFrame calls read on the frame that an iframe shows. A frame that is loading or being removed is skipped.
func (e element) withContentFrame(ctx context.Context, read func(frame) error) error {
	content, err := e.contentFrame(ctx)
	if err == nil {
		err = read(content)
	}
	if errors.Is(err, errDocumentGone) {
		return nil
	}
	return err
}
