package store

import "github.com/proctor-qa/proctor/flow"

// SiteSettings says how to check a live site. Only URL is needed; a zero
// number means the default.
type SiteSettings struct {
	URL string `yaml:"url,omitempty" json:"url"`
	// Start is the first page, if it is not URL itself.
	Start string `yaml:"start,omitempty" json:"start,omitempty"`
	// CanonicalHost is the host that canonical links and the sitemap name.
	CanonicalHost string   `yaml:"canonical_host,omitempty" json:"canonical_host,omitempty"`
	Sitemap       string   `yaml:"sitemap,omitempty" json:"sitemap,omitempty"`
	Routes        []string `yaml:"routes,omitempty" json:"routes,omitempty"`
	// RoutesCommand prints more routes, one a line. It runs in the sandbox.
	RoutesCommand string `yaml:"routes_command,omitempty" json:"routes_command,omitempty"`
	// Exclude holds patterns, written as in robots.txt, of URLs that are never requested.
	Exclude []string `yaml:"exclude,omitempty" json:"exclude,omitempty"`
	// Skip names checks that are switched off.
	Skip []string `yaml:"skip,omitempty" json:"skip,omitempty"`
	// Render reads each page in the browser, with its scripts.
	Render bool `yaml:"render,omitempty" json:"render,omitempty"`

	// SignIn is carried out before the crawl, which uses the cookies that it leaves.
	SignIn []flow.Check `yaml:"sign_in,omitempty" json:"sign_in,omitempty"`
	// Headers go to the site alone. Their values may refer to variables.
	Headers   map[string]string `yaml:"headers,omitempty" json:"headers,omitempty"`
	BasicAuth *BasicAuth        `yaml:"basic_auth,omitempty" json:"basic_auth,omitempty"`

	Forms  []SiteForm   `yaml:"forms,omitempty" json:"forms,omitempty"`
	Health []SiteHealth `yaml:"health,omitempty" json:"health,omitempty"`

	TimeoutSeconds    float64 `yaml:"timeout_seconds,omitempty" json:"timeout_seconds,omitempty"`
	Concurrency       int     `yaml:"concurrency,omitempty" json:"concurrency,omitempty"`
	RequestsPerSecond float64 `yaml:"requests_per_second,omitempty" json:"requests_per_second,omitempty"`
	MaxPages          int     `yaml:"max_pages,omitempty" json:"max_pages,omitempty"`
	MaxDepth          int     `yaml:"max_depth,omitempty" json:"max_depth,omitempty"`
	MaxQueryVariants  int     `yaml:"max_query_variants,omitempty" json:"max_query_variants,omitempty"`
	MaxPageMiB        int     `yaml:"max_page_mib,omitempty" json:"max_page_mib,omitempty"`
	MaxMinutes        float64 `yaml:"max_minutes,omitempty" json:"max_minutes,omitempty"`

	// IntervalMinutes spaces the heartbeat's checks. Nil means the default, and zero is off.
	IntervalMinutes *float64 `yaml:"interval_minutes,omitempty" json:"interval_minutes,omitempty"`
	// WatchFlow makes the heartbeat run the project's flow as well.
	WatchFlow bool `yaml:"watch_flow,omitempty" json:"watch_flow,omitempty"`
}

// BasicAuth signs in to a staging site. Password refers to a variable.
type BasicAuth struct {
	User     string `yaml:"user" json:"user"`
	Password string `yaml:"password" json:"password"`
}

// SiteForm is an endpoint that may be probed with posts that it should not store.
type SiteForm struct {
	Path     string   `yaml:"path" json:"path"`
	Honeypot string   `yaml:"honeypot,omitempty" json:"honeypot,omitempty"`
	Required []string `yaml:"required,omitempty" json:"required,omitempty"`
	// Values go with the honeypot probe, for a form that validates first.
	Values map[string]string `yaml:"values,omitempty" json:"values,omitempty"`
	// Encoding is "json", the default, or "form".
	Encoding       string `yaml:"encoding,omitempty" json:"encoding,omitempty"`
	HoneypotStatus int    `yaml:"honeypot_status,omitempty" json:"honeypot_status,omitempty"`
	InvalidStatus  int    `yaml:"invalid_status,omitempty" json:"invalid_status,omitempty"`
}

// SiteHealth is an endpoint that must answer 200.
type SiteHealth struct {
	Path string `yaml:"path" json:"path"`
	// Field is a dotted path into the JSON reply, whose value must be Equals.
	Field  string `yaml:"field,omitempty" json:"field,omitempty"`
	Equals string `yaml:"equals,omitempty" json:"equals,omitempty"`
}
