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

// mostShellLinks spares nearly every page a second reading. A shell's few links are in its head or in noscript.
const mostShellLinks = 3

// emptiness also sets Bare.
func (d *Document) emptiness(body []byte) Emptiness {
	links := 0
	for _, l := range d.Links {
		if l.Kind == Navigation {
			links++
		}
	}
	if d.Forwards || links > mostShellLinks {
		return HasContent
	}
	scripted, unseen, hasBody := false, false, false
	tokens := html.NewTokenizer(bytes.NewReader(body))
	for {
		switch tokens.Next() {
		case html.ErrorToken:
			switch {
			case scripted:
				return Shell
			case d.Title == "" && !d.Described:
				return Blank
			}
			d.Bare = hasBody
			return HasContent
		case html.TextToken:
			if text := bytes.TrimSpace(tokens.Text()); !unseen && len(text) > 0 && !bytes.HasPrefix(bytes.ToLower(text), []byte("loading")) {
				return HasContent
			}
		case html.StartTagToken, html.SelfClosingTagToken:
			name, _ := tokens.TagName()
			tag := atom.Lookup(name)
			if slices.Contains(contentTags, tag) {
				return HasContent
			}
			scripted, hasBody = scripted || tag == atom.Script, hasBody || tag == atom.Body
			unseen = tag == atom.Script || tag == atom.Style || tag == atom.Title || tag == atom.Noscript
		default:
			unseen = false
		}
	}
}

var contentTags = []atom.Atom{
	atom.A, atom.Img, atom.Input, atom.Button, atom.Iframe, atom.Frame, atom.Canvas, atom.Video, atom.Object, atom.Embed,
	atom.Audio, atom.Svg, atom.Select, atom.Textarea,
}

var signOutWords = lazy.Regexp(`(?i)(^|[^a-z])((log|sign)[-_ ]?(out|off)|end[-_ ]?session|abmelden|ausloggen|d[eé]connexion|cerrar[-_ ]sesi[oó]n)($|[^a-z])`)

var signInLink = lazy.Regexp(`(?i)<a\s[^>]*href=["']?[^"'>\s?#]*\b(log|sign)[-_]?in\b`)

// SignsOut reports whether an address is named like a sign-out.
func SignsOut(u weburl.URL) bool { return signOutWords().MatchString(u.Resource()) }

// signOutLinks returns the references of the links whose words say that they sign out.
func signOutLinks(body []byte) (references []string) {
	const longestLabel = 60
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
		if href != "" && slices.ContainsFunc(labels, func(label string) bool { return len(label) <= longestLabel && signOutWords().MatchString(label) }) {
			references = append(references, href)
		}
	}
	return references
}
