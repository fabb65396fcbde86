package browser

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/chromedp/cdproto"
	"github.com/chromedp/cdproto/accessibility"
	"github.com/chromedp/cdproto/cdp"
	"github.com/chromedp/cdproto/dom"
	"github.com/chromedp/cdproto/fetch"
	"github.com/chromedp/cdproto/network"
	"github.com/chromedp/cdproto/storage"
	"github.com/chromedp/cdproto/target"
)

const (
	readLimit  = time.Minute
	maxUnnamed = 20
)

var rolesNeedingName = strings.Fields(
	`button checkbox combobox link listbox menuitem menuitemcheckbox menuitemradio radio searchbox
	slider spinbutton switch tab textbox`,
)

// Cookie is a cookie, with an address that could have set it.
type Cookie struct {
	From *url.URL
	*http.Cookie
}

// Cookies returns the cookies that steps left in the default session.
func (b *Browser) Cookies() (cookies []Cookie) {
	for _, c := range b.savedDefault().cookies {
		host, shared := strings.CutPrefix(c.Domain, ".")
		// Browsers send a secure cookie to localhost without TLS too.
		secure := c.Secure && host != "localhost" && host != "127.0.0.1"
		cookie := Cookie{
			&url.URL{Scheme: "https", Host: host, Path: c.Path},
			&http.Cookie{Name: c.Name, Value: c.Value, Path: c.Path, Secure: secure},
		}
		if inner := strings.Trim(c.Value, `"`); c.Value == `"`+inner+`"` {
			cookie.Value, cookie.Quoted = inner, true
		}
		if shared {
			cookie.Domain = host
		}
		cookies = append(cookies, cookie)
	}
	return cookies
}

func (b *Browser) savedDefault() (saved savedSession) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if s := b.sessions[""]; s != nil {
		saved = s.saved
	}
	return saved
}

// Page is a web page after its scripts have run.
type Page struct {
	// Address is the page's final address. Forwarded is set if the first document loaded another one.
	Address   string
	Forwarded bool
	HTML      string
	Problems  []PageIssue
	// Unnamed describes the controls that have no accessible name.
	Unnamed []Control
	// LacksScripts is set if the request for a script was not allowed.
	LacksScripts bool
}

// Control is a control's role, and the start tag by which a developer would find it.
type Control struct{ Role, Tag string }

// Reader reads pages one after another, in a copy of the default session.
type Reader struct {
	browser *Browser
	cookies []Cookie
	session *session
}

// Reader returns a reader that also has these cookies.
func (b *Browser) Reader(cookies []Cookie) *Reader { return &Reader{browser: b, cookies: cookies} }

// Read loads a page and waits for it to settle. The page can make only the requests that allow accepts.
func (r *Reader) Read(ctx context.Context, address string, allow func(address string) bool) (page Page, err error) {
	ctx, cancel := context.WithTimeoutCause(ctx, readLimit, fmt.Errorf("the page did not respond within %s", readLimit))
	defer cancel()
	if r.session == nil {
		if err := r.openSession(ctx); err != nil {
			return page, err
		}
	}
	page, err = r.session.readPage(ctx, address, allow)
	if err != nil {
		// The page may be hung, so the next one gets a new session.
		closeCtx, cancel := context.WithTimeout(context.WithoutCancel(ctx), cleanupLimit)
		defer cancel()
		r.session.close(closeCtx)
		r.session = nil
	}
	return page, err
}

func (r *Reader) openSession(ctx context.Context) error {
	s, err := r.browser.newSession(ctx, r.browser.savedDefault())
	if err != nil {
		return err
	}
	for _, c := range r.cookies {
		cookie := &network.CookieParam{
			Name: c.Name, Value: c.Value, URL: c.From.String(), Domain: c.Domain,
			Path: c.Path, Secure: c.Secure, HTTPOnly: c.HttpOnly,
		}
		if c.Quoted {
			cookie.Value = `"` + c.Value + `"`
		}
		if c.MaxAge < 0 || !c.Expires.IsZero() && c.Expires.Before(time.Now()) {
			cookie.Expires = 1
		}
		// The error is ignored: Chromium refuses only a cookie that it would also have refused from the server.
		_ = do(ctx, s.chromium.endpoint, storage.SetCookies,
			storage.SetCookiesParams{Cookies: []*network.CookieParam{cookie}, BrowserContextID: s.id})
	}
	r.session = s
	return nil
}

func (s *session) readPage(ctx context.Context, address string, allow func(string) bool) (page Page, err error) {
	ctx, release, err := s.acquire(ctx)
	if err != nil {
		return page, err
	}
	defer release()
	s.locked(func() {
		s.allow = allow
		s.refusedScript = false
		s.problems = nil
		s.events = nil
	})
	t, err := s.ensureTab(ctx)
	if err != nil {
		return page, err
	}
	a, err := t.navigate(ctx, address)
	if err != nil {
		return page, err
	}
	s.locked(func() {
		page = Page{Address: t.address, Forwarded: t.documents > a.before[t].documents+
			1, Problems: s.problems, LacksScripts: s.refusedScript}
		for _, popup := range s.tabs {
			if popup != t {
				go post(s.chromium.endpoint, target.CloseTarget, target.CloseTargetParams{TargetID: target.ID(popup.id)})
			}
		}
		s.current = t
	})
	document, err := call(ctx, t.endpoint, dom.GetDocument, dom.GetDocumentParams{Depth: new(int64(0))})
	if err != nil {
		return page, err
	}
	html, err := call(ctx, t.endpoint, dom.GetOuterHTML,
		dom.GetOuterHTMLParams{BackendNodeID: document.Root.BackendNodeID, IncludeShadowDOM: new(true)})
	if err != nil {
		return page, err
	}
	page.HTML = html.OuterHTML
	page.Unnamed, err = t.unnamedControls(ctx)
	return page, err
}

func (t *tab) unnamedControls(ctx context.Context) (unnamed []Control, err error) {
	tree, err := call(ctx, t.endpoint, accessibility.GetFullAXTree, accessibility.GetFullAXTreeParams{})
	if err != nil {
		return nil, err
	}
	for _, node := range tree.Nodes {
		role := valueText(node.Role)
		if node.Ignored || !slices.Contains(rolesNeedingName, role) ||
			strings.TrimSpace(valueText(node.Name)) != "" || len(unnamed) == maxUnnamed {
			continue
		}
		// If this fails, the control has just left the page and no longer matters.
		if described, err := call(ctx, t.endpoint, dom.DescribeNode,
			dom.DescribeNodeParams{BackendNodeID: node.BackendDOMNodeID}); err == nil {
			unnamed = append(unnamed, Control{role, startTag(described.Node)})
		}
	}
	return unnamed, context.Cause(ctx)
}

func valueText(value *accessibility.Value) (s string) {
	if value != nil {
		_ = json.Unmarshal(value.Value, &s) // A value that is not a string counts as empty.
	}
	return s
}

func startTag(node *cdp.Node) string {
	tag := "<" + node.LocalName
	for pair := range slices.Chunk(node.Attributes, 2) {
		if slices.Contains([]string{"id", "name", "type", "class", "href"}, pair[0]) {
			tag += fmt.Sprintf(" %s=%q", pair[0], pair[1])
		}
	}
	return tag + ">"
}

// onPausedRequest adds Options.Headers to a request, or fails one that a Reader does not allow. It is called with
// chromium.stateMu held.
func (t *tab) onPausedRequest(from endpoint, message *cdproto.Message) {
	s := t.session
	on(message, fetch.RequestPaused, func(event fetch.EventRequestPaused) {
		if s.allow != nil && !s.allow(event.Request.URL) {
			s.refusedScript = s.refusedScript || event.ResourceType == network.ResourceTypeScript
			go post(from, fetch.FailRequest,
				fetch.FailRequestParams{RequestID: event.RequestID, ErrorReason: network.ErrorReasonAborted})
			return
		}
		resume := fetch.ContinueRequestParams{RequestID: event.RequestID}
		if added := s.browser.options.Headers(event.Request.URL); len(added) > 0 {
			for name, value := range event.Request.Headers {
				if added.Get(name) == "" {
					resume.Headers = append(resume.Headers, &fetch.HeaderEntry{Name: name, Value: fmt.Sprint(value)})
				}
			}
			for name := range added {
				// Chromium sets this one itself, and refuses the request otherwise.
				if name != "Host" {
					resume.Headers = append(resume.Headers, &fetch.HeaderEntry{Name: name, Value: added.Get(name)})
				}
			}
		}
		go post(from, fetch.ContinueRequest, resume)
	})
}
