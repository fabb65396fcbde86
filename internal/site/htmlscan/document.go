// Package htmlscan reads, in one pass, what the site checks need from a page.
package htmlscan

import (
	"bytes"
	"cmp"
	"errors"
	"hash/maphash"
	"regexp"
	"slices"
	"strings"
	"sync"
	"unicode/utf8"

	"golang.org/x/net/html/charset"
	"golang.org/x/text/encoding"

	"github.com/proctor-qa/proctor/internal/lazy"
	"github.com/proctor-qa/proctor/internal/site/weburl"
)

// Kind says how a page uses a URL.
type Kind uint8

// The kinds of link.
const (
	// Navigation takes the visitor there.
	Navigation Kind = iota
	// Embedded is a frame, media or the like.
	Embedded
	// Image must be a picture.
	Image
	// Code is a script or a style sheet, which must not be HTML.
	Code
)

// Link is a reference from a page.
type Link struct {
	// URL is empty if the reference is malformed; Fragment then holds it as written.
	URL      weburl.URL
	Fragment string
	Kind     Kind
}

// Document is what was read from a page: its metadata, links and anchors.
type Document struct {
	Title          string
	HasDescription bool
	// Canonical is absolute, or as written if it is not a web address.
	Canonical string
	NoIndex   bool
	// Forwards means that the page only redirects, by a refresh. ForwardsTo is the target, if that is a web address.
	Forwards   bool
	ForwardsTo weburl.URL
	// Digest is the same for pages that differ at most by an address, a time or an id, within one process.
	Digest uint64
	// Links has each spelling of a reference once.
	Links []Link
	// Unlabelled has the sources of images that lack alt text.
	Unlabelled []string
	Empty      Emptiness
	// EmptyBody means that it has a proper head, and a body with nothing in it.
	EmptyBody bool
	// BreaksOff means that it does not end with </html>, or that it ends in a second document, such as an error's.
	BreaksOff bool
	// AsksToSignIn means that the page has one field for a password, and not for a new one.
	AsksToSignIn bool
	// OffersSignIn means that it links to an address named like a sign-in; it is read only for a visitor who is signed in.
	OffersSignIn bool
	// SignOut has the links that say that they sign out; it is read only for a visitor who is signed in.
	SignOut []weburl.URL

	// anchors has sorted hashes, since the names would be most of a large crawl's memory.
	anchors []uint64
}

var hashSeed = maphash.MakeSeed()

func (d *Document) definesAnchor(anchor string) bool {
	_, found := slices.BinarySearch(d.anchors, maphash.String(hashSeed, anchor))
	return found
}

// HasAnchor reports whether a browser finds a place on the page for fragment.
// A route of a single-page app counts as found, since only a script could tell.
func (d *Document) HasAnchor(fragment string) bool {
	fragment, _, _ = strings.Cut(fragment, ":~:")
	if fragment == "" || fragment[0] == '/' || fragment[0] == '!' {
		return true
	}
	if d.definesAnchor(fragment) {
		return true
	}
	decoded := weburl.Unescape(fragment)
	return d.definesAnchor(decoded) || strings.EqualFold(decoded, "top") ||
		d.definesLineRange(decoded) || d.definesAnchor(userContentPrefix+decoded)
}

// userContentPrefix is what Gitea and GitLab put before the ids in Markdown; their scripts allow for it.
const userContentPrefix = "user-content-"

var lineRange = lazy.Regexp(`^([A-Za-z]{0,2})(\d+)-[A-Za-z]{0,2}(\d+)$`)

// definesLineRange reports whether fragment is a range of lines that the page has, as #10-20 in rustdoc or #L10-L20.
func (d *Document) definesLineRange(fragment string) bool {
	parts := lineRange().FindStringSubmatch(fragment)
	return parts != nil && d.definesAnchor(parts[1]+parts[2]) && d.definesAnchor(parts[1]+parts[3])
}

// Response is a page as the server sent it.
type Response struct {
	URL         weburl.URL
	ContentType string
	// Refresh and Robots are the Refresh and X-Robots-Tag headers.
	Refresh, Robots string
	Body            []byte
	SignedIn        bool
}

// Scan reads a page. The result keeps no reference to the body.
func Scan(r Response) *Document { return scan(r, true) }

// scannerPool reuses the slices that are needed only while a page is read.
var scannerPool = sync.Pool{New: func() any { return new(scanner) }}

func scan(r Response, skim bool) *Document {
	body, legacy := toUTF8(r.Body, r.ContentType)
	s := scannerPool.Get().(*scanner)
	s.source.rest = body
	s.xml = strings.Contains(r.ContentType, "xhtml")
	s.NoIndex = forbidsIndexing(r.Robots)
	s.readRefresh(r.Refresh)
	s.run(skim)
	base := s.resolve(r.URL, legacy)
	s.Empty = s.emptiness(body)
	s.AsksToSignIn = s.passwords == 1
	s.BreaksOff = breaksOff(body)
	s.Digest = digest(s.Title, body)
	if r.SignedIn {
		s.OffersSignIn = signInLink().Match(body)
		for _, reference := range signOutLinks(body) {
			// A link that a script handles may name the page itself.
			if u, _, err := base.Resolve(reference); err == nil && u != r.URL {
				s.SignOut = append(s.SignOut, u)
			}
		}
	}
	slices.Sort(s.anchors)
	document := s.Document
	document.anchors = append([]uint64(nil), s.anchors...)
	clear(s.references)
	*s = scanner{Document: Document{anchors: s.anchors[:0]}, references: s.references[:0]}
	scannerPool.Put(s)
	return &document
}

func breaksOff(body []byte) bool {
	const looked = 2 << 10
	// The first byte is left out, so that a short page's own doctype does not count.
	body = bytes.TrimSpace(body)
	end := bytes.ToLower(body[min(len(body), max(1, len(body)-looked)):])
	return !bytes.Contains(end, []byte("</html>")) || bytes.Contains(end, []byte("<!doctype"))
}

// charsetDeclaration finds a charset that is declared late in the page or in XML's form. Browsers honour both.
var charsetDeclaration = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`(?i)<(?:meta\s[^>]*charset|\?xml\s[^>]*encoding)\s*=\s*["']?([\w-]+)`)
})

// toUTF8 also returns the encoding of the page's queries, if that is not UTF-8.
func toUTF8(body []byte, contentType string) ([]byte, encoding.Encoding) {
	// Text in another charset is not valid UTF-8, except that of ISO 2022, which has escapes.
	if !strings.Contains(contentType, "=") && bytes.IndexByte(body, '\x1b') < 0 && utf8.Valid(body) {
		return bytes.TrimPrefix(body, []byte("\uFEFF")), nil
	}
	found, name, certain := charset.DetermineEncoding(body, contentType)
	// windows-1252 is also the guess when the first kilobyte gives no sign.
	if name == "windows-1252" && !certain {
		if utf8.Valid(body) {
			name = "utf-8"
		} else if declaration := charsetDeclaration().FindSubmatch(body); declaration != nil {
			found, name, _ = charset.DetermineEncoding(nil, "text/html; charset="+string(declaration[1]))
		}
	}
	if name == "utf-8" {
		return bytes.TrimPrefix(body, []byte("\uFEFF")), nil
	}
	decoded, err := found.NewDecoder().Bytes(body)
	if err != nil {
		return body, nil
	}
	if strings.HasPrefix(name, "utf-16") {
		return decoded, nil
	}
	return decoded, found
}

// resolve turns the references into links. It runs last, because a base element also applies to references before it.
func (s *scanner) resolve(page weburl.URL, legacy encoding.Encoding) (base weburl.URL) {
	base = page
	if s.base != nil {
		if resolved, _, err := page.Resolve(*s.base); err == nil {
			base = resolved
		}
	}
	// Sorting drops the repeats, and brings together the links into one page.
	slices.SortFunc(s.references, func(a, b reference) int {
		return cmp.Or(strings.Compare(a.text, b.text), cmp.Compare(a.kind, b.kind))
	})
	s.references = slices.Compact(s.references)
	s.Links = make([]Link, 0, len(s.references))
	var previous string
	target := base
	err := error(nil)
	for _, r := range s.references {
		address, fragment, _ := strings.Cut(r.text, "#")
		if address != previous {
			previous = address
			target, _, err = base.Resolve(encodeQuery(address, legacy))
		}
		switch {
		case err == nil && isCloudflareLink(target):
		case err == nil:
			s.Links = append(s.Links, Link{target, fragment, r.kind})
		case errors.Is(err, weburl.ErrMalformed):
			s.Links = append(s.Links, Link{"", r.text, r.kind})
		}
	}
	absolute := func(written string) string {
		if target, _, err := base.Resolve(written); err == nil && written != "" {
			return string(target)
		}
		return written
	}
	for i, written := range s.Unlabelled {
		s.Unlabelled[i] = absolute(written)
	}
	s.Canonical = absolute(s.Canonical)
	if target, _, _ := base.Resolve(s.forwardsTo); s.forwardsTo != "" && target != page {
		s.Forwards, s.ForwardsTo = true, target
	}
	return base
}

// isCloudflareLink reports whether Cloudflare put this link into the page. No visitor follows these: one stands for a
// mail address that a script restores, and the other is hidden to catch crawlers.
func isCloudflareLink(u weburl.URL) bool {
	_, rest, found := strings.Cut(string(u), "/cdn-cgi/")
	return found && (strings.HasPrefix(rest, "l/email-protection") || strings.HasPrefix(rest, "content?"))
}

// encodeQuery follows browsers: a path goes out as UTF-8, a query in the page's encoding.
func encodeQuery(reference string, legacy encoding.Encoding) string {
	if legacy == nil {
		return reference
	}
	path, query, hasQuery := strings.Cut(reference, "?")
	encoded, err := legacy.NewEncoder().String(query)
	if !hasQuery || err != nil || strings.Contains(encoded, "#") {
		return reference
	}
	return path + "?" + encoded
}
