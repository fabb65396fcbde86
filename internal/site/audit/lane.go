package audit

import (
	"cmp"
	"context"
	"fmt"
	"net/http"
	"time"

	"github.com/proctor-qa/proctor/internal/site/weburl"
)

// lane is the queue of one host, so that a slow host holds up no other.
// The crawler's mutex guards it.
type lane struct {
	internal bool
	queue    []*resource
	workers  int
	// notBefore spaces requests, for the rate limit and after a 429.
	notBefore time.Time
	// spacing is the pace that the host's 429s have taught; the last pause ends at resumed.
	spacing  time.Duration
	resumed  time.Time
	waited   time.Duration
	silences int
}

func (c *crawler) laneOf(u weburl.URL) *lane {
	l := c.lanes[u.Host()]
	if l == nil {
		l = &lane{internal: c.scope.internal(u)}
		c.lanes[u.Host()] = l
	}
	return l
}

func (c *crawler) enqueue(r *resource) {
	l := c.laneOf(r.url)
	r.state = queued
	l.queue = append(l.queue, r)
	c.counts.Waiting++
	most := offSiteRequestsPerHost
	if l.internal {
		most = c.plan.Settings.Concurrency
	}
	if l.workers < most {
		l.workers++
		c.workers.Go(func() { c.work(l) })
	}
}

func (c *crawler) work(l *lane) {
	if !l.internal {
		c.offSiteSlots <- struct{}{}
		defer func() { <-c.offSiteSlots }()
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	for len(l.queue) > 0 && l.silences < maxSilences && c.ctx.Err() == nil {
		r := l.queue[0]
		l.queue = l.queue[1:]
		c.mu.Unlock()
		a, _ := c.send(request{url: r.url})
		c.mu.Lock()
		c.counts.Waiting--
		if c.ctx.Err() == nil {
			c.settle(r, a)
		}
	}
	l.workers--
}

// send makes a request in its host's turn, and waits out the site's 429s.
// It is called without the mutex.
func (c *crawler) send(r request) (answer, []byte) {
	for attempt := 0; ; attempt++ {
		if err := sleep(c.ctx, c.takeTurn(r.url)); err != nil {
			return answer{err: err}, nil
		}
		a, body := c.fetcher.fetch(c.ctx, r)
		if c.shouldRetry(r, &a, attempt) {
			continue
		}
		if a.document != nil && r.keep == 0 && c.plan.Render != nil {
			c.render(r.url, &a)
		}
		a.closed = a.document != nil && closedTitle().MatchString(a.document.Title)
		return a, body
	}
}

func (c *crawler) takeTurn(u weburl.URL) time.Duration {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.counts.Requests++
	l := c.laneOf(u)
	wait := max(0, time.Until(l.notBefore))
	spacing := l.spacing
	if rate := c.plan.Settings.RequestsPerSecond; rate > 0 {
		spacing = max(spacing, seconds(1/rate))
	}
	l.notBefore = time.Now().Add(wait + spacing)
	return wait
}

func (c *crawler) shouldRetry(r request, a *answer, attempt int) bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	l := c.laneOf(r.url)
	// A 503 from a form or a health endpoint is its verdict, not a request to wait.
	busy := a.throttled() || a.status == http.StatusServiceUnavailable && a.retryAfter > 0 && r.keep == 0
	wait := cmp.Or(a.retryAfter, time.Second<<attempt)
	if busy && l.internal && attempt < maxRetries && wait <= maxWait && l.waited < maxTotalWait {
		// A URL that is refused again and again says nothing about the pace.
		if attempt == 0 && time.Now().After(l.resumed) {
			l.spacing, l.resumed = min(max(2*l.spacing, leastSpacing), mostSpacing), time.Now().Add(wait)
		}
		if longer := wait - max(0, time.Until(l.notBefore)); longer > 0 {
			l.waited += longer
			l.notBefore = time.Now().Add(wait)
		}
		return true
	}
	if !a.throttled() && !a.timedOut() {
		l.silences = 0
		if l.spacing -= l.spacing / 100; l.spacing < leastSpacing/2 {
			l.spacing = 0
		}
	} else if l.silences++; l.internal && l.silences == maxSilences {
		c.stop(limitError(fmt.Sprintf("the site gave no usable answer to %d requests in a row (the last one %s)", maxSilences, a)))
	}
	return false
}

func sleep(ctx context.Context, d time.Duration) error {
	if d > 0 {
		select {
		case <-time.After(d):
		case <-ctx.Done():
		}
	}
	return context.Cause(ctx)
}
