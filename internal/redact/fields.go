package redact

import (
	"strings"

	"github.com/proctor-qa/proctor/internal/lazy"
	"github.com/proctor-qa/proctor/internal/text"
)

const (
	maxName  = 80
	maxValue = 16 << 10
	// lookBack is how many bytes before value= a form field's name is looked for.
	lookBack = 160
	// valueStops end a value that has no quotes.
	valueStops = " \t\r\n\"'`\\&,;<>(){}[]"
)

var (
	namedField  = lazy.Regexp(`(?i)\b(?:name|key|type)\\?["']?\s*[:=]\s*\\?["']([\w.\[\]-]+)\\?["']`)
	codePath    = lazy.Regexp(`^[A-Za-z_]+(?:\.[A-Za-z_]+)+!?$`)
	plainWords  = lazy.Regexp(`^[A-Za-z][a-z]* [A-Za-z]+\b`)
	cookiePair  = lazy.Regexp(`^(?:;\s*)?[^\s=;]+=("[^\s";]+"|[^\s;"'\\]*)`)
	authSchemes = text.WordSet(`basic bearer digest token negotiate ntlm apikey bot oauth`)
)

func isNameByte(c byte) bool { return isAlnum(c) || c == '_' || c == '-' || c == '.' }
func isQuoting(c byte) bool  { return c == '"' || c == '\'' || c == '\\' || c == ']' }

// findFields finds the values of sensitive names in headers, JSON, YAML,
// assignments, query strings and form fields.
func findFields(s string) []span {
	var spans []span
	for i := nextSeparator(s, 0); i < len(s); i = nextSeparator(s, i+1) {
		name, at := nameBefore(s, i)
		w := sensitivityOf(name)
		if w == plainName {
			continue
		}
		near := s[:min(len(s), i+maxValue)]
		if strings.HasSuffix(s[:at], "${") {
			found, end := findInExpansion(near, i)
			spans = append(spans, found...)
			i = end
			continue
		}
		if strings.HasSuffix(s[:at], "$") && s[i] == ':' && skip(s, i+1, isBlank) == i+1 {
			continue // This reads a variable, as in "$TOKEN:x-oauth-basic".
		}
		v, ok := valueAfter(near, i)
		if !ok {
			continue
		}
		v.ownLine = s[i] == '=' && isVariableStyle(name) && startsLine(s, at)
		for _, found := range v.secretSpans(s, name) {
			if w.isSecret(name, s[found.start:found.end]) {
				spans = append(spans, found)
				i = found.end - 1
			}
		}
	}
	return spans
}

func nextSeparator(s string, i int) int {
	for i < len(s) && s[i] != ':' && s[i] != '=' {
		i++
	}
	return i
}

func startsLine(s string, i int) bool {
	before := strings.TrimSuffix(s[:i], "export ")
	return before == "" || before[len(before)-1] == '\n'
}

// findInExpansion reads the rest of a shell expansion such as ${NAME:?message}, from the separator on. It is all
// code, and so is not masked, except for a default value that looks like a password.
func findInExpansion(s string, separator int) (found []span, end int) {
	const shortestDefault = 6
	start := skip(s, separator+1, func(c byte) bool { return strings.IndexByte(`-="'`, c) >= 0 })
	if strings.HasPrefix(s[separator:], ":?") {
		return nil, indexOfAny(s, start, "}\n") - 1
	}
	end = indexOfAny(s, start, valueStops)
	fallback := s[start:end]
	passwordLike := len(fallback) >= shortestDefault && hasLettersAndDigits(fallback) && fallback[0] != '+'
	if passwordLike && !isLocation(fallback) && !isHarmless(fallback) {
		return []span{{start: start, end: end, label: labelField}}, end - 1
	}
	return nil, separator
}

// nameBefore returns the name that is given a value by the separator at i, and the offset of the word before the
// separator. If that word is "value", the name comes from a name, key or type attribute before it.
func nameBefore(s string, i int) (name string, at int) {
	near := s[max(0, i-maxName):i]
	end := skipBack(near, skipBack(near, len(near), isBlank), isQuoting)
	start := skipBack(near, end, isNameByte)
	at = i - len(near) + start
	if start > 0 && near[start-1] == '/' && s[i] == ':' {
		return "", at // A path, as in "/etc/passwd: denied".
	}
	if name := near[start:end]; !strings.EqualFold(name, "value") {
		return name, at
	}
	near = s[max(0, i-lookBack):i]
	for _, match := range namedField().FindAllStringSubmatch(near[strings.LastIndexAny(near, "<{")+1:], -1) {
		if sensitivityOf(match[1]) > sensitivityOf(name) {
			name = match[1]
		}
	}
	return name, at
}

// fieldValue is the position of what follows a separator: the inside of its quotes, or else the rest of the line.
type fieldValue struct {
	start, end int
	quoted     bool
	// spaced means that a blank followed the separator, as in code and prose.
	spaced bool
	// ownLine means that the line is one assignment, as in a .env file, where any character may be part of the value.
	ownLine bool
}

func valueAfter(s string, separator int) (fieldValue, bool) {
	i, rest := separator+1, s[separator:]
	declares := strings.HasPrefix(rest, ":=")
	switch {
	case strings.HasPrefix(rest, "=="), strings.HasPrefix(rest, "::"), strings.HasPrefix(rest, "://"):
		return fieldValue{}, false
	case declares, strings.HasPrefix(rest, "=>"):
		i++
	}
	start := skip(s, i, isBlank)
	if s[separator] == '=' && start > i && !isBlank(s[separator-1]) && rest[1] != '>' {
		return fieldValue{}, false // An empty assignment, as in "TOKEN= make".
	}
	quoteAt := skip(s, start, func(c byte) bool { return c == '\\' })
	if quoteAt == len(s) || s[quoteAt] != '"' && s[quoteAt] != '\'' {
		return fieldValue{start: start, end: indexOfAny(s, start, "\r\n"), spaced: start > i}, !declares
	}
	quote := s[start : quoteAt+1]
	end, closed := closingQuote(s, quoteAt+1, quote)
	// In grep "Password:" file, the quote after the colon closes a string and does not open a value.
	opens := quoteAt+1 < len(s) && !strings.ContainsRune(" \t\r\n,;)}|", rune(s[quoteAt+1]))
	if !closed {
		end = indexOfAny(s, quoteAt+1, valueStops)
	}
	return fieldValue{start: quoteAt + 1, end: end, quoted: true}, opens || closed && isQuoting(s[separator-1])
}

// closingQuote finds quote on the same line. In JSON nested in JSON, quote includes its backslashes.
func closingQuote(s string, i int, quote string) (end int, closed bool) {
	for ; i < len(s) && s[i] != '\n'; i++ {
		if strings.HasPrefix(s[i:], quote) {
			return i, true
		}
		if s[i] == '\\' {
			i += min(2*len(quote)-1, 3)
		}
	}
	return 0, false
}

func (v fieldValue) secretSpans(s, name string) []span {
	s = s[:v.end]
	lower := strings.ToLower(name)
	label := labelField
	switch {
	case strings.HasSuffix(lower, "cookie") && cookiePair().MatchString(s[v.start:]):
		return cookieValues(s, v.start, strings.Contains(lower, "set"))
	case strings.HasSuffix(lower, "authorization"):
		label = labelCredential
		if end := indexOfAny(s, v.start, valueStops); authSchemes[strings.ToLower(s[v.start:end])] {
			v.start = skip(s, end, isBlank)
			v.spaced = false
		}
	}
	if !v.quoted {
		if rest := s[v.start:]; !v.ownLine || strings.ContainsAny(rest, " \t") ||
			strings.Contains(rest, "${") || HasMask(rest) {
			v.end = unquotedEnd(s, v.start)
		}
		if v.spaced && isCodeOrProse(s[v.start:v.end], s[v.start:], name) || s[v.start:v.end] == name {
			return nil
		}
	}
	if isHarmless(s[v.start:v.end]) || !v.quoted && placeholder().MatchString(s[v.start:]) {
		return nil
	}
	return []span{{start: v.start, end: v.end, label: label}}
}

// unquotedEnd finds the end of a value without quotes. A comma, semicolon or
// ampersand belongs to it unless it looks like the start of something else.
func unquotedEnd(s string, start int) int {
	end := indexOfAny(s, start, valueStops)
	for end > start && end+1 < len(s) && strings.IndexByte("&,;", s[end]) >= 0 {
		next := indexOfAny(s, end+1, valueStops)
		if next == end+1 || strings.ContainsAny(s[end:next], "=:") {
			break
		}
		end = next
	}
	if end > start && (strings.HasPrefix(s[end-1:], "${") || strings.HasPrefix(s[end-1:], "$(")) {
		return end - 1
	}
	return end
}

// isCodeOrProse recognises "token = read()", "password: user.password" and "token: signature mismatch".
func isCodeOrProse(word, line, name string) bool {
	after := line[len(word):]
	isCode := strings.HasPrefix(after, "(") || strings.HasPrefix(after, "[") || codePath().MatchString(word)
	isProse := plainWords().MatchString(line) || strings.HasSuffix(word, ":")
	if isCode || isProse || strings.EqualFold(word, name) {
		return true
	}
	// An identifier such as userPassword is another variable, not a value.
	return !strings.ContainsAny(word, "0123456789-") && len(appendWords(nil, word)) > 1 && SensitiveName(word)
}

// cookieValues returns the spans of cookies' values. Their names and the attributes of Set-Cookie are not masked,
// since a test is often about them.
func cookieValues(s string, i int, firstOnly bool) []span {
	var spans []span
	for {
		at := cookiePair().FindStringSubmatchIndex(s[i:])
		if at == nil {
			return spans
		}
		if content := s[i+at[2] : i+at[3]]; !isHarmless(content) && content != "deleted" {
			spans = append(spans, span{start: i + at[2], end: i + at[3], label: labelCookie})
		}
		i += at[1]
		if firstOnly {
			return spans
		}
	}
}
