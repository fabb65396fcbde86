package site

import (
	"cmp"
	"fmt"
	"maps"
	"net/url"
	"slices"
	"strings"

	"golang.org/x/net/http/httpguts"

	"github.com/proctor-qa/proctor/flow"
	"github.com/proctor-qa/proctor/internal/redact"
	"github.com/proctor-qa/proctor/internal/site/weburl"
	"github.com/proctor-qa/proctor/internal/yamlfile"
	"github.com/proctor-qa/proctor/store"
)

// Validate refuses settings that give neither a check nor the heartbeat anything to do, or that are wrong.
func Validate(settings store.SiteSettings) error {
	if settings.URL == "" && !settings.WatchFlow {
		return errNoURL
	}
	return validate(settings, func(...any) int { return 0 })
}

var errNoURL = yamlfile.Problems{{Message: "the site settings have no url; give one such as https://example.com"}}

type validator struct {
	settings store.SiteSettings
	lineOf   func(path ...any) int
	problems yamlfile.Problems
}

// yamlPath is the path of a value in the settings file.
type yamlPath []any

func (v *validator) require(holds bool, where yamlPath, format string, arguments ...any) {
	if !holds {
		v.problems = append(v.problems,
			yamlfile.Problem{Line: v.lineOf(where...), Message: fmt.Sprintf(format, arguments...)})
	}
}

func validate(s store.SiteSettings, lineOf func(...any) int) error {
	v := &validator{settings: s, lineOf: lineOf}
	v.checkAddresses()
	v.checkCredentials()
	v.checkSignIn()
	v.checkProbes()
	v.checkLimits()
	for i, name := range s.Skip {
		v.require(slices.Contains(CheckNames(), name), yamlPath{"skip", i},
			"skip: %q is not a check; use %s", name, strings.Join(CheckNames(), ", "))
	}
	if len(v.problems) > 0 {
		return v.problems
	}
	return nil
}

func (v *validator) checkAddresses() {
	s := v.settings
	if holdsCredentials(s.URL) {
		v.require(false, yamlPath{"url"},
			"the url holds a credential, which would be stored; use basic_auth or headers, with a variable")
	} else if s.URL != "" {
		_, err := weburl.Parse(s.URL)
		v.require(err == nil, yamlPath{"url"}, "%q is %v; write it like https://example.com", s.URL, err)
	}
	if s.CanonicalHost != "" {
		_, err := weburl.Parse("https://" + s.CanonicalHost)
		v.require(err == nil && !strings.ContainsAny(s.CanonicalHost, "/@"),
			yamlPath{"canonical_host"}, "canonical_host must be a host alone, such as www.example.com")
	}
	v.checkReference(s.Start, yamlPath{"start"})
	v.checkReference(s.Sitemap, yamlPath{"sitemap"})
	for i, route := range s.Routes {
		v.checkReference(route, yamlPath{"routes", i})
	}
	for i, pattern := range s.Exclude {
		v.require(strings.HasPrefix(pattern, "/") || strings.HasPrefix(pattern, "*") || IsURL(pattern),
			yamlPath{"exclude", i},
			"exclude: %q can match nothing; start it with /, * or https://", pattern)
	}
}

func holdsCredentials(address string) bool {
	u, err := url.Parse(address)
	if err != nil {
		return strings.Contains(address, "@")
	}
	return u.User != nil || slices.ContainsFunc(slices.Collect(maps.Keys(u.Query())), redact.SensitiveName)
}

func (v *validator) checkReference(reference string, where yamlPath) {
	if holdsCredentials(reference) {
		v.require(false, where,
			"%s holds a credential, which would be stored; use basic_auth or headers, with a variable", where[0])
		return
	}
	_, _, err := weburl.URL("http://site/").Resolve(reference)
	v.require(err == nil, where, "%s: %q is %v; write a path such as /about/", where[0], reference, err)
}

func (v *validator) checkCredentials() {
	for _, name := range slices.Sorted(maps.Keys(v.settings.Headers)) {
		value := v.settings.Headers[name]
		where := yamlPath{"headers", name}
		v.require(httpguts.ValidHeaderFieldName(name) && httpguts.ValidHeaderFieldValue(value),
			where, "headers: %q is not a valid header", name)
		v.require(!isLiteralSecretHeader(name, value), where,
			"headers: %s would store a secret; refer to a variable, such as ${STAGING_TOKEN}", name)
	}
	if auth := v.settings.BasicAuth; auth != nil {
		v.require(auth.User != "", yamlPath{"basic_auth"}, "basic_auth needs a user")
		v.require(auth.Password != "" && variableReference().FindString(auth.Password) == auth.Password,
			yamlPath{"basic_auth", "password"},
			"basic_auth: the password must be a variable, such as ${STAGING_PASSWORD}, so that it is never stored")
	}
}

func (v *validator) checkSignIn() {
	for i, c := range v.settings.SignIn {
		where := yamlPath{"sign_in", i}
		if err := signInFlow([]flow.Check{c}).Validate(); err != nil {
			v.require(false, where, "sign_in, check %d: %v", i+1, err)
		}
		stored := slices.ContainsFunc([]string{c.Run, c.HTTP, c.Body.JSON, c.Body.Text}, hasLiteralSecret)
		for name, value := range c.Form {
			stored = stored || redact.SensitiveName(name) && value != "" && !strings.Contains(value, "$")
		}
		for name, value := range c.Headers {
			stored = stored || isLiteralSecretHeader(name, value)
		}
		v.require(!stored, where,
			"sign_in, check %d: a secret that is written out would be stored; refer to a variable, such as $SITE_PASSWORD", i+1)
	}
}

func (v *validator) checkProbes() {
	for i, form := range v.settings.Forms {
		where := yamlPath{"forms", i}
		v.checkReference(form.Path, where)
		v.require(form.Path != "", where, "a form needs a path")
		v.require(form.Encoding == "" || form.Encoding == "json" || form.Encoding == "form",
			where, "a form's encoding is json or form, not %q", form.Encoding)
		v.require(form.Honeypot != "" || len(form.Required) > 0, where,
			"form %s needs a honeypot or required fields, or no post is safe to send", form.Path)
		for _, status := range []int{form.HoneypotStatus, form.InvalidStatus} {
			v.require(status == 0 || 200 <= status && status <= 599, where, "%d is not an HTTP status", status)
		}
		for _, name := range slices.Sorted(maps.Keys(form.Values)) {
			v.require(!redact.SensitiveName(name), where, "form %s: a value for %s would store a secret", form.Path, name)
		}
	}
	for i, endpoint := range v.settings.Health {
		where := yamlPath{"health", i}
		v.checkReference(endpoint.Path, where)
		v.require(endpoint.Path != "", where, "a health endpoint needs a path")
		v.require((endpoint.Field == "") == (endpoint.Equals == ""), where,
			"health %s needs both field and equals, or neither", endpoint.Path)
	}
}

func (v *validator) checkLimits() {
	const minutesInYear = 365 * 24 * 60
	s := v.settings
	for _, limit := range []struct {
		key                string
		value, least, most float64
	}{
		{"timeout_seconds", s.TimeoutSeconds, 0.01, 3600},
		{"concurrency", float64(s.Concurrency), 1, 256},
		{"requests_per_second", s.RequestsPerSecond, 0.01, 100_000},
		{"max_pages", float64(s.MaxPages), 1, 250_000},
		{"max_depth", float64(s.MaxDepth), 1, 250_000},
		{"max_query_variants", float64(s.MaxQueryVariants), 1, 250_000},
		{"max_page_mib", float64(s.MaxPageMiB), 1, 256},
		{"max_minutes", s.MaxMinutes, 0.01, 24 * 60},
		{"interval_minutes", *cmp.Or(s.IntervalMinutes, new(float64)), 0.01, minutesInYear},
	} {
		v.require(limit.value == 0 || limit.least <= limit.value && limit.value <= limit.most, yamlPath{limit.key},
			"%s must be between %g and %g", limit.key, limit.least, limit.most)
	}
}
