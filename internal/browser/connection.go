package browser

import (
	"context"
	"fmt"
	"sync"

	"github.com/chromedp/cdproto"
	"github.com/chromedp/cdproto/cdp"
	"github.com/chromedp/cdproto/cdp/jsonv2"
	"github.com/chromedp/cdproto/target"
	"github.com/chromedp/chromedp"
)

// connection carries commands and events over Chromium's pipe. chromedp's own targets are not used, since they miss
// the first requests of popups and cross-site frames, and do not keep different kinds of event in order.
type connection struct {
	pipe *chromedp.PipeConn
	// alive is cancelled with ErrCrashed when the pipe closes.
	alive context.Context

	mu      sync.Mutex
	lastID  int64
	waiting map[int64]pendingCall
}

type pendingCall struct {
	session target.SessionID
	reply   chan *cdproto.Message
}

// errDetached is the error for a command whose tab or frame closed before it was answered.
var errDetached = &cdproto.Error{Message: "the page was closed"}

// connect starts reading the pipe. onEvent gets the events in order, and must not wait for a command's result.
func connect(pipe *chromedp.PipeConn, onEvent func(*cdproto.Message)) *connection {
	alive, end := context.WithCancelCause(context.Background())
	c := &connection{pipe: pipe, alive: alive, waiting: map[int64]pendingCall{}}
	go func() {
		defer end(ErrCrashed)
		for {
			message := new(cdproto.Message)
			if pipe.Read(alive, message) != nil {
				return
			}
			if message.ID == 0 {
				onEvent(message)
				continue
			}
			c.mu.Lock()
			if call, found := c.waiting[message.ID]; found {
				call.reply <- message
				delete(c.waiting, message.ID)
			}
			c.mu.Unlock()
		}
	}()
	return c
}

// failPendingCalls fails the waiting commands of a session that has ended. Chromium never answers them.
func (c *connection) failPendingCalls(session target.SessionID) {
	c.mu.Lock()
	defer c.mu.Unlock()
	for id, call := range c.waiting {
		if call.session == session {
			call.reply <- &cdproto.Message{Error: errDetached}
			delete(c.waiting, id)
		}
	}
}

// endpoint is where a command is sent: the browser, a tab, or a frame that has a process of its own.
type endpoint struct {
	*connection
	session target.SessionID
}

// post sends a command without waiting. The function that it returns waits for the result.
func post[P, R any](l endpoint, command cdp.Command[P, R], params P) func(context.Context) (R, error) {
	reply := make(chan *cdproto.Message, 1)
	l.mu.Lock()
	l.lastID++
	id := l.lastID
	l.waiting[id] = pendingCall{l.session, reply}
	l.mu.Unlock()

	encoded, sendErr := jsonv2.Marshal(params, chromedp.DefaultMarshalOptions)
	message := &cdproto.Message{ID: id, SessionID: l.session, Method: cdproto.MethodType(command.Method), Params: encoded}
	if sendErr == nil && l.pipe.Write(l.alive, message) != nil {
		sendErr = ErrCrashed
	}
	return func(ctx context.Context) (result R, err error) {
		if sendErr != nil {
			return result, sendErr
		}
		select {
		case <-ctx.Done():
			return result, context.Cause(ctx)
		case <-l.alive.Done():
			return result, ErrCrashed
		case answer := <-reply:
			if answer.Error != nil {
				return result, fmt.Errorf("%s: %w", command.Method, answer.Error)
			}
			return result, jsonv2.Unmarshal(answer.Result, &result, chromedp.DefaultUnmarshalOptions)
		}
	}
}

func call[P, R any](ctx context.Context, l endpoint, command cdp.Command[P, R], params P) (R, error) {
	return post(l, command, params)(ctx)
}

// do is like call, for a command whose result is not needed.
func do[P, R any](ctx context.Context, l endpoint, command cdp.Command[P, R], params P) error {
	_, err := call(ctx, l, command, params)
	return err
}

// on calls handle with the message's payload, if the message is that event.
func on[E any](message *cdproto.Message, event cdp.Event[E], handle func(E)) {
	var payload E
	if string(message.Method) == event.Method &&
		jsonv2.Unmarshal(message.Params, &payload, chromedp.DefaultUnmarshalOptions) == nil {
		handle(payload)
	}
}
