package quote

import (
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/proctor-qa/proctor/internal/lazy"
)

// reach is how many bytes on each side of a quote's edge are looked at.
const reach = 40

// edge stands for a quote's start or end in the patterns below.
const edge = "\x00"

var (
	// insideValue matches an edge that parts what belongs together.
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
	// fillers may stand between a negation and what it denies, as may an adverb.
	fillers = []string{"yet", "be", "been", "longer", "a", "an", "to"}
)

// negatingCharacters deny the word that follows them without a space.
const negatingCharacters = "不未非無无没"

// cuts reports whether the span says something other than the text around it does.
func cuts(text string, span Span) bool {
	return splits(text, span.Start) || splits(text, span.End) || negationIn(before(text, span.Start)) >= 0
}

func splits(text string, at int) bool {
	const nearby = 6
	left, right := text[max(at-nearby, 0):at], text[at:min(at+nearby, len(text))]
	last, _ := utf8.DecodeLastRuneInString(left)
	next, _ := utf8.DecodeRuneInString(right)
	switch {
	case last == ' ' || last == '\n' || next == ' ' || next == '\n':
		return false
	case isWordRune(last) && isWordRune(next):
		return !endsInEscape(left)
	}
	return insideValue().MatchString(left + edge + right)
}

func endsInEscape(s string) bool {
	return strings.HasSuffix(s, `\n`) || strings.HasSuffix(s, `\r`) || strings.HasSuffix(s, `\t`)
}

// negationIn gives the start of the negation that ends s, or -1.
func negationIn(s string) int {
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

func before(text string, at int) string { return text[max(at-reach, 0):at] }

// surroundings gives the span with the rest of its first and last words, and a negation before it.
func surroundings(text string, span Span) string {
	left, right := before(text, span.Start), text[span.End:min(span.End+reach, len(text))]
	start := negationIn(left)
	if start < 0 {
		start = strings.LastIndexAny(left, " \t\n") + 1
	}
	left = left[start:]
	if end := strings.IndexFunc(right, unicode.IsSpace); end >= 0 {
		right = right[:end]
	}
	inner := span.In(text)
	if len(inner) > 2*reach {
		inner = inner[:reach] + "…" + inner[len(inner)-reach:]
	}
	return strings.TrimSpace(strings.ToValidUTF8(left+inner+right, ""))
}
