package htmlscan

import (
	"cmp"
	"strconv"
	"strings"

	"golang.org/x/net/html"
	"golang.org/x/net/html/atom"
)

const (
	space = " \t\n\f\r"
	// maxForwardDelay is the refresh delay, in seconds, above which a page is meant to be read.
	maxForwardDelay = 10
)

func (s *scanner) readElement(tag atom.Atom, empty bool) {
	s.addAnchor(s.value("id"))
	switch tag {
	case atom.A:
		s.addAnchor(s.value("name"))
		s.addReference(s.href(), Navigation)
	case atom.Area:
		s.addAttribute("href", Navigation)
	case atom.Img, atom.Image:
		s.readImage()
	case atom.Input:
		if s.keyword("type") == "image" {
			s.readImage()
		} else if s.keyword("type") == "password" && s.keyword("autocomplete") != "new-password" {
			s.passwords++
		}
	case atom.Script:
		// A script of another type, such as text/html, is a template that may well be markup.
		if kind := s.keyword("type"); kind == "" || kind == "module" || strings.Contains(kind, "script") {
			s.addAttribute("src", Code)
		} else {
			s.addAttribute("src", Embedded)
		}
	case atom.Source:
		s.addSourceSet("srcset")
		s.addAttribute("src", Embedded)
	case atom.Video:
		s.addAttribute("poster", Image)
		s.addAttribute("src", Embedded)
	case atom.Audio, atom.Embed, atom.Iframe, atom.Track:
		s.addAttribute("src", Embedded)
	case atom.Frame:
		s.addAttribute("src", Navigation)
	case atom.Object:
		s.addAttribute("data", Embedded)
	case atom.Link:
		s.readLink()
	case atom.Meta:
		s.readMeta()
	case atom.Base:
		if value, present := s.lookup("href"); present && s.base == nil {
			s.base = new(string(value))
		}
	case atom.Title:
		if s.foreignDepth == 0 && !s.hasTitle && !empty {
			s.hasTitle = true
			if s.tokens.Next() == html.TextToken {
				s.Title = strings.Join(strings.Fields(string(s.tokens.Text())), " ")
			}
		}
	default:
	}
}

func (s *scanner) href() string { return cmp.Or(s.attribute("href"), s.attribute("xlink:href")) }

func (s *scanner) readImage() {
	if s.foreignDepth > 0 && s.href() != "" {
		s.addReference(s.href(), Image)
		return
	}
	source := s.attribute("src")
	s.addReference(source, Image)
	source = cmp.Or(source, s.addSourceSet("srcset"), s.attribute("data-src"))

	role := s.keyword("role")
	decorative := role == "presentation" || role == "none" || s.keyword("aria-hidden") == "true" || s.hiddenDepth > 0
	labelled := cmp.Or(s.attribute("alt"), s.attribute("aria-label"), s.attribute("aria-labelledby")) != ""
	// An image in noscript is a tracking pixel, or the fallback of a lazily loaded image.
	if !decorative && !labelled && !s.noscript {
		s.Unlabelled = append(s.Unlabelled, source)
	}
}

// addSourceSet returns the first candidate. A comma ends a candidate only
// at the end of its URL or after its descriptor.
func (s *scanner) addSourceSet(name string) (first string) {
	rest := s.attribute(name)
	for {
		rest = strings.TrimLeft(rest, space+",")
		if rest == "" {
			return first
		}
		end := strings.IndexAny(rest, space)
		if end < 0 {
			end = len(rest)
		}
		candidate := strings.TrimRight(rest[:end], ",")
		_, rest, _ = strings.Cut(rest[len(candidate):], ",")
		s.addReference(candidate, Image)
		first = cmp.Or(first, candidate)
	}
}

func (s *scanner) readLink() {
	for relation := range strings.FieldsSeq(s.keyword("rel")) {
		switch relation {
		case "canonical":
			s.Canonical = cmp.Or(s.Canonical, s.attribute("href"))
		case "icon", "apple-touch-icon", "apple-touch-icon-precomposed", "mask-icon":
			s.addAttribute("href", Image)
		case "stylesheet", "modulepreload":
			s.addAttribute("href", Code)
		case "manifest", "preload", "prefetch":
			if as := s.keyword("as"); as == "script" || as == "style" {
				s.addAttribute("href", Code)
			} else {
				s.addAttribute("href", Embedded)
			}
			s.addSourceSet("imagesrcset")
		case "alternate", "amphtml", "search", "help", "author", "license", "copyright", "privacy-policy", "terms-of-service",
			"next", "prev", "previous", "first", "last", "up", "start", "top", "home",
			"index", "contents", "toc", "glossary", "chapter", "section", "subsection", "appendix":
			s.addAttribute("href", Navigation)
		}
	}
}

func (s *scanner) readMeta() {
	content := s.attribute("content")
	for _, name := range []string{s.keyword("name"), s.keyword("property")} {
		switch name {
		case "og:image", "og:image:url", "og:image:secure_url", "twitter:image":
			s.addReference(content, Image)
		}
	}
	switch s.keyword("name") {
	case "description":
		s.HasDescription = s.HasDescription || content != ""
	case "robots", "googlebot":
		s.NoIndex = s.NoIndex || forbidsIndexing(content)
	}
	if s.keyword("http-equiv") == "refresh" {
		s.readRefresh(content)
	}
}

func forbidsIndexing(directives string) bool {
	for directive := range strings.SplitSeq(strings.ToLower(directives), ",") {
		if strings.TrimSpace(directive) == "none" || strings.Contains(directive, "noindex") {
			return true
		}
	}
	return false
}

// readRefresh reads a value such as `0; url='/next'`.
func (s *scanner) readRefresh(value string) {
	end := strings.IndexAny(value, ";,"+space)
	if end < 0 {
		return
	}
	delay, err := strconv.ParseFloat(value[:end], 64)
	if err != nil {
		return
	}
	target := strings.TrimLeft(value[end:], ";,"+space)
	if key, rest, found := strings.Cut(target, "="); found && strings.EqualFold(strings.TrimSpace(key), "url") {
		target = strings.TrimLeft(rest, space)
	}
	if target != "" && (target[0] == '\'' || target[0] == '"') {
		target, _, _ = strings.Cut(target[1:], target[:1])
	}
	s.addReference(target, Navigation)
	if delay <= maxForwardDelay && !s.noscript {
		s.forwardsTo = cmp.Or(s.forwardsTo, target)
	}
}
