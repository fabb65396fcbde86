// Package audit crawls a site and turns what it sees into findings. A crawler makes the requests, and an auditor then
// applies the checks to the answers and decides which earlier findings are fixed.
package audit

import (
	"cmp"
	"context"
	"net"
	"net/http"
	"slices"
	"time"

	"github.com/proctor-qa/proctor/internal/browser"
	"github.com/proctor-qa/proctor/store"
)

// The names of the checks.
const (
	Page     = "page"
	Link     = "link"
	Image    = "image"
	External = "external"
	Form     = "form"
	Health   = "health"
	SEO      = "seo"
	Sitemap  = "sitemap"
	A11y     = "a11y"
	// Script runs only if Options.Render is set.
	Script = "script"
)

// Check is a check's name, with the title of its step in a run.
type Check struct{ Name, Title string }

// Checks lists the checks in the order of a run's steps.
var Checks = []Check{
	{Page, "Pages answer"},
	{Link, "Internal links resolve"},
	{Image, "Images load"},
	{External, "Off-site links exist"},
	{Form, "Forms answer"},
	{Health, "Health endpoints"},
	{SEO, "Titles and canonicals"},
	{Sitemap, "Sitemap lists the pages"},
	{A11y, "Images have alt text"},
	{Script, "Scripts and their requests work"},
}

// Defaults of the limits that settings can change.
const (
	DefaultTimeoutSeconds   = 15
	DefaultConcurrency      = 8
	DefaultMaxPages         = 25_000
	DefaultMaxDepth         = 1000
	DefaultMaxPageMiB       = 16
	DefaultMaxMinutes       = 30
	DefaultMaxQueryVariants = 25
)

const (
	maxURLs      = 250_000
	maxRedirects = 20
	// A 429 is tried again maxRetries times, if the wait is at most maxWait and
	// all waits together stay within maxTotalWait.
	maxRetries   = 3
	maxWait      = 30 * time.Second
	maxTotalWait = 2 * time.Minute
	// After a 429 requests are spaced, at first by leastSpacing. Each new pause
	// doubles that, and each answer takes off a hundredth.
	minSpacing = 50 * time.Millisecond
	maxSpacing = 2 * time.Second
	// maxUnansweredInARow is how many requests in a row a host may leave unanswered.
	maxUnansweredInARow = 16

	offSiteRequests        = 16
	offSiteRequestsPerHost = 4

	maxSitemaps = 1000
	// maxSitemapBytes is the protocol's own limit.
	maxSitemapBytes = 50 << 20
	maxReplyBytes   = 1 << 20
)

// Options says what to check.
type Options struct {
	// Settings must be valid. Their Headers, BasicAuth and RoutesCommand are not read.
	Settings store.SiteSettings
	// Credentials are the headers that go to the site and nowhere else.
	Credentials http.Header
	// Cookies are those that the checks of Settings.SignIn received.
	Cookies []browser.Cookie
	// Render, if set, reads a page in the browser, which may request what allow admits.
	Render func(ctx context.Context, address string, allow func(address string) bool) (browser.Page, error)
	// RoutesMissing says why Settings.Routes is not the whole list, if it is not.
	RoutesMissing string
	// ProjectID keeps the finding IDs of two projects apart.
	ProjectID string
	// Earlier has the unresolved findings of earlier runs. A page of theirs that
	// the crawl no longer meets is asked for, to learn whether it is gone.
	Earlier []*Finding
	// SeenPages are those of the last Outcome that had any. They are asked for in the same way.
	SeenPages []store.SeenPage
	// Stored masks text in the way that the store does. The default masks nothing.
	Stored func(string) string

	// Progress, if set, is called a few times a second during the crawl.
	Progress func(Counts)
	// Dial, if set, replaces the network.
	Dial func(ctx context.Context, network, address string) (net.Conn, error)
}

// Counts says how far a crawl has come.
type Counts struct {
	Pages, Requests, Waiting int
}

func (o *Options) skips(check string) bool { return slices.Contains(o.Settings.Skip, check) }

func (o *Options) fillDefaults() {
	if o.Stored == nil {
		o.Stored = func(text string) string { return text }
	}
	s := &o.Settings
	s.TimeoutSeconds = cmp.Or(s.TimeoutSeconds, DefaultTimeoutSeconds)
	s.Concurrency = cmp.Or(s.Concurrency, DefaultConcurrency)
	s.MaxPages = cmp.Or(s.MaxPages, DefaultMaxPages)
	s.MaxDepth = cmp.Or(s.MaxDepth, DefaultMaxDepth)
	s.MaxPageMiB = cmp.Or(s.MaxPageMiB, DefaultMaxPageMiB)
	s.MaxQueryVariants = cmp.Or(s.MaxQueryVariants, DefaultMaxQueryVariants)
	s.MaxMinutes = cmp.Or(s.MaxMinutes, DefaultMaxMinutes)
}

func seconds(n float64) time.Duration { return time.Duration(n * float64(time.Second)) }
