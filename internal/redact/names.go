package redact

import (
	"os"
	"strings"

	"github.com/proctor-qa/proctor/internal/lazy"
)

var (
	// secretEndings end a sensitive name, with or without a word break: PGPASSWORD, csrftoken.
	secretEndings = strings.Fields(`password passwd passphrase passcode secret token credential credentials
		authorization cookie apikey secretkey privatekey accesskey accountkey authkey signingkey encryptionkey
		licensekey masterkey sessionkey subscriptionkey sessionid sessid cardnumber`)
	secretWords = wordSet(`jwt otp totp cvv cvc ssn`)
	// These count only after another word: DB_PASS is a secret, "PASS" and PWD are not.
	qualifiedWords = wordSet(`pass pwd pw`)
	// A trailing word that leaves the name as sensitive as it was.
	neutralEndings = wordSet(`confirm confirmation hash base value b base64`)
)

func wordSet(words string) map[string]bool {
	set := map[string]bool{}
	for word := range strings.FieldsSeq(words) {
		set[word] = true
	}
	return set
}

// SensitiveName reports whether a field, header or variable of this name holds
// a secret. The end of the name decides: api_token does, token_type does not.
func SensitiveName(name string) bool {
	var buffer [8]string
	words := appendWords(buffer[:0], name)
	if n := len(words); n > 1 && neutralEndings[words[n-1]] {
		words = words[:n-1]
	}
	if len(words) == 0 {
		return false
	}
	last := words[len(words)-1]
	if secretWords[last] || len(words) > 1 && qualifiedWords[last] {
		return true
	}
	if len(words) > 1 && (last == "key" || last == "id" || last == "number") {
		last = words[len(words)-2] + last
	}
	for _, ending := range secretEndings {
		if strings.HasSuffix(last, ending) {
			return true
		}
	}
	return false
}

// shortestGuess keeps words such as "none" and stand-ins such as "test" from
// being masked, which would wreck evidence.
const shortestGuess = 8

// SecretVariable reports whether a variable that nobody declared a secret looks
// like one. STRIPE_KEY does, though a field called "key" is seldom a secret.
func SecretVariable(name, value string) bool {
	if len(value) < shortestGuess || !SensitiveName(name) && !variableEnding().MatchString(name) {
		return false
	}
	// The path of a key is no secret.
	_, err := os.Stat(value)
	return err != nil || !strings.Contains(value, "/")
}

var variableEnding = lazy.Regexp(`(?i)_(key|pat|custom_headers)$`)

// appendWords splits a name at punctuation, digits and camel-case humps, in lower case.
func appendWords(words []string, name string) []string {
	isUpper := func(c byte) bool { return 'A' <= c && c <= 'Z' }
	isLower := func(c byte) bool { return 'a' <= c && c <= 'z' }
	for i := 0; i < len(name); {
		end := skip(name, skip(name, i, isUpper), isLower)
		if end == i {
			i++
			continue
		}
		words, i = append(words, strings.ToLower(name[i:end])), end
	}
	return words
}

var (
	// proseWords describe a secret or stand for its absence.
	proseWords = wordSet(`required missing invalid incorrect wrong expired revoked empty blank unset set present absent
		null nil none undefined true false yes no ok valid accepted rejected denied unknown error failed optional
		string str text bool boolean int number any bytes hidden redacted masked filtered include omit
		is was must should cannot can't not too does has needs please enter`)
	reference = lazy.Regexp(`^(?:\\?\$(?:[({]|[A-Z_][A-Z0-9_]*\b|[a-z_]+$|\d$)|\{\{|\{\w+\}$|<[^>]*>$|%[svq]$|%\w+%$|[*•.x…_-]+$)`)
)

// harmless reports whether a value in a secret's place is no secret: a
// variable, a placeholder, a mask or a message such as "must not be empty".
func harmless(value string) bool {
	if reference().MatchString(value) || !strings.ContainsFunc(maskPattern().ReplaceAllString(value, ""), isContent) {
		return true
	}
	for word := range strings.FieldsSeq(value) {
		if proseWords[strings.ToLower(strings.TrimRight(word, ".,"))] {
			return true
		}
	}
	return false
}

func isContent(r rune) bool { return r > 0x7f || isAlnum(byte(r)) }
