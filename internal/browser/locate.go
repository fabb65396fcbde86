package browser

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/chromedp/cdproto/cdp"

	"github.com/proctor-qa/proctor/internal/text"
	"github.com/proctor-qa/proctor/internal/wait"
)

// visibility is how well an element can be seen. The values match those in page/elements.js.
type visibility int

const (
	visible visibility = iota
	// A faint element is transparent or has no size, but may still take a click.
	faint
	hidden
)

const (
	maxCandidates = 8
	maxFrameDepth = 6
	// listingLimit bounds the time spent listing candidates. On a huge page, each one's target is slow to compute.
	listingLimit = 3 * time.Second
)

// retryableError says why a target cannot be used yet. command.retry tries again after one.
type retryableError string

func (o retryableError) Error() string { return string(o) }

const errNoMatch = retryableError("nothing matches")

// find returns the elements that match in a frame, and in the frames inside it.
func (f frame) find(ctx context.Context, target locator, worst visibility, depth int) ([]element, error) {
	found, err := callScript[struct {
		Refs   []int
		Frames []struct{ Ref, Skip int }
	}](ctx, f, "find", target, worst)
	if err != nil {
		return nil, err
	}
	var elements []element
	for _, ref := range found.Refs {
		elements = append(elements, element{f, ref})
	}
	for _, inner := range found.Frames {
		if depth == maxFrameDepth {
			break
		}
		err := element{f, inner.Ref}.withContentFrame(ctx, func(content frame) error {
			more, err := content.find(ctx, target[inner.Skip:], worst, depth+1)
			for _, each := range more {
				if !slices.ContainsFunc(elements, each.equals) {
					elements = append(elements, each)
				}
			}
			return err
		})
		if err != nil {
			return nil, err
		}
	}
	return elements, nil
}

func (e element) equals(other element) bool {
	return e.ref == other.ref && e.frame.id == other.frame.id
}

// findBest returns the visible matches. If there are none, it tries each lower visibility in turn, down to worst.
func (t *tab) findBest(ctx context.Context, target locator, worst visibility) (found []element, err error) {
	for each := visible; each <= worst && len(found) == 0 && err == nil; each++ {
		found, err = t.top().find(ctx, target, each, 0)
	}
	return found, err
}

// inFront leaves out the elements behind a modal dialog, unless that is all of them.
func inFront(ctx context.Context, elements []element) (front []element) {
	refs := map[cdp.FrameID][]int{}
	for _, e := range elements {
		refs[e.frame.id] = append(refs[e.frame.id], e.ref)
	}
	for _, e := range elements {
		if refs[e.frame.id] == nil {
			continue
		}
		kept, err := callScript[[]int](ctx, e.frame, "inFront", refs[e.frame.id])
		if err != nil {
			return elements
		}
		for _, ref := range kept {
			front = append(front, element{e.frame, ref})
		}
		delete(refs, e.frame.id)
	}
	if len(front) == 0 {
		return elements
	}
	return front
}

// retry calls try until it returns neither a retryableError nor errDocumentGone, or until the command times out.
func (c *command) retry(ctx context.Context, try func() error) error {
	started := time.Now()
	for {
		err := try()
		_, retryable := errors.AsType[retryableError](err)
		retryable = retryable || errors.Is(err, errDocumentGone)
		if !retryable || time.Since(started) > c.timeout {
			return err
		}
		// Each try takes processor time from the page, so a long wait tries less often.
		for range 1 + min(time.Since(started)/(200*time.Millisecond), 5) {
			if err := wait.For(ctx, pollInterval); err != nil {
				return err
			}
		}
		c.tab = c.session.currentTab()
		if c.tab == nil {
			return errors.New("the page closed itself")
		}
	}
}

// withElement waits until the target matches exactly one element, and calls use with it. It retries while use returns
// a retryableError.
func (c *command) withElement(ctx context.Context, target locator, worst visibility, use func(element) error) error {
	err := c.retry(ctx, func() error {
		found, err := c.tab.findBest(ctx, target, worst)
		if len(found) > 1 {
			found = inFront(ctx, found)
		}
		switch {
		case err != nil:
			return err
		case len(found) == 0 && target.hasRef():
			if all, err := c.tab.top().find(ctx, target, hidden, 0); err == nil && len(all) == 0 {
				return fmt.Errorf("%s is not on the page now; take a new snapshot", c.browser().targetText(target))
			}
			return errNoMatch
		case len(found) == 0:
			return errNoMatch
		case len(found) > 1:
			return fmt.Errorf("%s matches %d elements; use one of:%s",
				c.browser().targetText(target), len(found), c.listTargets(ctx, found))
		}
		return use(found[0])
	})
	return c.explainTimeout(ctx, target, err)
}

// explainTimeout turns the retryableError that a wait ended on into a full message, with similar elements if nothing
// matched.
func (c *command) explainTimeout(ctx context.Context, target locator, err error) error {
	written := c.browser().targetText(target)
	reason, retryable := errors.AsType[retryableError](err)
	if !retryable {
		return err
	}
	if reason != errNoMatch {
		return fmt.Errorf("cannot %s %s after %s: %s", c.name, written, c.timeout, c.browser().shortLine(string(reason)))
	}
	message := fmt.Sprintf("nothing matches %s after %s, on %s", written, c.timeout, c.tab.location())
	if unseen, _ := c.tab.top().find(ctx, target, hidden, 0); len(unseen) > 0 {
		message += fmt.Sprintf("; %d that would match cannot be seen", len(unseen))
	}
	// The first part that finds nothing is the one to correct.
	missing := target[len(target)-1]
	for i := range len(target) - 1 {
		if found, _ := c.tab.top().find(ctx, target[:i+1], faint, 0); len(found) == 0 {
			missing = target[i]
			break
		}
	}
	if near := c.similarElements(ctx, missing); len(near) > 0 {
		message += "\nthe nearest are:" + c.listTargets(ctx, near)
	}
	return errors.New(message)
}

func (c *command) similarElements(ctx context.Context, missing targetPart) []element {
	frames := []frame{c.tab.top()}
	owners, _ := c.tab.top().find(ctx, locator{{Kind: "iframe"}}, visible, 0)
	for _, owner := range owners {
		if content, err := owner.contentFrame(ctx); err == nil {
			frames = append(frames, content)
		}
	}
	type scored struct {
		Ref   int
		Score float64
		frame frame
	}
	var all []scored
	for _, f := range frames {
		found, _ := callScript[[]scored](ctx, f, "nearest", missing) // The hint is optional.
		for _, each := range found {
			each.frame = f
			all = append(all, each)
		}
	}
	slices.SortStableFunc(all, func(a, b scored) int { return cmp.Compare(b.Score, a.Score) })
	var near []element
	for _, each := range all[:min(len(all), 5)] {
		near = append(near, element{each.frame, each.Ref})
	}
	return near
}

// listTargets returns a line for each element, with a target that matches only that element.
func (c *command) listTargets(ctx context.Context, elements []element) string {
	var lines strings.Builder
	started := time.Now()
	listed := 0
	for _, e := range elements[:min(len(elements), maxCandidates)] {
		if listed >= 2 && time.Since(started) > listingLimit {
			break
		}
		listed++
		target := e.stableTarget(ctx)
		line := c.browser().targetText(target)
		if described, err := callScript[item](ctx, e.frame, "describe", e.ref); err == nil {
			if last := target[len(target)-1]; last.Name == nil || *last.Name != described.Name || len(described.States) > 0 {
				described.Name = text.Head(c.browser().options.Mask(described.Name), 80)
				described.Link = ""
				line += "  (" + c.browser().itemText(described) + ")"
			}
		}
		fmt.Fprintf(&lines, "\n  %s  %s", line, refText(e.ref))
	}
	if more := len(elements) - listed; more > 0 {
		fmt.Fprintf(&lines, "\n  and %d more", more)
	}
	return lines.String()
}

// stableTarget returns a target that finds the element without its ref. It falls back to the ref if there is none.
func (e element) stableTarget(ctx context.Context) locator {
	target, err := callScript[locator](ctx, e.frame, "stableTarget", e.ref)
	if err != nil {
		return locator{{Kind: "ref", Ref: e.ref}}
	}
	if found, _ := e.frame.tab.top().find(ctx, target, faint, 0); len(found) <= 1 {
		return target
	}
	// The target is unique in the element's own frame, but not on the whole page.
	if last := &target[len(target)-1]; last.Position == 0 {
		if found, _ := e.frame.find(ctx, target, faint, 0); len(found) > 1 {
			last.Position = 1
		}
	}
	if e.frame.owner != nil {
		return slices.Concat(e.frame.owner.stableTarget(ctx), target)
	}
	return target
}
