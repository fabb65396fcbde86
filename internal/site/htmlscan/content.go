package htmlscan

import (
	"bytes"
	"slices"

	"golang.org/x/net/html"
	"golang.org/x/net/html/atom"

	"github.com/proctor-qa/proctor/internal/lazy"
	"github.com/proctor-qa/proctor/internal/site/weburl"
)

// Emptiness says whether a page gives a visitor anything.
type Emptiness uint8

// The kinds of emptiness.
const (
	HasContent Emptiness = iota
	// Shell has scripts, and at most a word such as "Loading".
	Shell
	// Blank has neither a title, a description nor anything to show.
	Blank
)

// maxShellLinks is the most links that a shell may have, in its head or in noscript. A page with more need not be
// tokenized a second time.
const maxShellLinks = 3

// emptiness classifies the page, and also sets EmptyBody.
func (d *Document) emptiness(body []byte) Emptiness {
	links := 0
	for _, l := range d.Links {
		if l.Kind == Navigation {
			links++
		}
	}
	if d.Forwards || links > maxShellLinks {
		return HasContent
	}
	hasScript := false
	inHiddenText := false
	hasBody := false
	tokens := html.NewTokenizer(bytes.NewReader(body))
	for {
		switch tokens.Next() {
		case html.ErrorToken:
			switch {
			case hasScript:
				return Shell
			case d.Title == "" && !d.HasDescription:
				return Blank
			}
			d.EmptyBody = hasBody
			return HasContent
		case html.TextToken:
			if text := bytes.TrimSpace(tokens.Text()); !inHiddenText && len(text) > 0 &&
				!bytes.HasPrefix(bytes.ToLower(text), []byte("loading")) {
				return HasContent
			}
		case html.StartTagToken, html.SelfClosingTagToken:
			name, _ := tokens.TagName()
			tag := atom.Lookup(name)
			if slices.Contains(contentTags, tag) {
				return HasContent
			}
			hasScript = hasScript || tag == atom.Script
			hasBody = hasBody || tag == atom.Body
			inHiddenText = tag == atom.Script || tag == atom.Style || tag == atom.Title || tag == atom.Noscript
		default:
			inHiddenText = false
		}
	}
}

var contentTags = []atom.Atom{
	atom.A, atom.Img, atom.Input, atom.Button, atom.Iframe, atom.Frame, atom.Canvas, atom.Video, atom.Object, atom.Embed,
	atom.Audio, atom.Svg, atom.Select, atom.Textarea,
}

var signOutWords = lazy.Regexp(
	`(?i)(^|[^a-z])((log|sign)[-_ ]?(out|off)|end[-_ ]?session|abmelden|ausloggen|d[eé]connexion|cerrar[-_ ]sesi[oó]n)($|[^a-z])`,
)

var signInLink = lazy.Regexp(`(?i)<a\s[^>]*href=["']?[^"'>\s?#]*\b(log|sign)[-_]?in\b`)

// SignsOut reports whether an address is named like a sign-out.
func SignsOut(u weburl.URL) bool { return signOutWords().MatchString(u.Resource()) }

// signOutLinks returns the references of the links whose words say that they sign out.
func signOutLinks(body []byte) (references []string) {
	const maxLabel = 60
	var href string
	tokens := html.NewTokenizer(bytes.NewReader(body))
	for kind := tokens.Next(); kind != html.ErrorToken; kind = tokens.Next() {
		token := tokens.Token()
		if token.DataAtom == atom.A {
			href = ""
		}
		var labels []string
		for _, a := range token.Attr {
			if a.Key == "href" && token.DataAtom == atom.A {
				href = a.Val
			} else if a.Key == "aria-label" || a.Key == "title" || a.Key == "alt" {
				labels = append(labels, a.Val)
			}
		}
		if kind == html.TextToken {
			labels = append(labels, string(bytes.TrimSpace([]byte(token.Data))))
		}
		if href != "" && slices.ContainsFunc(labels, func(label string) bool {
			return len(label) <= maxLabel && signOutWords().MatchString(label)
		}) {
			references = append(references, href)
		}
	}
	return references
}
