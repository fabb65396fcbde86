package browser

import (
	"context"
	"errors"
	"math"

	"github.com/chromedp/cdproto/input"
)

const dragSteps = 8

// point is a position in a window, or the reason why there is none. It is the type Aim in page/controls.js.
type point struct {
	Problem string
	X, Y    float64
	Hovered bool
}

// problemAsError turns the problem that a script reported into a retryableError.
func problemAsError(p point, err error) (point, error) {
	if err == nil && p.Problem != "" {
		return p, retryableError(p.Problem)
	}
	return p, err
}

// clickablePoint scrolls to the element if necessary, and returns a point in the window where nothing covers it.
func (e element) clickablePoint(ctx context.Context, enabled bool) (p point, err error) {
	for _, scroll := range []bool{false, true} {
		p, err = problemAsError(callScript[point](ctx, e.frame, "aim", e.ref, enabled, scroll))
		if err != nil {
			return p, err
		}
		hovered := p.Hovered
		for owner := e.frame.owner; owner != nil && err == nil; owner = owner.frame.owner {
			p, err = problemAsError(callScript[point](ctx, owner.frame, "throughFrame", owner.ref, p.X, p.Y))
		}
		p.Hovered = hovered
		if err == nil {
			break
		}
	}
	return p, err
}

// moveMouseTo moves the mouse onto the element, and makes sure that the page sees it hovered. With toPress, the
// element must also be enabled and not moving.
func (e element) moveMouseTo(ctx context.Context, toPress bool) (point, error) {
	first, err := e.clickablePoint(ctx, toPress)
	if err != nil {
		return first, err
	}
	t := e.frame.tab
	if err := t.sendMouseEvent(ctx,
		input.DispatchMouseEventParams{Type: input.DispatchMouseEventTypeMouseMoved}, first); err != nil {
		return first, err
	}
	t.top().waitAnimationFrame(ctx)
	second, err := e.clickablePoint(ctx, toPress)
	switch {
	case err != nil:
		return second, err
	case toPress && math.Hypot(first.X-second.X, first.Y-second.Y) > 0.1:
		return second, retryableError("it keeps moving")
	case !second.Hovered:
		return second, retryableError("the mouse does not reach it")
	}
	return second, nil
}

func (t *tab) sendMouseEvent(ctx context.Context, event input.DispatchMouseEventParams, at point) error {
	event.X, event.Y = at.X, at.Y
	return ignoreClosed(do(ctx, t.endpoint, input.DispatchMouseEvent, event))
}

// ignoreClosed drops the error that input gets when it closes its own tab.
func ignoreClosed(err error) error {
	if errors.Is(err, errDetached) {
		return nil
	}
	return err
}

func (t *tab) click(ctx context.Context, at point, button input.MouseButton, times int64) error {
	held := map[input.MouseButton]int64{input.MouseButtonLeft: 1, input.MouseButtonRight: 2}[button]
	for count := int64(1); count <= times; count++ {
		down := input.DispatchMouseEventParams{
			Type: input.DispatchMouseEventTypeMousePressed, Button: button, Buttons: held, ClickCount: count,
		}
		up := input.DispatchMouseEventParams{
			Type: input.DispatchMouseEventTypeMouseReleased, Button: button, ClickCount: count,
		}
		// Both are sent at once, so that the page has no time to move between them.
		down.X, down.Y = at.X, at.Y
		post(t.endpoint, input.DispatchMouseEvent, down)
		if err := t.sendMouseEvent(ctx, up, at); err != nil {
			return err
		}
	}
	return nil
}

// drag drags from a point onto an element. It works for pages that track the mouse, and for those that use the
// browser's own drag and drop.
func (t *tab) drag(ctx context.Context, from point, onto element) error {
	t.session.locked(func() { t.dragged = nil })
	if err := do(ctx, t.endpoint, input.SetInterceptDrags, input.SetInterceptDragsParams{Enabled: true}); err != nil {
		return err
	}
	defer post(t.endpoint, input.SetInterceptDrags, input.SetInterceptDragsParams{})
	held := input.DispatchMouseEventParams{
		Type: input.DispatchMouseEventTypeMousePressed, Button: input.MouseButtonLeft, Buttons: 1, ClickCount: 1,
	}
	if err := t.sendMouseEvent(ctx, held, from); err != nil {
		return err
	}
	to, err := t.dragTo(ctx, from, onto)
	released := input.DispatchMouseEventParams{
		Type: input.DispatchMouseEventTypeMouseReleased, Button: input.MouseButtonLeft, ClickCount: 1,
	}
	return errors.Join(err, t.sendMouseEvent(ctx, released, to))
}

// dragTo moves the pressed mouse onto an element, and drops there whatever the browser is dragging.
func (t *tab) dragTo(ctx context.Context, from point, onto element) (point, error) {
	var data *input.DragData
	send := func(kind input.DispatchDragEventType, at point) error {
		return do(ctx, t.endpoint, input.DispatchDragEvent,
			input.DispatchDragEventParams{Type: kind, X: at.X, Y: at.Y, Data: data})
	}
	move := func(at point) error {
		if data != nil {
			return send(input.DispatchDragEventTypeDragOver, at)
		}
		err := t.sendMouseEvent(ctx,
			input.DispatchMouseEventParams{
				Type: input.DispatchMouseEventTypeMouseMoved, Button: input.MouseButtonLeft, Buttons: 1,
			}, at)
		t.top().waitAnimationFrame(ctx)
		t.session.locked(func() { data = t.dragged })
		if err == nil && data != nil {
			return send(input.DispatchDragEventTypeDragEnter, at)
		}
		return err
	}
	// The drag has to begin before the page scrolls to where it ends.
	if err := move(point{X: from.X + 6, Y: from.Y + 6}); err != nil {
		return from, err
	}
	to, err := onto.clickablePoint(ctx, false)
	if err != nil {
		return from, errors.New("cannot drop there: " + err.Error())
	}
	// The last move is sent twice, since a page may treat the first as only entering the element.
	for step := 1; step <= dragSteps+1 && err == nil; step++ {
		share := min(float64(step)/dragSteps, 1)
		err = move(point{X: from.X + (to.X-from.X)*share, Y: from.Y + (to.Y-from.Y)*share})
	}
	if err == nil && data != nil {
		err = send(input.DispatchDragEventTypeDrop, to)
	}
	return to, err
}
