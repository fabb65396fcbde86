package evidence

import (
	"index/suffixarray"
	"maps"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/proctor-qa/proctor/internal/lazy"
)

// A program may shorten or wrap a typed value. What is left of it is a run of words that the value also has. Spaces,
// punctuation and escapes are not compared, since wrapping and quoting change them.

// These are the lengths from which a piece is withheld. One plain word may well be the page's own.
const (
	minPiece     = 6
	minPlainWord = 8
)

// maxPiece bounds the search from one word. A longer piece is found as several that overlap.
const maxPiece = 64

var (
	// pieceToken matches a mask, an escape or, as its group, a word. Scripts without spaces go letter by letter.
	pieceToken = lazy.Regexp(
		`\[(?:masked|withheld)[^\]]*\]|%[\dA-F]{2}|&#?\w+;|\\[nrt]|([\p{Latin}\p{Cyrillic}\p{Greek}\d]+|[\pL!#$%&*?@^~])`,
	)
	// These match what stands around a piece, which \x00 replaces. A mask that touches it, or one that a pattern made
	// and so has no number, may hide only the rest of the value.
	maskBeside = lazy.Regexp(
		`\[masked:([\w-]+\](\w*;|[_-])?|[a-z-]+\][ .])\x00|\x00([_-]?\[masked:|[ .]\[masked:[a-z-]+\])`,
	)
	cutBeside = lazy.Regexp(`(?:\.\.|…)[\]) _-]?\x00|\x00[\[( _-]{0,2}(?:\.\.|…)`)
)

// wordSpans gives the start and the end of each word of s.
func wordSpans(s string) (spans [][]int) {
	for _, match := range pieceToken().FindAllStringSubmatchIndex(s, -1) {
		if match[2] >= 0 {
			spans = append(spans, match[2:])
		}
	}
	return spans
}

// indexPieces indexes each value with its words run together.
func indexPieces(values secretSet) *suffixarray.Index {
	var all []byte
	for value := range values {
		for _, form := range escapedForms(value) {
			for _, word := range wordSpans(form) {
				all = append(all, form[word[0]:word[1]]...)
			}
			all = append(all, '\n')
		}
	}
	return suffixarray.New(all)
}

// pieceMasker withholds the pieces of some values.
type pieceMasker struct {
	index *suffixarray.Index
	// known is text in lower case that is shown anyway. A piece that it has is kept, unless the piece was cut.
	known string
}

func (m pieceMasker) maskAndCount(s string) (string, int) {
	var out strings.Builder
	words := wordSpans(s)
	done, n := 0, 0
	for i, first := range words {
		piece, end := "", 0
		for _, word := range words[i:] {
			longer := piece + s[word[0]:word[1]]
			if len(piece) > maxPiece || m.index.Lookup([]byte(longer), 1) == nil {
				break
			}
			piece, end = longer, word[1]
		}
		if end > done && m.isSizeable(s, first[0], end, piece) {
			if first[0] >= done {
				out.WriteString(s[done:first[0]] + withheld)
				n++
			}
			done = end
		}
	}
	return out.String() + s[done:], n
}

// isSizeable reports whether s[start:end], whose words are piece, gives away too much of a value.
func (m pieceMasker) isSizeable(s string, start, end int, piece string) bool {
	const reach = 40
	around := s[max(0, start-reach):start] + "\x00" + s[end:min(len(s), end+reach)]
	if maskBeside().MatchString(around) || len(piece) >= minPassword && cutBeside().MatchString(around) {
		return true
	}
	least := minPiece
	if onlyLetters().MatchString(s[start:end]) {
		least = minPlainWord
	}
	return utf8.RuneCountInString(piece) >= least && !hasWord(m.known, strings.ToLower(s[start:end]))
}

// pieceMaskers cover what a group's tests typed and, where there is no trace, what they may have typed.
func pieceMaskers(members []*failure) []pieceMasker {
	typed := secretSet{}
	known := toolWords
	var code, untraced []*codeValues
	for _, f := range members {
		maps.Copy(typed, f.typed)
		if !slices.Contains(code, f.codeValues) {
			code = append(code, f.codeValues)
			known += "\n" + f.codeValues.harmless
		}
		if f.isUntraced && !slices.Contains(untraced, f.codeValues) {
			untraced = append(untraced, f.codeValues)
		}
		known += "\n" + textFilter().ReplaceAllString(f.chain, "")
	}
	known = strings.ToLower(known)
	// Of a value that was surely typed, the code can vouch only for single words.
	maskers := []pieceMasker{{indexPieces(typed), strings.Join(pageWord().FindAllString(known, -1), "\n")}}
	for _, values := range untraced {
		maskers = append(maskers, pieceMasker{values.unprovenPieces(), known})
	}
	return maskers
}
