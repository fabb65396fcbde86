package audit

import (
	"cmp"
	"fmt"
	"net/http"
	"time"

	"github.com/proctor-qa/proctor/internal/site/weburl"
	"github.com/proctor-qa/proctor/internal/wait"
)

// hostQueue is the queue of one host, so that a slow host holds up no other.
// The crawler's mutex guards it.
type hostQueue struct {
	internal bool
	pending  []*resource
	workers  int
	// notBefore spaces requests, for the rate limit and after a 429.
	notBefore time.Time
	// spacing is the delay between requests, which grows with each 429. pausedUntil is when the last pause ends.
	spacing          time.Duration
	pausedUntil      time.Time
	waited           time.Duration
	unansweredInARow int
}

func (c *crawler) queueOf(u weburl.URL) *hostQueue {
	q := c.queues[u.Host()]
	if q == nil {
		q = &hostQueue{internal: c.scope.internal(u)}
		c.queues[u.Host()] = q
	}
	return q
}

func (c *crawler) enqueue(r *resource) {
	q := c.queueOf(r.url)
	r.state = queued
	q.pending = append(q.pending, r)
	c.counts.Waiting++
	most := offSiteRequestsPerHost
	if q.internal {
		most = c.options.Settings.Concurrency
	}
	if q.workers < most {
		q.workers++
		c.workers.Go(func() { c.drain(q) })
	}
}

// drain is one worker of a host's queue. It makes requests until the queue is empty or the crawl stops.
func (c *crawler) drain(q *hostQueue) {
	if !q.internal {
		c.offSiteSlots <- struct{}{}
		defer func() { <-c.offSiteSlots }()
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	for len(q.pending) > 0 && q.unansweredInARow < maxUnansweredInARow && c.ctx.Err() == nil {
		r := q.pending[0]
		q.pending = q.pending[1:]
		c.mu.Unlock()
		a, _ := c.send(request{url: r.url})
		c.mu.Lock()
		c.counts.Waiting--
		if c.ctx.Err() == nil {
			c.onAnswer(r, a)
		}
	}
	q.workers--
}

// send makes a request once the host's rate limit allows it, and retries after a 429. The caller must not hold the
// mutex.
func (c *crawler) send(r request) (answer, []byte) {
	for attempt := 0; ; attempt++ {
		if err := wait.For(c.ctx, c.reserveSlot(r.url)); err != nil {
			return answer{err: err}, nil
		}
		a, body := c.fetcher.fetch(c.ctx, r)
		if c.shouldRetry(r, &a, attempt) {
			continue
		}
		if a.document != nil && r.keepBytes == 0 && c.options.Render != nil {
			c.render(r.url, &a)
		}
		a.maintenanceTitle = a.document != nil && maintenanceTitle().MatchString(a.document.Title)
		return a, body
	}
}

// reserveSlot reserves the host's next request, and returns how long to wait before making it.
func (c *crawler) reserveSlot(u weburl.URL) time.Duration {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.counts.Requests++
	q := c.queueOf(u)
	wait := max(0, time.Until(q.notBefore))
	spacing := q.spacing
	if rate := c.options.Settings.RequestsPerSecond; rate > 0 {
		spacing = max(spacing, seconds(1/rate))
	}
	q.notBefore = time.Now().Add(wait + spacing)
	return wait
}

// shouldRetry reports whether to repeat a request that the site was too busy for. It also adjusts the host's spacing,
// and stops the crawl if the site no longer answers.
func (c *crawler) shouldRetry(r request, a *answer, attempt int) bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	q := c.queueOf(r.url)
	// A 503 from a form or a health endpoint is the result of the probe, and not a request to wait.
	busy := a.throttled() || a.status == http.StatusServiceUnavailable && a.retryAfter > 0 && r.keepBytes == 0
	wait := cmp.Or(a.retryAfter, time.Second<<attempt)
	if busy && q.internal && attempt < maxRetries && wait <= maxWait && q.waited < maxTotalWait {
		// A URL that is refused again and again says nothing about the pace.
		if attempt == 0 && time.Now().After(q.pausedUntil) {
			q.spacing = min(max(2*q.spacing, minSpacing), maxSpacing)
			q.pausedUntil = time.Now().Add(wait)
		}
		if longer := wait - max(0, time.Until(q.notBefore)); longer > 0 {
			q.waited += longer
			q.notBefore = time.Now().Add(wait)
		}
		return true
	}
	if !a.throttled() && !a.timedOut() {
		q.unansweredInARow = 0
		q.spacing -= q.spacing / 100
		if q.spacing < minSpacing/2 {
			q.spacing = 0
		}
		return false
	}
	q.unansweredInARow++
	if q.internal && q.unansweredInARow == maxUnansweredInARow {
		c.stop(limitError(fmt.Sprintf("the site gave no usable answer to %d requests in a row (the last one %s)",
			maxUnansweredInARow, a)))
	}
	return false
}
