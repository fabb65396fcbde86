package audit

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/proctor-qa/proctor/internal/redact"
	"github.com/proctor-qa/proctor/internal/site/weburl"
	"github.com/proctor-qa/proctor/store"
)

const progressInterval = 250 * time.Millisecond

// Outcome is what a check of a site found.
type Outcome struct {
	Counts Counts
	// Findings are in the order of Checks.
	Findings []*Finding
	// Coverage says, by the name of each check, how much it looked at.
	Coverage map[string]*Coverage
	// Gaps says what kept the crawl from being whole.
	Gaps []string
	// Vanished says that most of Options.SeenPages are gone, if they are. The check then cannot pass.
	Vanished string
	// SeenPages is a sample of the pages for the next check. It is nil unless the whole site was seen.
	SeenPages []store.SeenPage
	// Sampling says which query variants were left out; "" if none were.
	Sampling string
	// Stopped means that the crawl was ended early, by a limit or by the caller.
	Stopped bool
	// Fixed has the IDs of the earlier findings that were checked again and are gone.
	Fixed map[string]bool
	// Unchecked counts the earlier problems that were neither seen nor shown to be gone.
	Unchecked int
}

// Coverage is how much one check looked at.
type Coverage struct {
	// Checked says what was checked, such as "12 links".
	Checked string
	// Skipped says why there was nothing to do, and Unverified why it could not all be done.
	Skipped, Unverified string
}

// Run checks the site. If ctx ends first, the outcome holds what was found by then.
func Run(ctx context.Context, options Options) (*Outcome, error) {
	options.fillDefaults()
	given, err := weburl.Parse(options.Settings.URL)
	if err != nil {
		return nil, fmt.Errorf("%q is %w", options.Settings.URL, err)
	}
	limit := seconds(options.Settings.MaxMinutes * 60)
	ctx, cancel := context.WithTimeoutCause(ctx, limit,
		limitError(fmt.Sprintf("the check took longer than %s (max_minutes)", limit)))
	defer cancel()

	c := &crawler{
		options:      &options,
		scope:        &scope{given: given, home: given, exclude: options.Settings.Exclude},
		offSiteSlots: make(chan struct{}, offSiteRequests),
		resources:    map[weburl.URL]*resource{},
		queues:       map[string]*hostQueue{},
		variants:     map[string]variantCounts{},
	}
	if host, err := weburl.Parse("https://" + options.Settings.CanonicalHost); err == nil {
		c.scope.canonicalHost = host.Host()
	}
	c.ctx, c.stop = context.WithCancelCause(ctx)
	defer c.stop(nil)
	c.fetcher = newFetcher(&options, c.scope)
	defer c.fetcher.transport.CloseIdleConnections()
	defer c.reportProgress()()

	start := c.resolve(options.Settings.Start)
	c.fetchStart(start)
	au := newAuditor(c, c.readSitemaps(start))
	au.checkHealth()
	au.checkForms()
	c.sampleEarlier()
	c.crawl(au.listRoutes(start))
	c.revisit(options.Earlier)
	au.checkSignIn()
	au.checkSeenPages()
	au.checkBarriers()
	au.checkCrawl()
	return au.outcome(), nil
}

// resolve turns a path or URL from the settings into a URL. It returns "" for an invalid one.
func (c *crawler) resolve(reference string) weburl.URL {
	u, _, err := c.scope.given.Resolve(reference)
	if err != nil {
		return ""
	}
	u, _ = c.scope.toLocal(u)
	return u
}

// fetchStart fetches the start page. Its redirects decide the site's home origin.
func (c *crawler) fetchStart(start weburl.URL) {
	// The home moves before the next hop is looked at, or that would count as off-site.
	last, _ := c.download(start, 0, func(next weburl.URL) {
		if c.scope.mayMoveTo(next) {
			c.scope.home = next
		}
	})
	switch {
	case !c.scope.internal(last.url):
		c.addGap("start",
			"the start page leaves the site for %s; check that address, or set the credentials that the site needs",
			last.url.Origin())
	case last.state == omitted:
		c.addGap("start", "the start page %s is excluded", c.scope.short(last.url))
	}
}

func (c *crawler) crawl(routes []route) {
	c.mu.Lock()
	for _, r := range routes {
		c.schedule(c.resource(r.url), 0, true)
	}
	c.mu.Unlock()
	c.workers.Wait()
	slices.SortFunc(c.pages, func(a, b *resource) int { return cmp.Compare(a.url, b.url) })
}

// revisit requests the pages of earlier checks that the crawl did not reach, to learn whether they are gone.
func (c *crawler) revisit(earlier []*Finding) {
	c.mu.Lock()
	onePageLeft := c.allPagesAlike()
	asked := map[string]bool{}
	ask := func(address string) {
		if asked[address] {
			return
		}
		asked[address] = true
		if u, err := weburl.Parse(address); err == nil && !redact.HasMask(address) && c.scope.crawls(u) {
			c.schedule(c.resource(u), 0, false)
		}
	}
	for _, f := range earlier {
		if f.Check != Form && f.Check != Health {
			ask(f.Page)
		}
	}
	for _, seen := range c.options.SeenPages {
		ask(seen.URL)
	}
	// If only one page is left, it may be a barrier. Then a link that used to be dead gives that page too.
	if i := slices.IndexFunc(earlier, func(f *Finding) bool {
		return f.Check == Link && f.Symptom == "404"
	}); i >= 0 && onePageLeft {
		ask(earlier[i].Target)
	}
	c.mu.Unlock()
	c.workers.Wait()
}

func (c *crawler) reportProgress() (stop func()) {
	done := make(chan struct{})
	var reporter sync.WaitGroup
	reporter.Go(func() {
		for c.options.Progress != nil {
			select {
			case <-done:
				return
			case <-time.After(progressInterval):
			}
			c.mu.Lock()
			counts := c.counts
			c.mu.Unlock()
			c.options.Progress(counts)
		}
	})
	return func() {
		close(done)
		reporter.Wait()
	}
}

// sessionMask returns a mask for the values of session cookies, which some sites repeat in their links.
func (au *auditor) sessionMask() func(string) string {
	const minSessionLength = 16
	sessions := map[string]string{}
	for _, cookie := range au.fetcher.cookies.Cookies(au.scope.home.ForRequest()) {
		if len(cookie.Value) >= minSessionLength {
			sessions[cookie.Name] = cookie.Value
		}
	}
	if !au.options.signedIn() || len(sessions) == 0 {
		return func(text string) string { return text }
	}
	return redact.New(sessions).Mask
}

func (o *Outcome) mask(mask func(string) string) {
	for _, f := range o.Findings {
		f.Page = mask(f.Page)
		f.Target = mask(f.Target)
		f.Title = mask(f.Title)
		f.Hint = mask(f.Hint)
	}
	o.Sampling = mask(o.Sampling)
	for i, gap := range o.Gaps {
		o.Gaps[i] = mask(gap)
	}
}

func (au *auditor) outcome() *Outcome {
	o := &Outcome{Counts: au.counts, Findings: au.findings, Coverage: au.coverage, Stopped: au.ctx.Err() != nil}
	if limit, is := errors.AsType[limitError](context.Cause(au.ctx)); is {
		o.Gaps = append(o.Gaps, limit.Error())
	}
	if au.options.RoutesMissing != "" {
		o.Gaps = append(o.Gaps, au.options.RoutesMissing)
	}
	for _, g := range au.gaps {
		o.Gaps = append(o.Gaps, g.reason)
	}
	for _, name := range []string{Page, Link, Image, External, SEO, Sitemap, A11y, Script} {
		coverage := o.Coverage[name]
		switch {
		case len(o.Gaps) > 0 || o.Stopped:
			coverage.Unverified = "the crawl was cut short"
		case len(au.pages) == 0:
			coverage.Unverified = "no page could be read"
		case au.sawNothing() && au.options.Render == nil && name == Page:
			coverage.Unverified = "every page is blank, or an empty shell that only --render can read"
		case au.sawNothing() && name == Page:
			coverage.Unverified = "every page is empty"
		}
	}
	o.Sampling = au.samplingNotice()
	if o.Sampling != "" {
		o.Coverage[Page].Checked += ", with query variants sampled"
	}
	for _, name := range au.options.Settings.Skip {
		o.Coverage[name] = &Coverage{Skipped: "switched off"}
	}
	o.Fixed, o.Unchecked = au.compareWithEarlier()
	o.Vanished = au.vanished
	maskSessions := au.sessionMask()
	o.mask(maskSessions)
	if au.sawSite() && au.sawWholeSite() {
		o.SeenPages = au.sampleSeenPages(func(address string) string { return au.options.Stored(maskSessions(address)) })
	}
	order := func(f *Finding) int {
		return slices.IndexFunc(Checks, func(c Check) bool { return c.Name == f.Check })
	}
	slices.SortStableFunc(o.Findings, func(a, b *Finding) int {
		return cmp.Or(order(a)-order(b), strings.Compare(a.Page, b.Page))
	})
	return o
}
