package redact

import (
	"encoding/base64"
	"net/url"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/proctor-qa/proctor/internal/lazy"
	"github.com/proctor-qa/proctor/internal/text"
)

var (
	// userAndPassword matches a user and a password at the start of a URL or a database's address, or on their own,
	// as in curl's -u.
	userAndPassword = lazy.Regexp(
		`^(?:[\w+.:-]+://[^\s:/]*:(\S+)@|(?:jdbc:oracle:\w+:)?\w+/(\S+)@|[\w.@%+-]+:([^\s/]\S*)@|[\w.@%+-]+:([^\s/]\S*)$)`,
	)
	portAndPath = lazy.Regexp(`^\d+[/?]`)
	// keyValuePair matches a cookie, a query parameter or a setting in a connection string.
	keyValuePair   = lazy.Regexp(`(?:^|[\s;&?#,])([\w.-]+) ?= ?(?:"([^"]*)"|'([^']*)'|\{([^}]*)\}|([^\s;&]+))`)
	stockPasswords = text.WordSet(
		`password passwd pass secret token test testing admin root user guest example changeme postgres mysql redis x-oauth-basic`,
	)
)

// isStockPassword recognises a default password such as "admin", which is also an everyday word.
func isStockPassword(value string) bool { return stockPasswords[strings.ToLower(value)] }

// suspectedParts returns the secrets inside a variable that was not declared a secret. Unless the variable itself
// looks secret, only text with the format or the context of a credential counts.
func suspectedParts(name, value string) []string {
	if SecretVariable(name, value) {
		return credentialParts(value)
	}
	return CredentialsIn(value)
}

// credentialParts returns the credentials inside a secret, which a program may print on their own: the token after
// "Bearer", the password of a URL, or a cookie's value.
func credentialParts(value string) []string {
	var parts []string
	for _, form := range withDecoded([]string{value}) {
		parts = append(parts, form)
		if strings.ContainsAny(form, " :=@") {
			parts = slices.Concat(parts, guessedParts(form), afterScheme(form),
				passwordIn(form), pairValues(form), randomSegments(form))
		}
	}
	// Basic authentication encodes a user and a password in base64.
	for _, part := range slices.Clone(parts) {
		if decoded, err := base64.RawStdEncoding.DecodeString(strings.TrimRight(part, "=")); err == nil &&
			isPrintable(string(decoded)) {
			parts = append(parts, passwordIn(string(decoded))...)
		}
	}
	return slices.DeleteFunc(withDecoded(parts), func(part string) bool {
		return part == value || len(part) < minInsideWord || isStockPassword(part) ||
			isAlsoName(value, part) || !strings.ContainsFunc(part, isWordRune)
	})
}

func isPrintable(s string) bool {
	return utf8.ValidString(s) && !strings.ContainsFunc(s, unicode.IsControl)
}

// withDecoded appends the decoded form of each percent-encoded value.
func withDecoded(values []string) []string {
	for _, value := range values {
		if decoded, err := url.PathUnescape(value); err == nil && decoded != value && isPrintable(decoded) {
			values = append(values, decoded)
		}
	}
	return values
}

// guessedParts returns what the rules would mask in value. A cookie such as theme=dark is left out.
func guessedParts(value string) (parts []string) {
	for _, sp := range append(findFields(value), findShapes(value)...) {
		if sp.label != labelCookie || sp.end-sp.start >= minGuessLength {
			parts = append(parts, strings.Trim(value[sp.start:sp.end], `"`))
		}
	}
	return parts
}

// afterScheme returns the last word of each line such as "Bearer abc" or "X-Team: abc123def".
func afterScheme(value string) (parts []string) {
	for line := range strings.Lines(value) {
		words := strings.Fields(line)
		if n := len(words); n > 1 &&
			(authSchemes[strings.ToLower(words[n-2])] || n <= 3 && KeyLike(words[n-1]) && !strings.Contains(words[0], "=")) {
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
	isAddress := match[1] == "" && strings.Contains(password, "://")
	isPort := match[4] != "" && len(password) <= len("65535") && skip(password, 0, isDigit) == len(password)
	if isAddress || isPort {
		return nil
	}
	return []string{password}
}

// isAlsoName reports whether an address uses its password as the name of the user or the database too, as a local one
// often does.
func isAlsoName(address, password string) bool {
	before, after, found := strings.Cut(address, ":"+password+"@")
	names := strings.FieldsFunc(before+" "+after, func(r rune) bool { return strings.ContainsRune(" :/?#@", r) })
	return found && !looksRandom(password) && slices.Contains(names, password)
}

func pairValues(value string) (parts []string) {
	for _, match := range keyValuePair().FindAllStringSubmatch(value, -1) {
		name := match[1]
		content := strings.Join(match[2:], "")
		w := sensitivityOf(name)
		if w == certainSecret || w != plainName && len(content) >= minGuessLength ||
			!describesSecret(name) && (KeyLike(content) || looksRandom(content)) {
			parts = append(parts, content)
		}
	}
	return parts
}

func describesSecret(name string) bool {
	words := appendWords(nil, name)
	return len(words) > 0 && roles[words[len(words)-1]] == describingWord
}

// randomSegments returns the random-looking parts of a URL's path and user name. A webhook keeps its key there.
func randomSegments(value string) []string {
	address, err := url.Parse(value)
	if err != nil || address.Host == "" {
		return nil
	}
	return slices.DeleteFunc(append(strings.Split(address.Path, "/"), address.User.Username()), func(segment string) bool {
		return !looksRandom(segment)
	})
}
