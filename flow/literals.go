package flow

import (
	"strings"

	"github.com/proctor-qa/proctor/internal/lazy"
)

var (
	// literalPattern finds URLs, mail addresses and words that may be ids. It stops at non-ASCII letters, since
	// Chinese or Japanese text often follows a URL without a space.
	literalPattern = lazy.Regexp(
		`[a-zA-Z][a-zA-Z0-9+]*://[!#-&(-;=?-\[\]_a-z{}~]+|[\w.+-]+@[\w-]+(?:\.[\w-]+)+|[A-Za-z0-9]+(?:[-_][A-Za-z0-9]+)*`,
	)
	// idPattern matches ORD-1042, cus_9f2, build-20417, a long number, a hash and a UUID.
	idPattern = lazy.Regexp(
		`^(?:[A-Z][A-Z0-9_-]{2,}\d[A-Z0-9_-]+|[A-Z]{2,}-\d+|[A-Za-z]+_\w*\d\w*|[A-Za-z][\w-]*\d{4}[\w-]*|\d{6,}|[0-9a-f]{7,}(?:-[0-9a-f]{4,})*)$`,
	)
	// wordWithVariable matches a word that holds a variable, and so is no longer spelled as in the plan.
	wordWithVariable = lazy.Regexp(`[!-~]*\$\{[!-~]*`)
)

// literals returns the URLs, addresses and ids in a plan, each once, in order.
func literals(plan string) []string {
	var found []string
	seen := map[string]bool{}
	plan = strings.ReplaceAll(wordWithVariable().ReplaceAllString(plan, " "), "](", " ")
	for _, word := range literalPattern().FindAllString(plan, -1) {
		isID := idPattern().MatchString(word) && strings.ContainsAny(word, "0123456789")
		word = trimPunctuation(word)
		if (isID || strings.ContainsAny(word, "/@")) && !seen[word] {
			seen[word] = true
			found = append(found, word)
		}
	}
	return found
}

// trimPunctuation removes the sentence's punctuation from the end of a URL.
func trimPunctuation(url string) string {
	for {
		trimmed := strings.TrimRight(url, ".,;:!?*")
		for _, pair := range []string{"()", "[]"} {
			if strings.Count(trimmed, pair[:1]) < strings.Count(trimmed, pair[1:]) {
				trimmed = strings.TrimSuffix(trimmed, pair[1:])
			}
		}
		if trimmed == url {
			return url
		}
		url = trimmed
	}
}

// missingLiterals returns the strings of wanted that f does not contain exactly.
func (f Flow) missingLiterals(wanted []string) []string {
	var texts []string
	mapStrings(f, func(s string) string {
		texts = append(texts, s)
		return s
	})
	all := strings.Join(texts, "\n")
	var missing []string
	for _, literal := range wanted {
		if !containsWhole(all, literal) {
			missing = append(missing, literal)
		}
	}
	return missing
}

// containsWhole reports whether s contains literal with no letter or digit after it. ORD-1042 does not contain
// ORD-104.
func containsWhole(s, literal string) bool {
	alphanumeric := func(c byte) bool { return c < 0x80 && isWordRune(rune(c)) }
	for {
		_, after, found := strings.Cut(s, literal)
		if !found || after == "" || !alphanumeric(after[0]) || !alphanumeric(literal[len(literal)-1]) {
			return found
		}
		s = after
	}
}
