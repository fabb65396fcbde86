package audit

import (
	"strings"

	"github.com/proctor-qa/proctor/internal/site/weburl"
)

// scope says which URLs belong to the site.
type scope struct {
	// given is the URL in the settings. home is the origin at which its start page ends up.
	given weburl.URL
	home  weburl.URL
	// canonicalHost may have a port.
	canonicalHost string
	exclude       []string
}

// crawls reports whether pages at u's origin are read.
func (s *scope) crawls(u weburl.URL) bool { return u.Origin() == s.home.Origin() }

// internal reports whether u is on the site's host, under either scheme, or on the host as it was given.
func (s *scope) internal(u weburl.URL) bool {
	host := u.Host()
	return host == s.home.Host() || host == s.given.Host()
}

// trusts reports whether credentials may go to u: only to the host that the
// user named, and never from https down to http.
func (s *scope) trusts(u weburl.URL) bool {
	return u.Host() == s.given.Host() && (u.Scheme() == s.given.Scheme() || u.Scheme() == "https")
}

// mayMoveTo reports whether u is the same site under https, or with or without www.
func (s *scope) mayMoveTo(u weburl.URL) bool {
	return strings.TrimPrefix(u.Host(), "www.") == strings.TrimPrefix(s.given.Host(), "www.")
}

func (s *scope) isCanonical(u weburl.URL) bool {
	if s.canonicalHost == "" {
		return u.Hostname() == s.home.Hostname()
	}
	return u.Hostname() == s.canonicalHost || u.Host() == s.canonicalHost
}

// toLocal moves a URL that names the public site onto the one being checked,
// since a staging site's sitemap and canonical links name production.
func (s *scope) toLocal(u weburl.URL) (moved weburl.URL, ours bool) {
	if s.internal(u) || s.isCanonical(u) {
		return u.At(s.home.Origin()), true
	}
	return u, false
}

func (s *scope) excludes(u weburl.URL) bool {
	for _, pattern := range s.exclude {
		if weburl.Match(pattern, string(u)) || s.internal(u) && weburl.Match(pattern, u.Resource()) {
			return true
		}
	}
	return false
}

// short drops the site's own origin, for titles and hints.
func (s *scope) short(u weburl.URL) string {
	if s.crawls(u) {
		return u.Resource()
	}
	return string(u)
}
