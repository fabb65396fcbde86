package quote

import (
	"encoding/json"
	"html"
	"sort"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/unicode/norm"

	"github.com/proctor-qa/proctor/internal/lazy"
)

// respelled is a text with one spelling for each character, and the way back to the original.
type respelled struct {
	plain string
	// changes are in order.
	changes []change
}

type change struct{ plain, original Span }

var plainForms = map[rune]string{
	'‘': "'", '’': "'", '‚': "'", '′': "'", 'ʼ': "'",
	'“': `"`, '”': `"`, '„': `"`, '″': `"`,
	'‐': "-", '‑': "-", '‒': "-", '–': "-", '−': "-",
	'…': "...", '\u200b': "", '\ufeff': "", '\u00ad': "",
}

// escape matches a JSON escape, however often it was escaped again, or an HTML entity.
var escape = lazy.Regexp(`^(?:\\+(u[dD][89abAB][[:xdigit:]]{2})\\+(u[[:xdigit:]]{4})|\\+(u[[:xdigit:]]{4}|["'/nrt])?|&#?\w{2,8};)`)

func respell(text string, unescape bool) respelled {
	var out strings.Builder
	var changes []change
	copied := 0
	for i := 0; i < len(text); {
		if c := text[i]; c < utf8.RuneSelf && (!unescape || c != '\\' && c != '&') {
			i++
			continue
		}
		plain, size := nextCharacter(text[i:])
		if plain != text[i:i+size] {
			out.WriteString(text[copied:i])
			changes = append(changes, change{Span{out.Len(), out.Len() + len(plain)}, Span{i, i + size}})
			out.WriteString(plain)
			copied = i + size
		}
		i += size
	}
	if changes == nil {
		return respelled{plain: text}
	}
	return respelled{out.String() + text[copied:], changes}
}

// nextCharacter gives the plain spelling of the character or escape that starts s, and its size in s.
func nextCharacter(s string) (plain string, size int) {
	r, size := utf8.DecodeRuneInString(s)
	if r == '\\' || r == '&' {
		if match := escape().FindStringSubmatch(s); match != nil {
			r, _ = utf8.DecodeRuneInString(unescaped(match))
			size = len(match[0])
			if r == '&' && html.UnescapeString(match[0]) != "&" && s[0] == '&' {
				size = 1 // It only looks like an entity.
			}
		}
	}
	if plain, ok := plainForms[r]; ok {
		return plain, size
	}
	return norm.NFD.String(string(r)), size
}

func unescaped(match []string) string {
	code := match[3]
	switch {
	case match[0][0] == '&':
		return html.UnescapeString(match[0])
	case match[1] != "":
		code = match[1] + `\` + match[2]
	case code == "":
		return `\`
	}
	var character string
	if json.Unmarshal([]byte(`"\`+code+`"`), &character) != nil {
		return code // JSON has no \'.
	}
	return character
}

// original gives the bytes that a span of the plain text came from.
func (r respelled) original(span Span) Span {
	start, end := span.Start, span.End
	if c, ok := r.lastChange(span.Start + 1); ok && span.Start < c.plain.End {
		start = c.original.Start
	} else if ok {
		start += c.original.End - c.plain.End
	}
	if c, ok := r.lastChange(span.End); ok {
		end = c.original.End + max(span.End-c.plain.End, 0)
	}
	return Span{start, end}
}

// lastChange is the last one that starts before an offset in the plain text.
func (r respelled) lastChange(offset int) (change, bool) {
	i := sort.Search(len(r.changes), func(i int) bool { return r.changes[i].plain.Start >= offset })
	if i == 0 {
		return change{}, false
	}
	return r.changes[i-1], true
}
