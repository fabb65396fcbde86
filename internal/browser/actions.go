package browser

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"github.com/chromedp/cdproto/dom"
	"github.com/chromedp/cdproto/input"

	"github.com/proctor-qa/proctor/internal/text"
)

// control describes a form control. The function of that name in page/controls.js returns it.
type control struct {
	// Kind is text, wrapper, picker, select, file, tick or "".
	Kind    string
	Checked bool
}

// performAction sends input, waits for the page to settle, and prints what was done and what changed.
func (c *command) performAction(ctx context.Context, done string, send func(*action) error) error {
	a := c.session.beginAction(ctx, true)
	if err := send(a); err != nil {
		return err
	}
	if done != "" {
		c.print(done)
	}
	if err := a.waitUntilSettled(ctx); err != nil {
		return err
	}
	mayNavigate := c.name != "fill" && c.name != "hover" && c.name != "resize"
	c.print(a.report(ctx, mayNavigate)...)
	return nil
}

// targetLabel returns the target as text for the output. A ref is valid only for now, so it is replaced by a stable
// target.
func (c *command) targetLabel(ctx context.Context, target locator, e element) string {
	if target.hasRef() {
		target = e.stableTarget(ctx)
	}
	return c.browser().targetText(target)
}

// performMouseAction moves the mouse onto the element, and then calls performAction.
func (c *command) performMouseAction(ctx context.Context, e element, done string, send func(point) error) error {
	done += " " + c.targetLabel(ctx, c.targets[0], e)
	at, err := e.moveMouseTo(ctx, true)
	if err != nil {
		return err
	}
	return c.performAction(ctx, done, func(*action) error { return send(at) })
}

func (c *command) click(ctx context.Context) error {
	done := "clicked"
	button := input.MouseButtonLeft
	times := int64(1)
	if c.hasSwitch("--right") {
		done = "right-clicked"
		button = input.MouseButtonRight
	}
	if c.hasSwitch("--double") {
		done, times = "double-clicked", 2
	}
	return c.withElement(ctx, c.targets[0], faint, func(e element) error {
		return c.performMouseAction(ctx, e, done, func(at point) error { return c.tab.click(ctx, at, button, times) })
	})
}

func (c *command) hover(ctx context.Context) error {
	return c.withElement(ctx, c.targets[0], faint, func(e element) error {
		return c.performAction(ctx, "hovered over "+c.targetLabel(ctx, c.targets[0], e), func(*action) error {
			_, err := e.moveMouseTo(ctx, false)
			return err
		})
	})
}

// withControl is like withElement, and also tells use what kind of control the first target is.
func (c *command) withControl(ctx context.Context, worst visibility, use func(element, control) error) error {
	return c.withElement(ctx, c.targets[0], worst, func(e element) error {
		found, err := callScript[control](ctx, e.frame, "control", e.ref)
		if err != nil {
			return err
		}
		return use(e, found)
	})
}

// setChecked carries out both `check` and `uncheck`.
func (c *command) setChecked(ctx context.Context) error {
	wanted := c.name == "check"
	done := c.name + "ed"
	return c.withControl(ctx, faint, func(e element, found control) error {
		name := c.targetLabel(ctx, c.targets[0], e)
		if found.Kind != "tick" {
			return fmt.Errorf("%s is not a checkbox, radio button or switch; use browser click", name)
		}
		if found.Checked == wanted {
			c.print(name + " was " + done + " already")
			return nil
		}
		if err := c.performMouseAction(ctx, e, done, func(at point) error {
			return c.tab.click(ctx, at, input.MouseButtonLeft, 1)
		}); err != nil {
			return err
		}
		// A control that the click removed from the page has no state to confirm.
		if after, err := callScript[control](ctx, e.frame, "control", e.ref); err == nil &&
			after.Kind == "tick" && after.Checked != wanted {
			c.output.Reset()
			return fmt.Errorf("%s was clicked, but is not %s", name, done)
		}
		return nil
	})
}

// performFieldAction makes sure that the element can be reached, and then calls performAction. It does not move the
// mouse.
func (c *command) performFieldAction(ctx context.Context, e element, done string, send func() error) error {
	if _, err := e.clickablePoint(ctx, true); err != nil {
		return err
	}
	return c.performAction(ctx, done+" "+c.targetLabel(ctx, c.targets[0], e), func(*action) error { return send() })
}

func (c *command) fill(ctx context.Context) error {
	return c.withControl(ctx, faint, func(e element, found control) error {
		switch found.Kind {
		case "picker":
			return c.performFieldAction(ctx, e, "filled", func() error { return e.callControl(ctx, "pick", c.args[0]) })
		case "text", "wrapper":
			return c.performFieldAction(ctx, e, "filled", func() error { return c.replaceText(ctx, e, found.Kind == "wrapper") })
		}
		return fmt.Errorf("%s takes no text; use browser select, check, upload or click", c.targetLabel(ctx, c.targets[0], e))
	})
}

// replaceText replaces the text of a field, or of the field that the element wraps.
func (c *command) replaceText(ctx context.Context, e element, wraps bool) error {
	typed := c.args[0]
	var secret *string
	if c.browser().options.Mask(typed) != text.Clean(typed) {
		secret = &typed
	}
	if err := c.selectText(ctx, e, wraps); err != nil {
		return err
	}
	if _, err := callScript[any](ctx, e.frame, "expectSecret", e.ref, secret); err != nil {
		return err
	}
	return c.tab.replaceSelection(ctx, typed)
}

func (c *command) selectText(ctx context.Context, e element, wraps bool) error {
	if !wraps {
		return e.callControl(ctx, "selectContents")
	}
	if err := e.callControl(ctx, "focusWithin"); err != nil {
		return err
	}
	// A code editor keeps its own selection, which only a key press changes.
	err := c.tab.pressKey(ctx, selectAll())
	e.frame.waitAnimationFrame(ctx)
	return err
}

// callControl calls a function of page/controls.js on the element. A problem that it reports becomes a
// retryableError.
func (e element) callControl(ctx context.Context, function string, args ...any) error {
	_, err := problemAsError(callScript[point](ctx, e.frame, function, append([]any{e.ref}, args...)...))
	return err
}

func (c *command) selectOptions(ctx context.Context) error {
	return c.withControl(ctx, faint, func(e element, found control) error {
		if found.Kind != "select" {
			return fmt.Errorf(`%s is not a native list; click it, and then click 'option "NAME"'`,
				c.targetLabel(ctx, c.targets[0], e))
		}
		return c.performFieldAction(ctx, e, "selected in", func() error { return e.callControl(ctx, "choose", c.args) })
	})
}

func (c *command) press(ctx context.Context) error {
	var strokes []keystroke
	for _, written := range c.args {
		stroke, err := parseKey(written)
		if err != nil {
			return err
		}
		strokes = append(strokes, stroke)
	}
	// Several keys may spell out a secret, which masking would not recognise, so they are only counted.
	done := fmt.Sprintf("pressed %d keys", len(strokes))
	if len(strokes) == 1 {
		done = "pressed " + c.args[0]
	}
	return c.performAction(ctx, done, func(*action) error {
		for _, stroke := range strokes {
			if err := c.tab.pressKey(ctx, stroke); err != nil {
				return err
			}
		}
		return nil
	})
}

func (c *command) upload(ctx context.Context) error {
	var files []string
	for _, file := range c.args {
		if !filepath.IsAbs(file) {
			file = filepath.Join(c.dir, file)
		}
		if info, err := os.Stat(file); err != nil || !info.Mode().IsRegular() {
			return fmt.Errorf("cannot upload %s: there is no such file", file)
		}
		files = append(files, file)
	}
	setFiles := func(to fileChooser) error {
		return do(ctx, to.endpoint, dom.SetFileInputFiles, dom.SetFileInputFilesParams{Files: files, BackendNodeID: to.node})
	}
	return c.withControl(ctx, hidden, func(e element, found control) error {
		if found.Kind != "file" {
			return c.performMouseAction(ctx, e, "uploaded with", func(at point) error {
				chooser, err := c.openChooser(ctx, at)
				if err != nil {
					return err
				}
				return setFiles(chooser)
			})
		}
		if err := e.callControl(ctx, "takesFiles", len(files)); err != nil {
			return err
		}
		l, node, err := e.node(ctx)
		if err != nil {
			return err
		}
		return c.performAction(ctx, "uploaded to "+c.targetLabel(ctx, c.targets[0], e), func(*action) error {
			return setFiles(fileChooser{l, node.BackendNodeID})
		})
	})
}

// openChooser clicks at a point, and waits for the page to open a file chooser.
func (c *command) openChooser(ctx context.Context, at point) (fileChooser, error) {
	if err := c.tab.click(ctx, at, input.MouseButtonLeft, 1); err != nil {
		return fileChooser{}, err
	}
	var chooser *fileChooser
	err := c.retry(ctx, func() error {
		c.session.locked(func() { chooser = c.tab.chooser })
		if chooser == nil {
			return retryableError("no file chooser")
		}
		return nil
	})
	if err != nil {
		// This is not a retryableError, since a retry would click again.
		return fileChooser{}, errors.New("the target is no file input, and a click on it asked for no file")
	}
	return *chooser, nil
}

func (c *command) drag(ctx context.Context) error {
	var onto element
	err := c.withElement(ctx, c.targets[1], faint, func(e element) error {
		onto = e
		return nil
	})
	if err != nil {
		return err
	}
	return c.withElement(ctx, c.targets[0], faint, func(e element) error {
		done := fmt.Sprintf("dragged %s onto %s", c.targetLabel(ctx, c.targets[0], e), c.targetLabel(ctx, c.targets[1], onto))
		from, err := e.moveMouseTo(ctx, true)
		if err != nil {
			return err
		}
		return c.performAction(ctx, done, func(*action) error { return c.tab.drag(ctx, from, onto) })
	})
}
