// Package quote finds a model's quote in the text that it cites. The quote may differ in white space, typography and
// escapes, but may not cut a word, a number or a negation.
package quote

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"
)

// Span is the bytes of a text from Start up to End.
type Span struct{ Start, End int }

// In gives the span's part of text.
func (s Span) In(text string) string { return text[s.Start:s.End] }

// ErrAbsent means that the text does not hold the quote.
var ErrAbsent = errors.New("is not there")

// CutError means that the quote occurs in the text only as a misleading part of something longer.
type CutError struct {
	// Whole is the quote with what it left out.
	Whole string
	first Span
}

func (e *CutError) Error() string {
	return fmt.Sprintf("cuts a word, a number or a negation out of %q", e.Whole)
}

// Find lists the quote's occurrences in text, in order. With none, the error is ErrAbsent or a *CutError.
func Find(text, quote string) ([]Span, error) {
	spans, err := find(normalize(text, false), normalize(quote, false))
	// Escapes come second, because a backslash is often only a backslash, as in C:\new.
	if err != nil && (strings.ContainsAny(text, `\&`) || strings.ContainsAny(quote, `\&`)) {
		unescaped, second := find(normalize(text, true), normalize(quote, true))
		if !errors.Is(second, ErrAbsent) {
			return unescaped, second
		}
	}
	return spans, err
}

// Locate returns the span to highlight for a stored quote. occurrence counts from 1. Unlike Find, it accepts a quote
// that cuts a word, since a stored quote may have been shortened.
func Locate(text, quote string, occurrence int) (Span, bool) {
	spans, err := Find(text, quote)
	if cut, ok := errors.AsType[*CutError](err); ok {
		return cut.first, true
	}
	if err != nil {
		return Span{}, false
	}
	return spans[min(max(occurrence, 1), len(spans))-1], true
}

// Occurrence returns which occurrence of its own text a span is, counting from 1. Locate takes this number.
func Occurrence(text string, span Span) int {
	spans, _ := Find(text, span.In(text))
	return max(slices.IndexFunc(spans, func(s Span) bool { return s.End > span.Start }), 0) + 1
}

func find(text, quote normalizedText) ([]Span, error) {
	wanted := strings.TrimSpace(quote.plain)
	if wanted == "" {
		return nil, ErrAbsent
	}
	_, firstSize := utf8.DecodeRuneInString(wanted)
	var spans []Span
	var cut *CutError
	for from := 0; ; {
		skipped := strings.Index(text.plain[from:], wanted[:firstSize])
		if skipped < 0 {
			break
		}
		start := from + skipped
		from = start + firstSize
		length, ok := matchPrefix(text.plain[start:], wanted)
		if !ok {
			continue
		}
		span := Span{start, start + length}
		if !isMisleadingCut(text.plain, span) {
			spans = append(spans, text.originalSpan(span))
			from = span.End
		} else if cut == nil {
			cut = &CutError{Whole: surroundings(text.plain, span), first: text.originalSpan(span)}
		}
	}
	switch {
	case len(spans) > 0:
		return spans, nil
	case cut != nil:
		return nil, cut
	}
	return nil, ErrAbsent
}

// matchPrefix reports whether text starts with the quote, and the length of the match in bytes. White space matters
// only where it separates two words: "1 2" is not "12".
func matchPrefix(text, quote string) (length int, ok bool) {
	rest := text
	var previous rune
	for quote != "" {
		textAhead := trimSpace(rest)
		quoteAhead := trimSpace(quote)
		r, size := utf8.DecodeRuneInString(quoteAhead)
		if !strings.HasPrefix(textAhead, quoteAhead[:size]) {
			return 0, false
		}
		sameSpacing := (len(textAhead) < len(rest)) == (len(quoteAhead) < len(quote))
		if !sameSpacing && isWordRune(previous) && isWordRune(r) {
			return 0, false
		}
		rest = textAhead[size:]
		quote = quoteAhead[size:]
		previous = r
	}
	return len(text) - len(rest), true
}

func trimSpace(s string) string { return strings.TrimLeftFunc(s, unicode.IsSpace) }

// isWordRune reports whether r can be part of a word. It is false for writing systems that put no spaces between
// words.
func isWordRune(r rune) bool {
	if r >= utf8.RuneSelf && unicode.In(r, unspacedScripts...) {
		return false
	}
	return unicode.IsLetter(r) || unicode.IsDigit(r) || unicode.IsMark(r)
}

var unspacedScripts = []*unicode.RangeTable{
	unicode.Han, unicode.Hiragana, unicode.Katakana, unicode.Thai, unicode.Lao, unicode.Khmer, unicode.Myanmar,
}
