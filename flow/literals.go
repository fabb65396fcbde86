package flow

import (
	"strings"

	"github.com/proctor-qa/proctor/internal/lazy"
)

var (
	// literalPattern finds URLs, mail addresses and words that may be ids. It
	// stops at other scripts, which often follow a URL with no space between.
	literalPattern = lazy.Regexp(`[a-zA-Z][a-zA-Z0-9+]*://[!#-&(-;=?-\[\]_a-z{}~]+|[\w.+-]+@[\w-]+(?:\.[\w-]+)+|[A-Za-z0-9]+(?:[-_][A-Za-z0-9]+)*`)
	// idPattern matches ORD-1042, cus_9f2, build-20417, a long number, a hash and a UUID.
	idPattern = lazy.Regexp(`^(?:[A-Z][A-Z0-9_-]{2,}\d[A-Z0-9_-]+|[A-Z]{2,}-\d+|[A-Za-z]+_\w*\d\w*|[A-Za-z][\w-]*\d{4}[\w-]*|\d{6,}|[0-9a-f]{7,}(?:-[0-9a-f]{4,})*)$`)
	// aroundVariable matches a word that holds a variable, and so is not the plan's own spelling.
	aroundVariable = lazy.Regexp(`[!-~]*\$\{[!-~]*`)
)

// literals returns the URLs, addresses and ids in a plan, each once, in order.
func literals(plan string) []string {
	var found []string
	seen := map[string]bool{}
	plan = strings.ReplaceAll(aroundVariable().ReplaceAllString(plan, " "), "](", " ")
	for _, word := range literalPattern().FindAllString(plan, -1) {
		isID := idPattern().MatchString(word) && strings.ContainsAny(word, "0123456789")
		if word = trimSentence(word); (isID || strings.ContainsAny(word, "/@")) && !seen[word] {
			seen[word] = true
			found = append(found, word)
		}
	}
	return found
}

// trimSentence removes the punctuation of the sentence around a URL.
func trimSentence(url string) string {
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

// missingFrom returns those of wanted that f does not have to the letter.
func (f Flow) missingFrom(wanted []string) []string {
	var texts []string
	rewritten(f, func(s string) string { texts = append(texts, s); return s })
	all := strings.Join(texts, "\n")
	var missing []string
	for _, literal := range wanted {
		if !containsWhole(all, literal) {
			missing = append(missing, literal)
		}
	}
	return missing
}

// containsWhole does not find ORD-104 in ORD-1042.
func containsWhole(s, literal string) bool {
	alphanumeric := func(c byte) bool { return c < 0x80 && inWord(rune(c)) }
	for {
		_, after, found := strings.Cut(s, literal)
		if !found || after == "" || !alphanumeric(after[0]) || !alphanumeric(literal[len(literal)-1]) {
			return found
		}
		s = after
	}
}
