package browser

import (
	"context"
	"errors"
	"math"

	"github.com/chromedp/cdproto/input"
)

const dragSteps = 8

// point is an Aim of page/controls.js.
type point struct {
	Problem string
	X, Y    float64
	Hovered bool
}

// check turns a script's problem into an obstacle.
func check(p point, err error) (point, error) {
	if err == nil && p.Problem != "" {
		return p, obstacle(p.Problem)
	}
	return p, err
}

// aim scrolls to the element if need be, and returns a point of the window at which nothing covers it.
func (e element) aim(ctx context.Context, enabled bool) (p point, err error) {
	for _, scroll := range []bool{false, true} {
		if p, err = check(ask[point](ctx, e.frame, "aim", e.ref, enabled, scroll)); err != nil {
			return p, err
		}
		hovered := p.Hovered
		for owner := e.frame.owner; owner != nil && err == nil; owner = owner.frame.owner {
			p, err = check(ask[point](ctx, owner.frame, "throughFrame", owner.ref, p.X, p.Y))
		}
		if p.Hovered = hovered; err == nil {
			break
		}
	}
	return p, err
}

// approach moves the mouse onto the element, and makes sure that the page saw it arrive.
// For a press, the element also has to be enabled and still.
func (e element) approach(ctx context.Context, toPress bool) (point, error) {
	first, err := e.aim(ctx, toPress)
	if err != nil {
		return first, err
	}
	t := e.frame.tab
	if err := t.mouse(ctx, input.DispatchMouseEventParams{Type: input.DispatchMouseEventTypeMouseMoved}, first); err != nil {
		return first, err
	}
	t.top().nextFrame(ctx)
	second, err := e.aim(ctx, toPress)
	switch {
	case err != nil:
		return second, err
	case toPress && math.Hypot(first.X-second.X, first.Y-second.Y) > 0.1:
		return second, obstacle("it keeps moving")
	case !second.Hovered:
		return second, obstacle("the mouse does not reach it")
	}
	return second, nil
}

func (t *tab) mouse(ctx context.Context, event input.DispatchMouseEventParams, at point) error {
	event.X, event.Y = at.X, at.Y
	return unlessClosed(do(ctx, t.link, input.DispatchMouseEvent, event))
}

// unlessClosed forgives input that closed its own tab.
func unlessClosed(err error) error {
	if errors.Is(err, errDetached) {
		return nil
	}
	return err
}

func (t *tab) click(ctx context.Context, at point, button input.MouseButton, times int64) error {
	held := map[input.MouseButton]int64{input.MouseButtonLeft: 1, input.MouseButtonRight: 2}[button]
	for count := int64(1); count <= times; count++ {
		down := input.DispatchMouseEventParams{Type: input.DispatchMouseEventTypeMousePressed, Button: button, Buttons: held, ClickCount: count}
		up := input.DispatchMouseEventParams{Type: input.DispatchMouseEventTypeMouseReleased, Button: button, ClickCount: count}
		// Both are sent at once, so that the page has no time to move between them.
		down.X, down.Y = at.X, at.Y
		post(t.link, input.DispatchMouseEvent, down)
		if err := t.mouse(ctx, up, at); err != nil {
			return err
		}
	}
	return nil
}

// drag works for pages that follow the mouse, and for those that use the browser's own drag and drop.
func (t *tab) drag(ctx context.Context, from point, onto element) error {
	t.session.locked(func() { t.dragged = nil })
	if err := do(ctx, t.link, input.SetInterceptDrags, input.SetInterceptDragsParams{Enabled: true}); err != nil {
		return err
	}
	defer post(t.link, input.SetInterceptDrags, input.SetInterceptDragsParams{})
	held := input.DispatchMouseEventParams{Type: input.DispatchMouseEventTypeMousePressed, Button: input.MouseButtonLeft, Buttons: 1, ClickCount: 1}
	if err := t.mouse(ctx, held, from); err != nil {
		return err
	}
	to, err := t.carry(ctx, from, onto)
	released := input.DispatchMouseEventParams{Type: input.DispatchMouseEventTypeMouseReleased, Button: input.MouseButtonLeft, ClickCount: 1}
	return errors.Join(err, t.mouse(ctx, released, to))
}

// carry moves the pressed mouse onto an element, and drops there what the browser is dragging.
func (t *tab) carry(ctx context.Context, from point, onto element) (point, error) {
	var data *input.DragData
	send := func(kind input.DispatchDragEventType, at point) error {
		return do(ctx, t.link, input.DispatchDragEvent, input.DispatchDragEventParams{Type: kind, X: at.X, Y: at.Y, Data: data})
	}
	move := func(at point) error {
		if data != nil {
			return send(input.DispatchDragEventTypeDragOver, at)
		}
		err := t.mouse(ctx, input.DispatchMouseEventParams{Type: input.DispatchMouseEventTypeMouseMoved, Button: input.MouseButtonLeft, Buttons: 1}, at)
		t.top().nextFrame(ctx)
		if t.session.locked(func() { data = t.dragged }); err == nil && data != nil {
			return send(input.DispatchDragEventTypeDragEnter, at)
		}
		return err
	}
	// The drag has to begin before the page scrolls to where it ends.
	if err := move(point{X: from.X + 6, Y: from.Y + 6}); err != nil {
		return from, err
	}
	to, err := onto.aim(ctx, false)
	if err != nil {
		return from, errors.New("cannot drop there: " + err.Error())
	}
	// The last move is repeated, since a page may take the first for entering.
	for step := 1; step <= dragSteps+1 && err == nil; step++ {
		share := min(float64(step)/dragSteps, 1)
		err = move(point{X: from.X + (to.X-from.X)*share, Y: from.Y + (to.Y-from.Y)*share})
	}
	if err == nil && data != nil {
		err = send(input.DispatchDragEventTypeDrop, to)
	}
	return to, err
}
