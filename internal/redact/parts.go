package redact

import (
	"encoding/base64"
	"net/url"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/proctor-qa/proctor/internal/lazy"
)

var (
	// userAndPassword starts a URL or a database's address, or is all there is, as for curl's -u.
	userAndPassword = lazy.Regexp(`^(?:[\w+.:-]+://[^\s:/]*:(\S+)@|(?:jdbc:oracle:\w+:)?\w+/(\S+)@|[\w.@%+-]+:([^\s/]\S*)@|[\w.@%+-]+:([^\s/]\S*)$)`)
	portAndPath     = lazy.Regexp(`^\d+[/?]`)
	// pair is a cookie, a query's parameter or a setting in a connection string.
	pair     = lazy.Regexp(`(?:^|[\s;&?#,])([\w.-]+) ?= ?(?:"([^"]*)"|'([^']*)'|\{([^}]*)\}|([^\s;&]+))`)
	standIns = wordSet(`password passwd pass secret token test testing admin root user guest example changeme postgres mysql redis x-oauth-basic`)
)

// standIn recognises a stock password, which is also an everyday word.
func standIn(value string) bool { return standIns[strings.ToLower(value)] }

// suspectedIn returns the secrets inside a variable that nobody declared. Unless the variable
// looks secret itself, only what has the place or the shape of a credential counts.
func suspectedIn(name, value string) []string {
	if SecretVariable(name, value) {
		return partsOf(value)
	}
	parts := withDecoded(guessedIn(value))
	return slices.DeleteFunc(parts, func(part string) bool { return len(part) < shortestGuess || standIn(part) || alsoNames(value, part) })
}

// partsOf returns the credentials inside a secret, which a program may print alone: the
// token after "Bearer", the password of a URL, a cookie's value.
func partsOf(value string) []string {
	var parts []string
	for _, form := range withDecoded([]string{value}) {
		parts = append(parts, form)
		if strings.ContainsAny(form, " :=@") {
			parts = slices.Concat(parts, guessedIn(form), afterScheme(form), passwordIn(form), pairValues(form), randomSegments(form))
		}
	}
	// What Basic authentication encodes is a user and a password.
	for _, part := range slices.Clone(parts) {
		if decoded, err := base64.RawStdEncoding.DecodeString(strings.TrimRight(part, "=")); err == nil && isPrintable(string(decoded)) {
			parts = append(parts, passwordIn(string(decoded))...)
		}
	}
	return slices.DeleteFunc(withDecoded(parts), func(part string) bool {
		return part == value || len(part) < minInsideWord || standIn(part) || alsoNames(value, part) || !strings.ContainsFunc(part, isWordRune)
	})
}

func isPrintable(s string) bool {
	return utf8.ValidString(s) && !strings.ContainsFunc(s, unicode.IsControl)
}

// withDecoded adds what each percent-encoded value stands for.
func withDecoded(values []string) []string {
	for _, value := range values {
		if decoded, err := url.PathUnescape(value); err == nil && decoded != value && isPrintable(decoded) {
			values = append(values, decoded)
		}
	}
	return values
}

// guessedIn returns what the rules would mask in value. A cookie such as theme=dark is left out.
func guessedIn(value string) (parts []string) {
	for _, sp := range append(findFields(value), findShapes(value)...) {
		if sp.label != labelCookie || sp.end-sp.start >= shortestGuess {
			parts = append(parts, strings.Trim(value[sp.start:sp.end], `"`))
		}
	}
	return parts
}

// afterScheme returns the last word of each line such as "Bearer abc" or "X-Team: abc123def".
func afterScheme(value string) (parts []string) {
	for line := range strings.Lines(value) {
		words := strings.Fields(line)
		if n := len(words); n > 1 && (authSchemes[strings.ToLower(words[n-2])] || n <= 3 && KeyLike(words[n-1]) && !strings.Contains(words[0], "=")) {
			parts = append(parts, words[n-1])
		}
	}
	return parts
}

func passwordIn(value string) []string {
	match := userAndPassword().FindStringSubmatch(value)
	if match == nil || portAndPath().MatchString(match[1]) {
		return nil
	}
	password := strings.Join(match[1:], "")
	// In host:5432 it is a port, and in jdbc:h2://host an address.
	if match[1] == "" && strings.Contains(password, "://") || match[4] != "" && len(password) <= len("65535") && skip(password, 0, isDigit) == len(password) {
		return nil
	}
	return []string{password}
}

// alsoNames reports whether an address has its password as the name of the user or the database too, as a local one often has.
func alsoNames(address, password string) bool {
	before, after, found := strings.Cut(address, ":"+password+"@")
	names := strings.FieldsFunc(before+" "+after, func(r rune) bool { return strings.ContainsRune(" :/?#@", r) })
	return found && !random(password) && slices.Contains(names, password)
}

func pairValues(value string) (parts []string) {
	for _, match := range pair().FindAllStringSubmatch(value, -1) {
		name, content := match[1], strings.Join(match[2:], "")
		w := weigh(name)
		if w == certain || w != plainName && len(content) >= shortestGuess || !describes(name) && (KeyLike(content) || random(content)) {
			parts = append(parts, content)
		}
	}
	return parts
}

func describes(name string) bool {
	words := appendWords(nil, name)
	return len(words) > 0 && roles[words[len(words)-1]] == describingWord
}

// randomSegments returns the keys in a URL's path, where a webhook has its own.
func randomSegments(value string) []string {
	address, err := url.Parse(value)
	if err != nil || address.Host == "" {
		return nil
	}
	return slices.DeleteFunc(append(strings.Split(address.Path, "/"), address.User.Username()), func(segment string) bool { return !random(segment) })
}
