package browser

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/chromedp/cdproto/runtime"

	"github.com/proctor-qa/proctor/internal/text"
)

const (
	maxSnapshotItems = 600
	maxSnapshotSize  = 24 << 10
	maxTextSize      = 256 << 10
)

// withRoot is like withElement, for a command whose target is optional. With none, use gets the whole page.
func (c *command) withRoot(ctx context.Context, use func(element) error) error {
	if len(c.targets) > 0 {
		return c.withElement(ctx, c.targets[0], faint, use)
	}
	return c.retry(ctx, func() error { return use(element{frame: c.tab.top()}) })
}

// snapshotWriter collects the lines of a snapshot, up to its size limit.
type snapshotWriter struct {
	lines []string
	size  int
	cut   bool
}

func (c *command) snapshot(ctx context.Context) error {
	return c.withRoot(ctx, func(root element) error {
		var l snapshotWriter
		if err := l.add(ctx, root, 0, 0); err != nil {
			return err
		}
		if len(c.targets) == 0 {
			c.print("page: " + c.tab.heading(ctx))
		} else if c.targets[0].hasRef() {
			c.print("target: " + c.browser().targetText(root.stableTarget(ctx)))
		}
		c.print(l.lines...)
		if l.cut {
			c.print(fmt.Sprintf("(cut after %d lines: there is more; take a snapshot of one part, with browser snapshot TARGET)",
				len(l.lines)))
		} else if len(l.lines) == 0 {
			c.print("(nothing visible)")
		}
		return nil
	})
}

func (l *snapshotWriter) add(ctx context.Context, root element, indent, depth int) error {
	got, err := callScript[struct {
		Items []item
		Cut   bool
	}](ctx, root.frame, "snapshot", root.ref, maxSnapshotItems)
	if err != nil {
		return err
	}
	for _, each := range got.Items {
		if l.size > maxSnapshotSize {
			l.cut = true
			return nil
		}
		line := strings.Repeat("  ", indent+each.Depth) +
			root.frame.tab.session.browser.itemText(each) + " " + refText(each.Ref)
		l.lines = append(l.lines, line)
		l.size += len(line)
		if each.Role != "iframe" || depth == maxFrameDepth {
			continue
		}
		err := element{root.frame, each.Ref}.withContentFrame(ctx, func(content frame) error {
			return l.add(ctx, element{frame: content}, indent+each.Depth+1, depth+1)
		})
		if err != nil {
			return err
		}
	}
	l.cut = l.cut || got.Cut
	return nil
}

func (c *command) text(ctx context.Context) error {
	return c.withRoot(ctx, func(root element) error {
		texts, err := root.texts(ctx, 0)
		if err != nil {
			return err
		}
		return c.printWhole(strings.Join(slices.DeleteFunc(texts, func(each string) bool { return each == "" }), "\n"))
	})
}

// printWhole prints s, or fails if it is too long. If it were cut, a check might miss what it looks for.
func (c *command) printWhole(s string) error {
	if len(s) > maxTextSize {
		return fmt.Errorf("that is %s of text, and the limit is %s; ask for a smaller part",
			text.Size(int64(len(s))), text.Size(maxTextSize))
	}
	c.print(s)
	return nil
}

// texts returns an element's visible text, and then that of each frame in it.
func (e element) texts(ctx context.Context, depth int) ([]string, error) {
	got, err := callScript[struct {
		Text   string
		Frames []int
	}](ctx, e.frame, "readText", e.ref)
	texts := []string{got.Text}
	for _, ref := range got.Frames {
		if err == nil && depth < maxFrameDepth {
			err = element{e.frame, ref}.withContentFrame(ctx, func(content frame) error {
				more, err := element{frame: content}.texts(ctx, depth+1)
				texts = append(texts, more...)
				return err
			})
		}
	}
	return texts, err
}

func (c *command) value(ctx context.Context) error {
	return c.withElement(ctx, c.targets[0], hidden, func(e element) error {
		described, err := callScript[item](ctx, e.frame, "describe", e.ref)
		switch {
		case err != nil:
			return err
		case described.Value != nil:
			return c.printWhole(*described.Value)
		case slices.Contains(described.States, "checked"):
			c.print("checked")
		case slices.Contains([]string{"checkbox", "radio", "switch"}, described.Role):
			c.print("unchecked")
		default:
			return fmt.Errorf("%s has no value; read it with browser text", c.browser().itemText(described))
		}
		return nil
	})
}

func (c *command) count(ctx context.Context) error {
	return c.retry(ctx, func() error {
		found, err := c.tab.findBest(ctx, c.targets[0], visible)
		if err == nil {
			c.print(strconv.Itoa(len(found)))
		}
		return err
	})
}

func (c *command) wait(ctx context.Context) error {
	target := c.targets[0]
	err := c.retry(ctx, func() error {
		found, err := c.tab.findBest(ctx, target, visible)
		switch {
		case err != nil:
			return err
		case c.hasSwitch("--gone") && len(found) > 0:
			return errStillThere
		case c.hasSwitch("--gone"):
			c.print("gone: " + c.browser().targetText(target))
			return nil
		case len(found) == 0:
			return errNoMatch
		}
		described, err := callScript[item](ctx, found[0].frame, "describe", found[0].ref)
		if err == nil {
			c.print("found: " + c.browser().itemText(described))
		}
		return err
	})
	if errors.Is(err, errStillThere) {
		return fmt.Errorf("%s is still there after %s", c.browser().targetText(target), c.timeout)
	}
	return c.explainTimeout(ctx, target, err)
}

const errStillThere = retryableError("it is still there")

func (c *command) listErrors(context.Context) error {
	c.session.locked(func() {
		for _, p := range c.session.problems {
			c.print(c.browser().problemLine(p))
		}
		switch len(c.session.problems) {
		case 0:
			c.print("no errors")
		case maxEvents:
			c.print(fmt.Sprintf("(only the first %d are kept)", maxEvents))
		}
	})
	return nil
}

func (c *command) listDownloads(context.Context) error {
	c.session.locked(func() {
		for _, d := range c.session.downloads {
			if d.path != "" {
				c.print(d.path)
			}
		}
	})
	if c.output.Len() == 0 {
		c.print("no downloads")
	}
	return nil
}

// eval prints only the script's value. It waits for the page to settle, and the next action reports any errors.
func (c *command) eval(ctx context.Context) error {
	a := c.session.beginAction(ctx, false)
	_, _ = callScript[any](ctx, c.tab.top(), "startWatching")
	got, err := call(ctx, c.tab.endpoint, runtime.Evaluate, runtime.EvaluateParams{
		Expression: c.args[0], ReplMode: new(true), AwaitPromise: new(true),
		Timeout: runtime.TimeDelta(max(c.timeout, defaultTimeout).Milliseconds()),
	})
	if err == nil && got.ExceptionDetails == nil && got.Result.ObjectID != "" {
		// The value may be a promise. Chromium does not await it in REPL mode, which top-level await needs.
		var resolved runtime.CallFunctionOnResult
		resolved, err = call(ctx, c.tab.endpoint, runtime.CallFunctionOn, runtime.CallFunctionOnParams{
			FunctionDeclaration: "function () { return this }",
			ObjectID:            got.Result.ObjectID, ReturnByValue: new(true), AwaitPromise: new(true),
		})
		got.Result = resolved.Result
		got.ExceptionDetails = resolved.ExceptionDetails
	}
	if err != nil {
		return fmt.Errorf("the script did not finish: %w", err)
	}
	if got.ExceptionDetails != nil {
		return errors.New("the script threw " + c.browser().shortLine(exceptionText(got.ExceptionDetails)))
	}
	value := objectText(got.Result)
	if got.Result.Type == runtime.RemoteObjectTypeObject && json.Valid(got.Result.Value) {
		value = string(got.Result.Value)
	}
	if err := a.waitUntilSettled(ctx); err != nil {
		return err
	}
	return c.printWhole(value)
}
