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

// control is what page/controls.js says of an element.
type control struct {
	// Kind is text, wrapper, picker, select, file, tick or "".
	Kind    string
	Checked bool
}

// act sends input, waits for the page to settle, and prints what was done and what changed.
func (c *command) act(ctx context.Context, done string, send func(*action) error) error {
	a := c.session.beginAction(ctx, true)
	if err := send(a); err != nil {
		return err
	}
	if done != "" {
		c.print(done)
	}
	if err := a.settle(ctx); err != nil {
		return err
	}
	c.print(a.report(ctx, c.name != "fill" && c.name != "hover" && c.name != "resize")...)
	return nil
}

// naming words the element as the target did, but never by a ref, which would not last.
func (c *command) naming(ctx context.Context, target locator, e element) string {
	if target.hasRef() {
		target = e.durable(ctx)
	}
	return c.browser().targetText(target)
}

// pointAndAct is act, once the mouse rests on the element.
func (c *command) pointAndAct(ctx context.Context, e element, done string, send func(point) error) error {
	done += " " + c.naming(ctx, c.targets[0], e)
	at, err := e.approach(ctx, true)
	if err != nil {
		return err
	}
	return c.act(ctx, done, func(*action) error { return send(at) })
}

func (c *command) click(ctx context.Context) error {
	done, button, times := "clicked", input.MouseButtonLeft, int64(1)
	if c.has("--right") {
		done, button = "right-clicked", input.MouseButtonRight
	}
	if c.has("--double") {
		done, times = "double-clicked", 2
	}
	return c.with(ctx, c.targets[0], faint, func(e element) error {
		return c.pointAndAct(ctx, e, done, func(at point) error { return c.tab.click(ctx, at, button, times) })
	})
}

func (c *command) hover(ctx context.Context) error {
	return c.with(ctx, c.targets[0], faint, func(e element) error {
		return c.act(ctx, "hovered over "+c.naming(ctx, c.targets[0], e), func(*action) error {
			_, err := e.approach(ctx, false)
			return err
		})
	})
}

// withControl is with, for a target that has to be some kind of control.
func (c *command) withControl(ctx context.Context, worst sight, use func(element, control) error) error {
	return c.with(ctx, c.targets[0], worst, func(e element) error {
		found, err := ask[control](ctx, e.frame, "control", e.ref)
		if err != nil {
			return err
		}
		return use(e, found)
	})
}

func (c *command) tick(ctx context.Context) error {
	wanted, done := c.name == "check", c.name+"ed"
	return c.withControl(ctx, faint, func(e element, found control) error {
		name := c.naming(ctx, c.targets[0], e)
		if found.Kind != "tick" {
			return fmt.Errorf("%s is not a checkbox, radio button or switch; use browser click", name)
		}
		if found.Checked == wanted {
			c.print(name + " was " + done + " already")
			return nil
		}
		if err := c.pointAndAct(ctx, e, done, func(at point) error { return c.tab.click(ctx, at, input.MouseButtonLeft, 1) }); err != nil {
			return err
		}
		// A control that the click removed from the page has no state to confirm.
		if after, err := ask[control](ctx, e.frame, "control", e.ref); err == nil && after.Kind == "tick" && after.Checked != wanted {
			c.output.Reset()
			return fmt.Errorf("%s was clicked, but is not %s", name, done)
		}
		return nil
	})
}

// enter is act, once the element can be reached, for input that needs no mouse.
func (c *command) enter(ctx context.Context, e element, done string, send func() error) error {
	if _, err := e.aim(ctx, true); err != nil {
		return err
	}
	return c.act(ctx, done+" "+c.naming(ctx, c.targets[0], e), func(*action) error { return send() })
}

func (c *command) fill(ctx context.Context) error {
	return c.withControl(ctx, faint, func(e element, found control) error {
		switch found.Kind {
		case "picker":
			return c.enter(ctx, e, "filled", func() error { return e.prepare(ctx, "pick", c.args[0]) })
		case "text", "wrapper":
			return c.enter(ctx, e, "filled", func() error { return c.typeOver(ctx, e, found.Kind == "wrapper") })
		}
		return fmt.Errorf("%s takes no text; use browser select, check, upload or click", c.naming(ctx, c.targets[0], e))
	})
}

// typeOver replaces the text of a field, or of the one that the element wraps.
func (c *command) typeOver(ctx context.Context, e element, wraps bool) error {
	typed := c.args[0]
	var secret *string
	if c.browser().options.Mask(typed) != text.Clean(typed) {
		secret = &typed
	}
	if err := c.selectText(ctx, e, wraps); err != nil {
		return err
	}
	if _, err := ask[any](ctx, e.frame, "expectSecret", e.ref, secret); err != nil {
		return err
	}
	return c.tab.replaceSelection(ctx, typed)
}

func (c *command) selectText(ctx context.Context, e element, wraps bool) error {
	if !wraps {
		return e.prepare(ctx, "selectContents")
	}
	if err := e.prepare(ctx, "focusWithin"); err != nil {
		return err
	}
	// A code editor keeps its own selection, which only a key changes.
	err := c.tab.strike(ctx, selectAll())
	e.frame.nextFrame(ctx)
	return err
}

// prepare calls a function of page/controls.js that may meet an obstacle.
func (e element) prepare(ctx context.Context, function string, args ...any) error {
	_, err := check(ask[point](ctx, e.frame, function, append([]any{e.ref}, args...)...))
	return err
}

func (c *command) choose(ctx context.Context) error {
	return c.withControl(ctx, faint, func(e element, found control) error {
		if found.Kind != "select" {
			return fmt.Errorf(`%s is not a native list; click it, and then click 'option "NAME"'`, c.naming(ctx, c.targets[0], e))
		}
		return c.enter(ctx, e, "selected in", func() error { return e.prepare(ctx, "choose", c.args) })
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
	// Several keys may spell a secret, which no mask would recognise.
	done := fmt.Sprintf("pressed %d keys", len(strokes))
	if len(strokes) == 1 {
		done = "pressed " + c.args[0]
	}
	return c.act(ctx, done, func(*action) error {
		for _, stroke := range strokes {
			if err := c.tab.strike(ctx, stroke); err != nil {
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
	give := func(to fileChooser) error {
		return do(ctx, to.link, dom.SetFileInputFiles, dom.SetFileInputFilesParams{Files: files, BackendNodeID: to.node})
	}
	return c.withControl(ctx, hidden, func(e element, found control) error {
		if found.Kind != "file" {
			return c.pointAndAct(ctx, e, "uploaded with", func(at point) error {
				chooser, err := c.openChooser(ctx, at)
				if err != nil {
					return err
				}
				return give(chooser)
			})
		}
		if err := e.prepare(ctx, "takesFiles", len(files)); err != nil {
			return err
		}
		l, node, err := e.node(ctx)
		if err != nil {
			return err
		}
		return c.act(ctx, "uploaded to "+c.naming(ctx, c.targets[0], e), func(*action) error { return give(fileChooser{l, node.BackendNodeID}) })
	})
}

// openChooser clicks what should ask for a file.
func (c *command) openChooser(ctx context.Context, at point) (fileChooser, error) {
	if err := c.tab.click(ctx, at, input.MouseButtonLeft, 1); err != nil {
		return fileChooser{}, err
	}
	var chooser *fileChooser
	err := c.retry(ctx, func() error {
		if c.session.locked(func() { chooser = c.tab.chooser }); chooser == nil {
			return obstacle("no file chooser")
		}
		return nil
	})
	if err != nil {
		// Not an obstacle, after which it would be clicked again.
		return fileChooser{}, errors.New("the target is no file input, and a click on it asked for no file")
	}
	return *chooser, nil
}

func (c *command) drag(ctx context.Context) error {
	var onto element
	err := c.with(ctx, c.targets[1], faint, func(e element) error {
		onto = e
		return nil
	})
	if err != nil {
		return err
	}
	return c.with(ctx, c.targets[0], faint, func(e element) error {
		done := fmt.Sprintf("dragged %s onto %s", c.naming(ctx, c.targets[0], e), c.naming(ctx, c.targets[1], onto))
		from, err := e.approach(ctx, true)
		if err != nil {
			return err
		}
		return c.act(ctx, done, func(*action) error { return c.tab.drag(ctx, from, onto) })
	})
}
