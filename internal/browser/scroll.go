package browser

import (
	"context"
	"fmt"

	"github.com/chromedp/cdproto/cdp"
	"github.com/chromedp/cdproto/input"
)

const (
	// scrollShare of the view goes by in one scroll, so that no row is passed unseen.
	scrollShare = 0.8
	// viewsToEnd is further than any page goes.
	viewsToEnd = 100_000
)

var scrollDirections = map[string]point{
	"up": {Y: -scrollShare}, "down": {Y: scrollShare}, "left": {X: -scrollShare}, "right": {X: scrollShare},
	"top": {Y: -viewsToEnd}, "bottom": {Y: viewsToEnd},
}

// wheel is a mouse event with both distances, which Chromium needs. chromedp's own leaves out a zero.
type wheel struct {
	Type   input.DispatchMouseEventType `json:"type"`
	X      float64                      `json:"x"`
	Y      float64                      `json:"y"`
	DeltaX float64                      `json:"deltaX"`
	DeltaY float64                      `json:"deltaY"`
}

var turnWheel = cdp.Command[wheel, cdp.Empty]{Method: input.DispatchMouseEvent.Method}

// scroll turns the wheel over the target, or over the middle of the window.
func (c *command) scroll(ctx context.Context) error {
	views, known := scrollDirections[c.args[0]]
	if !known {
		return fmt.Errorf("scroll up, down, left, right, top or bottom, not %q", c.args[0])
	}
	return c.withRoot(ctx, func(e element) error {
		size, err := ask[float64](ctx, e.frame, "viewSize", e.ref, views.X != 0)
		if err != nil {
			return err
		}
		done := "scrolled " + c.args[0]
		var at point
		c.session.locked(func() {
			at = point{X: float64(c.session.settings.width) / 2, Y: float64(c.session.settings.height) / 2}
		})
		if len(c.targets) > 0 {
			done += " at " + c.naming(ctx, c.targets[0], e)
			if at, err = e.approach(ctx, false); err != nil {
				return err
			}
		}
		return c.act(ctx, done, func(*action) error {
			if err := do(ctx, c.tab.link, turnWheel, wheel{input.DispatchMouseEventTypeMouseWheel, at.X, at.Y, views.X * size, views.Y * size}); err != nil {
				return err
			}
			// The page hears of a scroll a frame after it is drawn.
			c.tab.top().nextFrame(ctx)
			c.tab.top().nextFrame(ctx)
			return nil
		})
	})
}
