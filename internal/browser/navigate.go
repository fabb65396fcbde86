package browser

import (
	"context"
	"errors"
	"fmt"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/chromedp/cdproto/cdp"
	"github.com/chromedp/cdproto/page"
	"github.com/chromedp/cdproto/runtime"
	"github.com/chromedp/cdproto/security"
)

const (
	maxWindowSide = 4096
	scriptLimit   = 5 * time.Second
)

func (c *command) open(ctx context.Context) error {
	s := c.session
	var from string
	s.locked(func() {
		from = c.tab.address
		s.problems = nil
		// A parallel step's copy of a session has not loaded its page yet.
		if !strings.Contains(from, "://") {
			from = s.saved.address
		}
		s.settings.insecure = s.settings.insecure || c.hasSwitch("--insecure")
	})
	address, err := resolveAddress(from, c.args[0])
	if err != nil {
		return err
	}
	if c.hasSwitch("--insecure") {
		if err := do(ctx, c.tab.endpoint, security.SetIgnoreCertificateErrors,
			security.SetIgnoreCertificateErrorsParams{Ignore: true}); err != nil {
			return err
		}
	}
	c.tab.stopHungScript(ctx)
	a, err := c.tab.navigate(ctx, address)
	if parsed, parseErr := url.Parse(address); parseErr == nil && parsed.User != nil {
		parsed.User = nil
		address = parsed.String()
		// Chromium has now stored the password. The page is loaded again without it in the address, where it would
		// make the page's own requests fail.
		if err == nil {
			s.locked(func() { s.problems, s.events = nil, nil })
			a, err = c.tab.navigate(ctx, address)
		}
	}
	if err != nil {
		s.takeEvents()
		return fmt.Errorf("cannot open %s: %w", c.browser().shortLine(address), err)
	}
	c.print(a.report(ctx, true)...)
	return nil
}

// stopHungScript ends a script that never returns, which would keep the next page from loading.
func (t *tab) stopHungScript(ctx context.Context) {
	ctx, cancel := context.WithTimeout(ctx, scriptLimit)
	defer cancel()
	if err := do(ctx, t.endpoint, runtime.Evaluate,
		runtime.EvaluateParams{Expression: "0"}); errors.Is(err, context.DeadlineExceeded) {
		post(t.endpoint, runtime.TerminateExecution, cdp.Empty{})
	}
}

func resolveAddress(from, written string) (string, error) {
	if base, err := url.Parse(from); err == nil && base.Host != "" && strings.HasPrefix(written, "/") {
		return base.Scheme + "://" + base.Host + written, nil
	}
	scheme, _, hasScheme := strings.Cut(strings.ToLower(written), "://")
	supported := scheme == "about:blank" || hasScheme && slices.Contains([]string{"http", "https", "file"}, scheme)
	if !supported {
		return "", fmt.Errorf("cannot open %q: give an address that starts with http://, https:// or file://", written)
	}
	return written, nil
}

// navigate loads an address, and waits for the page to settle.
func (t *tab) navigate(ctx context.Context, address string) (*action, error) {
	stopSeeding, err := t.seedStorage(ctx)
	if err != nil {
		return nil, err
	}
	defer stopSeeding()
	a := t.session.beginAction(ctx, false)
	a.opening = true
	loadCtx, cancel := context.WithTimeoutCause(ctx, loadLimit, fmt.Errorf("no answer within %s", loadLimit))
	defer cancel()
	result, err := call(loadCtx, t.endpoint, page.Navigate, page.NavigateParams{URL: address})
	switch {
	case err != nil:
		post(t.endpoint, page.StopLoading, cdp.Empty{})
		return nil, err
	case strings.HasPrefix(result.ErrorText, "net::ERR_CERT_"):
		return nil, errors.New(result.ErrorText + "; to accept the certificate, pass --insecure")
	case result.ErrorText == "net::ERR_INVALID_AUTH_CREDENTIALS":
		return nil, errors.New(`it asks for a user and password (401); give them as in "https://$USER:$PASSWORD@host/"`)
	case result.IsDownload || result.ErrorText == "":
		t.expectNavigation(a)
	case result.ErrorText != "net::ERR_HTTP_RESPONSE_CODE_FAILURE":
		return nil, errors.Join(errors.New(result.ErrorText), a.waitUntilSettled(ctx))
	}
	return a, a.waitUntilSettled(ctx)
}

// expectNavigation keeps the action waiting between a command's answer and the first event of its navigation.
func (t *tab) expectNavigation(a *action) {
	t.session.locked(func() {
		if !t.loading && t.documents == a.before[t].documents {
			t.navigationRequestedAt = time.Now()
		}
	})
}

func (c *command) back(ctx context.Context) error {
	history, err := call(ctx, c.tab.endpoint, page.GetNavigationHistory, cdp.Empty{})
	if err != nil {
		return err
	}
	if history.CurrentIndex == 0 || history.Entries[history.CurrentIndex-1].URL == "about:blank" {
		return errors.New("there is no page to go back to")
	}
	return c.performAction(ctx, "", func(a *action) error {
		defer c.tab.expectNavigation(a)
		return do(ctx, c.tab.endpoint, page.NavigateToHistoryEntry,
			page.NavigateToHistoryEntryParams{EntryID: history.Entries[history.CurrentIndex-1].ID})
	})
}

func (c *command) reload(ctx context.Context) error {
	return c.performAction(ctx, "", func(a *action) error {
		defer c.tab.expectNavigation(a)
		return do(ctx, c.tab.endpoint, page.Reload, page.ReloadParams{})
	})
}

func (c *command) url(context.Context) error {
	c.session.locked(func() { c.print(c.tab.address) })
	return nil
}

func (c *command) resize(ctx context.Context) error {
	var sides [2]int64
	for i, written := range c.args {
		sides[i], _ = strconv.ParseInt(written, 10, 64)
		if sides[i] < 100 || sides[i] > maxWindowSide {
			return fmt.Errorf("a window's width and height are from 100 to %d, not %q", maxWindowSide, written)
		}
	}
	s := c.session
	var chosen tabSettings
	var tabs []*tab
	s.locked(func() {
		s.settings.width = sides[0]
		s.settings.height = sides[1]
		chosen = s.settings
		tabs = slices.Clone(s.tabs)
	})
	return c.performAction(ctx, fmt.Sprintf("resized to %dx%d", sides[0], sides[1]), func(*action) error {
		for _, t := range tabs {
			if _, err := chosen.apply(t.endpoint)(ctx); err != nil {
				return err
			}
		}
		return nil
	})
}

func (c *command) openTabs() (tabs []*tab) {
	c.session.locked(func() { tabs = slices.Clone(c.session.tabs) })
	return tabs
}

func (c *command) listTabs(ctx context.Context) error {
	for i, t := range c.openTabs() {
		line := fmt.Sprintf("tab %d: %s", i+1, t.heading(ctx))
		if t == c.tab {
			line += " [current]"
		}
		c.print(line)
	}
	return nil
}

func (c *command) switchTab(ctx context.Context) error {
	number, err := strconv.Atoi(c.args[0])
	if err != nil || number < 1 {
		return fmt.Errorf("a tab goes by its number in `browser tabs`, not %q", c.args[0])
	}
	return c.retry(ctx, func() error {
		tabs := c.openTabs()
		if number > len(tabs) {
			return retryableError(fmt.Sprintf("there is no tab %d; the last is %d", number, len(tabs)))
		}
		t := tabs[number-1]
		c.session.locked(func() { c.session.current = t })
		c.print(fmt.Sprintf("tab %d: %s", number, t.heading(ctx)))
		return do(ctx, t.endpoint, page.BringToFront, cdp.Empty{})
	})
}
