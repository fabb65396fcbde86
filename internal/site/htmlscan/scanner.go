package htmlscan

import (
	"bytes"
	"hash/maphash"
	"slices"
	"strings"

	"golang.org/x/net/html"
	"golang.org/x/net/html/atom"
)

type reference struct {
	text string
	kind Kind
}

type attribute struct{ name, value []byte }

// scanner tracks just enough of the open elements to know what a tag means, without building a tree.
type scanner struct {
	Document
	source     source
	tokens     *html.Tokenizer
	xml        bool
	attributes []attribute

	references []reference
	base       *string
	forwardsTo string
	hasTitle   bool
	passwords  int

	// templates has an entry for each open template: whether its content is inert.
	templates []bool
	// foreignDepth counts open svg and math elements.
	foreignDepth int
	noscript     bool
	// hiddenBy is the open element that has aria-hidden, and hiddenDepth counts those of its name.
	hiddenBy    atom.Atom
	hiddenDepth int
}

func (s *scanner) run(skim bool) {
	s.tokens = html.NewTokenizer(&s.source)
	rawText := false
	for {
		if skim && !rawText && s.hiddenDepth == 0 && len(s.tokens.Buffered()) == 0 {
			s.skim()
		}
		rawText = false
		switch kind := s.tokens.Next(); kind {
		case html.ErrorToken:
			return
		case html.StartTagToken, html.SelfClosingTagToken:
			tag := s.readTag()
			empty := kind == html.SelfClosingTagToken && (s.xml || s.foreignDepth > 0 || tag == atom.Svg || tag == atom.Math)
			// proctor runs no scripts, so noscript holds markup.
			if empty || tag == atom.Noscript || tag == atom.Title && s.foreignDepth > 0 {
				s.tokens.NextIsNotRawText()
			} else {
				rawText = holdsRawText(tag)
			}
			if !s.inInertTemplate() {
				s.readElement(tag, empty)
			}
			if !empty {
				s.open(tag)
			}
		case html.EndTagToken:
			name, _ := s.tokens.TagName()
			s.close(atom.Lookup(name))
		default:
		}
	}
}

func (s *scanner) inInertTemplate() bool { return slices.Contains(s.templates, true) }

func holdsRawText(tag atom.Atom) bool {
	switch tag {
	case atom.Iframe, atom.Noembed, atom.Noframes, atom.Plaintext,
		atom.Script, atom.Style, atom.Textarea, atom.Title, atom.Xmp:
		return true
	default:
		return false
	}
}

func (s *scanner) readTag() atom.Atom {
	name, more := s.tokens.TagName()
	s.attributes = s.attributes[:0]
	for more {
		var a attribute
		a.name, a.value, more = s.tokens.TagAttr()
		s.attributes = append(s.attributes, a)
	}
	return atom.Lookup(name)
}

func (s *scanner) lookup(name string) (value []byte, present bool) {
	for _, a := range s.attributes {
		if string(a.name) == name {
			return a.value, true
		}
	}
	return nil, false
}

func (s *scanner) value(name string) []byte {
	value, _ := s.lookup(name)
	return value
}

func (s *scanner) attribute(name string) string { return string(bytes.TrimSpace(s.value(name))) }

// keyword reads an attribute whose letter case does not matter.
func (s *scanner) keyword(name string) string { return strings.ToLower(s.attribute(name)) }

func (s *scanner) open(tag atom.Atom) {
	switch tag {
	case atom.Template:
		s.templates = append(s.templates, s.attribute("shadowrootmode") == "")
	case atom.Svg, atom.Math:
		s.foreignDepth++
	case atom.Noscript:
		s.noscript = true
	case atom.A, atom.Aside, atom.Button, atom.Div, atom.Figure, atom.I, atom.Picture, atom.Section, atom.Span, atom.Ul:
		// Only these are followed, because their end tags cannot be left out.
		if s.hiddenDepth == 0 && s.keyword("aria-hidden") == "true" || s.hiddenDepth > 0 && tag == s.hiddenBy {
			s.hiddenBy = tag
			s.hiddenDepth++
		}
	default:
	}
}

func (s *scanner) close(tag atom.Atom) {
	switch {
	case tag == atom.Template && len(s.templates) > 0:
		s.templates = s.templates[:len(s.templates)-1]
	case (tag == atom.Svg || tag == atom.Math) && s.foreignDepth > 0:
		s.foreignDepth--
	case tag == atom.Noscript:
		s.noscript = false
	case tag == s.hiddenBy && s.hiddenDepth > 0:
		s.hiddenDepth--
	}
}

func (s *scanner) addReference(text string, kind Kind) {
	if text != "" {
		s.references = append(s.references, reference{text, kind})
	}
}

func (s *scanner) addAttribute(name string, kind Kind) { s.addReference(s.attribute(name), kind) }

func (s *scanner) addAnchor(name []byte) {
	if len(name) > 0 {
		s.anchors = append(s.anchors, maphash.Bytes(hashSeed, name))
	}
}
