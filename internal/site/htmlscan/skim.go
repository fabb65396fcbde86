package htmlscan

import (
	"bytes"
	"io"
)

// source feeds the tokenizer up to one ">" at a time, so that the tokenizer buffers nothing between tags. Most of a
// page is text, formatting and plain links, which can then be skimmed much faster than tokenized.
type source struct{ rest []byte }

func (s *source) Read(p []byte) (int, error) {
	if len(s.rest) == 0 {
		return 0, io.EOF
	}
	next := s.rest[:min(len(p), len(s.rest))]
	if end := bytes.IndexByte(next, '>'); end >= 0 {
		next = next[:end+1]
	}
	s.rest = s.rest[len(next):]
	return copy(p, next), nil
}

// skim reads on to the first markup that needs the tokenizer.
func (s *scanner) skim() {
	rest := s.source.rest
	live := !s.inInertTemplate()
	for {
		start := bytes.IndexByte(rest, '<')
		if start < 0 {
			s.source.rest = nil
			return
		}
		length, id, href := plainTag(rest[start:])
		if length == 0 {
			s.source.rest = rest[start:]
			return
		}
		if live {
			s.addAnchor(id)
			s.addReference(string(bytes.TrimSpace(href)), Navigation)
		}
		rest = rest[start+length:]
	}
}

// plainTag reads the tag that b starts with, if that is a link or formatting
// in its plainest spelling, <name key="value">. Otherwise the length is zero.
func plainTag(b []byte) (length int, id, href []byte) {
	i := 1
	closing := i < len(b) && b[i] == '/'
	if closing {
		i++
	}
	name := leadingName(b[i:])
	isLink := string(name) == "a"
	if !isLink && !isFormatting(name) {
		return 0, nil, nil
	}
	for i += len(name); !closing && i < len(b) && b[i] == ' '; {
		key := leadingName(b[i+1:])
		i += 1 + len(key)
		if len(key) == 0 {
			continue
		}
		if i+2 >= len(b) || b[i] != '=' || b[i+1] != '"' {
			return 0, nil, nil
		}
		end := bytes.IndexByte(b[i+2:], '"')
		if end < 0 {
			return 0, nil, nil
		}
		value := b[i+2 : i+2+end]
		i += end + len(`=""`)
		switch {
		case string(key) == "id" && id == nil && isLiteral(value):
			id = value
		case string(key) == "href" && isLink && href == nil && isLiteral(value):
			href = value
		case string(key) == "id", string(key) == "href", string(key) == "name", string(key) == "aria-hidden":
			return 0, nil, nil
		}
	}
	if i < len(b) && b[i] == '/' {
		i++
	}
	if i < len(b) && b[i] == '>' {
		return i + 1, id, href
	}
	return 0, nil, nil
}

// isLiteral reports whether the tokenizer would leave value as it is.
func isLiteral(value []byte) bool {
	for _, c := range value {
		if c == '&' || c < ' ' {
			return false
		}
	}
	return true
}

func leadingName(b []byte) []byte {
	for i, c := range b {
		if (c < 'a' || c > 'z') && (c < '0' || c > '9') && c != '-' {
			return b[:i]
		}
	}
	return b
}

func isFormatting(name []byte) bool {
	switch string(name) {
	case "abbr", "acronym", "article", "aside", "b", "blockquote", "body", "br", "button", "cite", "code", "col",
		"colgroup", "dd", "div", "dl", "dt", "em", "footer", "g", "h1", "h2", "h3", "h4", "h5", "h6", "head",
		"header", "hr", "html", "i", "kbd", "label", "li", "main", "nav", "ol", "option", "p", "path", "pre",
		"section", "small", "span", "strong", "sub", "sup", "table", "tbody", "td", "th", "thead", "tr", "ul":
		return true
	}
	return false
}
