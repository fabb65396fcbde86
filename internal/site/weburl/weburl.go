// Package weburl resolves http and https URLs as browsers do. net/url refuses
// much that they accept, such as a stray percent sign or a backslash.
package weburl

import (
	"errors"
	"net/netip"
	"net/url"
	"strconv"
	"strings"

	"golang.org/x/net/idna"
)

var (
	// ErrNotWeb means a scheme that cannot be fetched, such as mailto.
	ErrNotWeb = errors.New("not an http or https URL")
	// ErrMalformed means a host or port that no browser would accept.
	ErrMalformed = errors.New("not a valid URL")
)

// URL is absolute and normalised, with neither credentials nor fragment, so
// two spellings of one address are equal.
type URL string

// Parse reads an absolute URL.
func Parse(s string) (URL, error) {
	u, _, err := URL("").Resolve(s)
	return u, err
}

// Scheme is "http" or "https".
func (u URL) Scheme() string {
	scheme, _, _ := strings.Cut(string(u), ":")
	return scheme
}

// Origin is the scheme, host and port, with no slash after them.
func (u URL) Origin() string {
	const shortest = len("http://x")
	if len(u) < shortest {
		return ""
	}
	return string(u[:shortest+strings.IndexByte(string(u[shortest:]), '/')])
}

// Host is the host, with the port unless that is the scheme's own.
func (u URL) Host() string {
	_, host, _ := strings.Cut(u.Origin(), "://")
	return host
}

// Hostname is the host without its port.
func (u URL) Hostname() string {
	name, _ := splitPort(u.Host())
	return name
}

// Resource is the path and the query.
func (u URL) Resource() string { return string(u[len(u.Origin()):]) }

// Path is Resource without the query.
func (u URL) Path() string {
	path, _, _ := strings.Cut(u.Resource(), "?")
	return path
}

// At is the same resource at another origin.
func (u URL) At(origin string) URL { return URL(origin + u.Resource()) }

// ForRequest gives the URL in the form that makes net/http send it unchanged.
func (u URL) ForRequest() *url.URL {
	path, query, hasQuery := strings.Cut(u.Resource(), "?")
	out := &url.URL{
		Scheme: u.Scheme(), Host: u.Host(), Path: Unescape(path), RawPath: path, RawQuery: query, ForceQuery: hasQuery,
	}
	if out.EscapedPath() != path && !strings.HasPrefix(path, "//") {
		out.Opaque = path
	}
	return out
}

var dropBreaks = strings.NewReplacer("\t", "", "\n", "", "\r", "")

// Resolve reads a reference found at u. The fragment comes back as written.
func (u URL) Resolve(reference string) (target URL, fragment string, err error) {
	reference = strings.TrimFunc(reference, func(r rune) bool { return r <= ' ' })
	if strings.ContainsAny(reference, "\t\n\r") {
		reference = dropBreaks.Replace(reference)
	}
	reference, fragment, _ = strings.Cut(reference, "#")
	path, query, hasQuery := strings.Cut(reference, "?")
	if hasQuery {
		query = "?" + escape(query, queryEscapes)
	}
	scheme, path := cutScheme(strings.ReplaceAll(path, `\`, "/"))
	switch {
	case scheme == "" && u == "", scheme != "" && scheme != "http" && scheme != "https":
		return "", "", ErrNotWeb
	case scheme == "":
		scheme = u.Scheme()
	}

	origin := u.Origin()
	switch {
	case scheme != u.Scheme() || strings.HasPrefix(path, "//"):
		authority, rest, _ := strings.Cut(strings.TrimLeft(path, "/"), "/")
		origin, err = parseOrigin(scheme, authority)
		if err != nil {
			return "", "", err
		}
		path = "/" + rest
	case path == "" && !hasQuery:
		return u, fragment, nil
	case path == "":
		path = u.Path()
	case path[0] != '/':
		here := u.Path()
		path = here[:strings.LastIndexByte(here, '/')+1] + path
	}
	return URL(origin + removeDotSegments(escape(path, pathEscapes)) + query), fragment, nil
}

func cutScheme(s string) (scheme, rest string) {
	for i := range len(s) {
		switch c := s[i]; {
		case isLetter(c), i > 0 && (isDigit(c) || c == '+' || c == '-' || c == '.'):
		case i > 0 && c == ':':
			return strings.ToLower(s[:i]), s[i+1:]
		default:
			return "", s
		}
	}
	return "", s
}

var hostNames = idna.New(idna.MapForLookup(), idna.StrictDomainName(false),
	idna.CheckHyphens(false), idna.Transitional(false))

func parseOrigin(scheme, authority string) (string, error) {
	host, port := splitPort(authority[strings.LastIndexByte(authority, '@')+1:])
	if strings.HasPrefix(host, "[") && strings.HasSuffix(host, "]") {
		address, err := netip.ParseAddr(host[1 : len(host)-1])
		if err != nil || !address.Is6() || address.Zone() != "" {
			return "", ErrMalformed
		}
		host = "[" + address.String() + "]"
	} else {
		var err error
		host, err = hostNames.ToASCII(strings.ToValidUTF8(Unescape(host), " "))
		if err != nil || host == "" || strings.ContainsFunc(host, forbiddenInHost) {
			return "", ErrMalformed
		}
	}
	if port != "" {
		number, err := strconv.ParseUint(port, 10, 16)
		if err != nil {
			return "", ErrMalformed
		}
		if (scheme != "http" || number != 80) && (scheme != "https" || number != 443) {
			host += ":" + strconv.FormatUint(number, 10)
		}
	}
	return scheme + "://" + host, nil
}

func forbiddenInHost(r rune) bool {
	return r <= ' ' || r >= 0x7f || strings.ContainsRune(`#%/:<>?@[\]^|`, r)
}

func splitPort(authority string) (host, port string) {
	if i := strings.LastIndexByte(authority, ':'); i > strings.LastIndexByte(authority, ']') {
		return authority[:i], authority[i+1:]
	}
	return authority, ""
}

func removeDotSegments(path string) string {
	if !strings.Contains(path, "/.") {
		return path
	}
	segments := strings.Split(path[1:], "/")
	kept := segments[:0]
	for i, segment := range segments {
		if segment != "." && segment != ".." {
			kept = append(kept, segment)
			continue
		}
		if segment == ".." && len(kept) > 0 {
			kept = kept[:len(kept)-1]
		}
		if i == len(segments)-1 {
			kept = append(kept, "")
		}
	}
	return "/" + strings.Join(kept, "/")
}

func isLetter(c byte) bool { return 'a' <= c|0x20 && c|0x20 <= 'z' }
func isDigit(c byte) bool  { return '0' <= c && c <= '9' }
