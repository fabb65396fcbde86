package htmlscan

import (
	"bytes"
	"io"
)

// source feeds the tokenizer up to one ">" at a time. The tokenizer so holds
// nothing back between tags, and the bulk of a page, which is text and plain
// formatting, can be stepped over at a fraction of the cost of tokenizing it.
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

// skipIrrelevant stops at the first markup that it cannot prove to be irrelevant.
func (s *source) skipIrrelevant() {
	rest := s.rest
	for {
		start := bytes.IndexByte(rest, '<')
		if start < 0 {
			s.rest = nil
			return
		}
		length := irrelevantTag(rest[start:])
		if length == 0 {
			s.rest = rest[start:]
			return
		}
		rest = rest[start+length:]
	}
}

// irrelevantTag gives the length of the tag that b starts with, if that is
// formatting in its plainest spelling, <name key="value">, and no anchor.
func irrelevantTag(b []byte) int {
	i := 1
	closing := i < len(b) && b[i] == '/'
	if closing {
		i++
	}
	name := word(b[i:])
	if !isFormatting(name) && (!closing || string(name) != "a") {
		return 0
	}
	for i += len(name); i < len(b) && b[i] == ' '; {
		key := word(b[i+1:])
		i += 1 + len(key)
		if len(key) == 0 {
			continue
		}
		if string(key) == "id" || string(key) == "aria-hidden" || i+2 >= len(b) || b[i] != '=' || b[i+1] != '"' {
			return 0
		}
		length := bytes.IndexByte(b[i+2:], '"')
		if length < 0 {
			return 0
		}
		i += length + len(`=""`)
	}
	if i < len(b) && b[i] == '/' {
		i++
	}
	if i < len(b) && b[i] == '>' {
		return i + 1
	}
	return 0
}

func word(b []byte) []byte {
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
