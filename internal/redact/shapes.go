package redact

import (
	"regexp"
	"slices"
	"strings"

	"github.com/proctor-qa/proctor/internal/lazy"
)

// A shape is a format by which a credential can be recognised without a field name.
type shape struct {
	// starts are the literal prefixes to look for. pattern is tried only where one begins a word.
	starts []string
	// pattern's first group is the secret.
	pattern func() *regexp.Regexp
	label   string
}

func newShape(label, starts, pattern string) shape {
	return shape{strings.Split(starts, "|"), lazy.Regexp("^(?:" + pattern + ")"), label}
}

var shapes = []shape{
	newShape(labelToken, "sk-", `(sk-(?:(?:ant|proj|or)-[\w-]{16,}|[\w-]*[A-Za-z0-9]{20}[\w-]*))`),
	newShape(labelToken, "sk_|rk_|whsec_", `((?:[sr]k_(?:live|test)|whsec)_\w{10,})`),
	newShape(labelToken, "ghp_|gho_|ghu_|ghs_|ghr_|github_pat_|glpat-|xoxb-|xoxp-|xoxa-|xapp-", `([a-z_]+[_-][\w-]{16,})`),
	newShape(labelToken, "npm_|hf_", `([a-z]+_[A-Za-z0-9]{30,})`),
	newShape(labelToken, "AKIA|ASIA", `([A-Z0-9]{20})\b`),
	newShape(labelToken, "AIza", `([\w-]{39})`),
	newShape(labelToken, "eyJ", `([\w-]{10,}\.[\w-]{8,}\.[\w-]*)`),
	newShape(labelCredential, "Bearer |bearer ", `\w+ +([\w.~+/-]{20,}=*|[A-Za-z_.-]*\d[\w.~+/-]{5,}=*)`),
	newShape(labelPassword, "-u |--user ", `\S+ +["']?[\w.@$-]*[A-Za-z][\w.@-]*:([^\s"'/\\][^\s"'\\]*)`),
}

var (
	// flagValue requires a digit or a symbol in the value, since in prose an ordinary word follows a flag.
	flagValue = lazy.Regexp(`^ +["']?([A-Za-z_][A-Za-z_-]*[^\s"'\\A-Za-z_,.:;)\]-][^\s"'\\]*|\d[^\s"'\\]+)`)
	urlUser   = lazy.Regexp(`^://(?:(?:\$\{[^}]*\}|[^\s:/?#"'<>\\\[{])*:([^\s/?#"'<>\\]+)|([\w-]{24,}))@`)
	// The key's body may be cut short, indented, or inside a JSON string.
	privateKey = lazy.Regexp(`-----BEGIN [A-Z0-9 ]*PRIVATE KEY(?: BLOCK)?-----(?:\s|\\+[rn])*` +
		`((?:(?:[A-Za-z-]+: [^\n\\]*|[A-Za-z0-9+/=]{16,})(?:\s|\\+[rn])*)*[A-Za-z0-9+/=]+(?:(?:\s|\\+[rn])+=\S{4})?)`)
)

func findShapes(s string) []span {
	return slices.Concat(findPrefixed(s), findFlagValues(s), findURLCredentials(s), findPrivateKeys(s))
}

// shapeStartPairs marks the pairs of bytes that begin one of the shapes' prefixes. Most text has few of them.
var shapeStartPairs = func() (pairs [1 << 16]bool) {
	for _, sh := range shapes {
		for _, start := range sh.starts {
			pairs[int(start[0])<<8|int(start[1])] = true
		}
	}
	return pairs
}()

func mayHoldShape(s string) bool {
	for i := 1; i < len(s); i++ {
		if shapeStartPairs[int(s[i-1])<<8|int(s[i])] && startsWord(s, i-1) {
			return true
		}
	}
	return false
}

func findPrefixed(s string) []span {
	if !mayHoldShape(s) {
		return nil
	}
	var spans []span
	for _, sh := range shapes {
		for _, start := range sh.starts {
			done := 0
			for i := range occurrences(s, start) {
				if i < done || !startsWord(s, i) {
					continue
				}
				at := sh.pattern().FindStringSubmatchIndex(s[i:min(len(s), i+maxValue)])
				if at == nil {
					done = skip(s, i, isNameByte)
					continue
				}
				done = i + at[1]
				if !isHarmless(s[i+at[2] : i+at[3]]) {
					spans = append(spans, span{start: i + at[2], end: i + at[3], label: sh.label})
				}
			}
		}
	}
	return spans
}

// findFlagValues finds the word after a flag such as --db-password. findFields handles the form with an equals sign.
func findFlagValues(s string) (spans []span) {
	done := 0
	for i := range occurrences(s, "--") {
		if i < done || !startsWord(s, i) {
			continue
		}
		done = skip(s, i, isNameByte)
		name := s[i:done]
		w := sensitivityOf(name)
		if w == plainName || strings.HasPrefix(name, "--no-") {
			continue
		}
		at := flagValue().FindStringSubmatchIndex(s[done:min(len(s), done+maxValue)])
		if at == nil {
			continue
		}
		found := span{start: done + at[2], end: done + at[3], label: labelField}
		if value := s[found.start:found.end]; (w == certainSecret || looksRandom(value)) && !isHarmless(value) {
			spans = append(spans, found)
			done = found.end
		}
	}
	return spans
}

// startsWord reports whether offset i starts a word. An offset after an escape such as \n or %20 does too.
func startsWord(s string, i int) bool {
	return i == 0 || !isAlnum(s[i-1]) || i > 1 && s[i-2] == '\\' || i > 2 && s[i-3] == '%'
}

func findURLCredentials(s string) []span {
	var spans []span
	for i := range occurrences(s, "://") {
		authority := s[i:indexOfAny(s, i+len("://"), "/ \n\"")]
		if !strings.Contains(authority, "@") {
			continue
		}
		at := urlUser().FindStringSubmatchIndex(authority)
		if at == nil {
			continue
		}
		start := max(at[2], at[4])
		end := max(at[3], at[5])
		if !isHarmless(authority[start:end]) {
			spans = append(spans, span{start: i + start, end: i + end, label: labelPassword})
		}
	}
	return spans
}

func findPrivateKeys(s string) []span {
	if !strings.Contains(s, "PRIVATE KEY") {
		return nil
	}
	var spans []span
	for _, at := range privateKey().FindAllStringSubmatchIndex(s, -1) {
		if at[3]-at[2] >= minLine {
			spans = append(spans, span{start: at[2], end: at[3], label: labelPrivateKey})
		}
	}
	return spans
}
