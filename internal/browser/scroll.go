package browser

import (
	"context"
	"fmt"

	"github.com/chromedp/cdproto/cdp"
	"github.com/chromedp/cdproto/input"
)

const (
	// scrollShare is the part of the view that one scroll moves. It is below 1, so that no row is skipped.
	scrollShare = 0.8
	// viewsToEnd is a distance, in views, that is longer than any page.
	viewsToEnd = 100_000
)

var scrollDirections = map[string]point{
	"up": {Y: -scrollShare}, "down": {Y: scrollShare}, "left": {X: -scrollShare}, "right": {X: scrollShare},
	"top": {Y: -viewsToEnd}, "bottom": {Y: viewsToEnd},
}

// wheelEvent is a mouse event that always has both distances, as Chromium requires. chromedp's type omits a zero.
type wheelEvent struct {
	Type   input.DispatchMouseEventType `json:"type"`
	X      float64                      `json:"x"`
	Y      float64                      `json:"y"`
	DeltaX float64                      `json:"deltaX"`
	DeltaY float64                      `json:"deltaY"`
}

var dispatchWheel = cdp.Command[wheelEvent, cdp.Empty]{Method: input.DispatchMouseEvent.Method}

// scroll turns the wheel over the target, or over the middle of the window.
func (c *command) scroll(ctx context.Context) error {
	views, known := scrollDirections[c.args[0]]
	if !known {
		return fmt.Errorf("scroll up, down, left, right, top or bottom, not %q", c.args[0])
	}
	return c.withRoot(ctx, func(e element) error {
		size, err := callScript[float64](ctx, e.frame, "viewSize", e.ref, views.X != 0)
		if err != nil {
			return err
		}
		done := "scrolled " + c.args[0]
		var at point
		c.session.locked(func() {
			at = point{X: float64(c.session.settings.width) / 2, Y: float64(c.session.settings.height) / 2}
		})
		if len(c.targets) > 0 {
			done += " at " + c.targetLabel(ctx, c.targets[0], e)
			at, err = e.moveMouseTo(ctx, false)
			if err != nil {
				return err
			}
		}
		return c.performAction(ctx, done, func(*action) error {
			if err := do(ctx, c.tab.endpoint, dispatchWheel,
				wheelEvent{input.DispatchMouseEventTypeMouseWheel, at.X, at.Y, views.X * size, views.Y * size}); err != nil {
				return err
			}
			// The page gets its scroll event one frame after the scroll is drawn.
			c.tab.top().waitAnimationFrame(ctx)
			c.tab.top().waitAnimationFrame(ctx)
			return nil
		})
	})
}
