package audit

import (
	"context"
	"fmt"
	"slices"
	"sync"

	"github.com/proctor-qa/proctor/internal/site/htmlscan"
	"github.com/proctor-qa/proctor/internal/site/weburl"
)

// requestState says how far the request for a resource has come.
type requestState uint8

const (
	notRequested requestState = iota
	// omitted means that the settings exclude the URL.
	omitted
	queued
	answered
)

// resource is one URL. Each hop of a redirect is a resource of its own, so that no URL is requested twice.
type resource struct {
	url weburl.URL
	answer
	next *resource
	// links leaves out those that were known to work when the page was read.
	links []link
	// depth counts the links, and hops the redirects, by which it was first reached.
	depth, hops int
	state       requestState
	// visited means that a visitor can land here. HTML that is only ever
	// embedded, such as the error page behind a broken image, is no page.
	visited bool
	// isPage means that it was visited and its links were followed.
	isPage  bool
	retried bool
	// linked means that some page links to it, and usedAsImage that some page has it as an image.
	linked, usedAsImage bool
	// inSample and leftOut record whether a query variant was taken into the sample. Both are false until that is
	// decided.
	inSample, leftOut bool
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

// crawler requests a site's URLs and keeps the answers. mu guards the fields below it while the workers run.
type crawler struct {
	options *Options
	scope   *scope
	fetcher *fetcher
	ctx     context.Context
	stop    context.CancelCauseFunc

	workers      sync.WaitGroup
	offSiteSlots chan struct{}

	mu        sync.Mutex
	resources map[weburl.URL]*resource
	queues    map[string]*hostQueue
	pages     []*resource
	// firstPages are those that were read first.
	firstPages []*resource
	variants   map[string]variantCounts
	counts     Counts
	// gaps says, once for each cause, what kept the crawl from being whole.
	gaps []gap
}

type gap struct{ cause, reason string }

func (c *crawler) addGap(cause, format string, arguments ...any) {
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
		return c.scope.excludes(u) || c.options.signedIn() && htmlscan.SignsOut(u)
	}
	return c.scope.excludes(u) || c.options.skips(External)
}

// schedule makes sure that r is requested. If visit is true, a visitor can land on r, so it is also read as a page.
func (c *crawler) schedule(r *resource, depth int, visit bool) {
	if r.state == notRequested {
		if limit := c.options.Settings.MaxDepth; depth > limit && visit && c.scope.crawls(r.url) {
			c.addGap("depth", "links go on more than %d pages deep, as at %s; exclude that part or raise max_depth",
				limit, c.scope.short(r.url))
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

// onAnswer stores the answer for r, and schedules the requests that follow from it.
func (c *crawler) onAnswer(r *resource, a answer) {
	c.storeAnswer(r, a)
	if r.next != nil && c.retryCookieLoop(r) {
		return
	}
	c.follow(r)
}

func (c *crawler) storeAnswer(r *resource, a answer) {
	r.answer = a
	r.state = answered
	r.next = nil
	if a.location != "" {
		r.next = c.resource(a.location)
	}
	if !c.scope.internal(r.url) {
		return
	}
	switch where := c.scope.short(r.url); {
	case a.timedOut():
		c.addGap("timeout", "%s %s (timeout_seconds)", where, &a)
	case a.throttled():
		c.addGap("throttled", "%s still answers 429 Too Many Requests; set requests_per_second", where)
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

// followRedirect also limits a chain of URLs that are all different, which a test for loops would not catch.
func (c *crawler) followRedirect(r *resource) {
	if r.next.state == notRequested {
		if r.hops >= maxRedirects {
			r.answer = answer{err: errRedirectLoop}
			r.next = nil
			return
		}
		r.next.hops = r.hops + 1
	}
	c.schedule(r.next, r.depth, r.visited)
}

// retryCookieLoop requests a redirect loop once more if it set a cookie, since the cookie may end the loop.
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
		hop.retried = true
		hop.next = nil
		hop.visited = visited
		c.enqueue(hop)
	}
	return true
}

func (c *crawler) readPage(r *resource) {
	if limit := c.options.Settings.MaxPages; len(c.pages) >= limit {
		c.stop(limitError(fmt.Sprintf("the site has more than %d pages; exclude some of it or raise max_pages", limit)))
		return
	}
	if r.truncated {
		c.addGap("size", "%s is larger than %d MiB, and the rest was not read (max_page_mib)",
			c.scope.short(r.url), c.options.Settings.MaxPageMiB)
	}
	r.isPage = true
	c.pages = append(c.pages, r)
	c.counts.Pages++
	if len(c.firstPages) < rereadPages {
		c.firstPages = append(c.firstPages, r)
	}
	for _, u := range r.document.SignOut {
		if out := c.resource(u); out.state == notRequested {
			out.state = omitted
		}
	}
	found := r.document.Links
	r.document.Links = nil
	for _, l := range found {
		var target *resource
		if l.URL != "" {
			target = c.resource(l.URL)
			if l.Kind != htmlscan.Navigation || c.addToSample(target) {
				c.schedule(target, r.depth+1, l.Kind == htmlscan.Navigation)
			}
			if l.Kind == htmlscan.Image {
				target.usedAsImage = true
			} else {
				target.linked = true
			}
			// Links that are already known to work are not kept, since they would be most of the crawl's memory.
			if target.isPage && l.Kind == htmlscan.Navigation &&
				target.hasOwnContent() && target.document.HasAnchor(l.Fragment) {
				continue
			}
		}
		r.links = append(r.links, link{target, l.Fragment, l.Kind})
	}
}

// hasOwnContent reports whether a page has content of its own.
func (r *resource) hasOwnContent() bool {
	return r.document.Empty == htmlscan.HasContent && !r.document.Forwards
}

// download fetches u and follows its redirects, before the workers start. It returns the last hop, with up to keep
// bytes of its body. The answers are stored, so the crawl does not request those URLs again.
func (c *crawler) download(u weburl.URL, keep int64, onRedirect func(next weburl.URL)) (*resource, []byte) {
	for range maxRedirects {
		c.mu.Lock()
		r := c.resource(u)
		c.mu.Unlock()
		if r.state == omitted || r.document != nil {
			return r, nil
		}
		a, body := c.send(request{url: u, keepBytes: keep})
		if c.ctx.Err() != nil {
			return &resource{url: u}, nil
		}
		if a.location != "" && onRedirect != nil {
			onRedirect(a.location)
		}
		c.mu.Lock()
		c.storeAnswer(r, a)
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

// lastHop returns the end of r's redirects, and whether a link's fragment still applies there.
func (r *resource) lastHop() (last *resource, keepsFragment bool) {
	last, keepsFragment = r, true
	for range maxRedirects + 1 {
		if last.next == nil {
			return last, keepsFragment
		}
		last, keepsFragment = last.next, keepsFragment && !last.locationFragment
	}
	return redirectLoop(r.url), false
}
