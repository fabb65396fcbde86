package audit

import (
	"bytes"
	"cmp"
	"compress/gzip"
	"encoding/xml"
	"errors"
	"fmt"
	"io"
	"strings"

	"golang.org/x/net/html/charset"

	"github.com/proctor-qa/proctor/internal/site/weburl"
	"github.com/proctor-qa/proctor/internal/text"
)

// sitemaps is what the site's sitemap files and robots.txt say.
type sitemaps struct {
	robots robots
	// files has each file that was asked for, with what is wrong with it, or "".
	files   map[weburl.URL]string
	entries []weburl.URL
	// foreignEntry is an entry that names another site.
	foreignEntry weburl.URL
	// folder is the part of the site that the sitemaps cover, or "" if there is no sitemap.
	folder string
	// whyPartial says why the entries are not the whole list, if they are not.
	whyPartial string
}

// covers reports whether the sitemaps would list u if they had it.
func (s *sitemaps) covers(u weburl.URL) bool {
	return s.whyPartial == "" && s.folder != "" && strings.HasPrefix(u.Path(), s.folder)
}

func (c *crawler) readSitemaps(start weburl.URL) *sitemaps {
	s := &sitemaps{files: map[weburl.URL]string{}}
	if r, body := c.download(c.resolve("/robots.txt"), maxReplyBytes, nil); r.ok() && !r.html() {
		s.robots = parseRobots(string(body))
	}
	declared := s.robots.sitemaps
	guesses := []string{}
	if len(declared) == 0 {
		guesses = append(guesses, "/")
	}
	// A site under a path, as documentation often is, keeps its sitemap there.
	if folder := start.Path()[:strings.LastIndexByte(start.Path(), '/')+1]; folder != "/" {
		guesses = append(guesses, folder)
	}
	if configured := c.options.Settings.Sitemap; configured != "" {
		declared = []string{configured}
		guesses = nil
	}
	if len(declared) > 0 {
		s.folder = "/"
	}
	c.readSitemapTree(s, declared)
	for _, folder := range guesses {
		u := weburl.URL(c.scope.home.Origin() + folder + "sitemap.xml")
		if _, seen := s.files[u]; seen {
			continue
		}
		r, body := c.download(u, maxSitemapBytes, nil)
		failing := folder == "/" && (r.status >= 500 || r.throttled())
		switch {
		case folder == "/" && r.err != nil:
			s.whyPartial = c.scope.short(u) + " " + r.String()
		case failing || r.ok() && mayBeSitemap(r, body):
			s.folder = cmp.Or(s.folder, folder)
			c.readSitemapTree(s, c.readSitemap(s, u, r, body))
		}
	}
	if len(s.entries) == 0 && s.foreignEntry != "" {
		s.whyPartial = "the sitemap lists only pages of " + s.foreignEntry.Host() +
			"; if that is the public host, set it as canonical_host"
	}
	return s
}

// mayBeSitemap is false for what a catch-all route answers.
func mayBeSitemap(r *resource, body []byte) bool {
	if !r.html() && strings.HasSuffix(r.mediaType, "xml") || bytes.Contains(body, []byte("<loc>")) {
		return true
	}
	_, _, err := parseSitemap(body)
	return err == nil || errors.Is(err, errSitemapSize)
}

func (c *crawler) readSitemapTree(s *sitemaps, waiting []string) {
	for ; len(waiting) > 0; waiting = waiting[1:] {
		u := c.resolve(waiting[0])
		if _, seen := s.files[u]; seen || u == "" {
			continue
		}
		if len(s.files) >= maxSitemaps || len(s.entries) > maxURLs {
			s.whyPartial = fmt.Sprintf("the sitemap has more than %d files or %d entries", maxSitemaps, maxURLs)
			c.addGap("sitemap", "%s", s.whyPartial)
			return
		}
		r, body := c.download(u, maxSitemapBytes, nil)
		waiting = append(waiting, c.readSitemap(s, u, r, body)...)
	}
}

// readSitemap adds one file's entries to s. If the file is an index, it returns the files that it names.
func (c *crawler) readSitemap(s *sitemaps, u weburl.URL, r *resource, body []byte) []string {
	unread := "the sitemap " + c.scope.short(u) + " could not be read"
	switch {
	case r.state == omitted && !c.scope.internal(r.url):
		s.whyPartial = "the sitemap " + string(r.url) +
			" is off the site and was not requested; set canonical_host or sitemap"
		return nil
	case r.state != answered || r.throttled():
		s.whyPartial = unread
		return nil
	case !r.ok():
		s.files[u] = r.String()
		s.whyPartial = unread
		return nil
	}
	pages, children, err := parseSitemap(body)
	s.files[u] = ""
	if err != nil {
		s.files[u] = "cannot be read: " + err.Error()
		s.whyPartial = unread
	}
	if errors.Is(err, errSitemapSize) {
		c.addGap("sitemap", "%s %s", c.scope.short(u), s.files[u])
	}
	for _, entry := range pages {
		if page, _, err := r.url.Resolve(entry); err == nil {
			if page, ours := c.scope.toLocal(page); ours {
				s.entries = append(s.entries, page)
			} else {
				s.foreignEntry = page
			}
		}
	}
	for i, child := range children {
		resolved, _, _ := r.url.Resolve(child)
		children[i] = string(resolved)
	}
	return children
}

var errSitemapSize = fmt.Errorf("it is larger than %s", text.Size(maxSitemapBytes))

// parseSitemap reads XML or a plain list of URLs, gzipped or not. With an
// error it still returns the entries that came before it.
func parseSitemap(body []byte) (pages, children []string, err error) {
	if bytes.HasPrefix(body, []byte("\x1f\x8b")) {
		zipped, err := gzip.NewReader(bytes.NewReader(body))
		if err != nil {
			return nil, nil, err
		}
		body, err = io.ReadAll(io.LimitReader(zipped, maxSitemapBytes+1))
		if err != nil {
			return nil, nil, err
		}
	}
	if len(body) > maxSitemapBytes {
		return nil, nil, errSitemapSize
	}
	body = bytes.TrimSpace(bytes.TrimPrefix(body, []byte("\uFEFF")))
	if bytes.HasPrefix(body, []byte("http")) {
		return strings.Fields(string(body)), nil, nil
	}

	// Only an entry's own loc counts, not that of an image or video within it.
	var file struct {
		XMLName  xml.Name
		Pages    []string `xml:"url>loc"`
		Children []string `xml:"sitemap>loc"`
	}
	decoder := xml.NewDecoder(bytes.NewReader(body))
	decoder.CharsetReader = charset.NewReaderLabel
	err = decoder.Decode(&file)
	if root := file.XMLName.Local; root != "urlset" && root != "sitemapindex" {
		return nil, nil, errors.New("it is neither a urlset nor a sitemapindex")
	}
	return file.Pages, file.Children, err
}

// robots is what robots.txt says to every crawler. proctor checks the user's
// own site and does not obey it, but learns from it what is not to be indexed.
type robots struct {
	sitemaps        []string
	allow, disallow []string
}

func parseRobots(body string) robots {
	var r robots
	forAll, inRules := false, false
	for line := range strings.Lines(strings.TrimPrefix(body, "\uFEFF")) {
		line, _, _ = strings.Cut(line, "#")
		key, value, _ := strings.Cut(line, ":")
		key = strings.ToLower(strings.TrimSpace(key))
		value = strings.TrimSpace(value)
		switch {
		case key == "user-agent":
			forAll = value == "*" || forAll && !inRules
			inRules = false
		case key == "sitemap" && value != "":
			r.sitemaps = append(r.sitemaps, value)
		case key == "allow" && forAll:
			r.allow = append(r.allow, value)
		// A staging site that shuts out everything says nothing about any one page.
		case key == "disallow" && forAll && value != "/":
			r.disallow = append(r.disallow, value)
		}
		inRules = inRules || key == "allow" || key == "disallow"
	}
	return r
}

func (r *robots) disallows(u weburl.URL) bool {
	longest := func(patterns []string) (length int) {
		for _, pattern := range patterns {
			if len(pattern) > length && weburl.Match(pattern, u.Resource()) {
				length = len(pattern)
			}
		}
		return length
	}
	return longest(r.disallow) > longest(r.allow)
}
