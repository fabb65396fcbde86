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

// normalizedText is a text in which each character has one canonical form, with a map back to the original offsets.
type normalizedText struct {
	plain string
	// changes lists the replacements in order of position.
	changes []replacement
}

type replacement struct{ plain, original Span }

var plainForms = map[rune]string{
	'‘': "'", '’': "'", '‚': "'", '′': "'", 'ʼ': "'",
	'“': `"`, '”': `"`, '„': `"`, '″': `"`,
	'‐': "-", '‑': "-", '‒': "-", '–': "-", '−': "-",
	'…': "...", '\u200b': "", '\ufeff': "", '\u00ad': "",
}

// escape matches a JSON escape, however often it was escaped again, or an HTML entity.
var escape = lazy.Regexp(
	`^(?:\\+(u[dD][89abAB][[:xdigit:]]{2})\\+(u[[:xdigit:]]{4})|\\+(u[[:xdigit:]]{4}|["'/nrt])?|&#?\w{2,8};)`,
)

func normalize(text string, unescape bool) normalizedText {
	var out strings.Builder
	var changes []replacement
	copied := 0
	for i := 0; i < len(text); {
		if c := text[i]; c < utf8.RuneSelf && (!unescape || c != '\\' && c != '&') {
			i++
			continue
		}
		plain, size := nextCharacter(text[i:])
		if plain != text[i:i+size] {
			out.WriteString(text[copied:i])
			changes = append(changes, replacement{Span{out.Len(), out.Len() + len(plain)}, Span{i, i + size}})
			out.WriteString(plain)
			copied = i + size
		}
		i += size
	}
	if changes == nil {
		return normalizedText{plain: text}
	}
	return normalizedText{out.String() + text[copied:], changes}
}

// nextCharacter returns the canonical form of the character or escape at the start of s, and its size in s.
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

// originalSpan converts a span of the normalized text to one of the original.
func (r normalizedText) originalSpan(span Span) Span {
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

// lastChange returns the last replacement that starts before an offset in the normalized text.
func (r normalizedText) lastChange(offset int) (replacement, bool) {
	i := sort.Search(len(r.changes), func(i int) bool { return r.changes[i].plain.Start >= offset })
	if i == 0 {
		return replacement{}, false
	}
	return r.changes[i-1], true
}
