package redact

import (
	"slices"
	"strings"

	"github.com/proctor-qa/proctor/internal/lazy"
	"github.com/proctor-qa/proctor/internal/text"
)

// KeyLike reports whether a value is one word with letters and digits, and not a path, an address or a selector.
func KeyLike(value string) bool {
	return len(value) >= minGuessLength && !strings.ContainsAny(value, " \n") && !strings.ContainsAny(value[:1], "/.#[") &&
		!strings.Contains(value, "://") && hasLettersAndDigits(value)
}

func hasLettersAndDigits(s string) bool {
	return strings.ContainsAny(s, "0123456789") && skip(s, 0, func(c byte) bool { return !isLetter(c) }) < len(s)
}

// looksRandom reports whether a value has a run of letters and digits that is too long to be a word.
func looksRandom(value string) bool {
	const shortestMixed, shortestPlain = 12, 24
	for start := 0; start+shortestMixed <= len(value); {
		end := skip(value, start, isAlnum)
		if size := end - start; size >= shortestPlain || size >= shortestMixed && hasLettersAndDigits(value[start:end]) {
			return true
		}
		start = end + 1
	}
	return false
}

func isLocation(value string) bool {
	return strings.HasPrefix(strings.TrimLeft(value, ".~"), "/") || strings.Contains(value, "://")
}

var (
	// proseWords are words that describe a secret, or that stand for its absence.
	proseWords = text.WordSet(
		`required missing invalid incorrect wrong expired revoked empty blank unset set present absent
		null nil none undefined true false yes no ok valid accepted rejected denied unknown error failed optional
		string str text bool boolean int number any bytes hidden redacted masked filtered include omit
		is was must should cannot can't not too does has needs needed please enter`,
	)
	// standInWords make up the values that people write where no real secret is needed yet.
	standInWords = text.WordSet(`dev development local localhost staging production default demo sample dummy fake mock
		placeholder insecure unsafe disabled enabled todo change replace me my your the a api app db access auth key
		jwt session sessionid csrftoken here goes in for only this database administrator minioadmin postgresql mariadb
		rabbitmq keycloak wordpress`)
	credentialFile = lazy.Regexp(`\.(?:json|pem|key|p12|txt|ya?ml)$`)
	placeholder    = lazy.Regexp(
		`^(?:\\?\$(?:[({]|[A-Z_][A-Z0-9_]*\b|[a-z_]+$|\d$)|\{\{|\{\w+\}$|<[^>]*>$|%[svq]$|%\w+%$|[*•.x…_-]+$)`,
	)
)

// isHarmless reports whether a value that is where a secret would be is not one: a variable, a placeholder, a mask or
// a message such as "must not be empty".
func isHarmless(value string) bool {
	if placeholder().MatchString(value) || !strings.ContainsFunc(maskPattern().ReplaceAllString(value, ""), isContent) {
		return true
	}
	for word := range strings.FieldsSeq(value) {
		if proseWords[strings.ToLower(strings.TrimRight(word, ".,"))] {
			return true
		}
	}
	return false
}

// isStandIn reports whether a value is a placeholder, the place where a secret is kept, or only stock words and a
// number, as "change-me" and "password123" are.
func isStandIn(value string) bool {
	const longestNumber = 4
	if placeholder().MatchString(value) || isLocation(value) || credentialFile().MatchString(value) {
		return true
	}
	const counting = "1234567890"
	if value == counting[:min(len(value), len(counting))] {
		return true
	}
	end := max(skipBack(value, len(value), isDigit), len(value)-longestNumber)
	words := strings.FieldsFunc(strings.ToLower(value[:end]), func(r rune) bool { return !isContent(r) })
	return !slices.ContainsFunc(words, func(word string) bool {
		return !standInWords[word] && !stockPasswords[word] && !proseWords[word]
	})
}

func isContent(r rune) bool { return r > 0x7f || isAlnum(byte(r)) }
