package browser

import (
	"context"
	"fmt"
	"slices"

	"github.com/chromedp/cdproto/cdp"
	"github.com/chromedp/cdproto/page"
)

const (
	maxScreenshots = 20
	// maxPageHeight keeps a screenshot of a long page within the size that providers accept.
	maxPageHeight = 7000
)

// LastPageName is the name of the picture that LastPage takes.
const LastPageName = "last-page.png"

// Screenshot is a picture that proctor took.
type Screenshot struct {
	// Name is the file name that the command printed.
	Name string
	// Address is the address of the page.
	Address string
	PNG     []byte
}

// Screenshots returns the pictures that the step's commands took. They come from memory, since a step can change the
// files.
func (s *Step) Screenshots() []Screenshot {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Clone(s.screenshots)
}

// LastPage takes a picture of the page that the step used last, if there is one and it responds.
func (s *Step) LastPage(ctx context.Context) (shot Screenshot, ok bool) {
	s.mu.Lock()
	last := s.last
	s.mu.Unlock()
	if last == nil {
		return shot, false
	}
	ctx, cancel := context.WithTimeout(ctx, cleanupLimit)
	defer cancel()
	ctx, release, err := last.acquire(ctx)
	if err != nil {
		return shot, false
	}
	defer release()
	t := last.currentTab()
	if t == nil {
		return shot, false
	}
	png, err := t.capture(ctx, nil)
	return Screenshot{Name: LastPageName, Address: t.location(), PNG: png}, err == nil
}

func (t *tab) capture(ctx context.Context, clip *page.Viewport) ([]byte, error) {
	got, err := call(ctx, t.endpoint, page.CaptureScreenshot,
		page.CaptureScreenshotParams{Clip: clip, CaptureBeyondViewport: new(clip != nil)})
	return got.Data, err
}

func (c *command) screenshot(ctx context.Context) error {
	number := len(c.step.Screenshots()) + 1
	if number > maxScreenshots {
		return fmt.Errorf("a step can take %d screenshots", maxScreenshots)
	}
	var clip *page.Viewport
	var err error
	if len(c.targets) > 0 {
		err = c.withElement(ctx, c.targets[0], visible, func(e element) (err error) {
			clip, err = e.clip(ctx)
			return err
		})
	} else if c.hasSwitch("--full") {
		clip, err = c.tab.wholePage(ctx)
	}
	if err != nil {
		return err
	}
	if clip != nil && clip.Height > maxPageHeight {
		clip.Height = maxPageHeight
		defer c.print(fmt.Sprintf("(cut at %d pixels)", maxPageHeight))
	}
	png, err := c.tab.capture(ctx, clip)
	if err != nil {
		return err
	}
	shot := Screenshot{Name: fmt.Sprintf("screenshot-%d.png", number), Address: c.tab.location(), PNG: png}
	folder := fmt.Sprintf("screenshots/%d", c.browser().nextSerial())
	if err := c.browser().dir.MkdirAll(folder, 0o700); err != nil {
		return err
	}
	if err := c.browser().dir.WriteFile(folder+"/"+shot.Name, png, 0o600); err != nil {
		return err
	}
	c.step.mu.Lock()
	c.step.screenshots = append(c.step.screenshots, shot)
	c.step.mu.Unlock()
	c.print(c.browser().path(folder + "/" + shot.Name))
	return nil
}

func (t *tab) wholePage(ctx context.Context) (*page.Viewport, error) {
	layout, err := call(ctx, t.endpoint, page.GetLayoutMetrics, cdp.Empty{})
	if err != nil {
		return nil, err
	}
	return &page.Viewport{
		Width: min(layout.CSSContentSize.Width, maxWindowSide), Height: layout.CSSContentSize.Height, Scale: 1,
	}, nil
}

// clip returns the element's rectangle in the coordinates of the top document.
func (e element) clip(ctx context.Context) (*page.Viewport, error) {
	// This call only scrolls to the element. Its result is ignored, since a covered element can still be captured.
	if _, err := callScript[point](ctx, e.frame, "aim", e.ref, false, e.frame.owner != nil); err != nil {
		return nil, err
	}
	box, err := callScript[page.Viewport](ctx, e.frame, "boxOf", e.ref)
	for owner := e.frame.owner; owner != nil && err == nil; owner = owner.frame.owner {
		var outer page.Viewport
		outer, err = callScript[page.Viewport](ctx, owner.frame, "boxOf", owner.ref)
		box.X, box.Y = box.X+outer.X, box.Y+outer.Y
	}
	if err != nil {
		return nil, err
	}
	layout, err := call(ctx, e.frame.tab.endpoint, page.GetLayoutMetrics, cdp.Empty{})
	if err != nil {
		return nil, err
	}
	scrolled := layout.CSSVisualViewport
	return &page.Viewport{X: box.X + scrolled.PageX, Y: box.Y +
		scrolled.PageY, Width: min(max(box.Width, 1), maxWindowSide), Height: max(box.Height, 1), Scale: 1}, nil
}
