package audit

import (
	"context"
	"fmt"
	"slices"
	"sync"

	"github.com/proctor-qa/proctor/internal/site/htmlscan"
	"github.com/proctor-qa/proctor/internal/site/weburl"
)

type state uint8

const (
	unseen state = iota
	// omitted is excluded by the settings.
	omitted
	queued
	answered
)

// resource is one URL. Each hop of a redirect is a resource of its own, which
// is how no URL comes to be requested twice.
type resource struct {
	url weburl.URL
	answer
	next *resource
	// links leaves out those that were known to work when the page was read.
	links []link
	// depth counts the links, and hops the redirects, by which it was first reached.
	depth, hops int
	state       state
	// visited means that a visitor can land here. HTML that is only ever
	// embedded, such as the error page behind a broken image, is no page.
	visited bool
	// isPage means that it was visited and its links were followed.
	isPage  bool
	retried bool
	// linked and shown mean that some page links to it, or has it as an image.
	linked, shown bool
	// admitted and leftOut say whether a query variant is in the sample.
	admitted, leftOut bool
}

type link struct {
	// target is nil for a malformed link, whose text is then in fragment.
	target   *resource
	fragment string
	kind     htmlscan.Kind
}

// limitError is the cause with which a limit stops the crawl.
type limitError string

func (e limitError) Error() string { return string(e) }

type crawler struct {
	plan    *Plan
	scope   *scope
	fetcher *fetcher
	ctx     context.Context
	stop    context.CancelCauseFunc

	workers      sync.WaitGroup
	offSiteSlots chan struct{}

	mu        sync.Mutex
	resources map[weburl.URL]*resource
	lanes     map[string]*lane
	pages     []*resource
	// firstPages are those that were read first.
	firstPages []*resource
	variants   map[string]variants
	counts     Counts
	// gaps says, once for each cause, what kept the crawl from being whole.
	gaps []gap
}

type gap struct{ cause, reason string }

func (c *crawler) noteGap(cause, format string, arguments ...any) {
	if !slices.ContainsFunc(c.gaps, func(g gap) bool { return g.cause == cause }) {
		c.gaps = append(c.gaps, gap{cause, fmt.Sprintf(format, arguments...)})
	}
}

func (c *crawler) resource(u weburl.URL) *resource {
	r := c.resources[u]
	if r == nil {
		r = &resource{url: u}
		if c.omits(u) {
			r.state = omitted
		}
		c.resources[u] = r
		if len(c.resources) > maxURLs {
			c.stop(limitError(fmt.Sprintf("the site refers to more than %d URLs; exclude some of it", maxURLs)))
		}
	}
	return r
}

// omits reports whether u is never requested.
func (c *crawler) omits(u weburl.URL) bool {
	if c.scope.internal(u) {
		return c.scope.excludes(u) || c.plan.signedIn() && htmlscan.SignsOut(u)
	}
	return c.scope.excludes(u) || c.plan.skips(External)
}

// want makes sure that r is requested and, if a visitor can land on it, read.
func (c *crawler) want(r *resource, depth int, visit bool) {
	if r.state == unseen {
		if limit := c.plan.Settings.MaxDepth; depth > limit && visit && c.scope.crawls(r.url) {
			c.noteGap("depth", "links go on more than %d pages deep, as at %s; exclude that part or raise max_depth", limit, c.scope.short(r.url))
			return
		}
		r.depth = depth
		c.enqueue(r)
	}
	if visit && !r.visited {
		r.visited = true
		if r.state == answered {
			c.follow(r)
		}
	}
}

func (c *crawler) settle(r *resource, a answer) {
	c.record(r, a)
	if r.next != nil && c.retryCookieLoop(r) {
		return
	}
	c.follow(r)
}

func (c *crawler) record(r *resource, a answer) {
	r.answer, r.state, r.next = a, answered, nil
	if a.location != "" {
		r.next = c.resource(a.location)
	}
	if !c.scope.internal(r.url) {
		return
	}
	switch where := c.scope.short(r.url); {
	case a.timedOut():
		c.noteGap("timeout", "%s %s (timeout_seconds)", where, &a)
	case a.throttled():
		c.noteGap("throttled", "%s still answers 429 Too Many Requests; set requests_per_second", where)
	}
}

func (c *crawler) follow(r *resource) {
	switch {
	case r.next != nil:
		c.followRedirect(r)
	case r.visited && r.document != nil && !r.isPage:
		c.readPage(r)
	}
}

// followRedirect bounds a chain of ever new URLs, which no loop test would catch.
func (c *crawler) followRedirect(r *resource) {
	if r.next.state == unseen {
		if r.hops >= maxRedirects {
			r.answer, r.next = answer{err: errRedirectLoop}, nil
			return
		}
		r.next.hops = r.hops + 1
	}
	c.want(r.next, r.depth, r.visited)
}

// retryCookieLoop goes once more round a loop that sets a cookie, since the
// cookie is how such a loop ends.
func (c *crawler) retryCookieLoop(r *resource) bool {
	loop := []*resource{r}
	for hop := r.next; hop != r; hop = hop.next {
		if hop == nil || len(loop) > maxRedirects {
			return false
		}
		loop = append(loop, hop)
	}
	if r.retried || !slices.ContainsFunc(loop, func(hop *resource) bool { return hop.setsCookie }) {
		return false
	}
	visited := slices.ContainsFunc(loop, func(hop *resource) bool { return hop.visited })
	for _, hop := range loop {
		hop.retried, hop.next, hop.visited = true, nil, visited
		c.enqueue(hop)
	}
	return true
}

func (c *crawler) readPage(r *resource) {
	if limit := c.plan.Settings.MaxPages; len(c.pages) >= limit {
		c.stop(limitError(fmt.Sprintf("the site has more than %d pages; exclude some of it or raise max_pages", limit)))
		return
	}
	if r.truncated {
		c.noteGap("size", "%s is larger than %d MiB, and the rest was not read (max_page_mib)", c.scope.short(r.url), c.plan.Settings.MaxPageMiB)
	}
	r.isPage = true
	c.pages = append(c.pages, r)
	c.counts.Pages++
	if len(c.firstPages) < rereadPages {
		c.firstPages = append(c.firstPages, r)
	}
	for _, u := range r.document.SignOut {
		if out := c.resource(u); out.state == unseen {
			out.state = omitted
		}
	}
	found := r.document.Links
	r.document.Links = nil
	for _, l := range found {
		var target *resource
		if l.URL != "" {
			target = c.resource(l.URL)
			if l.Kind != htmlscan.Navigation || c.sampled(target) {
				c.want(target, r.depth+1, l.Kind == htmlscan.Navigation)
			}
			if l.Kind == htmlscan.Image {
				target.shown = true
			} else {
				target.linked = true
			}
			// Most links can be forgotten at once, which is most of the memory.
			if target.isPage && l.Kind == htmlscan.Navigation && target.showsItself() && target.document.HasAnchor(l.Fragment) {
				continue
			}
		}
		r.links = append(r.links, link{target, l.Fragment, l.Kind})
	}
}

// showsItself reports whether a page has content of its own.
func (r *resource) showsItself() bool {
	return r.document.Empty == htmlscan.HasContent && !r.document.Forwards
}

// download follows u's redirects at once, before the workers start, and
// returns the last hop. What it learns spares the crawl those requests.
func (c *crawler) download(u weburl.URL, keep int64, adjust func(next weburl.URL)) (*resource, []byte) {
	for range maxRedirects {
		c.mu.Lock()
		r := c.resource(u)
		c.mu.Unlock()
		if r.state == omitted || r.document != nil {
			return r, nil
		}
		a, body := c.send(request{url: u, keep: keep})
		if c.ctx.Err() != nil {
			return &resource{url: u}, nil
		}
		if a.location != "" && adjust != nil {
			adjust(a.location)
		}
		c.mu.Lock()
		c.record(r, a)
		c.mu.Unlock()
		if r.next == nil {
			return r, body
		}
		u = r.next.url
	}
	return redirectLoop(u), nil
}

func redirectLoop(u weburl.URL) *resource {
	return &resource{url: u, state: answered, answer: answer{err: errRedirectLoop}}
}

// end is where r's redirects lead, and whether a fragment survives them.
func (r *resource) end() (last *resource, keepsFragment bool) {
	last, keepsFragment = r, true
	for range maxRedirects + 1 {
		if last.next == nil {
			return last, keepsFragment
		}
		last, keepsFragment = last.next, keepsFragment && !last.locationFragment
	}
	return redirectLoop(r.url), false
}
