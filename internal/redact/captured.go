package redact

import (
	"encoding/json"
	"slices"
	"strings"
)

// MaskedIn reports whether value, which was taken from source, holds something that the rules mask in source but would
// miss in value alone. A very short value and a stock password do not count, since they would blot out ordinary text.
func MaskedIn(source, value string) bool {
	if len(value) < minInsideWord || isStockPassword(value) {
		return false
	}
	isPartOfSecret := false
	for _, masked := range maskedTexts(source) {
		switch {
		case masked == value:
			return true
		case len(masked) >= minGuessLength && strings.Contains(value, masked) &&
			!slices.Contains(maskedTexts(value), masked):
			return true
		case len(value) >= minGuessLength && strings.Contains(masked, value):
			isPartOfSecret = true
		}
	}
	// A token may hold an id that the source also shows openly.
	return isPartOfSecret && !strings.Contains(New(nil).Mask(source), value)
}

// CredentialsIn returns the credentials inside a value that is not itself a secret, such as a link with a token.
func CredentialsIn(value string) []string {
	return slices.DeleteFunc(maskedTexts(value), func(part string) bool {
		return len(part) < minGuessLength || isStockPassword(part) || isAlsoName(value, part)
	})
}

// maskedTexts returns what the rules mask in s, both as it is written and without the escapes of JSON and URLs.
func maskedTexts(s string) []string {
	texts := guessedParts(s)
	for _, written := range texts {
		var decoded string
		if strings.Contains(written, `\`) && json.Unmarshal([]byte(`"`+written+`"`), &decoded) == nil {
			texts = append(texts, decoded)
		}
	}
	return withDecoded(texts)
}
