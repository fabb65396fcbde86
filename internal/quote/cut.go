package quote

import (
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/proctor-qa/proctor/internal/lazy"
)

// contextSize is how many bytes on each side of a quote are examined.
const contextSize = 40

// boundaryMark marks a quote's start or end in the text that insideValue is matched against. It is \x00 in the
// patterns.
const boundaryMark = "\x00"

var (
	// insideValue matches a quote boundary that falls inside one value, such as a number or a hyphenated word.
	insideValue = lazy.Regexp(strings.Join([]string{
		`\d(?:\x00[.,:/'\x{a0}\x{202f}]|[.,:/'\x{a0}\x{202f}]\x00)\d`, // 25.99, 1,000, 10:30
		`[\pL\d](?:\x00[-_]|[-_]\x00)[\pL\d]`,                         // non-compliant, not_found
		`(?:^|[^-])-(?:\x00\p{Sc}?\.?|\p{Sc}\x00)\d`,                  // -40, -$40
		`(?:^|[^\pL.])\.\x00\d`,                                       // .5
		`\d[eE](?:\x00\+|\+\x00)\d`,                                   // 1e+9
		`(?i:n(?:\x00'|'\x00)t\b)`,                                    // can't
		`[!<>]\x00=`,                                                  // !=
	}, "|"))
	negations = []string{"not", "no", "non", "never", "cannot", "without", "unable", "failed to"}
	// fillers are the words that may come between a negation and what it negates. Adverbs may too.
	fillers = []string{"yet", "be", "been", "longer", "a", "an", "to"}
)

// negatingCharacters negate the word that follows them without a space.
const negatingCharacters = "不未非無无没"

// isMisleadingCut reports whether the span splits a word or a value, or leaves out a negation just before it.
func isMisleadingCut(text string, span Span) bool {
	return splitsWord(text, span.Start) || splitsWord(text, span.End) ||
		trailingNegation(textBefore(text, span.Start)) >= 0
}

func splitsWord(text string, at int) bool {
	const nearby = 6
	left := text[max(at-nearby, 0):at]
	right := text[at:min(at+nearby, len(text))]
	last, _ := utf8.DecodeLastRuneInString(left)
	next, _ := utf8.DecodeRuneInString(right)
	switch {
	case last == ' ' || last == '\n' || next == ' ' || next == '\n':
		return false
	case isWordRune(last) && isWordRune(next):
		return !endsInEscape(left)
	}
	return insideValue().MatchString(left + boundaryMark + right)
}

func endsInEscape(s string) bool {
	return strings.HasSuffix(s, `\n`) || strings.HasSuffix(s, `\r`) || strings.HasSuffix(s, `\t`)
}

// trailingNegation returns the offset of the negation at the end of s, or -1.
func trailingNegation(s string) int {
	if last, size := utf8.DecodeLastRuneInString(s); strings.ContainsRune(negatingCharacters, last) {
		return len(s) - size
	}
	for strings.HasSuffix(s, " ") {
		s = s[:len(s)-1]
		for _, negation := range negations {
			if endsInWord(s, negation) {
				return len(s) - len(negation)
			}
		}
		rest := strings.TrimRightFunc(s, func(r rune) bool { return isWordRune(r) || r == '\'' })
		word := strings.ToLower(s[len(rest):])
		if strings.HasSuffix(word, "n't") {
			return len(rest)
		}
		if !slices.Contains(fillers, word) && !strings.HasSuffix(word, "ly") {
			break
		}
		s = rest
	}
	return -1
}

func endsInWord(s, word string) bool {
	start := len(s) - len(word)
	if start < 0 || !strings.EqualFold(s[start:], word) {
		return false
	}
	last, _ := utf8.DecodeLastRuneInString(s[:start])
	return !isWordRune(last) && last != '-' || endsInEscape(s[:start])
}

func textBefore(text string, at int) string { return text[max(at-contextSize, 0):at] }

// surroundings returns the span's text with the rest of its first and last words, and any negation before it.
func surroundings(text string, span Span) string {
	left := textBefore(text, span.Start)
	right := text[span.End:min(span.End+contextSize, len(text))]
	start := trailingNegation(left)
	if start < 0 {
		start = strings.LastIndexAny(left, " \t\n") + 1
	}
	left = left[start:]
	if end := strings.IndexFunc(right, unicode.IsSpace); end >= 0 {
		right = right[:end]
	}
	inner := span.In(text)
	if len(inner) > 2*contextSize {
		inner = inner[:contextSize] + "…" + inner[len(inner)-contextSize:]
	}
	return strings.TrimSpace(strings.ToValidUTF8(left+inner+right, ""))
}
